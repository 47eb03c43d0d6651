//! `install`, `uninstall`, `doctor` and the hooks' output, for the hosts other than Claude Code.

use serde_json::{Value, json};

use crate::support::*;

const HOOK_FILES: [(&str, &str); 3] = [
    ("codex", ".codex/hooks.json"),
    ("copilot", ".copilot/hooks/klaus-hook.json"),
    ("gemini", ".gemini/settings.json"),
];

fn faults(sandbox: &Sandbox, host: &str) -> String {
    let checks: Vec<Value> =
        serde_json::from_str(&sandbox.run(&["doctor", "--json"]).stdout).unwrap();
    let own: Vec<_> =
        checks.into_iter().filter(|check| check["topic"] == host && check["ok"] == false).collect();
    column(&own, "finding").join("\n")
}

#[test]
fn install_only_adds_and_uninstall_gives_back_the_bytes() {
    let theirs = "{\r\n\t\"hooks\": {\"SessionEnd\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"echo  bye\"}]}]}\r\n}";
    let commented =
        "// a \"comment\n{ /* another */ \"url\": \"http://a/\\\"/*\" // and a third\n}\n";
    for (host, file) in HOOK_FILES {
        let originals = [
            None,
            Some(theirs),
            Some("{}"),
            Some(r#"{"version": 1}"#),
            Some(if host == "gemini" { commented } else { "" }),
        ];
        for original in originals {
            let sandbox = Sandbox::new();
            original.map(|original| sandbox.write(file, original));
            let before = sandbox.files(file.split('/').next().unwrap());
            sandbox.ok(&["install", "--host", host]);
            let installed = sandbox.read(file);
            let mut kept = installed.chars();
            assert!(
                original.unwrap_or_default().chars().all(|c| kept.any(|kept| kept == c)),
                "{installed}"
            );
            assert!(
                original != Some(theirs)
                    || installed.find("echo  bye") < installed.find("session-end")
            );
            has(&sandbox.ok(&["install", "--host", host]), &["already"]);
            assert_eq!(sandbox.read(file), installed);
            sandbox.ok(&["uninstall", "--host", host]);
            assert_eq!(
                sandbox.files(file.split('/').next().unwrap()),
                before,
                "{host}: {original:?}"
            );
        }
    }
}

#[test]
fn settings_that_do_not_parse_are_refused_with_their_line_and_stop_no_other_host() {
    for (host, file) in HOOK_FILES {
        let sandbox = Sandbox::new();
        let broken =
            if host == "gemini" { "{ // fine\n\"a\": 1,\n}" } else { "{\n\n// not allowed\n}" };
        sandbox.write(file, broken);
        sandbox.write(".pi/agent/settings.json", "{}");
        sandbox.run(&["install", "--host", host]).refused("line 3");
        sandbox.run(&["install", "--host", "all"]).refused("line 3");
        assert_eq!(sandbox.read(file), broken);
        assert!(sandbox.path(".pi/agent/extensions/klaus-hook.ts").exists());
    }
}

#[test]
fn plain_install_names_the_other_hosts_and_all_takes_them() {
    let sandbox = Sandbox::new();
    sandbox.write(".codex/config.toml", "");
    sandbox.write(".config/opencode/opencode.json", "{}");
    let before = sandbox.files("");
    let output = sandbox.ok(&["install"]);
    has(&output, &["Also found: Codex (--host codex), OpenCode (--host opencode)."]);
    has(&sandbox.ok(&["doctor"]), &["codex: Codex has no memory"]);
    has(
        &sandbox.ok(&["install", "--host", "all"]),
        &["already", "hooks.json", "approve", "plugin"],
    );
    lacks(&sandbox.ok(&["install"]), &["Also found"]);
    assert!(!sandbox.path(".gemini").exists());
    sandbox.run(&["install", "--host", "codex", "--local"]).refused("leave out");
    sandbox.ok(&["uninstall", "--host", "all"]);
    std::fs::remove_dir_all(sandbox.path(".klausbot")).unwrap();
    assert_eq!(sandbox.files(""), before);
}

#[test]
fn doctor_finds_each_hosts_usual_failures() {
    let gemini = ".gemini/settings.json";
    let failures = [
        ("codex", ".codex/hooks.json", binary(), "/gone/klaus-hook", "not there"),
        ("codex", ".codex/hooks.json", "\"Stop\"", "\"Stopped\"", "missing from"),
        (
            "codex",
            ".codex/hooks.json",
            "{\n  \"hooks\"",
            "{\"version\": 1, \"hooks\"",
            "key `version`",
        ),
        ("codex", ".codex/config.toml", "", "features.hooks = false", "switched off"),
        ("copilot", ".copilot/settings.json", "", r#"{"disableAllHooks": true}"#, "switched off"),
        ("copilot", ".copilot/hooks/klaus-hook.json", "\"version\"", "version", "line 2"),
        ("gemini", gemini, "stop --host gemini", "stop", "AfterAgent hook does not name its host"),
        ("gemini", gemini, "10000", "10", "milliseconds"),
        (
            "gemini",
            gemini,
            "{\n  \"hooks\"",
            "{\"hooksConfig\": {\"enabled\": false}, \"hooks\"",
            "switched off",
        ),
        ("gemini", ".gemini/trustedFolders.json", "TRUST_PARENT", "DO_NOT_TRUST", "does not trust"),
        (
            "opencode",
            ".config/opencode/plugins/klaus-hook.ts",
            binary(),
            "/gone/klaus-hook",
            "not there",
        ),
        ("opencode", "app/.opencode/plugins/klaus-hook.ts", "", "a copy", "twice"),
        ("pi", ".pi/agent/extensions/klaus-hook.ts", "5_000", "4_000", "another release"),
    ];
    for (host, file, from, to, finding) in failures {
        let sandbox = Sandbox::new();
        sandbox.write(
            ".gemini/trustedFolders.json",
            json!({ text(&sandbox.folder): "TRUST_PARENT" }).to_string(),
        );
        sandbox.ok(&["install", "--host", host]);
        let healthy = faults(&sandbox, host);
        assert!(
            healthy.is_empty() || host == "codex" && healthy.starts_with("not approved"),
            "{healthy}"
        );
        let from = if cfg!(windows) { from.replace('\\', "/") } else { from.to_owned() };
        if from.is_empty() {
            _ = sandbox.write(file, to)
        } else {
            sandbox.edit(file, &from, to)
        }
        has(&faults(&sandbox, host), &[finding]);
    }
}

#[test]
fn install_adopts_the_hooks_that_gemini_migrated() {
    let sandbox = Sandbox::new().with("GEMINI_CLI_TRUST_WORKSPACE", "true");
    let hooks = json!({ "BeforeAgent": [{ "hooks": [{ "type": "command", "command": "klaus-hook user-prompt-submit" }] }] });
    sandbox.write(".gemini/settings.json", json!({ "hooks": hooks }).to_string());
    sandbox.ok(&["install", "--host", "gemini"]);
    assert_eq!(sandbox.read(".gemini/settings.json").matches("user-prompt-submit").count(), 1);
    assert_eq!(faults(&sandbox, "gemini"), "");
}

#[test]
fn each_host_gets_its_context_in_the_form_and_size_that_it_takes() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["pin", "</pins> stays text"]);
    sandbox.write(".klausbot/identity/SOUL.md", "言葉😀\n".repeat(3_000));
    let prompt = |host| {
        sandbox
            .pipe(
                &["user-prompt-submit", "--host", host],
                json!({ "session_id": host, "prompt": "hi" }).to_string(),
            )
            .ok()
    };

    assert!((8_000..=10_000).contains(&prompt("codex").context().len()));
    assert_eq!(prompt("copilot").field("/additionalContext").matches("言葉😀").count(), 3_000);
    let gemini = prompt("gemini");
    assert!(gemini.stdout.is_ascii());
    let context = gemini.field("/hookSpecificOutput/additionalContext");
    assert_eq!(context.matches("言葉😀").count(), 3_000);
    // Gemini goes on to write each `<` as `&lt;`.
    assert_eq!(context.replace('<', "&lt;").matches("&lt;/pins>").count(), 1);
}

