//! Any text survives the log, and any way of saving a file reads like a clean one.

use proptest::prelude::*;

use crate::support::chat::Chat;
use crate::support::*;

/// The ways that editors save the same text.
fn saved_as(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let wide =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    vec![
        ("clean", text.into()),
        ("BOM", format!("\u{feff}{text}").into()),
        ("CRLF", crlf.clone().into()),
        ("bare CR", text.replace('\n', "\r").into()),
        ("no last line end", text.trim_end().into()),
        ("UTF-16LE", wide(&format!("\u{feff}{crlf}"), u16::to_le_bytes)),
        ("UTF-16BE", wide(&format!("\u{feff}{text}"), u16::to_be_bytes)),
        ("UTF-16LE with no BOM", wide(text, u16::to_le_bytes)),
        ("Latin-1", text.chars().map(|c| c as u8).collect()),
    ]
}

/// A rewrite saves UTF-8, and keeps Windows' line ends.
fn as_rewritten(how: &str, text: &str) -> String {
    text.trim_end().replace('\n', if ["CRLF", "UTF-16LE"].contains(&how) { "\r\n" } else { "\n" })
}

const MIXED_LOG: &str = "# Conversation Log - 2026-01-29\n\n\
    ## 08:00:00\n\n**User:**\ncafé?\n\n**Assistant:**\nabove\n\n---\n\nbelow\n\n---\n\n\
    ## 08:01:00\n\n**User:**\nalone\n\n---\n\n\
    ## 8:02\n**Assistant:** on one line\n\n\
    ## 08:03:00\n<!-- klaus v=1 id=abc session=old project=~/app colour=blue -->\n\n**User:**\nnaïve\n\\---\n\n---\n\n";

#[test]
fn a_log_reads_the_same_however_it_was_saved_and_keeps_its_lines() {
    let old = ["café?", "above\n\n---\n\nbelow", "alone", "on one line", "naïve\n---"];
    for (how, bytes) in saved_as(MIXED_LOG) {
        let sandbox = Sandbox::new();
        let path = sandbox.write(TODAY_LOG, &bytes);
        let mut chat = Chat::new(&sandbox, "s");
        has(&chat.turn("новый", "😀"), &["User: café?", "Assistant: above", "User: naïve"]);
        lacks(&chat.turn("next", "ok"), &["<today"]);
        assert_eq!(sandbox.said(), [&old[..], &["новый", "😀", "next", "ok"]].concat(), "{how}");
        assert_eq!(column(&sandbox.list(&["search", "cafe"]), "time"), ["08:00:00"], "{how}");
        // Only a file that UTF-8 lines cannot be added to is rewritten by a hook.
        let was_converted = how.starts_with("UTF-16") || how == "bare CR";
        assert_eq!(std::fs::read(&path).unwrap().starts_with(&bytes), !was_converted, "{how}");

        Chat::new(&sandbox, "imported").unhooked_turn("merged", "in");
        sandbox.ok(&["import"]);
        sandbox.ok(&["forget", "--session", "s", "--yes"]);
        assert_eq!(sandbox.said(), [&old[..], &["merged", "in"]].concat(), "{how}");
        assert!(sandbox.read(TODAY_LOG).starts_with(&as_rewritten(how, MIXED_LOG)), "{how}");
    }
}

#[test]
fn identity_config_and_pins_read_the_same_however_they_were_saved() {
    let files = [
        (USER_FILE, "# User\n\nZoë likes café\n"),
        (CONFIG, "# é\nredact = ['Zoë']\n"),
        (PINS, "# Important\n\n## ~/app\n- déjà vu\n"),
    ];
    for way in 0..saved_as("").len() {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(path, text)| drop(sandbox.write(path, &saved_as(text)[way].1)));
        let run = sandbox.prompt("s", "[!important] ask Zoë");
        has(&run.context(), &["\">\n# User\n\nZoë likes café\n</USER.md>", "déjà vu"]);
        assert_eq!(run.notice().lines().count(), 1);
        assert_eq!(sandbox.pins(), ["déjà vu", "ask [redacted:custom]"]);
        assert!(sandbox.read(PINS).starts_with(&as_rewritten(saved_as("")[way].0, files[2].1)));
    }
}

#[test]
fn one_message_of_a_klausbot_exchange_can_be_forgotten_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(TODAY_LOG, MIXED_LOG);
    sandbox.ok(&["forget", &sandbox.id_of("café?"), &sandbox.id_of("alone"), "--yes"]);
    assert_eq!(
        sandbox.read(TODAY_LOG),
        MIXED_LOG
            .replace("**User:**\ncafé?\n\n", "")
            .replace("## 08:01:00\n\n**User:**\nalone\n\n---\n\n", "")
    );
}

