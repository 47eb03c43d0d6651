//! `mcp` and `view`

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::terminal::{self, Steps, say};
use crate::mcp::Server;
use crate::viewer::Viewer;

/// Serve this project's memory to a model, as MCP tools on stdio
#[derive(clap::Args)]
#[command(after_help = "An agent starts this itself. Example:\n  klaus-hook install --mcp")]
pub struct Mcp {
    #[command(flatten)]
    projects: super::Projects,
}

impl Mcp {
    pub fn run(self) -> Result<()> {
        if std::io::stdin().is_terminal() {
            bail!(
                "this is a server for an agent to start; `klaus-hook install --mcp` registers it"
            );
        }
        let home = super::open(false)?;
        let folder: PathBuf = self.projects.place(&home)?.start;
        Server { folder, reaches_all_projects: self.projects.all }.run()
    }
}

/// Browse, search and tidy the memory in your browser
#[derive(clap::Args)]
#[command(
    after_help = "It runs until you press Ctrl-C. Example:\n  klaus-hook view --port 7070 --no-open"
)]
pub struct View {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
}

impl View {
    pub fn run(self) -> Result<()> {
        let home = super::open(false)?;
        let viewer = Viewer::bind(self.port.unwrap_or(0))?;
        let steps = Steps::default();
        viewer.prepare(&home, &|left| steps.show_indexing(left));
        drop(steps);
        say!("{}", viewer.address())?;
        terminal::note("anyone with this address can read your memory; Ctrl-C stops the viewer");
        if !self.no_open && open::that_detached(viewer.address()).is_err() {
            terminal::note("no browser could be started, so open the address yourself");
        }
        viewer.run()
    }
}
