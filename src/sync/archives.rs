//! The files of an encrypted remote. Each push adds an archive: a tar of the files that have changed,
//! compressed and then encrypted. They are only numbered, so their names show nothing.
//!
//! git cannot tell that two encrypted versions of a log are nearly the same. So for a file that has only
//! grown, an archive has just the new bytes.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use super::key::Key;

/// Ends the name of a member that is added to the end of its file.
pub const MORE: &str = ".more";
/// The member of the last archive that vouches for every other file of the branch.
pub const SEAL: &str = ".seal";

/// By their names. An empty one says that its file is gone.
pub type Members = BTreeMap<String, Vec<u8>>;

/// In nested folders, since each commit stores again every folder that it adds to.
pub fn name_of(number: usize) -> String {
    format!("{:03x}/{:x}/{:x}.age", number >> 8, (number >> 4) & 15, number & 15)
}

/// Takes each file's name and blob, in the order of the names.
pub fn seal_of<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<u8> {
    let mut hash = Sha256::new();
    for (name, blob) in files {
        hash.update(format!("{blob} {name}\n"));
    }
    hash.finalize().to_vec()
}

pub fn pack(key: &Key, members: &Members) -> Result<Vec<u8>> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::new(4)));
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        // tar warns of a file from the very start of 1970.
        header.set_mtime(86_400);
        tar.append_data(&mut header, name, &bytes[..])?;
    }
    key.encrypt(&tar.into_inner()?.finish()?)
}

pub fn unpack(key: &Key, archive: &[u8]) -> Result<Members> {
    let compressed = key.decrypt(archive)?;
    let mut members = Members::new();
    for member in tar::Archive::new(GzDecoder::new(&compressed[..])).entries()? {
        let mut member = member?;
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes)?;
        members.insert(String::from_utf8(member.path_bytes().into_owned())?, bytes);
    }
    Ok(members)
}
