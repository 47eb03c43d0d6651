//! From `install` to working memory, and what the model may then do.

use std::fs;

use serde_json::json;

use crate::model::Block::*;
use crate::rig::*;
use crate::support::*;

#[test]
#[ignore = "needs npm"]
fn install_alone_gives_memory_wherever_the_binary_lies() {
    let mut rig = Rig::bare(&[CURRENT]);
    let binary = rig.path("a b/it's $x/klaus-hook");
    fs::create_dir_all(binary.parent().unwrap()).unwrap();
    fs::copy(&rig.binary, &binary).unwrap();
    rig.sandbox.binary = binary;
    rig.ok(&["install"]);
    rig.turn("remember the lighthouse", &[]);
    rig.turn("what did I say?", &[]);
    has(&rig.model.seen(), &[IDENTITY, "User: remember the lighthouse"]);
    has(&rig.ok(&["doctor"]), &["session-end: last ran"]);
}

#[test]
#[ignore = "needs npm"]
fn a_new_user_installs_imports_and_is_reminded_how_a_matter_ended() {
    let rig = Rig::bare(&[CURRENT]);
    rig.link("klaus-hook", &rig.binary);
    rig.model.will_say(&[
        &[Text("Floats will do for rounding invoices.")],
        &[Text("Then it is integer cents, everywhere.")],
    ]);
    let session = rig.turn("Should invoices round with floats?", &[]);
    rig.turn("No, that lost us a cent last year.", &["--resume", &session]);
    // The newest session would come back as a checkpoint, with no need for recall.
    rig.turn("Tidy the changelog", &[]);
    let this_year = format!(r#""timestamp":"{}"#, jiff::Timestamp::now().strftime("%Y"));
    for (path, bytes) in rig.files(".claude/projects") {
        let transcript = String::from_utf8(bytes).unwrap();
        fs::write(path, transcript.replace(&this_year, r#""timestamp":"2024"#)).unwrap();
    }

    has(&rig.ok(&["install"]), &["klaus-hook import"]);
    has(&rig.ok(&["import"]), &["6 added"]);
    let mut client = rig.interactive();
    client.say("Can we switch invoice rounding to floats?");
    client.terminal.wait_for("[Recalled]");
    let seen = rig.model.seen();
    let (_, recalled) = seen.split_once("<recall>").unwrap();
    has(recalled, &["later] User: No, that lost us a cent", "integer cents, everywhere"]);
    has(&rig.ok(&["doctor"]), &["all six", "All is well."]);
}

#[test]
#[ignore = "needs npm"]
fn only_trust_memory_lets_the_model_read_the_logs_and_edit_user_md() {
    for (is_trusted, data_home) in
        [(false, ".klausbot"), (true, ".klausbot"), (true, "../my memory")]
    {
        let mut rig = Rig::bare(&[CURRENT]);
        let home = rig.home.join(data_home);
        fs::create_dir(&home).unwrap();
        let home = home.canonicalize().unwrap();
        rig.sandbox.set("KLAUS_HOME", &text(&home));
        rig.link("klaus-hook", &rig.binary);
        rig.ok(if is_trusted { &["install", "--trust-memory"] } else { &["install"] });
        fs::write(
            home.join("conversations/2020-01-01.md"),
            "## 10:00:00\n\n**User:**\nlighthouse keeper\n",
        )
        .unwrap();

        let edit = |name: &str, heading: &str| {
            let path = home.join("identity").join(name);
            let change = json!({ "file_path": path, "old_string": heading, "new_string": "edited by the model" });
            [[Tool("Read", json!({ "file_path": path }))], [Tool("Edit", change)]]
        };
        let ([read_user, edit_user], [read_soul, edit_soul]) =
            (edit("USER.md", "## Notes"), edit("SOUL.md", "## Values"));
        let grep = [Tool(
            "Bash",
            json!({ "command": format!("grep -rn lighthouse '{}/conversations'", text(&home)) }),
        )];
        let search = [Tool("Bash", json!({ "command": "klaus-hook search lighthouse" }))];
        rig.model.will_say(&[&grep, &search, &read_user, &edit_user, &read_soul, &edit_soul]);
        rig.turn("go", &[]);

        let is_edited = |name| {
            fs::read_to_string(home.join("identity").join(name))
                .unwrap()
                .contains("edited by the model")
        };
        assert_eq!(
            rig.model.copies([":4:lighthouse keeper", "User: lighthouse keeper"]),
            [usize::from(is_trusted); 2],
            "{data_home}"
        );
        assert_eq!(
            (is_edited("USER.md"), is_edited("SOUL.md")),
            (is_trusted, false),
            "{data_home}"
        );
    }
}
