//! The arena that holds a schema's nodes.

use std::collections::{HashMap, HashSet};
use std::ops::{Index, IndexMut};
use std::sync::OnceLock;

use super::{Node, NodeId, Tests, Types, with_stack};
use crate::json::Value;

/// The nodes of one schema. It may be recursive, but only through an item or a member.
#[derive(Clone, Debug)]
pub struct Graph {
    nodes: Vec<Node>,
    root: NodeId,
    kinds: OnceLock<Vec<Types>>,
}

/// A [`Graph`] under construction. For recursion, add a default node and assign to it later.
#[derive(Clone, Debug)]
pub struct Builder {
    nodes: Vec<Node>,
}

/// A node leads back to itself without moving into the value, so that a check would never end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the schema refers to itself without an object or array in between")]
pub struct EndlessLoop {
    /// A node on the loop.
    pub node: NodeId,
}

impl Default for Builder {
    fn default() -> Self {
        // As many as fit in a kilobyte, up to which allocators are at their quickest.
        let mut nodes = Vec::with_capacity(1024 / size_of::<Node>());
        nodes.extend([Node::of(Types::ANY), Node::of(Types::NONE)]);
        Self { nodes }
    }
}

impl Builder {
    /// Adds a node.
    #[inline]
    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// The number of nodes so far.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// Copies `node` of another graph with all that it leads to, and gives the copy's id.
    pub fn adopt(&mut self, graph: &Graph, node: NodeId) -> NodeId {
        self.copy_from(&graph.nodes, node)
    }

    /// A graph of `node` and all that it leads to, which costs nothing for the other nodes.
    #[doc(hidden)]
    pub fn part(&self, node: NodeId) -> Result<Graph, EndlessLoop> {
        let mut part = Self::default();
        let root = part.copy_from(&self.nodes, node);
        part.finish(root)
    }

    fn copy_from(&mut self, nodes: &[Node], node: NodeId) -> NodeId {
        let mut copies = HashMap::from([(NodeId::ANY, NodeId::ANY), (NodeId::NEVER, NodeId::NEVER)]);
        let start = self.nodes.len();
        for id in search(&[node], |id| nodes[id.index()].children()) {
            copies.entry(id).or_insert_with(|| self.add(nodes[id.index()].clone()));
        }
        for copy in &mut self.nodes[start..] {
            copy.map_children(|child| copies[&child]);
        }
        copies[&node]
    }

    /// As [`Graph::in_place`].
    pub fn in_place(&self, starts: &[NodeId], tests: Tests) -> Vec<NodeId> {
        search(starts, |id| self[id].beside(tests))
    }

    /// Ends the building.
    pub fn finish(self, root: NodeId) -> Result<Graph, EndlessLoop> {
        let graph = Graph { nodes: self.nodes, root, kinds: OnceLock::new() };
        let leads_in_place = |node: &Node| {
            node.logic.is_some()
                || !node.steps.is_empty()
                || node.object.as_ref().is_some_and(|rules| !rules.dependent_schemas.is_empty())
        };
        let mut marks = Vec::new();
        for id in graph.ids().filter(|&id| leads_in_place(&graph[id])) {
            marks.resize(graph.size(), LoopMark::New);
            graph.find_loop(id, &mut marks)?;
        }
        Ok(graph)
    }
}

/// `starts` and all that `next` leads to from them, each once and nearest first.
fn search(starts: &[NodeId], mut next: impl FnMut(NodeId) -> Vec<NodeId>) -> Vec<NodeId> {
    let mut seen = hashbrown::HashSet::new();
    let mut found: Vec<_> = starts.iter().copied().filter(|&id| seen.insert(id)).collect();
    let mut position = 0;
    while let Some(&id) = found.get(position) {
        found.extend(next(id).into_iter().filter(|&id| seen.insert(id)));
        position += 1;
    }
    found
}

#[derive(Clone, Copy)]
enum LoopMark {
    New,
    Open,
    Done,
}

