//! What an exchange did beside talking. Each action is a comment of one line between the entries,
//! which a markdown viewer hides.

use std::borrow::Cow;
use std::fmt::Write;

use derive_more::Display;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::home::{Unwanted, label};
use crate::id::{Id, LineHash};
use crate::text;

const EDITED: &str = "<!-- klaus edited ";
const RAN: &str = "<!-- klaus ran ";
const CONTINUED: &str = "<!-- klaus continued ";
/// How the line of an action starts.
pub const ACTION_STARTS: [&str; 3] = [EDITED, RAN, CONTINUED];

const MOST_LINES: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Action<'a> {
    pub id: Id,
    /// The entry that began the exchange.
    pub entry: Id,
    pub session: Cow<'a, str>,
    pub project: Cow<'a, str>,
    pub kind: ActionKind,
    /// The time of the entry that it stands under, which is as near to its own as the log tells.
    pub after: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ActionKind {
    Edited(Edit),
    Ran(ShellCommand),
    /// The host copied the session, and went on under this id.
    Continued(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// From the top of the checkout, if it is inside.
    pub path: String,
    /// A sample of the lines that it added.
    pub lines: Vec<LineHash>,
}

impl Edit {
    /// Keeps the smallest hashes, which are the same in whatever order the lines come.
    pub fn add_lines(&mut self, lines: impl IntoIterator<Item = LineHash>) {
        self.lines.extend(lines);
        self.lines.sort_unstable();
        self.lines.dedup();
        self.lines.truncate(MOST_LINES);
    }

    /// The largest hash of a sample that may not be all of the lines.
    fn end_of_sample(&self) -> Option<LineHash> {
        self.lines.get(MOST_LINES - 1).copied()
    }

    /// A line with a smaller hash than the sample's largest would be in the sample.
    pub fn may_have(&self, line: LineHash) -> bool {
        self.lines.contains(&line) || self.end_of_sample().is_some_and(|end| line > end)
    }

    /// A generous guess at how many lines it added. The more there were, the smaller are the smallest hashes.
    pub fn most_lines(&self) -> usize {
        self.end_of_sample().map_or(self.lines.len(), |end| 2 * MOST_LINES * end.rarity())
    }
}

/// The command's output is never kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Display)]
#[display("{}{}", text::one_line(command), self.result())]
#[serde(default)]
pub struct ShellCommand {
    pub command: String,
    /// Present if it failed. It is empty if no line said why.
    pub error: Option<String>,
    /// Such as `commit 3fa2b1c Add the queue`, or the address of a pull request.
    pub made: Vec<String>,
    /// The host has said neither that it worked nor that it failed.
    #[serde(rename = "unknown")]
    pub is_unknown: bool,
}

impl ActionKind {
    /// All the text that it holds.
    pub fn texts(&self) -> Vec<&String> {
        match self {
            Self::Edited(Edit { path: text, .. }) | Self::Continued(text) => vec![text],
            Self::Ran(ShellCommand { command, error, made, .. }) => {
                [command].into_iter().chain(error).chain(made).collect()
            }
        }
    }

    /// What it is once secrets are taken out. `None` for a file, which says nothing without its path.
    pub fn redacted(&self, secrets: &dyn Unwanted) -> Option<Self> {
        let in_shell = |text: &String| secrets.redact_command(text).unwrap_or_else(|| text.clone());
        let in_prose = |text: &String| secrets.redact(text).unwrap_or_else(|| text.clone());
        match self {
            Self::Edited(edit) => secrets.redact(&edit.path).is_none().then(|| self.clone()),
            Self::Continued(_) => Some(self.clone()),
            Self::Ran(ran) => Some(Self::Ran(ShellCommand {
                command: in_shell(&ran.command),
                error: ran.error.as_ref().map(in_shell),
                made: ran.made.iter().map(in_prose).collect(),
                is_unknown: ran.is_unknown,
            })),
        }
    }
}

impl<'a> Action<'a> {
    /// Reads a line that has one of the [`ACTION_STARTS`].
    pub fn parse(line: &'a str) -> Self {
        let (fields, json) = line.split_at(line.find(" {").unwrap_or(line.len()));
        let named = Vec::from_iter(text::fields(fields));
        let field = |wanted| named.iter().find(|(name, _)| *name == wanted).map_or("", |it| it.1);
        let kind = if line.starts_with(RAN) {
            let json = json.trim().trim_end_matches("-->");
            // What a person has mangled by hand is still found, and can still be forgotten.
            let as_it_stands = |_| ShellCommand { command: json.to_owned(), ..Default::default() };
            ActionKind::Ran(serde_json::from_str(json).unwrap_or_else(as_it_stands))
        } else if line.starts_with(CONTINUED) {
            ActionKind::Continued(text::percent_decode(field("in")).into_owned())
        } else {
            ActionKind::Edited(Edit {
                path: text::percent_decode(field("path")).into_owned(),
                lines: field("lines").split(',').filter_map(LineHash::parse).collect(),
            })
        };
        Self {
            id: Id::from_label(field("id")),
            entry: Id::from_label(field("entry")),
            session: text::percent_decode(field("session")),
            project: label::in_comment(fields).unwrap_or_default(),
            kind,
            after: None,
        }
    }

    pub fn render(&self, out: &mut String) {
        let Self { id, entry, session, project, kind, .. } = self;
        let (session, project) = (text::encode_field(session), label::encode(project));
        let fields = format!("id={id} entry={entry} session={session} project={project}");
        let _ = match kind {
            ActionKind::Edited(Edit { path, lines }) => {
                let hashes: Vec<_> = lines.iter().map(LineHash::to_string).collect();
                let lines =
                    if lines.is_empty() { "" } else { " lines=" }.to_owned() + &hashes.join(",");
                write!(out, "{EDITED}path={} {fields}{lines} -->\n\n", text::encode_field(path))
            }
            ActionKind::Continued(copy) => {
                write!(out, "{CONTINUED}in={} {fields} -->\n\n", text::encode_field(copy))
            }
            ActionKind::Ran(ran) => write!(out, "{RAN}{fields} {} -->\n\n", ran.as_json()),
        };
    }

    /// A command that goes on in the background is noted at once, and again under this id when it ends.
    pub fn id_of_ending(start: Id) -> Id {
        start.and("ended")
    }

    pub fn into_owned(self) -> Action<'static> {
        let Self { id, entry, session, project, kind, after } = self;
        let [session, project] = [session, project].map(|name| Cow::Owned(name.into_owned()));
        Action { id, entry, session, project, kind, after }
    }
}

