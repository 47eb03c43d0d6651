//! What the model holds is not sent again, and what it has lost is.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

#[test]
fn fifty_prompts_cost_one_identity_and_a_line_each() {
    let injected = |config: &str| {
        let sandbox = Sandbox::new();
        sandbox.write(CONFIG, config);
        let mut chat = Chat::new(&sandbox, "s");
        (0..50).map(|number| chat.turn(&format!("prompt {number}"), "ok")).collect::<Vec<_>>()
    };
    let (once, always) = (injected(""), injected("inject = \"always\""));
    assert_eq!(
        (once.concat().matches(IDENTITY).count(), always.concat().matches(IDENTITY).count()),
        (1, 50)
    );
    assert!(
        once[1..].iter().all(|context| context.len() <= 200 && context.contains("2026-01-29.md")),
        "{}",
        once[1]
    );
    assert!(once.concat().len() * 10 <= always.concat().len());
}

#[test]
fn a_long_path_does_not_lengthen_every_prompt() {
    let sandbox = Sandbox::new().with("KLAUS_HOME", &format!("~/{}", "long".repeat(25)));
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("one", "A");
    assert!(chat.turn("two", "B").len() <= 200);
}

#[test]
fn with_no_transcript_every_prompt_gets_everything() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "one");
    sandbox.reply("s", "A");
    has(
        &sandbox.prompt("s", "two").context(),
        &[IDENTITY, "this session] User: one", "Assistant: A"],
    );
}

#[test]
fn what_session_start_sent_counts_before_any_transcript_shows_it() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    let start =
        |chat: &Chat, source| chat.call("session-start", json!({ "source": source })).context();
    has(&start(&chat, "startup"), &[IDENTITY]);
    sandbox.write(USER_FILE, "edited");
    has(&chat.turn("one", "A"), &["edited"]);
    lacks(&chat.turn("two", "B"), &[IDENTITY, "edited"]);
    // An old client neither stores an injection nor keeps it.
    has(&start(&chat, "resume"), &[IDENTITY]);
    chat.call("pre-compact", json!({}));
    has(&chat.turn("three", "C"), &[IDENTITY]);
}

#[test]
fn a_resumed_session_gets_only_what_changed() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.start("startup");
    chat.turn("one", "A");
    sandbox.delete_state();
    sandbox.ok(&["pin", "meanwhile"]);
    let context = chat.start("resume");
    has(&context, &["meanwhile"]);
    lacks(&context, &[IDENTITY, "User: one"]);
}

#[test]
fn edits_and_removals_are_announced_once() {
    let sandbox = Sandbox::new();
    sandbox.write("app/SOUL.md", "project soul");
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("[!important] first pin", "[!important] second pin");
    let context = chat.turn("one", "A");
    has(&context, &["second pin"]);
    lacks(&context, &["first pin"]);

    let id = column(&sandbox.list(&["pins"]), "id").remove(0);
    sandbox.ok(&["unpin", &id]);
    sandbox.edit(PINS, "second pin", "reworded pin");
    sandbox.write(USER_FILE, "likes tea");
    std::fs::remove_file(sandbox.path("app/SOUL.md")).unwrap();
    let run = chat.prompt("two");
    has(
        &run.context(),
        &[
            "replaces the earlier version",
            "likes tea",
            "<removed path=",
            "SOUL.md",
            &format!("no longer pinned: id {id}"),
            "reworded pin",
        ],
    );
    lacks(&run.context(), &[IDENTITY, "first pin"]);
    has(&run.notice(), &["[Changed]", "USER.md"]);
    assert_eq!(chat.reply("B").notice(), "");
    assert!(chat.turn("three", "C").len() <= 200);

    chat.prompt("remember that I like coffee");
    sandbox.write(USER_FILE, "likes coffee");
    has(&chat.reply("noted").notice(), &["[Changed]"]);
}

#[test]
fn a_file_that_appears_in_a_long_unchanged_folder_is_found() {
    let sandbox = Sandbox::new();
    sandbox.set_time("2200-01-01T09:00:00Z");
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("one", "A");
    chat.turn("two", "B");
    sandbox.write("app/sOuL.md", "newly there");
    sandbox.write("app/TOOLS.md", "newly wanted");
    has(&chat.turn("three", "C"), &["newly there"]);
    sandbox.write(CONFIG, "extra_files = ['tools.md']");
    has(&chat.turn("four", "D"), &["newly wanted"]);
}

#[test]
fn emptying_the_pins_withdraws_them_all_in_one_line() {
    let sandbox = Sandbox::new();
    sandbox.write(PINS, (0..100).map(|number| format!("- pin {number}\n")).collect::<String>());
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("one", "A");
    sandbox.write(PINS, "- pin 7\n");
    has(&chat.turn("two", "B"), &["Only those below still apply", "- pin 7 ("]);
    lacks(&chat.turn("three", "C"), &["<pins"]);
}

