//! A compact schema as a TypeScript-like signature, for a model that is not sent a schema.

use std::fmt::Write;

use crate::json::{Object, Value};

/// What to do with a missing value, which a type alone does not say.
pub(super) const RULES: &str = "Keys marked ? are optional: leave one out if you have no value for it. \
     Give every other key. Use null only where it is listed, and never invent a value.";

/// The keywords that the type itself shows.
const SHOWN: [&str; 12] = [
    "type",
    "enum",
    "const",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "prefixItems",
    "$ref",
    "$defs",
    "description",
    "title",
];

/// The words for keywords whose names say little.
const WORDS: [(&str, &str, &str); 14] = [
    ("minimum", ">= ", ""),
    ("exclusiveMinimum", "> ", ""),
    ("maximum", "<= ", ""),
    ("exclusiveMaximum", "< ", ""),
    ("multipleOf", "multiple of ", ""),
    ("minLength", "at least ", " characters"),
    ("maxLength", "at most ", " characters"),
    ("minItems", "at least ", " items"),
    ("maxItems", "at most ", " items"),
    ("minProperties", "at least ", " keys"),
    ("maxProperties", "at most ", " keys"),
    ("pattern", "matches /", "/"),
    ("format", "format ", ""),
    ("default", "default ", ""),
];

/// The text for a schema in the `llm` form.
pub(super) fn signature(schema: &Value) -> String {
    let mut out = String::from("Answer with JSON of this type. ");
    out.push_str(RULES);
    out.push('\n');
    declarations(schema, None, None, &mut out);
    out
}

/// Appends the definitions of `schema` and then its own type, as the arguments of `tool` if given.
pub(super) fn declarations(schema: &Value, tool: Option<&str>, description: Option<&str>, out: &mut String) {
    let mut writer =
        Signature { out, root: if tool.is_some() { "Arguments" } else { "Answer" }, recurs: false };
    for (name, definition) in schema["$defs"].as_object().into_iter().flat_map(Object::iter) {
        writer.declaration(&format!("type {name} = "), definition, "");
    }
    let start = writer.out.len();
    if let Some(text) = &description {
        writer.comment(text, 0);
    }
    let head = writer.out.len();
    match tool {
        Some(tool) => writer.declaration(&format!("{}(", key(tool)), schema, ")"),
        None => writer.declaration("", schema, ""),
    }
    if writer.recurs {
        let text = writer.out[start..head].to_owned();
        writer.out.truncate(start);
        writer.declaration(&format!("type {} = ", writer.root), schema, "");
        writer.out.push_str(&text);
        _ = match tool {
            Some(tool) => writeln!(writer.out, "{}({})", key(tool), writer.root),
            None => writeln!(writer.out, "{}", writer.root),
        };
    }
}

struct Signature<'a> {
    out: &'a mut String,
    /// What `#` is called, and whether anything has referred to it.
    root: &'static str,
    recurs: bool,
}

