//! Logged text as HTML. Anyone may have written it, so its own HTML is shown as text, its images
//! are never fetched, and only links to the web are links.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

pub fn render(text: &str) -> Markup {
    // For each link or image that is open, whether it became a link.
    let mut open = Vec::new();
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).map(
        |event| match event {
            Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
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
        },
    );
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