impl ShellCommand {
    /// What it made and how it ended, each after an arrow. It is empty if it simply worked.
    pub fn result(&self) -> String {
        let ending = match self.error.as_deref() {
            None => self.is_unknown.then(|| "outcome unknown".to_owned()),
            Some("") => Some("failed".to_owned()),
            Some(line) => Some(format!("failed: {line}")),
        };
        self.made.iter().chain(&ending).flat_map(|part| [" → ", part]).collect()
    }

    pub fn has_worked(&self) -> bool {
        self.error.is_none() && !self.is_unknown
    }

    /// The hash and the subject of each commit that it made.
    pub fn commits(&self) -> impl Iterator<Item = (&str, &str)> {
        self.made
            .iter()
            .filter_map(|made| made.strip_prefix("commit "))
            .map(|it| it.split_once(' ').unwrap_or((it, "")))
    }

    /// The number and the address of each pull request that it opened.
    pub fn pull_requests(&self) -> impl Iterator<Item = (u64, &str)> {
        let addresses = self.made.iter().filter(|made| made.starts_with("http"));
        addresses
            .filter_map(|address| Some((address.rsplit('/').next()?.parse().ok()?, &**address)))
    }

    /// JSON leaves the command readable, for grep too. Nothing in it may end the comment.
    fn as_json(&self) -> String {
        let mut json = format!(r#"{{"command":{}"#, serde_json::json!(self.command));
        if let Some(error) = &self.error {
            json += &format!(r#","error":{}"#, serde_json::json!(error));
        }
        if !self.made.is_empty() {
            json += &format!(r#","made":{}"#, serde_json::json!(self.made));
        }
        if self.is_unknown {
            json += r#","unknown":true"#;
        }
        json.replace("-->", r"--\u003e").replace("--!>", r"--!\u003e").replace("<!--", r"\u003c!--")
            + "}"
    }
}

#[test]
fn any_command_reads_back_as_it_was_and_stays_in_its_comment() {
    let command = r#"echo "a --> b" id=7 {x} <!-- \ 100%20 | grep é"#.to_owned();
    let ran = ShellCommand {
        command,
        error: Some(String::new()),
        made: vec!["commit 1".into()],
        is_unknown: true,
    };
    let action = Action {
        id: Id::of("a"),
        entry: Id::of("b"),
        session: "s {1".into(),
        project: "~/my app".into(),
        kind: ActionKind::Ran(ran),
        after: None,
    };
    let mut line = String::new();
    action.render(&mut line);
    assert_eq!(line.matches("-->").count(), 1);
    assert_eq!(Action::parse(line.trim_end()), action);
}
