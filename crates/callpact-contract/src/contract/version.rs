//! One version of a contract, and the forms of its schema.

use std::collections::HashMap;
use std::sync::OnceLock;

use callpact::schema::sides::Conversions;
use callpact::schema::{Builder, Graph, Node, NodeId, Property, Step, Tests, Types, Undeclared, with_stack};
use callpact::wire::{Target, Wire};
use callpact::{Schema, Value};
use callpact_analysis::diff::as_parsed;

use super::analysed::Analysed;
use super::keyless::keyless;
use super::premise::NodeDigests;
use super::settled::with_output_formats;
use super::{Hole, Pointer, Route};

/// One version of a contract.
#[derive(Debug)]
pub struct Version {
    pub(super) number: u32,
    pub(super) prompt: Option<String>,
    schema: Schema,
    stamped: Schema,
    /// Its wire forms, in the order of [`Target::ALL`].
    wires: [OnceLock<Wire>; Target::ALL.len()],
    /// What the version key holds: the number, or its digits where the schema wants a string.
    pub(crate) stamp: Option<Value>,
    /// Whether the schema itself declares the version key.
    pub(crate) declares_stamp: bool,
    /// For values that `parse` has given: those have passed any conversion to another type.
    pub(crate) stored: Schema,
    /// `stored`, with no room for keys that `parse` would have dropped.
    pub(crate) exact: Schema,
    /// What the prover sees in place of `schema`, if that is another.
    pub(super) analysed: Option<Analysed>,
    /// Whether `stored` converts or calls back anywhere, which must not happen to a mask.
    pub(super) has_steps: bool,
    pub(super) masked: OnceLock<Schema>,
    pub(super) digests: NodeDigests,
    pub(super) sensitive: Vec<Pointer>,
    /// How values come from the version before, and go back there.
    pub(crate) migration: Option<Migration>,
}

/// The two ways between a version and the one before.
#[derive(Debug)]
pub(crate) struct Migration {
    pub(crate) up: Route,
    pub(crate) down: Route,
    /// What is still to be decided. While there is any, no value takes either route.
    pub(crate) holes: Vec<Hole>,
    /// The version's `migrate` as it is written.
    pub(crate) written_up: Value,
    /// The version's `back` as it is written. It is null where `down` was worked out from `up`.
    pub(crate) written_down: Value,
    /// The names of what the author accepts without a proof.
    pub(crate) accepted: Vec<String>,
    /// Whether results that do not fit the version are declared to go to review.
    pub(crate) reviewed: bool,
}

/// The limit on a draft's steps times the size of its schemas, since each step has its own copy of a schema.
const MOST_COPIED_PARTS: usize = 1_000_000;

impl Version {
    /// The most steps that are drafted between this version and `other`. A stored contract may have more.
    pub(crate) fn most_steps_to(&self, other: &Self) -> usize {
        let parts = |version: &Self| {
            let graph = version.schema().graph();
            let keys = graph.ids().filter_map(|id| Some(graph[id].object.as_ref()?.properties.len()));
            graph.size() + keys.sum::<usize>()
        };
        // Steps can add keys, so that even a small schema may grow as large as their number.
        MOST_COPIED_PARTS / parts(self).max(parts(other)).max(MOST_COPIED_PARTS.isqrt())
    }

    pub(super) fn new(number: u32, prompt: Option<String>, schema: Schema, key: Option<&str>) -> Self {
        let stored = after_conversions(&schema, Done::ToOtherTypes);
        let declared = key.map_or(Vec::new(), |key| declarations(schema.graph(), key));
        let takes = |stamp: &Value| declared.iter().all(|&node| schema.node_allows(node, stamp));
        let stamp = [number.into(), number.to_string().into()].into_iter().find(takes);
        Self {
            number,
            prompt,
            stamped: key.map_or_else(|| schema.clone(), |key| with_key(&schema, key, number)),
            wires: Default::default(),
            stamp,
            declares_stamp: !declared.is_empty(),
            exact: as_parsed(&stored),
            has_steps: stored.graph().converts()
                || stored.graph().ids().any(|id| !stored.graph()[id].steps.is_empty()),
            stored,
            schema,
            analysed: None,
            masked: OnceLock::new(),
            digests: OnceLock::new(),
            sensitive: Vec::new(),
            migration: None,
        }
    }

    /// Its number.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The label of the prompt that asks for it.
    pub fn prompt(&self) -> Option<&str> {
        self.prompt.as_deref()
    }

    /// Its schema as written: what the model is asked for.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Its schema, with the contract's version key as an optional key that holds this version's number.
    pub fn stamped_schema(&self) -> &Schema {
        &self.stamped
    }

    /// Its schema in `target`'s form, which is made on first use.
    pub fn wire(&self, target: Target) -> &Wire {
        let position = Target::ALL.iter().position(|&known| known == target);
        self.wires[position.expect("`ALL` has every target")].get_or_init(|| self.schema.wire(target))
    }