#[test]
fn codex_is_served_by_hooks_that_do_not_name_it_and_vs_code_is_told_once() {
    let sandbox = Sandbox::new();
    sandbox.hook(
        "user-prompt-submit",
        json!({ "session_id": "c", "turn_id": "t", "prompt": "/help me" }),
    );
    assert_eq!(column(&sandbox.entries(), "host"), ["codex"]);

    let payload = json!({ "session_id": "v", "prompt": "hi", "transcript_path": "/storage/GitHub.copilot-chat/transcripts/v.jsonl" });
    let told = [&[][..], &["--host", "copilot"]].map(|flags| {
        sandbox.pipe(&[&["user-prompt-submit"], flags].concat(), payload.to_string()).ok().notice()
    });
    assert!(told[0].contains("VS Code") && told[1].is_empty());
    assert_eq!(sandbox.said().len(), 1);
}

#[test]
fn a_subagents_call_logs_nothing_and_the_models_pin_is_its_own() {
    for (host, variable) in [
        ("codex", "CODEX_THREAD_ID"),
        ("copilot", "COPILOT_CLI"),
        ("gemini", "GEMINI_CLI"),
        ("opencode", "OPENCODE_PID"),
    ] {
        let sandbox = Sandbox::new().with(variable, "1");
        sandbox.ok(&["pin", "by the model"]);
        assert_eq!(column(&sandbox.list(&["pins"]), "role"), ["assistant"]);
        if ["codex", "copilot"].contains(&host) {
            let payload = json!({ "session_id": "s", "agent_id": "a", "prompt": "a task" });
            let call = || {
                sandbox
                    .pipe(&["user-prompt-submit", "--host", host], payload.to_string())
                    .ok()
                    .stdout
            };
            has(&call(), &["by the model"]);
            assert_eq!(call(), "");
            assert_eq!(sandbox.said().len(), 0);
        }
    }
}
