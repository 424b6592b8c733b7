//! Reading an `allOf` of closed objects as the intersection that its author meant.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::json::Map;
use crate::schema::{Builder, Graph, Node, NodeId, ObjectRules, Property, Types, Undeclared, with_stack};

/// How many nodes pooling may add for each node of the schema. Past that, the rest stays as written.
const GROWTH: usize = 16;
/// How many parts it may look at beyond that share. Each link of a chain of `allOf` has all later ones as parts.
const SPARE_PARTS: usize = 200_000;

/// The graph in which each `allOf` of closed objects that forbid each other's keys is one closed
/// object with the keys pooled. Zod 3 exports intersections so, and no useful value satisfies them.
///
/// Every node keeps its id. The graph is borrowed if it has no such `allOf`.
pub fn pool_intersections(graph: &Graph) -> Cow<'_, Graph> {
    let joins = |node: &Node| {
        node.logic.as_ref().is_some_and(|logic| {
            !logic.all_of.is_empty() && logic.conjuncts().count() + usize::from(node.object.is_some()) > 1
        })
    };
    let has_closed = graph.ids().any(|id| graph[id].object.as_deref().is_some_and(is_closed));
    let (mut pooling, mut parts_left) = (None, SPARE_PARTS + graph.size() * GROWTH);
    for id in graph.ids().filter(|&id| has_closed && joins(&graph[id])) {
        let parts = graph.conjuncts(id);
        let Some(left) = parts_left.checked_sub(parts.len()) else { break };
        parts_left = left;
        if needs_pooling(graph, &parts) {
            let pooling = pooling.get_or_insert_with(|| Pooling::new(graph));
            pooling.builder[id] = pooling.pool(&parts);
        }
    }
    // Pooling only shortens the chains of nodes that apply in place, so that it makes no loop.
    pooling.and_then(|it| it.builder.finish(graph.root()).ok()).map_or(Cow::Borrowed(graph), Cow::Owned)
}

fn is_closed(rules: &ObjectRules) -> bool {
    rules.undeclared == Undeclared::Closed && rules.key_rules.is_empty()
}

/// The closed objects, and those that declare keys and state no policy, which `parse` reads as closed.
/// Zod 3 leaves `additionalProperties` off the parts that are not unions.
fn closed<'g>(graph: &'g Graph, parts: &[NodeId]) -> Vec<&'g ObjectRules> {
    let lists_keys = |rules: &ObjectRules| {
        rules.undeclared == Undeclared::Unstated && rules.key_rules.is_empty() && !rules.properties.is_empty()
    };
    let objects = parts.iter().filter_map(|&part| graph[part].object.as_deref());
    objects.filter(|rules| is_closed(rules) || lists_keys(rules)).collect()
}

/// Whether no closed object has all the keys, or one forbids a key that another requires.
fn clash(objects: &[&ObjectRules]) -> bool {
    let keys: HashSet<_> = objects.iter().flat_map(|rules| rules.properties.keys()).collect();
    let required: HashSet<_> = objects.iter().flat_map(|rules| rules.required()).collect();
    let mut forbidding = objects.iter().filter(|rules| is_closed(rules)).peekable();
    objects.len() > 1
        && forbidding.peek().is_some()
        && (objects.iter().all(|rules| rules.properties.len() < keys.len())
            || forbidding.any(|rules| required.iter().any(|key| !rules.properties.contains_key(key))))
}

/// The part whose union has a branch that clashes with the closed objects beside it.
fn clashing_union(graph: &Graph, parts: &[NodeId]) -> Option<NodeId> {
    let objects = closed(graph, parts);
    parts.iter().copied().filter(|_| !objects.is_empty()).find(|&part| {
        let node = &graph[part];
        let Some(logic) = node.logic.as_ref().filter(|_| !node.has_rules() && node.steps.is_empty()) else {
            return false;
        };
        let alone = logic.unions().count() == 1 && logic.not.is_none() && logic.condition.is_none();
        let clashes =
            |&branch: &NodeId| clash(&[&objects[..], &closed(graph, &graph.conjuncts(branch))].concat());
        alone && logic.unions().any(|union| union.iter().any(clashes))
    })
}

fn needs_pooling(graph: &Graph, parts: &[NodeId]) -> bool {
    clash(&closed(graph, parts)) || clashing_union(graph, parts).is_some()
}

struct Pooling<'g> {
    graph: &'g Graph,
    builder: Builder,
    /// The node for a key that several parts declare, by their nodes. It ends recursion.
    shared: HashMap<Vec<NodeId>, NodeId>,
}

