//! Moves a pin into the repository's instruction file, where it is reviewed like code and reaches
//! colleagues who lack klaus-hook.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pulldown_cmark::{Event, Parser, Tag};

use super::{Pin, find, list, remove};
use crate::home::{Home, Lock, Place, Scope, disk, state};
use crate::list::keep_last;
use crate::platform;
use crate::trace::OrTrace;

const HEADING: &str = "## Pinned notes";
const MOST_REMEMBERED: usize = 50;

/// Returns the pin, and the real path of the file that now has it.
pub fn share(lock: &Lock, place: &Place, typed: &str, file: PathBuf) -> Result<(Pin, PathBuf)> {
    let pins = list(lock, &Scope::All)?;
    let pin = find(pins.iter(), typed)?;
    match &pin.project {
        None => bail!(
            "pin {} holds in every project, and the others would lose it; pin it here without --global, and share that",
            pin.id
        ),
        Some(project) if !place.project.names().contains(project) => {
            bail!("pin {} belongs to {project}; share it from there", pin.id)
        }
        Some(_) if !place.checkout.join(".git").exists() => bail!(
            "{} is not in a git repository, so there is nobody to share with",
            place.start.display()
        ),
        Some(_) => {}
    }
    let inside = platform::real_path(&file).ok().filter(|real| real.starts_with(&place.checkout));
    let path = inside.or_else(|| file.symlink_metadata().is_err().then(|| file.clone()));
    let path = path.with_context(|| {
        format!(
            "{} is a link that leads out of the repository; add the note by hand",
            file.display()
        )
    })?;
    let old = lock.read(&path)?;
    let text =
        str::from_utf8(old.as_deref().unwrap_or_default()).ok().filter(|text| !text.contains('\0'));
    let text = text.with_context(|| {
        format!("{} is not in UTF-8; save it so, and try again", path.display())
    })?;
    let new = with_note(text, &as_item(pin));
    // The file comes first, so that a kill leaves two copies and never none.
    match old {
        Some(_) => lock.disk.replace(&path, new.as_bytes())?,
        // Our own files are for their owner alone, and this one is for the team.
        None => std::fs::write(&path, new).with_context(|| disk::cannot("write", &path))?,
    }
    let mut shared = lately_shared(lock);
    shared.push(pin.id.clone());
    keep_last(&mut shared, MOST_REMEMBERED);
    state::save(lock, &lock.state().join("shared-pins"), &shared).or_trace();
    remove(lock, std::slice::from_ref(&pin.id))?;
    Ok((pin.clone(), path))
}

/// A running session that has one of these pins must not be told that it no longer applies.
pub fn lately_shared(home: &Home) -> Vec<String> {
    state::load(home, &home.state().join("shared-pins")).unwrap_or_default()
}

/// Hosts read `@path` as an order to load that file, and drop comments.
fn as_item(pin: &Pin) -> String {
    let mut in_code = false;
    let plain = |word: &str| {
        let was_in_code = in_code;
        in_code ^= word.matches('`').count() % 2 == 1;
        if was_in_code || word.contains('`') {
            word.to_owned()
        } else if word.starts_with('@') {
            format!("`{word}`")
        } else {
            word.replace("<!--", "&lt;!--")
        }
    };
    let words: Vec<_> = pin.text.split_whitespace().map(plain).collect();
    let until = pin.until.map(|day| format!(" (until {day})")).unwrap_or_default();
    format!("- {}{until}", words.join(" "))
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
