//! `doctor`

use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";

#[test]
fn a_fresh_install_passes_and_shows_when_each_hook_ran() {
    let mut sandbox = Sandbox::new();
    has(
        &sandbox.run(&["doctor"]).stdout,
        &["FAULT hooks: missing", "fix: run: klaus-hook install"],
    );
    sandbox.ok(&["install"]);
    sandbox.prompt("s", "hi");
    has(
        &sandbox.ok(&["doctor"]),
        &["user-prompt-submit: last ran 2026-01-29 09:15:23", "stop: has never run", "All is well"],
    );
    sandbox.cd("");
    assert!(sandbox.list(&["doctor"]).iter().all(|check| check["ok"] == true));
}

#[track_caller]
fn finds(finding: &str, fix: &str, damage: impl Fn(&mut Sandbox)) {
    let mut sandbox = Sandbox::new();
    sandbox.ok(&["install"]);
    damage(&mut sandbox);
    let run = sandbox.run(&["doctor"]);
    assert_eq!(run.code, Some(1), "{run:#?}");
    has(&run.stdout, &["FAULT", finding, "fix: ", fix]);
}

#[test]
fn each_fault_is_named_with_its_fix() {
    finds("missing from Claude Code's settings: Stop", "klaus-hook install", |sandbox| {
        sandbox.edit(SETTINGS, " stop\"", " stpo\"")
    });
    finds("registered twice", "klaus-hook uninstall --local", |sandbox| {
        drop(sandbox.ok(&["install", "--local"]))
    });
    finds("plugin", "klaus-hook uninstall", |sandbox| {
        drop(sandbox.write(
            "app/.claude/settings.json",
            r#"{"enabledPlugins":{"klaus-hook@klaus-hook":true}}"#,
        ))
    });
    finds("switched off", "disableAllHooks", |sandbox| {
        drop(sandbox.write("app/.claude/settings.local.json", r#"{"disableAllHooks":true}"#))
    });
    finds("which is not there", "klaus-hook install", |sandbox| {
        sandbox.edit(SETTINGS, "/klaus-hook", "/gone/klaus-hook")
    });
    finds("line 1 column 2", "correct the file", |sandbox| drop(sandbox.write(SETTINGS, "{,}")));
    finds("KLAUS_DISABLE is set", "unset", |sandbox| sandbox.set("KLAUS_DISABLE", "1"));
    finds("did you mean `mode`", "config.toml", |sandbox| drop(sandbox.write(CONFIG, "mod = 1")));
    finds("TZ=Nowhere", "set TZ", |sandbox| sandbox.set("TZ", "Nowhere"));
    finds("USER.md has 50000 characters", "raise profile_budget", |sandbox| {
        drop(sandbox.write(USER_FILE, "x".repeat(50_000)))
    });
    finds("cannot write", "writable", |sandbox| {
        drop(sandbox.write(".klausbot/checkpoints", "a file"))
    });
    finds("1 hook error in the last day", "errors.log", |sandbox| {
        sandbox.prompt("s", "hi");
        sandbox.pipe(&["stop"], "old");
        sandbox.set_time("2026-02-05T09:00:00Z");
        sandbox.pipe(&["stop"], "recent");
    });
}

#[cfg(unix)]
#[test]
fn a_read_only_home_is_a_fault() {
    use crate::home::faults::{open_sandbox, set_modes, without_privilege};
    let sandbox = open_sandbox();
    sandbox.ok(&["init"]);
    set_modes(&sandbox, 0o555);
    let mut command = sandbox.command(&["doctor"]);
    without_privilege(&mut command);
    has(&finish(start(&mut command, "")).stdout, &["FAULT home: cannot write in", "chmod"]);
    set_modes(&sandbox, 0o700);
}

#[test]
fn managed_settings_that_rule_our_hooks_out_are_a_fault() {
    for (file, setting) in [
        ("managed-settings.json", "allowManagedHooksOnly"),
        ("managed-settings.d/10.json", "disableAllHooks"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.ok(&["install"]);
        sandbox.ok(&["doctor"]);
        sandbox.write(&format!("../managed/{file}"), format!(r#"{{"{setting}": true}}"#));
        let run = sandbox.run(&["doctor"]);
        assert_eq!(run.code, Some(1));
        has(&run.stdout, &["FAULT hooks", &file.replace('/', std::path::MAIN_SEPARATOR_STR)]);
    }
}
