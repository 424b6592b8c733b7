//! From a value to the wire value that stands for it.

use super::{Codec, Encoding, KEY, VALUE, choices};
use crate::json::{MAX_DEPTH, Object, Value};
use crate::schema::{NodeId, Types, Undeclared, with_stack};
use crate::{Refusal, object};

impl Codec {
    pub(in crate::wire) fn encode(&self, value: &Value) -> Result<Value, Refusal> {
        self.neutral.check(value)?;
        let encoded = self.encoded(self.graph().root(), value);
        // The wire form may be narrower than the neutral one, where the losses say so.
        self.wire.check(&encoded)?;
        Ok(encoded)
    }

    fn encoded(&self, id: NodeId, value: &Value) -> Value {
        if !self.coded[id.index()] {
            return value.clone();
        }
        let mut fitting = choices(self.graph(), id);
        fitting.retain(|choice| self.codings[choice.index()].takes.overlaps(Types::of(value)));
        let carries = |choice: &&NodeId| self.neutral.node_allows(self.codings[choice.index()].source, value);
        let chosen = if let [only] = &fitting[..] { Some(only) } else { fitting.iter().find(carries) };
        chosen.map_or_else(|| value.clone(), |&id| with_stack(|| self.encoded_as(id, value)))
    }

    fn encoded_as(&self, id: NodeId, value: &Value) -> Value {
        let node = &self.graph()[id];
        let only_key = || node.object.as_ref().and_then(|rules| rules.properties.iter().next());
        match (self.encoding(id), value) {
            (Encoding::Text, _) => {
                // An enum lists one spelling of each value.
                let spells = |it: &&Value| {
                    Value::read(it.as_str().unwrap_or_default(), MAX_DEPTH).is_ok_and(|it| it == *value)
                };
                let listed = node.values.as_ref().and_then(|values| values.iter().find(spells));
                listed.cloned().unwrap_or_else(|| value.to_string().into())
            }
            (Encoding::Null, _) => only_key().map_or(Value::Null, |(key, _)| object! { key => true }),
            (Encoding::Wrapped, _) => only_key()
                .map_or(Value::Null, |(key, inner)| object! { key => self.encoded(inner.node, value) }),
            (Encoding::Pairs, Value::Object(members)) => self.pairs(id, members.iter()),
            (_, Value::Object(members)) => self.encoded_members(id, members).into(),
            (_, Value::Array(items)) => {
                let item = |at| node.array.as_ref().and_then(|rules| rules.item(at, items.len()));
                items
                    .iter()
                    .enumerate()
                    .map(|(at, it)| self.encoded(item(at).unwrap_or(NodeId::ANY), it))
                    .collect()
            }
            _ => value.clone(),
        }
    }

    fn pairs<'v>(&self, list: NodeId, members: impl Iterator<Item = (&'v str, &'v Value)>) -> Value {
        let node = self.entry_value(list);
        members.map(|(key, value)| object! { KEY => key, VALUE => self.encoded(node, value) }).collect()
    }

    /// The node for the values of a map that travels as `list`.
    pub(super) fn entry_value(&self, list: NodeId) -> NodeId {
        let graph = self.graph();
        let entry = graph[list].array.as_ref().and_then(|rules| graph[rules.rest?].object.as_ref());
        entry.and_then(|rules| rules.properties.get(VALUE)).map_or(NodeId::ANY, |value| value.node)
    }

    fn encoded_members(&self, id: NodeId, members: &Object) -> Object {
        let Some(rules) = self.graph()[id].object.as_deref() else { return members.clone() };
        let (renamed, others) = self.keys(id);
        let (mut encoded, mut left) = (Object::new(), vec![true; members.len()]);
        for (wire_key, property) in rules.properties.iter().filter(|&(key, _)| Some(key) != others) {
            let key = renamed.and_then(|it| it.get(wire_key)).map_or(wire_key, |key| key.as_str());
            if let Some(at) = members.position(key) {
                left[at] = false;
                encoded.insert(wire_key, self.encoded(property.node, &members.entries()[at].1));
            } else if property.required {
                encoded.insert(wire_key, Value::Null);
            }
        }
        let left = members.iter().zip(left).filter_map(|(member, left)| left.then_some(member));
        match others.and_then(|key| Some((key, rules.properties.get(key)?.node))) {
            Some((key, list)) => _ = encoded.insert(key, self.pairs(list, left)),
            None => {
                let node = if let Undeclared::Match(node) = rules.undeclared { node } else { NodeId::ANY };
                encoded.extend(left.map(|(key, value)| (key, self.encoded(node, value))));
            }
        }
        encoded
    }

    /// An object's renamed keys, and the key that holds its other entries.
    pub(super) fn keys(&self, id: NodeId) -> (Option<&crate::json::Map<crate::json::Text>>, Option<&str>) {
        match self.encoding(id) {
            Encoding::Keys { renamed, others } => (Some(renamed), others.as_deref()),
            _ => (None, None),
        }
    }
}
