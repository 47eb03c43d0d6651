//! The five hook subcommands.

mod by_hand;
mod call;
mod catch_up;
mod checkpointing;
mod injecting;
mod notices;
mod off_record;
mod recording;

use anyhow::{Result, anyhow};

pub use call::Call;

use super::app::App;
use super::terminal::{self, BOLD, paint, say};
use crate::environment::Environment;
use crate::host::{Hook, Host, Payload, input};
use crate::model::Id;
use crate::store::state;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum HostName {
    #[default]
    ClaudeCode,
    Pi,
}

#[derive(Default, clap::Args)]
#[command(after_help = r#"A hook reads its JSON on stdin. Example:
  echo '{"session_id":"demo","prompt":"hello"}' | klaus-hook user-prompt-submit --dry-run"#)]
pub struct Options {
    /// Show what would be printed and written, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The program that is calling
    #[arg(long, value_enum, default_value_t)]
    host: HostName,
}

impl Options {
    pub fn run(self, hook: Hook) -> Result<()> {
        let env = Environment::read()?;
        let parse = |json: String| Ok((Payload::parse(&json)?, Id::of(&json).and(hook.event())));
        let input = input::read_object(env.started).and_then(|json| json.map(parse).transpose());
        let input = match input {
            _ if env.inside_ask => return Ok(()),
            Ok(Some((payload, _))) if payload.from_subagent => return Ok(()),
            Ok(input)
                if hook == Hook::PreCompact && input.as_ref().is_none_or(|(payload, _)| payload.session.is_none()) =>
            {
                return by_hand::preview(env, input.map(|(payload, _)| payload).unwrap_or_default());
            }
            Ok(input) => input.ok_or_else(|| anyhow!("nothing came on stdin; {}", input::EXAMPLE)),
            Err(error) => Err(error),
        };
        let app = App::new(env, self.dry_run);
        let (payload, fingerprint) = match input {
            Ok(input) => input,
            Err(_) if app.env.disabled => return Ok(()),
            Err(error) => {
                if app.home.state().exists() {
                    state::log_error(
                        &app.home,
                        app.env.now.timestamp(),
                        hook.subcommand(),
                        &app.filter.apply(format!("{error:#}")),
                    );
                }
                return Err(error);
            }
        };
        let host = match self.host {
            HostName::Pi => Host::PI,
            HostName::ClaudeCode if app.env.claude_project.is_some() => Host::CLAUDE_CODE,
            HostName::ClaudeCode => Host::BY_HAND,
        };
        let fingerprint = (host == Host::CLAUDE_CODE).then_some(fingerprint);
        let printed = Call { fingerprint, ..Call::new(&app, host, hook, payload) }.run().render(hook);
        if !self.dry_run {
            return terminal::print(printed);
        }
        say!("{}", paint(BOLD, if printed.is_empty() { "Would print nothing" } else { "Would print" }))?;
        terminal::print(printed + "\n")?;
        terminal::print_plan(&app.home.disk)
    }
}
