//! Secrets among the words of a shell command, or of its error. Any program may be given one, so
//! a word goes by how it looks. Prose is not searched like this, since people paste all kinds of
//! harmless ids there, and want them kept.

use std::collections::HashSet;

use super::looks::{chunks, is_password_like, is_placeholder};
use super::{Finds, is_among, place_of};

/// A command with one of these words handles credentials, so even a weak password is looked for.
const CREDENTIAL_WORDS: &str = "login auth secret secrets token authtoken pass password passwd \
    chpasswd htpasswd keychain credential credentials cookie";

/// These part a word into the pieces that are judged. A password can have any other sign.
const SEPARATORS: [char; 17] =
    ['=', ':', ',', '/', '\\', '.', '(', ')', '[', ']', '{', '}', '<', '>', '|', ';', '?'];
const SIGNS: [char; 9] = ['!', '@', '#', '$', '%', '^', '&', '*', '+'];

/// A random word that is shorter cannot be told from an abbreviation.
const SHORTEST_RANDOM: usize = 8;
const SHORTEST_IN_ONE_CASE: usize = 11;

/// For each of a to z, the letters that often follow it in English and in code.
const USUAL_FOLLOWERS: [&str; 26] = [
    "bcdgiklmnprstuvwxy",
    "aceijlorsuy",
    "acehiklmorstu",
    "adeilorsu",
    "abcdefgilmnopqrstvwxy",
    "aefilorstu",
    "aehilnorsu",
    "aeiort",
    "abcdefglmnoprstvxz",
    "s",
    "eis",
    "adeilopstuy",
    "abeimopsu",
    "acdefgiklnopstuv",
    "abcdfgiklmnoprstuvw",
    "aehiloprstuy",
    "u",
    "acdefgiklmnoprstuy",
    "acehiklmopstuy",
    "acdefhilmnoprstuy",
    "abcefgilmnprst",
    "aei",
    "aeinors",
    "ceipt",
    "npst",
    "e",
];

pub fn find(command: &str, found: &mut Vec<Finds>) {
    let in_quotes = command.split(['\'', '"']).skip(1).filter(|word| is_scrambled(word));
    found.extend(in_quotes.map(|word| (place_of(word, command), "secret")));
    for step in command.split(['\n', ';']).flat_map(|step| step.split("&& ")) {
        let is_gap = |c: char| c.is_whitespace() || "'\"`".contains(c);
        let words: Vec<_> = step.split(is_gap).filter(|word| !word.is_empty()).collect();
        let pipes_a_word = words.iter().take(MOST_CUE_WORDS).any(|word| *word == "|")
            && words.first().is_some_and(|program| is_among(program, "echo printf"))
            || words.contains(&"<<<");
        let handles_credentials =
            pipes_a_word || words.iter().take(MOST_CUE_WORDS).any(|word| is_credential_word(word));
        for (number, word) in words.iter().enumerate().filter(|(_, word)| !is_path(word)) {
            // `-p` also takes ports, folders and packages, which are plainer than passwords.
            let follows_flag = number > 0
                && is_password_flag(words[number - 1])
                && (word.contains(':') || is_mixed_case(word));
            let is_suspect = handles_credentials && number > 0 || follows_flag;
            let places = secrets_in(word, is_suspect).map(|secret| place_of(secret, command));
            found.extend(places.map(|place| (place, "secret")));
        }
    }
}

/// Further on, a command is mostly prose or code in quotes.
const MOST_CUE_WORDS: usize = 6;

fn is_credential_word(word: &str) -> bool {
    !word.contains(['/', '.'])
        && word.split(['-', '_']).any(|part| is_among(part, CREDENTIAL_WORDS))
}

/// Such as `-p` or `-su`.
fn is_password_flag(word: &str) -> bool {
    word.strip_prefix('-')
        .is_some_and(|letters| letters.len() <= 3 && letters.ends_with(['p', 'P', 'u', 'U']))
}

/// Temporary and built files have random names.
fn is_path(word: &str) -> bool {
    let path = word.rsplit('=').next().unwrap_or_default().trim_end_matches([':', ',', ')']);
    let is_ending = |end: &str| end.len() <= 5 && end.starts_with(|c: char| c.is_ascii_lowercase());
    let is_rooted = ["/", "./", "../", "~/"].iter().any(|start| path.starts_with(start));
    let is_whole =
        word.len() == path.len() || word.starts_with("--") && word.matches('=').count() == 1;
    is_whole
        && path.chars().all(|c| c.is_alphanumeric() || "/._-~*".contains(c))
        && !is_base64(path)
        && (is_rooted || path.rsplit_once('.').is_some_and(|(_, end)| is_ending(end)))
}

