//! Reading a tuple.

use super::definition::Source;
use super::fault::{Built, DefinitionSite};
use super::graph_builder::GraphBuilder;
use super::lower::{DefinitionReader, Member, Presence};
use crate::schema::{ArrayRules, Count, Element, Node, NodeId, Types};

enum TupleEntry {
    One(Member),
    Spread(NodeId),
}

impl<'a> DefinitionReader<'a> {
    pub(super) fn tuple(&mut self, items: &[Source<'a>], whole: DefinitionSite) -> Built {
        let (mut parts, mut spreads) = (Vec::new(), Vec::new());
        let mut items = items.iter().copied();
        while let Some(item) = items.next() {
            let site = DefinitionSite::whole(item.address());
            if item.text() != Some("...") {
                parts.push((site, TupleEntry::One(self.member(item)?)));
                continue;
            }
            let spread = items.next().ok_or_else(|| site.fault("`...` must be followed by an array type"))?;
            let node = self.node(spread)?;
            spreads.push(node);
            parts.push((DefinitionSite::whole(spread.address()), TupleEntry::Spread(node)));
        }
        self.builder.apply(whole, &spreads, |builder| {
            // A spread of a union gives one tuple for each of its branches.
            let mut tuples = vec![Tuple::default()];
            for (site, part) in parts {
                builder.site = site;
                match part {
                    TupleEntry::One(member) => {
                        builder.charge(tuples.len().saturating_sub(1))?;
                        for tuple in &mut tuples {
                            tuple.push(member.clone(), site)?;
                        }
                    }
                    TupleEntry::Spread(arrays) => tuples = spread_each(builder, tuples, arrays)?,
                }
            }
            let branches: Vec<_> = tuples.into_iter().map(|tuple| builder.add(tuple.into_node())).collect();
            if let [only] = branches[..] { Ok(only) } else { builder.union(&branches) }
        })
    }
}

fn spread_each(builder: &mut GraphBuilder, tuples: Vec<Tuple>, arrays: NodeId) -> Built<Vec<Tuple>> {
    let leaves = builder.leaves(arrays)?;
    let mut longer = Vec::new();
    for tuple in tuples {
        builder.charge(
            leaves.len().saturating_sub(1) * (1 + tuple.rules.prefix.len() + tuple.rules.suffix.len()),
        )?;
        for (mut tuple, &leaf) in std::iter::repeat_n(tuple, leaves.len()).zip(&leaves) {
            tuple.spread(builder, leaf)?;
            longer.push(tuple);
        }
    }
    Ok(longer)
}

#[derive(Clone, Default)]
struct Tuple {
    rules: ArrayRules,
    /// How many of the first elements must be present.
    required: usize,
    /// How many items the variadic part may take.
    variadic: Count,
}

impl Tuple {
    fn push(&mut self, Member { node, presence }: Member, site: DefinitionSite) -> Built<()> {
        let rules = &mut self.rules;
        let may_end = self.required < rules.prefix.len();
        let after_optional = may_end && rules.prefix.last().is_some_and(|last| last.default.is_none());
        match (presence, rules.rest.is_some()) {
            (Presence::Required, _) if may_end => {
                return Err(site.fault("a required element cannot follow an optional or defaulted one"));
            }
            (Presence::Required, true) => rules.suffix.push(node),
            (_, true) => return Err(site.fault("an element after the variadic part must be required")),
            (Presence::Required, false) => {
                rules.prefix.push(node.into());
                self.required += 1;
            }
            (Presence::Optional, false) => rules.prefix.push(node.into()),
            (Presence::Default(_), false) if after_optional => {
                return Err(site.fault("a defaulted element cannot follow an optional one"));
            }
            (Presence::Default(fill), false) => rules.prefix.push(Element { node, default: Some(*fill) }),
        }
        Ok(())
    }

    fn spread(&mut self, builder: &mut GraphBuilder, array: NodeId) -> Built<()> {
        let site = builder.site;
        let node = builder.copy(array);
        builder.charge(1)?;
        let plain = super::intersect::is_plain(&node) && node.steps.is_empty() && node.values.is_none();
        let rules = node.array.unwrap_or_default();
        if node.types != Types::ARRAY || !plain || rules.unique {
            return Err(site.fault("`...` in a tuple needs a plain array or tuple type"));
        }
        let fixed = (rules.prefix.len() + rules.suffix.len()) as u64;
        let fits = |at: usize| rules.length.max.is_none_or(|max| (at as u64) < max);
        for (at, element) in rules.prefix.iter().enumerate().take_while(|&(at, _)| fits(at)) {
            let presence = match element.default.clone() {
                _ if (at as u64) < rules.length.min => Presence::Required,
                Some(fill) => Presence::Default(Box::new(fill)),
                None => Presence::Optional,
            };
            self.push(Member { node: element.node, presence }, site)?;
        }
        if rules.rest != Some(NodeId::NEVER) && rules.length.max.is_none_or(|max| max > fixed) {
            if self.rules.rest.replace(rules.rest.unwrap_or(NodeId::ANY)).is_some() {
                return Err(site.fault("a tuple can have only one variadic part"));
            }
            let Count { min, max } = rules.length;
            self.variadic = Count { min: min.saturating_sub(fixed), max: max.map(|max| max - fixed) };
            if self.variadic.min > 0 && self.required < self.rules.prefix.len() {
                return Err(site.fault("a required element cannot follow an optional or defaulted one"));
            }
        }
        for &node in &rules.suffix {
            self.push(node.into(), site)?;
        }
        Ok(())
    }

    fn into_node(mut self) -> Node {
        let (start, end) = (self.rules.prefix.len() as u64, self.rules.suffix.len() as u64);
        self.rules.length = Count {
            min: self.variadic.min.saturating_add(self.required as u64 + end),
            max: self.variadic.max.map(|max| max.saturating_add(start + end)),
        };
        self.rules.rest.get_or_insert(NodeId::NEVER);
        Node { array: Some(Box::new(self.rules)), ..Node::of(Types::ARRAY) }
    }
}
