mod config;
#[cfg(unix)]
pub mod faults;
mod formats;
#[cfg(unix)]
mod limits;
