//! An object that is only a wrapper around the arguments.

use super::ValueReading;
use super::reading::at;
use super::walk::{Container, Content, ValuePlace, ValueWalk};
use crate::json::{Object, Value};
use crate::repair::{RepairCode, Unknown};
use crate::schema::Types;
use crate::schema::view::{Policy, Shape};

/// The keys under which `parse` looks for wrapped arguments.
pub const WRAPPERS: [&str; 4] = ["arguments", "args", "parameters", "input"];

/// Whether the folded `name` is a key under which the envelope of a call holds the call or its arguments.
pub(super) fn is_envelope(name: &str) -> bool {
    const OTHERS: [&str; 17] = [
        "actioninput",
        "arg",
        "function",
        "functionargs",
        "functioncall",
        "inputs",
        "kwargs",
        "params",
        "payload",
        "toolargs",
        "toolarguments",
        "toolcall",
        "toolcalls",
        "toolinput",
        "toolparameters",
        "toolparams",
        "tooluse",
    ];
    WRAPPERS.contains(&name) || OTHERS.contains(&name)
}

struct Wrapper<'a> {
    key: &'a str,
    content: &'a Value,
    name: Option<&'a str>,
}

impl<'a> ValueWalk<'a> {
    pub(super) fn object_or_content(
        &mut self,
        shape: &'a Shape,
        value: &'a Value,
        members: &'a Object,
        place: ValuePlace,
    ) -> ValueReading {
        let Some(wrapper) = self.wrapper(shape, members, place) else {
            return self.object_or_item(shape, value, members, place);
        };
        // Keeping undeclared keys does not make a wrapper one of them.
        let is_kept = self.stage.options.unknown == Unknown::Keep
            && shape.declares_keys
            && shape.policy == Policy::Unstated;
        self.forked(|walk| {
            let reading = walk.object_or_item(shape, value, members, place);
            let reading = walk.judged(shape, value, reading);
            let is_data =
                !is_kept && !reading.refused && reading.strays.iter().all(|it| it.key != wrapper.key);
            if is_data { reading } else { walk.unwrapped(shape, value, &wrapper, place) }
        })
    }

    fn object_or_item(
        &mut self,
        shape: &'a Shape,
        value: &'a Value,
        members: &'a Object,
        place: ValuePlace,
    ) -> ValueReading {
        if shape.kinds.overlaps(Types::OBJECT) {
            return self.container(shape, Container { value, content: Content::Members(members) }, place);
        }
        self.lone_object(shape, value, members, place)
    }

    /// The wrapper, if `members` are one, perhaps beside the tool's name.
    fn wrapper(&mut self, shape: &'a Shape, members: &'a Object, place: ValuePlace) -> Option<Wrapper<'a>> {
        if members.len() > 2 || !place.may_unwrap {
            return None;
        }
        let (key, content) = members.iter().find(|(key, _)| WRAPPERS.contains(key))?;
        let name = members.get("name").and_then(Value::as_str).filter(|_| place.is_root());
        let declared = &self.stage.declared_names(shape).keys;
        // In a map, any key is data.
        let is_map =
            declared.is_empty() && shape.policy <= Policy::Open && shape.kinds.overlaps(Types::OBJECT);
        if members.len() != 1 + usize::from(name.is_some()) || declared.contains_key(key) || is_map {
            return None;
        }
        let inner = self.content(content, place)?;
        // Where the schema declares `name`, the one beside the wrapper may be an argument.
        let is_argument = |name| {
            declared.contains_key("name")
                && inner.get("name").is_none()
                && !self.stage.options.is_own_name(name)
        };
        (!name.is_some_and(is_argument)).then_some(Wrapper { key, content, name })
    }

    /// The object or array that `value` is, or holds as a string.
    pub(super) fn content(&mut self, value: &'a Value, place: ValuePlace) -> Option<&'a Value> {
        match value {
            Value::Object(_) | Value::Array(_) => Some(value),
            Value::String(text) => self.decode(value, text, place).ok().map(|(inner, _)| inner),
            _ => None,
        }
    }

    fn unwrapped(
        &mut self,
        shape: &'a Shape,
        sent: &Value,
        wrapper: &Wrapper<'a>,
        place: ValuePlace,
    ) -> ValueReading {
        let mut reading = ValueReading::replacing(RepairCode::Unwrapped, sent, wrapper.content.clone());
        if let Some(Err(error)) = wrapper.name.map(|name| self.stage.options.check_tool(name, at("name"))) {
            reading.fault(error);
        }
        let place = ValuePlace { may_unwrap: false, ..place };
        reading.then(self.repair(shape, wrapper.content, place))
    }
}
