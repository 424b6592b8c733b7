//! The code that tells which values fail a node in the same way.
//!
//! As long as nothing looks inside a value or calls anything, its errors depend only on its kind and on which of the
//! rules it keeps. Its *signature* has one bit for each rule. Values of one kind and one signature get the same words,
//! but for the number or the text that they quote, so that the interpreter is asked only about the first of them.

use std::fmt::Write;

use callpact::schema::{Graph, NodeId, Tests, Types};

use super::facts::is_leaf;
use super::scalar::{all, any, exact_number_tests, is_comparable, within};
use super::{Generator, Site};

const MOST_NODES: usize = 32;
const MOST_BITS: usize = 16;

/// The nodes that look at the same value as `id` does, unless they are very many.
pub(super) fn nodes_in_place(graph: &Graph, id: NodeId) -> Option<Vec<NodeId>> {
    let mut nodes = vec![id];
    for at in 0..=MOST_NODES {
        let Some(&next) = nodes.get(at) else { return Some(nodes) };
        for inner in graph[next].beside(Tests::Include) {
            if nodes.len() <= MOST_NODES && !nodes.contains(&inner) {
                nodes.push(inner);
            }
        }
    }
    None
}

impl Generator<'_> {
    /// A function of a node and a value that fails it. It gives the signature, or -1 if there is none.
    pub(super) fn signature(&mut self) -> String {
        let mut code = String::from("function signature(node,v){switch(node){\n");
        let mut is_written = vec![false; self.graph.size()];
        for site in self.sites.clone() {
            let Site::Node(id) = site else { continue };
            if !std::mem::replace(&mut is_written[id.index()], true) {
                let signature = self.signature_of(id).unwrap_or_else(|| "-1".into());
                if signature != "0" {
                    _ = writeln!(code, "case {}:return {signature};", id.index());
                }
            }
        }
        code + "}return 0}\n"
    }

    fn signature_of(&mut self, site: NodeId) -> Option<String> {
        let graph = self.graph;
        // The tests for a value that has no signature, and the rules.
        let (mut exceptions, mut rules) = (Vec::new(), Vec::new());
        for id in nodes_in_place(graph, site)? {
            let node = &graph[id];
            if node.notes.as_ref().and_then(|it| it.wording.as_ref()).is_some_and(|it| it.actual.is_some()) {
                return None;
            }
            if !node.steps.is_empty() {
                exceptions.push(self.scalar(id, "v"));
            }
            if node.object.is_some() {
                exceptions.push("isRecord(v)".into());
            }
            if let Some(array) = &node.array {
                let lengths = within(array.length, "v.length");
                rules.extend(lengths.iter().map(|test| format!("isArray(v)&&{test}")));
                exceptions.push(format!("isArray(v)&&{}", all(lengths)));
            }
            if let Some(values) = &node.values {
                values.iter().all(is_comparable).then_some(())?;
                // A value that fails a bare list of literals is not in it.
                let is_bare = node.number.is_none() && node.string.is_none();
                if !(is_leaf(&graph[site])
                    && is_bare
                    && values.iter().all(|it| node.types.contains(Types::of(it))))
                {
                    rules.push(self.one_of(values.iter().collect(), "v"));
                }
            }
            if let Some(number) = &node.number {
                match exact_number_tests(number, "v") {
                    Some((bounds, divisors)) => {
                        exceptions
                            .extend((!divisors.is_empty()).then(|| "isFinite(v)&&!isSafeInteger(v)".into()));
                        rules.extend(
                            bounds.iter().chain(&divisors).map(|test| format!("isFinite(v)&&{test}")),
                        );
                    }
                    None => exceptions.push("isFinite(v)".into()),
                }
            }
            if let Some(string) = &node.string {
                let tests = self.string(id, string, "v");
                // A string that fails a node of one rule has broken that rule, which need not be tried again.
                if !(is_leaf(&graph[site]) && tests.len() == 1 && node.values.is_none()) {
                    rules.extend(tests.iter().map(|test| format!(r#"typeof v==="string"&&{test}"#)));
                }
            }
        }
        (rules.len() <= MOST_BITS).then_some(())?;
        let mut bits = String::from("0");
        for (bit, rule) in rules.iter().enumerate() {
            _ = write!(bits, "|({rule}?0:{})", 1 << bit);
        }
        Some(if exceptions.is_empty() { bits } else { format!("{}?-1:{bits}", any(exceptions)) })
    }
}
