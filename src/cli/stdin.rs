//! Reads one JSON object from stdin without waiting for stdin to end, which it may never do.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::de::IgnoredAny;

use crate::hosts::EXAMPLE;
use crate::{platform, text};

pub const STDIN_LIMIT_MIB: usize = 64;
const PATIENCE: Duration = Duration::from_millis(1_500);
const NO_MEMORY: &str =
    "this input is too large for the limit on memory; raise the limit, or save such text to a file";

/// `None` if stdin is a terminal, is empty or stays silent.
pub fn read_object(started: Instant) -> Result<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    loop {
        let patience = PATIENCE.saturating_sub(started.elapsed());
        bytes.try_reserve(platform::STDIN_CHUNK_BYTES).ok().context(NO_MEMORY)?;
        let read = platform::read_stdin(&mut bytes, patience).context("cannot read stdin")?;
        if bytes.len() > STDIN_LIMIT_MIB << 20 {
            bail!(
                "stdin is over the limit of {STDIN_LIMIT_MIB} MiB, so this message is not logged; save such text to a file"
            );
        }
        // Each try parses from the start, so it is made only where the object could have ended.
        if matches!(read, None | Some(0)) {
            return first_object(&bytes, true);
        } else if !patience.is_zero()
            && bytes.trim_ascii_end().ends_with(b"}")
            && let Some(object) = first_object(&bytes, false)?
        {
            return Ok(Some(object));
        }
    }
}

/// `None` if there is nothing but white space, or if the rest of the object may yet come.
fn first_object(bytes: &[u8], is_all: bool) -> Result<Option<String>> {
    // Rust aborts when memory runs out, which a host shows as a crash. The message is copied on its
    // way to the log, so the room for that is tried here, where a failure can still be explained.
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(4 * bytes.len()).ok().context(NO_MEMORY)?;
    drop(std::hint::black_box(room));

    let text = text::from_bytes(bytes);
    let json = text.trim_ascii_start();
    if !json.is_empty() && !json.starts_with('{') {
        bail!("stdin is not a JSON object; {EXAMPLE}");
    }
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
    match values.next() {
        None => Ok(None),
        Some(Ok(_)) => Ok(Some(json[..values.byte_offset()].to_owned())),
        Some(Err(error)) if !error.is_eof() => {
            bail!("stdin is not valid JSON ({error}); {EXAMPLE}")
        }
        Some(Err(_)) if is_all => bail!("the JSON on stdin stops before its end; {EXAMPLE}"),
        Some(Err(_)) => Ok(None),
    }
}
