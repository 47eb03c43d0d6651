//! JSON as hosts write it: any field may be absent, null or of a new type, and a string may hold
//! half an emoji.

use std::borrow::Cow;
use std::fmt;
use std::ops::Index;

use jiff::Timestamp;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::id::Id;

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
        self.objects().iter().filter_map(|block| block["text"].text()).collect()
    }

    /// The fields of an object. Anything else has none.
    pub fn object(self) -> Object<'a> {
        if self.json().starts_with('{') {
            self.parse().unwrap_or_default()
        } else {
            Object::default()
        }
    }

    /// One field of an object. For several, [`Self::object`] reads it only once.
    pub fn at(self, name: &str) -> Self {
        self.object()[name]
    }

    /// The objects in an array.
    pub fn objects(self) -> Vec<Object<'a>> {
        self.list()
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

    pub fn is_any(self, names: &[&str]) -> bool {
        names.iter().any(|name| self.is(name))
    }

    /// Stands for the field's exact JSON, as for a tool call's id.
    pub fn id(self) -> Id {
        Id::of(self.json())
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

/// An object's names and values, in their order. A field that it lacks reads as absent.
#[derive(Default)]
pub struct Object<'a>(pub Vec<(Cow<'a, str>, Loose<'a>)>);

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// The object, and the one in its field `inner`. Reading both in one pass is worth it where
    /// that field has most of the bytes.
    pub fn parse_with(json: &'a str, inner: &'static str) -> Option<[Self; 2]> {
        let mut parser = serde_json::Deserializer::from_str(json);
        let both = parser
            .deserialize_map(FieldReader(Some(inner)))
            .and_then(|it| parser.end().map(|()| it));
        both.ok().or_else(|| Some([Self::parse(json)?, Self::default()]))
    }
}

impl<'a> Index<&str> for Object<'a> {
    type Output = Loose<'a>;

    fn index(&self, name: &str) -> &Loose<'a> {
        self.0.iter().find(|(own, _)| own == name).map_or(&Loose(None), |(_, value)| value)
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldReader(None)).map(|[object, _]| object)
    }
}

struct FieldReader(Option<&'static str>);

impl<'de> Visitor<'de> for FieldReader {
    type Value = [Object<'de>; 2];

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let (mut fields, mut inner) = (Vec::with_capacity(16), Object::default());
        while let Some(name) = map.next_key::<Loose>()? {
            let name = name.text().unwrap_or_default();
            if self.0 == Some(&name) {
                inner = map.next_value()?;
            } else {
                fields.push((name, map.next_value()?));
            }
        }
        Ok([Object(fields), inner])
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

#[test]
fn a_field_is_found_however_it_is_escaped_and_whatever_the_inner_one_holds() {
    for inner in [r#"{"a":1}"#, r#""text""#, "null", "[]"] {
        let line = format!(r#"{{"message":{inner},"mod\u0065l":"\u003csynthetic\u003e"}}"#);
        let [outer, message] = Object::parse_with(&line, "message").unwrap();
        assert!(outer["model"].is("<synthetic>") && outer["other"].is_absent());
        assert_eq!(message["a"].parse(), inner.starts_with('{').then_some(1));
    }
    assert!(Object::parse_with(r#"{"message":{}} and more"#, "message").is_none());
}
