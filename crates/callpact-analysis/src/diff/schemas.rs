//! The diff of two schemas.

use callpact::{Path, Schema, Value, object};

use super::accepted::{are_all_accepted, id_of};
use super::changes::{self, Effect, LISTED, LocalChange, Readings, facts, phrases};
use super::host_checks::with_check_steps;
use super::inclusion::Side;
use super::{AcceptedIds, Change, ChangeCode, Objects, Verdict};
use crate::canonical::notes_in_words;
use crate::solve::Solver;

/// What a change to a schema does. It displays as a report for people.
///
/// ```
/// use callpact::Schema;
/// use callpact_analysis::diff::{Diff, Objects};
///
/// let old = Schema::from_json_schema(&r#"{"enum": ["low", "high"]}"#.parse()?)?;
/// let new = Schema::from_json_schema(&r#"{"enum": ["low"]}"#.parse()?)?;
/// let diff = Diff::between(&old, &new, Objects::AsParsed);
/// assert!(diff.is_breaking());
/// assert_eq!(diff.changes[0].message, r#"no longer takes "high""#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diff {
    /// Whether every old value fits the new schema. For an output: whether an old reader takes every new value.
    pub backward: Verdict,
    /// The same the other way round.
    pub forward: Verdict,
    /// The changes, in the order of the schema. After 1,000, one more says that the list is cut short.
    pub changes: Vec<Change>,
    /// The accepted ids that no change has.
    pub unmatched: Vec<String>,
}

callpact::serialize_as_json!(Diff);

impl Diff {
    /// The diff of two schemas for what a model writes.
    pub fn between(old: &Schema, new: &Schema, objects: Objects) -> Self {
        Self::accepting(old, new, objects, &AcceptedIds::default())
    }

    /// The same, in which the `accepted` changes do not count as [breaking](Self::is_breaking).
    ///
    /// Once all the breaking changes in the list are accepted, it must be proved that nothing else breaks. What
    /// that proof finds is listed as further changes.
    pub fn accepting(old: &Schema, new: &Schema, objects: Objects, accepted: &AcceptedIds) -> Self {
        Self::new([old, new], Readings::of_inputs(objects), None, accepted)
    }

    /// The diff of two schemas for a tool's result, judged from the side of whoever reads it: a
    /// widening breaks, and a narrowing is safe.
    ///
    /// With [`Objects::AsParsed`] the tool is taken to write only keys that it declares. The reader
    /// takes what the schema allows.
    pub fn of_outputs(old: &Schema, new: &Schema, objects: Objects) -> Self {
        Self::of_outputs_accepting(old, new, objects, &AcceptedIds::default())
    }

    /// [`accepting`](Self::accepting) for a tool's result.
    pub fn of_outputs_accepting(
        old: &Schema,
        new: &Schema,
        objects: Objects,
        accepted: &AcceptedIds,
    ) -> Self {
        Self::new([old, new], Readings::of_outputs(objects), None, accepted)
    }

    /// The name of the `tool` that has the schemas goes into the ids.
    pub(super) fn new(
        schemas: [&Schema; 2],
        readings: Readings,
        tool: Option<&str>,
        accepted: &AcceptedIds,
    ) -> Self {
        let [old, new] = &schemas.map(with_check_steps);
        let mut solver = Solver::default();
        let [kept, known] = [(old, new), (new, old)].map(|(written, read)| {
            let writer = Side::new(&mut solver, written, readings.writer);
            let reader = Side::new(&mut solver, read, readings.reader);
            writer.is_within(&reader, &mut solver)
        });
        let possible = Effect { loses: !kept.is_yes(), gains: !known.is_yes() };
        let (mut backward, mut forward) = if readings.new_writes { (known, kept) } else { (kept, known) };

        let lister = Lister { schemas: [old, new], readings, possible, tool, accepted };
        let mut changes = lister.listed();
        if !backward.is_yes() && !changes.iter().any(Change::fails) {
            changes.extend(lister.unlisted());
        } else if !backward.is_yes() && !accepted.is_empty() {
            // The id of an unlisted break still matches while a listed one is waiting to be accepted.
            changes.extend(lister.unlisted().into_iter().filter(|change| change.accepted));
        }
        if !backward.is_yes() && !changes.iter().any(|change| change.breaking) {
            changes.push(lister.of_everything(true, phrases::unexplained(&backward, readings.new_writes)));
        }
        if changes.iter().any(|change| lister.is_missed_rename(change.code)) {
            for verdict in [&mut backward, &mut forward].into_iter().filter(|it| it.is_yes()) {
                let reason = "a key of the result was probably renamed, and its reader would miss it";
                *verdict = Verdict::Unknown { reason: reason.into() };
            }
        }
        if let (Verdict::No { witness }, []) = (&forward, &changes[..]) {
            let verb = if readings.new_writes { "no longer gives" } else { "now also takes" };
            changes.push(
                lister.of_everything(false, format!("{verb} values such as {}", phrases::short(witness))),
            );
        }
        if changes.is_empty() {
            for mut found in phrases::remarks(&all_remarks(old), &all_remarks(new)) {
                found.message.push_str(" (in a part with no path of its own)");
                changes.push(lister.change(found, false));
            }
        }
        Self { backward, forward, unmatched: accepted.unmatched(&changes), changes }
    }

