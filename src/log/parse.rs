//! Reads the text of a log. It is cut into sections at its time headings. A section that we wrote
//! holds one entry, under a comment. One written by klausbot or by hand has no comment, and may
//! hold any number.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Time;
use memchr::memmem::Finder;

use super::entry::{Decision, Edit, Entry, Origin, Role};
use super::pending::{Digest, Turn};
use super::render::unescape;
use crate::id::Id;
use crate::text::{self, encoding};

pub const TITLE: &str = "# Conversation Log";
pub const COMMENT: &str = "<!-- klaus";
pub const EDIT: &str = "<!-- klaus edited ";
pub const RULE: &[u8] = b"---";

static RULE_START: LazyLock<Finder> = LazyLock::new(|| Finder::new("\n---"));
static EDIT_START: LazyLock<Finder> = LazyLock::new(|| Finder::new(EDIT));
static CONFLICT_START: LazyLock<Finder> = LazyLock::new(|| Finder::new("<<<<<<< "));
static MARKER_START: LazyLock<Finder> = LazyLock::new(|| Finder::new("\n**"));

/// Reads `## 09:15:23`, and `## 9:15` as a person may write it.
pub fn heading_time(line: &[u8]) -> Option<Time> {
    let mut numbers =
        line.strip_prefix(b"## ")?.trim_ascii().split(|&byte| byte == b':').map(|digits| {
            match *digits {
                [ones @ b'0'..=b'9'] => Some(ones - b'0'),
                [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => Some((tens - b'0') * 10 + ones - b'0'),
                _ => None,
            }
        });
    let (hour, minute, second) =
        (numbers.next()??, numbers.next()??, numbers.next().unwrap_or(Some(0))?);
    Time::new(hour as i8, minute as i8, second as i8, 0).ok().filter(|_| numbers.next().is_none())
}

/// The role, and the marker's length.
pub fn role_marker(line: &[u8]) -> Option<(Role, usize)> {
    let name = line.strip_prefix(b"**")?;
    Role::ALL.into_iter().find_map(|role| {
        let rest = name.strip_prefix(role.title().as_bytes())?;
        (rest.starts_with(b":**") || rest.starts_with(b"**:"))
            .then_some((role, role.title().len() + 5))
    })
}

/// A quick test for the sections that may be of this session.
pub fn mentions(session: &str) -> impl Fn(&Section) -> bool + use<> {
    let field = Finder::new(&format!("session={}", text::encode_field(session))).into_owned();
    move |section| field.find(section.bytes).is_some()
}

/// Whether it is a line that only we write, since a message's would be escaped.
pub fn is_structure(line: &[u8]) -> bool {
    heading_time(line).is_some() || line.starts_with(COMMENT.as_bytes())
}

/// The sections of a log that is in memory.
pub fn sections_in(narrow: &[u8]) -> impl Iterator<Item = Section<'_>> {
    let headings = memchr::memmem::find_iter(narrow, b"\n## ").map(|at| at + 1);
    let ends = headings
        .filter(|&at| heading_time(first_line(&narrow[at..])).is_some())
        .chain([narrow.len()]);
    let mut start = 0;
    ends.map(move |end| {
        let offset = std::mem::replace(&mut start, end);
        let bytes = &narrow[offset..end];
        Section { bytes, time: heading_time(first_line(bytes)), offset: offset as u64 }
    })
}

/// A heading and all up to the next, or what stands before the first.
pub struct Section<'a> {
    pub bytes: &'a [u8],
    pub time: Option<Time>,
    /// Its place among the file's narrow bytes.
    pub offset: u64,
}

pub struct PlacedEntry<'a> {
    pub entry: Entry<'a>,
    /// The bytes of the section that removing the entry removes.
    pub span: Range<usize>,
    pub text_start: usize,
    pub text_end: usize,
    /// Its closing rule is missing: it was cut short, or a person has removed the rule.
    pub is_open: bool,
}

