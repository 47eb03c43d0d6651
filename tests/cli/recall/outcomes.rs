//! Recall says how a matter ended, quotes what answers, and is silent on wording that is a habit.

use crate::support::chat::Chat;
use crate::support::*;

/// A project with a hundred routine exchanges.
pub fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let routine = [
        ("run the tests", "All tests pass."),
        ("commit", "Committed the jobs module."),
        ("fix the lint", "It is clean."),
    ];
    session(&sandbox, "2025-12-01", &routine.repeat(34));
    sandbox
}

pub fn session(sandbox: &Sandbox, day: &str, turns: &[(&str, &str)]) {
    let now = sandbox.now().to_string();
    sandbox.set_time(&format!("{day}T10:00:00Z"));
    let mut chat = Chat::new(sandbox, &format!("of-{day}"));
    turns.iter().for_each(|(prompt, reply)| chat.unhooked_turn(prompt, reply));
    sandbox.set_time(&now);
    sandbox.ok(&["import"]);
}

pub fn recalled(sandbox: &Sandbox, prompt: &str) -> String {
    let context = sandbox.ok(&["context", "--prompt", prompt]);
    context.split_once("<recall>").map_or("", |(_, rest)| rest).to_owned()
}

pub fn related(sandbox: &Sandbox, prompt: &str) -> String {
    let context = sandbox.ok(&["context", "--prompt", prompt]);
    context
        .split(['<'])
        .find_map(|part| part.strip_prefix("related>"))
        .unwrap_or_default()
        .to_owned()
}

fn check_out(sandbox: &Sandbox, branch: &str) {
    sandbox.write("app/.git/HEAD", format!("ref: refs/heads/{branch}\n"));
}

#[test]
fn a_refusal_in_the_next_message_comes_with_what_it_refuses() {
    for refusal in [
        "no, remove this again, someone will rely on it",
        "Hmm, let's not.",
        "legal says take that out",
        "нет, верни как было",
    ] {
        let sandbox = project();
        let turns = [
            (
                "could we keep a hash of each upload?",
                "I now store a SHA-256 hash in the uploads table.",
            ),
            (refusal, "Removed."),
            ("centre the logo", "Centred."),
        ];
        session(&sandbox, "2026-01-05", &turns);
        let block = recalled(&sandbox, "did we decide to store the hash?");
        has(&block, &["SHA-256", ", later]", refusal]);
        lacks(&block, &["logo"]);
        let why =
            sandbox.ok(&["context", "--list", "--prompt", "did we decide to store the hash?"]);
        has(&why, &["added, since the person's next message refuses or corrects it"]);
    }
}

#[test]
fn a_correction_comes_last_and_a_reply_that_found_nothing_never_comes() {
    let sandbox = project();
    let question = "What is the kestrel backup retention?";
    session(&sandbox, "2026-01-02", &[("Set the kestrel backup retention to 45 days", "Done.")]);
    for (day, reply) in [
        ("05", "I have no record of that."),
        ("06", "Sorry, I couldn't find anything on the kestrel backup retention."),
        ("07", "Let me check. I don't have any information about it."),
    ] {
        session(&sandbox, &format!("2026-01-{day}"), &[(question, reply)]);
    }
    session(&sandbox, "2026-01-14", &[("Correction: kestrel should be 90 days, not 45", "Noted.")]);
    let block = recalled(&sandbox, question);
    has(&block, &["to 45 days", "90 days"]);
    lacks(&block, &["no record", "couldn't find", "any information"]);
}

#[test]
fn fillers_and_the_words_of_asking_are_no_evidence() {
    let sandbox = project();
    let long = "Take your time. The branch is as you left it, with the exporter half done, and I will not touch anything because you may want to look at it first. Say when to go on.";
    let fillers =
        ["hang on a sec", "продолжай дальше", "bear with me, doorbell", "warte kurz, Telefon"];
    session(&sandbox, "2026-01-03", &fillers.map(|filler| (filler, long)));
    fillers.iter().for_each(|filler| assert_eq!(recalled(&sandbox, filler), "", "{filler}"));

    session(&sandbox, "2026-01-04", &[("where does kestrel run?", "Kestrel runs in Frankfurt.")]);
    let askings = [
        "Refresh my memory on X from our previous sessions",
        "Quick sanity check before the standup meeting, what did we say about X",
    ];
    for (day, asking) in ["2026-01-05", "2026-01-06"].into_iter().zip(askings) {
        session(&sandbox, day, &[(&asking.replace('X', "fonts"), "Headings use Inter.")]);
        let block = recalled(&sandbox, &asking.replace('X', "kestrel"));
        has(&block, &["Frankfurt"]);
        lacks(&(block + &related(&sandbox, &asking.replace('X', "kestrel"))), &["Inter"]);
    }
}

