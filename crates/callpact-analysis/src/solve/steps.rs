//! Conversions and callbacks, which can be run on a value and not reasoned about.

use std::any::Any;
use std::sync::Arc;

use callpact::json::Text;
use callpact::schema::{Host, HostAnswer, Node, NodeId, Step, Types};
use callpact::{Path, Schema, Value};

use super::SchemaSets;
use super::sets::{Set, Sets, Term};

/// Stands for a check that only a program's own library can run. Two that are equal are the same check.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct NamedCheck(pub(crate) Text);

impl NamedCheck {
    pub(crate) fn of(step: &Step) -> Option<&Self> {
        let Step::Host(host) = step else { return None };
        (&**host as &dyn Any).downcast_ref()
    }
}

/// To the validator every value passes it, so that the other rules can still be tried.
impl Host for NamedCheck {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, _: &Value, _: &Path) -> HostAnswer<Value> {
        HostAnswer::Pass
    }
}

/// A test that is the same for every node which has the same steps on an unconverted value.
pub(super) struct Opaque {
    steps: Option<Vec<Stage>>,
    /// Nodes that run it, each with the set that passes the rules before it.
    pub(super) owners: Vec<(Set, Schema, NodeId)>,
    /// Sets that its input is piped to, whose values make likely inputs.
    pub(super) targets: Vec<Set>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Convert(&'static str),
    Pipe(Set),
    Host(usize),
}

impl SchemaSets {
    /// Of the values in `rules`, those that the steps of `id` let through.
    pub(super) fn steps(&mut self, sets: &mut Sets, id: NodeId, rules: Set) -> Set {
        let schema = self.schema.clone();
        let all = &schema.graph()[id].steps;
        let checks = all.iter().filter_map(NamedCheck::of);
        let mut parts: Vec<_> = checks.map(|check| sets.add(Term::NamedCheck(check.0.clone()))).collect();
        // Host checks come after a node's other steps.
        parts.push(self.runnable_steps(sets, id, &all[..all.len() - parts.len()], rules));
        sets.all(parts)
    }

    fn runnable_steps(&mut self, sets: &mut Sets, id: NodeId, steps: &[Step], rules: Set) -> Set {
        let schema = self.schema.clone();
        let node = &schema.graph()[id];
        if never_refuse(steps, node.types) {
            return Set::ALL;
        }
        let mut stages = Vec::new();
        let mut hidden_conversion = converts(&schema, Node { steps: Vec::new(), ..node.clone() });
        for (index, step) in steps.iter().enumerate() {
            stages.push(match step {
                Step::Convert(morph) => Stage::Convert(morph.name),
                Step::Host(host) => Stage::Host(Arc::as_ptr(host).addr()),
                Step::Pipe(next) => {
                    hidden_conversion |= index + 1 < steps.len() && schema.part(*next).graph().converts();
                    Stage::Pipe(self.valid(sets, *next))
                }
            });
        }
        let target = |stage: &Stage| if let Stage::Pipe(set) = stage { Some(*set) } else { None };
        let targets: Vec<_> = stages.iter().filter_map(target).collect();
        if hidden_conversion {
            return self.opaque(sets, id, rules, None, targets);
        }
        // Pipes before the first conversion see the input itself.
        let mut parts: Vec<_> = stages.iter().map_while(target).collect();
        let rest = stages.split_off(parts.len());
        if !rest.is_empty() {
            let passed = sets.all(parts.iter().copied().chain([rules]));
            parts.push(self.opaque(sets, id, passed, Some(rest), targets));
        }
        sets.all(parts)
    }

    /// The values that pass all of `id`, as a test that only it runs.
    pub(super) fn untranslated(&self, sets: &mut Sets, id: NodeId, rules: Set) -> Set {
        self.opaque(sets, id, rules, None, Vec::new())
    }

    fn opaque(
        &self,
        sets: &mut Sets,
        id: NodeId,
        rules: Set,
        steps: Option<Vec<Stage>>,
        targets: Vec<Set>,
    ) -> Set {
        let index =
            sets.opaque.iter().position(|it| steps.is_some() && it.steps == steps).unwrap_or_else(|| {
                sets.opaque.push(Opaque { steps, owners: Vec::new(), targets });
                sets.opaque.len() - 1
            });
        let owners = &mut sets.opaque[index].owners;
        if owners.iter().all(|owner| owner.0 != rules) {
            owners.push((rules, self.schema.clone(), id));
        }
        sets.add(Term::Opaque(index))
    }
}

/// Whether `steps` are conversions that take every value of `types`.
fn never_refuse(steps: &[Step], types: Types) -> bool {
    let output = steps.iter().try_fold(types & Types::JSON, |types, step| match step {
        Step::Convert(morph) if morph.takes.contains(types) => Some(morph.output),
        _ => None,
    });
    output.is_some()
}

/// Whether `node`, whose children are in `schema`, can change a value.
fn converts(schema: &Schema, mut node: Node) -> bool {
    let mut builder = callpact::schema::Builder::default();
    node.map_children(|child| builder.adopt(schema.graph(), child));
    let root = builder.add(node);
    builder.finish(root).is_ok_and(|graph| graph.converts())
}
