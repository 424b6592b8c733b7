//! Building schemas: from definitions, from JSON Schema, and from other schemas.

use std::sync::Arc;

use callpact::json::Text;
use callpact::schema::{Fill, NodeId, Types, Undeclared};
use callpact::{Definition, Schema, Scope, Value, definition};

use super::callback::{Callback, CallbackRole};
use super::session::{Bridge, Session};
use super::{keywords, sides};
use crate::faults::path;
use crate::{EMBEDDED, HostError, Language, Options, Result};

/// The only key of a `default` that a function makes: see `zod-export.ts`, which rewrites every default.
const FACTORY: &str = "x-factory";

fn read_definition(json: Value, schemas: Option<&[&Schema]>) -> Definition {
    let Some(embedded) = schemas else { return Definition::Json(json) };
    let part = &json[EMBEDDED];
    let (number, about) = (part[1].as_integer().unwrap_or(0_u32), &part[2]);
    let instances = Types::OBJECT | Types::ARRAY | Types::FOREIGN;
    match (part[0].as_str(), embedded.get(number as usize)) {
        (Some("schema"), Some(schema)) => Definition::Schema(Schema::clone(schema)),
        (Some("narrow"), _) => Callback::of_user(number, CallbackRole::Narrow, about).into(),
        (Some("morph"), _) => Callback::of_user(number, CallbackRole::Morph, about).into(),
        (Some("unit"), _) => keywords::tested(number, about, Types::FOREIGN).into(),
        (Some("instance"), _) => keywords::tested(number, about, instances).into(),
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

/// The last of a list of scopes, with JavaScript's own keywords. Each is an object of aliases, in which a generic of an
/// earlier one is embedded as `["generic", that scope's position, {name}]`.
pub fn scope(scopes: Value, schemas: Option<&[&Schema]>) -> Result<Scope> {
    let not_aliases = || HostError::value("a scope must be an object of aliases");
    let Value::Array(scopes) = scopes else { return Err(not_aliases()) };
    let mut built: Vec<Arc<Scope>> = Vec::new();
    for aliases in scopes {
        let Value::Object(aliases) = aliases else { return Err(not_aliases()) };
        let mut scope = keywords::in_javascript(Scope::default());
        for (key, body) in aliases {
            let part = &body[EMBEDDED];
            let position = part[1].as_integer::<u32>().filter(|_| part[0].as_str() == Some("generic"));
            scope = match position.and_then(|at| built.get(at as usize)).zip(part[2]["name"].as_str()) {
                Some((home, name)) => scope.with_generic(&key, Arc::clone(home), name)?,
                None => scope.with(&key, read_definition(body, schemas))?,
            };
        }
        built.push(Arc::new(scope));
    }
    built.pop().map(Arc::unwrap_or_clone).ok_or_else(not_aliases)
}

fn node_at(schema: &Schema, number: &Value) -> Result<NodeId> {
    let node = number.as_integer::<u32>().and_then(|number| schema.graph().ids().nth(number as usize));
    node.ok_or_else(|| HostError::value("no such node"))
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
            "getEach" => other().and_then(|keys| schema.get_each(keys)),
            "node" => Ok(schema.part(node_at(schema, json)?)),
            "notesAt" => {
                let nodes = json[0].as_array().unwrap_or_default().iter().map(|it| node_at(schema, it));
                schema.with_notes_at(&nodes.collect::<Result<Vec<_>>>()?, &(&json[1]).into())
            }
            "firstOf" => {
                let cases = json.as_array().unwrap_or_default().iter();
                let cases =
                    cases.map(|case| keywords::AMBIENT.build(&read_definition(case.clone(), schemas)));
                cases.collect::<Result<Vec<_>, _>>().map(|cases| Schema::first_of(&cases))
            }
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
            for element in
                rules.prefix.iter_mut().skip(usize::try_from(rules.length.min).unwrap_or(usize::MAX))
            {
                element.default = remarked(element.node);
            }
        }
        if let Some(notes) = &mut node.notes {
            notes.default.take_if(|it| it.get(FACTORY).is_some());
        }
    })
}