#[test]
fn the_words_of_everyday_work_can_be_the_subject_of_a_question() {
    let sandbox = project();
    session(
        &sandbox,
        "2026-01-05",
        &[("rename jobs to tasks", "Renamed, because customers took them for vacancies.")],
    );
    has(&recalled(&sandbox, "why did we rename jobs to tasks?"), &["vacancies"]);
}

#[test]
fn a_footer_and_routine_log_lines_are_no_evidence() {
    let sandbox = project();
    let plan = |what: &str, file: &str| {
        format!(
            "Implement the following plan:\n\n# {what}\n\nShould you lack a verbatim snippet from the planning stage, such as a traceback or a generated manifest, consult the archived transcript at: /var/agent/archive/{file}.jsonl"
        )
    };
    let output = |failure: &str, second: u32| {
        format!(
            "this fails\n12:00:{second} INFO uvicorn started reloader process using watchfiles\n12:00:{second} ERROR telemetry exporter unreachable, dropping spans\n12:00:{second} INFO alembic context impl PostgresqlImpl, transactional DDL\n{failure}"
        )
    };
    let old_failure = "AssertionError: heron_quota expected 3";
    let verdict =
        "That failure is pre-existing, because the quota fixture is stale on main as well.";
    session(
        &sandbox,
        "2026-01-05",
        &[
            (&plan("Paginate the ledger with cursors", "a1"), "The ledger has cursors now."),
            (&output(old_failure, 11), verdict),
        ],
    );
    assert_eq!(recalled(&sandbox, &plan("Translate the onboarding wizard", "b2")), "");
    assert_eq!(recalled(&sandbox, &output("KeyError: 'avatar_url' in profile serializer", 42)), "");
    has(&recalled(&sandbox, &output(old_failure, 42)), &["pre-existing"]);
    has(
        &sandbox.ok(&[
            "context",
            "--prompt",
            &plan("Paginate the audit ledger with cursors too", "c3"),
        ]),
        &["<related>", "has cursors now"],
    );
}

#[test]
fn another_branch_is_named_and_its_pull_request_is_not_this_one() {
    let sandbox = project();
    let prompt = "Address coderabbit's nitpicks on the PR";
    check_out(&sandbox, "main");
    session(
        &sandbox,
        "2026-01-05",
        &[(
            prompt,
            "Coderabbit's nitpicks were two: the cursor must be closed, and the mutex is held too long, because the flush runs under it. Both are fixed, and pushed.",
        )],
    );
    lacks(&recalled(&sandbox, prompt), &["branch main"]);
    has(&recalled(&sandbox, prompt), &["mutex"]);
    check_out(&sandbox, "avatars");
    assert_eq!(recalled(&sandbox, prompt), "");
    has(&recalled(&sandbox, "why was the mutex held during the flush?"), &[", branch main]"]);
}

#[test]
fn a_list_of_rules_comes_whole_and_other_cuts_fall_between_sentences() {
    let sandbox = project();
    let rules: String = (1..=12).map(|number| format!("{number}. Rule {number} says that a parcel of class {number} is weighed again at the depot, and is labelled anew.\n")).collect();
    let filler = "The remaining modules were left exactly as they had been before. ".repeat(60);
    session(
        &sandbox,
        "2026-01-05",
        &[(
            "settle the heron tariffs",
            &format!(
                "Let me look at the code. {filler}\n\nThe heron tariffs work like this:\n{rules}\n{filler}"
            ),
        )],
    );
    let block = recalled(&sandbox, "what did we decide about the heron tariffs?");
    has(&block, &["work like this:", "1. Rule 1 ", "12. Rule 12 ", "labelled anew. …\n"]);
    lacks(&block, &["Let me look"]);
}

#[test]
fn narration_is_not_quoted_though_it_has_the_prompts_words() {
    let sandbox = project();
    sandbox.set_time("2026-01-05T10:00:00Z");
    let mut chat = Chat::new(&sandbox, "old");
    chat.user("the heron importer is slow");
    chat.assistant("Now the heron importer and its batch size:");
    chat.assistant("It committed after each row. One transaction makes it forty times faster.");
    chat.end();
    sandbox.set_time("2026-01-29T10:00:00Z");
    let block = recalled(&sandbox, "what was wrong with the heron importer batch size?");
    has(&block, &["One transaction"]);
    lacks(&block, &["Now the heron"]);
}

