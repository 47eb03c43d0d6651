//! Every turn is logged once, whatever order, repetition or absence the hooks come in.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::chat::Chat;
use crate::support::*;

/// Runs the story with and without turn ids, and then checks that nothing can add to the log.
#[track_caller]
fn logs(expected: &[&str], story: impl Fn(&mut Chat)) {
    for has_turn_ids in [true, false] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.has_turn_ids = has_turn_ids;
        story(&mut chat);
        chat.end();
        assert_eq!(sandbox.said(), expected, "with turn ids: {has_turn_ids}");
        let log = sandbox.files(".klausbot/conversations");
        sandbox.ok(&["import"]);
        sandbox.delete_state();
        sandbox.ok(&["import"]);
        chat.end();
        assert_eq!(sandbox.said(), expected, "after a replay, with turn ids: {has_turn_ids}");
        assert_eq!(sandbox.files(".klausbot/conversations"), log);
    }
}

#[test]
fn a_reply_is_logged_at_stop_though_the_transcript_lags() {
    logs(&["one", "A", "two", "B"], |chat| {
        chat.turn("one", "A");
        chat.turn("two", "B");
        assert_eq!(chat.sandbox.said().len(), 4);
    });
}

#[test]
fn a_reply_that_the_transcript_gave_first() {
    logs(&["one", "A"], |chat| {
        chat.prompt("one");
        chat.assistant("A");
        chat.flush();
        (0..2).for_each(|_| drop(chat.call("stop", json!({ "last_assistant_message": "A" }))));
    });
}

#[test]
fn esc_leaves_a_partial_reply_and_no_stop() {
    logs(&["A", "partial", "B", "reply"], |chat| {
        chat.prompt("A");
        chat.assistant("partial");
        chat.user("[Request interrupted by user]");
        chat.flush();
        chat.turn("B", "reply");
    });
}

#[test]
fn the_person_really_says_yes_twice() {
    logs(&["yes", "ok", "yes", "ok", "yes", "yes", "ok"], |chat| {
        chat.turn("yes", "ok");
        chat.turn("yes", "ok");
        assert_eq!(chat.sandbox.said().len(), 4);
        chat.prompt("yes");
        chat.turn("yes", "ok");
    });
}

#[test]
fn a_message_typed_mid_turn_with_and_without_its_hook_call() {
    logs(&["go", "heard", "unheard", "done", "at the end", "again"], |chat| {
        chat.prompt("go");
        chat.call("user-prompt-submit", json!({ "prompt": "heard" }));
        chat.tool("Bash", json!({ "command": "ls" }), false);
        chat.queued("heard");
        chat.queued("unheard");
        chat.assistant("done");
        chat.flush();
        chat.call("stop", json!({ "last_assistant_message": "done" }));
        chat.call("user-prompt-submit", json!({ "prompt": "at the end" }));
        chat.next_turn();
        chat.user("at the end");
        chat.reply("again");
    });
}

#[test]
fn a_slash_command_is_logged_as_typed() {
    logs(&["/hello   x  y", "hi"], |chat| {
        chat.call("user-prompt-submit", json!({ "prompt": "/hello   x  y" }));
        chat.user("<command-message>hello</command-message>\n<command-name>/hello</command-name>\n<command-args>x  y</command-args>");
        chat.record(
            json!({ "type": "user", "isMeta": true, "message": { "content": "Say hello to x y" } }),
        );
        chat.reply("hi");
    });
}

#[test]
fn another_stop_hook_continues_the_turn() {
    logs(&["go", "first", "second"], |chat| {
        chat.turn("go", "first");
        chat.user("Stop hook feedback:\nkeep going");
        chat.reply("second");
    });
}

#[test]
fn a_fork_repeats_nothing_even_of_a_parent_that_never_caught_up() {
    logs(&["one", "A", "two", "B"], |chat| {
        chat.turn("one", "A");
        let mut fork = chat.fork("fork");
        fork.turn("two", "B");
        fork.end();
    });
}

#[test]
fn two_sessions_that_say_the_same_at_once_are_both_logged() {
    logs(&["hi", "hi", "ok", "ok"], |chat| {
        let mut other = Chat::new(chat.sandbox, "other");
        chat.prompt("hi");
        other.prompt("hi");
        chat.reply("ok");
        other.assistant("ok");
        other.end();
    });
}

#[test]
fn a_half_written_line_waits_and_a_shrunken_transcript_is_read_again() {
    logs(&["one", "A", "two", "B", "three", "C"], |chat| {
        chat.turn("one", "A");
        chat.prompt("two");
        chat.assistant("B");
        let line = chat.unwritten.pop_back().unwrap() + "\n";
        chat.write_raw(&line[..40]);
        chat.end();
        chat.write_raw(&line[40..]);
        chat.end();
        std::fs::write(&chat.transcript, format!("not json\n{line}")).unwrap();
        chat.unhooked_turn("three", "C");
    });
}

