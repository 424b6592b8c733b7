//! Sensitive paths, and values in which they are masked.

use std::sync::Arc;

use callpact::mask::{Envelope, MASK, Mask, MaskedCall, declared_paths, holds_mask, is_mask, members};
use callpact::schema::{Complaint, Host, HostAnswer, Node, NodeId, Step as SchemaStep};
use callpact::{Path, Refusal, Schema, Value};

use super::shape::SchemaEditor;
use super::version::{Migration, finished};
use super::{Action, Contract, DataFlow, Failure, FailureKind, Pointer, Route, Step, Version};

/// Whether [`MASK`] stands for a hidden value, or is a string like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MaskMode {
    Honoured,
    Plain,
}

/// The mask for all `versions` of a contract. A call that names no version is most likely in `write`.
pub(super) fn mask_of(name: &str, version_key: Option<&str>, write: u32, versions: &[Version]) -> Mask {
    let mut versions: Vec<_> = versions.iter().collect();
    versions.sort_by_key(|version| version.number != write);
    let envelope = Envelope { tool: Some(name.into()), version_key: version_key.map(String::from) };
    Mask::of_versions(versions.iter().map(|it| (Some(it.number), it.schema(), &it.sensitive[..])))
        .with_envelope(envelope)
}

/// The sensitive paths of the version before: all that the way up reads into one of `newer`, and all
/// that the way back writes from one.
pub(super) fn trace_back(newer: &[Pointer], migration: &Migration) -> Vec<Pointer> {
    let mut up = newer.to_vec();
    // What fills a hole may lead to any sensitive place that the other steps leave empty.
    if !migration.holes.is_empty() && newer.iter().any(|path| !path.is_declared_in(&migration.up.after)) {
        up.extend(migration.holes.iter().map(|hole| hole.at.clone()));
    }
    for (step, after) in with_results(&migration.up).rev() {
        if let Action::Call(call) = &step.action {
            let is_read = |place: &Pointer| !call.passes_on(&step.scope, place);
            up = through_function(up, step, &step.before, after, is_read);
        } else {
            let reversed =
                step.flows().into_iter().map(|it| DataFlow { source: it.target, target: it.source, ..it });
            up = follow(up, reversed.collect(), |pointer| stays(step, pointer));
        }
    }
    let mut down = newer.to_vec();
    for (step, after) in with_results(&migration.down) {
        if let Action::Call(call) = &step.action {
            let reads_any = down.iter().any(|place| !call.passes_on(&step.scope, place));
            down = through_function(down, step, after, &step.before, |_| reads_any);
        } else {
            down = follow(down, step.flows(), |_| !step.guards.is_empty());
        }
    }
    let mut all: Vec<_> = up.into_iter().chain(down).collect();
    all.sort();
    all.dedup();
    let inside_another = |it: &Pointer| all.iter().any(|outer| outer != it && it.starts_with(outer));
    all.iter().filter(|pointer| !inside_another(pointer)).cloned().collect()
}

/// Each step of `route`, with a schema for what it gives.
fn with_results(route: &Route) -> impl DoubleEndedIterator<Item = (&Step, &Schema)> {
    let after = |position: usize| route.steps.get(position + 1).map_or(&route.after, |next| &next.before);
    route.steps.iter().enumerate().map(move |(position, step)| (step, after(position)))
}

/// The sensitive paths on the `older` side of a function, given those on its `newer` side.
///
/// Nothing shows where a function takes a value. A key that the newer side still has keeps its own
/// standing. Any other may have become a sensitive value, unless `is_involved` says that it cannot.
fn through_function(
    mut paths: Vec<Pointer>,
    step: &Step,
    older: &Schema,
    newer: &Schema,
    is_involved: impl Fn(&Pointer) -> bool,
) -> Vec<Pointer> {
    if paths.iter().any(|path| step.scope.meets(path)) {
        let gone =
            |place: &Pointer| step.scope.meets(place) && !place.is_declared_in(newer) && is_involved(place);
        paths.extend(declared_paths(older).into_iter().filter(gone));
    }
    paths
}

/// Whether a value can be at `pointer` before `step`, although the step moves something there.
fn stays(step: &Step, pointer: &Pointer) -> bool {
    !step.guards.is_empty() || SchemaEditor::new(&step.before).found_at(pointer) != NodeId::NEVER
}

