//! Finds the profile files: the data home's, then each folder's from the root down to where the
//! session started.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{ProfileFile, Skipped};
use crate::home::{Caches, Config, DEFAULT_IDENTITY, Home, Mode, Place, Sources, disk};
use crate::id::Id;
use crate::trace::OrTrace;
use crate::{platform, text};

const FILE_LIMIT_MIB: u64 = 4;

const PROFILE: [&str; 3] = ["identity.md", "soul.md", "user.md"];
const CLASSIC: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

/// Every file that was considered, in the order that the model reads them.
pub fn resolve(
    home: &Home,
    caches: &mut Caches,
    place: &Place,
    loaded_by_host: &[PathBuf],
) -> Vec<ProfileFile> {
    let config = &home.config;
    let mut resolver = Resolver { config, loaded_by_host, files: Vec::new() };
    let identity = home.identity();
    let mut folders: Vec<_> =
        place.start.ancestors().filter(|folder| *folder != identity).collect();
    folders.push(&identity);
    let present = names_in(config, caches, &folders);
    let present_in =
        |folder: &Path| present.get(&*folder.to_string_lossy()).map_or(&[][..], Vec::as_slice);
    if identity.exists() {
        resolver.add_folder(&identity, present_in(&identity), None);
    } else if config.mode != Mode::Classic {
        // A dry run, or a home that cannot be created.
        let defaults = DEFAULT_IDENTITY.map(|(name, text)| ProfileFile {
            path: identity.join(name),
            text: text.to_owned(),
            skipped: None,
        });
        resolver.files.extend(defaults);
    }
    for folder in folders.into_iter().rev().skip(1) {
        let bounds = if folder.starts_with(&place.checkout) { &place.checkout } else { folder };
        resolver.add_folder(folder, present_in(folder), Some(bounds));
    }
    resolver.files
}

type NamesByFolder = BTreeMap<String, Vec<String>>;

/// Finding a name in any letter case means listing its folder, which may hold thousands of files.
/// So what was found is cached.
fn names_in(config: &Config, caches: &mut Caches, folders: &[&Path]) -> NamesByFolder {
    let extra = config.extra_files.iter().map(String::as_str);
    let wanted: Vec<_> = PROFILE.into_iter().chain(CLASSIC).chain(extra).collect();
    let is_wanted = |name: &String| wanted.iter().any(|wanted| name.eq_ignore_ascii_case(wanted));
    let update = |found: &mut NamesByFolder, sources: &mut Sources, _: &mut _| {
        for folder in folders.iter().filter(|folder| sources.has_folder_changed(folder)) {
            let entries = fs::read_dir(folder).or_trace().into_iter().flatten().flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            let mut names: Vec<_> = names.filter(is_wanted).collect();
            names.sort();
            found.insert(folder.to_string_lossy().into_owned(), names);
        }
        Ok(())
    };
    let key = wanted.iter().fold(Id::of(folders[0].as_os_str().as_encoded_bytes()), Id::and);
    caches.get("folders", key, update).or_trace().unwrap_or_default()
}

struct Resolver<'a> {
    config: &'a Config,
    loaded_by_host: &'a [PathBuf],
    files: Vec<ProfileFile>,
}

