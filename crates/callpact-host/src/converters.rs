//! Parts of a schema whose value a program's own function converts before the rules apply, as Zod's
//! `preprocess` and Pydantic's `before` validators do.
//!
//! JSON Schema shows what such a function gives, and not what it takes. So the node gets a
//! [`converter`](callpact::schema::Notes::converter), which `parse` asks before it repairs or refuses.

use std::sync::Arc;

use callpact::schema::{Complaint, Graph, Host, HostAnswer, NodeId, Tests, Types};
use callpact::{Path, Schema, Value};

use crate::faults::path;

/// The keyword with which a binding marks a node. It holds the number of the node's converter.
const MARK: &str = "x-converter";

/// Reads a program's answer about a value as it was sent: the paths at which it finds fault, none if it
/// takes the value, or anything but a list if the value must be neither taken nor repaired.
pub fn reply(answer: &Value) -> HostAnswer<Value> {
    let at = |json| Complaint { path: path(json), ..Complaint::default() };
    match answer.as_array() {
        Some([]) => HostAnswer::Pass,
        Some(paths) => HostAnswer::Reject(paths.iter().map(at).collect()),
        None => HostAnswer::Abort(Complaint::default()),
    }
}

/// `schema` with a converter in place of each mark. `converter` gives the one with a number, and `at_root`
/// is the number of one for the whole value.
pub fn attach(
    schema: &Schema,
    at_root: Option<usize>,
    converter: impl Fn(usize) -> Option<Arc<dyn Host>>,
) -> Schema {
    let graph = schema.graph();
    let marked = |id: NodeId| graph[id].notes.as_ref()?.extra.get(MARK)?.as_integer();
    let own = |id: NodeId| converter(at_root.filter(|_| id == graph.root()).or_else(|| marked(id))?);
    schema.map_nodes(|id, builder| {
        if let Some(found) = own(id).or_else(|| of_branches(graph, id, own)) {
            let notes = builder[id].notes_mut();
            notes.extra.remove(MARK);
            notes.converter = Some(found);
        }
    })
}

/// A union picks its branch by the value's type or tag, which a converter may yet change. So it asks the
/// converters of its branches itself.
fn of_branches(
    graph: &Graph,
    id: NodeId,
    own: impl Fn(NodeId) -> Option<Arc<dyn Host>>,
) -> Option<Arc<dyn Host>> {
    let branches: Vec<_> =
        graph[id].logic.as_ref()?.unions().flat_map(|union| union.iter().copied()).collect();
    let converters: Vec<_> = graph.in_place(&branches, Tests::SkipNot).into_iter().filter_map(own).collect();
    let is_nullable = branches.iter().filter(|&&branch| graph.kinds(branch) != Types::NULL).count() == 1;
    match &converters[..] {
        [] => None,
        [only] if is_nullable => Some(Arc::clone(only)),
        _ => Some(Arc::new(AnyBranch(converters))),
    }
}

#[derive(Debug)]
struct AnyBranch(Vec<Arc<dyn Host>>);

impl Host for AnyBranch {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, value: &Value, path: &Path) -> HostAnswer<Value> {
        // Where one branch finds fault says nothing about the others, so the fault is the whole value's.
        let mut verdict = HostAnswer::Reject(vec![Complaint::default()]);
        for converter in &self.0 {
            match converter.call(value, path) {
                HostAnswer::Reject(_) => {}
                HostAnswer::Abort(complaint) => verdict = HostAnswer::Abort(complaint),
                taken => return taken,
            }
        }
        verdict
    }
}
