//! `forget` takes exactly what its preview names, and keeps out what arrives late.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::servers::Viewer;
use crate::support::*;

const BILLING: &str = "https://example.com/acme/billing";

/// Each item has a word of its own, which starts with `item`.
fn busy_home() -> Sandbox {
    let mut sandbox = machine();
    sandbox.clone_at("blog", "https://example.com/me/blog");
    Chat::new(&sandbox, "blog").turn("[!important] item1", "item2");
    sandbox.clone_at("billing", BILLING);
    let mut chat = Chat::new(&sandbox, "first");
    chat.prompt("[!important] item3 shared");
    chat.shell("make item4", "");
    chat.tool("Write", json!({ "file_path": "item5.rs" }), false);
    chat.reply("item6\n[!important] item3 shared");
    sandbox.set_time("2026-02-03T10:00:00Z");
    chat.turn("item7", "item8 shared");
    Chat::new(&sandbox, "second").turn("[!important] item9", "itemA");
    sandbox
}

/// Each entry, pin and action of the stored files, by its kind and its word.
fn stored(sandbox: &Sandbox) -> BTreeSet<(&'static str, String)> {
    let word = |text: &str| Some(text[text.find("item")?..][..5].to_owned());
    let logs = sandbox.files(".klausbot/conversations").into_values().flatten().collect();
    let logs = String::from_utf8(logs).unwrap();
    let actions = logs.lines().filter(|line| line.contains(" ran ") || line.contains(" edited "));
    let kinds = [
        ("entry", sandbox.said()),
        ("pin", sandbox.pins()),
        ("action", actions.map(String::from).collect()),
    ];
    kinds
        .iter()
        .flat_map(|(kind, texts)| texts.iter().map(|text| (*kind, word(text).unwrap())))
        .collect()
}

/// The same of a preview's rows.
fn named<'a>(rows: impl Iterator<Item = &'a str>) -> BTreeSet<(&'static str, String)> {
    let item = |row: &str| {
        let has = |signs: &[&str]| signs.iter().any(|sign| row.contains(sign));
        let kind = match () {
            _ if has(&["  pin: ", ">Pin<"]) => "pin",
            _ if has(&["command  ", "edited file  ", ">Command<", ">Edited<"]) => "action",
            _ => "entry",
        };
        Some((kind, row[row.find("item")?..][..5].to_owned()))
    };
    rows.filter(|row| !row.contains("stays: ")).filter_map(item).collect()
}

#[test]
fn every_form_of_the_command_removes_what_its_preview_lists() {
    let forms: [(&[&str], usize); 10] = [
        (&["PROMPT"], 4),
        (&["REPLY"], 2),
        (&["--exchange", "REPLY"], 5),
        (&["--session", "first"], 7),
        (&["--matching", "shared"], 6),
        (&["--project", "."], 10),
        (&["--project", "example.com/me/blog"], 3),
        (&["--before", "2026-02-01"], 5),
        (&["--before", "2026-02-01", "--project", "~/blog"], 3),
        (&["--before", "2026-02-01", "--all"], 8),
    ];
    for (form, items) in forms {
        let sandbox = busy_home();
        let ids = column(&sandbox.entries(), "id");
        let with_id = |word: &&'static str| match *word {
            "PROMPT" => &*ids[2],
            "REPLY" => &*ids[3],
            word => word,
        };
        let arguments: Vec<_> = ["forget"].iter().chain(form).map(with_id).collect();
        let before = stored(&sandbox);
        let preview = sandbox.ok(&arguments);
        assert_eq!(stored(&sandbox), before);
        sandbox.ok(&[&arguments[..], &["--yes"]].concat());
        let removed = &before - &stored(&sandbox);
        assert_eq!((named(preview.lines()), removed.len()), (removed.clone(), items), "{form:?}");
    }
}

