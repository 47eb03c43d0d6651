//! The one path from a transcript's record to the log, for hooks and `import` alike: filter the
//! text, find out whether the log has it, and note it for the checkpoint.
//!
//! Only the writing differs. A hook appends at once, and `import` sorts into the days first.

use std::time::Instant;

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::bookmarks::Bookmarks;
use super::ledger::{Fate, ReadingState};
use super::lookup::Lookup;
use super::message::Message;
use super::work::{ToolUse, Work};
use super::{Event, Provenance, Record, TranscriptFile, WaitingAction, hidden_words, reasoning};
use crate::home::Place;
use crate::id::Id;
use crate::log::{ActionKind, Edit, Role};
use crate::redact::Filter;
use crate::text;

/// The session whose records are being read.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub session: &'a str,
    pub host: &'a str,
    pub place: &'a Place,
    pub transcript: Option<&'a TranscriptFile>,
    /// Until when a fork's parent may be looked for.
    pub deadline: Option<Instant>,
}

pub struct Intake<'a, 'source, 'home> {
    pub source: Source<'source>,
    pub lookup: &'a mut Lookup<'home>,
    pub reading: &'a mut ReadingState,
    pub work: &'a mut Work,
    /// With these, a record that is newer than all before it is looked for only at the logs' ends.
    pub bookmarks: Option<&'a Bookmarks>,
    /// Actions have waited since an earlier call, so an import may have logged them meanwhile.
    pub has_old_actions: bool,
    /// Only `import` does, since it puts entries where they belong in time.
    pub restores_lost: bool,
    /// The caller's own reason to leave out what happened at this time, if it has one.
    pub leaves_out: &'a dyn Fn(Timestamp) -> Option<&'static str>,
}

/// What one event has for the log.
#[derive(Default)]
pub struct Taken<'a> {
    /// Those of the exchange that has just ended, which the log lacks.
    pub actions: Vec<WaitingAction>,
    pub message: Option<Judged<'a>>,
}

pub struct Judged<'a> {
    pub message: Message<'a>,
    pub provenance: Provenance,
    pub fate: Fate,
    /// The id that it has in the log, or would have.
    pub entry: Id,
    /// It was known by its record's id, with no need to claim an entry.
    pub was_known: bool,
    /// Why it is not to be in the log.
    pub left_out: Option<&'static str>,
}

impl<'s> Intake<'_, 's, '_> {
    /// Events must come in the transcript's order.
    pub fn take(&mut self, event: Event, record: &Record) -> Result<Taken<'s>> {
        let home = self.lookup.home;
        let at = record.at.unwrap_or(home.now());
        let Source { session, host, place, .. } = self.source;
        let Event::Message { id, role, text, decision } = event else {
            if let Event::Paused(is_paused) = event {
                self.work.is_paused = is_paused;
            } else if event == Event::MachineRun {
                self.work.is_machine_run = true;
            } else if event == Event::Blocked {
                self.reading.unmatched_blocks += 1;
            } else if self.reason_to_leave_out(record, at, Fate::New).is_none() {
                let tool = ToolUse { session, checkout: &place.checkout, turn: record.turn, at };
                self.work.note_event(self.lookup, self.reading, event, &tool)?;
            }
            return Ok(Taken::default());
        };
        let actions =
            if role.begins_exchange(decision) { self.settle_actions()? } else { Vec::new() };
        let is_private = Filter::finds_private(&text);
        self.reading.has_hidden_text |= is_private;
        if role.begins_exchange(decision) && !record.is_interjection {
            self.work.is_turn_private = false;
            self.reading.unmatched_blocks = self.reading.unmatched_blocks.min(0);
        }
        self.work.is_turn_private |= is_private && role == Role::User;
        let text = reasoning::as_said(role, text);
        let prompt =
            (role == Role::User).then(|| text::head(&text, hidden_words::MOST_UNITS).to_owned());
        let mut message = Message::new(id, session, role, at, home.filter.apply(text), decision)
            .within(record, &home.filter);
        if let Some(prompt) = prompt.filter(|prompt| !message.text.starts_with(prompt)) {
            self.work.hidden_words.learn(&prompt, &message.text);
        }

        self.look_for(&message)?;
        let ledger = &mut self.lookup.ledger;
        let was_known = ledger.knows_record(id);
        let fate = ledger.judge(self.reading, &message);
        let entry = ledger.entry_of(id);
        if role == Role::User && entry != id {
            home.confirm_prompt(entry)?;
        }
        if role.begins_exchange(decision) && fate == Fate::New {
            (self.work.is_exchange_forgotten, self.work.is_machine_run) = (false, false);
        }
        let if_empty = message.text.trim().is_empty().then_some("marked as private");
        let left_out = self.reason_to_leave_out(record, at, fate).or(if_empty);

