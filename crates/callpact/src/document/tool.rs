//! Tools, in the shapes of MCP, OpenAI, Anthropic, Gemini and Bedrock.

use std::collections::HashSet;

use super::built_in::{self, is_built_in};
use super::tool_list::{added_in_input, entries, items, outer_entries};
use super::{aliases, gemini};
use crate::json::{Object, Path, Text, Value};
use crate::json_schema::Import;
use crate::schema::spelling::fold;
#[cfg(feature = "providers")]
use crate::wire::Api;
use crate::{Mark, Schema, SchemaError, object};

/// The keys under which an entry of the list has its tool.
pub(super) const HOLDERS: [&str; 2] = ["function", "toolSpec"];
/// The keys under which one entry of Gemini's list has several tools.
pub(super) const GROUPS: [&str; 2] = ["functionDeclarations", "function_declarations"];
pub(super) const INPUTS: [&str; 5] =
    ["inputSchema", "input_schema", "parametersJsonSchema", "parameters_json_schema", "parameters"];
const OUTPUTS: [&str; 5] =
    ["outputSchema", "output_schema", "responseJsonSchema", "response_json_schema", "response"];
/// The members of a tool that may hold objects, and are known not to describe its arguments.
const SETTINGS: [&str; 13] = [
    "aliases",
    "annotations",
    "_meta",
    "meta",
    "metadata",
    "execution",
    "icons",
    "securitySchemes",
    "cache_control",
    "input_examples",
    "examples",
    "providerOptions",
    "format",
];
/// How many names an error lists.
const NAMES_SHOWN: usize = 12;

/// A tool that a model can call, whichever provider's shape it was written in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: Text,
    /// The names that it had before, from its `aliases`.
    pub aliases: Vec<Text>,
    /// The namespace that holds it, for a tool from [`in_namespaces`](Self::in_namespaces).
    pub namespace: Option<Text>,
    /// Whether it asks the provider to enforce its schema, if it says.
    pub strict: Option<bool>,
    /// What it does.
    pub description: Option<Text>,
    /// JSON Schema for its arguments. A tool that gives none takes an object with no declared keys.
    pub input_schema: Value,
    /// JSON Schema for its result.
    pub output_schema: Option<Value>,
    /// MCP's `annotations`.
    pub annotations: Object,
    /// The tool as it was written.
    pub original: Value,
    /// Where its input schema is in the document that it was read from.
    pub input_path: Path,
    /// Where its output schema is there.
    pub output_path: Path,
}

