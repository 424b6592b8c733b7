//! Building, running, writing and comparing schemas. `callpact_host` says what each function does.

use std::sync::Arc;

use callpact::{Schema, Scope, Value, document};
use callpact_host::diff::Age;
use callpact_host::js::check::Settling;
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::{self, Session, build, sides, tape};
use callpact_host::{HostError, Language, Options, faults};
use napi_derive::napi;

use crate::Handle;
use crate::bridge::Bridge;
use crate::fault::{Result, misuse};
use crate::held::Held;
use crate::options::optional;
use crate::server::Server;
use crate::text::{Bytes, Json};

fn embedded(handles: Option<Vec<&Handle>>) -> Option<Vec<&Schema>> {
    handles.map(|handles| handles.into_iter().map(|handle| &**handle).collect())
}

#[napi(catch_unwind)]
pub fn define(
    definition: Json,
    bridge: Bridge,
    schemas: Option<Vec<&Handle>>,
    scope: Option<&Held<Scope>>,
) -> Result<Handle> {
    let scope = scope.map(|scope| &**scope);
    Ok(Held::new(build::define(definition.0, &bridge, embedded(schemas).as_deref(), scope)?))
}

#[napi(catch_unwind)]
pub fn scope(aliases: Json, schemas: Option<Vec<&Handle>>) -> Result<Held<Scope>> {
    Ok(Held::new(build::scope(aliases.0, embedded(schemas).as_deref())?))
}

#[napi(catch_unwind)]
pub fn export_scope(scope: &Held<Scope>, bridge: Bridge) -> Result<Vec<(String, Handle)>> {
    let module = Session::new(&bridge).run(|| scope.export())?;
    Ok(module.into_iter().map(|(name, schema)| (name.into(), Held::new(schema))).collect())
}

/// With `guarded`, what looks like a definition, and as JSON Schema would take anything, is refused.
#[napi(catch_unwind)]
pub fn import_json_schema(json: Json, options: Option<Json>, guarded: bool) -> Result<Handle> {
    let import = optional(options).read_all(Options::import)?;
    let schema = if guarded {
        document::schema(&json.0, None, &import)
    } else {
        Schema::from_json_schema_with(&json.0, &import)
    };
    Ok(Held::new(schema.map_err(|error| HostError::in_data(error, Language::JavaScript))?))
}

#[napi(catch_unwind)]
pub fn derive(
    schema: &Handle,
    method: String,
    argument: Json,
    bridge: Bridge,
    schemas: Option<Vec<&Handle>>,
) -> Result<Handle> {
    Ok(Held::new(build::derive(schema, &method, &argument.0, &bridge, embedded(schemas).as_deref())?))
}

/// What the schema takes, if it converts.
#[napi(catch_unwind)]
pub fn input_side(schema: &Handle) -> Option<Handle> {
    schema.graph().converts().then(|| Held::new(sides::input(schema)))
}

/// The JSON side and the reviving side, if the schema has JavaScript in it.
#[napi(catch_unwind)]
pub fn json_sides(schema: &Handle) -> Option<(Handle, Handle)> {
    let graph = schema.graph();
    let has_javascript = graph.ids().any(|id| sides::has_javascript(&graph[id]));
    has_javascript.then(|| (Held::new(sides::json(schema)), Held::new(sides::reviving(schema))))
}

/// The JSON side for a contract, which must fill every default.
#[napi(catch_unwind)]
pub fn json_with_factories(schema: &Handle) -> Handle {
    Held::new(sides::json_with_factories(schema))
}

#[napi(catch_unwind)]
pub fn compared_side(schema: &Handle, functions: Json) -> Handle {
    Held::new(js::compared_side(schema, &functions.0))
}

#[napi(catch_unwind)]
pub fn transforms(schema: &Handle) -> bool {
    sides::transforms(schema)
}

#[napi(catch_unwind)]
pub fn filling(schema: &Handle) -> Handle {
    Held::new(build::filling(schema))
}

#[napi(catch_unwind)]
pub fn relate(schema: &Handle, relation: String, other: &Handle, bridge: Bridge) -> Result<bool> {
    let relate = if relation == "extends" { Schema::extends } else { Schema::overlaps };
    Ok(Session::new(&bridge).run(|| relate(schema, other))?)
}

