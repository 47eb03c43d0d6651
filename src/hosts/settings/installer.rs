//! `install`, `uninstall` and `doctor` for a host that has our hooks in one file of the person's.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::{Dialect, Registration, Settings, SettingsFile};
use crate::doctor::Checks;
use crate::hosts::{Installable, PROGRAM, Setup, can_run};
use crate::text;
use crate::trace::OrTrace;

pub struct HookFile<'a> {
    pub setup: &'a Setup<'a>,
    pub dialect: &'static Dialect,
    pub path: PathBuf,
    /// What the person must still do after `install`.
    pub remark: fn(&HookFile) -> Option<String>,
}

impl<'a> HookFile<'a> {
    pub fn new(setup: &'a Setup, dialect: &'static Dialect, path: PathBuf) -> Self {
        Self { setup, dialect, path, remark: |_| None }
    }

    fn with_file<T>(&self, work: impl FnOnce(SettingsFile) -> T) -> T {
        let has_ours = |settings: &Settings| !self.dialect.registrations(settings).is_empty();
        work(SettingsFile::new(self.setup.disk, self.path.clone(), self.dialect.syntax, &has_ours))
    }

    pub fn registrations(&self) -> Result<Vec<Registration>> {
        self.with_file(|file| Ok(self.dialect.registrations(&file.read()?.1)))
    }
}

impl Installable for HookFile<'_> {
    fn install(&self, program: &str) -> Result<String> {
        self.setup.require_plain()?;
        let register = |settings: &Settings| self.dialect.register(settings, program, false);
        let outcome = self.with_file(|file| file.add("hooks", &register))?;
        Ok([outcome].into_iter().chain((self.remark)(self)).join("\n"))
    }

    fn uninstall(&self) -> Result<String> {
        self.setup.require_plain()?;
        if self.registrations()?.is_empty() {
            return Ok(format!("The hooks are not in {}.", self.path.display()));
        }
        let register = |settings: &Settings| self.dialect.register(settings, PROGRAM, false);
        self.with_file(|file| {
            file.remove(&[&register], &|settings| self.dialect.unregister(settings))
        })?;
        Ok(format!("Removed the hooks from {}.", self.path.display()))
    }

    /// A file that no longer parses counts if it names us, so that `doctor` reports it.
    fn is_installed(&self) -> bool {
        self.registrations().map_or_else(
            |_| {
                let bytes = self.setup.disk.read(&self.path).or_trace().flatten();
                text::decode(&bytes.unwrap_or_default()).contains(PROGRAM)
            },
            |found| !found.is_empty(),
        )
    }

    fn check(&self, checks: &mut Checks) {
        let topic = self.dialect.host.unwrap_or_default();
        let path = self.path.display();
        let install = format!("run: klaus-hook install --host {topic}");
        let found = match self.registrations() {
            Ok(found) => found,
            Err(error) => {
                return checks.fault(topic, format!("{error:#}"), format!("correct {path}"));
            }
        };
        let events = |test: fn(usize) -> bool| {
            let times = |event| found.iter().filter(|found| found.handler.event == event).count();
            let events = self.dialect.handlers.iter().map(|handler| handler.event);
            events.filter(|event| test(times(*event))).join(", ")
        };
        for (events, flaw) in [
            (events(|times| times == 0), "missing from"),
            (events(|times| times > 1), "registered twice in"),
        ] {
            if !events.is_empty() {
                checks.fault(topic, format!("{flaw} {path}: {events}"), &install);
            }
        }
        if let Some(lost) = found.iter().find(|found| !can_run(self.setup.env, &found.program)) {
            checks.fault(
                topic,
                format!("{path} runs {}, which is not there", lost.program),
                &install,
            );
        }
        if let Some(loose) = found.iter().find(|found| !self.dialect.is_whole(found)) {
            let finding = format!(
                "the {} hook does not name its host, or could block a prompt if it failed",
                loose.handler.event
            );
            checks.fault(topic, finding, &install);
        }
        checks.otherwise_fine(topic, format!("the hooks are in {path}"));
    }
}
