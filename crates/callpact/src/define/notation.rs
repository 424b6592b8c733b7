//! Writing a schema in the notation of definitions.
//!
//! A node is written as the intersection of what it says: its types with their rules, then its logic, then its steps.
//! Each piece knows how tightly it binds, so that parentheses appear only where they are needed.

use super::morphs;
use crate::Schema;
use crate::check::foreign_key_name;
use crate::json::Value;
use crate::schema::{
    ArrayRules, Bound, Count, Fill, Graph, Node, NodeId, NumberRules, ObjectRules, Step, StringRules, Types,
    Undeclared, with_stack,
};

/// About the most bytes that are written. A schema that shares its parts can be exponentially long as text.
const LONGEST: usize = 1 << 18;
/// How deep parts are written. A long chain of aliases nests deeper than any one definition may.
const DEEPEST: usize = 256;

/// How tightly a piece binds, from the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Pipe,
    Union,
    Intersection,
    Bound,
    Operand,
}

struct Piece(String, Binding);

impl Piece {
    fn operand(text: impl Into<String>) -> Self {
        Self(text.into(), Binding::Operand)
    }

    /// Its text, for a place that needs at least this `binding`.
    fn at(self, binding: Binding) -> String {
        if self.1 < binding { format!("({})", self.0) } else { self.0 }
    }

    fn joined(mut pieces: Vec<Self>, binding: Binding) -> Self {
        let (operator, empty) = match binding {
            Binding::Union => (" | ", "never"),
            Binding::Pipe => (" |> ", "unknown"),
            _ => (" & ", "unknown"),
        };
        if pieces.len() <= 1 {
            return pieces.pop().unwrap_or_else(|| Self::operand(empty));
        }
        Self(pieces.into_iter().map(|piece| piece.at(binding)).collect::<Vec<_>>().join(operator), binding)
    }

    fn bounded(self, min: Option<Bound>, max: Option<Bound>) -> Self {
        let sign = |sign: &str, bound: &Bound| format!("{sign}{}", if bound.exclusive { "" } else { "=" });
        let text = match (min, max) {
            (None, None) => return self,
            (Some(min), None) => format!("{} {} {}", self.at(Binding::Bound), sign(">", &min), min.limit),
            (None, Some(max)) => format!("{} {} {}", self.at(Binding::Bound), sign("<", &max), max.limit),
            (Some(min), Some(max)) if min == max => format!("{} == {}", self.at(Binding::Bound), min.limit),
            (Some(min), Some(max)) => {
                let (before, after) = (sign("<", &min), sign("<", &max));
                format!("{} {before} {} {after} {}", min.limit, self.at(Binding::Bound), max.limit)
            }
        };
        Self(text, Binding::Bound)
    }

    fn of_length(self, length: Count) -> Self {
        let bound = |limit: u64| Bound { limit: limit.into(), exclusive: false };
        self.bounded((length.min > 0).then(|| bound(length.min)), length.max.map(bound))
    }
}

impl Schema {
    /// The schema as a definition, with objects and tuples written as in TypeScript. What the language has no words
    /// for, such as a predicate or `uniqueItems`, is left out, and `…` ends the parts of a very long one.
    ///
    /// ```
    /// let stop = callpact::def!({ "city": "string > 0", "nights": "1 <= number.integer <= 14 = 1" })?;
    /// assert_eq!(stop.expression(), "{ city: string >= 1, nights: 1 <= number.integer <= 14 = 1 }");
    /// # Ok::<(), callpact::SchemaError>(())
    /// ```
    pub fn expression(&self) -> String {
        let graph = self.graph();
        Notation { graph, is_open: vec![false; graph.size()], written: 0, depth: 0 }.node(graph.root()).0
    }
}

struct Notation<'g> {
    graph: &'g Graph,
    /// For each node, whether it is being written. Recursion that comes back to one writes its name.
    is_open: Vec<bool>,
    written: usize,
    depth: usize,
}

