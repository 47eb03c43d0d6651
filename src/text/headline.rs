//! Makes one short line of a message, for a list in which it has to speak for itself.

use super::{Fences, boundary, head, list_item};

/// The heading with which a plan opens. A line that ends in a colon may lead up to it.
pub fn plan_title(text: &str) -> Option<&str> {
    let mut lines = head(text, 600).lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next()?;
    let line = if first.ends_with(':') && !first.starts_with('#') { lines.next()? } else { first };
    let title = line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')?;
    lines.next()?;
    Some(title.strip_prefix("Plan:").unwrap_or(title).trim())
}

/// At most `most` characters of the text's prose, cut between words. Code blocks, tables and
/// markdown's signs are left out, and an address keeps only its end, so that the telling part fits.
pub fn headline(text: &str, most: usize) -> String {
    let mut line = String::new();
    let mut fences = Fences::default();
    for source in text[..boundary(text, 20 * most)].lines().map(str::trim) {
        if fences.is_code(source) || source.starts_with(['|', '─']) || source.starts_with("---") {
            continue;
        }
        let heading =
            source.strip_prefix('#').and_then(|it| it.trim_start_matches('#').strip_prefix(' '));
        for word in heading.or(list_item(source)).unwrap_or(source).split_whitespace() {
            let word = short_word(word);
            let room = most.saturating_sub(line.chars().count() + 2);
            if word.chars().count() > room {
                // A script without spaces has no word to end on.
                let start = if line.len() < most / 2 { head(&word, room) } else { "" };
                return [&line, start].concat().trim_end().to_owned() + "…";
            }
            line.extend([&word, " "]);
        }
    }
    if line.is_empty() { super::excerpt(text, most) } else { line.trim_end().to_owned() }
}

fn short_word(word: &str) -> String {
    let mut steps = word.trim_end_matches('/').rmatch_indices('/').map(|(at, _)| at);
    match steps.nth(1) {
        Some(at) if word.len() > 30 && steps.next().is_some() => format!("…{}", &word[at..]),
        _ => word.replace("**", ""),
    }
}

#[test]
fn a_headline_keeps_the_prose_and_the_end_of_an_address() {
    let reply =
        "## Done\n```\nmake\n```\n- **Opened** https://example.com/acme/app/pull/12 today\n| a |";
    assert_eq!(headline(reply, 60), "Done Opened …/pull/12 today");
    assert_eq!(headline(reply, 18), "Done Opened…");
    assert_eq!(headline("一二三四五六七八九十", 6), "一二三四…");
}

#[test]
fn only_a_heading_with_more_under_it_is_a_plans_title() {
    assert_eq!(plan_title("Do this:\n\n# Plan: Cap the retries\n1. One"), Some("Cap the retries"));
    assert_eq!([plan_title("# a note"), plan_title("#12 fails\nwhy?")], [None, None]);
}
