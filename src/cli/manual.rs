//! `completions`, `man` and `version`, all made from the one definition of the command line.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, terminal};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  klaus-hook completions fish > ~/.config/fish/completions/klaus-hook.fish"
)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut Cli::command(),
            env!("CARGO_PKG_NAME"),
            &mut script,
        );
        terminal::print(script)
    }
}

/// One page with every command's options, since there is no page for each to refer to.
pub fn man() -> Result<()> {
    let command = Cli::command().disable_help_subcommand(true);
    let man = Man::new(command.clone());
    let mut page = Vec::new();
    for section in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_extra_section,
    ] {
        section(&man, &mut page)?;
    }
    for subcommand in command.get_subcommands() {
        let man = Man::new(subcommand.clone().disable_help_flag(true));
        let mut text = Vec::new();
        for section in [
            Man::render_synopsis_section,
            Man::render_description_section,
            Man::render_options_section,
        ] {
            section(&man, &mut text)?;
        }
        page.extend(format!(".SH {}\n", subcommand.get_name().to_uppercase()).bytes());
        page.extend(
            String::from_utf8(text)?
                .lines()
                .flat_map(|line| [if line.starts_with(".SH") { ".PP" } else { line }, "\n"])
                .flat_map(str::bytes),
        );
    }
    terminal::print(page)
}

pub fn version() -> Result<()> {
    terminal::print(Cli::command().render_version())
}
