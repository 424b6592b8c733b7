//! The diff of two schemas.

use callpact::{Schema, Value, object};

use super::changes::{self, Effect, LISTED, LocalChange, Readings, phrases};
use super::host_checks::with_check_steps;
use super::inclusion::Side;
use super::{Change, ChangeCode, Objects, Verdict};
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
}

callpact::serialize_as_json!(Diff);

impl Diff {
    /// The diff of two schemas for what a model writes.
    pub fn between(old: &Schema, new: &Schema, objects: Objects) -> Self {
        Self::new(old, new, Readings { writer: objects, reader: objects }, Direction::In)
    }

    /// The diff of two schemas for a tool's result, judged from the side of whoever reads it: a
    /// widening breaks, and a narrowing is safe.
    ///
    /// With [`Objects::AsParsed`] the tool is taken to write only keys that it declares. The reader
    /// takes what the schema allows.
    pub fn of_outputs(old: &Schema, new: &Schema, objects: Objects) -> Self {
        Self::new(old, new, Readings { writer: objects, reader: Objects::Exact }, Direction::Out)
    }

    fn new(old: &Schema, new: &Schema, readings: Readings, direction: Direction) -> Self {
        let (old, new) = (&with_check_steps(old), &with_check_steps(new));
        let mut solver = Solver::default();
        let [kept, known] = [(old, new), (new, old)].map(|(written, read)| {
            let writer = Side::new(&mut solver, written, readings.writer);
            let reader = Side::new(&mut solver, read, readings.reader);
            writer.is_within(&reader, &mut solver)
        });
        let possible = Effect { loses: !kept.is_yes(), gains: !known.is_yes() };
        let (mut backward, mut forward) =
            if direction == Direction::In { (kept, known) } else { (known, kept) };

        let mut changes = Vec::new();
        for LocalChange { code, steps, effect, message, .. } in changes::between(old, new, readings) {
            // A key that a result gains or loses matters to its reader, even if no value tells the two apart.
            let is_key =
                matches!(code, ChangeCode::KeyAdded | ChangeCode::KeyRemoved | ChangeCode::KeyRenamed);
            if effect == Effect::NONE || possible != Effect::NONE || (is_key && direction == Direction::Out) {
                let effect = effect.within(possible);
                let mut breaking = if direction == Direction::In { effect.loses } else { effect.gains };
                // A reader that does not know the new name still takes the result, and misses the value.
                if code == ChangeCode::KeyRenamed
                    && direction == Direction::Out
                    && readings.writer == Objects::AsParsed
                {
                    breaking = true;
                    for verdict in [&mut backward, &mut forward].into_iter().filter(|it| it.is_yes()) {
                        let reason = "a key of the result was probably renamed, and its reader would miss it";
                        *verdict = Verdict::Unknown { reason: reason.into() };
                    }
                }
                changes.push(Change { code, path: steps.into_iter().rev().collect(), breaking, message });
            }
        }
        if changes.len() > LISTED {
            changes.truncate(LISTED);
            let message = format!("there are more than these {LISTED} changes");
            changes.push(Change::at_root(ChangeCode::RuleChanged, false, message));
        }
        let verb = if direction == Direction::In { "no longer takes" } else { "can now give" };
        let unexplained = match &backward {
            Verdict::No { witness } => Some(format!("{verb} values such as {}", phrases::short(witness))),
            Verdict::Unknown { .. } => Some("a rule changed in a way that is not proved safe".into()),
            Verdict::Yes => None,
        };
        let unexplained = unexplained.filter(|_| !changes.iter().any(|change| change.breaking));
        changes.extend(unexplained.map(|message| Change::at_root(ChangeCode::RuleChanged, true, message)));
        if let (Verdict::No { witness }, []) = (&forward, &changes[..]) {
            let verb = if direction == Direction::In { "now also takes" } else { "no longer gives" };
            let message = format!("{verb} values such as {}", phrases::short(witness));
            changes.push(Change::at_root(ChangeCode::RuleChanged, false, message));
        }
        if changes.is_empty() {
            changes.extend(phrases::remarks(&all_remarks(old), &all_remarks(new)).into_iter().map(|found| {
                Change::at_root(
                    found.code,
                    false,
                    format!("{} (in a part with no path of its own)", found.message),
                )
            }));
        }
        Self { backward, forward, changes }
    }

    /// Whether the backward verdict is not `yes`. An `unknown` never counts as a pass.
    pub fn is_breaking(&self) -> bool {
        !self.backward.is_yes()
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let changes: Value = self.changes.iter().map(Change::to_json).collect();
        object! { "backward" => self.backward.to_json(), "forward" => self.forward.to_json(), "changes" => changes }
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

/// Whether values go into the schema's owner, or come out of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    In,
    Out,
}
