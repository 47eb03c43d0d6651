//! The interactive client, where the transcript lags and a person can press Esc.

use serde_json::json;

use crate::headless::*;
use crate::model::Block::*;
use crate::rig::*;
use crate::support::*;

#[test]
#[ignore = "needs npm"]
fn three_hooks_are_enough_for_the_core_loop() {
    let rig = Rig::new(&[CURRENT]).with_three_hooks();
    let mut client = rig.interactive();
    script_a_turn_with_a_tool_call(&rig);
    client.say("choose a queue");
    assert!(rig.said().contains(&"All done".to_owned()));
    assert_eq!(rig.model.copies([IDENTITY]), [1]);
    client.expecting(BOUNDARY, |client| client.enter("/compact"));
    assert_that_turn_is_remembered(&rig);
    assert_compaction_froze_a_checkpoint(&rig);

    client.say("after compaction");
    assert_eq!(rig.model.copies([IDENTITY, "<pins", "<checkpoint"]), [1, 1, 1]);
    client.enter("/clear");
    client.say("a new session");
    has(
        &rig.model.seen(),
        &[IDENTITY, "- The queue is SQLite (", "User: choose a queue", "Assistant: All done"],
    );
}

#[test]
#[ignore = "needs npm"]
fn twenty_prompts_hold_one_identity() {
    let rig = Rig::new(&[CURRENT]);
    let mut client = rig.interactive();
    (0..20).for_each(|number| client.say(&format!("prompt {number}")));
    assert_eq!(rig.model.copies([IDENTITY, "<today", "Now: "]), [1, 0, 21]);
    let seen = rig.model.seen();
    let last =
        &seen[seen.rfind("<klaus ").unwrap()..seen.rfind("</klaus>").unwrap() + "</klaus>".len()];
    assert!(last.len() <= 200, "{last}");
    assert_eq!(
        rig.said(),
        (0..20).flat_map(|number| [format!("prompt {number}"), "ok".into()]).collect::<Vec<_>>()
    );
    has(&rig.transcripts(), &["[Context] guidance, IDENTITY.md, SOUL.md, USER.md"]);
}

#[test]
#[ignore = "needs npm"]
fn an_edit_arrives_after_esc_after_a_blocked_prompt_and_after_a_rewind() {
    let rig = Rig::new(&[CURRENT]);
    rig.add_hook("UserPromptSubmit", "if grep -q forbidden; then exit 2; fi");
    let mut client = rig.interactive();
    client.say("one");

    rig.write(USER_FILE, "first edit");
    rig.model.will_say(&[&[Hold]]);
    client.submit("withdrawn");
    client.press(ESCAPE);
    client.say("two");
    assert_eq!(rig.model.copies([IDENTITY, "first edit"]), [1, 1]);

    rig.write(USER_FILE, "second edit");
    client.expecting("blocked by hook", |client| client.enter("forbidden"));
    client.say("three");
    assert_eq!(rig.model.copies([IDENTITY, "second edit"]), [1, 1]);

    client.enter("/rewind");
    client.terminal.wait_for("Rewind");
    ["\u{1b}[A", "\r"].iter().for_each(|keys| client.press(keys));
    client.terminal.wait_for("Restore conversation");
    client.press("\r");
    client.say("four");
    assert_eq!(rig.model.copies(["second edit"]), [0]);
    client.say("five");
    assert_eq!(rig.model.copies([IDENTITY, "first edit", "second edit"]), [1, 1, 1]);
    assert_eq!(
        rig.said(),
        ["one", "ok", "withdrawn", "two", "ok", "three", "ok", "four", "ok", "five", "ok"]
    );
}

