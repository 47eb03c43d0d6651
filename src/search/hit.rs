//! One result of a search, as all three fronts show it.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

use super::Exchange;
use super::query::Query;
use super::snippet::{Snippet, snippet};
use crate::home::Home;
use crate::log::{self, Role, ShellCommand, ShownEntry};
use crate::pins::PinFile;
use crate::text;

const ANSWER_CHARS: usize = 240;

/// An exchange, or a pin. `time` is when it began. `id`, `role`, `line` and `snippet` are of the
/// entry that matches best.
#[derive(Serialize)]
pub struct Hit {
    pub id: String,
    /// Every entry of the exchange.
    pub ids: Vec<String>,
    pub date: Date,
    pub time: String,
    #[serde(serialize_with = "crate::home::label::serialize_path")]
    pub project: Option<String>,
    pub session: Option<String>,
    pub role: Role,
    pub path: PathBuf,
    pub line: usize,
    pub score: f64,
    pub snippet: String,
    /// The start of the exchange's last reply, unless the snippet is from that.
    pub answer: Option<String>,
    pub is_pin: bool,
    /// In a search for a file, whether the exchange edited it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited: Option<bool>,
    /// Only its meaning matches, and none of its words.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub by_meaning: bool,
    /// The command that matched, where it was none of the entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<ShellCommand>,
    /// The colleague from whose export it came.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// The bytes of the snippet's first match, in the entry or in the command's one line.
    #[serde(skip)]
    pub word: Option<Range<usize>>,
    /// The day of that entry, which may be the one after `date`.
    #[serde(skip)]
    pub day_of_entry: Date,
    /// The snippet in pieces, each with whether it is a match.
    #[serde(skip)]
    pub pieces: Vec<(String, bool)>,
}

impl Hit {
    /// For an exchange that no words have found.
    pub fn of(home: &Home, exchange: &Exchange, score: f64) -> Result<Self> {
        describe(home, &Query::default(), exchange, score)
    }

    /// Who gave the answer.
    pub fn assistant(&self) -> String {
        Role::Assistant.speaker(self.author.as_deref(), None, false)
    }

    pub fn speaker(&self) -> String {
        match (&self.command, &self.author) {
            _ if self.is_pin => "Pin".to_owned(),
            (Some(_), None) => "Command".to_owned(),
            (Some(_), Some(author)) => format!("Command for {author}"),
            (None, author) => self.role.speaker(author.as_deref(), None, false),
        }
    }
}

pub fn start_of(reply: &ShownEntry) -> String {
    text::harmless(&text::excerpt(&reply.text, ANSWER_CHARS))
}

pub fn describe(home: &Home, query: &Query, exchange: &Exchange, score: f64) -> Result<Hit> {
    let snippets = exchange.entries.iter().map(|entry| snippet(query, &entry.text)).enumerate();
    let best = snippets.rev().max_by_key(|(_, snippet)| snippet.terms);
    let (at, Snippet { pieces, lines_before, word, .. }) =
        best.ok_or_else(|| anyhow::anyhow!("an exchange has no entry"))?;
    let first = &exchange.entries[0];
    let entry = &exchange.entries[at];
    let last_reply = exchange.entries[at + 1..].iter().rfind(|entry| entry.role == Role::Assistant);
    let answer = last_reply.map(start_of);
    let (path, line) = match &exchange.pin {
        Some(pin) => (home.pins(), PinFile::load(home)?.line_of(&pin.id)),
        None => {
            let path = home.log(entry.date);
            let (section, lines_above) = exchange.offsets[at];
            let line = log::line_at(&path, section)? + lines_above + lines_before;
            (path, line)
        }
    };
    Ok(Hit {
        id: entry.id.clone(),
        ids: exchange.entries.iter().map(|entry| entry.id.clone()).collect(),
        date: first.date,
        time: first.time.to_string(),
        project: first.project.clone(),
        session: first.session.clone(),
        role: exchange.pin.as_ref().and_then(|pin| pin.role).unwrap_or(entry.role),
        path,
        line,
        score: (score * 1e4).round() / 1e4,
        snippet: pieces.iter().map(|(piece, _)| piece.as_str()).collect(),
        answer,
        is_pin: exchange.pin.is_some(),
        word,
        day_of_entry: entry.date,
        by_meaning: false,
        edited: None,
        command: None,
        author: entry.author.clone(),
        pieces,
    })
}
