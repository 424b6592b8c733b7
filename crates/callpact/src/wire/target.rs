//! The forms that a schema can be sent in.

use std::fmt;
use std::str::FromStr;

use super::Api;

/// A form that a schema can be sent in. [`str::parse`] reads the names that `--for` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// Neutral and compact JSON Schema, with objects closed.
    Llm,
    /// An MCP tool's `inputSchema`: faithful and open.
    Mcp,
    /// OpenAI, without `strict`.
    OpenAi,
    /// OpenAI's strict tools and structured output.
    OpenAiStrict,
    /// Anthropic, without `strict`.
    Anthropic,
    /// Anthropic's strict tools and structured output.
    AnthropicStrict,
    /// Gemini's `parametersJsonSchema` and `responseJsonSchema`.
    Gemini,
    /// Gemini's `parameters` and `responseSchema`, a subset of OpenAPI.
    GeminiOpenApi,
    /// Bedrock Converse, without `strict`.
    Bedrock,
    /// A TypeScript-like signature to put in a prompt.
    Prompt,
    /// llama.cpp's server, which makes a grammar of every schema.
    LlamaCpp,
    /// Ollama, which shows the model a few keywords of a tool, and makes a grammar of an output format.
    Ollama,
    /// vLLM, with xgrammar or llguidance as its grammar engine.
    Vllm,
}

impl Target {
    /// Every target.
    pub const ALL: [Self; 13] = [
        Self::Llm,
        Self::Mcp,
        Self::OpenAi,
        Self::OpenAiStrict,
        Self::Anthropic,
        Self::AnthropicStrict,
        Self::Gemini,
        Self::GeminiOpenApi,
        Self::Bedrock,
        Self::Prompt,
        Self::LlamaCpp,
        Self::Ollama,
        Self::Vllm,
    ];

    /// Its name on the command line and in JSON output.
    pub fn as_str(self) -> &'static str {
        self.table().name
    }

    /// The request shape that it goes in by default.
    pub fn api(self) -> Api {
        self.apis()[0]
    }

    /// Every request shape that it can go in.
    pub fn apis(self) -> &'static [Api] {
        self.table().apis
    }

    /// The request shape that was `asked` for, or else the usual one. The error says which ones it can go in.
    #[doc(hidden)]
    pub fn api_or_usual(self, asked: Option<Api>) -> Result<Api, String> {
        let (api, apis) = (asked.unwrap_or(self.api()), self.apis());
        let names = || crate::check::list(apis.iter().map(|api| api.as_str()));
        if apis.contains(&api) { Ok(api) } else { Err(format!("must be {} for {self} (was {api})", names())) }
    }

    /// The non-strict target that this one falls back to, if this one is strict.
    pub fn fallback(self) -> Option<Self> {
        self.table().fallback
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        super::names::named(&Self::ALL, Self::as_str, name)
    }
}
