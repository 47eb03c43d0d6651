//! Tests of the real binary that need nothing but Rust and git. Each folder is named for the part of `src` that it tests.

#[path = "../support/mod.rs"]
mod support;

mod cli;
mod context;
mod doctor;
mod forget;
mod home;
mod hook;
mod hosts;
mod ingest;
mod mcp;
mod migrate;
mod pins;
mod projects;
mod recall;
mod redact;
mod search;
mod sessions;
mod stats;
mod sync;
mod team;
mod viewer;
#[cfg(unix)]
mod why;

#[cfg(windows)]
mod windows;
