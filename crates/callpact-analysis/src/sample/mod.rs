//! Values for trying a schema: valid ones that reach all its parts, and near misses.
//!
//! The same schema always gives the same values, in the same order.

mod goals;
mod mutate;

use callpact::schema::NodeId;
use callpact::{Schema, Value};
use hashbrown::HashSet;

pub use mutate::{Mutation, MutationKind, mutations};

use crate::as_parsed::{ClosedSchema, Estimate};
use crate::solve::{SchemaSets, Solver};

/// The most values that [`samples`] gives.
const SAMPLES: usize = 2000;
/// The most steps for one sample.
const STEPS_FOR_ONE: u64 = 200_000;
/// The most steps for all the samples of one schema.
const STEPS_FOR_ALL: u64 = 10_000_000;
/// After this many steps, a goal that some sample has reached gets none of its own. Each search costs as much as
/// an object is wide, so that one for every key would cost the square of that.
const STEPS_BEFORE_SHARING: u64 = 1_000_000;

/// Up to 2,000 different valid values that between them reach every key, position, branch, type,
/// enum value and bound of the schema. The first is a least value.
///
/// None has a key that `parse` would drop, and an `allOf` of closed objects is read as `parse`
/// reads it. A part is left out if no value was found for it within the limit on steps.
///
/// ```
/// let schema = callpact::Schema::from_json_schema(&r#"{"enum": ["low", "high"]}"#.parse()?)?;
/// assert_eq!(callpact_analysis::sample::samples(&schema), ["low".into(), "high".into()]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn samples(schema: &Schema) -> Vec<Value> {
    samples_up_to(schema, SAMPLES)
}

/// The first `limit` of [`samples`]. Shallow parts come before deep ones.
pub fn samples_up_to(schema: &Schema, limit: usize) -> Vec<Value> {
    let mut solver = Solver::default();
    let closed = ClosedSchema::of(schema, Estimate::Lower).schema;
    let mut schema_sets = SchemaSets::new(&closed);
    let fitting = schema_sets.valid(&mut solver.sets, closed.graph().root());
    let mut goals = goals::Goals::new(schema.graph().root());
    let (mut samples, mut seen, mut steps_left) = (Vec::new(), HashSet::new(), STEPS_FOR_ALL);
    while samples.len() < limit
        && steps_left > 0
        && let Some(goal) = goals.next(&mut solver.sets, &mut schema_sets)
    {
        if STEPS_FOR_ALL - steps_left > STEPS_BEFORE_SHARING {
            let is_reached = solver.holds_any(goal, &samples, STEPS_FOR_ONE);
            steps_left = steps_left.saturating_sub(STEPS_FOR_ONE - solver.steps_left() + goals::STEPS_EACH);
            if is_reached {
                continue;
            }
        }
        let wanted = solver.sets.all([fitting, goal]);
        // The first sample is worth the most, and its parts serve all the others.
        let steps = if samples.is_empty() { STEPS_FOR_ALL / 4 } else { STEPS_FOR_ONE };
        let found = solver.solve(wanted, steps);
        steps_left = steps_left.saturating_sub(steps - solver.steps_left() + goals::STEPS_EACH);
        if let Some(value) = found.ok().filter(|it| seen.insert(it.clone()) && closed.allows(&**it)) {
            samples.push(Value::clone(&value));
        }
    }
    samples
}

/// A least valid value for one node of the schema, if one is found.
#[doc(hidden)]
pub fn sample_of(schema: &Schema, node: NodeId) -> Option<Value> {
    samples_up_to(&schema.part(node), 1).pop()
}
