//! Carries the protocol over stdin and stdout, so that every request gets an answer. The SDK's own
//! transport reads a line of any length, and passes in silence over one that it cannot parse.

use std::io::{BufRead, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, thread};

use anyhow::Result;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::trace::OrTrace;
use crate::{hosts, text};

/// No argument of ours comes near this.
const LONGEST_REQUEST: usize = 1 << 20;

/// The batches that are being answered. Each goes out as one array, once it is complete.
type Batches = Arc<Mutex<Vec<Batch>>>;

struct Batch {
    unanswered: Vec<Value>,
    answers: Vec<Value>,
}

pub struct StdioTransport {
    requests: mpsc::Receiver<ClientJsonRpcMessage>,
    batches: Batches,
}

impl StdioTransport {
    pub fn start() -> Self {
        let (sender, requests) = mpsc::channel(1);
        let batches = Batches::default();
        let shared = batches.clone();
        thread::spawn(move || read_requests(&sender, &shared).or_trace());
        Self { requests, batches }
    }

    fn answer(&self, answer: Value) -> io::Result<()> {
        let mut batches = self.batches.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(at) = batches.iter().position(|batch| batch.unanswered.contains(&answer["id"]))
        else {
            return write_line(&answer);
        };
        batches[at].unanswered.retain(|id| *id != answer["id"]);
        batches[at].answers.push(answer);
        if batches[at].unanswered.is_empty() {
            write_line(&batches.remove(at).answers.into())
        } else {
            Ok(())
        }
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(
            serde_json::to_value(message)
                .map_err(Into::into)
                .and_then(|answer| self.answer(answer)),
        )
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.requests.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_line(message: &Value) -> io::Result<()> {
    io::stdout().lock().write_all(format!("{message}\n").as_bytes())
}

fn error(id: &Value, code: ErrorCode, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}

fn read_requests(sender: &mpsc::Sender<ClientJsonRpcMessage>, batches: &Batches) -> Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let length = stdin.by_ref().take(LONGEST_REQUEST as u64).read_until(b'\n', &mut line)?;
        if length == 0 {
            return Ok(());
        } else if length == LONGEST_REQUEST && !line.ends_with(b"\n") {
            let id = skip_long_request(&mut stdin, line)?;
            write_line(&error(
                &id,
                ErrorCode::INVALID_REQUEST,
                "the request is over the limit of 1 MiB; send shorter arguments",
            ))?;
        } else if !line.trim_ascii().is_empty() {
            for request in parse(&line, batches)? {
                sender.blocking_send(request)?;
            }
        }
    }
}

/// Returns the request's id, which clients put at its start or at its end.
fn skip_long_request(stdin: &mut impl BufRead, start: Vec<u8>) -> io::Result<Value> {
    const END_BYTES: usize = 200;
    let mut end = start[start.len() - END_BYTES..].to_vec();
    while !end.ends_with(b"\n")
        && stdin.take(LONGEST_REQUEST as u64).read_until(b'\n', &mut end)? > 0
    {
        end.drain(..end.len() - END_BYTES);
    }
    let id_in = |bytes: &[u8]| {
        let text = text::from_bytes(bytes);
        let value = text.split_once("\"id\"")?.1.trim_start().strip_prefix(':')?;
        serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
    };
    Ok(id_in(&start[..END_BYTES]).or_else(|| id_in(&end)).unwrap_or_default())
}

/// Answers at once whatever is no request, and returns the rest.
fn parse(line: &[u8], batches: &Batches) -> io::Result<Vec<ClientJsonRpcMessage>> {
    let (members, is_batch) =
        match serde_json::from_str(&hosts::without_lone_surrogates(&text::from_bytes(line))) {
            Ok(Value::Array(members)) if !members.is_empty() => (members, true),
            Ok(single) => (vec![single], false),
            Err(_) => {
                return write_line(&error(
                    &Value::Null,
                    ErrorCode::PARSE_ERROR,
                    "the line is not JSON",
                ))
                .map(|()| Vec::new());
            }
        };
    let mut batch = Batch { unanswered: Vec::new(), answers: Vec::new() };
    let mut requests = Vec::new();
    for member in members {
        let id = member["id"].clone();
        let has_method = member["method"].is_string() && member["jsonrpc"] == "2.0";
        match serde_json::from_value(member) {
            Ok(request @ ClientJsonRpcMessage::Request(_)) => {
                batch.unanswered.push(id);
                requests.push(request);
            }
            Ok(other) if id.is_null() || !has_method => requests.push(other),
            // A notification gets no answer, not even to its mistakes.
            Err(_) if has_method && id.is_null() => {}
            Err(_) if has_method => batch.answers.push(error(
                &id,
                ErrorCode::INVALID_PARAMS,
                "the parameters do not fit the method",
            )),
            Ok(_) | Err(_) => batch.answers.push(error(
                &id,
                ErrorCode::INVALID_REQUEST,
                "that is not a JSON-RPC 2.0 request",
            )),
        }
    }
    if !is_batch {
        batch.answers.iter().try_for_each(write_line)?;
    } else if !batch.unanswered.is_empty() {
        batches.lock().unwrap_or_else(PoisonError::into_inner).push(batch);
    } else if !batch.answers.is_empty() {
        write_line(&batch.answers.into())?;
    }
    Ok(requests)
}
