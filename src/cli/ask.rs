//! `ask`: plays the host's part for one headless turn, through the same code as the hooks.

use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::stdin::STDIN_LIMIT_MIB;
use super::terminal;
use crate::home::{Environment, Home};
use crate::hook::{self, Hook};
use crate::hosts::claude_code::headless::HeadlessTurn;
use crate::opening;
use crate::text;

/// Ask Klaus one thing, with the memory of every project
///
/// Runs `claude -p` in the data home, prints the reply, and logs the exchange.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook ask 'What did I work on yesterday?'\n  klaus-hook ask --json --timeout 60 < message.txt"
)]
pub struct Ask {
    /// What to say [default: stdin]
    message: Vec<String>,
    /// The model, as `claude --model` takes it
    #[arg(long)]
    model: Option<String>,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Print the reply and its session as a JSON object
    #[arg(long)]
    json: bool,
}

impl Ask {
    pub fn run(self) -> Result<()> {
        let message = self.message()?;
        let home = opening::for_hook(Environment::read()?, false);
        // The folder must exist to be the project and to be worked in, even where nothing is
        // recorded.
        home.ensure_created()?;
        let turn = HeadlessTurn::new(self.model, Duration::from_secs(self.timeout));
        let call = |home: &Home, hook, message| {
            let answer =
                hook::answer(home, turn.call(&home.env, hook, message), crate::hosts::format_of);
            for notice in answer.notices.iter() {
                terminal::note(notice.trim_start_matches("klaus-hook: "));
            }
            answer.context
        };

        let context = call(&home, Hook::UserPromptSubmit, Some(message.clone()));
        let reply = turn.run(&home.env, &message, &context);
        call(&Home::open(home.env.later(), false), Hook::Stop, reply.as_ref().ok().cloned());
        let is_logged = !home.env.disabled && !home.config.privacy_unreadable;
        let kept = if is_logged { ". Your message is in today's log" } else { "" };
        let reply = reply.map_err(|error| anyhow::anyhow!("{error:#}{kept}"))?;
        if self.json {
            terminal::print_json(&json!({ "reply": reply, "session": turn.session }))
        } else {
            terminal::print_stored(&(reply + "\n"))
        }
    }

    fn message(&self) -> Result<String> {
        let mut message = self.message.join(" ");
        if (self.message.is_empty() || message == "-") && !io::stdin().is_terminal() {
            let mut bytes = Vec::new();
            io::stdin()
                .take((STDIN_LIMIT_MIB << 20) as u64 + 1)
                .read_to_end(&mut bytes)
                .context("cannot read stdin")?;
            if bytes.len() > STDIN_LIMIT_MIB << 20 {
                bail!("stdin is over the limit of {STDIN_LIMIT_MIB} MiB; send a shorter message");
            }
            message = text::with_unix_line_ends(&text::decode(&bytes)).trim_end().to_owned();
        }
        if message.trim().is_empty() {
            bail!("there is no message; give it as an argument or on stdin");
        }
        Ok(message)
    }
}
