//! A secret that comes in by any way is found in no way out.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::servers::{Mcp, Viewer};
use crate::support::*;

const SECRET: &str = "Xk29fjq8Lp0sVd7w";
const TOKEN: &str = "ghp_Zq81mWx02LkPb7Yt5Rn3Vc9Hd4Js6Ge1Uf0A";
/// It looks like nothing, and is a secret only because of where it stands.
const PLAIN: &str = "correcthorse";

#[test]
fn none_is_in_the_files_the_context_the_tools_the_viewer_an_export_or_the_remote() {
    let remote = Remote::new();
    let mut sandbox = remote.join();
    sandbox.clone_at("app", "https://ann:Xk29fjq8Lp0sVd7w@example.com/team/app");
    let named = format!("marker DB_PASSWORD={SECRET}");
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt(&format!("[!important] {named}"));
    chat.queued(&format!("marker \u{1b}[1;32m{}\u{1b}[0m{}\u{1b}[K", &TOKEN[..3], &TOKEN[3..]));
    chat.assistant(&format!(r#"marker {{\u0022password\u0022:\u0022{SECRET}\u0022}}"#));
    chat.assistant(&format!(r#"marker "{{\"Cookie\":\"theme=dark; sid={SECRET}\"}}""#));
    chat.assistant(&format!(r"marker \x1b[31m{TOKEN}\x1b[0m"));
    chat.shell(
        &format!("marker-tool {SECRET}"),
        &format!("Exit code 1\nerror: unknown token {SECRET}"),
    );
    chat.shell("printenv DB_PASSWORD DB_HOST", &format!("Exit code 1\n{PLAIN}"));
    chat.shell(
        &format!("mysql --password={PLAIN}"),
        &format!("Exit code 1\nerror: {PLAIN} denied"),
    );
    chat.shell(&format!("klaus-hook forget --matching {PLAIN} --yes"), "");
    chat.shell("git commit -m x", &format!("[main 3fa2b1c] {named}"));
    chat.tool("TodoWrite", json!({ "todos": [{ "content": named, "status": "pending" }] }), false);
    chat.tool("Write", json!({ "file_path": format!("{TOKEN}.txt") }), false);
    chat.unwritten.push_back(json!({ "type": "custom-title", "customTitle": named }).to_string());
    chat.reply(&format!("marker: the login is admin / Tr0ub4dor&3\n[!important] {TOKEN} marker"));
    chat.prompt(&format!("marker <private>{PLAIN}</private>"));
    chat.shell(&format!("unlock {PLAIN}"), "");
    chat.reply("marker done");
    chat.call("pre-compact", json!({}));
    Chat::new(&sandbox, "imported").unhooked_turn(&named, &named);
    sandbox.ok(&["import"]);
    sandbox.ok(&["pin", &format!("by command {named}")]);
    let mut server = Mcp::start(&sandbox, &[]);
    server.call("pin", json!({ "text": format!("by tool {named}") }));

    let mut given = vec![
        sandbox.prompt("t", "what did we say about the marker?").context(),
        chat.start("compact"),
        server.call("search", json!({ "query": "marker" })),
        server.call("read", json!({ "session": "s" })),
    ];
    let viewer = Viewer::start(&sandbox);
    given.extend(["session/s", "pins", "search?q=marker", "context"].map(|page| viewer.read(page)));
    sandbox.sync();
    given.push(remote.history());
    let secrets = [SECRET, &TOKEN[4..], PLAIN, "Tr0ub4dor"];
    for secret in secrets {
        sandbox.assert_stored_nowhere(secret);
    }

    // What a person types into the files has passed no filter, and must pass one on its way out.
    sandbox.edit(TODAY_LOG, "marker done", &named);
    sandbox.edit(TODAY_LOG, "printenv DB_PASSWORD", &format!("printenv {SECRET}"));
    sandbox.write(PINS, format!("## ~/app\n- by hand {named}\n"));
    sandbox.ok(&["export", "~/out", "--as", "Ann", "--yes"]);
    let id = column(&sandbox.list(&["pins"]), "id").remove(0);
    given.push(sandbox.ok(&["pin", "--share", &id]));
    given.extend([sandbox.read("out/logs/2026-01-29.md"), sandbox.read("app/AGENTS.md")]);
    for given in given {
        has(&given, &["marker"]);
        lacks(&given, &secrets);
    }
}

#[test]
fn nearly_no_random_secret_in_a_command_or_its_error_is_stored() {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let shapes = include_str!("../../fixtures/redaction/commands.txt").lines();
    let shapes: Vec<_> = shapes.filter(|line| !line.starts_with('#') && !line.is_empty()).collect();
    assert!(shapes.len() >= 150);
    let with_signs = format!("{LETTERS}!#%*+@");
    let kinds = [(LETTERS, 12), (LETTERS, 24), (&with_signs, 14), ("0123456789abcdef", 32)];
    for (seed, (alphabet, length)) in kinds.into_iter().enumerate() {
        let (sandbox, mut dice) = (Sandbox::new(), Dice((seed as u64) << 32));
        let mut chat = Chat::new(&sandbox, "s");
        let mut secrets = Vec::new();
        chat.prompt("run them");
        for shape in &shapes {
            let secret: String =
                (0..length).map(|_| char::from(*dice.pick(alphabet.as_bytes()))).collect();
            let filled = shape.replace("{X}", &secret).replace("{NL}", "\n");
            match filled.split_once(" ==> ") {
                Some((command, error)) => chat.shell(command, &format!("Exit code 1\n{error}")),
                None => chat.shell(&filled, ""),
            }
            secrets.push((secret, shape));
        }
        chat.reply("done");
        let stored = sandbox.files(".klausbot").into_values().flatten().collect::<Vec<_>>();
        let stored = String::from_utf8_lossy(&stored);
        assert!(stored.matches("klaus ran").count() >= shapes.len());
        secrets
            .retain(|(secret, _)| (0..length - 6).any(|at| stored.contains(&secret[at..at + 7])));
        assert!(secrets.len() * 100 <= 3 * shapes.len(), "{secrets:#?}");
    }
}

#[test]
fn a_password_from_every_key_is_judged_whole() {
    let keys: Vec<_> = (b'!'..=b'~').filter(|key| !b"'\"\\`".contains(key)).collect();
    let (sandbox, mut dice) = (Sandbox::new(), Dice(7 << 32));
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("run them");
    let mut password = || String::from_iter((0..16).map(|_| char::from(*dice.pick(&keys))));
    let mut passwords: Vec<_> = (0..200).map(|_| password()).collect();
    for password in &passwords {
        chat.shell(&format!("rabbitmqctl add_user ann '{password}'"), "");
    }
    chat.reply("done");
    let log = sandbox.read(TODAY_LOG);
    assert_eq!(log.matches("klaus ran").count(), 200);
    passwords.retain(|password| (0..10).any(|at| log.contains(&password[at..at + 7])));
    assert!(passwords.len() <= 6, "{passwords:#?}");
}

#[test]
fn a_weak_password_goes_where_its_place_gives_it_away() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("run them");
    let commands = [
        ("sshpass -p 482913 ssh -p 2222 host", "", "482913"),
        (r"export DB_PASSWORD='it'\''s-horsebattery'", "", "horsebattery"),
        ("sudo -S ls <<< 'Welcome123'", "", "Welcome123"),
        ("aws configure set aws_secret_access_key Welcome456", "", "Welcome456"),
        ("./deploy.sh '!Blue42sky'", "", "Blue42sky"),
        (
            "git commit -m 'rotate to Xk9mQ2vLp7Rt'",
            "[main 3fa2b1c] rotate to Xk9mQ2vLp7Rt",
            "Xk9mQ2",
        ),
    ];
    for (command, output, _) in commands {
        chat.shell(command, output);
    }
    chat.reply("done");
    has(&sandbox.read(TODAY_LOG), &["-p 2222 host", "commit 3fa2b1c rotate to [redacted"]);
    for (.., secret) in commands {
        sandbox.assert_stored_nowhere(secret);
    }
}

#[test]
fn what_a_prompt_has_hidden_is_in_no_later_command_or_to_do() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    let plan = |chat: &mut Chat, todo: &str| {
        chat.tool(
            "TodoWrite",
            json!({ "todos": [{ "content": todo, "status": "pending" }] }),
            false,
        )
    };
    chat.prompt("log in with <private>correcthorse or open door</private>");
    chat.queued("also be quick");
    chat.shell("app login 'open door'", "");
    plan(&mut chat, "try open door");
    chat.reply("done");
    chat.turn("the other is DB_PASSWORD=swordfish", "Noted.");
    chat.prompt("once more");
    for command in ["app login correcthorse", "app -pcorrecthorse", "db connect swordfish"] {
        chat.shell(command, "");
    }
    plan(&mut chat, "rotate correcthorse");
    chat.shell("app status", "Exit code 1\nerror: correcthorse has expired");
    chat.reply("done");
    for _ in 0..2 {
        has(&sandbox.read(TODAY_LOG), &["app status"]);
        for secret in ["correcthorse", "open door", "swordfish"] {
            sandbox.assert_stored_nowhere(secret);
        }
        std::fs::remove_dir_all(sandbox.path(".klausbot")).unwrap();
        sandbox.ok(&["import"]);
    }
}

#[test]
fn paths_hashes_ids_and_names_stay_in_a_command() {
    let sandbox = Sandbox::new();
    let commands = include_str!("../../fixtures/redaction/harmless-commands.txt").lines();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("run them");
    for command in commands.clone() {
        chat.shell(command, "");
    }
    chat.reply("done");
    let logged = sandbox.entries()[0]["commands"].as_array().cloned().unwrap();
    assert_eq!(column(&logged, "command"), Vec::from_iter(commands));
}

#[test]
fn an_error_is_not_kept_if_its_command_had_a_secret_that_is_no_longer_known() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("log in");
    chat.shell(
        &format!("mysql --password={PLAIN}"),
        &format!("Exit code 1\nerror: {PLAIN} denied"),
    );
    chat.flush_but(1);
    chat.call("session-start", json!({ "source": "resume" }));
    chat.reply("It failed.");
    sandbox.assert_stored_nowhere(PLAIN);
    has(&sandbox.ok(&["search", "--commands"]), &["mysql", "failed"]);
}
