//! Keeping a few calls of each kind.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};

use callpact::Value;

use crate::Cause;

/// Chooses calls, one after another, so that each kind of call is there a few times.
///
/// Calls are of one kind if they share their server, tool, version, wire form, state, decisions, and the
/// [causes](Cause) of their repairs and errors.
#[derive(Debug)]
pub struct FixtureSample {
    of_each_kind: usize,
    /// How many calls are kept of each kind, by a hash of it. Its memory grows only with what is kept.
    kept: HashMap<u64, usize>,
    /// The outcomes that each decision has had.
    outcomes: HashMap<String, BTreeSet<String>>,
    hasher: RandomState,
}

/// A decision with more outcomes than this works out a value, and does not choose between cases.
const MOST_OUTCOMES: usize = 16;

impl FixtureSample {
    /// A sample with the first `of_each_kind` calls of each kind.
    pub fn new(of_each_kind: usize) -> Self {
        Self { of_each_kind, kept: HashMap::new(), outcomes: HashMap::new(), hasher: RandomState::new() }
    }

    /// Whether to keep `fixture`, given those that came before it.
    pub fn keeps(&mut self, fixture: &Value) -> bool {
        let mut decisions = Vec::new();
        for (name, outcome) in fixture["decisions"].as_object().into_iter().flat_map(|it| it.iter()) {
            let (known, outcome) = (self.outcomes.entry(name.into()).or_default(), outcome.to_string());
            if known.len() < MOST_OUTCOMES {
                known.insert(outcome.clone());
            }
            decisions.push((name, known.contains(&outcome).then_some(outcome)));
        }
        let [repairs, errors] =
            ["repairs", "errors"].map(|key| fixture[key].as_array().unwrap_or_default().iter());
        let causes: BTreeSet<_> = repairs.map(Cause::of_repair).chain(errors.map(Cause::of_error)).collect();
        let labels =
            ["server", "name", "fingerprint", "schema_version", "target", "state"].map(|key| &fixture[key]);
        let kind = (labels, fixture.get("correction").is_some(), decisions, causes);
        let kept = self.kept.entry(self.hasher.hash_one(kind)).or_default();
        *kept += 1;
        *kept <= self.of_each_kind
    }
}
