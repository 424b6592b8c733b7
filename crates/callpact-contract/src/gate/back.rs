//! Whether values can go back to the version before, and what that loses.

use std::collections::HashMap;

use callpact::schema::{Node, NodeId, Types};
use callpact::{Code, Value};
use callpact_analysis::diff::{Objects, Verdict, inclusion};
use callpact_analysis::sample::samples;

use super::totality::Proof;
use super::{Totality, WayBack};
use crate::contract::{Action, Contract, Conversion, Route, Scalar, Shapes, Step, excerpt, matching};

/// The way back to the version at position `older`, from the one after it.
pub(super) fn way_back(contract: &Contract, older: usize) -> WayBack {
    let newer = older + 1;
    let (up, down) = (contract.route(older, newer), contract.route(newer, older));
    let unproved = match Proof::of(contract, newer, older).totality() {
        Totality::Partial { witness, failure } => {
            return WayBack::OneWay { reason: failure.to_string(), witness: Some(witness) };
        }
        Totality::Unknown { unproved } => unproved,
        Totality::Total => Vec::new(),
    };
    for step in down.steps.iter().filter(|step| unproved.contains(&step.name)) {
        if let Action::OneWay(why) = step.action {
            return WayBack::OneWay {
                reason: format!("step `{}` has no way back: {why}", step.name),
                witness: None,
            };
        }
    }
    let mut losses: Vec<_> = down.steps.iter().filter_map(|step| loss(step, up)).collect();
    losses.extend(undeclared(contract, older));
    let lost_on_the_way_up = up.steps.iter().filter_map(|step| loss(step, down));
    losses.extend(lost_on_the_way_up.map(|loss| format!("on the way up, {loss}")));
    if losses.is_empty() {
        losses.extend(round_trip(contract, newer, older).or_else(|| round_trip(contract, older, newer)));
    }
    let is_written =
        contract.versions()[newer].migration.as_ref().is_some_and(|it| !it.written_down.is_null());
    match up.steps.iter().find(|step| step.is_opaque()) {
        Some(step) => losses.push(format!("it is not proved that `back` undoes step `{}`", step.name)),
        None if !unproved.is_empty() => {
            losses.push("it is not proved that every value can go back".to_owned())
        }
        None if is_written && losses.is_empty() => {
            losses.push("it is not proved that `back` undoes the steps".to_owned())
        }
        None => {}
    }
    if losses.is_empty() { WayBack::Lossless } else { WayBack::Lossy { losses } }
}

/// What `step` loses that the `opposite` route cannot bring back.
fn loss(step: &Step, opposite: &Route) -> Option<String> {
    let (mut shapes, target) = (Shapes::new(&step.before), step.target());
    let found = Some(shapes.seen_by(step, &target)).filter(|&found| found != NodeId::NEVER)?;
    let (values, place) = (shapes.schema(found), target.shown());
    let all_within = |shapes: &mut Shapes, node: Node| {
        let outer = shapes.add(node);
        inclusion(&values, &shapes.schema(outer), Objects::Exact).is_yes()
    };
    match &step.action {
        Action::Drop { only: None, .. } => {
            let undoing = opposite.steps.iter().filter(|other| other.name == step.name);
            let restored = undoing.filter_map(|other| match &other.action {
                Action::Add { value, .. } => value.clone(),
                _ => None,
            });
            (!all_within(&mut shapes, Node::literals(restored.collect())))
                .then(|| format!("{place} is dropped"))
        }
        Action::Map(pairs) => {
            let mut first = HashMap::new();
            let mut live = pairs.list().iter().filter(|(from, _)| values.allows(from));
            let (one, other, merged) =
                live.find_map(|(from, to)| Some((first.insert(to, from)?, from, to)))?;
            Some(format!(
                "{} and {} at {place} both become {}",
                excerpt(one),
                excerpt(other),
                excerpt(merged)
            ))
        }
        Action::Convert(conversion) => (!all_within(&mut shapes, plainly_spelled(*conversion)))
            .then(|| format!("{place} loses its spelling")),
        _ => None,
    }
}

/// The values that come back from `conversion` as they were.
fn plainly_spelled(conversion: Conversion) -> Node {
    let fraction = match conversion {
        Conversion { to: Scalar::Number | Scalar::String, scale: 0, .. } => r"(\.[0-9]+)?",
        _ => r"(\.[0-9]*[1-9])?",
    };
    let plain = matching(&format!(r"^(0|-?(0\.[0-9]*[1-9]|[1-9][0-9]*{fraction})|0{fraction})$"));
    Node { types: Types::JSON, ..plain }
}

/// The keys that go back with a value, but that no reader of the old version knows.
fn undeclared(contract: &Contract, older: usize) -> Option<String> {
    let version = &contract.versions()[older];
    let exact = version.without_key(&version.exact, contract.version_key());
    let after = &contract.route(older + 1, older).after;
    let Verdict::No { witness } = inclusion(after, &exact, Objects::Exact) else { return None };
    let refusals = [witness].into_iter().chain(samples(after)).filter_map(|value| exact.check(&value).err());
    let errors =
        refusals.flat_map(callpact::Refusal::into_errors).filter(|error| error.code == Code::Undeclared);
    let mut paths: Vec<_> = errors.map(|error| error.path.to_pointer()).collect();
    paths.sort();
    paths.dedup();
    (!paths.is_empty()).then(|| format!("version {} does not know {}", version.number(), paths.join(", ")))
}

/// A sample of the version at `at` that loses something on its way to `next` and back.
fn round_trip(contract: &Contract, at: usize, next: usize) -> Option<String> {
    let start = contract.route(at, next).steps.first().map(|step| &step.before)?;
    samples(start).into_iter().find_map(|value| {
        let there = contract.try_hop(value.clone(), at, next)?.ok()?;
        let back = contract.try_hop(there, next, at)?.ok()?;
        (!is_within(&value, &back)).then(|| format!("{value} comes back as {back}"))
    })
}

/// Whether `whole` is `part`, but perhaps for more keys.
fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, member)| whole.get(key).is_some_and(|other| is_within(member, other)))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(item, other)| is_within(item, other))
        }
        _ => part == whole,
    }
}
