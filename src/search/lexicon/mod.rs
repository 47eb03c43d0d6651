//! What is known of a word before any history is: a dozen exchanges cannot show that "function"
//! says less than "Kafka".
//!
//! The lists are plain words in lower case and without accents. A hook looks up a few dozen words,
//! so the long lists are searched as they are and never loaded into a table.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashSet;

use super::{Traits, forms};

/// Words that are not even indexed.
const STOP: &str = include_str!("stop.txt");
/// Words of any session, whatever it is about, and the small words of other languages.
const CHATTER: &str = include_str!("chatter.txt");
const COMMON: &str = include_str!("common.txt");
const ORDINARY: &str = include_str!("ordinary.txt");

/// Words with which a reason or a rule is given.
const DECIDING: &str = "because never always must decide decision choose choice settle agree reason cause instead rather trade \
    deliberate purpose intentional convention rule policy avoid prefer otherwise workaround therefore root culprit gotcha \
    потому решили причина нельзя никогда всегда weil entschieden ursache niemals immer deshalb porque decidimos causa nunca \
    siempre parce jamais toujours 因为 决定 原因 必须 不要 不能 所以 理由";

/// Words that say that one thing has taken another's place.
const REVERSING: &str = "replace switch drop instead longer anymore revert abandon ditch swap supersede retire rip scrap reverse \
    undo obsolete deprecate заменили заменил отказались вместо перешли убрали ersetzt statt umgestellt reemplazamos reemplazado \
    sustituido remplace 替换 改用 换成 不再 放弃 改成 廃止 移行";

/// Words that may say so.
const CHANGING: &str = "change now move remove migrate raise lower increase reduce shorten extend bump update allow теперь jetzt ahora \
    maintenant 现在 改为 変更";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Commonness {
    Chatter,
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

/// What a term says about the sentence that it is in.
#[derive(Clone, Copy, Default)]
pub struct Signal {
    pub decides: bool,
    pub reverses: bool,
    pub changes: bool,
}

/// Each term that signals something, with what it signals, in the order of the terms.
pub fn signals() -> &'static [(String, Signal)] {
    static SIGNALS: LazyLock<Vec<(String, Signal)>> = LazyLock::new(|| {
        let mut signals = BTreeMap::<String, Signal>::new();
        let terms = |list: &'static str| list.split_ascii_whitespace().map(forms::stem);
        terms(DECIDING).for_each(|term| signals.entry(term).or_default().decides = true);
        terms(REVERSING).for_each(|term| signals.entry(term).or_default().reverses = true);
        terms(CHANGING).for_each(|term| signals.entry(term).or_default().changes = true);
        signals.into_iter().collect()
    });
    &SIGNALS
}

impl Signal {
    pub fn of(term: &str) -> Self {
        signals()
            .binary_search_by(|(known, _)| known.as_str().cmp(term))
            .map_or_else(|_| Self::default(), |at| signals()[at].1)
    }

    pub fn is_any(self) -> bool {
        self.decides || self.reverses || self.changes
    }

    pub fn add_to(self, traits: &mut Traits) {
        traits.decides |= self.decides;
        traits.revises |= self.reverses || self.changes;
    }
}

pub fn deciding_terms<'a>() -> impl Iterator<Item = &'a str> {
    signals().iter().filter(|(_, signal)| signal.decides).map(|(term, _)| &**term)
}

/// Each with whether it says outright that something was taken back.
pub fn revising_terms() -> Vec<(&'static str, bool)> {
    let revising = signals().iter().filter(|(_, signal)| signal.reverses || signal.changes);
    revising.map(|(term, signal)| (&**term, signal.reverses)).collect()
}
