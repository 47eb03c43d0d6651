//! `important.md`, which people edit too. An edit here changes whole lines and leaves every other
//! byte alone.

use std::borrow::Cow;
use std::io::Seek;
use std::ops::Range;

use anyhow::{Context, Result};

use super::pin::{PIN_MARKER, Pin, without_attribution};
use crate::home::{Home, Lock, UserHome, conflicts, disk};
use crate::id::Id;
use crate::merge::Kind;
use crate::text::{self, Encoding, encoding};

const TITLE: &str = "# Important\n";
const EVERYWHERE: &str = "Everywhere";
const COMMENT: &str = "<!-- klaus";

pub struct PinFile<'a> {
    user_home: &'a UserHome,
    encoding: Encoding,
    narrow: Vec<u8>,
}

/// The pins with their bytes, and where a new pin of each scope would go.
#[derive(Default)]
struct Layout {
    pins: Vec<(Pin, Range<usize>)>,
    section_ends: Vec<(Option<String>, usize)>,
}

impl<'a> PinFile<'a> {
    pub fn load(home: &'a Home) -> Result<Self> {
        let bytes = home.read(&home.pins())?.unwrap_or_default();
        Ok(Self::of(
            conflicts::with_all_sides(Kind::Pins, &home.pins(), bytes)?,
            &home.env.user_home,
        ))
    }

    pub fn of(bytes: Vec<u8>, user_home: &'a UserHome) -> Self {
        let encoding = Encoding::of(&bytes);
        Self { user_home, encoding, narrow: encoding.narrow(bytes) }
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        self.encoding.restore(&self.narrow)
    }

    pub fn save(&self, lock: &Lock) -> Result<()> {
        lock.disk.replace(&lock.pins(), &self.bytes())?;
        conflicts::remove_copies(lock, &lock.pins())
    }

    pub fn pins(&self) -> Vec<Pin> {
        self.layout().pins.into_iter().map(|(pin, _)| pin).collect()
    }

    /// The headings that look meant to limit their pins to a project, but name no folder.
    pub fn false_scopes(&self) -> Vec<String> {
        let (mut found, mut is_global) = (Vec::new(), true);
        for (line, _) in self.lines() {
            match self.scope_of_heading(line.trim()) {
                Some(scope) => is_global = scope.is_none(),
                None if line.starts_with("## ") && is_global => found.push(line.trim().to_owned()),
                None => {}
            }
        }
        found
    }

    /// The line on which the pin starts, counted from 1.
    pub fn line_of(&self, id: &str) -> usize {
        let start = self
            .layout()
            .pins
            .iter()
            .find(|(pin, _)| pin.id == id)
            .map_or(0, |(_, place)| place.start);
        1 + memchr::memchr_iter(b'\n', &self.narrow[..start]).count()
    }

    /// Adds pins that all have the same scope.
    pub fn add(&mut self, pins: &[Pin]) {
        let Some(project) = pins.first().map(|pin| &pin.project) else { return };
        let sections = self.layout().section_ends;
        let section = sections.iter().rfind(|(scope, _)| scope == project);
        let at = section.map_or(self.narrow.len(), |(_, end)| *end);
        let mut added = match &self.narrow[..at] {
            [] | encoding::BOM => TITLE,
            [.., b'\n'] => "",
            _ => "\n",
        }
        .to_owned();
        if section.is_none() {
            let name = project.as_deref().unwrap_or(EVERYWHERE);
            // A heading is trimmed when it is read, so a name that ends in a space keeps none as it
            // is.
            let is_unsafe = |c: char| {
                c.is_control() || "%`".contains(c) || c.is_whitespace() && name.ends_with(c)
            };
            added.extend(["\n## ", &text::percent_encode(name, is_unsafe), "\n"]);
        }
        added.extend(pins.iter().map(render));
        if encoding::lines(&self.narrow).next().is_some_and(|line| line.ends_with(b"\r\n")) {
            added = added.replace('\n', "\r\n");
        }
        self.narrow.splice(at..at, added.into_bytes());
    }

