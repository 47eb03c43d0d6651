//! Decides which earlier work a session goes on from, and gathers where that stands.

use std::path::PathBuf;

use anyhow::Result;
use jiff::SignedDuration;

use super::digests::Task;
use super::stint::{Stint, have_substance, read_day};
use super::{find_session, titles};
use crate::checkpoints::{self, Bullet, Checkpoint, FAILED};
use crate::home::{Home, Mark, Scope};
use crate::log::{self, ActionKind, LogItem, Logs, ShownEntry};
use crate::search::{Commonness, lexicon, words};
use crate::text::{self, list_named};

const LISTS: &str = include_str!("handover.txt");
const GOING_ON: &str = list_named(LISTS, "going on");
const MERGING: &str = list_named(LISTS, "merging");
const NAMING: &str = list_named(LISTS, "naming");

/// Names are looked for only this far into a prompt. Beyond it is mostly a paste.
const TYPED_BYTES: usize = 400;
/// A start of an id or of a hash that is this long is no word by chance.
const TELLING_DIGITS: usize = 6;
/// Where no session has substance, a slight one is still worth going on from for this long.
const SLIGHT_SESSION_LASTS: SignedDuration = SignedDuration::from_hours(4 * 24);

/// Where a session stands.
pub struct LeftOff {
    pub checkpoint: Checkpoint,
    /// The file that has the rest.
    pub path: PathBuf,
    /// The colleague whose session it was.
    pub author: Option<String>,
    /// It is the asking session's own, after a compaction.
    pub is_own: bool,
    pub plan: Option<ShownEntry>,
}

/// What the start of a prompt says of earlier work.
pub struct Request<'a> {
    words: Vec<&'a str>,
    plain: String,
    pub asks_to_go_on: bool,
    /// It names the work only to merge it, for which the plan is no help.
    pub is_about_merging: bool,
}

impl<'a> Request<'a> {
    /// `None` if it cannot be about earlier work, so that most prompts need read nothing. An assent
    /// asks to go on only if it is the session's first prompt.
    pub fn read(prompt: &'a str, is_first: bool) -> Option<Self> {
        let typed = text::head(prompt, TYPED_BYTES);
        let plain = words::plain(typed);
        let has = |list| words::phrases_in(&plain, list).next().is_some();
        let words: Vec<_> = typed
            .split(|c: char| !c.is_alphanumeric() && !"-_/#!.".contains(c))
            .map(|word| word.trim_end_matches(['.', '!', '/']))
            .filter(|word| !word.is_empty())
            .collect();
        let may_name = has(NAMING) || has(GOING_ON) || words.iter().any(|word| may_be_name(word));
        let asks_to_go_on = is_first && (has(GOING_ON) || text::is_mere_assent(prompt));
        let is_about_work = (may_name || asks_to_go_on) && text::plan_title(prompt).is_none();
        let is_about_merging = has(MERGING) && !has(GOING_ON);
        is_about_work.then_some(Self { words, plain, asks_to_go_on, is_about_merging })
    }

    /// The work that it names, by a session, a commit, a pull request, a branch or a colleague. The
    /// tasks come newest first.
    pub fn named<'s>(&self, tasks: &[Task<'s>]) -> Option<Task<'s>> {
        let stints =
            || tasks.iter().flat_map(|task| task.stints.iter().rev().map(move |it| (task, *it)));
        let up_to = |(task, stint): (&Task<'s>, &Stint)| {
            let end = task.stints.iter().rposition(|it| it.session == stint.session).unwrap_or(0);
            Task { branch: task.branch, stints: task.stints[..=end].to_vec() }
        };
        let by_id = stints().find(|(_, stint)| {
            self.session_ids().any(|id| stint.session.starts_with(id))
                || stint.commits.iter().any(|hash| self.names_commit(hash))
        });
        by_id.map(up_to).or_else(|| {
            let by_name = stints().find(|(task, stint)| {
                stint.pull_requests.iter().any(|it| self.names_pull_request(it.number))
                    || task.branch.is_some_and(|branch| self.names_branch(branch))
            });
            let by_colleague = || {
                stints().find(|(_, it)| it.author.as_ref().is_some_and(|it| self.names_person(it)))
            };
            by_name
                .map(|(task, _)| Task { branch: task.branch, stints: task.stints.clone() })
                .or_else(|| by_colleague().map(up_to))
        })
    }

    /// The stints of a session that it names outright, for one that is older than a hook's list.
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

    fn after(&self, nouns: &'static str) -> impl Iterator<Item = &'a str> {
        self.words.windows(2).filter(move |two| text::is_among(two[0], nouns)).map(|two| two[1])
    }

    fn session_ids(&self) -> impl Iterator<Item = &'a str> {
        let outright = self.after("session").filter(|word| word.len() > 3 && !is_everyday(word));
        self.words.iter().copied().filter(|word| is_id(word)).chain(outright)
    }

    fn names_commit(&self, hash: &str) -> bool {
        self.words
            .iter()
            .any(|word| is_id(word) && (hash.starts_with(word) || word.starts_with(hash)))
    }

    /// A bare `#2` is mostly an item of a list.
    fn names_pull_request(&self, number: u64) -> bool {
        let is_number = |word: &str| word.trim_start_matches(['#', '!']).parse() == Ok(number);
        self.after("pr mr request").any(is_number)
            || self.words.iter().any(|word| {
                ["/pull/", "/merge_requests/", "PR#", "pr#"].iter().any(|lead| {
                    word.split_once(lead)
                        .is_some_and(|(_, it)| it.split(['/', '#']).next().is_some_and(is_number))
                }) || word.starts_with('#') && number > 9 && is_number(word)
            })
    }

    /// By its whole name, or by a word of it beside "branch", as in "the retries branch".
    fn names_branch(&self, branch: &str) -> bool {
        let own_part = branch.rsplit('/').next().unwrap_or(branch);
        let is_name = |word: &str| word.trim_start_matches("origin/") == branch || word == own_part;
        let is_beside = |word: &&str| self.after("branch").any(|next| next == *word);
        let stems = |text: &str| {
            let mut stems = Vec::new();
            for word in words::words(text) {
                words::each_term(word, |term, _| stems.push(term.to_owned()));
            }
            stems
        };
        let describes = |word: &str| {
            !is_everyday(word) && stems(word).iter().all(|it| stems(own_part).contains(it))
        };
        self.words.iter().any(|word| is_name(word) && (!is_plain_word(word) || is_beside(word)))
            || self.words.windows(2).any(|two| {
                two[1].eq_ignore_ascii_case("branch") && (is_name(two[0]) || describes(two[0]))
            })
    }

    fn names_person(&self, name: &str) -> bool {
        let first_name = words::plain(name.split_whitespace().next().unwrap_or(name));
        let is_about_work =
            [GOING_ON, NAMING].iter().any(|it| words::phrases_in(&self.plain, it).next().is_some());
        is_about_work && !first_name.trim().is_empty() && self.plain.contains(&first_name)
    }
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

