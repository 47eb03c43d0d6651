//! Reads `config/config.toml`. A mistake costs only its own key, and is named with its line and the
//! likely fix.

use std::path::Path;

use itertools::Itertools;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::exclusions::{is_of_other_system, spellings};
use super::{Config, Inject, Mode};
use crate::home::{Disk, Environment, UserHome, disk};
use crate::text;

const KEYS: &str = "mode scope inject recall log_commands sync extra_files profile_budget channels exclude \
    redact projects";
const MODES: [(&str, Mode); 3] =
    [("auto", Mode::Auto), ("classic", Mode::Classic), ("profile-only", Mode::ProfileOnly)];
const SCOPES: [(&str, bool); 2] = [("project", false), ("all", true)];
const INJECTS: [(&str, Inject); 2] = [("once", Inject::Once), ("always", Inject::Always)];
const SYNCS: [(&str, bool); 2] = [("manual", false), ("auto", true)];

type SpannedValue<'a> = Spanned<DeValue<'a>>;

/// The config, and what is wrong with it.
pub fn load(path: &Path, env: &Environment) -> (Config, Vec<String>) {
    let mut config = Config::default();
    let mut problems = Vec::new();
    let valid =
        |file: Vec<u8>| disk::ensure_valid(path, &file).map(|()| text::decode(&file).into_owned());
    match Disk::default().read(path).and_then(|file| file.map(valid).transpose()) {
        Ok(None) => {}
        Ok(Some(source)) => {
            let mut reader = Reader {
                source: &text::with_unix_line_ends(&source),
                user_home: &env.user_home,
                config,
                problems: Vec::new(),
            };
            reader.read();
            reader.problems.sort();
            problems.extend(
                reader
                    .problems
                    .iter()
                    .map(|(line, problem)| format!("{} line {line}: {problem}", path.display())),
            );
            config = reader.config;
        }
        Err(error) => {
            config.privacy_unreadable = true;
            problems.push(format!("{error:#}"));
        }
    }
    match env.mode.as_deref().map(|mode| choose("KLAUS_MODE", Some(mode), &MODES)) {
        Some(Ok(mode)) => config.mode = mode,
        Some(Err(problem)) => problems.push(problem),
        None => {}
    }
    (config, problems)
}

fn nearest<'a>(word: &str, valid: impl IntoIterator<Item = &'a str>) -> &'a str {
    let word = word.to_lowercase();
    valid
        .into_iter()
        .max_by(|a, b| strsim::jaro_winkler(&word, a).total_cmp(&strsim::jaro_winkler(&word, b)))
        .unwrap_or_default()
}

fn choose<T: Copy>(key: &str, given: Option<&str>, choices: &[(&str, T)]) -> Result<T, String> {
    choices.iter().find(|(name, _)| Some(*name) == given).map(|(_, choice)| *choice).ok_or_else(
        || {
            let names = || choices.iter().map(|(name, _)| *name);
            let all = names().map(|name| format!("\"{name}\"")).join(", ");
            match given {
                Some(given) => format!(
                    "`{key}` cannot be \"{}\"; did you mean \"{}\"? The choices are {all}",
                    text::excerpt(given, 40),
                    nearest(given, names())
                ),
                None => format!("`{key}` must be one of {all}"),
            }
        },
    )
}

/// Whether the word is, or was meant to be, a key that privacy depends on.
fn guards_privacy(word: &str) -> bool {
    let word = word.to_lowercase();
    !KEYS.split(' ').any(|key| key == word && !["exclude", "redact"].contains(&key))
        && ["exclude", "redact"]
            .iter()
            .any(|key| word.contains(key) || strsim::damerau_levenshtein(&word, key) <= 2)
}

fn holds_privacy_key(value: &SpannedValue) -> bool {
    value
        .get_ref()
        .as_table()
        .into_iter()
        .flatten()
        .any(|(key, inner)| guards_privacy(key.get_ref()) || holds_privacy_key(inner))
}

struct Reader<'a> {
    source: &'a str,
    user_home: &'a UserHome,
    config: Config,
    problems: Vec<(usize, String)>,
}