impl Notation<'_> {
    fn node(&mut self, id: NodeId) -> Piece {
        let node = &self.graph[id];
        if self.is_open[id.index()] {
            return Piece::operand(node.notes.as_ref().and_then(|it| it.name.as_deref()).unwrap_or("this"));
        }
        if self.written > LONGEST || self.depth > DEEPEST {
            return Piece::operand("…");
        }
        let before = self.written;
        self.is_open[id.index()] = true;
        self.depth += 1;
        let piece = with_stack(|| self.whole(node));
        self.depth -= 1;
        self.is_open[id.index()] = false;
        self.written = (self.written + 1).max(before + piece.0.len());
        piece
    }

    fn whole(&mut self, node: &Node) -> Piece {
        // A test for a kind of foreign value says more than the node's types do.
        let is_tested =
            matches!(node.steps.first(), Some(Step::Host(it)) if !it.converts() && it.name().is_some());
        let mut parts = Vec::new();
        if node.has_rules() || !(is_tested || node.types == Types::ANY) {
            parts.push(self.types(node));
        }
        if let Some(logic) = &node.logic {
            parts.extend(logic.conjuncts().map(|part| self.node(part)));
            for union in logic.unions() {
                parts.push(Piece::joined(union.iter().map(|&it| self.node(it)).collect(), Binding::Union));
            }
            if let Some(excluded) = logic.not {
                parts.push(Piece::operand(format!("Exclude<unknown, {}>", self.node(excluded).0)));
            }
        }
        // `parts` is the last stage of the pipe, to which a test adds.
        let mut stages = Vec::new();
        let mut is_after_function = false;
        for step in &node.steps {
            let (name, converts) = match step {
                Step::Pipe(next) => {
                    if !parts.is_empty() {
                        stages.push(Piece::joined(std::mem::take(&mut parts), Binding::Intersection));
                    }
                    parts.push(self.node(*next));
                    is_after_function = false;
                    continue;
                }
                Step::Convert(morph) => (morphs::node(morph.name).map(|_| morph.name.to_owned()), true),
                Step::Host(host) => (host.name(), host.converts()),
            };
            if let Some(name) = name {
                // A keyword says what it takes, as `string.trim` says `string`, and a bound names its `Date`.
                let is_implied =
                    |it: &Piece| name.strip_prefix(&it.0).is_some_and(|it| it.starts_with(['.', ' ']));
                parts.retain(|part| !is_implied(part) && name.strip_prefix('x') != Some(&part.0));
                is_after_function = false;
                let binding = if name.contains(['<', '>']) { Binding::Bound } else { Binding::Operand };
                parts.push(Piece(name, binding));
            } else if converts && !std::mem::replace(&mut is_after_function, true) {
                stages.push(Piece::joined(std::mem::take(&mut parts), Binding::Intersection));
                let input = Piece::joined(std::mem::take(&mut stages), Binding::Pipe).0;
                parts.push(Piece(format!("(In: {input}) => Out<unknown>"), Binding::Pipe));
            }
        }
        stages.push(Piece::joined(parts, Binding::Intersection));
        Piece::joined(stages, Binding::Pipe)
    }

    fn types(&mut self, node: &Node) -> Piece {
        if let Some(values) = &node.values {
            return Piece::joined(
                values.iter().map(|it| Piece::operand(literal(it))).collect(),
                Binding::Union,
            );
        }
        let has = |types| node.types.overlaps(types);
        let mut branches = Vec::new();
        if has(Types::STRING) {
            branches.push(string(node.string.as_deref().unwrap_or(&StringRules::default())));
        }
        if has(Types::NUMBER) {
            let keyword = if has(Types::FRACTION) { "number" } else { "number.integer" };
            branches.push(number(keyword, node.number.as_deref().unwrap_or(&NumberRules::default())));
        }
        branches.extend(has(Types::BOOLEAN).then(|| Piece::operand("boolean")));
        if has(Types::OBJECT) {
            branches.push(node.object.as_deref().map_or(Piece::operand("object"), |it| self.object(it)));
        }
        if has(Types::ARRAY) {
            branches.push(self.array(node.array.as_deref().unwrap_or(&ArrayRules::default())));
        }
        branches.extend(has(Types::NULL).then(|| Piece::operand("null")));
        Piece::joined(branches, Binding::Union)
    }

    fn array(&mut self, rules: &ArrayRules) -> Piece {
        let fixed = (rules.prefix.len() + rules.suffix.len()) as u64;
        let is_closed = rules.rest == Some(NodeId::NEVER);
        let rest = format!("{}[]", self.node(rules.rest.unwrap_or(NodeId::ANY)).at(Binding::Operand));
        if fixed == 0 && !is_closed {
            return Piece::operand(rest).of_length(rules.length);
        }
        let mut items = Vec::new();
        for (at, element) in rules.prefix.iter().enumerate() {
            let item = self.node(element.node).0;
            items.push(match &element.default {
                Some(fill) => format!("{item} = {}", default(fill)),
                None if at as u64 >= rules.length.min => item + "?",
                None => item,
            });
        }
        items.extend((!is_closed).then(|| format!("...{rest}")));
        items.extend(rules.suffix.iter().map(|&item| self.node(item).0));
        let unsaid = Count {
            min: if rules.length.min > fixed { rules.length.min } else { 0 },
            max: rules.length.max.filter(|&max| !is_closed || max < fixed),
        };
        Piece::operand(format!("[{}]", items.join(", "))).of_length(unsaid)
    }

    fn object(&mut self, rules: &ObjectRules) -> Piece {
        let mut entries = Vec::new();
        for rule in &rules.key_rules {
            entries.push(format!("[{}]: {}", self.node(rule.key).0, self.node(rule.value).0));
        }
        if let Undeclared::Match(value) = rules.undeclared {
            entries.push(format!("[string]: {}", self.node(value).0));
        }
        for (key, property) in rules.properties.iter() {
            let (key, value) = (key_text(key), self.node(property.node).0);
            entries.push(match &property.default {
                Some(fill) => format!("{key}: {value} = {}", default(fill)),
                None => format!("{key}{}: {value}", if property.required { "" } else { "?" }),
            });
        }
        entries.extend(rules.also_required.iter().map(|key| format!("{}: unknown", key_text(key))));
        match rules.undeclared {
            Undeclared::Closed | Undeclared::Reject => entries.push("+: reject".into()),
            Undeclared::Strip => entries.push("+: delete".into()),
            Undeclared::Keep => entries.push("+: ignore".into()),
            Undeclared::Unstated | Undeclared::Match(_) => {}
        }
        Piece::operand(if entries.is_empty() { "{}".into() } else { format!("{{ {} }}", entries.join(", ")) })
    }
}