impl Graph {
    /// The node for the whole value.
    #[inline]
    pub fn root(&self) -> NodeId {
        self.root
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// Every node's id, reachable from the root or not.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// A builder that starts with these nodes under the same ids.
    pub fn to_builder(&self) -> Builder {
        let mut nodes = self.nodes.clone();
        // Mapping drops what each union has worked out about branches that may now change.
        for node in &mut nodes {
            node.map_children(|child| child);
        }
        Builder { nodes }
    }

    /// `start` and all that it leads to, nearest first.
    pub fn reachable(&self, start: NodeId) -> Vec<NodeId> {
        search(&[start], |id| self[id].children())
    }

    /// `starts` and every node that may apply to the same value, in any branch, nearest first.
    pub fn in_place(&self, starts: &[NodeId], tests: Tests) -> Vec<NodeId> {
        search(starts, |id| self[id].beside(tests))
    }

    /// The same without tests, and without the branches that a tag of `value` rules out.
    pub fn in_place_for(&self, starts: &[NodeId], value: &Value) -> Vec<NodeId> {
        search(starts, |id| self[id].beside_with(Tests::Skip, |union| union.candidates(self, value)))
    }

    /// The graph after `change` has run for each node but [`NodeId::ANY`] and [`NodeId::NEVER`].
    /// Every node keeps its id, and `change` may add more.
    ///
    /// # Panics
    ///
    /// If `change` makes a node lead back to itself without an object or array in between.
    #[must_use]
    pub fn map_nodes(&self, mut change: impl FnMut(NodeId, &mut Builder)) -> Self {
        let mut builder = self.to_builder();
        for id in self.ids().filter(|&id| id > NodeId::NEVER) {
            change(id, &mut builder);
        }
        builder.finish(self.root).expect("the change adds no endless loop")
    }

    /// The node that `id` stands for, past references and wrappers that add only notes.
    pub fn resolve(&self, mut id: NodeId) -> NodeId {
        while let Some(target) = self[id].alias_of() {
            id = target;
        }
        id
    }

    /// `id` and every node that must hold with it through references and `all_of`, each once.
    pub fn conjuncts(&self, id: NodeId) -> Vec<NodeId> {
        let mut found = vec![id];
        if self[id].logic.is_some() {
            let (mut seen, mut next) = (HashSet::new(), 0);
            while let Some(&part) = found.get(next) {
                let inner = self[part].logic.iter().flat_map(|logic| logic.conjuncts());
                found.extend(inner.filter(|&node| seen.insert(node)));
                next += 1;
            }
        }
        found
    }

    /// The types that a value of `id` can have. It may hold more than there really are, never fewer.
    pub fn kinds(&self, id: NodeId) -> Types {
        self.kinds.get_or_init(|| {
            let mut known = vec![None; self.size()];
            self.ids().map(|id| self.work_out_kinds(id, &mut known)).collect()
        })[id.index()]
    }

    /// Whether running the schema can give an output that differs from the input.
    pub fn converts(&self) -> bool {
        self.reachable(self.root).into_iter().any(|id| self[id].converts())
    }

    /// Whether any node has a function of the program.
    pub fn calls_the_program(&self) -> bool {
        self.ids().any(|id| self[id].calls_the_program())
    }

    /// For each node, whether it or anything that it leads to passes `test`.
    pub fn reaching(&self, test: impl Fn(&Node) -> bool) -> Vec<bool> {
        let mut parents = vec![Vec::new(); self.size()];
        for id in self.ids() {
            for child in self[id].children() {
                parents[child.index()].push(id);
            }
        }
        let mut marks = vec![false; self.size()];
        let mut waiting: Vec<_> = self.ids().filter(|&id| test(&self[id])).collect();
        while let Some(id) = waiting.pop() {
            marks[id.index()] = true;
            waiting.append(&mut parents[id.index()]);
        }
        marks
    }

    fn work_out_kinds(&self, id: NodeId, known: &mut [Option<Types>]) -> Types {
        if let Some(kinds) = known[id.index()] {
            return kinds;
        }
        let node = &self[id];
        let mut kinds = node.types;
        if let Some(values) = &node.values {
            kinds = kinds & values.iter().fold(Types::NONE, |all, value| all | Types::of(value));
        }
        if let Some(logic) = &node.logic {
            let mut of = |part| with_stack(|| self.work_out_kinds(part, known));
            for part in logic.conjuncts() {
                kinds = kinds & of(part);
            }
            for union in logic.unions() {
                kinds = kinds & union.iter().fold(Types::NONE, |all, &branch| all | of(branch));
            }
        }
        known[id.index()] = Some(kinds);
        kinds
    }

    fn find_loop(&self, id: NodeId, marks: &mut [LoopMark]) -> Result<(), EndlessLoop> {
        match marks[id.index()] {
            LoopMark::Done => return Ok(()),
            LoopMark::Open => return Err(EndlessLoop { node: id }),
            LoopMark::New => marks[id.index()] = LoopMark::Open,
        }
        for next in self[id].in_place() {
            with_stack(|| self.find_loop(next, marks))?;
        }
        marks[id.index()] = LoopMark::Done;
        Ok(())
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Index<NodeId> for Builder {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

/// [`NodeId::ANY`] and [`NodeId::NEVER`] are shared, and must stay as they are.
impl IndexMut<NodeId> for Builder {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        debug_assert!(id > NodeId::NEVER);
        &mut self.nodes[id.index()]
    }
}