#[test]
#[ignore = "needs npm"]
fn everything_is_back_after_each_kind_of_compaction_and_after_clear() {
    let rig = Rig::new(&[CURRENT]);
    let mut client = rig.interactive();
    let restored = [IDENTITY, "- keep this (", "<checkpoint", "First request:\n- the task"];
    client.say("the task");
    client.say("[!important] keep this");
    client.expecting(BOUNDARY, |client| client.enter("/compact"));
    client.say("after the manual one");
    assert_eq!(rig.model.copies(restored), [1; 4]);

    rig.model.will_say(&[&[Overflow, Text("full")]]);
    client.say("fills the window");
    client.say("compacts within its turn");
    assert_eq!((rig.model.seen_by_summariser().len(), rig.model.copies(restored)), (2, [1; 4]));
    client.say("and once more");
    assert_eq!(rig.model.copies(restored), [1; 4]);

    client.enter("/clear");
    client.say("cleared");
    assert_eq!(
        rig.model.copies([IDENTITY, "- keep this (", "<recent>", "User: and once more"]),
        [1, 1, 1, 0]
    );
}

#[test]
#[ignore = "needs npm"]
fn partial_replies_and_queued_messages_are_logged_once() {
    let rig = Rig::new(&[CURRENT]);
    let mut client = rig.interactive();
    rig.model.will_say(&[&[Text("a partial reply"), Hold]]);
    client.submit("interrupted");
    client.terminal.wait_for("a partial reply");
    client.expecting("Request interrupted", |client| client.press(ESCAPE));

    let enqueued = r#""operation":"enqueue""#;
    rig.model
        .will_say(&[&[Hold, Tool("Bash", json!({ "command": "ls" }))], &[Text("after the tool")]]);
    client.submit("uses a tool");
    client.expecting(enqueued, |client| client.enter("typed before the tool"));
    client.expecting(TURN_END, |_| rig.model.release());

    rig.model.will_say(&[&[Hold, Text("slow reply")], &[Text("last reply")]]);
    client.submit("slow");
    client.expecting(enqueued, |client| client.enter("typed at the end"));
    rig.model.release();
    client.until("the last reply", || rig.transcripts().matches(TURN_END).count() == 3);
    let said = [
        "interrupted",
        "a partial reply",
        "uses a tool",
        "typed before the tool",
        "after the tool",
        "slow",
        "typed at the end",
        "slow reply",
        "last reply",
    ];
    assert_eq!(rig.said(), said);
    rig.delete_state();
    has(&rig.ok(&["import"]), &[": 0 added, 9 already known"]);
}

#[test]
#[ignore = "needs npm"]
fn decisions_in_the_clients_dialogs_are_logged_once() {
    let rig = Rig::bare(&[CURRENT]);
    rig.ok(&["install"]);
    let options = json!([{ "label": "Postgres", "description": "a" }, { "label": "SQLite", "description": "b" }]);
    let question = json!({ "questions": [{ "question": "Which store?", "header": "Store", "multiSelect": false, "options": options }] });
    rig.model.will_say(&[
        &[Tool("AskUserQuestion", question)],
        &[Tool("Bash", json!({ "command": "touch a" }))],
        &[Text("Left alone")],
    ]);
    let mut client = rig.interactive();
    client.expecting(TURN_END, |client| {
        client.submit("choose");
        client.terminal.wait_for("2. SQLite");
        client.press("");
        client.press("\r");
        client.terminal.wait_for("Do you want to proceed?");
        client.press("");
        while !client.terminal.screen().lines().any(|row| row.contains('❯') && row.contains(". No"))
        {
            client.press("\u{1b}[B");
        }
        ["\t", "never touch a", "\r"].iter().for_each(|keys| client.press(keys));
    });
    client.say("/plan move the queue");
    let expected = [
        "choose",
        "Q: Which store?\nA: Postgres",
        "never touch a",
        "Left alone",
        "/plan move the queue",
        "ok",
    ];
    assert_eq!(rig.said(), expected);
    std::fs::remove_dir_all(rig.path(".klausbot")).unwrap();
    client.until("the import", || rig.run(&["import"]).code == Some(0) && rig.said() == expected);
}
