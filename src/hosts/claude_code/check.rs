//! Whether the client will call us: once, and at a path that exists.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::{Map, Value};

use super::install::DIALECT;
use super::{files, validity};
use crate::doctor::Checks;
use crate::home::is_switched_on;
use crate::hook::Hook;
use crate::hosts::hook_json::event_name;
use crate::hosts::settings::Settings;
use crate::hosts::{self, Level, PROGRAM, Setup};
use crate::platform;

const MANAGED: &str = ", or ask your administrator";
const TOPIC: &str = "hooks";
const PLUGIN: &str = "the klaus-hook plugin";

/// One of our commands that the client will run.
struct Registered {
    hook: Hook,
    program: String,
    /// The shell leaves a variable in single quotes as it is.
    is_literal: bool,
    /// The settings file, or the plugin.
    source: String,
    /// What makes `install` edit that file.
    flag: &'static str,
}

/// What the settings files add up to.
#[derive(Default)]
struct Effect {
    registered: Vec<Registered>,
    switched_off_in: Option<PathBuf>,
    /// Each with its fix.
    flaws: Vec<(String, String)>,
    remarks: Vec<String>,
    /// The variables that the client sets for hooks.
    env: Map<String, Value>,
}

fn effect(setup: &Setup) -> Effect {
    let mut files: Vec<_> =
        files::here(setup.env).into_iter().map(|(level, path)| (Some(level), path)).collect();
    // In the home folder, the project's settings are the user's.
    files.dedup_by_key(|(_, path)| platform::resolved(path));
    files.extend(files::managed(setup.env).into_iter().map(|path| (None, path)));
    let mut effect = Effect::default();
    let mut has_plugin = false;
    let mut ignored = Vec::new();
    for (level, path) in files {
        let source = path.display().to_string();
        let settings = match Settings::read(setup.disk, &path, DIALECT.syntax) {
            Ok((_, settings)) => settings,
            Err(error) => {
                ignored.push(format!("{error:#}"));
                continue;
            }
        };
        let value = settings.value();
        let registrations = DIALECT.registrations(&settings);
        if level.is_some()
            && let Some(flaw) = validity::flaw(&value)
        {
            ignored.push(format!("Claude Code ignores all of {source}, because {flaw}"));
            continue;
        }
        if level.is_none() && value["allowManagedHooksOnly"] == true {
            effect.registered.retain(|found| found.flag == MANAGED);
            has_plugin = false;
            if registrations.is_empty() && effect.registered.is_empty() {
                effect.flaws.push((
                    format!("{source} allows only managed hooks"),
                    "ask your administrator to add the hooks there".to_owned(),
                ));
            }
        }
        for found in registrations {
            if let Some(flaw) = validity::flaw_of_ours(
                &found.fields,
                matches!(found.handler.hook, Hook::SessionStart | Hook::UserPromptSubmit),
            ) {
                effect.flaws.push((
                    format!("the {} hook {flaw}", found.handler.event),
                    format!("correct it in {source}"),
                ));
            }
            let flag = match level {
                Some(Level::User) => "",
                Some(Level::Project) => " --project",
                Some(Level::Local) => " --local",
                None => MANAGED,
            };
            let is_literal =
                found.fields["command"].as_str().is_some_and(|command| command.starts_with('\''));
            effect.registered.push(Registered {
                hook: found.handler.hook,
                program: found.program,
                is_literal,
                source: source.clone(),
                flag,
            });
        }
        if let Some(is_off) = value["disableAllHooks"].as_bool() {
            effect.switched_off_in = is_off.then_some(path);
        }
        effect.env.extend(value["env"].as_object().cloned().unwrap_or_default());
        has_plugin = enables_plugin(&value).unwrap_or(has_plugin);
    }
    // A file that is ignored does no harm while the hooks are in another.
    let has_hooks = has_plugin || !effect.registered.is_empty();
    for finding in ignored {
        if has_hooks {
            effect.remarks.push(finding);
        } else {
            effect.flaws.push((
                finding,
                "correct the file: Claude Code ignores one that it cannot read".to_owned(),
            ));
        }
    }
    if has_plugin {
        let by_plugin = |hook| Registered {
            hook,
            program: PROGRAM.into(),
            is_literal: true,
            source: PLUGIN.into(),
            flag: "",
        };
        effect.registered.extend(Hook::ALL.map(by_plugin));
    }
    effect
}

fn enables_plugin(settings: &Value) -> Option<bool> {
    let plugins = settings["enabledPlugins"].as_object()?;
    plugins.iter().find(|(name, _)| name.starts_with("klaus-hook@"))?.1.as_bool()
}