impl Resolver<'_> {
    /// `bounds` is the folder that a link may not leave. The data home has none, since all of it is
    /// the person's own.
    fn add_folder(&mut self, folder: &Path, present: &[String], bounds: Option<&Path>) {
        let profile: Vec<&str> =
            PROFILE.into_iter().chain(self.config.extra_files.iter().map(String::as_str)).collect();

        let paths_of = |names: &[&str]| {
            let paths_named = |name: &&str| -> Vec<PathBuf> {
                if name.contains('/') {
                    return Some(folder.join(name))
                        .filter(|path| path.starts_with(folder) && path.exists())
                        .into_iter()
                        .collect();
                }
                present
                    .iter()
                    .filter(|found| found.eq_ignore_ascii_case(name))
                    .map(|found| folder.join(found))
                    .collect()
            };
            names.iter().flat_map(paths_named).collect::<Vec<_>>()
        };
        let off = |mode, name| (self.config.mode == mode).then_some(Skipped::Mode(name));
        let mut choices = [
            (paths_of(&profile), off(Mode::Classic, "classic")),
            (paths_of(&CLASSIC[..1]), off(Mode::ProfileOnly, "profile-only")),
            (paths_of(&CLASSIC[1..]), off(Mode::ProfileOnly, "profile-only")),
        ];
        // A classic file under `extra_files` is in two choices, and the one that the mode allows
        // must have it.
        choices.sort_by_key(|(_, off)| off.is_some());

        let mut winner = None;
        for (paths, off) in choices {
            let passed_over = off.or_else(|| winner.clone().map(Skipped::Outranked));
            for path in paths {
                let file = match &passed_over {
                    _ if self.files.iter().any(|file| file.path == path) => continue,
                    _ if self.loaded_by_host.contains(&path) => unread(path, Skipped::LoadedByHost),
                    Some(reason) => unread(path, reason.clone()),
                    None => self.read(path, bounds),
                };
                if matches!(file.skipped, None | Some(Skipped::SameAs(_) | Skipped::LoadedByHost)) {
                    winner.get_or_insert_with(|| file.name());
                }
                self.files.push(file);
            }
        }
    }

    fn read(&self, path: PathBuf, bounds: Option<&Path>) -> ProfileFile {
        let bytes = match read_safely(&path, bounds) {
            Ok(bytes) => bytes,
            Err(reason) => return unread(path, Skipped::Refused(reason)),
        };
        if let Some(line) = text::first_invalid_line(&bytes) {
            let reason = format!("its line {line} is not valid UTF-8; save it as UTF-8");
            return unread(path, Skipped::Refused(reason));
        }
        let text = text::decode(&bytes).into_owned();
        // Comparing contents catches links, imports and copies alike.
        let same_bytes = |other: &PathBuf| {
            other.metadata().is_ok_and(|other| other.len() == bytes.len() as u64)
                && fs::read(other).is_ok_and(|other| other == bytes)
        };
        let host_has_it = self.loaded_by_host.iter().any(same_bytes);
        let text = if text.contains('\r') { text::with_unix_line_ends(&text) } else { text };
        let skipped = match self
            .files
            .iter()
            .find(|earlier| earlier.skipped.is_none() && earlier.text == text)
        {
            _ if text.trim().is_empty() => Some(Skipped::Empty),
            _ if host_has_it => Some(Skipped::LoadedByHost),
            earlier => earlier.map(|earlier| Skipped::SameAs(earlier.path.clone())),
        };
        ProfileFile { path, text, skipped }
    }
}

fn unread(path: PathBuf, reason: Skipped) -> ProfileFile {
    ProfileFile { path, text: String::new(), skipped: Some(reason) }
}

/// A cloned repository, or another user of a shared folder, must not be able to put any file it
/// likes before the model.
fn read_safely(path: &Path, bounds: Option<&Path>) -> Result<Vec<u8>, String> {
    let unreadable = |error: std::io::Error| format!("it cannot be read ({error})");
    let (file, metadata) = platform::open_regular(path).map_err(unreadable)?;
    if let Some(bounds) = bounds {
        let real = platform::real_path_under(bounds, path).map_err(unreadable)?;
        if !real.starts_with(bounds) {
            return Err("it is a link that leaves its project; copy the file in instead".to_owned());
        }
        if !real.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) {
            return Err("it is not a .md file".to_owned());
        }
        if ![&metadata, &path.symlink_metadata().map_err(unreadable)?]
            .into_iter()
            .all(platform::belongs_to_user_or_root)
        {
            return Err("it belongs to another user".to_owned());
        }
    }
    if metadata.len() > FILE_LIMIT_MIB << 20 {
        return Err(format!("it is over the limit of {FILE_LIMIT_MIB} MiB; shorten it"));
    }
    disk::read_all(file, metadata.len()).map_err(unreadable)
}
