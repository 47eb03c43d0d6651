//! `important.md`, which people edit too. An edit here changes whole lines and leaves every other
//! byte alone.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Context, Result};
use jiff::civil::Date;

use super::pin::without_attribution;
use super::{PIN_MARKER, Pin, PinFormat};
use crate::home::label::{self, add_field};
use crate::home::owners::Owners;
use crate::home::{Deletions, Format, Home, Lock, PINS_FILE, disk};
use crate::id::Id;
use crate::log::Unconfirmed;
use crate::merge::has_zeros;
use crate::text;
use crate::trace::OrTrace;

const TITLE: &str = "# Important\n";
const EVERYWHERE: &str = "Everywhere";
const COMMENT: &str = "<!-- klaus";

pub struct PinFile<'a> {
    home: &'a Home,
    pub text: String,
}

/// The pins with their bytes, and where a new pin of each scope would go.
#[derive(Default)]
struct Layout {
    pins: Vec<(Pin, Range<usize>)>,
    section_ends: Vec<(Option<String>, usize)>,
}

impl<'a> PinFile<'a> {
    pub fn load(home: &'a Home) -> Result<Self> {
        Ok(Self::of(home.read_text(&home.pins())?.unwrap_or_default(), home))
    }

    pub fn of(text: String, home: &'a Home) -> Self {
        Self { home, text }
    }

    /// What a command has removed or changed is recorded, so that it reaches the other machines.
    pub fn save(&self, lock: &Lock) -> Result<()> {
        let stored = lock.read(&lock.pins())?;
        lock.note_if_lost(&lock.pins(), stored.as_deref());
        let before = PinFormat.outline(&text::decode(&stored.unwrap_or_default()));
        let mut deletions = Deletions::load(lock)?;
        deletions.note_change(PINS_FILE, &before, &PinFormat.outline(&self.text));
        lock.replace(&lock.pins(), &self.text)?;
        deletions.save(lock)
    }

    pub fn pins(&self) -> Vec<Pin> {
        self.layout().pins.into_iter().map(|(pin, _)| pin).collect()
    }

    /// The headings that look meant to limit their pins to a project, but name no folder.
    pub fn false_scopes(&self) -> Vec<String> {
        let mut found = Vec::new();
        let mut is_global = true;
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
        let found = self.layout().pins.into_iter().find(|(pin, _)| pin.id == id);
        text::line_at(&self.text, found.map_or(0, |(_, place)| place.start))
    }

    /// Adds pins that all have the same scope.
    pub fn add(&mut self, pins: &[Pin]) {
        let Some(project) = pins.first().map(|pin| &pin.project) else { return };
        let sections = self.layout().section_ends;
        let section = sections.iter().rfind(|(scope, _)| scope == project);
        let at = section.map_or(self.text.len(), |(_, end)| *end);
        let mut added = match self.text.as_bytes()[..at] {
            [] => TITLE,
            [.., b'\n'] => "",
            _ => "\n",
        }
        .to_owned();
        if section.is_none() {
            let (name, id) = label::split(project.as_deref().unwrap_or(EVERYWHERE));
            // A heading is trimmed when it is read, so a name that ends in a space keeps none as it
            // is.
            let is_unsafe = |c: char| {
                c.is_control() || "%`<".contains(c) || c.is_whitespace() && name.ends_with(c)
            };
            added.extend(["\n## ", &text::percent_encode(name, is_unsafe)]);
            added.extend(id.map(|id| format!(" {COMMENT} repo={id} -->")));
            added.push('\n');
        }
        added.extend(pins.iter().map(render));
        if self.lines().next().is_some_and(|(line, _)| line.ends_with("\r\n")) {
            added = added.replace('\n', "\r\n");
        }
        self.text.insert_str(at, &added);
    }

    pub fn remove(&mut self, should_remove: impl Fn(&Pin) -> bool) -> Vec<Pin> {
        self.replace_lines(|pin| should_remove(pin).then(String::new))
    }

