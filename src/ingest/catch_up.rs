//! Reads what the transcript has gained since the session's cursor, so that a missed hook call
//! loses nothing.

use std::io::{self, ErrorKind};
use std::time::Instant;

use super::live_records::LiveRecords;
use super::record::{Event, Record};
use super::session::Progress;
use super::transcript::{LINE_LIMIT_MIB, Line, Position, Transcript, TranscriptFile};
use crate::id::Id;
use crate::trace::trace;

/// Gives records their entries in the log. Each method returns `None` where nothing can be logged.
pub trait Entries {
    fn log(&mut self, progress: &mut Progress, record: &mut Record) -> Option<Vec<Id>>;
    fn entry_of(&mut self, record: Id) -> Option<Id>;
}

/// Returns whether time ran out first. The next call then goes on from the cursor.
pub fn run(
    file: &TranscriptFile,
    progress: &mut Progress,
    entries: &mut impl Entries,
    deadline: Instant,
    problems: &mut Vec<String>,
) -> bool {
    let error = match read(file, progress, entries, deadline, problems) {
        Ok(is_behind) => return is_behind,
        Err(error) => error,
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
    false
}

fn read(
    file: &TranscriptFile,
    progress: &mut Progress,
    entries: &mut impl Entries,
    deadline: Instant,
    problems: &mut Vec<String>,
) -> io::Result<bool> {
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
                let logged = entries
                    .log(progress, &mut record)
                    .unwrap_or_else(|| messages(&record).collect());
                progress.live.follow(&record, transcript.offset(), logged);
            }
            Line::Aside(event) => {
                _ = entries.log(progress, &mut Record { events: vec![event], ..Record::default() })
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
        follow_again(
            file.open(Position::Offset(since))?,
            end,
            &mut progress.live,
            entries,
            deadline,
        )?;
    }
    progress.live.settle();
    Ok(is_behind)
}

fn messages(record: &Record) -> impl Iterator<Item = Id> {
    record
        .events
        .iter()
        .filter_map(|event| if let Event::Message { id, .. } = event { Some(*id) } else { None })
}

/// After a deep rewind. Nothing is logged, since all of this has been read before.
fn follow_again(
    mut transcript: Box<dyn Transcript>,
    end: u64,
    branch: &mut LiveRecords,
    entries: &mut impl Entries,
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
            let logged = messages(&record).map(|id| entries.entry_of(id).unwrap_or(id)).collect();
            branch.follow(&record, transcript.offset(), logged);
        }
    }
    Ok(())
}
