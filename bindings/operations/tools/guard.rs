//! The guard behind toolsets and integrations. `callpact_host::js::guard` says what each function does.

use callpact::guard::{Guard, Judged, Terms};
use callpact::{ParseOptions, Schema, object};
use callpact_contract::contract::Contract;
use callpact_host::js::guard::{JsGuard, JsOffer};
use callpact_host::js::parse::Plain;
use callpact_host::js::plain::PlainTool;
use callpact_host::js::tape;
use callpact_operation::operation;

use crate::Handle;
use crate::bridge::Bridge;
use crate::fault::{Result, misuse};
use crate::held::Held;
use crate::options::{NO_OPTIONS, for_parse, optional, options};
use crate::text::{Bytes, Json};

pub(crate) type Tools = Held<JsGuard>;

/// A judged call on its way to a ledger.
#[derive(Clone)]
#[allow(dead_code, reason = "only the addon has a ledger")]
pub struct Recordable {
    pub(crate) guard: Guard,
    pub(crate) call: Judged<'static>,
}

/// The tape of a call's report if there is anything to report, and the call itself if it is to be recorded.
pub(crate) type Reported = (Option<String>, Option<Held<Recordable>>);

pub(crate) fn recordable(guard: &JsGuard, call: Judged<'_>) -> Held<Recordable> {
    Held::new(Recordable { guard: Guard::clone(guard.tools()), call: call.into_owned() })
}

/// A handle and a copy cost time, so a call is handed over only if it `is_recorded`.
pub(crate) fn reported(guard: &JsGuard, call: Judged<'_>, is_recorded: bool) -> Reported {
    let is_plain = call.is_clean() && call.tool().is_some_and(|tool| !tool.mask().applies());
    ((!is_plain).then(|| tape::report(guard.report(&call))), is_recorded.then(|| recordable(guard, call)))
}

#[operation]
pub fn offer(
    listed: Bytes,
    setup: Json,
    schema: Option<&Handle>,
    contract: Option<&Held<Contract>>,
) -> Result<Held<JsOffer>> {
    let by_contract = contract.map(|contract| Terms::from(Contract::clone(contract)));
    let terms = by_contract.or_else(|| schema.map(|schema| Schema::clone(schema).into()));
    Ok(Held::new(JsOffer::new(&listed.0, terms, &options(setup.0))?))
}

/// With a `request`, the tools are a framework's.
#[operation]
pub fn guard(offers: Vec<&Held<JsOffer>>, policy: Option<Json>, request: Option<Json>) -> Result<Tools> {
    let (offers, policy): (Vec<&JsOffer>, _) =
        (offers.into_iter().map(|it| &**it).collect(), optional(policy));
    Ok(Held::new(match request {
        Some(Json(request)) => JsGuard::in_framework(&offers, &policy, &options(request))?,
        None => JsGuard::of_offers(&offers, &policy)?,
    }))
}

#[operation]
pub fn guard_of_list(list: Json, policy: Option<Json>) -> Result<Tools> {
    Ok(Held::new(JsGuard::of_list(&list.0, &optional(policy))?))
}

/// The lines for the log about tools whose schemas cannot be read.
#[operation]
pub fn guard_warnings(guard: &Tools) -> Vec<String> {
    guard.tools().warnings().collect()
}

#[operation]
pub fn guard_forms(guard: &Tools) -> String {
    guard.forms().to_string()
}

/// The tape of `{target, tools, request}`.
#[operation]
pub fn guard_wire(guard: &Tools, options: Option<Json>) -> Result<String> {
    Ok(tape::report(callpact_host::wire::tools(guard.tools(), &optional(options))?))
}

#[operation]
pub fn guard_output_format(guard: &Tools, options: Option<Json>) -> Result<String> {
    let missing = || misuse("a toolset needs an `answer` and a `target` to ask for structured output");
    let answer = guard.tools().offered_answer().ok_or_else(missing)?;
    let wire = answer.wire().ok_or_else(missing)?;
    Ok(tape::report(callpact_host::wire::output_format(wire, answer.name(), &optional(options))?))
}

/// The own name of the tool that a model calls `name`.
#[operation]
pub fn guard_find(guard: &Tools, name: String) -> Option<String> {
    guard.tools().tool(&name).map(|tool| tool.name().to_owned())
}

/// Whether any argument of a tool, or any part of the answer, is sensitive.
#[operation]
pub fn guard_has_secrets(guard: &Tools) -> bool {
    guard.has_secrets()
}

/// The JSON of `arguments` in the tool's wire form, if they have one.
#[operation]
pub fn guard_encode(guard: &Tools, name: String, arguments: Json) -> Option<String> {
    Some(guard.tools().tool(&name)?.wire()?.encode(&arguments.0).ok()?.to_string())
}

/// The [`PlainTool`] that a model calls `name`, and its own name.
#[operation]
pub fn plain_tool(guard: &Tools, name: String) -> Option<(Held<PlainTool>, String)> {
    let tool = PlainTool::find(guard, &name)?;
    let own_name = tool.name().to_owned();
    Some((Held::new(tool), own_name))
}

#[operation]
pub fn tool_fitting(tool: &Held<PlainTool>, stated_defaults: bool) -> Option<(Handle, String)> {
    tool.fitting(stated_defaults).map(|(stricter, code)| (Held::new(stricter), code))
}

/// For a call that need not be judged, `null`, or `false` if it lacks its defaults. Each binding offers it in its own
/// quickest way.
#[inline]
pub(crate) fn plain_call(
    tool: &PlainTool,
    text: &[u8],
    options: Option<&ParseOptions>,
) -> Option<Option<bool>> {
    Some(match tool.call(text, options.unwrap_or(&NO_OPTIONS))? {
        Plain::AsSent => None,
        Plain::LacksDefaults => Some(false),
    })
}

#[operation]
pub fn guard_judge(
    guard: &Tools,
    name: Option<String>,
    arguments: Bytes,
    about: Option<Json>,
    options: Option<Json>,
    host: Bridge,
    is_recorded: bool,
) -> Result<Option<Reported>> {
    let (options, _) = for_parse(&optional(options))?;
    let call = guard.judge(name.as_deref(), &arguments.0, &optional(about), &options, &host)?;
    Ok(call.map(|call| reported(guard, call, is_recorded)))
}

/// The JSON of `{result}` or `{error}`, with which an MCP server refuses a call.
#[operation]
pub fn mcp_refusal(feedback: String, asked_for_task: bool) -> String {
    match Judged::mcp_refusal(&feedback, asked_for_task) {
        Ok(result) => object! { "result" => result },
        Err(error) => object! { "error" => error },
    }
    .to_string()
}

#[operation]
pub fn call_ids(calls: Json, seed: String) -> String {
    callpact_host::js::guard::call_ids(&calls.0, &seed).to_string()
}
