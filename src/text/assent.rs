//! Tells the prompts that only agree or say goodbye, and the sentences of a reply that are only polite.

use super::{head, is_among, sentences};

/// A request made of only these words says nothing without the reply before it.
const ASSENT: &str = "ahead all alright and both carry continue cool do done fine fix for go good great it k keep going lets lgtm \
    looks next nice no nope now ok okay on perfect please proceed retry s so sounds sure thank thanks that the them then this try \
    again y yeah yep yes you yup let";
const SIGN_OFF: &str = "thanks thank thx cheers bye goodbye";
const AROUND_SIGN_OFF: &str = "a all day for good great is it later lot much nice night now ok okay perfect s see so that thats today tomorrow very you";

/// A sentence of only these words answers the person's tone, and not their request.
const COURTESY: &str = "a absolutely agreed ah apologies are call catch course exactly excellent eye fair for glad good got great \
    help helped i idea indeed is it mistake my nice no oh ok okay of out perfect point pointing problem question quite re right s \
    sorry sure thank thanks that the this totally understood welcome you";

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
