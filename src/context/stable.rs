//! A host that takes its context in a system prompt needs all of it on every prompt. It seldom
//! changes, so the last one is kept, and is composed again only when a source has changed.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::briefing::{compose_for, pins_version};
use super::{Audience, Context, Held};
use crate::home::{Caches, Home, Mark, Place, Sources, file_version};
use crate::id::Id;
use crate::identity::ProfileFile;
use crate::log::{self, PlacedEntry, Unconfirmed};
use crate::recall::Recollection;
use crate::trace::{OrTrace, trace};

/// Bounds how long an edit by hand to an old log or a checkpoint goes unseen.
const KEPT_SECONDS: i64 = 300;

#[derive(Default, Serialize, Deserialize)]
struct Kept {
    /// Up to here, no other session has added to today's log since the context was composed.
    quiet_until: Mark,
    context: Context,
    /// Not if it answers a search, or if a problem that came up must be told again.
    is_reusable: bool,
}

pub fn stable_context(
    home: &Home,
    caches: &mut Caches,
    place: &Place,
    audience: Audience,
    files: &[ProfileFile],
    problems: &mut Vec<String>,
) -> Context {
    let update = |kept: &mut Kept, sources: &mut Sources, caches: &mut Caches| {
        let version = version_of_sources(home, place, &audience, files).or_trace();
        let has_changed = version.is_none_or(|version| sources.has_changed("all", version));
        sources.has_file_changed(&home.log(home.today()));
        let may_keep = !has_changed && kept.is_reusable && audience.searched.is_none();
        if may_keep && let Some(end) = quiet_since(home, kept.quiet_until, place, &audience) {
            trace!("the system prompt is as it was");
            kept.quiet_until = end;
            return Ok(());
        }
        let (problems_before, has_hits) = (problems.len(), audience.searched.is_some());
        let nothing = Recollection::default();
        let context = compose_for(home, caches, place, audience, files, problems, |_, _| &nothing);
        kept.quiet_until = context.added_to(&Held::default()).today().unwrap_or_default();
        kept.context = context;
        kept.is_reusable = problems.len() == problems_before && !has_hits;
        Ok(())
    };
    caches
        .get("context", Id::of(&place.project.label), update)
        .or_trace()
        .unwrap_or_default()
        .context
}

fn version_of_sources(
    home: &Home,
    place: &Place,
    audience: &Audience,
    files: &[ProfileFile],
) -> Result<Id> {
    let stored = [home.conversations(), home.forgotten(), home.config_file()]
        .map(|path| file_version(&path));
    let moment = (audience.session, audience.has_own_since, home.now().as_second() / KEPT_SECONDS);
    let now = (place.git_branch(), Unconfirmed::load(home)?.0);
    let version = pins_version(home, place)?.and(format!("{stored:?} {moment:?} {now:?}"));
    let sent = files.iter().filter(|file| file.skipped.is_none());
    Ok(sent.fold(version, |version, file| {
        version.and(file.path.as_os_str().as_encoded_bytes()).and(&file.text)
    }))
}

/// The end of today's log, if all that it has gained is the session's own or another project's.
fn quiet_since(home: &Home, mark: Mark, place: &Place, audience: &Audience) -> Option<Mark> {
    let mut is_quiet = true;
    let covered = log::read_clipped(&home.log(home.today()), mark, |section| {
        for PlacedEntry { entry, .. } in section.entries() {
            is_quiet &=
                entry.session() == audience.session || !place.project.scope.admits(entry.project());
        }
    });
    covered.or_trace().filter(|covered| is_quiet && !covered.from_top).map(|covered| covered.end)
}
