//! The input or the output of a schema, as a graph that converts nothing.
//!
//! Only callbacks stay among its steps, for the fallback to be asked about.

use std::collections::HashMap;

use super::Io;
use super::paths::error_at;
use super::plan::verbatim;
use crate::check::Run;
use crate::json::Value;
use crate::schema::sides::Conversions;
use crate::schema::{
    Builder, Count, Graph, KeyRule, Logic, Node, NodeId, ObjectRules, Step, Types, Undeclared,
};
use crate::{Limits, SchemaError};

pub(super) fn side(graph: &Graph, io: Io) -> Result<Graph, SchemaError> {
    let converts = Conversions::of(graph);
    let mut builder = graph.to_builder();
    for id in graph.ids().filter(|&id| id > NodeId::NEVER) {
        if verbatim(&graph[id]).is_some() {
            builder[id] = Node { notes: graph[id].notes.clone(), ..Node::default() };
        } else if !graph[id].steps.is_empty() {
            keep_input_steps(&mut builder[id], &converts);
        }
    }
    let mut root = graph.root();
    if io == Io::Output {
        let mut outputs = Outputs { graph, converts, builder, copies: HashMap::new(), open: Vec::new() };
        root = outputs.of(root);
        while let Some((id, copy)) = outputs.open.pop() {
            outputs.builder[copy] = outputs.node(id)?;
        }
        builder = outputs.builder;
    }
    super::finish(builder, root)
}

/// Makes the pipes that see the input further constraints on it, and keeps the callbacks that only check.
fn keep_input_steps(node: &mut Node, converts: &Conversions) {
    let later = converts.keep_input_steps(node);
    for next in node.steps.iter().filter_map(Step::piped).collect::<Vec<_>>() {
        node.logic_mut().all_of.push(next);
    }
    node.steps.extend(later);
    node.steps.retain(|step| matches!(step, Step::Host(host) if !host.converts()));
}

struct Outputs<'g> {
    graph: &'g Graph,
    converts: Conversions,
    builder: Builder,
    copies: HashMap<NodeId, NodeId>,
    /// Converting nodes whose copy is still to be filled in.
    open: Vec<(NodeId, NodeId)>,
}

