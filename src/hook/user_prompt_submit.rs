//! `user-prompt-submit`: logs the prompt, and gives the model what it lacks and what the prompt
//! recalls.

use super::running_hook::RunningHook;
use super::{Answer, off_record};
use crate::context::{self, Audience, Recaller};
use crate::home::Home;
use crate::ingest::PayloadMessage;
use crate::recall::{self, Knowledge};
use crate::search::{self, IndexBudget, Rescan};
use crate::text::SlashCommand;
use crate::trace::OrTrace;
use crate::{sessions, sync};

pub fn run(mut hook: RunningHook) -> Answer {
    if hook.is_off_record() {
        return off_record::mark_prompt(&hook);
    }
    let lock = hook.lock_and_load();
    let rescan = rescan_once_a_session(&mut hook);
    let is_first_subject = note_first_subject(&mut hook);
    match lock {
        Some(lock) => {
            hook.log(&lock, |log| {
                log.catch_up()?;
                log.settle_actions()?;
                log.take_message()
            });
            hook.save(lock);
        }
        None => hook.go_on_unlogged(),
    }
    // For a host with no hook at a session's start, this stands in for that.
    let starts_sync = hook.is_first_call && sync::is_automatic(hook.home);
    let answer = if hook.gets_context() {
        context(&mut hook, rescan, is_first_subject)
    } else {
        Answer::default()
    };
    hook.tell(Answer { starts_sync, ..answer })
}

/// The prompt, unless it is a command of ours or recall is off.
fn question<'a>(home: &Home, message: Option<&'a PayloadMessage>) -> Option<&'a str> {
    let text = &message?.text;
    (home.config.recall && !text.is_empty() && SlashCommand::parse(text).is_none()).then_some(text)
}

/// The first prompt that could recall something also looks for logs that were edited by hand.
fn rescan_once_a_session(hook: &mut RunningHook) -> Rescan {
    if hook.state.has_prompt_rescanned || question(hook.home, hook.message.as_ref()).is_none() {
        return Rescan::None;
    }
    hook.state.has_prompt_rescanned = true;
    Rescan::Newest
}

/// Returns whether this prompt is the session's first that has a subject.
fn note_first_subject(hook: &mut RunningHook) -> bool {
    let prompt = question(hook.home, hook.message.as_ref());
    let is_first = !hook.state.has_had_subject && prompt.and_then(sessions::subject_of).is_some();
    hook.state.has_had_subject |= is_first;
    is_first
}

fn context(hook: &mut RunningHook, rescan: Rescan, is_first_subject: bool) -> Answer {
    let home = hook.home;
    let message = hook.message.take();
    let searched = match message.as_ref().and_then(|message| SlashCommand::parse(&message.text)) {
        Some(SlashCommand::Recall(query)) => {
            Some(context::search_for_model(home, query, &hook.place, &mut hook.notices.problems))
        }
        Some(SlashCommand::Pin(_)) | None => None,
    };
    let budget = IndexBudget {
        rescan,
        written_days: hook.logged.days.clone(),
        stop_at: Some(hook.logged.entry.unwrap_or_default()),
        ..IndexBudget::before_prompt()
    };
    let place = hook.place.clone();
    let mut recall = question(home, message.as_ref()).map(|prompt| {
        move |knowledge: &Knowledge| {
            let ask = |index: &_| recall::find(home, index, prompt, &place, knowledge, false);
            search::with_index(home, &budget, ask).or_trace().unwrap_or_default()
        }
    });
    let asked = message.as_ref().map(|message| &*message.text);
    let prompted = Audience { asked, is_first_subject, searched, ..Audience::default() };
    let briefing = hook.brief(prompted, recall.as_mut().map(|recall| recall as Recaller));
    hook.notices.tell_recalled(&briefing.recollection.exchanges);
    Answer {
        context: briefing.context.text,
        beside_prompt: briefing.beside_prompt,
        ..Answer::default()
    }
}
