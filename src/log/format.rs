//! Merges and purges a day's log.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use jiff::civil::{Date, Time};

use super::boundaries::Boundaries;
use super::entry::{Origin, Role};
use super::parse::{LOST_PROMPT, Section, is_structure};
use super::reader::day_named;
use super::render::escaped;
use super::{Action, ActionKind, Digest, Entry, LogItem, PlacedEntry, merge, sections_in, zeros};
use crate::home::{Format, Home, LoggedMessage, Unwanted};
use crate::id::Id;
use crate::merge::{Hunk, Merged, Part, PartHash};
use crate::text;

pub struct LogFormat;

impl Format for LogFormat {
    fn parts<'a>(&self, file: &'a str) -> Vec<Part<'a>> {
        merge::parts(file)
    }

    fn without_zeros(&self, file: &str) -> String {
        sections_in(file).map(|section| zeros::whole_part_of(&section)).collect()
    }

    fn merge(&self, base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
        merge::merge(base, ours, theirs)
    }

    fn purge(&self, _: &Home, path: &Path, file: &str, unwanted: &dyn Unwanted) -> Option<String> {
        let day = path.file_name().and_then(day_named).unwrap_or_default();
        let mut boundaries = Boundaries::default();
        let mut change = |item: &LogItem| match item {
            LogItem::Entry(placed) if item.is_among(day, unwanted) => {
                if let Some(twin) = placed
                    .entry
                    .as_message()
                    .filter(|it| !unwanted.has_id(it.id) && unwanted.has_twin_of(it))
                {
                    unwanted.record_twin(twin.id);
                }
                boundaries.remove(&placed.entry);
                Change::Remove
            }
            LogItem::Entry(PlacedEntry { entry, .. }) => {
                let rewording = Rewording {
                    text: unwanted.redact(&entry.text),
                    has_lost_prompt: boundaries.keep(entry),
                    loses_branch: entry
                        .origin
                        .branch
                        .as_ref()
                        .is_some_and(|branch| unwanted.has_branch(branch)),
                };
                if rewording == Rewording::default() {
                    Change::Keep
                } else {
                    Change::Reword(rewording)
                }
            }
            LogItem::Action(..) if item.is_among(day, unwanted) => Change::Remove,
            LogItem::Action(action, _) => match action.kind.redacted(unwanted) {
                None => Change::Remove,
                Some(kind) if kind == action.kind => Change::Keep,
                Some(kind) => Change::of_action(action, kind),
            },
        };
        Some(sections_in(file).map(|section| section.changed(&mut change)).collect())
    }

    /// People paste conflicts into their messages, but a message never has a heading of ours. All
    /// the conflicts of one merge have the same labels.
    fn keep_real_conflicts(&self, lines: &[&str], hunks: &mut Vec<Hunk>) {
        if !sections_in(&lines.concat()).any(|section| section.has_stray_marker()) {
            return hunks.clear();
        }
        let labels = |hunk: &Hunk| (lines[hunk.opening], lines[hunk.closing]);
        let has_structure =
            |hunk: &&Hunk| lines[hunk.opening..hunk.closing].iter().any(|line| is_structure(line));
        let real: Vec<_> = hunks.iter().filter(has_structure).map(labels).collect();
        hunks.retain(|hunk| real.contains(&labels(hunk)));
    }
}

impl Entry<'_> {
    pub fn is_among(&self, day: Date, unwanted: &dyn Unwanted) -> bool {
        unwanted.has_id(self.id_on(day))
            || self.session().is_some_and(|session| unwanted.has_session(session))
            || unwanted.cutoff(self.project()).is_some_and(|cutoff| {
                cutoff.covers(self.instant(), Some(day.to_datetime(self.time)))
            })
            || unwanted.has_text(&self.text)
            || self.as_message().is_some_and(|message| unwanted.has_twin_of(&message))
    }

    fn as_message(&self) -> Option<LoggedMessage<'_>> {
        let Origin { digest, decision: None, session: Some(session), at: Some(at), .. } =
            &self.origin
        else {
            return None;
        };
        Some(LoggedMessage {
            id: self.id()?,
            session,
            is_prompt: self.role == Role::User,
            is_from_payload: digest.is_some(),
            at,
            text: &self.text,
        })
    }
}

impl Action<'_> {
    /// An action goes with the entry that began its exchange.
    pub fn is_among(&self, unwanted: &dyn Unwanted) -> bool {
        unwanted.has_id(self.id)
            || unwanted.has_id(self.entry)
            || unwanted.has_session(&self.session)
            || unwanted
                .cutoff(Some(&self.project))
                .is_some_and(|cutoff| cutoff.covers(self.after, None))
            || self.kind.texts().into_iter().any(|text| unwanted.has_text(text))
    }
}

