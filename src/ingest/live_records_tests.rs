//! What the model holds after each thing that can happen to a conversation, one rule to a test.

use super::*;
use crate::recall::InContext;

/// A transcript being written, and the branch that follows it.
#[derive(Default)]
struct Conversation {
    branch: LiveRecords,
    records: Vec<Record>,
    tip: Option<Id>,
}

/// An injection of one pin, which stands for any part.
fn injection(pin: &str) -> String {
    held::wrap(Some(&format!("pin:{pin}=1")), "")
}

impl Conversation {
    fn add(&mut self, by_model: bool, events: Vec<Event>) -> Id {
        let id = Id::of(self.records.len().to_string());
        let record =
            Record { id, parent: self.tip.replace(id), by_model, events, ..Record::default() };
        self.branch.follow(&record, self.records.len() as u64 + 1, vec![id]);
        self.records.push(record);
        id
    }

    fn prompt_with(&mut self, pin: &str) -> Id {
        self.add(false, vec![Event::Injected { opening: injection(pin), stays_unanswered: false }])
    }

    fn reply(&mut self) -> Id {
        self.add(true, Vec::new())
    }

    fn boundary(&mut self, preserved: &[Id]) {
        self.add(false, vec![Event::Compacted { preserved: preserved.to_vec() }]);
    }

    fn start(&mut self, start: Start, pin: &str) {
        self.branch.start_session(start, self.records.len() as u64, Timestamp::UNIX_EPOCH);
        self.branch.delivered_at_start(&injection(pin));
    }

    fn held(&self) -> Vec<String> {
        self.branch.held().names_under("pin:").map(|name| name["pin:".len()..].to_owned()).collect()
    }
}

#[test]
fn a_prompts_injection_is_held_only_once_a_reply_begins() {
    let mut conversation = Conversation::default();
    conversation.prompt_with("a");
    assert!(conversation.held().is_empty());
    conversation.reply();
    assert_eq!(conversation.held(), ["a"]);
}

#[test]
fn what_session_start_printed_is_held_though_no_record_shows_it() {
    let mut conversation = Conversation::default();
    conversation.start(Start::AsRecorded, "a");
    assert_eq!(conversation.held(), ["a"]);
    // A resumed client has only what it recorded.
    conversation.branch.start_session(Start::AsRecorded, 0, Timestamp::UNIX_EPOCH);
    assert!(conversation.held().is_empty());
}

#[test]
fn a_rewind_drops_the_parts_and_the_messages_that_came_after_it() {
    let mut conversation = Conversation::default();
    conversation.prompt_with("kept");
    let kept = conversation.reply();
    conversation.prompt_with("dropped");
    let dropped = conversation.reply();
    conversation.tip = Some(kept);
    conversation.reply();
    assert_eq!(conversation.held(), ["kept"]);
    assert_eq!([kept, dropped].map(|id| conversation.branch.held().has_message(id)), [true, false]);
}

#[test]
fn a_compaction_drops_all_but_the_preserved_records() {
    let mut conversation = Conversation::default();
    conversation.prompt_with("dropped");
    conversation.reply();
    let preserved = conversation.prompt_with("preserved");
    conversation.boundary(&[preserved]);
    conversation.reply();
    assert_eq!(conversation.held(), ["preserved"]);
    assert!(conversation.branch.was_compacted());
}

#[test]
fn what_is_restored_after_a_compaction_outlives_that_boundary_but_not_the_next() {
    let mut conversation = Conversation::default();
    conversation.prompt_with("old");
    conversation.reply();
    conversation.start(Start::Compacted, "restored");
    conversation.boundary(&[]);
    assert_eq!(conversation.held(), ["restored"]);
    conversation.reply();
    conversation.boundary(&[]);
    assert!(conversation.held().is_empty());
}

#[test]
fn clearing_drops_everything() {
    let mut conversation = Conversation::default();
    conversation.prompt_with("old");
    conversation.reply();
    conversation.start(Start::Cleared, "new");
    assert_eq!(conversation.held(), ["new"]);
}

#[test]
fn a_long_conversation_keeps_few_records_and_all_that_they_delivered() {
    let mut conversation = Conversation::default();
    conversation.prompt_with("early");
    for _ in 0..1_000 {
        conversation.reply();
        conversation.branch.settle();
    }
    assert_eq!(conversation.held(), ["early"]);
    assert_eq!(
        (conversation.branch.nodes.len(), conversation.branch.lost_since()),
        (KEPT_BETWEEN_CALLS, None)
    );
}

#[test]
fn after_a_rewind_past_the_kept_records_nothing_is_held_until_they_are_followed_again() {
    let mut conversation = Conversation::default();
    conversation.prompt_with("kept");
    let kept = conversation.reply();
    conversation.prompt_with("dropped");
    for _ in 0..100 {
        _ = conversation.reply();
    }
    conversation.branch.settle();
    conversation.tip = Some(kept);
    conversation.reply();
    assert_eq!((conversation.held().len(), conversation.branch.lost_since()), (0, Some(0)));

    conversation.branch.rewind();
    for record in conversation.records.iter() {
        conversation.branch.follow(record, 0, Vec::new());
    }
    assert_eq!(conversation.held(), ["kept"]);
}
