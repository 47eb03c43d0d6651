//! What only Windows has. `.ci/windows` runs these under Wine.

use serde_json::{Value, json};

use crate::support::chat::Chat;
use crate::support::*;

#[test]
fn a_folder_is_excluded_however_it_is_spelled() {
    for start in ["/", "/cygdrive/", "/mnt/"] {
        let sandbox = Sandbox::new();
        let spelled = text(&sandbox.folder).to_lowercase().replace('\\', "/").replacen(':', "", 1);
        sandbox.write(CONFIG, format!("exclude = ['{start}{spelled}']"));
        sandbox.prompt("s", "zanzibar");
        sandbox.assert_stored_nowhere("zanzibar");
    }
}

#[test]
fn after_a_move_to_a_folder_with_a_space_the_hooks_need_no_shell() {
    let mut sandbox = Sandbox::new();
    sandbox.ok(&["install"]);
    let moved =
        sandbox.write("Program Files/klaus-hook.exe", std::fs::read(&sandbox.binary).unwrap());
    sandbox.binary = moved;
    for _ in 0..2 {
        sandbox.ok(&["install"]);
        let settings: Value = serde_json::from_str(&sandbox.read(".claude/settings.json")).unwrap();
        let hook = json!({ "type": "command", "command": text(&sandbox.binary).replace('\\', "/"), "args": ["stop"] });
        assert_eq!(settings["hooks"]["Stop"], json!([{ "hooks": [hook] }]));
    }
}

#[test]
fn letter_case_and_the_names_of_devices_make_no_difference() {
    let mut sandbox = Sandbox::new();
    let file = sandbox.write("app/src/main.rs", "");
    let mut chat = Chat::new(&sandbox, "other");
    chat.session = "con".into();
    chat.prompt("change it");
    chat.tool("Edit", json!({ "file_path": file }), false);
    chat.reply("done");
    lacks(&chat.turn("more", "ok"), &[IDENTITY]);
    assert_eq!(sandbox.checkpoints().len(), 1);
    sandbox.set("USERPROFILE", &text(&sandbox.home).to_uppercase());
    for typed in [r"SRC\Main.rs", &text(&file).to_uppercase()] {
        assert_eq!(sandbox.list(&["search", "--file", typed])[0]["edited"], true);
    }
}

#[test]
fn the_resume_command_is_powershells_and_a_path_has_one_kind_of_separator() {
    let mut sandbox = Sandbox::new();
    sandbox.cd("it's here");
    let context = Chat::new(&sandbox, "s").turn("hello", "hi");
    sandbox.cd("app");
    let expected =
        format!("cd -LiteralPath '{}'; claude --resume s", text(&sandbox.path("it''s here")));
    assert_eq!(sandbox.list(&["sessions", "--all"])[0]["resume"], expected);
    let printed = [
        context,
        sandbox.ok(&["install", "--host", "all", "--mcp"]),
        sandbox.run(&["doctor"]).stdout,
        sandbox.ok(&["import", "--host", "codex"]),
        sandbox.ok(&["search", "--all", "hello"]),
    ];
    for word in printed.concat().split_whitespace() {
        assert!(!(word.contains('/') && word.contains('\\')), "{word}");
    }
}

#[test]
fn forget_succeeds_while_the_index_is_open() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "zanzibar");
    sandbox.prompt("s", "timbuktu");
    sandbox.ok(&["search", "zanzibar"]);
    let open: Vec<_> = sandbox
        .files(".klausbot/state/index")
        .into_keys()
        .map(|path| std::fs::File::open(path).unwrap())
        .collect();
    assert!(!open.is_empty());
    sandbox.ok(&["forget", "--matching", "zanzibar", "--yes"]);
    drop(open);
    sandbox.assert_stored_nowhere("zanzibar");
    assert_eq!(sandbox.list(&["search", "timbuktu"]).len(), 1);
}
