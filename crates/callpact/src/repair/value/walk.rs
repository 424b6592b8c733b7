//! The walk over one value, and over arrays.

use std::rc::Rc;

use hashbrown::HashMap;

use super::ValueReading;
use super::absence::is_null_word;
use super::outline::Outline;
use super::reading::Stray;
use crate::check::Error;
use crate::json::{Object, Path, Value};
use crate::repair::budget::RepairBudget;
use crate::repair::vocabulary::Vocabulary;
use crate::repair::{Level, ParseOptions, Repair, RepairCode};
use crate::schema::view::{SchemaView, Shape};
use crate::schema::{Types, stack, with_stack};

/// A schema and the options of one call.
#[derive(Clone, Copy)]
pub(in crate::repair) struct ValueStage<'a> {
    pub(in crate::repair) view: &'a SchemaView<'a>,
    pub(in crate::repair) options: &'a ParseOptions,
    pub(in crate::repair) vocabulary: &'a Vocabulary,
}

impl<'a> std::ops::Deref for ValueStage<'a> {
    type Target = &'a SchemaView<'a>;

    fn deref(&self) -> &Self::Target {
        &self.view
    }
}

/// Where a value stands, as far as that changes its reading.
#[derive(Clone, Copy)]
pub(super) struct ValuePlace {
    pub(super) depth: usize,
    pub(super) may_wrap: bool,
    pub(super) may_unwrap: bool,
    /// Whether the shape is several rival branches at once, so that its absent keys are not on offer.
    pub(super) is_pooled: bool,
}

impl ValuePlace {
    const ROOT: Self = Self { depth: 0, may_wrap: true, may_unwrap: true, is_pooled: false };

    pub(super) fn inside(self) -> Self {
        Self { depth: self.depth + 1, ..Self::ROOT }
    }

    pub(super) fn is_root(self) -> bool {
        self.depth == 0
    }
}

/// An object or array to read.
#[derive(Clone, Copy)]
pub(super) struct Container<'a, 'v> {
    pub(super) value: &'v Value,
    /// What it holds, at addresses that last for the whole walk.
    pub(super) content: Content<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    Members(&'a Object),
    Items(&'a [Value]),
}

/// The value in a string, and the repairs to its syntax.
pub(super) type Decoded<'a> = Result<(&'a Value, Rc<[Repair]>), Error>;

/// The state of the value stage. Values are known by address, which keeps nested unions linear.
pub(super) struct ValueWalk<'a> {
    pub(super) stage: ValueStage<'a>,
    pub(super) level: Level,
    /// Set while the value at hand may hold placeholders.
    pub(super) outline: Option<Outline<'a>>,
    /// Keeps decoded and unflattened values in place until the walk ends.
    arena: &'a boxcar::Vec<Value>,
    pub(super) budget: RepairBudget,
    /// How many enclosing values are being read in more than one way.
    forks: usize,
    /// How many combinations of branches the current value has been tried on.
    pub(super) combinations: usize,
    /// The shapes whose defaults are being filled.
    pub(super) filling: Vec<usize>,
    readings: HashMap<(usize, usize, [bool; 3]), ValueReading>,
    pub(super) decoded: HashMap<usize, Decoded<'a>>,
    pub(super) unflattened: HashMap<Vec<usize>, Option<&'a Value>>,
}

pub(super) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

impl ValueStage<'_> {
    /// The one reading of `value`, or the nearest to one with its faults.
    pub(in crate::repair) fn repair(&self, value: &Value) -> ValueReading {
        self.walk(value, None)
    }

    pub(super) fn walk(&self, value: &Value, outline: Option<Outline>) -> ValueReading {
        let arena = boxcar::Vec::new();
        let mut walk = ValueWalk {
            stage: *self,
            level: self.options.level(),
            outline,
            arena: &arena,
            budget: RepairBudget::within(self.limits),
            forks: 0,
            combinations: 0,
            filling: Vec::new(),
            readings: HashMap::default(),
            decoded: HashMap::default(),
            unflattened: HashMap::default(),
        };
        let root = walk.stage.root();
        let reading =
            walk.null_for_no_arguments(value).unwrap_or_else(|| walk.repair(root, value, ValuePlace::ROOT));
        if walk.budget.is_spent() { ValueReading::refusing(RepairBudget::error()) } else { reading }
    }

    /// Whether the reading would be accepted, callbacks aside.
    pub(in crate::repair) fn is_sound(&self, reading: &ValueReading, sent: &Value) -> bool {
        !reading.refused && self.allows(self.root(), reading.result(sent))
    }
}

