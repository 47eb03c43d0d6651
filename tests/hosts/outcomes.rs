//! Only an agent's own word makes a command a success.

use serde_json::json;

use crate::agent::*;
use crate::model::Block::{self, *};
use crate::rig::*;
use crate::support::*;

/// Each noted command with its outcome, in the order of the log.
fn commands(rig: &Rig) -> Vec<String> {
    column(&rig.list(&["search", "--commands"]), "snippet").into_iter().rev().collect()
}

#[track_caller]
fn assert_no_success(commands: &[String]) {
    let is_no_success = |it: &String| it.contains("→ failed") || it.ends_with("→ outcome unknown");
    assert!(commands.iter().all(is_no_success), "{commands:?}");
}

#[test]
#[ignore = "needs npm"]
fn a_command_that_is_killed_or_times_out_is_no_success_in_any_agent() {
    let kinds = [Kind::Codex, Kind::Copilot, Kind::Gemini, Kind::OpenCode, Kind::Pi];
    for kind in kinds {
        let rig = &rig_for(&[kind], &[]);
        let slow = "sleep 4; ls /missing";
        let timing_out = match kind {
            Kind::Codex => {
                Tool("exec_command", json!({ "cmd": slow, "login": false, "yield_time_ms": 250 }))
            }
            Kind::Copilot => {
                Tool("bash", json!({ "command": slow, "description": "slow", "mode": "async" }))
            }
            Kind::Gemini => {
                rig.edit(
                    ".gemini/settings.json",
                    "{\n",
                    "{ \"tools\": { \"shell\": { \"inactivityTimeout\": 1 } },\n",
                );
                Tool("run_shell_command", json!({ "command": slow }))
            }
            Kind::OpenCode => {
                Tool("bash", json!({ "command": slow, "description": "slow", "timeout": 200 }))
            }
            Kind::Pi | Kind::OldPi => Tool("bash", json!({ "command": slow, "timeout": 1 })),
        };
        let agent = Agent::installed(rig, kind);
        rig.model.will_say(&[&[agent.shell("ls")], &[agent.shell("kill -9 $$")], &[timing_out]]);
        agent.begin("run them");
        let noted = commands(rig);
        assert_eq!((noted.len(), &*noted[0]), (3, "ls"), "{}: {noted:?}", kind.name());
        assert_no_success(&noted[1..]);
    }
}

fn bash(command: &str, in_background: bool) -> Block {
    Tool("Bash", json!({ "command": command, "run_in_background": in_background }))
}

#[test]
#[ignore = "needs npm"]
fn claude_code_tells_later_how_a_command_in_the_background_ended() {
    let rig = &Rig::new(&[CURRENT]);
    let mut client = rig.interactive();
    let commit = "sleep 1; echo '[main 3fa2b1c] Slow' # git commit";
    rig.model.will_say(&[&[bash("sleep 1; ls /missing", true), bash(commit, true)]]);
    client.say("run them");
    client.until("both notices", || rig.model.seen().matches("<task-notification>").count() >= 2);
    client.say("and now");
    // Either may end first.
    let noted = sorted(commands(rig));
    has(&noted.join("\n"), &["→ commit 3fa2b1c Slow", "ls /missing → failed"]);
    assert_eq!(noted.len(), 2);
    lacks(&rig.said().concat(), &["task-notification"]);

    rig.model.will_say(&[&[bash("touch started; sleep 30", false)]]);
    client.submit("a slow one");
    client.until("the command", || rig.folder.join("started").exists());
    client.press(ESCAPE);
    client.say("never mind");
    assert_eq!(commands(rig)[2..], ["touch started; sleep 30 → outcome unknown"]);
}

#[test]
#[ignore = "needs npm"]
fn a_command_that_claude_code_denies_never_ran() {
    let rig = &Rig::new(&[CURRENT]);
    rig.model.will_say(&[&[bash("touch denied", false)], &[bash("ls", false)]]);
    rig.turn("run them", &["--disallowedTools", "Bash(touch:*)"]);
    assert_eq!(commands(rig), ["ls"]);
}
