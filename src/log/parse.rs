//! Reads the text of a log. It is cut into sections at its time headings. A section that we wrote
//! holds one entry, under a comment. One written by klausbot or by hand has no comment, and may
//! hold any number.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Time;
use memchr::memmem::Finder;

use super::action::ACTION_STARTS;
use super::render::unescape;
use super::{Action, Decision, Digest, Entry, Origin, Role, Turn};
use crate::home::label;
use crate::id::Id;
use crate::text;

pub const TITLE: &str = "# Conversation Log";
pub const COMMENT: &str = "<!-- klaus";
/// The field of an entry whose prompt was forgotten.
pub const LOST_PROMPT: &str = " prompt=forgotten";
pub const RULE: &str = "---";

static RULE_START: LazyLock<Finder> = LazyLock::new(|| Finder::new("\n---"));
static COMMENT_START: LazyLock<Finder> = LazyLock::new(|| Finder::new(COMMENT));
static CONFLICT_START: LazyLock<Finder> = LazyLock::new(|| Finder::new("<<<<<<< "));
static MARKER_START: LazyLock<Finder> = LazyLock::new(|| Finder::new("\n**"));

/// Everything that a log can hold. Readers match it without a wildcard, so that the compiler shows
/// each place that must learn of a new kind.
pub enum LogItem<'a> {
    Entry(PlacedEntry<'a>),
    /// With the bytes of the section that removing it removes.
    Action(Action<'a>, Range<usize>),
}

pub struct PlacedEntry<'a> {
    pub entry: Entry<'a>,
    /// The bytes of the section that removing the entry removes.
    pub span: Range<usize>,
    /// The bytes of the section that hold its text, still escaped.
    pub text_span: Range<usize>,
    /// Its closing rule is missing: it was cut short, or a person has removed the rule.
    pub is_open: bool,
}

impl<'a> LogItem<'a> {
    /// `None` for an entry that was written by hand.
    pub fn id(&self) -> Option<Id> {
        match self {
            Self::Entry(placed) => placed.entry.id(),
            Self::Action(action, _) => Some(action.id),
        }
    }

    pub fn project(&self) -> Option<&str> {
        match self {
            Self::Entry(placed) => placed.entry.project(),
            Self::Action(action, _) => Some(&action.project),
        }
    }
}

/// A heading and all up to the next, or what stands before the first.
pub struct Section<'a> {
    pub text: &'a str,
    pub time: Option<Time>,
    /// Where it is in the file.
    pub offset: u64,
    /// Its bytes in the file, which may be fewer than those of its text.
    pub stored: &'a [u8],
}

/// Reads `## 09:15:23`, and `## 9:15` as a person may write it, at the start of these bytes.
pub fn heading_time(bytes: &[u8]) -> Option<Time> {
    let line = bytes.strip_prefix(b"## ")?.split(|&byte| byte == b'\n').next()?;
    let mut numbers = line.trim_ascii().split(|&byte| byte == b':').map(|digits| match *digits {
        [ones @ b'0'..=b'9'] => Some(ones - b'0'),
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => Some((tens - b'0') * 10 + ones - b'0'),
        _ => None,
    });
    let hour = numbers.next()??;
    let minute = numbers.next()??;
    let second = numbers.next().unwrap_or(Some(0))?;
    if numbers.next().is_some() {
        return None;
    }
    Time::new(hour as i8, minute as i8, second as i8, 0).ok()
}

/// The role that `**User:**` or the like names at the text's start, and that marker's length.
pub fn role_marker(text: &str) -> Option<(Role, usize)> {
    let name = text.strip_prefix("**")?;
    Role::ALL.into_iter().find_map(|role| {
        let rest = name.strip_prefix(role.title())?;
        (rest.starts_with(":**") || rest.starts_with("**:"))
            .then_some((role, role.title().len() + 5))
    })
}

/// Whether it is a line that only we write, since a message's would be escaped.
pub fn is_structure(line: &str) -> bool {
    heading_time(line.as_bytes()).is_some() || line.starts_with(COMMENT)
}

/// The sections of a log that is in memory.
pub fn sections_in(log: &str) -> impl Iterator<Item = Section<'_>> {
    let headings = memchr::memmem::find_iter(log.as_bytes(), b"\n## ").map(|at| at + 1);
    let ends = headings.filter(|&at| heading_time(&log.as_bytes()[at..]).is_some());
    let mut start = 0;
    ends.chain([log.len()]).map(move |end| {
        let offset = std::mem::replace(&mut start, end);
        Section::new(&log[offset..end], offset as u64)
    })
}

impl<'a> Section<'a> {
    pub fn new(text: &'a str, offset: u64) -> Self {
        Self { text, time: heading_time(text.as_bytes()), offset, stored: text.as_bytes() }
    }

