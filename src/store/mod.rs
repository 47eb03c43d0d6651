//! The data home and the profile files: their formats, and safe ways to change them.

pub mod checkpoints;
pub mod config;
mod disk;
mod encoding;
pub mod forgotten;
mod home;
mod listings;
mod lock;
pub mod log;
pub mod pins;
pub mod profile;
pub mod project;
pub mod state;

pub use disk::Disk;
pub use encoding::decode;
pub use home::Home;
pub use listings::Listings;
pub use lock::Lock;
