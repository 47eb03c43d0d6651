//! One file for each hook, and the steps that they share. A step that fails is reported, and the
//! others still run.
//!
//! Each hook writes first, under the lock, and reads for the model only after it has let go.

mod after_tool;
mod briefing;
mod call;
mod checkpoint_steps;
mod cleared_sessions;
mod log_steps;
mod notices;
mod off_record;
mod old_sessions;
mod pre_compact;
mod running_hook;
mod session_end;
mod session_start;
mod stop;
mod subagent_start;
mod user_prompt_submit;

pub use self::call::{Answer, Call, Hook};
use self::running_hook::RunningHook;
use crate::home::{Home, state};
use crate::ingest::Formats;
use crate::trace::trace;

pub fn answer(home: &Home, call: Call, formats: Formats) -> Answer {
    let hook = RunningHook::new(home, call);
    if !home.env.disabled {
        hook.settle_prompts(formats);
    }
    let answer = match hook.call.hook {
        Hook::SessionStart => session_start::run(hook),
        Hook::UserPromptSubmit => user_prompt_submit::run(hook),
        Hook::AfterTool => after_tool::run(hook),
        Hook::SubagentStart | Hook::SubagentCompacted => subagent_start::run(hook),
        Hook::Stop => stop::run(hook),
        Hook::PreCompact => pre_compact::run(hook),
        Hook::SessionEnd => session_end::run(hook),
    };
    trace!("done, with {} bytes of context", answer.context.len());
    answer
}

/// Keeps the error of a hook that could not even read its input, for `doctor`.
pub fn note_error(home: &Home, hook: Hook, error: &anyhow::Error) {
    if home.state().exists() {
        state::log_error(
            home,
            home.now(),
            hook.subcommand(),
            &home.filter.apply(format!("{error:#}")),
        );
    }
}
