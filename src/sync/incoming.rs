//! Records what the person has changed here, and merges what has changed on the remote into our files.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::base::SyncedVersion;
use super::files::{Kind, SyncedFile, as_stored};
use super::purge::Purge;
use super::report::Report;
use super::rounds::Round;
use super::versions::{Answer, Version, Versions};
use super::{SyncStep, removed, stored};
use crate::home::{DELETED_FILE, Deletions, FORGOTTEN_FILE, Rewrite, is_toml, losses};
use crate::id::Id;
use crate::log::{self, forgotten, receipts};
use crate::merge::has_zeros;
use crate::text;
use crate::trace::OrTrace;

/// In a dry run, the files as the merge would have left them.
pub type Unwritten = BTreeMap<String, Option<Vec<u8>>>;

struct Receiver<'r, 'a> {
    round: &'r mut Round<'a>,
    purge: Purge<'a>,
    noted_as_lost: HashSet<String>,
    are_new_lines_typed: bool,
    /// A missing file is meant by `--accept-deletions` only if that answers no earlier question.
    accepts_whole_files: bool,
    unwritten: Unwritten,
}

pub fn receive(round: &mut Round) -> Result<Unwritten> {
    let home = round.home;
    let mut files = round.all_files()?;
    files.retain(|file| round.has_changed_there(file) || !round.base.vouches_for(home, file));
    let mut receiver = Receiver {
        purge: Purge::open(home)?,
        noted_as_lost: losses::noted(home)?,
        are_new_lines_typed: !round.base.files.is_empty() && !round.base.is_merging,
        accepts_whole_files: round.options.answer == Answer::Delete && !round.base.has_asked,
        unwritten: Unwritten::new(),
        round,
    };
    let has_news = files.iter().any(|file| receiver.round.has_changed_there(file));
    if has_news {
        receiver.round.base.is_merging = true;
        receiver.round.base.save(home)?;
    }
    receiver.round.report.held.clear();
    let mut is_complete = true;
    for (done, file) in files.iter().enumerate() {
        (receiver.round.options.progress)(SyncStep::Merging(done, files.len()));
        is_complete &= receiver.take(file)?;
        if file.comes_first() {
            receiver.purge = Purge::open(home)?;
        }
    }
    let Receiver { round, noted_as_lost, unwritten, .. } = receiver;
    round.deletions.save(&home.lock()?)?;
    round.base.is_merging = false;
    round.base.has_asked = !round.report.held.is_empty();
    round.base.archive = round.branch.last_archive().filter(|_| is_complete);
    if has_news {
        round.base.save(home)?;
    }
    if !home.is_dry_run() && !noted_as_lost.is_empty() {
        losses::clear(&home.lock()?, &noted_as_lost)?;
    }
    Ok(unwritten)
}

impl Receiver<'_, '_> {
    /// Returns whether the base now has the remote's version.
    fn take(&mut self, file: &SyncedFile) -> Result<bool> {
        let home = self.round.home;
        let path = file.path(&home.root);
        if file.obstacle(&self.purge.current).is_some() {
            return Ok(false);
        }
        let known = self.round.base.files.get(&file.name).map(|known| known.content);
        let ours = home.read(&path)?.map(Id::of);
        if !self.round.has_changed_there(file) && ours == known {
            return Ok(true);
        }
        let theirs = self.read_theirs(file)?;
        let location = self.round.branch.files.get(&file.name).cloned().unwrap_or_default();
        self.merge(file, theirs.as_deref())?;
        match theirs.map(|bytes| SyncedVersion::new(file, location, &bytes)) {
            Some(version) => self.round.base.files.insert(file.name.clone(), version),
            None => self.round.base.files.remove(&file.name),
        };
        Ok(true)
    }

    fn read_theirs(&mut self, file: &SyncedFile) -> Result<Option<Vec<u8>>> {
        let Round { home, options, branch, base, deletions, .. } = &mut *self.round;
        let theirs = branch.read(file)?.map(options.upgrade);
        let text = text::decode(theirs.as_deref().unwrap_or_default());
        let objection = if theirs.is_none() && branch.files.contains_key(&file.name) {
            Some("it is over the size limit")
        } else {
            (file.kind == Kind::Config && !is_toml(&text))
                .then_some("it cannot be read as a config")
        };
        if let Some(objection) = objection {
            branch.files.remove(&file.name);
            branch.strays.push((file.name.clone(), objection));
            return Ok(None);
        }
        if file.name == DELETED_FILE {
            deletions.learn(&text);
        } else if file.name == FORGOTTEN_FILE
            && forgotten::hides_more(&home.read_text(&home.forgotten())?.unwrap_or_default(), &text)
        {
            base.must_purge = true;
            base.save(home)?;
        }
        Ok(theirs)
    }

