//! Messages to and from a chat app, which one of Claude Code's channel plugins carries.

use crate::hosts::json::Object;

const OPENING: &str = "<channel source=\"";
const CLOSING: &str = "</channel>";

/// The channel, and the message without its wrapper. The client may put lines of its own around it.
pub fn incoming(prompt: &str) -> Option<(String, String)> {
    let starts_line = |at: &usize| *at == 0 || prompt[..*at].ends_with('\n');
    let start = prompt.match_indices(OPENING).map(|(at, _)| at).find(starts_line)?;
    let wrapped = prompt[start + OPENING.len()..].rsplit_once(CLOSING)?.0;
    let mut messages =
        wrapped.split(&format!("{CLOSING}\n{OPENING}")).map(unwrap).collect::<Vec<_>>().into_iter();
    let (channel, first) = messages.next()??;
    // Several can come at once. One from another channel could hold a forged tag, so it is the end.
    let more = messages.map_while(|message| message.filter(|(own, _)| *own == channel));
    let texts: Vec<_> = [first].into_iter().chain(more.map(|(_, text)| text)).collect();
    Some((channel.to_owned(), texts.join("\n")))
}

/// Takes what follows [`OPENING`]. A sender's name can hold a `>`, so quotes are minded.
fn unwrap(tag: &str) -> Option<(&str, &str)> {
    let mut in_quotes = true;
    let end = tag.find(|c| {
        in_quotes ^= c == '"';
        c == '>' && !in_quotes
    })?;
    Some((tag.split_once('"')?.0, tag[end + 1..].trim()))
}

/// The channel and the text of a call to a channel's `reply` tool.
pub fn outgoing(call: &Object) -> Option<(String, String)> {
    let name = call["name"].text()?;
    let channel = name.strip_prefix("mcp__")?.strip_suffix("__reply")?;
    Some((channel.to_owned(), call["input"].at("text").string()?))
}
