//! The nodes under construction, and the operations that wait for a recursive alias.
//!
//! No operation changes a node that it is given: it adds a new one. An operation needs only the top
//! level of its operands, so where one of them is an alias that is still being read, it is put off
//! behind a placeholder. A placeholder that waits for itself is an alias with no meaning.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::fault::{Built, DefinitionFault, DefinitionSite};
use super::intersect::IntersectMode;
use crate::Schema;
use crate::json::Value;
use crate::schema::{Builder, Complaint, Fill, Node, NodeId, Notes, Step, Types, with_stack};

/// The steps of work that any definition may take.
const BASE_BUDGET: isize = 300_000;
/// The further steps that it may take for each byte or node that its author supplied.
const BUDGET_PER_UNIT: isize = 64;
/// The most values that defaults inside defaults may add up to.
const LARGEST_DEFAULT: usize = 100_000;

/// About the most nodes on either side of a pipe that is checked for having no value.
const LARGEST_PIPE_CHECKED: usize = 64;

type Operation = Box<dyn FnOnce(&mut GraphBuilder) -> Built>;

enum Placeholder {
    /// It is being read or worked out.
    Open,
    Waiting {
        site: DefinitionSite,
        inputs: Vec<NodeId>,
        operation: Operation,
    },
}

pub(super) struct GraphBuilder {
    pub(super) nodes: Builder,
    /// The part of the definition that the running operation comes from.
    pub(super) site: DefinitionSite,
    pub(super) intersections: BTreeMap<(NodeId, NodeId, IntersectMode), Option<NodeId>>,
    /// Unions to check for ambiguity at the end.
    pub(super) unions: Vec<(DefinitionSite, NodeId)>,
    defaults: Vec<(DefinitionSite, NodeId, Fill)>,
    unsettled: BTreeMap<NodeId, Placeholder>,
    budget: isize,
}

impl GraphBuilder {
    #[inline]
    pub(super) fn new(nodes: Builder) -> Self {
        let (intersections, unsettled) = (BTreeMap::new(), BTreeMap::new());
        let (unions, defaults) = (Vec::new(), Vec::new());
        let budget = BASE_BUDGET + BUDGET_PER_UNIT * nodes.size() as isize;
        Self { nodes, site: DefinitionSite::default(), intersections, unions, defaults, unsettled, budget }
    }

    pub(super) fn fault(&self, message: impl Into<String>) -> DefinitionFault {
        self.site.fault(message)
    }

    /// Raises the budget for `units` bytes or nodes of the definition, so that work stays linear in its size.
    #[inline]
    pub(super) fn grant(&mut self, units: usize) {
        self.budget += BUDGET_PER_UNIT * units as isize;
    }

