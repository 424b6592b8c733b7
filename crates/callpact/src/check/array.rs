//! The rules for arrays.

use hashbrown::HashMap;

use super::run::{Checked, Failed, PathChain, Seen};
use super::{Code, Input, Run, phrase};
use crate::schema::{ArrayRules, Contains, NodeId};

impl<I: Input> Run<'_, I> {
    pub(super) fn array(
        &mut self,
        id: NodeId,
        rules: &ArrayRules,
        items: &[I],
        at: &PathChain,
        mut seen: Seen,
    ) -> Checked<I> {
        let mut allowed = rules.length;
        if rules.rest == Some(NodeId::NEVER) {
            let max = Some((rules.prefix.len() + rules.suffix.len()) as u64);
            allowed = allowed.intersect(crate::schema::Count { min: 0, max });
        }
        self.length(id, allowed, items.len(), at)?;

        let mut all = Ok(());
        let mut changed: Option<Vec<I>> = None;
        for (index, item) in items.iter().enumerate() {
            let mut output = None;
            if let Some(node) = rules.item(index, items.len()) {
                let outcome = self.node(node, item, &at.index(index), None);
                output = self.go_on(&mut all, outcome)?.flatten();
                if let Some(seen) = &mut seen {
                    seen[index] = true;
                }
            }
            if output.is_some() || changed.is_some() {
                changed
                    .get_or_insert_with(|| items[..index].to_vec())
                    .push(output.unwrap_or_else(|| item.clone()));
            }
        }
        let absent = rules.prefix.iter().enumerate().skip(items.len());
        for (index, node, default) in
            absent.map_while(|(index, it)| Some((index, it.node, it.default.as_ref()?)))
        {
            let output = self.fill(node, default, &at.index(index))?;
            changed.get_or_insert_with(|| items.to_vec()).push(output);
        }
        if let Some(contains) = &rules.contains {
            let outcome = self.contains(id, contains, items, at, seen);
            self.go_on(&mut all, outcome)?;
        }
        if rules.unique {
            self.unique(id, items, at)?;
        }
        all.map(|()| changed.map(I::from_items))
    }

    fn contains(
        &mut self,
        id: NodeId,
        rule: &Contains,
        items: &[I],
        at: &PathChain,
        mut seen: Seen,
    ) -> Result<(), Failed> {
        let mut matches = 0;
        for (index, item) in items.iter().enumerate() {
            if self.quietly(|run| run.node(rule.node, item, &at.index(index), None)).is_ok() {
                matches += 1;
                if let Some(seen) = &mut seen {
                    seen[index] = true;
                }
            }
        }
        if rule.count.contains(matches) {
            return Ok(());
        }
        let graph = self.graph;
        self.fail(id, Code::Contains, at, || {
            let too_many = rule.count.max.filter(|&max| matches as u64 > max);
            let (relation, limit) = too_many.map_or(("at least", rule.count.min), |max| ("at most", max));
            let item = phrase::describe(graph, rule.node);
            (format!("an array with {relation} {limit} matching item(s), each {item}"), matches.to_string())
        })
    }

    fn unique(&mut self, id: NodeId, items: &[I], at: &PathChain) -> Result<(), Failed> {
        let mut first = HashMap::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            let Some(value) = item.to_value(self.limits.depth()) else {
                return self.fail(id, Code::Domain, &at.index(index), || ("JSON data", phrase::show(item)));
            };
            if let Some(earlier) = first.insert(value, index) {
                let actual = || format!("equal at {earlier} and {index}");
                return self.fail(id, Code::Unique, at, || ("an array of distinct items", actual()));
            }
        }
        Ok(())
    }
}
