//! Putting the document together.

use percent_encoding::{CONTROLS, utf8_percent_encode};

use super::keywords::{into_object, keywords};
use super::paths::error_at;
use super::plan::{DefsPlan, verbatim};
use super::{Export, draft7};
use crate::json::{Object, Value};
use crate::json_schema::Draft;
use crate::schema::{Graph, Node, NodeId, Step, with_stack};
use crate::{SchemaError, object};

struct DocumentWriter<'w> {
    graph: &'w Graph,
    plan: &'w DefsPlan,
    export: &'w Export,
    /// The keyword that holds the definitions.
    defs: &'static str,
    /// The first node whose output only a callback knows.
    unknown_output: Option<NodeId>,
}

pub(super) fn document(graph: &Graph, plan: &DefsPlan, export: &Export) -> Result<Value, SchemaError> {
    let old = export.target == Some(Draft::V7);
    let mut writer = DocumentWriter {
        graph,
        plan,
        export,
        defs: if old { "definitions" } else { "$defs" },
        unknown_output: None,
    };
    let mut root = into_object(writer.body(graph.root()));
    if old && root.len() == 1 && root.contains_key("$ref") {
        root = Object::from_iter([("allOf", vec![root].into())]);
    }
    let mut document: Object =
        export.target.map(|draft| ("$schema", draft.uri().into())).into_iter().collect();
    document.extend(root);
    if !plan.defined.is_empty() {
        let defined: Object =
            plan.defined.iter().map(|&id| (plan.names[&id].as_str(), writer.body(id))).collect();
        document.insert(writer.defs, defined.into());
    }
    let Some(id) = writer.unknown_output else { return Ok(document.into()) };
    let message = "the output cannot be written, as a callback converts this value";
    Err(error_at(graph, id, message, "pipe it into a schema that describes the result"))
}

impl DocumentWriter<'_> {
    fn pointer(&self, id: NodeId) -> Option<String> {
        if id == self.graph.root() {
            return Some("#".into());
        }
        Some(format!("#/{}/{}", self.defs, utf8_percent_encode(self.plan.names.get(&id)?, CONTROLS)))
    }

    fn child(&mut self, id: NodeId) -> Value {
        self.pointer(id).map_or_else(|| with_stack(|| self.body(id)), |pointer| object! { "$ref" => pointer })
    }

    fn body(&mut self, id: NodeId) -> Value {
        let graph = self.graph;
        let node = &graph[id];
        if let Some(given) = verbatim(node) {
            let mut given = given.clone();
            if let Some(pointer) = &self.pointer(id) {
                rebase(&mut given, pointer);
            }
            return given;
        }
        let mut schema = keywords(graph, node, &mut |child| self.child(child));
        annotate(&mut schema, node);
        if self.export.target == Some(Draft::V7) {
            schema = draft7::respell(schema);
        }
        let mut schema = Value::from(schema);
        for step in &node.steps {
            let Step::Host(host) = step else { continue };
            match self.export.fallback.as_ref().and_then(|fallback| fallback(&**host, &schema)) {
                Some(instead) => schema = instead,
                None if host.converts() => _ = self.unknown_output.get_or_insert(id),
                None => {}
            }
        }
        schema
    }
}

/// Adds the node's notes: the words before the constraints, and the rest after them.
pub(super) fn annotate(schema: &mut Object, node: &Node) {
    let Some(notes) = node.notes.as_deref() else { return };
    let words = [("title", &notes.title), ("description", &notes.description)];
    let mut annotated: Object = schema.get("type").map(|name| ("type", name.clone())).into_iter().collect();
    annotated.extend(words.into_iter().filter_map(|(key, text)| Some((key, text.clone()?.into()))));
    for (key, value) in std::mem::take(schema) {
        if !annotated.contains_key(&key) {
            annotated.push_absent(key, value);
        }
    }
    annotated.extend(notes.default.clone().map(|default| ("default", default)));
    if !notes.aliases.is_empty() {
        annotated.insert("x-aliases", notes.aliases.clone().into());
    }
    for (key, value) in notes.extra.iter() {
        if key != "format" || !annotated.contains_key(key) {
            annotated.insert(key, value.clone());
        }
    }
    *schema = annotated;
}

/// Makes the pointers in a schema that was written to stand alone start from `base`, where it now stands.
fn rebase(schema: &mut Value, base: &str) {
    match schema {
        Value::Array(items) => {
            for item in items {
                rebase(item, base);
            }
        }
        Value::Object(members) if members.get("$id").and_then(Value::as_str).is_none() => {
            for (key, value) in members.iter_mut() {
                match value.as_str().and_then(|to| to.strip_prefix('#')) {
                    Some(rest) if key == "$ref" && (rest.is_empty() || rest.starts_with('/')) => {
                        *value = format!("{base}{rest}").into();
                    }
                    _ => rebase(value, base),
                }
            }
        }
        _ => {}
    }
}
