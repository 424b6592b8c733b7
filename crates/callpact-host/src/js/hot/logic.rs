//! Code for the nodes that apply to the same value as their parent.

use callpact::schema::{Logic, Node, NodeId, Types, Union};

use super::facts::is_leaf;
use super::scalar::{any, is_comparable};
use super::{Body, Failure, Generator, Site, emit, literal};

/// Each literal of a tag nests the code one deeper, which the engine's parser must follow.
const MOST_TAGS: usize = 512;

const MOST_PLAIN_BRANCHES: usize = 6;

/// The node's `anyOf`, if nothing else in the node looks at a value before its steps.
pub(super) fn sole_union(node: &Node) -> Option<&Union> {
    let logic = node.logic.as_ref().filter(|_| node.types == Types::ANY && !node.has_rules())?;
    let others = logic.conjuncts().count() + logic.tests().count() + logic.one_of.iter().count();
    logic.any_of.as_ref().filter(|_| others == 0)
}

fn only_a_union(node: &Node) -> Option<&Union> {
    sole_union(node).filter(|_| node.steps.is_empty())
}

impl Generator<'_> {
    pub(super) fn logic(&mut self, body: &mut Body, id: NodeId, logic: &Logic) {
        // What one part finds is the whole reason only if no other part looks at the value.
        let node = &self.graph[id];
        let parts = logic.conjuncts().count() + logic.unions().count() + logic.tests().count();
        let is_alone = parts == 1 && node.object.is_none() && node.array.is_none();
        let failure = if is_alone { body.failure } else { Failure::Quiet };
        for part in logic.conjuncts() {
            self.in_place(body, part, "v", failure);
        }
        if let Some(union) = &logic.any_of {
            self.union(body, (id, failure), union, Self::first_of);
        }
        if let Some(union) = &logic.one_of {
            self.union(body, (id, failure), union, Self::only_one_of);
        }
        if let Some(it) = logic.condition {
            let [test, then, otherwise] = [it.test, it.then, it.otherwise].map(|id| self.test(id, "v", "d"));
            emit!(body, "if(!({test}?{then}:{otherwise})){}", body.fail);
        }
        if let Some(excluded) = logic.not {
            emit!(body, "if({}){}", self.test(excluded, "v", "d"), body.fail);
        }
    }

    /// A test that only values pass which the union `id` gives back unchanged. It covers the branches that have no
    /// parts, so that an optional or a nullable scalar needs no call.
    pub(super) fn plain_branches(&mut self, id: NodeId, value: &str) -> Option<String> {
        let graph = self.graph;
        let (mut tests, mut tried) = (Vec::new(), Types::NONE);
        let mut waiting: Vec<_> = only_a_union(&graph[graph.resolve(id)])?.iter().rev().copied().collect();
        for _ in 0..MOST_PLAIN_BRANCHES {
            let Some(branch) = waiting.pop().map(|it| graph.resolve(it)) else { break };
            if let Some(inner) = only_a_union(&graph[branch]) {
                waiting.extend(inner.iter().rev());
                continue;
            }
            // An earlier branch that takes the value would give the output.
            if is_leaf(&graph[branch]) && !graph.kinds(branch).overlaps(tried | Types::CONTAINER) {
                tests.push(self.scalar(branch, value));
            } else {
                tried = tried | graph.kinds(branch);
            }
        }
        (!tests.is_empty()).then(|| any(tests))
    }

    /// Lets the tag, where there is one, pick the branches that `choose` tries.
    fn union(
        &mut self,
        body: &mut Body,
        (id, failure): (NodeId, Failure),
        union: &Union,
        choose: fn(&mut Self, &[NodeId], Failure) -> String,
    ) {
        let graph = self.graph;
        let tag = union.tag(graph).filter(|tag| tag.literals.iter().all(is_comparable));
        let tag = tag.filter(|tag| tag.literals.len() <= MOST_TAGS);
        let Some(tag) = tag else {
            let failure = if union.tag(graph).is_none() { failure } else { Failure::Quiet };
            return emit!(body, "if(!{}){}", choose(self, union, failure), body.fail);
        };
        let failure = if tag.path.len() == 1 { failure } else { Failure::Quiet };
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
            let branches = tag.select(value);
            let fits = choose(self, branches, if branches.len() == 1 { failure } else { Failure::Quiet });
            emit!(body, "if({})fits={fits};else", self.one_of(vec![value], "t"));
        }
        let is_left = |&branch: &NodeId| {
            tag.when_absent.contains(&branch)
                || graph.kinds(branch).overlaps(!Types::OBJECT)
                || tag.untagged.contains(&branch)
        };
        let left: Vec<_> = union.iter().copied().filter(is_left).collect();
        emit!(body, "{{fits={};", choose(self, &left, Failure::Quiet));
        if failure == Failure::Quiet {
            return emit!(body, "}}if(!fits){}}}", body.fail);
        }
        let key = literal(&tag.path[0]);
        if tag.when_absent.is_empty() && tag.untagged.is_empty() {
            let site = self.site(Site::Tag(id));
            emit!(body, "if(!fits&&isRecord(v))found=miss(undefined,{site},{key},t,v);");
        }
        // To the interpreter an inherited tag is absent, and picks no branch.
        emit!(body, "}}if(!fits){{if(t!==undefined&&own(v,{key})!==t)found=undefined;{}}}}}", body.fail);
    }

    fn first_of(&mut self, branches: &[NodeId], failure: Failure) -> String {
        // The errors of a union are those of a branch where no other branch takes that kind of value.
        let graph = self.graph;
        let takers = |kind| branches.iter().filter(|&&it| graph.kinds(it).overlaps(kind)).count();
        let kinds = [
            Types::OBJECT,
            Types::ARRAY,
            Types::STRING,
            Types::NUMBER,
            Types::BOOLEAN,
            Types::NULL,
            Types::FOREIGN,
        ];
        let shared =
            kinds.into_iter().filter(|&kind| takers(kind) > 1).fold(Types::NONE, |all, kind| all | kind);
        let attempt = |&branch: &NodeId| {
            let failure = if graph.kinds(branch).overlaps(shared) { Failure::Quiet } else { failure };
            if !self.acts(branch) {
                return self.verdict(branch, "v", "d", failure);
            }
            format!("((w={})!==F&&(o=w,true))", self.output(branch, "v", "d", "p", failure))
        };
        any(branches.iter().map(attempt).collect())
    }

    fn only_one_of(&mut self, branches: &[NodeId], failure: Failure) -> String {
        match branches {
            [] | [_] => self.first_of(branches, failure),
            _ => {
                let counts: Vec<_> =
                    branches.iter().map(|&it| format!("({}?1:0)", self.test(it, "v", "d"))).collect();
                format!("({}===1)", counts.join("+"))
            }
        }
    }
}
