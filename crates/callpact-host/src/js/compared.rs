//! A schema that has JavaScript in it, for `diff`.

use callpact::schema::{NodeId, Step};
use callpact::{Schema, Value};
use callpact_analysis::canonical::Fingerprint;
use callpact_analysis::diff::HOST_CHECKS;

use super::callback::Callback;
use super::sides;

/// The JSON that the schema takes, with a name in `x-host-checks` for each step that this leaves out.
/// `functions` has a name for each of the user's functions by its number, which says which function it is.
pub fn compared_side(schema: &Schema, functions: &Value) -> Schema {
    let graph = schema.graph();
    if !graph.ids().any(|id| sides::has_javascript(&graph[id])) {
        return schema.clone();
    }
    let function_name = |step: &Step| {
        let Step::Host(host) = step else { return None };
        let key = &Callback::of(&**host)?.key;
        Some(functions.get(&key.to_string()).unwrap_or(key).to_string())
    };
    // A fingerprint says where a schema has functions, and not which.
    let target_name = |target: NodeId| {
        let steps = graph.reachable(target).into_iter().flat_map(|id| &graph[id].steps);
        format!(
            "{} {:?}",
            Fingerprint::of(&schema.part(target)).shape,
            steps.filter_map(function_name).collect::<Vec<_>>()
        )
    };
    let json = sides::json(schema);
    json.map_nodes(|id, builder| {
        let (mut names, mut converted) = (Vec::new(), String::new());
        // The first test of a `Date` or a `bigint` has become the rules of its spelling.
        let is_spelt = graph[id].steps.first().and_then(Callback::test_in).is_some();
        let mut kept_pipes = json.graph()[id].steps.len();
        for step in graph[id].steps.iter().skip(usize::from(is_spelt)) {
            let (name, converts) = match step {
                Step::Pipe(_) if kept_pipes > 0 => {
                    kept_pipes -= 1;
                    continue;
                }
                Step::Pipe(target) => (target_name(*target), schema.part(*target).graph().converts()),
                Step::Convert(morph) => (morph.name.to_owned(), true),
                Step::Host(host) => (function_name(step).unwrap_or_default(), host.converts()),
            };
            // The same step is another check after another conversion.
            let name = format!("{converted}{name}");
            if converts {
                converted = format!("{name} > ");
            }
            names.push(name);
        }
        if !names.is_empty() {
            builder[id].notes_mut().extra.insert(HOST_CHECKS, names.into());
        }
    })
}
