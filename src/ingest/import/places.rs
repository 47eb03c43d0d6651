//! Follows which project a transcript's records were said in.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::{Importable, Importer, SoFar};
use crate::home::owners;
use crate::ingest::{Position, Record, TranscriptFile};
use crate::projects::{self, Evidence, KnownRepositories};
use crate::trace::OrTrace;

/// A transcript names its folder within this many records, if it does at all.
const OPENING_RECORDS: usize = 50;

impl Importer<'_> {
    pub fn follow_folder(&mut self, so_far: &mut SoFar, record: &Record) -> Result<()> {
        let Some(folder) = record.folder.as_ref().map(PathBuf::from) else {
            if so_far.place.is_none() {
                so_far.place = self.options.project.clone();
            }
            return Ok(());
        };
        let TranscriptFile { path, format } = &so_far.file.transcript;
        let stays = |start: &PathBuf| {
            folder.starts_with(start) || !format.has_moved(path, start, &folder, record)
        };
        if so_far.start.as_ref().is_some_and(stays) {
            return Ok(());
        }
        let (home, files) = (self.home, self.files);
        let there =
            self.places.entry(folder.clone()).or_insert_with(|| projects::find(home, &folder));
        let evidence = Evidence {
            session: &so_far.session,
            remote: record.git_remote.as_deref(),
            branch: record.git_branch.as_deref(),
        };
        let known = || {
            let folders = files.iter().filter_map(first_folder).chain([home.env.folder.clone()]);
            KnownRepositories::find(home, folders)
        };
        let (place, is_placed) =
            evidence.place(home, there, || self.repositories.get_or_init(known));
        if so_far.place.as_ref().is_some_and(|last| last.project.label != place.project.label) {
            self.end_session(so_far)?;
        }
        so_far.unplaced = (!is_placed).then(|| folder.clone());
        so_far.is_place_recorded = false;
        so_far.start = Some(folder);
        so_far.place = Some(Rc::new(place));
        Ok(())
    }

    /// Comes before the first message that is added, so that a project whose words are all left out
    /// is named nowhere.
    pub fn record_place(&mut self, so_far: &mut SoFar) -> Result<()> {
        if let Some(place) = &so_far.place
            && !std::mem::replace(&mut so_far.is_place_recorded, true)
        {
            owners::record(self.home, place)?;
            self.tally.unplaced.extend(so_far.unplaced.clone());
        }
        Ok(())
    }
}

fn first_folder(file: &Importable) -> Option<PathBuf> {
    let records = file.transcript.open(Position::Top).or_trace()?.records();
    records.take(OPENING_RECORDS).find_map(|record| Some(record.folder?.into()))
}
