//! A schema with its objects read as `parse` reads them.

use callpact::json::Map;
use callpact::repair::pool_intersections;
use callpact::schema::{
    ArrayRules, Builder, Graph, KeyRule, Node, NodeId, ObjectRules, Property, Types, Undeclared, with_stack,
};
use callpact::{Schema, Value};
use hashbrown::{HashMap, HashSet};

use crate::solve::is_disjoint;

/// How many nodes may be added for each node of the schema, and how many for a schema of any size.
const GROWTH: (usize, usize) = (16, 4096);

/// The schema whose valid values are those that `parse` leaves as they are: each object from which
/// `parse` would drop an undeclared key is closed.
///
/// A plain object becomes [`Undeclared::Closed`]. Where several subschemas apply to one object, a
/// closed object with all their keys is put beside them.
pub fn as_parsed(schema: &Schema) -> Schema {
    Parsed::of(schema).schema
}

pub(crate) struct Parsed {
    /// Every node of the original is still there under its id.
    pub(crate) schema: Schema,
    /// False if there were too many combinations of subschemas, so that some objects stayed open.
    pub(crate) complete: bool,
}

impl Parsed {
    pub(crate) fn of(schema: &Schema) -> Self {
        let pooled = Schema::from(pool_intersections(schema.graph()).into_owned());
        let graph = pooled.graph();
        let mut closing = Closing {
            schema: &pooled,
            graph,
            builder: graph.to_builder(),
            done: HashMap::new(),
            structured: HashMap::new(),
            complete: true,
        };
        let root = closing.close(Applying { must: vec![graph.root()], may: Vec::new() });
        // A new node applies in place only what the nodes that it stands for did, so that no loop is made.
        match closing.builder.finish(root) {
            Ok(graph) => {
                Self { schema: Schema::from(graph).with_limits(schema.limits()), complete: closing.complete }
            }
            Err(_) => Self { schema: schema.clone(), complete: false },
        }
    }
}

/// The nodes that apply to one value.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Applying {
    must: Vec<NodeId>,
    /// Nodes under a condition. They declare keys whether or not it holds.
    may: Vec<NodeId>,
}

struct Closing<'s> {
    schema: &'s Schema,
    graph: &'s Graph,
    builder: Builder,
    done: HashMap<Applying, NodeId>,
    structured: HashMap<NodeId, bool>,
    complete: bool,
}

impl<'s> Closing<'s> {
    /// Whether `id`, or a node in its place, has rules for objects or arrays.
    fn is_structured(&mut self, id: NodeId) -> bool {
        if let Some(&known) = self.structured.get(&id) {
            return known;
        }
        let node = &self.graph[id];
        let own = node.object.is_some() || node.array.is_some();
        let structured =
            own || with_stack(|| beside(node).into_iter().any(|inner| self.is_structured(inner)));
        self.structured.insert(id, structured);
        structured
    }

    fn close(&mut self, mut nodes: Applying) -> NodeId {
        nodes.may.retain(|&id| self.is_structured(id));
        nodes.must.retain(|&id| id != NodeId::ANY);
        for list in [&mut nodes.must, &mut nodes.may] {
            list.sort_unstable();
            list.dedup();
        }
        let plain = nodes.may.is_empty() && !nodes.must.iter().any(|&id| self.is_structured(id));
        if plain && nodes.must.len() < 2 {
            return nodes.must.pop().unwrap_or(NodeId::ANY);
        }
        if let Some(&known) = self.done.get(&nodes) {
            return known;
        }
        let id = self.builder.add(all_of(&nodes.must));
        self.done.insert(nodes.clone(), id);
        if self.builder.size() > self.graph.size() * GROWTH.0 + GROWTH.1 {
            self.complete = false;
        } else if !plain {
            self.builder[id] = with_stack(|| self.alone(&nodes).unwrap_or_else(|| self.together(&nodes)));
        }
        id
    }

