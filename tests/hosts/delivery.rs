//! Context arrives whole and once, whatever a host cuts and whatever other hooks do.

use serde_json::{Value, json};

use crate::agent::*;
use crate::model::Block::*;
use crate::rig::*;
use crate::support::*;

fn long_files_return_within_the_turn(
    kind: Kind,
    lines: usize,
    prepare: impl Fn(&Rig),
) -> [usize; 2] {
    let rig = &rig_for(&[kind], &[]);
    let agent = Agent::installed(rig, kind);
    prepare(rig);
    let file: String =
        (0..lines).map(|line| format!("The person's fact number {line:05} is this.\n")).collect();
    rig.write(USER_FILE, &file);
    rig.ok(&["pin", "Postgres is on 5433"]);
    let session = agent.begin("the task");
    let pauses: Vec<_> =
        (1..9).map(|tenths| vec![agent.shell(&format!("sleep 0.3{tenths}"))]).collect();
    let first = [Overflow, agent.shell("sleep 0.5")];
    rig.model.will_say(
        &[&[&first[..]], &pauses.iter().map(|pause| &pause[..]).collect::<Vec<_>>()[..]].concat(),
    );
    ["fill the window", "afterwards"].map(|prompt| {
        agent.resume(&session, prompt);
        assert!(!rig.model.seen_by_summariser().is_empty());
        let seen = rig.model.seen();
        let wanted = file.lines().chain(["- Postgres is on 5433 ("]);
        wanted.map(|line| seen.matches(line).count()).min().unwrap()
    })
}

#[test]
#[ignore = "needs npm"]
fn after_a_compaction_all_of_a_long_file_follows_the_next_tools() {
    assert_eq!(long_files_return_within_the_turn(Kind::Copilot, 400, |_| {}), [1, 1]);
    assert_eq!(long_files_return_within_the_turn(Kind::Gemini, 950, |_| {}), [1, 1]);
}

#[test]
#[ignore = "needs npm"]
fn what_another_hook_has_crowded_out_comes_with_the_next_prompt() {
    let crowd = |rig: &Rig| {
        let output = rig
            .write("long.json", json!({ "additionalContext": "word ".repeat(1_500) }).to_string());
        let hook = json!({ "hooks": [{ "type": "command", "command": format!("cat {}", text(&output)) }] });
        rig.edit_settings(".copilot/hooks/klaus-hook.json", |file| {
            file["hooks"]["PostToolUse"].as_array_mut().unwrap().insert(0, hook)
        });
    };
    assert_eq!(long_files_return_within_the_turn(Kind::Copilot, 400, crowd), [0, 1]);
}

#[test]
#[ignore = "needs npm"]
fn gemini_logs_a_retried_turn_once_and_stays_off_the_record_on_a_runner() {
    let rig = &rig_for(&[Kind::Gemini], &[]);
    let agent = Agent::installed(rig, Kind::Gemini);
    let once = format!(
        "test -e {0} || {{ touch {0}; echo '{{\"decision\":\"deny\",\"reason\":\"[!important] try again\"}}'; }}",
        text(&rig.path("answered"))
    );
    rig.write("app/.gemini/settings.json", json!({ "hooks": { "AfterAgent": [{ "hooks": [{ "type": "command", "command": once }] }] } }).to_string());
    rig.model.will_say(&[&[Text("First try.")], &[Text("Second try.")]]);
    let session = agent.begin("do it");
    agent.resume(&session, "do it");
    agent.run(&[], "a secret aside", &[("GITHUB_SHA", "1"), ("GEMINI_CLI_KLAUS_DISABLE", "1")]);
    assert_eq!(rig.said(), ["do it", "First try.", "Second try.", "do it", "ok"]);
    agent.assert_import_adds_nothing();

    let (_, transcript) = rig
        .files(".gemini/tmp")
        .into_iter()
        .find(|(path, _)| text(path).ends_with(&format!("{}.jsonl", &session[..8])))
        .unwrap();
    let elsewhere = Sandbox::new();
    has(
        &elsewhere.ok(&["import", &text(&elsewhere.write("copy.jsonl", transcript))]),
        &["5 added"],
    );
    assert_eq!(elsewhere.entries()[0]["project"], text(&rig.folder));
}

#[test]
#[ignore = "needs npm"]
fn opencode_sends_one_system_message_and_another_plugins_reminder_is_not_logged() {
    let rig = &rig_for(&[Kind::OpenCode], &[]);
    let agent = Agent::installed(rig, Kind::OpenCode);
    let plugin = "export const A = async () => ({ 'chat.message': async (_, { parts }) => { parts.push({ ...parts[0], id: parts[0].id + 'a', text: '<system-reminder>\\n[!important] a plugin\\n</system-reminder>\\n<!-- ITS_MARK -->' }); } });";
    rig.write(".config/opencode/plugins/a.ts", plugin);
    agent.run(&[], "hello", &[("OPENCODE_PURE", "0")]);
    let roles: Vec<Value> = rig.model.last_request()["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message["role"].clone())
        .collect();
    assert_eq!(roles, ["system", "user"]);
    assert_eq!(rig.model.copies([IDENTITY, "ITS_MARK"]), [1, 1]);
    assert_eq!((rig.said(), rig.pins().len()), (vec!["hello".into(), "ok".into()], 0));
    agent.assert_import_adds_nothing();
    finish(start(rig.command(&["doctor"]).env("OPENCODE_PURE", "0"), "")).ok();
}
