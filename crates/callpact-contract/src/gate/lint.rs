//! Versions, steps and rules that cannot do what they say, which is mostly a slip in a name.

use callpact::schema::NodeId;
use callpact::{Schema, Value};
use callpact_analysis::diff::{Objects, satisfiable};
use callpact_analysis::sample::samples;

use super::{Finding, Level, place_of};
use crate::contract::{Action, Body, Contract, Expression, Part, Pointer, Rule, SchemaEditor, Step, Version};

pub(super) fn findings(contract: &Contract) -> Vec<Finding> {
    let migrations = contract.versions().iter().flat_map(|version| &version.migration);
    let mut findings: Vec<_> = migrations.flat_map(|it| &it.up.steps).filter_map(idle_step).collect();
    findings.extend(contract.versions().iter().filter_map(empty_version));
    if let Some(newest) = contract.versions().last().filter(|_| contract.rules().next().is_some()) {
        let values = newest.values(contract.version_key());
        let examples = samples(&values);
        findings.extend(contract.rules().filter_map(|rule| broken_rule(contract, rule, &values, &examples)));
    }
    findings
}

/// Every claim about the values of such a version is true, and none means anything.
fn empty_version(version: &Version) -> Option<Finding> {
    let number = version.number();
    (satisfiable(version.schema(), Objects::AsParsed) == Some(false)).then(|| {
        Finding::new(
            Level::Error,
            "empty_version",
            place_of(number),
            format!("no value fits version {number}"),
        )
    })
}

fn idle_step(step: &Step) -> Option<Finding> {
    let source = match &step.action {
        Action::Move { from: keys, .. } | Action::Drop { keys, .. } => step.scope.with_keys(keys),
        _ => step.scope.clone(),
    };
    let (name, place) = (&step.name, step.place.clone());
    if SchemaEditor::new(&step.before).seen_by(step, &source) == NodeId::NEVER {
        let message =
            format!("step `{name}` does nothing: no value that it applies to has {}", source.shown());
        return Some(Finding::new(Level::Review, "idle_step", place, message));
    }
    let Action::Compute { expression, .. } = &step.action else { return None };
    let missing = missing_read(expression, &step.target(), &step.before)?;
    Some(Finding::new(
        Level::Error,
        "unknown_path",
        place,
        format!("step `{name}` reads {missing}, which no value has"),
    ))
}

fn missing_read(expression: &Expression, at: &Pointer, values: &Schema) -> Option<Pointer> {
    // A loop over a map has its keys in hand, so that a path ending in `*` may name no member.
    let named = |read: Pointer| {
        let stars = read.iter().rev().take_while(|part| **part == Part::Every).count();
        read[..read.len() - stars].iter().cloned().collect()
    };
    expression
        .reads(at)
        .map(named)
        .find(|read: &Pointer| SchemaEditor::new(values).found_at(read) == NodeId::NEVER)
}

fn broken_rule(contract: &Contract, rule: &Rule, values: &Schema, examples: &[Value]) -> Option<Finding> {
    let Body::Expression(expression) = &rule.body else { return None };
    let (name, place) = (&rule.name, rule.place.clone());
    if let Some(missing) = missing_read(expression, &Pointer::default(), values) {
        let message = format!("`{name}` reads {missing}, which version {} does not have", contract.newest());
        return Some(Finding::new(Level::Error, "unknown_path", place, message));
    }
    let failed: Vec<_> =
        examples.iter().filter_map(|it| Some((it, contract.try_rule(rule, it).err()?))).collect();
    let (witness, why) = failed.first()?;
    let finding = Finding::new(Level::Review, "rule_fails", place, format!("`{name}` {why}"));
    Some(finding.with_witness((*witness).clone()))
}
