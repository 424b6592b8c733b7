//! What is built once from a request's tools and output format: their guard, and their encoded bytes.

use std::borrow::Cow;

use super::options::{Settings, ToolSettings};
use super::values::Members;
use crate::check::{likely_meant, quoted};
use crate::document::{ALIAS_KEYS, Tool};
use crate::guard::{Guard, GuardedTool, Offer, Policy, Purpose};
use crate::json::{MAX_DEPTH, Map, Path, Value, utf8};
use crate::json_schema::Import;
use crate::wire::{Api, Target, Wire};
use crate::{Schema, SchemaError, object};

/// The keys under which a declaration has its schema.
const SCHEMA_KEYS: [&str; 4] =
    ["input_schema", "parametersJsonSchema", "parameters_json_schema", "parameters"];
const GEMINI_GROUPS: [&str; 2] = ["functionDeclarations", "function_declarations"];

/// All that a request has to say about its tools and its output format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Source<'a> {
    pub(super) api: Api,
    /// The target that the URL and the model suggest.
    pub(super) target: Target,
    /// The JSON of the list of tools, which is empty if there is none.
    pub(super) tools: Cow<'a, [u8]>,
    /// The JSON of the tools that the history has loaded since, which are judged and not encoded.
    pub(super) loaded_tools: Vec<u8>,
    /// The JSON of the answer's schema, which is empty if there is none.
    pub(super) answer: Cow<'a, [u8]>,
    pub(super) answer_name: String,
    pub(super) answer_is_strict: Option<bool>,
    /// Whether that schema is in Gemini's subset of OpenAPI.
    pub(super) answer_is_openapi: bool,
}

impl Source<'_> {
    pub(super) fn into_owned(self) -> Source<'static> {
        Source { tools: self.tools.into_owned().into(), answer: self.answer.into_owned().into(), ..self }
    }

    pub(super) fn bytes(&self) -> usize {
        self.tools.len() + self.loaded_tools.len() + self.answer.len() + self.answer_name.len()
    }
}

#[derive(Debug)]
pub(super) struct Prepared {
    pub(super) guard: Guard,
    /// The list of tools to send, unless the client's own will do.
    pub(super) tools: Option<String>,
    /// The answer's schema to send, unless the client's own will do.
    pub(super) answer: Option<String>,
    /// Whether a request may give any tool another name than the one that it is sent under.
    pub(super) renames: bool,
    /// The schemas that the client listed and that other terms have replaced, by the tools' names. The
    /// answer's name is empty here.
    replaced: Map<Schema>,
    pub(super) warnings: Vec<String>,
}

impl Prepared {
    pub(super) fn new(source: &Source, settings: &Settings) -> Result<Self, SchemaError> {
        let listed = match source.tools.first() {
            None => Value::Array(Vec::new()),
            // Gemini takes a list of one as its only item.
            Some(b'{') => vec![read(&source.tools)?].into(),
            Some(_) => read(&source.tools)?,
        };
        let mut tools = listed.clone();
        if !settings.options.observe {
            declare_added_tools(source.api, &mut tools, settings);
        }
        let unnamed = Policy { target: None, ..settings.options.policy.narrowed_to(&[]) };
        let as_listed = Guard::from_list(&*with_loaded(&tools, source)?, &Import::new(), unnamed.clone())?;

        let (mut offers, mut replaced, mut warnings) = (Vec::new(), Map::new(), Vec::new());
        for tool in as_listed.tools() {
            offers.push(settled(tool.offer().clone(), &settings.of_offer(tool.offer()), &mut replaced));
        }
        let listed_answer = (!source.answer.is_empty()).then(|| read(&source.answer)).transpose()?;
        match answer_offer(source, listed_answer.as_ref(), settings, &unnamed, &mut replaced)? {
            // Nothing is known of an answer whose schema cannot be read, not even that it is an object.
            Some(unchecked) if unchecked.unchecked.is_some() => warnings.extend(unchecked.warning()),
            answer => offers.extend(answer),
        }

        let named = offers.iter().filter(|offer| offer.purpose == Purpose::Tool).flat_map(Offer::names);
        let names: Vec<_> = named.chain(as_listed.built_in_tools().map(|tool| tool.name())).collect();
        warnings.extend(misspelt_names(settings, &names));
        let policy = settings.options.policy.narrowed_to(&names);
        let target = target(source, settings, &mut tools);
        let guard = as_listed.with_offers(offers, Policy { target, ..policy })?;
        warnings.extend(guard.warnings());
        warnings.extend(unused_sensitive_paths(&guard));
        if let Some(target) = target {
            remove_aliases(&mut tools);
            for declaration in declarations(&mut tools) {
                encode(source.api, target, declaration, &guard, settings);
            }
        }
        let answer = guard.offered_answer().and_then(|answer| answer.wire()).map(Wire::schema);
        let renames = guard.tools().any(|tool| tool.names().any(|name| name != tool.wire_name()));
        Ok(Self {
            tools: (tools != listed).then(|| tools.to_string()),
            answer: answer.filter(|&schema| Some(schema) != listed_answer.as_ref()).map(Value::to_string),
            renames,
            replaced,
            warnings,
            guard,
        })
    }

