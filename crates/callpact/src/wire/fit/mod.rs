//! From the neutral form to the nodes that one target accepts, by its table.

mod clash;
mod cuts;
mod descriptions;
mod grammar;
mod header;
mod object;
mod possible;
mod root;
mod rules;

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use possible::{EACH_TYPE, PossibleTypes};
pub(super) use root::SchemaUse;

use super::codec::{Coding, Encoding, WireBuilder};
use super::neutral::{Gap, Neutral, bare_union};
use super::table::{AnyValue, Table};
use super::{Loss, LossKind};
use crate::Schema;
use crate::json::{DEFAULT_DEPTH, Path, Segment, Text, Value};
use crate::schema::{Graph, Node, NodeId, Types, with_stack};

/// The step in a loss's path that stands for every item or entry.
const EVERY: &str = "*";

/// A schema's nodes for one target.
pub(super) struct Fitted {
    pub(super) builder: WireBuilder,
    pub(super) root: NodeId,
    pub(super) losses: Vec<Loss>,
    /// Why a provider could not enforce the result.
    pub(super) impossible: Option<String>,
}

pub(super) fn fit(neutral: &Neutral, table: &Table, schema_use: SchemaUse) -> Fitted {
    let graph = neutral.schema.graph();
    let table = &table.for_schema(graph);
    let mut fitting = Fitting {
        table,
        neutral: &neutral.schema,
        gaps: neutral.gaps.clone(),
        graph,
        possible: table.keywords.and_then(|_| PossibleTypes::new(&neutral.schema)),
        builder: WireBuilder::new(),
        made: HashMap::with_capacity(graph.size()),
        cuts: cuts::cuts(graph, table),
        defaulted_tags: if table.fallback.is_some() { object::defaulted_tags(graph) } else { HashMap::new() },
        no_arguments: None,
        keys: None,
        path: Path::root(),
        losses: Vec::new(),
        impossible: None,
    };
    let root = fitting.root(schema_use);
    fitting.wrap_clashing_branches();
    // The rest lie inside JSON text or a description, where a place has no path of its own.
    for gap in std::mem::take(&mut fitting.gaps).into_values().flatten() {
        if gap == Gap::MixedBranches {
            fitting.report(gap);
        }
    }
    let mut seen = HashSet::new();
    fitting.losses.retain(|loss| seen.insert((loss.path.clone(), loss.keyword.clone(), loss.how.clone())));
    Fitted { builder: fitting.builder, root, losses: fitting.losses, impossible: fitting.impossible }
}

struct Fitting<'a> {
    table: &'a Table,
    neutral: &'a Schema,
    /// The gaps of the neutral form that are still to be reported.
    gaps: BTreeMap<NodeId, Vec<Gap>>,
    graph: &'a Graph,
    /// What leaves out the parts that nothing satisfies, for a target that cannot say them.
    possible: Option<PossibleTypes<'a>>,
    builder: WireBuilder,
    made: HashMap<(NodeId, Types, Carried), NodeId>,
    /// The references, from and to, that the target cannot follow.
    cuts: HashSet<(NodeId, NodeId)>,
    /// The keys that a strict form requires although they have a default, by their object.
    defaulted_tags: HashMap<NodeId, Text>,
    /// The root, where it is an object that declares no key and means none.
    no_arguments: Option<NodeId>,
    /// Every key that the schema declares, once one has to be made up.
    keys: Option<HashSet<Text>>,
    path: Path,
    losses: Vec<Loss>,
    impossible: Option<String>,
}

/// Which of the wire nodes for one neutral node is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Carried {
    /// The one that has its notes.
    Whole,
    /// The one for a single type, without notes.
    Branch,
    /// JSON text.
    Text,
}

