//! `doctor`

use std::process::ExitCode;

use anyhow::Result;

use super::terminal::{self, BAD, GOOD, harmless, paint, say};
use crate::context::{self, Delivery};
use crate::doctor::{self, Checks};
use crate::home::{Disk, Environment, Home};
use crate::hosts::{self, Setup};
use crate::sync::Thoroughness;
use crate::text::count;
use crate::{opening, projects};

/// Find out why memory is not working, and how to fix it
///
/// Exits with 1 if it finds a fault.
#[derive(clap::Args)]
#[command(
    after_help = "Run it in the project whose sessions lack memory. Example:\n  cd ~/code/app && klaus-hook doctor"
)]
pub struct Doctor {
    /// Print the checks as a JSON array
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        let checks =
            examine(&opening::for_command(Environment::read()?, false, Thoroughness::Everything));
        let code = ExitCode::from(u8::from(checks.faults() > 0));
        if self.json {
            return terminal::print_json(&checks).map(|()| code);
        }
        for check in &checks.0 {
            let verdict = if check.ok { paint(GOOD, "ok   ") } else { paint(BAD, "FAULT") };
            say!("{verdict} {}: {}", check.topic, harmless(&check.finding))?;
            if let Some(fix) = &check.fix {
                say!("      fix: {}", harmless(fix))?;
            }
        }
        match checks.faults() {
            0 => say!("\nAll is well.")?,
            faults => say!("\nFound {}.", count(faults, "fault"))?,
        }
        Ok(code)
    }
}

fn examine(home: &Home) -> Checks {
    let mut checks = Checks::default();
    let surroundings = hosts::DEFAULT.surroundings(&home.env);
    let place = projects::find(home, &surroundings.folder);
    let disk = Disk::default();
    let setup = Setup::plain(&home.env, &disk);
    let (mut installed, mut others): (Vec<_>, Vec<_>) =
        hosts::ALL.into_iter().partition(|host| host.hooks(&setup).is_installed());
    if installed.is_empty() {
        installed.push(others.remove(0));
    }
    for host in installed.iter() {
        host.check(&setup, &mut checks);
        host.hooks(&setup).check(&mut checks);
        host.server(&setup).check(&mut checks);
    }
    for host in others {
        if host.is_default() {
            checks.fine("hooks", "not in Claude Code; `klaus-hook install` adds them");
        } else if hosts::is_used(host, &home.env) {
            let name = host.name();
            let title = host.title();
            checks.fine(
                name,
                format!("{title} has no memory; `klaus-hook install --host {name}` adds it"),
            );
        }
    }

    let delivery = Delivery::for_preview(surroundings.cap);
    let briefing =
        context::preview(home, &place, delivery, (surroundings.loaded_files)(&place.start), None);
    doctor::check(home, &place, &briefing, &mut checks);
    checks
}
