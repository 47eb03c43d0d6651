//! Gives one project's conversations to a colleague, and takes theirs.
//!
//! An export is a folder with a manifest and a log for each day. It has no identity and no pins, and it
//! names its project by the git remote, since paths differ from person to person.

mod export;
mod import;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub use self::export::Export;
pub use self::import::{Imported, import, is_export};
use crate::home::Home;
use crate::log::{self, Action, Entry, Origin};
use crate::text;

const MANIFEST: &str = "klaus-export.json";
/// Not `conversations`, or the folder would pass for a data home, whose words are the person's own.
const LOGS: &str = "logs";
const VERSION: u32 = 1;
const LONGEST_NAME: usize = 40;

#[derive(Serialize, Deserialize)]
struct ExportManifest {
    version: u32,
    name: String,
    /// The names of the project's remote. It may have none.
    remotes: Vec<String>,
}

/// The name stands beside every entry, in the model's context too.
fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || " .-_'@".contains(c));
    if !is_plain || !name.starts_with(char::is_alphanumeric) || name.chars().count() > LONGEST_NAME
    {
        bail!(
            "`{}` cannot be a name; use up to {LONGEST_NAME} letters, digits and spaces, such as Ana",
            text::excerpt(name, 60)
        );
    }
    Ok(())
}

/// Rewrites a log's items for the other side: as somebody's, in its project, and through the filter.
struct Handover<'a> {
    home: &'a Home,
    author: &'a str,
    project: &'a str,
}

impl Handover<'_> {
    fn entry(&self, entry: &Entry) -> String {
        let filtered = |text: &str| self.home.filter.apply(text.to_owned()).into();
        let old = &entry.origin;
        let origin = Origin {
            id: entry.id().map(|id| id.to_string().into()),
            project: Some(self.project.into()),
            branch: old.branch.as_deref().map(filtered),
            // What they had from a third colleague stays that one's.
            author: old
                .author
                .clone()
                .filter(|name| check_name(name).is_ok())
                .or(Some(self.author.into())),
            // These let a transcript's record claim the entry, and no transcript on the other side may.
            digest: None,
            turn: None,
            ..old.clone()
        };
        let mut rendered = String::new();
        log::render(&Entry { text: filtered(&entry.text), origin, ..*entry }, &mut rendered);
        rendered
    }

    fn action(&self, action: Action) -> String {
        let mut rendered = String::new();
        if let Some(kind) = action.kind.redacted(&self.home.filter) {
            Action { kind, project: self.project.into(), ..action }.render(&mut rendered);
        }
        rendered
    }
}
