//! Tells a person's words from what hosts, the apps around them and other plugins write in their
//! name, where no field says which is which. `wordings.txt` has the list.
//!
//! A payload and its record must both pass here, or the message would be logged twice.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::text;

/// A tool's prompt says this soon what it is for.
const OPENING_BYTES: usize = 400;

/// The host, the kind and the wording of each line.
static LISTED: LazyLock<Vec<[&str; 3]>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let (host, rest) = line.split_once(' ').filter(|_| !line.starts_with('#'))?;
        let (kind, wording) = rest.trim_ascii_start().split_once(' ')?;
        Some([host, kind, wording.trim_ascii()])
    };
    include_str!("wordings.txt").lines().filter_map(row).collect()
});

/// The wordings of the host with this name.
#[derive(Clone, Copy)]
pub struct Wordings(pub &'static str);

impl Wordings {
    fn of_kind(self, wanted: &'static str) -> impl Iterator<Item = &'static str> {
        let own = LISTED
            .iter()
            .filter(move |[host, kind, _]| *kind == wanted && [self.0, "any"].contains(host));
        own.map(|[.., wording]| *wording)
    }

    fn has_name(self, kind: &'static str, name: &str) -> bool {
        let mut listed = self.of_kind(kind).flat_map(str::split_ascii_whitespace);
        !name.is_empty()
            && listed.any(|listed| {
                listed.strip_suffix('*').map_or(name == listed, |start| name.starts_with(start))
            })
    }

    fn opens(self, kind: &'static str, text: &str) -> bool {
        self.of_kind(kind).any(|opening| text.trim_start().starts_with(opening))
    }

    /// `None` if nothing is the person's. A block that is quoted in the middle is theirs.
    pub fn own_words(self, text: String) -> Option<String> {
        let own = self.without_plan_frame(self.request_in(self.without_blocks(&text)));
        match own.trim() {
            trimmed if trimmed.is_empty() || self.is_machine_text(trimmed) => None,
            _ if own.len() == text.len() => Some(text),
            trimmed => Some(trimmed.to_owned()),
        }
    }

    /// Whether the prompt begins a turn that is another program's from start to end.
    pub fn is_machine_run(self, prompt: &str, has_transcript: bool) -> bool {
        self.opens("run", self.without_blocks(prompt))
            || !has_transcript
                && self.of_kind("hidden").any(|it| text::head(prompt, OPENING_BYTES).contains(it))
    }

    /// Whether a tool's error says that the host never ran it.
    pub fn is_denial(self, error: &str) -> bool {
        self.opens("denial", error)
    }

    pub fn is_own_command(self, name: &str) -> bool {
        self.has_name("command", name)
    }

    /// Whether the host has put this in the assistant's mouth.
    pub fn is_own_reply(self, reply: &str) -> bool {
        self.of_kind("reply").any(|listed| listed == reply.trim())
    }

    /// A person can paste text that only starts like the host's, or can ask about output that they quote.
    fn is_machine_text(self, text: &str) -> bool {
        let tag = opening_tag(text);
        let is_closed = || text.contains(&format!("</{tag}>"));
        self.opens("opening", text)
            || self.opens("run", text)
            || self.opens("signed", text) && without_marker(text).len() < text.len()
            || self.has_name("message", tag) && is_closed()
            || self.has_name("wrapper", tag) && is_closed() && text.ends_with('>')
    }

    fn request_in(self, text: &str) -> &str {
        let is_attached = self.opens("attached", text) || text.trim_start().starts_with('<');
        let headings = self.of_kind("request").filter(|_| is_attached);
        let headings = headings
            .chain(self.of_kind("heading").filter(|_| text.trim_start().starts_with(['#', '<'])));
        let request = headings
            .filter_map(|heading| text.split_once(heading))
            .min_by_key(|(before, _)| before.len());
        request.map_or(text, |(_, request)| self.without_blocks(request))
    }

    fn without_plan_frame(self, text: &str) -> Cow<'_, str> {
        let after_lead =
            |lead| text.trim_start().strip_prefix(lead)?.strip_prefix(['\n', '\r', ' ']);
        let plan = self.of_kind("lead").find_map(after_lead).unwrap_or(text);
        let has_footer =
            |footer| memchr::memmem::find(plan.as_bytes(), str::as_bytes(footer)).is_some();
        if self.of_kind("footer").any(has_footer) {
            plan.split_inclusive('\n').filter(|line| !self.opens("footer", line)).collect()
        } else {
            plan.into()
        }
    }

    fn without_blocks(self, mut text: &str) -> &str {
        while let Some(after) = self.after_first_block(text) {
            text = after;
        }
        while let Some(before) = self.before_last_block(text) {
            text = before;
        }
        text
    }

    fn after_first_block(self, text: &str) -> Option<&str> {
        let tag = Some(opening_tag(text.trim_start())).filter(|tag| self.has_name("block", tag))?;
        let (_, after) = text.split_once(&format!("</{tag}>"))?;
        let marker =
            after.trim_start().strip_prefix("<!--").and_then(|rest| rest.split_once("-->"));
        Some(marker.filter(|(name, _)| is_marker(name)).map_or(after, |(_, rest)| rest))
    }

    fn before_last_block(self, text: &str) -> Option<&str> {
        let (body, tag) = without_marker(text).trim_end().strip_suffix('>')?.rsplit_once("</")?;
        let start = format!("<{tag}");
        let mut openings = body.rmatch_indices(&start).filter(|_| self.has_name("block", tag));
        Some(&body[..openings.find(|(at, _)| opening_tag(&body[*at..]) == tag)?.0])
    }
}

pub fn opening_tag(text: &str) -> &str {
    text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ', '\n']).next()).unwrap_or_default()
}

fn without_marker(text: &str) -> &str {
    let marker = text.trim_end().strip_suffix("-->").and_then(|rest| rest.rsplit_once("<!--"));
    marker.filter(|(_, name)| is_marker(name)).map_or(text, |(rest, _)| rest)
}

/// A plugin signs its block with a comment of one word.
fn is_marker(comment: &str) -> bool {
    !comment.trim().contains(char::is_whitespace)
}

#[test]
fn blocks_go_from_both_ends_and_stay_in_the_middle() {
    let own = |text: &str| {
        Wordings("pi").own_words(text.replace('B', "<system-reminder id=\"1\">x</system-reminder>"))
    };
    assert_eq!([own("B"), own("B\n<!-- A_MARK -->"), own(" ")], [None, None, None]);
    assert_eq!(own("B\nwords\nB\n<!-- mark -->").unwrap(), "words");
    assert_eq!(own(" words <!-- mark -->").unwrap(), " words <!-- mark -->");
    assert!(own("what is B for?").unwrap().contains("reminder"));
}

#[test]
fn every_line_names_a_host_and_a_kind_that_is_used() {
    let kinds = "block wrapper message opening signed run hidden lead footer attached request heading command reply denial";
    for [host, kind, _] in &*LISTED {
        assert!(*host == "any" || super::named(host).is_some(), "{host}");
        assert!(text::is_among(kind, kinds), "{kind}");
    }
}
