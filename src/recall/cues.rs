//! The phrases with which people ask about the past. They say that a prompt asks, and never what
//! about.

use crate::search::words::{self, phrases_in, starts_with_phrase};
use crate::text;

/// In [plain](words::plain) form, as are the lists below.
const ASKING: &str = "did we,didn t we,didnt we,have we,haven t we,had we,were we,do we use,\
    do we still,are we using,why do we,why don t we,why are we,why aren t we,how do we,\
    what do we,where do we,we use for,we decide,we decided,we agreed,we settled,we chose,\
    we picked,we discussed,we talked,we said,we went,we ended,we left,we fixed,we had,we did,\
    we tried,we were,did you,you said,you told,you mentioned,you suggested,did i,i told you,\
    remind me,remember,last time,the other day,a while ago,a while back,what was,what were,\
    what s our,what is our,whats our,the decision,our decision,is back,refresh my memory,\
    jog my memory,catch me up,fill me in,you recall,previous session,previous sessions,\
    earlier session,earlier sessions,past sessions,last session,previous conversation,\
    previous conversations,earlier conversation,earlier conversations,past conversations,\
    previous chat,previous chats,earlier chats,from memory,your memory,мы решили,решили,\
    мы выбрали,договорились,напомни,почему мы,зачем мы,прошлый раз,помнишь,haben wir,\
    hatten wir,letztes mal,erinnere mich,decidimos,elegimos,acordamos,recuerdame,ultima vez,\
    avons nous,a t on,on a decide,on a choisi,rappelle moi,derniere fois,上 次,之 前,决 定,当 时,为 什 么,\
    前 回,決 め,以 前,な ぜ";

/// Words that put a named day in the past. Without one, "on Friday" may be a deadline.
const PAST: &str = "yesterday,ago,last,from,since,was,did,вчера,gestern,ayer,ontem,ieri";

/// The stems with which people ask about a decision, whatever it was.
const ABOUT_ANY_DECISION: &str =
    "rule posit polici caus convent conclus verdict outcom stanc solut time week day";

const BRANCH_WORDS: &str = "pr,mr,branch,pull request,merge request";
/// After one of these, "the branch" is not the one that is checked out.
const OTHER_BRANCH_WORDS: &str =
    "template templates naming name names protection policy checklist process strategy size";

pub struct Cues {
    pub asks_about_past: bool,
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
    let after_article =
        [" this ", " the ", " my ", " our ", " current "].into_iter().flat_map(|article| {
            plain.match_indices(article).map(|(at, found)| &plain[at + found.len()..])
        });
    let is_own = |rest: &str| {
        let noun = BRANCH_WORDS.split(',').find(|noun| starts_with_phrase(rest, noun));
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
    assert!(!["see the PR #12", "edit the PR template", "the prune job"].into_iter().any(is_own));
}
