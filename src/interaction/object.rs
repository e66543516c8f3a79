//! Writes the JSON that crosses to the facade.

use crate::js::{Text, push_json_string, push_number};

/// Writes a JSON object member by member, in the order that callers of the TypeScript original see.
#[derive(Default)]
pub struct Object(String);

impl Object {
    // Out of line, like `optional_json`: there are dozens of calls, and WebAssembly pays for each copy.
    #[inline(never)]
    fn key(&mut self, key: &str) -> &mut String {
        self.0.push(if self.0.is_empty() { '{' } else { ',' });
        push_json_string(&mut self.0, key);
        self.0.push(':');
        &mut self.0
    }

    /// A member whose value is JSON text already.
    pub fn json(mut self, key: &str, value: &str) -> Self {
        self.key(key).push_str(value);
        self
    }

    #[inline(never)]
    pub fn optional_json(self, key: &str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.json(key, value),
            None => self,
        }
    }

    pub fn string(mut self, key: &str, value: &str) -> Self {
        push_json_string(self.key(key), value);
        self
    }

    pub fn text(mut self, key: &str, value: &Text) -> Self {
        value.push_json(self.key(key));
        self
    }

    pub fn number(mut self, key: &str, value: f64) -> Self {
        push_number(self.key(key), value);
        self
    }

    pub fn finish(mut self) -> String {
        self.0.push_str(if self.0.is_empty() { "{}" } else { "}" });
        self.0
    }
}

/// Appends `[a,b,c]`, or `{a,b,c}`, from a writer of one item.
pub fn push_separated<T, E>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    mut push_item: impl FnMut(&mut String, T) -> Result<(), E>,
) -> Result<(), E> {
    out.push(open);
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.push(',');
        }
        push_item(out, item)?;
    }
    out.push(close);
    Ok(())
}

/// An array of items that are JSON text already.
pub fn array_json(items: Vec<String>) -> String {
    ["[", &items.join(","), "]"].concat()
}

pub fn positions_json(positions: &[usize]) -> String {
    array_json(positions.iter().map(usize::to_string).collect())
}

pub const BRACKETS: [char; 2] = ['[', ']'];
pub const BRACES: [char; 2] = ['{', '}'];
