//! The tags around each part. Stored text can neither close one nor open one.

use std::borrow::Cow;
use std::path::Path;

use crate::home::slashed;
use crate::text;

/// Ours, and the host's own around them. A name that ends in `.md` counts too.
const TAGS: &str =
    "klaus guidance pins checkpoint plan recall related recent today removed system-reminder";

/// Paths are repeated in every part, so one that is absurdly long is cut.
const LONGEST_PATH: usize = 400;

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-".contains(c)
}

/// A file's name as a tag that [`escape`] guards.
pub fn file_tag(name: &str) -> String {
    let name = name.replace(|c| !in_name(c), "_");
    if is_tag(&name) { name } else { name + ".md" }
}

fn is_tag(name: &str) -> bool {
    text::is_among(name, TAGS)
        || name.rsplit_once('.').is_some_and(|(_, end)| end.eq_ignore_ascii_case("md"))
}

pub fn escape(text: &str) -> Cow<'_, str> {
    let opens_tag = |at: &usize| {
        let rest = text[at + 1..].trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        is_tag(rest.split(|c| !in_name(c)).next().unwrap_or_default())
    };
    let mut escaped = String::new();
    let mut from = 0;
    for at in memchr::memchr_iter(b'<', text.as_bytes()).filter(opens_tag) {
        escaped.extend([&text[from..at], "&lt;"]);
        from = at + 1;
    }
    if from == 0 { text.into() } else { (escaped + &text[from..]).into() }
}

/// A path that is safe inside an attribute and inside a line.
pub fn path(path: &Path) -> String {
    let mut safe = String::new();
    for c in text::head(&slashed(path), LONGEST_PATH).chars() {
        match c {
            '"' => safe.push_str("&quot;"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            c => safe.push(if c.is_control() { '?' } else { c }),
        }
    }
    safe
}

/// `body` is already escaped.
pub fn tagged(tag: &str, source: &Path, body: &str) -> String {
    format!("<{tag} path=\"{}\">\n{}\n</{tag}>\n", path(source), body.trim_end_matches('\n'))
}

/// Says what is missing, and where to read it.
pub fn cut_notice(missing: &str, source: &Path) -> String {
    format!("[cut: {missing} not shown; read {}]\n", path(source))
}
