//! Version 1 also read Latin-1, and UTF-16 without a byte order mark.

use anyhow::Result;
use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::home::{Lock, file_version};
use crate::sync::SyncedFile;
use crate::text;
use crate::trace::OrTrace;

/// Returns a remark if the file was converted. One that cannot be read now is named whenever it is used.
pub fn convert(lock: &Lock, file: &SyncedFile) -> Result<Option<String>> {
    let path = file.path(&lock.root);
    let is_readable = file_version(&path).is_some_and(|(length, _)| length <= file.limit_bytes());
    let Some(old) = is_readable.then(|| lock.read(&path).or_trace()).flatten().flatten() else {
        return Ok(None);
    };
    let Some(line) = text::first_invalid_line(&old) else { return Ok(None) };
    let new = as_utf8(old.clone());
    if new == old {
        return Ok(None);
    }
    super::rewrite(lock, file, &old, &new)?;
    Ok(Some(format!(
        "{} was not UTF-8 from line {line} on, and has been converted; its old bytes are in {}",
        path.display(),
        lock.before_migration().display()
    )))
}

/// A file that is valid already stays as it is.
pub fn as_utf8(file: Vec<u8>) -> Vec<u8> {
    let utf16 = match file[..] {
        _ if text::first_invalid_line(&file).is_none() => return file,
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => return file,
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        // A log that was saved as Latin-1, and then added to, has lines of both kinds.
        _ => return file.split_inclusive(|&byte| byte == b'\n').flat_map(line_as_utf8).collect(),
    };
    let (text, has_errors) = utf16.decode_without_bom_handling(&file);
    if has_errors { file } else { text.into_owned().into_bytes() }
}

/// A line of UTF-8 with a stray byte is no Latin-1. It is left for the person to mend.
fn line_as_utf8(line: &[u8]) -> Vec<u8> {
    let (mut valid_letters, mut invalid_bytes) = (0, 0);
    for chunk in line.utf8_chunks() {
        valid_letters += chunk.valid().chars().filter(|letter| !letter.is_ascii()).count();
        invalid_bytes += chunk.invalid().len();
    }
    if invalid_bytes == 0 || invalid_bytes < valid_letters {
        return line.to_vec();
    }
    WINDOWS_1252.decode_without_bom_handling(line).0.into_owned().into_bytes()
}
