//! A schema with its objects read as `parse` reads them.

mod containers;

use callpact::Schema;
use callpact::repair::pool_intersections;
use callpact::schema::{Builder, Graph, Node, NodeId, ObjectRules, Types, Undeclared, Union, with_stack};
use hashbrown::{HashMap, HashSet};

use super::declared::{beside, drops_keys};

/// How many nodes may be added for each node of the schema, and how many for a schema of any size.
const GROWTH: (usize, usize) = (32, 8192);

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
        let (done, builder) = (HashMap::new(), graph.to_builder());
        let mut closing =
            Closing { schema: &pooled, graph, builder, done, drops: reaching_a_drop(graph), complete: true };
        let root = closing.close(vec![graph.root()]);
        let complete = closing.complete;
        // A new node applies in place only what the nodes that it stands for did, so that no loop is made.
        match closing.builder.finish(root) {
            Ok(graph) => Self { schema: Schema::from(graph).with_limits(schema.limits()), complete },
            Err(_) => Self { schema: schema.clone(), complete: false },
        }
    }
}

/// The nodes that lead to an object which takes a key that `parse` would drop.
fn reaching_a_drop(graph: &Graph) -> HashSet<NodeId> {
    let mut parents: HashMap<NodeId, Vec<NodeId>> = HashMap::new();
    graph.ids().for_each(|id| {
        graph[id].children().into_iter().for_each(|it| parents.entry(it).or_default().push(id))
    });
    let drops = |rules: &ObjectRules| {
        matches!(rules.undeclared, Undeclared::Unstated | Undeclared::Strip) && drops_keys([rules])
    };
    let mut work: Vec<_> = graph.ids().filter(|&id| graph[id].object.as_deref().is_some_and(drops)).collect();
    let mut found = HashSet::new();
    while let Some(id) = work.pop() {
        found.insert(id);
        work.extend(parents.remove(&id).into_iter().flatten());
    }
    found
}

/// A node that applies to a value, and the node for the values to which it does: `ANY` if always.
#[derive(Clone, Copy)]
struct Part<'g> {
    node: &'g Node,
    when: NodeId,
}

struct Closing<'s> {
    schema: &'s Schema,
    graph: &'s Graph,
    builder: Builder,
    done: HashMap<Vec<NodeId>, NodeId>,
    drops: HashSet<NodeId>,
    complete: bool,
}

impl<'s> Closing<'s> {
    fn has_room(&mut self) -> bool {
        self.complete &= self.builder.size() < self.graph.size() * GROWTH.0 + GROWTH.1;
        self.complete
    }

