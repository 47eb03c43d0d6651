//! Reads what the transcript has gained since the session's cursor, so that a missed hook call
//! loses nothing.

use std::io::{self, ErrorKind};
use std::time::Instant;

use anyhow::Result;

use super::{LINE_LIMIT_MIB, Line, Position, Progress, Record, Transcript, TranscriptFile};
use crate::id::Id;
use crate::trace::trace;

/// Whether a record is met for the first time, or is being followed again after a rewind.
#[derive(Clone, Copy)]
pub enum Pass {
    First,
    Again,
}

/// Gives the ids of a record's entries in the log, and on the first pass may log it.
pub type EntriesOf<'a> =
    &'a mut dyn FnMut(&mut Progress, &mut Record, Pass) -> anyhow::Result<Vec<Id>>;

/// A transcript that cannot be read is only a problem to report, but a failure to log ends the
/// catch-up.
enum Failure {
    Transcript(io::Error),
    Log(anyhow::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Transcript(error)
    }
}

/// Returns whether time ran out first. The next call then goes on from the cursor.
pub fn catch_up(
    file: &TranscriptFile,
    progress: &mut Progress,
    entries_of: EntriesOf,
    deadline: Instant,
    problems: &mut Vec<String>,
) -> anyhow::Result<bool> {
    let error = match read(file, progress, entries_of, deadline, problems) {
        Ok(is_behind) => return Ok(is_behind),
        Err(Failure::Log(error)) => return Err(error),
        Err(Failure::Transcript(error)) => error,
    };
    trace!("cannot read the transcript: {error}");
    if error.kind() != ErrorKind::NotFound {
        problems.push(format!("cannot read the transcript {}: {error}", file.path.display()));
    }
    // A new session has no transcript yet. If an old one has lost it, nothing shows what the model
    // holds.
    if error.kind() != ErrorKind::NotFound || progress.cursor.mark.offset > 0 {
        (progress.cursor, progress.live, progress.bookmarks.newest) = Default::default();
    }
    Ok(false)
}

fn read(
    file: &TranscriptFile,
    progress: &mut Progress,
    entries_of: EntriesOf,
    deadline: Instant,
    problems: &mut Vec<String>,
) -> Result<bool, Failure> {
    let mut transcript = file.open(Position::After(&progress.cursor))?;
    let start = transcript.offset();
    if start < progress.cursor.mark.offset {
        trace!("the transcript was rewritten, so it is read from its top");
        (progress.live, progress.reading) = Default::default();
    }
    let mut is_behind = false;
    while !is_behind && let Some(line) = transcript.next_line()? {
        match line {
            Line::Record(mut record) => {
                let logged =
                    entries_of(progress, &mut record, Pass::First).map_err(Failure::Log)?;
                progress.live.follow(&record, transcript.offset(), logged);
            }
            Line::Aside(event) => {
                entries_of(progress, &mut Record::of_event(event), Pass::First)
                    .map_err(Failure::Log)?;
            }
            Line::TooLong => problems.push(format!(
                "a line of {} is over the limit of {LINE_LIMIT_MIB} MiB, and was passed over",
                file.path.display()
            )),
            Line::NotJson => {
                trace!("passed over a line that is not JSON, before byte {}", transcript.offset())
            }
            Line::Other | Line::Unknown | Line::NextSession => {}
        }
        is_behind = Instant::now() > deadline;
    }
    let end = transcript.offset();
    trace!("read the transcript from byte {start} to {end}; out of time: {is_behind}");
    progress.cursor = transcript.into_cursor()?;
    if !is_behind && end > start {
        progress.reading.note_growth();
    }
    if !is_behind && let Some(since) = progress.live.lost_since().filter(|&since| since < start) {
        trace!("the conversation was rewound, so it is followed again from byte {since}");
        follow_again(file.open(Position::Offset(since))?, end, progress, entries_of, deadline)?;
    }
    progress.live.settle();
    Ok(is_behind)
}

/// After a deep rewind. Nothing is logged, since all of this has been read before.
fn follow_again(
    mut transcript: Box<dyn Transcript>,
    end: u64,
    progress: &mut Progress,
    entries_of: EntriesOf,
    deadline: Instant,
) -> Result<(), Failure> {
    progress.live.rewind();
    while transcript.offset() < end
        && let Some(line) = transcript.next_line()?
    {
        if Instant::now() > deadline {
            progress.live.rewind();
            break;
        }
        if let Line::Record(mut record) = line {
            let logged = entries_of(progress, &mut record, Pass::Again).map_err(Failure::Log)?;
            progress.live.follow(&record, transcript.offset(), logged);
        }
    }
    Ok(())
}
