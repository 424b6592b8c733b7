//! What a schema costs before and after it is put in a target's form.

use std::iter::Sum;

use callpact::{Value, object};

/// The size of a schema as it is sent: minified JSON, or a prompt's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Bytes of UTF-8.
    pub bytes: usize,
    /// Tokens in OpenAI's `o200k_base`, with the feature `tokens`. Providers render a schema in ways
    /// of their own, so that this compares forms and does not predict a bill.
    pub tokens: Option<usize>,
    /// Uses of `$ref`.
    pub refs: usize,
}

callpact::serialize_as_json!(Size, Stats);

impl Size {
    /// The size of `schema`.
    pub fn of(schema: &Value) -> Self {
        let text = schema.as_str().map_or_else(|| schema.to_string(), String::from);
        Self { bytes: text.len(), tokens: tokens(&text), refs: refs(schema) }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! { "bytes" => self.bytes, "tokens" => self.tokens, "refs" => self.refs }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self { bytes: 0, tokens: tokens(""), refs: 0 }, |all, size| Self {
            bytes: all.bytes + size.bytes,
            tokens: all.tokens.zip(size.tokens).map(|(all, more)| all + more),
            refs: all.refs + size.refs,
        })
    }
}

/// One schema's sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats {
    /// As its author wrote it.
    pub before: Size,
    /// In the target's form.
    pub after: Size,
}

impl Stats {
    /// The sizes of the JSON Schema `original` and of `wire`, from [`Wire::schema`](callpact::wire::Wire::schema).
    pub fn of(original: &Value, wire: &Value) -> Self {
        Self { before: Size::of(original), after: Size::of(wire) }
    }

    /// The sizes of several schemas together.
    pub fn total(all: &[Self]) -> Self {
        Self { before: all.iter().map(|it| it.before).sum(), after: all.iter().map(|it| it.after).sum() }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! { "before" => self.before.to_json(), "after" => self.after.to_json() }
    }
}

impl std::fmt::Display for Stats {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { before, after } = self;
        write!(f, "{} -> {} bytes", before.bytes, after.bytes)?;
        if let Some((before, after)) = before.tokens.zip(after.tokens) {
            write!(f, ", {before} -> {after} tokens")?;
        }
        write!(f, ", {} -> {} $refs", before.refs, after.refs)
    }
}

#[cfg(feature = "tokens")]
fn tokens(mut text: &str) -> Option<usize> {
    /// The tokenizer's pattern gives up on a long enough run of one kind of character.
    const CHUNK: usize = 1 << 16;
    let mut count = 0;
    while !text.is_empty() {
        let (chunk, rest) = text.split_at(text.floor_char_boundary(CHUNK));
        count += tiktoken_rs::o200k_base_singleton().encode_ordinary(chunk).len();
        text = rest;
    }
    Some(count)
}

#[cfg(not(feature = "tokens"))]
fn tokens(_: &str) -> Option<usize> {
    None
}

/// A property that is called `$ref` has a schema for its value, and a reference has a string.
fn refs(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(refs).sum(),
        Value::Object(members) => {
            usize::from(value["$ref"].as_str().is_some()) + members.values().map(refs).sum::<usize>()
        }
        _ => 0,
    }
}
