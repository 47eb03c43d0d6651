//! The index in `state/index`: for each term, the entries that have it. It is a cache, and can be
//! deleted at any time.
//!
//! It is a few *segments*, each a table that never changes, and a manifest that lists them. What a
//! turn adds goes into a small new segment, and segments of like size are merged, so a lookup asks
//! only a handful. A posting names its exchange by day and number, which keeps an answer the same
//! however the entries are spread over segments.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::codec::{self, TermKey};
use super::{DocumentId, ExchangeKey, Posting, Row, Sketch, merge};
use crate::home::{FileVersion, Home, Mark, Scope, Table, state};
use crate::id::NameHash;

/// What a file was like when the index last read it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndexStamp {
    /// Of two stamps of one document, the later has the greater number.
    pub serial: u64,
    /// `None` if the index stopped before the file's end.
    pub file: Option<FileVersion>,
    pub indexed: Mark,
    /// The file was compared from its top, and not only read from the mark.
    pub is_verified: bool,
}

impl IndexStamp {
    /// Whether the index has all of the file as it is now.
    pub fn vouches_for(&self, file: Option<FileVersion>) -> bool {
        self.is_verified && self.file.is_some() && self.file == file
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub segments: Vec<Segment>,
    /// Counts the changes to the index.
    serial: u64,
    /// The documents that are known to have changed, and that no call has had the time for.
    pub backlog: Vec<DocumentId>,
    /// The folder of logs when all of them were last looked at.
    pub folder: Option<FileVersion>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    /// `None` for a segment that is only in memory.
    pub name: Option<String>,
    pub bytes: u64,
    pub first_document: DocumentId,
    pub last_document: DocumentId,
    pub exchanges: BTreeMap<NameHash, u32>,
    /// Documents that were edited since. Readers pass over them until the segment is written again.
    pub dropped: Vec<DocumentId>,
}

impl Manifest {
    pub fn load(home: &Home) -> Self {
        state::load(home, &manifest_path(home)).unwrap_or_default()
    }
}

impl Segment {
    pub fn may_have(&self, document: DocumentId) -> bool {
        (self.first_document..=self.last_document).contains(&document)
            && !self.dropped.contains(&document)
    }
}

/// The projects whose entries are wanted.
pub struct ProjectFilter(Option<Vec<NameHash>>);

impl ProjectFilter {
    pub fn of(scope: &Scope) -> Self {
        match scope {
            // Whoever reads an exchange leaves out the exceptions.
            Scope::All | Scope::Except(_) => Self(None),
            Scope::Only(names) => Self(Some(
                names.iter().map(|name| Some(&**name)).chain([None]).map(NameHash::of).collect(),
            )),
        }
    }

