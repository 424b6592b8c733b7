//! Whether values can go back to the version before, and what that loses.
//!
//! `lossless` is proved piece by piece. Every value must be able to go back. Each step, in either
//! direction, must be undone by its opposite for all the values that reach it. And checking a value
//! in the version where it arrives must not change it. Samples are also sent there and back, since
//! one that comes back changed says best what is lost.

use std::collections::HashMap;

use callpact::schema::{Node, NodeId, Types};
use callpact::{Code, Schema, Value};
use callpact_analysis::diff::{Objects, Verdict, inclusion, satisfiable};
use callpact_analysis::sample::samples;

use super::totality::{Proof, arrival, knows_every_key};
use super::{Totality, WayBack};
use crate::contract::{
    Action, Contract, Conversion, Others, Pairs, Route, Scalar, SchemaEditor, Step, conversion_keywords,
    excerpt, matching, settled,
};

/// The way back to the version at position `older`, from the one after it.
pub(super) fn way_back(running: &Contract, older: usize) -> WayBack {
    let (contract, newer) = (running.analysed(), older + 1);
    if let Some(hole) = contract.holes(older, newer).first() {
        return WayBack::OneWay { reason: format!("`{}` is still to be decided", hole.name), witness: None };
    }
    let (up, down) = (contract.route(older, newer), contract.route(newer, older));
    let unproved = match Proof::of(running, newer, older).totality() {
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
    losses.extend(undeclared(contract, older, unproved.is_empty()));
    losses.extend(conversion_on_arrival(contract, newer, older));
    let lost_on_the_way_up = up
        .steps
        .iter()
        .filter_map(|step| loss(step, down))
        .chain(conversion_on_arrival(contract, older, newer));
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
    if losses.is_empty() && running.versions()[newer].validators().is_some() {
        let number = running.versions()[newer].number();
        losses.push(format!("it is not proved that the validators of version {number} change nothing"));
    }
    if losses.is_empty() { WayBack::Lossless } else { WayBack::Lossy { losses } }
}

/// What `step` loses that the `opposite` route cannot bring back.
pub(crate) fn loss(step: &Step, opposite: &Route) -> Option<String> {
    if let Action::Move { from, to, .. } = &step.action {
        let mut editor = SchemaEditor::new(&step.before);
        let in_place = editor.along(step, Others::LeftOut, &mut |editor, id| {
            let staying = editor.lacking(id, from, &mut |_, _| NodeId::NEVER);
            editor.having(staying, to, &mut |_, occupant| occupant)
        });
        let (source, target) = (step.scope.with_keys(from), step.target());
        return (satisfiable(&editor.schema(in_place), Objects::Exact) != Some(false))
            .then(|| format!("what is at {target} already comes back at {source}"));
    }
    let (mut editor, target) = (SchemaEditor::new(&step.before), step.target());
    let found = Some(editor.seen_by(step, &target)).filter(|&found| found != NodeId::NEVER)?;
    let (values, place) = (editor.schema(found), target.shown());
    let mut all_within = |node: Node| {
        let outer = editor.add(node);
        inclusion(&values, &editor.schema(outer), Objects::Exact).is_yes()
    };
    let undoing = opposite.steps.iter().find(|other| other.name == step.name).map(|other| &other.action);
    match (&step.action, undoing) {
        (Action::Drop { only: None, .. }, _) => {
            let restored = if let Some(Action::Add { value, .. }) = undoing { value.clone() } else { None };
            (!all_within(Node::literals(restored.into_iter().collect())))
                .then(|| format!("{place} is dropped"))
        }
        (Action::Map(pairs), _) => {
            let back = if let Some(Action::Map(back)) = undoing { Some(back) } else { None };
            map_loss(step, pairs, back, &values)
        }
        (Action::Convert(conversion), _) if !all_within(plainly_spelled(*conversion)) => {
            Some(format!("{place} loses its spelling"))
        }
        (Action::Convert(Conversion { from: Some(from), .. }), _) => {
            let others = (Types::NUMBER | Types::STRING) & !from.types();
            (!all_within(Node::of(!others))).then(|| format!("{place} loses its type"))
        }
        _ => None,
    }
}

/// Two of `values` that `pairs` merge, or one that `back` turns into another than it was.
fn map_loss(step: &Step, pairs: &Pairs, back: Option<&Pairs>, values: &Schema) -> Option<String> {
    let place = step.scope.shown();
    let live: Vec<_> = pairs.list().iter().filter(|(from, _)| values.allows(from)).collect();
    // A tag that `when` keeps from being mapped stays as it is, and may so meet a mapped one.
    let mut editor = SchemaEditor::new(&step.before);
    let tags = if step.tests_its_own_place() { editor.found_at(&step.scope) } else { NodeId::NEVER };
    let tags = editor.schema(tags);
    let staying = live.iter().map(|(_, to)| to).filter(|to| tags.allows(*to) && !values.allows(*to));
    let mut sources: HashMap<_, _> = staying.map(|tag| (tag, tag)).collect();
    for (from, to) in &live {
        if let Some(other) = sources.insert(to, from) {
            return Some(format!(
                "{} and {} at {place} both become {}",
                excerpt(other),
                excerpt(from),
                excerpt(to)
            ));
        }
    }
    live.iter().find_map(|(from, to)| {
        let returned = back?.get(to).filter(|returned| *returned != from)?;
        Some(format!("{} at {place} comes back as {}", excerpt(from), excerpt(returned)))
    })
}

/// The values that come back from `conversion` in the spelling that they had.
fn plainly_spelled(conversion: Conversion) -> Node {
    let fraction = match conversion {
        Conversion { to: Scalar::Number | Scalar::String, scale: 0, .. } => r"(\.[0-9]+)?",
        _ => r"(\.[0-9]*[1-9])?",
    };
    let plain = matching(&format!(r"^(0|-?(0\.[0-9]*[1-9]|[1-9][0-9]*{fraction})|0{fraction})$"));
    Node { types: Types::JSON, ..plain }
}

/// What the version at position `next` may do to a value from `at` as it checks it.
fn conversion_on_arrival(contract: &Contract, at: usize, next: usize) -> Option<String> {
    let version = &contract.versions()[next];
    let goal = version.without_key(&version.stored, contract.version_key());
    let keywords = conversion_keywords(&goal);
    if keywords.is_empty() {
        return None;
    }
    // A value that the version refuses does not arrive, and so is not changed.
    let arriving = SchemaEditor::intersection(&contract.route(at, next).after, &goal);
    (!inclusion(&arriving, &settled(&goal), Objects::Exact).is_yes())
        .then(|| format!("version {} may change a value by {}", version.number(), keywords.join(" or ")))
}

/// The keys that go back with a value, but that no reader of the old version knows.
///
/// `all_are_valid` says that such keys are the only way in which a value can fail to fit that version.
fn undeclared(contract: &Contract, older: usize, all_are_valid: bool) -> Option<String> {
    let version = &contract.versions()[older];
    let exact = version.without_key(&version.exact, contract.version_key());
    let after = &contract.route(older + 1, older).after;
    let witness = match arrival(after, &exact) {
        Verdict::Yes if knows_every_key(version, contract.version_key(), after) => return None,
        Verdict::No { witness } => Some(witness),
        Verdict::Yes | Verdict::Unknown { .. } => None,
    };
    let refusals = witness.into_iter().chain(samples(after)).filter_map(|value| exact.check(&value).err());
    let errors =
        refusals.flat_map(callpact::Refusal::into_errors).filter(|error| error.code == Code::Undeclared);
    let mut paths: Vec<_> = errors.map(|error| error.path.to_pointer()).collect();
    paths.sort();
    paths.dedup();
    match paths[..] {
        [] => all_are_valid
            .then(|| format!("it is not proved that version {} knows every key", version.number())),
        _ => Some(format!("version {} does not know {}", version.number(), paths.join(", "))),
    }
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
