//! Wire nodes as JSON Schema, with large repeated parts written once.
//!
//! Nodes that would be written alike become one piece. A node's notes are a piece of their own around
//! its body, so that two keys share a body even where their descriptions differ.

mod fuse;

use hashbrown::{HashMap, HashSet};

use super::codec::Codec;
use super::names::{NameRule, fingerprint, unused};
use super::neutral::bare_union;
use super::table::{AnyValue, Budget, Form, Objects, References, Table};
use crate::json::{Object, Text, Value};
use crate::json_schema::keywords;
use crate::schema::{Graph, Node, NodeId, Notes, with_stack};

/// A definition of up to this many characters is written in place.
const INLINED: usize = 160;
/// How many schemas may nest in one definition, so that a chain of references stays readable JSON.
const HEIGHT: usize = 40;
const DEFINITION_NAME: NameRule = NameRule { marks: "_-.", length: 48, starts_like_identifier: false };

/// A wire schema as JSON.
pub(super) struct Written {
    pub(super) schema: Value,
    /// The definitions that the author did not write as such.
    pub(super) shared: HashSet<Text>,
}

pub(super) fn write(codec: &Codec, table: &Table) -> Written {
    let mut written = write_with_mark(codec, table, None);
    if table.builds_grammar && written.schema.get("$defs").is_some() {
        // The tools of a request share their definitions by name. So each name gets a mark of the whole form.
        written = write_with_mark(codec, table, Some(fingerprint(&written.schema.to_string())));
    }
    // OpenAI, and servers that copy it, refuse arguments that have no `properties`.
    if let Some(root) = written.schema.as_object_mut()
        && table.object_root
        && table.form != Form::Faithful
        && !root.contains_key("properties")
    {
        root.insert("properties", crate::object! {});
    }
    written
}

fn write_with_mark(codec: &Codec, table: &Table, mark: Option<u32>) -> Written {
    let graph = codec.graph();
    let mut writer = Writer {
        codec,
        graph,
        table,
        fragments: Vec::with_capacity(graph.size() * 2),
        of_node: vec![WriteState::New; graph.size()],
        by_text: HashMap::with_capacity(graph.size() * 2),
        definitions: Object::new(),
        cycles: Vec::new(),
        shared: HashSet::new(),
        numbers: HashMap::new(),
        mark,
    };
    let root = writer.fragment(graph.root(), "");
    writer.fragments[root].written = Some(crate::object! { "$ref" => "#" });
    let mut schema = writer.in_full(root);
    while let Some((name, fragment)) = writer.cycles.pop() {
        let definition = writer.in_full(fragment);
        writer.definitions.insert(name, definition);
    }
    if let Some(members) = schema.as_object_mut().filter(|_| !writer.definitions.is_empty()) {
        members.insert("$defs", writer.definitions.into());
    }
    Written { schema, shared: writer.shared }
}

#[derive(Clone, Copy)]
enum WriteState {
    New,
    /// Its parts are being looked at. One that leads back to it has given it this piece.
    Open(Option<usize>),
    Done(usize),
}

struct Fragment {
    node: NodeId,
    /// The piece that this one adds the node's notes to; `None` if this is the body.
    body: Option<usize>,
    uses: usize,
    /// What to call it, and whether the author does.
    name: Text,
    is_named: bool,
    is_recursive: bool,
    /// What stands for it at a use: itself or a reference.
    written: Option<Value>,
    height: usize,
}

struct Writer<'a> {
    codec: &'a Codec,
    graph: &'a Graph,
    table: &'a Table,
    fragments: Vec<Fragment>,
    of_node: Vec<WriteState>,
    by_text: HashMap<String, usize>,
    definitions: Object,
    /// The recursive definitions that are named and not yet written.
    cycles: Vec<(Text, usize)>,
    shared: HashSet<Text>,
    /// How many definitions have asked for each name.
    numbers: HashMap<Text, usize>,
    /// What ends the name of every definition.
    mark: Option<u32>,
}