impl LogItem<'_> {
    pub fn is_among(&self, day: Date, unwanted: &dyn Unwanted) -> bool {
        match self {
            Self::Entry(placed) => placed.entry.is_among(day, unwanted),
            Self::Action(action, _) => {
                // One that stands before the day's first entry has only that day.
                let in_day = Some(day.to_datetime(Time::MAX));
                let cutoff = unwanted.cutoff(Some(&action.project));
                action.is_among(unwanted)
                    || cutoff.is_some_and(|it| it.covers(action.after, in_day))
            }
        }
    }
}

enum Change {
    Keep,
    Remove,
    Reword(Rewording),
    /// With the new line of an action.
    Replace(String),
}

impl Change {
    fn of_action(action: &Action, kind: ActionKind) -> Self {
        let mut line = String::new();
        Action { kind, ..action.clone() }.render(&mut line);
        Self::Replace(line)
    }
}

/// What changes in an entry that stays.
#[derive(Default, PartialEq)]
struct Rewording {
    text: Option<String>,
    has_lost_prompt: bool,
    loses_branch: bool,
}

impl Section<'_> {
    /// The section's text without some of its items.
    pub fn without(&self, should_remove: impl Fn(&LogItem) -> bool) -> String {
        self.changed(|item| if should_remove(item) { Change::Remove } else { Change::Keep })
    }

    /// The section's text with new versions of some of its actions, by their ids.
    pub fn with_actions(&self, new: &HashMap<Id, ActionKind>) -> String {
        self.changed(|item| match item {
            LogItem::Action(action, _) if new.contains_key(&action.id) => {
                Change::of_action(action, new[&action.id].clone())
            }
            _ => Change::Keep,
        })
    }

    fn changed(&self, mut change: impl FnMut(&LogItem) -> Change) -> String {
        let mut replacements = Vec::<(Range<usize>, String)>::new();
        let mut kept_actions = String::new();
        let mut has_lost_entry = false;
        let mut has_kept_entry = false;
        for item in self.items() {
            match (change(&item), item) {
                (Change::Keep | Change::Replace(_), LogItem::Entry(_)) => has_kept_entry = true,
                (Change::Remove, LogItem::Entry(placed)) => {
                    has_lost_entry = true;
                    replacements.push((placed.span, String::new()));
                }
                (Change::Reword(rewording), LogItem::Entry(placed)) => {
                    has_kept_entry = true;
                    replacements.push((
                        placed.span.start..placed.text_span.end,
                        self.reworded(&placed, &rewording),
                    ));
                }
                (Change::Keep, LogItem::Action(_, span)) => kept_actions += &self.text[span],
                (Change::Replace(line), LogItem::Action(_, span)) => {
                    kept_actions += &line;
                    replacements.push((span, line));
                }
                (Change::Remove | Change::Reword(_), LogItem::Action(_, span)) => {
                    replacements.push((span, String::new()))
                }
            }
        }
        // A heading goes with its last entry.
        if has_lost_entry && !has_kept_entry && self.time.is_some() {
            return kept_actions;
        }
        replacements.sort_by_key(|(span, _)| span.start);
        let mut changed = String::new();
        let mut from = 0;
        for (span, replacement) in replacements {
            changed.extend([&self.text[from..span.start.max(from)], &replacement]);
            from = span.end.max(from);
        }
        changed + &self.text[from..]
    }

    /// The entry up to the end of its new text. The digest changes too, since the old one would
    /// confirm a guess at what was removed.
    fn reworded(
        &self,
        PlacedEntry { entry, span, text_span, .. }: &PlacedEntry,
        rewording: &Rewording,
    ) -> String {
        let mut written = self.text[span.start..text_span.start].to_owned();
        if rewording.has_lost_prompt
            && let Some(end) = written.find(" -->")
        {
            written.insert_str(end, LOST_PROMPT);
        }
        if rewording.loses_branch {
            written = text::without_field(&written, "branch");
        }
        let Some(text) = &rewording.text else { return written + &self.text[text_span.clone()] };
        if let Some(old) = entry.origin.digest {
            written = written.replacen(
                &format!(" digest={old}"),
                &format!(" digest={}", Digest::of(text)),
                1,
            );
        }
        match entry.origin.id {
            Some(_) => written += &escaped(text),
            None => written += text,
        }
        written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTE: &str = "<!-- klaus edited path=a.rs id=n entry=other -->\n\n";

    struct Word(&'static str);

    impl Unwanted for Word {
        fn has_text(&self, text: &str) -> bool {
            text.contains(self.0)
        }
    }

    fn purged(log: &str, word: &'static str) -> String {
        let scratch = tempfile::tempdir().unwrap();
        LogFormat.purge(&Home::for_test(scratch.path()), Path::new(""), log, &Word(word)).unwrap()
    }

    #[test]
    fn a_heading_goes_with_its_last_entry_and_the_notes_under_it_stay() {
        let log = format!("## 09:00\n**User:** one\n**Assistant:** two\n{NOTE}");
        assert_eq!(purged(&log, "one"), log.replace("**User:** one\n", ""));
        assert_eq!(purged(&purged(&log, "one"), "two"), NOTE);
        assert_eq!(purged(&log, "a.rs"), log.replace(NOTE, ""));
    }
}
