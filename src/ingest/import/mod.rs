//! Brings in old transcripts. They are read without the lock, which is taken only to merge one day
//! at a time, so hooks never wait long.

mod checkpoint;
mod merge;
mod places;
mod queue;
mod read_ahead;
mod records;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{io, thread};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;

use self::queue::Queue;
use super::ledger::ReadingState;
use super::lookup::Lookup;
use super::work::Work;
use super::{Line, Record, TranscriptFile, log_spooled};
use crate::checkpoints::Bullet;
use crate::home::{Home, Place};
use crate::id::Id;
use crate::log;
use crate::pins::PinRequest;
use crate::projects::KnownRepositories;

/// A file with this many lines of something else before its first record is no transcript.
const MOST_STRAY_LINES: usize = 100;

pub struct Importable {
    pub host: &'static str,
    pub transcript: TranscriptFile,
    /// The file's length when it was listed. What a running session adds later is left to its
    /// hooks.
    pub length: u64,
}

pub struct ImportOptions {
    pub since: Date,
    pub with_pins: bool,
    /// For the transcripts that name none.
    pub project: Option<Rc<Place>>,
    /// Brings back what was deleted by hand.
    pub restores: bool,
}

/// What became of the files and their messages.
#[derive(Default)]
pub struct ImportTally {
    pub transcripts: usize,
    pub added: usize,
    pub known: usize,
    pub pins: usize,
    /// By what was skipped, and why.
    pub skipped: BTreeMap<(&'static str, &'static str), usize>,
    /// The files that no host knows.
    pub unknown_files: Vec<PathBuf>,
    /// The folders whose repository is not known.
    pub unplaced: BTreeSet<PathBuf>,
    pub problems: Vec<String>,
}

impl ImportTally {
    pub fn skip_unknown(&mut self, file: &Path) {
        self.unknown_files.push(file.to_owned());
        self.skip("file", "not a transcript");
    }

    pub fn skip(&mut self, what: &'static str, why: &'static str) {
        *self.skipped.entry((what, why)).or_default() += 1;
    }
}

/// `progress` is told how many bytes of all the files have been read. A transcript that cannot
/// be read is counted, and only a failure in the data home is an error.
pub fn import(
    home: &Home,
    files: &[Importable],
    options: ImportOptions,
    tally: ImportTally,
    progress: &dyn Fn(u64),
) -> Result<ImportTally> {
    home.require_privacy()?;
    home.ensure_created()?;
    let mut importer = Importer {
        home,
        options,
        lookup: Lookup::new(home)?,
        files,
        places: HashMap::new(),
        repositories: OnceCell::new(),
        queue: Queue::new(home)?,
        pins: HashMap::new(),
        tally,
    };
    importer.lookup.restores = importer.options.restores;
    let mut done = 0;
    thread::scope(|scope| {
        let mut readers =
            files.iter().map(|file| (file, read_ahead::lines(scope, file))).peekable();
        while let Some((file, lines)) = readers.next() {
            // This starts the next file's reader. Most files are so short that they come in one batch.
            readers.peek();
            importer.read(file, lines?, &|offset| progress(done + offset))?;
            done += file.length;
            progress(done);
        }
        anyhow::Ok(())
    })?;
    importer.merge()?;
    Ok(importer.tally)
}

struct Importer<'a> {
    home: &'a Home,
    options: ImportOptions,
    lookup: Lookup<'a>,
    files: &'a [Importable],
    /// What is in each folder now.
    places: HashMap<PathBuf, Place>,
    repositories: OnceCell<KnownRepositories>,
    queue: Queue,
    /// The pins that the queued messages ask for.
    pins: HashMap<Id, Vec<PinRequest>>,
    tally: ImportTally,
}

/// What earlier records of a transcript said, for the records that leave it out.
struct SoFar<'a> {
    file: &'a Importable,
    reading: ReadingState,
    session: String,
    /// A record's folder follows `cd`, where the hooks go by the folder that the session started
    /// in.
    start: Option<PathBuf>,
    place: Option<Rc<Place>>,
    is_place_recorded: bool,
    /// The folder, if its repository is not known.
    unplaced: Option<PathBuf>,
    at: Option<Timestamp>,
    work: Work,
    /// The pins that the session's messages ask for.
    pins: Vec<Bullet>,
    /// The time of the last message that is in the log, or on its way there.
    last_kept: Option<Timestamp>,
    /// The decisions of this turn that are queued.
    decisions: Vec<Id>,
}

impl<'a> SoFar<'a> {
    fn new(file: &'a Importable) -> Self {
        let name = file.transcript.path.file_stem().unwrap_or_default();
        Self {
            file,
            reading: ReadingState::default(),
            session: name.to_string_lossy().into_owned(),
            start: None,
            place: None,
            is_place_recorded: false,
            unplaced: None,
            at: None,
            work: Work::default(),
            pins: Vec::new(),
            last_kept: None,
            decisions: Vec::new(),
        }
    }
}

impl Importer<'_> {
    fn read(
        &mut self,
        file: &Importable,
        lines: impl Iterator<Item = io::Result<(Line, u64)>>,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        self.catch_up_with_hooks()?;
        let path = &file.transcript.path;
        let mut so_far = SoFar::new(file);
        let mut is_transcript = false;
        let mut has_sessions = false;
        // A session that was opened and closed has only the host's own notes.
        let mut has_known_line = file.length == 0;
        let mut stray = 0;
        let mut failure = None;
        for (line, offset) in
            lines.map_while(|line| line.map_err(|error| failure = Some(error)).ok())
        {
            has_known_line |= matches!(line, Line::Other | Line::Aside(_));
            match line {
                Line::Record(record) => {
                    is_transcript = true;
                    if !record.events.is_empty() {
                        progress(offset);
                        self.take_record(&mut so_far, record)?;
                    }
                }
                Line::NotJson if is_transcript || stray < MOST_STRAY_LINES => stray += 1,
                Line::NotJson => break,
                Line::TooLong => self.tally.skip("line", "over the size limit"),
                Line::Aside(event) => self.take_record(&mut so_far, Record::of_event(event))?,
                Line::NextSession => {
                    self.end_session(&mut so_far)?;
                    self.tally.transcripts += usize::from(std::mem::take(&mut is_transcript));
                    so_far = SoFar::new(file);
                    has_sessions = true;
                }
                Line::Unknown => self.tally.skip("record", "of an unknown kind"),
                Line::Other => {}
            }
        }
        self.end_session(&mut so_far)?;
        if let Some(error) = failure {
            self.tally.problems.push(format!("cannot read {}: {error}", path.display()));
            self.tally.skip("file", "unreadable");
        } else if is_transcript || has_sessions || has_known_line && stray == 0 {
            self.tally.transcripts += usize::from(is_transcript);
            for _ in 0..stray {
                self.tally.skip("line", "not valid JSON");
            }
        } else {
            self.tally.skip_unknown(path);
        }
        Ok(())
    }

    fn end_session(&mut self, so_far: &mut SoFar) -> Result<()> {
        self.settle_actions(so_far)?;
        self.save_checkpoint(so_far)
    }

    /// Whatever a running session has logged from its payloads must be known before their records
    /// are judged.
    fn catch_up_with_hooks(&mut self) -> Result<()> {
        let lock = log::lock(self.home)?;
        log_spooled(&lock, None)?;
        self.lookup.reopen_forgotten(&lock)?;
        self.lookup.read_new_entries(self.home.today())
    }
}