impl Writer<'_> {
    fn add(&mut self, node: NodeId, body: Option<usize>, key: &str) -> usize {
        let (name, written) = (key.into(), None);
        self.fragments.push(Fragment {
            node,
            body,
            uses: 0,
            name,
            is_named: false,
            is_recursive: false,
            written,
            height: 0,
        });
        self.fragments.len() - 1
    }

    /// The piece that is written as `text`, which is new unless one like it has been met.
    fn intern(
        &mut self,
        text: String,
        node: NodeId,
        body: Option<usize>,
        parts: &[usize],
        key: &str,
    ) -> usize {
        let shares = self.table.form != Form::Faithful && node != self.graph.root();
        if let Some(&known) = self.by_text.get(&text).filter(|_| shares) {
            return known;
        }
        for &part in parts {
            self.fragments[part].uses += 1;
        }
        let fragment = self.add(node, body, key);
        if shares {
            self.by_text.insert(text, fragment);
        }
        fragment
    }

    /// The piece for `id`, which was first met under `key`.
    fn fragment(&mut self, id: NodeId, key: &str) -> usize {
        match self.of_node[id.index()] {
            WriteState::Done(fragment) | WriteState::Open(Some(fragment)) => return fragment,
            WriteState::Open(None) => {
                let fragment = self.add(id, None, key);
                self.of_node[id.index()] = WriteState::Open(Some(fragment));
                return fragment;
            }
            WriteState::New => self.of_node[id.index()] = WriteState::Open(None),
        }
        let node = &self.graph[id];
        let body = with_stack(|| match node.alias_of() {
            Some(target) => self.fragment(target, key),
            None => self.body_piece(id, key),
        });
        let notes = node.notes.as_deref().map(annotations).unwrap_or_default();
        let fragment = match self.of_node[id.index()] {
            WriteState::Open(Some(fragment)) => {
                self.fragments[body].uses += 1;
                self.fragments[fragment].body = Some(body);
                let whole = if notes.is_empty() && id != self.graph.root() { body } else { fragment };
                self.fragments[whole].is_recursive = true;
                whole
            }
            _ if notes.is_empty() => body,
            _ => self.intern(format!("{body}{}", Value::from(notes)), id, Some(body), &[body], key),
        };
        let name = node.notes.as_ref().and_then(|notes| notes.name.as_ref());
        if let Some(name) = name.filter(|_| !self.fragments[fragment].is_named) {
            (self.fragments[fragment].name, self.fragments[fragment].is_named) = (name.clone(), true);
        }
        self.of_node[id.index()] = WriteState::Done(fragment);
        fragment
    }

    fn body_piece(&mut self, id: NodeId, key: &str) -> usize {
        let (graph, mut parts) = (self.graph, Vec::new());
        for (key, property) in graph[id].object.iter().flat_map(|rules| rules.properties.iter()) {
            self.fragment(property.node, key);
        }
        let mut written = keywords(graph, &graph[id], &mut |child| {
            let part = self.fragment(child, key);
            parts.push(part);
            part.into()
        });
        written.extend(self.codec.codings[id.index()].keywords.clone());
        let mut text = String::with_capacity(64);
        Value::from(written).write(&mut text);
        self.intern(text, id, None, &parts, key)
    }

    /// What stands for `fragment` at one of its uses, and how many schemas nest in that.
    fn at_use(&mut self, fragment: usize) -> (Value, usize) {
        let Fragment { uses, is_named, is_recursive, height, body, ref written, .. } =
            self.fragments[fragment];
        if let Some(written) = written {
            return (written.clone(), height);
        }
        if is_recursive {
            // A cycle is written last, once every piece on it knows how it is referred to.
            let name = self.declare(fragment);
            self.cycles.push((name, fragment));
            return self.at_use(fragment);
        }
        if let Some(body) =
            body.filter(|&body| self.fragments[body].is_recursive && self.notes(fragment).is_empty())
        {
            return self.at_use(body);
        }
        let value = with_stack(|| self.in_full(fragment));
        let height = self.fragments[fragment].height;
        // Where a budget counts each definition apart, the author's own are worth their bytes.
        let keeps_names = self.table.form == Form::Faithful || self.table.budget != Budget::None;
        let is_large = || (uses > 1 || is_named && keeps_names) && is_longer_than(&value, INLINED);
        if self.table.references == References::None || !(height > HEIGHT || is_large()) {
            self.fragments[fragment].written = (uses > 1).then(|| value.clone());
            return (value, height);
        }
        let name = self.declare(fragment);
        self.definitions.insert(name, value);
        self.fragments[fragment].height = 0;
        self.at_use(fragment)
    }

    fn notes(&self, fragment: usize) -> Object {
        self.graph[self.fragments[fragment].node].notes.as_deref().map(annotations).unwrap_or_default()
    }

    /// Gives `fragment` a place among the definitions.
    fn declare(&mut self, fragment: usize) -> Text {
        let Fragment { name, is_named, is_recursive, .. } = &self.fragments[fragment];
        let stem = DEFINITION_NAME.nearest(if name.is_empty() { "root" } else { name });
        let number = self.numbers.entry(stem.clone()).and_modify(|number| *number += 1).or_insert(1);
        let stem = match self.mark {
            // llama.cpp reads all punctuation alike, so only the position keeps two names apart.
            Some(mark) => compact_str::format_compact!("{stem}_{}_{mark:08x}", self.definitions.len() + 1),
            None if *number == 1 => stem,
            None => compact_str::format_compact!("{stem}_{number}"),
        };
        let name = unused(&stem, |name| self.definitions.contains_key(name));
        if !is_named && !is_recursive {
            self.shared.insert(name.clone());
        }
        self.definitions.insert(name.clone(), Value::Null);
        self.fragments[fragment].written = Some(crate::object! { "$ref" => format!("#/$defs/{name}") });
        name
    }

    fn in_full(&mut self, fragment: usize) -> Value {
        let (graph, Fragment { node: id, body, .. }) = (self.graph, &self.fragments[fragment]);
        let (id, node, mut height) = (*id, &graph[*id], 0);
        let mut value = match *body {
            Some(body) => {
                let (mut value, inner) = self.at_use(body);
                height = inner;
                fuse::annotate(self.table, &mut value, self.notes(fragment));
                value
            }
            None => {
                let mut written = keywords(graph, node, &mut |child| {
                    let part = self.fragment(child, "");
                    let (value, inner) = self.at_use(part);
                    height = height.max(inner + 1);
                    value
                });
                written.extend(self.codec.codings[id.index()].keywords.clone());
                match bare_union(node).and_then(|_| written.remove("anyOf")) {
                    Some(Value::Array(branches)) => fuse::union(self.table, branches),
                    _ => self.spelled(node, written),
                }
            }
        };
        if id != graph.root() && value.as_object().is_some_and(Object::is_empty) {
            value = self.any_value();
        }
        self.fragments[fragment].height = height;
        value
    }

    /// The schema that every value satisfies.
    fn any_value(&self) -> Value {
        match self.table.any_value {
            AnyValue::True => true.into(),
            AnyValue::Description => crate::object! { "description" => "A JSON value of any type." },
            AnyValue::EveryType => {
                crate::object! { "type" => vec!["string", "number", "boolean", "null", "array", "object"] }
            }
            AnyValue::EmptySchema | AnyValue::JsonText => crate::object! {},
        }
    }

    /// The keywords of a node as the target spells them.
    fn spelled(&self, node: &Node, mut written: Object) -> Value {
        let table = self.table;
        if !table.knows("const")
            && let Some(only) = written.remove("const")
        {
            written.insert("enum", vec![only].into());
        }
        let has_type =
            |name| node.types != crate::schema::Types::ANY && node.types.names().any(|it| it == name);
        if table.arrays_need_items && has_type("array") && !written.contains_key("items") {
            let unevaluated = written.get("unevaluatedItems").cloned().filter(|_| node.in_place().is_empty());
            written.insert("items", unevaluated.unwrap_or_else(|| crate::object! {}));
        }
        if let Some(items) = written.get_mut("items").filter(|_| table.arrays_need_items)
            && (*items == Value::Bool(true) || items.as_object().is_some_and(Object::is_empty))
        {
            *items = self.any_value();
        }
        if has_type("object") && node.object.is_some() {
            let is_closed = written.get("additionalProperties") == Some(&Value::Bool(false));
            if !written.contains_key("properties") && (is_closed || written.len() == 1) {
                written.insert("properties", crate::object! {});
            }
            if table.objects == Objects::ClosedAndRequired && !written.contains_key("required") {
                written.insert("required", Value::Array(Vec::new()));
            }
            if table.objects == Objects::Listed {
                written.remove("additionalProperties");
            }
        }
        written.into()
    }
}

/// The keywords that constrain nothing.
fn annotations(notes: &Notes) -> Object {
    let mut written = Object::new();
    written.extend(notes.title.clone().map(|title| ("title", title.into())));
    written.extend(notes.description.clone().map(|description| ("description", description.into())));
    written.extend(notes.default.clone().map(|default| ("default", default)));
    if !notes.aliases.is_empty() {
        written.insert("x-aliases", notes.aliases.clone().into());
    }
    written.extend(notes.extra.clone());
    written
}

fn is_longer_than(value: &Value, characters: usize) -> bool {
    let mut text = String::new();
    value.write(&mut text);
    text.chars().nth(characters).is_some()
}
