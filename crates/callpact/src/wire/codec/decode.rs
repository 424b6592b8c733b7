//! From a wire value to the value that it stands for.
//!
//! Decoding goes by shape and leaves every other fault to the check that follows. It refuses where
//! it would have to choose between two readings or drop something.

use super::{Codec, Encoding, KEY, VALUE, choices};
use crate::check::{Code, Error, Quotes, describe, show};
use crate::json::{Object, Path, Segment, SyntaxErrorKind, Text, Value};
use crate::schema::{NodeId, Types, Undeclared, with_stack};
use crate::{Level, Refusal};

/// The decoding of one value.
pub(super) struct Decoding<'a> {
    codec: &'a Codec,
    level: Level,
    /// The place in the decoded value.
    path: Path,
    errors: Vec<Error>,
    /// The first part that had no place in the wire schema and may hold an encoded value.
    stray: Option<Error>,
}

impl Codec {
    pub(in crate::wire) fn decode(&self, value: Value) -> Result<Value, Refusal> {
        self.decode_noting_strays(value, Level::Data).map(|(value, _)| value)
    }

    /// What a whole `value` of the wire node `id` stands for, unless that is no value or is in any doubt.
    pub(super) fn decode_part(&self, id: NodeId, value: Value) -> Option<Value> {
        let mut decoding =
            Decoding { codec: self, level: Level::Data, path: Path::root(), errors: Vec::new(), stray: None };
        decoding.value(id, value).filter(|_| decoding.errors.is_empty() && decoding.stray.is_none())
    }

    /// The decoded value, and the fault in a part that was left as it came.
    pub(super) fn decode_noting_strays(
        &self,
        value: Value,
        level: Level,
    ) -> Result<(Value, Option<Error>), Refusal> {
        let mut decoding =
            Decoding { codec: self, level, path: Path::root(), errors: Vec::new(), stray: None };
        let decoded = decoding.value(self.graph().root(), value).unwrap_or_default();
        if decoding.errors.is_empty() {
            Ok((decoded, decoding.stray))
        } else {
            Err(Refusal::new(decoding.errors))
        }
    }
}

