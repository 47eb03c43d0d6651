//! Some models put their reasoning into the reply's text. It is no part of what they said, and a
//! marker in it pins nothing.

use crate::log::Role;

const TAGS: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<reasoning>", "</reasoning>")];

/// The text that is logged.
pub fn as_said(role: Role, text: String) -> String {
    match without_reasoning(&text) {
        said if role == Role::Assistant && said.len() < text.len() => said.to_owned(),
        _ => text,
    }
}

/// Takes off the blocks at the reply's start. Further on, such a tag is being talked about. A block
/// that is never closed is all reasoning.
fn without_reasoning(reply: &str) -> &str {
    let mut rest = reply;
    while let Some((inside, closing)) = TAGS
        .iter()
        .find_map(|(opening, closing)| Some((rest.trim_start().strip_prefix(opening)?, closing)))
    {
        rest = inside.split_once(closing).map_or("", |(_, after)| after.trim_start());
    }
    // Some servers send the opening tag as part of the prompt, so that the reply has only the other.
    const CLOSING_LINE: &str = "\n</think>\n";
    match memchr::memmem::find(rest.as_bytes(), CLOSING_LINE.as_bytes()) {
        Some(at) if !rest[..at].contains("<think>") && !rest[..at].contains("```") => {
            rest[at + CLOSING_LINE.len()..].trim_start()
        }
        _ => rest,
    }
}

#[test]
fn only_reasoning_before_the_answer_goes() {
    for reply in
        ["<think>\na\n</think>\nb", " <thinking>a</thinking><think>a</think> b", "a\n</think>\n\nb"]
    {
        assert_eq!(without_reasoning(reply), "b");
    }
    for reply in ["Strip the <think>\n</think>\n tags.", "```\n</think>\n```"] {
        assert_eq!(without_reasoning(reply), reply);
    }
}
