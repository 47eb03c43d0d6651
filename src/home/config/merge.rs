//! Merges `config.toml`. By line is best, since that keeps comments. But two lines for one key are
//! no TOML, and a line can land under the other side's table, so the result is checked.

use std::path::Path;

use toml_edit::{DocumentMut, Item as Toml, TableLike};

use crate::home::{Format, Home, Unwanted};
use crate::merge::{Merged, PartHash, content_hash, lines};
use crate::text;

pub struct ConfigFormat;

impl Format for ConfigFormat {
    fn merge(&self, base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
        merge(base, ours, theirs)
    }

    /// It quotes no conversation.
    fn purge(&self, _: &Home, _: &Path, file: &str, _: &dyn Unwanted) -> Option<String> {
        Some(file.to_owned())
    }
}

fn merge(base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
    let by_line = lines::merge(base, ours, theirs);
    let parse = |file: &str| file.parse::<DocumentMut>().ok();
    let (Some(mut merged), Some(other)) = (parse(ours), parse(theirs)) else { return by_line };
    let is_from_a_side = |(table, inner): (&str, &Toml)| {
        let mut keys = inner.as_table_like().into_iter().flat_map(|inner| inner.iter());
        keys.all(|(key, _)| {
            [&merged, &other]
                .iter()
                .any(|side| side.get(table).and_then(|inner| inner.get(key)).is_some())
        })
    };
    if parse(&by_line.text).is_some_and(|result| result.iter().all(is_from_a_side)) {
        return Merged { has_clash: false, ..by_line };
    }
    let is_in_base =
        |line: &str| base.unwrap_or_default().iter().any(|item| item.hash == content_hash(line));
    let mut passed_over = String::new();
    add(merged.as_table_mut(), other.as_table(), &is_in_base, &mut passed_over);
    Merged {
        has_clash: !passed_over.is_empty(),
        ..Merged::without_clash(format!("{merged}{passed_over}"))
    }
}

/// Lists are joined, so that neither machine loses an `exclude`. Of two changes to another value
/// ours holds, and theirs is kept as a comment.
fn add(
    ours: &mut dyn TableLike,
    theirs: &dyn TableLike,
    is_in_base: &dyn Fn(&str) -> bool,
    passed_over: &mut String,
) {
    let meaning = |value: &toml_edit::Value| {
        value.as_str().map_or_else(|| value.clone().decorated("", "").to_string(), str::to_owned)
    };
    for (key, other) in theirs.iter() {
        let line = |table: &dyn TableLike| {
            table
                .get_key_value(key)
                .map(|(key, value)| format!("{} ={value}", key.display_repr()))
                .unwrap_or_default()
        };
        let our_line = line(ours);
        let their_line = line(theirs);
        let Some(own) = ours.get_mut(key) else {
            if !is_in_base(&their_line)
                && let Some(key) = theirs.key(key)
            {
                ours.entry_format(key).or_insert(other.clone());
            }
            continue;
        };
        if let Some((own, other)) = own.as_table_like_mut().zip(other.as_table_like()) {
            add(own, other, is_in_base, passed_over);
        } else if is_in_base(&our_line) {
            *own = other.clone();
        } else if is_in_base(&their_line)
            || own.as_value().map(meaning) == other.as_value().map(meaning)
        {
        } else if let Some((own, other)) = own.as_array_mut().zip(other.as_array()) {
            let new: Vec<_> = other
                .iter()
                .filter(|value| own.iter().all(|known| meaning(known) != meaning(value)))
                .collect();
            for value in new {
                own.push(value.clone().decorated(" ", ""));
            }
        } else {
            passed_over
                .extend(their_line.lines().map(|line| format!("# On another machine: {line}\n")));
        }
    }
}

pub fn is_toml(file: &str) -> bool {
    toml::de::DeTable::parse(&text::with_unix_line_ends(file)).is_ok()
}
