//! Subagents of the real clients.

use serde_json::json;

use crate::agent::*;
use crate::model::Block::{self, *};
use crate::rig::*;
use crate::support::*;

const PIN: &str = "- Postgres is on 5433 (";
const SUBAGENTS_LINE: &str = "This block is from the person's memory";

fn task(kind: &str) -> Block {
    Tool(
        "Agent",
        json!({ "description": "look", "prompt": "a task of its own", "subagent_type": kind, "run_in_background": false }),
    )
}

/// The requests that were made for subagents during one turn of their parent.
fn of_subagents(rig: &Rig, script: &[&[Block]]) -> Vec<String> {
    let before = rig.model.requests();
    rig.model.will_say(script);
    rig.turn("delegate it", &[]);
    assert_eq!(rig.model.copies([PIN, IDENTITY, SUBAGENTS_LINE]), [1, 1, 0], "the parent");
    rig.model
        .all_seen()
        .split_off(before)
        .into_iter()
        .filter(|seen| !seen.contains(IDENTITY))
        .collect()
}

#[test]
#[ignore = "needs npm"]
fn what_a_subagent_edits_and_commits_leads_to_its_parents_exchange() {
    let rig = Rig::new(&[CURRENT]);
    rig.client("git", &["init", "--quiet"], "").ok();
    let write = Tool("Write", json!({ "file_path": rig.folder.join("a.rs"), "content": CREATED }));
    let shell = |command| Tool("Bash", json!({ "command": command }));
    rig.model.will_say(&[
        &[task("general-purpose")],
        &[write, shell("ls"), shell("echo '[main 3fa2b1c] Made' # git commit")],
        &[Text("its report")],
        &[Text("done")],
    ]);
    rig.turn("delegate the file", &[]);
    for _ in ["from the hooks", "from an import"] {
        assert_eq!(rig.said(), ["delegate the file", "done"]);
        assert_eq!(rig.list(&["search", "--commands"]).len(), 1);
        for target in ["a.rs:1", "3fa2b1c"] {
            has(&rig.ok(&["why", target]), &["delegate the file"]);
        }
        std::fs::remove_dir_all(rig.path(".klausbot")).unwrap();
        rig.ok(&["import"]);
    }
}

#[test]
#[ignore = "needs npm"]
fn a_subagent_of_each_type_has_the_pins_once_also_after_its_compaction() {
    let rig = Rig::new(&[CURRENT]);
    rig.ok(&["pin", "Postgres is on 5433"]);
    let assert_briefed = |seen: &String| {
        assert_eq!(
            [PIN, SUBAGENTS_LINE, "# User"].map(|text| seen.matches(text).count()),
            [1; 3],
            "{seen}"
        );
    };
    for kind in ["general-purpose", "Explore", "Plan", "claude", "statusline-setup"] {
        let requests = of_subagents(&rig, &[&[task(kind)], &[Text("its report")], &[Text("done")]]);
        assert_eq!(requests.len(), 1, "{kind}");
        assert_briefed(&requests[0]);
    }
    let pause = || Tool("Bash", json!({ "command": "ls" }));
    let requests = of_subagents(
        &rig,
        &[
            &[task("general-purpose")],
            &[pause()],
            &[pause()],
            &[Overflow, pause()],
            &[Text("its report")],
            &[Text("done")],
        ],
    );
    assert_eq!((requests.len(), rig.model.seen_by_summariser().len()), (4, 1));
    requests.iter().for_each(assert_briefed);
    assert_eq!(rig.said(), ["delegate it", "done"].repeat(6));
}

#[test]
#[ignore = "needs npm"]
fn commands_and_commits_are_noted_from_the_real_client() {
    let rig = Rig::new(&[CURRENT]);
    let commit = "git init -q && git -c user.name=A -c user.email=a@example.com commit --allow-empty -m 'Add nothing'";
    rig.model.will_say(&[
        &[Tool("Bash", json!({ "command": "ls /missing" }))],
        &[Tool("Bash", json!({ "command": commit }))],
        &[Text("done")],
    ]);
    rig.turn("commit it", &[]);
    rig.ok(&["import"]);
    let hash = rig.client("git", &["rev-parse", "HEAD"], "").stdout;
    assert_eq!(rig.list(&["search", hash.trim()])[0]["id"], rig.id_of("commit it"));
    let commands = column(&rig.list(&["search", "--commands"]), "snippet");
    assert_eq!(commands.len(), 2);
    has(&commands[1], &["ls /missing → failed", "No such file"]);
}

#[test]
#[ignore = "needs npm"]
fn the_subagents_of_other_agents_have_the_pins_once() {
    for kind in [Kind::Codex, Kind::Copilot, Kind::OpenCode, Kind::Pi] {
        let rig = &rig_for(&[kind], &[]);
        let agent = Agent::installed(rig, kind);
        rig.ok(&["pin", "Postgres is on 5433"]);
        let task = "a task of its own";
        let delegation = match kind {
            Kind::Codex => Tool("multi_agent_v1.spawn_agent", json!({ "message": task })),
            Kind::Copilot => Tool(
                "task",
                json!({ "description": "d", "prompt": task, "agent_type": "general-purpose", "name": "n" }),
            ),
            Kind::OpenCode => Tool(
                "task",
                json!({ "description": "d", "prompt": task, "subagent_type": "general" }),
            ),
            _ => agent.shell(&format!("pi -p '{task}' < /dev/null")),
        };
        // Codex does not wait for its subagent, so the parent is kept busy.
        let pause = [agent.shell("sleep 2")];
        rig.model.will_say(&[&[delegation], &pause, &pause]);
        agent.begin("delegate it");
        let (of_parent, own): (Vec<_>, Vec<_>) =
            rig.model.all_seen().into_iter().partition(|seen| seen.contains(IDENTITY));
        assert!(!own.is_empty(), "{}: {}", kind.name(), of_parent.last().unwrap());
        assert!(
            own.iter().chain(&of_parent).all(|seen| seen.matches(PIN).count() == 1),
            "{}",
            kind.name()
        );
        assert_eq!(rig.said(), ["delegate it", "ok"]);
    }
}
