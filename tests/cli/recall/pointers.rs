//! Recall quotes where it is sure, and points where it is not.

use serde_json::json;

use crate::recall::outcomes::{project, recalled, related, session};
use crate::support::chat::Chat;
use crate::support::*;

fn plan(title: &str, steps: &str) -> String {
    format!(
        "Implement the following plan:\n\n# Plan: {title}\n\n{steps}\n\n\nIf you need specific details from before \
         exiting plan mode (like exact code snippets), read the full transcript at: /home/ann/.claude/projects/-home-ann-app/1.jsonl"
    )
}

#[test]
fn the_first_prompt_with_a_subject_gets_pointers_which_the_person_is_not_shown() {
    let sandbox = project();
    let turns: Vec<_> = (1..=7)
        .map(|n| (format!("paint panel {n} of the gantry"), format!("Panel {n} is painted.")))
        .collect();
    session(&sandbox, "2026-01-05", &Vec::from_iter(turns.iter().map(|(a, b)| (&**a, &**b))));
    let mut chat = Chat::new(&sandbox, "new");
    lacks(&chat.turn("Review this PR", "It is fine."), &["<related>"]);
    let run = chat.prompt("the gantry wobbles whenever the hydraulic winch starts up");
    let context = run.context();
    let lines: Vec<_> = context.lines().filter(|line| line.starts_with("- 2026-01-05 ")).collect();
    assert!((3..=5).contains(&lines.len()), "{context}");
    has(&sandbox.ok(&["show", "--entry", lines[0].split(' ').nth(2).unwrap()]), &["gantry"]);
    has(&context, &["<related>", "of the gantry → Panel", "</related>"]);
    assert_eq!((run.notice(), run.recalled()), Default::default());
    chat.reply("Tightened.");
    lacks(&chat.turn("now oil the gantry", "Oiled."), &["<related>", lines[0]]);
}

#[test]
fn what_a_turn_of_work_found_is_pointed_to_unless_it_states_a_rule() {
    for (finding, is_quoted) in [
        ("The ferrule gauge and the spigot clamp are in fittings.rs.", false),
        ("The ferrule gauge must never share the spigot clamp, because it shears.", true),
    ] {
        let sandbox = project();
        let mut chat = Chat::new(&sandbox, "old");
        chat.prompt("sort out the ferrule gauge and the spigot clamp");
        for step in ["Looking.", "Reading.", "Editing."] {
            chat.assistant(step);
        }
        chat.reply(finding);
        sandbox.set_time("2026-03-01T10:00:00Z");
        let prompt = "rename the ferrule gauge and the spigot clamp";
        assert_eq!(recalled(&sandbox, prompt).contains(finding), is_quoted);
        assert_eq!(related(&sandbox, prompt).contains("sort out the ferrule"), !is_quoted);
    }
}

#[test]
fn a_plans_frame_is_not_logged_and_recalls_nothing() {
    let sandbox = project();
    let first = plan("Cap the retries", "1. Count attempts.\n2. Give up at five.");
    Chat::new(&sandbox, "old").turn(&first, "Retries stop at five.");
    sandbox.ok(&["import"]);
    assert_eq!(sandbox.said().iter().filter(|said| said.contains("Cap the retries")).count(), 1);
    lacks(&sandbox.read(TODAY_LOG), &["Implement the following", "transcript"]);
    sandbox.set_time("2026-03-01T10:00:00Z");
    let context = Chat::new(&sandbox, "new")
        .turn(&plan("Translate the wizard", "1. Extract strings."), "Done.");
    lacks(&context, &["<recall>", "<related>"]);
}

#[test]
fn a_refusal_of_another_matter_is_no_ending() {
    let sandbox = project();
    let turns = [
        ("fix the logger comment", "The logger comment now says that it flushes on exit."),
        ("make the banner blink", "The banner blinks."),
        ("nah, roll that back", "Rolled back. The logger comment is untouched."),
    ];
    session(&sandbox, "2026-01-05", &turns);
    let block = recalled(&sandbox, "did we fix the logger comment?");
    has(&block, &["flushes on exit"]);
    lacks(&block, &["later] User: nah"]);
}

#[test]
fn a_later_rule_on_another_matter_stays_out() {
    let sandbox = project();
    let waves = "Deploy waves must never exceed three hosts, because the balancer drains slowly. The canary host always goes alone in the first wave, and each later wave waits for its health checks.";
    let windows = "Maintenance windows must always start on Sunday, because support is staffed then. Hosts are patched in the window, the balancer is told first, and no deploy runs during one.";
    session(&sandbox, "2026-01-05", &[("how big may deploy waves be?", waves)]);
    session(&sandbox, "2026-01-12", &[("when are maintenance windows?", windows)]);
    let block =
        recalled(&sandbox, "bug: the deploy waves have five hosts, and the canary is not alone");
    has(&block, &["three hosts"]);
    lacks(&block, &["Sunday"]);
}

