//! The four model APIs that the clients speak, as far as they need them.

use serde_json::{Value, json};

use crate::model::{Block, strings};

#[derive(Clone, Copy)]
pub enum Protocol {
    Messages,
    Responses,
    Chat,
    Gemini { streams: bool },
}

pub enum Purpose {
    Turn,
    Summary,
    /// A title, or the like.
    Side,
}

impl Protocol {
    /// `None` for a request that asks the model nothing, such as a count of tokens.
    pub fn of(head: &str) -> Option<Self> {
        let path = head.split(' ').nth(1)?;
        let known = [
            ("/responses", Self::Responses),
            ("/chat/completions", Self::Chat),
            (":streamGenerateContent", Self::Gemini { streams: true }),
            (":generateContent", Self::Gemini { streams: false }),
            ("/messages", Self::Messages),
        ];
        let found = known.into_iter().find(|(part, _)| path.contains(part));
        found.filter(|_| !path.contains("count_tokens")).map(|(_, protocol)| protocol)
    }

    pub fn purpose(self, request: &Value) -> Purpose {
        let latest = |list: &str, count| -> String {
            request[list].as_array().into_iter().flatten().rev().take(count).map(strings).collect()
        };
        let has_tools = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        let (is_summary, is_turn) = match self {
            Self::Messages => {
                let latest = latest("messages", 2);
                (
                    latest.contains("create a detailed summary"),
                    has_tools && !latest.lines().any(|line| line == "Warmup"),
                )
            }
            Self::Responses => (
                latest("input", 1).contains("CONTEXT CHECKPOINT COMPACTION"),
                request["text"]["format"].is_null(),
            ),
            Self::Chat => {
                let opening: String = strings(&request["messages"][0]).chars().take(200).collect();
                (
                    latest("messages", 1).contains("detailed summary")
                        || !has_tools && opening.contains("summar"),
                    has_tools,
                )
            }
            Self::Gemini { streams } => {
                (!streams && latest("contents", 1).contains("<state_snapshot>"), streams)
            }
        };
        if is_summary {
            Purpose::Summary
        } else if is_turn {
            Purpose::Turn
        } else {
            Purpose::Side
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Gemini { .. } => "<state_snapshot>A summary.</state_snapshot>",
            _ => "<summary>A summary.</summary>",
        }
    }

    pub fn content_type(self) -> &'static str {
        if let Self::Gemini { streams: false } = self {
            "application/json"
        } else {
            "text/event-stream"
        }
    }

    pub fn frame(self, event: &Value) -> String {
        match self {
            Self::Messages | Self::Responses => {
                format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
            }
            Self::Gemini { streams: false } => event.to_string(),
            _ => format!("data: {event}\n\n"),
        }
    }
}

/// One answer of the model, as the events of its stream.
pub struct Reply<'a> {
    pub protocol: Protocol,
    pub id: usize,
    pub model: &'a Value,
    pub is_overflow: bool,
    pub calls_tool: bool,
}

