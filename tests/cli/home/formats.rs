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

#[test]
fn a_file_that_is_not_valid_is_named_with_its_line_and_no_rewrite_touches_it() {
    let pins = ["# Important\n\n- Порт ".as_bytes(), b"\xff", " базы 5433\n".as_bytes()].concat();
    let log = b"## 08:00:00\n**User:** a walrus\n\n## 08:01:00\n**User:** caf\xe9\n";
    let sandbox = Sandbox::new();
    sandbox.ok(&["init"]);
    let [pins_path, log_path] =
        [(PINS, &pins[..]), (TODAY_LOG, log)].map(|(file, bytes)| sandbox.write(file, bytes));
    sandbox.write(
        USER_FILE,
        "likes tea".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );

    let refusal = sandbox.run(&["forget", "--matching", "walrus", "--yes"]);
    assert_eq!((refusal.code, std::fs::read(log_path).unwrap()), (Some(1), log.to_vec()));
    has(&refusal.stderr, &["2026-01-29.md line 5 is not valid UTF-8"]);
    has(&sandbox.run(&["pin", "another"]).stderr, &["important.md line 3 is not valid UTF-8"]);
    let run = sandbox.prompt("s", "[!important] from a hook");
    has(&run.context(), &["Порт", "базы 5433"]);
    for named in ["important.md line 3", "2026-01-29.md line 5", "USER.md"] {
        has(&run.notice(), &[named]);
        has(&sandbox.run(&["doctor"]).stdout, &["FAULT", named]);
    }
    assert_eq!(std::fs::read(pins_path).unwrap(), pins);

    sandbox.write(PINS, "- Порт базы 5433\n");
    sandbox.reply("s", "ok");
    assert_eq!(sandbox.pins(), ["Порт базы 5433", "from a hook"]);
}

#[test]
fn a_config_that_is_not_valid_stops_the_recording() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["init"]);
    sandbox.write(CONFIG, b"\nredact = ['Zo\xeb']\n");
    has(&sandbox.prompt("s", "ask Zoë").notice(), &["config.toml line 2 is not valid UTF-8"]);
    sandbox.assert_stored_nowhere("ask Zo");
}

#[test]
fn a_huge_line_of_japanese_is_japanese_in_another_session() {
    for lead in ["", "a", "ab"] {
        let sandbox = Sandbox::new();
        sandbox.prompt("one", &format!("{lead}{}", "日本語の文章".repeat(90_000)));
        has(&sandbox.prompt("two", "hello").context(), &["日本語の文章日本語"]);
    }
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

#[test]
fn import_leaves_a_log_in_unmarked_utf16_alone() {
    let sandbox = Sandbox::new();
    Chat::new(&sandbox, "s").turn("hello", "hi");
    let bytes: Vec<_> = MIXED_LOG.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let path = sandbox.write(".klausbot/conversations/2026-01-05.md", &bytes);
    has(&sandbox.run(&["import"]).ok().stderr, &["2026-01-05.md line 1 is not valid UTF-8"]);
    assert_eq!(std::fs::read(path).unwrap(), bytes);
}
