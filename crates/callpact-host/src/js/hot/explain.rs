//! The interpreter's errors for one part of a value, at which the generated code has found a failure.
//!
//! `findings.ts` puts the part's path before them. It uses them again for other values that fail in the same way,
//! so each text is split around what it quotes of the value.

use callpact::check::{Input, UNDECLARED_KEY, View, missing_key, show};
use callpact::json::{MAX_DEPTH, Map, Segment};
use callpact::schema::{Graph, NodeId, Types};
use callpact::{Code, Error, Limits, Path, Schema, Value, object};

use super::signature::nodes_in_place;
use crate::js::input::JsValue;
use crate::js::session::{Bridge, Session};

/// What the generated code asks about.
#[derive(Clone, Copy)]
pub struct Question {
    /// The node that the part has failed.
    pub node: u32,
    /// What the part is: one of the numbers that follow.
    pub subject: u32,
    /// How deep the part lies in the whole value.
    pub depth: u32,
    /// How many more errors are wanted.
    pub room: u32,
}

const VALUE: u32 = 0;
const MISSING_KEY: u32 = 1;
const UNDECLARED: u32 = 2;
/// The value of the tag of the node's union.
const TAG: u32 = 3;

/// How many branches the interpreter explains in one run, at the most.
const ALL_BRANCHES: usize = 256;

/// The JSON of `Explanation` in `explanation.ts`; nothing if the errors depend on the rest of the value.
pub fn explain(
    schema: &Schema,
    question: Question,
    description: Value,
    bridge: &dyn Bridge,
) -> Option<String> {
    let graph = schema.graph();
    let id = graph.ids().nth(question.node as usize)?;
    let depth = schema.limits().depth.min(MAX_DEPTH).saturating_sub(question.depth as usize);
    let schema = Schema::clone(schema).with_limits(Limits {
        depth,
        errors: question.room as usize,
        ..schema.limits()
    });
    let mut session = Session::new(bridge);
    session.schema = Some(&schema);
    let explanation = session.run(|| {
        let value = JsValue::root(&session, description);
        let key_error =
            |code, (expected, actual): (&str, &str)| vec![Error::new(code, Path::root(), expected, actual)];
        let mut branches = 0;
        let errors = match question.subject {
            VALUE => {
                branches = branches_explained(graph, id, &value)?;
                schema.check_node(id, &value).err()?.errors().to_vec()
            }
            MISSING_KEY => {
                let (expected, actual) = missing_key(graph, id);
                key_error(Code::Required, (&expected, actual))
            }
            UNDECLARED => key_error(Code::Undeclared, UNDECLARED_KEY),
            subject => {
                let tag = graph[id].logic.as_ref()?.unions().next()?.tag(graph)?.path.first()?;
                let members: Map<_> =
                    (subject == TAG).then(|| (tag.clone(), value.clone())).into_iter().collect();
                let mut errors =
                    schema.check_node(id, &JsValue::from_members(members)).err()?.errors().to_vec();
                for error in &mut errors {
                    error.path.pop();
                }
                errors
            }
        };
        // A limit is reached by the whole value, and its error is then the only one.
        errors.iter().all(|error| error.code != Code::Limit).then_some(())?;
        let is_reusable = match value.view() {
            // A text that is shown with escapes is not quoted as it is.
            View::String(_) => !show(&value).contains('\\'),
            // It may be an object whose keys could not be read.
            View::Foreign(name) => name == "undefined",
            _ => true,
        };
        let errors: Value = errors.into_iter().map(|error| split(error, &value, is_reusable)).collect();
        Some(object! { "errors" => errors, "branches" => branches, "isReusable" => is_reusable }.to_string())
    });
    session.verdict().ok().and(explanation)
}

/// At most how many branches of unions the interpreter explains for `value`, which counts against a limit for the
/// whole run. There is no answer where `value` might lead back to a value that holds it.
fn branches_explained(graph: &Graph, id: NodeId, value: &JsValue) -> Option<usize> {
    let kind = match value.view().types() {
        Types::INTEGER | Types::FRACTION => Types::NUMBER,
        kind => kind,
    };
    let is_entered = |&it: &NodeId| match kind {
        Types::OBJECT => graph[it].object.is_some(),
        Types::ARRAY => graph[it].array.is_some(),
        _ => false,
    };
    let unions = |it: NodeId| graph[it].logic.iter().flat_map(|logic| logic.unions());
    let is_shallow = |nodes: &Vec<NodeId>| {
        !nodes
            .iter()
            .any(|it| is_entered(it) || !graph[*it].steps.is_empty() && graph[*it].types.overlaps(kind))
    };
    if let Some(nodes) = nodes_in_place(graph, id).filter(is_shallow) {
        let candidates = nodes
            .into_iter()
            .flat_map(unions)
            .map(|union| union.iter().filter(|&&branch| graph.kinds(branch).overlaps(kind)).count());
        return Some(candidates.filter(|&count| count > 1).sum());
    }
    let reached = graph.reachable(id);
    if Types::CONTAINER.contains(kind) && reached.iter().any(|&it| graph[it].children().contains(&id)) {
        return None;
    }
    Some(if reached.into_iter().flat_map(unions).next().is_some() { ALL_BRANCHES } else { 0 })
}

/// `Words` of `explanation.ts`.
fn split(mut error: Error, value: &JsValue, is_reusable: bool) -> Value {
    const GAP: &str = "\0";
    let length = match value.view() {
        View::String(text) => text.chars().count().to_string(),
        View::Array(items) => items.len().to_string(),
        _ => String::new(),
    };
    let is_shown = error.actual == show(value);
    let (quotes, actual) = match value.view() {
        _ if !is_reusable || !error.path.is_empty() => ("nothing", None),
        View::Number(_) if is_shown => ("number", Some(GAP.into())),
        View::String(_) if is_shown && error.actual.starts_with('"') => ("text", Some(format!("\"{GAP}\""))),
        View::String(_) if is_shown => ("length", Some(error.actual.replace(&length, GAP))),
        View::String(_) | View::Array(_) if error.actual == length => ("length", Some(GAP.into())),
        _ => ("nothing", None),
    };
    let (problem, message, path) = (error.problem(), error.message(), error.path.clone());
    // A text that an author has written is the same whatever the value or the place.
    error.path.push(0);
    let own_message = (error.message() == message).then_some(message);
    let halves = |whole: String, with_gap: Option<String>| -> Value {
        let parts = with_gap.as_deref().filter(|it| *it != whole).and_then(|it| it.rsplit_once(GAP));
        parts.map_or_else(
            || [Value::from(whole.as_str())].into_iter().collect(),
            |(start, end)| [start, end].into_iter().map(Value::from).collect(),
        )
    };
    let whole_actual = error.actual.to_string();
    let problem_with_gap = actual.as_deref().map(|actual| {
        error.actual = actual.into();
        error.problem()
    });
    object! {
        "code" => error.code.as_str(),
        "path" => path.to_json(),
        "place" => after_a_step(&path),
        "expected" => error.expected,
        "quotes" => quotes,
        "actual" => halves(whole_actual, actual),
        "problem" => halves(problem, problem_with_gap),
        "message" => own_message.map_or(Value::Null, Value::from),
    }
}

/// A key as a message writes it, where it is not the first of its path.
pub fn key_in_path(key: &str) -> String {
    after_a_step(&[Segment::from(key)].into_iter().collect())
}

fn after_a_step(path: &Path) -> String {
    let whole: Path = [Segment::Index(0)].into_iter().chain(path.iter().cloned()).collect();
    whole.to_string().split_off("[0]".len())
}
