//! Edits a settings file beside a backup of it, so that removing our part gives back the bytes.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Settings, Syntax};
use crate::home::Disk;
use crate::trace::OrTrace;

/// One thing that `install` can add.
pub type Step<'a> = &'a dyn Fn(&Settings) -> Result<()>;

pub struct SettingsFile<'a> {
    pub disk: &'a Disk,
    pub path: PathBuf,
    pub backup: PathBuf,
    pub syntax: Syntax,
    /// Whether the settings have anything that `install` put there.
    pub has_ours: &'a dyn Fn(&Settings) -> bool,
}

impl<'a> SettingsFile<'a> {
    pub fn new(
        disk: &'a Disk,
        path: PathBuf,
        syntax: Syntax,
        has_ours: &'a dyn Fn(&Settings) -> bool,
    ) -> Self {
        Self { disk, backup: path.with_extension("json.klaus-backup"), path, syntax, has_ours }
    }

    pub fn read(&self) -> Result<(Option<String>, Settings)> {
        Settings::read(self.disk, &self.path, self.syntax)
    }

    /// Returns what was done, for the person to read. `what` is the subject of that sentence.
    pub fn add(&self, what: &str, edit: Step) -> Result<String> {
        let (before, settings) = self.read()?;
        let path = self.path.display();
        let is_first_install = !(self.has_ours)(&settings);
        edit(&settings).with_context(|| format!("{path} was left as it is"))?;
        if before.as_deref() == Some(&settings.text()) {
            let verb = if what.ends_with('s') { "are" } else { "is" };
            return Ok(format!("The {what} {verb} already in {path}."));
        }
        let mut outcome = format!("Registered the {what} in {path}.");
        if let Some(before) = before
            && !self.disk.is_dry_run()
            && (is_first_install || !self.backup.exists())
        {
            self.disk.replace(&self.backup, before.as_bytes())?;
            outcome += &format!(" The file as it was is {}.", self.backup.display());
        }
        self.disk.replace(&self.path, settings.text().as_bytes())?;
        Ok(outcome)
    }

    /// The file as it was before `install`, if that is known.
    pub fn original(&self) -> Option<(String, Settings)> {
        let (text, settings) = Settings::read(self.disk, &self.backup, self.syntax).or_trace()?;
        Some((text?, settings)).filter(|(_, settings)| !(self.has_ours)(settings))
    }

    /// `strip` takes out whatever the `steps` can have added.
    pub fn remove(&self, steps: &[Step], strip: &dyn Fn(&Settings)) -> Result<()> {
        let (_, settings) = self.read()?;
        strip(&settings);
        // Adding can open up a line such as `{}`, which removing does not close again. So if the
        // backup comes to the same by some of the steps, the person has changed nothing since, and
        // the backup is the exact answer.
        let comes_to_same = |original: &str, chosen: usize| {
            let Ok(trial) = Settings::parse(original, self.syntax) else { return false };
            let mut taken = steps.iter().enumerate().filter(|(at, _)| chosen >> at & 1 == 1);
            let is_applied = taken.all(|(_, step)| step(&trial).is_ok());
            strip(&trial);
            is_applied && trial.text() == settings.text()
        };
        let is_bare = settings.root.to_string().split_whitespace().collect::<String>() == "{}";
        match self.original() {
            Some((text, _)) if (0..1 << steps.len()).any(|chosen| comes_to_same(&text, chosen)) => {
                self.disk.replace(&self.path, text.as_bytes())?
            }
            None if is_bare && !self.path.is_symlink() => self.disk.remove(&self.path)?,
            _ => self.disk.replace(&self.path, settings.text().as_bytes())?,
        }
        if self.backup.exists() { self.disk.remove(&self.backup) } else { Ok(()) }
    }
}
