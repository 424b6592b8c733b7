//! Running all the parts of a node that lead to other nodes.

use super::run::{Checked, Failed, PathChain, Seen, mark_all};
use super::union::Exclusivity;
use super::{Code, Input, Run, View, phrase};
use crate::json::MAX_DEPTH;
use crate::schema::NodeId;

/// The results so far of the parts that apply to one value.
struct PartResults<'i, I> {
    input: &'i I,
    output: Option<I>,
    all: Result<(), Failed>,
}

impl<I: Input> Run<'_, I> {
    pub(super) fn applicators(
        &mut self,
        id: NodeId,
        input: &I,
        view: &View<I>,
        at: &PathChain,
        seen: Seen,
    ) -> Checked<I> {
        let node = &self.graph[id];
        let unevaluated = match (view, &node.array, &node.object) {
            (View::Array(items), Some(rules), _) => rules.unevaluated.map(|node| (node, items.len())),
            (View::Object(members), _, Some(rules)) => rules.unevaluated.map(|node| (node, members.len())),
            _ => None,
        };
        let Some((rest, count)) = unevaluated else { return self.parts(id, input, view, at, seen) };

        let mut marks = vec![false; count];
        let output = self.parts(id, input, view, at, Some(&mut marks))?;
        let mut all = Ok(());
        for position in (0..count).filter(|&position| !marks[position]) {
            let (value, at) = match view {
                View::Object(members) => {
                    (&members.entries()[position].1, at.key(&members.entries()[position].0))
                }
                View::Array(items) => (&items[position], at.index(position)),
                _ => break,
            };
            let outcome = if rest == NodeId::NEVER {
                self.undeclared(id, &at)
            } else {
                self.node(rest, value, &at, None)
            };
            self.go_on(&mut all, outcome)?;
        }
        if let Some(seen) = seen {
            seen.fill(true);
        }
        all.map(|()| output)
    }

    fn parts(&mut self, id: NodeId, input: &I, view: &View<I>, at: &PathChain, mut seen: Seen) -> Checked<I> {
        let node = &self.graph[id];
        let mut parts = PartResults { input, output: None, all: Ok(()) };
        match (view, &node.array, &node.object) {
            (View::Array(items), Some(rules), _) => {
                self.part(&mut parts, |run| run.array(id, rules, items, at, seen.as_deref_mut()))?;
            }
            (View::Object(members), _, Some(rules)) => {
                self.part(&mut parts, |run| {
                    run.object(id, rules, (input, members), at, seen.as_deref_mut())
                })?;
                for (_, dependent) in
                    rules.dependent_schemas.iter().filter(|(key, _)| members.contains_key(key))
                {
                    self.part(&mut parts, |run| run.node(*dependent, input, at, seen.as_deref_mut()))?;
                }
            }
            _ => {}
        }
        let Some(logic) = &node.logic else { return parts.all.map(|()| parts.output) };
        for conjunct in logic.conjuncts() {
            self.part(&mut parts, |run| run.node(conjunct, input, at, seen.as_deref_mut()))?;
        }
        for (union, exclusivity) in [(&logic.any_of, Exclusivity::AnyOf), (&logic.one_of, Exclusivity::OneOf)]
        {
            if let Some(union) = union {
                self.part(&mut parts, |run| {
                    run.union(id, union, exclusivity, input, at, seen.as_deref_mut())
                })?;
            }
        }
        if let Some(condition) = logic.condition {
            let holds = self.attempt(condition.test, input, at, seen.as_deref_mut()).is_ok();
            let branch = if holds { condition.then } else { condition.otherwise };
            self.part(&mut parts, |run| run.node(branch, input, at, seen))?;
        }
        if let Some(excluded) = logic.not.filter(|&excluded| self.attempt(excluded, input, at, None).is_ok())
        {
            let graph = self.graph;
            return self.fail(id, Code::Not, at, || {
                let required: Vec<_> =
                    graph[excluded].object.iter().flat_map(|rules| rules.required()).collect();
                let expected = match graph.literals(excluded) {
                    Some(values) => format!("other than {}", phrase::literals(&values)),
                    None if required.is_empty() => "a value that the schema's `not` does not match".into(),
                    None => format!("an object that does not have {} in this form", required.join(" and ")),
                };
                (expected, phrase::show(input))
            });
        }
        parts.all.map(|()| parts.output)
    }

    fn part(
        &mut self,
        parts: &mut PartResults<I>,
        work: impl FnOnce(&mut Self) -> Checked<I>,
    ) -> Result<(), Failed> {
        let outcome = work(self);
        if let Some(output) = self.go_on(&mut parts.all, outcome)?.flatten() {
            parts.output = Some(match parts.output.take() {
                Some(earlier) => pool(Some(parts.input), &earlier, &output),
                None => output,
            });
        }
        Ok(())
    }

    /// Tries a node that is allowed to fail: that leaves no error and marks nothing as seen.
    pub(super) fn attempt(&mut self, id: NodeId, input: &I, at: &PathChain, seen: Seen) -> Checked<I> {
        let mut marks = seen.as_ref().map(|seen| vec![false; seen.len()]);
        let output = self.quietly(|run| run.node(id, input, at, marks.as_deref_mut()))?;
        mark_all(seen, marks.as_deref().unwrap_or_default());
        Ok(output)
    }
}

/// One output that has the changes which `earlier` and `later` each made to `input`.
fn pool<I: Input>(input: Option<&I>, earlier: &I, later: &I) -> I {
    // A part that one side left as it was is not entered, since it may hold itself.
    for (unchanged, other) in [(later, earlier), (earlier, later)] {
        if input.is_some_and(|input| input.identity() == unchanged.identity()) {
            return other.clone();
        }
    }
    match (input.map(I::view), earlier.view(), later.view()) {
        (Some(View::Object(given)), View::Object(first), View::Object(second)) => {
            let mut pooled = first.clone();
            pooled.retain(|key, _| second.contains_key(key) || !given.contains_key(key));
            for (key, value) in
                second.iter().filter(|(key, _)| first.contains_key(key) || !given.contains_key(key))
            {
                pooled.insert(
                    key,
                    first.get(key).map_or_else(|| value.clone(), |it| pool(given.get(key), it, value)),
                );
            }
            I::from_members(pooled)
        }
        _ if input.is_some_and(|input| {
            input.to_value(MAX_DEPTH).is_some_and(|it| Some(it) == later.to_value(MAX_DEPTH))
        }) =>
        {
            earlier.clone()
        }
        _ => later.clone(),
    }
}
