//! Code for the nodes that apply to the same value as their parent.

use callpact::schema::{Logic, NodeId, Types, Union};

use super::scalar::{any, is_comparable};
use super::{Body, Generator, emit, literal};

/// Each literal of a tag nests the code one deeper, which the engine's parser must follow.
const MOST_TAGS: usize = 512;

impl Generator<'_> {
    pub(super) fn logic(&mut self, body: &mut Body, logic: &Logic) {
        for part in logic.conjuncts() {
            self.in_place(body, part, "v");
        }
        if let Some(union) = &logic.any_of {
            self.union(body, union, Self::first_of);
        }
        if let Some(union) = &logic.one_of {
            self.union(body, union, Self::only_one_of);
        }
        if let Some(it) = logic.condition {
            let [test, then, otherwise] = [it.test, it.then, it.otherwise].map(|id| self.test(id, "v", "d"));
            emit!(body, "if(!({test}?{then}:{otherwise})){}", body.fail);
        }
        if let Some(excluded) = logic.not {
            emit!(body, "if({}){}", self.test(excluded, "v", "d"), body.fail);
        }
    }

    /// Lets the tag, where there is one, pick the branches that `choose` tries.
    fn union(&mut self, body: &mut Body, union: &Union, choose: fn(&mut Self, &[NodeId]) -> String) {
        let graph = self.graph;
        let tag = union.tag(graph).filter(|tag| tag.literals.iter().all(is_comparable));
        let tag = tag.filter(|tag| tag.literals.len() <= MOST_TAGS);
        let Some(tag) = tag else { return emit!(body, "if(!{}){}", choose(self, union), body.fail) };
        // The tag is read as it comes. One that is inherited picks branches that then find it absent, which
        // is wrong only where some branch can do without it.
        let must_be_own = !tag.when_absent.is_empty() || tag.path.len() > 1;
        let read = tag.path.iter().map(|key| literal(key)).fold("v".to_owned(), |object, key| {
            if must_be_own { format!("own({object},{key})") } else { format!("{object}?.[{key}]") }
        });
        // An array or a string has keys too, such as `length`.
        let takes_others = union.iter().any(|&branch| graph.kinds(branch).overlaps(!Types::OBJECT));
        emit!(
            body,
            "{{const t={}{read};let fits;",
            if takes_others { "!isRecord(v)?undefined:" } else { "" }
        );
        for value in &tag.literals {
            emit!(body, "if({})fits={};else", self.one_of(vec![value], "t"), choose(self, tag.select(value)));
        }
        let is_left = |&branch: &NodeId| {
            tag.when_absent.contains(&branch)
                || graph.kinds(branch).overlaps(!Types::OBJECT)
                || tag.untagged.contains(&branch)
        };
        let left: Vec<_> = union.iter().copied().filter(is_left).collect();
        emit!(body, "fits={};if(!fits){}}}", choose(self, &left), body.fail);
    }

    fn first_of(&mut self, branches: &[NodeId]) -> String {
        let attempt = |&branch: &NodeId| {
            if !self.acts(branch) {
                return self.test(branch, "v", "d");
            }
            format!("((w={})!==F&&(o=w,true))", self.output(branch, "v", "d"))
        };
        any(branches.iter().map(attempt).collect())
    }

    fn only_one_of(&mut self, branches: &[NodeId]) -> String {
        match branches {
            [] | [_] => self.first_of(branches),
            _ => {
                let counts: Vec<_> =
                    branches.iter().map(|&it| format!("({}?1:0)", self.test(it, "v", "d"))).collect();
                format!("({}===1)", counts.join("+"))
            }
        }
    }
}