#[test]
fn every_form_in_the_viewer_removes_what_its_preview_lists() {
    for (form, items) in [(2, 4), (3, 2), (usize::MAX, 7)] {
        let sandbox = busy_home();
        let ids = column(&sandbox.entries(), "id");
        let what = ids.get(form).map_or("session=first".to_owned(), |id| format!("entry={id}"));
        let (viewer, before) = (Viewer::start(&sandbox), stored(&sandbox));
        let preview = viewer.read(&format!("forget?{what}"));
        let seen = &preview.split_once(r#"name="seen" value=""#).unwrap().1[..16];
        has(&viewer.post("forget", &format!("{what}&seen={seen}")).head, &["done=forgot"]);
        let removed = &before - &stored(&sandbox);
        let rows = preview.split_once(r#"<ul class="rows">"#).unwrap().1.split("<li>");
        assert_eq!((named(rows), removed.len()), (removed.clone(), items), "{what}");
    }
}

#[test]
fn a_project_or_a_day_that_is_not_right_is_refused() {
    let sandbox = busy_home();
    sandbox.write("billing/file", "");
    let before = stored(&sandbox);
    for name in ["old", "src/gone", "file", "example.com/acme/bill"] {
        sandbox.run(&["forget", "--project", name, "--yes"]).refused("no project was there");
    }
    sandbox.run(&["forget", "--before", "2027-01-01", "--yes"]).refused("today or an earlier day");
    sandbox.run(&["forget", "--before", "soon", "--yes"]).refused("not a day");
    assert_eq!(stored(&sandbox), before);
    has(&sandbox.ok(&["forget", "--project", "."]), &["~/billing (example.com/acme/billing)"]);
}

#[test]
fn a_forgotten_project_stays_out_of_what_arrives_later_and_can_be_used_again() {
    for has_pushed in [true, false] {
        let remote = Remote::new();
        let (mut here, mut there) = (remote.join(), remote.join());
        there.cd("work");
        there.git(&["init", "--quiet"]);
        Chat::new(&there, "early").turn("[!important] zanzibar before the remote", "ok");
        there.git(&["remote", "add", "origin", BILLING]);
        let mut chat = Chat::new(&there, "b");
        chat.prompt("[!important] zanzibar there");
        chat.shell("make zanzibar", "");
        chat.reply("zanzibar");
        if has_pushed {
            there.sync();
        }
        here.clone_at("billing", BILLING);
        here.prompt("a", "zanzibar here");
        Chat::new(&here, "old").unhooked_turn("zanzibar in a transcript", "ok");
        here.set_time("2026-01-29T12:00:00Z");
        here.ok(&["forget", "--project", ".", "--yes"]);
        here.ok(&["import"]);
        crate::sync::merges::exchange(&here, &there);
        for word in ["zanzibar", "acme/billing"] {
            here.assert_stored_nowhere(word);
            there.assert_stored_nowhere(word);
            lacks(&remote.history(), &[word]);
        }

        here.wait(1_000);
        here.prompt("c", "[!important] a new start");
        crate::sync::merges::exchange(&here, &there);
        assert_eq!(column(&there.list(&["pins"]), "text"), ["a new start"]);
    }
}

#[test]
fn what_was_said_before_the_day_stays_out_of_an_import() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.unhooked_turn("old", "old");
    sandbox.set_time("2026-02-03T10:00:00Z");
    chat.unhooked_turn("new", "new");
    sandbox.ok(&["forget", "--before", "2026-02-03", "--all", "--yes"]);
    sandbox.ok(&["import"]);
    assert_eq!(sandbox.said(), ["new", "new"]);
}

#[test]
fn an_exchange_goes_with_the_half_reply_that_no_hook_has_logged() {
    for is_written_first in [true, false] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.prompt("my code is zanzibar");
        chat.assistant("So zanzibar is");
        chat.shell("echo zanzibar", "");
        if is_written_first {
            chat.flush();
        }
        let forget = ["forget", "--exchange", &sandbox.id_of("my code is zanzibar")];
        assert_eq!(sandbox.ok(&forget).contains("So zanzibar is"), is_written_first);
        sandbox.ok(&[&forget[..], &["--yes"]].concat());
        chat.flush();
        chat.turn("next", "ok");
        sandbox.assert_stored_nowhere("zanzibar");
        sandbox.delete_state();
        sandbox.ok(&["import"]);
        assert_eq!(sandbox.said(), ["next", "ok"]);
    }
}

#[test]
fn logs_that_were_moved_into_a_folder_are_reached() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "zanzibar");
    sandbox.prompt("t", "kept");
    let moved = sandbox.write(".klausbot/conversations/2025/q1/2025-01-29.md", "");
    std::fs::rename(sandbox.path(TODAY_LOG), &moved).unwrap();
    has(&sandbox.ok(&["forget", "--matching", "zanzibar", "--yes"]), &["Forgot 1 entry"]);
    sandbox.assert_stored_nowhere("zanzibar");
    has(&sandbox.read(&text(&moved)), &["kept"]);
}

#[test]
fn a_pin_whose_typo_was_mended_goes_with_its_session() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "[!important] The vualt is in Zanzibar\n[!important] Tea at four");
    let ids = column(&sandbox.list(&["pins"]), "id");
    sandbox.ok(&["pin", "--replace", &ids[0], "The vault is in Zanzibar"]);
    sandbox.ok(&["pin", "--replace", &ids[1], "Deploy on Mondays only"]);
    sandbox.ok(&["forget", "--session", "s", "--yes"]);
    assert_eq!(sandbox.pins(), ["Deploy on Mondays only"]);
}