    /// A copy of the only node, if just one of its parts has anything to close.
    fn alone(&mut self, nodes: &Applying) -> Option<Node> {
        let (&[id], []) = (&nodes.must[..], &nodes.may[..]) else { return None };
        let original = &self.graph[id];
        let mut node = original.clone();
        let inner: Vec<_> = beside(original).into_iter().filter(|&it| self.is_structured(it)).collect();
        if inner.is_empty() {
            self.close_object(&mut node, &[(original, true)]);
            self.close_array(&mut node, &[(original, true)]);
            return Some(node);
        }
        let logic =
            original.logic.as_deref().filter(|_| original.object.is_none() && original.array.is_none())?;
        // Closing the branches of a `oneOf` could make a value fit one where it had fitted two.
        let unions = logic.any_of.iter().chain(logic.one_of.iter().filter(|it| is_disjoint(self.graph, it)));
        let mut groups = unions.map(|it| it.to_vec()).chain(logic.conjuncts().map(|it| vec![it]));
        let mut group: HashSet<_> = groups
            .find(|group| inner.len() == group.iter().filter(|&&it| self.is_structured(it)).count())?
            .into_iter()
            .collect();
        logic
            .not
            .iter()
            .chain(logic.condition.iter().map(|it| &it.test))
            .try_for_each(|it| (!group.remove(it)).then_some(()))?;
        node.map_children(|child| match group.contains(&child) {
            true => self.close(Applying { must: vec![child], may: Vec::new() }),
            false => child,
        });
        Some(node)
    }

    /// All the nodes as they are, and beside them what they declare together.
    fn together(&mut self, nodes: &Applying) -> Node {
        let graph = self.graph;
        let must: Vec<_> = nodes.must.iter().flat_map(|&id| graph.conjuncts(id)).collect();
        let mut seen: HashSet<_> = must.iter().copied().collect();
        let mut unions = must.iter().flat_map(|&id| &graph[id].logic).flat_map(|logic| logic.unions());
        let open = unions
            .find(|it| !it.iter().any(|it| seen.contains(it)) && it.iter().any(|&it| self.is_structured(it)));
        if let Some(union) = open.filter(|union| !union.contains(&NodeId::ANY)) {
            let with =
                |&branch| Applying { must: [&nodes.must[..], &[branch]].concat(), may: nodes.may.clone() };
            return Node::any_of(union.iter().map(|branch| self.close(with(branch))).collect());
        }
        let mut parts: Vec<_> = must.iter().map(|&id| (&graph[id], true)).collect();
        let mut work: Vec<_> =
            must.iter().flat_map(|&id| conditional(&graph[id])).chain(nodes.may.clone()).collect();
        while let Some(id) = work.pop() {
            if seen.insert(id) {
                parts.push((&graph[id], false));
                work.extend(beside(&graph[id]));
            }
        }
        let mut node = all_of(&nodes.must);
        self.close_object(&mut node, &parts);
        self.close_array(&mut node, &parts);
        node
    }

    /// Closes what `pick` finds in each of the parts, which say whether they must hold.
    fn close_inner<R>(&mut self, parts: &[(R, bool)], pick: impl Fn(&R) -> Vec<NodeId>) -> NodeId {
        let mut nodes = Applying::default();
        for (rules, must) in parts {
            if *must { &mut nodes.must } else { &mut nodes.may }.extend(pick(rules));
        }
        self.close(nodes)
    }

    fn close_object(&mut self, node: &mut Node, parts: &[(&Node, bool)]) {
        let parts: Vec<_> =
            parts.iter().filter_map(|(it, must)| Some((it.object.as_deref()?, *must))).collect();
        if parts.is_empty() {
            return;
        }
        let (schema, own) = (self.schema, node.object_mut());
        let mut properties = Map::new();
        let keys = parts
            .iter()
            .flat_map(|(it, _)| it.properties.keys().chain(it.also_required.iter().map(|it| &**it)));
        for key in keys {
            if !properties.contains_key(key) {
                let node = self.close_inner(&parts, |rules| member(schema, rules, key));
                let unnamed = Property {
                    required: own.also_required.iter().any(|it| it == key),
                    ..Property::optional(node)
                };
                properties.insert(
                    key,
                    own.properties.get(key).map_or(unnamed, |it| Property { node, ..it.clone() }),
                );
            }
        }
        own.properties = properties;
        own.also_required.clear();
        own.key_rules.clear();
        for (rules, must) in &parts {
            for rule in &rules.key_rules {
                let value = self.close_inner(&[(rule, *must)], |rule| vec![rule.value]);
                own.key_rules.push(KeyRule { key: rule.key, value });
            }
        }
        let policies = || parts.iter().map(|(rules, _)| rules.undeclared);
        if drops_keys(parts.iter().map(|(rules, _)| *rules)) {
            own.undeclared =
                if own.undeclared == Undeclared::Reject { Undeclared::Reject } else { Undeclared::Closed };
        } else if policies().any(|it| matches!(it, Undeclared::Match(_)))
            && (parts.len() == 1 || own.key_rules.is_empty())
        {
            own.undeclared = Undeclared::Match(
                self.close_inner(&parts, |rules| other_member(rules).into_iter().collect()),
            );
        }
    }

