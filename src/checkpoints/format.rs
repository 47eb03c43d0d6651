//! Merges and purges a checkpoint.

use std::path::Path;

use super::file::parse_bullet;
use super::{Bullet, FAILED, Section};
use crate::home::{Format, Home, Unwanted, label};
use crate::id::Id;
use crate::log::Digest;
use crate::merge::{Merged, Part, PartHash};
use crate::text;

pub struct CheckpointFormat;

impl Format for CheckpointFormat {
    /// A merge takes one version whole, so it needs no base.
    fn parts<'a>(&self, _: &'a str) -> Vec<Part<'a>> {
        Vec::new()
    }

    /// The session's next turn writes it again.
    fn without_zeros(&self, _: &str) -> String {
        String::new()
    }

    /// The later one wins, since the session's next turn would replace it whole anyway.
    fn merge(&self, _: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
        // An old checkpoint has only its local time. Both spellings sort as their times do.
        let saved_at = |file| field(file, "at").or_else(|| field(file, "updated"));
        Merged::without_clash(if saved_at(ours) > saved_at(theirs) || theirs.is_empty() {
            ours
        } else {
            theirs
        })
    }

    fn purge(&self, _: &Home, path: &Path, file: &str, unwanted: &dyn Unwanted) -> Option<String> {
        let by_comment = field(file, "session").map(text::percent_decode);
        let by_name = path.file_name().and_then(|name| name.to_str()?.split('.').next());
        let time = |name| field(file, name).and_then(|time| time.parse().ok());
        let local = field(file, "updated").and_then(|time| time.parse().ok());
        let cutoff = unwanted.cutoff(comment(file).and_then(label::in_comment).as_deref());
        if by_comment.as_deref().into_iter().chain(by_name).any(|id| unwanted.has_session(id))
            || cutoff.is_some_and(|cutoff| cutoff.covers(time("began").or(time("at")), local))
        {
            return None;
        }
        let mut kept = String::new();
        let mut section = None;
        for line in file.split_inclusive('\n') {
            section = line.strip_prefix("## ").map(str::trim).or(section);
            let redact = |text: &str| match section {
                Some(title) if title == Section::Commands.title() => unwanted.redact_command(text),
                _ => unwanted.redact(text),
            };
            let may_quote = section.is_some() || line.starts_with("- Branch: ");
            match if may_quote { parse_bullet(line) } else { None } {
                Some(bullet)
                    if bullet
                        .text
                        .strip_prefix("Branch: ")
                        .is_some_and(|branch| unwanted.has_branch(branch)) => {}
                Some(bullet) if bullet.is_among(unwanted) => {}
                Some(bullet)
                    if unwanted.has_quote(bullet.quote_id(by_name.unwrap_or_default())) => {}
                Some(Bullet { text, .. }) => match redact(&text) {
                    Some(redacted) => kept += &line.replacen(&text, &redacted, 1),
                    None => kept += line,
                },
                None => kept += line,
            }
        }
        // A worktree is often named after its branch.
        let worktree = field(file, "worktree").map(text::percent_decode);
        if worktree.is_some_and(|it| unwanted.has_branch(it.rsplit('/').next().unwrap_or_default()))
        {
            kept = text::without_field(&kept, "worktree");
        }
        let has_items = |file: &str| {
            file.split_once("\n## ").is_some_and(|(_, sections)| {
                sections.lines().any(|line| parse_bullet(line).is_some())
            })
        };
        (has_items(&kept) || !has_items(file)).then_some(kept)
    }
}

impl Bullet {
    pub fn is_among(&self, unwanted: &dyn Unwanted) -> bool {
        // A line that was written by hand has the default id.
        self.id != Id::default() && unwanted.has_id(self.id) || unwanted.has_text(&self.text)
    }

    /// Stands for its first words in one session, which is named as its files are. It has too few
    /// bits of those words to confirm a guess at them.
    pub fn quote_id(&self, session_stem: &str) -> Id {
        Id::of(session_stem).and(Digest::of(&self.opening()).shortened().to_string())
    }

    pub fn opening(&self) -> String {
        // A failed command stands between a mark and its error.
        let failed = self.text.strip_prefix(FAILED).and_then(|rest| rest.split(" → ").next());
        text::excerpt(failed.unwrap_or(&self.text), 100)
    }
}

/// The comment under the title.
fn comment(checkpoint: &str) -> Option<&str> {
    checkpoint.lines().find(|line| line.starts_with("<!-- klaus"))
}

/// One of that comment's fields, still encoded.
fn field<'a>(checkpoint: &'a str, wanted: &str) -> Option<&'a str> {
    text::field(comment(checkpoint)?, wanted)
}
