//! The Claude Code plugin.

use crate::rig::*;
use crate::support::*;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const PLUGIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/hooks/claude-code");

#[test]
#[ignore = "needs npm"]
fn the_plugin_installs_from_the_marketplace_and_its_arguments_stay_text() {
    for version in [CURRENT, OLD] {
        let rig = Rig::bare(&[version]);
        rig.link("klaus-hook", &rig.binary);
        rig.edit_settings(SETTINGS, |settings| {
            settings["permissions"]["allow"] = serde_json::json!(["Bash"])
        });
        for arguments in [
            &["validate", CHECKOUT][..],
            &["validate", PLUGIN],
            &["marketplace", "add", CHECKOUT],
            &["install", "klaus-hook@klaus-hook"],
        ] {
            let printed = rig.client("claude", &[&["plugin"], arguments].concat(), "").ok().stdout;
            assert!(
                arguments[0] != "validate" || printed.contains("Validation passed\n"),
                "{printed}"
            );
        }
        // 2.0.76 itself runs this form in the arguments of any slash command, before a plugin has a
        // say.
        let inline_command = if version == OLD { "" } else { "!`touch c`" };
        let note = format!("it's \"$(touch a)\" `touch b`; {inline_command}; touch d");
        rig.turn(&format!("/klaus-hook:pin {note}"), &[]);
        assert_eq!(rig.pins(), [note]);
        has(&rig.model.seen(), &["asked to pin"]);

        rig.write(
            ".klausbot/conversations/2020-01-01.md",
            "## 10:00:00\n\n**User:**\nlighthouse keeper\n",
        );
        rig.turn(&format!("/klaus-hook:recall lighthouses $(touch e) {inline_command}"), &[]);
        assert_eq!(rig.model.copies([IDENTITY, "<recall", "User: lighthouse keeper"]), [1; 3]);
        assert_eq!(
            (rig.said().len(), rig.files("app").into_keys().collect::<Vec<_>>()),
            (5, vec![]),
            "{version}"
        );
        has(&rig.ok(&["doctor"]), &["all six are in the klaus-hook plugin"]);
    }
}

#[test]
#[ignore = "needs npm"]
fn beside_the_settings_the_plugin_doubles_nothing() {
    let rig = Rig::new(&[CURRENT]);
    rig.turn("hello", &["--plugin-dir", PLUGIN]);
    assert_eq!(rig.model.copies([IDENTITY, "Now: "]), [1, 2]);
    assert_eq!(rig.said(), ["hello", "ok"]);
}

#[test]
#[ignore = "needs npm"]
fn without_the_binary_the_person_gets_one_line_and_the_prompt_goes_through() {
    let rig = Rig::bare(&[CURRENT]);
    rig.turn("still answered", &["--plugin-dir", PLUGIN]);
    has(&rig.model.seen(), &["still answered"]);
    let transcript = rig.transcripts();
    let shown: Vec<_> = transcript
        .lines()
        .filter(|line| line.contains("hook_system_message") || line.contains("_error\""))
        .collect();
    assert!(shown.len() == 1 && shown[0].contains("cargo install"), "{shown:#?}");
}
