//! The fields of a transcript's record that we use, left unparsed until they are needed.

use serde::Deserialize;

use crate::hosts::json::Loose;

/// `M` is the message: read along with the record where it is an object, which saves a pass over
/// most of a transcript's bytes, and else passed over.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireRecord<'a, M: Default = WireObject<'a>> {
    #[serde(borrow, rename = "type")]
    pub kind: Loose<'a>,
    pub subtype: Loose<'a>,
    pub prompt_submit_ending: Loose<'a>,
    pub uuid: Loose<'a>,
    pub parent_uuid: Loose<'a>,
    pub prompt_id: Loose<'a>,
    pub prompt_source: Loose<'a>,
    pub timestamp: Loose<'a>,
    pub sent_at_ms: Loose<'a>,
    pub session_id: Loose<'a>,
    pub cwd: Loose<'a>,
    pub git_branch: Loose<'a>,
    pub is_sidechain: Loose<'a>,
    pub is_meta: Loose<'a>,
    pub is_compact_summary: Loose<'a>,
    pub is_api_error_message: Loose<'a>,
    pub origin: Loose<'a>,
    pub message: M,
    pub attachment: Loose<'a>,
    pub tool_use_result: Loose<'a>,
    pub compact_metadata: Loose<'a>,
    pub user_feedback: Loose<'a>,
    pub permission_decision: Loose<'a>,
    pub tool_call_ended: Loose<'a>,
    pub continued_in_session_id: Loose<'a>,
    pub content: Loose<'a>,
    pub custom_title: Loose<'a>,
    pub ai_title: Loose<'a>,
    pub summary: Loose<'a>,
    pub data: Loose<'a>,
}

/// The fields that we use of every object inside a record: a message, a block, a tool's input, an
/// attachment.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireObject<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Loose<'a>,
    pub content: Loose<'a>,
    pub model: Loose<'a>,
    pub text: Loose<'a>,
    pub id: Loose<'a>,
    pub name: Loose<'a>,
    pub input: Loose<'a>,
    #[serde(rename = "tool_use_id")]
    pub tool_use_id: Loose<'a>,
    #[serde(rename = "is_error")]
    pub is_error: Loose<'a>,
    #[serde(rename = "file_path", alias = "notebook_path")]
    pub path: Loose<'a>,
    pub command: Loose<'a>,
    pub todos: Loose<'a>,
    pub status: Loose<'a>,
    pub task: Loose<'a>,
    pub task_id: Loose<'a>,
    pub subject: Loose<'a>,
    pub prompt: Loose<'a>,
    pub command_mode: Loose<'a>,
    pub is_meta: Loose<'a>,
    pub origin: Loose<'a>,
    pub hook_event: Loose<'a>,
    pub preserved_messages: Loose<'a>,
    pub uuids: Loose<'a>,
    pub answers: Loose<'a>,
    pub annotations: Loose<'a>,
    pub notes: Loose<'a>,
    pub plan: Loose<'a>,
    pub questions: Loose<'a>,
    pub question: Loose<'a>,
    pub response: Loose<'a>,
    pub unanswered: Loose<'a>,
    pub decision: Loose<'a>,
    pub interrupted: Loose<'a>,
    pub background_task_id: Loose<'a>,
    pub is_agent: Loose<'a>,
    pub source: Loose<'a>,
    pub agent_id: Loose<'a>,
    pub message: Loose<'a>,
}

pub fn part(field: Loose) -> WireObject {
    field.object()
}
