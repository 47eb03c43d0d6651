//! The steps that several commands share: the hooks, `ask`, `import`, `context` and `forget`.

mod books;
mod briefing;
mod finder;
mod pinning;
mod recorder;
mod session;
mod shortcut;
mod spool;

pub use books::{Books, pending_of};
pub use briefing::{Audience, Briefing, brief, pins_for};
pub use finder::{Found, Scan, find};
pub use pinning::{Wanted, pin_all};
pub use recorder::{Heard, Recorder, new_entry};
pub use session::{Progress, Session};
pub use spool::log_spooled;