    /// The schema that the client listed for `tool`, if its calls are judged by other terms.
    pub(super) fn replaced_schema(&self, tool: &GuardedTool) -> Option<&Schema> {
        self.replaced.get(replaced_key(tool.offer()))
    }
}

/// A line about each name in the settings that resembles one of a request's `tools` and is none of them. It would
/// protect nothing. A name that resembles none is probably for another request's tools.
fn misspelt_names(settings: &Settings, tools: &[&str]) -> Vec<String> {
    let policy = &settings.options.policy;
    let own = settings.tools.iter().map(|(name, _)| name);
    let new_names = policy.aliases.iter().map(|(_, new)| new);
    let names = own.chain(policy.destructive.listed()).chain(policy.read_only.listed()).chain(new_names);
    // A client that has not been updated lists the old name, which the new one may well resemble.
    let is_renamed = |name: &String| {
        policy.aliases.iter().any(|(old, new)| {
            (old == name || new == name) && (tools.contains(&old.as_str()) || tools.contains(&new.as_str()))
        })
    };
    let warning = |name: &String| {
        let nearest = likely_meant(name, tools.iter().copied())?;
        Some(format!(
            "an option names {}, but no tool has that name: did you mean {}?",
            quoted(name),
            quoted(nearest)
        ))
    };
    names.filter(|name| !tools.contains(&name.as_str()) && !is_renamed(name)).filter_map(warning).collect()
}

/// A line about each sensitive path that none of a request's tools has. It may be for another request's tools, but if
/// it is misspelt, a secret is stored in the clear.
fn unused_sensitive_paths(guard: &Guard) -> Vec<String> {
    if guard.tools().chain(guard.offered_answer()).next().is_none() {
        return Vec::new();
    }
    let warning = |path| format!("no tool of this request has the sensitive path {path}; check its spelling");
    let mut warnings: Vec<_> = guard.unused_sensitive_paths().into_iter().map(warning).collect();
    for tool in guard.tools().chain(guard.offered_answer()) {
        for path in tool.offer().unused_sensitive_paths() {
            warnings
                .push(format!("{} has no sensitive path {path}; check its spelling", quoted(tool.name())));
        }
    }
    warnings
}

fn replaced_key(offer: &Offer) -> &str {
    if offer.purpose == Purpose::Answer { "" } else { &offer.name }
}

fn read(json: &[u8]) -> Result<Value, SchemaError> {
    let value = utf8(json).and_then(|text| Value::read(text, MAX_DEPTH));
    value.map_err(|error| SchemaError::new(Path::root(), error.to_string()))
}

/// `tools`, and those that the history has loaded and that it lacks.
fn with_loaded<'v>(tools: &'v Value, source: &Source) -> Result<Cow<'v, Value>, SchemaError> {
    if source.loaded_tools.is_empty() {
        return Ok(Cow::Borrowed(tools));
    }
    let mut all = tools.items().to_vec();
    let mut names: hashbrown::HashSet<_> = all.iter().map(|tool| tool["name"].clone()).collect();
    // The latest statement of a tool holds.
    for list in read(&source.loaded_tools)?.items().iter().rev() {
        all.extend(list.items().iter().filter(|tool| names.insert(tool["name"].clone())).cloned());
    }
    Ok(Cow::Owned(all.into()))
}