impl<'a> Section<'a> {
    pub fn each_entry(&self, mut visit: impl FnMut(PlacedEntry<'a>)) {
        let is_titled = self.time.is_some() || self.bytes.starts_with(b"# ");
        let mut at = if is_titled { self.line_end(0) } else { 0 };
        if let Some(own) = self.own_entry(at) {
            at = own.span.end;
            visit(own);
        }
        while at < self.bytes.len() && self.bytes != encoding::BOM {
            let next_edit = self.next_edit(at);
            if next_edit == Some(self.skip_blank(at)) {
                at = self.skip_blank(self.line_end(self.skip_blank(at)));
                continue;
            }
            let (role, marker) = role_marker(&self.bytes[at..]).unwrap_or((Role::User, 0));
            let end = self
                .next_line(at, &MARKER_START, |line| role_marker(line).is_some())
                .into_iter()
                .chain(next_edit)
                .min()
                .unwrap_or(self.bytes.len());
            let body = self.bytes[at + marker..end].trim_ascii();
            let body = body
                .strip_suffix(RULE)
                .filter(|rest| rest.is_empty() || rest.ends_with(b"\n"))
                .unwrap_or(body)
                .trim_ascii();
            if !body.is_empty() && !body.starts_with(COMMENT.as_bytes()) {
                let text = without_carriage_returns(encoding::text(body));
                let entry = Entry {
                    time: self.time.unwrap_or_default(),
                    role,
                    text,
                    origin: Origin::default(),
                };
                visit(PlacedEntry {
                    entry,
                    span: at..end,
                    text_start: self.skip_blank(at + marker),
                    text_end: self.skip_blank(at + marker) + body.len(),
                    is_open: false,
                });
            }
            at = end;
        }
    }

    /// Whether a conflict's first line stands outside our entry's text, where nobody can have
    /// pasted it.
    pub fn has_stray_marker(&self) -> bool {
        let starts_line = |at: &usize| *at == 0 || self.bytes[at - 1] == b'\n';
        CONFLICT_START.find_iter(self.bytes).filter(starts_line).any(|at| {
            let own = self.own_entry(self.line_end(0)).filter(|own| !own.is_open);
            own.is_none_or(|own| {
                !(own.text_start..own.text_end).contains(&at)
                    || self.bytes[at..own.text_end].split(|byte| *byte == b'\n').any(is_structure)
            })
        })
    }

    /// Visits the notes of edited files, each with its bytes in the section.
    pub fn each_edit(&self, mut visit: impl FnMut(Edit, Range<usize>)) {
        let mut from = 0;
        while let Some(start) = self.next_edit(from) {
            let (line, mut edit) =
                (encoding::text(first_line(&self.bytes[start..])), Edit::default());
            from = self.skip_blank(self.line_end(start));
            for (name, value) in text::fields(&line) {
                match name {
                    "id" => edit.id = Id::from_label(value),
                    "entry" => edit.entry = Id::from_label(value),
                    "session" => edit.session = text::percent_decode(value),
                    "project" => edit.project = text::percent_decode(value),
                    "path" => edit.path = text::percent_decode(value),
                    _ => {}
                }
            }
            visit(edit, start..from);
        }
    }

    /// A message's line that looks like a note is escaped, so one at a line's start is ours.
    fn next_edit(&self, from: usize) -> Option<usize> {
        let mut found = EDIT_START.find_iter(&self.bytes[from..]).map(|at| from + at);
        found.find(|&at| at == 0 || self.bytes[at - 1] == b'\n')
    }

    /// The session that the section's comment names, found without reading its text.
    pub fn session(&self) -> Option<Cow<'a, str>> {
        origin(self.comment(self.line_end(0))?.0).session
    }

    pub fn id(&self) -> Option<Id> {
        origin(self.comment(self.line_end(0))?.0).id.as_deref().map(Id::from_label)
    }

    /// Hands over the section's bytes but for the doomed entries and notes. A heading goes with its
    /// last entry.
    pub fn without(
        &self,
        mut should_remove: impl FnMut(&Entry) -> bool,
        should_remove_edit: impl Fn(&Edit) -> bool,
        mut keep: impl FnMut(&[u8]),
    ) {
        let (mut cuts, mut any_kept) = (Vec::new(), false);
        self.each_entry(|parsed| {
            if should_remove(&parsed.entry) { cuts.push(parsed.span) } else { any_kept = true }
        });
        if !cuts.is_empty() && !any_kept && self.time.is_some() {
            return self.each_edit(|edit, span| {
                keep(if should_remove_edit(&edit) { &[] } else { &self.bytes[span] })
            });
        }
        self.each_edit(|edit, span| cuts.extend(should_remove_edit(&edit).then_some(span)));
        cuts.sort_by_key(|cut| cut.start);
        let mut from = 0;
        for cut in cuts {
            keep(&self.bytes[from..cut.start.max(from)]);
            from = cut.end.max(from);
        }
        keep(&self.bytes[from..]);
    }

    /// The fields of our comment under the heading, and where its line ends.
    fn comment(&self, after_heading: usize) -> Option<(&'a [u8], usize)> {
        let start = self.skip_blank(after_heading);
        let end = self.line_end(start);
        let line =
            Some(&self.bytes[start..end]).filter(|line| !line.starts_with(EDIT.as_bytes()))?;
        Some((line.strip_prefix(COMMENT.as_bytes())?, end))
    }

