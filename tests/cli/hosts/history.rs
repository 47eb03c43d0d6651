//! `import` on the other hosts' histories, above all in the forms that today's clients no longer
//! write.

use serde_json::{Value, json};

use crate::support::*;

const MORNING: i64 = 1_769_677_200_000;

fn at(second: i64) -> String {
    jiff::Timestamp::from_millisecond(MORNING + 1_000 * second).unwrap().to_string()
}

fn write_lines(sandbox: &Sandbox, path: &str, lines: &[Value]) -> String {
    text(&sandbox.write(path, lines.iter().map(|line| format!("{line}\n")).collect::<String>()))
}

#[track_caller]
fn import_twice(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let report = sandbox.ok(&[&["import"], arguments].concat());
    sandbox.delete_state();
    has(&sandbox.ok(&[&["import"], arguments].concat()), &[": 0 added"]);
    report
}

fn rollout(second: i64, kind: &str, payload: Value) -> Value {
    json!({ "timestamp": at(second), "type": kind, "payload": payload })
}

fn old_codex_turn(second: i64, began: i64, prompt: &str) -> [Value; 5] {
    let time = format!("{:012x}", MORNING + 1_000 * began);
    let turn = format!("{}-{}-7000-8000-000000000000", &time[..8], &time[8..]);
    let copy = json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": prompt }] });
    let patch = json!({ "type": "patch_apply_end", "call_id": turn, "success": true, "changes": { "old.rs": {} } });
    [
        rollout(second, "event_msg", json!({ "type": "task_started", "turn_id": turn })),
        rollout(second, "response_item", copy),
        rollout(second, "event_msg", json!({ "type": "user_message", "message": prompt })),
        rollout(second, "event_msg", patch),
        rollout(second, "event_msg", json!({ "type": "agent_message", "message": "ok" })),
    ]
}

#[test]
fn an_old_codex_fork_adds_only_its_own_turns_whichever_is_imported_first() {
    for order in [["parent", "fork"], ["fork", "parent"]] {
        let sandbox = Sandbox::new();
        let meta = |second, id| {
            [rollout(second, "session_meta", json!({ "id": id, "cwd": sandbox.folder }))]
        };
        let week = 7 * 86_400;
        write_lines(
            &sandbox,
            "parent",
            &[&meta(0, "p")[..], &old_codex_turn(1, 1, "yes"), &old_codex_turn(2, 2, "yes")]
                .concat(),
        );
        write_lines(
            &sandbox,
            "fork",
            &[
                &meta(week, "f")[..],
                &meta(week, "p"),
                &old_codex_turn(week, 1, "yes"),
                &old_codex_turn(week + 1, week + 1, "its own"),
            ]
            .concat(),
        );
        order.iter().for_each(|name| _ = import_twice(&sandbox, &[&text(&sandbox.path(name))]));
        assert_eq!(sandbox.said(), ["yes", "ok", "yes", "ok", "its own", "ok"]);
        assert_eq!(column(&sandbox.entries(), "session"), ["p", "p", "p", "p", "f", "f"]);
        assert_eq!(sandbox.list(&["search", "--file", "old.rs"]).len(), 3);
    }
}