#[test]
fn what_a_lost_prompt_carried_is_sent_again() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    has(&chat.prompt("escaped").context(), &[IDENTITY]);
    chat.tip = None;
    has(&chat.turn("one", "A"), &[IDENTITY]);

    sandbox.write(USER_FILE, "the edit");
    chat.next_turn();
    has(
        &chat.call("user-prompt-submit", json!({ "prompt": "blocked by another hook" })).context(),
        &["the edit"],
    );
    let context = chat.turn("two", "B");
    has(&context, &["the edit"]);
    lacks(&context, &[IDENTITY]);
}

#[test]
fn what_a_rewind_removed_returns_on_the_second_prompt_however_deep_it_went() {
    for later_turns in [1, 20] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.turn("kept turn", "A");
        let target = chat.tip.clone();
        sandbox.write(USER_FILE, "the edit");
        (0..later_turns).for_each(|_| drop(chat.turn("undone", "B")));
        chat.tip = target;
        chat.turn("after the rewind", "C");
        let context = chat.turn("second", "D");
        has(&context, &["the edit"]);
        lacks(&context, &[IDENTITY, "kept turn", "after the rewind"]);
        assert!(chat.turn("third", "E").len() <= 200);
    }
}

#[test]
fn a_long_turn_with_parallel_tool_calls_loses_track_of_nothing() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("go");
    for step in 0..60 {
        let fork = chat.assistant(&format!("step {step}"));
        chat.tool("Read", json!({}), false);
        chat.tip = Some(fork);
        chat.tool("Read", json!({}), false);
    }
    chat.reply("done");
    assert!(chat.turn("next", "ok").len() <= 200);
}

const RESTORED: [&str; 7] =
    [IDENTITY, "<pins", "a pin", "<checkpoint", "the task", "<today", "User: the task"];

#[test]
fn session_start_restores_everything_after_a_compaction_of_any_name() {
    for source in ["compact", "a-source-to-come"] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.start("startup");
        chat.turn("the task", "[!important] a pin");
        has(&chat.start(source), &RESTORED);
        chat.flush_but(1);
        assert!(chat.turn("next", "ok").len() <= 200);
        assert!(chat.turn("and next", "ok").len() <= 200);
    }
}

#[test]
fn without_session_start_the_next_prompt_restores_all_but_what_was_preserved() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("the task", "[!important] a pin");
    chat.turn("more", "ok");
    sandbox.write(USER_FILE, "preserved edit");
    chat.prompt("compacts");
    let injection = chat.tip.clone().unwrap();
    chat.boundary(&[&injection]);
    chat.reply("ok");
    let context = chat.turn("next", "ok");
    has(&context, &RESTORED);
    lacks(&context, &["preserved edit"]);
}

#[test]
fn a_parallel_sessions_turn_arrives_once_and_another_projects_never() {
    let sandbox = Sandbox::new();
    let [mut chat, mut parallel, mut foreign] =
        ["s", "parallel", "foreign"].map(|session| Chat::new(&sandbox, session));
    foreign.folder = sandbox.path("other");
    let mut all = chat.turn("own one", "own A");
    parallel.prompt("their question");
    foreign.turn("[!important] foreign", "foreign");
    all += &chat.turn("own two", "own B");
    parallel.reply("their answer");
    all += &(chat.turn("own three", "own C") + &chat.turn("own four", "own D"));
    assert_eq!(
        ["their question", "their answer", "foreign", ": own"]
            .map(|text| all.matches(text).count()),
        [1, 1, 0, 0]
    );

    (0..10).for_each(|_| drop(parallel.turn(&"q".repeat(3_000), "a")));
    let context = chat.turn("own five", "own E");
    has(&context, &["earlier entries not shown", "[clipped]"]);
    assert!(context.len() <= 1_700);
}

#[test]
fn pi_gets_everything_each_turn_in_the_same_bytes() {
    let sandbox = Sandbox::new();
    let loaded = sandbox.write("app/AGENTS.md", "pi read this");
    let pi = |hook, mut payload: serde_json::Value| {
        sandbox.wait(90_000);
        (payload["session_id"], payload["loaded_files"]) = (json!("pi"), json!([loaded]));
        sandbox.pipe(&[hook, "--host", "pi"], payload.to_string()).ok()
    };
    let first = pi("user-prompt-submit", json!({ "prompt": "one" })).context();
    let at = sandbox.now().as_millisecond();
    let call = json!({ "id": "c", "name": "bash", "arguments": { "command": "make" } });
    let messages = json!([
        { "role": "user", "timestamp": at, "content": [{ "text": "one" }] },
        { "role": "assistant", "timestamp": at, "content": [{ "text": "looking" }, call] },
        { "role": "toolResult", "timestamp": at, "toolCallId": "c", "isError": true },
        { "role": "assistant", "timestamp": at, "content": [{ "text": "A" }] },
    ]);
    (0..2).for_each(|_| drop(pi("stop", json!({ "messages": messages }))));
    assert_eq!(pi("user-prompt-submit", json!({ "prompt": "two" })).context(), first);
    has(&first, &[IDENTITY]);
    lacks(&first, &["pi read this"]);
    assert_eq!(sandbox.said(), ["one", "looking", "A", "two"]);

    pi("pre-compact", json!({}));
    let after =
        pi("user-prompt-submit", json!({ "prompt": "three", "compacted_at": sandbox.now() }))
            .context();
    has(&after, &["<checkpoint", "(failed) make", "User: one"]);
}
