//! Memory for coding agents in plain markdown.
//!
//! The exit code is 0 or 1 and never 2, which would make the host discard the prompt or loop the
//! model.

mod checkpoints;
mod cli;
mod context;
mod doctor;
#[cfg_attr(not(feature = "semantic"), path = "encoder/absent.rs")]
mod encoder;
mod forget;
mod git;
mod home;
mod hook;
mod hosts;
mod id;
mod identity;
mod ingest;
mod list;
mod log;
mod mcp;
mod merge;
mod migrate;
mod opening;
mod pins;
mod platform;
mod projects;
mod recall;
mod redact;
mod search;
mod sessions;
mod stats;
mod sync;
mod team;
mod text;
mod trace;
mod viewer;
mod why;

use std::io::{self, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    fail_plainly_on_panic();
    platform::survive_file_size_limit();
    match cli::run(std::env::args_os().collect()) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            cli::report(&error);
            ExitCode::FAILURE
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Gives the place but not the panic's message, which can quote the text being handled.
fn fail_plainly_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map_or_else(String::new, |place| format!(" at {place}"));
        let _ = writeln!(io::stderr(), "klaus-hook: internal error{place}; please report it");
        std::process::exit(1);
    }));
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "ends its process; the next test runs it as a child"]
    fn panics() {
        super::fail_plainly_on_panic();
        panic!("private words");
    }

    #[test]
    fn a_panic_is_one_line_and_exit_1() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.args(["--ignored", "--exact", "tests::panics"]).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), stderr.lines().count()), (Some(1), 1));
        assert!(stderr.contains("internal error at") && !stderr.contains("private"), "{stderr}");
    }
}