#[test]
fn codexs_oldest_packed_and_archived_files_are_read_and_the_rest_is_counted() {
    let sandbox = Sandbox::new();
    let message = |role, text: &str| json!({ "type": "message", "role": role, "content": [{ "text": text }] });
    let oldest = [
        json!({ "id": "oldest", "timestamp": at(0), "instructions": null }),
        json!({ "record_type": "state" }),
        message("user", "<user_instructions>rules</user_instructions>"),
        message(
            "user",
            &format!(
                "<environment_context>\n<cwd>{}</cwd>\n</environment_context>",
                text(&sandbox.folder)
            ),
        ),
        message(
            "user",
            "# Context from my IDE setup:\n\na.rs\n\n## My request for Codex:\nthe oldest",
        ),
        message("assistant", "ok"),
        json!({ "type": "of_the_future" }),
    ];
    write_lines(&sandbox, ".codex/sessions/rollout-oldest.jsonl", &oldest);
    let session = |meta, prompt| {
        [&[rollout(5, "session_meta", meta)][..], &old_codex_turn(5, 5, prompt)].concat()
    };
    let plain: String = session(json!({ "id": "z", "cwd": sandbox.folder }), "packed")
        .iter()
        .map(|line| format!("{line}\n"))
        .collect();
    sandbox.write(
        ".codex/archived_sessions/rollout-z.jsonl.zst",
        ruzstd::encoding::compress_to_vec(
            plain.as_bytes(),
            ruzstd::encoding::CompressionLevel::Fastest,
        ),
    );
    write_lines(
        &sandbox,
        ".codex/sessions/rollout-sub.jsonl",
        &session(json!({ "id": "s", "source": { "subagent": "review" } }), "a task"),
    );
    write_lines(&sandbox, ".codex/sessions/notes.jsonl", &[json!({ "a": 1 })]);

    let report = import_twice(&sandbox, &["--host", "codex"]);
    has(
        &report,
        &[
            "Read 2 transcripts: 4 added",
            "1 file: of a subagent",
            "1 record: of an unknown kind",
            "not read: ",
            "notes.jsonl",
        ],
    );
    assert_eq!(sandbox.said(), ["the oldest", "ok", "packed", "ok"]);
    assert_eq!(column(&sandbox.entries(), "project"), ["~/app"; 4]);
    assert_eq!(column(&sandbox.list(&["sessions"]), "resume"), ["", "codex resume oldest"]);
}

fn gemini_message(id: &str, second: i64, role: &str, content: Value) -> Value {
    json!({ "id": id, "timestamp": at(second), "type": role, "content": content, "model": content.is_string().then_some("m").filter(|_| role == "gemini") })
}

#[test]
fn geminis_older_forms_give_each_message_once() {
    let sandbox = Sandbox::new();
    sandbox.write(".gemini/tmp/app/.project_root", text(&sandbox.folder));
    let mut header = json!({ "sessionId": "12345678-s", "projectHash": "h" });
    let first = [
        gemini_message("a", 0, "user", json!("<hook_context>ours</hook_context>\n\nfirst")),
        gemini_message("b", 1, "gemini", json!("ok")),
    ];
    let compressed = [
        gemini_message("c", 2, "user", json!([{ "text": "<state_snapshot>all</state_snapshot>" }])),
        gemini_message(
            "d",
            2,
            "gemini",
            json!([{ "text": "Got it. Thanks for the additional context!" }]),
        ),
        gemini_message("e", 2, "user", json!([{ "text": "first" }])),
    ];
    let later = [
        json!({ "$set": { "messages": compressed } }),
        gemini_message(
            "f",
            3,
            "user",
            json!([{ "text": "I ran the following shell command:\nls" }]),
        ),
        gemini_message(
            "g",
            4,
            "user",
            json!([{ "text": "see @a" }, { "text": "\n--- Content from referenced files ---" }, { "text": "body" }]),
        ),
        gemini_message("h", 5, "info", json!("a hook's message")),
    ];
    write_lines(
        &sandbox,
        ".gemini/tmp/app/chats/session-1-12345678.jsonl",
        &[&[header.clone()][..], &first, &later].concat(),
    );
    header["messages"] = json!(first);
    sandbox.write(".gemini/tmp/app/chats/session-1-12345678.json", format!("{header:#}"));
    has(
        &import_twice(&sandbox, &["--host", "gemini"]),
        &["Read 2 transcripts: 3 added, 2 already known, 0 skipped"],
    );
    assert_eq!(sandbox.said(), ["first", "ok", "see @a"]);
}

