//! How often recall speaks when it should, and when it should not, on the invented histories in
//! `tests/fixtures/recall`. They are model-written and model-labelled.
//!
//! `cargo test --test cli recall_quality -- --nocapture` prints the figures and the mistakes.

use std::collections::HashMap;

use crate::support::chat::Chat;
use crate::support::*;

const PROJECTS: [(&str, &str); 4] = [
    ("clinic", include_str!("../../fixtures/recall/clinic.txt")),
    ("harbor", include_str!("../../fixtures/recall/harbor.txt")),
    ("earshot", include_str!("../../fixtures/recall/earshot.txt")),
    ("first-week", include_str!("../../fixtures/recall/first-week.txt")),
];

const ROUTINE: [(&str, &str); 8] = [
    ("run the tests", "All tests pass."),
    ("fix the lint errors", "Fixed three findings, and the linter is clean."),
    ("commit and push", "Committed and pushed to the branch."),
    ("show me the diff", "Two files changed, with 31 insertions and 8 deletions."),
    ("update the readme", "Updated the setup section of the README."),
    ("that didn't work, try again", "The import was in the wrong file. It builds now."),
    ("add a test for that", "Added a test for the error case, and it passes."),
    ("thanks", "You're welcome."),
];

const NARRATION: &str = "Let me look at how this is done at the moment. I'll start with the code that calls it, then check the \
    tests and the configuration, so that I don't change something that other parts depend on.";
const CLOSING: &str = "\n\nI ran the tests afterwards and they pass. The change is small, and nothing else needed to move. If you \
    want, I can also update the documentation and open a pull request, or leave it on this branch for you to review first.";

/// Writes the project's sessions as transcripts, and returns the reply of each named exchange.
fn write_history(sandbox: &Sandbox, project: &str, fixture: &str) -> HashMap<String, String> {
    let mut replies = HashMap::new();
    for (number, session) in fixture.split("\n? ").next().unwrap().split("\n@ ").skip(1).enumerate()
    {
        let mut exchanges = session.split("\n> ");
        sandbox.set_time(&format!("{}T10:00:00Z", exchanges.next().unwrap()));
        let mut chat = Chat::new(sandbox, &format!("{project}-{number}"));
        let routine = if project == "first-week" { 0 } else { 12 };
        ROUTINE
            .iter()
            .cycle()
            .skip(number)
            .take(routine)
            .for_each(|(prompt, reply)| chat.unhooked_turn(prompt, reply));
        for exchange in exchanges {
            let (prompt, reply) = exchange.split_once('\n').unwrap();
            let Some((name, prompt)) =
                prompt.strip_prefix('[').and_then(|rest| rest.split_once("] "))
            else {
                chat.unhooked_turn(prompt, reply);
                continue;
            };
            let reply = reply.trim().to_owned() + if routine > 0 { CLOSING } else { "" };
            chat.next_turn();
            chat.user(prompt);
            chat.assistant(NARRATION);
            chat.assistant(&reply);
            replies.insert(name.to_owned(), reply);
        }
        chat.flush();
    }
    replies
}

#[test]
fn most_prompts_that_need_the_past_get_its_answer_and_few_others_get_anything() {
    let mut sandbox = Sandbox::new();
    let replies = PROJECTS.map(|(project, fixture)| {
        sandbox.cd(project);
        write_history(&sandbox, project, fixture)
    });
    sandbox.set_time("2026-12-25T12:00:00Z");
    sandbox.ok(&["import"]);
    let entries = sandbox.entries();
    let id_of = |reply: &String| {
        entries.iter().find(|entry| entry["text"] == **reply).unwrap()["id"].as_str().unwrap()
    };

    let ([mut hits, mut needy], [mut alarms, mut others]) = ([0; 2], [0; 2]);
    for ((project, fixture), replies) in PROJECTS.iter().zip(&replies) {
        sandbox.cd(project);
        for case in fixture.lines().filter_map(|line| line.strip_prefix("? ")) {
            let (label, prompt) = case.split_once(" | ").unwrap();
            let context = sandbox.ok(&[
                "context",
                "--prompt",
                &prompt.replace("\\n", "\n").replace("\\t", "\t"),
            ]);
            let recalled = context.split_once("<recall>").map_or("", |(_, recalled)| recalled);
            let (kind, wanted) = label.split_once(' ').unwrap();
            let is_right = match wanted {
                "-" => recalled.is_empty(),
                names => names.split(',').any(|name| recalled.contains(id_of(&replies[name]))),
            };
            if wanted == "-" {
                (alarms, others) = (alarms + usize::from(!is_right), others + 1);
            } else {
                (hits, needy) = (hits + usize::from(is_right), needy + 1);
            }
            if !is_right {
                println!("wrong: {case}");
            }
            assert!(
                is_right || kind != "reversed" || recalled.is_empty(),
                "a stale decision alone: {case}\n{recalled}"
            );
        }
    }
    println!("{hits} hits of {needy}, and {alarms} false alarms of {others}");
    assert!(hits * 100 >= needy * 80 && alarms * 100 <= others * 5);
}