    fn all(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> NodeId {
        match nodes.into_iter().filter(|&id| id != NodeId::ANY).collect::<Vec<_>>() {
            nodes if nodes.len() < 2 => nodes.first().copied().unwrap_or(NodeId::ANY),
            nodes => self.builder.add(all_of(nodes)),
        }
    }

    fn any(&mut self, nodes: Vec<NodeId>) -> NodeId {
        match nodes[..] {
            _ if nodes.contains(&NodeId::ANY) => NodeId::ANY,
            [] => NodeId::NEVER,
            [only] => only,
            _ => self.builder.add(Node::any_of(nodes)),
        }
    }

    fn not(&mut self, id: NodeId) -> NodeId {
        let mut node = Node::default();
        node.logic_mut().not = Some(id);
        self.builder.add(node)
    }

    /// The values that satisfy all of `nodes`, and in which `parse` drops nothing.
    fn close(&mut self, mut nodes: Vec<NodeId>) -> NodeId {
        nodes.retain(|&id| id != NodeId::ANY);
        nodes.sort_unstable();
        nodes.dedup();
        if !nodes.iter().any(|id| self.drops.contains(id)) {
            return self.all(nodes);
        }
        if let Some(&known) = self.done.get(&nodes) {
            return known;
        }
        let id = self.builder.add(all_of(nodes.clone()));
        self.done.insert(nodes.clone(), id);
        if self.has_room() {
            self.builder[id] = with_stack(|| self.alone(&nodes).unwrap_or_else(|| self.together(&nodes)));
        }
        id
    }

    /// Whether a value can satisfy several branches of an `anyOf`, whose keys are then pooled.
    fn pools(&self, union: &Union) -> bool {
        let containers =
            union.iter().filter(|&&it| self.graph.kinds(it).overlaps(Types::OBJECT | Types::ARRAY));
        let containers: Union = containers.copied().collect::<Vec<_>>().into();
        containers.iter().any(|it| self.drops.contains(it)) && !containers.is_disjoint(self.graph, Types::ANY)
    }

    /// A copy of the only node, if it is a plain container, a plain reference or a plain union.
    fn alone(&mut self, nodes: &[NodeId]) -> Option<Node> {
        let &[id] = nodes else { return None };
        let original = &self.graph[id];
        let (mut node, inner) = (original.clone(), beside(original));
        let (object, array) = (original.object.as_deref(), original.array.as_deref());
        if inner.is_empty()
            && object.is_none_or(|it| it.unevaluated.is_none())
            && array.is_none_or(|it| it.unevaluated.is_none())
        {
            let parts = [Part { node: original, when: NodeId::ANY }];
            self.close_object(&mut node, &parts);
            self.close_array(&mut node, &parts);
            return Some(node);
        }
        let logic = original
            .logic
            .as_deref()
            .filter(|_| object.is_none() && array.is_none() && original.steps.is_empty())?;
        // Closing the branches of a `oneOf` could make a value fit one where it had fitted two.
        let is_plain = logic.not.is_none()
            && logic.condition.is_none()
            && logic.conjuncts().count() + logic.unions().count() == 1
            && logic.any_of.iter().all(|union| !self.pools(union))
            && logic.one_of.iter().all(|union| union.is_disjoint(self.graph, Types::ANY));
        is_plain.then(|| {
            node.map_children(|child| self.close(vec![child]));
            node
        })
    }

    /// Splits on the first union that has no branch among `nodes` yet.
    fn together(&mut self, nodes: &[NodeId]) -> Node {
        let graph = self.graph;
        let mut seen = HashSet::new();
        let must: Vec<_> =
            nodes.iter().flat_map(|&id| graph.conjuncts(id)).filter(|&id| seen.insert(id)).collect();
        let logics = must.iter().flat_map(|&id| &graph[id].logic);
        let mut unions = logics.flat_map(|it| {
            it.any_of.iter().map(|it| (it, true)).chain(it.one_of.iter().map(|it| (it, false)))
        });
        let is_open = |union: &Union| {
            !union.iter().any(|it| seen.contains(it))
                && union.iter().any(|&it| graph[it].has_rules() || graph[it].logic.is_some())
        };
        let Some((union, is_any_of)) = unions.find(|(union, _)| is_open(union)) else {
            return self.declaring(nodes, &must, false);
        };
        let mut readings = Vec::new();
        for &branch in union.iter() {
            readings.push(match branch {
                // It would not stay among the nodes, and so not mark its union as decided.
                NodeId::ANY => {
                    let node = self.declaring(nodes, &must, false);
                    self.builder.add(node)
                }
                _ => self.close([nodes, &[branch]].concat()),
            });
        }
        if is_any_of && self.pools(union) {
            let pooled = self.declaring(nodes, &must, true);
            readings.push(self.builder.add(pooled));
        }
        Node::any_of(readings)
    }

    /// All the nodes as they are, and beside them what they declare together. With `pool`, the
    /// branches of their unions declare keys too, where they hold.
    fn declaring(&mut self, nodes: &[NodeId], must: &[NodeId], pool: bool) -> Node {
        let graph = self.graph;
        let mut parts: Vec<_> = must.iter().map(|&id| Part { node: &graph[id], when: NodeId::ANY }).collect();
        for next in 0.. {
            let Some(&Part { node, when }) = parts.get(next).filter(|_| self.has_room()) else { break };
            let mut inner = Vec::new();
            for (key, dependent) in node.object.iter().flat_map(|rules| &rules.dependent_schemas) {
                let mut present = Node::of(Types::OBJECT);
                present.object_mut().also_required.push(key.clone());
                inner.push((*dependent, self.builder.add(present)));
            }
            if let Some(logic) = &node.logic {
                if let Some(it) = logic.condition {
                    inner.extend([(it.test, it.test), (it.then, it.test), (it.otherwise, self.not(it.test))]);
                }
                let unions = logic.unions().filter(|_| pool || next >= must.len());
                inner.extend(unions.flat_map(|union| union.iter()).map(|&branch| (branch, branch)));
            }
            for (id, condition) in inner {
                let when = self.builder.add(all_of(vec![when, condition]));
                parts.extend(graph.conjuncts(id).into_iter().map(|id| Part { node: &graph[id], when }));
            }
        }
        let mut node = all_of(nodes.to_vec());
        self.close_object(&mut node, &parts);
        self.close_array(&mut node, &parts);
        node
    }
}

fn all_of(nodes: Vec<NodeId>) -> Node {
    let mut node = Node::default();
    node.logic_mut().all_of = nodes;
    node
}
