//! Changes to the items of an array.

use callpact::Value;
use callpact::schema::{ArrayRules, Fill, NodeId};

use super::{Comparison, EVERY, Effect, LocalChange, NodePair, phrases};
use crate::canonical::Merged;
use crate::diff::ChangeCode;

impl Comparison<'_> {
    pub(super) fn arrays(&mut self, merged: [&Merged; 2]) -> Vec<LocalChange> {
        let place = |pick: &dyn Fn(&ArrayRules) -> Option<NodeId>| -> NodePair {
            merged.map(|it| it.arrays.iter().filter_map(|rules| pick(rules)).collect())
        };
        let mut found = Vec::new();
        let [was, is] = merged.map(|it| it.arrays.iter().any(|rules| rules.unique));
        if was != is {
            let message = if is { "items must now be unique" } else { "items may now repeat" };
            let change =
                LocalChange::new(ChangeCode::RuleChanged, Effect { loses: is, gains: was }, message.into());
            found.push(change.about(["unique".into(), is.into()]));
        }
        let front = merged.iter().flat_map(|it| &it.arrays).map(|rules| rules.prefix.len()).max();
        for index in 0..front.unwrap_or(0) {
            found.extend(
                self.inner(index, place(&|rules| rules.prefix.get(index).map(|it| it.node).or(rules.rest))),
            );
            let fills =
                merged.map(|it| it.arrays.iter().find_map(|rules| rules.prefix.get(index)?.default.as_ref()));
            found.extend(fill_change(fills).map(|it| it.under(index)));
        }
        let rest = place(&|rules| rules.rest.or(rules.unevaluated));
        if rest.iter().any(|nodes| !nodes.is_empty()) {
            found.extend(self.inner(EVERY, rest));
        }
        let contained = place(&|rules| Some(rules.contains.as_ref()?.node));
        if contained.iter().all(|nodes| !nodes.is_empty()) {
            let inner = self.inner(EVERY, contained).into_iter();
            found.extend(inner.map(|it| it.qualified("in the item that it must contain", "contains".into())));
        }
        found
    }
}

/// The change to a definition's default.
pub(super) fn fill_change(fills: [Option<&Fill>; 2]) -> Option<LocalChange> {
    let [old, new] = fills.map(|fill| match fill? {
        Fill::Value(value) => Some(value.clone()),
        Fill::Factory(_) => Some(Value::from("(computed)")),
    });
    phrases::remark("default", old.as_ref(), new.as_ref())
}
