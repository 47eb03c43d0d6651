//! The label that stored words carry, to say where they were said.
//!
//! In a git repository it is a path and an id, as in `~/code/app repo=3fa2b1c977e01b2d`, since a
//! path alone cannot tell apart two repositories that were there in turn. `projects.txt` says which
//! labels make up a project.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use crate::id::Id;
use crate::text;

const REPOSITORY: &str = " repo=";
const ID_DIGITS: usize = 16;

/// The id has two halves. The first is the same in every clone of a remote, and the second is the
/// checkout's own.
pub fn new(path: &str, remote: &str, checkout: &str) -> String {
    format!("{path}{REPOSITORY}{}{}", hash_of(remote), hash_of(checkout))
}

/// One half of an id.
pub fn hash_of(name: &str) -> String {
    Id::of(name).short(ID_DIGITS / 2)
}

pub fn join(path: &str, id: Option<&str>) -> String {
    id.map_or_else(|| path.to_owned(), |id| [path, REPOSITORY, id].concat())
}

/// The path, and the id if there is one.
pub fn split(label: &str) -> (&str, Option<&str>) {
    let parts = label.split_at_checked(label.len().saturating_sub(REPOSITORY.len() + ID_DIGITS));
    match parts.and_then(|(path, rest)| Some((path, rest.strip_prefix(REPOSITORY)?))) {
        Some((path, id)) if is_id(id) => (path, Some(id)),
        _ => (label, None),
    }
}

fn is_id(id: &str) -> bool {
    id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What people are shown.
pub fn path(label: &str) -> &str {
    split(label).0
}

/// The half of the id that clones share.
pub fn remote_hash(label: &str) -> Option<&str> {
    split(label).1.map(|id| &id[..ID_DIGITS / 2])
}

/// As it stands after `project=` in a comment, where the id is a field of its own.
pub fn encode(label: &str) -> String {
    let (path, id) = split(label);
    join(&text::encode_field(path), id)
}

/// Adds ` name=value` to one of our comments, if there is a value.
pub fn add_field(comment: &mut String, name: &str, value: Option<impl ToString>) {
    if let Some(value) = value.map(|value| value.to_string()) {
        let encoded =
            if name == "project" { encode(&value).into() } else { text::encode_field(&value) };
        comment.extend([" ", name, "=", &encoded]);
    }
}

/// Reads what [`encode`] wrote, from the start of the text.
pub fn decode(text: &str) -> Cow<'_, str> {
    let path_end = text.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(text.len());
    let id = text[path_end..].strip_prefix(REPOSITORY).and_then(|rest| rest.get(..ID_DIGITS));
    let id_length = if id.is_some_and(is_id) { REPOSITORY.len() + ID_DIGITS } else { 0 };
    text::percent_decode(&text[..path_end + id_length])
}

/// The label among the fields of one of our comments.
pub fn in_comment(comment: &str) -> Option<Cow<'_, str>> {
    Some(at(text::field(comment, "project")?, comment))
}

/// The label that starts with this field's value, which is a slice of the comment.
pub fn at<'a>(value: &str, comment: &'a str) -> Cow<'a, str> {
    decode(&comment[value.as_ptr().addr() - comment.as_ptr().addr()..])
}

/// `--json` gives a project by its path.
pub fn serialize_path<S: Serializer>(label: &Option<String>, to: S) -> Result<S::Ok, S::Error> {
    label.as_deref().map(path).serialize(to)
}

#[test]
fn any_path_reads_back_from_a_comment_with_and_without_an_id() {
    for folder in ["~/app", "/srv/my app 100%", "~/é repo=x", "C:/a=b"] {
        for label in [folder.to_owned(), new(folder, "example.com/app", "git:1")] {
            let comment = format!(" id=1 project={} at=2 -->", encode(&label));
            assert_eq!(in_comment(&comment).unwrap(), label);
            assert_eq!(path(&label), folder);
        }
    }
}
