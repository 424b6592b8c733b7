//! Building, running and writing schemas. `callpact_host` says what each function does.

use callpact::{Schema, Scope, document};
use callpact_host::js::check::Settling;
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::{self, Session, build, inspect, sides};
use callpact_host::{HostError, Language, Options, faults};
use callpact_operation::operation;

use crate::Handle;
use crate::bridge::Bridge;
use crate::fault::{Result, misuse};
use crate::held::Held;
use crate::options::optional;
use crate::text::{Bytes, Json};

fn embedded(handles: Option<Vec<&Handle>>) -> Option<Vec<&Schema>> {
    handles.map(|handles| handles.into_iter().map(|handle| &**handle).collect())
}

#[operation]
pub fn define(
    definition: Json,
    bridge: Bridge,
    schemas: Option<Vec<&Handle>>,
    scope: Option<&Held<Scope>>,
) -> Result<Handle> {
    let scope = scope.map(|scope| &**scope);
    Ok(Held::new(build::define(definition.0, &bridge, embedded(schemas).as_deref(), scope)?))
}

#[operation]
pub fn scope(aliases: Json, schemas: Option<Vec<&Handle>>) -> Result<Held<Scope>> {
    Ok(Held::new(build::scope(aliases.0, embedded(schemas).as_deref())?))
}

#[operation]
pub fn export_scope(scope: &Held<Scope>, bridge: Bridge) -> Result<Vec<(String, Handle)>> {
    let module = Session::new(&bridge).run(|| scope.export())?;
    Ok(module.into_iter().map(|(name, schema)| (name.into(), Held::new(schema))).collect())
}

/// With `guarded`, what looks like a definition, and as JSON Schema would take anything, is refused.
#[operation]
pub fn import_json_schema(json: Json, options: Option<Json>, guarded: bool) -> Result<Handle> {
    let import = optional(options).read_all(Options::import)?;
    let schema = if guarded {
        document::schema(&json.0, None, &import)
    } else {
        Schema::from_json_schema_with(&json.0, &import)
    };
    Ok(Held::new(schema.map_err(|error| HostError::in_data(error, Language::JavaScript))?))
}

#[operation]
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
#[operation]
pub fn input_side(schema: &Handle) -> Option<Handle> {
    schema.graph().converts().then(|| Held::new(sides::input(schema)))
}

/// The JSON side and the reviving side, if the schema has JavaScript in it.
#[operation]
pub fn json_sides(schema: &Handle) -> Option<(Handle, Handle)> {
    let graph = schema.graph();
    let has_javascript = graph.ids().any(|id| sides::has_javascript(&graph[id]));
    has_javascript.then(|| (Held::new(sides::json(schema)), Held::new(sides::reviving(schema))))
}

/// The JSON side for a contract, which must fill every default.
#[operation]
pub fn json_with_factories(schema: &Handle) -> Handle {
    Held::new(sides::json_with_factories(schema))
}

#[operation]
pub fn transforms(schema: &Handle) -> bool {
    sides::transforms(schema)
}

#[operation]
pub fn filling(schema: &Handle) -> Handle {
    Held::new(build::filling(schema))
}

#[operation]
pub fn relate(schema: &Handle, relation: String, other: &Handle, bridge: Bridge) -> Result<bool> {
    let relate = if relation == "extends" { Schema::extends } else { Schema::overlaps };
    Ok(Session::new(&bridge).run(|| relate(schema, other))?)
}

#[operation]
pub fn about(schema: &Handle, topic: String) -> String {
    inspect::about(schema, &topic)
}

#[operation]
pub fn parts(schema: &Handle, kind: String) -> Result<Vec<(String, Handle)>> {
    Ok(inspect::parts(schema, &kind)?.into_iter().map(|(about, part)| (about, Held::new(part))).collect())
}

#[operation]
pub fn to_json_schema(schema: &Handle, options: Option<Json>, bridge: Bridge) -> Result<String> {
    Ok(js::to_json_schema(schema, &optional(options), &bridge)?)
}

#[operation]
pub fn check(schema: &Handle, description: Json, bridge: Bridge) -> Option<String> {
    js::check::check(schema, description.0, &bridge)
}

#[operation]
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

#[operation]
pub fn allows_text(schema: &Handle, node: u32, rule: u32, text: Bytes) -> Option<bool> {
    js::check::allows_text(schema, node, rule, &text.0)
}

#[operation]
pub fn allows_number(schema: &Handle, node: u32, number: Json) -> Option<bool> {
    js::check::allows_number(schema, node, &number.0)
}

/// `sent_as_value` is `[doubles, repairs]`.
#[operation]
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
#[operation]
pub fn refusal(faults: Json, options: Option<Json>) -> Result<String> {
    let refusal = faults.0.as_array().and_then(faults::refusal);
    let refusal = refusal.ok_or_else(|| misuse("a refusal needs a fault"))?;
    Ok(faults::under(refusal, &optional(options).parse()?).to_json().to_string())
}

#[operation]
pub fn generate(schema: &Handle, reports: bool) -> Option<String> {
    js::generate(schema, reports)
}

#[operation]
pub fn explain(
    schema: &Handle,
    node: u32,
    subject: u32,
    depth: u32,
    room: u32,
    description: Json,
    bridge: Bridge,
) -> Option<String> {
    js::explain(schema, js::Question { node, subject, depth, room }, description.0, &bridge)
}

#[operation]
pub fn key_in_path(key: String) -> String {
    js::key_in_path(&key)
}

/// The key that marks a part of a definition which is not JSON.
#[operation]
pub fn embedded_key() -> &'static str {
    callpact_host::EMBEDDED
}