impl Tool {
    /// A tool with only a name and JSON Schema for its arguments.
    pub fn new(name: &str, input_schema: Value) -> Self {
        Self {
            name: name.into(),
            aliases: Vec::new(),
            namespace: None,
            strict: None,
            description: None,
            original: object! { "name" => name, "inputSchema" => input_schema.clone() },
            input_schema,
            output_schema: None,
            annotations: Object::new(),
            input_path: Path::root(),
            output_path: Path::root(),
        }
    }

    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(Text::as_str)
    }

    /// Reads one tool in any shape. Its schemas are not built until they are asked for.
    pub fn from_json(tool: &Value) -> Result<Self, SchemaError> {
        Self::read(tool, Path::root())
    }

    /// Reads the tools of a list, an object with `tools`, a `tools/list` response, or one tool.
    ///
    /// A name or an alias that two tools have is an error. For what is left out, see [`built_in`](Self::built_in).
    pub fn list(document: &Value) -> Result<Vec<Self>, SchemaError> {
        let mut names = HashSet::new();
        let own = entries(document)?.into_iter().filter(|(entry, _)| !is_built_in(entry));
        let read = |(entry, path): (&Value, Path)| {
            let tool = Self::read(entry, path.clone())?;
            if !names.insert(tool.name.clone()) {
                return Err(SchemaError::new(
                    path,
                    format!("two tools are named {}", Value::from(tool.name)),
                ));
            }
            Ok((tool, path))
        };
        let tools = own.map(read).collect::<Result<Vec<_>, _>>()?;
        aliases::check(&tools)?;
        Ok(tools.into_iter().map(|(tool, _)| tool).collect())
    }

    /// The entries of a list that the provider defines and that have no schema, such as its web search.
    pub fn built_in(document: &Value) -> Vec<&Value> {
        entries(document)
            .into_iter()
            .flatten()
            .map(|(entry, _)| entry)
            .filter(|entry| is_built_in(entry))
            .collect()
    }

    /// [`built_in`](Self::built_in) as entries for a request, with those that share an entry with Gemini's
    /// function declarations.
    pub fn built_in_entries(document: &Value) -> Vec<Value> {
        let mut found: Vec<Value> = Self::built_in(document).into_iter().cloned().collect();
        for (entry, _) in outer_entries(document).into_iter().flatten() {
            let Some(members) = entry.as_object().filter(|_| first_of(entry, &GROUPS).is_some()) else {
                continue;
            };
            let others = members.iter().filter(|(key, value)| !GROUPS.contains(key) && !value.is_null());
            found.extend(others.map(|(key, value)| object! { key => value.clone() }));
        }
        found
    }

    /// Whether one of the [built-in entries](Self::built_in_entries) has the shape that `api` gives its own.
    #[cfg(feature = "providers")]
    pub fn is_built_in_for(entry: &Value, api: Api) -> bool {
        built_in::has_shape_of(entry, api)
    }

    /// The tools inside the list's `namespace` entries, which [`list`](Self::list) leaves out.
    ///
    /// A request of the Responses API may add tools in its `input`, and those are given too. As in that
    /// API, one that is in no namespace there has a namespace of its own name.
    pub fn in_namespaces(document: &Value) -> Result<Vec<Self>, SchemaError> {
        let listed = entries(document)?;
        let mut tools = Self::members_of_namespaces(&listed)?;
        let added = added_in_input(document)?;
        let plain_names: HashSet<_> = (listed.iter().filter(|(entry, _)| !is_built_in(entry)))
            .filter_map(|(entry, _)| entry["name"].as_str())
            .collect();
        let mut later = Self::members_of_namespaces(&added)?;
        for (entry, path) in added.into_iter().filter(|(entry, _)| !is_built_in(entry)) {
            let tool = Self::read(entry, path)?;
            if !plain_names.contains(tool.name.as_str()) {
                later.push(Self { namespace: Some(tool.name.clone()), ..tool });
            }
        }
        // A search repeats the tools that it finds. The list's own word on one holds, or else the latest.
        let key = |tool: &Self| (tool.namespace.clone(), tool.name.clone());
        let mut known: HashSet<_> = tools.iter().map(key).collect();
        tools.extend(later.into_iter().rev().filter(|tool| known.insert(key(tool))));
        Ok(tools)
    }

    fn members_of_namespaces(entries: &[(&Value, Path)]) -> Result<Vec<Self>, SchemaError> {
        let mut tools = Vec::new();
        for (entry, path) in entries {
            let Some(members) = entry.get("tools").filter(|_| entry["type"].as_str() == Some("namespace"))
            else {
                continue;
            };
            let Some(namespace) = entry["name"].as_str().filter(|name| !name.is_empty()) else {
                return Err(SchemaError::new(path.clone(), "expected a namespace with a `name`"));
            };
            for (member, path) in items(members, &path.join("tools"))? {
                if !is_built_in(member) {
                    tools.push(Self { namespace: Some(namespace.into()), ..Self::read(member, path)? });
                }
            }
        }
        Ok(tools)
    }

    /// The tool that has `name` as its name or as an alias, or the only one if no name is given.
    pub fn pick<'t>(tools: &'t [Self], name: Option<&str>) -> Result<&'t Self, SchemaError> {
        let found = match (name, tools) {
            (None, [only]) => Some(only),
            _ => tools.iter().find(|tool| tool.names().any(|known| Some(known) == name)),
        };
        found.ok_or_else(|| {
            let mut names: Vec<_> = tools.iter().map(|tool| &tool.name).collect();
            let message = match name {
                _ if tools.is_empty() => return SchemaError::new(Path::root(), "the list has no tools"),
                Some(name) => {
                    let meant = crate::check::likely_meant(name, tools.iter().map(|tool| tool.name.as_str()));
                    names.sort_by_key(|known| Some(known.as_str()) != meant);
                    format!("no tool is named {}", Value::from(name))
                }
                None => format!("there are {} tools, and none was named", tools.len()),
            };
            let shown: Vec<_> =
                names.iter().take(NAMES_SHOWN).map(|name| Value::from(name.as_str()).to_string()).collect();
            let more = if names.len() > NAMES_SHOWN { ", ..." } else { "" };
            SchemaError::new(Path::root(), message)
                .with_hint(format!("pick one of {}{more}", shown.join(", ")))
        })
    }

    /// Builds the schema of its arguments. An error's path counts from the top of the tool's document.
    pub fn schema(&self, import: &Import) -> Result<Schema, SchemaError> {
        if let Some(key) = super::form::ignored_field(&self.input_schema) {
            let error = SchemaError::new(self.input_path.join(key), super::form::IGNORED);
            return Err(error.with_hint("a tool's parameters go under `properties`"));
        }
        Schema::from_json_schema_with(&self.input_schema, import)
            .map_err(|error| error.inside(&self.input_path))
    }

    /// Builds the schema of its result, if it has one.
    pub fn result_schema(&self, import: &Import) -> Result<Option<Schema>, SchemaError> {
        let built = self.output_schema.as_ref().map(|output| Schema::from_json_schema_with(output, import));
        built.transpose().map_err(|error| error.inside(&self.output_path))
    }

    /// What its hints say about its effects.
    ///
    /// As in MCP, a tool that says that it is not read-only is destructive unless it also denies that.
    /// Where hints contradict each other, the stricter holds.
    pub fn mark(&self) -> Mark {
        match (self.hints("destructive").max(), self.hints("readonly").min()) {
            (Some(true), _) | (None, Some(false)) => Mark::Destructive,
            (_, Some(true)) => Mark::ReadOnly,
            (Some(false), _) => Mark::NotDestructive,
            (None, None) => Mark::Unmarked,
        }
    }

    /// Whether it is [marked](Self::mark) as a tool whose calls cannot be undone.
    pub fn is_destructive(&self) -> bool {
        self.mark() == Mark::Destructive
    }

    /// What it says of `quality`, among its annotations or beside its name. SDKs spell one hint as
    /// `destructiveHint`, `destructive_hint` or `destructive`, and some servers write its value as a string.
    fn hints(&self, quality: &str) -> impl Iterator<Item = bool> {
        let beside = [&self.original, &self.original["function"]];
        let beside = beside.into_iter().filter_map(Value::as_object).flat_map(Object::iter);
        self.annotations.iter().chain(beside).filter_map(move |(key, value)| {
            let key = fold(key);
            let said = value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok());
            said.filter(|_| key.strip_suffix("hint").unwrap_or(&key) == quality)
        })
    }

    /// Its members that set how some provider treats it, such as `cache_control` and `defer_loading`.
    #[cfg(feature = "providers")]
    pub fn settings(&self) -> Object {
        let places = [&self.original, &self.original["function"]];
        let members = places.into_iter().filter_map(Value::as_object).flat_map(Object::iter);
        let is_setting = |key| Api::ALL.iter().any(|api| api.tool_settings().contains(&key));
        let settings = members.filter(|(key, value)| is_setting(key) && !value.is_null());
        settings.map(|(key, value)| (key, value.clone())).collect()
    }

    /// The tool in MCP's shape.
    pub fn to_json(&self) -> Value {
        let members = [
            ("name", Some(self.name.clone().into())),
            (
                "aliases",
                (!self.aliases.is_empty()).then(|| self.aliases.iter().cloned().map(Value::from).collect()),
            ),
            ("description", self.description.clone().map(Value::from)),
            ("inputSchema", Some(self.input_schema.clone())),
            ("outputSchema", self.output_schema.clone()),
            ("annotations", (!self.annotations.is_empty()).then(|| self.annotations.clone().into())),
        ];
        Value::Object(members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
    }

    fn read(entry: &Value, mut path: Path) -> Result<Self, SchemaError> {
        let (mut body, mut aliases) = (entry, aliases::read(entry, &path)?);
        if let Some((key, inner)) = first_of(entry, &HOLDERS) {
            path.push(key);
            aliases.extend(aliases::read(inner, &path)?);
            body = inner;
        }
        let Some(name) = body["name"].as_str().filter(|name| !name.is_empty()) else {
            return Err(SchemaError::new(path, "expected a tool: an object with a `name`"));
        };
        let is_gemini = path.iter().any(|step| GROUPS.iter().any(|&group| *step == group.into()));
        let schema = |keys| {
            let (key, schema) = first_of(body, keys)?;
            let own_spelling =
                matches!(key, "parameters" | "response") && (is_gemini || gemini::has_capital_type(schema));
            Some(match schema.as_object().map(Object::entries) {
                Some([(only, inner)]) if only == "json" => (inner.clone(), path.join(key).join("json")),
                _ if own_spelling => (gemini::to_json_schema(schema), path.join(key)),
                _ => (schema.clone(), path.join(key)),
            })
        };
        let (input_schema, input_path) = match (schema(&INPUTS), unread_member(body)) {
            (Some(found), _) => found,
            (None, None) => (object! { "type" => "object", "properties" => object! {} }, path.clone()),
            (None, Some(key)) => {
                let error =
                    SchemaError::new(path.join(key), "the tool's schema would be ignored under this key");
                return Err(error.with_hint("put it under `inputSchema`, `input_schema` or `parameters`"));
            }
        };
        let (output_schema, output_path) = schema(&OUTPUTS).unzip();
        Ok(Self {
            name: name.into(),
            aliases,
            namespace: None,
            strict: body["strict"].as_bool(),
            description: body["description"].as_str().map(Text::from),
            input_schema,
            output_schema,
            annotations: body["annotations"].as_object().cloned().unwrap_or_default(),
            original: entry.clone(),
            input_path,
            output_path: output_path.unwrap_or(path),
        })
    }
}

