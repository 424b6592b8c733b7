//! Which nodes go under `$defs`, and under what names.

use std::collections::{HashMap, HashSet};

use super::paths::{NodePaths, error_at};
use super::{Cycles, Export, Reused, keywords};
use crate::SchemaError;
use crate::json::{Path, Segment, Value};
use crate::schema::{Graph, Node, NodeId, with_stack};

/// A shared part with no name is copied up to about this many bytes.
const SMALL: usize = 512;
/// About how many bytes the copies of [`Reused::Inline`] may add.
const MOST_COPIED: usize = 32 << 20;
/// A taller part goes under `$defs`, so that the document stays within any reader's nesting limit.
const TALLEST: usize = 40;
/// How far from a nameless part a key is looked for, to name it after.
const NAME_DISTANCE: usize = 8;

pub(super) struct DefsPlan {
    /// The nodes under `$defs`, in the order of their first use.
    pub(super) defined: Vec<NodeId>,
    pub(super) names: HashMap<NodeId, String>,
}

#[derive(Clone, Default)]
struct NodeFacts {
    children: Vec<NodeId>,
    uses: usize,
    /// About how many bytes it takes: alone at first, then with the children that are written in place.
    size: usize,
    height: usize,
    state: SurveyState,
    defined: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum SurveyState {
    #[default]
    New,
    Open,
    Done,
}

struct DefsPlanner<'p> {
    graph: &'p Graph,
    export: &'p Export,
    facts: Vec<NodeFacts>,
    order: Vec<NodeId>,
}

impl DefsPlan {
    pub(super) fn new(graph: &Graph, export: &Export) -> Result<Self, SchemaError> {
        let root = graph.root();
        let mut planner =
            DefsPlanner { graph, export, facts: vec![NodeFacts::default(); graph.size()], order: Vec::new() };
        let alone = planner.count_uses();
        planner.visit(root)?;
        let DefsPlanner { facts, mut order, .. } = planner;
        order.retain(|&id| id != root && facts[id.index()].defined);
        let written =
            order.iter().chain([&root]).map(|id| facts[id.index()].size).fold(0, usize::saturating_add);
        if export.reused == Reused::Inline && written > alone + MOST_COPIED {
            let error =
                SchemaError::new(Path::root(), "writing every reused part in place would take too much room");
            return Err(error.with_hint("write reused parts as references"));
        }
        Ok(Self { names: names(graph, &order), defined: order })
    }
}

impl DefsPlanner<'_> {
    /// Gives the size of all nodes, each counted once. Children are counted as the writer asks for them.
    fn count_uses(&mut self) -> usize {
        let (mut open, mut total) = (vec![self.graph.root()], 0);
        self.facts[self.graph.root().index()].uses = 1;
        while let Some(id) = open.pop() {
            let mut children = Vec::new();
            let mut own = keywords(self.graph, &self.graph[id], &mut |child| {
                children.push(child);
                Value::Null
            });
            super::write::annotate(&mut own, &self.graph[id]);
            for &child in &children {
                self.facts[child.index()].uses += 1;
                open.extend((self.facts[child.index()].uses == 1).then_some(child));
            }
            let size = Value::from(own).to_string().len()
                + verbatim(&self.graph[id]).map_or(0, |it| it.to_string().len());
            total += size;
            (self.facts[id.index()].children, self.facts[id.index()].size) = (children, size);
        }
        total
    }

    fn visit(&mut self, id: NodeId) -> Result<(), SchemaError> {
        match self.facts[id.index()].state {
            SurveyState::Done => return Ok(()),

            SurveyState::Open => {
                self.facts[id.index()].defined = true;
                return Ok(());
            }
            SurveyState::New => self.facts[id.index()].state = SurveyState::Open,
        }
        self.order.push(id);
        for child in std::mem::take(&mut self.facts[id.index()].children) {
            if self.export.cycles == Cycles::Throw && self.facts[child.index()].state == SurveyState::Open {
                return Err(error_at(
                    self.graph,
                    id,
                    "the schema is recursive",
                    "let cycles be written as references",
                ));
            }
            with_stack(|| self.visit(child))?;
            let NodeFacts { size, height, defined: false, .. } = self.facts[child.index()] else { continue };
            let facts = &mut self.facts[id.index()];
            (facts.size, facts.height) = (facts.size.saturating_add(size), facts.height.max(height + 1));
        }
        self.facts[id.index()].defined |= id > NodeId::NEVER && self.belongs_under_defs(id);
        self.facts[id.index()].state = SurveyState::Done;
        Ok(())
    }

    fn belongs_under_defs(&self, id: NodeId) -> bool {
        let (node, facts) = (&self.graph[id], &self.facts[id.index()]);
        // Tools want `type: object` at the top, not a reference to it.
        let is_whole = facts.uses == 1 && self.graph[self.graph.root()].alias_of() == Some(id);
        let named = authors_name(node).is_some() && !is_whole;
        let is_trivial =
            !node.has_rules() && node.notes.is_none() && (node.logic.is_none() || node.alias_of().is_some());
        let chosen = match self.export.reused {
            Reused::Inline => false,
            Reused::Named => named || facts.uses > 1 && facts.size > SMALL,
            Reused::Ref => named || facts.uses > 1 && (!is_trivial || facts.size > SMALL),
        };
        chosen || facts.height >= TALLEST || verbatim(node).is_some_and(has_local_reference)
    }
}

pub(super) fn verbatim(node: &Node) -> Option<&Value> {
    node.notes.as_ref()?.verbatim.as_ref()
}

fn has_local_reference(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(has_local_reference),
        Value::Object(members) => {
            schema["$ref"].as_str().is_some_and(|to| to.starts_with('#'))
                || members.values().any(has_local_reference)
        }
        _ => false,
    }
}

fn authors_name(node: &Node) -> Option<&str> {
    node.notes.as_ref()?.name.as_deref()
}

/// The author's names are given out first. Other parts are named after their title or their key.
fn names(graph: &Graph, defined: &[NodeId]) -> HashMap<NodeId, String> {
    let (named, nameless): (Vec<_>, Vec<_>) =
        defined.iter().partition(|&&id| authors_name(&graph[id]).is_some());
    let places = (!nameless.is_empty()).then(|| NodePaths::new(graph));
    let key_of = |id| {
        places.as_ref()?.back_from(id).take(NAME_DISTANCE).find_map(|step| match step? {
            Segment::Key(key) if key != "*" => Some(key.as_str()),
            _ => None,
        })
    };
    let (mut taken, mut counts) = (HashSet::new(), HashMap::new());
    let give = |id: NodeId| {
        let node = &graph[id];
        let title = node.notes.as_ref().and_then(|notes| notes.title.as_deref());
        let stem = tidy(authors_name(node).or(title).or_else(|| key_of(id)).unwrap_or_default());
        let count = counts.entry(stem.clone()).or_insert(1);
        let mut name = stem.clone();
        while !taken.insert(name.clone()) {
            *count += 1;
            name = format!("{stem}_{count}");
        }
        (id, name)
    };
    named.into_iter().chain(nameless).map(give).collect()
}

/// A name that needs no escape in a JSON Pointer.
fn tidy(name: &str) -> String {
    let words =
        name.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join("_"))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "schema".into())
}
