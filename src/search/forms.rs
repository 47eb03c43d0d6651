//! The forms of a word. A stemmer knows `walked`, and a table has to know `went`.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};

use crate::text::{list_named, phrases};

const LISTS: &str = include_str!("lexicon/forms.txt");
const IRREGULAR: &str = list_named(LISTS, "irregular");
pub const ENDINGS: &str = list_named(LISTS, "endings");

/// Each irregular form, with its family.
static FAMILIES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    phrases(IRREGULAR)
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
