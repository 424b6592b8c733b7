//! Building schemas: from definitions, from JSON Schema, and from other schemas.

use callpact::json::{Map, Text};
use callpact::schema::{Fill, NodeId, Types, Undeclared};
use callpact::{Definition, Schema, SchemaError, Scope, Value, definition};

use super::callback::{Callback, CallbackRole};
use super::session::{Bridge, Session};
use super::{keywords, sides, tape};
use crate::faults::path;
use crate::{EMBEDDED, HostError, Language, Options, Result};

/// The only key of a `default` that a function makes: see `zod-export.ts`, which rewrites every default.
const FACTORY: &str = "x-factory";

fn read_definition(json: Value, schemas: Option<&[&Schema]>) -> Definition {
    let Some(embedded) = schemas else { return Definition::Json(json) };
    let part = &json[EMBEDDED];
    let (number, expected) = (part[1].as_integer().unwrap_or(0_u32), part[2].as_str().unwrap_or_default());
    let instances = Types::OBJECT | Types::ARRAY | Types::FOREIGN;
    match (part[0].as_str(), embedded.get(number as usize)) {
        (Some("schema"), Some(schema)) => Definition::Schema(Schema::clone(schema)),
        (Some("narrow"), _) => Callback::host(number, CallbackRole::Narrow).into(),
        (Some("morph"), _) => Callback::host(number, CallbackRole::Morph).into(),
        (Some("unit"), _) => keywords::tested(number, expected, Types::FOREIGN).into(),
        (Some("instance"), _) => keywords::tested(number, expected, instances).into(),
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

/// Builds a definition. `schemas` holds those that it embeds, if it has any part that is not JSON.
pub fn define(
    definition: Value,
    bridge: &dyn Bridge,
    schemas: Option<&[&Schema]>,
    scope: Option<&Scope>,
) -> Result<Schema> {
    let scope = scope.unwrap_or(&keywords::AMBIENT);
    Ok(Session::new(bridge).run(|| scope.build(&read_definition(definition, schemas)))?)
}

/// Builds a definition that is plain JSON.
pub fn define_plain(definition: Value, bridge: &dyn Bridge) -> Result<Schema> {
    Ok(Session::new(bridge).run(|| keywords::AMBIENT.define(definition))?)
}

/// The scope of `aliases`, with JavaScript's own keywords.
pub fn scope(aliases: Value, schemas: Option<&[&Schema]>) -> Result<Scope> {
    Ok(keywords::in_javascript(Scope::new(read_definition(aliases, schemas))?))
}

fn keys(json: &Value) -> Result<Vec<Text>> {
    let keys = json.as_array().and_then(|keys| keys.iter().map(|key| key.as_str().map(Text::from)).collect());
    keys.ok_or_else(|| HostError::value("a key must be a string"))
}

/// Runs the method that JavaScript calls `method`.
pub fn derive(
    schema: &Schema,
    method: &str,
    json: &Value,
    bridge: &dyn Bridge,
    schemas: Option<&[&Schema]>,
) -> Result<Schema> {
    let other = || match read_definition(json.clone(), schemas) {
        Definition::Schema(schema) => Ok(schema),
        definition => keywords::AMBIENT.build(&definition),
    };
    let length =
        || json.as_integer().ok_or_else(|| HostError::value("a length must be a non-negative integer"));
    let policy = || {
        let policies =
            [("ignore", Undeclared::Keep), ("reject", Undeclared::Reject), ("delete", Undeclared::Strip)];
        Options::new(callpact::object! { "policy" => json.clone() }, Language::JavaScript)
            .choice("policy", &policies)
    };
    let derived = Session::new(bridge).run(|| {
        Ok::<_, HostError>(match method {
            "atLeast" => schema.at_least(json),
            "atMost" => schema.at_most(json),
            "moreThan" => schema.more_than(json),
            "lessThan" => schema.less_than(json),
            "divisibleBy" => schema.divisible_by(
                json.as_number().cloned().ok_or_else(|| HostError::value("a divisor must be a number"))?,
            ),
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
                let options = Options::new(json.clone(), Language::JavaScript);
                Ok(schema.clone().with_limits(options.read_all(|it| it.limits(schema.limits()))?))
            }
            "out" => sides::output(schema),
            // The rest is an operator form, whose left operand is this schema.
            _ => {
                let operand = read_definition(json.clone(), schemas);
                let form = match method {
                    "[]" => definition!([Schema::clone(schema), "[]"]),
                    operator => definition!([Schema::clone(schema), operator, operand]),
                };
                keywords::AMBIENT.build(&form).map(|it| it.with_limits(schema.limits()))
            }
        })
    })?;
    Ok(derived?)
}

/// Another library's export, in which each `default` of an optional key or element is filled.
/// `{"x-factory": n}` stands for the function `n`.
pub fn filling(schema: &Schema) -> Schema {
    let graph = schema.graph();
    let remarked = |id: NodeId| {
        let mut chain = std::iter::successors(Some(id), |&id| graph[id].logic.as_ref()?.reference);
        let default = chain.find_map(|id| graph[id].notes.as_ref()?.default.as_ref())?;
        Some(match default.get(FACTORY) {
            Some(number) => Fill::Factory(Callback::host(number.clone(), CallbackRole::Morph)),
            None => Fill::Value(default.clone()),
        })
    };
    schema.map_nodes(|id, builder| {
        let node = &mut builder[id];
        let properties = node.object.iter_mut().flat_map(|rules| rules.properties.iter_mut());
        for (_, property) in properties.filter(|(_, it)| !it.required) {
            property.default = remarked(property.node);
        }
        if let Some(rules) = &mut node.array {
            for element in rules.prefix.iter_mut().skip(rules.length.min as usize) {
                element.default = remarked(element.node);
            }
        }
        if let Some(notes) = &mut node.notes {
            notes.default.take_if(|it| it.get(FACTORY).is_some());
        }
    })
}

/// The description, or else what follows "must be".
pub fn description(schema: &Schema) -> String {
    let graph = schema.graph();
    let given = graph[graph.root()].description().map(String::from);
    given.unwrap_or_else(|| callpact::check::describe(graph, graph.root()))
}

/// Each declared key: the tape of `{key, required, default, factory}`, and its schema.
pub fn properties(schema: &Schema) -> Result<Vec<(String, Schema)>> {
    let graph = schema.graph();
    let node = &graph[graph.resolve(graph.root())];
    if node.types != Types::OBJECT || node.logic.is_some() {
        return Err(SchemaError::new(callpact::Path::root(), "only an object has properties").into());
    }
    let properties = node.object.iter().flat_map(|rules| rules.properties.iter()).map(|(key, property)| {
        let mut about = Map::from_iter([("key", Value::from(key)), ("required", property.required.into())]);
        about.extend(property.default.iter().filter_map(|default| match default {
            Fill::Value(value) => Some(("default", value.clone())),
            Fill::Factory(host) => Some(("factory", Callback::of(&**host)?.key.clone())),
        }));
        (tape::report(about.into()), schema.part(property.node))
    });
    Ok(properties.collect())
}
