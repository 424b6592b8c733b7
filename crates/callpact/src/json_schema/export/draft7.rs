//! Saying in draft-07 what only later drafts have a keyword for.

use super::paths::error_at;
use crate::SchemaError;
use crate::json::{Object, Value};
use crate::schema::{
    ArrayRules, Count, Graph, KeyRule, Node, NodeId, ObjectRules, Pattern, Property, Tests, Undeclared,
};

/// The formats that came after draft-07, which its validators would ignore, as patterns.
const LATER_FORMATS: [(&str, &str); 2] = [
    ("uuid", "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"),
    (
        "duration",
        concat!(
            r"^P(\d+W|(\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)(T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S))?",
            r"|T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S))$"
        ),
    ),
];

/// The graph without `unevaluated*`, `minContains` and `maxContains`, where it can do without them.
pub(super) fn downgrade(graph: &Graph) -> Result<Graph, SchemaError> {
    let mut builder = graph.to_builder();
    for id in graph.reachable(graph.root()).into_iter().filter(|&id| id > NodeId::NEVER) {
        let lacks = |keyword: &str| {
            error_at(
                graph,
                id,
                &format!("draft-07 cannot say this use of {keyword}"),
                "ask for draft-2020-12",
            )
        };
        if let Some(rules) = &mut builder[id].string {
            for (name, source) in LATER_FORMATS {
                if rules.formats.iter().any(|it| it.format == Some(name) && it.pattern.is_none()) {
                    rules.patterns.push(Pattern::new(source).expect("a valid pattern"));
                }
            }
        }
        if let Some(rules) = &mut builder[id].object {
            close_object(graph, id, rules).ok_or_else(|| lacks("`unevaluatedProperties`"))?;
        }
        if let Some(rules) = &mut builder[id].array {
            close_array(graph, id, rules).ok_or_else(|| lacks("`unevaluatedItems`"))?;
            match rules.contains.as_ref().map(|contains| contains.count) {
                None | Some(Count { min: 1, max: None }) => {}
                Some(Count::ANY) => rules.contains = None,
                Some(_) => return Err(lacks("`minContains` or `maxContains`")),
            }
        }
    }
    super::finish(builder, graph.root())
}

/// The other nodes that run on the value of `id`: those that always do, and those that only may.
fn beside(graph: &Graph, id: NodeId) -> (Vec<&Node>, Vec<&Node>) {
    let conjuncts = graph.conjuncts(id);
    let (always, all) = (conjuncts.len(), graph.in_place(&conjuncts, Tests::Include));
    let nodes = |ids: &[NodeId]| ids.iter().map(|&id| &graph[id]).collect();
    (nodes(&all[1..always]), nodes(&all[always..]))
}

/// Turns `unevaluatedProperties` into `additionalProperties`, if the evaluated keys are always the same.
fn close_object(graph: &Graph, id: NodeId, rules: &mut ObjectRules) -> Option<()> {
    let Some(rest) = rules.unevaluated.take().filter(|&rest| rest != NodeId::ANY) else { return Some(()) };
    let takes_all =
        |rules: &ObjectRules| rules.undeclared != Undeclared::Unstated || rules.unevaluated.is_some();
    let (always, maybe) = beside(graph, id);
    let always = always.iter().filter_map(|node| node.object.as_deref());
    if takes_all(rules) || always.clone().any(takes_all) {
        return Some(());
    }
    for other in always {
        for key in other.properties.keys() {
            if !rules.properties.contains_key(key) {
                rules.properties.insert(key, Property::optional(NodeId::ANY));
            }
        }
        rules
            .key_rules
            .extend(other.key_rules.iter().map(|rule| KeyRule { key: rule.key, value: NodeId::ANY }));
    }
    rules.undeclared = Undeclared::Match(rest);
    let adds_nothing = |other: &ObjectRules| {
        !takes_all(other)
            && other.key_rules.is_empty()
            && other.properties.keys().all(|key| rules.properties.contains_key(key))
    };
    maybe.iter().filter_map(|node| node.object.as_deref()).all(adds_nothing).then_some(())
}

/// Turns `unevaluatedItems` into `additionalItems`, if the evaluated items are always the same.
fn close_array(graph: &Graph, id: NodeId, rules: &mut ArrayRules) -> Option<()> {
    let Some(rest) = rules.unevaluated.take().filter(|&rest| rest != NodeId::ANY) else { return Some(()) };
    let takes_all = |rules: &ArrayRules| rules.rest.is_some() || rules.unevaluated.is_some();
    let (always, maybe) = beside(graph, id);
    let always = always.iter().filter_map(|node| node.array.as_deref());
    if takes_all(rules) || always.clone().any(takes_all) {
        return Some(());
    }
    let evaluated = always.clone().map(|other| other.prefix.len()).fold(rules.prefix.len(), usize::max);
    rules.prefix.resize(evaluated, NodeId::ANY.into());
    rules.rest = Some(rest);
    let adds_nothing =
        |other: &ArrayRules| !takes_all(other) && other.contains.is_none() && other.prefix.len() <= evaluated;
    let mut others = always.chain(maybe.iter().filter_map(|node| node.array.as_deref()));
    (rules.contains.is_none() && others.all(adds_nothing)).then_some(())
}

/// Respells the keywords of one schema of a downgraded graph.
pub(super) fn respell(schema: Object) -> Object {
    let is_tuple = schema.contains_key("prefixItems");
    let has_siblings = schema.len() > 1;
    let mut old = Object::new();
    let mut all_of = Vec::new();
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("prefixItems", value) => _ = old.insert("items", value),
            ("items", value) if is_tuple => _ = old.insert("additionalItems", value),
            ("dependentRequired" | "dependentSchemas", value) if old.contains_key("dependencies") => {
                all_of.push(crate::object! { "dependencies" => value });
            }
            ("dependentRequired" | "dependentSchemas", value) => _ = old.insert("dependencies", value),
            // Draft-07 ignores whatever stands beside a reference.
            ("$ref", value) if has_siblings => all_of.push(crate::object! { "$ref" => value }),
            ("allOf", Value::Array(parts)) => all_of.extend(parts),
            (_, value) => old.push_absent(key, value),
        }
    }
    if !all_of.is_empty() {
        old.insert("allOf", all_of.into());
    }
    old
}
