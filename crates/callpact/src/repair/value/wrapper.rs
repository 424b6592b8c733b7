//! An object that stands for something else: a wrapper around the arguments, or an array's only item.

use super::Mending;
use super::branch::settle;
use super::mending::at;
use super::shape::{Policy, Shape};
use super::walk::{Content, Place, Sent, Walk};
use crate::check::{Code, Error, show};
use crate::json::{Object, Value};
use crate::repair::RepairCode;
use crate::schema::Types;

/// The keys under which `parse` looks for wrapped arguments.
pub const WRAPPERS: [&str; 4] = ["arguments", "args", "parameters", "input"];

struct Wrapper<'a> {
    key: &'a str,
    content: &'a Value,
    name: Option<&'a Value>,
}

impl<'a> Walk<'a> {
    pub(super) fn object_or_content(
        &mut self,
        shape: &'a Shape,
        value: &'a Value,
        members: &'a Object,
        place: Place,
    ) -> Mending {
        let sent = Sent { value, content: Content::Members(members) };
        let takes_object = shape.kinds.overlaps(Types::OBJECT);
        let is_lone = place.may_wrap && shape.kinds.overlaps(Types::ARRAY) && !members.is_empty();
        let wrapper = self.wrapper(shape, members, place);
        if wrapper.is_none() && !is_lone {
            return if takes_object { self.container(shape, sent, place) } else { Mending::default() };
        }
        self.forked(|walk| {
            let mut readings = Vec::new();
            if takes_object {
                let reading = walk.container(shape, sent, place);
                let reading = walk.judged(shape, value, reading);
                if !reading.refused && !reading.bent {
                    return reading;
                }
                readings.push(reading);
            }
            if is_lone {
                let reading = walk.lone_item(shape, value, place);
                readings.push(walk.judged(shape, value, reading));
            }
            let keeps =
                |reading: &Mending, key| !reading.refused && reading.strays.iter().all(|(_, it)| it != key);
            match wrapper {
                Some(wrapper) if !readings.iter().any(|it| keeps(it, wrapper.key)) => {
                    walk.unwrapped(shape, value, &wrapper, place)
                }
                _ => settle(value, readings).unwrap_or_else(|mut refused| refused.swap_remove(0)),
            }
        })
    }

    /// The wrapper, if `members` are one, perhaps beside the tool's name.
    fn wrapper(&mut self, shape: &'a Shape, members: &'a Object, place: Place) -> Option<Wrapper<'a>> {
        if members.len() > 2 || !place.may_unwrap {
            return None;
        }
        let (key, content) = members.iter().find(|(key, _)| WRAPPERS.contains(key))?;
        let name = members.get("name").filter(|name| name.as_str().is_some() && place.is_root());
        let declared = &self.guide.reach(shape).keys;
        // In a map, any key is data.
        let is_map =
            declared.is_empty() && shape.policy <= Policy::Open && shape.kinds.overlaps(Types::OBJECT);
        if members.len() != 1 + usize::from(name.is_some()) || declared.contains_key(key) || is_map {
            return None;
        }
        let inner = self.content(content, place)?;
        // Where the schema declares `name`, the one beside the wrapper may be an argument.
        let is_argument =
            |name| declared.contains_key("name") && inner.get("name").is_none() && !self.is_own_name(name);
        (!name.is_some_and(is_argument)).then_some(Wrapper { key, content, name })
    }

    /// The object or array that `value` is, or holds as a string.
    pub(super) fn content(&mut self, value: &'a Value, place: Place) -> Option<&'a Value> {
        match value {
            Value::Object(_) | Value::Array(_) => Some(value),
            Value::String(text) => self.decode(value, text, place).ok().map(|(inner, _)| inner),
            _ => None,
        }
    }

    fn is_own_name(&self, name: &Value) -> bool {
        let (tool, name) = (self.guide.options.tool.as_deref(), name.as_str().unwrap_or_default());
        // OpenAI's models know their tools under this namespace.
        tool == Some(name) || tool == Some(name.trim_start_matches("functions."))
    }

    fn unwrapped(&mut self, shape: &'a Shape, sent: &Value, wrapper: &Wrapper<'a>, place: Place) -> Mending {
        let mut reading = Mending::replacing(RepairCode::Unwrapped, sent, wrapper.content.clone());
        if let (Some(tool), Some(name)) = (&self.guide.options.tool, wrapper.name)
            && !self.is_own_name(name)
        {
            let expected = format!("this tool's name, {}", Value::from(tool.as_str()));
            reading.fault(Error::new(Code::WrongTool, at("name"), expected, show(name)));
        }
        let place = Place { may_unwrap: false, ..place };
        reading.then(self.mend(shape, wrapper.content, place))
    }
}
