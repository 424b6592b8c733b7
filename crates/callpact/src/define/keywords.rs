//! The built-in names.

use super::alias::Generic;
use super::fault::{DefinitionFault, DefinitionSite, did_you_mean, in_backticks};
use super::graph_builder::GraphBuilder;
use super::{formats, morphs};
use crate::json::Value;
use crate::schema::{Bound, Node, NodeId, Types};

/// The keywords that are neither formats nor conversions, for suggestions.
const BASIC: [&str; 18] = [
    "string",
    "number",
    "boolean",
    "null",
    "true",
    "false",
    "object",
    "unknown",
    "never",
    "any",
    "this",
    "Array",
    "Array.readonly",
    "object.json",
    "unknown.any",
    "number.integer",
    "number.safe",
    "number.epoch",
];

const JAVASCRIPT_ONLY: [&str; 26] = [
    "undefined",
    "bigint",
    "symbol",
    "Key",
    "number.NaN",
    "number.Infinity",
    "number.NegativeInfinity",
    "Date",
    "Function",
    "RegExp",
    "Error",
    "File",
    "FormData",
    "Map",
    "Set",
    "WeakMap",
    "WeakSet",
    "Promise",
    "string.date.parse",
    "string.date.iso.parse",
    "string.date.epoch.parse",
    "string.url.parse",
    "FormData.parse",
    "parse.date",
    "parse.url",
    "parse.bigint",
];

/// What other languages call a type, and what to write for it.
const HABITS: [(&[&str], &str); 9] = [
    (&["int", "integer", "number.int", "long"], "number.integer"),
    (&["float", "double", "decimal", "num"], "number"),
    (&["str", "text"], "string"),
    (&["bool"], "boolean"),
    (&["list", "array"], "unknown[]"),
    (&["dict", "map"], "Record<string, unknown>"),
    (&["none", "nil"], "null"),
    (&["date", "datetime", "string.datetime"], "string.date.iso"),
    (&["uri", "string.uri"], "string.url"),
];

/// The node for the keyword `name`.
#[inline(always)]
pub(super) fn lower(name: &str, builder: &mut GraphBuilder) -> Option<NodeId> {
    plain(name, builder).or_else(|| with_rules(name).map(|node| builder.add(node)))
}

/// The same for a keyword that names only a type.
#[inline(always)]
pub(super) fn plain(name: &str, builder: &mut GraphBuilder) -> Option<NodeId> {
    let types = match name {
        "string" => Types::STRING,
        "number" => Types::NUMBER,
        "number.integer" => Types::INTEGER,
        "boolean" => Types::BOOLEAN,
        "object" => Types::OBJECT,
        "object.json" => Types::CONTAINER,
        "Array" | "Array.readonly" => Types::ARRAY,
        "unknown" | "unknown.any" | "any" => return Some(NodeId::ANY),
        "never" => return Some(NodeId::NEVER),
        _ => return None,
    };
    Some(builder.add(Node::of(types)))
}

fn with_rules(name: &str) -> Option<Node> {
    match name {
        "number.safe" => Some(within(Types::NUMBER, (1 << 53) - 1)),
        "number.epoch" => Some(within(Types::INTEGER, formats::LAST_EPOCH)),
        _ => formats::ALL
            .iter()
            .find(|it| it.name == name)
            .map(|it| formats::node(it))
            .or_else(|| morphs::node(name)),
    }
}

fn within(types: Types, magnitude: i64) -> Node {
    let mut node = Node::of(types);
    node.number_mut().min = Some(Bound { limit: (-magnitude).into(), exclusive: false });
    node.number_mut().max = Some(Bound { limit: magnitude.into(), exclusive: false });
    node
}

/// The value that `name` stands for.
pub(super) fn literal(name: &str) -> Option<Value> {
    match name {
        "null" => Some(Value::Null),
        _ => name.parse().ok().map(Value::Bool),
    }
}

/// The mistake that `name` is neither built in nor `declared`.
#[cold]
pub(super) fn unknown<'k>(
    name: &str,
    declared: impl Iterator<Item = &'k str>,
    site: DefinitionSite,
) -> DefinitionFault {
    let dotted = || formats::ALL.iter().map(|format| format.name).chain(morphs::names());
    let mut known: Vec<&str> = declared.collect();
    let alias = did_you_mean(name, known.iter().copied());
    if JAVASCRIPT_ONLY.contains(&name) {
        let instead = (name == "Date").then(|| "for a date in JSON, write `string.date.iso`".into());
        return site.fault(format!("`{name}` exists only in JavaScript")).maybe_hint(alias.or(instead));
    }
    known.extend(
        BASIC.into_iter().chain(dotted()).chain(Generic::ALL.map(|(name, ..)| name)).collect::<Vec<_>>(),
    );
    let lower = name.to_lowercase();
    let habit = HABITS.iter().find(|(names, _)| names.contains(&lower.as_str())).map(|&(_, meant)| meant);
    let meant = habit.or_else(|| dotted().find(|it| it.strip_prefix("string.") == Some(&lower)));
    let hint =
        alias.or(meant.map(|meant| format!("did you mean `{meant}`?"))).or_else(|| did_you_mean(name, known));
    let hint = hint.unwrap_or_else(|| {
        format!("declare it in the scope, or write {} for that text", in_backticks(&format!("'{name}'")))
    });
    site.fault(format!("{} is not a keyword or an alias", in_backticks(name))).hint(hint)
}

/// The pattern for the text between backticks.
pub(super) fn template(text: &str) -> Result<String, String> {
    let mut pattern = String::from('^');
    let mut rest = text;
    loop {
        let (plain, hole) = rest.split_once("${").map_or((rest, None), |(plain, hole)| (plain, Some(hole)));
        for character in plain.chars() {
            pattern
                .extend(r"\^$.*+?()[]{}|".contains(character).then_some('\\').into_iter().chain([character]));
        }
        let Some(hole) = hole else { return Ok(pattern + "$") };
        let (name, after) = hole.split_once('}').ok_or("a `${` is never closed")?;
        pattern += match name.trim() {
            "string" => r"[\s\S]*",
            "number" => r"-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?",
            "bigint" => "-?[0-9]+",
            "boolean" => "(?:true|false)",
            _ => return Err("a template's hole must be `string`, `number`, `bigint` or `boolean`".into()),
        };
        rest = after;
    }
}