impl Reader<'_> {
    fn read(&mut self) {
        let (table, errors) = DeTable::parse_recoverable(self.source);
        if let Some(error) = errors.first() {
            // Past a syntax error, what the parser made of a list cannot be trusted with privacy.
            let code = self.source.lines().filter(|line| !line.trim_start().starts_with('#'));
            self.config.privacy_unreadable =
                code.flat_map(|line| line.split(|c: char| !c.is_alphabetic())).any(guards_privacy);
            let line = text::line_at(self.source, error.span().map_or(0, |span| span.start));
            self.problems.push((
                line,
                format!("this is not valid TOML ({})", text::one_line(error.message())),
            ));
        }
        for (key, value) in table.get_ref() {
            if let Err(problem) = self.set(key.get_ref(), value) {
                self.report(key, value, problem);
            }
        }
    }

    fn report(
        &mut self,
        key: &Spanned<std::borrow::Cow<str>>,
        value: &SpannedValue,
        problem: String,
    ) {
        self.config.privacy_unreadable |= guards_privacy(key.get_ref()) || holds_privacy_key(value);
        self.problems.push((text::line_at(self.source, key.span().start), problem));
    }

    fn set(&mut self, key: &str, value: &SpannedValue) -> Result<(), String> {
        let word = value.get_ref().as_str();
        let switch = || {
            value
                .get_ref()
                .as_bool()
                .ok_or_else(|| format!("`{key}` must be true or false, without quotes"))
        };
        match key {
            "mode" => self.config.mode = choose(key, word, &MODES)?,
            "scope" => self.config.all_projects = choose(key, word, &SCOPES)?,
            "inject" => self.config.inject = choose(key, word, &INJECTS)?,
            "sync" => self.config.syncs_by_itself = choose(key, word, &SYNCS)?,
            "recall" => self.config.recall = switch()?,
            "log_commands" => self.config.log_commands = switch()?,
            "profile_budget" => {
                let number = value
                    .get_ref()
                    .as_integer()
                    .and_then(|number| usize::from_str_radix(number.as_str(), number.radix()).ok());
                self.config.profile_budget =
                    number.ok_or("`profile_budget` must be a whole number, such as 40000")?;
            }
            "extra_files" => self.config.extra_files = self.names(key, value, r#"["TOOLS.md"]"#)?,
            "channels" => self.config.channels = self.names(key, value, r#"["telegram"]"#)?,
            "redact" => self.config.redact = self.strings(key, value, r"['ID-\d+']")?,
            "exclude" => {
                for (_, entry) in self.strings(key, value, r#"["~/private"]"#)? {
                    self.config.exclude.add(&entry, self.user_home)?;
                }
            }
            "projects" => self.set_projects(
                value.get_ref().as_table().ok_or("`projects` must be a table: write [projects]")?,
            ),
            _ => {
                return Err(format!(
                    "unknown key `{}`; did you mean `{}`?",
                    text::excerpt(key, 40),
                    nearest(key, KEYS.split(' '))
                ));
            }
        }
        Ok(())
    }

    fn set_projects(&mut self, table: &DeTable) {
        for (key, value) in table {
            let new = Some(self.user_home.expand(&**key.get_ref())).filter(|new| new.has_root());
            let is_path =
                |old: &&str| self.user_home.expand(old).has_root() || is_of_other_system(old);
            let old = value.get_ref().as_str().filter(is_path);
            if is_of_other_system(key.get_ref()) {
                continue;
            } else if let Some((new, old)) = new.zip(old) {
                let old = self.user_home.abbreviate(&self.user_home.expand(old));
                self.config.projects.extend(spellings(new).map(|folder| (folder, old.clone())));
            } else if KEYS.split(' ').any(|known| known == key.get_ref()) {
                self.report(
                    key,
                    value,
                    format!("`{}` stands under [projects]; move it above that line", key.get_ref()),
                );
            } else {
                self.report(
                    key,
                    value,
                    r#"a line under [projects] must look like "~/new/place" = "~/old/place""#
                        .to_owned(),
                );
            }
        }
    }

    fn names(&self, key: &str, value: &SpannedValue, example: &str) -> Result<Vec<String>, String> {
        Ok(self.strings(key, value, example)?.into_iter().map(|(_, name)| name).collect())
    }

    /// Each string with its line.
    fn strings(
        &self,
        key: &str,
        value: &SpannedValue,
        example: &str,
    ) -> Result<Vec<(usize, String)>, String> {
        let string = |item: &SpannedValue| {
            Some((
                text::line_at(self.source, item.span().start),
                item.get_ref().as_str()?.to_owned(),
            ))
        };
        let strings =
            value.get_ref().as_array().and_then(|items| items.iter().map(string).collect());
        strings.ok_or_else(|| format!("`{key}` must be a list of strings, such as {example}"))
    }
}
