//! Values that stand for nothing: `null`, the words for it, and `""`.

use super::ValueReading;
use super::object::{Member, MemberRole, Members};
use super::reading::at;
use super::walk::ValueWalk;
use crate::check::{Code, Error, show};
use crate::json::Value;
use crate::repair::{Level, RepairCode};
use crate::schema::Types;
use crate::schema::spelling::fold;
use crate::schema::view::{Policy, Shape};

/// Whether `text` is how JSON, SQL or Python writes null.
pub(super) fn is_null_word(text: &str) -> bool {
    matches!(text, "null" | "NULL" | "None")
}

impl<'a> ValueWalk<'a> {
    /// Whether the string `value` can only mean null where `shape` applies.
    pub(super) fn spells_null(&self, shape: &'a Shape, value: &Value) -> bool {
        let Some(text) = value.as_str().filter(|text| is_null_word(text)) else { return false };
        // Among listed strings, `"None"` may be a choice that the model missed, such as no access at all.
        let is_unlisted = || {
            let listed = &self.stage.declared_names(shape).strings;
            !listed.is_empty() && !listed.contains_key(&fold(text)) && !self.stage.allows(shape, value)
        };
        !shape.kinds.overlaps(Types::STRING) || (text != "None" && is_unlisted())
    }

    /// Whether `value`, on an optional key, says that the key has no value and has no other reading.
    fn means_absent(&self, shape: &'a Shape, value: &Value) -> bool {
        let takes_null = shape.kinds.overlaps(Types::NULL);
        match value {
            Value::Null => !takes_null,
            // To a tool that acts, null may mean "clear it" while absence means "leave it".
            Value::String(text) if text.is_empty() => {
                !self.stage.allows(shape, value)
                    && (!takes_null
                        || self.level == Level::Data
                        || self.stated_default(shape).is_some_and(Value::is_null))
            }
            _ => !takes_null && self.spells_null(shape, value),
        }
    }

    /// Whether leaving out the declared `key` cannot make the call reach further than the model meant.
    fn may_leave_out(&self, shape: &'a Shape, key: usize) -> bool {
        let inner = self.declared_shape(shape, key);
        match self.level {
            Level::Data => true,
            _ if inner.kinds.overlaps(Types::OBJECT) => false,
            Level::Action => true,
            Level::Destructive => {
                (Types::BOOLEAN | Types::NULL).contains(inner.kinds)
                    || shape.keys.entries()[key].1.has_default
                    || self.stated_default(inner).is_some()
            }
        }
    }

    /// Removes the optional members that stand for nothing, and gives their number.
    pub(super) fn remove_nulls(
        &self,
        shape: &'a Shape,
        members: &mut Members<'a>,
        reading: &mut ValueReading,
    ) -> usize {
        let mut removed = 0;
        for position in 0..members.all.len() {
            let Member { name, value, role: MemberRole::Declared(key), .. } = members.all[position] else {
                continue;
            };
            let is_suspect =
                value.is_null() || value.as_str().is_some_and(|it| it.is_empty() || is_null_word(it));
            if !is_suspect
                || shape.keys.entries()[key].1.required
                || !self.means_absent(self.declared_shape(shape, key), value)
                || self.stage.converter_takes(self.declared_shape(shape, key), value)
            {
                continue;
            }
            if !self.may_leave_out(shape, key) {
                let expected = "a real value; leave it out only if the call is meant without it";
                reading.fault(Error::new(Code::Emptied, at(name), expected, show(value)));
            }
            reading.note(RepairCode::NullAsAbsent, at(name), value.clone());
            members.remove(position);
            removed += 1;
        }
        removed
    }

    /// Whether the whole schema is an object that declares no key and is no map.
    pub(super) fn takes_no_arguments(&self) -> bool {
        let root = self.stage.root();
        root.kinds == Types::OBJECT
            && self.stage.vocabulary.is_empty()
            && !root.has_key_rules
            && root.policy != Policy::Open
    }

    /// The reading of `null` as the arguments of a tool that has none.
    pub(super) fn null_for_no_arguments(&self, value: &Value) -> Option<ValueReading> {
        let is_tool = self.stage.options.is_tool_call() || self.stage.root().policy >= Policy::Closed;
        (value.is_null() && is_tool && self.takes_no_arguments())
            .then(|| ValueReading::replacing(RepairCode::NullAsAbsent, value, crate::object! {}))
    }
}