#[test]
fn a_line_of_a_megabyte_is_read_whole() {
    let long = "x".repeat(1 << 20);
    logs(&["one", &long], |chat| chat.unhooked_turn("one", &long));
}

#[test]
fn records_written_twice_and_times_that_go_backwards() {
    logs(&["one", "A", "two", "B", "three", "C"], |chat| {
        chat.turn("one", "A");
        chat.turn("two", "B");
        chat.end();
        chat.write_raw(std::fs::read(&chat.transcript).unwrap());
        chat.sandbox.wait(-600_000);
        chat.turn("three", "C");
    });
}

#[test]
fn a_log_that_the_person_edits_between_turns() {
    logs(&["one, mended", "A, mended", "my own note", "two", "B"], |chat| {
        chat.turn("one", "A");
        chat.sandbox.edit(TODAY_LOG, "\none\n", "\none, mended\n");
        chat.sandbox.edit(TODAY_LOG, "\nA\n\n---\n\n", "\nA, mended\n\n---\nmy own note");
        chat.turn("two", "B");
    });
}

#[test]
fn an_entry_deleted_by_hand_is_not_logged_again_by_the_next_hook() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("one", "A");
    sandbox.write(TODAY_LOG, "");
    chat.turn("two", "B");
    assert_eq!(sandbox.said(), ["two", "B"]);
}

#[test]
fn a_redaction_pattern_that_comes_or_goes_doubles_nothing() {
    logs(&["ticket ACME-1 is open", "closed [redacted:custom] now"], |chat| {
        chat.prompt("ticket ACME-1 is open");
        chat.sandbox.write(CONFIG, r"redact = ['ACME-\d+']");
        chat.reply("closed ACME-1 now");
        chat.sandbox.write(CONFIG, "");
    });
}

#[test]
fn a_transcript_that_is_many_turns_late() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    for _ in 0..40 {
        chat.next_turn();
        chat.call("user-prompt-submit", json!({ "prompt": "yes" }));
        chat.user("yes");
        chat.assistant("ok");
        chat.call("stop", json!({ "last_assistant_message": "ok" }));
    }
    chat.flush_but(31);
    chat.call("stop", json!({}));
    chat.end();
    assert_eq!(sandbox.said(), ["yes", "ok"].repeat(40));
}

#[test]
fn hooks_registered_twice_log_once_and_inject_once() {
    for has_turn_ids in [true, false] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.has_turn_ids = has_turn_ids;
        let twice = |chat: &Chat, hook, fields| {
            let payload = chat.payload(fields).to_string();
            [0, 1].map(|_| start(&mut chat.command(hook), &payload)).map(|child| finish(child).ok())
        };
        let injections =
            |runs: [Run; 2]| runs.iter().filter(|run| !run.context().is_empty()).count();
        assert_eq!(injections(twice(&chat, "session-start", json!({ "source": "startup" }))), 1);
        for _ in 0..3 {
            chat.next_turn();
            assert_eq!(
                injections(twice(
                    &chat,
                    "user-prompt-submit",
                    json!({ "prompt": "[!important] yes" })
                )),
                1
            );
            chat.user("[!important] yes");
            chat.assistant("ok");
            twice(&chat, "stop", json!({ "last_assistant_message": "ok" }));
            chat.flush();
        }
        twice(&chat, "pre-compact", json!({ "trigger": "auto" }));
        assert_eq!(sandbox.said(), ["[!important] yes", "ok"].repeat(3));
        assert_eq!((sandbox.pins().len(), sandbox.checkpoints().len()), (1, 2));
    }
}

/// What becomes of one hook call.
#[derive(Clone, Debug)]
struct Mishap {
    times: usize,
    /// It comes again, or for the first time, after this many later calls.
    late_by: Option<usize>,
    lag: usize,
    loses_state: bool,
    imports: bool,
}

