//! Finds a pasted error among the commands that failed, and what was run next that worked.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Recall;
use super::block::{Quotation, Recalled};
use super::chains::Rank;
use crate::home::{Home, Place};
use crate::id::Id;
use crate::log::{ActionKind, Logs, ShellCommand};
use crate::search::commands::{self, PlacedAction};
use crate::text;

/// Fewer words, such as "command not found", fit many errors.
const LEAST_TERMS: usize = 4;
const MOST_TERMS: usize = 24;
/// A word that more errors have tells nothing of which one is meant.
const COMMON: usize = 200;
const MOST_LOGS: usize = 3;
/// How many edits and commands after a failure may still be about it.
const MOST_TRIES: usize = 16;
const MOST_SHOWN: usize = 4;

/// Programs that only look, and so mend nothing.
const LOOKING: &str =
    "ls cat head tail grep rg find which type pwd echo wc less file stat tree ps lsof env printenv";
const LOOKING_IN_GIT: &str = "status diff log show branch";

impl Recall<'_> {
    pub fn fix_for(
        &mut self,
        home: &Home,
        place: &Place,
        prompt: &str,
    ) -> Result<Option<Recalled>> {
        let mut lines = text::error_lines(prompt);
        if lines.is_empty() && text::reports_error(text::head(prompt, 400)) {
            lines.push(text::head(prompt, 400));
        }
        let pasted = telling_terms(&lines.join("\n"));
        if pasted.len() < LEAST_TERMS {
            return Ok(None);
        }
        let asked =
            pasted.iter().take(MOST_TERMS).map(|term| commands::as_term_of_error(term)).collect();
        let found = commands::with_terms(self.index, &self.projects, &asked, COMMON)?;
        let mut days: Vec<_> = found
            .iter()
            .filter(|(count, _)| *count > 1)
            .filter_map(|(_, key)| key.document.day())
            .collect();
        days.dedup();
        for day in days.into_iter().take(MOST_LOGS) {
            let actions = commands::actions_of(home, &Logs::open(home)?, day)?;
            for (at, placed) in actions.iter().enumerate().rev() {
                if let ActionKind::Ran(failed) = &placed.action.kind
                    && failed.error.as_ref().is_some_and(|error| is_same_error(error, &pasted))
                    && place.project.scope.admits(Some(&placed.action.project))
                    && let Some(recalled) = self.quote_fix(placed, failed, &actions[at + 1..])?
                {
                    return Ok(Some(recalled));
                }
            }
        }
        Ok(None)
    }

    fn quote_fix(
        &mut self,
        placed: &PlacedAction,
        failed: &ShellCommand,
        later: &[PlacedAction],
    ) -> Result<Option<Recalled>> {
        let of_session = later.iter().filter(|other| other.action.session == placed.action.session);
        let worked =
            what_worked(failed, of_session.map(|other| &other.action.kind).take(MOST_TRIES));
        if worked.is_empty() {
            return Ok(None);
        }
        let Some(key) = placed.exchange else { return Ok(None) };
        let Some(exchange) = self.read(key)? else { return Ok(None) };
        let id = &exchange.entries[0].id;
        if self.is_own_turn(key)? || self.knowledge.held.has_recalled(Id::from_label(id)) {
            return Ok(None);
        }
        self.explain(
            &exchange,
            "one of its commands failed with this error, and another then worked",
        );
        let whose = exchange.entries[0]
            .author
            .as_ref()
            .map(|name| format!(" for {name}"))
            .unwrap_or_default();
        let quote = |label: &str, text: String| Quotation::whole(format!("{label}{whose}"), text);
        let mut quotes = vec![quote("Command", failed.to_string())];
        quotes.extend(worked.into_iter().map(|(label, text)| quote(label, text::one_line(text))));
        Ok(Some(Recalled {
            date: placed.day,
            id: id.clone(),
            branch: exchange.other_branch(self.branch.as_deref()).map(str::to_owned),
            is_later: false,
            rank: Rank::Outcome,
            quotes,
        }))
    }
}

/// Numbers, such as a line's or a process's, differ each time.
fn telling_terms(text: &str) -> BTreeSet<String> {
    let mut terms = commands::terms_in(text);
    terms.retain(|term| term.contains(char::is_alphabetic));
    terms
}

fn is_same_error(error: &str, pasted: &BTreeSet<String>) -> bool {
    let terms = telling_terms(error);
    let shared = terms.intersection(pasted).count();
    shared >= LEAST_TERMS && shared * 100 >= terms.len() * 85
}

/// The edits and commands up to the one with which the failed program ran well, each with its label.
/// If it never did, the next command that did more than look.
fn what_worked<'a>(
    failed: &ShellCommand,
    later: impl Iterator<Item = &'a ActionKind>,
) -> Vec<(&'static str, &'a String)> {
    const WORKED: &str = "Then worked";
    let step = |action: &'a ActionKind| match action {
        ActionKind::Edited(edit) => Some(("Then edited", &edit.path)),
        ActionKind::Ran(ran) if ran.has_worked() && !only_looks(&ran.command) => {
            Some((WORKED, &ran.command))
        }
        ActionKind::Ran(_) | ActionKind::Continued(_) => None,
    };
    let steps: Vec<_> = later.filter_map(step).collect();
    let start: Vec<_> = last_step(&failed.command).take(2).collect();
    let is_retry = |(label, command): &(&str, &String)| {
        *label == WORKED
            && start.iter().all(|word| command.split_whitespace().any(|own| own == *word))
    };
    match steps.iter().position(is_retry) {
        Some(retry) => steps[(retry + 1).saturating_sub(MOST_SHOWN)..=retry].to_vec(),
        None => Vec::from_iter(steps.into_iter().find(|(label, _)| *label == WORKED)),
    }
}

/// The words of the last of the commands that `&&` joins, without the variables before them.
fn last_step(command: &str) -> impl Iterator<Item = &str> {
    command
        .rsplit("&&")
        .next()
        .unwrap_or(command)
        .split_whitespace()
        .skip_while(|word| word.contains('='))
}

fn only_looks(command: &str) -> bool {
    let mut words = last_step(command);
    match words.next().unwrap_or_default() {
        _ if command.contains(" >") => false,
        "git" => words.next().is_some_and(|verb| text::is_among(verb, LOOKING_IN_GIT)),
        program => text::is_among(program, LOOKING),
    }
}