#[test]
fn a_gemini_file_that_is_rewritten_in_place_is_followed_live() {
    let sandbox = Sandbox::new();
    let (mut messages, path) = (Vec::new(), ".gemini/tmp/app/chats/session-1.json");
    sandbox.write(".gemini/tmp/app/chats/other", "");
    for turn in 0..3 {
        let call = |hook| {
            sandbox.wait(5_000);
            let payload = json!({ "session_id": "s", "transcript_path": sandbox.path(path), "prompt": "yes", "prompt_response": "ok ok" });
            sandbox.pipe(&[hook, "--host", "gemini"], payload.to_string()).ok().context()
        };
        let context = call("user-prompt-submit");
        assert_eq!(context.contains(IDENTITY), turn == 0);
        let added = format!(
            "<hook_context>{}</hook_context>",
            context.replace('<', "&lt;").replace('>', "&gt;")
        );
        messages.push(gemini_message(
            &format!("u{turn}"),
            2 * turn,
            "user",
            json!([{ "text": "yes" }, { "text": added }]),
        ));
        messages.push(gemini_message(&format!("g{turn}"), 2 * turn + 1, "gemini", json!("ok")));
        sandbox.write(
            path,
            format!("{:#}", json!({ "sessionId": "s", "projectHash": "h", "messages": messages })),
        );
        call("stop");
    }
    assert_eq!(sandbox.said(), ["yes", "ok"].repeat(3));
}

#[test]
fn an_expanded_or_interjected_prompt_stays_off_the_record_with_no_stop() {
    let mut sandbox = Sandbox::new().with("KLAUS_DISABLE", "1");
    sandbox.write(".gemini/tmp/app/.project_root", text(&sandbox.folder));
    let mut command = gemini_message("a", 0, "user", json!([{ "text": "The body." }]));
    command["displayContent"] = json!([{ "text": "/review a secret" }]);
    let kept = gemini_message("b", 9, "user", json!("on the record"));
    let chat = write_lines(
        &sandbox,
        ".gemini/tmp/app/chats/session-1.jsonl",
        &[json!({ "sessionId": "g", "projectHash": "h" }), command, kept],
    );
    let payload = json!({ "session_id": "g", "transcript_path": chat, "prompt": "The body." });
    sandbox.pipe(&["user-prompt-submit", "--host", "gemini"], payload.to_string()).ok();

    let event = |id: i64, kind, data| json!({ "id": id.to_string(), "timestamp": at(id), "type": kind, "data": data });
    let events = [
        event(
            0,
            "session.start",
            json!({ "sessionId": "c", "context": { "cwd": sandbox.folder } }),
        ),
        event(1, "user.message", json!({ "content": "a secret" })),
        event(2, "user.message", json!({ "content": "another secret", "delivery": "steering" })),
        event(3, "assistant.message", json!({ "content": "a secret reply" })),
        event(10, "user.message", json!({ "content": "also on the record" })),
        event(11, "user.message", json!({ "content": "a reminder", "source": "system" })),
        event(12, "session.task_complete", json!({ "summary": "Autopilot is done." })),
    ];
    write_lines(&sandbox, ".copilot/session-state/c/events.jsonl", &events);
    sandbox
        .pipe(
            &["user-prompt-submit", "--host", "copilot"],
            json!({ "session_id": "c", "prompt": "a secret" }).to_string(),
        )
        .ok();

    sandbox.set("KLAUS_DISABLE", "");
    import_twice(&sandbox, &["--host", "all"]);
    assert_eq!(sandbox.said(), ["on the record", "also on the record", "Autopilot is done."]);
    sandbox.assert_stored_nowhere("a secret");
}

