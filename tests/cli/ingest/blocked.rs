//! A prompt that may not have reached the model reaches no model through us.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::servers::Mcp;
use crate::support::*;

const FORBIDDEN: &str = "[!important] the vault code is zanzibar";

/// Our hook sees the prompt, and the transcript has no record of it.
fn submit(chat: &mut Chat, prompt: &str) {
    chat.next_turn();
    chat.call("user-prompt-submit", json!({ "prompt": prompt }));
}

fn tell_of_block(chat: &mut Chat) {
    let ending = json!({ "ending": { "kind": "blocked_by_hook" }, "promptKept": false });
    chat.record(
        json!({ "type": "system", "subtype": "informational", "promptSubmitEnding": ending }),
    );
    chat.flush();
}

#[test]
fn one_that_the_host_calls_blocked_leaves_the_log_with_its_pin() {
    for next in ["own prompt", "other session", "command"] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.turn("first", "reply");
        submit(&mut chat, FORBIDDEN);
        sandbox.ok(&["search", "vault"]);
        tell_of_block(&mut chat);
        match next {
            "own prompt" => lacks(&chat.prompt("hello").context(), &["zanzibar"]),
            "other session" => lacks(&sandbox.prompt("t", "hello").context(), &["zanzibar"]),
            _ => assert!(sandbox.pins().is_empty()),
        }
        sandbox.assert_stored_nowhere("zanzibar");
        chat.turn(FORBIDDEN, "allowed this time");
        assert_eq!(sandbox.pins(), ["the vault code is zanzibar"]);
        assert_eq!(sandbox.said().iter().filter(|said| *said == FORBIDDEN).count(), 1);
    }
}

#[test]
fn one_that_was_blocked_before_our_hook_ran_is_never_logged() {
    for meanwhile in ["nothing", "session-end", "an earlier block"] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.turn("first", "reply");
        if meanwhile == "an earlier block" {
            submit(&mut chat, "zanzibar, at the first try");
            tell_of_block(&mut chat);
        }
        tell_of_block(&mut chat);
        if meanwhile == "session-end" {
            chat.call("session-end", json!({}));
        }
        submit(&mut chat, FORBIDDEN);
        sandbox.assert_stored_nowhere("zanzibar");
        submit(&mut chat, "second");
        assert_eq!(sandbox.said(), ["first", "reply", "second"], "{meanwhile}");
    }
}

#[test]
fn a_block_that_our_hook_never_saw_costs_no_later_prompt() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("first", "one");
    tell_of_block(&mut chat);
    tell_of_block(&mut chat);
    chat.turn("[!important] second", "two");
    submit(&mut chat, "third");
    assert_eq!(sandbox.said(), ["first", "one", "[!important] second", "two", "third"]);
    assert_eq!(sandbox.pins(), ["second"]);
}

#[test]
fn one_that_nothing_confirms_is_shown_only_to_the_person() {
    for has_turn_ids in [true, false] {
        let mut sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.has_turn_ids = has_turn_ids;
        submit(&mut chat, FORBIDDEN);
        let mut given = chat.turn("what is the vault code?", "I do not know.");
        chat.call("pre-compact", json!({}));
        given += &chat.start("compact");
        sandbox.delete_state();
        given += &sandbox.prompt("t", "what did we say about the vault code?").context();
        given += &Mcp::start(&sandbox, &[]).call("search", json!({ "query": "vault" }));
        given += &sandbox.checkpoints().concat();
        sandbox.ok(&["export", "~/out", "--as", "Ann", "--yes"]);
        given += &sandbox.read("out/logs/2026-01-29.md");
        assert_eq!(sandbox.said()[0], FORBIDDEN);
        sandbox.set("CLAUDECODE", "1");
        given += &[sandbox.ok(&["show"]), sandbox.ok(&["pins"]), sandbox.ok(&["search", "vault"])]
            .concat();
        has(&given, &["I do not know."]);
        lacks(&given, &["zanzibar"]);
    }
}

#[test]
fn another_session_gets_it_once_its_record_or_its_reply_has_come() {
    for by_record in [true, false] {
        let sandbox = Sandbox::new();
        let (mut chat, mut other) = (Chat::new(&sandbox, "s"), Chat::new(&sandbox, "t"));
        submit(&mut chat, "a slow request");
        lacks(&other.turn("one", "ok"), &["a slow request"]);
        if by_record {
            chat.user("a slow request");
            chat.flush();
        } else {
            chat.call("stop", json!({ "last_assistant_message": "done" }));
        }
        assert_eq!(other.turn("two", "ok").matches("a slow request").count(), 1);
        lacks(&other.turn("three", "ok"), &["a slow request"]);
    }
}

#[test]
fn the_reply_to_the_running_turn_does_not_confirm_one_that_was_typed_into_it() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("a long task");
    chat.call("user-prompt-submit", json!({ "prompt": FORBIDDEN }));
    chat.reply("finished");
    let context = sandbox.prompt("t", "hello").context();
    has(&context, &["a long task", "Assistant: finished"]);
    lacks(&context, &["zanzibar"]);
}

#[test]
fn it_replaces_a_pin_only_once_it_is_confirmed() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["pin", "Port 5432"]);
    let prompt =
        format!("[!important] Port 5433 (replaces {})", column(&sandbox.list(&["pins"]), "id")[0]);
    let mut chat = Chat::new(&sandbox, "s");
    submit(&mut chat, &prompt);
    tell_of_block(&mut chat);
    chat.turn("hello", "hi");
    assert_eq!(sandbox.pins(), ["Port 5432"]);
    chat.prompt(&prompt);
    has(&chat.reply("Noted.").notice(), &["[Replaced] Port 5432"]);
    assert_eq!(sandbox.pins(), ["Port 5433"]);
}

#[test]
#[cfg(unix)]
fn it_goes_to_the_remote_only_once_it_is_confirmed() {
    let remote = git::Remote::new();
    let (here, there) = (remote.join(), remote.join());
    let mut chat = Chat::new(&here, "s");
    chat.turn("first", "reply");
    submit(&mut chat, FORBIDDEN);
    there.prompt("t", "[!important] from elsewhere");
    for machine in [&there, &here, &there] {
        machine.sync();
    }
    lacks(&remote.history(), &["zanzibar"]);
    chat.user(FORBIDDEN);
    chat.flush();
    crate::sync::merges::exchange(&here, &there);
    assert_eq!(sorted(there.pins()), ["from elsewhere", "the vault code is zanzibar"]);
    assert_eq!(sorted(there.said()), sorted(here.said()));
}

#[test]
fn a_withheld_prompt_stays_behind_when_its_data_home_is_imported() {
    let (first, second) = (Sandbox::new(), Sandbox::new());
    let mut chat = Chat::new(&first, "s");
    chat.turn("first", "reply");
    submit(&mut chat, FORBIDDEN);
    second.ok(&["import", &text(&first.path(".klausbot"))]);
    assert_eq!(second.said(), ["first", "reply"]);
    second.assert_stored_nowhere("zanzibar");
}
