//! Tells the prompts that only agree or say goodbye, and the sentences of a reply that are only polite.

use super::{head, is_among, list_named, sentences};

const LISTS: &str = include_str!("assent.txt");
const ASSENT: &str = list_named(LISTS, "assent");
const SIGN_OFF: &str = list_named(LISTS, "sign off");
const AROUND_SIGN_OFF: &str = list_named(LISTS, "around sign off");
const COURTESY: &str = list_named(LISTS, "courtesy");

fn words(request: &str) -> impl Iterator<Item = &str> {
    request.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

pub fn is_sign_off(request: &str) -> bool {
    request.len() < 60
        && words(request).any(|word| is_among(word, SIGN_OFF))
        && words(request).all(|word| is_among(word, SIGN_OFF) || is_among(word, AROUND_SIGN_OFF))
}

pub fn is_mere_assent(request: &str) -> bool {
    is_sign_off(request)
        || request.len() < 60
            && words(request).all(|word| word.len() == 1 || is_among(word, ASSENT))
}

/// The reply from where it starts to say something. It is empty if it never does.
pub fn without_courtesies(reply: &str) -> &str {
    let is_courtesy = |text: &str| {
        words(text).next().is_some() && words(text).all(|word| is_among(word, COURTESY))
    };
    let mut rest = reply.trim();
    loop {
        let Some(first) = sentences(head(rest, 120)).into_iter().next() else { return rest };
        let clause =
            rest[..first.end].split_once(" — ").or_else(|| rest[..first.end].split_once(" - "));
        rest = match clause {
            Some((opening, after)) if is_courtesy(opening) => &rest[first.end - after.len()..],
            _ if is_courtesy(&rest[..first.end]) => rest[first.end..].trim_start(),
            _ => return rest,
        };
    }
}

#[test]
fn a_reply_starts_after_its_courtesies() {
    assert_eq!(
        without_courtesies("Good catch. You're right!\n\nThe port is 6432."),
        "The port is 6432."
    );
    assert_eq!(without_courtesies("Great question — it is cached."), "it is cached.");
    assert_eq!(without_courtesies("You're welcome!"), "");
    assert_eq!(without_courtesies("Good tests are quick."), "Good tests are quick.");
}
