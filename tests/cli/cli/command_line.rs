//! The habits of a good command line.

use crate::support::*;

#[test]
fn every_command_has_help_completions_and_a_place_in_the_man_page() {
    let sandbox = Sandbox::new();
    let help = sandbox.ok(&["--help"]);
    has(
        &help,
        &["Every day:\n  search", "Setting up:", "Called by agents:", "Options:", "Examples:"],
    );
    let listed =
        help.split("Options:").next().unwrap().lines().filter_map(|line| line.strip_prefix("  "));
    let names: Vec<_> = listed.map(|line| line.split_whitespace().next().unwrap()).collect();
    let (man, completions) = (
        sandbox.ok(&["man"]),
        ["bash", "zsh", "fish"].map(|shell| sandbox.ok(&["completions", shell])),
    );
    assert_eq!(man.matches("\n.SH ").count() - ["NAME", "SYNOPSIS", "EXTRA"].len(), names.len());
    for name in names {
        assert!(
            sandbox.ok(&[name, "--help"]).contains("Example")
                || ["init", "version"].contains(&name),
            "{name}"
        );
        has(&man, &[".TH klaus-hook", &format!(".SH {}\n", name.to_uppercase())]);
        completions.iter().for_each(|script| has(script, &[name]));
    }
    has(&man, &["trust\\-memory"]);
    assert_eq!(sandbox.ok(&["version"]), format!("klaus-hook {}\n", env!("CARGO_PKG_VERSION")));
    assert_eq!(sandbox.ok(&["version"]), sandbox.ok(&["--version"]));
}

#[cfg(unix)]
#[test]
fn colour_is_for_terminals_and_stored_text_cannot_command_one() {
    let mut sandbox = Sandbox::new();
    sandbox.prompt("s", "[!important] the Café \u{1b}]0;title\u{7}");
    let on_terminal = |sandbox: &Sandbox, arguments: &[&str]| {
        terminal::Terminal::open(sandbox, &sandbox.binary, arguments).finish()
    };
    has(&on_terminal(&sandbox, &["search", "cafe"]), &["the \u{1b}[1m\u{1b}[33mCafé\u{1b}[0m"]);
    lacks(&sandbox.ok(&["search", "cafe"]), &["\u{1b}"]);
    sandbox.set("NO_COLOR", "1");
    for arguments in [
        &["search", "cafe"][..],
        &["show"],
        &["pins"],
        &["context"],
        &["forget", "--matching", "title"],
    ] {
        lacks(&on_terminal(&sandbox, arguments), &["\u{1b}"]);
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_end() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "[!important] word");
    for arguments in [
        &["show"][..],
        &["search", "word"],
        &["pins", "--json"],
        &["context"],
        &["man"],
        &["completions", "bash"],
        &["--help"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(finish(start(sandbox.command(arguments).stdout(writer), "")).ok().stderr, "");
    }
}