    fn close_array(&mut self, node: &mut Node, parts: &[(&Node, bool)]) {
        let parts: Vec<_> =
            parts.iter().filter_map(|(it, must)| Some((it.array.as_deref()?, *must))).collect();
        let Some(front) = parts.iter().map(|(rules, _)| rules.prefix.len()).max() else { return };
        let own = node.array_mut();
        if parts.iter().any(|(rules, _)| !rules.suffix.is_empty()) {
            if own.suffix.is_empty() || parts.len() > 1 {
                self.complete = false;
                return;
            }
            own.suffix.iter_mut().for_each(|item| *item = self.close_inner(&[(*item, true)], |&it| vec![it]));
        }
        let item =
            |rules: &ArrayRules, index: usize| rules.prefix.get(index).map(|it| it.node).or(rules.rest);
        own.prefix.resize(front, NodeId::ANY.into());
        for (index, element) in own.prefix.iter_mut().enumerate() {
            element.node = self.close_inner(&parts, |rules| item(rules, index).into_iter().collect());
        }
        if parts.iter().any(|(rules, _)| rules.rest.is_some()) {
            own.rest = Some(self.close_inner(&parts, |rules| rules.rest.into_iter().collect()));
        }
    }
}

/// Whether `parse` keeps no undeclared key of an object to which all of `parts` apply.
pub(super) fn drops_keys<'r>(mut parts: impl Iterator<Item = &'r ObjectRules> + Clone) -> bool {
    let is_opened = |rules: &ObjectRules| {
        matches!(rules.undeclared, Undeclared::Keep | Undeclared::Match(_))
            || rules.unevaluated.is_some_and(|it| it != NodeId::NEVER)
    };
    !parts.clone().any(is_opened)
        && parts.any(|rules| !rules.properties.is_empty() || rules.undeclared == Undeclared::Strip)
}

fn all_of(nodes: &[NodeId]) -> Node {
    let mut node = Node::of(Types::ANY);
    node.logic_mut().all_of = nodes.to_vec();
    node
}

/// The nodes that apply in the place of `node` under a condition.
fn conditional(node: &Node) -> Vec<NodeId> {
    let conditions = node.logic.iter().flat_map(|logic| logic.condition);
    let dependents = node.object.iter().flat_map(|rules| &rules.dependent_schemas).map(|(_, node)| *node);
    conditions.flat_map(|it| [it.test, it.then, it.otherwise]).chain(dependents).collect()
}

/// The nodes that can declare keys in the place of `node`.
fn beside(node: &Node) -> Vec<NodeId> {
    let logic = node.logic.iter();
    let inner =
        logic.flat_map(|it| it.conjuncts().chain(it.unions().flat_map(|union| union.iter().copied())));
    inner.chain(conditional(node)).collect()
}

/// The nodes that `rules` apply to the value of `key`.
pub(super) fn member(schema: &Schema, rules: &ObjectRules, key: &str) -> Vec<NodeId> {
    let matched = rules.key_rules.iter().filter(|rule| schema.node_allows(rule.key, &Value::from(key)));
    let nodes: Vec<_> =
        rules.properties.get(key).map(|it| it.node).into_iter().chain(matched.map(|it| it.value)).collect();
    match rules.undeclared {
        Undeclared::Closed | Undeclared::Reject if nodes.is_empty() => vec![NodeId::NEVER],
        _ if nodes.is_empty() => other_member(rules).into_iter().collect(),
        _ => nodes,
    }
}

pub(super) fn other_member(rules: &ObjectRules) -> Option<NodeId> {
    if let Undeclared::Match(node) = rules.undeclared { Some(node) } else { None }
}
