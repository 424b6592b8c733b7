//! Telling what a schema file holds.

use super::Tool;
use crate::json::{Object, Path, Value};
use crate::json_schema::{Import, Keyword, format};
use crate::schema::Types;
use crate::{Schema, SchemaError};

pub(super) const IGNORED: &str = "this is not a keyword of JSON Schema, and would be ignored";
/// Keys of JSON Schema and OpenAPI that may hold objects, and are known to demand nothing of a value.
const REMARKS: [&str; 7] =
    ["example", "examples", "externalDocs", "xml", "discriminator", "contentSchema", "metadata"];
/// Where the requests of OpenAI and Anthropic, and their parts, have the object that holds the `schema` of an answer.
const ENVELOPES: [&[&str]; 7] = [
    &[],
    &["json_schema"],
    &["response_format", "json_schema"],
    &["format"],
    &["text", "format"],
    &["output_config", "format"],
    &["output_format"],
];

/// What a schema file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// It has `def`.
    Definition,
    /// It has `contract`.
    Contract,
    /// It has `tools` or `functions`, is a list, or is one tool.
    Tools,
    /// Anything else.
    JsonSchema,
}

impl Form {
    /// The form of a file, told from its top level.
    pub fn of(document: &Value) -> Self {
        if document.get("contract").is_some() {
            Self::Contract
        } else if document.get("def").is_some() {
            Self::Definition
        } else if super::tool_list::holds_tools(document) {
            Self::Tools
        } else {
            Self::JsonSchema
        }
    }
}

/// The schema in a definition, a JSON Schema or a list of tools. `tool` picks a tool, and may be left
/// out where there is only one. A contract is an error here: the contract crate reads those.
///
/// What looks like a definition without its `def`, and so would accept everything, is refused.
pub fn schema(document: &Value, tool: Option<&str>, import: &Import) -> Result<Schema, SchemaError> {
    match (Form::of(document), tool) {
        (Form::Tools, _) => Tool::pick(&Tool::list(document)?, tool)?.schema(import),
        (Form::Contract, _) => {
            Err(SchemaError::new(Path::root(), "expected a schema, but this is a contract"))
        }
        (_, Some(name)) => {
            let message =
                format!("the tool {} was asked for, but this is one schema, not tools", Value::from(name));
            Err(SchemaError::new(Path::root(), message))
        }
        (Form::Definition, None) => Schema::define_document(document),
        (Form::JsonSchema, None) => match enveloped_schema(document) {
            Some((schema, path)) => json_schema(schema, import).map_err(|error| error.inside(&path)),
            None => json_schema(document, import),
        },
    }
}

/// The schema inside a request for structured output, or inside a part of one, and its path.
fn enveloped_schema(document: &Value) -> Option<(&Value, Path)> {
    // Whatever constrains a value makes the document a schema itself, apart from the two keys that envelopes share.
    let is_keyword = |(key, value): (&str, &Value)| match key {
        "type" => value.as_str() != Some("json_schema"),
        "format" => value.as_str().is_some(),
        _ => constrains((key, value)),
    };
    if document.as_object()?.iter().any(is_keyword) {
        return None;
    }
    ENVELOPES.iter().find_map(|keys| {
        let holder = keys.iter().try_fold(document, |value, key| value.get(key))?;
        let is_named = keys.last() == Some(&"json_schema")
            || holder["type"].as_str() == Some("json_schema")
            || holder["name"].as_str().is_some() && !names_type(&holder["name"]);
        let schema = holder.get("schema").filter(|schema| is_named && schema.as_object().is_some())?;
        Some((schema, keys.iter().copied().chain(["schema"]).collect()))
    })
}

fn json_schema(document: &Value, import: &Import) -> Result<Schema, SchemaError> {
    let refuse = |path: Path, message: &str| Err(SchemaError::new(path, message).in_possible_definition());
    let members = match document {
        Value::Object(members) if import.chosen_draft().is_none() && !members.is_empty() => members,
        Value::String(_) => return refuse(Path::root(), "expected a schema, but this is only a string"),
        _ => return Schema::from_json_schema_with(document, import),
    };
    let names_draft = members.contains_key("$schema");
    if !members.iter().any(constrains) {
        if let Some(key) = ["$defs", "definitions"].into_iter().find(|key| has_members(&document[*key])) {
            let message = "nothing refers to these definitions, so the schema would accept everything";
            let hint = format!(r##"name the one to use at the top, as in "$ref": "#/{key}/NAME""##);
            return Err(SchemaError::new(Path::root().join(key), message).with_hint(hint));
        }
        if !names_draft {
            let message = "as JSON Schema this has no keyword that constrains, and would accept everything";
            return refuse(Path::root(), message);
        }
    }
    if let Some(key) = field_named_like_keyword(members) {
        return refuse(
            Path::root().join(key),
            "this names a type, but would be read as a keyword of JSON Schema",
        );
    }
    if let Some(key) = ignored_field(document) {
        return refuse(Path::root().join(key), IGNORED);
    }
    Schema::from_json_schema_with(document, import).map_err(|error| {
        let at_type = error.path.first() == Some(&"type".into());
        let at_expression = error.path.len() == 1
            && members.get("type").is_none()
            && document.at(&error.path).is_some_and(|it| it.as_str().is_some());
        if names_draft || !at_type && !at_expression || error.path.first() == Some(&"$ref".into()) {
            return error;
        }
        error.in_possible_definition()
    })
}

fn constrains((key, value): (&str, &Value)) -> bool {
    match Keyword::named(key) {
        Some(Keyword::Format) => value.as_str().and_then(format).is_some(),
        keyword => keyword.is_some_and(Keyword::constrains),
    }
}

fn has_members(value: &Value) -> bool {
    value.as_object().is_some_and(|members| !members.is_empty())
}

/// Whether a value is an object with members, or a list with such an object, as any way of describing
/// parameters is.
pub(super) fn has_structure(value: &Value) -> bool {
    has_members(value) || value.as_array().is_some_and(|items| items.iter().any(has_members))
}

/// Whether a value is a type of the definition language, such as `string` or `number > 0`.
fn names_type(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        let rest = text.trim_start_matches(char::is_alphabetic);
        Types::named(&text[..text.len() - rest.len()]).is_some()
            && !rest.trim_start().starts_with(char::is_alphabetic)
    })
}

/// A field whose name happens to be a keyword, as both are in `{format: string, pattern: string}`.
fn field_named_like_keyword(members: &Object) -> Option<&str> {
    if ["$schema", "type", "properties"].iter().any(|key| members.contains_key(key)) {
        return None;
    }
    ["pattern", "format"].into_iter().find(|key| members.get(key).is_some_and(names_type))
}

/// A field that stands where keywords do, as `path` in `{pattern: string, path: string}`.
pub(super) fn ignored_field(schema: &Value) -> Option<&str> {
    let members = schema.as_object().filter(|_| !has_members(&schema["properties"]))?;
    // Beside other keywords, a schema under any key may be what a `$ref` points at.
    let is_bare =
        !members.iter().filter(|(key, _)| !["type", "required", "properties"].contains(key)).any(constrains);
    let is_field = |key: &str| {
        Keyword::named(key).is_none()
            && key.starts_with(char::is_alphabetic)
            && !key.starts_with("x-")
            && !REMARKS.contains(&key)
    };
    let describes_field = |value: &Value| names_type(value) || is_bare && has_structure(value);
    members.iter().find(|(key, value)| is_field(key) && describes_field(value)).map(|(key, _)| key)
}
