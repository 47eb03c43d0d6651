//! `ask`: plays the host's part for one headless turn, through the same code as the hooks.

use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::app::App;
use super::{hook, terminal};
use crate::environment::{ASK_VARIABLE, Environment};
use crate::host::input::STDIN_LIMIT_MIB;
use crate::host::settings::SEARCH_RULE;
use crate::host::{self, Hook, Host, Payload, headless};
use crate::store::{self, state};

/// The client may read its working folder, which is the data home, without any rule.
const ALLOWED_TOOLS: [&str; 2] = ["Edit(./identity/USER.md)", SEARCH_RULE];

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
        let mut env = Environment::read()?;
        (env.claude_project, env.folder) = (None, env.data_home.clone());
        let app = App::new(env, false);
        // The folder must exist to be the project and to be worked in, even where nothing is recorded.
        app.home.ensure()?;
        let session = headless::new_session_id();
        let call = |app: &App, hook, fill: &dyn Fn(&mut Payload)| {
            let mut payload = Payload::of_session(session.clone());
            fill(&mut payload);
            let output = hook::Call::new(app, Host::HEADLESS, hook, payload).run();
            output.notices.iter().for_each(|notice| terminal::note(notice.trim_start_matches("klaus-hook: ")));
            output.context
        };

        let context = call(&app, Hook::UserPromptSubmit, &|payload| payload.prompt = Some(message.clone()));
        let reply = self.run_claude(&app, &session, &message, &context);
        let transcript = host::find_transcript(&app.env.claude_config, &session);
        call(&App::new(app.env.later(), false), Hook::Stop, &|payload| {
            (payload.transcript, payload.reply) = (transcript.clone(), reply.as_ref().ok().cloned());
        });
        let kept =
            if app.env.disabled || app.config.privacy_unreadable { "" } else { ". Your message is in today's log" };
        let reply = reply.map_err(|error| anyhow::anyhow!("{error:#}{kept}"))?;
        if self.json {
            terminal::print_json(&json!({ "reply": reply, "session": session }))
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
            message = store::decode(bytes).trim_end().to_owned();
        }
        if message.trim().is_empty() {
            bail!("there is no message; give it as an argument or on stdin");
        }
        Ok(message)
    }

    fn run_claude(&self, app: &App, session: &str, message: &str, context: &str) -> Result<String> {
        let claude = app
            .env
            .find_program("claude")
            .context("`claude` is not on PATH; install it with: npm install -g @anthropic-ai/claude-code")?;
        let system_prompt = state::handover_file(&app.env.temp_folder, context)?;
        headless::run(&headless::Request {
            claude: &claude,
            folder: &app.home.root,
            session,
            message,
            system_prompt_file: system_prompt.path(),
            allowed_tools: &ALLOWED_TOOLS,
            variable: (ASK_VARIABLE, "1"),
            model: self.model.as_deref(),
            timeout: Duration::from_secs(self.timeout),
        })
    }
}
