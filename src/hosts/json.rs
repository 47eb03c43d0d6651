//! JSON as hosts write it: any field may be absent, null or of a new type, and a string may hold
//! half an emoji.

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A field that is left unparsed until it is needed, and that counts as absent if it is not what is
/// needed.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Loose<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Loose<'a> {
    /// Empty if the field is absent or null.
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn is_true(self) -> bool {
        self.json() == "true"
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    /// The field's string, unless it is empty.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let json = self.json();
        let inside =
            json.strip_prefix('"')?.strip_suffix('"').filter(|inside| !inside.is_empty())?;
        if !inside.contains('\\') {
            return Some(inside.into());
        }
        serde_json::from_str(json)
            .or_else(|_| serde_json::from_str(&without_lone_surrogates(json)))
            .ok()
            .map(Cow::Owned)
    }

    pub fn string(self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }

    /// A string, or the `text` of each block in a list, a line each.
    pub fn joined_text(self) -> String {
        self.string().unwrap_or_else(|| self.block_texts().join("\n"))
    }

    pub fn block_texts(self) -> Vec<Cow<'a, str>> {
        #[derive(Deserialize)]
        struct TextBlock<'a> {
            #[serde(borrow, default)]
            text: Loose<'a>,
        }
        self.list::<TextBlock>().iter().filter_map(|block| block.text.text()).collect()
    }

    /// The fields of an object. Anything else has none.
    pub fn object<T: Deserialize<'a> + Default>(self) -> T {
        if self.json().starts_with('{') { self.parse().unwrap_or_default() } else { T::default() }
    }

    /// An instant, written in RFC 3339 or in Unix milliseconds.
    pub fn instant(self) -> Option<Timestamp> {
        self.text().map_or_else(
            || Timestamp::from_millisecond(self.parse()?).ok(),
            |text| text.parse().ok(),
        )
    }

    pub fn is_absent(self) -> bool {
        self.0.is_none()
    }

    pub fn is(self, name: &str) -> bool {
        self.text().is_some_and(|text| text == name)
    }

    /// The elements of an array. Those that are not what is needed are left out.
    pub fn list<T: Deserialize<'a>>(self) -> Vec<T> {
        if !self.json().starts_with('[') {
            return Vec::new();
        }
        let one_by_one = || {
            self.parse::<Vec<Self>>()
                .unwrap_or_default()
                .into_iter()
                .filter_map(Self::parse)
                .collect()
        };
        self.parse().unwrap_or_else(one_by_one)
    }
}

/// An object's fields, in their order.
#[derive(Default)]
pub struct Fields<'a>(pub Vec<(String, Loose<'a>)>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}

/// JavaScript writes half of a surrogate pair where it cuts a string, and serde_json refuses that.
pub fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut repaired = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (length, kept) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, &escape[..12]),
            (Some(0xD800..=0xDFFF), _) => (6, "\\uFFFD"),
            _ if escape.starts_with("\\\\") => (2, &escape[..2]),
            _ => (1, &escape[..1]),
        };
        repaired.extend([before, kept]);
        rest = &escape[length..];
    }
    repaired + rest
}
