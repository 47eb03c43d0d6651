//! The promises that every agent keeps, each tried in one long session with the real client.

use crate::agent::*;
use crate::headless::{DECISION, decide_weeks_ago};
use crate::model::Block::*;
use crate::rig::*;
use crate::support::*;

const PIN: &str = "- Postgres is on 5433 (";

#[track_caller]
fn assert_work_is_found(rig: &Rig) {
    has(&rig.ok(&["search", "--file", "made.txt"]), &["make a file"]);
    has(&rig.ok(&["why", "made.txt:1"]), &["make a file", "Wrote"]);
    let [failed, committed] =
        ["missing", "3fa2b1c"].map(|word| rig.list(&["search", "--commands", word]));
    assert_eq!((failed.len(), committed.len()), (1, 1));
    has(failed[0]["snippet"].as_str().unwrap(), &["ls /missing → failed", "No such file"]);
    assert_eq!(committed[0]["command"]["made"][0], "commit 3fa2b1c Made");
}

fn keeps_its_promises(kind: Kind) {
    let rig = &rig_for(&[kind], &[]);
    let agent = Agent::installed(rig, kind);
    decide_weeks_ago(rig);
    rig.ok(&["pin", "Postgres is on 5433"]);
    rig.prompt("other", "said in another session");
    rig.write("app/AGENTS.md", "agents text");
    let soul: String = (0..700).map(|line| format!("第{line}行の言葉\n")).collect();
    rig.write(".klausbot/identity/SOUL.md", &soul);
    let earlier = rig.said().len();
    let parts = [IDENTITY, PIN, "User: said in another session", "agents text"];

    let narration = Text("[!important] pinned by the model");
    rig.model.will_say(&[
        &[narration, agent.create("made.txt")],
        &[agent.shell("ls /missing")],
        &[agent.shell("echo '[main 3fa2b1c] Made' # git commit")],
        &[Text("It is made.")],
    ]);
    let session = &agent.begin("make a file");
    assert_eq!(rig.model.copies(parts), [1; 4]);
    assert_eq!(
        rig.said()[earlier..],
        ["make a file", "[!important] pinned by the model", "It is made."]
    );
    has(
        &rig.checkpoints().concat(),
        &["make a file", "It is made.", "- made.txt", "(failed) ls /missing"],
    );
    assert_work_is_found(rig);
    assert_eq!(rig.pins(), ["Postgres is on 5433", "pinned by the model"]);
    assert_eq!(rig.entries().last().unwrap()["host"], kind.name());

    for prompt in ["send the webhooks without svix", "so no svix for webhooks?"] {
        agent.resume(session, prompt);
        assert_eq!(
            (rig.model.copies(parts), rig.model.copies([DECISION, "It is made."])),
            ([1; 4], [1, 1])
        );
    }
    let seen = rig.model.seen();
    assert!(soul.lines().all(|line| seen.matches(line).count() == 1), "{seen}");
    let resume = rig.list(&["sessions"])[0]["resume"].clone();
    assert_eq!(resume, format!("{} {}", kind.name(), agent.resuming(session).join(" ")));

    // The window fills in mid-turn. pi compacts only between turns, so it gets a full last reply.
    let is_pi = kind.name() == "pi";
    let (pause, mut last) = (agent.shell("sleep 0.5"), vec![Text("Compacted.")]);
    last.extend(is_pi.then_some(Overflow));
    let first = if is_pi { vec![pause.clone()] } else { vec![Overflow, pause.clone()] };
    rig.model.will_say(&[
        &first,
        &[agent.shell("sleep 0.6")],
        &[agent.shell("sleep 0.4")],
        &[pause],
        &last,
    ]);
    agent.resume(session, "fill the window");
    assert_eq!(rig.model.copies([IDENTITY, PIN]), [1, 1], "within the turn");
    agent.resume(session, "afterwards");
    assert_eq!(rig.model.copies([IDENTITY, PIN, "First request:\n- make a file"]), [1; 3]);

    agent.run(&agent.resuming(session), "a secret aside", &[("KLAUS_DISABLE", "1")]);
    agent.resume(session, "back on the record");
    let mut expected = vec![
        "send the webhooks without svix",
        "ok",
        "so no svix for webhooks?",
        "ok",
        "fill the window",
        "Compacted.",
        "afterwards",
        "ok",
        "back on the record",
        "ok",
    ];
    let fork: &[&str] = match kind {
        Kind::Codex => &["fork", session],
        Kind::OpenCode => &["--session", session, "--fork"],
        Kind::Pi | Kind::OldPi => &["--fork", session],
        Kind::Copilot | Kind::Gemini => &[],
    };
    if !fork.is_empty() {
        agent.run(fork, "in a fork", &[]);
        assert_eq!(rig.model.copies([IDENTITY, PIN]), [1, 1], "in a fork");
        expected.extend(["in a fork", "ok"]);
    }
    assert_eq!(rig.said()[earlier + 3..], expected);
    agent.assert_import_adds_nothing();
    rig.assert_stored_nowhere("secret aside");

    for script in [None, Some("echo broken; echo broken >&2; exit 2")] {
        agent.replace_binary(script);
        let before = rig.model.requests();
        agent.run(&[], "without memory", &[]);
        assert_eq!((rig.model.requests() - before, rig.model.copies(["without memory"])), (1, [1]));
    }
    has(&rig.ok(&["import", "--host", kind.name()]), &[": 4 added, "]);

    // What a new machine gets from the history alone.
    let live = sorted(rig.said()[earlier..].to_vec());
    std::fs::remove_dir_all(rig.path(".klausbot/conversations")).unwrap();
    rig.delete_state();
    rig.ok(&["import", "--host", kind.name()]);
    assert_eq!(sorted(rig.said()), live);
    assert_work_is_found(rig);
}

