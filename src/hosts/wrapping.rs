//! Hosts, the apps around them and other plugins put blocks before and after a prompt, or send one in
//! its place. Those are not the person's words. A block that is quoted in the middle is.

/// Whoever writes one of these, it is no person.
const MACHINE_BLOCKS: &str = "system-reminder system_reminder system-notification system_notification in-app-browser-context heartbeat";

/// `None` if nothing is left. A payload and its record must both pass here, or the message would be logged twice.
pub fn own_words(text: String) -> Option<String> {
    let own = without_blocks(&text);
    match own.trim() {
        "" => None,
        _ if own.len() == text.len() => Some(text),
        own => Some(own.to_owned()),
    }
}

pub fn opening_tag(text: &str) -> &str {
    text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ', '\n']).next()).unwrap_or_default()
}

fn is_machine_block(tag: &str) -> bool {
    MACHINE_BLOCKS.split(' ').any(|known| known == tag) || tag.starts_with("ide_")
}

fn without_blocks(mut text: &str) -> &str {
    while let Some(after) = after_first_block(text) {
        text = after;
    }
    while let Some(before) = before_last_block(text) {
        text = before;
    }
    text
}

fn after_first_block(text: &str) -> Option<&str> {
    let tag = Some(opening_tag(text.trim_start())).filter(|tag| is_machine_block(tag))?;
    let (_, after) = text.split_once(&format!("</{tag}>"))?;
    let marker = after.trim_start().strip_prefix("<!--").and_then(|rest| rest.split_once("-->"));
    Some(marker.filter(|(name, _)| is_marker(name)).map_or(after, |(_, rest)| rest))
}

fn before_last_block(text: &str) -> Option<&str> {
    let marker = text.trim_end().strip_suffix("-->").and_then(|rest| rest.rsplit_once("<!--"));
    let text = marker.filter(|(_, name)| is_marker(name)).map_or(text, |(rest, _)| rest);
    let (body, tag) = text
        .trim_end()
        .strip_suffix('>')?
        .rsplit_once("</")
        .filter(|(_, tag)| is_machine_block(tag))?;
    let opening =
        body.rmatch_indices(&format!("<{tag}")).find(|(at, _)| opening_tag(&body[*at..]) == tag);
    Some(&body[..opening?.0])
}

/// A plugin signs its block with a comment of one word.
fn is_marker(comment: &str) -> bool {
    !comment.trim().contains(char::is_whitespace)
}

#[test]
fn blocks_go_from_both_ends_and_stay_in_the_middle() {
    let own =
        |text: &str| own_words(text.replace('B', "<system-reminder id=\"1\">x</system-reminder>"));
    assert_eq!([own("B"), own("B\n<!-- A_MARK -->"), own(" ")], [None, None, None]);
    assert_eq!(own("B\nwords\nB\n<!-- mark -->").unwrap(), "words");
    assert_eq!(own(" words <!-- mark -->").unwrap(), " words <!-- mark -->");
    assert!(own("what is B for?").unwrap().contains("reminder"));
}