pub fn is_installed(setup: &Setup) -> bool {
    let effect = effect(setup);
    !effect.registered.is_empty() || !effect.flaws.is_empty()
}

pub fn check(setup: &Setup, checks: &mut Checks) {
    let Effect { registered, switched_off_in, flaws, remarks, env } = effect(setup);
    for (finding, fix) in flaws {
        checks.fault(TOPIC, finding, fix);
    }
    for remark in remarks {
        checks.fine("settings", remark);
    }
    let variable = |name: &str| {
        env.get(name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    for name in ["KLAUS_DISABLE", "CLAUDE_CODE_SIMPLE"] {
        if variable(name).is_some_and(|value| is_switched_on(&value)) {
            checks.fault(
                TOPIC,
                format!("{name} is set in Claude Code's settings, which switches the hooks off"),
                "remove it from their `env`",
            );
        }
    }
    if let Some(home) =
        variable("KLAUS_HOME").filter(|home| setup.env.resolve(home) != setup.env.data_home)
    {
        checks.fine(
            "settings",
            format!("hooks keep their memory in {home}; set KLAUS_HOME to that in this shell too"),
        );
    }
    let events = |test: fn(Hook, usize) -> bool| {
        let times = |hook| registered.iter().filter(|found| found.hook == hook).count();
        Hook::ALL.into_iter().filter(|&hook| test(hook, times(hook))).map(event_name).join(", ")
    };
    let missing = events(|hook, times| times == 0 && hook != Hook::SubagentStart);
    let lacks_subagents =
        !events(|hook, times| times == 0 && hook == Hook::SubagentStart).is_empty();
    let doubled = events(|_, times| times > 1);
    let mut sources: Vec<_> = registered.iter().collect();
    sources.dedup_by_key(|found| (&found.source, &found.program));
    let places = sources.iter().map(|found| &*found.source).join(" and ");

    let install =
        format!("run: klaus-hook install{}", sources.first().map_or("", |found| found.flag));
    if !missing.is_empty() {
        checks.fault(TOPIC, format!("missing from Claude Code's settings: {missing}"), install);
    } else if lacks_subagents {
        checks.fine(
            "subagents",
            format!("they get no pins without the SubagentStart hook; {install}"),
        );
    }
    if !doubled.is_empty() {
        let flag =
            sources.iter().rfind(|found| found.source != PLUGIN).map_or("", |found| found.flag);
        let command = if sources.iter().all(|found| found.source == sources[0].source) {
            "install"
        } else {
            "uninstall"
        };
        let fix = format!("keep one of each; run: klaus-hook {command}{flag}");
        checks.fault(TOPIC, format!("registered twice, in {places}: {doubled}"), fix);
    }
    if let Some(path) = switched_off_in {
        checks.fault(
            TOPIC,
            "all hooks are switched off",
            format!("remove \"disableAllHooks\" from {}", path.display()),
        );
    }
    for Registered { program, source, flag, .. } in
        sources.iter().filter(|found| !can_run(setup, found, variable("PATH")))
    {
        let fix = match program.as_str() {
            PROGRAM => format!("put the folder of {PROGRAM} on PATH"),
            _ => format!("run: klaus-hook install{flag}"),
        };
        checks.fault(TOPIC, format!("{source} runs {program}, which is not there"), fix);
    }
    let registered = if lacks_subagents { "five of the six" } else { "all six" };
    checks.otherwise_fine(TOPIC, format!("{registered} are in {places}"));
}

/// A command written by hand may start from the home or the project, which the client's shell fills
/// in.
fn can_run(
    setup: &Setup,
    Registered { program, is_literal, .. }: &Registered,
    own_path: Option<String>,
) -> bool {
    if let Some(path) = own_path
        && !program.contains('/')
    {
        return std::env::split_paths(&path)
            .any(|folder| hosts::can_run(setup.env, &folder.join(program).to_string_lossy()));
    } else if *is_literal {
        return hosts::can_run(setup.env, program);
    }
    let variables = [
        ("${HOME}", "~"),
        ("$HOME", "~"),
        ("${CLAUDE_PROJECT_DIR}", "."),
        ("$CLAUDE_PROJECT_DIR", "."),
    ];
    let expanded = variables
        .iter()
        .fold(program.to_owned(), |program, (name, value)| program.replace(name, value));
    hosts::can_run(setup.env, &expanded) || hosts::can_run(setup.env, program)
}
