//! Building schemas: from definitions, from JSON Schema, and from other schemas.

use callpact::json::{Map, Text};
use callpact::schema::{Fill, NodeId, Types, Undeclared};
use callpact::{Definition, Limits, Schema, SchemaError, Scope, Value, definition, document};
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::fault::{Result, bad_schema, misuse};
use crate::host::{Callback, Role, path};
use crate::options::Options;
use crate::session::{Bridge, Session};
use crate::text::Json;
use crate::{Handle, sides, tape, words};

/// The only key of an object that stands for a part which is not JSON: see `definition.ts`.
const EMBEDDED: &str = "\0embedded";
/// The only key of a `default` that a function makes: see `zod-export.ts`.
const FACTORY: &str = "\0factory";

fn read_definition(json: Value, schemas: Option<&[&Handle]>) -> Definition {
    let Some(embedded) = schemas else { return Definition::Json(json) };
    let part = &json[EMBEDDED];
    let (number, expected) = (part[1].as_integer().unwrap_or(0_u32), part[2].as_str().unwrap_or_default());
    let instances = Types::OBJECT | Types::ARRAY | Types::FOREIGN;
    match (part[0].as_str(), embedded.get(number as usize)) {
        (Some("schema"), Some(schema)) => Definition::Schema(Schema::clone(schema)),
        (Some("narrow"), _) => Callback::host(number, Role::Narrow).into(),
        (Some("morph"), _) => Callback::host(number, Role::Morph).into(),
        (Some("unit"), _) => words::tested(number, expected, Types::FOREIGN).into(),
        (Some("instance"), _) => words::tested(number, expected, instances).into(),
        _ => match json {
            Value::Array(items) => {
                Definition::Array(items.into_iter().map(|it| read_definition(it, schemas)).collect())
            }
            Value::Object(members) => Definition::Object(
                members.into_iter().map(|(k, it)| (k, read_definition(it, schemas))).collect(),
            ),
            scalar => Definition::Json(scalar),
        },
    }
}

fn built(bridge: &Bridge, build: impl FnOnce() -> Result<Schema, SchemaError>) -> Result<Handle> {
    Session::new(bridge).run(build).map(External::new).map_err(bad_schema)
}

#[napi(catch_unwind)]
pub fn define(
    definition: Json,
    bridge: Bridge,
    schemas: Option<Vec<&Handle>>,
    scope: Option<&External<Scope>>,
) -> Result<Handle> {
    let scope = scope.map_or(&*words::AMBIENT, |scope| scope);
    built(&bridge, || scope.build(&read_definition(definition.0, schemas.as_deref())))
}

#[napi(catch_unwind)]
pub fn scope(aliases: Json, schemas: Option<Vec<&Handle>>) -> Result<External<Scope>> {
    let scope = Scope::new(read_definition(aliases.0, schemas.as_deref())).map_err(bad_schema)?;
    Ok(External::new(words::in_javascript(scope)))
}

#[napi(catch_unwind)]
pub fn export_scope(scope: &External<Scope>, bridge: Bridge) -> Result<Vec<(String, Handle)>> {
    let module = Session::new(&bridge).run(|| scope.export()).map_err(bad_schema)?;
    Ok(module.into_iter().map(|(name, schema)| (name.into(), External::new(schema))).collect())
}

/// With `guarded`, what looks like a definition, and as JSON Schema would take anything, is refused.
#[napi(catch_unwind)]
pub fn import_json_schema(json: Json, options: Option<Json>, guarded: bool) -> Result<Handle> {
    let import = Options::from(options).import()?;
    let schema = if guarded {
        document::schema(&json.0, None, &import)
    } else {
        Schema::from_json_schema_with(&json.0, &import)
    };
    schema.map(External::new).map_err(bad_schema)
}

fn keys(json: &Value) -> Result<Vec<Text>> {
    let keys = json.as_array().and_then(|keys| keys.iter().map(|key| key.as_str().map(Text::from)).collect());
    keys.ok_or_else(|| misuse("a key must be a string"))
}

fn limits(old: Limits, options: &Options) -> Result<Limits> {
    Ok(Limits {
        input_bytes: options.count("inputBytes")?.unwrap_or(old.input_bytes),
        depth: options.count("depth")?.unwrap_or(old.depth),
        errors: options.count("errors")?.unwrap_or(old.errors),
    })
}

