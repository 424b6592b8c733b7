//! The shapes of providers' requests.

use std::fmt;
use std::str::FromStr;

use super::table::{Null, SHORT_NAME};
use super::{Wire, WireTool};
use crate::json::{Object, Value};
use crate::object;

/// A provider's API, which fixes the shapes of requests and responses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// OpenAI Chat Completions, and the servers that copy it.
    OpenAiChat,
    /// OpenAI Responses.
    OpenAiResponses,
    /// Anthropic Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
    /// Bedrock Converse.
    Bedrock,
    /// Ollama's own API, `/api/chat`.
    Ollama,
    /// Cohere's Chat API, version 2.
    Cohere,
    /// Gemini's Interactions API.
    GeminiInteractions,
    /// The Model Context Protocol.
    Mcp,
}

impl Api {
    /// Every API.
    pub const ALL: [Self; 9] = [
        Self::OpenAiChat,
        Self::OpenAiResponses,
        Self::Anthropic,
        Self::Gemini,
        Self::Bedrock,
        Self::Ollama,
        Self::Cohere,
        Self::GeminiInteractions,
        Self::Mcp,
    ];

    /// Its name on the command line and in JSON output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Bedrock => "bedrock",
            Self::Ollama => "ollama",
            Self::Cohere => "cohere",
            Self::GeminiInteractions => "gemini-interactions",
            Self::Mcp => "mcp",
        }
    }

    /// The members of a tool, beside its name and schema, that this API is known to take.
    pub(crate) fn tool_settings(self) -> &'static [&'static str] {
        match self {
            // Routers hand this on to Anthropic.
            Self::OpenAiChat => &["cache_control"],
            Self::OpenAiResponses => &["defer_loading", "allowed_callers", "async", "output_schema"],
            Self::Anthropic => &[
                "cache_control",
                "defer_loading",
                "allowed_callers",
                "eager_input_streaming",
                "input_examples",
            ],
            Self::Gemini => &["behavior", "response", "responseJsonSchema", "response_json_schema"],
            Self::Bedrock | Self::Ollama | Self::Cohere | Self::GeminiInteractions | Self::Mcp => &[],
        }
    }

    /// The value of a request's `tools`.
    pub(super) fn tools(self, tools: &[WireTool]) -> Value {
        let declarations: Value = tools.iter().map(|tool| self.declaration(tool)).collect();
        match self {
            Self::Gemini if !tools.is_empty() => {
                vec![object! { "functionDeclarations" => declarations }].into()
            }
            _ => declarations,
        }
    }

    fn declaration(self, tool: &WireTool) -> Value {
        let (wire, mut members) = (tool.wire(), Object::new());
        if matches!(self, Self::OpenAiResponses | Self::GeminiInteractions) {
            members.insert("type", "function".into());
        }
        members.insert("name", tool.wire_name().into());
        // Bedrock refuses an empty description.
        members.extend(tool.description().filter(|it| !it.is_empty()).map(|it| ("description", it.into())));
        let schema = wire.schema().clone();
        match self {
            Self::OpenAiChat
            | Self::OpenAiResponses
            | Self::Ollama
            | Self::Cohere
            | Self::GeminiInteractions => members.insert("parameters", schema),
            Self::Anthropic => members.insert("input_schema", schema),
            Self::Gemini if is_openapi(wire) => members.insert("parameters", schema),
            Self::Gemini => members.insert("parametersJsonSchema", schema),
            Self::Bedrock => members.insert("inputSchema", object! { "json" => schema }),
            Self::Mcp => members.insert("inputSchema", schema),
        };
        match self {
            Self::Gemini | Self::Ollama | Self::Cohere | Self::GeminiInteractions => {}
            Self::Mcp => members.extend(tool.mcp_members().clone()),
            // Models that have no strict mode refuse the member, even when it is false.
            Self::Bedrock if !wire.strict() => {}
            _ => _ = members.insert("strict", wire.strict().into()),
        }
        let mut entry = match self {
            Self::OpenAiChat | Self::Ollama | Self::Cohere => {
                object! { "type" => "function", "function" => members }
            }
            Self::Bedrock => object! { "toolSpec" => members },
            _ => members.into(),
        };
        if let Some(outer) = entry.as_object_mut() {
            let known = tool.settings().iter().filter(|(key, _)| self.tool_settings().contains(key));
            outer.extend(known.map(|(key, value)| (key, value.clone())));
        }
        entry
    }

    /// The members of a request that ask for output in the form of `wire`.
    pub(super) fn output_format(self, wire: &Wire, name: &str) -> Value {
        let (name, schema, strict) = (SHORT_NAME.nearest(name), wire.schema().clone(), wire.strict());
        match self {
            Self::OpenAiChat => {
                let named = object! { "name" => name, "schema" => schema, "strict" => strict };
                object! { "response_format" => object! { "type" => "json_schema", "json_schema" => named } }
            }
            Self::OpenAiResponses => {
                let format = object! { "type" => "json_schema", "name" => name, "schema" => schema, "strict" => strict };
                object! { "text" => object! { "format" => format } }
            }
            Self::Anthropic => {
                let format = object! { "type" => "json_schema", "schema" => schema };
                object! { "output_config" => object! { "format" => format } }
            }
            Self::Gemini => {
                let key = if is_openapi(wire) { "responseSchema" } else { "responseJsonSchema" };
                let config = object! { "responseMimeType" => "application/json", key => schema };
                object! { "generationConfig" => config }
            }
            Self::Bedrock => {
                let structure =
                    object! { "jsonSchema" => object! { "name" => name, "schema" => schema.to_string() } };
                let format = object! { "type" => "json_schema", "structure" => structure };
                object! { "outputConfig" => object! { "textFormat" => format } }
            }
            Self::Ollama => object! { "format" => schema },
            Self::Cohere => {
                object! { "response_format" => object! { "type" => "json_object", "json_schema" => schema } }
            }
            Self::GeminiInteractions => {
                let format =
                    object! { "type" => "text", "mime_type" => "application/json", "schema" => schema };
                object! { "response_format" => format }
            }
            Self::Mcp => object! { "outputSchema" => schema },
        }
    }
}

fn is_openapi(wire: &Wire) -> bool {
    wire.target().table().null == Null::Nullable
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Api {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        super::names::named(&Self::ALL, Self::as_str, name)
    }
}
