//! The viewer, over HTTP. tests/hosts/browser.rs has it in a real browser.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::servers::Viewer;
use crate::support::*;

fn with_history() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s1");
    chat.prompt("why did we drop Redis?\n[!important] no Redis");
    chat.assistant("Let me look.");
    chat.tool("Read", json!({}), false);
    chat.reply("It **lost** jobs.");
    chat.call("pre-compact", json!({ "trigger": "auto" }));
    sandbox.wait(24 * 3_600_000);
    chat.turn("and the next day?", "Still Postgres.");
    sandbox
}

#[test]
fn every_link_leads_to_a_page_and_no_get_changes_anything() {
    let sandbox = with_history();
    let viewer = Viewer::start(&sandbox);
    sandbox.delete_state();
    let (before, mut seen) = (sandbox.files(""), BTreeSet::new());
    let mut waiting = vec![String::new(), "search?q=redis".into(), "context?prompt=redis".into()];
    while let Some(path) = waiting.pop() {
        if seen.insert(path.clone()) {
            let page = viewer.get(&path);
            assert!([200, 303].contains(&page.status), "{path}: {page:#?}");
            has(&page.head, &["content-security-policy: default-src 'none'"]);
            if page.status == 200 {
                lacks(&page.body, &["<script", " style=", "src="]);
            }
            waiting.extend(viewer.links(&page.body));
        }
    }
    has(
        &Vec::from_iter(seen).join(" "),
        &["day/2026-01-29", "forget?entry=", "forget?session=", "pins/", "session/s1"],
    );
    viewer.read("pins?text=sneaked&action=remove");
    assert!(sandbox.files("") == before);
}

#[test]
fn a_session_shows_its_narration_folded_and_its_pins_and_compactions() {
    let sandbox = with_history();
    let viewer = Viewer::start(&sandbox);
    has(
        &viewer.read("session/s1"),
        &[
            "drop Redis",
            "Pinned",
            "<details",
            "Let me look.",
            "</details>",
            "<strong>lost</strong>",
            "compacted",
            "Friday, 30 January",
            "Still Postgres.",
        ],
    );
    sandbox.prompt("s2", "said while the viewer ran");
    for path in ["", "day/today", "search?q=said"] {
        has(&viewer.read(path), &["while the viewer ran"]);
    }
}

#[test]
fn search_is_the_commands_own_and_takes_filters() {
    let mut sandbox = with_history();
    sandbox.cd("other");
    sandbox
        .pipe(
            &["user-prompt-submit", "--host", "codex"],
            json!({ "session_id": "c", "turn_id": "t", "prompt": "Redis elsewhere" }).to_string(),
        )
        .ok();
    let viewer = Viewer::start(&sandbox);
    let ids = column(&sandbox.list(&["search", "redis", "--all"]), "id");
    has(&viewer.read("search?q=redis"), &ids.iter().map(String::as_str).collect::<Vec<_>>());
    for filter in ["project=~/other", "host=codex", "since=2026-01-30"] {
        let page = viewer.read(&format!("search?q=redis&{filter}"));
        has(&page, &["<mark>Redis</mark> elsewhere"]);
        lacks(&page, &["<mark>Redis</mark>?"]);
    }
}

#[test]
fn a_long_day_is_paged_and_an_entrys_link_finds_its_page() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    (0..100).for_each(|turn| chat.unhooked_turn(&format!("asked {turn}."), "answered"));
    sandbox.ok(&["import"]);
    let viewer = Viewer::start(&sandbox);
    let pages: Vec<_> =
        (1..=3).map(|page| viewer.read(&format!("day/today?page={page}"))).collect();
    assert!((0..100).all(|turn| pages.concat().matches(&format!("asked {turn}.")).count() == 1));
    has(
        &viewer.read(&format!("day/today?entry={}", sandbox.id_of("asked 99."))),
        &["Page 3 of 3", "asked 99."],
    );
}

#[test]
fn large_numbers_have_commas() {
    let sandbox = Sandbox::new();
    sandbox.write(TODAY_LOG, "## 10:00:00\n\n**User:**\nagain\n\n---\n\n".repeat(1_005));
    has(&Viewer::start(&sandbox).read(""), &["1,005 exchanges on 1 day,"]);
}

