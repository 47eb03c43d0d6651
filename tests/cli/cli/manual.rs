//! The docs say what the program does: their examples run, their links lead somewhere, and the
//! imports go as drawn.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::*;

fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
        .into_iter()
        .flatten()
        .map(|entry| entry.into_path());
    paths
        .filter(|path| path.extension().is_some_and(|end| end == extension))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    [files("README.md", "md"), files("CONTRIBUTING.md", "md"), files("docs", "md")].concat()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect()
}

/// The work that the examples of `recent` and `why` show.
#[cfg(unix)]
fn cap_the_retries(sandbox: &Sandbox) {
    let today = sandbox.now();
    sandbox.set_time("2026-01-28T16:00:00Z");
    sandbox.git(&["init", "--quiet", "--initial-branch=main"]);
    sandbox.commit("Start");
    sandbox.git(&["checkout", "--quiet", "-b", "cap-retries"]);
    let mut chat = chat::Chat::new(sandbox, "3fa2b1c9");
    chat.branch = "cap-retries";
    chat.prompt("Cap the webhook retries");
    sandbox.write("app/src/retry.rs", "");
    chat.edit("src/retry.rs", "const MOST_RETRIES: u32 = 5;\n");
    chat.reply("Retries stop at five, because the receiver bans longer bursts.");
    sandbox.commit("Cap the retries");
    sandbox.git(&["checkout", "--quiet", "-b", "next"]);
    sandbox.set_time(&today.to_string());
}

#[cfg(unix)]
#[test]
fn every_console_example_prints_what_it_shows() {
    let mut commands = 0;
    for (path, page) in pages() {
        let sandbox = git::machine();
        // The decision that comes back in the examples of recall.
        if page.contains("Should invoices round with floats?") {
            sandbox.set_time("2026-01-05T10:00:00Z");
            sandbox.prompt("old", "Should invoices round with floats?");
            sandbox.reply("old", "Floats will do for rounding invoices.");
            sandbox.prompt("old", "No, that lost us a cent last year.");
            sandbox.reply("old", "Then it is integer cents, everywhere.");
            sandbox.set_time("2026-01-29T09:15:23Z");
        }
        if page.contains("Cap the webhook retries") {
            cap_the_retries(&sandbox);
        }
        std::os::unix::fs::symlink(binary(), sandbox.root.join("bin/klaus-hook")).unwrap();
        for example in format!("\n{}", blocks(&page, "console").concat()).split("\n$ ").skip(1) {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            let run = finish(start(&mut sandbox.program("/bin/sh", &["-c", command]), "")).ok();
            let printed = (run.stderr + &run.stdout).replace(&text(&sandbox.home), "/home/you");
            let pattern =
                shown.trim_end().split('…').map(regex::escape).collect::<Vec<_>>().join(".*");
            assert!(
                Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(printed.trim_end()),
                "{}: {command}\n{printed}",
                path.display()
            );
            commands += 1;
        }
    }
    assert!(commands > 20);
}

#[test]
fn the_sample_files_are_read_as_described() {
    let sandbox = Sandbox::new();
    let [log, pins] = blocks(include_str!("../../../docs/format.md"), "markdown")[..] else {
        panic!("two samples were expected")
    };
    for (path, sample) in [
        (TODAY_LOG, log),
        (PINS, pins),
        (CONFIG, blocks(include_str!("../../../docs/configuration.md"), "toml")[0]),
    ] {
        sandbox.write(path, sample);
    }
    assert_eq!(sandbox.prompt("s", "see TICKET-7").notice(), "");
    assert_eq!(sandbox.said(), ["What did we decide about the queue?", "see [redacted:custom]"]);
    sandbox.ok(&["forget", "3fa2b1c9d4e5f607", "--yes"]);
    assert_eq!(sandbox.pins(), ["Answer in British English."]);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]+)(?:#([^)]+))?\)").unwrap();
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = fs::read(path.with_file_name(&found[1]))
                .unwrap_or_else(|_| panic!("{}: {}", path.display(), &found[0]));
            let target = String::from_utf8_lossy(&target);
            let mut anchors = target
                .lines()
                .filter_map(|line| line.strip_prefix("## "))
                .map(|title| title.to_lowercase().replace(' ', "-").replace('`', ""));
            assert!(
                found.get(2).is_none_or(|anchor| anchors.any(|known| known == anchor.as_str())),
                "{}: {}",
                path.display(),
                &found[0]
            );
        }
    }
}

/// The modules from the top down, each with its job, as the architecture lists them.
fn modules() -> Vec<(&'static str, &'static str)> {
    let rows = include_str!("../../../docs/architecture.md").lines();
    let rows = rows.filter_map(|row| row.strip_prefix("| `src/")?.split_once('`'));
    rows.map(|(path, job)| (path.trim_end_matches('/'), job)).collect()
}

#[test]
fn imports_point_down_the_architectures_table() {
    let import = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    let io = Regex::new(r"std::(fs|io|env|process)|::now\(").unwrap();
    let modules = modules();
    let in_source = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap();
    assert_eq!(modules.len(), in_source.count() - ["main.rs"].len());
    for (row, (module, job)) in modules.iter().enumerate() {
        let allowed: Vec<_> =
            modules[row..].iter().map(|(name, _)| name.trim_end_matches(".rs")).collect();
        let sources = files(&format!("src/{module}"), "rs");
        assert!(!sources.is_empty(), "there is no {module}");
        for (path, source) in sources {
            let imports = import.captures_iter(&source).map(|found| found.get(1).unwrap().as_str());
            for name in imports.flat_map(|names| names.split(['{', ',', '}'])).map(str::trim) {
                assert!(
                    name.is_empty() || allowed.contains(&name),
                    "{} imports {name}",
                    path.display()
                );
            }
            assert!(
                !(job.contains("no I/O") && io.is_match(&source)),
                "{} does I/O",
                path.display()
            );
        }
    }
}

#[test]
fn what_lies_below_the_hosts_prints_nothing_and_names_no_host() {
    let forbidden =
        r"print(ln)?!|io::std(out|err)\b|[Cc]laude|\b(pi|[Cc]odex|[Gg]emini|[Cc]opilot)\b";
    let forbidden = Regex::new(forbidden).unwrap();
    let below = modules().into_iter().skip_while(|(module, _)| *module != "hosts").skip(1);
    let below = below.filter(|(module, _)| *module != "platform");
    for (path, source) in below.flat_map(|(module, _)| files(&format!("src/{module}"), "rs")) {
        assert_eq!(forbidden.find(&source).map(|found| found.as_str()), None, "{}", path.display());
    }
}
