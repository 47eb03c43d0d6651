//! `install`, `uninstall` and `doctor` for a host that has our hooks in one file of the person's.

use std::path::PathBuf;

use anyhow::Result;

use super::{Dialect, Registration, Settings, SettingsFile};
use crate::doctor::Checks;
use crate::hosts::{PROGRAM, Setup, can_run};
use crate::text;
use crate::trace::OrTrace;

pub struct HookFile<'a> {
    pub setup: &'a Setup<'a>,
    pub dialect: &'static Dialect,
    pub path: PathBuf,
}

impl HookFile<'_> {
    fn with_file<T>(&self, work: impl FnOnce(SettingsFile) -> T) -> T {
        let has_ours = |settings: &Settings| !self.dialect.registrations(settings).is_empty();
        work(SettingsFile::new(self.setup.disk, self.path.clone(), self.dialect.syntax, &has_ours))
    }

    pub fn registrations(&self) -> Result<Vec<Registration>> {
        self.with_file(|file| Ok(self.dialect.registrations(&file.read()?.1)))
    }

    pub fn install(&self, program: &str) -> Result<String> {
        self.setup.require_plain()?;
        self.with_file(|file| {
            file.add("hooks", &|settings| self.dialect.register(settings, program, false))
        })
    }

    pub fn uninstall(&self) -> Result<String> {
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
    pub fn is_installed(&self) -> bool {
        self.registrations().map_or_else(
            |_| {
                let bytes = self.setup.disk.read(&self.path).or_trace().flatten();
                text::decode(&bytes.unwrap_or_default()).contains(PROGRAM)
            },
            |found| !found.is_empty(),
        )
    }

    /// Reports the faults that any such host can have. `check_more` adds those of its own.
    pub fn check(
        &self,
        checks: &mut Checks,
        check_more: impl FnOnce(&[Registration], &mut Checks),
    ) {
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
            events.filter(|event| test(times(*event))).collect::<Vec<_>>().join(", ")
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
        check_more(&found, checks);
        checks.otherwise_fine(topic, format!("the hooks are in {path}"));
    }
}
