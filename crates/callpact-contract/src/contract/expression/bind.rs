//! Values on their way into and out of CEL.

use std::collections::HashMap;

use callpact::json::{Map, Number, Object, Segment};
use callpact::mask::{holds_mask, is_mask, members};
use callpact::schema::{Graph, NodeId, Types};
use callpact::{Path, Schema, Value};
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;
use cel::objects::Key;

use super::reads::{Depth, Variable, VariableRead};
use crate::contract::Part;

/// The parts of a value that an expression looks at. Only these are handed to it, so that a number
/// which CEL cannot hold stands in the way only of the rules that read it.
#[derive(Debug)]
pub(super) struct Need {
    depth: Depth,
    keys: Map<Need>,
    every: Option<Box<Need>>,
}

static PRESENCE: Need = Need { depth: Depth::Presence, keys: Map::new(), every: None };

impl Need {
    pub(super) fn of_variable(reads: &[VariableRead], variable: Variable) -> Option<Self> {
        let own = reads.iter().filter(|read| read.variable == variable);
        Self::of(&own.map(|read| (&*read.pointer, read.depth)).collect::<Vec<_>>())
    }

    fn of(reads: &[(&[Part], Depth)]) -> Option<Self> {
        let here = reads.iter().map(|&(rest, depth)| if rest.is_empty() { depth } else { Depth::Presence });
        let below = |part: &Part| {
            let split = reads.iter().filter_map(|&(rest, depth)| Some((rest.split_first()?, depth)));
            let led = split.filter(|((first, _), _)| *first == part || **first == Part::Every);
            Self::of(&led.map(|((_, rest), depth)| (rest, depth)).collect::<Vec<_>>())
        };
        let mut need =
            Self { depth: here.max()?, keys: Map::new(), every: below(&Part::Every).map(Box::new) };
        for part in reads.iter().filter_map(|(rest, _)| rest.first()) {
            if let Part::Key(key) = part
                && !need.keys.contains_key(key)
            {
                need.keys.extend(below(part).map(|inner| (key.clone(), inner)));
            }
        }
        Some(need)
    }

    fn is_presence(&self) -> bool {
        self.depth == Depth::Presence && self.keys.is_empty() && self.every.is_none()
    }

    fn inside(&self, segment: &Segment) -> Option<&Self> {
        if self.depth == Depth::Whole {
            return Some(self);
        }
        let named = if let Segment::Key(key) = segment { self.keys.get(key) } else { None };
        named.or(self.every.as_deref()).or((self.depth == Depth::Surface).then_some(&PRESENCE))
    }

    pub(super) fn meets_mask(&self, value: &Value) -> bool {
        match self.depth {
            Depth::Whole => holds_mask(value),
            _ if is_mask(value) => !self.is_presence(),
            _ => members(value)
                .any(|(segment, member)| self.inside(&segment).is_some_and(|it| it.meets_mask(member))),
        }
    }
}

/// The CEL form of `value`, which is at `place` in `root`.
pub(super) fn bind<'v>(
    schema: &Schema,
    root: &Value,
    place: &Path,
    value: &'v Value,
    need: &Need,
) -> Result<Box<dyn Val + 'v>, String> {
    let (mut nodes, mut holder) = (vec![schema.graph().root()], root);
    for segment in place.iter() {
        nodes = below(schema, &schema.graph().in_place_for(&nodes, holder), holder, segment);
        holder = match segment {
            Segment::Key(key) => &holder[key.as_str()],
            Segment::Index(index) => &holder[*index],
        };
    }
    typed(schema, nodes, value, need)
}

