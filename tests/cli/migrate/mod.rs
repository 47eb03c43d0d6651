#[cfg(unix)]
pub mod released_home;
mod version_1;
