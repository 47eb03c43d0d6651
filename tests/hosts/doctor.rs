//! `doctor` and the real client, side by side: it must fail exactly when memory does not arrive.

use serde_json::{Value, json};

use crate::rig::*;
use crate::support::*;

/// Returns whether memory arrived.
#[track_caller]
fn agree(case: &str, prepare: impl Fn(&mut Rig)) -> bool {
    let mut rig = Rig::bare(&[CURRENT]);
    prepare(&mut rig);
    rig.turn("hello", &[]);
    let (has_memory, doctor) = (rig.model.seen().contains(IDENTITY), rig.run(&["doctor"]));
    assert_eq!(doctor.code == Some(0), has_memory, "{case}:\n{}", doctor.stdout);
    has_memory
}

fn with_setting(pointer: &str, value: &Value) -> bool {
    agree(&format!("{pointer} = {value}"), |rig| {
        rig.ok(&["install"]);
        rig.edit_settings(SETTINGS, |settings| {
            *pointer.split('/').fold(settings, |inside, key| &mut inside[key]) = value.clone()
        });
    })
}

#[test]
#[ignore = "needs npm"]
fn they_agree_on_other_peoples_settings() {
    let hook = |handler: Value| json!([{ "hooks": [handler] }]);
    let fatal = [
        ("hooks/PreToolUse", hook(json!({ "type": "command" }))),
        ("hooks/PreToolUse", hook(json!({ "type": "command", "command": "true", "timeout": "5" }))),
        ("hooks/PermissionRequest", json!([{ "type": "command", "command": "true" }])),
        ("env/KLAUS_DISABLE", json!("1")),
        ("env/CLAUDE_CODE_SIMPLE", json!("1")),
        ("disableAllHooks", json!(true)),
        ("permissions/allow", json!("Bash")),
        ("permissions/defaultMode", json!("sometimes")),
        ("statusLine", json!("date")),
        ("cleanupPeriodDays", json!(0)),
    ];
    let harmless = [
        ("hooks/PostToolUse", hook(json!({ "type": "command" }))),
        ("hooks/NoSuchEvent", json!(3)),
        ("hooks/PreToolUse", hook(json!({ "type": "command", "command": "true", "colour": 1 }))),
        ("env/KLAUS_DISABLE", json!("0")),
        ("allowManagedHooksOnly", json!(true)),
    ];
    assert!(fatal.iter().all(|(pointer, value)| !with_setting(pointer, value)));
    assert!(harmless.iter().all(|(pointer, value)| with_setting(pointer, value)));
}

#[test]
#[ignore = "needs npm"]
fn they_agree_on_where_the_hooks_and_the_program_are() {
    let from_subfolder = |flag: &'static str| {
        move |rig: &mut Rig| {
            rig.link("klaus-hook", &rig.binary);
            rig.client("git", &["init", "--quiet"], "").ok();
            rig.ok(&["install", flag]);
            rig.sandbox.cd("app/src");
        }
    };
    assert!(agree("--local, from a subfolder", from_subfolder("--local")));
    agree("--project, from a subfolder", from_subfolder("--project"));
    assert!(!agree("--project, not on PATH", |rig| drop(rig.ok(&["install", "--project"]))));
    assert!(agree("$HOME in the path", |rig| {
        let program = rig.write("$HOME/klaus-hook", "");
        std::fs::copy(&rig.binary, &program).unwrap();
        rig.sandbox.binary = program;
        rig.ok(&["install"]);
    }));
    for is_installed_there in [false, true] {
        assert!(agree("--local, and a worktree", |rig| {
            crate::instructions::add_worktree(rig, "tree");
            rig.sandbox.cd(if is_installed_there { "tree" } else { "app" });
            rig.ok(&["install", "--local"]);
            rig.sandbox.cd("tree");
        }));
    }
    assert!(agree("another file is broken", |rig| {
        rig.ok(&["install"]);
        rig.write("app/.claude/settings.json", "{");
    }));
}

#[test]
#[ignore = "needs npm"]
fn the_model_sees_agents_md_once_or_never_if_it_is_excluded() {
    for (claude_md, excluded, copies) in [
        ("plain\n\n<!-- @AGENTS.md -->", "", 1),
        ("<!-- @AGENTS.md -->", "", 1),
        ("", "", 1),
        ("Read **@AGENTS.md** first", "", 1),
        ("~~~\n@AGENTS.md\n~~~", "", 1),
        ("@AGENTS.md", "**/CLAUDE.md", 1),
        ("plain", "**/AGENTS.md", 0),
    ] {
        let rig = Rig::new(&[CURRENT]);
        rig.write("app/CLAUDE.md", claude_md);
        rig.write("app/AGENTS.md", "agents text");
        rig.edit_settings(SETTINGS, |settings| {
            settings["claudeMdExcludes"] = json!(excluded.split_whitespace().collect::<Vec<_>>())
        });
        rig.turn("hello", &[]);
        assert_eq!(
            rig.model.copies(["agents text", IDENTITY]),
            [copies, 1],
            "{claude_md} {excluded}"
        );
    }
}
