//! The words of errors.

use super::{Input, View};
use crate::json::{Text, Value, write_string};
use crate::schema::{Bound, Graph, NodeId, Types};

/// Longer strings and numbers are shown by their length.
pub const SHOWN_LENGTH: usize = 40;
/// Longer lists of alternatives end in a count.
const SHOWN_ALTERNATIVES: usize = 30;
/// The most characters of a name, or of someone's words, that a message quotes.
const QUOTED_LENGTH: usize = 200;

/// A name or someone's words for a message: a JSON string, cut short if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(QUOTED_LENGTH) {
        Some((cut, _)) => format!("{}…", Value::from(&text[..cut])),
        None => Value::from(text).to_string(),
    }
}

/// The one of `known` that `name` most resembles, for a hint. It is no ground for a repair, which has stricter
/// rules of its own.
///
/// Case and separators aside, two names resemble each other if at most a third of their letters must be edited,
/// or if one holds the other, as `max_depth` holds `depth`.
pub fn likely_meant<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    // Comparing takes quadratic time, so only the start of a long name counts.
    let fold = |name: &str| -> String {
        name.chars()
            .take(QUOTED_LENGTH)
            .filter(|it| it.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect()
    };
    let name = fold(name);
    let edited_share = |known: &str| {
        let known = fold(known);
        let (one, other) = (name.chars().count(), known.chars().count());
        let (edits, longest) = (strsim::osa_distance(&name, &known), one.max(other));
        let is_held = one.min(other) > 2 && (name.contains(&known) || known.contains(&name));
        (longest > 0 && (is_held || 3 * edits <= longest)).then(|| edits as f64 / longest as f64)
    };
    let near = known.into_iter().filter_map(|known| Some((edited_share(known)?, known)));
    near.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}

/// Alternatives as a phrase: `"a", "b" or "c"`.
pub fn list(alternatives: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    write_list(alternatives.into_iter(), |alternative, phrase| phrase.push_str(alternative.as_ref()))
}

fn write_list<T>(alternatives: impl Iterator<Item = T>, write: impl Fn(T, &mut String)) -> String {
    let mut rest = alternatives.peekable();
    let mut phrase = String::with_capacity(48);
    for position in 0..SHOWN_ALTERNATIVES {
        let Some(alternative) = rest.next() else {
            return if position == 0 { "absent".into() } else { phrase };
        };
        if position > 0 {
            phrase.push_str(if rest.peek().is_some() { ", " } else { " or " });
        }
        write(alternative, &mut phrase);
    }
    match rest.count() {
        0 => phrase,
        more => format!("{phrase} or one of {more} more"),
    }
}

/// A value as an error shows it: itself if it is short, else its type or length.
pub fn show(value: &impl Input) -> String {
    match value.view() {
        View::Bool(flag) => flag.to_string(),
        View::Number(number) if number.as_str().len() <= SHOWN_LENGTH => number.as_str().into(),
        View::Number(number) => format!("a number of {} characters", number.as_str().len()),
        View::String(text) if text.len() <= SHOWN_LENGTH || text.chars().nth(SHOWN_LENGTH).is_none() => {
            let mut quoted = String::with_capacity(text.len() + 2);
            write_string(text, &mut quoted);
            quoted
        }
        View::String(text) => format!("a string of length {}", text.chars().count()),
        view => kind(&view).into(),
    }
}

/// What a value of `id` is, such as "a string" or `"a" or "b"`.
pub fn describe(graph: &Graph, id: NodeId) -> String {
    let mut part = Some(id);
    while let Some(node) = part.map(|id| &graph[id]) {
        if let Some(expected) =
            node.notes.as_ref().and_then(|notes| notes.wording.as_ref()?.expected.as_ref())
        {
            return expected.to_string();
        }
        part = node.alias_of();
    }
    graph.literals(id).map_or_else(|| types(graph.kinds(id)).into(), |values| literals(&values))
}

/// The `expected` and `actual` of an absent key, whose value must satisfy `id`.
pub fn missing_key(graph: &Graph, id: NodeId) -> (String, &'static str) {
    (describe(graph, id), "missing")
}

/// The `expected` and `actual` of a key that is not declared.
pub const UNDECLARED_KEY: (&str, &str) = ("removed", "");

pub(super) fn literals(values: &[Value]) -> String {
    write_list(values.iter(), Value::write)
}

pub(super) fn types(types: Types) -> Text {
    if types.contains(Types::JSON) {
        return if types == Types::ANY { "present" } else { "JSON data" }.into();
    }
    if types == Types::FOREIGN {
        return "a value that JSON has no form for".into();
    }
    let names = types.names().map(|name| match name {
        "string" => "a string",
        "number" => "a number",
        "integer" => "an integer",
        "boolean" => "a boolean",
        "object" => "an object",
        "array" => "an array",
        other => other,
    });
    let mut rest = names.clone();
    match (rest.next(), rest.next()) {
        (Some(only), None) => Text::const_new(only),
        _ => list(names).into(),
    }
}

pub(crate) fn kind<'a, I>(view: &View<'a, I>) -> &'a str {
    match view {
        View::Null => "null",
        View::Bool(_) => "a boolean",
        View::Number(_) => "a number",
        View::String(_) => "a string",
        View::Array(_) => "an array",
        View::Object(_) => "an object",
        View::Foreign(name) => name,
    }
}

pub(super) fn lower_bound(bound: &Bound) -> String {
    match (bound.limit.as_str(), bound.exclusive) {
        ("0", true) => "positive".into(),
        ("0", false) => "non-negative".into(),
        (limit, true) => format!("more than {limit}"),
        (limit, false) => format!("at least {limit}"),
    }
}

pub(super) fn upper_bound(bound: &Bound) -> String {
    match (bound.limit.as_str(), bound.exclusive) {
        ("0", true) => "negative".into(),
        ("0", false) => "non-positive".into(),
        (limit, true) => format!("less than {limit}"),
        (limit, false) => format!("at most {limit}"),
    }
}