impl Outputs<'_> {
    fn converts(&self, id: NodeId) -> bool {
        self.converts.node_converts(id)
    }

    fn of(&mut self, id: NodeId) -> NodeId {
        if !self.converts(id) {
            return id;
        }
        *self.copies.entry(id).or_insert_with(|| {
            let copy = self.builder.add(Node::default());
            self.open.push((id, copy));
            copy
        })
    }

    fn unwritable(&self, id: NodeId) -> SchemaError {
        let message = "the output cannot be written, as overlapping parts of the schema convert this value";
        error_at(self.graph, id, message, "pipe it into a schema that describes the result")
    }

    fn node(&mut self, id: NodeId) -> Result<Node, SchemaError> {
        let original = &self.graph[id];
        // The last conversion decides; what follows it only narrows.
        let last = original.steps.iter().rposition(|step| self.converts.step_converts(step));
        let later = &original.steps[last.map_or(0, |last| last + 1)..];
        let piped = later.iter().any(|step| matches!(step, Step::Pipe(_)));
        let mut node = match last.map(|last| &original.steps[last]) {
            Some(Step::Convert(morph)) => Node::of(morph.output),
            Some(Step::Pipe(next)) => Node::reference(self.of(*next)),
            Some(Step::Host(_)) if piped => Node::default(),
            Some(host) => Node { steps: vec![host.clone()], ..Node::default() },
            None => self.rules(id).or_else(|error| if piped { Ok(Node::default()) } else { Err(error) })?,
        };
        for step in later {
            match step {
                Step::Pipe(next) => node.logic_mut().all_of.push(*next),
                _ => node.steps.push(step.clone()),
            }
        }
        node.notes = original.notes.clone();
        if let Some(notes) = &mut node.notes {
            // These speak of the input.
            (notes.default, notes.verbatim) = (None, None);
            notes.extra.retain(|key, _| !matches!(key, "examples" | "format"));
        }
        Ok(node)
    }

    /// The output of a node's rules, before its steps.
    fn rules(&mut self, id: NodeId) -> Result<Node, SchemaError> {
        let original = &self.graph[id];
        let mut node = Node { steps: Vec::new(), values: None, ..original.clone() };
        let logic = node.logic.take().map_or_else(Logic::default, |logic| *logic);
        let condition = logic.condition.iter().flat_map(|it| [it.then, it.otherwise]);
        let dependents = node.object.iter().flat_map(|rules| &rules.dependent_schemas).map(|(_, node)| *node);
        if condition.chain(dependents).any(|part| self.converts(part)) {
            return Err(self.unwritable(id));
        }
        // Converted branches may overlap, so that `oneOf` becomes `anyOf`.
        let unions = logic.unions().map(|union| union.to_vec());
        let parts: Vec<Vec<NodeId>> = logic.conjuncts().map(|part| vec![part]).chain(unions).collect();
        let converting = parts.iter().rposition(|part| part.iter().any(|&branch| self.converts(branch)));
        let alone = parts.len() + usize::from(node.object.is_some() || node.array.is_some()) <= 1;
        let kept = match converting {
            _ if self.has_separate_keys(id) => &parts[..],
            Some(last) if alone || !self.graph.kinds(id).overlaps(Types::CONTAINER) => {
                node = Node::default();
                &parts[last..=last]
            }
            // Only its own rules convert. What the other parts say of the input may no longer hold.
            None => &[],
            Some(_) => return Err(self.unwritable(id)),
        };
        self.items(&mut node);
        if let Some(rules) = &mut node.object {
            self.members(id, rules)?;
        }
        for part in kept {
            let branches: Vec<_> = part.iter().map(|&branch| self.of(branch)).collect();
            let part =
                if let [only] = branches[..] { only } else { self.builder.add(Node::any_of(branches)) };
            node.logic_mut().all_of.push(part);
        }
        Ok(node)
    }

    /// Whether the node is an intersection of plain objects in which a converted key belongs to one alone.
    fn has_separate_keys(&self, id: NodeId) -> bool {
        let mut owners = HashMap::new();
        self.graph.kinds(id) == Types::OBJECT
            && self.graph.conjuncts(id).into_iter().all(|part| {
                let node = &self.graph[part];
                let is_plain = |rules: &ObjectRules| {
                    rules.key_rules.is_empty()
                        && matches!(rules.undeclared, Undeclared::Unstated | Undeclared::Keep)
                };
                let mut properties = node.object.iter().flat_map(|rules| rules.properties.iter());
                (part == id || !node.steps.iter().any(|step| self.converts.step_converts(step)))
                    && node.logic.as_ref().is_none_or(|logic| logic.unions().next().is_none())
                    && node.object.as_deref().is_none_or(is_plain)
                    && properties.all(|(key, property)| {
                        let converts = self.converts(property.node);
                        let earlier = owners.insert(key, (property.node, converts));
                        earlier.is_none_or(|(other, did)| other == property.node || !did && !converts)
                    })
            })
    }

    fn items(&mut self, node: &mut Node) {
        let Some(rules) = node.array.as_deref_mut() else { return };
        (rules.unique, rules.contains, rules.unevaluated) = (false, None, None);
        for (index, element) in rules.prefix.iter_mut().enumerate() {
            element.node = self.of(element.node);
            if element.default.take().is_some() && rules.length.min == index as u64 {
                rules.length.min += 1;
            }
        }
        for item in rules.rest.iter_mut().chain(&mut rules.suffix) {
            *item = self.of(*item);
        }
    }

    fn members(&mut self, id: NodeId, rules: &mut ObjectRules) -> Result<(), SchemaError> {
        for (key, property) in rules.properties.iter() {
            let clashes = |rule: &KeyRule| {
                rule.value != property.node
                    && rule.value != NodeId::ANY
                    && (self.converts(rule.value) || self.converts(property.node))
                    && Run::new(self.graph, Limits::default()).verdict(rule.key, &Value::from(key)).is_some()
            };
            if rules.key_rules.iter().any(clashes) {
                return Err(self.unwritable(id));
            }
        }
        for (_, property) in rules.properties.iter_mut() {
            property.node = self.of(property.node);
            property.required |= property.default.take().is_some();
        }
        for rule in &mut rules.key_rules {
            rule.value = self.of(rule.value);
        }
        rules.undeclared = match rules.undeclared {
            Undeclared::Strip => {
                rules.also_required.clear();
                Undeclared::Closed
            }
            Undeclared::Match(value) => Undeclared::Match(self.of(value)),
            other => other,
        };
        (rules.size, rules.names, rules.unevaluated) = (Count::ANY, None, None);
        rules.dependent_required.clear();
        rules.dependent_schemas.clear();
        Ok(())
    }
}
