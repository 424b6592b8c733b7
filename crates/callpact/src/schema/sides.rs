//! Where a schema's input ends and its output begins.
//!
//! A node's rules and its first steps speak of the value as it was sent. From the first conversion
//! on, steps speak of another value. Each rewrite that gives one side of a schema cuts there.

use super::{Graph, Node, NodeId, Step};

/// Which nodes and steps of one graph can give an output that differs from their input.
pub struct Conversions(Vec<bool>);

impl Conversions {
    /// Works them out, in time linear in the graph's size.
    pub fn of(graph: &Graph) -> Self {
        Self(graph.reaching(Node::converts))
    }

    /// Whether `id` or anything that it leads to converts.
    pub fn node_converts(&self, id: NodeId) -> bool {
        self.0[id.index()]
    }

    /// Whether `step` or anything that it leads to converts.
    pub fn step_converts(&self, step: &Step) -> bool {
        match step {
            Step::Convert(_) => true,
            Step::Pipe(next) => self.node_converts(*next),
            Step::Host(host) => host.converts(),
        }
    }

    /// Leaves `node` the steps that constrain its input, and returns the others.
    ///
    /// A pipe that sees the input stays even if it converts, since its own rules come first.
    pub fn keep_input_steps(&self, node: &mut Node) -> Vec<Step> {
        let mut steps = std::mem::take(&mut node.steps);
        let rules_convert = node.converts() || node.children().into_iter().any(|id| self.node_converts(id));
        let kept = match steps.iter().position(|step| self.step_converts(step)) {
            _ if rules_convert => 0,
            Some(first) => first + usize::from(steps[first].piped().is_some()),
            None => steps.len(),
        };
        let later = steps.split_off(kept);
        node.steps = steps;
        later
    }
}
