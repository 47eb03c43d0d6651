//! The tools: their arguments, and the call that each makes.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use jiff::civil::Date;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::{Server, transcribe};
use crate::home::{Environment, Home, Place, Scope};
use crate::pins::{self, PinCommand};
use crate::search::{self, SearchRequest, WantedFile};
use crate::sessions::{self, DigestRequest};
use crate::sync::Thoroughness;
use crate::{hosts, log, opening, projects, text, why};

const HITS_ON_PAGE: usize = 8;
const SESSIONS_ON_PAGE: usize = 15;
/// Further back, a day is a quicker way there.
const LAST_PAGE_OF_LIST: usize = 10;
const LONGEST_ARGUMENT: usize = 4_000;

/// What models write for an argument that they do not use.
const BLANKS: &str = "null none undefined nil n/a";

const DAY: &str = "today, yesterday, a weekday, last week or a date such as 2026-01-29";

struct Spec {
    name: &'static str,
    description: &'static str,
    /// Each with its description. All are strings but `page`.
    arguments: &'static [(&'static str, &'static str)],
    required: &'static [&'static str],
    run: fn(&ToolCall) -> Result<String>,
}

const BRANCH: (&str, &str) = ("branch", "Only sessions that were on this git branch");
const PAGE: (&str, &str) = ("page", "From 1");

const TOOLS: [Spec; 6] = [
    Spec {
        name: "search",
        description: "Search earlier conversations, shell commands and pins of this project. Use it when the person refers to earlier work, or before changing something that looks deliberate.",
        arguments: &[
            ("query", "A few words in any form, \"quoted phrases\", and times such as: last week"),
            ("file", "Only exchanges that edited this file or name it"),
            BRANCH,
            ("since", DAY),
            ("until", DAY),
            PAGE,
        ],
        required: &[],
        run: search,
    },
    Spec {
        name: "read",
        description: "Read one exchange, session or day word for word. Use it when a search hit or a recalled passage is not enough. Give one of entry, session and day.",
        arguments: &[
            ("entry", "An id from search or recall, or its start"),
            ("session", "A session's id, or its start"),
            ("day", DAY),
            PAGE,
        ],
        required: &[],
        run: read,
    },
    Spec {
        name: "recent",
        description: "Say where this project's latest work stands: for each branch its title, pull requests, state in git, last outcome and open to-dos.",
        arguments: &[BRANCH, ("since", DAY), ("until", DAY), PAGE],
        required: &[],
        run: recent,
    },
    Spec {
        name: "why",
        description: "Find the exchanges that wrote a line, a commit or a pull request: what was asked, and the reason given.",
        arguments: &[("target", "FILE:LINE, a commit, or #NUMBER of a pull request")],
        required: &["target"],
        run: why,
    },
    Spec {
        name: "sessions",
        description: "List this project's sessions, newest first, with how each ended and whether its branch was merged. Use it to pick up earlier work when there are no words to search for.",
        arguments: &[BRANCH, ("since", DAY), ("until", DAY), PAGE],
        required: &[],
        run: sessions,
    },
    Spec {
        name: "pin",
        description: "Pin a short note that every later session in this project gets. Use it for a decision or a fact that must outlive this session. The person is told.",
        arguments: &[
            ("text", "Up to 500 characters"),
            ("replaces", "The id of a pin that this one corrects"),
            ("until", "Its last day: tomorrow, a weekday or a date"),
        ],
        required: &["text"],
        run: pin,
    },
];