    /// Whether the backward verdict is not `yes`, for a reason that is not accepted. An `unknown` never counts as
    /// a pass by itself.
    pub fn is_breaking(&self) -> bool {
        !self.backward.is_yes() && !are_all_accepted(&self.changes)
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "backward" => self.backward.to_json(),
            "forward" => self.forward.to_json(),
            "changes" => self.changes.iter().map(Change::to_json).collect::<Value>(),
            "breaking" => self.is_breaking(),
            "unmatched" => self.unmatched.clone(),
        }
    }
}

/// Makes [`Change`]s of what the walk finds.
struct Lister<'a> {
    schemas: [&'a Schema; 2],
    readings: Readings,
    /// The effects that the verdicts leave possible.
    possible: Effect,
    tool: Option<&'a str>,
    accepted: &'a AcceptedIds,
}

impl Lister<'_> {
    fn listed(&self) -> Vec<Change> {
        let (mut changes, is_output) = (Vec::new(), self.readings.new_writes);
        for found in changes::between(self.schemas[0], self.schemas[1], self.readings, false) {
            // A key that a result gains or loses matters to its reader, even if no value tells the two apart.
            let is_key =
                matches!(found.code, ChangeCode::KeyAdded | ChangeCode::KeyRemoved | ChangeCode::KeyRenamed);
            if found.effect == Effect::NONE || self.possible != Effect::NONE || (is_key && is_output) {
                let effect = found.effect.within(self.possible);
                let breaking =
                    self.is_missed_rename(found.code) || if is_output { effect.gains } else { effect.loses };
                changes.push(self.change(found, breaking));
            }
        }
        if changes.len() > LISTED {
            changes.truncate(LISTED);
            changes.push(self.of_everything(false, format!("there are more than these {LISTED} changes")));
        }
        changes
    }

    /// The changes that stand for all that breaks beside the listed ones.
    fn unlisted(&self) -> Vec<Change> {
        let found = changes::between(self.schemas[0], self.schemas[1], self.readings, true);
        found.into_iter().filter(|it| it.is_unlisted).map(|it| self.change(it, true)).collect()
    }

    /// A reader that does not know a key's new name still takes the result, and misses the value.
    fn is_missed_rename(&self, code: ChangeCode) -> bool {
        code == ChangeCode::KeyRenamed
            && self.readings.new_writes
            && self.readings.writer == Objects::AsParsed
    }

    /// A change whose id covers both schemas.
    fn of_everything(&self, breaking: bool, message: String) -> Change {
        let mut found = LocalChange::new(ChangeCode::RuleChanged, Effect::NONE, message);
        found.facts.push(breaking.into());
        found.facts.extend(self.schemas.map(facts::shape_of));
        self.change(found, breaking)
    }

    fn change(&self, LocalChange { code, steps, message, facts, .. }: LocalChange, breaking: bool) -> Change {
        let path: Path = steps.into_iter().rev().collect();
        let id = id_of(vec![self.tool.into(), self.readings.new_writes.into(), path.to_json(), facts.into()]);
        let mut change = Change { id, code, path, breaking, accepted: false, message };
        self.accepted.mark(&mut change);
        change
    }
}

/// Every remark of the schema, also those that the walk does not come to, as under `not`.
fn all_remarks(schema: &Schema) -> Vec<(&str, Value)> {
    let graph = schema.graph();
    let notes = graph.reachable(graph.root()).into_iter().filter_map(|id| graph[id].notes.as_deref());
    notes
        .flat_map(|it| notes_in_words(it).chain(it.default.clone().map(|value| ("default", value))))
        .collect()
}
