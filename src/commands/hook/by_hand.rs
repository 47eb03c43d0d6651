//! `pre-compact` typed at a terminal: a dry run on this project's newest session.

use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;

use super::call::Call;
use crate::commands::app::App;
use crate::commands::memory::Session;
use crate::commands::terminal::{self, BOLD, paint, say};
use crate::environment::Environment;
use crate::host::{self, Hook, Host, Payload};
use crate::model::Mark;
use crate::store::log;
use crate::store::project::Place;

pub fn preview(env: Environment, mut payload: Payload) -> Result<()> {
    let app = App::new(env, true);
    let place = app.place(payload.folder.as_deref());
    if app.env.disabled || place.is_excluded(&app.config) {
        return Ok(());
    }
    let Some((session, transcript, day)) = newest_session(&app, &place)? else {
        return Ok(say!("There is no session in {} yet, so there is no checkpoint to show.", place.project.name)?);
    };
    (payload.session, payload.transcript) = (Some(session), transcript);
    let output = Call { last_active: day, ..Call::new(&app, Host::BY_HAND, Hook::PreCompact, payload) }.run();
    terminal::print_plan(&app.home.disk)?;
    say!("{}\n{}", paint(BOLD, "Would print"), terminal::harmless(&output.context))?;
    Ok(say!("This was a dry run, and nothing was written.")?)
}

/// The session, its transcript if that is still there, and the last day on which it spoke.
fn newest_session(app: &App, place: &Place) -> Result<Option<(String, Option<PathBuf>, Date)>> {
    for day in log::days(&app.home).into_iter().rev() {
        let mut newest = None;
        log::read(&app.home.log(day), Mark::default(), |section| {
            section.each_entry(|parsed| {
                if let Some(session) =
                    parsed.entry.session().filter(|_| parsed.entry.project() == Some(&place.project.name))
                {
                    newest = Some(session.to_owned());
                }
            });
        })?;
        if let Some(session) = newest {
            let transcript = Session::load(&app.home, &session)
                .transcript
                .or_else(|| host::find_transcript(&app.env.claude_config, &session));
            return Ok(Some((session, transcript, day)));
        }
    }
    // The hooks have not run here yet.
    let transcript = host::newest_transcript(&app.env.claude_config, &place.start);
    Ok(transcript.and_then(|path| Some((path.file_stem()?.to_str()?.to_owned(), Some(path), app.today()))))
}
