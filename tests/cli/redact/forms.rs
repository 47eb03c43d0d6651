//! The filter against wide tables, the person's own patterns, and `forget --secrets`.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

/// Each line of a table as a message, with the secrets in it.
fn cases(table: &str, seed: u64) -> Vec<(String, Vec<String>)> {
    let mut dice = Dice(seed << 32);
    let mut case = |line: &str| {
        let (mut text, mut secrets) = (line.replace('↵', "\n"), Vec::new());
        secrets.extend(line.split(['⟦', '⟧']).nth(1).map(String::from));
        while let Some(at) = text.find('§') {
            let mut of = |alphabet: &[u8], length| {
                (0..length).map(|_| char::from(*dice.pick(alphabet))).collect::<String>()
            };
            let (hex, letters) = (
                b"0123456789abcdef",
                b"abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ0123456789",
            );
            let secret = match &text[at + 2..at + 3] {
                "K" => of(letters, 28),
                "H" => of(hex, 32),
                "U" => [8, 4, 4, 4, 12].map(|length| of(hex, length)).join("-"),
                _ => of(letters, 5) + &of(b"!#%*+", 1) + &of(letters, 4) + &of(b"0123456789", 1),
            };
            text.replace_range(at..at + 3, &secret);
            secrets.push(secret);
        }
        (text.replace(['⟦', '⟧'], ""), secrets)
    };
    table.lines().skip(1).map(&mut case).collect()
}

fn logged<'a>(sandbox: &Sandbox, texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut chat = Chat::new(sandbox, "s");
    texts.for_each(|text| drop(chat.assistant(text)));
    chat.flush();
    sandbox.ok(&["import"]);
    sandbox.said()
}

#[test]
fn hard_forms_lose_their_secret_whole_and_only_once() {
    let cases: Vec<_> = (1..=5)
        .flat_map(|seed| cases(include_str!("../../fixtures/redaction/secrets.txt"), seed))
        .collect();
    let once = logged(&Sandbox::new(), cases.iter().map(|(text, _)| text));
    let has_left = |kept: &str, secret: &String| {
        let chars: Vec<_> = secret.chars().collect();
        chars.windows(4).any(|piece| kept.contains(&String::from_iter(piece)))
    };
    let leaks: Vec<_> = cases
        .iter()
        .zip(&once)
        .filter(|((_, secrets), kept)| secrets.iter().any(|secret| has_left(kept, secret)))
        .map(|(_, kept)| kept)
        .collect();
    assert!(leaks.is_empty() && once.len() == cases.len(), "{leaks:#?}");
    logged(&Sandbox::new(), once.iter())
        .iter()
        .zip(&once)
        .for_each(|(twice, once)| assert_eq!(twice, once));
}

#[test]
fn look_alikes_are_left_alone() {
    let texts: Vec<_> = cases(include_str!("../../fixtures/redaction/harmless.txt"), 1)
        .into_iter()
        .map(|(text, _)| text)
        .collect();
    let logged = logged(&Sandbox::new(), texts.iter());
    let changed: Vec<_> = logged.iter().filter(|kept| !texts.contains(kept)).collect();
    assert!(changed.is_empty() && logged.len() == texts.len(), "{changed:#?}");
}

#[test]
fn a_private_tag_may_have_spaces_and_one_alone_in_a_code_span_is_a_mention() {
    let mention = "Wrap it in `<private>` and `</private>`, or paste your <private key>.";
    let texts = [
        "a <private >b</private\n> c",
        "a `<private>b</private>` c",
        "a <private why=\"x\">b</private> c",
        mention,
    ]
    .map(String::from);
    assert_eq!(logged(&Sandbox::new(), texts.iter()), ["a  c", "a `` c", "a  c", mention]);
}

#[test]
fn a_large_pattern_works_or_is_refused_and_loses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, r"redact = ['\w{32,256}', 'x(?:a{2})?y']");
    let texts =
        [format!("a {} b", "w".repeat(40)), "plain xy".to_owned(), format!("я {}", "ж".repeat(40))];
    assert_eq!(
        logged(&sandbox, texts.iter()),
        ["a [redacted:custom] b", "plain [redacted:custom]", "я [redacted:custom]"]
    );

    sandbox.write(CONFIG, r"redact = ['(\w{1000}){1000}']");
    let mut chat = Chat::new(&sandbox, "t");
    has(&chat.prompt("kept for later").notice(), &["line 1", "too large"]);
    sandbox.write(CONFIG, "");
    chat.reply("ok");
    assert_eq!(sandbox.said()[3..], ["kept for later", "ok"]);
}

#[test]
fn forget_secrets_redacts_in_place_what_todays_filter_would() {
    let sandbox = Sandbox::new();
    sandbox.write(".klausbot/conversations/2025-01-01.md", "## 10:00:00\r\n\r\n**User:** DB_PASSWORD=hunter2\r\n\r\n**Assistant:** by hand\r\n\r\n---\r\n");
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("[!important] the door is bluebird\n---\n## 10:00");
    chat.tool("Write", json!({ "file_path": "bluebird.txt" }), false);
    chat.tool("Bash", json!({ "command": "echo bluebird" }), false);
    chat.reply("Noted");
    chat.call("pre-compact", json!({}));
    sandbox.write(CONFIG, "redact = ['blue.ird']");
    sandbox.ok(&["search", "door"]);
    let (before, id) = (sandbox.files(".klausbot"), sandbox.entries()[2]["id"].clone());
    let preview = sandbox.ok(&["forget", "--secrets"]);
    has(
        &preview,
        &[
            "DB_PASSWORD=[redacted:password]",
            "would redact 2 entries, 1 pin and lines of 2 checkpoints",
        ],
    );
    lacks(&preview, &["hunter2", "bluebird"]);
    assert_eq!(sandbox.files(".klausbot"), before);

    sandbox.ok(&["forget", "--secrets", "--yes"]);
    chat.turn("more", "ok");
    sandbox.ok(&["import"]);
    ["hunter2", "bluebird"].iter().for_each(|secret| sandbox.assert_stored_nowhere(secret));
    let expected = [
        "DB_PASSWORD=[redacted:password]",
        "by hand",
        "[!important] the door is [redacted:custom]\n---\n## 10:00",
        "Noted",
        "more",
        "ok",
    ];
    assert_eq!(
        (sandbox.said(), &sandbox.entries()[2]["id"]),
        (expected.map(String::from).to_vec(), &id)
    );
    has(&sandbox.ok(&["forget", "--secrets"]), &["0 entries, 0 pins and lines of 0"]);
}
