//! Finds the exchanges that edited a file, or that name it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use unicode_normalization::UnicodeNormalization;

use super::commands::{PlacedAction, actions_of};
use super::{DocumentId, ExchangeKey, ExchangeNumbers, SearchRequest};
use crate::home::{Home, Mark, Place, slashed, without_dots};
use crate::log::{self, ActionKind, Boundaries, Logs};
use crate::{platform, text};

/// A file or a folder as a person gave it.
pub struct WantedFile {
    /// From the top of the checkout. A path that is not in the folder that we run in counts as any
    /// path's end.
    path: String,
    is_anchored: bool,
}

impl WantedFile {
    pub fn new(home: &Home, place: &Place, typed: &Path) -> Self {
        let absolute = without_dots(&home.env.resolve(typed));

        let is_meant_here = absolute.exists()
            || typed.is_absolute()
            || typed.starts_with("..")
            || typed.starts_with(".");
        let path = match platform::inside(&absolute, &place.checkout) {
            Some(inside) if is_meant_here => slashed(inside),
            _ if is_meant_here => slashed(&absolute),
            _ => slashed(&without_dots(typed)),
        };
        Self { path: comparable(&path).into_owned(), is_anchored: is_meant_here }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Whether a path from the top of the checkout is this file, or is in this folder.
    fn is(&self, edited: &str) -> bool {
        let edited = format!("/{}/", comparable(edited));
        let wanted = format!("/{}/", self.path);
        if self.is_anchored { edited.starts_with(&wanted) } else { edited.contains(&wanted) }
    }

    /// People write a path from any of its folders on, and tools write it in full.
    fn is_named_in(&self, text: &str) -> bool {
        let text = comparable(text);
        let in_path = |c: char| c.is_alphanumeric() || "_-.@+/\\".contains(c);
        text.match_indices(self.name()).any(|(at, name)| {
            let after = text[at + name.len()..].trim_start_matches('.');
            let start = text[..at].trim_end_matches(in_path).len();
            let written = text[start..at + name.len()].replace('\\', "/");
            let written = format!("/{}", written.trim_start_matches(['.', '/', '@']));
            let wanted = format!("/{}", self.path.trim_start_matches(['.', '/']));
            !after.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '-')
                && (wanted.ends_with(&written) || written.ends_with(&wanted))
        })
    }
}

/// The exchanges, each with whether it edited the file. A log that cannot be read is added to
/// `problems`.
pub fn exchanges_with(
    home: &Home,
    file: &WantedFile,
    search: &SearchRequest,
    problems: &mut Vec<String>,
) -> Result<BTreeMap<ExchangeKey, bool>> {
    let logs = Logs::open(home)?;
    let mut found = BTreeMap::new();
    let encoded = comparable(&text::encode_field(file.name())).into_owned();
    let is_named_in = |text: &str| {
        let text = comparable(text);
        text.contains(file.name()) || text.contains(&encoded)
    };
    for day in log::days(home)?.into_iter().filter(|day| search.days.contains(day)) {
        let path = home.log(day);
        let document = DocumentId::of(day);
        let mut is_named = false;
        if let Err(error) = log::read(&path, Mark::default(), |section| {
            is_named = is_named || is_named_in(section.text)
        }) {
            problems.push(format!("{error:#}"));
        }
        if !is_named {
            continue;
        }
        let mut exchanges = ExchangeNumbers::default();
        let mut boundaries = Boundaries::default();
        log::read(&path, Mark::default(), |section| {
            for entry in logs.entries_in(day, &section, &mut boundaries) {
                let number = exchanges.row(&entry, 0, 0).exchange;
                if search.scope.admits(entry.project()) && file.is_named_in(&entry.text) {
                    found.insert(ExchangeKey { document, number }, false);
                }
            }
        })?;
        for PlacedAction { action, exchange, .. } in actions_of(home, &logs, day)? {
            if matches!(&action.kind, ActionKind::Edited(edit) if file.is(&edit.path))
                && search.scope.admits(Some(&action.project))
            {
                found.extend(exchange.map(|key| (key, true)));
            }
        }
    }
    Ok(found)
}

/// macOS gives the names of files in decomposed form, and Windows ignores their letter case.
fn comparable(text: &str) -> Cow<'_, str> {
    let composed =
        if text.is_ascii() { Cow::from(text) } else { text.nfc().collect::<String>().into() };
    if cfg!(windows) { composed.to_lowercase().into() } else { composed }
}