    fn merge(&mut self, file: &SyncedFile, theirs: Option<&[u8]>) -> Result<()> {
        let Round { home, options, branch, base, deletions, report, .. } = &mut *self.round;
        let known = base.files.get(&file.name);
        let is_as_known = |bytes: Option<&[u8]>| bytes.map(Id::of) == known.map(|it| it.content);
        let purge = &mut self.purge;
        let (mut has_unwanted, mut ours, mut absent) = (false, String::new(), Vec::new());
        let mut answer = options.answer;
        let rewrite = file.rewrite(home, |stored| {
            purge.keep_current()?;
            let sound = file.sound_text(theirs);
            let arrived = purge.apply(file, sound.clone());
            has_unwanted = arrived != sound;
            ours = purge.apply(file, file.sound_text(stored));
            let is_meant = self.accepts_whole_files
                && file.name != DELETED_FILE
                && !has_zeros(stored.unwrap_or_default());
            let is_lost = !is_meant
                && (losses::is_lost(stored)
                    || self.noted_as_lost.contains(&file.name)
                    || file.kind == Kind::Set
                    || file.is_untouched_default(&ours));
            let deleted_here = file.day().map(|day| receipts::deleted_on(home, day));
            // A purge may have changed both sides, so even one that is as known may differ from the base.
            let base_text = match known.filter(|_| file.kind == Kind::Log) {
                Some(_) if is_as_known(stored) => Some(ours.clone()),
                Some(_) if is_as_known(theirs) => Some(arrived.clone()),
                Some(known) => (branch.read_at(file, &known.location).or_trace().flatten())
                    .map(|bytes| text::decode(&bytes).into_owned()),
                None => None,
            };
            let mut versions = Versions {
                file,
                ours: Version::new(file, ours.clone(), is_as_known(stored)),
                theirs: Version::new(file, arrived, is_as_known(theirs)),
                base: known
                    .map(|known| &known.outline[..])
                    .filter(|_| !file.is_untouched_default(&ours)),
                base_text,
                is_lost,
                are_new_lines_typed: self.are_new_lines_typed,
                deleted_here: deleted_here.transpose()?.unwrap_or_default(),
            };
            let held = versions.note_edits(deletions);
            absent = versions.texts_of(&held);
            answer = if is_lost { Answer::Restore } else { options.answer };
            versions.settle(&held, answer, deletions);
            let merged = versions.merge(deletions, report);
            let merged = if merged == ours { merged } else { purge.apply(file, merged) };
            Ok(as_stored(merged, [stored, theirs]))
        })?;
        // The remote has what was forgotten, as a new one does that another machine has filled.
        if has_unwanted {
            stored::ask_for_new_history(&rewrite.lock)?;
        }
        if answer == Answer::Hold {
            report.hold(file, absent);
        } else if known.is_some()
            && rewrite.new.is_some()
            && (losses::is_lost(rewrite.stored.as_deref())
                || options.answer != Answer::Restore
                    && answer == Answer::Restore
                    && !absent.is_empty())
        {
            report.restored.push(file.name.clone());
        }
        let new = put_in_place(file, rewrite, purge, deletions, report)?;
        if home.is_dry_run() {
            self.unwritten.insert(file.name.clone(), new);
        }
        Ok(())
    }
}

/// Writes a merged file, and first keeps a copy of ours if that loses anything. Returns the new bytes.
pub fn put_in_place(
    file: &SyncedFile,
    rewrite: Rewrite,
    purge: &Purge,
    deletions: &mut Deletions,
    report: &mut Report,
) -> Result<Option<Vec<u8>>> {
    let Rewrite { lock, stored, new, .. } = &rewrite;
    // A file that the person has emptied stays, where no other machine has it.
    if !rewrite.changes_anything() || new.is_none() && stored.as_ref().is_some_and(Vec::is_empty) {
        return Ok(rewrite.stored);
    }
    report.received.count(file, stored.as_deref(), new.as_deref());
    if lock.is_dry_run() {
        return rewrite.finish();
    }
    let ours = purge.apply(file, text::decode(stored.as_deref().unwrap_or_default()).into_owned());
    let kept: HashSet<_> = file.outline(new.as_deref().unwrap_or_default()).into_iter().collect();
    let loses_anything = file.format().outline(&ours).iter().any(|part| !kept.contains(part));
    if loses_anything && file.kind != Kind::Set && !file.is_untouched_default(&ours) {
        removed::keep(lock, &purge.current.filter, file, &ours)?;
    }
    if file.name != DELETED_FILE {
        deletions.save(lock)?;
    }
    let home = lock.home();
    let new = rewrite.finish()?;
    if let Some(day) = file.day() {
        // The person may have edited the log meanwhile, and an entry that they took out is listed too.
        receipts::note_all(
            &log::lock(home)?,
            day,
            &text::decode(new.as_deref().unwrap_or_default()),
        )?;
    }
    Ok(new)
}
