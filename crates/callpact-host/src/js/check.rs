//! Running the interpreter on JavaScript values.
//!
//! An answer is nothing if the output is the input, the tape of any other output, or a refusal's JSON.

use callpact::check::Input;
use callpact::json::{MAX_DEPTH, Number};
use callpact::repair::RepairCode;
use callpact::schema::Step;
use callpact::{Code, Error, Limits, Path, Refusal, Schema, Value};

use super::input::JsValue;
use super::numbers::{BigNumbers, check_large_integers};
use super::parse::read_value;
use super::session::{Bridge, Session};
use super::tape;
use crate::rounding::check_as_doubles;
use crate::{HostError, Result, faults};

fn answer(session: &Session, run: impl FnOnce() -> Result<Option<JsValue>, Refusal>) -> Option<String> {
    let tape = session.run(|| run()?.map(|output| tape::of(&output, session.big, &Path::root())).transpose());
    session.verdict().and(tape).unwrap_or_else(|refusal| Some(refusal.to_json().to_string()))
}

/// Checks the value whose top level is `description`.
pub fn check(schema: &Schema, description: Value, bridge: &dyn Bridge) -> Option<String> {
    let mut session = Session::new(bridge);
    session.schema = Some(schema);
    answer(&session, || schema.check(&JsValue::root(&session, description)))
}

/// [`check`] for the generated code, which hands over one node, `depth` deep in the value, or only
/// the converting keyword that is its `step`.
pub fn check_node(
    schema: &Schema,
    node: u32,
    depth: u32,
    description: Value,
    bridge: &dyn Bridge,
    step: Option<u32>,
) -> Result<Option<String>> {
    let node = schema.graph().ids().nth(node as usize).ok_or_else(|| HostError::value("no such node"))?;
    let depth = schema.limits().depth.min(MAX_DEPTH).saturating_sub(depth as usize);
    let schema = Schema::clone(schema).with_limits(Limits { depth, errors: 1, ..schema.limits() });
    let mut session = Session::new(bridge);
    session.schema = Some(&schema);
    Ok(answer(&session, || {
        let value = JsValue::root(&session, description);
        let Some(Step::Convert(morph)) = step.and_then(|at| schema.graph()[node].steps.get(at as usize))
        else {
            return schema.check_node(node, &value);
        };
        let refusal = |expected| Error::new(Code::Predicate, Path::root(), expected, "").into();
        value.converted(morph, schema.limits().depth).map(Some).map_err(refusal)
    }))
}

/// Whether a string keeps one `rule` of a node, whose patterns are numbered before its formats. There is no answer
/// if a pattern ran out of steps.
pub fn allows_text(schema: &Schema, node: u32, rule: u32, text: &[u8]) -> Option<bool> {
    let (graph, text) = (schema.graph(), callpact::json::utf8(text).ok()?);
    let rules = graph[graph.ids().nth(node as usize)?].string.as_ref()?;
    match (rule as usize).checked_sub(rules.patterns.len()) {
        Some(format) => Some((rules.formats.get(format)?.test)(text)),
        None => rules.patterns[rule as usize].is_match(text).ok(),
    }
}

/// Whether a finite number keeps the rules for numbers of one node.
pub fn allows_number(schema: &Schema, node: u32, number: &Value) -> Option<bool> {
    let graph = schema.graph();
    Some(graph[graph.ids().nth(node as usize)?].number.as_ref()?.allows(number.as_number()?))
}

/// What [`settle`] does with a value that the core has accepted.
pub struct Settling<'a> {
    /// The schema that accepted it, which it must still satisfy once its fractions are doubles.
    pub accepted_by: Option<&'a Schema>,
    /// The schema whose JavaScript makes the output.
    pub finishing: Option<&'a Schema>,
    /// What becomes of integers past the safe range.
    pub big: BigNumbers,
    /// For input that came as a value, its numbers that are not safe integers, and the repairs as JSON.
    pub sent_as_value: Option<(&'a [Value], &'a [Value])>,
}

/// Gives JavaScript the value of JSON text with no integer rounded. There is no answer where `JSON.parse`
/// would do.
pub fn settle(json: &[u8], how: &Settling, bridge: &dyn Bridge) -> Option<String> {
    let mut session = Session::new(bridge);
    session.big = how.big;
    session.schema = how.finishing;
    let (doubles, repairs) = how.sent_as_value.unwrap_or_default();
    for double in doubles.iter().filter_map(Value::as_number) {
        session.doubles.insert(double.to_f64());
    }
    let quoted = repairs.iter().filter(|it| it["code"].as_str() == Some(RepairCode::NumberToString.as_str()));
    let quoted = quoted.map(|repair| (faults::path(&repair["path"]), &repair["was"]));
    if let Err(refusal) = session.doubles.check_quoted(quoted) {
        return Some(refusal.to_json().to_string());
    }
    let has_large_double = doubles.iter().filter_map(Value::as_number).any(Number::is_integer);
    if !has_large_double && how.big.is_plain_text(json, how.accepted_by) {
        return None;
    }
    answer(&session, || {
        let value = read_value(json)?;
        check_large_integers(&value, &session.doubles)?;
        if let Some(schema) = how.accepted_by {
            check_as_doubles(schema, &value)?;
        }
        let value = JsValue::from_value(value);
        Ok(Some(how.finishing.map(|schema| schema.check(&value)).transpose()?.flatten().unwrap_or(value)))
    })
}
