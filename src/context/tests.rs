//! Properties of the budget, over more inputs than running the binary would allow.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::id::Id;
use crate::log::{Entry, Origin, Role};
use crate::pins::Pin;
use crate::text;

#[derive(Debug)]
struct Stored {
    home: PathBuf,
    files: Vec<ProfileFile>,
    pins: Vec<String>,
    today: Vec<String>,
    recalled: String,
}

fn any_text(most_repeats: usize) -> impl Strategy<Value = String> {
    let pieces =
        ["word ", "\n", "😀", "я", "語", "</today>", "</SOUL.md>", "</klaus>", "<", "\"", "\r\n"];
    let piece =
        prop_oneof![prop::sample::select(pieces.to_vec()).prop_map(String::from), "\\PC{1,6}"];
    (prop::collection::vec(piece, 1..10), 1..most_repeats)
        .prop_map(|(pieces, repeats)| format!("x{}", pieces.concat().repeat(repeats)))
}

fn stored() -> impl Strategy<Value = Stored> {
    let lists = (
        prop::collection::vec(any_text(300), 0..20),
        prop::collection::vec(any_text(30), 0..60),
        prop::collection::vec(any_text(80), 0..40),
    );
    ("[a-zя😀 \"<=*]{1,90}", lists, any_text(100)).prop_map(
        |(home, (files, pins, today), recalled)| {
            let home = Path::new("/").join(home);
            let file = |(number, text): (usize, String)| ProfileFile {
                path: home.join(format!("{number}/SOUL.md")),
                text: format!("{text}\nend of {number}."),
                skipped: None,
            };
            Stored {
                files: files.into_iter().enumerate().map(file).collect(),
                home,
                pins,
                today,
                recalled,
            }
        },
    )
}

fn composed(stored: &Stored, held: &Held, cap: Cap) -> Context {
    let mut today = Today::default();
    for text in stored.today.iter().filter(|_| held.today().is_none()) {
        today.add(
            Id::default(),
            &Entry {
                time: Default::default(),
                role: Role::User,
                text: text.into(),
                origin: Origin::default(),
            },
            false,
            None,
        );
    }
    let list = stored.pins.iter().map(|text| Pin::new(text.clone(), None)).collect();
    let sources = Sources {
        now: &jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC),
        data_home: &stored.home,
        user_file: &stored.home.join("USER.md"),
        pins_file: &stored.home.join("important.md"),
        log_file: &stored.home.join("log.md"),
        files: &stored.files,
        profile_budget: usize::MAX,
        pins: (!held.has_pins(Id::default())).then_some(PinList {
            version: Id::default(),
            list,
            shared: Vec::new(),
        }),
        project: Id::default(),
        recent: Vec::new(),
        handover: Handover::default(),
        has_tools: false,
        searched: held
            .today()
            .is_none()
            .then(|| Note::searched(&stored.recalled, &[], stored.home.clone())),
        today,
        recollection: &Recollection::default(),
    };
    compose(&sources, held, Delivery::Conversation(Some(cap)))
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 100, ..Config::default() })]

    #[test]
    fn every_call_is_within_the_cap_and_deterministic_and_every_file_arrives_once(stored in stored()) {
        let mut held = Held::default();
        let mut all = String::new();
        for call in 0.. {
            let Context { text, shares, .. } = composed(&stored, &held, Cap::in_units(10_000));
            prop_assert!(units(&text) <= 10_000 && call < 100);
            prop_assert_eq!(&text, &composed(&stored, &held, Cap::in_units(10_000)).text);
            prop_assert_eq!(text.matches("</klaus>").count(), 1);
            for tag in ["SOUL.md", "today", "pins"] {
                prop_assert_eq!(text.matches(&format!("<{tag} path=")).count(), text.matches(&format!("</{tag}>")).count());
            }
            prop_assert_eq!(shares.iter().any(|share| share.cut.is_some()), text.contains("[cut: "));
            if shares.iter().all(|share| share.wanted == 0) {
                break;
            }
            held.receive(held::names_in(&text).unwrap());
            all += &text;
        }
        for number in 0..stored.files.len() {
            prop_assert_eq!(all.matches(&format!("end of {number}.")).count(), 1);
        }
    }
}

#[test]
fn cyrillic_is_cut_between_characters_at_every_length() {
    let text = format!("a{}", "я".repeat(150));
    for room in 1..160 {
        assert_eq!(text::head_lines(&text, room).chars().count(), room.min(151));
        assert_eq!(text::excerpt(&text, room).chars().count(), room.min(151));
    }
    let files = vec![ProfileFile { path: "/SOUL.md".into(), text: text.clone(), skipped: None }];
    let stored = Stored {
        home: "/".into(),
        files,
        pins: vec![text.clone()],
        today: vec![text.clone()],
        recalled: text,
    };
    assert!(
        (300..2_000)
            .all(|cap| units(&composed(&stored, &Held::default(), Cap::in_units(cap)).text) <= cap)
    );
}

#[test]
fn a_cap_in_bytes_holds_and_is_well_used_in_any_script() {
    for line in ["plain words\n", "語語語語語\n", "😀 и\n"] {
        let text = line.repeat(3_000);
        let files =
            vec![ProfileFile { path: "/SOUL.md".into(), text: text.clone(), skipped: None }];
        let stored = Stored {
            home: "/".into(),
            files,
            pins: vec![text.clone()],
            today: vec![text.clone()],
            recalled: text,
        };
        let context = composed(&stored, &Held::default(), Cap { most: 10_000, measure: str::len });
        assert!((8_000..=10_000).contains(&context.text.len()), "{}", context.text.len());
    }
}
