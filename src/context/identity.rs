//! The profile files' part of the context. A file that does not fit goes on where it stopped on the
//! next call.

use std::path::Path;

use super::budget::{Part, Rendered, most_that_fit};
use super::held::{FILE, GONE};
use super::{Held, Sources, markup};
use crate::id::Id;
use crate::identity::{ProfileFile, Skipped};
use crate::text::{self, count, units};

/// The offsets in a part's name and notice grow by this much at most once the part is filled.
const DIGITS_ROOM: usize = 16;
const LONGEST_NAME: usize = 160;

fn sent(files: &[ProfileFile]) -> impl Iterator<Item = &ProfileFile> {
    files.iter().filter(|file| file.skipped.is_none())
}

/// The most units that any one file may have. Short files are whole, and the long ones share what
/// those leave.
fn allowance(files: &[ProfileFile], budget: usize) -> usize {
    let mut sizes: Vec<_> = sent(files).map(|file| units(&file.text)).collect();
    sizes.sort_unstable();
    let mut left = budget;
    for (position, &size) in sizes.iter().enumerate() {
        let even_share = left / (sizes.len() - position);
        if size > even_share {
            return even_share;
        }
        left -= size;
    }
    usize::MAX
}

/// The files whose end the model never gets.
pub fn over_budget(files: &[ProfileFile], budget: usize) -> impl Iterator<Item = &ProfileFile> {
    let allowance = allowance(files, budget);
    sent(files).filter(move |file| units(&file.text) > allowance)
}

/// The name holds the path, so that the file can still be named once it is gone. One in the data
/// home's own folder needs only its name.
fn part_name(file: &ProfileFile, own_folder: &Path) -> String {
    let path = file.path.strip_prefix(own_folder).unwrap_or(&file.path).to_string_lossy();
    let short = (path.len() > LONGEST_NAME)
        .then(|| format!("{}/{}", Id::of(&*path), text::head(&file.name(), 60)));
    format!("{FILE}{}", text::encode_field(short.as_deref().unwrap_or(&path)))
}

pub fn parts<'a>(sources: &'a Sources, held: &'a Held) -> Vec<Part<'a>> {
    let allowance = allowance(sources.files, sources.profile_budget);
    sent(sources.files)
        .filter_map(|file| part(file, sources.own_folder(), allowance, held))
        .chain(removals(sources, held))
        .collect()
}

pub fn part<'a>(
    file: &'a ProfileFile,
    own_folder: &Path,
    allowance: usize,
    held: &Held,
) -> Option<Part<'a>> {
    let name = part_name(file, own_folder);
    let version = Id::of(&file.text).short(6);
    let allowed =
        if allowance == usize::MAX { &file.text } else { text::head_lines(&file.text, allowance) };
    let beyond_budget = units(&file.text[allowed.len()..]);
    let escaped = markup::escape(allowed);
    let (from, lead) = match held.file_end(&name, &version) {
        Some(end) if end >= escaped.len() => return None,
        Some(end) if escaped.is_char_boundary(end) => {
            (end, "[continued from an earlier message]\n")
        }
        _ if held.version(&name).is_some() => {
            (0, "[edited: this replaces the earlier version of the file]\n")
        }
        _ => (0, ""),
    };
    let render = move |room: usize| {
        let rest = &escaped[from..];
        let with = |shown: &str| {
            let missing = units(&rest[shown.len()..]) + beyond_budget;
            let cut = (missing > 0).then(|| count(missing, "more character"));
            let notice =
                cut.as_ref().map(|cut| markup::cut_notice(cut, &file.path)).unwrap_or_default();
            let body = format!("{lead}{}\n{notice}", shown.strip_suffix('\n').unwrap_or(shown));
            Rendered {
                text: markup::tagged(&markup::file_tag(&file.name()), &file.path, &body),
                names: format!("{name}={version}:{from}:{} ", from + shown.len()),
                summary: file.name(),
                cut,
            }
        };
        Some(with(rest)).filter(|whole| whole.cost() <= room).or_else(|| {
            let shown = text::head_lines(rest, room.checked_sub(with("").cost() + DIGITS_ROOM)?);
            (!shown.is_empty()).then(|| with(shown))
        })
    };
    Some(Part { is_file: true, ..Part::new(&file.name(), &file.path, 2, render) })
}

fn removals<'a>(sources: &'a Sources, held: &'a Held) -> Option<Part<'a>> {
    let applies = |file: &&ProfileFile| matches!(file.skipped, None | Some(Skipped::LoadedByHost));
    let current: Vec<_> = sources
        .files
        .iter()
        .filter(applies)
        .map(|file| part_name(file, sources.own_folder()))
        .collect();
    let gone: Vec<_> = held
        .names_under(FILE)
        .filter(|name| !current.iter().any(|current| current == name))
        .collect();
    let announce = |gone: &[&str]| {
        let mut rendered =
            Rendered { summary: count(gone.len(), "removed file"), ..Rendered::default() };
        for name in gone {
            let path = sources.own_folder().join(&*text::percent_decode(&name[FILE.len()..]));
            rendered.text += &markup::tagged(
                "removed",
                &path,
                "This file was removed from the context, and its text no longer applies.",
            );
            rendered.names += &format!("{name}={GONE} ");
        }
        rendered
    };
    let has_any = !gone.is_empty();
    let render = move |room| most_that_fit(gone.len(), room, |count| announce(&gone[..count]));
    has_any.then(|| Part::new("removed files", Path::new(""), 2, render))
}
