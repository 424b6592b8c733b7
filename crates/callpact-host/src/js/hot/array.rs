//! Code for the rules for arrays.

use callpact::schema::{ArrayRules, NodeId, Types};

use super::scalar::{all, within};
use super::{Body, Generator, Part, Place, emit};

const STORE: &str = "if(o===v)o=[...v];o[i]=y;";

fn item(node: NodeId, place: Place) -> Part<'static> {
    Part { node, value: "x", key: "i", store: STORE, place }
}

impl Generator<'_> {
    pub(super) fn array(&mut self, body: &mut Body, id: NodeId, rules: &ArrayRules) -> Option<()> {
        let node = &self.graph[id];
        let (prefix, suffix, fail) = (rules.prefix.len(), rules.suffix.len(), body.fail);
        emit!(body, "{}{{const n=v.length;", if node.types == Types::ARRAY { "" } else { "if(isArray(v))" });
        // Copying or hashing an item takes longer than checking it.
        let cost = if rules.unique || self.acts(id) { "8*n" } else { "n" };
        emit!(body, "if(!{}){fail}if((fuel-={cost})<0)bail();", all(within(rules.length, "n")));
        // Items past the end of a tuple are a fault in its length.
        if rules.rest == Some(NodeId::NEVER) {
            emit!(body, "if(n>{}){fail}", prefix + suffix);
        }
        for (index, element) in rules.prefix.iter().enumerate() {
            emit!(body, "if(n>{index}){{const i={index},x=v[i];");
            self.part(body, item(element.node, Place::Single));
            emit!(body, "}}");
        }
        if let Some(rest) = rules.rest.filter(|&rest| rest != NodeId::ANY && rest != NodeId::NEVER) {
            emit!(body, "for(let i={prefix};i<n-{suffix};i++){{const x=v[i];");
            self.part(body, item(rest, Place::InLoop));
            emit!(body, "}}");
        }
        for (position, &last) in rules.suffix.iter().enumerate() {
            emit!(body, "{{const i=n-{};if(i>={prefix}){{const x=v[i];", suffix - position);
            self.part(body, item(last, Place::Single));
            emit!(body, "}}}}");
        }
        for (index, element) in rules.prefix.iter().enumerate() {
            if let Some(default) = &element.default {
                emit!(body, "if(o.length==={index}){{const i={index};");
                self.fill(body, element.node, default, "i", STORE)?;
                emit!(body, "}}");
            }
        }
        if let Some(contains) = &rules.contains {
            let matches = self.test(contains.node, "x", "d+1");
            emit!(body, "let m=0;for(let i=0;i<n;i++){{const x=v[i];if({matches})m++}}");
            emit!(body, "if(!{}){fail}", all(within(contains.count, "m")));
        }
        if rules.unique {
            emit!(body, "if(!distinct(v,d)){fail}");
        }
        emit!(body, "}}");
        Some(())
    }
}
