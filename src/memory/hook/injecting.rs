//! The steps of a call that give the model its context.

use jiff::civil::DateTime;

use super::logging::Logged;
use super::notices::Notices;
use super::{Answer, Occasion, checkpointing};
use crate::memory::brief::{Audience, Recaller};
use crate::memory::index::{Effort, Sweep};
use crate::memory::recall::Knowledge;
use crate::memory::record::PayloadMessage;
use crate::memory::session::Session;
use crate::memory::{Briefing, Writer};
use crate::model::{Delivery, Inject, SlashCommand};
use crate::trace::OrTrace;

pub fn at_start(
    occasion: &Occasion,
    writer: Option<&Writer>,
    session: &mut Session,
    logged: &Logged,
    notices: &mut Notices,
) -> String {
    let progress = &mut session.progress;
    progress.branch.start_session(
        occasion.call.start,
        progress.cursor.mark.offset,
        occasion.memory.now(),
    );
    (session.has_prompt_swept, session.has_stop_swept) = (false, false);
    let audience = audience(occasion, session, logged);
    let briefing = brief(occasion, writer, session, audience, None, notices);
    notices.tell_sources(&briefing);
    session.progress.branch.delivered_at_start(&briefing.context.text);
    briefing.context.text
}

/// Restores the context once for each compaction. The transcript may be too slow to show that this
/// was done, so the session remembers it.
pub fn in_mid_turn(
    occasion: &Occasion,
    writer: Option<&Writer>,
    session: &mut Session,
    logged: &Logged,
    notices: &mut Notices,
) -> String {
    let branch = &session.progress.branch;
    let is_lost = branch.was_compacted() && branch.held().today().is_none();
    if !is_lost || session.restored_for == branch.started_at() {
        return String::new();
    }
    session.restored_for = branch.started_at();
    let audience = audience(occasion, session, logged);
    brief(occasion, writer, session, audience, None, notices).context.text
}

pub fn with_prompt(
    occasion: &Occasion,
    writer: Option<&Writer>,
    session: &mut Session,
    prompt: Option<&PayloadMessage>,
    logged: &Logged,
    notices: &mut Notices,
) -> Answer {
    let Occasion { memory, ref place, .. } = *occasion;
    let mut audience = audience(occasion, session, logged);
    let text = prompt.map_or("", |prompt| &prompt.text);
    let command = SlashCommand::parse(text);
    if let Some(SlashCommand::Recall(query)) = command {
        audience.searched =
            Some(memory.search_for_model(writer, query, place, &mut notices.problems));
    }
    let recalls = memory.config.recall && command.is_none() && !text.is_empty();
    let is_first = recalls && !std::mem::replace(&mut session.has_prompt_swept, true);
    let effort = Effort {
        sweep: if is_first { Sweep::Newest } else { Sweep::None },
        written_days: logged.days.clone(),
        stop_at: Some(logged.entry.unwrap_or_default()),
        ..Effort::BEFORE_PROMPT
    };
    let mut recall = |knowledge: &Knowledge| {
        let ask = |index: &_| memory.recall(index, text, &place.project.scope, knowledge, false);
        memory.with_index(writer, &effort, ask).or_trace().unwrap_or_default()
    };
    let briefing = brief(
        occasion,
        writer,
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
fn audience<'a>(occasion: &Occasion<'a>, session: &Session, logged: &Logged) -> Audience<'a> {
    let Occasion { memory, call, ref place, .. } = *occasion;
    let mut audience = Audience {
        session: Some(occasion.session),
        prompt: logged.entry,
        cleared: session.cleared.clone(),
        loaded_files: (call.loaded_files)(&place.start),
        ..Audience::new(call.delivery)
    };
    match call.delivery {
        Delivery::Conversation(_) => {
            let branch = &session.progress.branch;
            if memory.config.inject == Inject::Once && !logged.is_behind {
                audience.held = branch.held();
            }
            audience.has_own_since =
                branch.started_at().map_or(DateTime::MIN, |at| memory.local(at));
            audience.restored =
                branch.was_compacted().then(|| checkpointing::current(occasion, &session.progress));
        }
        Delivery::SystemPrompt { .. } => {
            audience.has_own_since = call.compacted_at.map_or(DateTime::MIN, |at| memory.local(at));
            call.earlier_injections
                .iter()
                .for_each(|injection| audience.held.receive_injection(injection));
        }
    }
    audience
}

fn brief(
    occasion: &Occasion,
    writer: Option<&Writer>,
    session: &mut Session,
    audience: Audience,
    recall: Option<Recaller>,
    notices: &mut Notices,
) -> Briefing {
    let mut briefing =
        occasion.memory.brief(writer, &occasion.place, audience, &mut session.listings, recall);
    notices.problems.append(&mut briefing.problems);
    briefing
}