#[test]
fn a_forgotten_prompt_leaves_its_boundary() {
    let sandbox = project();
    let log = ".klausbot/conversations/2026-01-05.md";
    session(
        &sandbox,
        "2026-01-05",
        &[
            ("Can we drop the ledger table?", "No."),
            ("Can I delete my scratch file?", "Yes, go ahead."),
        ],
    );
    let before = sandbox.read(log);
    let id = sandbox.id_of("Can I delete my scratch file?");
    has(&sandbox.ok(&["forget", &id]), &["--exchange", "stays: Assistant: Yes, go ahead."]);
    sandbox.ok(&["forget", &id, "--yes"]);
    let losses: [&dyn Fn(); 3] = [&|| {}, &|| _ = sandbox.write(log, &before), &|| {
        sandbox.write(log, "");
        sandbox.ok(&["import"]);
    }];
    for lose in losses {
        lose();
        sandbox.delete_state();
        let block = recalled(&sandbox, "did we say that we can drop the ledger table?");
        has(&block, &["Assistant: No."]);
        lacks(&(block + &sandbox.ok(&["search", "ledger"])), &["go ahead"]);
        has(
            &sandbox.ok(&["show", "--entry", &sandbox.id_of("Yes, go ahead.")]),
            &["to a forgotten prompt"],
        );
    }
}

#[test]
fn a_prompt_that_is_forgotten_in_mid_turn_leaves_its_boundary_too() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("Can we drop the ledger table?", "No.");
    chat.prompt("Can I delete my scratch file?");
    sandbox.ok(&["forget", "--matching", "scratch", "--yes"]);
    chat.reply("Yes, go ahead.");
    assert_eq!(sandbox.list(&["show", "--entry", &sandbox.id_of("No.")]).len(), 2);
}

#[test]
fn forgetting_an_exchange_takes_its_replies_even_past_midnight() {
    for named in ["the zanzibar question", "the timbuktu answer"] {
        let sandbox = Sandbox::new();
        sandbox.set_time("2026-01-28T23:59:00Z");
        let mut chat = Chat::new(&sandbox, "s");
        chat.turn("before", "kept");
        chat.prompt("the zanzibar question");
        sandbox.prompt("another", "meanwhile");
        sandbox.set_time("2026-01-29T00:01:00Z");
        chat.reply("the timbuktu answer");
        chat.turn("after", "kept too");
        sandbox.run(&["forget", "--exchange", "ffffffff", "--yes"]).refused("no entry has the id");
        sandbox.ok(&["forget", "--exchange", &sandbox.id_of(named)[..8], "--yes"]);
        assert_eq!(sandbox.said(), ["before", "kept", "meanwhile", "after", "kept too"]);
    }
}

#[test]
fn a_hit_shows_its_answer() {
    let sandbox = Sandbox::new();
    session(&sandbox, "2026-01-05", &[("which heron queue?", "SQLite.")]);
    has(&sandbox.ok(&["search", "heron"]), &["which heron queue?", "Assistant: SQLite."]);
    assert_eq!(sandbox.list(&["search", "heron"])[0]["answer"], "SQLite.");
    has(&sandbox.prompt("s", "/klaus-hook:recall heron").context(), &["SQLite."]);
}

#[test]
fn decomposed_text_is_found_by_its_usual_spelling_and_the_reverse() {
    let spellings = [
        ("정산서", "\u{110c}\u{1165}\u{11bc}\u{1109}\u{1161}\u{11ab}\u{1109}\u{1165}"),
        ("ガイド", "カ\u{3099}イト\u{3099}"),
        ("майка", "маи\u{306}ка"),
    ];
    for (stored, typed) in spellings.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
        let sandbox = Sandbox::new();
        sandbox.prompt("s", &format!("see docs/{stored}.md"));
        assert_eq!(sandbox.list(&["search", typed]).len(), 1, "{typed}");
        assert_eq!(sandbox.list(&["search", &format!("\"{typed}\"")]).len(), 1, "{typed}");
        assert_eq!(
            sandbox.list(&["search", "--file", &format!("docs/{typed}.md")]).len(),
            1,
            "{typed}"
        );
    }
}
