//! Opens the data home for a hook, a command or a request, and first makes it fit to be read.

use std::time::Duration;

use crate::home::{Busy, Environment, Home};
use crate::migrate;
use crate::sync::{self, Thoroughness};

/// Of a hook's time, this much may go to waiting for the lock here.
const PATIENCE_IN_HOOK: Duration = Duration::from_millis(200);

pub fn for_hook(env: Environment, dry_run: bool) -> Home {
    let mut home = Home::open(env, dry_run);
    if home.env.disabled {
        return home;
    }
    home.deadline = Some(home.env.started + PATIENCE_IN_HOOK);
    let mut home = made_fit(home, Thoroughness::Changed);
    home.deadline = None;
    home
}

pub fn for_command(env: Environment, dry_run: bool, thoroughness: Thoroughness) -> Home {
    made_fit(Home::open(env, dry_run), thoroughness)
}

fn made_fit(mut home: Home, thoroughness: Thoroughness) -> Home {
    let mut problems = Vec::new();
    if !home.is_dry_run() && migrate::is_due(&home) {
        // A home that cannot be written can still be read, and the next call tries again.
        if let Err(error) = migrate::run(&home, &mut problems)
            && !error.is::<Busy>()
            && Home::check_writable(&home.root).is_ok()
        {
            problems.push(format!("the upgrade of the data home is not finished: {error:#}"));
        }
        home = reopened(&home);
    }
    let findings = sync::inspect(&home, thoroughness);
    if findings.has_changed_config {
        home = reopened(&home);
    }
    home.problems.extend(problems.into_iter().chain(findings.problems));
    home
}

/// For when the config may have been rewritten.
fn reopened(home: &Home) -> Home {
    let mut reopened = Home::open(home.env.clone(), home.is_dry_run());
    reopened.deadline = home.deadline;
    reopened
}
