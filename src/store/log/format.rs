//! The text of a log. It is cut into sections at its time headings. A section that we wrote holds one entry, under a
//! comment. One written by klausbot or by hand has no comment, and may hold any number.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use memchr::memmem::Finder;

use crate::model::{Digest, Entry, Origin, Role, Turn, text};
use crate::store::encoding;

const TITLE: &str = "# Conversation Log";
const COMMENT: &str = "<!-- klaus";
const RULE: &[u8] = b"---";

static RULE_START: LazyLock<Finder> = LazyLock::new(|| Finder::new("\n---"));
static MARKER_START: LazyLock<Finder> = LazyLock::new(|| Finder::new("\n**"));

pub fn title(day: Date) -> String {
    format!("{TITLE} - {day}\n\n")
}

pub fn render(entry: &Entry, out: &mut String) {
    let Origin { id, session, project, digest, turn } = &entry.origin;
    let time = entry.time;
    let _ = write!(out, "## {:02}:{:02}:{:02}\n{COMMENT} v=1", time.hour(), time.minute(), time.second());
    for (name, value) in [("id", id), ("session", session), ("project", project)] {
        let _ = value.as_ref().map(|value| write!(out, " {name}={}", text::encode_field(value)));
    }
    let _ = digest.map(|digest| write!(out, " digest={digest}"));
    let _ = turn.map(|turn| write!(out, " turn={turn}"));
    out.reserve(entry.text.len() + 64);
    out.extend([" -->\n\n**", entry.role.title(), ":**\n"]);
    for line in entry.text.split_inclusive('\n') {
        out.extend([if needs_escape(line) { "\\" } else { "" }, line]);
    }
    out.push_str("\n\n---\n\n");
}

/// A line that is structure once its backslashes are gone gets one more, so that taking one away is always right.
fn needs_escape(line: &str) -> bool {
    let line = line.trim_start_matches('\\').as_bytes();
    match line.first() {
        Some(b'#') => heading_time(line).is_some() || line.starts_with(TITLE.as_bytes()),
        Some(b'*') => role_marker(line).is_some(),
        Some(b'<') => line.starts_with(COMMENT.as_bytes()),
        _ => line.trim_ascii_end() == RULE,
    }
}

fn unescape(text: Cow<str>) -> Cow<str> {
    let is_escaped = |line: &str| line.starts_with('\\') && needs_escape(line);
    if memchr::memchr(b'\\', text.as_bytes()).is_none() || !text.lines().any(is_escaped) {
        return text;
    }
    text.split_inclusive('\n').map(|line| if is_escaped(line) { &line[1..] } else { line }).collect::<String>().into()
}

/// Reads `## 09:15:23`, and `## 9:15` as a person may write it.
pub fn heading_time(line: &[u8]) -> Option<Time> {
    let mut numbers = line.strip_prefix(b"## ")?.trim_ascii().split(|&byte| byte == b':').map(|digits| match *digits {
        [ones @ b'0'..=b'9'] => Some(ones - b'0'),
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => Some((tens - b'0') * 10 + ones - b'0'),
        _ => None,
    });
    let (hour, minute, second) = (numbers.next()??, numbers.next()??, numbers.next().unwrap_or(Some(0))?);
    Time::new(hour as i8, minute as i8, second as i8, 0).ok().filter(|_| numbers.next().is_none())
}

/// The role, and the marker's length.
fn role_marker(line: &[u8]) -> Option<(Role, usize)> {
    let name = line.strip_prefix(b"**")?;
    Role::ALL.into_iter().find_map(|role| {
        let rest = name.strip_prefix(role.title().as_bytes())?;
        (rest.starts_with(b":**") || rest.starts_with(b"**:")).then_some((role, role.title().len() + 5))
    })
}

/// A quick test for the sections that may be of this session.
pub fn mentions(session: &str) -> impl Fn(&Section) -> bool + use<> {
    let field = Finder::new(&format!("session={}", text::encode_field(session))).into_owned();
    move |section| field.find(section.bytes).is_some()
}

/// A heading and all up to the next, or what stands before the first.
pub struct Section<'a> {
    pub bytes: &'a [u8],
    pub time: Option<Time>,
}

pub struct Parsed<'a> {
    pub entry: Entry<'a>,
    /// The bytes of the section that removing the entry removes.
    pub span: Range<usize>,
    pub text_start: usize,
    /// We began to write it and never ended it.
    pub torn: bool,
}

