use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Text;

/// Valid JSON text, read one level at a time and only as far as asked.
///
/// It accepts what `JSON.parse` accepts (lone surrogates, `1e999`, any depth) without recursing, and a part that
/// nobody reads can be passed on untouched.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonKind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// The value as it was written.
    pub fn source(self) -> &'a str {
        self.0
    }

    pub fn kind(self) -> JsonKind {
        match self.0.as_bytes()[0] {
            b'n' => JsonKind::Null,
            b't' | b'f' => JsonKind::Bool,
            b'"' => JsonKind::String,
            b'[' => JsonKind::Array,
            b'{' => JsonKind::Object,
            _ => JsonKind::Number,
        }
    }

    pub fn as_bool(self) -> Option<bool> {
        self.0.parse().ok()
    }

    pub fn as_number(self) -> Option<f64> {
        self.0.parse().ok()
    }

    pub fn as_text(self) -> Option<Text> {
        self.read(JsonKind::String)
    }

    pub fn items(self) -> Option<Vec<Json<'a>>> {
        self.read(JsonKind::Array)
    }

    pub fn fields(self) -> Option<Fields<'a>> {
        self.read(JsonKind::Object)
    }

    fn read<T: Deserialize<'a>>(self, kind: JsonKind) -> Option<T> {
        (self.kind() == kind).then(|| serde_json::from_str(self.0).ok())?
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get()))
    }
}

/// An object's members in the order written, repeated keys included.
#[derive(Clone, Debug, Default)]
pub struct Fields<'a>(pub Vec<(Text, Json<'a>)>);

impl<'a> Fields<'a> {
    /// The last member of that name, which is the one that `JSON.parse` keeps.
    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.0.iter().rfind(|(name, _)| name == key).map(|&(_, value)| value)
    }

    pub fn text(&self, key: &str) -> Option<Text> {
        self.get(key)?.as_text()
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.get(key)?.as_number()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Fields<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Fields<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields<'de>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Fields)
            }
        }
        deserializer.deserialize_map(Members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_javascript_reads() {
        let fields = Json::parse(r#" {"a":1,"\ud83d":"\ude00","a":1e999,"b":[true,null]} "#).unwrap().fields().unwrap();
        assert_eq!(fields.number("a"), Some(f64::INFINITY));
        assert_eq!(fields.0[1].0.to_utf16(), [0xD83D]);
        assert_eq!(fields.0[1].1.as_text().unwrap().to_utf16(), [0xDE00]);
        let items = fields.get("b").unwrap().items().unwrap();
        assert_eq!((items[0].as_bool(), items[1].kind()), (Some(true), JsonKind::Null));
        assert_eq!(fields.text("b"), None);
    }

    #[test]
    fn refuses_what_javascript_refuses() {
        for text in ["", "{", "01", "[1,]", "\"\n\"", "1 2", "\u{FEFF}1", "\"\\x\""] {
            assert!(Json::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn depth_costs_no_stack() {
        let deep = "[".repeat(1_000_000) + &"]".repeat(1_000_000);
        assert_eq!(Json::parse(&deep).unwrap().items().unwrap().len(), 1);
    }
}
