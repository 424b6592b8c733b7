//! What a schema says of itself: its words, its parts, and the facts that `select` picks from.

use callpact::check::describe;
use callpact::json::Map;
use callpact::schema::{Bound, Count, Fill, Node, NodeId, Step, Tests, Types, Undeclared};
use callpact::{Schema, SchemaError, Value, object};

use super::callback::{Callback, CallbackRole};
use super::tape;
use crate::Result;

/// The tape of the schema's `expression`, of its `facts`, or else of its description.
pub fn about(schema: &Schema, topic: &str) -> String {
    let graph = schema.graph();
    tape::report(match topic {
        "expression" => schema.expression().into(),
        "facts" => facts(schema).into(),
        _ => graph[graph.root()]
            .description()
            .map_or_else(|| describe(graph, graph.root()), String::from)
            .into(),
    })
}

/// The schema's `branches`, or else its properties, each with a tape that says more of it.
pub fn parts(schema: &Schema, kind: &str) -> Result<Vec<(String, Schema)>> {
    if kind != "branches" {
        return properties(schema);
    }
    Ok(schema.branches()?.into_iter().map(|branch| (String::new(), branch)).collect())
}

/// Each declared key: the tape of `{key, required, default, factory}`, and its schema.
fn properties(schema: &Schema) -> Result<Vec<(String, Schema)>> {
    let graph = schema.graph();
    let node = &graph[graph.resolve(graph.root())];
    if node.types != Types::OBJECT || node.logic.is_some() {
        return Err(SchemaError::new(callpact::Path::root(), "only an object has properties").into());
    }
    let properties = node.object.iter().flat_map(|rules| rules.properties.iter()).map(|(key, property)| {
        let mut about = Map::from_iter([("key", Value::from(key)), ("required", property.required.into())]);
        about.extend(property.default.iter().filter_map(|default| match default {
            Fill::Value(value) => Some(("default", value.clone())),
            Fill::Factory(host) => Some(("factory", Callback::of(&**host)?.key.clone())),
        }));
        (tape::report(about.into()), schema.part(property.node))
    });
    Ok(properties.collect())
}

/// One object for each thing that a node says, from the root down. Each has the `kind` that ArkType calls it by, the
/// number of its `node`, and the narrowest `boundary` that holds that node.
fn facts(schema: &Schema) -> Vec<Value> {
    let graph = schema.graph();
    let mut boundaries = vec!["references"; graph.size()];
    for id in graph.in_place(&[graph.root()], Tests::Skip) {
        boundaries[id.index()] = "shallow";
    }
    boundaries[graph.root().index()] = "self";
    boundaries[graph.resolve(graph.root()).index()] = "self";
    let mut all = Vec::new();
    for id in graph.reachable(graph.root()) {
        for (kind, details) in facts_of(&graph[id]) {
            let boundary = boundaries[id.index()];
            all.push(object! { "kind" => kind, "node" => id.index(), "boundary" => boundary, "details" => details });
        }
    }
    all
}

fn facts_of(node: &Node) -> Vec<(&'static str, Value)> {
    let mut facts = kinds_of_value(node);
    let rule = |rule: Value| object! { "rule" => rule };
    if let Some(rules) = &node.number {
        let limit = |it: &Bound| object! { "rule" => it.limit.clone(), "exclusive" => it.exclusive };
        facts.extend(rules.min.iter().map(|it| ("min", limit(it))));
        facts.extend(rules.max.iter().map(|it| ("max", limit(it))));
        facts.extend(rules.multiple_of.iter().map(|it| ("divisor", rule(it.clone().into()))));
    }
    for length in node.string.iter().map(|it| it.length).chain(node.array.iter().map(|it| it.length)) {
        let Count { min, max } = length;
        if max == Some(min) {
            facts.push(("exactLength", rule(min.into())));
        } else {
            facts.extend((min > 0).then(|| ("minLength", rule(min.into()))));
            facts.extend(max.map(|max| ("maxLength", rule(max.into()))));
        }
    }
    if let Some(rules) = &node.string {
        let sources = rules.patterns.iter().map(|it| it.source());
        let sources = sources.chain(rules.formats.iter().filter_map(|it| it.pattern));
        facts.extend(sources.map(|source| ("pattern", rule(source.into()))));
    }
    if let Some(rules) = &node.object {
        for (key, property) in rules.properties.iter() {
            let kind = if property.required { "required" } else { "optional" };
            facts.push((kind, object! { "key" => key, "value" => property.node.index() }));
        }
        let others = if let Undeclared::Match(value) = rules.undeclared { Some(value) } else { None };
        let values = rules.key_rules.iter().map(|it| it.value).chain(others);
        facts.extend(values.map(|value: NodeId| ("index", object! { "value" => value.index() })));
    }
    facts.extend(node.array.iter().map(|_| ("sequence", object! {})));
    let has_branches = node.logic.iter().any(|it| it.unions().next().is_some());
    if has_branches || facts.iter().filter(|(kind, _)| *kind == "unit").count() > 1 {
        facts.push(("union", object! {}));
    }
    for step in &node.steps {
        match step {
            Step::Host(host) if Callback::of(&**host).is_some_and(|it| it.role == CallbackRole::Test) => {}
            Step::Host(host) if !host.converts() => facts.push(("predicate", object! {})),
            _ => facts.push(("morph", object! {})),
        }
    }
    facts
}

/// The node's literals, or else the `typeof` or the class of its values.
fn kinds_of_value(node: &Node) -> Vec<(&'static str, Value)> {
    let unit = |value: Value| ("unit", object! { "unit" => value });
    let domain = |name: &str| ("domain", object! { "domain" => name });
    let class = |name: &str| ("proto", object! { "name" => name });
    if let Some(values) = &node.values {
        return values.iter().cloned().map(unit).collect();
    }
    if let Some(Step::Host(test)) = node.steps.first().filter(|step| Callback::test_in(step).is_some()) {
        let name = test.name().unwrap_or_default();
        return vec![match test.kind() {
            Some(kind @ ("bigint" | "symbol")) if kind == name => domain(kind),
            Some(kind) if kind.starts_with(char::is_uppercase) => class(kind),
            // `select.ts` makes the value that the word names.
            Some(_) => ("unit", object! { "word" => name }),
            None => class(&name),
        }];
    }
    let mut facts = Vec::new();
    let has = |types| node.types != Types::ANY && node.types.overlaps(types);
    for (types, name) in [(Types::STRING, "string"), (Types::NUMBER, "number"), (Types::OBJECT, "object")] {
        facts.extend(has(types).then(|| domain(name)));
    }
    facts
        .extend((has(Types::INTEGER) && !has(Types::FRACTION)).then(|| ("divisor", object! { "rule" => 1 })));
    facts.extend(has(Types::ARRAY).then(|| class("Array")));
    facts.extend([false, true].into_iter().filter(|_| has(Types::BOOLEAN)).map(|it| unit(it.into())));
    facts.extend(has(Types::NULL).then(|| unit(Value::Null)));
    facts
}
