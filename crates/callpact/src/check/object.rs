//! The rules for objects.

use super::run::{Checked, Failed, PathChain, Seen};
use super::{Code, Input, Run, phrase};
use crate::json::{Map, Value};
use crate::schema::{NodeId, ObjectRules, Undeclared};

/// A key's new value in the output, or `None` to leave it out.
type Changes<I> = Map<Option<I>>;

impl<I: Input> Run<'_, I> {
    pub(super) fn object(
        &mut self,
        id: NodeId,
        rules: &ObjectRules,
        (input, members): (&I, &Map<I>),
        at: &PathChain,
        mut seen: Seen,
    ) -> Checked<I> {
        let hidden = input.hidden_members();
        let is_ignored =
            |position: usize| hidden.contains(&position) && !rules.names_key(&members.entries()[position].0);
        let mut all = Ok(());
        let mut changes = Changes::new();
        let mut declared = 0;
        for (key, property) in rules.properties.iter() {
            // Models mostly write keys in the declared order.
            let next = members.entries().get(declared).filter(|(name, _)| name == key).map(|_| declared);
            let outcome = match (next.or_else(|| members.position(key)), &property.default) {
                (Some(position), _) => {
                    declared += 1;
                    if let Some(seen) = &mut seen {
                        seen[position] = true;
                    }
                    self.node(property.node, &members.entries()[position].1, &at.key(key), None)
                }
                (None, Some(default)) => self.fill(property.node, default, &at.key(key)).map(Some),
                (None, None) if property.required => self.missing(property.node, &at.key(key)),
                (None, None) => continue,
            };
            if let Some(output) = self.go_on(&mut all, outcome)?.flatten() {
                changes.insert(key, Some(output));
            }
        }
        let size = members.len() - hidden.clone().filter(|&position| is_ignored(position)).count();
        let outcome = self.presence(id, rules, members, size, at);
        self.go_on(&mut all, outcome)?;

        let others_matter = declared < members.len() && (rules.undeclared != Undeclared::Unstated);
        if others_matter || !rules.key_rules.is_empty() || rules.names.is_some() {
            for (position, (key, value)) in members.iter().enumerate() {
                if is_ignored(position) {
                    continue;
                }
                let mut looked = false;
                let outcome = self.member(id, rules, (key, value), &at.key(key), &mut changes, &mut looked);
                self.go_on(&mut all, outcome)?;
                if let Some(seen) = &mut seen {
                    seen[position] |= looked;
                }
            }
        }
        all.map(|()| (!changes.is_empty()).then(|| apply(members, changes, is_ignored)))
    }

    fn missing<T>(&mut self, node: NodeId, at: &PathChain) -> Result<T, Failed> {
        let graph = self.graph;
        self.fail(node, Code::Required, at, || phrase::missing_key(graph, node))
    }

    pub(super) fn undeclared<T>(&mut self, id: NodeId, at: &PathChain) -> Result<T, Failed> {
        self.fail(id, Code::Undeclared, at, || phrase::UNDECLARED_KEY)
    }

    /// The rules on which keys are present, apart from the declared ones.
    fn presence(
        &mut self,
        id: NodeId,
        rules: &ObjectRules,
        members: &Map<I>,
        size: usize,
        at: &PathChain,
    ) -> Result<(), Failed> {
        let mut all = Ok(());
        for key in rules.also_required.iter().filter(|key| !members.contains_key(key)) {
            all = self.missing(NodeId::ANY, &at.key(key));
        }
        for (cause, keys) in rules.dependent_required.iter().filter(|(cause, _)| members.contains_key(cause))
        {
            for key in keys.iter().filter(|key| !members.contains_key(key)) {
                let expected = || format!("present together with {}", Value::from(cause.clone()));
                all = self.fail(id, Code::Required, &at.key(key), || (expected(), "missing"));
            }
        }
        let expected = |relation: &str, limit| format!("an object with {relation} {limit} key(s)");
        self.count(id, rules.size, size, at, expected).and(all)
    }

    /// Runs `names`, the key rules and the undeclared-key policy on one member.
    fn member(
        &mut self,
        id: NodeId,
        rules: &ObjectRules,
        (key, value): (&str, &I),
        at: &PathChain,
        changes: &mut Changes<I>,
        looked: &mut bool,
    ) -> Result<(), Failed> {
        let foreign = I::foreign_key(key);
        if let Some(names) = rules.names.filter(|_| foreign.is_none()) {
            self.name(names, key, at)?;
        }
        let mut check = |run: &mut Self, node| {
            if let Some(output) = run.node(node, value, at, None)?.filter(|_| !changes.contains_key(key)) {
                changes.insert(key, Some(output));
            }
            Ok(())
        };
        for rule in &rules.key_rules {
            let name = foreign.clone().unwrap_or_else(|| I::from_value(key.into()));
            if self.quietly(|run| run.temporary(rule.key, &name, at)).is_ok() {
                *looked = true;
                check(self, rule.value)?;
            }
        }
        if *looked || foreign.is_some() || rules.properties.contains_key(key) {
            return Ok(());
        }
        *looked = rules.undeclared != Undeclared::Unstated;
        match rules.undeclared {
            Undeclared::Unstated | Undeclared::Keep => {}
            Undeclared::Strip => _ = changes.insert(key, None),
            Undeclared::Closed | Undeclared::Reject | Undeclared::Match(NodeId::NEVER) => {
                self.undeclared(id, at)?
            }
            Undeclared::Match(node) => check(self, node)?,
        }
        Ok(())
    }

    fn name(&mut self, names: NodeId, key: &str, at: &PathChain) -> Result<(), Failed> {
        let before = self.errors.len();
        let outcome = self.temporary(names, &I::from_value(key.into()), at);
        for error in &mut self.errors[before..] {
            error.code = Code::Key;
            error.expected = format!("under a key that is {}", error.expected).into();
        }
        outcome.map(drop)
    }
}

fn apply<I: Input>(members: &Map<I>, mut changes: Changes<I>, is_ignored: impl Fn(usize) -> bool) -> I {
    let mut output = Map::with_capacity(members.len() + changes.len());
    for (position, (key, value)) in members.entries().iter().enumerate() {
        if is_ignored(position) {
            continue;
        }
        if let Some(value) = changes.get_mut(key).map_or_else(|| Some(value.clone()), Option::take) {
            output.push_absent(key.clone(), value);
        }
    }
    output.extend(changes.into_iter().filter_map(|(key, default)| Some((key, default?))));
    I::from_members(output)
}
