//! `forgotten.txt`: what must never be logged again, and what must not be recalled. It only grows,
//! and holds no text.

mod cutoffs;
mod lookup;

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;

pub use self::cutoffs::{Cutoffs, Past};
pub use self::lookup::{About, ForgottenList, ForgottenTable};
use self::lookup::{LINE_ENDS, whole_text};
use super::{Digest, Pending, Role, TextEnds, Turn};
use crate::home::{Home, Lock};
use crate::id::Id;
use crate::text;
use crate::trace::OrTrace;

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
    /// A transcript's message that was forgotten, as another machine may have it from a payload.
    Twin(Pending),
    /// How a checkpoint would quote a forgotten message, which it may know by another id.
    Quote(Id),
    /// A pin's id. It comes from the pin's words, so those get another if they are pinned again.
    Pin(String),
    /// The hash of a branch's name.
    Branch(Id),
    /// `forget --secrets` was run, so whatever is merged from now on passes the filter. Each run has
    /// an id, by which the other machines know that there is work to do.
    Secrets(Id),
    Muting(Muting),
    Past(Past),
}

impl Forgotten {
    pub fn message_id(&self) -> Option<Id> {
        if let Self::Message { id, .. } = self { Some(*id) } else { None }
    }
}

/// An entry was muted, or that was undone. Of an entry's lines, the one of the highest round holds,
/// so machines agree without comparing their clocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Muting {
    pub entry: Id,
    pub is_muted: bool,
    pub round: u32,
    /// The day of the entry's log.
    pub log: Date,
    /// The day on which the person asked for it.
    pub on: Date,
}

impl Muting {
    /// Of an entry's lines, the one for which this is greatest holds.
    fn precedence(&self) -> (u32, bool, Date) {
        (self.round, self.is_muted, self.on)
    }
}

pub fn append(home: &Home, lines: &[Forgotten]) -> Result<()> {
    home.add_to_forgotten(TITLE, &lines.iter().map(render).collect::<String>())
}

/// For `forget`, which may add more lines than a hook has time to read. `first` runs under the same lock.
pub fn append_many(
    home: &Home,
    lines: &[Forgotten],
    first: impl FnOnce(&Lock) -> Result<()>,
) -> Result<()> {
    let added: String = lines.iter().map(render).collect();
    let table = (!home.is_dry_run()).then(|| {
        let before = home.read(&home.forgotten())?.unwrap_or_else(|| TITLE.into());
        ForgottenTable::for_file(&[&before, added.as_bytes()].concat())
    });
    let lock = home.lock()?;
    first(&lock)?;
    lock.add_to_forgotten(TITLE, &added)?;
    table.map(|table| table?.save(&lock)).transpose().or_trace();
    Ok(())
}

/// Whether `new` has a line that `old` lacks, and that removes something which was stored.
pub fn hides_more(old: &str, new: &str) -> bool {
    let known: std::collections::HashSet<_> = old.lines().collect();
    let mut added = new.lines().filter(|line| !known.contains(line)).filter_map(parse);
    added.any(|line| {
        !matches!(line, Forgotten::Prompt { .. } | Forgotten::Turn(_) | Forgotten::Muting(_))
    })
}

pub(super) fn render(line: &Forgotten) -> String {
    let (kind, id, pending) = match line {
        Forgotten::Session(session) => return format!("session {}\n", text::encode_field(session)),
        Forgotten::Turn(turn) => return format!("turn {turn}\n"),
        Forgotten::Pin(id) => return format!("pin {}\n", text::encode_field(id)),
        Forgotten::Branch(hash) => return format!("branch {hash}\n"),
        Forgotten::Quote(hash) => return format!("quote {hash}\n"),
        Forgotten::Secrets(run) => return format!("secrets {run}\n"),
        Forgotten::Past(Past { before, of, with_name }) => {
            let kind = if *with_name { "project" } else { "past" };
            return format!("{kind} {} before={before:.3}\n", of.as_deref().unwrap_or("all"));
        }
        Forgotten::Muting(Muting { entry, is_muted, round, log, on }) => {
            let kind = if *is_muted { "muted" } else { "unmuted" };
            return format!("{kind} {entry} round={round} log={log} on={on}\n");
        }
        Forgotten::Message { id, pending } => ("message", id, pending.as_ref()),
        Forgotten::Prompt { id, pending } => ("prompt", id, pending.as_ref()),
        Forgotten::Twin(pending) => ("twin", &pending.id, Some(pending)),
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

pub(super) fn parse(line: &str) -> Option<Forgotten> {
    let mut words = line.split_whitespace();
    let (kind, name) = match (words.next()?, words.next()) {
        (kind, Some(name)) => (kind, name),
        // What a person would add by hand: a message's id, or a session's.
        (id, None) if id.len() == 16 => ("message", id),
        (session, None) => ("session", session),
    };
    let id = Id::from_label(name);
    let field = |wanted| text::field(line, wanted);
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
        "muted" | "unmuted" => Some(Forgotten::Muting(Muting {
            entry: id,
            is_muted: kind == "muted",
            round: field("round")?.parse().ok()?,
            log: field("log")?.parse().ok()?,
            on: field("on")?.parse().ok()?,
        })),
        "project" | "past" => Some(Forgotten::Past(Past {
            before: field("before")?.parse().ok()?,
            of: (name != "all").then(|| name.to_owned()),
            with_name: kind == "project",
        })),
        "pin" => Some(Forgotten::Pin(text::percent_decode(name).into_owned())),
        "branch" => Some(Forgotten::Branch(id)),
        "quote" => Some(Forgotten::Quote(id)),
        "secrets" => Some(Forgotten::Secrets(id)),
        "twin" => pending().map(Forgotten::Twin),
        "turn" => Turn::parse(name).map(Forgotten::Turn),
        "message" => Some(Forgotten::Message { id, pending: pending() }),
        "prompt" => Some(Forgotten::Prompt { id, pending: pending() }),
        _ => None,
    }
}

/// The line that holds now for each entry that is muted.
pub fn muted(home: &Home) -> Result<Vec<Muting>> {
    let mut latest = BTreeMap::new();
    for line in whole_text(home)?.split(LINE_ENDS).filter_map(parse) {
        if let Forgotten::Muting(muting) = line {
            let known = latest.entry(muting.entry).or_insert(muting);
            *known = std::cmp::max_by_key(*known, muting, Muting::precedence);
        }
    }
    Ok(latest.into_values().filter(|muting| muting.is_muted).collect())
}

pub fn sessions(home: &Home) -> Result<Vec<String>> {
    let session = |line| if let Forgotten::Session(session) = line { Some(session) } else { None };
    Ok(whole_text(home)?.split(LINE_ENDS).filter_map(parse).filter_map(session).collect())
}

/// Those of the messages that are forgotten or off the record.
pub fn ids(home: &Home) -> Result<std::collections::HashSet<Id>> {
    let id = |line| match line {
        Forgotten::Message { id, .. } | Forgotten::Prompt { id, .. } => Some(id),
        _ => None,
    };
    Ok(whole_text(home)?.split(LINE_ENDS).filter_map(parse).filter_map(id).collect())
}