    /// Removes the headings of these projects that have nothing under them.
    pub fn remove_empty_headings(&mut self, should_remove: impl Fn(&str) -> bool) {
        let mut kept = String::new();
        let mut lines = self.lines().peekable();
        while let Some((line, place)) = lines.next() {
            let is_last_or_heading = |next: &str| self.scope_of_heading(next.trim()).is_some();
            let is_empty = || {
                self.text[place.end..].trim_start().lines().next().is_none_or(is_last_or_heading)
            };
            if self.scope_of_heading(line.trim()).flatten().is_some_and(|it| should_remove(&it))
                && is_empty()
            {
                while lines.next_if(|(next, _)| next.trim().is_empty()).is_some() {}
            } else {
                kept += line;
            }
        }
        drop(lines);
        self.text = kept;
    }

    /// Changes nothing else of the pin.
    pub fn set_last_day(&mut self, id: &str, until: Option<Date>) {
        self.replace_lines(|pin| (pin.id == id).then(|| render(&Pin { until, ..pin.clone() })));
    }

    /// Replaces the text of the pins for which `new_text` has one.
    pub fn reword(&mut self, new_text: impl Fn(&str) -> Option<String>) {
        self.replace_lines(|pin| Some(render(&Pin { text: new_text(&pin.text)?, ..pin.clone() })));
    }

    /// Returns the pins for which `new_lines` had any, as they were.
    fn replace_lines(&mut self, new_lines: impl Fn(&Pin) -> Option<String>) -> Vec<Pin> {
        let mut replaced = Vec::new();
        let mut kept = String::new();
        let mut from = 0;
        for (pin, place) in self.layout().pins {
            if let Some(lines) = new_lines(&pin) {
                kept.extend([&self.text[from..place.start], &lines]);
                from = place.end;
                replaced.push(pin);
            }
        }
        self.text = kept + &self.text[from..];
        replaced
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
                let is_wrapped = |(next, _): &(&str, _)| {
                    next.starts_with([' ', '\t'])
                        && !next.trim().is_empty()
                        && text::list_item(next).is_none()
                };
                while let Some((next, more)) = lines.next_if(is_wrapped) {
                    item.to_mut().extend([" ", next.trim()]);
                    place.end = more.end;
                }
                if let Some((_, end)) = layout.section_ends.last_mut() {
                    *end = place.end;
                }
                layout.pins.extend(parse_pin(&item, scope).map(|pin| (pin, place)));
            }
        }
        layout
    }

    fn lines(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let mut end = 0;
        self.text.split_inclusive('\n').map(move |line| {
            end += line.len();
            (line, end - line.len()..end)
        })
    }

    fn scope_of_heading(&self, line: &str) -> Option<Option<String>> {
        let user_home = &self.home.env.user_home;
        // A person may have given the heading a name of their own, and left its comment.
        let by_id = |id| {
            let owners = Owners::load(self.home).or_trace()?;
            owners.claims().map(|claim| claim.label.clone()).find(|it| label::split(it).1 == id)
        };
        let as_label = |(name, id)| {
            let folder = user_home.expand(&*text::percent_decode(name));
            let as_written = || label::join(&user_home.abbreviate(&folder), id);
            if is_path(name) { as_written() } else { by_id(id).unwrap_or_else(as_written) }
        };
        Some(scope_named_by(line)?.map(as_label))
    }
}

/// The folder as it is written with its repository's id, or `None` inside for everywhere. A heading
/// that names no folder, such as `### Database`, changes nothing.
pub fn scope_named_by(line: &str) -> Option<Option<(&str, Option<&str>)>> {
    let heading = line.strip_prefix("##")?.trim_start_matches('#');
    let (name, comment) = heading.split_once("<!--").unwrap_or((heading, ""));
    let id = comment.split_once("repo=").and_then(|(_, id)| id.get(..16));
    let name = if id.is_some() { name } else { heading }.trim().trim_matches(['`', '*']);
    // Markdown formatters escape a tilde.
    let name = name.strip_prefix('\\').filter(|rest| rest.starts_with('~')).unwrap_or(name);
    if name.eq_ignore_ascii_case(EVERYWHERE) {
        return Some(None);
    }
    (is_path(name) || id.is_some()).then_some(Some((name, id)))
}

