//! Installs into one of the client's three settings files.

use anyhow::Result;

use super::{NAME, check, config_folder, files, rules};
use crate::doctor::Checks;
use crate::home::slashed;
use crate::hook::Hook;
use crate::hosts::hook_json::event_name;
use crate::hosts::settings::{Dialect, Handler, ServerFile, Settings, SettingsFile, Syntax};
use crate::hosts::{Installable, Level, PROGRAM, READING_TOOLS, SERVER, Setup};
use crate::id::Id;
use crate::platform;

pub const DIALECT: Dialect = Dialect {
    host: None,
    syntax: Syntax::Json,
    version: None,
    hides_variables: false,
    handlers: &[
        handler(Hook::SessionStart),
        handler(Hook::UserPromptSubmit),
        handler(Hook::Stop),
        handler(Hook::PreCompact),
        handler(Hook::SessionEnd),
        handler(Hook::SubagentStart),
    ],
};

const fn handler(hook: Hook) -> Handler {
    Handler::new(event_name(hook), hook, None)
}

fn has_hooks(settings: &Settings) -> bool {
    !DIALECT.registrations(settings).is_empty()
}

/// Local settings can hold secrets, and git is told to ignore them only by their exact name. So
/// their backup is kept outside the project.
fn file<'a>(setup: &Setup<'a>) -> SettingsFile<'a> {
    let path = files::to_edit(setup.env, setup.level);
    let mut file = SettingsFile::new(setup.disk, path, DIALECT.syntax, &has_hooks);
    if setup.level == Level::Local && !file.backup.exists() {
        let project = Id::of(file.path.as_os_str().as_encoded_bytes()).short(8);
        let name = format!("settings.local.{project}.json.klaus-backup");
        file.backup = config_folder(setup.env).join(name);
    }
    file
}

fn memory_rules(setup: &Setup) -> Vec<String> {
    let data_home = &setup.env.data_home;
    let real = platform::resolved(data_home);
    rules::memory_rules(&setup.env.user_home.abbreviate(&real))
}

fn allow(settings: &Settings, rules: &[String]) -> Result<()> {
    settings.add_to_list("permissions", "allow", rules)
}

fn allows(settings: &Settings, rule: &str) -> bool {
    settings.lists("permissions", "allow", rule)
}

pub struct Hooks<'a>(pub &'a Setup<'a>);

impl Installable for Hooks<'_> {
    fn install(&self, program: &str) -> Result<String> {
        let setup = self.0;
        let rules = if setup.trusts_memory { memory_rules(setup) } else { Vec::new() };
        let mut outcome = file(setup).add("hooks", &|settings| {
            DIALECT.register(settings, program, setup.level == Level::Project)?;
            allow(settings, &rules)
        })?;
        if setup.trusts_memory {
            outcome +=
                "\nThe model may now read every project's logs, and edit USER.md, without asking.";
        }
        Ok(outcome)
    }

    fn uninstall(&self) -> Result<String> {
        let setup = self.0;
        let file = file(setup);
        let rules = memory_rules(setup);
        let (_, settings) = file.read()?;
        if !has_hooks(&settings) && !rules.iter().all(|rule| allows(&settings, rule)) {
            return Ok(format!("The hooks are not in {}.", file.path.display()));
        }
        let original = file.original();
        let was_added =
            |rule: &&String| original.as_ref().is_none_or(|(_, original)| !allows(original, rule));
        let added_rules: Vec<_> =
            rules.iter().chain(&server_rules()).filter(was_added).cloned().collect();
        let register = |settings: &Settings| DIALECT.register(settings, PROGRAM, false);
        file.remove(
            &[&register, &|settings| allow(settings, &rules), &|settings| {
                allow(settings, &server_rules())
            }],
            &|settings| {
                DIALECT.unregister(settings);
                settings.remove_from_list("permissions", "allow", &added_rules);
            },
        )?;
        Ok(format!("Removed the hooks from {}.", file.path.display()))
    }

    fn is_installed(&self) -> bool {
        check::is_installed(self.0)
    }

    fn check(&self, checks: &mut Checks) {
        check::check(self.0, checks);
    }
}

fn server_rules() -> Vec<String> {
    READING_TOOLS.map(|tool| format!("mcp__{SERVER}__{tool}")).into()
}

/// Servers are not in the settings. The person's own are in a file that the client keeps.
pub fn server_file<'a>(setup: &'a Setup) -> ServerFile<'a> {
    let env = setup.env;
    let settings = files::to_edit(setup.env, setup.level);
    let project = settings.ancestors().nth(2).unwrap_or(&env.folder);
    let is_shared = setup.level == Level::Project;
    let mut file = ServerFile::new(
        setup,
        NAME,
        if is_shared { project.join(".mcp.json") } else { files::own_state(env) },
    );
    file.set_rules = allow_reading_tools;
    if setup.level == Level::Local {
        file.keys.splice(..0, ["projects".to_owned(), slashed(project)]);
    }
    file
}

/// The rules lie with the hooks, and go when those do.
fn allow_reading_tools(setup: &Setup, is_wanted: bool) -> Result<String> {
    if is_wanted {
        file(setup).add("rules", &|settings| allow(settings, &server_rules()))?;
    }
    let approval = if setup.level == Level::Project {
        " Claude Code asks each person to approve the server."
    } else {
        ""
    };
    Ok(format!(
        "\nThe model may use its reading tools without asking, which reach only the session's project.{approval}"
    ))
}
