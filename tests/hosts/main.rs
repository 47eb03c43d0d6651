//! Tests against the real clients, which need Node.js 22, npm and Chromium:
//!
//!     cargo test --test hosts -- --ignored
//!
//! Each client is installed under `target/`, and gets a scratch HOME, a dummy key and a scripted
//! model on loopback.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod ask;
mod blocking;
mod browser;
mod delivery;
mod dialogs;
mod doctor;
mod every_agent;
mod handover;
mod headless;
mod installing;
mod instructions;
mod interactive;
mod mcp;
mod model;
mod outcomes;
mod own_memory;
mod plugin;
mod protocols;
mod quirks;
mod rig;
mod subagents;
