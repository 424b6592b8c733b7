//! Reading and changing the parts of a request or a reply, whatever shape they turn out to have.

use crate::json::{Edit, MAX_DEPTH, Object, Span, Value, token};

/// No provider puts anything that the exchange reads deeper than this.
pub(super) const DEPTH: usize = 12;

/// The value of `span`, for writing a reply again. A fault in one part costs only that part: half a
/// surrogate pair becomes U+FFFD, a member with two values is left out, and anything else becomes `null`.
pub(super) fn lossy(span: &Span) -> Value {
    lossy_to(span, DEPTH)
}

/// [`lossy`] for JSON text.
pub(super) fn lossy_json(json: &[u8]) -> Value {
    Span::read(json, 0).map_or(Value::Null, |span| lossy(&span))
}

fn lossy_to(span: &Span, depth: usize) -> Value {
    if let Some(value) = span.to_value() {
        return value;
    }
    let (opened, inner) = (span.opened(depth.min(1)), |span| lossy_to(span, depth - 1));
    if let Some(members) = opened.as_object() {
        let readable = members.iter().filter(|(_, member)| !member.bytes().is_empty());
        Value::Object(readable.map(|(key, member)| (key, inner(member))).collect())
    } else if let Some(items) = opened.as_array() {
        items.iter().map(inner).collect()
    } else if let [b'"', content @ .., b'"'] = span.bytes() {
        lossy_string(&String::from_utf8_lossy(content)).into()
    } else {
        Value::Null
    }
}

fn lossy_string(mut content: &str) -> String {
    let mut text = String::new();
    while let Some(at) = content.find('\\') {
        text.push_str(&content[..at]);
        let broken_length = if content[at..].starts_with("\\u") { 6 } else { 1 };
        let (character, end) =
            token::escape(content.as_bytes(), at).unwrap_or(('\u{fffd}', at + broken_length));
        text.push(character);
        content = &content[content.ceil_char_boundary(end)..];
    }
    text + content
}

/// The object that `text` holds, if it is strict JSON for one.
pub(super) fn object_in(text: &str) -> Option<Value> {
    Value::read(text, MAX_DEPTH).ok().filter(|value| value.as_object().is_some())
}

/// The first of `keys` that `holder` has set, or else the first of all.
pub(super) fn spelling(holder: &Span, keys: &[&'static str]) -> &'static str {
    keys.iter().copied().find(|key| holder.has(key)).unwrap_or(keys[0])
}

/// Changes to a [`Value`] that never fail.
pub(super) trait Members {
    /// The member `key`, which is added as `null` if it is absent. What is not an object becomes one.
    fn member(&mut self, key: &str) -> &mut Value;
    /// The member `key`, if there is one.
    fn existing(&mut self, key: &str) -> Option<&mut Value>;
    /// Removes the member `key` and gives it, or `null`.
    fn take_member(&mut self, key: &str) -> Value;
    /// The items. What is not an array becomes an empty one.
    fn list(&mut self) -> &mut Vec<Value>;
    /// The items, of which there are none if this is not an array.
    fn items(&self) -> &[Value];
    /// The string, which is empty if this is not one.
    fn text(&self) -> &str;
    /// Adds to the string. What is not a string becomes one.
    fn append(&mut self, text: &str);

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        *self.member(key) = value.into();
    }

    /// Sets each member that `other` has set.
    fn overlay(&mut self, other: &Value) {
        for (key, value) in other.as_object().into_iter().flat_map(Object::iter) {
            if !value.is_null() {
                self.set(key, value.clone());
            }
        }
    }
}

impl Members for Value {
    fn member(&mut self, key: &str) -> &mut Value {
        if self.get(key).is_none() {
            match self {
                Value::Object(members) => _ = members.insert(key, Value::Null),
                _ => *self = crate::object! { key => Value::Null },
            }
        }
        self.existing(key).expect("the member has just been added")
    }

    fn existing(&mut self, key: &str) -> Option<&mut Value> {
        self.as_object_mut()?.get_mut(key)
    }

    fn take_member(&mut self, key: &str) -> Value {
        self.as_object_mut().and_then(|members| members.remove(key)).unwrap_or_default()
    }

    fn list(&mut self) -> &mut Vec<Value> {
        if self.as_array().is_none() {
            *self = Value::Array(Vec::new());
        }
        self.as_array_mut().expect("it has just become an array")
    }

    fn items(&self) -> &[Value] {
        self.as_array().unwrap_or_default()
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn append(&mut self, text: &str) {
        match self {
            Value::String(own) => own.push_str(text),
            _ => *self = text.into(),
        }
    }
}

/// The members of `value` that are among `keys` and are not `null`.
pub(super) fn picked(value: &Value, keys: &[&str]) -> Value {
    let members = value.as_object().into_iter().flat_map(Object::iter);
    let wanted = members.filter(|(key, value)| keys.contains(key) && !value.is_null());
    Value::Object(wanted.map(|(key, value)| (key, value.clone())).collect())
}

/// `values` as JSON with commas between them, to go into an array.
pub(super) fn joined(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(",")
}

/// Changes to a request's bytes. One of a place that is absent or has no single reading is not made.
#[derive(Default)]
pub(super) struct Edits<'a>(pub(super) Vec<Edit<'a>>);

impl<'a> Edits<'a> {
    pub(super) fn replace(&mut self, span: &Span<'a>, json: impl Into<Vec<u8>>) {
        if !span.bytes().is_empty() {
            self.0.push(span.replacing(json));
        }
    }

    /// Makes `span` the string `text`, unless it is that already.
    pub(super) fn replace_text(&mut self, span: &Span<'a>, text: &str) {
        if span.as_str().is_some_and(|old| old != text) {
            self.replace(span, Value::from(text).to_string());
        }
    }

    /// Sets a member of `holder`, which must have some member already.
    pub(super) fn set(&mut self, holder: &Span<'a>, key: &str, json: &str) {
        if needs_setting(holder, key, json) {
            self.0.push(holder.setting(key, json));
        }
    }

    /// As [`set`](Self::set), for a long value that should be copied only into the edited request.
    pub(super) fn set_borrowed(&mut self, holder: &Span<'a>, key: &str, json: &'a str) {
        if needs_setting(holder, key, json) {
            self.0.push(holder.setting_borrowed(key, json));
        }
    }
}

/// Whether the member `key` of `holder` can be set, and is not `json` already.
fn needs_setting(holder: &Span, key: &str, json: &str) -> bool {
    let member = &holder[key];
    let is_editable = member.is_absent() || !member.bytes().is_empty();
    holder.as_object().is_some_and(|members| !members.is_empty()) && is_editable && !member.is(json)
}
