//! The first release logged pi's replies under ids that pi's files do not give, and left no sign of a turn
//! that was off the record. So an import would double the ones, and bring in the others.
//!
//! Every turn from the time when that release was at work is therefore listed in `forgotten.txt`. This step
//! waits for `import`, since only that has the transcripts.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;

use crate::home::{Home, Mark};
use crate::id::Id;
use crate::ingest::{Event, Importable, Position};
use crate::log::{self, Forgotten, Role, forgotten};
use crate::trace::OrTrace;

/// The former id counted a message's place in one run of the agent, which the file does not mark.
const MOST_PLACES: usize = 400;

/// The ids of the logs that have been read, and of `forgotten.txt`.
struct KnownIds {
    ids: HashSet<Id>,
    days: BTreeSet<Date>,
}

pub fn keep_out_unmarked_turns(home: &Home, files: &[Importable]) -> Result<()> {
    let files: Vec<_> = files.iter().filter(|file| file.host == "pi").collect();
    if files.is_empty() {
        return Ok(());
    }
    let mut known = KnownIds { ids: forgotten::ids(home)?, days: BTreeSet::new() };
    let (mut by_former_id, mut by_own_id) = (BTreeSet::new(), BTreeSet::new());
    // Each turn that the log lacks, or has under former ids: its prompt, and when it ended.
    let mut turns = Vec::<(Id, Timestamp)>::new();
    for file in files {
        let Some(transcript) = file.transcript.open(Position::Top).or_trace() else { continue };
        let mut is_open_turn = false;
        for record in transcript.records() {
            let (Some(Event::Message { id, role, .. }), Some(at)) =
                (record.events.first(), record.at)
            else {
                continue;
            };
            known.read_around(home, home.local(at).date())?;
            let is_known = known.ids.contains(id);
            if is_known {
                by_own_id.insert(at);
            } else if former_ids(record.session.as_deref(), at).any(|id| known.ids.contains(&id)) {
                by_former_id.insert(at);
            }
            if *role == Role::User {
                is_open_turn = !is_known;
                turns.extend(is_open_turn.then_some((*id, at)));
            } else if is_open_turn && is_known {
                is_open_turn = false;
                turns.pop();
            } else if is_open_turn && let Some((_, end)) = turns.last_mut() {
                *end = at;
            }
        }
    }
    let Some((&first, &last)) = by_former_id.first().zip(by_former_id.last()) else {
        return Ok(());
    };
    let upgraded = by_own_id.range(last..).next().copied().unwrap_or(Timestamp::MAX);
    let doubtful = turns.into_iter().filter(|(_, end)| (first..upgraded).contains(end));
    let lines: Vec<_> = doubtful.map(|(id, _)| Forgotten::Prompt { id, pending: None }).collect();
    forgotten::append(home, &lines)
}

fn former_ids(session: Option<&str>, at: Timestamp) -> impl Iterator<Item = Id> {
    let start = Id::of(session.unwrap_or_default()).and(at.as_millisecond().to_string());
    (0..MOST_PLACES).map(move |place| start.and(place.to_string()))
}

impl KnownIds {
    fn read_around(&mut self, home: &Home, day: Date) -> Result<()> {
        for day in [day.yesterday()?, day, day.tomorrow()?] {
            if self.days.insert(day) {
                log::read(&home.log(day), Mark::default(), |section| {
                    self.ids.extend(section.id())
                })?;
            }
        }
        Ok(())
    }
}