pub fn all() -> Vec<Tool> {
    let tool = |spec: &Spec| {
        let property = |&(name, description): &(&str, &str)| {
            (
                name.to_owned(),
                json!({ "type": if name == PAGE.0 { "integer" } else { "string" }, "description": description }),
            )
        };
        let properties: JsonObject = spec.arguments.iter().map(property).collect();
        let schema = [
            ("type", json!("object")),
            ("properties", properties.into()),
            ("required", json!(spec.required)),
        ];
        let hints = ToolAnnotations::new()
            .read_only(spec.name != "pin")
            .destructive(false)
            .idempotent(true)
            .open_world(false);
        Tool::new(
            spec.name,
            spec.description,
            JsonObject::from_iter(schema.map(|(key, value)| (key.to_owned(), value))),
        )
        .with_annotations(hints)
    };
    TOOLS.iter().map(tool).collect()
}

struct ToolCall {
    home: Home,
    place: Place,
    scope: Scope,
    arguments: JsonObject,
}

pub fn call(server: &Server, name: &str, mut arguments: JsonObject) -> Result<String> {
    let spec = TOOLS.iter().find(|spec| spec.name == name).context("there is no such tool")?;
    // Some models fill in every argument, and some hosts add their own.
    arguments.retain(|key, value| {
        let is_blank = value.as_str().is_some_and(|text| {
            text.trim().is_empty()
                || key != "query" && key != "text" && text::is_among(text.trim(), BLANKS)
        });
        !value.is_null()
            && !is_blank
            && (spec.arguments.iter().any(|(known, _)| known == key)
                || value.is_string() && !key.starts_with('_'))
    });
    for value in arguments.values_mut().filter(|value| value.is_number()) {
        *value = value.to_string().into();
    }
    for (key, value) in &arguments {
        let known = || spec.arguments.iter().map(|(known, _)| *known);
        if !known().any(|known| known == key) {
            bail!(
                "{name} has no argument `{}`; it takes {}",
                text::excerpt(key, 40),
                known().join(", ")
            );
        } else if value.as_str().is_none_or(|text| text.len() > LONGEST_ARGUMENT) {
            bail!("`{key}` must be a string of up to {LONGEST_ARGUMENT} bytes");
        }
    }
    if let Some(missing) = spec.required.iter().find(|key| !arguments.contains_key(**key)) {
        bail!("{name} needs `{missing}`, as a string that is not empty");
    }
    let mut home = opening::for_command(Environment::read()?, false, Thoroughness::Changed);
    hosts::settle_prompts(&home);
    let (place, scope) =
        projects::reach_of_model(&mut home, &server.folder, server.reaches_all_projects)?;
    (spec.run)(&ToolCall { home, place, scope, arguments })
}

impl ToolCall {
    fn text(&self, key: &str) -> Option<&str> {
        self.arguments.get(key).and_then(Value::as_str).map(str::trim)
    }

    fn days(&self) -> Result<RangeInclusive<Date>> {
        self.home.days_between(self.text("since"), self.text("until"))
    }

    fn page(&self) -> Result<usize> {
        let page = self
            .text(PAGE.0)
            .map_or(Some(1), |page| page.strip_suffix(".0").unwrap_or(page).parse().ok());
        page.filter(|page| *page > 0).context("`page` must be a whole number, from 1")
    }

    fn page_of_list(&self) -> Result<usize> {
        Some(self.page()?).filter(|page| *page <= LAST_PAGE_OF_LIST).with_context(|| {
            format!("there are at most {LAST_PAGE_OF_LIST} pages; narrow it with `until`")
        })
    }

    fn names_projects(&self) -> bool {
        !matches!(self.scope, Scope::Only(_))
    }
}

