//! The phrases with which people ask about the past. They say that a prompt asks, and never what
//! about.

use crate::search::words::{self, phrases_in, starts_with_phrase};
use crate::text::{self, list_named};

const LISTS: &str = include_str!("../search/lexicon/cues.txt");
const ASKING: &str = list_named(LISTS, "asking");
const PAST: &str = list_named(LISTS, "past");
const ABOUT_ANY_DECISION: &str = list_named(LISTS, "about any decision");
const BRANCH_WORDS: &str = list_named(LISTS, "branch words");
const OTHER_BRANCH_WORDS: &str = list_named(LISTS, "other branch words");

pub struct Cues {
    pub asks_about_past: bool,
    pub is_question: bool,
    pub is_in_past_tense: bool,
    /// It speaks of "this PR" or "the branch", which on another branch was another one.
    pub is_about_own_branch: bool,
    /// The terms that are only a part of the asking.
    asking_terms: Vec<String>,
}

impl Cues {
    pub fn read(typed: &str) -> Self {
        let plain = words::plain(typed);
        let found: Vec<_> = phrases_in(&plain, ASKING).collect();
        let mut asking_terms = Vec::new();
        for word in found.iter().flat_map(|phrase| phrase.split(' ')) {
            // "What did we say about sessions in earlier sessions" still has a subject.
            if plain.split(' ').filter(|other| *other == word).count() == 1 {
                words::each_term(word, |term, _| asking_terms.push(term.to_owned()));
            }
        }
        Self {
            asks_about_past: !found.is_empty(),
            is_question: typed.ends_with(['?', '？']),
            is_in_past_tense: !found.is_empty() || phrases_in(&plain, PAST).next().is_some(),
            is_about_own_branch: names_own_branch(&plain),
            asking_terms,
        }
    }

    pub fn only_asks(&self, term: &str) -> bool {
        self.asks_about_past
            && (text::is_among(term, ABOUT_ANY_DECISION)
                || self.asking_terms.iter().any(|own| own == term))
    }
}

fn names_own_branch(plain: &str) -> bool {
    // "In this branch, add a retry" only says where to work.
    let plain = if [" in ", " on "].iter().any(|word| plain.starts_with(word)) {
        &plain[" in ".len()..]
    } else {
        plain
    };
    let after_article =
        [" this ", " the ", " my ", " our ", " current "].into_iter().flat_map(|article| {
            plain.match_indices(article).map(|(at, found)| &plain[at + found.len()..])
        });
    let is_own = |rest: &str| {
        let noun = text::phrases(BRANCH_WORDS).find(|noun| starts_with_phrase(rest, noun));
        let next = noun.and_then(|noun| rest[noun.len() + 1..].split(' ').next());
        next.is_some_and(|next| {
            !text::is_among(next, OTHER_BRANCH_WORDS)
                && !next.starts_with(|c: char| c.is_ascii_digit())
        })
    };
    after_article.into_iter().any(is_own)
}

#[test]
fn a_numbered_pull_request_and_a_rule_for_branches_are_not_the_own_branch() {
    let is_own = |prompt| Cues::read(prompt).is_about_own_branch;
    assert!(
        ["review this PR", "fix the PR's title", "is my branch green?"].into_iter().all(is_own)
    );
    let others = ["see the PR #12", "edit the PR template", "the prune job", "On my branch, add x"];
    assert!(!others.into_iter().any(is_own));
}
