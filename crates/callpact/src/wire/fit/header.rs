//! MCP's `x-mcp-header`, which counts only on a key that is reached through `properties` alone.

use hashbrown::HashSet;

use super::Fitting;
use crate::json::DEFAULT_DEPTH;
use crate::schema::NodeId;
use crate::wire::LossKind;

const HEADER: &str = "x-mcp-header";

impl Fitting<'_> {
    /// Gives the way to each mirrored key nodes of its own, so that sharing cannot move it under `$defs`.
    pub(super) fn pin_headers(&mut self, root: NodeId) -> NodeId {
        let nodes = &self.builder.nodes;
        let header = |id: NodeId| Some((id, nodes[id].notes.as_ref()?.extra.get(HEADER)?.clone()));
        let marked: Vec<_> = self.builder.ids.iter().filter_map(|&id| header(id)).collect();
        if marked.is_empty() {
            return root;
        }
        let before = self.builder.ids.len();
        let root = self.pinned(root, &mut HashSet::new(), 0).unwrap_or(root);
        let copies =
            self.builder.ids[before..].iter().filter_map(|&id| self.builder.nodes[id].notes.as_ref());
        let kept: HashSet<_> = copies.filter_map(|notes| notes.extra.get(HEADER).cloned()).collect();
        for (id, name) in marked {
            self.builder.nodes[id].notes_mut().extra.remove(HEADER);
            if !kept.contains(&name) {
                let how = format!(
                    "{name} is not on a key reached through properties alone, and clients would drop the tool"
                );
                self.lose(HEADER, LossKind::Unsaid, &how);
            }
        }
        root
    }

    /// A copy of `wire` that nothing else refers to, if it or a key below it is mirrored.
    fn pinned(&mut self, wire: NodeId, seen: &mut HashSet<NodeId>, depth: usize) -> Option<NodeId> {
        let has_header = |this: &Self, id: NodeId| {
            this.builder.nodes[id].notes.as_ref().is_some_and(|notes| notes.extra.contains_key(HEADER))
        };
        let mut target = wire;
        while let Some(next) = self.builder.nodes[target].alias_of().filter(|_| !has_header(self, target)) {
            target = next;
        }
        if depth > DEFAULT_DEPTH / 4 || !seen.insert(target) {
            return None;
        }
        let properties =
            self.builder.nodes[target].object.as_ref().map(|it| it.properties.clone()).unwrap_or_default();
        let pin = |(key, property): (_, crate::schema::Property)| {
            Some((key, self.pinned(property.node, seen, depth + 1)?))
        };
        let pins: Vec<_> = properties.into_iter().filter_map(pin).collect();
        if pins.is_empty() && !(depth > 0 && has_header(self, target)) {
            return None;
        }
        let whole = self.past_aliases(wire);
        let mut node = self.builder.nodes[whole].clone();
        node.notes_mut().name = None;
        for (key, pin) in pins {
            if let Some(property) = node.object_mut().properties.get_mut(&key) {
                property.node = pin;
            }
        }
        Some(self.variant(whole, node))
    }
}
