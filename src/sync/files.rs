//! The files that make up a memory, which are all that travels between data homes. Other files in
//! the same folder, such as a gateway's tokens, never do.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::civil::Date;

use super::conflict_copies::original_of;
use crate::checkpoints::CheckpointFormat;
use crate::home::{
    CONFIG_FILE, ConfigFormat, DEFAULT_IDENTITY, DELETED_FILE, FORGOTTEN_FILE, Format, Home,
    PINS_FILE, PROJECTS_FILE, Rewrite, SetFormat, disk, without_conflict_markers,
};
use crate::identity::IdentityFormat;
use crate::log::LogFormat;
use crate::log::forgotten::ForgottenTable;
use crate::merge::{PartHash, has_zeros};
use crate::pins::PinFormat;
use crate::trace::OrTrace;
use crate::{log, text};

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
            [DELETED_FILE | FORGOTTEN_FILE | PROJECTS_FILE] => Kind::Set,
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
        Self { name: log::name_of(day), kind: Kind::Log }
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

    pub fn limit_bytes(&self) -> u64 {
        self.limit_mib() << 20
    }

    /// Why our file cannot be sent as it is.
    pub fn obstacle(&self, home: &Home) -> Option<String> {
        let path = self.path(&home.root);
        match path.metadata() {
            Ok(found) if found.len() > self.limit_bytes() => {
                Some(format!("it is over the limit of {} MiB", self.limit_mib()))
            }
            Ok(found)
                if found.is_file()
                    && self.kind == Kind::Config
                    && home.config.privacy_unreadable =>
            {
                Some("it cannot be read as a config; `klaus-hook doctor` names the line".to_owned())
            }
            Ok(found) if found.is_file() => {
                let line = text::first_invalid_line(&home.read(&path).or_trace()??)?;
                Some(format!("its line {line} is not valid UTF-8"))
            }
            _ => path
                .symlink_metadata()
                .is_ok()
                .then(|| "it is a broken link, or no file".to_owned()),
        }
    }

    /// What a new data home has in this file.
    pub fn default_text(&self) -> Option<&'static str> {
        let name = self.name.strip_prefix("identity/")?;
        DEFAULT_IDENTITY.iter().find(|(own, _)| *own == name).map(|(_, text)| *text)
    }

    pub fn is_untouched_default(&self, text: &str) -> bool {
        let outline = |text| self.format().outline(text);
        self.default_text().is_some_and(|default| outline(text) == outline(default))
    }

    /// What was deleted or forgotten, and what the filter redacts, must be known when the rest arrives.
    pub fn comes_first(&self) -> bool {
        matches!(self.kind, Kind::Set | Kind::Config)
    }

    pub fn order(&self) -> (bool, bool, &str) {
        (self.name != DELETED_FILE, !self.comes_first(), &self.name)
    }

    /// Its text without what a crash has damaged, and with the sides of any conflict merged.
    pub fn sound_text(&self, bytes: Option<&[u8]>) -> String {
        let stored = text::decode(bytes.unwrap_or_default());
        let whole = if has_zeros(stored.as_bytes()) {
            self.format().without_zeros(&stored)
        } else {
            stored.into_owned()
        };
        without_conflict_markers(self.format(), &whole).unwrap_or(whole)
    }

    /// See [`Rewrite::prepare`].
    pub fn rewrite<'a>(
        &self,
        home: &'a Home,
        mut work: impl FnMut(Option<&[u8]>) -> Result<Option<Vec<u8>>>,
    ) -> Result<Rewrite<'a>> {
        let mut table = None;
        let rewrite = Rewrite::prepare(
            || log::lock(home),
            &self.path(&home.root),
            |stored| {
                let new = work(stored)?;
                let list =
                    new.as_deref().filter(|new| self.name == FORGOTTEN_FILE && stored != Some(new));
                table = list.map(ForgottenTable::for_file).transpose()?;
                Ok(new)
            },
        )?;
        table.map(|table| table.save(&rewrite.lock).or_trace());
        Ok(rewrite)
    }
}

/// A text that one of the sides has keeps that side's bytes. `None` for an empty one, whose file goes.
pub fn as_stored(text: String, sides: [Option<&[u8]>; 2]) -> Option<Vec<u8>> {
    let same = sides.into_iter().flatten().find(|bytes| text::decode(bytes) == text);
    (!text.is_empty()).then(|| same.map_or_else(|| text.into_bytes(), <[u8]>::to_vec))
}

fn day_of(file: &str) -> Option<Date> {
    let stem = file.strip_suffix(".md")?;
    stem.parse().ok().filter(|day: &Date| day.to_string() == stem)
}

fn is_markdown(file: &str) -> bool {
    is_safe(file) && file.to_ascii_lowercase().ends_with(".md") && original_of(file).is_none()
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
        // A file may be there only as its conflict copy.
        let original =
            |name: &String| Some([&folder, &*original_of(&name[folder.len()..])?].concat());
        files.extend(names_in(&folder)?.iter().filter_map(|name| {
            SyncedFile::named(name).or_else(|| SyncedFile::named(&original(name)?))
        }));
    }
    files.sort_by(|a, b| a.order().cmp(&b.order()));
    files.dedup();
    Ok(files)
}