    /// Takes `steps` from the budget, and fails once that is spent.
    #[inline]
    pub(super) fn charge(&mut self, steps: usize) -> Built<()> {
        self.budget -= steps as isize;
        if self.budget < 0 {
            return Err(self.fault("the definition expands to a schema that is too large"));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn add(&mut self, node: Node) -> NodeId {
        self.budget -= 1;
        self.nodes.add(node)
    }

    pub(super) fn adopt(&mut self, schema: &Schema) -> NodeId {
        let start = self.nodes.size();
        let root = self.nodes.adopt(schema.graph(), schema.graph().root());
        self.budget -= (self.nodes.size() - start) as isize;
        root
    }

    /// A copy of a node to change, with the remarks that stay true of a changed node.
    pub(super) fn copy(&mut self, id: NodeId) -> Node {
        self.budget -= weight(&self.nodes[id]) as isize;
        let node = self.nodes[id].clone();
        Node { notes: lasting_notes(&node), ..node }
    }

    /// A node that means what `id` does, to add notes or steps to.
    pub(super) fn extension(&mut self, id: NodeId) -> Node {
        let notes = self.nodes[id].notes.as_deref();
        if !self.is_settled(id) || notes.is_some_and(|it| it.name.is_some() || it.verbatim.is_some()) {
            return Node::reference(id);
        }
        self.budget -= weight(&self.nodes[id]) as isize;
        self.nodes[id].clone()
    }

    /// `id`, and then `steps`.
    pub(super) fn followed_by(&mut self, id: NodeId, steps: impl IntoIterator<Item = Step>) -> NodeId {
        let mut node = self.extension(id);
        node.steps.extend(steps);
        self.add(node)
    }

    /// The language's `|>`. If `first` converts nothing, it is a mistake that `next` takes none of its values.
    pub(super) fn pipe(&mut self, first: NodeId, next: NodeId) -> Built {
        if self.is_dead_pipe(first, next)? {
            return Err(self.fault("no value passes both sides of this pipe"));
        }
        Ok(self.followed_by(first, [Step::Pipe(next)]))
    }

    /// Only small operands are looked at, in a builder of their own, so that the search adds no nodes and little work.
    fn is_dead_pipe(&mut self, first: NodeId, next: NodeId) -> Built<bool> {
        let is_small = |start: NodeId, is_fit: &dyn Fn(NodeId) -> bool| {
            let (mut found, mut at) = (vec![start], 0);
            while let Some(&id) = found.get(at) {
                if !is_fit(id) || found.len() + weight(&self.nodes[id]) > LARGEST_PIPE_CHECKED {
                    return false;
                }
                let children = self.nodes[id].children();
                found.extend(children.into_iter().filter(|child| !found.contains(child)).collect::<Vec<_>>());
                at += 1;
            }
            start != NodeId::NEVER
        };
        if !is_small(first, &|id| self.is_settled(id) && !self.nodes[id].converts())
            || !is_small(next, &|id| self.is_settled(id))
        {
            return Ok(false);
        }
        Ok(matches!(self.snapshot(first)?.overlaps(&self.snapshot(next)?), Ok(false)))
    }

    /// `made`, which was derived from `origin`, with the remarks of `origin`.
    pub(super) fn inherit_notes(&mut self, made: NodeId, origin: NodeId) -> NodeId {
        match lasting_notes(&self.nodes[origin]) {
            Some(notes) if made != NodeId::NEVER && made != origin => {
                let node = Node { notes: Some(notes), ..self.extension(made) };
                self.add(node)
            }
            _ => made,
        }
    }

    /// Notes that `node` must take `default`, which is checked at the end.
    pub(super) fn require_fit(&mut self, node: NodeId, default: Option<&Fill>) {
        if let Some(Fill::Value(value)) = default {
            self.budget -= size(value) as isize;
        }
        self.defaults.extend(default.map(|fill| (self.site, node, fill.clone())));
    }

    #[inline]
    pub(super) fn is_settled(&self, id: NodeId) -> bool {
        self.unsettled.is_empty() || !self.unsettled.contains_key(&id)
    }

    /// A placeholder for a node that is about to be read.
    pub(super) fn placeholder(&mut self) -> NodeId {
        let id = self.add(Node::default());
        self.unsettled.insert(id, Placeholder::Open);
        id
    }

    /// Makes `placeholder` stand for `node`. It keeps any notes that it was given.
    pub(super) fn fill_placeholder(&mut self, site: DefinitionSite, placeholder: NodeId, node: NodeId) {
        if self.is_settled(node) {
            return self.assign(placeholder, node);
        }
        let operation = Box::new(move |_: &mut Self| Ok(node));
        self.unsettled.insert(placeholder, Placeholder::Waiting { site, inputs: vec![node], operation });
    }

    fn assign(&mut self, placeholder: NodeId, node: NodeId) {
        let mut node = self.extension(node);
        if let Some(name) = self.nodes[placeholder].notes.take().and_then(|notes| notes.name) {
            node.notes_mut().name = Some(name);
        }
        self.nodes[placeholder] = node;
        self.unsettled.remove(&placeholder);
    }

    /// Runs `operation` now, or as soon as the top level of each of `inputs` is known.
    #[inline]
    pub(super) fn apply(
        &mut self,
        site: DefinitionSite,
        inputs: &[NodeId],
        operation: impl FnOnce(&mut Self) -> Built + 'static,
    ) -> Built {
        self.site = site;
        self.charge(1)?;
        if inputs.iter().all(|&input| self.is_settled(input)) {
            return operation(self);
        }
        Ok(self.defer(inputs, Box::new(operation)))
    }

    /// [`apply`](Self::apply) for an operation that looks inside its inputs, and settles what it meets.
    pub(super) fn apply_deep(
        &mut self,
        site: DefinitionSite,
        inputs: &[NodeId],
        operation: impl FnOnce(&mut Self) -> Built + 'static,
    ) -> Built {
        self.site = site;
        if self.unsettled.is_empty() || self.reachable(inputs)?.iter().all(|&id| self.is_settled(id)) {
            return operation(self);
        }
        Ok(self.defer(inputs, Box::new(operation)))
    }

    fn defer(&mut self, inputs: &[NodeId], operation: Operation) -> NodeId {
        let id = self.add(Node::default());
        self.unsettled
            .insert(id, Placeholder::Waiting { site: self.site, inputs: inputs.to_vec(), operation });
        id
    }

    /// Works out a placeholder. Every alias must have been read to its end.
    pub(super) fn settle(&mut self, id: NodeId) -> Built<()> {
        let Some(placeholder) = self.unsettled.get_mut(&id) else { return Ok(()) };
        let Placeholder::Waiting { site, inputs, operation } =
            std::mem::replace(placeholder, Placeholder::Open)
        else {
            return Err(self.endless(id));
        };
        let outer = std::mem::replace(&mut self.site, site);
        let node = with_stack(|| {
            for input in inputs {
                self.settle(input)?;
            }
            operation(self)
        })?;
        self.assign(id, node);
        self.site = outer;
        Ok(())
    }

    #[inline]
    pub(super) fn settle_all(&mut self) -> Built<()> {
        while let Some((&id, _)) = self.unsettled.first_key_value() {
            self.settle(id)?;
        }
        Ok(())
    }

    fn endless(&self, id: NodeId) -> DefinitionFault {
        let name = self.nodes[id].notes.as_ref().and_then(|notes| notes.name.as_deref());
        let subject = name.map_or("the definition".into(), super::fault::in_backticks);
        self.fault(format!("{subject} is defined in terms of itself"))
            .hint("recursion must pass through a property or an array element")
    }

    pub(super) fn reachable(&mut self, starts: &[NodeId]) -> Built<Vec<NodeId>> {
        let (mut found, mut seen) = (starts.to_vec(), starts.iter().copied().collect::<HashSet<_>>());
        let mut next = 0;
        while let Some(&id) = found.get(next) {
            found.extend(self.nodes[id].children().into_iter().filter(|&child| seen.insert(child)));
            next += 1;
        }
        self.charge(found.len())?;
        Ok(found)
    }

    /// `id` as a schema of its own, to ask the interpreter about it. A placeholder takes anything.
    pub(super) fn snapshot(&mut self, id: NodeId) -> Built<Schema> {
        let mut builder = Builder::default();
        let originals = self.reachable(&[id])?;
        let copies: HashMap<_, _> =
            originals.iter().map(|&original| (original, builder.add(self.nodes[original].clone()))).collect();
        for &copy in copies.values() {
            builder[copy].map_children(|child| copies[&child]);
        }
        builder.finish(copies[&id]).map(Schema::from).map_err(|error| self.fault(error.to_string()))
    }

    /// The types that a value of `id` can have.
    pub(super) fn kinds(&mut self, id: NodeId) -> Built<Types> {
        self.leaves(id)?.into_iter().try_fold(Types::NONE, |all, leaf| {
            let node = &self.nodes[leaf];
            if node.logic.is_none() {
                let listed =
                    node.values.as_ref().map(|it| it.iter().fold(Types::NONE, |all, it| all | Types::of(it)));
                return Ok(all | (node.types & listed.unwrap_or(Types::ANY)));
            }
            let schema = self.snapshot(leaf)?;
            Ok(all | schema.graph().kinds(schema.graph().root()))
        })
    }

    /// Ends the building, with the checks that need the whole graph.
    #[inline]
    pub(super) fn finish(mut self, root: NodeId) -> Built<Schema> {
        self.settle_all()?;
        let Self { nodes, site, unions, defaults, budget, .. } = self;
        let finish = |nodes: Builder| nodes.finish(root).map_err(|error| site.fault(error.to_string()));
        let mut graph = finish(nodes)?;
        if !unions.is_empty() {
            let spare_budget = (budget / BUDGET_PER_UNIT).max(0).unsigned_abs();
            graph = super::ambiguity::check(&graph, &unions, spare_budget)?.map_or(Ok(graph), finish)?;
        }
        let schema = Schema::from(graph);
        // Inner defaults come first, so that one which doubles at each level is stopped early.
        for (site, node, fill) in defaults {
            let (output, given) = match &fill {
                Fill::Value(value) => (schema.check_node(node, value), size(value)),
                Fill::Factory(host) => (host.refusal_of_default(&schema, node).map_or(Ok(None), Err), 0),
            };
            if output.as_ref().is_err_and(|refusal| refusal.errors()[0].expected == Complaint::NOT_JSON) {
                continue;
            }
            let output = output.map_err(|refusal| {
                let error = &refusal.errors()[0];
                match error.code {
                    crate::Code::Limit => site.fault("the default never ends, or nests too deep"),
                    _ if error.path.is_empty() => site.fault(format!("the default {}", error.problem())),
                    _ => site.fault(format!("the default's {} {}", error.path, error.problem())),
                }
            })?;
            if output.is_some_and(|output| size(&output) > given + LARGEST_DEFAULT) {
                return Err(site.fault(format!("the default grows to more than {LARGEST_DEFAULT} values")));
            }
        }
        Ok(schema)
    }
}

/// About how much copying the node takes.
fn weight(node: &Node) -> usize {
    let values = node.values.as_ref().map_or(0, |values| values.len());
    let members = node.object.as_ref().map_or(0, |rules| rules.properties.len() + rules.key_rules.len());
    let items = node.array.as_ref().map_or(0, |rules| rules.prefix.len() + rules.suffix.len());
    let texts = node.string.as_ref().map_or(0, |rules| rules.patterns.len());
    let branches = node.logic.iter().flat_map(|logic| logic.unions()).map(|union| union.len()).sum::<usize>();
    1 + values + members + items + texts + branches + node.steps.len()
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.values().map(size).sum(),
        _ => 0,
    }
}

/// The notes that still hold once the node's rules have changed.
pub(super) fn lasting_notes(node: &Node) -> Option<Box<Notes>> {
    let mut notes = node.notes.clone()?;
    (notes.name, notes.verbatim) = (None, None);
    // A description would hide from the model which of the new rules it broke.
    if let Some(wording) = notes.wording.as_mut().filter(|it| it.expected == notes.description) {
        wording.expected = None;
    }
    let said = notes.description.is_some() || notes.title.is_some() || notes.wording.is_some();
    (said
        || notes.converter.is_some()
        || notes.default.is_some()
        || !notes.aliases.is_empty()
        || !notes.extra.is_empty())
    .then_some(notes)
}
