//! The hooks and `import` make the same log of one transcript.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::chat::Chat;
use crate::support::*;

/// Each entry with its commands, and each edit. Ids differ, since a hook logs ahead of the transcript.
fn outline(sandbox: &Sandbox) -> (Vec<Value>, Vec<String>) {
    let fields = ["date", "session", "project", "role", "text", "commands"];
    let entries =
        sandbox.entries().iter().map(|entry| json!(fields.map(|name| &entry[name]))).collect();
    let logs = sandbox
        .files(".klausbot/conversations")
        .into_values()
        .map(|log| String::from_utf8(log).unwrap());
    let without_entry =
        |line: &str| line.split(' ').filter(|field| !field.starts_with("entry=")).collect();
    let edits = logs
        .collect::<String>()
        .lines()
        .filter(|line| line.contains("klaus edited"))
        .map(without_entry)
        .collect();
    (entries, sorted(edits))
}

fn play(sandbox: &Sandbox, turns: &[(u8, Vec<u8>)]) {
    let filed = text(&sandbox.folder).replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let file = |chat: &mut Chat| {
        chat.transcript =
            sandbox.write(&format!(".claude/projects/{filed}/{}.jsonl", chat.session), "");
    };
    let other = sandbox.write("other/file", "").parent().unwrap().to_owned();
    let mut chat = Chat::new(sandbox, "s0");
    file(&mut chat);
    for (turn, (start, steps)) in turns.iter().enumerate() {
        if *start == 0 && turn > 0 {
            chat.end();
            chat = chat.fork(&format!("s{turn}"));
            file(&mut chat);
        }
        chat.prompt(&format!("request {turn}"));
        for (number, step) in steps.iter().enumerate() {
            match step {
                0 => chat
                    .shell(&format!("make step-{turn}-{number}"), "Exit code 2\nerror: it broke"),
                1 => chat.shell("git commit -am step", &format!("[main 3fa2b{turn}{number}] step")),
                2 => chat.edit(
                    &format!("file{}.rs", number % 2),
                    &format!("let step_{turn}_{number} = a_long_name();\n"),
                ),
                3 => {
                    chat.shell("cd ../other", "");
                    chat.folder.clone_from(&other);
                    chat.shell("ls there", "");
                    chat.shell("cd -", "");
                    chat.folder.clone_from(&sandbox.folder);
                }
                4 => sandbox.wait(86_400_000),
                _ => drop(chat.assistant(&format!("note {turn}.{number}"))),
            }
        }
        chat.reply(&format!("reply {turn}"));
    }
    chat.end();
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn across_a_cd_a_fork_and_midnight(turns in prop::collection::vec((0..3_u8, prop::collection::vec(0..6_u8, 0..5)), 1..5)) {
        let sandbox = Sandbox::new();
        play(&sandbox, &turns);
        let by_hooks = outline(&sandbox);
        sandbox.ok(&["import"]);
        prop_assert_eq!(&outline(&sandbox), &by_hooks);
        std::fs::remove_dir_all(sandbox.path(".klausbot")).unwrap();
        sandbox.ok(&["import"]);
        prop_assert_eq!(outline(&sandbox), by_hooks);
    }
}
