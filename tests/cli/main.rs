//! Tests of the real binary that need nothing but Rust.

#[path = "../support/mod.rs"]
mod support;

mod adapters;
mod agents_reports;
#[cfg(unix)]
mod ask;
mod blocked;
#[cfg(unix)]
mod branches;
mod channels;
mod checkpoints;
#[cfg(unix)]
mod clones;
mod command_line;
mod commands;
mod config;
#[cfg(unix)]
mod conflicts;
mod context;
mod decisions;
#[cfg(unix)]
mod digests;
mod doctor;
mod exactly_once;
#[cfg(unix)]
mod faults;
mod first_minutes;
mod forget;
#[cfg(unix)]
mod forget_previews;
mod formats;
#[cfg(unix)]
mod handover;
mod hooks;
mod hooks_and_import;
mod host_history;
mod host_setup;
mod import;
mod index;
mod install;
#[cfg(unix)]
mod limits;
mod manual;
mod mayhem;
mod mcp;
mod meaning;
mod migration;
mod mutations;
mod muting;
mod pins;
mod pointers;
mod privacy;
mod profiles;
#[cfg(unix)]
mod projects;
mod recall;
mod recall_outcomes;
mod recall_quality;
mod redaction;
#[cfg(unix)]
mod released_home;
mod search;
#[cfg(unix)]
mod secret_paths;
mod send_once;
mod sessions;
mod starting;
mod stats;
mod subagents;
#[cfg(unix)]
mod sync;
#[cfg(unix)]
mod sync_damage;
#[cfg(unix)]
mod sync_deletions;
#[cfg(unix)]
mod sync_encryption;
#[cfg(unix)]
mod sync_forgetting;
#[cfg(unix)]
mod sync_model;
mod team;
mod trace;
mod viewer;
#[cfg(unix)]
mod why;

#[cfg(windows)]
mod windows;