#[test]
fn only_its_own_pages_at_its_own_address_are_answered() {
    let sandbox = with_history();
    let viewer = Viewer::start(&sandbox);
    let (own, root, before) =
        (format!("host: {}\r\n", viewer.host), &viewer.root, sandbox.files(""));
    assert!(viewer.host.starts_with("127.0.0.1:") && *root != Viewer::start(&Sandbox::new()).root);
    for (path, headers) in [
        ("/", own.clone()),
        (&format!("/{}/", "0".repeat(32)), own.clone()),
        (&format!("{}/", &root[..20]), own.clone()),
        (root, own.replace("127.0.0.1", "rebound.example")),
        (root, format!("{own}origin: http://site.example\r\n")),
        (root, format!("{own}origin: http://127.0.0.1:1\r\n")),
        (root, format!("{own}origin: null\r\n")),
    ] {
        for method in ["GET", "POST"] {
            let page = viewer.ask(&format!("{method} {path}pins"), &headers, "text=planted");
            assert_eq!(page.status, 403, "{path} {headers}");
            lacks(&format!("{page:?}"), &["Redis", root]);
        }
    }
    assert!(sandbox.files("") == before);
}

#[test]
#[cfg(unix)]
fn what_goes_wrong_is_explained() {
    let sandbox = with_history();
    let viewer = Viewer::start(&sandbox);
    for (path, status, cause) in [
        ("nowhere", 404, "no page"),
        ("day/..%2Fimportant", 404, "yesterday"),
        ("day/today?page=0", 404, "only 1 page"),
        ("day/today?page=x", 400, "must be a number"),
        ("session/unknown", 404, "session"),
        ("search?q=a&since=%3Cb%3E", 400, "&lt;b&gt;"),
        ("forget", 400, "one entry or one session"),
    ] {
        let page = viewer.get(path);
        assert_eq!(page.status, status, "{page:#?}");
        has(&page.body, &[cause]);
    }
    assert_eq!(
        [viewer.get("?until=0001-01-01").status, viewer.get("?until=9999-12-31").status],
        [200; 2]
    );
    sandbox
        .run(&["view", "--no-open", "--port", viewer.host.split_once(':').unwrap().1])
        .refused("--port");

    let lock = std::fs::File::open(sandbox.path(".klausbot")).unwrap();
    lock.lock().unwrap();
    viewer.read("pins");
    let page = viewer.post("pins", "text=later");
    assert_eq!(page.status, 503);
    has(&page.body, &["busy"]);
}

#[test]
fn an_empty_memory_explains_how_to_fill_it_and_is_not_created() {
    let sandbox = Sandbox::new();
    let viewer = Viewer::start(&sandbox);
    has(&viewer.read(""), &["klaus-hook install", "klaus-hook import"]);
    ["sessions", "search?q=a", "pins", "context", "day/today"]
        .iter()
        .for_each(|path| _ = viewer.read(path));
    assert!(!sandbox.path(".klausbot").exists());
}

#[test]
fn a_form_that_cannot_be_followed_says_why_and_a_double_click_is_one_click() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "hello");
    let viewer = Viewer::start(&sandbox);
    let id = sandbox.ok(&["pin", "Port 5433"]).split(' ').nth(1).unwrap().to_owned();
    let editor = format!("pins/{id}");
    for (page, status, message) in [
        (
            viewer.post(&editor, &format!("action=save&text={}", "a".repeat(590))),
            400,
            "at most 500 characters",
        ),
        (viewer.post(&editor, "action=save&text=a&until=2020-01-01"), 400, "in the past"),
        (viewer.get("sessions?project=~/nowhere"), 404, "no project named"),
        (viewer.get("search?q=a&since=2026-02-01&until=2026-01-01"), 400, "From day is after"),
    ] {
        assert_eq!(page.status, status, "{message}");
        has(&page.body, &[message]);
    }
    has(&viewer.post("pins", "text=Port+5433&project=~/app").head, &["done=known"]);
    for _ in 0..2 {
        has(&viewer.post(&editor, "action=save&text=Port+6432").head, &["303", "done=saved"]);
    }
    assert_eq!(sandbox.pins(), ["Port 6432"]);
}