fn secrets_in(word: &str, is_suspect: bool) -> impl Iterator<Item = &str> {
    let pieces: Vec<_> = word.split(SEPARATORS).filter(|piece| !piece.is_empty()).collect();
    let is_secret = |piece: &str| {
        let is_pattern = ["a-z", "A-Z", "0-9"].iter().any(|range| piece.contains(range));
        !is_pattern
            && (is_generated(piece, is_suspect)
                || is_chosen(piece, is_suspect) && !is_placeholder(piece))
    };
    // Base64 has slashes of its own, and the scraps between them are too short to be judged alone.
    let encoded = word.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    let encoded = encoded.filter(|run| run.len() >= 2 * SHORTEST_RANDOM && run.contains('/'));
    let whole: Vec<_> = encoded.filter(|run| is_base64(run)).collect();
    let secrets: Vec<_> =
        pieces.into_iter().map(without_flag).filter(|piece| is_secret(piece)).collect();
    whole.into_iter().chain(secrets)
}

/// A value can be glued to its flag, as in `-pVALUE`.
fn without_flag(piece: &str) -> &str {
    match piece.as_bytes() {
        [b'-', letter, ..] if letter.is_ascii_alphabetic() => &piece[2..],
        _ => piece,
    }
}

/// How many pairs of neighbours no word or number would have, and their share of all pairs. It is
/// about a fifth in `parseHttpBody`, and three quarters in random letters and digits.
fn oddness(text: &str) -> (usize, f32) {
    let is_usual = |pair: &[u8]| match *pair {
        [first, second] if first.is_ascii_digit() => second.is_ascii_digit(),
        [first, second] if first.is_ascii_lowercase() && second.is_ascii_uppercase() => false,
        [first, second] => USUAL_FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')]
            .contains(char::from(second.to_ascii_lowercase())),
        _ => false,
    };
    let pairs =
        || text.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let odd = pairs().filter(|pair| !is_usual(pair)).count();
    (odd, odd as f32 / pairs().count().max(1) as f32)
}

fn is_mixed_case(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_uppercase())
        && text.contains(|c: char| c.is_ascii_lowercase())
}

fn is_base64(run: &str) -> bool {
    let is_name = |part: &&str| part.len() >= 4 && (oddness(part).0 == 0 || is_hash(part));
    !run.contains(['.', '-', '_'])
        && is_mixed_case(run)
        && oddness(run).1 >= 0.5
        && run.split('/').filter(is_name).count() < 2
}

/// What git, Docker and the checksum tools print.
fn is_hash(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit()) && matches!(text.len(), 0..=19 | 40 | 64)
}

/// It was made by a machine, and is no hash.
fn is_generated(piece: &str, is_suspect: bool) -> bool {
    let is_random = |text: &str| {
        let (odd, share) = oddness(text);
        let is_odd = odd >= 4 && share >= if is_suspect { 0.3 } else { 0.42 };
        match text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            true => !is_hash(text) && odd > 1,
            false if is_mixed_case(text) => text.len() >= SHORTEST_RANDOM && is_odd,
            // Many ids are like this, such as the end of a pod's name.
            false => text.len() >= SHORTEST_IN_ONE_CASE && is_odd,
        }
    };
    // Names are words and ids with dashes between them, and some encodings have dashes too.
    let parts = || piece.split(['-', '_']);
    let is_name = |part: &str| part.len() > 3 && (is_hash(part) || oddness(part).0 == 0);
    parts().any(|part| !part.contains('@') && is_random(part) || part.split('@').any(is_random))
        || is_mixed_case(piece) && !parts().any(is_name) && is_random(piece)
}

/// A generator has drawn it from every key, so its signs cut it into scraps that cannot be judged alone.
fn is_scrambled(word: &str) -> bool {
    let is_word = |chunk: &&str| chunk.len() >= 4 && oddness(chunk).0 * 5 < chunk.len();
    let in_words = || chunks(word).filter(is_word).map(str::len);
    let signs = || word.bytes().filter(u8::is_ascii_punctuation);
    // Patterns and formats repeat a few signs, and names have only those that join words.
    let is_pattern = || {
        ["a-z", "A-Z", "0-9", "\\", "${", "$("].iter().any(|part| word.contains(part))
            || signs().collect::<HashSet<_>>().len() * 2 <= signs().count()
    };
    (10..=64).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_graphic())
        && is_mixed_case(word)
        && signs().any(|sign| !b"./:-_".contains(&sign))
        && in_words().sum::<usize>() * 5 < word.len() * 2
        && oddness(word).0 > 0
        && !is_pattern()
}

/// It is what people choose for a password.
fn is_chosen(piece: &str, is_suspect: bool) -> bool {
    let has_digit = piece.contains(|c: char| c.is_ascii_digit());
    let is_strong = piece.len() >= SHORTEST_RANDOM
        && has_digit
        && is_mixed_case(piece)
        && piece.trim_start_matches(['@', '#', '$', '*']).contains(SIGNS);
    let is_name = piece.starts_with(['-', '$'])
        || piece.split(['-', '_']).any(|it| it.len() > 6 && is_hash(it));
    !is_name
        && (is_strong
            || is_suspect && has_digit && is_password_like(piece) && !piece.contains(['-', '_']))
}
