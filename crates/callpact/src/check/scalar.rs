//! The rules that look at one value and at nothing inside it.

use super::run::{Failed, PathChain};
use super::{Code, Input, Run, View, phrase};
use crate::json::Number;
use crate::schema::{Count, NodeId, NumberRules, OverBudget, StringRules, Types};

impl<I: Input> Run<'_, I> {
    #[inline]
    pub(super) fn scalar(
        &mut self,
        id: NodeId,
        input: &I,
        view: &View<I>,
        at: &PathChain,
    ) -> Result<(), Failed> {
        let (graph, types) = (self.graph, view.types());
        let node = &graph[id];
        if let Some(values) = &node.values {
            let listed = match view {
                View::String(text) => values.contains_str(text),
                _ => {
                    graph.kinds(id).overlaps(types)
                        && input.to_value(self.limits.depth()).is_some_and(|value| values.contains(&value))
                }
            };
            if !listed {
                return self
                    .fail(id, Code::Unit, at, || (values.phrase(phrase::literals), phrase::show(input)));
            }
        }
        let mut all = Ok(());
        if !node.types.contains(types) {
            if types != Types::FRACTION || !node.types.overlaps(Types::INTEGER) {
                return self.fail(id, Code::Domain, at, || (phrase::types(node.types), phrase::kind(view)));
            }
            all = self.fail(id, Code::Divisor, at, || ("an integer", phrase::show(input)));
        }
        match (view, &node.number, &node.string) {
            (View::Number(number), Some(rules), _) => self.number(id, rules, number, input, at).and(all),
            (View::String(text), _, Some(rules)) => self.string(id, rules, text, input, at),
            _ => all,
        }
    }

    fn number(
        &mut self,
        id: NodeId,
        rules: &NumberRules,
        number: &Number,
        input: &I,
        at: &PathChain,
    ) -> Result<(), Failed> {
        let mut all = Ok(());
        for divisor in rules.multiple_of.iter().filter(|divisor| !number.is_multiple_of(divisor)) {
            all = self
                .fail(id, Code::Divisor, at, || (format!("a multiple of {divisor}"), phrase::show(input)));
        }
        if let Some(bound) = rules.broken_min(number) {
            all = self.fail(id, Code::Min, at, || (phrase::lower_bound(bound), phrase::show(input)));
        }
        if let Some(bound) = rules.broken_max(number) {
            all = self.fail(id, Code::Max, at, || (phrase::upper_bound(bound), phrase::show(input)));
        }
        all
    }

    fn string(
        &mut self,
        id: NodeId,
        rules: &StringRules,
        text: &str,
        input: &I,
        at: &PathChain,
    ) -> Result<(), Failed> {
        let mut all = Ok(());
        if !rules.allows_length(text) {
            let length = self.length(id, rules.length, text.chars().count(), at);
            self.go_on(&mut all, length)?;
        }
        for pattern in &rules.patterns {
            let matching = || format!("a string matching /{}/", pattern.source());
            match pattern.is_match(text) {
                Ok(true) => {}
                Ok(false) => all = self.fail(id, Code::Pattern, at, || (matching(), phrase::show(input))),
                Err(OverBudget) => return self.give_up(at, matching(), "too costly to match".into()),
            }
        }
        for format in rules.formats.iter().filter(|format| !(format.test)(text)) {
            all = self.fail(id, Code::Format, at, || (format.expected, phrase::show(input)));
        }
        all
    }

    pub(super) fn length(
        &mut self,
        id: NodeId,
        allowed: Count,
        length: usize,
        at: &PathChain,
    ) -> Result<(), Failed> {
        self.count(id, allowed, length, at, |relation, limit| match (relation, limit) {
            ("at least", 1) => "non-empty".into(),
            _ => format!("{relation} length {limit}"),
        })
    }

    /// Checks a count. `expected` words the broken limit, given "at least", "at most" or "exactly".
    pub(super) fn count(
        &mut self,
        id: NodeId,
        allowed: Count,
        count: usize,
        at: &PathChain,
        expected: impl FnOnce(&str, u64) -> String,
    ) -> Result<(), Failed> {
        let (code, relation, limit) = match allowed.max {
            _ if (count as u64) < allowed.min => (Code::Min, "at least", allowed.min),
            Some(max) if count as u64 > max => (Code::Max, "at most", max),
            _ => return Ok(()),
        };
        let relation = if allowed.max == Some(allowed.min) { "exactly" } else { relation };
        self.fail(id, code, at, || (expected(relation, limit), count.to_string()))
    }
}
