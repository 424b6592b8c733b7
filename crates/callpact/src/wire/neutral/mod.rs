//! The neutral form that every target starts from: what a model may send, and nothing else.
//!
//! In the compact form each node is an alias, a bare union, or one set of rules with all its
//! `allOf` parts merged in. What cannot be merged stays beside those rules as written, and open.
//!
//! A job is a list of conjuncts. It is flattened through references and `allOf`. If a union among the
//! conjuncts declares keys, it becomes the outermost node, with the others added to each branch;
//! otherwise the rules are merged, and each member's nodes make a further job. Equal jobs share one
//! node, which is what ends recursion.

mod conditional;
mod conjunct;
mod gap;
mod notes;
mod object;
mod rules;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use conjunct::Conjunct;
pub(super) use gap::Gap;
pub(super) use notes::{absorb, join};

use super::table::Form;
use crate::Schema;
use crate::json::Text;
use crate::schema::{Builder, Fill, Graph, Node, NodeId, Notes, Property, Types, Union, pool_intersections};

/// How many parts and keys merging may handle for each node of the schema, and for any schema.
/// Past that, intersections stay as written.
const WORK_PER_NODE: usize = 64;
const LEAST_WORK: usize = 20_000;
/// How many nodes may be searched for conditional keys, for each node of the schema and for any schema.
/// Past that, a node with conditions stays as written.
const SEARCH_PER_NODE: usize = 256;
const LEAST_SEARCH: usize = 200_000;
/// How many members may be merged from several objects or arrays in any schema. Each two of its nodes allow
/// one more. Recursive intersections can ask for a merger of every subset of their parts, and then none is made.
const LEAST_MERGERS: usize = 8;
/// The most branches that the unions of one node may multiply out to.
const WIDEST_PRODUCT: usize = 64;

/// A schema's neutral form.
pub(super) struct Neutral {
    pub(super) schema: Schema,
    /// The nodes that differ from what `parse` leaves as it is.
    pub(super) gaps: BTreeMap<NodeId, Vec<Gap>>,
}

pub(super) fn neutral(schema: &Schema, form: Form) -> Neutral {
    let stated = with_verbatim(schema);
    let source = match pool_intersections(stated.graph()) {
        std::borrow::Cow::Owned(pooled) => Schema::from(pooled),
        std::borrow::Cow::Borrowed(_) => stated.clone(),
    };
    let mergers = LEAST_MERGERS + source.graph().size() / 2;
    let (graph, gaps) = neutral_graph(&source, form, Mergers::UpTo(mergers))
        .or_else(|| neutral_graph(&source, form, Mergers::None))
        .expect("with no merger there is no limit to pass");
    Neutral { schema: Schema::from(graph).with_limits(schema.limits()), gaps }
}

/// How many more members may be merged from several objects or arrays.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mergers {
    UpTo(usize),
    Exceeded,
    /// Such members stay as written.
    None,
}

/// The nodes of the neutral form with their gaps, unless it needs more than `mergers`.
fn neutral_graph(
    source: &Schema,
    form: Form,
    mergers: Mergers,
) -> Option<(Graph, BTreeMap<NodeId, Vec<Gap>>)> {
    let graph = source.graph();
    let mut neutralizer = Neutralizer {
        source,
        mergers,
        graph,
        form,
        builder: Builder::default(),
        made: HashMap::with_capacity(graph.size()),
        todo: Vec::new(),
        work: LEAST_WORK + WORK_PER_NODE * graph.size(),
        search_work: LEAST_SEARCH + SEARCH_PER_NODE * graph.size(),
        gaps: Vec::new(),
        dropping: OnceCell::new(),
        declaring: HashMap::new(),
    };
    let root = match form {
        Form::Faithful => neutralizer.copy(graph.root(), None),
        Form::Compact | Form::Signature => neutralizer.all_of(&[graph.root()], None),
    };
    let (mut unions, mut gaps) = (Vec::new(), BTreeMap::new());
    while let Some((id, job, key)) = neutralizer.todo.pop() {
        let mut node = match job {
            Job::Copy(original) => neutralizer.copied(original),
            Job::Merge(parts) => neutralizer.merged(&parts),
            Job::AsWritten(parts) => neutralizer.as_written(&parts),
        };
        if neutralizer.mergers == Mergers::Exceeded {
            return None;
        }
        if form != Form::Faithful {
            notes::tidy(&mut node, key.as_deref());
        }
        unions.extend(bare_union(&node).map(|union| union.to_vec()));
        neutralizer.builder[id] = node;
        if !neutralizer.gaps.is_empty() {
            gaps.insert(id, std::mem::take(&mut neutralizer.gaps));
        }
    }
    if form != Form::Faithful {
        for branches in &unions {
            notes::describe_once(&mut neutralizer.builder, branches);
        }
    }
    let graph = neutralizer.builder.finish(root).expect("merging only shortens chains that apply in place");
    Some((graph, gaps))
}

