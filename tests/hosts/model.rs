//! A model on loopback, answering from a script and keeping every request.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::protocols::{Protocol, Purpose, Reply};

#[derive(Clone)]
pub enum Block {
    Text(&'static str),
    Tool(&'static str, Value),
    /// Stalls until [`Model::release`].
    Hold,
    /// Reports a context so full that the client compacts before the next request.
    Overflow,
    /// An API error, also for every retry.
    Refuse,
}

#[derive(Default)]
struct State {
    script: Mutex<VecDeque<Vec<Block>>>,
    turns: Mutex<Vec<Value>>,
    summaries: Mutex<Vec<Value>>,
    released: AtomicBool,
    ids: AtomicUsize,
    hang_ups: AtomicUsize,
}

pub struct Model {
    pub url: String,
    state: Arc<State>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = model.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                // An error is a client that hung up, as it does on Esc.
                std::thread::spawn(move || state.serve(stream));
            }
        });
        model
    }

    /// One list of blocks for each request. After those the model says "ok".
    pub fn will_say(&self, replies: &[&[Block]]) {
        self.state.released.store(false, Ordering::SeqCst);
        *self.state.script.lock().unwrap() = replies.iter().map(|blocks| blocks.to_vec()).collect();
    }

    pub fn release(&self) {
        self.state.released.store(true, Ordering::SeqCst);
    }

    /// How many held requests the client has given up.
    pub fn hang_ups(&self) -> usize {
        self.state.hang_ups.load(Ordering::SeqCst)
    }

    pub fn requests(&self) -> usize {
        self.state.turns.lock().unwrap().len()
    }

    pub fn last_request(&self) -> Value {
        self.state.turns.lock().unwrap().last().unwrap().clone()
    }

    /// Every string of the conversation's latest request.
    pub fn seen(&self) -> String {
        strings(&self.last_request())
    }

    /// Every string of each request of any conversation, a subagent's too.
    pub fn all_seen(&self) -> Vec<String> {
        self.state.turns.lock().unwrap().iter().map(strings).collect()
    }

    /// Every string of each request for a summary.
    pub fn seen_by_summariser(&self) -> Vec<String> {
        self.state.summaries.lock().unwrap().iter().map(strings).collect()
    }

    pub fn copies<const N: usize>(&self, texts: [&str; N]) -> [usize; N] {
        texts.map(|text| self.seen().matches(text).count())
    }
}

pub fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}

fn read_request(stream: &TcpStream) -> io::Result<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > 2 {}
    let length = head
        .to_lowercase()
        .lines()
        .find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok((head, serde_json::from_slice(&body).unwrap_or_default()))
}

impl State {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let (head, request) = read_request(&stream)?;
        let watched = stream.try_clone()?;
        watched.set_read_timeout(Some(Duration::from_millis(10)))?;
        let mut respond = |status, kind| {
            write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: {kind}\r\n\r\n")
        };
        let Some(protocol) = Protocol::of(&head) else {
            return respond("200 OK", "application/json")
                .and_then(|()| stream.write_all(br#"{"input_tokens":100,"totalTokens":100}"#));
        };
        let blocks = match protocol.purpose(&request) {
            Purpose::Summary => {
                self.summaries.lock().unwrap().push(request.clone());
                vec![Block::Text(protocol.summary())]
            }
            Purpose::Turn => {
                let mut script = self.script.lock().unwrap();
                let blocks = script.pop_front().unwrap_or(vec![Block::Text("ok")]);
                if let [Block::Refuse] = blocks[..] {
                    script.push_front(blocks.clone());
                }
                self.turns.lock().unwrap().push(request.clone());
                blocks
            }
            Purpose::Side => vec![Block::Text(r#"{"title":"A title"}"#)],
        };
        if let [Block::Refuse] = blocks[..] {
            let error = json!({ "type": "error", "error": { "type": "invalid_request_error", "message": "scripted refusal" } });
            return respond("400 Bad Request", "application/json")
                .and_then(|()| write!(stream, "{error}"));
        }
        respond("200 OK", protocol.content_type())?;
        let reply = Reply {
            protocol,
            id: self.ids.fetch_add(1, Ordering::SeqCst),
            model: &request["model"],
            is_overflow: blocks.iter().any(|block| matches!(block, Block::Overflow)),
            calls_tool: blocks.iter().any(|block| matches!(block, Block::Tool(..))),
        };
        let mut send = |events: Vec<Value>| {
            events.iter().try_for_each(|event| stream.write_all(protocol.frame(event).as_bytes()))
        };
        send(reply.opening())?;
        let mut index = 0;
        for (position, block) in blocks.iter().enumerate() {
            let held = Instant::now();
            while matches!(block, Block::Hold)
                && !self.released.load(Ordering::SeqCst)
                && held.elapsed() < Duration::from_secs(60)
            {
                if watched.peek(&mut [0]).map_or_else(
                    |error| error.kind() == io::ErrorKind::ConnectionReset,
                    |length| length == 0,
                ) {
                    self.hang_ups.fetch_add(1, Ordering::SeqCst);
                    return Ok(());
                }
            }
            let events = reply.block(block, index, position + 1 == blocks.len());
            index += usize::from(!events.is_empty());
            send(events)?;
        }
        send(reply.closing())
    }
}