        message.has_lost_prompt =
            left_out.is_none() && std::mem::take(&mut self.reading.has_lost_prompt);
        // The host may make its title of what was said meanwhile.
        self.reading.has_hidden_text |= self.work.is_paused;
        let branch = record.git_branch.clone().map(|branch| home.filter.apply(branch));
        self.work.note_record(&message, left_out.is_none().then_some(entry));
        if left_out.is_none() && branch.is_some() {
            self.work.activity.branch.clone_from(&branch);
        }
        let provenance = Provenance {
            project: place.project.label.clone(),
            host: Some(host.to_owned()),
            branch,
        };
        Ok(Taken {
            actions,
            message: Some(Judged { message, provenance, fate, entry, was_known, left_out }),
        })
    }

    /// What the exchange has done so far, as far as the log lacks it.
    pub fn settle_actions(&mut self) -> Result<Vec<WaitingAction>> {
        let is_at_end =
            self.bookmarks.is_some() && self.reading.is_past_copies && !self.has_old_actions;
        let mut new = Vec::new();
        for action in self.work.actions.settle() {
            let day = self.lookup.home.local(action.at).date();
            if is_at_end { self.lookup.read_once(day) } else { self.lookup.read_around(day) }?;
            self.lookup.learn_if_hidden(action.id, None)?;
            if !self.lookup.ledger.knows(action.id) {
                new.push(action);
            } else if let Some((day, note)) = self.lookup.edits_without_lines.get_mut(&action.id)
                && let ActionKind::Edited(edit) = action.kind
                && !edit.lines.is_empty()
            {
                let completed = ActionKind::Edited(Edit { path: std::mem::take(note), ..edit });
                self.lookup.completed_edits.entry(*day).or_default().insert(action.id, completed);
                self.lookup.edits_without_lines.remove(&action.id);
            }
        }
        Ok(new)
    }

    /// Fills the ledger with whatever could already hold the message.
    fn look_for(&mut self, message: &Message) -> Result<()> {
        let lookup = &mut *self.lookup;
        let day = lookup.home.local(message.at).date();
        let is_newest = self.bookmarks.is_some_and(|marks| marks.is_newest(message.id, message.at));
        lookup.learn_session(message.session)?;
        if is_newest && self.reading.is_past_copies {
            lookup.read_once(day)?;
        } else {
            lookup.read_around(day)?;
            if self.restores_lost {
                lookup.drop_claim_if_lost(message.id, message.session, day)?;
            }
            if !lookup.ledger.knows_record(message.id) {
                lookup.read_session_since(message.session, day)?;
            }
        }
        if !self.reading.is_past_copies
            && let Some(transcript) = self.source.transcript
        {
            lookup.find_in_parent(message, transcript, self.source.deadline)?;
        }
        lookup.learn_if_hidden(message.id, message.turn)
    }

    fn reason_to_leave_out(
        &mut self,
        record: &Record,
        at: Timestamp,
        fate: Fate,
    ) -> Option<&'static str> {
        let is_excluded = self.source.place.is_excluded
            || record.folder.as_ref().is_some_and(|folder| {
                self.source.place.start != Path::new(folder) && self.lookup.is_excluded(folder)
            });
        // A project that was forgotten no longer has the lines that would place its old transcripts.
        let project = &self.source.place.project;
        let bare = project.own.iter().find(|label| *label == project.path());
        let cutoffs =
            [Some(&project.label), bare].map(|it| self.lookup.cutoffs.of(it.map(String::as_str)));
        let is_forgotten = cutoffs.iter().any(|cutoff| *cutoff > Some(at))
            || self.work.is_exchange_forgotten && fate == Fate::New;
        match fate {
            _ if is_forgotten => Some("forgotten"),
            Fate::Forgotten => Some("forgotten"),
            Fate::OffRecord => Some("off the record"),
            Fate::Deleted => Some("deleted by hand; --restore brings it back"),
            Fate::New if self.work.is_paused => Some("said while memory was paused"),
            Fate::New if self.work.is_machine_run => Some("from another program's run"),
            _ if is_excluded => Some("in an excluded folder"),
            Fate::New | Fate::Logged(_) => (self.leaves_out)(at),
        }
    }
}
