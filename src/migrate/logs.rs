//! What the logs of version 1 lack.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use jiff::civil::Date;

use crate::home::owners::{self, Claim};
use crate::home::{Home, Lock, disk, label};
use crate::log::{self, Digest, receipts};
use crate::pins::PinFile;
use crate::sync::SyncedFile;
use crate::trace::OrTrace;
use crate::{ingest, text};

pub fn upgrade(lock: &Lock, day: Date) -> Result<()> {
    let Some(stored) = lock.read(&lock.log(day)).or_trace().flatten() else { return Ok(()) };
    let old = text::decode(&stored);
    let mut labels = BTreeSet::new();
    let mut new = String::new();
    for section in log::sections_in(&old) {
        let entry = section.own().map(|own| own.entry);
        labels.extend(entry.iter().filter_map(|entry| entry.project().map(str::to_owned)));
        // The first release logged a reply with the model's reasoning. Its record now comes without,
        // and must still find the entry by its digest.
        let digests = entry.and_then(|entry| {
            let (old, said) =
                (entry.origin.digest?, ingest::as_said(entry.role, entry.text.to_string()));
            (said != entry.text).then(|| [old, Digest::of(&said)].map(|it| format!(" digest={it}")))
        });
        match digests {
            Some([old, said]) => new += &section.text.replacen(&old, &said, 1),
            None => new += section.text,
        }
    }
    if new != old && text::first_invalid_line(&stored).is_none() {
        super::rewrite(lock, &SyncedFile::of_day(day), &stored, new.as_bytes())?;
    }
    // With these, an old entry that is deleted by hand stays deleted too.
    receipts::note_all(lock, day, &new)?;
    claim_hidden_repositories(lock, labels)
}

pub fn labels_of_pins(home: &Home) -> BTreeSet<String> {
    let pins = PinFile::load(home).or_trace().map(|file| file.pins()).unwrap_or_default();
    pins.into_iter().filter_map(|pin| pin.project).collect()
}

/// The first release named a hidden bare repository, such as `app/.bare`, after the folder around it.
/// Where that folder has no other, what was stored under that name is this one's.
pub fn claim_hidden_repositories(lock: &Lock, labels: BTreeSet<String>) -> Result<()> {
    let is_hidden_repository = |path: &Path| {
        let name = path.file_name().unwrap_or_default();
        name != ".git" && name.as_encoded_bytes().starts_with(b".") && path.join("HEAD").is_file()
    };
    let user_home = &lock.env.user_home;
    let mut claims = Vec::new();
    for path in labels.iter().filter(|label| label::split(label).1.is_none()) {
        let folder = user_home.expand(path);
        let mut children = disk::children(&folder).or_trace().unwrap_or_default();
        children.retain(|child| is_hidden_repository(child));
        if let [only] = &children[..]
            && !folder.join(".git").is_dir()
            && folder != user_home.0
        {
            claims.push(Claim::new(&user_home.abbreviate(only), path));
        }
    }
    if claims.is_empty() { Ok(()) } else { owners::add_claims(lock, &claims) }
}
