//! What only one agent does, mostly in its terminal client.

use serde_json::json;

use crate::agent::*;
use crate::model::Block::*;
use crate::rig::*;
use crate::support::*;

#[test]
#[ignore = "needs npm"]
fn codex_runs_the_hooks_once_the_person_approves_them() {
    let rig = &rig_for(&[Kind::Codex], &[]);
    let config = rig.read(".codex/config.toml");
    has(&rig.ok(&["install", "--host", "codex"]), &["until you approve"]);
    assert!(rig.read(".codex/config.toml").starts_with(&config));
    has(&rig.run(&["doctor"]).stdout, &["FAULT codex: not approved"]);

    let agent = Agent { rig, kind: Kind::Codex };
    let mut screen = agent.open(&["--no-daemon"], "Hooks need review");
    screen.press("\u{1b}[B");
    screen.press("\r");
    screen.until("the approval", || rig.run(&["doctor"]).stdout.contains("ok    codex"));
    lacks(&rig.ok(&["install", "--host", "codex"]), &["approve"]);
    screen.terminal.wait_until_still();
    screen.interrupt("withdrawn");
    screen.say("[!important] kept", "First.");
    screen.say("to be rewound", "Second.");
    assert_eq!(rig.model.copies([IDENTITY]), [1]);
    for keys in [ESCAPE, ESCAPE, "\r", "", "", "\u{5}\u{15}"] {
        screen.press(keys);
    }
    screen.say("after the rewind", "Third.");
    assert_eq!(rig.model.copies([IDENTITY, "[!important] kept"]), [1, 1]);
    assert_eq!(rig.files(".codex/sessions").len(), 2);
    screen.say("/init", "Fourth.");
    assert_eq!(
        rig.said(),
        [
            "withdrawn",
            "[!important] kept",
            "First.",
            "to be rewound",
            "Second.",
            "after the rewind",
            "Third.",
            "Fourth."
        ]
    );
    drop(screen);
    agent.assert_import_adds_nothing();

    rig.edit(".codex/hooks.json", "\"timeout\": 3", "\"timeout\": 2");
    has(&rig.run(&["doctor"]).stdout, &["not approved, so Codex skips them: SessionEnd\n"]);
}

#[test]
#[ignore = "needs npm"]
fn a_codex_resume_that_compacts_gets_its_context_once() {
    let rig = &rig_for(&[Kind::Codex], &[]);
    let agent = Agent::installed(rig, Kind::Codex);
    rig.model.will_say(&[&[Overflow, Text("full")]]);
    let session = agent.begin("the task");
    agent.resume(&session, "go on with it");
    assert_eq!(rig.model.seen_by_summariser().len(), 1);
    assert_eq!(rig.model.copies([IDENTITY, "<checkpoint"]), [1, 1]);
}

#[test]
#[ignore = "needs npm"]
fn gemini_logs_what_was_typed_through_esc_files_commands_and_clear() {
    let rig = &rig_for(&[Kind::Gemini], &[]);
    let agent = Agent::installed(rig, Kind::Gemini);
    rig.write("app/notes.md", "[!important] from a file");
    rig.write("app/AGENTS.md", "agents text");
    rig.write("app/GEMINI.md", "@./AGENTS.md");
    rig.write(".gemini/commands/review.toml", "prompt = '[!important] from a command {{args}}'");
    let mut screen = agent.open(&[], "Type your message");
    screen.interrupt("withdrawn");
    screen.say("read @notes.md please", "First.");
    assert_eq!(rig.model.copies([IDENTITY, "from a file", "agents text"]), [1; 3]);
    screen.say("/review now", "Second.");
    assert_eq!(rig.model.copies([IDENTITY, "from a command now"]), [1, 1]);
    screen.enter("/clear");
    screen.until("the clearing", || !screen.terminal.screen().contains("Second."));
    screen.terminal.wait_until_still();
    screen.say("afresh", "Third.");
    assert_eq!(rig.model.copies([IDENTITY, "First."]), [1, 0]);
    assert_eq!(
        rig.said(),
        [
            "withdrawn",
            "read @notes.md please",
            "First.",
            "/review now",
            "Second.",
            "afresh",
            "Third."
        ]
    );
    assert_eq!((rig.pins().len(), rig.checkpoints().len()), (0, 2));
    drop(screen);
    agent.assert_import_adds_nothing();
}

#[test]
#[ignore = "needs npm"]
fn copilot_logs_what_was_typed_through_esc_skills_subagents_and_a_fork() {
    let rig = &rig_for(&[Kind::Copilot], &[]);
    let agent = Agent::installed(rig, Kind::Copilot);
    rig.write(
        ".copilot/skills/review/SKILL.md",
        "---\nname: review-it\ndescription: Reviews\n---\n[!important] from a skill",
    );
    let mut screen = agent.open(&["--allow-all-tools"], "❯");
    screen.interrupt("withdrawn");
    screen.say("[!important] kept", "First.");
    screen.terminal.wait_for("[Pinned] kept");
    screen.say("/review-it now", "Second.");
    screen.enter("/fork");
    screen.until("the fork", || {
        rig.files(".copilot/session-state")
            .keys()
            .filter(|path| path.ends_with("events.jsonl"))
            .count()
            == 2
    });
    screen.terminal.wait_until_still();
    screen.say("in the fork", "Third.");
    assert_eq!(rig.model.copies([IDENTITY]), [1]);
    drop(screen);

    let once = format!(
        "grep -q agent_id || test -e {0} || {{ touch {0}; echo '{{\"decision\":\"block\",\"reason\":\"[!important] from a hook\"}}'; }}",
        text(&rig.path("answered"))
    );
    rig.write(
        ".copilot/hooks/other.json",
        json!({ "version": 1, "hooks": { "Stop": [{ "type": "command", "command": once }] } })
            .to_string(),
    );
    let task = json!({ "description": "d", "prompt": "a subagent's task", "agent_type": "general-purpose", "name": "n" });
    rig.model.will_say(&[
        &[Tool("task", task)],
        &[Text("A subagent's reply.")],
        &[Text("Fourth.")],
        &[Text("Fifth.")],
    ]);
    agent.begin("delegate");
    assert_eq!(
        rig.said(),
        [
            "withdrawn",
            "[!important] kept",
            "First.",
            "/review-it now",
            "Second.",
            "in the fork",
            "Third.",
            "delegate",
            "Fourth.",
            "Fifth."
        ]
    );
    assert_eq!(rig.pins(), ["kept"]);
    agent.assert_import_adds_nothing();
}

