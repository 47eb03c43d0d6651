//! Finds out what became of the prompts that are logged but [unconfirmed](Unconfirmed).
//!
//! Any hook or command does this for every session, since a session that was interrupted or blocked
//! may never run another hook. It only reads their transcripts, and leaves their state as it is.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Cursor, Event, Formats, PayloadMessage, Position, load_session, save_session};
use crate::home::{Caches, Home, Lock, Unwanted, state};
use crate::id::Id;
use crate::log::{self, Digest, LogItem, Role, Turn, Unconfirmed};
use crate::pins::PinFile;
use crate::trace::{OrTrace, trace};

/// What an unconfirmed prompt's file holds. It has none of the prompt's words.
#[derive(Serialize, Deserialize)]
pub struct Waiting {
    session: String,
    host: String,
    transcript: PathBuf,
    /// Its record can come only after this.
    cursor: Cursor,
    at: Timestamp,
    day: Date,
    digest: Digest,
    turn: Option<Turn>,
    /// No other prompt can be the cause of its turn's reply.
    opens_turn: bool,
}

/// What the hook that is running says of its own session.
#[derive(Clone, Copy)]
pub enum Sign<'a> {
    Prompt { session: &'a str, digest: Digest },
    Reply { session: &'a str, turn: Option<Turn> },
}

enum Verdict {
    Sent,
    Blocked,
    Unknown,
}

impl Waiting {
    /// Must come before the prompt's pins and its entry are written. A payload with no transcript
    /// counts as sent.
    pub fn mark(
        lock: &Lock,
        entry: Id,
        prompt: &PayloadMessage,
        cursor: &Cursor,
        opens_turn: bool,
    ) -> Result<()> {
        let (Some(transcript), Some(host)) = (&prompt.transcript, &prompt.provenance.host) else {
            return Ok(());
        };
        let waiting = Self {
            session: prompt.session.clone(),
            host: host.clone(),
            transcript: transcript.clone(),
            cursor: cursor.clone(),
            at: prompt.at,
            day: lock.local(prompt.at).date(),
            digest: prompt.signature().0.shortened(),
            turn: prompt.turn,
            opens_turn,
        };
        waiting.save(lock, entry)
    }

    fn save(&self, lock: &Lock, entry: Id) -> Result<()> {
        lock.disk.cache(&Unconfirmed::path(lock, entry), &serde_json::to_vec(self)?)
    }

    fn load(home: &Home, entry: Id) -> Option<Self> {
        serde_json::from_slice(&home.read(&Unconfirmed::path(home, entry)).or_trace()??).or_trace()
    }

    fn is_answered_in(&self, turn: Option<Turn>) -> bool {
        self.opens_turn && self.turn == turn
    }

    /// Reads on from the cursor, and moves that. Each notice of a block stands for one prompt, so
    /// `used` has where those ended that earlier prompts took.
    fn follow(
        &mut self,
        home: &Home,
        formats: Formats,
        used: &mut Vec<(PathBuf, u64)>,
        deadline: Instant,
    ) -> Option<Verdict> {
        let opened = formats(&self.host)?.open(&self.transcript, Position::After(&self.cursor));
        let mut transcript = opened.ok()?;
        while Instant::now() < deadline
            && let Some(mut record) = transcript.next_record().or_trace()?
        {
            let place = (self.transcript.clone(), transcript.offset());
            if record.by_model && record.at > Some(self.at) && self.is_answered_in(record.turn) {
                return Some(Verdict::Sent);
            }
            for event in record.take_events(&home.config) {
                match event {
                    Event::Blocked if !used.contains(&place) => {
                        used.push(place);
                        return Some(Verdict::Blocked);
                    }
                    Event::Message { role: Role::User, text, .. }
                        if Digest::of(&home.filter.apply(text.clone()))
                            .agrees_with(self.digest) =>
                    {
                        return Some(Verdict::Sent);
                    }
                    _ => {}
                }
            }
        }
        self.cursor = transcript.into_cursor().or_trace()?;
        Some(Verdict::Unknown)
    }
}

/// Confirms the prompts that reached a model, and removes those that a hook blocked. It must be called
/// without the lock. Whatever fails stays unconfirmed, which is the harmless side.
pub fn settle_prompts(home: &Home, formats: Formats, sign: Option<Sign>, deadline: Instant) {
    let ids = Unconfirmed::load(home).or_trace().unwrap_or_default().0;
    let mut all: Vec<_> =
        ids.into_iter().filter_map(|entry| Some((entry, Waiting::load(home, entry)?))).collect();
    all.sort_by_key(|(_, waiting)| (waiting.at, waiting.cursor.mark.offset));
    let mut used = Vec::new();
    for (entry, mut waiting) in all {
        let before = (waiting.cursor.mark, waiting.opens_turn);
        let mut verdict =
            waiting.follow(home, formats, &mut used, deadline).unwrap_or(Verdict::Unknown);
        match (&verdict, sign) {
            (Verdict::Unknown, Some(Sign::Reply { session, turn }))
                if session == waiting.session && waiting.is_answered_in(turn) =>
            {
                verdict = Verdict::Sent;
            }
            // Where turns have no ids, the next reply is to the newer prompt.
            (_, Some(Sign::Prompt { session, digest })) if session == waiting.session => {
                waiting.opens_turn &= waiting.turn.is_some() || digest.agrees_with(waiting.digest);
            }
            _ => {}
        }
        match verdict {
            Verdict::Sent => home.confirm_prompt(entry),
            Verdict::Unknown if before == (waiting.cursor.mark, waiting.opens_turn) => Ok(()),
            Verdict::Unknown => home.lock_by(deadline).and_then(|lock| {
                let is_still_waiting = Unconfirmed::path(home, entry).exists();
                if is_still_waiting { waiting.save(&lock, entry) } else { Ok(()) }
            }),
            Verdict::Blocked => {
                home.lock_by(deadline).and_then(|lock| remove(&lock, entry, &waiting))
            }
        }
        .or_trace();
    }
}

/// Nothing goes to `forgotten.txt`: no record can bring the prompt back, and the person may send
/// the same words again.
fn remove(lock: &Lock, entry: Id, waiting: &Waiting) -> Result<()> {
    trace!("a hook blocked entry {entry}, so it leaves the log");
    let blocked = Unconfirmed(vec![entry]);
    let mut pins = PinFile::load(lock)?;
    if !pins.remove(|pin| pin.is_among(&blocked)).is_empty() {
        pins.save(lock)?;
    }
    if state::session_path(lock, &waiting.session).exists() {
        let mut session = load_session(lock, &waiting.session);
        session.progress.withdraw_prompt(entry);
        save_session(lock, &waiting.session, &session)?;
    }
    let path = lock.log(waiting.day);
    if let Some(file) = lock.read_text(&path)? {
        let is_blocked = |item: &LogItem| item.id().is_some_and(|id| blocked.has_id(id));
        let rest: String =
            log::sections_in(&file).map(|section| section.without(is_blocked)).collect();
        log::receipts::withdraw(lock, &path, |id| id == entry)?;
        lock.disk.replace(&path, rest.as_bytes())?;
    }
    if !lock.is_dry_run() {
        Caches::clear(lock)?;
    }
    lock.remove(&Unconfirmed::path(lock, entry))
}