impl<'a> ValueWalk<'a> {
    pub(super) fn keep(&self, value: Value) -> &'a Value {
        &self.arena[self.arena.push(value)]
    }

    /// Reads `value` as `shape`. A value that it leaves alone may still be invalid.
    #[inline]
    pub(super) fn repair(&mut self, shape: &'a Shape, value: &'a Value, place: ValuePlace) -> ValueReading {
        match self.outline {
            Some(outline) => self.repair_in_outline(outline, shape, value, place),
            None => self.repair_value(shape, value, place),
        }
    }

    #[inline]
    pub(super) fn repair_value(
        &mut self,
        shape: &'a Shape,
        value: &'a Value,
        place: ValuePlace,
    ) -> ValueReading {
        if shape.is_free || !self.may_change(shape, value) || self.budget.is_spent() {
            return ValueReading::default();
        }
        if self.has_stack() { self.remembering(shape, value, place) } else { ValueReading::default() }
    }

    /// Whether the walk may go deeper. If not, the budget is spent, so that the whole input is refused.
    #[inline]
    fn has_stack(&mut self) -> bool {
        let has_room = stack::has_room();
        if !has_room {
            self.budget.spend();
        }
        has_room
    }

    /// Whether any repair could apply. This spares most scalars a check.
    #[inline]
    fn may_change(&self, shape: &'a Shape, value: &Value) -> bool {
        let takes = |types| shape.kinds.overlaps(types);
        match value {
            Value::Null => false,
            Value::Bool(_) => takes(Types::ARRAY),
            Value::Number(_) => takes(Types::STRING | Types::ARRAY),
            Value::Array(_) | Value::Object(_) => takes(Types::OBJECT | Types::ARRAY),
            Value::String(text) => {
                takes(Types::NUMBER | Types::BOOLEAN | Types::OBJECT | Types::ARRAY)
                    || (takes(Types::NULL) && is_null_word(text))
                    || self.stage.declared_names(shape).may_respell(text)
            }
        }
    }

    fn remembering(&mut self, shape: &'a Shape, value: &'a Value, place: ValuePlace) -> ValueReading {
        let key = (shape.id, address(value), [place.is_root(), place.may_wrap, place.may_unwrap]);
        if let Some(known) = self.readings.get(&key) {
            return known.clone();
        }
        let outer = std::mem::take(&mut self.combinations);
        let reading = with_stack(|| match value {
            Value::Array(items) if !shape.kinds.overlaps(Types::ARRAY) => {
                self.bare_list(shape, value, items, place).unwrap_or_default()
            }
            Value::Array(items) => self.container(
                shape,
                Container { value, content: Content::Items(items) },
                ValuePlace { may_wrap: true, ..place },
            ),
            Value::Object(members) => self.object_or_content(shape, value, members, place),
            _ => self.scalar(shape, value, place),
        });
        self.combinations = outer;
        self.budget.allow_repairs(reading.repairs);
        let reading = self.stage.within_converters(shape, value, reading);
        if self.forks > 0 && (reading.is_repaired || matches!(value, Value::Array(_) | Value::Object(_))) {
            self.readings.insert(key, reading.clone());
        }
        reading
    }

    /// Runs `work`, which may come back to the same values.
    pub(super) fn forked<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.forks += 1;
        let result = with_stack(|| work(self));
        self.forks -= 1;
        result
    }

    /// Refuses a reading whose result is not valid.
    pub(super) fn judged(&self, shape: &Shape, sent: &Value, mut reading: ValueReading) -> ValueReading {
        reading.refused = reading.refused || !self.stage.allows(shape, reading.result(sent));
        reading
    }

    /// Reads an object as an object, or an array as an array.
    pub(super) fn container(
        &mut self,
        shape: &'a Shape,
        sent: Container<'a, '_>,
        place: ValuePlace,
    ) -> ValueReading {
        if !self.has_stack() {
            return ValueReading::default();
        }
        match (self.stage.open_union(shape), sent.content) {
            (Some(union), _) => self.union(shape, union, sent, place),
            _ if shape.has_conditions => self.conditions(shape, sent, place),
            (_, Content::Members(members)) => self.object(shape, members, place),
            (_, Content::Items(items)) => self.array(shape, items, place),
        }
    }

    fn array(&mut self, shape: &'a Shape, items: &'a [Value], place: ValuePlace) -> ValueReading {
        // For an array of arrays, `[1, 2]` could be one row or two.
        let is_alone = matches!(items, [only] if self.items_in(only).0 == 1);
        let may_wrap = place.may_wrap && (is_alone || items.iter().any(|item| self.items_in(item).1));
        let place = ValuePlace { may_wrap, ..place.inside() };
        let mut reading = ValueReading::default();
        let mut changed: Option<Vec<Value>> = None;
        let mut index = 0;
        for (position, item) in items.iter().enumerate() {
            let mut inner = self.repair(self.stage.item(shape, item, index, items.len()), item, place);
            let strays = std::mem::take(&mut inner.strays).into_iter().filter(|it| it.item.is_none());
            reading.strays.extend(strays.map(|stray| Stray { item: Some(index), ..stray }));
            let new = reading.absorb(index, inner);
            if !self.budget.allow_repairs(reading.repairs) {
                return ValueReading::default();
            }
            if new.is_some() || changed.is_some() {
                changed
                    .get_or_insert_with(|| items[..position].to_vec())
                    .push(new.unwrap_or_else(|| item.clone()));
            }
            index += self.items_in(item).0;
        }
        if shape.has_defaults {
            let absent = self.stage.arrays(shape).flat_map(|rules| {
                rules.prefix.iter().enumerate().skip(items.len()).take_while(|(_, it)| it.default.is_some())
            });
            for (index, _) in absent {
                reading.note(RepairCode::Default, Path::root().join(index), Value::Null);
            }
        }
        reading.value = changed.map(Value::Array);
        reading
    }
}
