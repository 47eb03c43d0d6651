//! Two more fronts on the engine, beside the command line. Neither runs, or is even started, in a
//! hook.

pub mod mcp;
pub mod web;

use anyhow::Result;
use tokio::runtime::{Builder, Runtime};

/// The engine blocks, so its calls run beside the one thread that talks. A few at a time bound the
/// memory.
fn runtime() -> Result<Runtime> {
    Ok(Builder::new_current_thread().max_blocking_threads(4).enable_all().build()?)
}