#[test]
fn opencodes_database_is_read_and_left_as_it_is() {
    let sandbox = Sandbox::new();
    let path = sandbox.write(".local/share/opencode/opencode.db", "");
    let database = rusqlite::Connection::open(&path).unwrap();
    let tables = "PRAGMA journal_mode = WAL; CREATE TABLE session (id, parent_id, directory, permission);
        CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data);
        CREATE TABLE account (token); INSERT INTO account VALUES ('a credential');";
    database.execute_batch(tables).unwrap();
    let run = Some(r#"[{"permission":"plan_enter","action":"deny"}]"#);
    for (second, session, parent, rules) in [
        (0, "ses_run", None, run),
        (0, "ses_fork", None, run),
        (1, "ses_tui", None, None),
        (2, "ses_sub", Some("ses_run"), None),
    ] {
        database
            .execute(
                "INSERT INTO session VALUES (?, ?, ?, ?)",
                (session, parent, text(&sandbox.folder), rules),
            )
            .unwrap();
        let (info, created) =
            (json!({ "role": "user", "time": { "created": MORNING + 1_000 * second } }), second);
        database
            .execute(
                "INSERT INTO message VALUES (?1, ?1, ?2, ?3)",
                (session, created, info.to_string()),
            )
            .unwrap();
        for part in [
            json!({ "type": "text", "text": "\"two words\"" }),
            json!({ "type": "text", "text": "a file", "synthetic": true }),
            json!({ "type": "new" }),
        ] {
            database
                .execute("INSERT INTO part VALUES (?1, ?1, ?2)", (session, part.to_string()))
                .unwrap();
        }
    }
    drop(database);
    let before = sandbox.files(".local");
    has(
        &import_twice(&sandbox, &["--host", "opencode"]),
        &["Read 3 transcripts: 2 added, 1 already known", "3 records: of an unknown kind"],
    );
    has(&sandbox.ok(&["import", &text(&sandbox.path(".local"))]), &[": 0 added, 3 already known"]);
    assert_eq!(sandbox.said(), ["two words", "\"two words\""]);
    assert_eq!(sandbox.files(".local"), before);
    sandbox.assert_stored_nowhere("credential");
}

fn pi_turn(second: i64, prompt: &str) -> [Value; 2] {
    [(0, "user", prompt), (1, "assistant", "ok")].map(|(later, role, text)| {
        json!({ "type": "message", "message": { "role": role, "content": [{ "type": "text", "text": text }], "timestamp": MORNING + 1_000 * (second + later) } })
    })
}

#[test]
fn pi_turns_that_an_earlier_release_saw_are_not_doubled_and_those_that_it_hid_stay_out() {
    let sandbox = Sandbox::new();
    // The first release wrote this log for the turn at second 10.
    sandbox.write(TODAY_LOG, include_str!("../../fixtures/pi-first-release.md"));
    let header = |id| [json!({ "type": "session", "id": id, "cwd": sandbox.folder })];
    let lines = [
        &header("before")[..],
        &pi_turn(0, "before it was installed"),
        &header("s"),
        &pi_turn(10, "logged"),
        &pi_turn(20, "perhaps a secret"),
    ];
    write_lines(&sandbox, ".pi/agent/sessions/--app--/1_s.jsonl", &lines.concat());
    let upgraded = pi_turn(30, "after the upgrade");
    let messages: Vec<_> = upgraded.iter().map(|line| &line["message"]).collect();
    sandbox
        .pipe(
            &["stop", "--host", "pi"],
            json!({ "session_id": "n", "messages": messages }).to_string(),
        )
        .ok();
    write_lines(
        &sandbox,
        ".pi/agent/sessions/--app--/2_n.jsonl",
        &[&header("n")[..], &upgraded, &pi_turn(40, "its hooks failed")].concat(),
    );

    has(
        &import_twice(&sandbox, &["--host", "pi"]),
        &["Read 3 transcripts: 4 added, 2 already known", "4 messages: off the record"],
    );
    assert_eq!(
        sandbox.said(),
        [
            "before it was installed",
            "ok",
            "logged",
            "ok",
            "after the upgrade",
            "ok",
            "its hooks failed",
            "ok"
        ]
    );
}

#[test]
fn codexs_copy_of_another_agents_session_adds_only_what_was_said_in_codex() {
    let sandbox = Sandbox::new();
    let event = |payload| rollout(1, "event_msg", payload);
    let copied = [
        rollout(0, "session_meta", json!({ "id": "copy", "cwd": sandbox.folder })),
        event(json!({ "type": "task_started", "turn_id": "external-import-turn-1" })),
        event(json!({ "type": "user_message", "message": "said elsewhere" })),
        event(json!({ "type": "agent_message", "message": "answered elsewhere" })),
        event(json!({ "type": "agent_message", "message": "<EXTERNAL SESSION IMPORTED>" })),
    ];
    let path =
        write_lines(&sandbox, "copy", &[&copied[..], &old_codex_turn(5, 5, "its own")].concat());
    import_twice(&sandbox, &[&path]);
    assert_eq!(sandbox.said(), ["its own", "ok"]);
}