    pub fn admits(&self, project: NameHash) -> bool {
        self.0.as_ref().is_none_or(|projects| projects.contains(&project))
    }
}

#[derive(Default)]
pub struct Index {
    pub manifest: Manifest,
    /// The saved manifest, as it was when this was opened.
    pub on_disk: Manifest,
    /// In the order of the manifest's list.
    pub tables: Vec<Table>,
    /// The logs that this call tried to index, and could not read.
    pub unreadable: Vec<DocumentId>,
}

pub fn manifest_path(home: &Home) -> PathBuf {
    state::index_folder(home).join("manifest")
}

impl Index {
    /// An index that is missing is empty.
    pub fn open(home: &Home) -> io::Result<Self> {
        let open = |segment: &Segment| {
            Table::open(
                &state::index_folder(home).join(segment.name.as_deref().unwrap_or_default()),
            )
        };
        loop {
            let manifest = Manifest::load(home);
            match manifest.segments.iter().map(open).collect() {
                Ok(tables) => {
                    return Ok(Self {
                        on_disk: manifest.clone(),
                        manifest,
                        tables,
                        unreadable: Vec::new(),
                    });
                }
                // Another process has merged those segments since the manifest was read.
                Err(_) if Manifest::load(home) != manifest => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// An empty index, which takes the place of the damaged one when it is saved.
    pub fn replacing_damaged(home: &Home) -> Self {
        Self { on_disk: Manifest::load(home), ..Self::default() }
    }

    pub fn segments(&self) -> impl Iterator<Item = (&Segment, &Table)> {
        self.manifest.segments.iter().zip(&self.tables)
    }

    pub fn next_serial(&mut self) -> u64 {
        self.manifest.serial += 1;
        self.manifest.serial
    }

    /// Adds a segment in memory. It lasts only if the index is saved.
    pub fn add(&mut self, (segment, bytes): (Segment, Vec<u8>)) -> io::Result<()> {
        self.tables.push(Table::in_memory(bytes)?);
        self.manifest.segments.push(segment);
        Ok(())
    }

    /// Forgets all that is known of a document.
    pub fn drop_document(&mut self, document: DocumentId) -> io::Result<()> {
        for (segment, table) in self.manifest.segments.iter_mut().zip(&self.tables) {
            if segment.may_have(document) && table.get(&codec::stamp_key(document))?.is_some() {
                segment.dropped.push(document);
            }
        }
        Ok(())
    }

    pub fn exchanges(&self, projects: &ProjectFilter) -> usize {
        let counts = self.manifest.segments.iter().flat_map(|segment| &segment.exchanges);
        counts
            .filter(|(project, _)| projects.admits(**project))
            .map(|(_, &count)| count as usize)
            .sum()
    }

    /// How many entries have the term, and their postings unless there are more than `most`.
    pub fn look_up(
        &self,
        term: &str,
        projects: &ProjectFilter,
        most: usize,
    ) -> io::Result<(usize, Option<Vec<Posting>>)> {
        let prefix = codec::term_prefix(term);
        let mut entries = 0;
        let mut postings = Vec::new();
        for (segment, table) in self.segments() {
            let mut cursor = table.scan(&prefix)?;
            while cursor.advance()? {
                let key = TermKey::parse(cursor.key())?;
                if projects.admits(key.project) {
                    entries += key.entries;
                    if entries <= most {
                        postings.reserve(key.entries);
                        codec::read_postings(&cursor.value()?, &segment.dropped, &mut postings)?;
                    }
                }
            }
        }
        if entries > most {
            return Ok((entries, None));
        }
        postings.sort_by_key(|posting| posting.exchange);
        Ok((postings.len(), Some(postings)))
    }

    /// The terms, of any project, that start with `start` or end with `end`, and that pass the
    /// test.
    pub fn terms_like(
        &self,
        start: &str,
        end: &str,
        test: impl Fn(&str) -> bool,
    ) -> io::Result<Vec<String>> {
        let backwards = codec::backwards_key(end);
        let mut found = Vec::new();
        let mut term = Vec::new();
        for table in &self.tables {
            for prefix in [start.as_bytes(), &backwards] {
                let mut cursor = table.scan(prefix)?;
                while cursor.advance()? {
                    codec::term_of_key(cursor.key(), &mut term);
                    found.extend(
                        str::from_utf8(&term).ok().filter(|term| test(term)).map(str::to_owned),
                    );
                }
            }
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    /// The document's entries, in the order of its file.
    pub fn rows(&self, document: DocumentId) -> io::Result<Vec<Row>> {
        self.rows_under(document, &codec::rows_prefix(document))
    }

    pub fn rows_of_exchange(&self, key: ExchangeKey) -> io::Result<Vec<Row>> {
        let group = codec::rows_key(key.document, codec::row_group(key.number));
        let mut rows = self.rows_under(key.document, &group)?;
        rows.retain(|row| row.exchange == key.number);
        Ok(rows)
    }

    fn rows_under(&self, document: DocumentId, prefix: &[u8]) -> io::Result<Vec<Row>> {
        let mut rows = Vec::new();
        for (_, table) in self.segments().filter(|(segment, _)| segment.may_have(document)) {
            let mut cursor = table.scan(prefix)?;
            while cursor.advance()? {
                codec::read_rows(&cursor.value()?, &mut rows)?;
            }
        }
        Row::sort(&mut rows);
        Ok(rows)
    }

    /// The document's exchanges, in their order.
    pub fn sketches(&self, document: DocumentId) -> io::Result<Vec<Sketch>> {
        let mut sketches = Vec::new();
        let segments = self.segments().filter(|(segment, _)| segment.may_have(document));
        merge::each_key(segments, &codec::sketches_key(document), |_, holders| {
            sketches = merge::whole_sketches(document, holders)?;
            Ok(false)
        })?;
        Ok(sketches)
    }

    /// Visits the sketches of every document, newest first.
    pub fn sketches_by_document(
        &self,
        mut visit: impl FnMut(DocumentId, &[Sketch]),
    ) -> io::Result<()> {
        merge::each_key(self.segments(), codec::SKETCHES, |key, holders| {
            let document = codec::document_of_key(key)?;
            visit(document, &merge::whole_sketches(document, holders)?);
            Ok(true)
        })
    }

    /// Visits the rows of every document that has any, newest first.
    pub fn rows_by_document(&self, mut visit: impl FnMut(DocumentId, &[Row])) -> io::Result<()> {
        let mut current = DocumentId::default();
        let mut rows = Vec::new();
        let mut finish = |document, rows: &mut Vec<Row>| {
            if !rows.is_empty() {
                Row::sort(rows);
                visit(document, rows);
                rows.clear();
            }
        };
        merge::each_key(self.segments(), codec::ROWS, |key, holders| {
            let document = codec::document_of_key(key)?;
            if document != current {
                finish(std::mem::replace(&mut current, document), &mut rows);
            }
            for (_, cursor) in holders.iter().filter(|(segment, _)| segment.may_have(document)) {
                codec::read_rows(&cursor.value()?, &mut rows)?;
            }
            Ok(true)
        })?;
        finish(current, &mut rows);
        Ok(())
    }

    pub fn stamp(&self, document: DocumentId) -> io::Result<Option<IndexStamp>> {
        let mut latest: Option<IndexStamp> = None;
        for (_, table) in self.segments().filter(|(segment, _)| segment.may_have(document)) {
            let stamp = table
                .get(&codec::stamp_key(document))?
                .map(|bytes| codec::read_stamp(&bytes))
                .transpose()?;
            latest = latest.into_iter().chain(stamp).max_by_key(|stamp| stamp.serial);
        }
        Ok(latest)
    }

    /// The stamps of the newest documents, at most this many, newest first.
    pub fn stamps(&self, most: usize) -> io::Result<Vec<(DocumentId, IndexStamp)>> {
        let mut stamps = Vec::new();
        merge::each_key(self.segments(), codec::STAMPS, |key, holders| {
            let document = codec::document_of_key(key)?;
            stamps.extend(merge::latest_stamp(document, holders)?.map(|stamp| (document, stamp)));
            Ok(stamps.len() < most)
        })?;
        Ok(stamps)
    }
}

#[test]
fn the_saved_layout_is_unchanged() {
    state::assert_layout_unchanged::<Manifest>("manifest");
}