impl Signature<'_> {
    fn indent(&mut self, level: usize) {
        self.out.extend(std::iter::repeat_n("  ", level));
    }

    /// Every line gets its own mark, so that a description cannot pass for part of the type.
    fn comment(&mut self, text: &str, level: usize) {
        for line in text.split(is_break).map(str::trim_end).filter(|line| !line.is_empty()) {
            self.indent(level);
            _ = writeln!(self.out, "// {line}");
        }
    }

    fn declaration(&mut self, before: &str, schema: &Value, after: &str) {
        self.line(before, schema, after, 0);
    }

    fn line(&mut self, before: &str, schema: &Value, after: &str, level: usize) {
        for text in words(schema) {
            self.comment(text, level);
        }
        self.indent(level);
        self.out.push_str(before);
        self.choices(schema, level);
        self.out.push_str(after);
        let limits = limits(schema);
        if !limits.is_empty() {
            _ = write!(self.out, " // {}", limits.join(", ").replace(is_break, " "));
        }
        self.out.push('\n');
    }

    /// A type inside another, with its remarks in a block comment.
    fn inner(&mut self, schema: &Value, level: usize) {
        self.choices(schema, level);
        let remarks: Vec<_> = words(schema).map(String::from).chain(limits(schema)).collect();
        if !remarks.is_empty() {
            _ = write!(self.out, " /* {} */", remarks.join(", ").replace(is_break, " ").replace("*/", "* /"));
        }
    }

    fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mark: &str,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (at, item) in items.into_iter().enumerate() {
            self.out.push_str(if at > 0 { mark } else { "" });
            write(self, item);
        }
    }

    fn choices(&mut self, schema: &Value, level: usize) {
        let values = schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array());
        if let Some(reference) = schema["$ref"].as_str() {
            self.recurs |= reference == "#";
            self.out.push_str(reference.strip_prefix("#/$defs/").unwrap_or(self.root));
        } else if let Some(values) = values {
            self.separated(values, " | ", |this, value| value.write(this.out));
        } else if let Some((_, branches)) = union(schema) {
            self.separated(branches, " | ", |this, branch| this.inner(branch, level));
        } else if *schema == Value::Bool(false) {
            self.out.push_str("never");
        } else {
            self.separated(types(schema), " | ", |this, name| match name {
                "object" => this.object(schema, level),
                "array" => this.array(schema, level),
                name => this.out.push_str(name),
            });
        }
    }

    fn object(&mut self, schema: &Value, level: usize) {
        let properties = schema["properties"].as_object().filter(|it| !it.is_empty());
        let others = schema.get("additionalProperties").unwrap_or(&Value::Bool(true));
        let is_open = *others != Value::Bool(false) && schema.get("unevaluatedProperties").is_none();
        let Some(properties) = properties else {
            if is_open && (schema.get("properties").is_none() || schema.get("additionalProperties").is_some())
            {
                self.out.push_str("{ [key: string]: ");
                self.inner(others, level);
                return self.out.push_str(" }");
            }
            return self.out.push_str("{}");
        };
        let required: hashbrown::HashSet<_> =
            schema["required"].as_array().unwrap_or_default().iter().filter_map(Value::as_str).collect();
        self.out.push_str("{\n");
        for (name, property) in properties.iter() {
            let mark = if required.contains(name) { "" } else { "?" };
            self.line(&format!("{}{mark}: ", key(name)), property, "", level + 1);
        }
        if is_open {
            self.line("[key: string]: ", others, "", level + 1);
        }
        self.indent(level);
        self.out.push('}');
    }

    fn array(&mut self, schema: &Value, level: usize) {
        let items = schema.get("items").unwrap_or(&Value::Bool(true));
        let Some(prefix) = schema["prefixItems"].as_array() else { return self.list(items, level) };
        let count = |keyword: &str| schema[keyword].as_integer::<usize>();
        self.out.push('[');
        self.separated(prefix.iter().enumerate(), ", ", |this, (at, item): (usize, _)| {
            this.inner(item, level);
            this.out.push_str(if at < count("minItems").unwrap_or(0) { "" } else { "?" });
        });
        if !is_never(items) && count("maxItems").is_none_or(|most| most > prefix.len()) {
            self.out.push_str(", ...");
            self.list(items, level);
        }
        self.out.push(']');
    }

    fn list(&mut self, items: &Value, level: usize) {
        let several = items["enum"].as_array().is_some() || union(items).is_some() || types(items).len() > 1;
        let bracketed = several || words(items).next().is_some() || !limits(items).is_empty();
        self.out.push_str(if bracketed { "(" } else { "" });
        self.inner(items, level);
        self.out.push_str(if bracketed { ")[]" } else { "[]" });
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_never(schema: &Value) -> bool {
    *schema == Value::Bool(false) || schema["not"].as_object().is_some_and(Object::is_empty)
}

fn key(name: &str) -> String {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'));
    if is_word { name.into() } else { Value::from(name).to_string() }
}

fn words(schema: &Value) -> impl Iterator<Item = &str> {
    ["title", "description"].into_iter().filter_map(|keyword| schema[keyword].as_str())
}

/// The keyword and branches of a schema that is a union and has no shape of its own.
fn union(schema: &Value) -> Option<(&'static str, &[Value])> {
    let branches = ["anyOf", "oneOf"].into_iter().find_map(|it| Some((it, schema[it].as_array()?)));
    branches.filter(|_| ["type", "properties", "items"].iter().all(|it| schema.get(it).is_none()))
}

fn types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(name) => vec![name],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ if schema.get("properties").is_some() => vec!["object"],
        _ if schema.get("items").or(schema.get("prefixItems")).is_some() => vec!["array"],
        _ => vec!["any"],
    }
}

/// Every keyword that the type does not show, in words where it has them.
fn limits(schema: &Value) -> Vec<String> {
    let shown_union = union(schema).map(|(keyword, _)| keyword);
    let limit = |(keyword, value): (&str, &Value)| {
        let shown =
            value.as_str().filter(|_| keyword != "default").map_or_else(|| value.to_string(), String::from);
        Some(match WORDS.iter().find(|(known, ..)| *known == keyword) {
            Some((_, before, after)) if shown == "1" => [before, "1", after.trim_end_matches('s')].concat(),
            Some((_, before, after)) => [before, shown.as_str(), after].concat(),
            None if keyword == "uniqueItems" => "no repeats".into(),
            None if shown_union == Some(keyword) => {
                (keyword == "oneOf").then_some("exactly one must fit")?.into()
            }
            None => format!("{keyword}: {value}"),
        })
    };
    let keywords = schema.as_object().into_iter().flat_map(Object::iter);
    keywords.filter(|(keyword, _)| !SHOWN.contains(keyword)).filter_map(limit).collect()
}