#[test]
fn what_the_codex_app_puts_around_a_request_or_sends_by_itself_is_not_the_persons() {
    let sandbox = Sandbox::new();
    let prompts = [
        "<in-app-browser-context source=\"ui\">\nA tab is open.\n</in-app-browser-context>\n\n## My request for Codex:\nfix the header",
        "<heartbeat>\n<automation_id>a</automation_id>\n<instructions>\n[!important] check the build\n</instructions>\n</heartbeat>",
        "# Diff comments:\n\nline 3\n\n## My request for Codex:\nmend these",
        "what does <heartbeat>x</heartbeat> mean?",
    ];
    let mut lines = vec![rollout(0, "session_meta", json!({ "id": "s", "cwd": sandbox.folder }))];
    for (second, prompt) in (1..).zip(prompts) {
        lines.push(rollout(
            second,
            "event_msg",
            json!({ "type": "user_message", "message": prompt }),
        ));
    }
    import_twice(&sandbox, &["--pins", &write_lines(&sandbox, "rollout.jsonl", &lines)]);
    let expected = ["fix the header", "mend these", prompts[3]];
    assert_eq!((sandbox.said(), sandbox.pins().len()), (expected.map(String::from).into(), 0));

    let live = Sandbox::new();
    for prompt in prompts {
        live.pipe(
            &["user-prompt-submit", "--host", "codex"],
            json!({ "session_id": "s", "prompt": prompt }).to_string(),
        )
        .ok();
    }
    assert_eq!((live.said(), live.pins().len()), (expected.map(String::from).into(), 0));
}

#[test]
fn a_transcript_that_names_no_folder_is_given_one_and_wildcards_need_no_shell() {
    let sandbox = Sandbox::new();
    let lines = [
        json!({ "sessionId": "s", "projectHash": "00" }),
        gemini_message("u", 0, "user", json!("hello")),
    ];
    write_lines(&sandbox, "old/a.jsonl", &lines);
    let pattern = text(&std::path::Path::new("~").join("old").join("*.jsonl"));
    has(&sandbox.ok(&["import", &pattern]), &["0 added", "--project FOLDER"]);
    sandbox.run(&["import", &pattern, "--project", "nowhere"]).refused("there is no folder");
    import_twice(&sandbox, &[&pattern, "--project", "."]);
    assert_eq!(column(&sandbox.entries(), "project"), ["~/app"]);
    sandbox.run(&["import", "*.db"]).refused("cannot read *.db");
}

#[test]
fn opencodes_database_is_found_under_a_channels_name_and_behind_a_link() {
    let sandbox = Sandbox::new();
    let path = sandbox.write(".local/share/opencode/opencode-stable.db", "");
    let database = rusqlite::Connection::open(&path).unwrap();
    let tables = "PRAGMA journal_mode = WAL; CREATE TABLE session (id, directory); CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data);";
    database.execute_batch(tables).unwrap();
    let info = json!({ "role": "user", "time": { "created": MORNING } }).to_string();
    database.execute("INSERT INTO session VALUES ('s', ?)", [text(&sandbox.folder)]).unwrap();
    database.execute("INSERT INTO message VALUES ('m', 's', 0, ?)", [info]).unwrap();
    database
        .execute(
            "INSERT INTO part VALUES ('p', 'm', ?)",
            [json!({ "type": "text", "text": "hello" }).to_string()],
        )
        .unwrap();
    has(&sandbox.ok(&["import", "--host", "opencode"]), &["1 added"]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(&path, sandbox.path("link.db")).unwrap();
    let other_name =
        if cfg!(unix) { text(&sandbox.path("link.db")) } else { format!(r"\\?\{}", text(&path)) };
    has(&sandbox.ok(&["import", &other_name]), &["1 already known"]);
}
