//! Clients for the binary's two servers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use super::Sandbox;

/// A child that ends with the test.
pub struct Running {
    pub child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    fn start(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut child = sandbox.command(arguments).spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child }
    }

    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub struct Mcp(pub Running);

impl Mcp {
    pub fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let mut client = Self(Running::start(sandbox, &[&["mcp"], flags].concat()));
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        assert_eq!(client.request("initialize", hello)["serverInfo"]["name"], "klaus-hook");
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        writeln!(self.0.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": parameters }));
        loop {
            let answer: Value = serde_json::from_str(&self.0.line()).unwrap();
            if answer["id"] == 1 {
                return answer["result"].clone();
            }
        }
    }

    #[track_caller]
    fn text_of(&mut self, tool: &str, arguments: Value, is_error: bool) -> String {
        let result = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert_eq!(result["isError"], is_error, "{tool} {arguments}: {result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.text_of(tool, arguments, false)
    }

    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> String {
        self.text_of(tool, arguments, true)
    }
}

pub struct Viewer {
    _running: Running,
    pub address: String,
    /// With its port.
    pub host: String,
    /// The home page's path.
    pub root: String,
}

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Viewer {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut running = Running::start(sandbox, &["view", "--no-open"]);
        let address = running.line();
        let (host, secret) = address.strip_prefix("http://").unwrap().split_once('/').unwrap();
        Self { _running: running, host: host.to_owned(), root: format!("/{secret}"), address }
    }

    /// `start` is the method and the path. Each header ends with its line end.
    pub fn ask(&self, start: &str, headers: &str, body: &str) -> Page {
        let (mut stream, mut answer) = (TcpStream::connect(&self.host).unwrap(), String::new());
        let request = format!(
            "{start} HTTP/1.1\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        stream
            .write_all(request.as_bytes())
            .and_then(|()| stream.read_to_string(&mut answer))
            .unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        Page { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    pub fn get(&self, path: &str) -> Page {
        self.ask(&format!("GET {}{path}", self.root), &format!("host: {}\r\n", self.host), "")
    }

    pub fn post(&self, path: &str, form: &str) -> Page {
        let headers = format!("host: {0}\r\norigin: http://{0}\r\n", self.host);
        self.ask(&format!("POST {}{path}", self.root), &headers, form)
    }

    /// The body of a page that must be there.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        let page = self.get(path);
        assert_eq!(page.status, 200, "{path}: {page:#?}");
        page.body
    }

    /// The paths of the body's links to our own pages.
    pub fn links(&self, body: &str) -> Vec<String> {
        let start = format!("href=\"{}", self.root);
        let path = |rest: &str| rest.split(['"', '#']).next().unwrap().replace("&amp;", "&");
        body.split(&start).skip(1).map(path).collect()
    }
}
