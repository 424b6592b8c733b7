//! The proof that every value of one version reaches a neighbouring one.
//!
//! The old schema is carried through the steps. Each step must take all that reaches it, and the new
//! schema all that comes out. Where that is in doubt, inputs are sought, and count only if they fail.

use callpact::{Schema, Value};
use callpact_analysis::diff::{Objects, Verdict, inclusion, surely_as_parsed};
use callpact_analysis::sample::samples;

use super::example::{edge_cases, input_for};
use super::gaps::{Doubt, doubt};
use super::{Finding, Level, Totality, place_of};
use crate::contract::{
    Action, Contract, Failure, FailureKind, RESULT, Step, VALIDATORS, Version, conversion_keywords, settled,
};

/// Whether `goal` takes all of `values`.
pub(crate) fn arrival(values: &Schema, goal: &Schema) -> Verdict {
    // The prover cannot tell what a rule behind a conversion takes, except of values that it leaves alone.
    if !conversion_keywords(goal).is_empty() && inclusion(values, &settled(goal), Objects::Exact).is_yes() {
        return Verdict::Yes;
    }
    inclusion(values, goal, Objects::Exact)
}

/// Whether `version` knows every key of `values`, given that they fit its `exact` schema.
///
/// That schema stays open where the declared keys cannot be worked out, so fitting it is not always a proof.
pub(super) fn knows_every_key(version: &Version, key: Option<&str>, values: &Schema) -> bool {
    surely_as_parsed(&version.stored)
        .is_none_or(|sure| arrival(values, &version.without_key(&sure, key)).is_yes())
}

/// A migration first checks a value in its own version. A rule beside a conversion, as in
/// `/^[a-z]+$/ & string.upper`, then meets the conversion's output, and may refuse what `parse` gave.
fn departure_doubt(version: &Version, key: Option<&str>) -> Option<Doubt> {
    let stored = version.without_key(&version.stored, key);
    if conversion_keywords(&stored).is_empty() || arrival(&version.values(key), &stored).is_yes() {
        return None;
    }
    let reason = format!(
        "version {} may refuse a value that its own conversions gave, since a rule beside one is checked again",
        version.number()
    );
    Some(Doubt { reason, examples: Vec::new() })
}

/// What is known about one claim: that a step takes every value, or that the result fits.
enum ClaimStatus {
    Proved,
    Refuted(Value, Failure),
    Open(String),
}

/// One status for each step of a route, one for its result, and one more if a program's validators judge that.
pub(super) struct Proof<'c> {
    steps: &'c [Step],
    claims: Vec<ClaimStatus>,
}

impl<'c> Proof<'c> {
    /// The proof for the route between the versions at the positions `at` and `next`.
    pub(super) fn of(running: &'c Contract, at: usize, next: usize) -> Self {
        let contract = running.analysed();
        let (route, source, goal) =
            (contract.route(at, next), &contract.versions()[at], &contract.versions()[next]);
        // On the way back, a key that the old version does not declare may stay.
        let key = contract.version_key();
        let taken = goal.without_key(if next > at { &goal.exact } else { &goal.stored }, key);
        let result = match arrival(&route.after, &taken) {
            Verdict::Yes if next > at && !knows_every_key(goal, key, &route.after) => {
                let reason = format!("it cannot be worked out which keys version {} declares", goal.number());
                Some(Doubt { reason, examples: Vec::new() })
            }
            Verdict::Yes => departure_doubt(source, key),
            Verdict::No { witness } => {
                let reason = format!("the steps may give {witness}, though no input for that was found");
                Some(Doubt { reason, examples: vec![witness] })
            }
            Verdict::Unknown { reason } => Some(Doubt { reason, examples: Vec::new() }),
        };
        let (mut proof, mut inputs) = (Self { steps: &route.steps, claims: Vec::new() }, Vec::new());
        let start = source.without_key(&source.exact, key);
        for (position, doubt) in route.steps.iter().map(doubt).chain([result]).enumerate() {
            let Some(Doubt { reason, examples }) = doubt else {
                proof.claims.push(ClaimStatus::Proved);
                continue;
            };
            inputs.extend(examples.into_iter().map(|it| input_for(it, &route.steps[..position], &start)));
            proof.claims.push(ClaimStatus::Open(reason));
        }
        let has_validators = running.versions()[next].validators().is_some();
        if has_validators {
            proof.claims.push(ClaimStatus::Open("they are tried on samples, and never proved".into()));
        }
        // A program's JSON Schema may say less than its model demands, so that is tried even after a proof.
        let is_from_program = !std::ptr::eq(running, contract);
        if is_from_program || proof.claims.iter().any(|claim| !matches!(claim, ClaimStatus::Proved)) {
            let samples = samples(&start);
            let edges = if has_validators { edge_cases(&samples) } else { Vec::new() };
            for input in inputs.into_iter().chain(samples).chain(edges) {
                let Some(Err(failure)) = running.try_hop(input.clone(), at, next) else { continue };
                let is_by_validators = has_validators
                    && failure.kind != FailureKind::Step
                    && matches!(contract.try_hop(input.clone(), at, next), Some(Ok(_)));
                let input = contract.stamped(input, source);
                match proof.claims.last_mut() {
                    Some(ClaimStatus::Refuted(..)) if is_by_validators => {}
                    Some(claim) if is_by_validators => *claim = ClaimStatus::Refuted(input, failure),
                    _ => proof.refute(input, failure),
                }
            }
        }
        proof
    }