impl<'a> Section<'a> {
    pub fn each_entry(&self, mut visit: impl FnMut(Parsed<'a>)) {
        let is_titled = self.time.is_some() || self.bytes.starts_with(b"# ");
        let mut at = if is_titled { self.line_end(0) } else { 0 };
        if let Some(own) = self.own_entry(at) {
            at = own.span.end;
            visit(own);
        }
        while at < self.bytes.len() && self.bytes != encoding::BOM {
            let (role, marker) = role_marker(&self.bytes[at..]).unwrap_or((Role::User, 0));
            let end = self.next_line(at, &MARKER_START, |line| role_marker(line).is_some()).unwrap_or(self.bytes.len());
            let body = self.bytes[at + marker..end].trim_ascii();
            let body = body
                .strip_suffix(RULE)
                .filter(|rest| rest.is_empty() || rest.ends_with(b"\n"))
                .unwrap_or(body)
                .trim_ascii();
            if !body.is_empty() && !body.starts_with(COMMENT.as_bytes()) {
                let text = without_carriage_returns(encoding::text(body));
                let entry = Entry { time: self.time.unwrap_or_default(), role, text, origin: Origin::default() };
                visit(Parsed { entry, span: at..end, text_start: self.skip_blank(at + marker), torn: false });
            }
            at = end;
        }
    }

    fn own_entry(&self, after_heading: usize) -> Option<Parsed<'a>> {
        let time = self.time?;
        let comment_start = self.skip_blank(after_heading);
        let comment_end = self.line_end(comment_start);
        let comment = self.bytes[comment_start..comment_end].strip_prefix(COMMENT.as_bytes())?;
        let marker_start = self.skip_blank(comment_end);
        let (role, marker) = role_marker(&self.bytes[marker_start..]).unwrap_or((Role::User, 0));
        let after_marker = marker_start + marker;
        let rule = self
            .next_line(after_marker.saturating_sub(1), &RULE_START, |line| first_line(line).trim_ascii_end() == RULE);

        let marker_line = first_line(&self.bytes[after_marker..]);
        let start = after_marker
            + if marker_line.trim_ascii().is_empty() { marker_line.len() } else { usize::from(marker_line[0] == b' ') };
        let mut body = &self.bytes[start..rule.unwrap_or(self.bytes.len())];
        // Our own line ends are LF, so a CR in the heading is an editor's, and one in the text alone is the message's.
        let saved_with_crlf = self.bytes[..after_heading].ends_with(b"\r\n");
        for _ in 0..2 {
            body = body
                .strip_suffix(b"\r\n")
                .filter(|_| saved_with_crlf)
                .or_else(|| body.strip_suffix(b"\n"))
                .unwrap_or(body);
        }
        let text = encoding::text(body);
        let text = unescape(if saved_with_crlf { without_carriage_returns(text) } else { text });
        let end = rule.map_or(self.bytes.len(), |rule| self.skip_blank(self.line_end(rule)));
        Some(Parsed {
            entry: Entry { time, role, text, origin: origin(comment) },
            span: 0..end,
            text_start: start,
            torn: rule.is_none(),
        })
    }

    fn line_end(&self, at: usize) -> usize {
        at + first_line(&self.bytes[at..]).len()
    }

    fn skip_blank(&self, at: usize) -> usize {
        self.bytes.len() - self.bytes[at..].trim_ascii_start().len()
    }

    /// The start of the first line after `at` that `opening` finds and that passes the test.
    fn next_line(&self, at: usize, opening: &Finder, test: impl Fn(&[u8]) -> bool) -> Option<usize> {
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
    if memchr::memchr(b'\r', text.as_bytes()).is_some() { text.replace("\r\n", "\n").into() } else { text }
}

fn origin(comment: &[u8]) -> Origin<'_> {
    fn read<'c, 'o>(comment: &'c str, keep: impl Fn(Cow<'c, str>) -> Cow<'o, str>) -> Origin<'o> {
        let mut origin = Origin::default();
        for (name, value) in text::fields(comment) {
            match name {
                "id" => origin.id = Some(keep(value.into())),
                "session" => origin.session = Some(keep(text::percent_decode(value))),
                "project" => origin.project = Some(keep(text::percent_decode(value))),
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
