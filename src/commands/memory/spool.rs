//! A hook that cannot get the lock, or cannot write the log, sets its payload's message aside. The next process that
//! holds the lock logs it, whichever session that is.

use anyhow::Result;

use super::{Heard, Recorder, Session};
use crate::commands::app::App;
use crate::store::state;

pub fn log_spooled(app: &App, has_time: impl Fn() -> bool) -> Result<()> {
    let home = &app.home;
    for (path, heard) in state::spooled::<Heard>(home).take_while(|_| has_time()) {
        let mut session = Session::load(home, &heard.session);
        let mut recorder = Recorder::open(app, &heard.session, &heard.project, &mut session.progress)?;
        recorder.hear(&mut session.progress, &heard)?;
        recorder.finish(&mut session.progress, true)?;
        session.untold_pins += recorder.new_pins.len();
        session.save(home, &heard.session)?;
        home.disk.remove(&path)?;
    }
    Ok(())
}
