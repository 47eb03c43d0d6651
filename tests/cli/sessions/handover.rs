//! A prompt that names earlier work gets its checkpoint and its plan.

use serde_json::json;

use crate::sessions::digests::work_on;
use crate::support::chat::Chat;
use crate::support::git::repository;
use crate::support::*;

fn with_planned_work() -> Sandbox {
    let sandbox = repository();
    let steps: String = (1..=30)
        .map(|step| format!("{step}. Step {step} has a good many words in it.\n"))
        .collect();
    let mut chat = work_on(&sandbox, "ann/cap-retries", "cap the retries");
    chat.prompt("plan the rest");
    let approved = json!({ "toolUseResult": { "plan": format!("# Cap them\n{steps}") } });
    chat.call_tool("ExitPlanMode", json!({}), json!({ "content": "approved" }), approved);
    chat.shell(
        "git commit -am Cap && gh pr create",
        "[x 9c1e07d] Cap\nhttps://example.com/acme/app/pull/12",
    );
    chat.reply("Next: step 2 of the plan.");
    sandbox.commit("Cap");
    work_on(&sandbox, "banner", "paint the banner");
    sandbox.commit("Banner");
    sandbox.git(&["checkout", "--quiet", "main"]);
    sandbox.edit(TODAY_LOG, "ann-cap-retries-session", "3fa2b1c9-0000");
    sandbox.wait(3 * 86_400_000);
    sandbox
}

#[test]
fn any_of_its_names_brings_the_work_once() {
    let sandbox = with_planned_work();
    let names = [
        "Pick up session 3fa2b1c9",
        "the retries branch",
        "finish ann/cap-retries",
        "PR #12",
        "what follows 9c1e07d?",
        "Pick up session 3FA2B1C9",
        "see https://example.com/acme/app/pull/12/files",
        "the Cap Retries branch",
    ];
    for (number, prompt) in names.into_iter().enumerate() {
        let mut chat = Chat::new(&sandbox, &format!("new{number}"));
        lacks(&(chat.start("startup") + &chat.turn("hello", "Hello.")), &["<checkpoint", "<plan"]);
        has(
            &chat.turn(prompt, "Yes."),
            &["<checkpoint", "Next: step 2", "<plan", "Step 1 has", "Step 30 has"],
        );
        lacks(&chat.turn(prompt, "Yes."), &["<checkpoint", "<plan"]);
    }
}

#[test]
fn words_that_only_look_like_names_bring_nothing() {
    let sandbox = with_planned_work();
    for prompt in [
        "make a new branch",
        "do #2 first",
        "PR #120",
        "add retries to this branch",
        "session tokens expire",
        "create a retries branch",
        "see https://example.com/other/tool/pull/12",
        "Pick up session deadbee1",
        "continue PR #99",
        "continue the payments branch",
        "pick up where Bob left off",
    ] {
        lacks(&sandbox.ok(&["context", "--prompt", prompt]), &["<checkpoint", "<plan"]);
    }
}

#[test]
fn a_host_with_a_cached_system_prompt_gets_it_beside_the_prompt() {
    let sandbox = with_planned_work();
    let payload = json!({ "session_id": "in-pi", "prompt": "pick up PR #12" }).to_string();
    let run = sandbox.pipe(&["user-prompt-submit", "--host", "pi"], payload).ok();
    has(&run.field("/besidePrompt"), &["Next: step 2", "Step 30 has"]);
    lacks(&run.context(), &["Step 30 has"]);
}

#[test]
fn a_colleague_is_a_name_too() {
    let (hers, mine) = (with_planned_work(), repository());
    let folder = text(&hers.path("handover"));
    hers.run(&["export", &folder, "--as", "Ana", "--branch", "nope"])
        .refused("no session of ~/app was on the branch");
    has(
        &hers.ok(&[
            "export",
            &folder,
            "--as",
            "Ana",
            "--session",
            "3fa2",
            "--session",
            "banner",
            "--dry-run",
        ]),
        &["2 sessions"],
    );
    hers.ok(&["export", &folder, "--as", "Ana", "--branch", "ann/cap-retries", "--yes"]);
    mine.wait(3 * 86_400_000);
    mine.ok(&["import", &folder]);
    let context = Chat::new(&mine, "new").turn("Go on where Ana left off", "Yes.");
    has(&context, &["by Ana", "of colleague Ana", "Next: step 2", "Step 30 has"]);
    lacks(&context, &["banner"]);
    let asking = |prompt| mine.ok(&["context", "--prompt", prompt]);
    has(&asking("where did Ana leave off?"), &["of colleague Ana"]);
    lacks(&asking("Ana says the session cookie expires, fix it"), &["of colleague Ana"]);
    has(&mine.ok(&["search", "cap", "retries"]), &["Colleague Ana", "Assistant of Ana"]);
}

#[test]
fn work_from_before_a_busy_fortnight_is_still_found() {
    let sandbox = with_planned_work();
    for day in 10..23 {
        let entry = |session| {
            format!(
                "## 10:00:00\n<!-- klaus v=1 id={day}{session:014} session=busy{day}-{session} branch=main -->\n\n**User:**\ntune kafka\n\n---\n\n"
            )
        };
        let log: String = (0..10).map(entry).collect();
        sandbox.write(&format!(".klausbot/conversations/2026-02-{day}.md"), log);
    }
    sandbox.set_time("2026-02-23T10:00:00Z");
    let asking = |prompt| sandbox.ok(&["context", "--prompt", prompt]);
    lacks(&asking("PR #12"), &["<plan"]);
    for prompt in ["continue PR #12", "pick up the retries branch", "pick up 9c1e07d"] {
        has(&asking(prompt), &["Next: step 2", "<plan"]);
    }
    sandbox.git(&["checkout", "--quiet", "ann/cap-retries"]);
    has(&sandbox.prompt("back", "go on").context(), &["Next: step 2", "<plan"]);
}