#[derive(Clone, Debug)]
struct Turn {
    /// The prompt, some prose before a tool call, and the reply.
    said: [&'static str; 3],
    uses_tool: bool,
    mishaps: [Mishap; 2],
    then_forks: bool,
}

fn turns() -> impl Strategy<Value = Vec<Turn>> {
    let mishap = (
        0..3_usize,
        prop::option::weighted(0.3, 1..5_usize),
        0..8_usize,
        prop::bool::weighted(0.15),
        prop::bool::weighted(0.1),
    );
    let mishap = mishap.prop_map(|(times, late_by, lag, loses_state, imports)| Mishap {
        times,
        late_by,
        lag,
        loses_state,
        imports,
    });
    let said = prop::sample::select(&["yes", "ok", "a  b", "---"][..]);
    let turn = (
        prop::array::uniform3(said),
        any::<bool>(),
        prop::array::uniform2(mishap),
        prop::bool::weighted(0.1),
    );
    prop::collection::vec(
        turn.prop_map(|(said, uses_tool, mishaps, then_forks)| Turn {
            said,
            uses_tool,
            mishaps,
            then_forks,
        }),
        1..7,
    )
}

fn suffer(
    chat: &mut Chat,
    late: &mut Vec<(usize, &'static str, Value)>,
    hook: &'static str,
    fields: Value,
    mishap: &Mishap,
) {
    chat.flush_but(mishap.lag);
    let payload = chat.payload(fields);
    for _ in 0..mishap.times {
        chat.send(hook, &payload);
        if mishap.loses_state {
            chat.sandbox.delete_state();
        }
    }
    if mishap.imports {
        chat.sandbox.ok(&["import"]);
    }
    late.iter_mut().for_each(|(calls, ..)| *calls -= 1);
    late.extract_if(.., |(calls, ..)| *calls == 0)
        .for_each(|(_, hook, payload)| drop(chat.send(hook, &payload)));
    late.extend(mishap.late_by.map(|calls| (calls, hook, payload)));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn dropped_repeated_and_late_calls_log_what_was_said(turns in turns(), has_turn_ids in prop::bool::weighted(0.75)) {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.has_turn_ids = has_turn_ids;
        let (mut said, mut late, mut any_late) = (Vec::new(), Vec::new(), false);
        for (number, Turn { said: [prompt, prose, reply], uses_tool, mut mishaps, then_forks }) in turns.into_iter().enumerate() {
            // With no turn id, nothing tells a call that is a turn late from a new one.
            mishaps.iter_mut().for_each(|mishap| mishap.late_by = mishap.late_by.filter(|_| has_turn_ids));
            chat.next_turn();
            suffer(&mut chat, &mut late, "user-prompt-submit", json!({ "prompt": prompt }), &mishaps[0]);
            chat.user(prompt);
            if uses_tool {
                chat.assistant(prose);
                chat.tool("Bash", json!({ "command": "ls" }), false);
                said.push(("assistant", prose));
            }
            chat.assistant(reply);
            said.extend([("user", prompt), ("assistant", reply)]);
            suffer(&mut chat, &mut late, "stop", json!({ "last_assistant_message": reply }), &mishaps[1]);
            // A fork knows its parent's payloads by their time, which a call or a record that is a
            // turn late upsets.
            any_late |= mishaps.iter().any(|mishap| mishap.late_by.is_some()) || !has_turn_ids && mishaps[0].lag > 0;
            if then_forks && !any_late {
                chat = chat.fork(&format!("fork-{number}"));
            }
        }
        chat.end();
        late.into_iter().for_each(|(_, hook, payload)| drop(chat.send(hook, &payload)));
        let entries = sandbox.entries();
        let logged = entries.iter().map(|entry| (entry["role"].as_str().unwrap(), entry["text"].as_str().unwrap()));
        prop_assert_eq!(sorted(logged.collect()), sorted(said), "{}", sandbox.read(TODAY_LOG));
    }
}

#[test]
fn an_import_in_another_time_zone_doubles_nothing() {
    let sandbox = Sandbox::new();
    sandbox.set_time("2026-02-01T01:00:00Z");
    let mut chat = Chat::new(&sandbox, "s");
    chat.env = vec![("TZ", "WEST8")];
    chat.turn("one", "1");
    chat.turn("two", "2");
    chat.unhooked_turn("three", "3");
    sandbox.ok(&["import"]);
    chat.end();
    assert_eq!(sandbox.said(), ["one", "1", "two", "2", "three", "3"]);
}

#[test]
fn a_stop_that_runs_days_after_its_record_doubles_nothing() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("question");
    chat.assistant("answer");
    sandbox.wait(4 * 86_400_000);
    chat.call("stop", json!({ "last_assistant_message": "answer" }));
    chat.flush();
    sandbox.delete_state();
    sandbox.ok(&["import"]);
    assert_eq!(sandbox.said(), ["question", "answer"]);
}

#[test]
fn a_paste_of_megabytes_is_logged_once_and_other_sessions_get_its_start() {
    for line_end in ["\n", " "] {
        let sandbox = Sandbox::new();
        let paste = format!(
            "look at this{}the end",
            format!("{line_end}{}", "word ".repeat(30)).repeat(9_000)
        );
        let (mut pasting, mut other) =
            (Chat::new(&sandbox, "pasting"), Chat::new(&sandbox, "other"));
        other.turn("before", "ok");
        pasting.turn(&paste, "a long one");
        has(&other.turn("after", "fine"), &["look at this", "a long one"]);
        sandbox.delete_state();
        pasting.end();
        let said = sandbox.said();
        assert!(said == ["before", "ok", &paste, "a long one", "after", "fine"], "{}", said.len());
    }
}