pub(super) fn first_of<'v>(value: &'v Value, keys: &[&'static str]) -> Option<(&'static str, &'v Value)> {
    keys.iter().find_map(|&key| Some((key, value.get(key).filter(|found| !found.is_null())?)))
}

/// A key that holds what looks like the arguments' schema, in a tool that has none in a known place.
pub(super) fn misplaced_schema(tool: &Value) -> Option<&str> {
    let looks_like = |key: &str, value: &Value| {
        !OUTPUTS.contains(&key) && (key == "properties" || value.get("properties").is_some())
    };
    tool.as_object()?.iter().find(|(key, value)| looks_like(key, value)).map(|(key, _)| key)
}

/// In a tool that has no schema in a known place, a member that may describe its arguments in another way.
fn unread_member(tool: &Value) -> Option<&str> {
    let is_known = |key: &str| OUTPUTS.contains(&key) || SETTINGS.contains(&key) || key.starts_with("x-");
    let may_describe = |key: &str, value: &Value| {
        super::form::has_structure(value)
            || key == "properties"
            || key.to_ascii_lowercase().contains("schema") && value.as_str().is_some()
    };
    tool.as_object()?
        .iter()
        .find(|(key, value)| !is_known(key) && may_describe(key, value))
        .map(|(key, _)| key)
}

crate::serialize_as_json!(Tool);
