//! From a value to the wire value that stands for it.

use super::{Codec, Encoding, KEY, VALUE, choices};
use crate::check::{Code, Error, show};
use crate::json::{MAX_DEPTH, Object, Path, Segment, Value};
use crate::schema::{NodeId, Types, Undeclared, with_stack};
use crate::{Refusal, object};

/// A wire value, or the fault in a part that the wire form is too narrow for.
type Encoded<T = Value> = Result<T, Box<Error>>;

impl Codec {
    pub(in crate::wire) fn encode(&self, value: &Value) -> Result<Value, Refusal> {
        self.neutral.check(value)?;
        let encoded = self.encoded(self.graph().root(), value).map_err(|error| *error)?;
        // The wire form may be narrower than the neutral one, where the losses say so.
        self.wire.check(&encoded)?;
        Ok(encoded)
    }

    fn encoded(&self, id: NodeId, value: &Value) -> Encoded {
        if !self.coded[id.index()] {
            return Ok(value.clone());
        }
        let mut fitting = choices(self.graph(), id);
        fitting.retain(|choice| self.codings[choice.index()].takes.overlaps(Types::of(value)));
        let carries = |choice: &&NodeId| self.neutral.node_allows(self.codings[choice.index()].source, value);
        match if let [only] = &fitting[..] { Some(only) } else { fitting.iter().find(carries) } {
            Some(&chosen) => with_stack(|| self.encoded_as(chosen, value)),
            None => {
                Err(Error::new(Code::Domain, Path::root(), "of a type that the wire form has", show(value))
                    .into())
            }
        }
    }

    fn encoded_at(&self, step: impl Into<Segment>, id: NodeId, value: &Value) -> Encoded {
        self.encoded(id, value).map_err(|mut error| {
            error.path = [step.into()].into_iter().chain(error.path.iter().cloned()).collect();
            error
        })
    }

    fn encoded_as(&self, id: NodeId, value: &Value) -> Encoded {
        let node = &self.graph()[id];
        let first_key = node.object.as_ref().and_then(|rules| rules.properties.iter().next());
        Ok(match (self.encoding(id), value, first_key) {
            (Encoding::Text, ..) => {
                // An enum lists one spelling of each value.
                let spells = |listed: &&Value| {
                    listed
                        .as_str()
                        .is_some_and(|text| Value::read(text, MAX_DEPTH).is_ok_and(|it| it == *value))
                };
                let listed = node.values.as_ref().and_then(|values| values.iter().find(spells));
                listed.cloned().unwrap_or_else(|| value.to_string().into())
            }
            (Encoding::Null, _, Some((key, _))) => object! { key => true },
            (Encoding::Wrapped, _, Some((key, inner))) => object! { key => self.encoded(inner.node, value)? },
            (Encoding::Pairs, Value::Object(members), _) => self.pairs(id, members.iter())?,
            (_, Value::Object(members), _) => self.encoded_members(id, members)?.into(),
            (_, Value::Array(items), _) => {
                let item = |at| node.array.as_ref().and_then(|rules| rules.item(at, items.len()));
                let encoded = |(at, value)| self.encoded_at(at, item(at).unwrap_or(NodeId::ANY), value);
                items.iter().enumerate().map(encoded).collect::<Encoded>()?
            }
            _ => value.clone(),
        })
    }

    fn pairs<'v>(&self, list: NodeId, members: impl Iterator<Item = (&'v str, &'v Value)>) -> Encoded {
        let node = self.entry_value(list);
        members
            .map(|(key, value)| Ok(object! { KEY => key, VALUE => self.encoded_at(key, node, value)? }))
            .collect()
    }

    fn encoded_members(&self, id: NodeId, members: &Object) -> Encoded<Object> {
        let Some(rules) = self.graph()[id].object.as_deref() else { return Ok(members.clone()) };
        let (renamed, others) = self.keys(id);
        let (mut encoded, mut left) = (Object::new(), vec![true; members.len()]);
        for (wire_key, property) in rules.properties.iter().filter(|&(key, _)| Some(key) != others) {
            let key = renamed.and_then(|it| it.get(wire_key)).map_or(wire_key, |key| key.as_str());
            if let Some(at) = members.position(key) {
                left[at] = false;
                encoded.insert(wire_key, self.encoded_at(key, property.node, &members.entries()[at].1)?);
            } else if property.required {
                encoded.insert(wire_key, Value::Null);
            }
        }
        let left = members.iter().zip(left).filter_map(|(member, left)| left.then_some(member));
        if let Some((key, list)) = others.and_then(|key| Some((key, rules.properties.get(key)?.node))) {
            encoded.insert(key, self.pairs(list, left)?);
            return Ok(encoded);
        }
        let node = if let Undeclared::Match(node) = rules.undeclared { node } else { NodeId::ANY };
        for (key, value) in left {
            encoded.insert(key, self.encoded_at(key, node, value)?);
        }
        Ok(encoded)
    }
}
