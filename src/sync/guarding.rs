//! Looks for damage on both sides before anything is merged. What damage has taken is struck from the
//! merge base, so that the merge sees it as the other side's addition, and brings it back.

use std::collections::{HashMap, HashSet};
use std::fmt;

use anyhow::Result;

use super::Syncing;
use super::absence::{Absence, TORN, is_damage};
use super::base::{FileStamp, SyncedVersion};
use super::files::{Kind, SyncedFile};
use super::git::Blobs;
use super::purging::Purge;
use crate::home::merge_versions;
use crate::id::Id;
use crate::merge::PartHash;
use crate::text;

/// The error of a file that lost something after it was looked at. The round is made again.
#[derive(Debug)]
pub struct ChangedMeanwhile(String);

impl fmt::Display for ChangedMeanwhile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} kept changing during the sync; nothing is lost, so run it again", self.0)
    }
}

impl std::error::Error for ChangedMeanwhile {}

/// What has been found on each side so far.
#[derive(Default)]
pub struct Findings {
    is_damaged_here: bool,
    is_damaged_there: bool,
    /// The outline of each file that differs from the base, as it was looked at or merged. `None`
    /// for one that is gone.
    pub seen: HashMap<String, Option<Vec<PartHash>>>,
}

impl Syncing<'_> {
    pub fn guard(&mut self, files: &[SyncedFile]) -> Result<()> {
        let mut purge = Purge::open(self.home)?;
        purge.removed.clone_from(&self.journal.removed);
        let mut blobs = Blobs::of(&self.git);
        let mut here = Vec::new();
        let mut there = Vec::new();
        let mut changed_checkpoints = Vec::new();
        let mut was_put_back = false;
        for file in files {
            let Some(known) = self.base.files.get(&file.name) else { continue };
            let stamp = FileStamp::of(&file.path(&self.home.root));
            let blob = self.remote_files.get(&file.name);
            let is_suspect_there = !self.is_remote_checked && blob != Some(&known.blob);
            if stamp.is_some() && stamp == known.stamp && !is_suspect_there
                || file.obstacle(&purge.current).is_some()
            {
                continue;
            }
            let ours = file.read(self.home)?;
            // A checkpoint goes with the last thing that it quotes, so `forget` may be why it is gone.
            let was_forgotten = file.kind == Kind::Checkpoint
                && ours.is_none()
                && (blobs.read_if_there(&known.blob)?)
                    .is_some_and(|synced| purge.apply(file, synced).is_none());
            let mut theirs = || blob.map_or(Ok(None), |blob| blobs.read(blob, file.limit_bytes()));
            if is_suspect_there
                && let Some(ours) = ours.clone().and_then(|ours| purge.apply(file, ours))
            {
                there.extend(Absence::in_file(file, &known.outline, theirs()?.as_deref(), &ours));
            }
            if ours.as_ref().is_some_and(|ours| Id::of(ours) == known.content) {
                was_put_back |= file.kind == Kind::Log && self.times.was_written_since(stamp);
                continue;
            }
            let outline = ours.as_ref().map(|ours| file.outline(ours));
            if file.kind == Kind::Checkpoint
                && ours.as_ref().is_some_and(|ours| is_whole_checkpoint(ours))
            {
                changed_checkpoints.push(file);
            } else if !was_forgotten
                && (file.kind == Kind::Checkpoint || lacks_any(outline.as_deref(), &known.outline))
                && let Some(theirs) = theirs()?.and_then(|theirs| purge.apply(file, theirs))
                && let Some(mut absence) =
                    Absence::in_file(file, &known.outline, ours.as_deref(), &theirs)
            {
                absence.damage = absence.damage.or_else(|| self.sign_of_loss(&absence, stamp));
                here.push(absence);
            }
            self.findings.seen.insert(file.name.clone(), outline);
        }
        if here.iter().any(|absence| absence.size > 0) {
            // A backup puts back more than the one file that an edit touches.
            self.findings.is_damaged_here |= was_put_back;
            for file in changed_checkpoints {
                if self.has_gone_back(file, &mut blobs)? {
                    here.push(Absence {
                        file: file.clone(),
                        parts: HashSet::new(),
                        size: 0,
                        damage: Some(AS_IN_A_BACKUP),
                    });
                }
            }
        }
        drop(blobs);
        self.findings.is_damaged_here |= is_damage(&here);
        self.findings.is_damaged_there |= is_damage(&there);
        let lost_here = self.undo(here, self.findings.is_damaged_here, true);
        self.report.lost_here.extend(lost_here);
        let lost_there = self.undo(there, self.findings.is_damaged_there, false);
        self.report.lost_there.extend(lost_there);
        Ok(())
    }

    /// What shows, beyond its text, that our file was lost or put back.
    fn sign_of_loss(&self, absence: &Absence, stamp: Option<FileStamp>) -> Option<&'static str> {
        if self.journal.created.contains(&absence.file.name) {
            Some("was missing or damaged, and has been written since")
        } else {
            self.times.is_older_than_last_sync(stamp).then_some(AS_IN_A_BACKUP)
        }
    }

    /// No session ever writes a checkpoint that is older than its last.
    fn has_gone_back(&self, file: &SyncedFile, blobs: &mut Blobs) -> Result<bool> {
        let Some(SyncedVersion { blob, .. }) = self.base.files.get(&file.name) else {
            return Ok(false);
        };
        let synced = text::decode(&blobs.read_if_there(blob)?.unwrap_or_default()).into_owned();
        let ours = text::decode(&file.read(self.home)?.unwrap_or_default()).into_owned();
        Ok(!synced.is_empty() && merge_versions(file.format(), None, &synced, &ours).text == synced)
    }

    /// Returns a line for each file that gets something back.
    fn undo(&mut self, mut absences: Vec<Absence>, is_damaged: bool, is_here: bool) -> Vec<String> {
        absences.retain(|absence| match absence.damage {
            // Nobody tears a file on purpose.
            Some(damage) => !self.accepts_deletions || damage == TORN,
            None => is_damaged && !self.accepts_deletions && absence.size > 0,
        });
        for Absence { file, parts, .. } in &absences {
            self.base.tip = None;
            let is_as_new = |seen: &Option<Vec<_>>| {
                seen.as_ref().map_or(file.kind != Kind::Pins, |seen| {
                    file.default_text().is_some_and(|default| file.outline(default) == *seen)
                })
            };
            if is_here && self.findings.seen.get(&file.name).is_some_and(is_as_new) {
                self.base.files.remove(&file.name);
            } else if let Some(known) = self.base.files.get_mut(&file.name) {
                known.outline.retain(|part| !parts.contains(part));
                *known = SyncedVersion {
                    blob: String::new(),
                    content: Id::default(),
                    outline: std::mem::take(&mut known.outline),
                    stamp: None,
                };
            }
        }
        absences.iter().map(Absence::describe).collect()
    }

    /// Fails if the file has lost something since [`Self::guard`], or since we wrote it.
    pub fn ensure_no_loss(&self, file: &SyncedFile, bytes: Option<&[u8]>) -> Result<()> {
        let known = self.base.files.get(&file.name);
        let seen = self
            .findings
            .seen
            .get(&file.name)
            .map_or(known.map(|known| &known.outline), Option::as_ref);
        let is_as_synced =
            known.zip(bytes).is_some_and(|(known, bytes)| Id::of(bytes) == known.content);
        if let Some(seen) = seen
            && !is_as_synced
            && !self.home.is_dry_run()
            && lacks_any(bytes.map(|bytes| file.outline(bytes)).as_deref(), seen)
        {
            return Err(ChangedMeanwhile(file.name.clone()).into());
        }
        Ok(())
    }
}

const AS_IN_A_BACKUP: &str = "was older than at the last sync";

/// Whether the file is gone, or lacks any of these parts.
pub fn lacks_any(outline: Option<&[PartHash]>, parts: &[PartHash]) -> bool {
    outline.is_none_or(|outline| {
        let present: HashSet<_> = outline.iter().collect();
        !parts.iter().all(|part| present.contains(part))
    })
}

/// A checkpoint has no outline, but each that we write ends in a whole line.
fn is_whole_checkpoint(bytes: &[u8]) -> bool {
    bytes.ends_with(b"\n")
}
