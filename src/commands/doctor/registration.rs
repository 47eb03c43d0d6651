//! Whether the hosts will call us: once, and at a path that exists.

use super::Checks;
use crate::commands::app::App;
use crate::commands::install::claude_code;
use crate::host::settings::PROGRAM;
use crate::host::{Hook, pi};
use crate::{platform, store};

fn can_run(app: &App, program: &str) -> bool {
    // A command written by hand may start from the home or the project, which the host's shell fills in.
    let program = ["${HOME}", "$HOME"].iter().fold(program.to_owned(), |program, home| program.replace(home, "~"));
    let program = ["${CLAUDE_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR"]
        .iter()
        .fold(program, |program, project| program.replace(project, "."));
    match program.contains('/') {
        true => app.env.user_home.expand(program).metadata().is_ok_and(|metadata| platform::is_executable(&metadata)),
        false => app.env.find_program(&program).is_some(),
    }
}

pub(super) fn check(app: &App, checks: &mut Checks) {
    const PLUGIN: &str = "the klaus-hook plugin";
    let mut paths: Vec<_> = claude_code::settings_paths(app).into_iter().zip(["", " --project", " --local"]).collect();
    // In the home folder, the project's settings are the user's.
    paths.dedup_by_key(|(path, _)| platform::real_path(path).unwrap_or_else(|_| path.clone()));
    let (mut registered, mut switched_off, mut plugin) = (Vec::new(), None, false);
    for (path, flag) in &paths {
        match claude_code::read(app, path) {
            Err(error) => checks.fault(
                "hooks",
                format!("{error:#}"),
                "correct the file: Claude Code ignores one that it cannot read",
            ),
            Ok((_, settings)) => {
                registered.extend(
                    settings
                        .registrations()
                        .into_iter()
                        .map(|found| (found.hook, found.program, path.display().to_string(), *flag)),
                );
                switched_off = settings.disables_hooks().map_or(switched_off, |off| off.then_some(path));
                plugin = settings.enables_plugin().unwrap_or(plugin);
            }
        }
    }
    registered
        .extend(Hook::ALL.into_iter().filter(|_| plugin).map(|hook| (hook, PROGRAM.to_owned(), PLUGIN.to_owned(), "")));

    let times = |hook| registered.iter().filter(|(registered, ..)| *registered == hook).count();
    let events = |test: fn(usize) -> bool| {
        Hook::ALL.into_iter().filter(|&hook| test(times(hook))).map(Hook::event).collect::<Vec<_>>().join(", ")
    };
    let mut sources: Vec<_> =
        registered.iter().map(|(_, program, source, flag)| (source.as_str(), program.as_str(), *flag)).collect();
    sources.dedup();
    let places = sources.iter().map(|(source, ..)| *source).collect::<Vec<_>>().join(" and ");

    let has_pi = pi_extension(app, checks);
    let (missing, doubled) = (events(|times| times == 0), events(|times| times > 1));
    if registered.is_empty() && has_pi {
        return checks.otherwise_fine("hooks", "not in Claude Code; `klaus-hook install` adds them");
    } else if !missing.is_empty() {
        let flag = sources.first().map_or("", |(.., flag)| flag);
        checks.fault(
            "hooks",
            format!("missing from Claude Code's settings: {missing}"),
            format!("run: klaus-hook install{flag}"),
        );
    }
    if !doubled.is_empty() {
        let last_file = sources.iter().rfind(|(source, ..)| *source != PLUGIN).map_or("", |(.., flag)| flag);
        let command = if sources.iter().all(|(source, ..)| *source == sources[0].0) { "install" } else { "uninstall" };
        checks.fault(
            "hooks",
            format!("registered twice, in {places}: {doubled}"),
            format!("keep one of each; run: klaus-hook {command}{last_file}"),
        );
    }
    if let Some(path) = switched_off {
        checks.fault(
            "hooks",
            "all hooks are switched off",
            format!("remove \"disableAllHooks\" from {}", path.display()),
        );
    }
    for (source, program, flag) in sources.iter().filter(|(_, program, _)| !can_run(app, program)) {
        let fix = if *program == PROGRAM {
            format!("put the folder of {PROGRAM} on PATH")
        } else {
            format!("run: klaus-hook install{flag}")
        };
        checks.fault("hooks", format!("{source} runs {program}, which is not there"), fix);
    }
    checks.otherwise_fine("hooks", format!("all five are in {places}"));
}

/// Returns whether the extension is installed.
fn pi_extension(app: &App, checks: &mut Checks) -> bool {
    let path = pi::extension_path(&app.env.pi_config);
    let Some(program) =
        app.home.disk.read(&path).ok().flatten().and_then(|source| pi::program_of(&store::decode(source)))
    else {
        return false;
    };
    if !can_run(app, &program) {
        checks.fault(
            "pi",
            format!("{} runs {program}, which is not there", path.display()),
            "run: klaus-hook install --host pi",
        );
    }
    checks.otherwise_fine("pi", format!("the extension is in {}", path.display()));
    true
}
