//! Search by meaning, with the default model. The model must be in the usual cache, or in `HF_HOME`.

use std::fmt::Write as _;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use jiff::ToSpan;
use serde_json::json;

use crate::history::{Home, Prose, write};
use crate::measure::Samples;
use crate::serve::{report, start, stop};

const DAYS: usize = 1_000;
const EXCHANGES_A_DAY: usize = 50;
const LONG_EXCHANGES: usize = 512;
const QUERY: &str = "why did the database change time out";

/// `text` gives an exchange's prompt and reply. Returns the seconds that embedding them takes.
fn embed(home: &Home, days: usize, exchanges: usize, mut text: impl FnMut() -> [String; 2]) -> f64 {
    for day in jiff::civil::date(2020, 1, 1).series(1.day()).take(days) {
        let mut log = String::new();
        for [prompt, reply] in std::iter::repeat_with(&mut text).take(exchanges) {
            write!(log, "## 10:00\n**User:** {prompt}\n**Assistant:** {reply}\n").unwrap();
        }
        write(&home.data(&format!("conversations/{day}.md")), &log);
    }
    let usual = || PathBuf::from(std::env::var_os("HOME").unwrap()).join(".cache/huggingface");
    let mut embedding = Samples::default();
    embedding.run(
        home.klaus(&["embed"])
            .env("HF_HOME", std::env::var_os("HF_HOME").map_or_else(usual, PathBuf::from)),
    );
    embedding.median() / 1e3
}

pub fn meaning() {
    let mut prose = Prose::new(5);
    let seconds = embed(&Home::empty(), 1, LONG_EXCHANGES, || [prose.text(300), prose.text(1_000)]);
    println!(
        "\n`embed` does {:.0} exchanges of 128 tokens a second.",
        LONG_EXCHANGES as f64 / seconds
    );

    // A vector is as long for a short exchange as for any, and far sooner made.
    let home = Home::empty();
    embed(&home, DAYS, EXCHANGES_A_DAY, || {
        ["the database".into(), format!("change {}", prose.below(1_000))]
    });
    println!(
        "\n| On {} exchanges | Median | Against `cat` | Slowest |\n|---|---|---|---|",
        DAYS * EXCHANGES_A_DAY
    );
    write(&home.root.join("payload"), "");
    let mut process = Samples::default();
    report(&home, "search", || drop(process.run(&mut home.klaus(&["search", QUERY]))));
    println!("| peak memory | {:.0} MB | | |", process.peak_megabytes());

    let (mut server, mut line) = start(&home, &["mcp"]);
    let mut stdin = server.stdin.take().unwrap();
    let mut request = |method: &str, parameters| {
        stdin
            .write_all(
                format!(
                    "{}\n",
                    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": parameters })
                )
                .as_bytes(),
            )
            .unwrap();
        line()
    };
    request(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } }),
    );
    report(&home, "tool: search", || {
        let answer =
            request("tools/call", json!({ "name": "search", "arguments": { "query": QUERY } }));
        assert!(answer.contains("database") && !answer.contains("Note:"), "{answer}");
    });
    stop(server);

    let (viewer, mut line) = start(&home, &["view", "--no-open"]);
    let address = line();
    let (host, root) = address.trim_start_matches("http://").split_once('/').unwrap();
    report(&home, "page: search", || {
        let mut stream = TcpStream::connect(host).unwrap();
        let request = format!(
            "GET /{root}search?q={} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n",
            QUERY.replace(' ', "+")
        );
        let mut page = String::new();
        stream
            .write_all(request.as_bytes())
            .and_then(|()| stream.read_to_string(&mut page))
            .unwrap();
        assert!(page.contains("<mark>database"), "{page}");
    });
    stop(viewer);
}