#[test]
fn what_a_session_says_after_the_preview_is_not_forgotten_unseen() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "hello");
    let viewer = Viewer::start(&sandbox);
    let preview = viewer.read("forget?session=s");
    let seen = preview.split_once(r#"name="seen" value=""#).unwrap().1.split('"').next().unwrap();
    sandbox.reply("s", "something new");
    has(
        &viewer.post("forget", &format!("session=s&seen={seen}")).head,
        &["forget?session=s&done=grown"],
    );
    assert_eq!(sandbox.said().len(), 2);
}

#[test]
fn projects_have_short_names_that_differ_and_the_context_page_follows_the_scope() {
    let mut sandbox = Sandbox::new();
    for folder in ["clients/acme/api", "clients/zeta/api", "code/long/path/shop"] {
        sandbox.cd(folder);
        sandbox.prompt(folder, &format!("said in {folder}"));
    }
    sandbox.cd("only-pins");
    sandbox.ok(&["pin", "a note"]);
    sandbox.write(CONFIG, "scope = 'all'");
    let viewer = Viewer::start(&sandbox);
    for page in ["sessions", "search", "pins", "context", "stats"] {
        let body = viewer.read(page);
        [">shop<", ">zeta/api<", ">acme/api<", ">only-pins<"]
            .into_iter()
            .for_each(|name| has(&body, &[name]));
    }
    has(&viewer.read("context?project=~/only-pins"), &["said in clients/acme/api"]);
}

#[test]
fn a_pins_form_changes_only_what_the_person_changed() {
    let sandbox = Sandbox::new();
    let long = "word ".repeat(155);
    sandbox.write(PINS, format!("- {long}\n"));
    sandbox.ok(&["pin", "The port is 5432"]);
    let ids = column(&sandbox.list(&["pins"]), "id");
    let viewer = Viewer::start(&sandbox);
    viewer.post(&format!("pins/{}", ids[0]), "action=expire");
    has(&sandbox.read(PINS), &[long.trim(), "until=2026-01-28"]);

    sandbox.ok(&["pin", "--replace", &ids[1], "The port is 5433"]);
    viewer.post(
        &format!("pins/{}", ids[1]),
        "action=save&seen_text=The+port+is+5432&text=The+port+is+5432&until=2026-03-01",
    );
    has(&sandbox.read(PINS), &["The port is 5433", "until=2026-03-01"]);
    viewer.post(
        &format!("pins/{}", ids[1]),
        "action=save&seen_text=The+port+is+5432&text=The+port+is+6432",
    );
    assert_eq!(sandbox.pins()[1..], ["The port is 5433", "The port is 6432"]);
    has(&viewer.read("pins?done=merged"), &["Both changes are kept"]);
}

#[test]
fn text_can_be_had_as_it_was_written() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("look\n```rust ignore\nlet a = 1;\n```\nplain words\n```\nb\n```");
    chat.shell("echo 'a  b'\nsleep 1", "");
    chat.reply("Edit __init__.py for 2*3*4.");
    let viewer = Viewer::start(&sandbox);
    has(
        &viewer.read("day/today"),
        &[
            "<code>let a = 1;\n</code>",
            "<div class=\"typed\">plain words",
            "echo 'a  b'\nsleep 1",
            "Raw text",
        ],
    );
    let id = sandbox.id_of("Edit __init__.py for 2*3*4.");
    has(&viewer.read(&format!("day/today?entry={id}&raw=1")), &["Edit __init__.py for 2*3*4."]);
}

#[test]
fn the_context_page_explains_in_words_and_can_mute() {
    let sandbox = Sandbox::new();
    sandbox.write("app/.git/HEAD", "ref: refs/heads/main\n");
    Chat::new(&sandbox, "old")
        .turn("should invoices round with floats?", "Never, because cents go missing.");
    sandbox.set_time("2028-03-01T10:00:00Z");
    let viewer = Viewer::start(&sandbox);
    let page = viewer.read("context?prompt=what+did+we+decide+about+rounding+invoices");
    has(&page, &[">Mute<", "looked up: rounding, invoices", "/entry/", "enough to be quoted"]);
    lacks(&page, &["scores"]);
    has(&viewer.read(""), &["29 January 2026", "The year after"]);
    has(&viewer.read("search?branch=main"), &["<option value=\"main\">", "should invoices round"]);
}
