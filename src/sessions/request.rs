//! Reads which earlier work a prompt names: a session, a commit, a pull request, a branch or a colleague's.

use anyhow::Result;

use super::digests::Task;
use super::find_session;
use super::stint::{PullRequest, Stint, read_day};
use crate::home::{Home, Mark, Scope};
use crate::search::{Commonness, lexicon, words};
use crate::text::{self, list_named};

const LISTS: &str = include_str!("request.txt");
const GOING_ON: &str = list_named(LISTS, "going on");
const MERGING: &str = list_named(LISTS, "merging");
const NAMING: &str = list_named(LISTS, "naming");
const PRONOUNS: &str = list_named(LISTS, "pronouns");
const BEFORE_NUMBER: &str = list_named(LISTS, "before number");
const NEW: &str = list_named(LISTS, "new");

/// Names are looked for only this far into a prompt. Beyond it is mostly a paste.
const TYPED_BYTES: usize = 400;
/// A start of an id or of a hash that is this long is no word by chance.
const TELLING_DIGITS: usize = 6;

/// What the start of a prompt says of earlier work.
pub struct Request {
    /// In lower case.
    words: Vec<String>,
    plain: String,
    /// It has words such as "pick up".
    pub goes_on: bool,
    /// It opens its session with those, or with an assent.
    pub asks_for_latest: bool,
    /// It names the work only to merge it, for which the plan is no help.
    pub is_about_merging: bool,
}

impl Request {
    /// `None` if it cannot be about earlier work, so that most prompts need read nothing.
    pub fn read(prompt: &str, is_first: bool) -> Option<Self> {
        let typed = text::head(prompt, TYPED_BYTES);
        let plain = words::plain(typed);
        let has = |list| words::phrases_in(&plain, list).next().is_some();
        let words: Vec<_> = typed
            .split(|c: char| !c.is_alphanumeric() && !"-_/#!.".contains(c))
            .map(|word| word.trim_end_matches(['.', '!', '/']).to_lowercase())
            .filter(|word| !word.is_empty())
            .collect();
        let goes_on = has(GOING_ON);
        let asks_for_latest = is_first && (goes_on || text::is_mere_assent(prompt));
        let may_name = goes_on || has(NAMING) || words.iter().any(|word| may_be_name(word));
        let is_about_work = (may_name || asks_for_latest) && text::plan_title(prompt).is_none();
        let is_about_merging = has(MERGING) && !goes_on;
        is_about_work.then_some(Self { words, plain, goes_on, asks_for_latest, is_about_merging })
    }

