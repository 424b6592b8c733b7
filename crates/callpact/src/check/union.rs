//! Choosing a union's branch, and explaining why none fits.

use std::borrow::Cow;

use super::run::{Checked, Failed, PathChain, Seen};
use super::{Code, Error, Input, Run, View, phrase};
use crate::json::Path;
use crate::schema::{NodeId, Tag, Types, Union};

/// How many branches one run explains before it only lists a union's alternatives.
const EXPLAINED_BRANCHES: usize = 256;
/// How many branches' faults one error spells out.
const JOINED_BRANCHES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exclusivity {
    AnyOf,
    OneOf,
}

/// What an object has at a union's tag.
enum AtTag<'i, I> {
    Absent,
    Found(&'i I),
}

fn at_tag<'i, I: Input>(tag: &Tag, input: &'i I) -> Option<AtTag<'i, I>> {
    let mut value = input;
    for key in &tag.path {
        let View::Object(members) = value.view() else { return None };
        let Some(inner) = members.get(key) else { return Some(AtTag::Absent) };
        value = inner;
    }
    Some(AtTag::Found(value))
}

impl<'g, I: Input> Run<'g, I> {
    pub(super) fn union(
        &mut self,
        id: NodeId,
        union: &'g Union,
        exclusivity: Exclusivity,
        input: &I,
        at: &PathChain,
        mut seen: Seen,
    ) -> Checked<I> {
        let candidates = self.candidates(union, input);
        if let [only] = *candidates {
            return self.node(only, input, at, seen);
        }
        self.forked(|run| {
            let mut found = None;
            for &branch in candidates.iter() {
                let Ok(output) = run.attempt(branch, input, at, seen.as_deref_mut()) else { continue };
                if found.is_some() && exclusivity == Exclusivity::OneOf {
                    let expected = "a value that fits exactly one alternative";
                    return run.fail(id, Code::Union, at, || (expected, "one that fits several"));
                }
                found = found.or(Some(output));
                if exclusivity == Exclusivity::AnyOf && seen.is_none() {
                    break;
                }
            }
            match found {
                Some(output) => Ok(output),
                None if run.collecting() => run.explain(id, union, &candidates, input, at),
                None => Err(Failed),
            }
        })
    }

    /// The branches that the value's type and tag leave.
    fn candidates(&self, union: &'g Union, input: &I) -> Cow<'g, [NodeId]> {
        let types = input.view().types();
        let tag = (types == Types::OBJECT).then(|| union.tag(self.graph)).flatten();
        match tag.and_then(|tag| Some((tag, at_tag(tag, input)?))) {
            Some((tag, AtTag::Absent)) => Cow::Borrowed(&tag.when_absent),
            Some((tag, AtTag::Found(value))) => {
                Cow::Borrowed(value.to_value(0).map_or(&tag.untagged, |value| tag.select(&value)))
            }
            None => {
                let kind = if Types::NUMBER.contains(types) { Types::NUMBER } else { types };
                union.iter().copied().filter(|&branch| self.graph.kinds(branch).overlaps(kind)).collect()
            }
        }
    }

    #[cold]
    fn explain(
        &mut self,
        id: NodeId,
        union: &Union,
        candidates: &[NodeId],
        input: &I,
        at: &PathChain,
    ) -> Checked<I> {
        let graph = self.graph;
        let view = input.view();
        let tag = union.tag(graph).and_then(|tag| Some((tag, at_tag(tag, input)?)));
        if let (Some((tag, found)), []) = (tag, candidates) {
            let (code, actual) = match found {
                AtTag::Absent => (Code::Required, "missing".into()),
                AtTag::Found(value) => (Code::Unit, phrase::show(value)),
            };
            let mut path = at.path();
            for key in &tag.path {
                path.push(key.as_str());
            }
            self.errors.push(Error::new(code, path, phrase::literals(&tag.literals), actual));
            return Err(Failed);
        }
        self.explanations += candidates.len();
        let finite = graph.literals(id).is_some();
        if !candidates.is_empty() && !finite && self.explanations <= EXPLAINED_BRANCHES {
            return self.explain_branches(id, candidates, input, at);
        }
        let code = match (finite, candidates) {
            (true, _) => Code::Unit,
            (false, []) => Code::Domain,
            (false, _) => Code::Union,
        };
        self.fail(id, code, at, || {
            let alternatives =
                phrase::list(distinct(union.iter().map(|&branch| phrase::describe(graph, branch))));
            match code {
                Code::Domain => (alternatives, phrase::kind(&view).into()),
                Code::Unit => (alternatives, phrase::show(input)),
                _ => (format!("one of {} alternatives: {alternatives}", union.len()), phrase::show(input)),
            }
        })
    }

    /// Reports the places at which every candidate fails, or else each candidate's first fault.
    fn explain_branches(
        &mut self,
        id: NodeId,
        candidates: &[NodeId],
        input: &I,
        at: &PathChain,
    ) -> Checked<I> {
        let before = self.errors.len();
        let mut faults = Vec::new();
        for &branch in candidates {
            _ = self.node(branch, input, at, None);
            faults.push(self.errors.split_off(before));
        }
        let Some(first) = faults.first() else { return Err(Failed) };
        let mut shared: Vec<&Path> = Vec::new();
        for error in first {
            let everywhere: Option<Vec<_>> =
                faults.iter().map(|it| it.iter().find(|it| it.path == error.path)).collect();
            if let Some(same_place) = everywhere.filter(|_| !shared.contains(&&error.path)) {
                shared.push(&error.path);
                self.errors.push(join(&same_place));
            }
        }
        if !shared.is_empty() {
            return Err(Failed);
        }
        let depth = at.path().len();
        self.fail(id, Code::Union, at, || {
            let remedies = faults.iter().filter_map(|errors| errors.first()).map(|error| {
                let inner: Path = error.path.iter().skip(depth).cloned().collect();
                let problem = if error.code == Code::Union {
                    "must fit one of its own".into()
                } else {
                    // Not the whole problem: only `actual` may quote the input, so that it can be masked.
                    format!("must be {}", error.expected)
                };
                format!("{inner} {problem}").trim_start().to_owned()
            });
            let remedies: Vec<_> = distinct(remedies).take(JOINED_BRANCHES).collect();
            (format!("one of its alternatives: {}", remedies.join(" or ")), String::new())
        })
    }
}

/// One error for the faults that each branch found at one place.
fn join(errors: &[&Error]) -> Error {
    let mut joined = errors[0].clone();
    if joined.code != Code::Union {
        let expected =
            errors.iter().filter(|error| error.code != Code::Union).map(|error| error.expected.to_string());
        joined.expected = distinct(expected).take(JOINED_BRANCHES).collect::<Vec<_>>().join(" or ").into();
    }
    joined.quotes = errors.iter().map(|error| error.quotes).fold(joined.quotes, Ord::max);
    if errors.iter().any(|error| error.code != joined.code) {
        joined.code = Code::Union;
    }
    joined
}

fn distinct(phrases: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let mut seen = hashbrown::HashSet::new();
    phrases.filter(move |phrase| seen.insert(phrase.clone()))
}