fn typed<'v>(
    schema: &Schema,
    nodes: Vec<NodeId>,
    value: &'v Value,
    need: &Need,
) -> Result<Box<dyn Val + 'v>, String> {
    let inner = |nodes: &[NodeId], segment: Segment, member: &'v Value| {
        let need = need.inside(&segment)?;
        let nodes = if need.is_presence() { Vec::new() } else { below(schema, nodes, value, &segment) };
        Some(typed(schema, nodes, member, need))
    };
    Ok(match value {
        _ if need.is_presence() => Box::new(CelNull),
        Value::Null => Box::new(CelNull),
        Value::Bool(flag) => Box::new(CelBool::from(*flag)),
        Value::String(text) => Box::new(CelString::from(text.as_str())),
        Value::Number(number) => return typed_number(schema.graph(), &nodes, number),
        Value::Array(items) => {
            let nodes = schema.graph().in_place_for(&nodes, value);
            let items =
                items.iter().enumerate().filter_map(|(index, item)| inner(&nodes, index.into(), item));
            Box::new(CelList::from(items.collect::<Result<Vec<_>, _>>()?))
        }
        Value::Object(members) => {
            let nodes = schema.graph().in_place_for(&nodes, value);
            let members = members.iter().filter_map(|(key, member)| {
                Some(inner(&nodes, key.into(), member)?.map(|member| (CelMapKey::from(key), member)))
            });
            Box::new(CelMap::from(members.collect::<Result<HashMap<_, _>, _>>()?))
        }
    })
}

/// An `int` where the schema says integer and a `double` where it says number, so that `3` and `3.0`
/// behave alike. Where it says neither, the number's own value decides.
fn typed_number(graph: &Graph, nodes: &[NodeId], number: &Number) -> Result<Box<dyn Val>, String> {
    let mut stated = nodes.iter().map(|&node| graph.kinds(node)).filter(|kinds| !kinds.contains(Types::JSON));
    let exact: Option<Box<dyn Val>> = if number.is_integer() && !stated.any(|it| it.overlaps(Types::FRACTION))
    {
        let signed = number.to_integer::<i64>().map(|value| Box::new(CelInt::from(value)) as _);
        signed.or_else(|| number.to_integer::<u64>().map(|value| Box::new(CelUInt::from(value)) as _))
    } else {
        let nearest = number.to_f64();
        (Number::from_f64(nearest).as_ref() == Some(number)).then(|| Box::new(CelDouble::from(nearest)) as _)
    };
    let shown = || crate::contract::excerpt(&number.clone().into());
    exact.ok_or_else(|| format!("cannot be worked out: CEL would have to round {}", shown()))
}

/// The nodes that `nodes` have for one member of `holder`.
fn below(schema: &Schema, nodes: &[NodeId], holder: &Value, segment: &Segment) -> Vec<NodeId> {
    let mut found = Vec::new();
    for node in nodes.iter().map(|&id| &schema.graph()[id]) {
        match (segment, &node.object, &node.array) {
            (Segment::Key(key), Some(rules), _) => {
                found.extend(
                    rules.nodes_for(key, |rule| schema.node_allows(rule, &Value::from(key.as_str()))),
                );
            }
            (Segment::Index(index), _, Some(rules)) => {
                found.extend(rules.item(*index, holder.as_array().map_or(0, <[_]>::len)));
            }
            _ => {}
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// A result as JSON. A map's keys are sorted, since CEL gives them no order.
pub(super) fn to_json(result: &cel::Value) -> Result<Value, String> {
    use cel::Value as Cel;
    let no_json = |what: &dyn std::fmt::Display| format!("gives {what}, which JSON has no form for");
    Ok(match result {
        Cel::Null => Value::Null,
        Cel::Bool(flag) => (*flag).into(),
        Cel::Int(number) => (*number).into(),
        Cel::UInt(number) => (*number).into(),
        Cel::Float(number) => Number::from_f64(*number).ok_or_else(|| no_json(number))?.into(),
        Cel::String(text) => text.as_str().into(),
        Cel::List(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        Cel::Map(map) => {
            let member = |(key, value): (&Key, _)| match key {
                Key::String(key) => Ok((key.as_str().to_owned(), to_json(value)?)),
                _ => Err(no_json(&"a map whose keys are not strings")),
            };
            let mut members = map.map.iter().map(member).collect::<Result<Object, _>>()?;
            members.sort_keys();
            members.into()
        }
        other => return Err(no_json(&format_args!("a value of type {}", other.type_of()))),
    })
}