impl Reply<'_> {
    fn tokens(&self) -> usize {
        match self.protocol {
            _ if !self.is_overflow => 100,
            Protocol::Chat => 195_000,
            _ => 990_000,
        }
    }

    fn chat_chunk(&self, delta: Value, finish: Value) -> Value {
        let usage = json!({ "prompt_tokens": self.tokens(), "completion_tokens": 5, "total_tokens": self.tokens() + 5 });
        json!({
            "id": format!("chatcmpl-{}", self.id), "object": "chat.completion.chunk", "created": 1, "model": self.model,
            "usage": if finish.is_null() { Value::Null } else { usage },
            "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }],
        })
    }

    pub fn opening(&self) -> Vec<Value> {
        match self.protocol {
            Protocol::Messages => vec![json!({ "type": "message_start", "message": {
                "id": format!("msg_{:024}", self.id), "type": "message", "role": "assistant", "model": self.model, "content": [],
                "usage": { "input_tokens": self.tokens(), "output_tokens": 1 },
            } })],
            Protocol::Responses => vec![
                json!({ "type": "response.created", "response": { "id": format!("resp_{}", self.id) } }),
            ],
            _ => Vec::new(),
        }
    }

    /// `index` counts the blocks that say something.
    pub fn block(&self, block: &Block, index: usize, is_last: bool) -> Vec<Value> {
        let id = format!("{:022}{index:02}", self.id);
        let in_messages = |start: Value, delta: Value| {
            vec![
                json!({ "type": "content_block_start", "index": index, "content_block": start }),
                json!({ "type": "content_block_delta", "index": index, "delta": delta }),
                json!({ "type": "content_block_stop", "index": index }),
            ]
        };
        let in_responses =
            |item: Value| vec![json!({ "type": "response.output_item.done", "item": item })];
        let in_gemini = |part: Value| {
            let candidate = json!({ "content": { "role": "model", "parts": [part] }, "index": 0, "finishReason": is_last.then_some("STOP") });
            vec![
                json!({ "candidates": [candidate], "usageMetadata": { "promptTokenCount": self.tokens(), "totalTokenCount": self.tokens() } }),
            ]
        };
        match (self.protocol, block) {
            (Protocol::Messages, Block::Text(text)) => in_messages(
                json!({ "type": "text", "text": "" }),
                json!({ "type": "text_delta", "text": text }),
            ),
            (Protocol::Messages, Block::Tool(name, input)) => in_messages(
                json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {} }),
                json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            ),
            (Protocol::Responses, Block::Text(text)) => in_responses(json!({
                "type": "message", "id": format!("msg_{id}"), "role": "assistant",
                "phase": if self.calls_tool { "commentary" } else { "final_answer" },
                "content": [{ "type": "output_text", "text": text }],
            })),
            (Protocol::Responses, Block::Tool(name, input)) => {
                let (namespace, name) =
                    name.split_once('.').map_or((None, *name), |(space, name)| (Some(space), name));
                let (kind, field, input) = match input.as_str() {
                    Some(text) => ("custom_tool_call", "input", text.to_owned()),
                    None => ("function_call", "arguments", input.to_string()),
                };
                in_responses(
                    json!({ "type": kind, "call_id": format!("call_{id}"), "namespace": namespace, "name": name, field: input }),
                )
            }
            (Protocol::Chat, Block::Text(text)) => {
                vec![self.chat_chunk(json!({ "role": "assistant", "content": text }), Value::Null)]
            }
            (Protocol::Chat, Block::Tool(name, input)) => {
                let call = json!({ "index": 0, "id": format!("call_{id}"), "type": "function", "function": { "name": name, "arguments": input.to_string() } });
                vec![
                    self.chat_chunk(
                        json!({ "role": "assistant", "tool_calls": [call] }),
                        Value::Null,
                    ),
                ]
            }
            (Protocol::Gemini { .. }, Block::Text(text)) => in_gemini(json!({ "text": text })),
            (Protocol::Gemini { .. }, Block::Tool(name, input)) => {
                in_gemini(json!({ "functionCall": { "name": name, "args": input } }))
            }
            _ => Vec::new(),
        }
    }

    pub fn closing(&self) -> Vec<Value> {
        match self.protocol {
            Protocol::Messages => vec![
                json!({ "type": "message_delta", "delta": { "stop_reason": if self.calls_tool { "tool_use" } else { "end_turn" } }, "usage": { "output_tokens": 5 } }),
                json!({ "type": "message_stop" }),
            ],
            Protocol::Responses => {
                let usage = json!({ "input_tokens": self.tokens(), "output_tokens": 5, "total_tokens": self.tokens() + 5 });
                vec![
                    json!({ "type": "response.completed", "response": { "id": format!("resp_{}", self.id), "usage": usage } }),
                ]
            }
            Protocol::Chat => {
                vec![self.chat_chunk(
                    json!({}),
                    json!(if self.calls_tool { "tool_calls" } else { "stop" }),
                )]
            }
            Protocol::Gemini { .. } => Vec::new(),
        }
    }
}
