//! Parses a transcript on a second thread, since that takes about as long as judging its records.

use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, Scope};

use super::Importable;
use crate::ingest::{Line, Position};

/// Lines are handed over in batches, and a reader is never more than this many of those ahead.
const BATCHES_AHEAD: usize = 8;
const BATCH_BYTES: u64 = 1 << 20;
const BATCH_LINES: usize = 1_000;

/// A line, and the offset of its end.
type LineAndEnd = io::Result<(Line, u64)>;

/// An error is the last item. Dropping the iterator ends the thread.
pub fn lines<'scope>(
    scope: &'scope Scope<'scope, '_>,
    file: &'scope Importable,
) -> io::Result<impl Iterator<Item = LineAndEnd>> {
    let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
    thread::Builder::new().spawn_scoped(scope, move || {
        let mut batch = Vec::new();
        if let Err(error) = parse(file, &mut batch, &sender) {
            batch.push(Err(error));
        }
        let _ = sender.send(batch);
    })?;
    Ok(batches.into_iter().flatten())
}

/// Leaves the last lines in `batch`.
fn parse(
    file: &Importable,
    batch: &mut Vec<LineAndEnd>,
    sender: &SyncSender<Vec<LineAndEnd>>,
) -> io::Result<()> {
    let mut transcript = file.transcript.open(Position::Top)?;
    let mut sent = 0;
    while transcript.offset() < file.length
        && let Some(line) = transcript.next_line()?
    {
        batch.push(Ok((line, transcript.offset())));
        if batch.len() == BATCH_LINES || transcript.offset() >= sent + BATCH_BYTES {
            sent = transcript.offset();
            if sender.send(std::mem::take(batch)).is_err() {
                break;
            }
        }
    }
    Ok(())
}