    pub fn remove(&mut self, should_remove: impl Fn(&Pin) -> bool) -> Vec<Pin> {
        let (mut removed, mut kept, mut from) = (Vec::new(), Vec::new(), 0);
        for (pin, place) in self.layout().pins.into_iter().filter(|(pin, _)| should_remove(pin)) {
            kept.extend_from_slice(&self.narrow[from..place.start]);
            from = place.end;
            removed.push(pin);
        }
        kept.extend_from_slice(&self.narrow[from..]);
        self.narrow = kept;
        removed
    }

    /// Replaces the text of the pins for which `new_text` has one, and returns the new texts.
    pub fn reword(&mut self, new_text: impl Fn(&str) -> Option<String>) -> Vec<String> {
        let (mut changed, mut kept, mut from) = (Vec::new(), Vec::new(), 0);
        for (pin, place) in self.layout().pins {
            if let Some(text) = new_text(&pin.text) {
                kept.extend_from_slice(&self.narrow[from..place.start]);
                changed.push(text.clone());
                kept.extend(render(&Pin { text, ..pin }).into_bytes());
                from = place.end;
            }
        }
        kept.extend_from_slice(&self.narrow[from..]);
        self.narrow = kept;
        changed
    }

    fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        let mut lines = self.lines().peekable();
        while let Some((line, mut place)) = lines.next() {
            let line = line.trim();
            let scope = layout.section_ends.last().and_then(|(scope, _)| scope.clone());
            if let Some(scope) = self.scope_of_heading(line) {
                layout.section_ends.push((scope, place.end));
            } else if let Some(item) =
                text::list_item(line).or_else(|| without_marker(line).map(|_| line))
            {
                let mut item = Cow::from(item);
                let is_wrapped = |(next, _): &(Cow<str>, _)| {
                    next.starts_with([' ', '\t'])
                        && !next.trim().is_empty()
                        && text::list_item(next).is_none()
                };
                while let Some((next, more)) = lines.next_if(is_wrapped) {
                    item.to_mut().extend([" ", next.trim()]);
                    place.end = more.end;
                }
                layout.section_ends.last_mut().into_iter().for_each(|(_, end)| *end = place.end);
                layout.pins.extend(parse_pin(&item, scope).map(|pin| (pin, place)));
            }
        }
        layout
    }

    fn lines(&self) -> impl Iterator<Item = (Cow<'_, str>, Range<usize>)> {
        let body = self.narrow.strip_prefix(encoding::BOM).unwrap_or(&self.narrow);
        let mut end = self.narrow.len() - body.len();
        encoding::lines(body).map(move |line| {
            end += line.len();
            (encoding::text(line), end - line.len()..end)
        })
    }

    fn scope_of_heading(&self, line: &str) -> Option<Option<String>> {
        let name = |folder| {
            self.user_home.abbreviate(&self.user_home.expand(&*text::percent_decode(folder)))
        };
        Some(scope_named_by(line)?.map(name))
    }
}

/// The folder as it is written, or `None` inside for everywhere. A heading that names no folder,
/// such as `### Database`, changes nothing.
pub fn scope_named_by(line: &str) -> Option<Option<&str>> {
    let name = line.strip_prefix("##")?.trim_start_matches('#').trim().trim_matches('`');
    if name.eq_ignore_ascii_case(EVERYWHERE) {
        return Some(None);
    }
    let is_path = name.starts_with(['~', '/'])
        || name.get(1..3).is_some_and(|drive| [":/", ":\\"].contains(&drive));
    is_path.then_some(Some(name))
}