impl<'g> Pooling<'g> {
    fn new(graph: &'g Graph) -> Self {
        Self { graph, builder: graph.to_builder(), shared: HashMap::new() }
    }

    fn has_room(&self) -> bool {
        self.builder.size() < self.graph.size() * GROWTH
    }

    /// One node for `parts`, which hold all their own conjuncts.
    fn pool(&mut self, parts: &[NodeId]) -> Node {
        let mut pooled = match clashing_union(self.graph, parts).filter(|_| self.has_room()) {
            Some(union) => self.distribute(union, parts),
            None => self.merge(parts),
        };
        pooled.notes = parts.first().and_then(|&first| self.graph[first].notes.clone());
        pooled
    }

    /// `A & (B | C)` as `(A & B) | (A & C)`.
    fn distribute(&mut self, union: NodeId, parts: &[NodeId]) -> Node {
        let mut pooled = without_conjuncts(&self.graph[union]);
        let logic = pooled.logic_mut();
        for branch in logic.any_of.iter_mut().chain(&mut logic.one_of).flat_map(|it| it.branches_mut()) {
            let others = parts.iter().copied().filter(|&part| part != union);
            let mut joined = self.flatten(&[*branch]);
            let own = joined.len();
            joined.splice(1..1, others.filter(|part| !joined[..own].contains(part)).collect::<Vec<_>>());
            let node = with_stack(|| self.pool(&joined));
            *branch = self.builder.add(node);
        }
        pooled
    }

    fn merge(&mut self, parts: &[NodeId]) -> Node {
        let mut pooled = Node::default();
        let mut declared: Map<Vec<Property>> = Map::new();
        for &part in parts {
            let mut rest = without_conjuncts(&self.graph[part]);
            pooled.types = pooled.types & std::mem::replace(&mut rest.types, Types::ANY);
            if let Some(rules) = rest.object.as_deref_mut() {
                for (key, property) in rules.properties.iter() {
                    match declared.get_mut(key) {
                        Some(earlier) => earlier.push(property.clone()),
                        None => _ = declared.insert(key, vec![property.clone()]),
                    }
                }
                pooled.object_mut().also_required.append(&mut rules.also_required);
                if is_closed(rules) {
                    pooled.object_mut().undeclared = std::mem::take(&mut rules.undeclared);
                }
                if rules.undeclared == Undeclared::Unstated {
                    rules.properties = Map::new();
                }
            }
            rest.object.take_if(|rules| says_nothing(rules));
            if rest.has_rules() || !rest.in_place().is_empty() || !rest.steps.is_empty() {
                pooled.logic_mut().all_of.push(self.builder.add(rest));
            }
        }
        for (key, properties) in declared {
            let node = self.all_of(properties.iter().map(|property| property.node).collect());
            let rules = pooled.object_mut();
            let required = properties.iter().any(|it| it.required) || rules.also_required.contains(&key);
            let default = properties.into_iter().find_map(|property| property.default);
            rules.also_required.retain(|name| *name != key);
            rules.properties.insert(key, Property { node, required, default });
        }
        pooled
    }

    fn flatten(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        let mut seen = HashSet::new();
        nodes.iter().flat_map(|&node| self.graph.conjuncts(node)).filter(|&part| seen.insert(part)).collect()
    }

    fn all_of(&mut self, mut nodes: Vec<NodeId>) -> NodeId {
        nodes.dedup();
        if let [only] = nodes[..] {
            return only;
        }
        if let Some(&known) = self.shared.get(&nodes) {
            return known;
        }
        let mut plain = Node::default();
        plain.logic_mut().all_of.clone_from(&nodes);
        let (id, parts) = (self.builder.add(plain), self.flatten(&nodes));
        self.shared.insert(nodes, id);
        if self.has_room() && needs_pooling(self.graph, &parts) {
            self.builder[id] = with_stack(|| self.pool(&parts));
        }
        id
    }
}

fn without_conjuncts(node: &Node) -> Node {
    let mut rest = Node { notes: None, ..node.clone() };
    if let Some(logic) = &mut rest.logic {
        logic.reference = None;
        logic.all_of.clear();
    }
    rest
}

fn says_nothing(rules: &ObjectRules) -> bool {
    rules.undeclared == Undeclared::Unstated
        && rules.key_rules.is_empty()
        && rules.names.or(rules.unevaluated).is_none()
        && rules.size == crate::schema::Count::ANY
        && rules.dependent_required.is_empty()
        && rules.dependent_schemas.is_empty()
}
