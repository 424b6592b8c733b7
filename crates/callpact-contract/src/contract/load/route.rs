//! Fitting written steps to the schemas on their two sides, and working out the way back.

use std::collections::HashMap;

use callpact::Schema;
use callpact::schema::Types;

use super::steps::{WrittenAction, WrittenStep};
use crate::contract::convert::Scalar;
use crate::contract::shape::{SchemaEditor, carry};
use crate::contract::step::Pairs;
use crate::contract::{Action, Pointer, Route, Step};

/// The route that `written_steps` make from the values `start` towards the values `goal`.
pub(super) fn route(written_steps: &[WrittenStep], start: Schema, goal: &Schema) -> Route {
    let mut route = Route { steps: Vec::new(), after: start };
    for (position, written) in written_steps.iter().enumerate() {
        let step = fit(written, route.after, goal);
        let is_final = written_steps[position + 1..].iter().all(|later| !later.at.meets(&step.target()));
        route.after = carry(&step, is_final.then_some(goal));
        route.steps.push(step);
    }
    route
}

/// How many steps of `pointer` lead to objects that `schema` knows of: at least `least`, and never
/// the last. Those that follow are made when needed, and removed once empty.
fn known_depth(schema: &Schema, pointer: &Pointer, least: usize) -> usize {
    let mut editor = SchemaEditor::new(schema);
    let unknown =
        (least + 1..pointer.len()).find(|&depth| !editor.naming(&pointer[..depth], &[]).contains(&true));
    unknown.unwrap_or(pointer.len()).saturating_sub(1).max(least)
}

fn fit(written: &WrittenStep, before: Schema, goal: &Schema) -> Step {
    let at = &written.at;
    let within = |schema| at.split(known_depth(schema, at, at.starred()));
    let (scope, action) = match written.action.clone() {
        WrittenAction::Move(to) => {
            let shared = at.iter().zip(to.iter()).take_while(|(a, b)| a == b).count();
            let ((scope, from), (_, to)) = (at.split(shared), to.split(shared));
            (scope, Action::Move { from, to, kept: known_depth(goal, at, shared) - shared })
        }
        WrittenAction::Add(value) => {
            let (scope, keys) = within(&before);
            (scope, Action::Add { keys, value })
        }
        WrittenAction::Drop { only, tidy, .. } => {
            let (scope, keys) = if tidy { within(goal) } else { at.split(at.len() - 1) };
            (scope, Action::Drop { keys, only })
        }
        WrittenAction::Compute(expression) => {
            let (scope, keys) = within(&before);
            let in_array = types_at(written, &before, &scope).overlaps(Types::ARRAY)
                && keys.first().is_some_and(|key| callpact::mask::index_of(key).is_some());
            let (scope, keys) = if in_array { (at.clone(), Vec::new()) } else { (scope, keys) };
            (scope, Action::Compute { keys, expression })
        }
        WrittenAction::InPlace(Action::Convert(mut conversion)) => {
            conversion.from = conversion.from.or_else(|| Scalar::holding(types_at(written, &before, at)));
            (at.clone(), Action::Convert(conversion))
        }
        WrittenAction::InPlace(action) => (at.clone(), action),
    };
    let WrittenStep { name, place, guards, reviewed, .. } = written.clone();
    Step { name, place, scope, guards, action, reviewed, before }
}

fn types_at(written: &WrittenStep, schema: &Schema, pointer: &Pointer) -> Types {
    let mut editor = SchemaEditor::new(schema);
    let found = editor.found(pointer, &written.guards);
    let found = editor.schema(found);
    found.graph().kinds(found.graph().root())
}

/// The steps that undo `written_steps`, which make the route `up`.
pub(super) fn reversed(written_steps: &[WrittenStep], up: &Route) -> Vec<WrittenStep> {
    let undo = |(written, step): (&WrittenStep, &Step)| {
        written.back.clone().unwrap_or_else(|| undo(written, step).into_iter().collect())
    };
    written_steps.iter().zip(&up.steps).rev().flat_map(undo).collect()
}

fn undo(written: &WrittenStep, step: &Step) -> Option<WrittenStep> {
    let opposite = match (&written.action, &step.action) {
        (WrittenAction::Move(to), _) => {
            return Some(written.with(to.clone(), WrittenAction::Move(written.at.clone())));
        }
        (WrittenAction::Drop { restore, .. }, _) => {
            return Some(written.with(written.at.clone(), WrittenAction::Add(Some(restore.clone()?))));
        }
        (WrittenAction::Add(filler), _) => {
            let mut editor = SchemaEditor::new(&step.before);
            let named = editor.naming(&written.at, &written.guards);
            // Where the key existed already, dropping it would lose what the old version can hold.
            let mut only = None;
            if !named.is_empty() && !named.contains(&false) {
                let old = editor.found(&written.at, &written.guards);
                only = Some(filler.clone().filter(|filler| !editor.schema(old).allows(filler))?);
            }
            return Some(
                written.with(written.at.clone(), WrittenAction::Drop { restore: None, only, tidy: true }),
            );
        }
        (_, Action::Map(pairs)) => return Some(map_back(written, pairs, swapped(pairs))),
        (_, Action::Wrap(key)) => Action::Unwrap(key.clone()),
        (_, Action::Unwrap(key)) => Action::Wrap(key.clone()),
        (_, Action::Convert(conversion)) if let Some(back) = conversion.reversed() => Action::Convert(back),
        (_, Action::Convert(_)) => {
            Action::OneWay("the old values are of several types, and `from` picks none")
        }
        _ => Action::OneWay("the step has no `back`"),
    };
    Some(written.with(written.at.clone(), WrittenAction::InPlace(opposite)))
}

/// The pairs the other way round, without the values into which several merge.
pub(super) fn swapped(pairs: &Pairs) -> Pairs {
    let mut counts = HashMap::new();
    for (_, to) in pairs.list() {
        *counts.entry(to).or_insert(0_usize) += 1;
    }
    let mut back = Pairs::default();
    for (from, to) in pairs.list().iter().filter(|(_, to)| counts[to] == 1) {
        back.add(to.clone(), from.clone());
    }
    back
}

/// The map with the pairs `back`, whose `when` follows a tag that `forth` has renamed.
pub(super) fn map_back(written: &WrittenStep, forth: &Pairs, mut back: Pairs) -> WrittenStep {
    back.merged =
        forth.list().iter().map(|(_, to)| to).filter(|to| back.get(to).is_none()).cloned().collect();
    let mut undo = written.with(written.at.clone(), WrittenAction::InPlace(Action::Map(back)));
    for guard in &mut undo.guards {
        let elements: Pointer = written.at[..guard.depth].iter().cloned().collect();
        if elements.with_keys(&guard.keys) == written.at {
            guard.values = guard.values.iter().filter_map(|tag| forth.get(tag)).cloned().collect();
        }
    }
    undo
}