/// `listed` with the owner's settings. A schema that they replace is noted in `replaced`.
fn settled(listed: Offer, settings: &[&ToolSettings], replaced: &mut Map<Schema>) -> Offer {
    if settings.iter().any(|own| own.terms.is_some()) && listed.unchecked.is_none() {
        replaced.insert(replaced_key(&listed), listed.schema.clone());
    }
    settings.iter().fold(listed, |offer, own| own.applied_to(offer))
}

fn answer_offer(
    source: &Source,
    listed: Option<&Value>,
    settings: &Settings,
    policy: &Policy,
    replaced: &mut Map<Schema>,
) -> Result<Option<Offer>, SchemaError> {
    let (name, own) = match &settings.answer {
        Some((name, own)) => (name, Some(own)),
        None => (&source.answer_name, settings.of_tool(&source.answer_name)),
    };
    let Some(schema) = listed else {
        let added = own.filter(|own| own.is_added && settings.answer.is_some() && !settings.options.observe);
        let offer = |own: &ToolSettings| {
            // The exchange is the client of an answer that it adds, and asks for all the help that it can get.
            Some(own.applied_to(Offer { strict: Some(true), ..Offer::answer(name, own.terms.clone()?) }))
        };
        return Ok(added.and_then(offer));
    };
    let declaration = object! { "name" => name.as_str(), "parameters" => schema.clone() };
    let tool = match source.answer_is_openapi {
        true => Tool::list(&vec![object! { GEMINI_GROUPS[0] => vec![declaration] }].into())?.pop(),
        false => None,
    };
    let offer = policy.offer(&tool.unwrap_or_else(|| Tool::new(name, schema.clone())), &Import::new())?;
    let offer = Offer {
        purpose: Purpose::Answer,
        strict: source.answer_is_strict,
        lists_no_arguments: false,
        ..offer
    };
    Ok(Some(settled(offer, own.as_slice(), replaced)))
}

/// The form to send the schemas in, unless the exchange only observes.
fn target(source: &Source, settings: &Settings, tools: &mut Value) -> Option<Target> {
    if settings.options.observe {
        return None;
    }
    // A client that writes only Gemini's older form may be talking to a server that knows no other.
    let declarations = declarations(tools);
    let has_key = |keys: &[&str]| declarations.iter().any(|it| keys.iter().any(|key| !it[*key].is_null()));
    let has_openapi = source.answer_is_openapi || has_key(&SCHEMA_KEYS[3..]);
    let has_json_schema =
        has_key(&SCHEMA_KEYS[..3]) || !(source.answer.is_empty() || source.answer_is_openapi);
    let suggested = match source.api {
        Api::Gemini if has_openapi && !has_json_schema => Target::GeminiOpenApi,
        _ => source.target,
    };
    Some(settings.options.policy.target.unwrap_or(suggested))
}

/// The objects in a list of tools that have a function's name and schema.
fn declarations(tools: &mut Value) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for entry in tools.as_array_mut().into_iter().flatten() {
        if let Some(group) = GEMINI_GROUPS.into_iter().find(|&key| entry[key].as_array().is_some()) {
            found.extend(entry.member(group).list());
        } else if entry["function"].as_object().is_some() {
            found.push(entry.member("function"));
        } else if entry["type"].is_null()
            || entry["type"].text() == "function"
            || entry.get("input_schema").is_some()
        {
            found.push(entry);
        }
    }
    found
}

/// Takes the tools' old names out of their list. A model is offered only the new ones, and a provider may refuse
/// a member that it does not know.
fn remove_aliases(tools: &mut Value) {
    for entry in tools.as_array_mut().into_iter().flatten() {
        let Some(members) = entry.as_object_mut() else { continue };
        members.retain(|key, _| !ALIAS_KEYS.contains(&key));
        for (key, inner) in members.iter_mut() {
            match inner {
                Value::Object(function) if key == "function" => {
                    function.retain(|key, _| !ALIAS_KEYS.contains(&key))
                }
                group if key == "tools" || GEMINI_GROUPS.contains(&key) => remove_aliases(group),
                _ => {}
            }
        }
    }
}

