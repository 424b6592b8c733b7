//! The walk over a value in which some parts are [placeholders](crate::repair::skipped).
//!
//! A clean part needs no reading as long as the walk treats each member and item on its own. A value that would be
//! judged as a whole, as under a condition or a choice of branches, has its parts filled in first.

use super::walk::{ValuePlace, ValueWalk};
use super::{ValueReading, ValueStage, WRAPPERS};
use crate::json::Value;
use crate::repair::Repair;
use crate::repair::skipped::SkippedParts;
use crate::schema::view::Shape;
use crate::schema::{ArrayRules, Types};

/// What the placeholders of a value stand for.
#[derive(Clone, Copy)]
pub(in crate::repair) struct Outline<'a> {
    pub(in crate::repair) skipped: &'a SkippedParts,
    pub(in crate::repair) text: &'a str,
}

impl ValueStage<'_> {
    /// The new outline and its repairs, if `sent` has one reading and that changes it.
    pub(in crate::repair) fn repair_outline(
        &self,
        sent: &Value,
        outline: Outline,
    ) -> Option<(Value, Vec<Repair>)> {
        let reading = self.walk(sent, Some(outline));
        if reading.refused || reading.value.is_none() {
            return None;
        }
        let mut repairs = Vec::new();
        Some((self.apply(reading, Value::Null, &mut repairs).ok()?, repairs))
    }
}

impl<'a> ValueWalk<'a> {
    /// [`repair`](Self::repair) for a value that may be a placeholder, or hold one.
    pub(super) fn repair_in_outline(
        &mut self,
        outline: Outline<'a>,
        shape: &'a Shape,
        mut value: &'a Value,
        place: ValuePlace,
    ) -> ValueReading {
        if outline.skipped.get(value).is_some_and(|part| part.is_clean) {
            return ValueReading::default();
        }
        if outline.skipped.occur_in(value) {
            if self.reads_parts_apart(outline.skipped, shape, value) {
                return self.repair_value(shape, value, place);
            }
            value = self.keep(outline.skipped.filled(value.clone(), outline.text));
        }
        self.outline = None;
        let reading = self.repair_value(shape, value, place);
        self.outline = Some(outline);
        reading
    }

    /// Whether the walk is known to go straight to [`object`](Self::object) or to the items of an array, and to keep
    /// each placeholder in its place.
    fn reads_parts_apart(&self, skipped: &SkippedParts, mut shape: &'a Shape, value: &Value) -> bool {
        let (graph, kind) = (self.stage.graph(), Types::of(value));
        // A union that only adds other types, such as null, leaves nothing to choose.
        while let Some(union) = self.stage.open_union(shape) {
            let mut branches = union.iter().filter(|&&branch| graph.kinds(branch).overlaps(kind));
            let (Some(&only), None, None) = (branches.next(), branches.next(), union.tag(graph)) else {
                return false;
            };
            shape = self.stage.with_branches(shape, &[only]);
        }
        let has_converter = shape.parts.iter().any(|&part| graph[part].converter().is_some());
        if !shape.kinds.overlaps(kind) || shape.has_conditions || has_converter || self.stage.options.defaults
        {
            return false;
        }
        match value {
            Value::Array(items) => {
                let is_uniform =
                    |it: &ArrayRules| it.prefix.is_empty() && it.suffix.is_empty() && it.contains.is_none();
                // A placeholder for several items cannot be filled in apart from its array.
                self.stage.arrays(shape).all(is_uniform)
                    && items.iter().filter_map(|item| skipped.get(item)).all(|part| part.is_clean)
            }
            Value::Object(members) => {
                let is_map = shape.keys.is_empty() && shape.keeps_undeclared();
                let mut undeclared = members.iter().filter(|(key, _)| !shape.keys.contains_key(key));
                undeclared.all(|(key, it)| !WRAPPERS.contains(&key) && (is_map || !skipped.occur_in(it)))
            }
            _ => false,
        }
    }

    /// How many items of its array `item` stands for, and whether any of them is an array.
    #[inline]
    pub(super) fn items_in(&self, item: &Value) -> (usize, bool) {
        match self.outline.and_then(|outline| outline.skipped.get(item)) {
            Some(part) => (part.count, part.has_array),
            None => (1, item.as_array().is_some()),
        }
    }
}
