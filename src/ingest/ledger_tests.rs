//! What the ledger promises, one rule to a test.

use jiff::Timestamp;

use super::*;

/// A prompt of session `s`. `id` names its record, or the entry of its payload.
fn prompt<'a>(id: &str, text: &'a str, second: i64, turn: Option<&str>) -> Message<'a> {
    let at = Timestamp::from_second(second).unwrap();
    Message {
        turn: turn.map(Turn::of),
        ..Message::new(Id::of(id), "s", Role::User, at, text, None)
    }
}

fn reply<'a>(id: &str, text: &'a str, second: i64) -> Message<'a> {
    Message { role: Role::Assistant, ..prompt(id, text, second, None) }
}

fn with_payloads(payloads: &[Message]) -> Ledger {
    let mut ledger = Ledger::default();
    for payload in payloads {
        ledger.add_pending(payload.pending());
        ledger.add_logged(payload.id);
    }
    ledger
}

fn fates(ledger: &mut Ledger, records: &[Message]) -> Vec<Fate> {
    let mut reading = ReadingState::default();
    records.iter().map(|record| ledger.judge(&mut reading, record)).collect()
}

fn logged_as(id: &str) -> Fate {
    Fate::Logged(Id::of(id))
}

#[test]
fn a_record_is_new_until_its_id_is_logged() {
    let mut ledger = Ledger::default();
    let record = [prompt("record", "hi", 0, None)];
    assert_eq!(fates(&mut ledger, &record), [Fate::New]);
    ledger.add_logged(Id::of("record"));
    assert_eq!(fates(&mut ledger, &record), [logged_as("record")]);
}

#[test]
fn a_record_claims_its_payloads_entry_however_far_apart_they_came() {
    for second in [-400_000, 0, 400_000] {
        let mut ledger = with_payloads(&[prompt("entry", "a  b", second, Some("1"))]);
        assert_eq!(
            fates(&mut ledger, &[prompt("record", "a b\n", 0, Some("1"))]),
            [logged_as("entry")]
        );
    }
}

#[test]
fn an_entry_is_claimed_once_and_stays_with_its_record() {
    let mut ledger = with_payloads(&[prompt("entry", "yes", 0, None)]);
    let records = ["first", "second", "first"].map(|id| prompt(id, "yes", 0, None));
    assert_eq!(fates(&mut ledger, &records), [logged_as("entry"), Fate::New, logged_as("entry")]);
}

#[test]
fn other_words_another_role_or_another_session_claim_nothing() {
    let mut ledger = with_payloads(&[prompt("entry", "yes", 0, None)]);
    let of_another_session = Message { session: "t", ..prompt("c", "yes", 0, None) };
    assert_eq!(ledger.possible_parents(&of_another_session.pending()), ["s"]);
    let records = [prompt("a", "no", 0, None), reply("b", "yes", 0), of_another_session];
    assert_eq!(fates(&mut ledger, &records), [Fate::New; 3]);
}

#[test]
fn the_same_turn_comes_first_then_the_same_moment_then_the_oldest() {
    let mut ledger = with_payloads(&[
        prompt("oldest", "yes", 0, None),
        prompt("same turn", "yes", 10, Some("1")),
        prompt("older", "yes", 20, None),
        prompt("same moment", "yes", 100, None),
    ]);
    let records = ["a", "b", "c", "d"].map(|id| prompt(id, "yes", 100, Some("1")));
    assert_eq!(
        fates(&mut ledger, &records),
        ["same turn", "same moment", "oldest", "older"].map(logged_as)
    );
}

#[test]
fn a_prompt_typed_in_mid_turn_is_claimed_from_the_next_turn() {
    let mut ledger = with_payloads(&[prompt("entry", "and this", 0, Some("1"))]);
    assert_eq!(
        fates(&mut ledger, &[prompt("record", "and this", 60, Some("2"))]),
        [logged_as("entry")]
    );
}

#[test]
fn a_late_record_leaves_a_later_turns_entry_to_that_turn() {
    let mut ledger = with_payloads(&[prompt("entry", "yes", 60, Some("2"))]);
    let records = [prompt("a", "yes", 0, Some("1")), prompt("b", "yes", 60, Some("2"))];
    assert_eq!(fates(&mut ledger, &records), [Fate::New, logged_as("entry")]);
}

#[test]
fn a_change_of_the_filter_does_not_make_a_message_new() {
    let mut ledger = with_payloads(&[prompt("entry", "see ACME-1 now", 0, None)]);
    let records = [
        prompt("a", "say [redacted:custom] now", 0, None),
        prompt("b", "see [redacted:custom] now", 0, None),
    ];
    assert_eq!(fates(&mut ledger, &records), [Fate::New, logged_as("entry")]);
}

#[test]
fn an_entry_without_its_rule_is_known_unless_it_was_cut_short() {
    for (stored, fate) in [("a long answer\n", logged_as("record")), ("a long", Fate::New)] {
        let mut ledger = Ledger::default();
        ledger.add_open_ended(Id::of("record"), stored);
        assert_eq!(fates(&mut ledger, &[reply("record", "a long answer", 0)]), [fate]);
    }
}

#[test]
fn a_forgotten_payload_keeps_its_record_out_but_not_the_same_words_said_again() {
    let mut ledger = Ledger::default();
    let pending = Some(prompt("entry", "secret", 0, None).pending().without_text());
    ledger.add_forgotten(Forgotten::Message { id: Id::of("entry"), pending });
    let records = [prompt("a", "secret", 0, None), prompt("b", "secret", 60, None)];
    assert_eq!(fates(&mut ledger, &records), [Fate::Forgotten, Fate::New]);
}

#[test]
fn replies_are_off_the_record_with_their_prompt_until_the_next_prompt() {
    let mut ledger = Ledger::default();
    ledger.add_forgotten(Forgotten::Prompt { id: Id::of("a"), pending: None });
    let records = [
        prompt("a", "hush", 0, None),
        reply("b", "ok", 1),
        prompt("c", "on", 2, None),
        reply("d", "ok", 3),
    ];
    assert_eq!(
        fates(&mut ledger, &records),
        [Fate::OffRecord, Fate::OffRecord, Fate::New, Fate::New]
    );
}
