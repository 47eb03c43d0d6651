//! A host that takes its context in a system prompt needs all of it on every prompt. It seldom
//! changes, so the last one is kept, and is composed again only when a source has changed.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Audience;
use crate::context::{Context, Held};
use crate::memory::{Memory, Place, Writer};
use crate::model::{Id, Mark, ProfileFile};
use crate::store::{file_version, log, state};
use crate::trace::{OrTrace, trace};

/// Bounds how long an edit by hand to an old log or a checkpoint goes unseen.
const KEPT_SECONDS: i64 = 300;

#[derive(Serialize, Deserialize)]
struct Kept {
    /// Stands for all the sources but today's log.
    version: Id,
    /// No other session has spoken between the composing and this place in the log.
    quiet_until: Mark,
    context: Context,
}

impl Memory {
    pub(super) fn stable_context(
        &self,
        writer: Option<&Writer>,
        place: &Place,
        audience: Audience,
        files: &[ProfileFile],
        problems: &mut Vec<String>,
    ) -> Context {
        // `forget` removes this folder.
        let path = state::recent_folder(&self.home)
            .join(format!("context-{}", Id::of(&place.project.name)));
        let version = self
            .version_of_sources(place, &audience, files)
            .or_trace()
            .filter(|_| audience.searched.is_none());
        let still_true = state::load::<Kept>(&self.home, &path)
            .filter(|kept| Some(kept.version) == version)
            .and_then(|kept| {
                Some(Kept {
                    quiet_until: self.quiet_since(kept.quiet_until, place, &audience)?,
                    ..kept
                })
            });
        let problems_before = problems.len();
        let kept =
            still_true.inspect(|_| trace!("the system prompt is as it was")).unwrap_or_else(|| {
                let context = self.compose(writer, place, audience, files, problems, |_, _| &[]);
                let quiet_until = context.added_to(&Held::default()).today().unwrap_or_default();
                Kept { version: version.unwrap_or_default(), quiet_until, context }
            });
        if let Some(writer) = writer.filter(|_| problems.len() == problems_before) {
            state::save(&writer.lock, &path, &kept).or_trace();
        }
        kept.context
    }

    fn version_of_sources(
        &self,
        place: &Place,
        audience: &Audience,
        files: &[ProfileFile],
    ) -> Result<Id> {
        let stored = [self.home.conversations(), self.home.forgotten(), self.home.config()]
            .map(|path| file_version(&path));
        let moment =
            (audience.session, audience.has_own_since, self.now().as_second() / KEPT_SECONDS);
        let version = self
            .pins_version(place)?
            .and(format!("{stored:?} {moment:?} {:?}", place.git_branch()));
        let sent = files.iter().filter(|file| file.skipped.is_none());
        Ok(sent.fold(version, |version, file| {
            version.and(file.path.as_os_str().as_encoded_bytes()).and(&file.text)
        }))
    }

    /// The end of today's log, if all that it has gained is the session's own or another project's.
    fn quiet_since(&self, mark: Mark, place: &Place, audience: &Audience) -> Option<Mark> {
        let mut is_quiet = true;
        let covered = log::read(&self.home.log(self.today()), mark, |section| {
            section.each_entry(|log::Parsed { entry, .. }| {
                is_quiet &= entry.session() == audience.session
                    || !place.project.scope.admits(entry.project());
            });
        });
        covered
            .or_trace()
            .filter(|covered| is_quiet && !covered.from_top)
            .map(|covered| covered.end)
    }
}
