//! Merges two versions of a file by meaning: entries and pins by id, prose by line. It never writes
//! a conflict marker. No I/O.
//!
//! The version that both came from is known only by hashes, its *outline*. So it can be kept for
//! years without holding any text that is later forgotten.

pub mod lines;
pub mod markers;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::home::config;
use crate::id::Id;
use crate::text::{self, BOM, Encoding, encoding};
use crate::{log, pins};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Log,
    Pins,
    Prose,
    Config,
    Checkpoint,
    /// Lines whose order means nothing.
    Set,
}

/// An entry or a line of an outline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PartHash {
    /// An entry's id, or for a line the part of the file that it is in.
    pub key: Id,
    pub hash: Id,
    /// It is an entry or a pin.
    pub counts: bool,
}

#[derive(Default)]
pub struct Merged {
    pub bytes: Vec<u8>,
    /// Both sides changed the same thing, and both versions were kept.
    pub has_clash: bool,
}

/// The file in UTF-8 or Latin-1, with no BOM, and with a line end at its end.
pub fn plain_bytes(file: &[u8]) -> Vec<u8> {
    let mut bytes = Encoding::of(file).narrow(file.to_vec());
    bytes.drain(..if bytes.starts_with(BOM) { BOM.len() } else { 0 });
    bytes.extend(bytes.last().filter(|last| **last != b'\n').map(|_| b'\n'));
    bytes
}

/// The same for a text however an editor has saved it.
pub fn content_hash(bytes: &[u8]) -> Id {
    let text = encoding::text(bytes.trim_ascii_end());
    if text.contains('\r') { Id::of(text.replace('\r', "")) } else { Id::of(&*text) }
}

impl Kind {
    pub fn outline(self, file: &[u8]) -> Vec<PartHash> {
        match self {
            Self::Log => log::outline(&plain_bytes(file)),
            Self::Pins => pins::outline(&plain_bytes(file)),
            Self::Checkpoint => Vec::new(),
            Self::Prose | Self::Config | Self::Set => {
                lines::outline(Id::default(), &plain_bytes(file)).collect()
            }
        }
    }

    /// With no `base`, nothing is deleted.
    pub fn merge(self, base: Option<&[PartHash]>, ours: &[u8], theirs: &[u8]) -> Merged {
        let (ours, theirs) = (&plain_bytes(ours), &plain_bytes(theirs));
        match self {
            Self::Log => log::merge(base, ours, theirs),
            Self::Pins => pins::merge(base, ours, theirs),
            Self::Prose => lines::merge(base, ours, theirs),
            Self::Config => config::merge(base, ours, theirs),
            Self::Set => Merged {
                bytes: merge_sets(base.unwrap_or_default(), ours, theirs),
                has_clash: false,
            },
            // The next turn would replace it whole anyway.
            Self::Checkpoint => Merged {
                bytes: if saved_at(ours) > saved_at(theirs) { ours } else { theirs }.clone(),
                has_clash: false,
            },
        }
    }

    /// How many entries or pins `after` has that are new or changed, and how many it has lost.
    pub fn difference(self, before: &[PartHash], after: &[PartHash]) -> (usize, usize) {
        let counted = |items: &[PartHash]| {
            items.iter().filter(|item| item.counts).copied().collect::<HashSet<_>>()
        };
        let (before, after) = (counted(before), counted(after));
        let changed: HashSet<_> =
            after.difference(&before).map(|item| item.key).filter(|_| self == Self::Log).collect();
        (
            after.difference(&before).count(),
            before.difference(&after).filter(|item| !changed.contains(&item.key)).count(),
        )
    }
}

fn merge_sets(base: &[PartHash], ours: &[u8], theirs: &[u8]) -> Vec<u8> {
    let known: HashSet<_> = base.iter().map(|item| item.hash).collect();
    let [in_ours, in_theirs] =
        [ours, theirs].map(|side| encoding::lines(side).map(content_hash).collect::<HashSet<_>>());
    let mut written = HashSet::new();
    let stays = |line: &&[u8]| {
        let line = content_hash(line);
        (!known.contains(&line) || in_ours.contains(&line) && in_theirs.contains(&line))
            && written.insert(line)
    };
    encoding::lines(ours).chain(encoding::lines(theirs)).filter(stays).flatten().copied().collect()
}

/// An old checkpoint has only its local time. Both spellings sort as their times do.
fn saved_at(checkpoint: &[u8]) -> Option<String> {
    let comment =
        encoding::text(encoding::lines(checkpoint).find(|line| line.starts_with(b"<!-- klaus"))?);
    let field = |wanted| text::fields(&comment).find(|(name, _)| *name == wanted);
    Some(field("at").or_else(|| field("updated"))?.1.to_owned())
}