    fn own_entry(&self, after_heading: usize) -> Option<PlacedEntry<'a>> {
        let time = self.time?;
        let (comment, comment_end) = self.comment(after_heading)?;
        let marker_start = self.skip_blank(comment_end);
        let (role, marker) = role_marker(&self.bytes[marker_start..]).unwrap_or((Role::User, 0));
        let after_marker = marker_start + marker;
        let rule = self.next_line(after_marker.saturating_sub(1), &RULE_START, |line| {
            first_line(line).trim_ascii_end() == RULE
        });

        let marker_line = first_line(&self.bytes[after_marker..]);
        let start = after_marker
            + if marker_line.trim_ascii().is_empty() {
                marker_line.len()
            } else {
                usize::from(marker_line[0] == b' ')
            };
        let limit = rule.or_else(|| self.next_edit(start)).unwrap_or(self.bytes.len());
        let other_rule = if rule.is_none() { self.reformatted_rule(start..limit) } else { None };
        let mut body = &self.bytes[start..other_rule.unwrap_or(limit)];
        // Our own line ends are LF, so a CR in the heading is an editor's, and one in the text
        // alone is the message's.
        let saved_with_crlf = self.bytes[..after_heading].ends_with(b"\r\n");
        for _ in 0..2 {
            let line_end: &[u8] =
                if saved_with_crlf && body.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
            body = body.strip_suffix(line_end).unwrap_or(body);
        }
        let text = encoding::text(body);
        let text = unescape(if saved_with_crlf { without_carriage_returns(text) } else { text });
        let end = rule.map_or(limit, |rule| self.skip_blank(self.line_end(rule)));
        Some(PlacedEntry {
            entry: Entry { time, role, text, origin: origin(comment) },
            span: 0..end,
            text_start: start,
            text_end: start + body.len(),
            is_open: rule.is_none() && other_rule.is_none(),
        })
    }

    /// Where the body's last line starts, if that is a rule in another spelling, such as a
    /// formatter's `***`.
    fn reformatted_rule(&self, body: Range<usize>) -> Option<usize> {
        let (text_start, text) = (body.start, self.bytes[body].trim_ascii_end());
        let line = memchr::memrchr(b'\n', text)? + 1;
        let signs = || text[line..].iter().filter(|byte| **byte != b' ');
        let is_rule =
            signs().count() >= 3 && b"*_-".iter().any(|sign| signs().all(|byte| byte == sign));
        is_rule.then_some(text_start + line)
    }

    fn line_end(&self, at: usize) -> usize {
        at + first_line(&self.bytes[at..]).len()
    }

    fn skip_blank(&self, at: usize) -> usize {
        self.bytes.len() - self.bytes[at..].trim_ascii_start().len()
    }

    /// The start of the first line after `at` that `opening` finds and that passes the test.
    fn next_line(
        &self,
        at: usize,
        opening: &Finder,
        test: impl Fn(&[u8]) -> bool,
    ) -> Option<usize> {
        let mut from = at;
        loop {
            from += opening.find(&self.bytes[from..])? + 1;
            if test(&self.bytes[from..]) {
                return Some(from);
            }
        }
    }
}

pub fn first_line(bytes: &[u8]) -> &[u8] {
    encoding::lines(bytes).next().unwrap_or_default()
}

fn without_carriage_returns(text: Cow<str>) -> Cow<str> {
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").into()
    } else {
        text
    }
}

fn origin(comment: &[u8]) -> Origin<'_> {
    fn read<'c, 'o>(comment: &'c str, keep: impl Fn(Cow<'c, str>) -> Cow<'o, str>) -> Origin<'o> {
        let mut origin = Origin::default();
        for (name, value) in text::fields(comment) {
            match name {
                "id" => origin.id = Some(keep(value.into())),
                "session" => origin.session = Some(keep(text::percent_decode(value))),
                "project" => origin.project = Some(keep(text::percent_decode(value))),
                "at" => origin.at = Some(keep(value.into())),
                "host" => origin.host = Some(keep(text::percent_decode(value))),
                "branch" => origin.branch = Some(keep(text::percent_decode(value))),
                "kind" => origin.decision = Decision::parse(value),
                "digest" => origin.digest = Digest::parse(value),
                "turn" => origin.turn = Turn::parse(value),
                _ => {}
            }
        }
        origin
    }
    match encoding::text(comment) {
        Cow::Borrowed(comment) => read(comment, |value| value),
        Cow::Owned(comment) => read(&comment, |value| value.into_owned().into()),
    }
}
