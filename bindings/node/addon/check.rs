//! Running the interpreter on JavaScript values.
//!
//! An answer is nothing if the output is the input, the tape of any other output, or a refusal's JSON.

use callpact::check::Input;
use callpact::json::MAX_DEPTH;
use callpact::schema::Step;
use callpact::{Code, Error, Limits, Path, Refusal, Schema, Value};
use napi_derive::napi;

use crate::fault::{Result, misuse};
use crate::host::complaint;
use crate::input::Js;
use crate::numbers::Big;
use crate::session::{Bridge, Session};
use crate::text::{Bytes, Json};
use crate::{Handle, tape};

fn answer(session: &Session, run: impl FnOnce() -> Result<Option<Js>, Refusal>) -> Option<String> {
    let tape = session.run(|| run()?.map(|output| tape::of(&output, session.big, &Path::root())).transpose());
    session.verdict().and(tape).unwrap_or_else(|refusal| Some(refusal.to_json().to_string()))
}

#[napi(catch_unwind)]
pub fn check(schema: &Handle, description: Json, bridge: Bridge) -> Option<String> {
    run(schema, description, &bridge)
}

pub(crate) fn run(schema: &Schema, description: Json, bridge: &Bridge) -> Option<String> {
    let mut session = Session::new(bridge);
    session.schema = Some(schema);
    answer(&session, || schema.check(&Js::root(&session, description.0)))
}

/// [`check`] for the generated code, which hands over one node, `depth` deep in the value, or only
/// the converting keyword that is its `step`.
#[napi(catch_unwind)]
pub fn check_node(
    schema: &Handle,
    node: u32,
    depth: u32,
    description: Json,
    bridge: Bridge,
    step: Option<u32>,
) -> Result<Option<String>> {
    let node = schema.graph().ids().nth(node as usize).ok_or_else(|| misuse("no such node"))?;
    let depth = schema.limits().depth.min(MAX_DEPTH).saturating_sub(depth as usize);
    let schema = Schema::clone(schema).with_limits(Limits { depth, errors: 1, ..schema.limits() });
    let mut session = Session::new(&bridge);
    session.schema = Some(&schema);
    Ok(answer(&session, || {
        let value = Js::root(&session, description.0);
        let Some(Step::Convert(morph)) = step.and_then(|at| schema.graph()[node].steps.get(at as usize))
        else {
            return schema.check_node(node, &value);
        };
        let output = value.to_value(schema.limits().depth).and_then(|value| (morph.convert)(&value));
        let refusal = || Error::new(Code::Predicate, Path::root(), morph.expected, "").into();
        output.map(|output| Some(Js::from_value(output))).ok_or_else(refusal)
    }))
}

/// Whether a string keeps the rules for strings of one node; nothing if a pattern ran out of steps.
#[napi(catch_unwind)]
pub fn allows_text(schema: &Handle, node: u32, text: Bytes) -> Option<bool> {
    let graph = schema.graph();
    graph[graph.ids().nth(node as usize)?].string.as_ref()?.allows(callpact::json::utf8(&text.0).ok()?).ok()
}

/// Whether a finite number keeps the rules for numbers of one node.
#[napi(catch_unwind)]
pub fn allows_number(schema: &Handle, node: u32, number: Json) -> Option<bool> {
    let graph = schema.graph();
    Some(graph[graph.ids().nth(node as usize)?].number.as_ref()?.allows(number.0.as_number()?))
}

/// Gives JavaScript the value of JSON text with no number rounded, after running `schema` on it.
/// There is no answer where `JSON.parse` would do.
#[napi(catch_unwind)]
pub fn settle(json: Bytes, bigint: bool, schema: Option<&Handle>, bridge: Bridge) -> Option<String> {
    let mut session = Session::new(&bridge);
    session.big = Big::from_option(bigint);
    if session.big.is_plain_text(&json.0) {
        return None;
    }
    answer(&session, || {
        let value = Js::from_value(Value::read(callpact::json::utf8(&json.0)?, MAX_DEPTH)?);
        Ok(Some(schema.map(|schema| schema.check(&value)).transpose()?.flatten().unwrap_or(value)))
    })
}

/// The refusal for faults that were found in JavaScript, each with a `code` and a complaint's keys.
pub(crate) fn read_faults(faults: &Value) -> Option<Refusal> {
    let error = |fault: &Value| {
        let code = Code::ALL.iter().find(|code| fault["code"].as_str() == Some(code.as_str()));
        let complaint = complaint(fault);
        Error::new(code.copied().unwrap_or(Code::Predicate), complaint.path, "valid", "")
            .reworded(&complaint.wording)
    };
    faults
        .as_array()
        .filter(|it| !it.is_empty())
        .map(|faults| Refusal::new(faults.iter().map(error).collect()))
}

/// The JSON of [`read_faults`].
#[napi(catch_unwind)]
pub fn refusal(faults: Json) -> Result<String> {
    Ok(read_faults(&faults.0).ok_or_else(|| misuse("a refusal needs a fault"))?.to_json().to_string())
}