#[napi(catch_unwind)]
pub fn description(schema: &Handle) -> String {
    build::description(schema)
}

#[napi(catch_unwind)]
pub fn properties(schema: &Handle) -> Result<Vec<(String, Handle)>> {
    Ok(build::properties(schema)?.into_iter().map(|(about, part)| (about, Held::new(part))).collect())
}

#[napi(catch_unwind)]
pub fn to_json_schema(schema: &Handle, options: Option<Json>, bridge: Bridge) -> Result<String> {
    Ok(js::to_json_schema(schema, &optional(options), &bridge)?)
}

#[napi(catch_unwind)]
pub fn check(schema: &Handle, description: Json, bridge: Bridge) -> Option<String> {
    js::check::check(schema, description.0, &bridge)
}

#[napi(catch_unwind)]
pub fn check_node(
    schema: &Handle,
    node: u32,
    depth: u32,
    description: Json,
    bridge: Bridge,
    step: Option<u32>,
) -> Result<Option<String>> {
    Ok(js::check::check_node(schema, node, depth, description.0, &bridge, step)?)
}

#[napi(catch_unwind)]
pub fn allows_text(schema: &Handle, node: u32, text: Bytes) -> Option<bool> {
    js::check::allows_text(schema, node, &text.0)
}

#[napi(catch_unwind)]
pub fn allows_number(schema: &Handle, node: u32, number: Json) -> Option<bool> {
    js::check::allows_number(schema, node, &number.0)
}

/// `sent_as_value` is `[doubles, repairs]`.
#[napi(catch_unwind)]
pub fn settle(
    json: Bytes,
    bigint: bool,
    bridge: Bridge,
    accepted_by: Option<&Handle>,
    finishing: Option<&Handle>,
    sent_as_value: Option<Json>,
) -> Option<String> {
    let how = Settling {
        accepted_by: accepted_by.map(|handle| &**handle),
        finishing: finishing.map(|handle| &**handle),
        big: BigNumbers::from_option(bigint),
        sent_as_value: sent_as_value
            .as_ref()
            .and_then(|Json(pair)| pair[0].as_array().zip(pair[1].as_array())),
    };
    js::check::settle(&json.0, &how, &bridge)
}

/// The JSON of the refusal for faults that were found in JavaScript, under the `options` of `parse`.
#[napi(catch_unwind)]
pub fn refusal(faults: Json, options: Option<Json>) -> Result<String> {
    let refusal = faults.0.as_array().and_then(faults::refusal);
    let refusal = refusal.ok_or_else(|| misuse("a refusal needs a fault"))?;
    Ok(faults::under(refusal, &optional(options).parse()?).to_json().to_string())
}

#[napi(catch_unwind)]
pub fn generate(schema: &Handle) -> Option<String> {
    js::generate(schema)
}

/// The function that is `served` gets `[isNew, tape]`, and says whether that schema takes the value.
#[napi(catch_unwind)]
pub fn diff(
    old: &Handle,
    new: &Handle,
    options: Option<Json>,
    server: &Held<Arc<Server>>,
    served: u32,
) -> Result<String> {
    let takes = |age, value: &Value| {
        let value = tape::of_value(value.clone(), BigNumbers::Refuse).ok()?;
        server.call(served, format_args!("[{},{value}]", age == Age::New))?["value"].as_bool()
    };
    Ok(tape::report(callpact_host::diff::schemas(old, new, optional(options), takes)?))
}

#[napi(catch_unwind)]
pub fn diff_tools(old: Json, new: Json, options: Option<Json>) -> Result<String> {
    Ok(tape::report(callpact_host::diff::tools(&old.0, &new.0, optional(options))?))
}

#[napi(catch_unwind)]
pub fn snapshot(list: Json) -> Result<String> {
    Ok(callpact_host::diff::snapshot(&list.0)?)
}

/// The key that marks a part of a definition which is not JSON.
#[napi(catch_unwind)]
pub fn embedded_key() -> &'static str {
    callpact_host::EMBEDDED
}
