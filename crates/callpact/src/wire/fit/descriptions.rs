//! What moves into descriptions.

use super::Fitting;
use crate::json::{Object, Value};
use crate::json_schema::keywords;
use crate::schema::{Graph, Node, NodeId, Notes, Types};
use crate::wire::LossKind;
use crate::wire::neutral::join;

/// About how many characters of JSON Schema one description quotes; deeper parts become `{}`.
pub(super) const QUOTED: usize = 1500;
/// How many of those characters a node is taken to need beside its description. Each key or value adds half.
const NODE_COST: usize = 16;

/// Annotations that are worth a model's reading where the target has no keyword for them.
const WORTH_DESCRIBING: [&str; 6] =
    ["format", "example", "examples", "deprecated", "contentMediaType", "contentEncoding"];

/// Adds a sentence to the node's description.
pub(super) fn remark(node: &mut Node, sentence: &str) {
    let description = &mut node.notes_mut().description;
    *description = Some(join(description.as_deref().unwrap_or_default(), sentence));
}

fn remark_keywords(node: &mut Node, keywords: &Object) {
    if !keywords.is_empty() {
        // A pattern is easier to read without JSON's second backslash.
        let shown = |(keyword, value): (&str, &Value)| match value {
            Value::String(text) if keyword != "default" => format!("{keyword}: {text}"),
            value => format!("{keyword}: {value}"),
        };
        remark(node, &format!("({})", keywords.iter().map(shown).collect::<Vec<_>>().join(", ")));
    }
}

impl Fitting<'_> {
    /// Moves constraints that the target refuses into the description of `node`.
    pub(super) fn describe(&mut self, constraints: &Object, node: &mut Node) {
        for keyword in constraints.keys() {
            self.lose(keyword, LossKind::Described, "moved into the description, and enforced locally");
        }
        remark_keywords(node, constraints);
    }

    /// Puts the notes of `id` before those that fitting gave `node`.
    pub(super) fn add_notes(&mut self, id: NodeId, wire: NodeId, node: &mut Node) {
        let (table, Some(own)) = (self.table, self.graph[id].notes.as_deref()) else { return };
        let fitted = node.notes.take().and_then(|notes| notes.description);
        let mut notes =
            Notes { name: own.name.clone(), description: own.description.clone(), ..Notes::default() };
        notes.title = own.title.clone();
        let mut described = Object::new();
        // A value as the author wrote it is a wire value only where no encoding applies.
        let travels_as_is = |value: &Value| {
            !self.graph.kinds(id).overlaps(Types::CONTAINER)
                && (table.literals.take(value) || self.graph.literals(id).is_none())
        };
        match own.default.clone().filter(|default| !default.is_null()) {
            Some(default) if table.knows("default") && travels_as_is(&default) => {
                notes.default = Some(default)
            }
            default => described.extend(default.map(|default| ("default", default))),
        }
        for (keyword, value) in own.extra.iter() {
            let typed =
                node.logic.is_none() && !self.builder.codings[wire.index()].keywords.contains_key(keyword);
            // A grammar would enforce a format that is only a remark.
            if typed && !table.builds_grammar && table.spell(keyword, value).is_some() && travels_as_is(value)
            {
                notes.extra.insert(keyword, value.clone());
            } else if WORTH_DESCRIBING.contains(&keyword) {
                described.insert(keyword, value.clone());
            }
        }
        node.notes = Some(Box::new(notes));
        if let Some(sentence) = &fitted {
            remark(node, sentence);
        }
        remark_keywords(node, &described);
    }
}

/// The constraints of `node`, with its parts in `graph` quoted in place.
pub(super) fn constraints(graph: &Graph, node: &Node) -> Object {
    let mut excerpt = SchemaExcerpt { graph, open: Vec::new(), budget: QUOTED, is_whole: false };
    keywords(graph, node, &mut |child| excerpt.of(child))
}

/// JSON Schema for `id`, as much of it as a description has room for.
pub(super) fn excerpt(graph: &Graph, id: NodeId) -> Value {
    let mut excerpt = SchemaExcerpt { graph, open: Vec::new(), budget: QUOTED, is_whole: true }.of(id);
    if let Some(members) = excerpt.as_object_mut() {
        members.remove("description");
    }
    excerpt
}

struct SchemaExcerpt<'a> {
    graph: &'a Graph,
    /// The nodes being written, outermost first.
    open: Vec<NodeId>,
    budget: usize,
    /// Whether `#` is the outermost of them.
    is_whole: bool,
}

impl SchemaExcerpt<'_> {
    fn of(&mut self, id: NodeId) -> Value {
        let graph = self.graph;
        let resolved = graph.resolve(id);
        let node = &graph[resolved];
        let description = graph[id].description().or(node.description());
        let parts = node.object.as_ref().map_or(0, |it| it.properties.len())
            + node.values.as_ref().map_or(0, |it| it.len());
        let cost = NODE_COST * (1 + parts / 2);
        match self.open.iter().position(|&open| open == resolved) {
            _ if resolved == NodeId::NEVER => return false.into(),
            Some(0) if self.is_whole => return crate::object! { "$ref" => "#" },
            None if cost <= self.budget || self.open.is_empty() => {}
            _ => return crate::object! {},
        }
        self.budget = self.budget.saturating_sub(cost);
        // The shape comes first, and descriptions get what room is left.
        self.open.push(resolved);
        let mut written = keywords(graph, node, &mut |child| self.of(child));
        self.open.pop();
        if let Some(description) = description.filter(|it| it.len() <= self.budget / 2) {
            self.budget -= description.len();
            written.insert("description", description.into());
        }
        written.into()
    }
}