fn search(call: &ToolCall) -> Result<String> {
    if call.text("query").or(call.text("file")).is_none() {
        bail!("search needs `query` or `file`, as a string that is not empty");
    }
    let page = call.page_of_list()?;
    let search = SearchRequest {
        file: call
            .text("file")
            .map(|file| WantedFile::new(&call.home, &call.place, Path::new(file))),
        days: call.days()?,
        sessions: call
            .text(BRANCH.0)
            .map(|branch| log::sessions_on_branch(&call.home, &call.scope, branch))
            .transpose()?,
        uses_meaning: true,
        ..SearchRequest::new(
            call.text("query").unwrap_or_default(),
            &call.scope,
            page * HITS_ON_PAGE + 1,
        )
    };
    let hits = search::find(&call.home, &search, &|_| {})?;
    let lines = hits.found.iter().map(|hit| transcribe::hit(hit, call.names_projects()));
    let mut answer = transcribe::list(
        "What matches, best first.",
        "Nothing matches. Other words may.",
        lines.collect(),
        page,
        HITS_ON_PAGE,
    );
    answer.extend(hits.problems.iter().take(3).map(|problem| format!("\nNot searched: {problem}")));
    answer.extend(hits.remarks.iter().map(|remark| format!("\nNote: {remark}.")));
    Ok(answer)
}

fn read(call: &ToolCall) -> Result<String> {
    let ToolCall { home, scope, .. } = call;
    let mut entries = match ["entry", "session", "day"].map(|key| call.text(key)) {
        [Some(entry), None, None] => sessions::exchange_around(home, entry, scope)?,
        [None, Some(session), None] => sessions::entries(home, session, scope)?,
        [None, None, Some(day)] => log::entries_of(home, home.day_named(day)?, scope)?,
        _ => bail!("give exactly one of `entry`, `session` and `day`"),
    };
    log::add_commands(home, &mut entries)?;
    transcribe::conversation(&entries, call.page()?, call.names_projects())
}

fn sessions(call: &ToolCall) -> Result<String> {
    let page = call.page_of_list()?;
    let sessions = sessions::list(
        &call.home,
        &call.scope,
        call.days()?,
        call.text(BRANCH.0),
        0..page * SESSIONS_ON_PAGE + 1,
    )?;
    let lines = sessions.iter().map(|session| transcribe::session(session, call.names_projects()));
    Ok(transcribe::list(
        "Sessions, newest first.",
        "There are no sessions.",
        lines.collect(),
        page,
        SESSIONS_ON_PAGE,
    ))
}

fn recent(call: &ToolCall) -> Result<String> {
    let page = call.page_of_list()?;
    let limit = page * HITS_ON_PAGE + 1;
    let request = DigestRequest {
        scope: &call.scope,
        days: call.days()?,
        branch: call.text(BRANCH.0),
        limit,
    };
    let digests = sessions::digests(&call.home, &request)?;
    let lines = digests.iter().map(|digest| transcribe::digest(digest, call.names_projects()));
    Ok(transcribe::list(
        "The latest work, newest first.",
        "No such work is logged.",
        lines.collect(),
        page,
        HITS_ON_PAGE,
    ))
}

fn why(call: &ToolCall) -> Result<String> {
    let target = why::Target::parse(call.text("target").unwrap_or_default());
    let causes = why::explain(&call.home, &call.place, &call.scope, &target)?;
    Ok(transcribe::list(
        "The exchanges that wrote it, best first.",
        "No logged exchange is known to have written that. `search` with `file` lists those that edited a file.",
        causes.iter().map(transcribe::cause).collect(),
        1,
        HITS_ON_PAGE,
    ))
}

fn pin(call: &ToolCall) -> Result<String> {
    let command = PinCommand {
        text: call.text("text").unwrap_or_default().to_owned(),
        place: &call.place,
        is_global: false,
        replaces: call.text("replaces").map(str::to_owned),
        until: call.text("until").map(|day| pins::last_day_named(&call.home, day)).transpose()?,
        by_model: Some(None),
    };
    Ok(match pins::add(&call.home.lock_soon()?, command)? {
        None => "That is already pinned.".to_owned(),
        Some(new) => {
            let other = new.replaced.filter(|old| old.id != new.pin.id);
            let replaced = other.map(|old| format!(" It replaces {}.", old.id)).unwrap_or_default();
            format!("Pinned as {}: {}{replaced}", new.pin.id, new.pin.text)
        }
    })
}
