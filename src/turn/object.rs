//! A JSON object that can be edited one member at a time. Members that nobody touches keep their text and order.

use std::borrow::Cow;

use crate::js::{Fields, Json, Text, push_json_string, push_number};

#[derive(Default)]
pub struct Object<'a>(Vec<(Cow<'a, Text>, Cow<'a, str>)>);

impl<'a> Object<'a> {
    pub fn copy_of(fields: &'a Fields<'_>) -> Self {
        Self(fields.0.iter().map(|(key, value)| (Cow::Borrowed(key), Cow::Borrowed(value.source()))).collect())
    }

    /// Sets a member to JSON text, where it stands or else at the end.
    pub fn raw(mut self, key: impl Into<Text>, json: impl Into<Cow<'a, str>>) -> Self {
        let key = key.into();
        match self.0.iter_mut().rfind(|(name, _)| **name == key) {
            Some((_, value)) => *value = json.into(),
            None => self.0.push((Cow::Owned(key), json.into())),
        }
        self
    }

    pub fn text(self, key: &str, value: &Text) -> Self {
        self.raw(key, text_json(value))
    }

    pub fn word(self, key: &str, value: &str) -> Self {
        let mut json = String::new();
        push_json_string(&mut json, value);
        self.raw(key, json)
    }

    pub fn flag(self, key: &str, value: bool) -> Self {
        self.raw(key, if value { "true" } else { "false" })
    }

    /// JSON has no infinity, so the largest number stands in for it.
    pub fn number(self, key: impl Into<Text>, value: f64) -> Self {
        if value.is_nan() {
            return self.raw(key, "null");
        }
        let mut json = String::new();
        push_number(&mut json, value.clamp(f64::MIN, f64::MAX));
        self.raw(key, json)
    }

    pub fn without(mut self, key: &Text) -> Self {
        self.0.retain(|(name, _)| **name != *key);
        self
    }

    pub fn finish(self) -> String {
        let size: usize = self.0.iter().map(|(key, value)| key.as_bytes().len() + value.len() + 4).sum();
        let mut json = String::with_capacity(size + 2);
        json.push('{');
        for (index, (key, value)) in self.0.iter().enumerate() {
            if index > 0 {
                json.push(',');
            }
            key.push_json(&mut json);
            json.push(':');
            json.push_str(value);
        }
        json.push('}');
        json
    }
}

/// `Json::parse(text)?.fields()` in one pass over the text.
pub fn parse_object(text: &str) -> Option<Fields<'_>> {
    let fields: Fields<'_> = serde_json::from_str(text).ok()?;
    // Keys are read as bytes, which lets through a control character that should have been escaped.
    let is_doubtful = fields.0.iter().any(|(key, _)| key.as_bytes().iter().any(u8::is_ascii_control));
    (!is_doubtful || Json::parse(text).is_some()).then_some(fields)
}

/// `{}`, to add members to.
pub fn object<'a>() -> Object<'a> {
    Object::default()
}

pub fn text_json(text: &Text) -> String {
    let mut json = String::with_capacity(text.as_bytes().len() + 2);
    text.push_json(&mut json);
    json
}
