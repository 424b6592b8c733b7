//! What a wire value that has only started to arrive can be said to stand for.

use super::{Encoding, choices};
use crate::json::{Text, Value};
use crate::schema::{NodeId, Types, Undeclared};
use crate::wire::Wire;

/// A place in a wire value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WirePlace(NodeId);

impl WirePlace {
    /// A place where nothing is encoded.
    pub(crate) const ANY: Self = Self(NodeId::ANY);
}

/// What an unfinished string, array or object stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unfinished {
    /// That is not known until it is whole, as for JSON text in a string, or a choice between encodings.
    Unknown,
    /// A value of its own type, whose items or members are [at this place](Wire::inside).
    Same(WirePlace),
    /// An object, of which each of its items is one entry.
    Entries(WirePlace),
    /// What its only member, at this place, stands for.
    Wrapper(WirePlace),
}

/// What an item or a member stands for.
pub(crate) enum Inside {
    /// A value at this place. A member's key is given if it was renamed.
    Value(WirePlace, Option<Text>),
    /// Further members of the object that holds it.
    Members(WirePlace),
}

impl Wire {
    pub(crate) fn root_place(&self) -> WirePlace {
        WirePlace(self.0.codec.graph().root())
    }

    /// What the unfinished `value` at `place` stands for. Only its type counts, so this holds as it grows.
    pub(crate) fn unfinished(&self, WirePlace(id): WirePlace, value: &Value) -> Unfinished {
        let (codec, graph) = (&self.0.codec, self.0.codec.graph());
        if !codec.coded[id.index()] {
            return Unfinished::Same(WirePlace::ANY);
        }
        let mut fitting = choices(graph, id);
        fitting.retain(|&choice| graph.kinds(choice).overlaps(Types::of(value)));
        let [only] = fitting[..] else { return Unfinished::Unknown };
        match codec.encoding(only) {
            Encoding::Same | Encoding::Keys { .. } => Unfinished::Same(WirePlace(only)),
            Encoding::Pairs => Unfinished::Entries(WirePlace(only)),
            Encoding::Wrapped => {
                let member = graph[only].object.as_ref().and_then(|rules| rules.properties.values().next());
                member.map_or(Unfinished::Unknown, |member| Unfinished::Wrapper(WirePlace(member.node)))
            }
            Encoding::Text | Encoding::Absent | Encoding::Null => Unfinished::Unknown,
        }
    }

    /// The member `key`, or else the item `index`, of a value that is [the same](Unfinished::Same) at `place`.
    pub(crate) fn inside(&self, WirePlace(id): WirePlace, key: Option<&str>, index: usize) -> Inside {
        let (codec, node) = (&self.0.codec, &self.0.codec.graph()[id]);
        let place = |node: Option<NodeId>| WirePlace(node.unwrap_or(NodeId::ANY));
        let Some(key) = key else {
            let item =
                |rules: &crate::schema::ArrayRules| rules.prefix.get(index).map(|it| it.node).or(rules.rest);
            return Inside::Value(place(node.array.as_deref().and_then(item)), None);
        };
        let member =
            node.object.as_deref().and_then(|rules| match (rules.properties.get(key), rules.undeclared) {
                (Some(property), _) => Some(property.node),
                (None, Undeclared::Match(node)) => Some(node),
                (None, _) => None,
            });
        match codec.keys(id) {
            (_, Some(others)) if others == key => Inside::Members(place(member)),
            (renamed, _) => Inside::Value(place(member), renamed.and_then(|keys| keys.get(key)).cloned()),
        }
    }

    /// What the whole `value` at `place` stands for, unless that is no value or has no single reading.
    pub(crate) fn decode_at(&self, WirePlace(id): WirePlace, value: Value) -> Option<Value> {
        self.0.codec.decode_part(id, value)
    }
}
