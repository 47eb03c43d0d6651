//! `forgotten.txt`: what must never be logged again. It only grows, and holds no text.

mod lookup;

use anyhow::Result;

pub use self::lookup::{About, ForgottenList};
use super::{Digest, Pending, Role, TextEnds, Turn};
use crate::home::Home;
use crate::id::Id;
use crate::text;

const TITLE: &str =
    "# klaus v=1: what must not come back from a transcript. Deleting a line lets it.\n";

/// One line of `forgotten.txt`.
#[derive(Clone, Debug, PartialEq)]
pub enum Forgotten {
    Session(String),
    Message {
        id: Id,
        pending: Option<Pending>,
    },
    /// A prompt made while recording was off. Its replies are off the record with it.
    Prompt {
        id: Id,
        pending: Option<Pending>,
    },
    /// A turn made while recording was off.
    Turn(Turn),
}

/// It needs no lock, since a line that cannot be written lets a turn off the record be imported.
pub fn append(home: &Home, lines: &[Forgotten]) -> Result<()> {
    home.append_without_lock(
        &home.forgotten(),
        TITLE,
        &lines.iter().map(render).collect::<String>(),
    )
}

/// Whether `new` has a line that `old` lacks, and that removes something which was stored.
pub fn hides_more(old: &str, new: &str) -> bool {
    let known: std::collections::HashSet<_> = old.lines().collect();
    let mut added = new.lines().filter(|line| !known.contains(line)).filter_map(parse);
    added.any(|line| matches!(line, Forgotten::Message { .. } | Forgotten::Session(_)))
}

fn render(line: &Forgotten) -> String {
    let (kind, id, pending) = match line {
        Forgotten::Session(session) => return format!("session {}\n", text::encode_field(session)),
        Forgotten::Turn(turn) => return format!("turn {turn}\n"),
        Forgotten::Message { id, pending } => ("message", id, pending),
        Forgotten::Prompt { id, pending } => ("prompt", id, pending),
    };
    let Some(Pending { session, role, at, turn, digest, .. }) = pending else {
        return format!("{kind} {id}\n");
    };
    let session = text::encode_field(session);
    let role = role.name();
    let at = at.as_second();
    let digest = digest.shortened();
    let turn = turn.map(|turn| format!(" turn={turn}")).unwrap_or_default();
    format!("{kind} {id} session={session} role={role} at={at} digest={digest}{turn}\n")
}

fn parse(line: &str) -> Option<Forgotten> {
    let mut words = line.split_whitespace();
    let (kind, name) = match (words.next()?, words.next()) {
        (kind, Some(name)) => (kind, name),
        // What a person would add by hand: a message's id, or a session's.
        (id, None) if id.len() == 16 => ("message", id),
        (session, None) => ("session", session),
    };
    let id = Id::from_label(name);
    let field =
        |wanted| text::fields(line).find(|(name, _)| *name == wanted).map(|(_, value)| value);
    let pending = || {
        Some(Pending {
            id,
            session: text::percent_decode(field("session")?).into_owned(),
            role: Role::parse(field("role")?)?,
            at: jiff::Timestamp::from_second(field("at")?.parse().ok()?).ok()?,
            turn: field("turn").and_then(Turn::parse),
            digest: Digest::parse(field("digest")?)?,
            ends: TextEnds::default(),
        })
    };
    match kind {
        "session" => Some(Forgotten::Session(text::percent_decode(name).into_owned())),
        "turn" => Turn::parse(name).map(Forgotten::Turn),
        "message" => Some(Forgotten::Message { id, pending: pending() }),
        "prompt" => Some(Forgotten::Prompt { id, pending: pending() }),
        _ => None,
    }
}
