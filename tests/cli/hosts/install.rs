//! `install` and `uninstall`

use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";

fn parsed(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap()
}

fn commands(sandbox: &Sandbox, event: &str) -> Vec<String> {
    let groups = parsed(&sandbox.read(SETTINGS))["hooks"][event].as_array().unwrap().clone();
    groups.iter().flat_map(|group| column(group["hooks"].as_array().unwrap(), "command")).collect()
}

const THEIRS: &str = "{\n\t\"model\" :  \"opus\",\n\t\"n\": 1.50e3, \"s\": \"\\u00e9\",\n\t\"hooks\": {\n\t\t\"Stop\": [\n\t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"echo klaus-hook stop\"}]}\n\t\t]\n\t}\n}\n";

#[test]
fn install_only_adds_and_uninstall_gives_back_the_bytes() {
    let (crlf, bom) = (THEIRS.replace('\n', "\r\n"), format!("\u{feff}{THEIRS}"));
    let one_line = r#"{"a": 1, "hooks": {"Stop": [ ], "PreToolUse": []}, "permissions": {"allow": ["Bash(klaus-hook search:*)"]}}"#;
    for original in
        [THEIRS, &crlf, &bom, one_line, r#"{"a":[1,2],"b":{}}"#, "{}", "{ }\n", "", "\n"]
    {
        for flags in [&[][..], &["--trust-memory"]] {
            let sandbox = Sandbox::new();
            sandbox.write(SETTINGS, original);
            let install = [&["install"], flags].concat();
            sandbox.ok(&install);
            let installed = sandbox.read(SETTINGS);
            let mut kept = installed.chars();
            assert!(
                original.chars().all(|c| kept.any(|kept| kept == c)),
                "{original}\nbecame\n{installed}"
            );
            assert_eq!(commands(&sandbox, "SessionEnd").len(), 1);
            assert_eq!(installed.contains("Edit(~/.klausbot/identity/USER.md)"), !flags.is_empty());
            assert!(
                original != crlf
                    || installed.matches('\n').count() == installed.matches("\r\n").count()
            );
            assert_eq!(sandbox.read(".claude/settings.json.klaus-backup"), original);

            has(&sandbox.ok(&install), &["already"]);
            assert_eq!(sandbox.read(SETTINGS), installed);
            has(&sandbox.ok(&["uninstall"]), &["Your memory is kept in", ".klausbot"]);
            assert_eq!(
                sandbox.files(".claude").into_values().collect::<Vec<_>>(),
                [original.as_bytes()]
            );
            assert!(sandbox.path(USER_FILE).exists());
        }
    }
}

#[test]
fn uninstall_keeps_what_changed_since_and_removes_a_file_that_was_only_ours() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "--trust-memory"]);
    sandbox.ok(&["uninstall"]);
    assert!(sandbox.files(".claude").is_empty());

    sandbox.write(SETTINGS, THEIRS);
    sandbox.ok(&["install", "--trust-memory"]);
    sandbox.edit(SETTINGS, "opus", "sonnet");
    sandbox.ok(&["uninstall"]);
    assert_eq!(sandbox.read(SETTINGS), THEIRS.replace("opus", "sonnet"));
    has(&sandbox.ok(&["uninstall"]), &["are not in"]);
}

