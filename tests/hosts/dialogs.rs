//! What the person answers in an agent's dialog is logged as a decision.

use serde_json::json;

use crate::agent::*;
use crate::model::Block::{self, *};
use crate::support::*;

const QUESTION: &str = "Which store shall we use?";

fn first_choice_is_logged(kind: Kind, flags: &[&str], ready: &str, dialog: Block) {
    let rig = &rig_for(&[kind], &[]);
    let agent = Agent::installed(rig, kind);
    let mut screen = agent.open(flags, ready);
    rig.model.will_say(&[&[dialog], &[Text("Noted.")]]);
    screen.enter("ask me");
    screen.terminal.wait_for("Postgres");
    screen.terminal.wait_until_still();
    screen.press("\r");
    screen.until("the reply", || rig.said().contains(&"Noted.".to_owned()));
    drop(screen);
    let answer = format!("Q: {QUESTION}\nA: SQLite");
    assert_eq!(sorted(rig.said()), ["Noted.", &answer, "ask me"]);
    assert_eq!(sorted(column(&rig.entries(), "kind")), ["", "", "answer"]);
    agent.assert_import_adds_nothing();
}

fn questions(tool: &'static str, more: serde_json::Value) -> Block {
    let options =
        ["SQLite", "Postgres"].map(|label| json!({ "label": label, "description": "a store" }));
    Tool(
        tool,
        json!({ "questions": [chat::merged(json!({ "question": QUESTION, "header": "Store", "options": options }), more)] }),
    )
}

#[test]
#[ignore = "needs npm"]
fn in_codex() {
    let flags = ["--no-daemon", UNAPPROVED, "--enable", "default_mode_request_user_input"];
    first_choice_is_logged(
        Kind::Codex,
        &flags,
        "›",
        questions("request_user_input", json!({ "id": "store" })),
    );
}

#[test]
#[ignore = "needs npm"]
fn in_copilot() {
    let dialog = Tool(
        "ask_user",
        json!({ "message": QUESTION, "requestedSchema": { "properties": { "store": { "type": "string", "enum": ["SQLite", "Postgres"] } } } }),
    );
    first_choice_is_logged(Kind::Copilot, &[], "❯", dialog);
}

#[test]
#[ignore = "needs npm"]
fn in_gemini() {
    first_choice_is_logged(
        Kind::Gemini,
        &[],
        "Type your message",
        questions("ask_user", json!({ "type": "choice" })),
    );
}

#[test]
#[ignore = "needs npm"]
fn in_opencode() {
    first_choice_is_logged(Kind::OpenCode, &[], "scripted", questions("question", json!({})));
}
