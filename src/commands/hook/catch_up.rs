//! Reads what the transcript has gained since the session's cursor, so that a missed hook call loses nothing.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Instant;

use super::recording::Recording;
use crate::commands::memory::Progress;
use crate::context::Branch;
use crate::host::{LINE_LIMIT_MIB, Line, Transcript};
use crate::model::{Event, Id, Record};

#[derive(Default)]
pub struct CaughtUp {
    /// Time ran out, and the next call goes on from the cursor.
    pub behind: bool,
    pub problems: Vec<String>,
}

pub fn catch_up(path: &Path, progress: &mut Progress, recording: &mut Recording, deadline: Instant) -> CaughtUp {
    let mut result = CaughtUp::default();
    match read(path, progress, recording, deadline, &mut result) {
        // A new session has no transcript yet. If an old one has lost it, nothing shows what the model holds.
        Err(error) if error.kind() == ErrorKind::NotFound && progress.cursor.mark.offset == 0 => {}
        Err(error) => {
            (progress.cursor, progress.branch) = Default::default();
            result.problems.extend(
                (error.kind() != ErrorKind::NotFound)
                    .then(|| format!("cannot read the transcript {}: {error}", path.display())),
            );
        }
        Ok(()) => {}
    }
    result
}

fn read(
    path: &Path,
    progress: &mut Progress,
    recording: &mut Recording,
    deadline: Instant,
    result: &mut CaughtUp,
) -> io::Result<()> {
    let mut transcript = Transcript::open(path, progress.cursor)?;
    let start = transcript.offset();
    if start < progress.cursor.mark.offset {
        (progress.branch, progress.reading) = Default::default();
    }
    while let Some(line) = transcript.next_line()? {
        match line {
            Line::Record(mut record) => {
                let entries = recording.attempt(|recorder| recorder.take(progress, &mut record));
                let entries = entries.unwrap_or_else(|| messages(&record).collect());
                progress.branch.follow(&record, transcript.offset(), entries);
            }
            Line::TooLong => result.problems.push(format!(
                "a line of {} is over the limit of {LINE_LIMIT_MIB} MiB, and was passed over",
                path.display()
            )),
            Line::Other | Line::NotJson => {}
        }
        if Instant::now() > deadline {
            result.behind = true;
            break;
        }
    }
    let end = transcript.offset();
    if end > start && !result.behind {
        progress.reading.note_growth();
    }
    progress.cursor = transcript.into_cursor()?;
    if let Some(since) = progress.branch.lost_since().filter(|&since| since < start && !result.behind) {
        follow_again(Transcript::open_at(path, since)?, end, &mut progress.branch, recording, deadline)?;
    }
    progress.branch.settle();
    Ok(())
}

fn messages(record: &Record) -> impl Iterator<Item = Id> {
    record.events.iter().filter_map(|event| if let Event::Said { id, .. } = event { Some(*id) } else { None })
}

/// After a deep rewind. Nothing is logged, since all of this has been read before.
fn follow_again(
    mut transcript: Transcript,
    end: u64,
    branch: &mut Branch,
    recording: &mut Recording,
    deadline: Instant,
) -> io::Result<()> {
    branch.rewind();
    while transcript.offset() < end
        && let Some(line) = transcript.next_line()?
    {
        if Instant::now() > deadline {
            branch.rewind();
            break;
        }
        if let Line::Record(record) = line {
            let entries =
                messages(&record).map(|id| recording.attempt(|recorder| recorder.entry_of(id)).unwrap_or(id)).collect();
            branch.follow(&record, transcript.offset(), entries);
        }
    }
    Ok(())
}
