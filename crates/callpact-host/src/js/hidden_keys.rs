//! Own keys that are not enumerable, which both tiers must treat alike.
//!
//! Such a key counts only for the rules that name it. To all others it is absent, since the generated code could
//! find it only by a slow listing of every object. The exception is a schema that [`shares_outputs`].

use callpact::schema::{Graph, Node};

/// Whether any of the schema's rules names `key`.
pub(super) fn is_named(graph: &Graph, key: &str) -> bool {
    graph.ids().any(|id| graph[id].object.as_deref().is_some_and(|rules| rules.names_key(key)))
}

/// Whether one part of the schema writes the output for a value that another part checks too. The output must then
/// keep the keys that the other part names, so a key that is named anywhere counts everywhere.
pub(super) fn shares_outputs(graph: &Graph) -> bool {
    let converts = graph.reaching(Node::converts);
    graph.ids().any(|id| {
        let node = &graph[id];
        let logic = node.logic.as_ref().map_or(0, |it| it.conjuncts().count() + it.unions().count());
        let dependent = node.object.as_ref().map_or(0, |rules| rules.dependent_schemas.len());
        let own = usize::from(node.object.is_some() || node.array.is_some());
        converts[id.index()] && logic + dependent + own > 1
    })
}