fn string(rules: &StringRules) -> Piece {
    let formats = rules.formats.iter().map(|it| {
        Piece::operand(if it.name.contains('.') { it.name.into() } else { format!("string.{}", it.name) })
    });
    let patterns = rules.patterns.iter().map(|it| {
        let parts: Vec<_> =
            it.source().split(r"\\").map(|it| it.replace(r"\/", "/").replace('/', r"\/")).collect();
        Piece::operand(format!("/{}/", parts.join(r"\\")))
    });
    let mut parts: Vec<_> = formats.chain(patterns).collect();
    let last = parts.pop().unwrap_or_else(|| Piece::operand("string"));
    parts.push(last.of_length(rules.length));
    Piece::joined(parts, Binding::Intersection)
}

fn number(keyword: &str, rules: &NumberRules) -> Piece {
    let mut parts: Vec<_> = rules
        .multiple_of
        .iter()
        .map(|divisor| Piece(format!("{keyword} % {divisor}"), Binding::Bound))
        .collect();
    let last = parts.pop().unwrap_or_else(|| Piece::operand(keyword));
    parts.push(last.bounded(rules.min.clone(), rules.max.clone()));
    Piece::joined(parts, Binding::Intersection)
}

/// A backslash in a definition's string escapes only the quote and itself.
fn literal(value: &Value) -> String {
    match value.as_str() {
        Some(text) => format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")),
        None => value.to_string(),
    }
}

fn default(fill: &Fill) -> String {
    match fill {
        Fill::Value(value) => literal(value),
        Fill::Factory(host) => host.name().unwrap_or_else(|| "() => unknown".into()),
    }
}

fn key_text(key: &str) -> String {
    let is_word = !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '$'));
    match foreign_key_name(key) {
        Some(name) => format!("[{name}]"),
        None if is_word => key.into(),
        None => literal(&key.into()),
    }
}
