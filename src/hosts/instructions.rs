//! Finds the instruction files that a host gives the model by itself, so that we do not repeat
//! them.

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use crate::home::{UserHome, read_start_as_text};
use crate::{platform, text};

pub const MOST_BYTES_SCANNED: u64 = 1 << 20;
const MOST_IMPORT_HOPS: usize = 4;

/// The folders from `start` up to the top of its git repository. `None` outside of one.
pub fn up_to_repository(start: &Path) -> Option<Vec<&Path>> {
    let above = start.ancestors().position(|folder| folder.join(".git").exists())?;
    Some(start.ancestors().take(above + 1).collect())
}

/// The files that a team's notes belong in. Claude Code reads `AGENTS.md` only where there is no
/// `CLAUDE.md`, or where that imports it, and the other agents read only `AGENTS.md`.
pub fn teams_files(checkout: &Path) -> Vec<PathBuf> {
    let agents = checkout.join("AGENTS.md");
    let imports_agents = |file: &PathBuf| {
        let text = read_start_as_text(file, MOST_BYTES_SCANNED).unwrap_or_default();
        imports(&text).iter().any(|name| name.ends_with("AGENTS.md"))
    };
    let own = found_in(&[checkout], &["CLAUDE.md", ".claude/CLAUDE.md"]).into_iter().next();
    match own.filter(|file| !imports_agents(file)) {
        Some(own) if agents.exists() => vec![own, agents],
        own => vec![own.unwrap_or(agents)],
    }
}

/// The files of these names that the folders have.
pub fn found_in(folders: &[&Path], names: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    let paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.filter(|path| path.is_file()).collect()
}

/// Follows the files that an instruction file imports with `@path`.
pub struct Imports<'a> {
    pub start: &'a Path,
    /// For a host that reads `~` in an import.
    pub user_home: Option<&'a UserHome>,
    /// Whether the host loads an import that lies here.
    pub allows: &'a dyn Fn(&Path) -> bool,
}

impl Imports<'_> {
    /// Adds the real paths of the file and of its imports.
    pub fn add(&self, file: &Path, loaded: &mut Vec<PathBuf>) {
        self.follow(file, MOST_IMPORT_HOPS, loaded);
    }

    fn follow(&self, file: &Path, hops: usize, loaded: &mut Vec<PathBuf>) {
        let Ok(bytes) = platform::read_start(file, MOST_BYTES_SCANNED) else { return };
        let Some(real) =
            platform::real_path_under(self.start, file).ok().filter(|real| !loaded.contains(real))
        else {
            return;
        };
        loaded.push(real);
        if hops == 0 || memchr::memchr(b'@', &bytes).is_none() {
            return;
        }
        for name in imports(&text::decode(&bytes)) {
            let import = file.parent().unwrap_or(file).join(
                self.user_home.map_or_else(|| PathBuf::from(&name), |home| home.expand(&name)),
            );
            if platform::real_path(&import).is_ok_and(|real| (self.allows)(&real)) {
                self.follow(&import, hops - 1, loaded);
            }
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
