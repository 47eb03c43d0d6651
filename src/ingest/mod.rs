//! Puts each message in the log exactly once. It may come in a hook's payload, in a transcript
//! record, or in both, in either order.
//!
//! `docs/architecture.md` follows one turn through these files.

mod actions;
mod activity;
mod bookmarks;
mod catch_up;
mod commands;
mod confirmation;
mod forks;
mod hidden_words;
mod import;
mod intake;
mod ledger;
mod live_records;
mod lookup;
mod message;
mod open_sessions;
mod purge;
mod reasoning;
mod record;
mod recorder;
mod repeats;
mod session;
mod spool;
mod transcript;
mod work;

pub use self::actions::WaitingAction;
pub use self::activity::quotes_of;
pub use self::catch_up::{Pass, catch_up};
pub use self::confirmation::{Sign, settle_prompts};
pub use self::import::{ImportOptions, ImportTally, Importable, import};
pub use self::intake::Source;
pub use self::live_records::Start;
pub use self::message::{PayloadMessage, Provenance};
pub use self::open_sessions::catch_up_all;
pub use self::purge::purge_state;
pub use self::reasoning::as_said;
pub use self::record::{Event, Outcome, Record, TextChange};
pub use self::recorder::Recorder;
pub use self::repeats::is_same_call;
pub use self::session::{
    Progress, SessionState, Whereabouts, load_session, save_session, transcript_of,
};
pub use self::spool::log_spooled;
pub use self::transcript::{
    Cursor, Formats, LINE_LIMIT_MIB, Line, Position, Transcript, TranscriptFile, TranscriptFormat,
};
