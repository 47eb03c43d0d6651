//! Holds rendered entries on disk until their day is merged, so that memory does not grow with the history.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use jiff::civil::DateTime;

use crate::model::Id;
use crate::store::{Home, state};

pub struct Queued {
    pub at: DateTime,
    pub id: Id,
    offset: u64,
    length: u32,
}

pub struct Queue {
    /// `None` in a dry run.
    file: Option<BufWriter<File>>,
    written: u64,
    entries: Vec<Queued>,
}

const FAILED: &str = "cannot write the import's scratch file in the data home";

impl Queue {
    pub fn new(home: &Home) -> Result<Self> {
        let file = (!home.disk.is_dry_run()).then(|| state::scratch_file(home)).transpose()?;
        Ok(Self { file: file.map(|file| BufWriter::with_capacity(1 << 16, file)), written: 0, entries: Vec::new() })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn push(&mut self, at: DateTime, id: Id, rendered: &str) -> Result<()> {
        self.entries.push(Queued { at, id, offset: self.written, length: rendered.len() as u32 });
        self.written += rendered.len() as u64;
        self.file.iter_mut().try_for_each(|file| file.write_all(rendered.as_bytes())).context(FAILED)
    }

    /// Every entry, in time order. Those of the same instant keep the transcript's order.
    pub fn take_sorted(&mut self) -> Result<Vec<Queued>> {
        self.entries.sort_unstable_by_key(|entry| (entry.at, entry.offset));
        self.file.iter_mut().try_for_each(Write::flush).context(FAILED)?;
        Ok(std::mem::take(&mut self.entries))
    }

    pub fn text_of(&self, entry: &Queued) -> Result<String> {
        let mut bytes = vec![0; entry.length as usize];
        if let Some(mut file) = self.file.as_ref().map(BufWriter::get_ref) {
            file.seek(SeekFrom::Start(entry.offset))?;
            file.read_exact(&mut bytes)?;
        }
        Ok(String::from_utf8(bytes)?)
    }
}
