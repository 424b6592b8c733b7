//! One place of the writing side, with its listed breaking changes applied.
//!
//! A rule is taken from the reading side only where a listed change says that it differs. All else stays, so that
//! what cannot be applied here can cost a proof, but cannot hide a break.

use callpact::Value;
use callpact::schema::{ArrayRules, Graph, Node, NodeId, ObjectRules, Property, Types, Undeclared};

use super::alternatives::{Alternative, Spread};
use super::copier::Copier;
use super::unlisted::{Fate, Findings};
use super::{Edit, LocalChange};
use crate::canonical::{FAMILIES, Merged};
use crate::diff::ChangeCode;
use crate::solve::NamedCheck;

pub(super) struct Applier<'g, 'f> {
    pub(super) copier: Copier<'g>,
    pub(super) graphs: [&'g Graph; 2],
    /// The side that writes the values.
    pub(super) writer: usize,
    pub(super) findings: &'f Findings,
    /// Whether a listed change covers the checks that only a program can run.
    pub(super) checks: bool,
    /// Whether one covers the [other rules](Copier::other_rules).
    pub(super) others: bool,
}

impl Applier<'_, '_> {
    /// The branches of the place. The writing side comes first in `spreads`, and in every pair in this file.
    /// `stays` says of a single value whether no listed change covers it.
    pub(super) fn place(
        &mut self,
        [written, read]: &[Spread; 2],
        stays: impl Fn(&Value) -> bool,
    ) -> Vec<NodeId> {
        let mut branches = Vec::new();
        for alternative in &written.alternatives {
            let merged = &alternative.merged;
            let units = [Value::Null, true.into(), false.into()];
            let mut values = merged.values.clone().unwrap_or_else(|| units.into());
            values.retain(|value| merged.types.contains(Types::of(value)) && stays(value));
            if !values.is_empty() && !self.checks && !self.others {
                let logic = self.copier.all_of(self.writer, &alternative.nodes).logic;
                branches.push(Node { logic, ..Node::literals(values) });
            }
            for family in FAMILIES.into_iter().filter(|_| merged.values.is_none()) {
                let types = merged.types & family & read.unlisted;
                if types != Types::NONE {
                    branches
                        .extend(self.family(alternative, family, read).map(|node| Node { types, ..node }));
                }
            }
        }
        branches.into_iter().map(|branch| self.copier.builder.add(branch)).collect()
    }

    fn family(&mut self, written: &Alternative, family: Types, read: &Spread) -> Option<Node> {
        let fates = self.findings.fates.get(&written.nodes).into_iter().flatten();
        let mut applied = None;
        if let Some((_, fate)) = fates.rev().find(|(of, _)| *of == family) {
            let Fate::Compared(nodes, changes) = fate else { return None };
            let partner = read.alternatives.iter().find(|it| it.nodes == *nodes);
            applied = partner.and_then(|partner| self.pair([written, partner], family, changes));
        }
        Some(applied.unwrap_or_else(|| self.copier.all_of(self.writer, &written.nodes)))
    }

    /// `None` if the rules of a side would mean something else once they are put into one node.
    fn pair(&mut self, sides: [&Alternative; 2], family: Types, changes: &[LocalChange]) -> Option<Node> {
        let sides = sides.map(|it| Alternative {
            nodes: it.nodes.clone(),
            merged: it.merged.clone().only(family),
            remarks: Vec::new(),
        });
        let [written, read] = sides.each_ref().map(|it| &it.merged);
        if !fits_one_node(written) || !fits_one_node(read) {
            return None;
        }
        let other_rules = match self.others {
            true => self.copier.other_rules(1 - self.writer, &sides[1]),
            false => self.copier.other_rules(self.writer, &sides[0]),
        };
        let mut node = other_rules.unwrap_or_default();
        let has_only_checks = |it: &Merged| it.steps.iter().all(|step| NamedCheck::of(step).is_some());
        if self.checks && has_only_checks(written) && has_only_checks(read) {
            node.steps = read.steps.iter().map(|&step| step.clone()).collect();
        }
        // Every limit that differs is listed, and one that is not breaking only lets more through.
        let is_limit = |it: &LocalChange| it.steps.is_empty() && it.code != ChangeCode::UndeclaredChanged;
        let limits = if changes.iter().any(is_limit) { read } else { written };
        let is_alone = !has_rules_for_members(written) && !has_rules_for_members(read);
        match family {
            Types::STRING => *node.string_mut() = limits.string.clone(),
            Types::NUMBER => *node.number_mut() = limits.number.clone(),
            Types::ARRAY => {
                let [written, read, limits] =
                    [written, read, limits].map(|it| it.arrays.first().copied().cloned().unwrap_or_default());
                let rules = node.array_mut();
                (rules.length, rules.unique) = (limits.length, limits.unique);
                self.items(rules, [&written, &read], is_alone);
            }
            _ => {
                let [written, read, limits] =
                    [written, read, limits].map(|it| it.objects.first().cloned().unwrap_or_default());
                let rules = node.object_mut();
                rules.size = limits.size;
                self.members(rules, [&written, &read], changes, is_alone);
                self.keys(rules, &read, changes);
            }
        }
        Some(node)
    }

