//! Each real client finds the server that `install --mcp` registered, and may call it.

use serde_json::json;

use crate::agent::*;
use crate::headless::{DECISION, decide_weeks_ago};
use crate::model::Block::*;
use crate::rig::*;
use crate::support::*;

/// Recall is off, so the decision can reach the model only through the tool.
fn prepare(rig: &Rig, host: &str) {
    rig.ok(&["install", "--mcp", "--host", host]);
    rig.write(CONFIG, "recall = false");
    decide_weeks_ago(rig);
}

fn search(tool: &'static str) -> crate::model::Block {
    Tool(tool, json!({ "query": DECISION }))
}

#[track_caller]
fn assert_found(rig: &Rig) {
    has(&rig.model.seen(), &["What matches, best first", DECISION, "`read` gives"]);
}

#[test]
#[ignore = "needs npm"]
fn claude_code_searches_without_asking_and_asks_before_it_pins() {
    let rig = &Rig::bare(&[CURRENT]);
    prepare(rig, "claude-code");
    rig.model.will_say(&[
        &[search("mcp__klaus__search")],
        &[Tool("mcp__klaus__pin", json!({ "text": "unasked" }))],
    ]);
    let result = rig.client("claude", &["-p", "--output-format", "json"], "look it up");
    assert_found(rig);
    assert_eq!(
        [0, 1].map(|at| result.field(&format!("/permission_denials/{at}/tool_name"))),
        ["mcp__klaus__pin", ""]
    );
    rig.ok(&["uninstall"]);
    rig.turn("and now", &[]);
    lacks(&rig.model.last_request()["tools"].to_string(), &["klaus"]);
}

#[test]
#[ignore = "needs npm"]
fn codex_searches_and_pins_from_its_sandbox() {
    let rig = &rig_for(&[Kind::Codex], &[]);
    prepare(rig, "codex");
    let agent = Agent { rig, kind: Kind::Codex };
    rig.model.will_say(&[
        &[agent.shell(&format!("{} pin 'by the shell'", binary()))],
        &[search("mcp__klaus.search")],
        &[Tool("mcp__klaus.pin", json!({ "text": "by the tool" }))],
    ]);
    agent.begin("look it up");
    assert_found(rig);
    assert_eq!(rig.pins(), ["by the tool"]);
}

#[test]
#[ignore = "needs npm"]
fn the_other_agents_search() {
    for (kind, tool, arguments) in [
        (Kind::Copilot, "klaus-search", &["-p"][..]),
        (Kind::Gemini, "mcp_klaus_search", &["-p"]),
        (Kind::OpenCode, "klaus_search", &["run"]),
        (Kind::Pi, "mcp__klaus__search", &["-p"]),
    ] {
        let rig = &rig_for(&[kind], &[]);
        prepare(rig, kind.name());
        rig.model.will_say(&[&[search(tool)]]);
        rig.client(kind.name(), &[arguments, &["look it up"]].concat(), "").ok();
        assert_found(rig);
    }
}
