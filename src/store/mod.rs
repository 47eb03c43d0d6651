//! The data home and the profile files: their formats, and safe ways to change them.
//!
//! Functions that read take a [`Home`]. Functions that change it take a [`Lock`].

pub mod carried;
pub mod checkpoints;
pub mod config;
pub mod conflicts;
mod disk;
mod encoding;
pub mod forgotten;
mod home;
mod inbox;
pub mod index;
mod listings;
mod lock;
pub mod log;
pub mod marks;
pub mod merge;
pub mod pins;
pub mod profile;
pub mod project;
pub mod remotes;
pub mod state;
pub mod sync;
mod table;
mod versions;

pub use disk::{Disk, Planned};
pub use encoding::decode;
pub use home::Home;
pub use inbox::Inbox;
pub use listings::Listings;
pub use lock::{Busy, Lock};
pub use versions::{FileVersion, file_version, has_changed_since};
