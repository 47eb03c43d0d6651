//! Keeps a decision from coming back without the exchange that took it back.

use anyhow::Result;

use super::passage::passage;
use super::question::{Question, Verdict};
use super::revision::Subject;
use super::{Choice, FEW_POSTINGS, MOST_RECALLED, RECALL_ROOM, Recall, label};

const MOST_READ_FOR_REVISION: usize = 3;

impl Recall<'_> {
    /// Adds the later exchange that revises each. One for whose revision there is no room is left
    /// out.
    pub fn with_revisions(
        &mut self,
        question: &Question,
        best: Vec<Choice>,
    ) -> Result<Vec<Choice>> {
        let mut chosen = Vec::<Choice>::new();
        let has = |chosen: &[Choice], key| chosen.iter().any(|choice| choice.exchange.key == key);
        for choice in best {
            if chosen.len() == MOST_RECALLED || has(&chosen, choice.exchange.key) {
                continue;
            }
            let Some(mut revision) = self.revision_of(question, &choice)? else {
                chosen.push(choice);
                continue;
            };
            // A decision can be taken back more than once, and the last word counts.
            let second = self.revision_of(question, &revision)?;
            let between = second.map(|second| std::mem::replace(&mut revision, second));
            self.explain(|| {
                format!("{}: revises {}", label(&revision.exchange), label(&choice.exchange))
            });
            if self.is_own_turn(revision.exchange.key)? || self.is_held(question, &revision) {
                continue;
            }
            for member in [Some(revision), Some(choice), between].into_iter().flatten() {
                if chosen.len() < MOST_RECALLED && !has(&chosen, member.exchange.key) {
                    chosen.push(member);
                }
            }
        }
        Ok(chosen)
    }

    fn revision_of(&mut self, question: &Question, decision: &Choice) -> Result<Option<Choice>> {
        if decision.exchange.pin.is_some() {
            return Ok(None);
        }
        let quoted =
            passage(question, &decision.exchange.entries, &decision.revises, RECALL_ROOM / 2);
        let mut subject = Subject::of(question, decision.verdict, &quoted);
        let evidence = subject
            .terms
            .iter()
            .map(|term| self.evidence(term, FEW_POSTINGS))
            .collect::<Result<Vec<_>>>()?;
        let mut shortlist = subject.shortlist(
            decision.exchange.key,
            &evidence,
            self.index.exchanges(&self.projects),
        );
        shortlist.truncate(MOST_READ_FOR_REVISION);
        for key in shortlist {
            if let Some(exchange) = self.reader.read(key)?
                && let Some(revises) = subject.revised_in(&exchange.entries)
            {
                return Ok(Some(Choice { exchange, verdict: Verdict::default(), revises }));
            }
        }
        Ok(None)
    }
}