/// Runs the method that JavaScript calls `method`.
#[napi(catch_unwind)]
pub fn derive(
    schema: &Handle,
    method: String,
    argument: Json,
    bridge: Bridge,
    schemas: Option<Vec<&Handle>>,
) -> Result<Handle> {
    let json = &argument.0;
    let other = || match read_definition(json.clone(), schemas.as_deref()) {
        Definition::Schema(schema) => Ok(schema),
        definition => words::AMBIENT.build(&definition),
    };
    let length = || json.as_integer().ok_or_else(|| misuse("a length must be a non-negative integer"));
    let policy = || {
        let policies =
            [("ignore", Undeclared::Keep), ("reject", Undeclared::Reject), ("delete", Undeclared::Strip)];
        Options(callpact::object! { "policy" => json.clone() }).choice("policy", &policies)
    };
    let derived = Session::new(&bridge).run(|| {
        Ok::<_, napi::Error>(match method.as_str() {
            "atLeast" => schema.at_least(json),
            "atMost" => schema.at_most(json),
            "moreThan" => schema.more_than(json),
            "lessThan" => schema.less_than(json),
            "divisibleBy" => schema
                .divisible_by(json.as_number().cloned().ok_or_else(|| misuse("a divisor must be a number"))?),
            "atLeastLength" => schema.at_least_length(length()?),
            "atMostLength" => schema.at_most_length(length()?),
            "moreThanLength" => schema.more_than_length(length()?),
            "lessThanLength" => schema.less_than_length(length()?),
            "exactlyLength" => schema.exactly_length(length()?),
            "matching" => schema.matching(json.as_str().unwrap_or_default()),
            "pick" => schema.pick(keys(json)?),
            "omit" => schema.omit(keys(json)?),
            "partial" => schema.partial(),
            "required" => schema.required(),
            "keyof" => schema.keyof(),
            "get" => schema.get(path(json).iter().cloned()),
            "onUndeclaredKey" => schema.on_undeclared_key(policy()?),
            "onDeepUndeclaredKey" => schema.on_deep_undeclared_key(policy()?),
            "merge" => other().and_then(|other| schema.merge(other)),
            "extract" => other().and_then(|other| schema.extract(other)),
            "exclude" => other().and_then(|other| schema.exclude(other)),
            "withJsonSchema" => schema.with_json_schema(json.clone()),
            "withLimits" => {
                Ok(Schema::clone(schema).with_limits(limits(schema.limits(), &Options(json.clone()))?))
            }
            "out" => sides::output(schema),
            // The rest is an operator form, whose left operand is this schema.
            _ => {
                let operand = read_definition(json.clone(), schemas.as_deref());
                let form = match method.as_str() {
                    "[]" => definition!([Schema::clone(schema), "[]"]),
                    operator => definition!([Schema::clone(schema), operator, operand]),
                };
                words::AMBIENT.build(&form).map(|it| it.with_limits(schema.limits()))
            }
        })
    })?;
    derived.map(External::new).map_err(bad_schema)
}

/// What the schema takes, if it converts.
#[napi(catch_unwind)]
pub fn input_side(schema: &Handle) -> Option<Handle> {
    schema.graph().converts().then(|| External::new(sides::input(schema)))
}

/// The JSON side and the reviving side, if the schema has JavaScript in it.
#[napi(catch_unwind)]
pub fn json_sides(schema: &Handle) -> Option<(Handle, Handle)> {
    let graph = schema.graph();
    let has_javascript = graph.ids().any(|id| sides::has_javascript(&graph[id]));
    has_javascript.then(|| (External::new(sides::json(schema)), External::new(sides::reviving(schema))))
}

/// The JSON side for a contract, which must fill every default.
#[napi(catch_unwind)]
pub fn json_with_factories(schema: &Handle) -> Handle {
    External::new(sides::json_with_factories(schema))
}

/// Another library's export, in which each `default` of an optional key or element is filled.
/// `{"\0factory": n}` stands for the function `n`.
#[napi(catch_unwind)]
pub fn filling(schema: &Handle) -> Handle {
    let graph = schema.graph();
    let remarked = |id: NodeId| {
        let mut chain = std::iter::successors(Some(id), |&id| graph[id].logic.as_ref()?.reference);
        let default = chain.find_map(|id| graph[id].notes.as_ref()?.default.as_ref())?;
        Some(match default.get(FACTORY) {
            Some(number) => Fill::Factory(Callback::host(number.clone(), Role::Morph)),
            None => Fill::Value(default.clone()),
        })
    };
    External::new(sides::rewritten(schema, |id, builder| {
        let node = &mut builder[id];
        let properties = node.object.iter_mut().flat_map(|rules| rules.properties.iter_mut());
        properties.filter(|(_, it)| !it.required).for_each(|(_, it)| it.default = remarked(it.node));
        for rules in node.array.iter_mut() {
            let optional = rules.prefix.iter_mut().skip(rules.length.min as usize);
            optional.for_each(|it| it.default = remarked(it.node));
        }
        node.notes.iter_mut().for_each(|notes| _ = notes.default.take_if(|it| it.get(FACTORY).is_some()));
    }))
}

#[napi(catch_unwind)]
pub fn relate(schema: &Handle, relation: String, other: &Handle, bridge: Bridge) -> Result<bool> {
    let relate = if relation == "extends" { Schema::extends } else { Schema::overlaps };
    Session::new(&bridge).run(|| relate(schema, other)).map_err(bad_schema)
}

/// The description, or else what follows "must be".
#[napi(catch_unwind)]
pub fn description(schema: &Handle) -> String {
    let graph = schema.graph();
    let given = graph[graph.root()].description().map(String::from);
    given.unwrap_or_else(|| callpact::check::describe(graph, graph.root()))
}

/// Each declared key: the tape of `{key, required, default, factory}`, and its schema.
#[napi(catch_unwind)]
pub fn properties(schema: &Handle) -> Result<Vec<(String, Handle)>> {
    let graph = schema.graph();
    let node = &graph[graph.resolve(graph.root())];
    if node.types != Types::OBJECT || node.logic.is_some() {
        return Err(bad_schema(SchemaError::new(callpact::Path::root(), "only an object has properties")));
    }
    let properties = node.object.iter().flat_map(|rules| rules.properties.iter()).map(|(key, property)| {
        let mut about = Map::from_iter([("key", Value::from(key)), ("required", property.required.into())]);
        about.extend(property.default.iter().filter_map(|default| match default {
            Fill::Value(value) => Some(("default", value.clone())),
            Fill::Factory(host) => Some(("factory", Callback::of(&**host)?.key.clone())),
        }));
        (tape::report(about.into()), External::new(schema.part(property.node)))
    });
    Ok(properties.collect())
}