/// `schema`, with the JSON Schema that a node asks to be shown as in place of that node.
fn with_verbatim(schema: &Schema) -> Schema {
    let graph = schema.graph();
    let mut builder = None;
    for id in graph.ids().filter(|&id| graph[id].types.overlaps(Types::JSON)) {
        let verbatim = graph[id].notes.as_ref().and_then(|notes| notes.verbatim.as_ref());
        if let Some(shown) = verbatim.and_then(|json| Schema::from_json_schema(json).ok()) {
            let builder = builder.get_or_insert_with(|| graph.to_builder());
            builder[id] = Node::reference(builder.adopt(shown.graph(), shown.graph().root()));
        }
    }
    builder.and_then(|it| it.finish(graph.root()).ok()).map_or_else(|| schema.clone(), Schema::from)
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Job {
    /// The node with its meaning unchanged.
    Copy(NodeId),
    /// One node for all the parts, with objects closed.
    Merge(Vec<Conjunct>),
    /// The intersection of the parts, with nothing merged.
    AsWritten(Vec<Conjunct>),
}

/// Makes nodes from a list of jobs, so that neither long chains nor cycles use the stack.
struct Neutralizer<'a> {
    source: &'a Schema,
    graph: &'a Graph,
    form: Form,
    builder: Builder,
    made: HashMap<Job, NodeId>,
    /// Nodes to fill in, each with the key that it was first met under.
    todo: Vec<(NodeId, Job, Option<Text>)>,
    work: usize,
    search_work: usize,
    mergers: Mergers,
    /// The gaps of the node that is being made.
    gaps: Vec<Gap>,
    /// The answers of `drops_keys` and `always_declares`.
    dropping: OnceCell<Vec<bool>>,
    declaring: HashMap<NodeId, bool>,
}