/// Visits the file's narrow bytes without holding them all, for the two questions that every turn
/// asks of it.
fn skim(home: &Home, visit: impl FnMut(&[u8])) -> Result<()> {
    let path = home.pins();
    if !home.is_dry_run()
        && let Some((mut file, _)) = disk::open(&path)?
        && disk::encoding_of(&mut file).is_ok_and(Encoding::is_narrow)
    {
        return file
            .rewind()
            .and_then(|()| disk::each_chunk(file, visit))
            .with_context(|| disk::cannot("read", &path));
    }
    let bytes = home.read(&path)?.unwrap_or_default();
    Ok(disk::each_chunk(&Encoding::of(&bytes).narrow(bytes)[..], visit)?)
}

/// Changes with any edit.
pub fn version(home: &Home) -> Result<Id> {
    let mut version = Id::of(format!("{:?}", conflicts::copies_of(&home.pins())));
    skim(home, |lines| version = if lines.is_empty() { version } else { version.and(lines) })
        .map(|()| version)
}

/// The pins made in a session. Their `project` is not filled in.
pub fn of_session(home: &Home, session: &str) -> Result<Vec<Pin>> {
    let field = format!(" session={} ", text::encode_field(session));
    let (finder, mut pins) = (memchr::memmem::Finder::new(&field), Vec::new());
    skim(home, |lines| {
        pins.extend(finder.find_iter(lines).filter_map(|at| {
            let start = memchr::memrchr(b'\n', &lines[..at]).map_or(0, |end| end + 1);
            parse_pin(
                text::list_item(&encoding::text(encoding::lines(&lines[start..]).next()?))?,
                None,
            )
        }));
    })?;
    Ok(pins)
}

fn without_marker(item: &str) -> Option<&str> {
    item.split_at_checked(PIN_MARKER.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(PIN_MARKER))
        .map(|(_, rest)| rest)
}

pub fn parse_pin(item: &str, project: Option<String>) -> Option<Pin> {
    let item = &*text::with_plain_comment(item);
    let start =
        memchr::memrchr_iter(b'<', item.as_bytes()).find(|&at| item[at..].starts_with(COMMENT));
    let commented = start.and_then(|start| Some((&item[..start], item[start..].split_once('>')?)));
    let (item, (comment, afterword)) = commented.unwrap_or((item, ("", "")));
    let (said, attribution) = without_attribution(without_marker(item).unwrap_or(item).trim());
    let (date, role) = attribution.unzip();
    let mut pin = Pin {
        id: String::new(),
        text: [said, afterword].concat(),
        project,
        date,
        role,
        entry: None,
        session: None,
        until: None,
        replaces: Vec::new(),
    };
    for (name, value) in text::fields(comment.trim_end_matches('-')) {
        let value = text::percent_decode(value).into_owned();
        match name {
            "id" => pin.id = value,
            "entry" => pin.entry = Some(value),
            "session" => pin.session = Some(value),
            "until" => pin.until = value.parse().ok(),
            "replaces" => pin.replaces = value.split(',').map(str::to_owned).collect(),
            _ => {}
        }
    }
    if pin.id.is_empty() {
        pin.id = Pin::id_for(&pin.text, pin.project.as_deref());
    }
    (!pin.text.is_empty()).then_some(pin)
}

fn render(pin: &Pin) -> String {
    let mut line = format!("- {PIN_MARKER} {}", pin.text);
    line.extend(pin.attribution().map(|attribution| format!(" ({attribution})")));
    line.extend([" ", COMMENT]);
    let (until, replaces) = (
        pin.until.map(|day| day.to_string()),
        Some(pin.replaces.join(",")).filter(|ids| !ids.is_empty()),
    );
    for (name, value) in [
        ("id", Some(&pin.id)),
        ("entry", pin.entry.as_ref()),
        ("session", pin.session.as_ref()),
        ("until", until.as_ref()),
        ("replaces", replaces.as_ref()),
    ] {
        line.extend(value.map(|value| format!(" {name}={}", text::encode_field(value))));
    }
    line + " -->\n"
}
