//! The viewer's pages and the MCP tools on the heavy home, from the request to the answer's end.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::history::{Home, write};
use crate::measure::{Samples, peak_megabytes};
use crate::work::{program, settle};

const CALLS: usize = 20;

/// Returns the server, and a way to read its next line.
pub fn start(home: &Home, arguments: &[&str]) -> (Child, impl FnMut() -> String + use<>) {
    let mut command = home.klaus(arguments);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, move || lines.next().unwrap().unwrap())
}

pub fn report(home: &Home, name: &str, mut ask: impl FnMut()) {
    let mut own = Samples::default();
    let mut cat = Samples::default();
    for _ in 0..CALLS {
        own.time(&mut ask);
        cat.run(&mut home.with_payload(home.command(&program("cat"), &[])));
    }
    println!(
        "| {name} | {:.1} ms | {:.0}× | {:.0} ms |",
        own.median(),
        own.median() / cat.median(),
        own.slowest()
    );
}

pub fn stop(mut server: Child) {
    println!("| peak memory | {:.0} MB | | |", peak_megabytes(server.id()).unwrap_or_default());
    server.kill().and_then(|()| server.wait()).unwrap();
}

pub fn serve([home, _]: &mut [Home; 2]) {
    write(&home.root.join("payload"), "{}");
    let subject = home.old_subjects[0].clone();
    let common = "test file error";
    let found = |arguments: &[&str]| -> Value {
        serde_json::from_str(&Samples::default().run(&mut home.klaus(arguments))).unwrap()
    };
    let hit = found(&["search", "--json", &subject])[0].clone();
    let [entry, session] = ["id", "session"].map(|key| hit[key].as_str().unwrap());
    settle();
    println!("\n| Request | Median | Against `cat` | Slowest |\n|---|---|---|---|");

    let (viewer, mut line) = start(home, &["view", "--no-open"]);
    let address = line();
    let (host, root) = address.trim_start_matches("http://").split_once('/').unwrap();
    for (name, path) in [
        ("home", String::new()),
        ("sessions", "sessions".to_owned()),
        ("today", "day/today".to_owned()),
        ("an old session", format!("session/{session}")),
        ("an entry by its id", format!("entry/{entry}")),
        ("search for common words", format!("search?q={common}")),
        ("the same, in one agent", format!("search?q={common}&host=claude-code")),
        ("the same, last page", format!("search?q={common}&page=10")),
        ("pins", "pins".to_owned()),
        ("context with a prompt", format!("context?prompt={subject}")),
        ("preview of forgetting", format!("forget?session={session}")),
    ] {
        report(home, &format!("page: {name}"), || {
            let mut stream = TcpStream::connect(host).unwrap();
            let mut page = String::new();
            let request = format!(
                "GET /{root}{} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n",
                path.replace(' ', "+")
            );
            stream
                .write_all(request.as_bytes())
                .and_then(|()| stream.read_to_string(&mut page))
                .unwrap();
            assert!(["200", "303"].contains(&&page[9..12]), "{page}");
        });
    }
    stop(viewer);

    let (mut server, mut line) = start(home, &["mcp"]);
    let mut stdin = server.stdin.take().unwrap();
    let mut request = |method: &str, parameters: &Value| {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": parameters });
        stdin.write_all(format!("{request}\n").as_bytes()).unwrap();
        line()
    };
    request(
        "initialize",
        &json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } }),
    );
    for (name, tool, arguments) in [
        ("search for common words", "search", json!({ "query": common })),
        ("read today", "read", json!({ "day": "today" })),
        ("read an old session", "read", json!({ "session": session })),
        ("read an entry", "read", json!({ "entry": entry })),
        ("sessions", "sessions", json!({})),
        ("pin", "pin", json!({ "text": "a note" })),
    ] {
        report(home, &format!("tool: {name}"), || {
            let answer = request("tools/call", &json!({ "name": tool, "arguments": arguments }));
            assert!(answer.contains(r#""isError":false"#), "{answer}");
        });
    }
    stop(server);
}
