//! How the last sync went.

use super::Checks;
use crate::home::Home;
use crate::sync::{self, LastSync};
use crate::trace::OrTrace;

pub fn check_sync(home: &Home, checks: &mut Checks) {
    let when = |at| home.local(at).strftime("%Y-%m-%d %H:%M:%S").to_string();
    let LastSync { succeeded, failure, .. } = LastSync::load(home);
    let last = succeeded.map_or("no sync is on record".to_owned(), |at| {
        format!("the last sync was at {}", when(at))
    });
    match (sync::remote(home).or_trace().flatten(), failure) {
        (Some(_), Some((at, cause))) => {
            checks.fault(
                "sync",
                format!("it failed at {}: {cause}; {last}", when(at)),
                "deal with the cause, then run: klaus-hook sync",
            );
        }
        (Some(remote), None) => {
            let how = if sync::is_plain(home) { ", in plain text" } else { "" };
            checks.fine("sync", format!("with {remote}{how}; {last}"))
        }
        (None, _) if home.config.syncs_by_itself => checks
            .fine("sync", "`sync = \"auto\"` does nothing until you run: klaus-hook sync REMOTE"),
        (None, _) => {}
    }
}