    fn refute(&mut self, input: Value, failure: Failure) {
        let named = self.steps.iter().position(|step| Some(&step.name) == failure.step.as_ref());
        // A result that does not fit is a step's own fault only where it was taken on trust.
        let at_fault = named.filter(|&at| failure.kind == FailureKind::Step || self.steps[at].is_opaque());
        let is_unbound = |at: usize| matches!(&self.steps[at].action, Action::Call(call) if !call.is_bound());
        let claim = &mut self.claims[at_fault.unwrap_or(self.steps.len())];
        if !at_fault.is_some_and(is_unbound) && !matches!(claim, ClaimStatus::Refuted(..)) {
            *claim = ClaimStatus::Refuted(input, failure);
        }
    }

    fn name(&self, position: usize) -> &str {
        match self.steps.get(position) {
            Some(step) => &step.name,
            None if position == self.steps.len() => RESULT,
            None => VALIDATORS,
        }
    }

    pub(super) fn totality(&self) -> Totality {
        let mut unproved = Vec::new();
        let mut refuted = Vec::new();
        for (position, claim) in self.claims.iter().enumerate() {
            match claim {
                ClaimStatus::Proved => {}
                ClaimStatus::Open(_) => unproved.push(self.name(position).to_owned()),
                ClaimStatus::Refuted(witness, failure) => {
                    refuted.push((
                        self.steps.get(position).is_some_and(|step| step.reviewed),
                        witness,
                        failure,
                    ));
                }
            }
        }
        match refuted.into_iter().min_by_key(|(reviewed, ..)| *reviewed) {
            Some((_, witness, failure)) => {
                Totality::Partial { witness: witness.clone(), failure: failure.clone() }
            }
            None if unproved.is_empty() => Totality::Total,
            None => Totality::Unknown { unproved },
        }
    }

    /// What the gate says of this proof, which is for the way up to `version`.
    pub(super) fn findings(&self, version: &Version) -> Vec<Finding> {
        let Some(migration) = &version.migration else { return Vec::new() };
        let finding = |(position, claim): (usize, &ClaimStatus)| {
            let (step, name) = (self.steps.get(position), self.name(position));
            let place = step.map_or_else(|| place_of(version.number()), |step| step.place.clone());
            let reviewed = migration.reviewed || step.is_some_and(|step| step.reviewed);
            let holder = if step.is_some() { "the step" } else { "the version" };
            let subject = match step {
                Some(_) => format!("step `{name}` takes every value"),
                None if name == VALIDATORS => {
                    format!("the validators of version {} pass every result", version.number())
                }
                None => format!("every result fits version {}", version.number()),
            };
            Some(match claim {
                ClaimStatus::Proved => return None,
                ClaimStatus::Refuted(witness, failure) if reviewed => {
                    let message = format!("some values go to review: {failure}");
                    Finding::new(Level::Note, "goes_to_review", place, message).with_witness(witness.clone())
                }
                ClaimStatus::Refuted(witness, failure) => {
                    Finding::new(Level::Error, "partial", place, failure.to_string())
                        .with_witness(witness.clone())
                        .with_hint(format!("migrate such values, or give {holder} `otherwise: review`"))
                }
                ClaimStatus::Open(_)
                    if reviewed || migration.accepted.iter().any(|accepted| accepted == name) =>
                {
                    Finding::new(Level::Note, "accepted", place, format!("accepted without proof: {subject}"))
                }
                ClaimStatus::Open(why) => {
                    Finding::new(Level::Error, "unknown", place, format!("not proved that {subject}: {why}"))
                        .with_hint(format!(
                            "to accept that, give the version `accept: [{}]`",
                            Value::from(name)
                        ))
                }
            })
        };
        self.claims.iter().enumerate().filter_map(finding).collect()
    }
}