/// Lists each added tool that the request lacks. Its schema is written later, with all the others.
fn declare_added_tools(api: Api, tools: &mut Value, settings: &Settings) {
    let listed: hashbrown::HashSet<_> =
        declarations(tools).iter().map(|it| it["name"].text().to_owned()).collect();
    let is_missing =
        |(name, own): &&(String, ToolSettings)| own.is_added && own.terms.is_some() && !listed.contains(name);
    let missing = settings.tools.iter().filter(is_missing).map(|(name, _)| {
        let (name, schema) = (name.as_str(), object! { "type" => "object" });
        let declaration = object! { "name" => name, schema_key(api, Target::Gemini) => schema };
        match api {
            Api::Anthropic | Api::Gemini => declaration,
            Api::OpenAiResponses => {
                let mut entry = object! { "type" => "function" };
                entry.overlay(&declaration);
                entry
            }
            _ => object! { "type" => "function", "function" => declaration },
        }
    });
    let missing: Vec<_> = missing.collect();
    match api {
        _ if missing.is_empty() => {}
        Api::Gemini => tools.list().push(object! { GEMINI_GROUPS[0] => missing }),
        _ => tools.list().extend(missing),
    }
}

fn schema_key(api: Api, target: Target) -> &'static str {
    match api {
        Api::Anthropic => "input_schema",
        Api::Gemini if target != Target::GeminiOpenApi => "parametersJsonSchema",
        _ => "parameters",
    }
}

/// Writes one tool in its wire form. Members that mean nothing to the guard, such as `cache_control`, stay.
fn encode(api: Api, target: Target, declaration: &mut Value, guard: &Guard, settings: &Settings) {
    let name = declaration["name"].text();
    let Some(tool) = guard.tool(name).filter(|tool| tool.name() == name) else { return };
    declaration.set("name", tool.wire_name());
    let encoded = guard.wire().and_then(|all| all.find(tool.wire_name()));
    if let Some(description) = encoded.and_then(|it| it.description()).filter(|it| !it.is_empty()) {
        declaration.set("description", description);
    }
    let Some(wire) = tool.wire() else { return };

    let listed_key = SCHEMA_KEYS.into_iter().find(|&key| !declaration[key].is_null());
    if listed_key.is_some() || settings.of_offer(tool.offer()).iter().any(|own| own.terms.is_some()) {
        let key = schema_key(api, target);
        if let Some(other) = listed_key.filter(|&listed| listed != key) {
            declaration.take_member(other);
        }
        if declaration[key] != *wire.schema() {
            declaration.set(key, wire.schema().clone());
        }
    }
    // Without `strict`, the Responses API makes a schema strict by itself, and every key required.
    let listed_strict = declaration["strict"].as_bool().or((api != Api::OpenAiResponses).then_some(false));
    if let Some(strict) = strict_flag(api, wire, listed_strict) {
        declaration.set("strict", strict);
    }
    // An example that has no wire form is left out: it would teach the model a call that is refused.
    if let Some(examples) = declaration.existing("input_examples").filter(|_| !wire.is_identity()) {
        *examples = examples.items().iter().filter_map(|example| wire.encode(example).ok()).collect();
    }
}

/// What `strict` must become, if that is not what the client `listed`.
///
/// A target that has no strict form says nothing against the client's wish, which its server may honour.
pub(super) fn strict_flag(api: Api, wire: &Wire, listed: Option<bool>) -> Option<bool> {
    let has_strict_form = wire.target().fallback().is_some()
        || Target::ALL.iter().any(|strict| strict.fallback() == Some(wire.target()));
    let is_decided = has_strict_form || wire.strict() || listed.is_none();
    let has_flag = !matches!(api, Api::Gemini | Api::Ollama);
    Some(wire.strict()).filter(|&strict| has_flag && is_decided && listed != Some(strict))
}
