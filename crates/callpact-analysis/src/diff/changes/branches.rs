//! Pairing the branches of two unions, and of two lists of conditions.

use callpact::Value;
use callpact::schema::{Graph, Types};
use hashbrown::{HashMap, HashSet};

use super::alternatives::Alternative;
use super::{Comparison, Edit, Effect, LocalChange, NodePair, facts, phrases, scalars};
use crate::canonical::Merged;
use crate::diff::{ChangeCode, Objects};
use crate::solve::Miss;

impl Alternative<'_> {
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.merged.objects.iter().flat_map(|rules| rules.properties.keys().chain(rules.required()))
    }

    /// Each key that can have only one value, with that value.
    fn tag_values(&self, graph: &Graph) -> Vec<[Value; 2]> {
        let properties = self.merged.objects.iter().flat_map(|rules| rules.properties.iter());
        let tag = |(key, node)| match graph.literals(node)?.as_slice() {
            [only] => Some([Value::from(key), only.clone()]),
            _ => None,
        };
        properties.map(|(key, property)| (key, property.node)).filter_map(tag).collect()
    }

    /// The same in words.
    fn tags(&self, graph: &Graph) -> Vec<String> {
        let words = |[key, value]: [Value; 2]| format!("{key} is {}", phrases::short(&value));
        let mut tags: Vec<_> = self.tag_values(graph).into_iter().map(words).collect();
        tags.sort_unstable();
        tags
    }

    /// Words that tell it from the other branches of its type.
    fn label(&self, graph: &Graph, family: Types) -> String {
        // Keys that stand beside the union are the same for all its branches.
        let own = Merged::of(graph, &self.nodes[self.nodes.len().saturating_sub(1)..]);
        let keys = own.objects.iter().flat_map(|rules| rules.required().chain(rules.properties.keys()));
        let mut seen = HashSet::new();
        let keys: Vec<Value> = keys.filter(|&key| seen.insert(key)).take(3).map(Value::from).collect();
        let kind = phrases::types(self.merged.types & family);
        match (self.tags(graph), scalars::summary(&self.merged, family)) {
            (tags, _) if family == Types::OBJECT && !tags.is_empty() => {
                format!("where {}", tags.join(" and "))
            }
            _ if family == Types::OBJECT && !keys.is_empty() => {
                format!("object with {}", phrases::values(&keys))
            }
            (_, rules) if !rules.is_empty() => format!("{kind} with {}", rules.join(", ")),
            _ => match self.merged.arrays.iter().find_map(|rules| rules.rest) {
                Some(item) if family == Types::ARRAY => {
                    format!("array of {}", phrases::types(graph.kinds(item)))
                }
                _ => kind,
            },
        }
    }
}

impl<'g> Comparison<'g> {
    /// What tells a branch from the others in an id: its tags, or else its own rules.
    pub(super) fn branch_facts(&mut self, side: usize, branch: &Alternative) -> Value {
        let tags: Vec<Value> =
            branch.tag_values(self.graphs[side]).into_iter().map(Value::from_iter).collect();
        match tags.is_empty() {
            true => self.shape_at(side, &branch.nodes[branch.nodes.len().saturating_sub(1)..]),
            false => facts::sorted(&tags),
        }
    }

    /// The same for the branch `at` of `all`, whose tags another of them may have too.
    fn unique_branch_facts(
        &mut self,
        side: usize,
        all: &[&Alternative],
        tags: &[Vec<String>],
        at: usize,
    ) -> Value {
        match !tags[at].is_empty() && tags.iter().filter(|it| **it == tags[at]).count() > 1 {
            true => self.shape_at(side, &all[at].nodes),
            false => self.branch_facts(side, all[at]),
        }
    }