impl Neutralizer<'_> {
    fn kinds(&self, id: NodeId) -> Types {
        self.graph.kinds(id) & Types::JSON
    }

    fn start(&mut self, job: Job, key: Option<&str>) -> NodeId {
        *self.made.entry(job).or_insert_with_key(|job| {
            let id = self.builder.add(Node::default());
            self.todo.push((id, job.clone(), key.map(Text::new)));
            id
        })
    }

    fn copy(&mut self, id: NodeId, key: Option<&str>) -> NodeId {
        match id {
            NodeId::ANY => id,
            _ if self.kinds(id) == Types::NONE => NodeId::NEVER,
            _ => self.start(Job::Copy(id), key),
        }
    }

    fn all_of(&mut self, nodes: &[NodeId], key: Option<&str>) -> NodeId {
        self.all_of_beside(nodes, [], key)
    }

    /// The same, leaving room for the keys that `maybe` declare.
    fn all_of_beside(
        &mut self,
        nodes: &[NodeId],
        maybe: impl IntoIterator<Item = Conjunct>,
        key: Option<&str>,
    ) -> NodeId {
        let mut parts: Vec<_> =
            nodes.iter().filter(|&&id| id != NodeId::ANY).map(|&id| Conjunct::Whole(id)).collect();
        parts.extend(maybe);
        parts.dedup();
        if parts.iter().filter(|part| self.is_structured(part.node())).count() < 2 {
            return self.merge(parts, key);
        }
        if self.mergers == Mergers::None && self.shared_kinds(&parts) != Types::NONE {
            return self.start(Job::AsWritten(parts), key);
        }
        let waiting = self.todo.len();
        let merged = self.merge(parts, key);
        if let Mergers::UpTo(left) = self.mergers {
            self.mergers =
                left.checked_sub(self.todo.len() - waiting).map_or(Mergers::Exceeded, Mergers::UpTo);
        }
        merged
    }

    fn merge(&mut self, parts: Vec<Conjunct>, key: Option<&str>) -> NodeId {
        match self.shared_kinds(&parts) {
            _ if parts.is_empty() => NodeId::ANY,
            Types::NONE => NodeId::NEVER,
            _ => self.start(Job::Merge(parts), key),
        }
    }

    fn shared_kinds(&self, parts: &[Conjunct]) -> Types {
        parts
            .iter()
            .filter(|part| part.must_hold())
            .fold(Types::JSON, |all, part| all & self.kinds(part.node()))
    }

    /// A definition's default is told to the model as JSON Schema's is.
    fn property(&mut self, node: NodeId, required: bool, default: Option<&Fill>) -> Property {
        let node = match default {
            Some(Fill::Value(default)) if node != NodeId::NEVER => {
                let notes = Notes { default: Some(default.clone()), ..Notes::default() };
                self.builder.add(Node { notes: Some(Box::new(notes)), ..Node::reference(node) })
            }
            _ => node,
        };
        Property { node, required, default: None }
    }

    fn copied(&mut self, id: NodeId) -> Node {
        let mut node = self.graph[id].clone();
        node.types = json_types(node.types);
        node.map_children(|child| self.copy(child, None));
        let unions = node.logic.iter_mut().flat_map(|logic| logic.any_of.iter_mut().chain(&mut logic.one_of));
        for union in unions {
            union.branches_mut().retain(|&branch| branch != NodeId::NEVER);
        }
        for (_, property) in node.object.iter_mut().flat_map(|rules| rules.properties.iter_mut()) {
            *property = self.property(property.node, property.required, property.default.as_ref());
        }
        if self.form != Form::Faithful {
            for it in node.array.iter_mut().flat_map(|rules| &mut rules.prefix) {
                it.default = None;
            }
            rules::drop_noise(self.graph, self.graph[id].object.as_ref().and_then(|it| it.names), &mut node);
        }
        node
    }

    fn merged(&mut self, parts: &[Conjunct]) -> Node {
        let graph = self.graph;
        if let [Conjunct::Whole(id)] = *parts
            && let Some(target) = graph[id].alias_of()
        {
            return Node { notes: graph[id].notes.clone(), ..Node::reference(self.all_of(&[target], None)) };
        }
        let (flat, notes) = self.flatten(parts);
        let node = if flat.len() > 1 && !self.afford(&flat) {
            self.as_written(parts)
        } else {
            match self.union_to_spread(&flat) {
                Some(union) => self.spread(union, &flat),
                None => self.rules(&flat).unwrap_or_else(|| self.as_written(parts)),
            }
        };
        Node { notes, ..node }
    }

    /// The intersection of `parts` with nothing merged or closed, for when a budget is spent.
    fn as_written(&mut self, parts: &[Conjunct]) -> Node {
        self.leave_open(parts.iter().map(|part| part.node()));
        let mut node = Node::of(json_types(self.shared_kinds(parts)));
        let holding = parts.iter().filter(|part| part.must_hold());
        node.logic_mut().all_of = holding.map(|part| self.copy(part.node(), None)).collect();
        node
    }

    fn afford(&mut self, parts: &[Conjunct]) -> bool {
        let keys =
            |part: &Conjunct| self.graph[part.node()].object.as_ref().map_or(0, |it| it.properties.len());
        let cost: usize = parts.iter().map(|part| 1 + keys(part)).sum();
        self.work = self.work.saturating_sub(cost);
        self.work > 0
    }

    /// `parts` with each whole node taken apart, and the notes of those nodes.
    fn flatten(&mut self, parts: &[Conjunct]) -> (Vec<Conjunct>, Option<Box<Notes>>) {
        let (mut flat, mut notes) = (Vec::new(), None);
        for &part in parts {
            let Conjunct::Whole(whole) = part else {
                flat.push(part);
                continue;
            };
            // Once the work is spent, a chain of intersections is not walked again from each link.
            let joins = self.graph[whole].logic.as_ref().is_some_and(|it| it.conjuncts().next().is_some());
            if joins && self.work == 0 {
                absorb(&mut notes, self.graph[whole].notes.as_deref());
                flat.extend([part, part]);
                continue;
            }
            for id in self.graph.conjuncts(whole) {
                let node = &self.graph[id];
                self.work = self.work.saturating_sub(usize::from(id != whole));
                absorb(&mut notes, node.notes.as_deref());
                let unions = [Conjunct::AnyOf(id), Conjunct::OneOf(id)];
                flat.extend(
                    (!node.types.contains(Types::JSON) || says_more_than_types(node))
                        .then_some(Conjunct::Own(id)),
                );
                flat.extend(unions.into_iter().filter(|union| union.union(self.graph).is_some()));
            }
        }
        if flat.len() > 1 && self.work > 0 {
            let mut seen = HashSet::new();
            flat.retain(|&part| seen.insert(part));
        }
        if let Some(notes) = &mut notes {
            // A name belongs to the node that has it, not to an intersection with that node.
            let own = self.graph[parts[0].node()].notes.as_ref().and_then(|it| it.name.clone());
            notes.name = own.filter(|_| parts.len() == 1);
        }
        (flat, notes)
    }

    /// The union to make the outermost, with the other parts merged into each of its branches.
    ///
    /// A union whose branches only add rules to scalars that are declared beside it stays where it is.
    fn union_to_spread(&mut self, parts: &[Conjunct]) -> Option<Conjunct> {
        let graph = self.graph;
        let mut unions = parts.iter().filter_map(|&part| Some((part, part.union(graph)?))).peekable();
        unions.peek()?;
        let own = parts.iter().filter(|part| matches!(part, Conjunct::Own(_)));
        let objects = own.filter_map(|part| graph[part.node()].object.as_deref());
        let declared: HashSet<_> = objects.flat_map(|rules| rules.properties.keys()).collect();
        let mut adding = unions.filter(|(_, union)| declared.is_empty() || self.adds_keys(union, &declared));
        let (first, union) = adding.next()?;
        let product = adding.fold(union.len(), |product, (_, union)| product.saturating_mul(union.len()));
        (product == union.len() || product <= WIDEST_PRODUCT).then_some(first)
    }

    /// `A & (B | C)` as `(A & B) | (A & C)`.
    fn spread(&mut self, part: Conjunct, parts: &[Conjunct]) -> Node {
        let graph = self.graph;
        let Some(union) = part.union(graph) else { return Node::default() };
        let mut branches = Vec::with_capacity(union.len());
        for &branch in union.iter() {
            // A branch to which nothing is added stays the node that its other uses share.
            let adds = |other: &Conjunct| match *other {
                Conjunct::Own(id) => {
                    says_more_than_types(&graph[id]) || !graph[id].types.contains(self.kinds(branch))
                }
                other => other != part,
            };
            let joined = parts.iter().copied().filter(adds).chain([Conjunct::Whole(branch)]).collect();
            branches.extend(Some(self.merge(joined, None)).filter(|&made| made != NodeId::NEVER));
        }
        self.gaps.extend(self.union_gap(part, union, parts));
        match branches[..] {
            [] => Node::of(Types::NONE),
            [only] => Node::reference(only),
            _ if matches!(part, Conjunct::AnyOf(_)) || union.is_disjoint(graph, self.shared_kinds(parts)) => {
                Node::any_of(branches)
            }
            _ => {
                let mut node = Node::default();
                node.logic_mut().one_of = Some(branches.into());
                node
            }
        }
    }
}

/// Every JSON type counts as every type, so that no `type` is written for it.
fn json_types(types: Types) -> Types {
    if types.contains(Types::JSON) { Types::ANY } else { types & Types::JSON }
}

fn says_more_than_types(node: &Node) -> bool {
    node.has_rules()
        || !node.steps.is_empty()
        || node.logic.as_ref().is_some_and(|logic| logic.not.is_some() || logic.condition.is_some())
}

/// The branches, if `node` is a union and nothing else.
pub(super) fn bare_union(node: &Node) -> Option<&Union> {
    let logic = node.logic.as_deref()?;
    let alone = node.types == Types::ANY && !says_more_than_types(node) && logic.conjuncts().next().is_none();
    logic.unions().next().filter(|_| alone && logic.unions().count() == 1)
}
