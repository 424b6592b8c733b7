//! Fitting written steps to the schemas on their two sides, and working out the way back.

use std::collections::HashMap;

use callpact::Schema;
use callpact::schema::Types;

use super::draft::{Draft, Plan};
use crate::contract::convert::Scalar;
use crate::contract::shape::{Shapes, carry};
use crate::contract::step::Pairs;
use crate::contract::{Action, Pointer, Route, Step};

/// The route that `drafts` make from the values `start` towards the values `goal`.
pub(super) fn route(drafts: &[Draft], start: Schema, goal: &Schema) -> Route {
    let mut route = Route { steps: Vec::new(), after: start };
    for (position, draft) in drafts.iter().enumerate() {
        let step = fit(draft, route.after, goal);
        let is_final = drafts[position + 1..].iter().all(|later| !later.at.meets(&step.target()));
        route.after = carry(&step, is_final.then_some(goal));
        route.steps.push(step);
    }
    route
}

/// How many steps of `pointer` lead to objects that `schema` knows of: at least `least`, and never
/// the last. Those that follow are made when needed, and removed once empty.
fn known_depth(schema: &Schema, pointer: &Pointer, least: usize) -> usize {
    let mut shapes = Shapes::new(schema);
    let unknown =
        (least + 1..pointer.len()).find(|&depth| !shapes.naming(&pointer[..depth], &[]).contains(&true));
    unknown.unwrap_or(pointer.len()).saturating_sub(1).max(least)
}

fn fit(draft: &Draft, before: Schema, goal: &Schema) -> Step {
    let at = &draft.at;
    let within = |schema| at.split(known_depth(schema, at, at.starred()));
    let (scope, action) = match draft.plan.clone() {
        Plan::Move(to) => {
            let shared = at.iter().zip(to.iter()).take_while(|(a, b)| a == b).count();
            let ((scope, from), (_, to)) = (at.split(shared), to.split(shared));
            (scope, Action::Move { from, to, kept: known_depth(goal, at, shared) - shared })
        }
        Plan::Add(value) => {
            let (scope, keys) = within(&before);
            (scope, Action::Add { keys, value })
        }
        Plan::Drop { only, tidy, .. } => {
            let (scope, keys) = if tidy { within(goal) } else { at.split(at.len() - 1) };
            (scope, Action::Drop { keys, only })
        }
        Plan::Compute(expression) => {
            let (scope, keys) = within(&before);
            let in_array = types_at(draft, &before, &scope).overlaps(Types::ARRAY)
                && keys.first().is_some_and(|key| callpact::mask::index_of(key).is_some());
            let (scope, keys) = if in_array { (at.clone(), Vec::new()) } else { (scope, keys) };
            (scope, Action::Compute { keys, expression })
        }
        Plan::InPlace(Action::Convert(mut conversion)) => {
            conversion.from = conversion.from.or_else(|| Scalar::holding(types_at(draft, &before, at)));
            (at.clone(), Action::Convert(conversion))
        }
        Plan::InPlace(action) => (at.clone(), action),
    };
    let Draft { name, place, guards, reviewed, .. } = draft.clone();
    Step { name, place, scope, guards, action, reviewed, before }
}

fn types_at(draft: &Draft, schema: &Schema, pointer: &Pointer) -> Types {
    let mut shapes = Shapes::new(schema);
    let found = shapes.found(pointer, &draft.guards);
    let found = shapes.schema(found);
    found.graph().kinds(found.graph().root())
}

/// The steps that undo `drafts`, which make the route `up`.
pub(super) fn reversed(drafts: &[Draft], up: &Route) -> Vec<Draft> {
    let undo = |(draft, step): (&Draft, &Step)| {
        draft.back.clone().unwrap_or_else(|| undo(draft, step).into_iter().collect())
    };
    drafts.iter().zip(&up.steps).rev().flat_map(undo).collect()
}

fn undo(draft: &Draft, step: &Step) -> Option<Draft> {
    let action = match (&draft.plan, &step.action) {
        (Plan::Move(to), _) => return Some(draft.with(to.clone(), Plan::Move(draft.at.clone()))),
        (Plan::Drop { restore, .. }, _) => {
            return Some(draft.with(draft.at.clone(), Plan::Add(Some(restore.clone()?))));
        }
        (Plan::Add(filler), _) => {
            let mut shapes = Shapes::new(&step.before);
            let named = shapes.naming(&draft.at, &draft.guards);
            // Where the key existed already, dropping it would lose what the old version can hold.
            let mut only = None;
            if !named.is_empty() && !named.contains(&false) {
                let old = shapes.found(&draft.at, &draft.guards);
                only = Some(filler.clone().filter(|filler| !shapes.schema(old).allows(filler))?);
            }
            return Some(draft.with(draft.at.clone(), Plan::Drop { restore: None, only, tidy: true }));
        }
        (_, Action::Map(pairs)) => return Some(map_back(draft, pairs, swapped(pairs))),
        (_, Action::Wrap(key)) => Action::Unwrap(key.clone()),
        (_, Action::Unwrap(key)) => Action::Wrap(key.clone()),
        (_, Action::Convert(conversion)) if let Some(back) = conversion.reversed() => Action::Convert(back),
        (_, Action::Convert(_)) => {
            Action::OneWay("the old values are of several types, and `from` picks none")
        }
        _ => Action::OneWay("the step has no `back`"),
    };
    Some(draft.with(draft.at.clone(), Plan::InPlace(action)))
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
pub(super) fn map_back(draft: &Draft, forth: &Pairs, mut back: Pairs) -> Draft {
    back.merged =
        forth.list().iter().map(|(_, to)| to).filter(|to| back.get(to).is_none()).cloned().collect();
    let mut undo = draft.with(draft.at.clone(), Plan::InPlace(Action::Map(back)));
    for guard in &mut undo.guards {
        let elements: Pointer = draft.at[..guard.depth].iter().cloned().collect();
        if elements.with_keys(&guard.keys) == draft.at {
            guard.values = guard.values.iter().filter_map(|tag| forth.get(tag)).cloned().collect();
        }
    }
    undo
}