    /// Pairs the branches of one type: by their tags, then by their values, then by their keys.
    pub(super) fn branches(
        &mut self,
        place: &NodePair,
        sides: [&[&Alternative<'g>]; 2],
        family: Types,
    ) -> Vec<LocalChange> {
        let graphs = self.graphs;
        let mut left = sides.map(|side| (0..side.len()).collect::<Vec<_>>());
        let tags = [0, 1].map(|side| sides[side].iter().map(|it| it.tags(graphs[side])).collect::<Vec<_>>());
        let mut pairs = pair_equal(&mut left, |side, at| Some(self.values(side, &sides[side][at].nodes)));
        pairs.extend(pair_equal(&mut left, |side, at| Some(&tags[side][at]).filter(|tags| !tags.is_empty())));
        let keys = sides.map(|side| side.iter().map(|it| it.keys().collect()).collect::<Vec<HashSet<_>>>());
        let similar = phrases::best_pairs(left[0].len(), left[1].len(), |old, new| {
            let (old, new) = (left[0][old], left[1][new]);
            let clash = !tags[0][old].is_empty()
                && !tags[1][new].is_empty()
                && !tags[0][old].iter().any(|it| tags[1][new].contains(it));
            let shared = keys[0][old].intersection(&keys[1][new]).count();
            if clash { 0 } else { shared + usize::from(family != Types::OBJECT) }
        });
        pairs.extend(similar.into_iter().map(|(old, new)| (left[0][old], left[1][new])));
        pairs.sort_unstable();

        let mut labelled = Vec::new();
        for (at, old, new) in pairs.iter().map(|&(old, new)| (old, sides[0][old], sides[1][new])) {
            let skipped = self.skipped;
            let mut inner = self.rules(old, new, family);
            inner.extend(phrases::remarks(&old.remarks, &new.remarks));
            self.correct(
                &[old.nodes.clone(), new.nodes.clone()],
                &mut inner,
                self.skipped == skipped,
                Edit::Everything,
            );
            for change in inner.iter_mut().filter(|it| it.steps.is_empty() && it.edit == Edit::Everything) {
                // It covers this branch, and not the whole place.
                change.edit = Edit::Keyword;
                if self.breaks(change) {
                    self.note_gone([old, new][self.writer], family);
                }
            }
            let facts = if inner.is_empty() {
                Value::Null
            } else {
                self.unique_branch_facts(0, sides[0], &tags[0], at)
            };
            labelled.push((old.label(graphs[0], family), facts, inner));
        }
        let mut found = once_if_shared(labelled, sides[0].len());
        let ways = [
            (ChangeCode::BranchRemoved, Effect::NARROWS, "removed"),
            (ChangeCode::BranchAdded, Effect::WIDENS, "added"),
        ];
        for (side, (code, effect, verb)) in ways.into_iter().enumerate() {
            let paired: HashSet<_> = pairs.iter().map(|pair| [pair.0, pair.1][side]).collect();
            for &at in left[side].iter().filter(|&at| !paired.contains(at)) {
                let (own, others) =
                    (self.values(side, &sides[side][at].nodes), self.values(1 - side, &place[1 - side]));
                let by_dropping = family == Types::OBJECT && self.readings.writer == Objects::AsParsed;
                if !by_dropping && self.difference(own, others) == Err(Miss::Empty) {
                    continue;
                }
                let label = sides[side][at].label(graphs[side], family);
                let facts = [
                    family.names().map(Value::from).collect(),
                    self.unique_branch_facts(side, sides[side], &tags[side], at),
                ];
                found.push(LocalChange::new(code, effect, format!("branch {verb}: {label}")).about(facts));
                if side == self.writer {
                    self.note_gone(sides[side][at], family);
                }
            }
        }
        found
    }

    /// Changes under conditions whose tests are the same.
    pub(super) fn conditions(&mut self, old: &Merged, new: &Merged) -> Vec<LocalChange> {
        let sides = [&old.conditions, &new.conditions];
        let mut left = sides.map(|side| (0..side.len()).collect());
        let mut found = Vec::new();
        for (old, new) in pair_equal(&mut left, |side, at| Some(self.values(side, &[sides[side][at].test]))) {
            let (old, new) = (sides[0][old], sides[1][new]);
            let test = Alternative {
                nodes: Vec::new(),
                merged: Merged::of(self.graphs[0], &[old.test]),
                remarks: Vec::new(),
            };
            let test = Some(test.tags(self.graphs[0]).join(" and ")).filter(|tags| !tags.is_empty());
            let test = test.unwrap_or_else(|| "its condition holds".into());
            for (word, nodes) in [("if", [old.then, new.then]), ("unless", [old.otherwise, new.otherwise])] {
                let inner = self.changes_at(nodes.map(|node| vec![node])).into_iter();
                let inner: Vec<_> = inner.filter(|it| !it.is_unlisted).collect();
                let case = if inner.is_empty() { Value::Null } else { self.shape_at(0, &[old.test]) };
                let case = Value::from(vec![(word == "if").into(), case]);
                let inner = inner.into_iter();
                // Keys that a condition names are mostly declared beside it, so that only values tell.
                let inner = inner.map(|it| LocalChange {
                    by_dropping: false,
                    ..it.qualified(&format!("{word} {test}"), case.clone())
                });
                found.extend(inner);
            }
        }
        found
    }
}

/// Gives each change its branch's label. A change that all the old `branches` share is listed once, with none.
fn once_if_shared(labelled: Vec<(String, Value, Vec<LocalChange>)>, branches: usize) -> Vec<LocalChange> {
    let mut counts: HashMap<_, usize> = HashMap::new();
    let identity = |found: &LocalChange| (found.steps.clone(), found.facts.clone(), found.effect);
    for found in labelled.iter().flat_map(|(.., changes)| changes) {
        *counts.entry(identity(found)).or_default() += 1;
    }
    let mut all = Vec::new();
    for (position, (label, facts, inner)) in labelled.into_iter().enumerate() {
        for found in inner {
            if counts[&identity(&found)] != branches {
                all.push(found.qualified(&label, facts.clone()));
            } else if position == 0 {
                all.push(found);
            }
        }
    }
    all
}

/// Takes out of `left` the pairs of an old and a new index that have equal keys.
fn pair_equal<K: Eq + std::hash::Hash>(
    left: &mut [Vec<usize>; 2],
    mut key: impl FnMut(usize, usize) -> Option<K>,
) -> Vec<(usize, usize)> {
    let mut waiting: HashMap<K, Vec<usize>> = HashMap::new();
    for &new in left[1].iter().rev() {
        if let Some(key) = key(1, new) {
            waiting.entry(key).or_default().push(new);
        }
    }
    let mut pairs = Vec::new();
    left[0].retain(|&old| {
        let new = key(0, old).and_then(|key| waiting.get_mut(&key)?.pop());
        pairs.extend(new.map(|new| (old, new)));
        new.is_none()
    });
    let paired: HashSet<_> = pairs.iter().map(|pair| pair.1).collect();
    left[1].retain(|new| !paired.contains(new));
    pairs
}
