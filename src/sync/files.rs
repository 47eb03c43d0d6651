//! The files that make up a memory, which are all that travels between data homes. Other files in
//! the same folder, such as a gateway's tokens, never do.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::civil::Date;

use crate::checkpoints::CheckpointFormat;
use crate::home::{
    CONFIG_FILE, ConfigFormat, DEFAULT_IDENTITY, FORGOTTEN_FILE, Format, Home, Lock, PINS_FILE,
    PROJECTS_FILE, SetFormat, conflicts, disk,
};
use crate::identity::IdentityFormat;
use crate::log::LogFormat;
use crate::merge::PartHash;
use crate::pins::PinFormat;
use crate::text;

const LONGEST_NAME: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Log,
    Pins,
    Identity,
    Config,
    Checkpoint,
    /// Lines whose order means nothing.
    Set,
}

/// A path from the top of a data home, with `/` between folders, that is known to be one of these
/// files.
#[derive(Clone, Debug, PartialEq)]
pub struct SyncedFile {
    pub name: String,
    pub kind: Kind,
}

impl SyncedFile {
    pub fn named(name: &str) -> Option<Self> {
        let kind = match name.split('/').collect::<Vec<_>>()[..] {
            [FORGOTTEN_FILE | PROJECTS_FILE] => Kind::Set,
            [PINS_FILE] => Kind::Pins,
            _ if name == CONFIG_FILE => Kind::Config,
            ["conversations", file] if day_of(file).is_some() => Kind::Log,
            ["identity", file] if is_markdown(file) => Kind::Identity,
            ["checkpoints", folder, file] if is_safe(folder) && is_markdown(file) => {
                Kind::Checkpoint
            }
            _ => return None,
        };
        Some(Self { name: name.to_owned(), kind })
    }

    pub fn of_day(day: Date) -> Self {
        Self { name: format!("conversations/{day}.md"), kind: Kind::Log }
    }

    pub fn format(&self) -> &'static dyn Format {
        match self.kind {
            Kind::Log => &LogFormat,
            Kind::Pins => &PinFormat,
            Kind::Identity => &IdentityFormat,
            Kind::Config => &ConfigFormat,
            Kind::Checkpoint => &CheckpointFormat,
            Kind::Set => &SetFormat,
        }
    }

    pub fn outline(&self, bytes: &[u8]) -> Vec<PartHash> {
        self.format().outline(&text::decode(bytes))
    }

    pub fn day(&self) -> Option<Date> {
        day_of(self.name.strip_prefix("conversations/")?)
    }

    pub fn path(&self, root: &Path) -> PathBuf {
        self.name.split('/').fold(root.to_owned(), |path, part| path.join(part))
    }

    pub fn limit_mib(&self) -> u64 {
        if matches!(self.kind, Kind::Log | Kind::Set | Kind::Pins) { 64 } else { 4 }
    }

    /// What a new data home has in this file.
    pub fn default_text(&self) -> Option<&'static [u8]> {
        let name = self.name.strip_prefix("identity/")?;
        DEFAULT_IDENTITY.iter().find(|(own, _)| *own == name).map(|(_, text)| text.as_bytes())
    }

    pub fn is_untouched_default(&self, bytes: &[u8]) -> bool {
        self.default_text().is_some_and(|default| self.outline(bytes) == self.outline(default))
    }

    /// What was forgotten comes first, so that it is known when the rest arrives.
    pub fn order(&self) -> (bool, &str) {
        (self.name != FORGOTTEN_FILE, &self.name)
    }

    pub fn read(&self, home: &Home) -> Result<Option<Vec<u8>>> {
        home.read(&self.path(&home.root))
    }

    /// `None` removes the file.
    pub fn write(&self, lock: &Lock, bytes: Option<&[u8]>) -> Result<()> {
        let path = self.path(&lock.root);
        bytes.map_or_else(|| lock.remove(&path), |bytes| lock.disk.replace(&path, bytes))
    }
}

fn day_of(file: &str) -> Option<Date> {
    let stem = file.strip_suffix(".md")?;
    stem.parse().ok().filter(|day: &Date| day.to_string() == stem)
}

fn is_markdown(file: &str) -> bool {
    is_safe(file)
        && file.to_ascii_lowercase().ends_with(".md")
        && conflicts::original_of(file).is_none()
}

/// A name that means one file on every system.
fn is_safe(name: &str) -> bool {
    let stem =
        name.split('.').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit());
    let is_device = cfg!(windows) && text::is_among(stem, "con prn aux nul com lpt");
    (1..=LONGEST_NAME).contains(&name.len())
        && !name.starts_with('.')
        && !name.ends_with(['.', ' '])
        && !name.contains(|c: char| c.is_control() || r#"<>:"\|?*"#.contains(c))
        && !is_device
}

/// Those that the data home at `root` has, in their [order](SyncedFile::order).
pub fn all_in(root: &Path) -> Result<Vec<SyncedFile>> {
    let mut folders = ["", "config/", "identity/", "conversations/"].map(str::to_owned).to_vec();
    let names_in = |folder: &str| -> Result<Vec<String>> {
        let children = disk::children(&root.join(folder))?;
        Ok(children
            .iter()
            .filter_map(|path| Some([folder, path.file_name()?.to_str()?].concat()))
            .collect())
    };
    folders.extend(names_in("checkpoints/")?.into_iter().map(|folder| folder + "/"));
    let mut files = Vec::new();
    for folder in folders {
        files.extend(names_in(&folder)?.iter().filter_map(|name| SyncedFile::named(name)));
    }
    files.sort_by(|a, b| a.order().cmp(&b.order()));
    Ok(files)
}
