//! Closing a member or an item, whose nodes come from subschemas with different guards.
//!
//! The guards speak of the container, and the nodes of what is inside it. With few guards, the member
//! is closed once for each combination of them. With more, and with nodes that have no conditions or
//! overlapping unions of their own, the guards are carried inside: each rule about the member's keys
//! depends on only some of them, and is written as "if these guards hold, the member keeps this rule".

use callpact::json::Text;
use callpact::schema::{KeyRule, Node, NodeId, Property, Undeclared, with_stack};
use hashbrown::HashSet;

use super::guards::all_of;
use super::{Closer, Subschema};

/// Up to this many guards, their combinations are fewer than the rules that carrying them inside would make.
const FEW_GUARDS: usize = 3;
/// The most guards that are taken in every combination.
const COMBINED_GUARDS: usize = 6;
/// How many levels guards are carried inside. A recursive schema would have no end.
const CARRIED_LEVELS: usize = 4;

/// Some members of an object, or some items of an array.
#[derive(Clone)]
pub(super) enum Selector {
    Key(Text),
    /// The members whose keys satisfy the node.
    Keys(NodeId),
    Item(usize),
    ItemsFrom(usize),
}

/// Where the container that is being closed lies within the value of which the guards speak.
#[derive(Default)]
pub(super) struct Position {
    path: Vec<Selector>,
    /// The rules so far that depend on guards. They apply to that outer value.
    pub(super) guarded_rules: Vec<NodeId>,
}

