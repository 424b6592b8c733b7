//! What goes into the id of a change that no single keyword describes.

use callpact::schema::NodeId;
use callpact::{Schema, Value};

use super::alternatives::Spread;
use super::copier::Copier;
use super::{Comparison, Edit, Effect, LocalChange, NodePair};
use crate::canonical::{FAMILIES, Fingerprint, normalized};
use crate::diff::ChangeCode;
use crate::solve::NamedCheck;

/// The most nodes that are hashed for the ids of one diff. After that an id covers the whole schema.
pub(super) const NODES_TO_HASH: usize = 200_000;

/// `values` in an order that does not depend on how they were written.
pub(super) fn sorted<'v>(values: impl IntoIterator<Item = &'v Value>) -> Value {
    let mut values: Vec<_> = values.into_iter().map(normalized).collect();
    values.sort_by_cached_key(Value::to_string);
    values.dedup();
    values.into()
}

/// The name of a check without the number after a `#`, by which a package tells functions apart within one process.
pub(super) fn lasting_name(check: &NamedCheck) -> Value {
    let pieces = check.0.split('#').enumerate();
    let without_number = |(at, piece): (usize, &str)| match at {
        0 => piece.to_owned(),
        _ => format!("#{}", piece.trim_start_matches(|it: char| it.is_ascii_digit())),
    };
    pieces.map(without_number).collect::<String>().into()
}

/// A hash of all that decides which values `schema` takes.
pub(in crate::diff) fn shape_of(schema: &Schema) -> Value {
    let graph = schema.graph();
    let steps = graph.reachable(graph.root()).into_iter().flat_map(|id| &graph[id].steps);
    let checks: Vec<_> = steps.filter_map(NamedCheck::of).map(lasting_name).collect();
    vec![Fingerprint::shape_of(schema).into(), sorted(&checks)].into()
}

impl Comparison<'_> {
    /// A hash of the rules of `nodes`, with all that is inside them.
    pub(super) fn shape_at(&mut self, side: usize, nodes: &[NodeId]) -> Value {
        let root = [self.graphs[side].root()];
        let is_affordable = self.nodes_to_hash > 0 || self.shapes[side].contains_key(nodes);
        let nodes = if is_affordable { nodes } else { &root };
        if let Some(known) = self.shapes[side].get(nodes) {
            return known.clone();
        }
        let mut copier = Copier::new(self.graphs);
        let all = copier.all_of(side, nodes);
        self.nodes_to_hash = self.nodes_to_hash.saturating_sub(copier.builder.size());
        let shape = shape_of(&copier.finish(all));
        self.shapes[side].insert(nodes.to_vec(), shape.clone());
        shape
    }

    /// A change whose id covers every rule of `place` on both sides.
    pub(super) fn change_of_everything(
        &mut self,
        place: &NodePair,
        effect: Effect,
        message: String,
    ) -> LocalChange {
        let shapes = [0, 1].map(|side| self.shape_at(side, &place[side]));
        let change = LocalChange::new(ChangeCode::RuleChanged, effect, message);
        LocalChange {
            edit: Edit::Everything,
            ..change.about(["everything".into(), effect.loses.into()]).about(shapes)
        }
    }

    /// A change whose id covers the [other rules](Copier::other_rules) of `place`, if those differ.
    pub(super) fn change_of_other_rules(
        &mut self,
        place: &NodePair,
        effect: Effect,
        message: &str,
    ) -> Option<LocalChange> {
        let [old, new] = [0, 1].map(|side| self.other_rules_at(side, &place[side]));
        let (old, new) = old.zip(new).filter(|(old, new)| old != new)?;
        let change = LocalChange::new(ChangeCode::RuleChanged, effect, message.into());
        let facts = ["others".into(), effect.loses.into(), old, new];
        Some(LocalChange { edit: Edit::OtherRules, ..change.about(facts) })
    }

    fn other_rules_at(&mut self, side: usize, nodes: &[NodeId]) -> Option<Value> {
        let spread = Spread::of(self.graphs[side], nodes);
        let has_branches = FAMILIES.into_iter().any(|family| spread.of_family(family).len() > 1);
        let mut shapes = Vec::new();
        for alternative in &spread.alternatives {
            let mut copier = Copier::new(self.graphs);
            let Some(rules) = copier.other_rules(side, alternative) else { continue };
            self.nodes_to_hash = self.nodes_to_hash.checked_sub(copier.builder.size())?;
            let branch = if has_branches { self.branch_facts(side, alternative) } else { Value::Null };
            shapes.push(vec![branch, shape_of(&copier.finish(rules))].into());
        }
        Some(sorted(&shapes))
    }
}