#[test]
fn a_choice_comes_with_the_list_that_it_chooses_from() {
    let sandbox = project();
    let turns = [
        ("what could be exempt?", "Candidates:\n- pharmacies\n- libraries\n- embassies"),
        (
            "Exactly those three",
            "Noted: they are exempt from the plover surcharge, and nobody else is.",
        ),
    ];
    session(&sandbox, "2026-01-05", &turns);
    has(
        &recalled(&sandbox, "what did we decide about the plover surcharge?"),
        &["embassies", "Exactly those"],
    );
}

#[test]
fn a_short_answer_comes_when_its_question_is_put_again() {
    for (question, answer) in [
        ("Which port does staging use?", "It listens on 5433."),
        (
            "Why does the lookup return 404?",
            "The table has no record of that invoice, because the purge deletes drafts.",
        ),
    ] {
        let sandbox = project();
        session(&sandbox, "2026-01-05", &[(question, answer)]);
        has(&recalled(&sandbox, question), &[answer]);
    }
}

#[test]
fn a_way_of_asking_is_no_subject_in_any_language() {
    for asking in [
        "Do you have any recollection of our conversation on X?",
        "Hast du noch irgendeine Erinnerung an unsere Unterhaltung über X?",
        "У тебя осталось хоть какое-то представление о нашей беседе про X?",
    ] {
        let sandbox = project();
        session(
            &sandbox,
            "2026-01-04",
            &[("where does kestrel run?", "Kestrel runs in Frankfurt.")],
        );
        session(&sandbox, "2026-01-05", &[(&asking.replace('X', "fonts"), "Headings use Inter.")]);
        let prompt = asking.replace('X', "kestrel");
        let both = recalled(&sandbox, &prompt) + &related(&sandbox, &prompt);
        has(&both, &["Frankfurt"]);
        lacks(&both, &["Inter"]);
    }
}

#[test]
fn an_exchange_across_midnight_is_one() {
    let sandbox = project();
    sandbox.set_time("2026-01-05T23:59:40Z");
    let mut chat = Chat::new(&sandbox, "late");
    chat.prompt("where does the kestrel cluster run?");
    sandbox.set_time("2026-01-06T00:00:20Z");
    chat.shell("git commit -q -m x && git log --oneline -1", "3fa2b1c Move the cluster");
    chat.reply("The cluster runs in Frankfurt.");
    has(
        &Chat::new(&sandbox, "next").turn("go with that", "Yes."),
        &["<today", "kestrel", "Frankfurt"],
    );
    sandbox.set_time("2026-03-01T10:00:00Z");
    let block = recalled(&sandbox, "what did we say about the kestrel cluster?");
    has(&block, &["kestrel", "Frankfurt"]);
    assert_eq!(block.matches("[2026-").count(), 1);
    for query in ["cluster", "Frankfurt", "3fa2b1"] {
        let hits = sandbox.list(&["search", query]);
        assert_eq!((hits.len(), hits[0]["ids"].as_array().unwrap().len()), (1, 2), "{query}");
    }
    sandbox.ok(&["mute", &sandbox.id_of("The cluster runs in Frankfurt.")]);
    assert_eq!(sandbox.ok(&["mute", "--list"]).lines().count(), 1);
}

#[test]
fn the_edit_that_mended_an_error_is_named() {
    let sandbox = project();
    let error = "make: *** No rule to make target 'sprites.css', needed by 'assets'. Stop. Error: build failed";
    let mut chat = Chat::new(&sandbox, "old");
    chat.prompt("build it");
    chat.shell("make assets", &format!("Exit code 2\n{error}"));
    chat.tool("Edit", json!({ "file_path": "assets.mk" }), false);
    chat.shell("make assets", "done");
    chat.reply("Built.");
    sandbox.set_time("2026-03-01T10:00:00Z");
    has(
        &recalled(&sandbox, &format!("I get this:\n{error}")),
        &["Then edited: assets.mk", "Then worked: make assets"],
    );
}

#[test]
fn vowel_marks_do_not_count() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "أرسل الفَاتُورَةِ שָׁלוֹם");
    for word in ["الفاتورة", "שלום"] {
        assert_eq!(sandbox.list(&["search", word]).len(), 1, "{word}");
    }
}
