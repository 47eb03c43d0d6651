//! What a checkpoint keeps of the conversation, one message at a time.

use super::{Activity, Bullet};
use crate::id::Id;
use crate::list::push_within;
use crate::log::{Decision, Role};
use crate::text::{self, is_mere_assent, is_sign_off};

const REQUESTS: usize = 3;
const DECISIONS: usize = 4;
const COUNTED: usize = 16;

const REQUEST_CHARS: usize = 400;
/// A long reply opens with what was done, and closes with what is left.
const REPLY_START_CHARS: usize = 480;
const REPLY_END_CHARS: usize = 320;

/// A reply to a sign-off that is shorter than this is only a courtesy.
const COURTESY_BYTES: usize = 100;

impl Activity {
    /// Takes text that is already filtered. Noting a message again, as its record does after its
    /// payload, adds nothing.
    pub fn note_message(&mut self, id: Id, role: Role, decision: Option<Decision>, filtered: &str) {
        let lists = [&self.first_request, &self.requests, &self.decisions, &self.last_reply];
        if self.counted.contains(&id)
            || lists.iter().any(|list| list.iter().any(|item| item.id == id))
        {
            return;
        }
        if let Some(decision) = decision {
            let text = format!("{}: {}", decision.title(), text::excerpt(filtered, REQUEST_CHARS));
            return push_within(&mut self.decisions, Bullet { id, text }, DECISIONS);
        } else if role == Role::Assistant {
            let result = text::without_courtesies(filtered);
            let is_courtesy =
                result.is_empty() || self.is_signed_off && filtered.len() < COURTESY_BYTES;
            if !is_courtesy || self.last_reply.is_empty() {
                let text = text::both_ends(
                    if result.is_empty() { filtered } else { result },
                    REPLY_START_CHARS,
                    REPLY_END_CHARS,
                );
                self.last_reply = vec![Bullet { id, text }];
            }
            return;
        }
        self.exchanges += 1;
        self.is_signed_off = is_sign_off(filtered);
        push_within(&mut self.counted, id, COUNTED);
        if !is_mere_assent(filtered) {
            let is_first = self.first_request.is_empty() && self.requests.is_empty();
            let list = if is_first { &mut self.first_request } else { &mut self.requests };
            push_within(
                list,
                Bullet { id, text: text::excerpt(filtered, REQUEST_CHARS) },
                REQUESTS,
            );
        }
    }
}
