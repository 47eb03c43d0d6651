//! Finds the instruction files that a host gives the model by itself, so that we do not repeat
//! them.

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use crate::{platform, text};

pub const MOST_BYTES_SCANNED: u64 = 1 << 20;
const MOST_IMPORT_HOPS: usize = 4;

/// The folders from `start` up to the top of its git repository. `None` outside of one.
pub fn up_to_repository(start: &Path) -> Option<Vec<&Path>> {
    let above = start.ancestors().position(|folder| folder.join(".git").exists())?;
    Some(start.ancestors().take(above + 1).collect())
}

/// The files of these names that the folders have.
pub fn found_in(folders: &[&Path], names: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    let paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.filter(|path| path.is_file()).collect()
}

/// Adds the real paths of a file and of what it imports with `@path`, as far as that is `within`.
pub fn add_with_imports(file: &Path, start: &Path, within: &Path, loaded: &mut Vec<PathBuf>) {
    follow_imports(file, start, within, MOST_IMPORT_HOPS, loaded);
}

fn follow_imports(
    file: &Path,
    start: &Path,
    within: &Path,
    hops: usize,
    loaded: &mut Vec<PathBuf>,
) {
    let Ok(bytes) = platform::read_start(file, MOST_BYTES_SCANNED) else { return };
    let Some(real) =
        platform::real_path_under(start, file).ok().filter(|real| !loaded.contains(real))
    else {
        return;
    };
    loaded.push(real);
    if hops == 0 || memchr::memchr(b'@', &bytes).is_none() {
        return;
    }
    for name in imports(&text::decode(&bytes)) {
        let import = file.parent().unwrap_or(file).join(name);
        if platform::real_path(&import).is_ok_and(|real| real.starts_with(within)) {
            follow_imports(&import, start, within, hops - 1, loaded);
        }
    }
}

/// Hosts take `@path` from the markdown's text, and not from its code or its comments.
fn imports(markdown: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut in_code = false;
    for event in TextMergeStream::new(Parser::new(markdown)) {
        let text = match &event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                in_code = !in_code;
                continue;
            }
            Event::Text(text) if !in_code => &**text,
            Event::Html(line) => line.rsplit_once("-->").map_or("", |(_, after)| after),
            _ => continue,
        };
        names.extend(
            text.split_whitespace()
                .filter_map(|word| Some(word.strip_prefix('@')?.split('#').next()?.to_owned())),
        );
    }
    names
}
