//! A host's JSON settings. Edits keep whatever is not ours as the person wrote it.

mod file;
mod hooks;
mod installer;
mod server;
mod shell;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner};
use serde_json::Value;

pub use self::file::SettingsFile;
pub use self::hooks::{Dialect, Handler, Registration};
pub use self::installer::HookFile;
pub use self::server::{ServerFile, check_server};
pub use self::shell::Shell;
use crate::home::Disk;

/// What a host's own parser accepts. A file that it would refuse, we refuse too.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    JsonWithComments,
    /// With trailing commas too.
    Jsonc,
}

pub struct Settings {
    bom: &'static str,
    root: CstRootNode,
    top: CstObject,
}

impl Settings {
    /// The file's text, if there is a file, and its settings.
    pub fn read(disk: &Disk, path: &Path, syntax: Syntax) -> Result<(Option<String>, Self)> {
        let name = path.display();
        let not_utf8 = |_| {
            anyhow!("{name} is not UTF-8 (line 1 column 1); save it as UTF-8. It was left as it is")
        };
        let text = disk.read(path)?.map(String::from_utf8).transpose().map_err(not_utf8)?;
        let not_json = |error| {
            anyhow!(
                "{name} is not valid JSON: {error}. Fix that and run this again; it was left as it is"
            )
        };
        let settings =
            Self::parse(text.as_deref().unwrap_or_default(), syntax).map_err(not_json)?;
        Ok((text, settings))
    }

    /// A file that is only looked into. One that is absent or broken says nothing.
    pub fn value_at(path: &Path) -> Value {
        let settings = Self::read(&Disk::default(), path, Syntax::JsonWithComments);
        crate::trace::OrTrace::or_trace(settings)
            .map_or(Value::Null, |(_, settings)| settings.value())
    }

    fn parse(text: &str, syntax: Syntax) -> Result<Self> {
        let (bom, text) =
            text.strip_prefix('\u{feff}').map_or(("", text), |rest| ("\u{feff}", rest));
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        let root = CstRootNode::parse(text, &ParseOptions::default());
        // The editor would accept trailing commas and more, and the hosts do not.
        let strict = if syntax == Syntax::Json { text.into() } else { blank_comments(text) };
        if syntax != Syntax::Jsonc {
            serde_json::from_str::<Value>(&strict).map_err(|error| anyhow!("{error}"))?;
        }
        let root = root.map_err(|error| anyhow!("{error}"))?;
        let top = root.object_value().context("expected an object at line 1 column 1")?;
        Ok(Self { bom, root, top })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.bom, self.root)
    }

    pub fn value(&self) -> Value {
        self.top.to_serde_value().unwrap_or_default()
    }

    fn section(&self, name: &str) -> Result<CstObject> {
        self.top.object_value_or_create(name).with_context(|| format!("`{name}` must be an object"))
    }

    pub fn lists(&self, section: &str, list: &str, item: &str) -> bool {
        self.value()[section][list]
            .as_array()
            .is_some_and(|items| items.iter().any(|own| own == item))
    }

    pub fn add_to_list(&self, section: &str, list: &str, items: &[String]) -> Result<()> {
        for item in items.iter().filter(|item| !self.lists(section, list, item)) {
            let array = self.section(section)?.array_value_or_create(list);
            let array = array.with_context(|| format!("`{section}.{list}` must be an array"))?;
            array.append(CstInputValue::String(item.clone()));
        }
        Ok(())
    }

    pub fn remove_from_list(&self, section: &str, list: &str, items: &[String]) {
        let array = self.top.object_value(section).and_then(|section| section.array_value(list));
        for node in array.into_iter().flat_map(|array| array.elements()) {
            if node.to_serde_value().is_some_and(|value| items.iter().any(|item| value == **item)) {
                node.remove();
                self.prune(section, list);
            }
        }
    }

    /// Removes a list that we have emptied, and then its section if that is empty too.
    fn prune(&self, section_name: &str, list_name: &str) {
        let Some(section) = self.top.object_value(section_name) else { return };
        if section.array_value(list_name).is_some_and(|list| list.elements().is_empty())
            && let Some(property) = section.get(list_name)
        {
            property.remove();
        }
        if section.properties().is_empty()
            && let Some(property) = self.top.get(section_name)
        {
            property.remove();
        }
    }
}

/// The text with spaces in place of its comments, so that an error keeps its line.
fn blank_comments(text: &str) -> String {
    let mut plain = text.to_owned();
    let mut scanner = Scanner::new(text, &Default::default());
    while let Ok(Some(token)) = scanner.scan() {
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            let place = scanner.token_start()..scanner.token_end();
            let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
            plain.replace_range(place.clone(), &String::from_iter(text[place].bytes().map(blank)));
        }
    }
    plain
}
