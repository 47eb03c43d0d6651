//! `stats`

use serde_json::Value;

use crate::support::chat::Chat;
use crate::support::servers::Viewer;
use crate::support::*;

#[test]
fn it_adds_up_to_what_was_sent_keeps_no_text_and_covers_thirty_days() {
    let mut sandbox = Sandbox::new();
    Chat::new(&sandbox, "old").turn(
        "Why is the webhook queue in SQLite?",
        "The webhook queue is in SQLite because Redis lost jobs.",
    );
    sandbox.set_time("2026-03-10T10:00:00Z");
    let mut chat = Chat::new(&sandbox, "new");
    let sent = [
        chat.start("startup"),
        chat.turn("Move the webhook queue from SQLite to Redis", "No."),
        chat.turn("thanks", "ok"),
    ];
    sandbox.ok(&["mute", &sandbox.id_of("Why is the webhook queue in SQLite?")]);
    let stats = |sandbox: &Sandbox| {
        serde_json::from_str::<Value>(&sandbox.ok(&["stats", "--json"])).unwrap()
    };
    let total = stats(&sandbox)["total"].clone();
    let characters = total["characters"].as_object().unwrap();
    assert_eq!(
        characters.values().filter_map(Value::as_u64).sum::<u64>(),
        sent.concat().encode_utf16().count() as u64
    );
    assert_eq!((total["prompts"].as_u64(), total["recalled"].as_u64()), (Some(2), Some(1)));
    has(
        &sandbox.ok(&["stats"]),
        &[
            "guidance",
            "identity",
            "recall",
            "1 of 2 prompts",
            "Muted: 1 exchange",
            "Why is the webhook",
        ],
    );
    has(
        &Viewer::start(&sandbox).read("stats"),
        &["1 of 2 prompts", "<rect class=\"part-recall\"", "Unmute"],
    );

    let files = sandbox.files(".klausbot/.local/stats");
    assert_eq!(files.len(), 1);
    lacks(
        &String::from_utf8(files.into_values().flatten().collect()).unwrap(),
        &["app", "queue", "USER"],
    );
    sandbox.cd("other");
    assert_eq!(stats(&sandbox)["total"]["prompts"], 0);
}