    /// Its entries, and then its actions.
    pub fn items(&self) -> impl Iterator<Item = LogItem<'a>> {
        let actions = self.actions().map(|(action, span)| LogItem::Action(action, span));
        self.entries().map(LogItem::Entry).chain(actions)
    }

    /// What was said, for a reader that shows nothing but the conversation.
    pub fn entries(&self) -> impl Iterator<Item = PlacedEntry<'a>> {
        let is_titled = self.time.is_some() || self.text.starts_with("# ");
        let after_title = if is_titled { self.line_end(0) } else { 0 };
        let own = self.own_entry(after_title);
        let mut from = own.as_ref().map_or(after_title, |own| own.span.end);
        own.into_iter().chain(std::iter::from_fn(move || self.next_entry_by_hand(&mut from)))
    }

    /// What was done, each with the bytes that removing it removes.
    pub fn actions(&self) -> impl Iterator<Item = (Action<'a>, Range<usize>)> {
        let mut time = None;
        self.action_lines().map(move |(line, span)| {
            let after = *time.get_or_insert_with(|| self.field("at")?.parse().ok());
            (Action { after, ..Action::parse(line) }, span)
        })
    }

    /// Far quicker than reading the actions.
    pub fn action_ids(&self) -> impl Iterator<Item = Id> {
        self.action_lines()
            .map(|(line, _)| Id::from_label(text::field(line, "id").unwrap_or_default()))
    }

    fn action_lines(&self) -> impl Iterator<Item = (&'a str, Range<usize>)> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let start = self.next_action(from)?;
            let end = self.line_end(start);
            from = self.skip_blank(end);
            Some((&self.text[start..end], start..from))
        })
    }

    /// Whether a conflict's first line stands outside our entry's text, where nobody can have
    /// pasted it.
    pub fn has_stray_marker(&self) -> bool {
        let markers = CONFLICT_START.find_iter(self.text.as_bytes());
        markers.filter(|&at| self.starts_line(at)).any(|at| {
            let own = self.own().filter(|own| !own.is_open);
            own.is_none_or(|PlacedEntry { text_span, .. }| {
                !text_span.contains(&at) || self.text[at..text_span.end].lines().any(is_structure)
            })
        })
    }

    /// The session that the section's comment names, found without reading its text.
    pub fn session(&self) -> Option<Cow<'a, str>> {
        self.field("session").map(text::percent_decode)
    }

    pub fn id(&self) -> Option<Id> {
        self.field("id").map(Id::from_label)
    }

    fn field(&self, name: &str) -> Option<&'a str> {
        text::field(self.comment(self.line_end(0))?.0, name)
    }

    /// Reads the next entry that has no comment, and moves `at` past it.
    fn next_entry_by_hand(&self, at: &mut usize) -> Option<PlacedEntry<'a>> {
        while *at < self.text.len() {
            let start = *at;
            let next_action = self.next_action(start);
            if next_action == Some(self.skip_blank(start)) {
                *at = self.skip_blank(self.line_end(self.skip_blank(start)));
                continue;
            }
            let (role, marker) = role_marker(&self.text[start..]).unwrap_or((Role::User, 0));
            let next_entry =
                self.next_line(start, &MARKER_START, |rest| role_marker(rest).is_some());
            *at = next_entry.into_iter().chain(next_action).min().unwrap_or(self.text.len());
            let body = self.text[start + marker..*at].trim_ascii();
            let before_rule =
                body.strip_suffix(RULE).filter(|rest| rest.is_empty() || rest.ends_with('\n'));
            let body = before_rule.unwrap_or(body).trim_ascii();
            // A power cut can leave zeros at a log's end.
            if !body.trim_matches(['\0', '\n']).is_empty() && !body.starts_with(COMMENT) {
                let time = self.time.unwrap_or_default();
                let entry =
                    Entry { time, role, text: without_crlf(body), origin: Origin::default() };
                let text_start = self.skip_blank(start + marker);
                let text_span = text_start..text_start + body.len();
                return Some(PlacedEntry { entry, span: start..*at, text_span, is_open: false });
            }
        }
        None
    }

    /// A message's line that looks like an action is escaped, so one at a line's start is ours.
    fn next_action(&self, from: usize) -> Option<usize> {
        let mut found = COMMENT_START.find_iter(&self.text.as_bytes()[from..]).map(|at| from + at);
        found.find(|&at| self.starts_line(at) && is_action(&self.text[at..]))
    }

    /// The fields of our comment under the heading, and where its line ends.
    fn comment(&self, after_heading: usize) -> Option<(&'a str, usize)> {
        let start = self.skip_blank(after_heading);
        let end = self.line_end(start);
        let line = Some(&self.text[start..end]).filter(|line| !is_action(line))?;
        Some((line.strip_prefix(COMMENT)?, end))
    }

    pub fn own(&self) -> Option<PlacedEntry<'a>> {
        self.own_entry(self.line_end(0))
    }

    /// The entry that we wrote under the heading.
    fn own_entry(&self, after_heading: usize) -> Option<PlacedEntry<'a>> {
        let time = self.time?;
        let (comment, comment_end) = self.comment(after_heading)?;
        let marker_start = self.skip_blank(comment_end);
        let (role, marker) = role_marker(&self.text[marker_start..]).unwrap_or((Role::User, 0));
        let after_marker = marker_start + marker;
        let is_rule =
            |rest: &str| rest.lines().next().is_some_and(|line| line.trim_ascii_end() == RULE);
        let rule = self.next_line(after_marker.saturating_sub(1), &RULE_START, is_rule);
        let start = match &self.text[after_marker..self.line_end(after_marker)] {
            rest if rest.trim_ascii().is_empty() => after_marker + rest.len(),
            rest => after_marker + usize::from(rest.starts_with(' ')),
        };
        let limit = rule.or_else(|| self.next_action(start)).unwrap_or(self.text.len());
        let other_rule = if rule.is_none() { self.reformatted_rule(start..limit) } else { None };
        let mut body = &self.text[start..other_rule.unwrap_or(limit)];

        if rule.is_none() && body.trim_ascii_end().ends_with('\0') {
            body = body.trim_ascii_end().trim_end_matches('\0');
        }

        // We end lines with LF. So a CR in the heading is an editor's, and goes, but one that is
        // only in the text is part of the message.
        let is_crlf = self.text[..after_heading].ends_with("\r\n");
        for _ in 0..2 {
            let line_end = if is_crlf && body.ends_with("\r\n") { "\r\n" } else { "\n" };
            body = body.strip_suffix(line_end).unwrap_or(body);
        }
        let text = unescape(if is_crlf { without_crlf(body) } else { body.into() });
        Some(PlacedEntry {
            entry: Entry { time, role, text, origin: origin(comment) },
            span: 0..rule.map_or(limit, |rule| self.skip_blank(self.line_end(rule))),
            text_span: start..start + body.len(),
            is_open: rule.is_none() && other_rule.is_none(),
        })
    }

    /// Where the body's last line starts, if that is a rule in another spelling, such as a
    /// formatter's `***`.
    fn reformatted_rule(&self, body: Range<usize>) -> Option<usize> {
        let (before, last) = self.text[body.clone()].trim_ascii_end().rsplit_once('\n')?;
        let signs = || last.chars().filter(|sign| *sign != ' ');
        let is_rule = signs().count() >= 3 && "*_-".chars().any(|sign| signs().all(|c| c == sign));
        is_rule.then_some(body.start + before.len() + 1)
    }

    fn starts_line(&self, at: usize) -> bool {
        at == 0 || self.text.as_bytes()[at - 1] == b'\n'
    }

    fn line_end(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[at..])
            .map_or(self.text.len(), |end| at + end + 1)
    }

    fn skip_blank(&self, at: usize) -> usize {
        self.text.len() - self.text[at..].trim_ascii_start().len()
    }

    /// The start of the first line after `at` that `opening` finds, and from which on the text
    /// passes the test.
    fn next_line(&self, at: usize, opening: &Finder, test: impl Fn(&str) -> bool) -> Option<usize> {
        let mut starts = opening.find_iter(&self.text.as_bytes()[at..]).map(|found| at + found + 1);
        starts.find(|&start| test(&self.text[start..]))
    }
}

fn is_action(line: &str) -> bool {
    ACTION_STARTS.iter().any(|start| line.starts_with(start))
}

fn without_crlf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

fn origin(comment: &str) -> Origin<'_> {
    let mut origin = Origin::default();
    for (name, value) in text::fields(comment) {
        match name {
            "id" => origin.id = Some(value.into()),
            "session" => origin.session = Some(text::percent_decode(value)),
            "project" => origin.project = Some(label::at(value, comment)),
            "at" => origin.at = Some(value.into()),
            "host" => origin.host = Some(text::percent_decode(value)),
            "branch" => origin.branch = Some(text::percent_decode(value)),
            "by" => origin.author = Some(text::percent_decode(value)),
            "kind" => origin.decision = Decision::parse(value),
            "prompt" => origin.has_lost_prompt = true,
            "digest" => origin.digest = Digest::parse(value),
            "turn" => origin.turn = Turn::parse(value),
            _ => {}
        }
    }
    origin
}
