//! Unions and conditions: finding the one reading among several.

use hashbrown::HashSet;

use super::ValueReading;
use super::reading::at;
use super::walk::{Container, Content, ValuePlace, ValueWalk};
use crate::check::{Code, Error, Quotes, list, show};
use crate::json::{Path, Value};
use crate::schema::view::Shape;
use crate::schema::{NodeId, Tag, Types, Union, with_stack};

/// How many combinations of the branches of several unions one value is tried on.
const COMBINATIONS: usize = 1024;
/// How often a repair may change the answers of a value's conditions.
const ROUNDS: usize = 4;

/// The branches that the tag of `value` leaves, if it has one.
fn selected<'t>(tag: Option<&'t Tag>, value: &Value) -> Option<&'t [NodeId]> {
    tag?.select_in(value)
}

impl<'a> ValueWalk<'a> {
    pub(super) fn union(
        &mut self,
        shape: &'a Shape,
        union: &'a Union,
        sent: Container<'a, '_>,
        place: ValuePlace,
    ) -> ValueReading {
        let mut reading = self.branch(shape, union, sent, place);
        if !reading.refused {
            self.check_other_branches(union, sent.value, &mut reading);
        }
        reading
    }

    /// Reads the value as the branch that it picks.
    ///
    /// Each branch that its type and tag leave is tried. A branch that it fits as it is wins at once, and
    /// otherwise [`settle`] compares the repaired values.
    fn branch(
        &mut self,
        shape: &'a Shape,
        union: &'a Union,
        sent: Container<'a, '_>,
        place: ValuePlace,
    ) -> ValueReading {
        let (stage, graph) = (self.stage, self.stage.graph());
        let kind = if let Content::Members(_) = sent.content { Types::OBJECT } else { Types::ARRAY };
        let tag = union.tag(graph).filter(|_| kind == Types::OBJECT);
        // A tag that is missing or unknown may itself be repaired, so that it rules out nothing.
        let known =
            selected(tag, sent.value).filter(|it| tag.is_some_and(|tag| it.len() > tag.untagged.len()));
        let branches =
            known.unwrap_or(union).iter().copied().filter(|&branch| graph.kinds(branch).overlaps(kind));
        if let (Some(only), None) = (branches.clone().next(), branches.clone().nth(1)) {
            return with_stack(|| self.container(stage.with_branches(shape, &[only]), sent, place));
        }
        let branches: Vec<_> = branches.collect();
        let defaulted_tag = tag.filter(|tag| known.is_none() && tag.has_rival_defaults(&branches));
        let mut readings = Vec::new();
        for &branch in &branches {
            let reading = self.trial(shape, &[branch], sent, place);
            if !reading.refused && reading.value.is_none() && reading.ignored == 0 && defaulted_tag.is_none()
            {
                return reading;
            }
            readings.push(reading);
        }
        if let Some(tag) = defaulted_tag.filter(|tag| tag.has_rival_defaults(&closest(&branches, &readings)))
        {
            let expected = format!(
                "{}, to say which alternative is meant",
                list(tag.literals.iter().map(Value::to_string))
            );
            let error = Error::new(Code::Ambiguous, at(&tag.path[0]), expected, "missing");
            return ValueReading::refusing(error.quoting(Quotes::Nothing));
        }
        // Every branch that the value satisfies applies, and so declares its keys.
        let satisfied: Vec<_> =
            branches.iter().copied().filter(|&it| stage.node_allows(it, sent.value)).collect();
        if satisfied.len() > 1 {
            readings.push(self.trial(shape, &satisfied, sent, place));
        }
        match settle(sent.value, readings) {
            Ok(reading) if reading.ignored > 0 => {
                self.uncontested(shape, reading, (&branches, tag), sent, place)
            }
            Ok(reading) => reading,
            Err(readings) => self.nearest(readings, &branches, tag, sent.value),
        }
    }

    /// Refuses a reading that ignores a key which means something to a branch that only just failed.
    ///
    /// Otherwise `{"id": 1, "limit": 500}` would escape a maximum through a branch that has only `id`.
    fn uncontested(
        &mut self,
        shape: &'a Shape,
        mut reading: ValueReading,
        (branches, tag): (&[NodeId], Option<&Tag>),
        sent: Container<'a, '_>,
        place: ValuePlace,
    ) -> ValueReading {
        let rivals = selected(tag, reading.result(sent.value)).unwrap_or(branches);
        let pooled = self.trial(shape, rivals, sent, ValuePlace { is_pooled: true, ..place });
        if pooled.ignored < reading.ignored {
            let harmless: HashSet<_> = pooled.strays.iter().collect();
            let contested =
                reading.strays.iter().find(|stray| stray.item.is_none() && !harmless.contains(stray));
            let path = contested.map_or_else(Path::root, |stray| at(&stray.key));
            let expected = "written to fit one of the alternatives exactly";
            reading
                .fault(Error::new(Code::Union, path, expected, "a mix of several").quoting(Quotes::Nothing));
        }
        reading
    }

