//! The slash command that searches for the model.

use super::Note;
use crate::home::{Home, Place};
use crate::pins::marker;
use crate::search::{self, Hit, Hits, IndexBudget, SearchRequest};

const HITS_FOR_MODEL: usize = 8;

/// Carries out the recall command, within the time that a hook has.
pub fn search_for_model(
    home: &Home,
    query: &str,
    place: &Place,
    problems: &mut Vec<String>,
) -> Note {
    let search = SearchRequest::new(query, &place.project.scope, HITS_FOR_MODEL);
    let budget = IndexBudget::for_recall_command(home.config.recall);
    let searched = search::with_index(home, &budget, |index| {
        Ok((search::search_in(home, index, &search)?, index.manifest.backlog.len()))
    });
    let (mut hits, unread) = searched.unwrap_or_else(|error| {
        (Hits { problems: vec![format!("{error:#}")], ..Hits::default() }, 0)
    });
    if unread > 0 {
        hits.problems.push(format!(
            "the oldest {unread} logs are not indexed yet; `klaus-hook search` reads them all"
        ));
    }
    let line = |hit @ Hit { date, path, line, time, role, snippet, answer, is_pin, .. }: &Hit| {
        let file = path.file_name().unwrap_or_default().display();
        let time = if *is_pin { format!("pinned {date}") } else { time.clone() };
        let answer = answer
            .as_ref()
            .map(|answer| format!(" → {}: {answer}", hit.assistant()))
            .unwrap_or_default();
        format!(
            "- {file} line {line}, {time}, {}: {}\n",
            if *is_pin { role.title().to_owned() } else { hit.speaker() },
            marker::without_markers(&format!("{snippet}{answer}"))
        )
    };
    let note = Note::searched(
        &hits.found.iter().map(line).collect::<String>(),
        &hits.problems,
        home.conversations(),
    );
    problems.append(&mut hits.problems);
    note
}