#[test]
fn settings_that_do_not_parse_are_refused_untouched() {
    let cases = [
        ("{\n  \"a\": 1,\n}", "line 3 column 1"),
        ("{\n  // note\n}", "line 2 column 3"),
        ("[]", "line 1 column 1"),
        (r#"{"hooks": []}"#, "`hooks` must be an object"),
        (r#"{"hooks": {"Stop": {}}}"#, "`hooks.Stop` must be an array"),
    ];
    for (original, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, original);
        sandbox.run(&["install"]).refused(cause);
        assert_eq!(sandbox.files("").into_values().collect::<Vec<_>>(), [original.as_bytes()]);
    }
}

#[test]
fn each_scope_has_its_file_and_the_projects_matches_the_example() {
    let sandbox = Sandbox::new().with("CLAUDE_CONFIG_DIR", "~/custom");
    has(
        &sandbox.ok(&["install", "--dry-run"]),
        &["Would write", "SessionStart", "nothing was written"],
    );
    assert!(sandbox.files("").is_empty());
    [&[][..], &["--project"], &["--local"]]
        .iter()
        .for_each(|flags| drop(sandbox.ok(&[&["install"], *flags].concat())));
    assert_eq!(
        parsed(
            &sandbox
                .read("app/.claude/settings.json")
                .replace("command -v klaus-hook >/dev/null || exit 0; ", "")
        ),
        parsed(include_str!("../../../settings.example.json"))
    );
    assert_eq!(
        sandbox.read("custom/settings.json"),
        sandbox.read("app/.claude/settings.local.json")
    );
    assert_ne!(sandbox.read("custom/settings.json"), sandbox.read("app/.claude/settings.json"));
    has(&sandbox.read("custom/settings.json"), &["mcp__klaus__search"]);
    lacks(&sandbox.read("custom/settings.json"), &["Read(", "Bash(", "mcp__klaus__pin"]);
}

#[test]
fn hooks_registered_by_hand_are_completed_and_undoubled() {
    let sandbox = Sandbox::new();
    let group = |commands: &[&str]| json!({ "hooks": commands.iter().map(|command| json!({ "type": "command", "command": command })).collect::<Vec<_>>() });
    let stop = [
        group(&["KLAUS_HOME=\"$HOME/my memory\" /old/klaus-hook stop"]),
        group(&["klaus-hook stop", "theirs"]),
    ];
    sandbox.write(SETTINGS, json!({ "hooks": { "Stop": stop } }).to_string());
    sandbox.ok(&["install"]);
    let command = commands(&sandbox, "PreCompact")[0].replace(" pre-compact", "");
    let (guard, program) = command.split_at(command.find("; ").map_or(0, |end| end + 2));
    assert_eq!(
        commands(&sandbox, "Stop"),
        [format!("{guard}KLAUS_HOME=\"$HOME/my memory\" {program} stop"), "theirs".into()]
    );
}

#[cfg(unix)]
#[test]
fn the_command_runs_from_any_folder_name_and_follows_a_move_and_a_link() {
    let mut sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path(".claude")).unwrap();
    std::os::unix::fs::symlink(
        sandbox.write("dotfiles/claude.json", THEIRS),
        sandbox.path(SETTINGS),
    )
    .unwrap();
    for folder in ["a b/it's $x", "moved \"é\" `y`!"] {
        let _ = std::fs::remove_file(sandbox.path("a b/it's $x/klaus-hook"));
        sandbox.binary = sandbox.write(&format!("{folder}/klaus-hook"), "");
        std::fs::copy(binary(), &sandbox.binary).unwrap();
        sandbox.ok(&["install"]);
        let [command] = &commands(&sandbox, "UserPromptSubmit")[..] else {
            panic!("{}", sandbox.read(SETTINGS))
        };
        has(
            &finish(start(&mut sandbox.program("/bin/sh", &["-c", command]), "{}")).ok().context(),
            &[IDENTITY],
        );
        sandbox.ok(&["doctor"]);
    }
    sandbox.ok(&["uninstall"]);
    assert!(sandbox.path(SETTINGS).is_symlink());
    assert_eq!(sandbox.read("dotfiles/claude.json"), THEIRS);
}

#[test]
fn pis_extension_is_one_file_that_names_the_binary() {
    let sandbox = Sandbox::new();
    let extension = ".pi/agent/extensions/klaus-hook.ts";
    sandbox.ok(&["install", "--host", "pi"]);
    has(
        &sandbox.read(extension),
        &["const PROGRAM: string = \"", "/klaus-hook", "before_agent_start"],
    );
    sandbox.ok(&["doctor"]);
    sandbox.ok(&["uninstall", "--host", "pi"]);
    assert!(sandbox.files(".pi").is_empty() && sandbox.files(".claude").is_empty());

    sandbox.write(extension, "someone else's");
    sandbox.run(&["install", "--host", "pi"]).refused("is not klaus-hook's extension");
}
