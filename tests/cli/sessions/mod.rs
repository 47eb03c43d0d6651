#[cfg(unix)]
mod branches;
#[cfg(unix)]
pub mod digests;
#[cfg(unix)]
mod handover;
mod lists;
