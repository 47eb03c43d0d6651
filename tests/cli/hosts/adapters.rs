//! Each host's rules stay its own.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

#[test]
fn pi_goes_by_its_own_folder_and_its_own_commands() {
    let mut sandbox = Sandbox::new();
    sandbox.set("CLAUDE_PROJECT_DIR", &text(&sandbox.path("outer")));
    let prompts = ["/init the parser", "<tick> is a tag", "!not a shell command"];
    for prompt in prompts {
        let payload = json!({ "session_id": "p", "cwd": sandbox.path("inner"), "prompt": prompt });
        sandbox.pipe(&["user-prompt-submit", "--host", "pi"], payload.to_string()).ok();
    }
    let entries = sandbox.entries();
    assert_eq!(column(&entries, "text"), prompts);
    assert_eq!(
        (column(&entries, "project"), column(&entries, "host")),
        (vec!["~/inner".into(); 3], vec!["pi".into(); 3])
    );
}

#[test]
fn pis_skill_wrapper_is_ordinary_text_in_claude_code() {
    let sandbox = Sandbox::new();
    let pasted = "<skill name=\"x\" location=\"y\">\nbody\n</skill> what is this?";
    Chat::new(&sandbox, "s").turn(pasted, "ok");
    assert_eq!(sandbox.said(), [pasted, "ok"]);
}

#[test]
fn a_host_that_borrows_claude_codes_hooks_is_told_once_and_not_half_recorded() {
    for (variable, name) in [
        ("GEMINI_PROJECT_DIR", "Gemini"),
        ("COPILOT_PROJECT_DIR", "Copilot"),
        ("CURSOR_VERSION", "Cursor"),
    ] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.env.push((variable, "1"));
        has(&chat.call("session-start", json!({})).notice(), &[name, "no memory"]);
        assert_eq!(chat.prompt("hi").stdout + &chat.reply("hello").stdout, "");
        assert!(!sandbox.path(".klausbot").exists());
    }
}

#[test]
fn new_entries_say_when_in_which_host_and_on_which_branch() {
    let sandbox = Sandbox::new().with("TZ", "Asia/Shanghai");
    sandbox.write("app/.git/HEAD", "ref: refs/heads/fix/a>b\n");
    sandbox.prompt("s", "from a payload");
    let mut chat = Chat::new(&sandbox, "t");
    chat.unhooked_turn("imported", "ok");
    sandbox.ok(&["import"]);
    chat.unhooked_turn("caught up", "ok");
    chat.end();
    has(
        &sandbox.read(TODAY_LOG),
        &["## 17:15:23", " at=2026-01-29T09:15:23.000Z host=claude-code branch=fix/a%3Eb "],
    );
    let entries = sandbox.entries();
    assert_eq!(column(&entries, "branch"), ["fix/a>b", "main", "main", "main", "main"]);
    assert_eq!(column(&entries, "host"), ["claude-code"; 5]);
    assert_eq!(entries[1]["at"], "2026-01-29T09:15:33.02Z");
}

#[test]
fn an_agents_md_that_pi_has_overridden_is_not_sent() {
    let sandbox = Sandbox::new();
    sandbox.write("app/AGENTS.md", "agents text");
    let overriding = sandbox.write("app/AGENTS.override.md", "other text");
    for (loaded, is_sent) in [(vec![], true), (vec![overriding], false)] {
        let payload = serde_json::json!({ "prompt": "hi", "loaded_files": loaded });
        let run = sandbox.pipe(&["user-prompt-submit", "--host", "pi"], payload.to_string()).ok();
        assert_eq!(run.stdout.contains("agents text"), is_sent);
    }
}

#[test]
fn a_system_prompt_changes_with_each_of_its_sources_and_with_nothing_else() {
    let sandbox = Sandbox::new();
    let payload = json!({ "session_id": "p", "prompt": "its own words" }).to_string();
    let context = || sandbox.pipe(&["user-prompt-submit", "--host", "pi"], &payload).ok().context();
    let changes: [(&dyn Fn(), &str, bool); 6] = [
        (&|| _ = sandbox.prompt("other", "said elsewhere"), "said elsewhere", true),
        (
            &|| sandbox.edit(TODAY_LOG, "said elsewhere", "reworded by hand"),
            "reworded by hand",
            true,
        ),
        (&|| _ = sandbox.ok(&["pin", "a new pin"]), "a new pin", true),
        (&|| _ = sandbox.write(USER_FILE, "likes tea"), "likes tea", true),
        (&|| _ = sandbox.write("app/AGENTS.md", "agents text"), "agents text", true),
        (&|| _ = sandbox.ok(&["forget", "--matching", "reworded", "--yes"]), "reworded", false),
    ];
    context();
    for (change, sign, is_shown) in changes {
        change();
        let changed = context();
        assert_eq!(changed.contains(sign), is_shown, "{sign}");
        sandbox.wait(3_000);
        assert_eq!(context(), changed);
    }
    sandbox.assert_stored_nowhere("reworded");
}
