//! What a session has done beside talking: its checkpoint's lists, the files that it edits and the
//! commands that it runs.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actions::Actions;
use super::commands::{self, COMMAND_CHARS, MayMake, RESULT_CHARS, without_checkout};
use super::hidden_words::HiddenWords;
use super::ledger::ReadingState;
use super::lookup::Lookup;
use super::message::Message;
use super::{Event, Outcome, TextChange, activity};
use crate::checkpoints::Activity;
use crate::home::Home;
use crate::id::{Id, LineHash};
use crate::list::keep_last;
use crate::log::{ActionKind, Digest, Edit, ShellCommand, Turn};
use crate::redact::{Filter, FilteredCommand};
use crate::text;

const MOST_REMEMBERED: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    pub activity: Activity,
    pub actions: Actions,
    /// The entry of the latest prompt, until the log has more of its turn.
    pub unanswered_prompt: Option<Id>,
    /// The person has named the session, which outranks any title that the host makes up.
    is_named: bool,
    /// The turn's prompt has `<private>` text, which its commands may repeat.
    pub is_turn_private: bool,
    pub hidden_words: HiddenWords,
    /// The latest exchange was forgotten as a whole, and so is whatever it goes on to say.
    pub is_exchange_forgotten: bool,
    /// The latest prompt was another program's, so its replies are no part of the conversation.
    pub is_machine_run: bool,
    /// The person has paused the host's memory for this session, which pauses ours too.
    pub is_paused: bool,
    /// The latest calls that had secrets in them, which their errors may repeat.
    redacted_calls: Vec<Id>,
    /// Those secrets are never saved, so only the process that read a command knows them.
    #[serde(skip)]
    secrets: Vec<String>,
    /// The calls whose secrets this process knows.
    #[serde(skip)]
    known_calls: Vec<Id>,
}

/// Where and when a tool was called.
pub struct ToolUse<'a> {
    pub session: &'a str,
    pub checkout: &'a Path,
    pub turn: Option<Turn>,
    pub at: Timestamp,
}

impl Work {
    /// `entry` is `None` for a message that is not in the log.
    pub fn note_record(&mut self, message: &Message, entry: Option<Id>) {
        if message.role.begins_exchange(message.decision) {
            self.actions.begin_exchange(message.id, entry);
        }
        if let Some(entry) = entry {
            self.note_entry(entry, message);
        }
    }

    pub fn note_entry(&mut self, entry: Id, message: &Message) {
        self.activity.began.get_or_insert(message.at);
        if message.role.begins_exchange(message.decision) {
            (self.is_exchange_forgotten, self.is_machine_run) = (false, false);
        }
        self.unanswered_prompt = message.role.begins_exchange(message.decision).then_some(entry);
        self.activity.note_message(entry, message.role, message.decision, &message.text);
    }

    /// Takes any event but a message, unless it is off the record or forgotten.
    pub fn note_event(
        &mut self,
        lookup: &mut Lookup,
        reading: &mut ReadingState,
        event: Event,
        tool: &ToolUse,
    ) -> Result<()> {
        if let Event::Scheduled { prompt } = event {
            reading.note_scheduled(Digest::of(&lookup.home.filter.apply(prompt)));
            return Ok(());
        }
        let Some(id) = activity::item_id(&event, tool.session) else { return Ok(()) };
        lookup.learn_if_hidden(id, tool.turn)?;
        let ledger = &lookup.ledger;
        let filter = &lookup.home.filter;
        if ledger.is_turn_off_record(reading, tool.turn)
            || ledger.hides_session(tool.session)
            || ledger.hides(id)
        {
            return Ok(());
        }
        match &event {
            // The host makes a title of what was said, and that may be what must not be kept.
            Event::Titled { by_person: false, .. } if self.is_named || reading.has_hidden_text => {
                return Ok(());
            }
            Event::Planned { open, .. } if open.iter().any(|todo| self.may_reveal(todo)) => {
                return Ok(());
            }
            Event::TaskOpened { subject, .. } if self.may_reveal(subject) => return Ok(()),
            Event::Titled { by_person, .. } => self.is_named |= by_person,
            _ => self.note_action(lookup.home, &event, tool),
        }
        activity::note_event(&mut self.activity, id, event, filter, tool.checkout);
        Ok(())
    }

    /// Whether this text of the model's may repeat what a prompt has hidden.
    fn may_reveal(&self, text: &str) -> bool {
        self.is_turn_private || self.hidden_words.are_in(text)
    }

