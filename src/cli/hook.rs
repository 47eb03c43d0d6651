//! The hook subcommands.

use anyhow::{Result, anyhow};

use super::terminal::{self, BOLD, paint, say};
use super::{HostName, stdin};
use crate::home::{Environment, Home};
use crate::hook::{self, Call, Hook};
use crate::hosts::{self, Caller, EXAMPLE, Host, discovery};
use crate::trace::{OrTrace, trace};
use crate::{ingest, log, opening, projects};

#[derive(Default, clap::Args)]
#[command(after_help = r#"A hook reads its JSON on stdin. Example:
  echo '{"session_id":"demo","prompt":"hello"}' | klaus-hook user-prompt-submit --dry-run"#)]
pub struct Options {
    /// Show what would be printed and written, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The program that is calling [default: claude-code]
    #[arg(long, value_enum)]
    host: Option<HostName>,
}

impl Options {
    pub(super) fn for_host(host: Option<HostName>) -> Self {
        Self { host, ..Self::default() }
    }

    pub fn run(self, hook: Hook) -> Result<()> {
        let env = Environment::read()?;
        let payload = stdin::read_object(env.started);
        if env.inside_ask {
            return Ok(());
        }
        let json = payload.as_ref().ok().and_then(Option::as_deref).unwrap_or("{}");
        let host = match Caller::identify(self.host.map(|host| host.0), json, &env) {
            Caller::Host(host) => host,
            Caller::Foreign(foreign) => {
                trace!("{}", foreign.explanation());
                return terminal::print(foreign.render(hook, &env));
            }
        };
        let call = payload.and_then(|payload| match payload {
            Some(payload) => host.read_call(hook, &payload, &env),
            None if hook == Hook::PreCompact => host.read_call(hook, "{}", &env),
            None => Err(anyhow!("nothing came on stdin; {EXAMPLE}")),
        });
        match call {
            Ok(None) => Ok(()),
            Ok(Some(call)) if hook == Hook::PreCompact && call.session.is_none() => {
                preview(&Home::open(env, true), call)
            }
            Ok(Some(call)) => {
                answer(&opening::for_hook(env, self.dry_run), host, call, self.dry_run)
            }
            Err(_) if env.disabled => Ok(()),
            Err(error) => {
                hook::note_error(&Home::open(env, self.dry_run), hook, &error);
                Err(error)
            }
        }
    }
}

fn answer(home: &Home, host: &dyn Host, call: Call, dry_run: bool) -> Result<()> {
    let hook = call.hook;
    let answer = hook::answer(home, call, hosts::format_of);
    for warning in answer.unshown_warnings.iter() {
        terminal::note(warning);
    }
    let printed = host.render(hook, &answer);
    if answer.starts_sync {
        super::sync::start_unattended().or_trace();
    }
    if !dry_run {
        return terminal::print(printed);
    }
    say!(
        "{}",
        paint(BOLD, if printed.is_empty() { "Would print nothing" } else { "Would print" })
    )?;
    terminal::print(printed + "\n")?;
    terminal::print_plan(home.take_plan())
}

/// `pre-compact` typed at a terminal: a dry run on this project's newest session.
fn preview(home: &Home, call: Call) -> Result<()> {
    let place = projects::find(home, &call.project_folder);
    if home.is_off_record(&place) {
        return Ok(());
    }
    let histories = || hosts::ALL.into_iter().map(Host::history);
    let before_the_hooks = || {
        Some((
            histories().find_map(|history| history.newest_session(&home.env, &place.start))?,
            home.today(),
        ))
    };
    let Some((session, day)) = log::newest_session(home, &place)?.or_else(before_the_hooks) else {
        return Ok(say!(
            "There is no session in {} yet, so there is no checkpoint to show.",
            terminal::harmless(place.project.path())
        )?);
    };
    let remembered = ingest::transcript_of(home, &session).and_then(discovery::transcript_at);
    let transcript = remembered
        .or_else(|| histories().find_map(|history| history.transcript_of(&home.env, &session)));
    let call = Call {
        session: Some(session),
        transcript,
        last_active: Some(day),
        fingerprint: None,
        ..call
    };
    let answer = hook::answer(home, call, hosts::format_of);
    for warning in answer.unshown_warnings.iter() {
        terminal::note(warning);
    }
    terminal::print_plan(home.take_plan())?;
    say!("{}\n{}", paint(BOLD, "Would print"), terminal::harmless(&answer.context))?;
    Ok(say!("This was a dry run, and nothing was written.")?)
}
