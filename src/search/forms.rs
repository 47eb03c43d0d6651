//! The forms of a word. A stemmer knows `walked`, and a table has to know `went`.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};

/// English words whose forms share no stem. Forms that are common words of their own, such as
/// `bit`, are left out.
const IRREGULAR: &str = "become became,begin began begun,bend bent,bite bitten,blow blew blown,break broke broken,bring brought,\
    build built,burn burnt,buy bought,catch caught,choose chose chosen,come came,deal dealt,dig dug,draw drew drawn,\
    dream dreamt,drink drank drunk,drive drove driven,eat ate eaten,fall fell fallen,feed fed,feel felt,fight fought,\
    find found,fly flew flown,forget forgot forgotten,freeze froze frozen,get got gotten,give gave given,go went gone goes,\
    grow grew grown,hang hung,hear heard,hide hid hidden,hold held,keep kept,know knew known,lead led,learn learnt,\
    leave left,lend lent,lose lost,make made,mean meant,meet met,override overrode overridden,pay paid,rebuild rebuilt,\
    rewrite rewrote rewritten,ride rode ridden,ring rang rung,rise risen,run ran,say said,see saw seen,seek sought,sell sold,\
    send sent,shake shook shaken,shoot shot,show shown,shrink shrank shrunk,sing sang sung,sink sank sunk,sit sat,sleep slept,\
    speak spoke spoken,spend spent,spin spun,stand stood,steal stole stolen,stick stuck,swim swam swum,take took taken,\
    teach taught,tear tore torn,tell told,think thought,throw threw thrown,understand understood,wake woke woken,\
    wear wore worn,win won,write wrote written,\
    child children,foot feet,index indices,man men,matrix matrices,mouse mice,person people,tooth teeth,vertex vertices,woman women";

/// The English endings that are long enough to be misspelt.
pub const ENDINGS: &str = "ing ings ion ions ation ations ating ated ization ment ments ness ity ities able ible ance ence ent \
    ive ally ly ed es er ers or ors ous ful";

/// Each irregular form, with its family.
static FAMILIES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    IRREGULAR
        .split(',')
        .flat_map(|family| family.split(' ').map(move |form| (form, family)))
        .collect()
});

/// The English stemmer changes no word that ends in another letter.
const LAST_LETTERS_OF_ENDINGS: [char; 12] =
    ['c', 'd', 'e', 'g', 'i', 'l', 'm', 'n', 'r', 's', 't', 'y'];

/// The same for every form of a word, which is in lower case.
pub fn stem(word: &str) -> Cow<'_, str> {
    let word = FAMILIES.get(word).and_then(|family| family.split(' ').next()).unwrap_or(word);
    let is_cyrillic = word.starts_with(|c| ('а'..='я').contains(&c));
    if !is_cyrillic && (word.len() < 3 || !word.ends_with(LAST_LETTERS_OF_ENDINGS)) {
        return word.into();
    }
    let stemmer =
        Stemmer::create(if is_cyrillic { Algorithm::Russian } else { Algorithm::English });
    stemmer.stem(word)
}

/// The words that have this stem without looking like it.
pub fn irregular_forms(stem: &str) -> impl Iterator<Item = &'static str> + use<> {
    // The stemmer takes the last letter off such words as "choose".
    let family = FAMILIES.get(stem).or_else(|| FAMILIES.get(&*format!("{stem}e")));
    family.copied().into_iter().flat_map(|family| family.split(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stemmer_leaves_alone_the_words_that_are_not_given_to_it() {
        let stemmer = Stemmer::create(Algorithm::English);
        for start in include_str!("lexicon/ordinary.txt").split_ascii_whitespace() {
            for last in ('a'..='z').filter(|last| !LAST_LETTERS_OF_ENDINGS.contains(last)) {
                let word = format!("{start}{last}");
                assert_eq!(stemmer.stem(&word), word);
            }
        }
    }
}