    /// The work that it names. The tasks come newest first.
    pub fn named<'s>(&self, tasks: &[Task<'s>]) -> Option<Task<'s>> {
        let find = |is_named: &dyn Fn(&Stint) -> bool| {
            let stint_in = |task: &Task<'s>| task.stints.iter().copied().rfind(|it| is_named(it));
            tasks.iter().find_map(|task| Some((task, &stint_in(task)?.session)))
        };
        let by_id = find(&|stint| {
            self.session_ids().any(|id| stint.session.to_lowercase().starts_with(id))
                || stint.commits.iter().any(|hash| self.names_commit(hash))
        });
        let by_name = || {
            let by_number =
                find(&|it| it.pull_requests.iter().any(|it| self.names_pull_request(it)));
            let fits = tasks.iter().rev().map(|it| (it.branch.map_or(0, |it| self.fit_of(it)), it));
            let best_fit = || fits.filter(|(fit, _)| *fit > 0).max_by_key(|(fit, _)| *fit);
            by_number.map(|it| it.0).or_else(|| Some(best_fit()?.1)).map(Task::up_to_substance)
        };
        let by_colleague =
            || find(&|it| it.author.as_ref().is_some_and(|it| self.names_person(it)));
        let up_to = |(task, session): (&Task<'s>, &String)| task.up_to(session);
        by_id.map(up_to).or_else(by_name).or_else(|| by_colleague().map(up_to))
    }

    /// Whether it means one piece of work, so that no other will do if that is not known.
    pub fn has_name(&self) -> bool {
        let is_number = |word: &str| word.trim_start_matches(['#', '!']).parse::<u64>().is_ok();
        let is_hash = |word: &str| {
            word.len() >= TELLING_DIGITS
                && word.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-')
        };
        let before_leaving = [" left off ", " leave off "].into_iter().filter_map(|verb| {
            self.plain.split_once(verb)?.0.rsplit(' ').next().filter(|word| !word.is_empty())
        });
        self.session_ids().any(is_hash)
            || self.after(BEFORE_NUMBER).any(is_number)
            || self.branch_descriptions().any(|words| !words.is_empty())
            || { before_leaving }.any(|word| !text::is_among(word, PRONOUNS) && !is_everyday(word))
    }

    /// The stints of a session that it names outright, however old that is.
    pub fn older_session(&self, home: &Home, scope: &Scope) -> Result<Vec<Stint>> {
        let mut stints = Vec::new();
        if let Some(typed) = self.after("session").find(|word| is_id(word))
            && let Ok(Some((session, days))) = find_session(home, typed, scope)
        {
            for day in days {
                let mut of_day = Vec::new();
                read_day(home, scope, day, Mark::default(), &mut of_day)?;
                stints.extend(
                    of_day.into_iter().filter(|it| it.session == session && it.has_entries()),
                );
            }
        }
        Ok(stints)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }

    fn after(&self, nouns: &'static str) -> impl Iterator<Item = &str> {
        self.words.windows(2).filter(move |two| text::is_among(&two[0], nouns)).map(|two| &*two[1])
    }

    fn session_ids(&self) -> impl Iterator<Item = &str> {
        let outright = self.after("session id").filter(|word| word.len() > 3 && !is_everyday(word));
        self.words().filter(|word| is_id(word)).chain(outright)
    }

    fn names_commit(&self, hash: &str) -> bool {
        self.words().any(|word| is_id(word) && (hash.starts_with(word) || word.starts_with(hash)))
    }

    /// A bare `#2` is mostly an item of a list, and an address may be another repository's.
    fn names_pull_request(&self, PullRequest { number, address, .. }: &PullRequest) -> bool {
        let is_number =
            |word: &str| word.trim_start_matches(['#', '!', '-']).parse() == Ok(*number);
        let path = address.rsplit(':').next().unwrap_or(address).to_lowercase();
        self.after(BEFORE_NUMBER).any(is_number)
            || self.words().any(|word| {
                word.strip_prefix(&path).is_some_and(|rest| !rest.starts_with(char::is_numeric))
                    || word.strip_prefix("pr").is_some_and(is_number)
                    || word.starts_with('#') && *number > 9 && is_number(word)
            })
    }

    /// The telling words before each "branch", as in "the cap retries branch".
    fn branch_descriptions(&self) -> impl Iterator<Item = &[String]> {
        let ends = (0..self.words.len()).filter(|&at| self.words[at] == "branch");
        ends.filter_map(|end| {
            let article = self.words[..end].iter().rposition(|word| is_everyday(word));
            let is_new = article.is_some_and(|at| text::is_among(&self.words[at], NEW));
            (!is_new).then(|| &self.words[article.map_or(0, |at| at + 1)..end])
        })
    }

    /// How well it names the branch, from 0 for not at all: by some of its words, by the part after its
    /// last slash or the ticket in that, or by its whole name.
    fn fit_of(&self, branch: &str) -> usize {
        let branch = branch.to_lowercase();
        let own_part = branch.rsplit('/').next().unwrap_or(&branch);
        let is_beside_noun = |word: &str| {
            self.after("branch").any(|next| next == word)
                || self
                    .words
                    .windows(3)
                    .any(|three| three[1..] == [word, "branch"] && !text::is_among(&three[0], NEW))
        };
        let is_ticket = |word: &str| {
            word.starts_with(char::is_alphabetic)
                && word.ends_with(char::is_numeric)
                && own_part.strip_prefix(word).is_some_and(|rest| rest.starts_with(['-', '_']))
        };
        let names = self.words().filter(|word| !is_plain_word(word) || is_beside_noun(word));
        let by_name = names.map(|word| match word.trim_start_matches("origin/") {
            name if name == branch => usize::MAX,
            name if name == own_part || is_ticket(name) => usize::MAX - 1,
            _ => 0,
        });
        let by_words = self.branch_descriptions().map(|words| {
            let own = stems(own_part);
            words
                .iter()
                .rev()
                .take_while(|word| stems(word).iter().all(|it| own.contains(it)))
                .count()
        });
        by_name.chain(by_words).max().unwrap_or(0)
    }

    fn names_person(&self, name: &str) -> bool {
        let first_name = words::plain(name.split_whitespace().next().unwrap_or(name));
        let Some((_, rest)) = self.plain.split_once(&first_name) else { return false };
        let is_theirs =
            ["s session ", "s branch ", "s work "].iter().any(|it| rest.starts_with(it));
        !first_name.trim().is_empty() && (self.goes_on || is_theirs || rest.contains("working on "))
    }
}

fn stems(text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    for word in words::words(text) {
        words::each_term(word, |term, _| stems.push(term.to_owned()));
    }
    stems
}

/// Of a session, a commit, a pull request or a branch. A flag and a file's name are none.
fn may_be_name(word: &str) -> bool {
    let is_file = word.rsplit_once('.').is_some_and(|(_, end)| end.len() > 1 && is_plain_word(end));
    !is_plain_word(word) && !word.starts_with('-') && !is_file
}

fn is_plain_word(word: &str) -> bool {
    word.chars().all(char::is_alphabetic)
}

fn is_id(word: &str) -> bool {
    word.len() >= TELLING_DIGITS && word.contains(|c: char| c.is_ascii_digit())
}

/// Such as "new", "feature" or "this", which name no one branch or session.
fn is_everyday(word: &str) -> bool {
    let mut is_telling = false;
    words::each_term(word, |term, _| {
        is_telling |= !matches!(lexicon::commonness(term), Commonness::Chatter | Commonness::Work);
    });
    !is_telling
}
