//! An instruction file reaches the model once, or never if the person has told the host so.

use serde_json::json;

use crate::agent::*;
use crate::rig::*;
use crate::support::*;

pub fn add_worktree(rig: &Rig, folder: &str) {
    let identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"];
    for arguments in [
        &["init", "--quiet"][..],
        &["commit", "--quiet", "--allow-empty", "-m", "first"],
        &["worktree", "add", "--quiet", &text(&rig.path(folder))],
    ] {
        rig.client("git", &[&identity, arguments].concat(), "").ok();
    }
}

#[test]
#[ignore = "needs npm"]
fn claude_code_gets_nothing_twice_through_imports_options_or_an_inherited_variable() {
    let copies = |prepare: &dyn Fn(&mut Rig)| {
        let mut rig = Rig::new(&[CURRENT]);
        rig.ok(&["init"]);
        rig.write(USER_FILE, "user text");
        rig.write("app/AGENTS.md", "agents text");
        prepare(&mut rig);
        rig.turn("hello", &[]);
        rig.model.copies(["user text", "agents text"])
    };
    let import = "@~/.klausbot/identity/USER.md";
    assert_eq!(copies(&|rig| _ = rig.write(".claude/CLAUDE.md", import)), [1, 1]);
    for is_approved in [false, true] {
        let in_project = |rig: &mut Rig| {
            rig.write("app/CLAUDE.md", import);
            rig.write(".claude.json", json!({ "projects": { text(&rig.folder): { "hasClaudeMdExternalIncludesApproved": is_approved } } }).to_string());
        };
        assert_eq!(copies(&in_project), [1, 1], "{is_approved}");
    }
    for (mode, expected) in [("claude-md-and-agents-md", 1), ("claude-md", 1), ("managed-only", 0)]
    {
        let with_option = |rig: &mut Rig| {
            rig.write("app/CLAUDE.md", "claude text");
            rig.edit_settings(SETTINGS, |settings| settings["pluginConfigs"]["cc-plugin-agents-md@builtin"]["options"]["instructionFiles"] = json!(mode));
        };
        assert_eq!(copies(&with_option), [1, expected], "{mode}");
    }
    assert_eq!(copies(&|rig| rig.sandbox.set("AI_AGENT", "pi")), [1, 1]);
}

#[test]
#[ignore = "needs npm"]
fn claude_codes_session_is_found_in_a_folder_of_any_name() {
    for folder in ["caf\u{e9} \u{1f600}".to_owned(), ["a long name"; 20].join("/")] {
        let mut rig = Rig::bare(&[CURRENT]);
        rig.sandbox.cd(&folder);
        rig.turn("before the hooks", &[]);
        has(&rig.ok(&["pre-compact"]), &["before the hooks"]);
    }
}

#[test]
#[ignore = "needs npm"]
fn the_server_is_registered_in_the_file_that_claude_code_reads() {
    let rig = Rig::bare(&[CURRENT]);
    rig.write(".claude/.config.json", "{}");
    rig.ok(&["install", "--mcp"]);
    has(&rig.client("claude", &["mcp", "get", "klaus"], "").ok().stdout, &["User config"]);
    rig.turn("hello", &[]);
    assert_eq!(rig.model.copies(["tool of the MCP server `klaus`", "klaus-hook search"]), [1, 0]);
}

#[test]
#[ignore = "needs npm"]
fn codex_opencode_and_pi_get_each_file_as_they_would_have_it() {
    let mut rig = rig_for(&[Kind::Codex], &[]);
    std::fs::remove_dir_all(rig.path("app/.git")).unwrap();
    rig.write("app/.hg/requires", "");
    rig.write("app/AGENTS.md", "outer text");
    rig.write(
        ".codex/config.toml",
        format!("project_root_markers = ['.hg']\n{}", rig.read(".codex/config.toml")),
    );
    rig.sandbox.cd("app/src");
    Agent::installed(&rig, Kind::Codex).run(&["--skip-git-repo-check"], "hello", &[]);
    assert_eq!(rig.model.copies(["outer text", IDENTITY]), [1, 1]);

    let mut rig = rig_for(&[Kind::Pi], &[]);
    add_worktree(&rig, "app/trees/one");
    rig.write("app/AGENTS.md", "outer text");
    rig.write("app/trees/one/AGENTS.md", "inner text");
    rig.sandbox.cd("app/trees/one");
    Agent::installed(&rig, Kind::Pi).begin("hello");
    assert_eq!(rig.model.copies(["outer text", "inner text"]), [0, 1]);

    let rig = rig_for(&[Kind::OpenCode], &[]);
    rig.write("app/CLAUDE.md", "claude text");
    let agent = Agent::installed(&rig, Kind::OpenCode);
    for (value, copies) in [("false", 1), ("1", 0)] {
        agent.run(&[], "hello", &[("OPENCODE_DISABLE_CLAUDE_CODE", value)]);
        assert_eq!(rig.model.copies(["claude text", IDENTITY]), [copies, 1], "{value}");
    }
}
