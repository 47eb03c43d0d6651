//! Moves a pin into the repository's instruction file, where it is reviewed like code and reaches
//! colleagues who lack klaus-hook.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pulldown_cmark::{Event, Parser, Tag};

use super::{Pin, find, list, remove};
use crate::home::{Home, Lock, Place, Scope, disk, label, state};
use crate::list::push_within;
use crate::trace::OrTrace;
use crate::{platform, text};

const HEADING: &str = "## Pinned notes";
const MOST_REMEMBERED: usize = 50;

/// Returns the pin, and the real paths of the files that now have it.
pub fn share(
    lock: &Lock,
    place: &Place,
    typed: &str,
    files: &[PathBuf],
) -> Result<(Pin, Vec<PathBuf>)> {
    let pins = list(lock, &Scope::All)?;
    let pin = find(pins.iter(), typed)?;
    match &pin.project {
        None => bail!(
            "pin {} holds in every project, and the others would lose it; pin it here without --global, and share that",
            pin.id
        ),
        Some(project) if !place.project.own.contains(project) => {
            bail!("pin {} belongs to {}; share it from there", pin.id, label::path(project))
        }
        Some(_) if !place.checkout.join(".git").exists() => bail!(
            "{} is not in a git repository, so there is nobody to share with",
            place.start.display()
        ),
        Some(_) => {}
    }
    // A pin that was typed into the file by hand has not passed the filter.
    let pin = Pin { text: lock.filter.apply(pin.text.clone()), ..pin.clone() };
    if pin.text.trim().is_empty() {
        bail!("all of pin {} is marked as private, so there is nothing to share", pin.id);
    }
    let mut files = files.iter().map(|file| read(lock, place, file)).collect::<Result<Vec<_>>>()?;
    // One may be a link to the other.
    files.dedup();
    // The files come first, so that a kill leaves two copies and never none.
    for (path, old) in &files {
        let new = with_note(old.as_deref().unwrap_or_default(), &as_item(&pin));
        match old {
            Some(_) => lock.disk.replace(path, new.as_bytes())?,
            // Our own files are for their owner alone, and this one is for the team.
            None => std::fs::write(path, new).with_context(|| disk::cannot("write", path))?,
        }
    }
    let add = |shared: &mut _| push_within(shared, pin.id.clone(), MOST_REMEMBERED);
    state::update_list(lock, &lock.local_folder().join("shared-pins"), add).or_trace();
    remove(lock, std::slice::from_ref(&pin.id))?;
    Ok((pin, files.into_iter().map(|(path, _)| path).collect()))
}

/// The file's real path, and its text if it exists.
fn read(home: &Home, place: &Place, file: &Path) -> Result<(PathBuf, Option<String>)> {
    let inside = platform::real_path(file).ok().filter(|real| real.starts_with(&place.checkout));
    let path = inside.or_else(|| file.symlink_metadata().is_err().then(|| file.to_owned()));
    let path = path.with_context(|| {
        format!(
            "{} is a link that leads out of the repository; add the note by hand",
            file.display()
        )
    })?;
    let as_text = |bytes| {
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        text.with_context(|| {
            format!("{} is not in UTF-8; save it so, and try again", path.display())
        })
    };
    let text = home.read(&path)?.map(as_text).transpose()?;
    Ok((path, text))
}

/// A running session that has one of these pins must not be told that it no longer applies.
pub fn lately_shared(home: &Home) -> Vec<String> {
    state::load(home, &home.local_folder().join("shared-pins")).unwrap_or_default()
}

/// Hosts drop comments, and read `@path` outside code as an order to load that file.
fn as_item(pin: &Pin) -> String {
    let text = text::one_line(&pin.text);
    let mut item = "- ".to_owned();
    let mut from = 0;
    for (event, span) in Parser::new(&text).into_offset_iter() {
        if matches!(event, Event::Code(_)) {
            item.extend([&as_plain_text(&text[from..span.start]), &text[span.clone()]]);
            from = span.end;
        }
    }
    item += &as_plain_text(&text[from..]);
    item.extend(pin.until.map(|day| format!(" (until {day})")));
    item
}

fn as_plain_text(prose: &str) -> String {
    // A backtick that is left over could pair with one of ours.
    let prose = prose.replace('`', "'").replace("<!--", "&lt;!--");
    let quoted = |word: &str| {
        let is_import = |&(at, _): &(usize, _)| !word[..at].ends_with(char::is_alphanumeric);
        let Some((at, _)) = word.match_indices('@').find(is_import) else { return word.to_owned() };
        let path = word[at..].trim_end_matches(['*', '_', '~', ')', ']', ',', '"']);
        format!("{}`{path}`{}", word[..at].trim_end_matches('\\'), &word[at + path.len()..])
    };
    prose.split(' ').map(quoted).join(" ")
}

/// Adds the line at the end of the heading's section, with the file's own line ends.
fn with_note(file: &str, item: &str) -> String {
    if file.lines().any(|line| line.trim_end() == item) {
        return file.to_owned();
    }
    let newline = if file.contains("\r\n") { "\r\n" } else { "\n" };
    let body = file.trim_start_matches('\u{feff}');
    let mut headings = Parser::new(body)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::Heading { .. })))
        .map(|(_, bytes)| bytes);
    let Some(own) = headings.find(|bytes| body[bytes.clone()].trim().eq_ignore_ascii_case(HEADING))
    else {
        let lead = if body.is_empty() {
            0
        } else {
            2 - body[body.trim_end().len()..].matches('\n').count().min(2)
        };
        return format!("{file}{}{HEADING}{newline}{newline}{item}{newline}", newline.repeat(lead));
    };
    let section = body[..headings.next().map_or(body.len(), |next| next.start)].trim_end();
    let line_end =
        body[section.len()..].find(['\r', '\n']).map_or(body.len(), |at| section.len() + at);
    let (before, after) = file.split_at(file.len() - body.len() + line_end);
    let lead = newline.repeat(if section.len() <= own.end { 2 } else { 1 });
    format!("{before}{lead}{item}{}", if after.is_empty() { newline } else { after })
}

#[test]
fn a_note_joins_its_section_and_nothing_else_changes() {
    let added = |file| with_note(file, "- new");
    assert_eq!(added(""), "## Pinned notes\n\n- new\n");
    assert_eq!(added("# App\r\nText"), "# App\r\nText\r\n\r\n## Pinned notes\r\n\r\n- new\r\n");
    assert_eq!(
        added("\u{feff}## Pinned notes\n\n- old  \n\n## Next\n"),
        "\u{feff}## Pinned notes\n\n- old  \n- new\n\n## Next\n"
    );
    assert_eq!(
        added("```\n## Pinned notes\n```\n"),
        "```\n## Pinned notes\n```\n\n## Pinned notes\n\n- new\n"
    );
    assert_eq!(added("- new\n"), "- new\n");
}