impl Decoding<'_> {
    fn fail(&mut self, error: Error) {
        if self.errors.len() < self.codec.wire.limits().errors.max(1) {
            self.errors.push(error);
        }
    }

    fn fault(&self, code: Code, expected: impl Into<Text>, actual: impl Into<Text>) -> Error {
        Error::new(code, self.path.clone(), expected, actual)
    }

    fn inside(&mut self, step: impl Into<Segment>, id: NodeId, value: Value) -> Option<Value> {
        if !self.codec.coded[id.index()] {
            return Some(value);
        }
        self.path.push(step);
        let decoded = self.value(id, value);
        self.path.pop();
        decoded
    }

    /// `None` for a key that is left out.
    fn value(&mut self, id: NodeId, value: Value) -> Option<Value> {
        if !self.codec.coded[id.index()] {
            return Some(value);
        }
        let depth = self.codec.wire.limits().depth();
        if self.path.len() > depth {
            self.fail(self.fault(Code::Limit, format!("nested at most {depth} deep"), "deeper"));
            return Some(value);
        }
        match self.choose(id, &value) {
            Some(chosen) => with_stack(|| self.value_as(chosen, value)),
            None => Some(value),
        }
    }

    /// The choice of `id` that `value` is written for, or `None` to leave it as it is.
    fn choose(&mut self, id: NodeId, value: &Value) -> Option<NodeId> {
        let (codec, graph) = (self.codec, self.codec.graph());
        if graph[id].logic.is_none() {
            return Some(id);
        }
        let mut left = choices(graph, id);
        let narrow = |left: &mut Vec<NodeId>, keep: &dyn Fn(NodeId) -> bool| {
            if left.len() > 1 {
                let kept: Vec<_> = left.iter().copied().filter(|&choice| keep(choice)).collect();
                if !kept.is_empty() {
                    *left = kept;
                }
            }
        };
        narrow(&mut left, &|choice| graph.kinds(choice).overlaps(Types::of(value)));
        narrow(&mut left, &|choice| value.is_null() || graph.kinds(choice) != Types::NULL);
        narrow(&mut left, &|choice| {
            value.is_null()
                || *codec.encoding(choice) != Encoding::Null
                || codec.wire.node_allows(choice, value)
        });
        narrow(&mut left, &|choice| self.has_its_literals(choice, value));
        if left.len() > 1 {
            // Choices that take the same wire value decode it alike: fitting has wrapped the others.
            if let Some(&exact) = left.iter().find(|&&choice| codec.wire.node_allows(choice, value)) {
                return Some(exact);
            }
            narrow(&mut left, &|choice| self.has_its_keys(choice, value));
        }
        if let [only] = left[..] {
            return Some(only);
        }
        let is_container = Types::of(value).overlaps(Types::CONTAINER);
        let hidden = left.iter().any(|choice| codec.hides[choice.index()]);
        if !is_container {
            self.mismatch(id, value);
        } else if hidden || holds_null(value) && left.iter().any(|choice| codec.coded[choice.index()]) {
            for mut error in
                codec.wire.check_node(id, value).err().map(Refusal::into_errors).unwrap_or_default()
            {
                error.path = self.path.iter().chain(error.path.iter()).cloned().collect();
                error.node = None;
                self.fail(error);
            }
        }
        None
    }

    /// Whether `value`, and each of its members, is among the literals that `id` lists for it.
    fn has_its_literals(&self, id: NodeId, value: &Value) -> bool {
        let graph = self.codec.graph();
        let listed = |id, value| graph[graph.resolve(id)].values.as_ref().is_none_or(|it| it.contains(value));
        let members = graph[id].object.as_ref().zip(value.as_object());
        listed(id, value)
            && members.is_none_or(|(rules, members)| {
                members
                    .iter()
                    .all(|(key, value)| rules.properties.get(key).is_none_or(|it| listed(it.node, value)))
            })
    }

    fn has_its_keys(&self, id: NodeId, value: &Value) -> bool {
        let members = self.codec.graph()[id].object.as_ref().zip(value.as_object());
        members.is_none_or(|(rules, members)| {
            rules.undeclared != Undeclared::Closed
                || members.keys().all(|key| rules.properties.contains_key(key))
        })
    }

    fn value_as(&mut self, id: NodeId, value: Value) -> Option<Value> {
        let node = &self.codec.graph()[id];
        Some(match (self.codec.encoding(id), value) {
            (Encoding::Absent, Value::Null) => return None,
            (Encoding::Null, value) if self.codec.wire.node_allows(id, &value) => Value::Null,
            (Encoding::Text, Value::String(text)) => self.text(&text),
            // Anything but a string can only be the value itself.
            (Encoding::Text, value) => value,
            (Encoding::Wrapped, value) => return self.unwrapped(id, value),
            (Encoding::Pairs, value @ (Value::Array(_) | Value::Object(_))) => {
                let mut members = Object::new();
                self.entries(id, value, &mut members);
                members.into()
            }
            (Encoding::Same | Encoding::Keys { .. }, Value::Object(members))
                if node.types.overlaps(Types::OBJECT) =>
            {
                self.members(id, members).into()
            }
            (Encoding::Same, Value::Array(items)) if node.types.overlaps(Types::ARRAY) => {
                let length = items.len();
                let decode = |(at, item)| {
                    let id = node.array.as_ref().and_then(|rules| rules.item(at, length));
                    self.inside(at, id.unwrap_or(NodeId::ANY), item).unwrap_or_default()
                };
                items.into_iter().enumerate().map(decode).collect()
            }
            (_, value) => {
                self.mismatch(id, &value);
                value
            }
        })
    }

    fn mismatch(&mut self, id: NodeId, value: &Value) {
        if self.stray.is_none() && self.codec.hides[id.index()] && may_be_encoded(value) {
            self.stray = Some(self.fault(Code::Domain, describe(self.codec.graph(), id), show(value)));
        }
    }

    fn text(&mut self, text: &str) -> Value {
        let depth = self.codec.wire.limits().depth().saturating_sub(self.path.len());
        Value::read(text, depth).unwrap_or_else(|error| {
            let code = match error.kind {
                SyntaxErrorKind::DuplicateKey => Code::DuplicateKey,
                SyntaxErrorKind::Depth | SyntaxErrorKind::Exponent => Code::Limit,
                _ => Code::Syntax,
            };
            let expected = "a string that holds valid JSON text, with any string in it quoted";
            self.fail(self.fault(code, expected, format!("{}: {error}", show(&Value::from(text)))));
            Value::Null
        })
    }

    fn unwrapped(&mut self, id: NodeId, value: Value) -> Option<Value> {
        let codec = self.codec;
        let (key, inner) = codec.graph()[id].object.as_ref()?.properties.iter().next()?;
        match value {
            Value::Object(mut members) if members.contains_key(key) => {
                let wrapped = members.remove(key)?;
                for other in members.keys() {
                    let expected = format!("removed, or moved inside {}", Value::from(key));
                    self.fail(Error::new(Code::Undeclared, self.path.join(other), expected, ""));
                }
                self.value(inner.node, wrapped)
            }
            // Without its wrapper a value has one reading only if no encoding could apply to it.
            value if self.is_bare(inner.node, &value) => Some(value),
            value => {
                let expected = describe(codec.graph(), inner.node);
                self.fail(Error::new(Code::Required, self.path.join(key), expected, "missing"));
                Some(value)
            }
        }
    }

    fn is_bare(&self, id: NodeId, value: &Value) -> bool {
        value.as_object().is_none_or(|members| !members.is_empty())
            && self.codec.neutral.node_allows(self.codec.codings[id.index()].source, value)
            && self.reads_the_same(id, value)
    }

    /// Whether `value` means the same whether or not it was written for the wire node `id`.
    fn reads_the_same(&self, id: NodeId, value: &Value) -> bool {
        if !self.codec.coded[id.index()] {
            return true;
        }
        let mut trial = Decoding {
            codec: self.codec,
            level: Level::Data,
            path: self.path.clone(),
            errors: Vec::new(),
            stray: None,
        };
        trial.value(id, value.clone()).is_some_and(|decoded| decoded == *value) && trial.errors.is_empty()
    }

    /// Adds to `members` the entries of a map that travels as the list `id`.
    fn entries(&mut self, id: NodeId, list: Value, members: &mut Object) {
        let node = self.codec.entry_value(id);
        let not_pairs = |actual| {
            (Code::Domain, format!("a list of objects with just a string `{KEY}` and a `{VALUE}`"), actual)
        };
        let fault = match list {
            Value::Array(entries) => entries.into_iter().enumerate().find_map(|(at, entry)| {
                let Some((key, value)) = pair(entry) else {
                    return Some(not_pairs(format!("a list whose item {at} is not one")));
                };
                let value = self.inside(key.as_str(), node, value).unwrap_or_default();
                self.add(members, key, value);
                None
            }),
            // With an entry's keys, it could as well be one entry without its list.
            Value::Object(plain)
                if !(plain.contains_key(KEY) && plain.contains_key(VALUE))
                    && plain.values().all(|value| self.reads_the_same(node, value)) =>
            {
                for (key, value) in plain {
                    self.add(members, key, value);
                }
                None
            }
            other => Some(not_pairs(show(&other))),
        };
        if let Some((code, expected, actual)) = fault {
            self.fail(self.fault(code, expected, actual));
        }
    }

    fn add(&mut self, members: &mut Object, key: Text, value: Value) {
        if members.contains_key(&key) {
            self.fail(Error::new(Code::DuplicateKey, self.path.join(key.as_str()), "given once", "repeated"));
        } else {
            members.push_absent(key, value);
        }
    }

    fn members(&mut self, id: NodeId, members: Object) -> Object {
        let codec = self.codec;
        let Some(rules) = codec.graph()[id].object.as_deref() else { return members };
        let (renamed, others) = codec.keys(id);
        let mut decoded = Object::with_capacity(members.len());
        let mut has_absent_key = false;
        for (sent, value) in members {
            let key = renamed.and_then(|it| it.get(&sent)).cloned().unwrap_or_else(|| sent.clone());
            let under_own_name =
                || renamed?.iter().find(|(_, key)| **key == sent).map(|(wire_key, _)| wire_key);
            let property = rules.properties.get(&sent).or_else(|| rules.properties.get(under_own_name()?));
            let node = match (property, rules.undeclared) {
                (Some(list), _) if others == Some(&sent) => {
                    if !value.is_null() {
                        self.entries(list.node, value, &mut decoded);
                    }
                    continue;
                }
                (Some(property), _) => property.node,
                (None, Undeclared::Match(node)) => node,
                (None, _) => {
                    self.unknown_key(id, &key, &value);
                    NodeId::ANY
                }
            };
            match self.inside(key.as_str(), node, value) {
                Some(value) => self.add(&mut decoded, key, value),
                None => has_absent_key = true,
            }
        }
        // An empty filter selects everything.
        if has_absent_key && decoded.is_empty() && !self.path.is_empty() && self.level == Level::Destructive {
            let expected = "an object with at least one real value, as this call cannot be undone";
            self.fail(self.fault(Code::Emptied, expected, "only nulls").quoting(Quotes::Nothing));
        }
        decoded
    }

    fn unknown_key(&mut self, id: NodeId, key: &str, value: &Value) {
        let codec = self.codec;
        let list = codec
            .keys(id)
            .1
            .and_then(|others| Some((others, codec.graph()[id].object.as_ref()?.properties.get(others)?)));
        if let Some((others, _)) =
            list.filter(|(_, list)| !self.reads_the_same(codec.entry_value(list.node), value))
        {
            let expected = format!("an entry of {}", Value::from(others));
            self.fail(Error::new(Code::Undeclared, self.path.join(key), expected, "a key of its own"));
        } else if self.stray.is_none() && codec.hides[id.index()] && may_be_encoded(value) {
            let expected = "named and placed exactly as the schema says";
            self.stray = Some(Error::new(Code::Undeclared, self.path.join(key), expected, ""));
        }
    }
}

fn pair(entry: Value) -> Option<(Text, Value)> {
    let Value::Object(mut members) = entry else { return None };
    match (members.remove(KEY)?, members.remove(VALUE)?) {
        (Value::String(key), value) if members.is_empty() => Some((key, value)),
        _ => None,
    }
}

/// Whether some encoding would read `value` as another.
fn may_be_encoded(value: &Value) -> bool {
    match value {
        Value::Bool(_) | Value::Number(_) => false,
        Value::String(text) => text.parse::<Value>().is_ok(),
        Value::Null | Value::Array(_) | Value::Object(_) => true,
    }
}

fn holds_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(members) => members.values().any(holds_null),
        value => value.is_null(),
    }
}
