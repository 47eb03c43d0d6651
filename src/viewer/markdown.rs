//! Logged text as HTML. Anyone may have written it, so its own HTML is shown as text, its images
//! are never fetched, and only links to the web are links.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::text::Fences;

/// A person's text is no markdown, and only its fences are set apart. `hit` is the bytes to mark.
pub fn as_typed(text: &str, hit: Option<Range<usize>>) -> Markup {
    let piece = |bytes: Range<usize>| {
        let inside = hit.clone().filter(|hit| bytes.start <= hit.start && hit.end <= bytes.end);
        marked(
            &text[bytes.clone()],
            inside.map(|hit| hit.start - bytes.start..hit.end - bytes.start),
        )
    };
    let typed = |bytes: Range<usize>| {
        let is_code = |line: &str| {
            line.starts_with("  ") || line.starts_with('\t') || line.ends_with(['{', '}', ';'])
        };
        html! { @if !bytes.is_empty() { div.typed.code[text[bytes.clone()].lines().any(is_code)] { (piece(bytes)) } } }
    };
    let mut from = 0;
    html! {
        @for (whole, code) in fences(text) {
            (typed(std::mem::replace(&mut from, whole.end)..whole.start))
            pre { code { (piece(code)) } }
        }
        (typed(from..text.len()))
    }
}

/// The bytes of each fence that is closed, and of the code in it.
fn fences(text: &str) -> Vec<(Range<usize>, Range<usize>)> {
    let (mut fences, mut closed) = (Fences::default(), Vec::new());
    let (mut whole, mut code, mut end) = (0, 0, 0);
    for line in text.split_inclusive('\n') {
        let (start, was_open) = (end, fences.is_open());
        end += line.len();
        if fences.is_code(line) && !was_open {
            let language = line.trim().trim_start_matches(['`', '~']);
            // More than a language after the signs must not vanish, so that line stays as it was
            // typed.
            let is_language = language.len() < 12 && language.chars().all(char::is_alphanumeric);
            (whole, code) = (if is_language { start } else { end }, end);
        } else if was_open && !fences.is_open() {
            closed.push((whole..end, code..start));
        }
    }
    closed
}

pub fn marked(text: &str, hit: Option<Range<usize>>) -> Markup {
    html! {
        @match hit {
            Some(hit) => { (text[..hit.start]) mark #hit { (text[hit.clone()]) } (text[hit.end..]) },
            None => (text),
        }
    }
}

/// The assistant writes markdown.
pub fn render(text: &str, mut hit: Option<Range<usize>>) -> Markup {
    let mut with_hit = |shown: &str, source: Range<usize>| {
        let hit = hit.take_if(|hit| hit.start < source.end && shown.contains(&text[hit.clone()]));
        let place = |hit: Range<usize>| {
            let near = hit.start.saturating_sub(source.start);
            let (at, word) =
                shown.match_indices(&text[hit]).min_by_key(|(at, _)| at.abs_diff(near))?;
            Some(at..at + word.len())
        };
        marked(shown, hit.and_then(place))
    };
    // For each link or image that is open, whether it became a link.
    let mut open = Vec::new();
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .into_offset_iter()
        .map(|(event, source)| match event {
            Event::Text(shown) | Event::Html(shown) | Event::InlineHtml(shown) => {
                Event::InlineHtml(with_hit(&shown, source).into_string().into())
            }
            Event::Code(shown) => Event::InlineHtml(
                html! { code { (with_hit(&shown, source)) } }.into_string().into(),
            ),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            // In a chat, a new line is meant.
            Event::SoftBreak => Event::HardBreak,
            Event::Start(Tag::Link { ref dest_url, .. } | Tag::Image { ref dest_url, .. }) => {
                let lead =
                    if matches!(event, Event::Start(Tag::Image { .. })) { "Image: " } else { "" };
                let is_link = is_web_address(dest_url) && !open.contains(&true);
                open.push(is_link);
                let address = html! { (dest_url) }.into_string();
                let tag = if is_link {
                    format!(r#"a rel="noreferrer noopener" href="{address}""#)
                } else {
                    format!(r#"span class="unlinked" title="{address}""#)
                };
                Event::InlineHtml(format!("<{tag}>{lead}").into())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                Event::InlineHtml(if open.pop() == Some(true) { "</a>" } else { "</span>" }.into())
            }
            // Alignment would take an inline style, which the content policy forbids.
            Event::Start(Tag::Table(columns)) => {
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
                level: under_ours(level),
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            }),
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(under_ours(level))),
            other => other,
        });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    PreEscaped(rendered)
}

fn is_web_address(address: &str) -> bool {
    ["http://", "https://", "mailto:"].iter().any(|scheme| {
        address.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    })
}

/// The page's own headings take the first two levels.
fn under_ours(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}
