//! Whether every value of one schema fits another.

use callpact::repair::RepairCode;
use callpact::schema::{NodeId, Step};
use callpact::{ParseOptions, Schema, Value, object};

use super::changes::phrases::short;
use super::host_checks::{with_check_steps, with_failing_checks};
use crate::as_parsed::{ClosedSchema, Estimate};
use crate::canonical::are_written_alike;
use crate::solve::{Miss, SchemaSets, Set, Solver, TOO_DEEP};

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
        /// A small value that has been tried, and fits the first schema and not the second.
        witness: Value,
    },
    /// Neither was shown. A release gate must not treat this as a pass.
    Unknown {
        /// Why not, in words.
        reason: String,
    },
}

callpact::serialize_as_json!(Verdict);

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
    let [inner, outer] = [inner, outer].map(|it| Side::new(&mut solver, &with_check_steps(it), objects));
    inner.is_within(&outer, &mut solver)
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
pub(super) struct Side {
    schema: Schema,
    objects: Objects,
    /// A set that holds every value which fits.
    upper: Set,
    /// A set that holds only values which fit. For nearly every schema it is the same set.
    lower: Set,
}

impl Side {
    pub(super) fn new(solver: &mut Solver, schema: &Schema, objects: Objects) -> Self {
        let mut values =
            |schema: &Schema| SchemaSets::new(schema).valid(&mut solver.sets, schema.graph().root());
        let (upper, lower) = match objects {
            Objects::Exact => (values(schema), None),
            Objects::AsParsed => {
                let upper = ClosedSchema::of(schema, Estimate::Upper);
                let lower = (!upper.is_exact).then(|| ClosedSchema::of(schema, Estimate::Lower));
                (values(&upper.schema), lower.map(|it| values(&it.schema)))
            }
        };
        Self { schema: schema.clone(), objects, upper, lower: lower.unwrap_or(upper) }
    }

    /// Whether `value` fits `schema`, which is a form of this side's. `parse` itself is asked.
    fn fits(&self, schema: &Schema, value: &Value) -> bool {
        match self.objects {
            Objects::Exact => schema.allows(value),
            Objects::AsParsed => schema
                .parse_value(value.clone(), &ParseOptions::default())
                .is_ok_and(|accepted| accepted.repairs().iter().all(|it| it.code == RepairCode::Default)),
        }
    }

    pub(super) fn is_within(&self, outer: &Self, solver: &mut Solver) -> Verdict {
        let is_exact = self.upper == self.lower && outer.upper == outer.lower;
        let refutes = |value: &Value| self.fits(&self.schema, value) && !outer.fits(&outer.schema, value);
        let mut search = |inside: Set, outside: Set| {
            let lost = solver.sets.all([inside, !outside]);
            solver.solve(lost, STEPS)
        };
        let answer = search(self.upper, outer.lower);
        if answer == Err(Miss::Empty) {
            return Verdict::Yes;
        }
        let mut witness = answer.clone().ok().filter(|value| refutes(value));
        if witness.is_none() && !is_exact {
            witness = search(self.lower, outer.upper).ok().filter(|value| refutes(value));
        }
        let reason = match (witness, answer) {
            (Some(value), _)
                if with_failing_checks(&self.schema).is_some_and(|it| !self.fits(&it, &value)) =>
            {
                format!("{} is lost if it passes checks that only the program can run", short(&value))
            }
            (Some(value), _) => return Verdict::No { witness: Value::clone(&value) },
            _ if self.objects == outer.objects && are_same(&self.schema, &outer.schema) => {
                return Verdict::Yes;
            }
            (_, Err(Miss::Unsure(reason))) => reason.into(),
            (_, Err(_)) => TOO_DEEP.into(),
            _ if is_exact => "the only differing value that was found is past the limits on input".into(),
            _ => "too many subschemas apply together to work out which keys are declared".into(),
        };
        Verdict::Unknown { reason }
    }
}
