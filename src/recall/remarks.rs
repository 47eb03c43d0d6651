//! Tells what a message does, by how it is worded: it asks, it refuses, it only narrates, or it
//! has found nothing.

use std::ops::Range;

use super::cues::Cues;
use crate::log::{Role, ShownEntry};
use crate::search::words;
use crate::search::words::{phrases_in, starts_with_phrase};
use crate::text;

/// The lists are in [plain](words::plain) form.
const QUESTION_OPENINGS: &str =
    "can,could,should,shall,would,why,what,whats,how,is,are,do,does,did,which,where,when,who";

/// Words that come before a refusal, and say nothing themselves.
const HESITATIONS: &str =
    "hm hmm hmmm oh ah ugh um uh well ok okay sorry please actually wait thanks but";
const REFUSING_OPENINGS: &str = "no,nope,nah,not,don t,dont,do not,never,stop,revert,undo,wrong,correction,\
    that s wrong,that s not,thats not,that is not,that is wrong,that won t,it s not,absolutely not,\
    definitely not,we can t,we cannot,we shouldn t,we don t,i don t want,i don t like,i d rather,\
    нет,не надо,не нужно,верни,отмени,убери,nein,nicht,non,nao,不 要,不 对,不 行,别,い い え,だ め";
/// These refuse wherever they stand in a message's start.
const REFUSING_PHRASES: &str = "scratch that,scrap that,second thought,second thoughts,changed my mind,let s not,\
    lets not,bad idea,revert that,revert this,revert it,undo that,undo this,undo it,remove this,remove that,\
    remove it,take it out,take that out,take this out,back it out,back that out,roll it back,roll that back,\
    put it back,change it back,drop that,drop it,forget that,forget it,never mind,nevermind,leave it as,\
    keep the old,rip it out,rip that out,get rid of it,get rid of that,can t do that,don t do that,\
    won t work,not going to work,vetoed,rejected";
const NO_REFUSALS: &str = "no worries,no problem,no rush,no more,no further,no idea,no that s all,no thats all,\
    not bad,not sure,not related,not urgent,don t forget,dont forget,do not forget,stop the";
const OPENING_BYTES: usize = 160;

const ANNOUNCEMENTS: &str = "let me,let s,i ll,i will,i m going to,i need to";
const BEFORE_ANNOUNCEMENTS: &str = "now first next then ok okay sure alright";
/// What is announced has no result yet if it is one of these.
const WAYS_TO_LOOK: &str = "look check read start begin see examine run search find inspect investigate open verify \
    explore take first dig review trace grep try";

const NEGATIONS: &str = "no not t cannot nothing never unable";
const KNOWING: &str = "record records memory memories recollection recall remember information context history \
    mention notes know aware find anything";
const NOT_KNOWING: &str = "no record of,no records of,no mention of,no memory of,no information about,\
    no information on,nothing about,нет записей,не помню,не нашел,нет информации,keine aufzeichnung,\
    keine aufzeichnungen,keine informationen,no tengo registro,no recuerdo,aucune trace,没 有 记 录,没 有 找 到";
const LONGEST_EMPTY_REPLY: usize = 700;

fn opens_with(plain: &str, list: &str) -> bool {
    list.split(',').any(|phrase| starts_with_phrase(plain.trim_start(), phrase))
}

/// The plain text from its first word that is not in the list.
fn after_words<'a>(plain: &'a str, list: &str) -> &'a str {
    let mut rest = plain.trim_start();
    while let Some((_, after)) = rest.split_once(' ').filter(|(word, _)| text::is_among(word, list))
    {
        rest = after;
    }
    rest
}

pub fn is_question(sentence: &str) -> bool {
    sentence.trim_end().ends_with(['?', '？'])
        || opens_with(&words::plain(text::head(sentence, 20)), QUESTION_OPENINGS)
}

/// Whether a prompt refuses or corrects what came just before it.
pub fn pushes_back(prompt: &str) -> bool {
    let plain = words::plain(text::head(prompt, OPENING_BYTES));
    let opening = after_words(&plain, HESITATIONS);
    !opens_with(opening, NO_REFUSALS)
        && (opens_with(opening, REFUSING_OPENINGS)
            || phrases_in(&plain, REFUSING_PHRASES).next().is_some())
}

/// Whether a sentence of a reply only says what the assistant will look at next.
pub fn is_narration(sentence: &str) -> bool {
    let sentence = sentence.trim_start();
    if !sentence.starts_with(['L', 'I', 'N', 'F', 'T', 'O', 'S', 'A']) {
        return false;
    }
    let plain = words::plain(text::head(sentence, 48));
    let opening = after_words(&plain, BEFORE_ANNOUNCEMENTS);
    let announcement = ANNOUNCEMENTS.split(',').find(|phrase| starts_with_phrase(opening, phrase));
    announcement.is_some_and(|phrase| {
        let verb = after_words(&opening[phrase.len()..], "now also just quickly").split(' ').next();
        verb.is_some_and(|verb| text::is_among(verb, WAYS_TO_LOOK))
    })
}

/// Whether the exchange is a question, and a reply such as "I have no record of that".
pub fn found_nothing(exchange: &[ShownEntry]) -> bool {
    let [first, .., last] = exchange else { return false };
    if last.role != Role::Assistant || last.text.len() > LONGEST_EMPTY_REPLY {
        return false;
    }
    let is_ignorant = |sentence: Range<usize>| {
        let plain = words::plain(&last.text[sentence]);
        let words: Vec<_> = after_words(&plain, "sorry unfortunately hmm").split(' ').collect();
        let lacks_knowledge = words.iter().enumerate().any(|(at, word)| {
            text::is_among(word, NEGATIONS)
                && words[at + 1..].iter().take(4).any(|word| text::is_among(word, KNOWING))
        });
        words[0] == "i" && lacks_knowledge || phrases_in(&plain, NOT_KNOWING).next().is_some()
    };
    let asked = text::head(&first.text, 300);
    let mut said = text::sentences(&last.text)
        .into_iter()
        .filter(|bytes| !is_narration(&last.text[bytes.clone()]));
    said.next().is_some_and(is_ignorant)
        && (asked.contains(['?', '？']) || is_question(asked) || Cues::read(asked).asks_about_past)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_may_hesitate_first_and_a_courtesy_is_none() {
        let refusals =
            ["no, remove this", "Hmm, actually don't", "legal says take that out", "Нет, верни"];
        assert!(refusals.into_iter().all(pushes_back));
        let others =
            ["no worries, next the footer", "now the tests", "don't forget the docs", "note this"];
        assert!(!others.into_iter().any(pushes_back));
    }

    #[test]
    fn a_proposal_is_no_narration() {
        assert!(["Let me look at it.", "Now I'll check the tests."].into_iter().all(is_narration));
        assert!(!["I'll store the hash.", "Letters are kept."].into_iter().any(is_narration));
    }
}
