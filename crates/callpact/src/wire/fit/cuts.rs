//! The references that a target cannot follow, where a value goes as JSON text instead.

use hashbrown::HashSet;

use super::descriptions::QUOTED;
use crate::schema::{Graph, Node, NodeId, with_stack};
use crate::wire::table::{Recursion, References, Table};

/// Without references, a shared part is written out at each use. This is how many nodes, or
/// descriptions' lines, all the repeats may add up to before only small parts are repeated.
const REPEATED_WEIGHT: usize = 4000;
const SMALL_WEIGHT: usize = 16;
const LINE: usize = 64;
/// Without references, the most nodes that may nest.
const HEIGHT: usize = 48;

/// The edges to cut, from and to.
pub(super) fn cuts(graph: &Graph, table: &Table) -> HashSet<(NodeId, NodeId)> {
    if table.recursion == Recursion::Any {
        return HashSet::new();
    }
    let marks = vec![SizeMark::New; graph.size()];
    let mut search = Search { graph, table, marks, repeated: 0, cuts: HashSet::new() };
    search.visit(graph.root(), 0);
    if table.recursion == Recursion::Escapable {
        for id in graph.ids() {
            search.visit(id, 0);
        }
    }
    search.cuts
}

#[derive(Clone, Copy)]
enum SizeMark {
    New,
    Open,
    Done(Size),
}

/// The size of a node that is written out in full.
#[derive(Clone, Copy)]
struct Size {
    weight: usize,
    height: usize,
}

struct Search<'a> {
    graph: &'a Graph,
    table: &'a Table,
    marks: Vec<SizeMark>,
    repeated: usize,
    cuts: HashSet<(NodeId, NodeId)>,
}

impl Search<'_> {
    fn visit(&mut self, id: NodeId, depth: usize) -> Size {
        if let SizeMark::Done(size) = self.marks[id.index()] {
            return size;
        }
        self.marks[id.index()] = SizeMark::Open;
        let node = &self.graph[id];
        let words =
            node.description().map_or(0, str::len) / LINE + node.values.as_ref().map_or(0, |it| it.len() / 4);
        let mut size = Size { weight: 1 + words, height: 0 };
        let depth = depth + usize::from(node.alias_of().is_none());
        let children =
            if self.table.recursion == Recursion::Escapable { forced(node) } else { node.children() };
        for child in children {
            match self.follow(child, depth) {
                Some(inner) => {
                    size.weight = size.weight.saturating_add(inner.weight);
                    size.height = size.height.max(inner.height);
                }
                None => {
                    self.cuts.insert((id, child));
                    size.weight = size.weight.saturating_add(QUOTED / LINE);
                }
            }
        }
        size.height += usize::from(node.alias_of().is_none());
        self.marks[id.index()] = SizeMark::Done(size);
        size
    }

    /// The size of `child`, or `None` to cut the edge to it.
    fn follow(&mut self, child: NodeId, depth: usize) -> Option<Size> {
        let inlines = self.table.references == References::None;
        match self.marks[child.index()] {
            SizeMark::Open => None,
            SizeMark::New if inlines && depth > HEIGHT && !self.graph[child].children().is_empty() => None,
            SizeMark::New => Some(with_stack(|| self.visit(child, depth))),
            SizeMark::Done(size) if !inlines || size.height <= 1 && size.weight <= SMALL_WEIGHT => Some(size),
            SizeMark::Done(size) => {
                let affordable = self.repeated.saturating_add(size.weight) <= REPEATED_WEIGHT;
                self.repeated += if affordable { size.weight } else { 0 };
                Some(size).filter(|_| {
                    (affordable || size.weight <= SMALL_WEIGHT) && depth + size.height <= HEIGHT + 2
                })
            }
        }
    }
}

/// The children that a value of `node` cannot do without, counting every branch of a union.
fn forced(node: &Node) -> Vec<NodeId> {
    let mut found = node.in_place();
    let properties = node.object.iter().flat_map(|rules| rules.properties.values());
    found.extend(properties.filter(|property| property.required).map(|property| property.node));
    for rules in node.array.iter().filter(|rules| rules.length.min > 0) {
        found.extend(rules.prefix.iter().map(|element| element.node).chain(rules.rest));
    }
    found
}