impl Fitting<'_> {
    fn lose(&mut self, keyword: &str, kind: LossKind, how: &str) {
        // No value is deeper, and a long chain of references would make the paths quadratic.
        let path = self.path.iter().take(DEFAULT_DEPTH).cloned().collect();
        self.losses.push(Loss::new(path, keyword, kind, how));
    }

    fn report(&mut self, gap: Gap) {
        // A target with few keywords has no `oneOf` at all, which is a loss of its own.
        if gap != Gap::OverlappingBranches || self.table.keywords.is_none() {
            let (keyword, kind, how) = gap.loss();
            self.lose(keyword, kind, how);
        }
    }

    fn under<T>(&mut self, step: impl Into<Segment>, work: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step);
        let result = work(self);
        self.path.pop();
        result
    }

    /// `stem`, or a variant of it, that no object of the schema has as a key.
    fn made_up_key(&mut self, stem: &str) -> Text {
        let graph = self.graph;
        let keys = self.keys.get_or_insert_with(|| {
            let objects = graph.ids().filter_map(|id| graph[id].object.as_deref());
            objects.flat_map(|rules| rules.properties.keys()).map(Text::new).collect()
        });
        super::names::unused(stem, |name| keys.contains(name))
    }

    /// The node under `key`, made by `make` the first time. Cycles end at the node under way.
    fn once(
        &mut self,
        key: (NodeId, Types, Carried),
        make: impl FnOnce(&mut Self, NodeId) -> Node,
    ) -> NodeId {
        if let Some(&made) = self.made.get(&key) {
            return made;
        }
        let wire = self.builder.add(Node::default(), Coding::new(Encoding::Same, key.0, key.1));
        self.made.insert(key, wire);
        self.builder.nodes[wire] = with_stack(|| make(self, wire));
        wire
    }

    fn coding(&mut self, wire: NodeId) -> &mut Coding {
        &mut self.builder.codings[wire.index()]
    }

    /// The types that a value of `id` can have.
    fn kinds(&mut self, id: NodeId) -> Types {
        match &mut self.possible {
            Some(possible) => possible.of(id),
            None => self.graph.kinds(id) & Types::JSON,
        }
    }

    /// The wire node for those values of `child`, a part of `parent`, that have one of `types`.
    fn child(&mut self, parent: NodeId, child: NodeId, types: Types) -> NodeId {
        if !self.cuts.contains(&(parent, child)) {
            return self.node(child, types);
        }
        match self.kinds(child) & types {
            Types::NONE => NodeId::NEVER,
            types => self.once((child, types, Carried::Text), |this, wire| {
                this.lose(
                    "$ref",
                    LossKind::Encoded,
                    "the target cannot refer to this part again, so it is sent as JSON text",
                );
                this.text(child, wire)
            }),
        }
    }

    /// The wire node for those values of `id` that have one of `types`.
    fn node(&mut self, id: NodeId, types: Types) -> NodeId {
        let types = self.kinds(id) & types;
        if types == Types::NONE {
            return NodeId::NEVER;
        }
        if id == NodeId::ANY && types == Types::JSON && self.table.any_value != AnyValue::JsonText {
            return id;
        }
        self.once((id, types, Carried::Whole), |this, wire| {
            for gap in this.gaps.remove(&id).into_iter().flatten() {
                this.report(gap);
            }
            if !this.graph[id].steps.is_empty() {
                this.lose(
                    "predicate",
                    LossKind::Unsaid,
                    "a check or conversion in code, which only runs locally",
                );
            }
            if this.table.keywords.is_none() {
                this.kept(id, types)
            } else {
                this.restricted(id, types, wire)
            }
        })
    }

    /// The node as it is, for a target that knows every keyword.
    fn kept(&mut self, id: NodeId, types: Types) -> Node {
        if let Some(target) = self.graph[id].alias_of() {
            return Node { notes: self.graph[id].notes.clone(), ..Node::reference(self.node(target, types)) };
        }
        let mut node = Node { steps: Vec::new(), ..self.graph[id].clone() };
        if types != self.graph.kinds(id) & Types::JSON {
            node.types = types;
        }
        if node.array.as_ref().is_some_and(|rules| !rules.suffix.is_empty()) {
            self.lose("items", LossKind::Unsaid, "JSON Schema cannot fix the last items of an array");
        }
        let has_unevaluated = node.array.as_ref().is_some_and(|rules| rules.unevaluated.is_some());
        if has_unevaluated && self.table.arrays_need_items && !node.in_place().is_empty() {
            self.lose(
                "unevaluatedItems",
                LossKind::Unsaid,
                "the target needs `items`, which evaluates every item",
            );
        }
        // This order gives each loss its place; the mapping below then finds these nodes made.
        let graph = self.graph;
        for (key, property) in graph[id].object.iter().flat_map(|rules| rules.properties.iter()) {
            self.under(key, |this| this.node(property.node, Types::JSON));
        }
        for rest in graph[id].array.iter().filter_map(|rules| rules.rest) {
            self.under(EVERY, |this| this.node(rest, Types::JSON));
        }
        node.map_children(|child| self.node(child, Types::JSON));
        node
    }

    /// The node for a target that knows only some keywords.
    fn restricted(&mut self, id: NodeId, types: Types, wire: NodeId) -> Node {
        let source = &self.graph[id];
        let mut node = if let Some(target) = source.alias_of() {
            Node::reference(self.child(id, target, types))
        } else if let Some(union) = bare_union(source) {
            let branches = union.iter().map(|&branch| self.child(id, branch, types)).collect();
            let mut node = union_of(branches);
            if source.logic.as_ref().is_some_and(|logic| logic.one_of.is_some()) {
                self.lose(
                    "oneOf",
                    LossKind::Described,
                    "sent as anyOf; that only one branch fits is checked locally",
                );
                descriptions::remark(&mut node, "Must match exactly one of the alternatives.");
            }
            node
        } else if self.table.any_value == AnyValue::JsonText {
            self.typed(id, types, wire)
        } else if self.table.any_value.needs_type_beside_rules()
            && (types != Types::JSON || source.has_rules())
        {
            self.one_branch_for_each_type(id, types, wire)
        } else {
            self.rules(id, types, wire)
        };
        self.add_notes(id, wire, &mut node);
        node
    }

    /// The node for a target at which every schema names one type.
    fn typed(&mut self, id: NodeId, mut types: Types, wire: NodeId) -> Node {
        let source = &self.graph[id];
        if source.types == Types::ANY && source.values.is_none() && (types | Types::NULL) == Types::JSON {
            let implied = implied_types(source);
            if implied == Types::NONE {
                self.lose(
                    "type",
                    LossKind::Encoded,
                    "the target has no schema for any value, so it is sent as JSON text",
                );
                return self.text(id, wire);
            }
            self.lose(
                "type",
                LossKind::Narrowed,
                "the target needs a type, so only those that have rules are offered",
            );
            types = implied;
            self.coding(wire).takes = types;
        }
        self.one_branch_for_each_type(id, types, wire)
    }

    fn one_branch_for_each_type(&mut self, id: NodeId, types: Types, wire: NodeId) -> Node {
        let each: Vec<_> =
            EACH_TYPE.into_iter().map(|kind| kind & types).filter(|&it| it != Types::NONE).collect();
        if let [only] = each[..] {
            return self.rules(id, only, wire);
        }
        let branch =
            |types| self.once((id, types, Carried::Branch), |this, wire| this.rules(id, types, wire));
        union_of(each.into_iter().map(branch).collect())
    }

    /// A string that holds a value of `id` as JSON.
    fn text(&mut self, id: NodeId, wire: NodeId) -> Node {
        self.coding(wire).encoding = Encoding::Text;
        let mut node = Node::of(Types::STRING);
        let source = &self.graph[self.graph.resolve(id)];
        if source.types == Types::ANY && !source.has_rules() && source.logic.is_none() {
            descriptions::remark(
                &mut node,
                "Any JSON value, written as JSON text; a string needs its quotes.",
            );
        } else {
            descriptions::remark(
                &mut node,
                &format!("JSON text that matches {}", descriptions::excerpt(self.graph, id)),
            );
        }
        node
    }

    /// The node for a place that must have a schema, where no value is valid.
    fn or_impossible(&mut self, wire: NodeId) -> NodeId {
        if wire != NodeId::NEVER || self.table.keywords.is_none() {
            return wire;
        }
        let place = if self.path.is_empty() { "the schema".into() } else { self.path.to_string() };
        self.impossible.get_or_insert_with(|| format!("no JSON value satisfies {place}"));
        self.lose("not", LossKind::Described, "no JSON value is valid here");
        self.placeholder()
    }

    /// A node that stands where a schema is needed and no value is.
    fn placeholder(&mut self) -> NodeId {
        let mut node = Node::of(Types::STRING);
        descriptions::remark(&mut node, "No value is valid.");
        self.builder.add(node, Coding::new(Encoding::Same, NodeId::NEVER, Types::NONE))
    }

    fn allows_null(&self, id: NodeId) -> bool {
        self.graph.kinds(id).overlaps(Types::NULL) && self.neutral.node_allows(id, &Value::Null)
    }
}

fn union_of(mut branches: Vec<NodeId>) -> Node {
    branches.retain(|&branch| branch != NodeId::NEVER);
    match branches[..] {
        [] => Node::reference(NodeId::NEVER),
        [only] => Node::reference(only),
        _ => Node::any_of(branches),
    }
}

/// The types that a node has rules for.
fn implied_types(node: &Node) -> Types {
    let ruled = [
        (node.string.is_some(), Types::STRING),
        (node.number.is_some(), Types::NUMBER),
        (node.array.is_some(), Types::ARRAY),
        (node.object.is_some(), Types::OBJECT),
    ];
    ruled.into_iter().filter(|it| it.0).fold(Types::NONE, |all, it| all | it.1)
}
