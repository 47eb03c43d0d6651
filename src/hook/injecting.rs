//! The steps of a call that give the model its context.

use jiff::civil::DateTime;

use super::call::Answer;
use super::logging::Logged;
use super::notices::Notices;
use super::{RunningHook, checkpointing};
use crate::context::{self, Audience, Briefing, Delivery, Recaller};
use crate::home::{Inject, Lock};
use crate::ingest::{PayloadMessage, SessionState};
use crate::recall::{self, Knowledge};
use crate::search::{self, IndexBudget, Rescan};
use crate::text::SlashCommand;
use crate::trace::OrTrace;

pub fn at_start(
    occasion: &RunningHook,
    lock: Option<&Lock>,
    session: &mut SessionState,
    logged: &Logged,
    notices: &mut Notices,
) -> String {
    let progress = &mut session.progress;
    progress.live.start_session(
        occasion.call.start,
        progress.cursor.mark.offset,
        occasion.home.now(),
    );
    (session.has_prompt_rescanned, session.has_stop_rescanned) = (false, false);
    let audience = audience(occasion, session, logged);
    let briefing = brief(occasion, lock, session, audience, None, notices);
    notices.tell_sources(&briefing);
    session.progress.live.delivered_at_start(&briefing.context.text);
    briefing.context.text
}

/// Restores the context once for each compaction. The transcript may be too slow to show that this
/// was done, so the session remembers it.
pub fn in_mid_turn(
    occasion: &RunningHook,
    lock: Option<&Lock>,
    session: &mut SessionState,
    logged: &Logged,
    notices: &mut Notices,
) -> String {
    let branch = &session.progress.live;
    let is_lost = branch.was_compacted() && branch.held().today().is_none();
    if !is_lost || session.restored_for == branch.started_at() {
        return String::new();
    }
    session.restored_for = branch.started_at();
    let audience = audience(occasion, session, logged);
    brief(occasion, lock, session, audience, None, notices).context.text
}

pub fn with_prompt(
    occasion: &RunningHook,
    lock: Option<&Lock>,
    session: &mut SessionState,
    prompt: Option<&PayloadMessage>,
    logged: &Logged,
    notices: &mut Notices,
) -> Answer {
    let RunningHook { home, ref place, .. } = *occasion;
    let mut audience = audience(occasion, session, logged);
    let text = prompt.map_or("", |prompt| &prompt.text);
    let command = SlashCommand::parse(text);
    if let Some(SlashCommand::Recall(query)) = command {
        audience.searched =
            Some(context::search_for_model(home, lock, query, place, &mut notices.problems));
    }
    let recalls = home.config.recall && command.is_none() && !text.is_empty();
    let is_first = recalls && !std::mem::replace(&mut session.has_prompt_rescanned, true);
    let budget = IndexBudget {
        rescan: if is_first { Rescan::Newest } else { Rescan::None },
        written_days: logged.days.clone(),
        stop_at: Some(logged.entry.unwrap_or_default()),
        ..IndexBudget::BEFORE_PROMPT
    };
    let mut recall = |knowledge: &Knowledge| {
        let ask =
            |index: &_| recall::find(home, index, text, &place.project.scope, knowledge, false);
        search::with_index(home, lock, &budget, ask).or_trace().unwrap_or_default()
    };
    let briefing = brief(
        occasion,
        lock,
        session,
        audience,
        if recalls { Some(&mut recall) } else { None },
        notices,
    );
    notices.tell_recalled(&briefing.recollection.exchanges);
    Answer {
        context: briefing.context.text,
        beside_prompt: briefing.beside_prompt,
        ..Answer::default()
    }
}

/// Works out what the model already has.
fn audience<'a>(
    occasion: &RunningHook<'a>,
    session: &SessionState,
    logged: &Logged,
) -> Audience<'a> {
    let RunningHook { home, call, ref place, .. } = *occasion;
    let mut audience = Audience {
        session: Some(occasion.session),
        prompt: logged.entry,
        cleared: session.cleared.clone(),
        loaded_files: (call.loaded_files)(&place.start),
        ..Audience::new(call.delivery)
    };
    match call.delivery {
        Delivery::Conversation(_) => {
            let branch = &session.progress.live;
            if home.config.inject == Inject::Once && !logged.is_behind {
                audience.held = branch.held();
            }
            audience.has_own_since = branch.started_at().map_or(DateTime::MIN, |at| home.local(at));
            audience.restored =
                branch.was_compacted().then(|| checkpointing::current(occasion, &session.progress));
        }
        Delivery::SystemPrompt { .. } => {
            audience.has_own_since = call.compacted_at.map_or(DateTime::MIN, |at| home.local(at));
            call.earlier_injections
                .iter()
                .for_each(|injection| audience.held.receive_injection(injection));
        }
    }
    audience
}

fn brief(
    occasion: &RunningHook,
    lock: Option<&Lock>,
    session: &mut SessionState,
    audience: Audience,
    recall: Option<Recaller>,
    notices: &mut Notices,
) -> Briefing {
    let mut briefing = context::brief(
        occasion.home,
        lock,
        &occasion.place,
        audience,
        &mut session.folders,
        recall,
    );
    notices.problems.append(&mut briefing.problems);
    briefing
}