    fn trial(
        &mut self,
        shape: &'a Shape,
        chosen: &[NodeId],
        sent: Container<'a, '_>,
        place: ValuePlace,
    ) -> ValueReading {
        let inner = self.stage.with_branches(shape, chosen);
        self.combinations += usize::from(self.stage.open_union(inner).is_some());
        if self.combinations > COMBINATIONS || self.budget.is_spent() {
            self.budget.spend();
            return ValueReading::default();
        }
        let reading = self.forked(|walk| walk.container(inner, sent, place));
        self.judged(inner, sent.value, reading)
    }

    /// Of the refused readings of `branches`, the one whose faults best tell the model what to do.
    fn nearest(
        &self,
        readings: Vec<ValueReading>,
        branches: &[NodeId],
        tag: Option<&Tag>,
        sent: &Value,
    ) -> ValueReading {
        let ranked = readings.into_iter().zip(branches).filter_map(|(reading, branch)| {
            let valid = self.stage.node_allows(*branch, reading.result(sent));
            let tagged = selected(tag, reading.result(sent)).is_some_and(|it| it.contains(branch));
            (valid || tagged).then_some(((!valid, reading.lost), reading))
        });
        let mut nearest =
            ranked.min_by_key(|(rank, _)| *rank).map(|(_, reading)| reading).unwrap_or_default();
        nearest.refused = true;
        nearest
    }

    /// Reads the value under the branches that its conditions pick once it is repaired.
    pub(super) fn conditions(
        &mut self,
        shape: &'a Shape,
        sent: Container<'a, '_>,
        place: ValuePlace,
    ) -> ValueReading {
        let mut decided = self.stage.with_conditions(shape, sent.value);
        for _ in 0..ROUNDS {
            let reading = self.forked(|walk| walk.container(decided, sent, place));
            let after = reading.value.as_ref().map_or(decided, |it| self.stage.with_conditions(shape, it));
            if after.id == decided.id {
                return reading;
            }
            decided = after;
        }
        let expected = "written so that it meets the schema's conditions without repair";
        ValueReading::refusing(Error::new(Code::Ambiguous, Path::root(), expected, ""))
    }
}

/// The branches whose sound readings set the least aside.
fn closest(branches: &[NodeId], readings: &[ValueReading]) -> Vec<NodeId> {
    let distance =
        |reading: &ValueReading| (!reading.refused).then_some((reading.ignored, reading.is_repaired));
    let least = readings.iter().filter_map(distance).min();
    let tied = branches.iter().zip(readings).filter(|(_, it)| least.is_some() && distance(it) == least);
    tied.map(|(&branch, _)| branch).collect()
}

/// The one sound reading, or the fault that there are several. If none is sound, all are given back.
pub(super) fn settle(sent: &Value, readings: Vec<ValueReading>) -> Result<ValueReading, Vec<ValueReading>> {
    if readings.iter().all(|reading| reading.refused) {
        return Err(readings);
    }
    // A value that lacks only defaults is not repaired towards another branch.
    let fits_one = readings.iter().any(|reading| !reading.refused && !reading.is_repaired);
    let mut best: Vec<ValueReading> = Vec::new();
    for reading in
        readings.into_iter().filter(|reading| !(reading.refused || fits_one && reading.is_repaired))
    {
        if let Some(same) = best.iter_mut().find(|other| other.result(sent) == reading.result(sent)) {
            // A key that is passed on unjudged gives the same value as one that a branch declares.
            if reading.ignored < same.ignored {
                *same = reading;
            }
        } else if !best.iter().any(|other| betters(other, &reading, sent)) {
            best.retain(|other| !betters(&reading, other, sent));
            best.push(reading);
        }
    }
    Ok(match best.len() {
        1 => best.swap_remove(0),
        _ if fits_one => ValueReading::default(),
        _ => {
            let mut shown: Vec<_> = best.iter().map(|reading| show(reading.result(sent))).collect();
            shown.dedup();
            let actual = if shown.len() > 1 {
                format!("readable as {}", list(shown))
            } else {
                "readable as several".into()
            };
            ValueReading::refusing(Error::new(
                Code::Ambiguous,
                Path::root(),
                "exactly one of its alternatives",
                actual,
            ))
        }
    })
}

/// Whether `worse` is the same reading as `better`, but for losing more keys or adding an array.
fn betters(better: &ValueReading, worse: &ValueReading, sent: &Value) -> bool {
    let (whole, part) = (better.result(sent), worse.result(sent));
    (worse.lost > better.lost && is_part_of(part, whole))
        || part.as_array() == Some(std::slice::from_ref(whole))
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, value)| whole.get(key).is_some_and(|other| is_part_of(value, other)))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(item, other)| is_part_of(item, other))
        }
        _ => part == whole,
    }
}