#[test]
fn a_heading_is_found_wherever_a_read_happens_to_end() {
    let sandbox = Sandbox::new();
    for padding in 65_500..65_530 {
        let long = "x".repeat(padding);
        sandbox.write(
            TODAY_LOG,
            format!("## 08:00:00\n{long}\n## 08:01:00\nsecond\n## 08:02:00 is no heading"),
        );
        assert!(sandbox.said() == [&long, "second\n## 08:02:00 is no heading"], "{padding}");
    }
}

/// Copies a fixture to the data home. In its text, `/HOME/` and `/home/you/` stand for the
/// sandbox's home.
fn with_fixture(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let fixture =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    // Under Wine that path lacks its drive.
    let fixture = std::path::absolute(fixture).unwrap();
    let home = format!("{}/", text(&sandbox.home).replace('\\', "/"));
    for (path, bytes) in sandbox.files(&text(&fixture)) {
        let bytes = match String::from_utf8(bytes) {
            Ok(text) => text.replace("/HOME/", &home).replace("/home/you/", &home).into_bytes(),
            Err(binary) => binary.into_bytes(),
        };
        sandbox.write(&format!(".klausbot/{}", text(path.strip_prefix(&fixture).unwrap())), bytes);
    }
    sandbox
}

/// The first release wrote the fixture. Its last reply has yet to be claimed, and a prompt waits in
/// `state/spool`.
#[test]
fn a_session_of_the_first_release_goes_on_exactly_once() {
    let sandbox = with_fixture("session-in-progress");
    let (old_log, settings) = (sandbox.read(TODAY_LOG), sandbox.read(".klausbot/settings.json"));
    let mut chat = Chat::new(&sandbox, "upgrade");
    chat.transcript = sandbox.path(".klausbot/transcript.jsonl");
    chat.user("[!important] had to wait");
    chat.reply("ok");
    chat.unhooked_turn("yes", "ok");
    chat.turn("yes", "ok");
    chat.end();
    assert_eq!(
        sandbox.said(),
        ["yes", "ok", "yes", "ok", "[!important] had to wait", "ok", "yes", "ok", "yes", "ok"]
    );
    assert_eq!(sandbox.pins(), ["had to wait"]);
    assert!(sandbox.read(TODAY_LOG).starts_with(&old_log));

    sandbox.write("app/.claude/settings.json", settings);
    has(&sandbox.ok(&["uninstall", "--project"]), &["Removed the hooks"]);
    assert!(!sandbox.path("app/.claude/settings.json").exists());
}

#[test]
fn a_version_1_home_opens_whole() {
    let sandbox = with_fixture("version-1");
    let said = [
        "Which queue did we pick?",
        "[!important] The queue is SQLite.",
        "## 09:00:00\n\\---\nticket [redacted:custom]",
        "Noted.",
    ];
    assert_eq!(sandbox.said(), said);
    assert_eq!(sandbox.pins(), ["Answer in British English.", "The queue is SQLite."]);
    assert_eq!(sandbox.list(&["search", "queues"]).len(), 1);

    // Its ids, digests and forgotten lines still match the transcript that it was made from.
    has(
        &sandbox.ok(&["import", "../.klausbot/transcript.jsonl"]),
        &["0 added, 4 already known", "2 messages: forgotten", "2 messages: off the record"],
    );
    sandbox.set_time("2026-01-30T08:00:00Z");
    has(
        &sandbox.ok(&["context"]),
        &[
            "Likes tea",
            "British English",
            "<checkpoint",
            "Branch: main",
            "Which queue did we pick?",
        ],
    );
}

fn message() -> impl Strategy<Value = String> {
    let structure = [
        "## 09:15:23",
        "## 9:15",
        "**User:**",
        "**Assistant:** hi",
        "---",
        "<!-- klaus v=1 id=0 -->",
        "# Conversation Log - 2026-01-29",
        "\\",
        "\n",
        "\n",
        "\n\n",
        "\r",
        "\r\n",
        " ",
        "\t",
        "\u{feff}",
        "\0",
        "\u{2028}",
        "%20",
        "😀",
    ];
    let piece = prop_oneof![4 => prop::sample::select(structure.to_vec()).prop_map(String::from), 1 => "\\PC{0,8}"];
    prop::collection::vec(piece, 1..12)
        .prop_map(|pieces| pieces.concat())
        .prop_filter("blank", |text| !text.trim().is_empty())
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn any_message_round_trips(messages in prop::collection::vec(message(), 1..40)) {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.reply(&messages[0]);
        messages[1..].iter().for_each(|message| drop(chat.assistant(message)));
        chat.end();
        prop_assert_eq!(sandbox.said(), messages);
    }
}
