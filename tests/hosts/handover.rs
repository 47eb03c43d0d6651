//! Work that was begun in Claude Code is traced, pointed to, and picked up elsewhere.

use serde_json::json;

use crate::agent::*;
use crate::model::Block::*;
use crate::rig::*;
use crate::support::*;

#[test]
#[ignore = "needs npm"]
fn codex_picks_up_by_name_what_claude_code_planned() {
    let rig = &rig_for(&[Kind::Codex], &[CURRENT]);
    rig.ok(&["install", "--host", "all"]);
    let git = |arguments: &[&str]| {
        let identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"];
        rig.client("git", &[&identity, arguments].concat(), "").ok();
    };
    git(&["checkout", "--quiet", "-b", "ann/cap-retries"]);
    let steps: String = (1..=30).map(|step| format!("{step}. Step {step} of capping.\n")).collect();
    let file = json!({ "file_path": rig.folder.join("retry.rs"), "content": CREATED });
    let open = "echo https://example.com/acme/app/pull/12 # gh pr create";
    rig.model.will_say(&[
        &[Tool("Write", file)],
        &[Tool("Bash", json!({ "command": open }))],
        &[Text("Next: step 2 of the plan.")],
    ]);
    let plan = format!("Implement the following plan:\n\n# Plan: Cap the retries\n\n{steps}");
    let session = rig.turn(&plan, &["--allowedTools", "Write,Bash"]);
    git(&["add", "retry.rs"]);
    git(&["commit", "--quiet", "--message", "By hand"]);
    git(&["checkout", "--quiet", "-b", "another"]);
    for target in ["HEAD", "retry.rs:1", "#12"] {
        assert_eq!(rig.list(&["why", target])[0]["session"], session, "{target}");
    }

    let codex = Agent { rig, kind: Kind::Codex };
    let by_id = format!("Pick up session {}", &session[..8]);
    for name in [&*by_id, "go on with the retries branch", "PR #12"] {
        codex.run(&[], name, &[]);
        has(
            &rig.model.seen(),
            &["<checkpoint", "Next: step 2", "<plan", "Step 1 of", "Step 30 of"],
        );
    }
    std::fs::remove_dir_all(rig.path(".klausbot")).unwrap();
    rig.ok(&["import"]);
    assert_eq!(rig.list(&["why", "HEAD"])[0]["session"], session);
}

#[test]
#[ignore = "needs npm"]
fn after_a_plain_install_the_model_follows_a_pointer_and_pins_with_no_dialog() {
    let rig = &Rig::bare(&[CURRENT]);
    rig.turn("the client makes its own files", &[]);
    let settings = || [SETTINGS, ".claude.json"].map(|file| rig.read(file));
    let before = settings();
    rig.ok(&["install"]);
    rig.ok(&["uninstall"]);
    assert_eq!(settings(), before);

    rig.ok(&["install"]);
    let report =
        format!("The gantry is painted. {} The primer was ochre.", "It took long. ".repeat(30));
    let log = format!("## 10:00:00\n**User:** paint the gantry\n**Assistant:** {report}\n");
    rig.write(".klausbot/conversations/2025-01-05.md", log);
    let id = rig.id_of("paint the gantry");
    rig.model.will_say(&[
        &[Tool("mcp__klaus__read", json!({ "entry": id[..8] }))],
        &[Text("[!important] Never repaint without asking.")],
    ]);
    let prompt = "no, the gantry wobbles whenever the hydraulic winch starts up";
    let result = rig.client("claude", &["-p", "--output-format", "json"], prompt).ok();
    has(&result.stdout, &[r#""permission_denials":[]"#]);
    let seen = rig.model.all_seen();
    has(&seen[1], &["<related>", &id[..8]]);
    has(&seen[1], &["<guidance", "USER.md"]);
    lacks(&seen[1], &["ochre"]);
    has(&seen[2], &["The primer was ochre."]);
    assert_eq!(rig.pins(), ["Never repaint without asking."]);
}