impl Closer<'_> {
    /// Adds the rule that where `guard` holds, the container at `position` satisfies `rule`.
    pub(super) fn require(&mut self, position: &mut Position, guard: NodeId, rule: NodeId) {
        if guard != NodeId::NEVER && rule != NodeId::ANY {
            let rule = position.path.iter().rev().fold(rule, |rule, selector| self.select(selector, rule));
            position.guarded_rules.push(self.implies(guard, rule));
        }
    }

    /// The same for the container's members or items that `selector` picks.
    pub(super) fn require_of(
        &mut self,
        position: &mut Position,
        guard: NodeId,
        selector: &Selector,
        rule: NodeId,
    ) {
        if guard != NodeId::NEVER && rule != NodeId::ANY {
            let rule = self.select(selector, rule);
            self.require(position, guard, rule);
        }
    }

    /// The values in which all that `selector` picks satisfies `rule`.
    fn select(&mut self, selector: &Selector, rule: NodeId) -> NodeId {
        let mut node = Node::default();
        match *selector {
            Selector::Key(ref key) => {
                _ = node.object_mut().properties.insert(key.clone(), Property::optional(rule))
            }
            Selector::Keys(key) => node.object_mut().key_rules.push(KeyRule { key, value: rule }),
            Selector::Item(index) => {
                node.array_mut().prefix.resize(index, NodeId::ANY.into());
                node.array_mut().prefix.push(rule.into());
            }
            Selector::ItemsFrom(index) => {
                node.array_mut().prefix.resize(index, NodeId::ANY.into());
                node.array_mut().rest = Some(rule);
            }
        }
        self.builder.add(node)
    }

    /// The node for what `selector` picks, to which `sources` apply, and also each of `contained` that
    /// it satisfies. What depends on guards is added to `position`.
    pub(super) fn close_member(
        &mut self,
        position: &mut Position,
        selector: &Selector,
        sources: &[Subschema],
        contained: &[Subschema],
    ) -> NodeId {
        let always = |list: &[Subschema]| -> Vec<_> {
            list.iter().filter(|it| it.guard == NodeId::ANY).map(|it| it.id).collect()
        };
        let certain = always(sources);
        if !sources.iter().chain(contained).any(|it| self.reaches_a_drop(it.id)) {
            return self.all(certain);
        }
        // `contains` counts only for an item that has some node, even one that takes anything.
        let guarded = self.by_node(sources, !contained.is_empty());
        let guarded_contained = self.by_node(contained, false);
        if guarded.len() > FEW_GUARDS
            && contained.is_empty()
            && position.path.len() < CARRIED_LEVELS
            && self.has_budget()
            && let Some(subschemas) = self.flattened(sources)
        {
            let mut member = all_of(certain);
            position.path.push(selector.clone());
            with_stack(|| {
                self.close_object(&mut member, &subschemas, position);
                self.close_array(&mut member, &subschemas, position);
            });
            position.path.pop();
            return self.builder.add(member);
        }
        let guards: Vec<_> = guarded.iter().chain(&guarded_contained).map(|it| it.guard).collect();
        for case in self.cases(&guards, if self.has_budget() { COMBINED_GUARDS } else { 0 }) {
            let closed = match case.holding {
                Some(holding) => {
                    let (mut nodes, mut wanted) = (certain.clone(), always(contained));
                    for at in holding {
                        match guarded.get(at) {
                            Some(source) => nodes.push(source.id),
                            None => wanted.push(guarded_contained[at - guarded.len()].id),
                        }
                    }
                    if nodes.is_empty() { NodeId::ANY } else { self.close_item(nodes, wanted) }
                }
                None => self.undecided(),
            };
            if guards.is_empty() {
                return closed;
            }
            self.require_of(position, case.guard, selector, closed);
        }
        self.all(certain)
    }

    /// The guarded ones of `sources` that bear on a container, each node once with the union of its guards.
    fn by_node(&mut self, sources: &[Subschema], keeps_any: bool) -> Vec<Subschema> {
        let mut groups: Vec<(NodeId, Vec<NodeId>)> = Vec::new();
        for source in sources.iter().filter(|it| it.guard != NodeId::ANY && self.may_be_container(it.id)) {
            let id = self.graph.resolve(source.id);
            match groups.iter_mut().find(|(known, _)| *known == id) {
                Some((_, guards)) => guards.push(source.guard),
                None if id != NodeId::ANY || keeps_any => groups.push((id, vec![source.guard])),
                None => {}
            }
        }
        groups.into_iter().map(|(id, guards)| Subschema { id, guard: self.any(guards) }).collect()
    }

    /// All that applies with `sources` to a container, unless that depends on the container itself.
    fn flattened(&self, sources: &[Subschema]) -> Option<Vec<Subschema>> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut waiting: Vec<_> = sources.iter().rev().copied().collect();
        while let Some(subschema @ Subschema { id, guard }) = waiting.pop() {
            if !self.may_be_container(id) || !seen.insert(subschema) {
                continue;
            }
            let node = &self.graph[id];
            if node.object.as_ref().is_some_and(|rules| !rules.dependent_schemas.is_empty())
                || node.logic.as_ref().is_some_and(|logic| logic.condition.is_some())
            {
                return None;
            }
            found.push(subschema);
            let Some(logic) = &node.logic else { continue };
            waiting.extend(logic.conjuncts().map(|id| Subschema { id, guard }));
            for union in logic.unions() {
                let mut containers = union.iter().filter(|&&branch| self.may_be_container(branch));
                waiting.extend(containers.next().map(|&id| Subschema { id, guard }));
                if containers.next().is_some() {
                    return None;
                }
            }
        }
        Some(found)
    }

    /// The node for what `selector` picks as far as `unevaluated` nodes go, which `parse` reads only
    /// where none of `sources` applies and none of `contained` matches.
    pub(super) fn close_unevaluated(
        &mut self,
        position: &mut Position,
        selector: &Selector,
        subschemas: &[Subschema],
        unevaluated: &[Subschema],
        [sources, contained]: [&[Subschema]; 2],
    ) -> NodeId {
        // The validator also counts what `parse` does not read: another branch, or a key that is kept.
        let is_enforced = subschemas.iter().map(|it| &self.graph[it.id]).all(|node| {
            node.logic.as_ref().is_none_or(|logic| logic.any_of.is_none())
                && node.object.as_ref().is_none_or(|rules| rules.undeclared != Undeclared::Keep)
        });
        let is_plain = unevaluated.len() == 1 && contained.iter().all(|it| it.guard == NodeId::ANY);
        let matters = unevaluated.iter().any(|it| self.reaches_a_drop(it.id))
            || (is_plain && is_enforced && unevaluated[0].guard == NodeId::ANY);
        if !matters || sources.iter().any(|it| it.guard == NodeId::ANY) {
            return NodeId::ANY;
        }
        let closed = if is_plain {
            let mut options: Vec<_> = contained.iter().map(|it| it.id).collect();
            options.push(self.close(vec![unevaluated[0].id]));
            if !is_enforced {
                let undecided = self.undecided();
                options.push(self.except(undecided, unevaluated[0].id));
            }
            self.any(options)
        } else {
            self.undecided()
        };
        let applying = self.any(unevaluated.iter().map(|it| it.guard));
        let evaluated = self.any(sources.iter().map(|it| it.guard));
        let guard = self.except(applying, evaluated);
        if guard == NodeId::ANY {
            return closed;
        }
        self.require_of(position, guard, selector, closed);
        NodeId::ANY
    }
}