fn is_path(name: &str) -> bool {
    name.starts_with(['~', '/'])
        || name.get(1..3).is_some_and(|drive| [":/", ":\\"].contains(&drive))
}

/// Visits the file in runs of whole lines without holding them all, for the two questions that
/// every turn asks of it.
fn skim(home: &Home, visit: impl FnMut(&[u8])) -> Result<()> {
    let path = home.pins();
    if home.is_dry_run() {
        return Ok(disk::each_chunk(home.read_text(&path)?.unwrap_or_default().as_bytes(), visit)?);
    }
    let Some((file, _)) = disk::open_by_lines(&path)? else { return Ok(()) };
    disk::each_chunk(file, visit).with_context(|| disk::cannot("read", &path))
}

/// Changes with any edit, and when a pin's prompt is confirmed.
pub fn version(home: &Home) -> Result<Id> {
    let mut version = Id::default();
    let withheld: Vec<_> = Unconfirmed::load(home)?.0.iter().map(Id::to_string).collect();
    skim(home, |lines| {
        version = if lines.is_empty() { version } else { version.and(lines) };
        for entry in
            withheld.iter().filter(|id| memchr::memmem::find(lines, id.as_bytes()).is_some())
        {
            version = version.and(entry);
        }
    })?;
    Ok(version)
}

/// The pins made in a session. Most sessions make none, which skimming shows.
pub fn of_session(home: &Home, session: &str) -> Result<Vec<Pin>> {
    let field = format!(" session={} ", text::encode_field(session));
    let mut is_named = false;
    skim(home, |lines| is_named |= memchr::memmem::find(lines, field.as_bytes()).is_some())?;
    if !is_named {
        return Ok(Vec::new());
    }
    let mut file = PinFile::load(home)?;
    let is_needed = |line: &&str| line.starts_with('#') || line.contains(&field);
    file.text = file.text.split_inclusive('\n').filter(is_needed).collect();
    Ok(file.pins())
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
    let (kept, (comment, afterword)) = commented.unwrap_or((item, ("", "")));
    let (said, attribution) = without_attribution(without_marker(kept).unwrap_or(kept).trim());
    let (date, role) = attribution.unzip();
    let mut pin = Pin { text: [said, afterword].concat(), project, date, role, ..Pin::default() };
    for (name, value) in text::fields(comment.trim_end_matches('-')) {
        let value = text::percent_decode(value).into_owned();
        match name {
            "id" => pin.id = value,
            "entry" => pin.entry = Some(value),
            "session" => pin.session = Some(value),
            "at" => pin.at = value.parse().ok(),
            "until" => pin.until = value.parse().ok(),
            "replaces" => pin.replaces = value.split(',').map(str::to_owned).collect(),
            _ => {}
        }
    }
    if pin.id.is_empty() {
        pin.id = Pin::id_for(&pin.text, pin.project.as_deref());
    }
    // What a power cut has left of a pin may say the opposite of the whole.
    (!pin.text.is_empty() && !has_zeros(item.as_bytes())).then_some(pin)
}

fn render(pin: &Pin) -> String {
    let mut line = format!("- {PIN_MARKER} {}", pin.text);
    line.extend(pin.attribution().map(|attribution| format!(" ({attribution})")));
    line.extend([" ", COMMENT]);
    add_field(&mut line, "id", Some(&pin.id));
    add_field(&mut line, "entry", pin.entry.as_ref());
    add_field(&mut line, "session", pin.session.as_ref());
    add_field(&mut line, "at", pin.at.map(|at| format!("{at:.3}")));
    add_field(&mut line, "until", pin.until);
    add_field(&mut line, "replaces", Some(pin.replaces.join(",")).filter(|ids| !ids.is_empty()));
    line + " -->\n"
}