    /// Whether the reading side's node may stand for the writing side's, as that pair has been examined.
    ///
    /// It was examined by itself. Unless it `is_alone`, rules around it may declare further keys inside it.
    fn is_examined(&self, nodes: [Option<NodeId>; 2], is_alone: bool) -> bool {
        let may_hold_keys =
            nodes[0].is_none_or(|it| self.graphs[self.writer].kinds(it).overlaps(Types::CONTAINER));
        let mut place = nodes.map(Vec::from_iter);
        place.rotate_left(self.writer);
        (is_alone || !may_hold_keys) && self.findings.examined.contains(&place)
    }

    fn copy_of_read(&mut self, node: NodeId) -> NodeId {
        self.copier.copy(1 - self.writer, node)
    }

    fn inner(&mut self, written: NodeId, read: Option<NodeId>, is_alone: bool) -> NodeId {
        match read.filter(|_| self.is_examined([Some(written), read], is_alone)) {
            Some(read) => self.copy_of_read(read),
            None => self.copier.copy(self.writer, written),
        }
    }

    fn items(&mut self, rules: &mut ArrayRules, [written, read]: [&ArrayRules; 2], is_alone: bool) {
        for (index, element) in written.prefix.iter().enumerate() {
            let mut element = element.clone();
            element.node = self.inner(element.node, read.prefix.get(index).map(|it| it.node), is_alone);
            rules.prefix.push(element);
        }
        let is_same_items =
            (written.prefix.len(), written.suffix.len()) == (read.prefix.len(), read.suffix.len());
        rules.rest = match is_same_items && self.is_examined([written.rest, read.rest], is_alone) {
            true => read.rest.map(|node| self.copy_of_read(node)),
            false => written.rest.map(|node| self.copier.copy(self.writer, node)),
        };
    }

    /// Fills in what the writing side says of its members.
    fn members(
        &mut self,
        rules: &mut ObjectRules,
        [written, read]: [&ObjectRules; 2],
        changes: &[LocalChange],
        is_alone: bool,
    ) {
        for (name, property) in written.properties.iter() {
            let new_name = changes.iter().find_map(|it| match &it.edit {
                Edit::RenamedTo(new) if self.writer == 0 && it.key() == Some(name) => Some(new.as_str()),
                Edit::RenamedTo(new) if self.writer == 1 && new == name => it.key(),
                _ => None,
            });
            let partner = read.properties.get(new_name.unwrap_or(name));
            let node = self.inner(property.node, partner.map(|it| it.node), is_alone);
            let required = property.required || written.also_required.iter().any(|it| it == name);
            rules
                .properties
                .insert(new_name.unwrap_or(name), Property { node, required, ..property.clone() });
        }
        let is_undeclared = |name: &&callpact::json::Text| !written.properties.contains_key(name);
        rules.also_required = written.also_required.iter().filter(is_undeclared).cloned().collect();
        rules.dependent_required = written.dependent_required.clone();

        let is_listed =
            changes.iter().any(|it| it.steps.is_empty() && it.code == ChangeCode::UndeclaredChanged);
        let is_applied =
            is_listed || self.is_examined([written.undeclared_node(), read.undeclared_node()], is_alone);
        let (side, undeclared) =
            if is_applied { (1 - self.writer, read.undeclared) } else { (self.writer, written.undeclared) };
        rules.undeclared = match undeclared {
            Undeclared::Match(node) => Undeclared::Match(self.copier.copy(side, node)),
            other => other,
        };
    }

    /// Applies the changes to which keys are declared and required.
    fn keys(&mut self, rules: &mut ObjectRules, read: &ObjectRules, changes: &[LocalChange]) {
        for change in changes {
            let name = match (&change.edit, change.key()) {
                (Edit::RenamedTo(new), _) if self.writer == 0 => new.as_str(),
                (_, Some(name)) => name,
                (_, None) => continue,
            };
            match change.code {
                ChangeCode::KeyAdded | ChangeCode::KeyRemoved => match read.properties.get(name) {
                    Some(property) => {
                        let node = self.copy_of_read(property.node);
                        rules.properties.insert(name, Property { node, ..property.clone() });
                    }
                    None => rules.properties.retain(|key, _| key != name),
                },
                ChangeCode::RequiredAdded | ChangeCode::RequiredRemoved => {
                    rules.dependent_required = read.dependent_required.clone();
                }
                ChangeCode::KeyRenamed => {}
                _ => continue,
            }
            let is_required = read.required().any(|it| it == name);
            rules.also_required.retain(|it| it != name);
            match rules.properties.get_mut(name) {
                Some(property) => property.required = is_required,
                None => rules.also_required.extend(is_required.then(|| name.into())),
            }
        }
    }
}

fn fits_one_node(merged: &Merged) -> bool {
    let unevaluated =
        merged.objects.iter().map(|it| it.unevaluated).chain(merged.arrays.iter().map(|it| it.unevaluated));
    merged.objects.len() <= 1
        && merged.arrays.len() <= 1
        && merged.notes.iter().all(|notes| notes.converter.is_none())
        && (merged.logic_count() == 0 || unevaluated.flatten().next().is_none())
}

/// Whether a member or an item may have rules beside those of its own node.
fn has_rules_for_members(merged: &Merged) -> bool {
    !merged.conditions.is_empty()
        || merged.objects.iter().any(|it| it.key_rules.len() + it.dependent_schemas.len() > 0)
        || merged.arrays.iter().any(|it| it.contains.is_some())
}