/// The task to go on from where none is named, of these that come newest first.
pub fn latest_of<'a, 's>(
    home: &Home,
    tasks: impl Iterator<Item = &'a Task<'s>> + Clone,
) -> Option<&'a Task<'s>> {
    let mut own = tasks.filter(|task| task.stints.iter().any(|stint| stint.author.is_none()));
    let is_fresh =
        |task: &&Task| home.now().duration_since(task.last().updated) < SLIGHT_SESSION_LASTS;
    own.clone().find(|task| task.has_substance()).or_else(|| own.next().filter(is_fresh))
}

impl LeftOff {
    /// From the task's last session of substance, or with `is_named` from its very last.
    pub fn of(home: &Home, logs: &Logs, task: &Task, is_named: bool) -> Result<Option<Self>> {
        let mut sessions = task.stints.iter().rev().map(|stint| task.of_session(&stint.session));
        let of_substance = sessions.find(|own| is_named || have_substance(own.iter().copied()));
        let stints = of_substance.unwrap_or_else(|| task.of_session(&task.last().session));
        let last = stints[stints.len() - 1];
        // A session that went on to another branch has left the checkpoint of that one.
        let saved = titles::saved_checkpoint(home, logs, last).filter(|saved| {
            !saved.activity.is_empty()
                && (last.branch.is_none() || saved.activity.branch == last.branch)
        });
        let (checkpoint, path) = match saved {
            Some(saved) => {
                let path = checkpoints::rolling_path(home, &saved.project, &saved.session);
                (saved, path)
            }
            None => (from_log(home, logs, &stints)?, home.log(last.day)),
        };
        let plan = task.stints.iter().rev().find_map(|stint| stint.plan);
        let plan = plan.map(|place| place.read(home, logs)).transpose()?.flatten();
        let left = Self { checkpoint, path, author: last.author.clone(), is_own: false, plan };
        Ok(Some(left).filter(|left| !left.checkpoint.activity.is_empty()))
    }

    /// It has to-dos left, its last command failed, or its last request has no reply.
    pub fn has_open_work(&self) -> bool {
        let activity = &self.checkpoint.activity;
        !activity.todos.is_empty()
            || activity.last_reply.is_empty()
            || activity.commands.last().is_some_and(|command| command.text.starts_with(FAILED))
    }
}

/// A colleague's session comes with no checkpoint, so one is made from its entries.
fn from_log(home: &Home, logs: &Logs, stints: &[&Stint]) -> Result<Checkpoint> {
    let last = stints[stints.len() - 1];
    let mut checkpoint = Checkpoint {
        session: last.session.clone(),
        project: last.project.clone().unwrap_or_default(),
        updated: home.local(last.updated),
        ..Checkpoint::default()
    };
    let activity = &mut checkpoint.activity;
    activity.branch.clone_from(&last.branch);
    for of_day in stints.chunk_by(|a, b| a.day == b.day) {
        let day = of_day[0].day;
        let is_own =
            |item: &LogItem| of_day.iter().any(|stint| stint.project.as_deref() == item.project());
        let mut is_on_branch = false;
        log::read_clipped(&home.log(day), Mark::default(), |section| {
            for item in section.items().filter(is_own) {
                match item {
                    LogItem::Entry(placed) if placed.entry.session() == Some(&last.session) => {
                        let entry = placed.entry;
                        let branch = entry.origin.branch.as_deref();
                        is_on_branch = branch.is_none()
                            || of_day.iter().any(|it| it.branch.as_deref() == branch);
                        if is_on_branch && !logs.hides(day, &entry) {
                            let id = entry.id().unwrap_or_default();
                            activity.note_message(
                                id,
                                entry.role,
                                entry.origin.decision,
                                &entry.text,
                            );
                        }
                    }
                    LogItem::Action(action, _)
                        if is_on_branch && action.session == last.session =>
                    {
                        if let ActionKind::Edited(edit) = &action.kind
                            && !action.is_among(logs)
                        {
                            activity.files.retain(|file| file.text != edit.path);
                            activity.files.push(Bullet { id: action.id, text: edit.path.clone() });
                        }
                    }
                    _ => {}
                }
            }
        })?;
    }
    Ok(checkpoint)
}
