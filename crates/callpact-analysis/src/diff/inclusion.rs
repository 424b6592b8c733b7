//! Whether every value of one schema fits another.

use callpact::schema::{NodeId, Step};
use callpact::{Schema, Value, object};

use super::as_parsed::Parsed;
use crate::canonical::are_written_alike;
use crate::solve::{Miss, Reading, Set, Solver, TOO_DEEP};

/// The most steps that one question may take.
pub(super) const STEPS: u64 = 5_000_000;

/// How the objects of a schema are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Objects {
    /// As `parse` reads them: a value fits if it is valid and `parse` would drop none of its keys.
    /// So a new optional key is safe, and a removed key is not.
    #[default]
    AsParsed,
    /// As JSON Schema and `validate` read them.
    Exact,
}

/// Whether every value of one schema fits another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    /// It is proved.
    Yes,
    /// It is refuted.
    No {
        /// A small value that the validator has found to fit the first schema and not the second.
        witness: Value,
    },
    /// Neither was shown. A release gate must not treat this as a pass.
    Unknown {
        /// Why not, in words.
        reason: String,
    },
}

impl Verdict {
    /// Whether it is [`Yes`](Self::Yes).
    pub fn is_yes(&self) -> bool {
        *self == Self::Yes
    }

    /// `yes`, `no` or `unknown`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Yes => "yes",
            Self::No { .. } => "no",
            Self::Unknown { .. } => "unknown",
        }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Yes => object! { "verdict" => "yes" },
            Self::No { witness } => object! { "verdict" => "no", "witness" => witness.clone() },
            Self::Unknown { reason } => object! { "verdict" => "unknown", "reason" => reason.as_str() },
        }
    }
}

/// Whether every value that fits `inner` also fits `outer`.
///
/// The question is about inputs: defaults and conversions count only where they refuse a value.
/// The work is limited by a count of steps, so that the answer is the same on every machine.
///
/// ```
/// use callpact::Schema;
/// use callpact_analysis::diff::{Objects, Verdict, inclusion};
///
/// let old = Schema::from_json_schema(&r#"{"type": "integer", "maximum": 10}"#.parse()?)?;
/// let new = Schema::from_json_schema(&r#"{"type": "integer", "maximum": 5}"#.parse()?)?;
/// assert_eq!(inclusion(&new, &old, Objects::Exact), Verdict::Yes);
/// assert_eq!(inclusion(&old, &new, Objects::Exact), Verdict::No { witness: 6.into() });
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn inclusion(inner: &Schema, outer: &Schema, objects: Objects) -> Verdict {
    let mut solver = Solver::default();
    let (inner, outer) = (Side::new(&mut solver, inner, objects), Side::new(&mut solver, outer, objects));
    inner.fits(&outer, &mut solver)
}

/// Whether any value fits the schema; `None` if that was not decided.
pub fn satisfiable(schema: &Schema, objects: Objects) -> Option<bool> {
    let nothing = schema.part(NodeId::NEVER);
    match inclusion(schema, &nothing, objects) {
        Verdict::Yes => Some(false),
        Verdict::No { .. } => Some(true),
        Verdict::Unknown { .. } => None,
    }
}

/// Whether two schemas are written alike, and have no callback that could still tell them apart.
fn are_same(one: &Schema, other: &Schema) -> bool {
    let graph = one.graph();
    let mut steps = graph.ids().flat_map(|id| &graph[id].steps);
    !steps.any(|step| matches!(step, Step::Host(_))) && are_written_alike(one, other)
}

/// One schema of a question.
pub(crate) struct Side {
    /// It has every node of the schema as given, under the same id.
    pub(crate) reading: Reading,
    /// The values that fit.
    pub(crate) values: Set,
    complete: bool,
    given: Schema,
    objects: Objects,
}

impl Side {
    pub(crate) fn new(solver: &mut Solver, schema: &Schema, objects: Objects) -> Self {
        let given = schema.clone();
        let Parsed { schema, complete } = match objects {
            Objects::AsParsed => Parsed::of(schema),
            Objects::Exact => Parsed { schema: schema.clone(), complete: true },
        };
        let mut reading = Reading::new(&schema);
        let values = reading.valid(&mut solver.sets, schema.graph().root());
        Self { reading, values, complete, given, objects }
    }

    pub(super) fn fits(&self, outer: &Self, solver: &mut Solver) -> Verdict {
        let lost = solver.sets.all([self.values, !outer.values]);
        let reason = match solver.solve(lost, STEPS) {
            Ok(witness)
                if self.reading.schema.allows(&*witness) && !outer.reading.schema.allows(&*witness) =>
            {
                return Verdict::No { witness: Value::clone(&witness) };
            }
            Err(Miss::Empty) if outer.complete => return Verdict::Yes,
            Err(_) if are_same(&self.given, &outer.given) && self.objects == outer.objects => {
                return Verdict::Yes;
            }
            Err(Miss::Empty) => "too many subschemas apply together to work out which keys are declared",
            Ok(_) => "the only differing value that was found is past the limits on input",
            Err(Miss::Deep) => TOO_DEEP,
            Err(Miss::Unsure(reason)) => reason,
        };
        Verdict::Unknown { reason: reason.into() }
    }
}
