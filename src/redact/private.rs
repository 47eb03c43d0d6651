//! Drops what stands between `<private>` tags.

use std::borrow::Cow;

const NAME: &str = "private";
const LONGEST_TAG: usize = 120;

/// The tag's length, and whether it opens. `rest` starts with `<`.
fn tag(rest: &str) -> Option<(usize, bool)> {
    let name = rest[1..].strip_prefix('/').unwrap_or(&rest[1..]);
    let after =
        &name[name.get(..NAME.len()).filter(|name| name.eq_ignore_ascii_case(NAME))?.len()..];
    let inside = &after[..after.bytes().take(LONGEST_TAG).position(|byte| byte == b'>')?];
    // `<private key>` is a placeholder in someone's instructions.
    let is_tag =
        inside.trim().is_empty() || inside.starts_with(char::is_whitespace) && inside.contains('=');
    is_tag.then(|| (rest.len() - after.len() + inside.len() + 1, !rest.starts_with("</")))
}

/// A tag that is never closed hides the rest of the text. One that is alone in a code span is only
/// being talked about.
pub fn without_private(text: &str) -> Cow<'_, str> {
    let mut public = String::new();
    let mut from = 0;
    let mut depth = 0_usize;
    for at in memchr::memchr_iter(b'<', text.as_bytes()) {
        let Some((length, opens)) = tag(&text[at..]) else { continue };
        if at < from || text[..at].ends_with('`') && text[at + length..].starts_with('`') {
            continue;
        } else if opens {
            public.push_str(if depth == 0 { &text[from..at] } else { "" });
            depth += 1;
        } else if depth > 0 {
            depth -= 1;
            from = at + length;
        }
    }
    match (depth, from) {
        (0, 0) => text.into(),
        (0, _) => (public + &text[from..]).into(),
        _ => public.into(),
    }
}