#[test]
#[ignore = "needs npm"]
fn copilot_with_a_projects_claude_hooks_is_told_once_and_then_served_once() {
    let rig = &rig_for(&[Kind::Copilot], &[]);
    rig.ok(&["install", "--local"]);
    let agent = Agent { rig, kind: Kind::Copilot };
    let mut screen = agent.open(&[], "❯");
    screen.enter("unheard");
    screen.terminal.wait_for("klaus-hook install --host copilot");
    drop(screen);
    rig.ok(&["install", "--host", "copilot"]);
    agent.begin("hello");
    assert_eq!(
        (rig.said(), rig.model.copies([IDENTITY])),
        (vec!["hello".into(), "ok".into()], [1])
    );
}

#[test]
#[ignore = "needs npm"]
fn opencode_logs_what_was_typed_through_esc_files_commands_and_subagents() {
    let rig = &rig_for(&[Kind::OpenCode], &[]);
    let agent = Agent::installed(rig, Kind::OpenCode);
    rig.write("app/notes.md", "[!important] from a file");
    rig.write("app/CLAUDE.md", "claude text");
    rig.write(".config/opencode/commands/check.md", "[!important] from a command $ARGUMENTS");
    let task =
        json!({ "description": "d", "prompt": "a subagent's task", "subagent_type": "general" });
    rig.model.will_say(&[&[Tool("task", task)], &[Text("A subagent's reply.")], &[Text("First.")]]);
    agent.run(&["--file", "notes.md", "--"], "read \"this\" file", &[]);
    assert_eq!(rig.model.copies([IDENTITY, "from a file", "claude text"]), [1; 3]);

    let mut screen = agent.open(&[], "scripted");
    screen.interrupt("withdrawn");
    screen.say("\"a quoted phrase\"", "Second.");
    screen.say("/check now", "Third.");
    assert_eq!(rig.model.copies([IDENTITY, "from a command now"]), [1, 1]);
    assert_eq!(
        rig.said(),
        [
            "read \"this\" file",
            "First.",
            "withdrawn",
            "\"a quoted phrase\"",
            "Second.",
            "/check now",
            "Third."
        ]
    );
    assert_eq!(rig.pins().len(), 0);
    // The client still has its database open.
    agent.assert_import_adds_nothing();
}

#[test]
#[ignore = "needs npm"]
fn only_what_the_person_typed_in_pi_is_theirs() {
    for kind in [Kind::Pi, Kind::OldPi] {
        let rig = &rig_for(&[kind], &[]);
        let agent = Agent::installed(rig, kind);
        rig.write("app/notes.md", "[!important] from a file");
        rig.write(".pi/agent/prompts/review.md", "[!important] from a template $1");
        agent.run(&["@notes.md"], "read this", &[]);
        agent.run(&[], "/review now", &[]);
        has(&rig.model.seen(), &["from a template now"]);
        rig.model.will_say(&[
            &[agent.shell("pi -p 'a task' < /dev/null")],
            &[Text("helper's reply")],
            &[Text("delegated")],
        ]);
        agent.begin("delegate");
        has(&rig.model.seen(), &["helper's reply"]);
        let file = format!("@{} read this", text(&rig.path("app/notes.md")));
        assert_eq!(rig.said(), [&file, "ok", "/review now", "ok", "delegate", "delegated"]);
        agent.assert_import_adds_nothing();
        assert_eq!(rig.pins().len(), 0);

        rig.write("app/AGENTS.md", "agents text");
        agent.run(&["--no-context-files"], "hello", &[]);
        assert_eq!(rig.model.copies(["agents text", IDENTITY]), [0, 1]);
    }
}

#[test]
#[ignore = "needs npm"]
fn pis_system_prompt_stays_the_same_and_keeps_a_later_extensions_section() {
    let rig = &rig_for(&[Kind::Pi], &[]);
    let agent = Agent::installed(rig, Kind::Pi);
    crate::headless::decide_weeks_ago(rig);
    let later = "export default (pi) => pi.on('before_agent_start', (event) => { event.systemPromptOptions.sections.later = 'a later section'; });";
    rig.write(".pi/agent/extensions/z-later.ts", later);
    let session = agent.begin("hello");
    let system = rig.model.last_request()["system"].clone();
    agent.resume(&session, "send the webhooks without svix");
    assert_eq!(rig.model.last_request()["system"], system);
    assert_eq!(rig.model.copies([IDENTITY, "a later section", crate::headless::DECISION]), [1; 3]);

    agent.replace_binary(None);
    assert_eq!(agent.run(&["one"], "two", &[]).stderr.matches("memory is off").count(), 1);
}
