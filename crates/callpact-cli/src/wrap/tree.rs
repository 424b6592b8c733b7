//! A configuration file in JSON with comments or in TOML, as one tree that knows where each part stands.

use std::borrow::Cow;
use std::ops::Range;

use callpact::json::keep_half_pairs;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Json,
    Toml,
}

/// A value, and its bytes in the file.
pub(super) struct Node {
    pub(super) span: Range<usize>,
    pub(super) content: Content,
}

pub(super) enum Content {
    Text(String),
    Bool(bool),
    List(Vec<Node>),
    Table(Table),
    Other,
}

pub(super) struct Table {
    pub(super) members: Vec<Member>,
    /// Whether commas part its members. Otherwise each has a line of its own, as in a section of TOML.
    pub(super) has_commas: bool,
    /// Whether its name is repeated before each member, as in TOML's `env.KEY = 1`.
    pub(super) is_dotted: bool,
}

pub(super) struct Member {
    pub(super) key: String,
    pub(super) key_span: Range<usize>,
    pub(super) value: Node,
}

impl Node {
    pub(super) fn as_text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    pub(super) fn as_list(&self) -> Option<&[Self]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    pub(super) fn as_table(&self) -> Option<&Table> {
        if let Content::Table(table) = &self.content { Some(table) } else { None }
    }
}

impl Table {
    pub(super) fn get(&self, key: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.key == key)
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.value.as_text()
    }
}

/// The line of `text` that has the byte at `offset`, from 1.
pub(super) fn line_of(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() + 1
}

/// Reads a file's text. An error names a line and does not quote it, since it may hold a secret.
pub(super) fn read(text: &str, syntax: Syntax) -> Result<Node, String> {
    match syntax {
        Syntax::Json => read_json(text),
        Syntax::Toml => {
            let document = toml_edit::Document::parse(text).map_err(|error| {
                let line = line_of(text, error.span().map_or(0, |span| span.start));
                format!("line {line}: not TOML: {}", error.message())
            })?;
            Ok(from_toml_item(document.as_item()))
        }
    }
}

fn read_json(text: &str) -> Result<Node, String> {
    // Clients keep cut-off prompts in the same file, and the parser refuses half a surrogate pair. It reads a copy of
    // the same length that has none. What is written back comes from the original.
    let readable = match keep_half_pairs(text) {
        Cow::Borrowed(text) => Cow::Borrowed(text),
        Cow::Owned(_) => text.replace("\\ud", "\\ue").replace("\\uD", "\\uE").into(),
    };
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let parsed = jsonc_parser::parse_to_ast(&readable, &CollectOptions::default(), &options)
        .map_err(|error| format!("line {}: not JSON: {}", error.line_display(), error.kind()))?;
    Ok(parsed.value.as_ref().map_or(Node { span: 0..0, content: Content::Other }, from_json))
}

fn from_json(value: &ast::Value) -> Node {
    let member = |property: &ast::ObjectProp| Member {
        key: property.name.as_str().into(),
        key_span: property.name.start()..property.name.end(),
        value: from_json(&property.value),
    };
    let content = match value {
        ast::Value::StringLit(text) => Content::Text(text.value.to_string()),
        ast::Value::BooleanLit(flag) => Content::Bool(flag.value),
        ast::Value::Array(list) => Content::List(list.elements.iter().map(from_json).collect()),
        ast::Value::Object(object) => {
            let members = object.properties.iter().map(member).collect();
            Content::Table(Table { members, has_commas: true, is_dotted: false })
        }
        _ => Content::Other,
    };
    Node { span: value.start()..value.end(), content }
}

fn from_toml_item(item: &toml_edit::Item) -> Node {
    let content = match item {
        toml_edit::Item::Value(value) => return from_toml_value(value),
        toml_edit::Item::Table(table) => from_toml_table(table, false),
        _ => Content::Other,
    };
    Node { span: item.span().unwrap_or_default(), content }
}

fn from_toml_value(value: &toml_edit::Value) -> Node {
    let content = match value {
        toml_edit::Value::String(text) => Content::Text(text.value().clone()),
        toml_edit::Value::Boolean(flag) => Content::Bool(*flag.value()),
        toml_edit::Value::Array(list) => Content::List(list.iter().map(from_toml_value).collect()),
        toml_edit::Value::InlineTable(table) => from_toml_table(table, true),
        _ => Content::Other,
    };
    Node { span: value.span().unwrap_or_default(), content }
}

fn from_toml_table(table: &dyn toml_edit::TableLike, has_commas: bool) -> Content {
    let member = |(key, item): (&str, &toml_edit::Item)| Member {
        key: key.into(),
        key_span: table.key(key).and_then(toml_edit::Key::span).unwrap_or_default(),
        value: from_toml_item(item),
    };
    Content::Table(Table {
        members: table.iter().map(member).collect(),
        has_commas,
        is_dotted: table.is_dotted(),
    })
}
