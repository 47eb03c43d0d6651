//! Says what a form has done, on the page that it leads to. The address only names the outcome, so a
//! link cannot put words on a page.

use maud::{Markup, html};

use super::layout::counted;
use super::request::Request;

pub fn line(request: &Request) -> Markup {
    let number = |name| request.number(name).ok().flatten().unwrap_or(0);
    let said = match request.field("done").unwrap_or_default() {
        "forgot" => &format!(
            "Forgot {} and {}.",
            counted(number("entries"), "entry"),
            counted(number("pins"), "pin")
        ),
        "kept" => "Nothing was forgotten.",
        "grown" => {
            "This has changed since you looked, so nothing was forgotten yet. Here is what would go now."
        }
        "pinned" => "Pinned.",
        "known" => "That is already pinned.",
        "saved" => "The pin is saved.",
        "merged" => "The pin was changed elsewhere while you had it open. Both changes are kept.",
        "expired" => "The pin has expired, and is no longer sent.",
        "removed" => "The pin is removed.",
        "muted" => "Muted. Recall leaves this exchange out, and search still finds it.",
        "unmuted" => "Recall may bring this exchange back again.",
        _ => "",
    };
    html! { @if !said.is_empty() { p.outcome role="status" { (said) } } }
}
