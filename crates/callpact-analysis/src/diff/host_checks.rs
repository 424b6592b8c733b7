//! Checks that only a program's own library can run, such as a Zod refinement or a Pydantic validator.
//!
//! A binding lists them under [`HOST_CHECKS`] on the subschema that they belong to, in the order in
//! which they run. Equal entries must mean the same check. Nothing else is assumed of one, so a `yes`
//! holds whatever the checks do: one that both schemas have is no obstacle, and one that is new makes
//! the verdict `unknown`.

use std::sync::Arc;

use callpact::schema::{Graph, NodeId, Step};
use callpact::{Schema, Value};

use crate::canonical::Fingerprint;
use crate::solve::NamedCheck;

/// The keyword that lists the checks of a subschema which only a program can run.
pub const HOST_CHECKS: &str = "x-host-checks";

fn listed(graph: &Graph, id: NodeId) -> &[Value] {
    let list = graph[id].notes.as_ref().and_then(|notes| notes.extra.get(HOST_CHECKS));
    list.map_or(&[], |list| list.as_array().unwrap_or(std::slice::from_ref(list)))
}

/// `schema` with a [`NamedCheck`] step in place of each listed check.
pub(super) fn with_check_steps(schema: &Schema) -> Schema {
    let graph = schema.graph();
    if graph.ids().all(|id| listed(graph, id).is_empty()) {
        return schema.clone();
    }
    schema.map_nodes(|id, builder| {
        let checks = [checks_on_keys(graph, id), listed(graph, id).to_vec()].concat();
        if checks.is_empty() {
            return;
        }
        let node = &mut builder[id];
        node.notes_mut().extra.remove(HOST_CHECKS);
        // A check may convert the value, so each is known together with all that runs before it.
        let mut identity = input_of_checks(schema, id);
        for check in checks {
            identity += &format!("{check}\n");
            node.steps.push(Step::Host(Arc::new(NamedCheck(identity.as_str().into()))));
        }
    })
}

/// The checks on the keys of `id`. They also count as checks on the object, because the search takes
/// each check to pass when it asks which rules a key matches.
fn checks_on_keys(graph: &Graph, id: NodeId) -> Vec<Value> {
    let Some(rules) = &graph[id].object else { return Vec::new() };
    let keys = rules.key_rules.iter().map(|rule| rule.key).chain(rules.names);
    keys.flat_map(|key| graph.reachable(key)).flat_map(|it| listed(graph, it)).cloned().collect()
}

/// What decides the value that the checks of `id` are given, beside the input itself.
///
/// It is empty where nothing below can change the value, so that the rules around a check may change.
fn input_of_checks(schema: &Schema, id: NodeId) -> String {
    let graph = schema.graph();
    let below = graph.reachable(id);
    let has_default = |&it: &NodeId| graph[it].notes.as_ref().is_some_and(|notes| notes.default.is_some());
    let inner_checks: Vec<_> = below[1..].iter().flat_map(|&it| listed(graph, it)).cloned().collect();
    if inner_checks.is_empty()
        && !below[1..].iter().any(has_default)
        && !below.iter().any(|&it| graph[it].converts())
    {
        return String::new();
    }
    format!("{} {}\n", Fingerprint::of(&schema.part(id)).shape, Value::from(inner_checks))
}

/// `schema` without the values that would have to pass a [`NamedCheck`], if it has any.
pub(super) fn with_failing_checks(schema: &Schema) -> Option<Schema> {
    let graph = schema.graph();
    let has_check = |id: NodeId| graph[id].steps.iter().any(|step| NamedCheck::of(step).is_some());
    graph.ids().any(has_check).then(|| {
        schema.map_nodes(|id, builder| {
            if has_check(id) {
                builder[id].steps.push(Step::Pipe(NodeId::NEVER));
            }
        })
    })
}
