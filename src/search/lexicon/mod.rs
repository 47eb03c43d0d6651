//! What is known of a word before any history is: a dozen exchanges cannot show that "function"
//! says less than "Kafka".
//!
//! The lists are plain words in lower case and without accents. A hook looks up a few dozen words,
//! so the long lists are searched as they are and never loaded into a table.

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

/// Whether a word of the list has this stem.
fn has(list: &str, stem: &str) -> bool {
    // The stemmer turns "query" into "queri", and "hoping" into "hope".
    let opening = stem.strip_suffix(['i', 'e']).filter(|start| start.len() > 1).unwrap_or(stem);
    memchr::memmem::find_iter(list.as_bytes(), opening).any(|at| {
        let is_word_start = at == 0 || list.as_bytes()[at - 1].is_ascii_whitespace();
        is_word_start
            && list[at..]
                .split_ascii_whitespace()
                .next()
                .is_some_and(|word| word == stem || forms::stem(word) == stem)
    })
}
