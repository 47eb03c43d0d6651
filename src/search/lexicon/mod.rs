//! What is known of a word before any history is: a dozen exchanges cannot show that "function"
//! says less than "Kafka".
//!
//! The lists are plain words in lower case and without accents. A hook looks up a few dozen words,
//! so the long lists are kept sorted, and are searched as they are.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::forms;

/// Words that are not even indexed.
const STOP: &str = include_str!("stop.txt");
/// Words of any session, whatever it is about, and the small words of other languages.
const CHATTER: &str = include_str!("chatter.txt");
/// Chatter that names a part of the work, about which a project can have a rule.
const WORK: &str = include_str!("work.txt");
const COMMON: &str = include_str!("common.txt");
const ORDINARY: &str = include_str!("ordinary.txt");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Commonness {
    Chatter,
    Work,
    Common,
    Ordinary,
    Rare,
}

pub fn is_stop_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| STOP.split_ascii_whitespace().collect());
    WORDS.contains(word)
}

pub fn commonness(term: &str) -> Commonness {
    let lists = [
        (WORK, Commonness::Work),
        (CHATTER, Commonness::Chatter),
        (COMMON, Commonness::Common),
        (ORDINARY, Commonness::Ordinary),
    ];
    lists
        .into_iter()
        .find(|(list, _)| has(list, term))
        .map_or(Commonness::Rare, |(_, commonness)| commonness)
}

pub fn is_work(term: &str) -> bool {
    has(WORK, term)
}

/// Whether a word of the list has this stem.
fn has(list: &str, stem: &str) -> bool {
    // The stemmer turns "query" into "queri", and "hoping" into "hope".
    let opening = stem.strip_suffix(['i', 'e']).filter(|start| start.len() > 1).unwrap_or(stem);
    let from_opening = list[first_not_below(list.as_bytes(), opening)..].split_ascii_whitespace();
    from_opening
        .take_while(|word| word.starts_with(opening))
        .any(|word| word == stem || forms::stem(word) == stem)
}

/// Where the first word starts that does not sort before `wanted`.
fn first_not_below(list: &[u8], wanted: &str) -> usize {
    let word_start =
        |at: usize| list[..at].iter().rposition(u8::is_ascii_whitespace).map_or(0, |gap| gap + 1);
    let (mut low, mut high) = (0, list.len());
    while low < high {
        let middle = (low + high) / 2;
        // White space sorts before any letter, so the words that follow do not change the order.
        if list[word_start(middle)..] < *wanted.as_bytes() {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

#[test]
fn the_lists_are_sorted_and_each_word_is_found() {
    for list in [WORK, CHATTER, COMMON, ORDINARY] {
        assert!(list.split_ascii_whitespace().is_sorted());
        assert!(list.split_ascii_whitespace().all(|word| has(list, word)));
        assert!(["", "0", "kafka", "\u{10FFFF}"].iter().all(|word| !has(list, word)));
    }
}
