//! The entries of a tool list that a provider defines, such as its web search or its shell.

use super::tool::{HOLDERS, INPUTS, first_of, misplaced_schema};
use crate::json::Value;
use crate::schema::Types;
use crate::schema::spelling::fold;
#[cfg(feature = "providers")]
use crate::wire::Api;

/// The keys of Bedrock's own entries.
const BEDROCK_KEYS: [&str; 2] = ["systemTool", "cachePoint"];
/// Gemini's own tools, folded. Only these are known to share an entry.
const GEMINI_KEYS: [&str; 8] = [
    "googlesearch",
    "googlesearchretrieval",
    "googlemaps",
    "codeexecution",
    "urlcontext",
    "filesearch",
    "computeruse",
    "retrieval",
];

/// A built-in tool that the client runs, so that its calls come in a reply like any other's.
pub(crate) struct ClientTool<'v> {
    pub(crate) name: &'v str,
    pub(crate) namespace: Option<&'v str>,
    pub(crate) input: BuiltInInput,
    /// The schema of its arguments, which only OpenAI's tool search has.
    pub(crate) schema: Option<&'v Value>,
}

/// What the calls of a [`ClientTool`] hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BuiltInInput {
    /// An object of arguments.
    Object,
    /// The same, for any member of one of Anthropic's toolsets. The list does not name the members.
    Member,
    /// The action of an output item in the Responses API, or its list of actions.
    Action,
    /// Free text, for one of OpenAI's custom tools.
    Text,
}

pub(super) fn is_built_in(entry: &Value) -> bool {
    let Some(members) = entry.as_object().filter(|_| first_of(entry, &HOLDERS).is_none()) else {
        return false;
    };
    let has_input = first_of(entry, &INPUTS).is_some();
    match entry["type"].as_str() {
        Some("custom") => !has_input && misplaced_schema(entry).is_none(),
        // The `parameters` of an entry with no name are its settings, or the schema of a tool search.
        Some(kind) => {
            kind != "function" && Types::named(kind).is_none() && !(has_input && entry.get("name").is_some())
        }
        // Gemini's `{"googleSearch": {}}` and Bedrock's `{"cachePoint": {...}}`.
        None => match members.iter().filter(|(_, value)| !value.is_null()).collect::<Vec<_>>()[..] {
            [] => false,
            [(key, Value::Object(settings))] => {
                let may_be_tool =
                    has_input || misplaced_schema(entry).is_some() || settings.contains_key("name");
                BEDROCK_KEYS.contains(&key) || !may_be_tool
            }
            ref several => several.iter().all(|(key, _)| GEMINI_KEYS.contains(&fold(key).as_str())),
        },
    }
}

/// Whether `kind` ends in a date, as all of Anthropic's types do: `bash_20250124`.
fn is_dated(kind: &str) -> bool {
    kind.rsplit_once('_')
        .is_some_and(|(_, date)| date.len() == 8 && date.bytes().all(|it| it.is_ascii_digit()))
}

/// Whether a built-in `entry` has the shape that such entries have in `api`.
#[cfg(feature = "providers")]
pub(super) fn has_shape_of(entry: &Value, api: Api) -> bool {
    match entry["type"].as_str() {
        Some(kind) if is_dated(kind) || kind == "mcp_toolset" => api == Api::Anthropic,
        // Chat has a custom tool's name one level down.
        Some(_) if entry.get("custom").is_some() => api == Api::OpenAiChat,
        Some("custom" | "namespace") => api == Api::OpenAiResponses,
        // Servers that imitate Chat add types of their own, such as `openrouter:web_search`.
        Some(_) => matches!(api, Api::OpenAiChat | Api::OpenAiResponses | Api::GeminiInteractions),
        None if first_of(entry, &BEDROCK_KEYS).is_some() => api == Api::Bedrock,
        None => api == Api::Gemini,
    }
}

impl<'v> ClientTool<'v> {
    /// The tools among the built-in `entries`, and inside those that are namespaces.
    pub(crate) fn among(entries: &'v [Value]) -> Vec<Self> {
        let mut tools = Vec::new();
        for entry in entries {
            tools.extend(Self::of(entry));
            if entry["type"].as_str() == Some("namespace") {
                let members = entry["tools"].as_array().unwrap_or_default().iter();
                let members = members.filter(|member| is_built_in(member)).filter_map(Self::of);
                tools.extend(members.map(|tool| Self { namespace: entry["name"].as_str(), ..tool }));
            }
        }
        tools
    }

    fn of(entry: &'v Value) -> Option<Self> {
        let tool = |name, input| Self { name, namespace: None, input, schema: None };
        Some(match entry["type"].as_str()? {
            "custom" => {
                tool(entry["name"].as_str().or(entry["custom"]["name"].as_str())?, BuiltInInput::Text)
            }
            // These have no name, so a call goes by the type of its output item.
            "shell" => tool("shell_call", BuiltInInput::Action),
            "local_shell" => tool("local_shell_call", BuiltInInput::Action),
            "apply_patch" => tool("apply_patch_call", BuiltInInput::Action),
            "computer" | "computer_use_preview" => tool("computer_call", BuiltInInput::Action),
            "tool_search" => {
                let schema = first_of(entry, &INPUTS).map(|(_, schema)| schema);
                Self { schema, ..tool("tool_search_call", BuiltInInput::Object) }
            }
            kind if is_dated(kind) => match kind.split_once("_toolset_") {
                Some((name, _)) => Self { namespace: Some(name), ..tool(name, BuiltInInput::Member) },
                None => tool(entry["name"].as_str()?, BuiltInInput::Object),
            },
            _ => return None,
        })
    }
}