/// Where the data at `pointers` goes. A pointer whose data has gone intact is kept only if it `stays`.
fn follow(pointers: Vec<Pointer>, flows: Vec<DataFlow>, stays: impl Fn(&Pointer) -> bool) -> Vec<Pointer> {
    let mut result = Vec::new();
    for pointer in pointers {
        let mut has_gone = false;
        for DataFlow { source, target, intact } in flows.iter().filter(|flow| flow.source.meets(&pointer)) {
            if *intact && pointer.len() >= source.len() {
                has_gone |= pointer.starts_with(source);
                result.push(target.join(pointer[source.len()..].iter().cloned()));
            } else if !(*intact && target.starts_with(&pointer)) {
                result.push(target.clone());
            }
        }
        if !has_gone || stays(&pointer) {
            result.push(pointer);
        }
    }
    result.sort();
    result.dedup();
    result
}

impl Contract {
    /// `failure` as it may be logged or shown. `text` is the input, and `from` its version if that was given.
    pub fn masked_failure(&self, failure: &Failure, text: &str, from: Option<u32>) -> Failure {
        if !self.has_sensitive() {
            return failure.clone();
        }
        let mut call = MaskedCall { errors: failure.errors.clone(), ..MaskedCall::default() };
        if failure.kind == FailureKind::Invalid {
            (call.version, call.text) = (failure.version, Some(text.into()));
        } else {
            let value = text.parse().unwrap_or_default();
            (call.version, call.value) = (self.version_of(&value, from).ok(), Some(value));
        }
        self.masks().apply(&mut call);
        Failure { errors: call.errors, ..failure.clone() }
    }
}

impl Version {
    /// Checks a stored value in which each mask counts as whatever is valid in its place.
    pub(super) fn check_masked(&self, value: &Value) -> Result<Option<Value>, Refusal> {
        // A mask often is valid as it stands, and the plain schema is much the quicker to ask.
        if !self.has_steps && self.stored.check(value) == Ok(None) {
            return Ok(None);
        }
        self.masked.get_or_init(|| taking_masks(&self.stored)).check(value).map_err(|refusal| {
            // The plain schema words the faults better.
            let mut errors = self.stored.check(value).err().map_or(Vec::new(), Refusal::into_errors);
            let is_masked = |path: &Path| value.at(path).is_some_and(is_mask);
            errors.retain(|error| !is_masked(&error.path));
            if errors.is_empty() { refusal } else { Refusal::new(errors) }
        })
    }
}

#[derive(Debug)]
struct HoldsMask;

impl Host for HoldsMask {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, value: &Value, _: &Path) -> HostAnswer<Value> {
        if holds_mask(value) {
            HostAnswer::Pass
        } else {
            HostAnswer::Reject(vec![Complaint::must_be("masked")])
        }
    }
}

/// `schema`, where each node also takes a mask, and keeps for a value with a mask inside only the
/// rules that the mask cannot sway.
fn taking_masks(schema: &Schema) -> Schema {
    let graph = schema.graph();
    let mut builder = graph.to_builder();
    let mask = builder.add(Node::literals(vec![MASK.into()]));
    let guard = builder.add(Node { steps: vec![SchemaStep::Host(Arc::new(HoldsMask))], ..Node::default() });
    let twins: Vec<_> =
        graph.ids().map(|id| if id > NodeId::NEVER { builder.add(Node::default()) } else { id }).collect();
    for id in graph.ids().filter(|&id| id > NodeId::NEVER) {
        let mut loose = Node { steps: Vec::new(), ..graph[id].clone() };
        loose.map_children(|child| twins[child.index()]);
        loose.values =
            loose.values.filter(|values| values.iter().all(|value| members(value).next().is_none()));
        if let Some(rules) = &mut loose.array {
            rules.unique = false;
            if let Some(contains) = &mut rules.contains {
                contains.count.max = None;
            }
        }
        let logic = loose.logic_mut();
        let outcomes = logic.condition.take().map(|it| vec![it.then, it.otherwise]);
        let choices = logic.one_of.take().map(|union| union.to_vec()).into_iter().chain(outcomes);
        logic.all_of.extend(choices.map(|branches| builder.add(Node::any_of(branches))).chain([guard]));
        logic.not = None;
        let loose = builder.add(loose);
        builder[twins[id.index()]] = Node::any_of(vec![mask, loose, id]);
    }
    finished(builder, twins[graph.root().index()], schema)
}