    /// The filter comes before each cut, which could leave half a secret that no pattern knows.
    fn note_action(&mut self, home: &Home, event: &Event, tool: &ToolUse) {
        let relative = |text| without_checkout(text, tool.checkout);
        match event {
            Event::Edited { call, path, change } => {
                let filtered = home.filter.apply(activity::relative(path, tool.checkout));
                let mut edit = Edit { path: filtered, lines: Vec::new() };
                if !self.is_turn_private {
                    edit.add_lines(harmless_lines(change, &home.filter));
                }
                self.actions.attempt(
                    *call,
                    path,
                    ActionKind::Edited(edit),
                    MayMake::default(),
                    tool.at,
                );
            }
            Event::ContinuedIn(copy) => {
                let continued = ActionKind::Continued(copy.clone());
                self.actions.attempt(Id::of(copy), copy, continued, MayMake::default(), tool.at);
            }
            Event::Ran { call, command } if !commands::asks_the_memory(command) => {
                let FilteredCommand { text, secrets } =
                    home.filter.apply_to_command(relative(commands::start_of(command)));
                if self.may_reveal(&text) {
                    return;
                }
                self.remember(*call, secrets);
                // Its spaces and line ends stay, so that a copy of it runs.
                let kept = text::head(text.trim(), COMMAND_CHARS - 1);
                let text =
                    kept.to_owned() + if kept.len() < text.trim().len() { "…" } else { "" };
                activity::note_command(&mut self.activity, *call, &text);
                if home.config.log_commands {
                    let ran = ActionKind::Ran(ShellCommand {
                        command: text,
                        is_unknown: true,
                        ..ShellCommand::default()
                    });
                    self.actions.attempt(
                        *call,
                        &call.to_string(),
                        ran,
                        MayMake::of(command),
                        tool.at,
                    );
                }
            }
            Event::Ended { call, outcome: Outcome::Pending, .. } => {
                self.actions.send_to_background(*call)
            }
            Event::Ended { call, outcome: Outcome::NeverRan, .. } => {
                activity::withdraw(&mut self.activity, *call);
                self.actions.withdraw(*call);
            }
            Event::Ended { call, outcome, output } => {
                let error = (*outcome == Outcome::Failed).then(|| {
                    self.error_of(*call, relative(output), &home.filter).unwrap_or_default()
                });
                if let Some(error) = &error {
                    activity::note_failure(&mut self.activity, *call, error);
                }
                let knows_secrets = self.knows_secrets_of(*call);
                match self.actions.command_of(*call) {
                    // A commit stands, even if the push after it failed.
                    Some((ran, may_make)) => {
                        let made = may_make.found_in(output, *outcome == Outcome::Worked);
                        let secrets = knows_secrets.then_some(&self.secrets[..]);
                        ran.made =
                            made.iter().map(|it| fit_to_keep(it, secrets, &home.filter)).collect();
                        (ran.error, ran.is_unknown) = (error, *outcome == Outcome::Unknown);
                    }
                    None if error.is_some() => self.actions.withdraw(*call),
                    None => {}
                }
            }
            _ => {}
        }
    }

    fn remember(&mut self, call: Id, secrets: Vec<String>) {
        if !secrets.is_empty() {
            for calls in [&mut self.redacted_calls, &mut self.known_calls] {
                calls.push(call);
                keep_last(calls, MOST_REMEMBERED);
            }
            self.secrets.extend(secrets);
            keep_last(&mut self.secrets, 8 * MOST_REMEMBERED);
        }
    }

    fn knows_secrets_of(&self, call: Id) -> bool {
        !self.redacted_calls.contains(&call) || self.known_calls.contains(&call)
    }

    /// `None` also if the command had secrets that are no longer known.
    fn error_of(&self, call: Id, output: String, filter: &Filter) -> Option<String> {
        if !self.knows_secrets_of(call) {
            return None;
        }
        let output = filter.apply(output);
        let line = filter.apply_to_error(commands::error_line(&output)?, &self.secrets);
        (!self.may_reveal(&line)).then(|| text::excerpt(&line, RESULT_CHARS))
    }
}

/// A commit's subject repeats its command, and so any secret in that. Where the secrets are no longer
/// known, only the hash or the address is kept.
fn fit_to_keep(made: &str, secrets: Option<&[String]>, filter: &Filter) -> String {
    let words: Vec<_> = made.splitn(3, ' ').collect();
    let subject =
        words.get(2).zip(secrets).map(|(subject, secrets)| filter.apply_to_error(subject, secrets));
    let name = filter.apply(words[..words.len().min(2)].join(" "));
    text::excerpt(&format!("{name} {}", subject.unwrap_or_default()), RESULT_CHARS)
}

/// The hashes of the lines that the edit added. A line that the filter would change gets none, since
/// even a short hash helps to guess a short secret.
fn harmless_lines(change: &TextChange, filter: &Filter) -> Vec<LineHash> {
    let hashes = |text: &str| text.lines().filter_map(LineHash::of).collect::<HashSet<_>>();
    let mut added = hashes(&change.added);
    let filtered = filter.apply(change.added.clone());
    if filtered != change.added {
        added = &added & &hashes(&filtered);
    }
    added.difference(&hashes(&change.removed)).copied().collect()
}
