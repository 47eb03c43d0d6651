//! Tells the prompts that only agree or say goodbye.

use super::is_among;

/// A request made of only these words says nothing without the reply before it.
const ASSENT: &str = "ahead all alright and both carry continue cool do done fine fix for go good great it k keep going lets lgtm \
    looks next nice no nope now ok okay on perfect please proceed retry s so sounds sure thank thanks that the them then this try \
    again y yeah yep yes you yup let";
const SIGN_OFF: &str = "thanks thank thx cheers bye goodbye";
const AROUND_SIGN_OFF: &str = "a all day for good great is it later lot much nice night now ok okay perfect s see so that thats today tomorrow very you";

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