    /// A schema that holds every value of this version as the first step meets it: checked, with its
    /// defaults filled and no version key.
    pub(crate) fn values(&self, key: Option<&str>) -> Schema {
        let outputs = after_conversions(&self.schema, Done::All);
        let outputs = as_parsed(&with_output_formats(&outputs, &self.schema));
        let filled = outputs.map_nodes(|id, builder| {
            let node = &mut builder[id];
            node.steps.retain(|step| matches!(step, Step::Pipe(_)));
            for (_, property) in node.object.iter_mut().flat_map(|rules| rules.properties.iter_mut()) {
                property.required |= property.default.take().is_some();
            }
        });
        self.without_key(&filled, key)
    }

    /// `schema`, which is a form of this version's, for values that lack the version key.
    pub(crate) fn without_key(&self, schema: &Schema, key: Option<&str>) -> Schema {
        match key.zip(self.stamp.as_ref()) {
            Some((key, stamp)) if self.declares_stamp => keyless(schema, key, stamp),
            _ => schema.clone(),
        }
    }
}

pub(super) fn finished(builder: Builder, root: NodeId, original: &Schema) -> Schema {
    let graph = builder.finish(root).expect("the rewrite adds no loop to a schema that has none");
    Schema::from(graph).with_limits(original.limits())
}

/// Which conversions of a schema are taken as done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Done {
    All,
    /// One that keeps the type, such as trimming, can simply run again.
    ToOtherTypes,
}

/// A schema that holds all that `schema` gives. Unlike [`Schema::output_side`] it keeps each node's
/// id and never fails, since a node that converts keeps only what follows its last conversion.
pub(super) fn after_conversions(schema: &Schema, done: Done) -> Schema {
    let graph = schema.graph();
    if !graph.converts() {
        return schema.clone();
    }
    let conversions = Conversions::of(graph);
    schema.map_nodes(|id, builder| {
        let steps = &graph[id].steps;
        let last = steps.iter().enumerate().rev().find_map(|(position, step)| match step {
            _ if !conversions.step_converts(step) => None,
            Step::Convert(morph) if done == Done::ToOtherTypes && graph.kinds(id) == morph.output => None,
            Step::Convert(morph) => Some((position + 1, morph.output)),
            Step::Host(_) => Some((position + 1, Types::ANY)),
            Step::Pipe(_) => Some((position, Types::ANY)),
        });
        let Some((rest, types)) = last else { return };
        let mut node = Node { notes: graph[id].notes.clone(), ..Node::of(types) };
        for step in &steps[rest..] {
            match step {
                Step::Pipe(next) => node.logic_mut().all_of.push(*next),
                other => node.steps.push(other.clone()),
            }
        }
        builder[id] = node;
    })
}

/// The nodes that `graph` has for `key` of the whole value.
fn declarations(graph: &Graph, key: &str) -> Vec<NodeId> {
    let parts = graph.in_place(&[graph.root()], Tests::Skip);
    parts.iter().filter_map(|&id| Some(graph[id].object.as_ref()?.properties.get(key)?.node)).collect()
}

fn with_key(schema: &Schema, key: &str, number: u32) -> Schema {
    at_top(schema, &|node, builder| {
        let Some(rules) = node.object.as_mut().filter(|rules| !rules.properties.contains_key(key)) else {
            return;
        };
        if rules.properties.is_empty() && rules.undeclared == Undeclared::Unstated {
            // With a declared key it would no longer be a map, and `parse` would drop the others.
            return;
        }
        rules.properties.insert(key, Property::optional(builder.add(Node::literals(vec![number.into()]))));
    })
}

/// `schema` with `edit` run on copies of the nodes for the whole value, which may recur deeper down.
fn at_top(schema: &Schema, edit: &dyn Fn(&mut Node, &mut Builder)) -> Schema {
    type Copies = HashMap<NodeId, NodeId>;
    fn copy(
        id: NodeId,
        builder: &mut Builder,
        copies: &mut Copies,
        edit: &dyn Fn(&mut Node, &mut Builder),
    ) -> NodeId {
        if let Some(&known) = copies.get(&id) {
            return known;
        }
        let mut node = builder[id].clone();
        if let Some(logic) = &mut node.logic {
            let unions =
                logic.any_of.iter_mut().chain(&mut logic.one_of).flat_map(|union| union.branches_mut());
            let outcomes = logic.condition.iter_mut().flat_map(|it| [&mut it.then, &mut it.otherwise]);
            for part in logic.reference.iter_mut().chain(&mut logic.all_of).chain(unions).chain(outcomes) {
                *part = with_stack(|| copy(*part, builder, copies, edit));
            }
        }
        edit(&mut node, builder);
        *copies.entry(id).or_insert(builder.add(node))
    }
    let mut builder = schema.graph().to_builder();
    let mut copies = Copies::from([(NodeId::ANY, NodeId::ANY), (NodeId::NEVER, NodeId::NEVER)]);
    let root = copy(schema.graph().root(), &mut builder, &mut copies, edit);
    finished(builder, root, schema)
}