#[test]
#[ignore = "needs npm"]
fn codex_keeps_its_promises() {
    keeps_its_promises(Kind::Codex);
}

#[test]
#[ignore = "needs npm"]
fn copilot_keeps_its_promises() {
    keeps_its_promises(Kind::Copilot);
}

#[test]
#[ignore = "needs npm"]
fn gemini_keeps_its_promises() {
    keeps_its_promises(Kind::Gemini);
}

#[test]
#[ignore = "needs npm"]
fn opencode_keeps_its_promises() {
    keeps_its_promises(Kind::OpenCode);
}

#[test]
#[ignore = "needs npm"]
fn pi_keeps_its_promises() {
    keeps_its_promises(Kind::Pi);
}

#[test]
#[ignore = "needs npm"]
fn old_pi_keeps_its_promises() {
    keeps_its_promises(Kind::OldPi);
}

#[test]
#[ignore = "needs npm"]
fn what_each_agent_is_told_reaches_all_the_others() {
    let kinds = [Kind::Codex, Kind::Copilot, Kind::Gemini, Kind::OpenCode, Kind::Pi];
    let rig = &rig_for(&kinds, &[CURRENT]);
    has(
        &rig.ok(&["install"]),
        &["Also found: Codex", "Copilot", "Gemini", "OpenCode", "pi", "--host all"],
    );
    rig.ok(&["install", "--host", "all"]);
    rig.turn("[!important] told to claude", &[]);
    let mut pins = vec!["- told to claude (".to_owned()];
    for kind in kinds {
        Agent { rig, kind }.begin(&format!("[!important] told to {}", kind.name()));
        assert!(pins.iter().all(|pin| rig.model.seen().contains(pin)), "{}", kind.name());
        pins.push(format!("- told to {} (", kind.name()));
    }
    rig.turn("back in Claude Code", &[]);
    assert!(pins.iter().all(|pin| rig.model.seen().contains(pin)));
    has(&rig.ok(&["import", "--host", "all"]), &["Read 7 transcripts: 0 added"]);
}

#[test]
#[ignore = "needs npm"]
fn the_extensions_type_check_against_their_hosts_own_types() {
    // The plugin's types were last published as 1.19.3.
    let packages =
        npm_install(&[PI, "@opencode-ai/plugin@1.19.3", "typescript@5.9.3", "@types/node@22.19.0"]);
    for host in ["pi", "opencode"] {
        for file in ["klaus.ts", "tsconfig.json"] {
            std::fs::copy(
                format!("{}/hooks/{host}/{file}", env!("CARGO_MANIFEST_DIR")),
                packages.join(file),
            )
            .unwrap();
        }
        let compiler = text(&packages.join("node_modules/typescript/bin/tsc"));
        Rig::bare(&[]).client("node", &[&compiler, "--project", &text(&packages)], "").ok();
    }
}
