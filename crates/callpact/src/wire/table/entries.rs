//! The table of each target.
//!
//! Those of providers come from their documents, SDKs and bug reports as of 2026-12-31. Those of local
//! servers are measured by `.ci/local-models`.

use super::{
    AnyValue, Budget, Form, Literals, LongEnum, Null, Objects, Recursion, References, SHORT_NAME, Table,
};
use crate::wire::LongNumbers;
use crate::wire::names::NameRule;
use crate::wire::patterns::Patterns;
use crate::wire::{Api, Target};

const LLM: Table = Table {
    name: "llm",
    apis: &[Api::Mcp],
    fallback: None,
    is_strict: false,
    form: Form::Compact,
    object_root: false,
    refused_at_root: &[],
    tool_names: None,
    names_rules_after_tools: false,
    parameter_names: None,
    any_value: AnyValue::True,
    objects: Objects::Free,
    keywords: None,
    formats: None,
    patterns: Patterns::Any,
    takes_union_beside_rules: true,
    builds_grammar: false,
    drops_root_description: false,
    long_numbers: LongNumbers::Kept,
    blocks_some_other_keys: false,
    drops_keywords_of_tools: false,
    most_min_items: u64::MAX,
    arrays_need_items: false,
    literals: Literals::Any,
    null: Null::TypeList,
    references: References::Annotated,
    recursion: Recursion::Any,
    budget: Budget::None,
    most_tools: usize::MAX,
};

const PROMPT: Table = Table { name: "prompt", form: Form::Signature, ..LLM };

/// What every provider asks of a tool's arguments.
const TOOL: Table =
    Table { object_root: true, any_value: AnyValue::EmptySchema, patterns: Patterns::Portable, ..LLM };

const MCP: Table = Table {
    name: "mcp",
    form: Form::Faithful,
    patterns: Patterns::Any,
    tool_names: Some(NameRule { marks: "_.-", length: 128, starts_like_identifier: false }),
    ..TOOL
};

const OPENAI: Table = Table {
    name: "openai",
    apis: &[Api::OpenAiChat, Api::OpenAiResponses, Api::Cohere],
    refused_at_root: &["anyOf", "oneOf", "allOf", "enum", "not"],
    tool_names: Some(SHORT_NAME),
    // Moonshot, which copies the API, refuses it.
    takes_union_beside_rules: false,
    arrays_need_items: true,
    ..TOOL
};

const OPENAI_STRICT: Table = Table {
    name: "openai-strict",
    apis: &[Api::OpenAiChat, Api::OpenAiResponses],
    fallback: Some(Target::OpenAi),
    is_strict: true,
    any_value: AnyValue::JsonText,
    objects: Objects::ClosedAndRequired,
    keywords: Some(&[
        "const",
        "title",
        "pattern",
        "format",
        "minLength",
        "maxLength",
        "multipleOf",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "minItems",
        "maxItems",
    ]),
    formats: Some(&["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"]),
    patterns: Patterns::Regular,
    literals: Literals::Scalars,
    references: References::Bare,
    budget: Budget::PerSchema {
        levels: 10,
        properties: 5000,
        enum_values: 1000,
        text: 120_000,
        long_enum: LongEnum { values: 250, text: 15_000 },
    },
    ..OPENAI
};

const ANTHROPIC: Table = Table {
    name: "anthropic",
    apis: &[Api::Anthropic],
    refused_at_root: &["anyOf", "oneOf", "allOf"],
    tool_names: Some(NameRule { length: 128, ..SHORT_NAME }),
    parameter_names: Some(NameRule { marks: "_.-", ..SHORT_NAME }),
    ..TOOL
};

const ANTHROPIC_STRICT: Table = Table {
    name: "anthropic-strict",
    fallback: Some(Target::Anthropic),
    is_strict: true,
    any_value: AnyValue::JsonText,
    objects: Objects::Closed,
    keywords: Some(&["const", "title", "default", "pattern", "format", "minItems"]),
    formats: Some(&[
        "date-time",
        "time",
        "date",
        "duration",
        "email",
        "hostname",
        "ipv4",
        "ipv6",
        "uuid",
        "uri",
    ]),
    patterns: Patterns::Simple,
    most_min_items: 1,
    literals: Literals::Scalars,
    recursion: Recursion::None,
    // One schema fails to compile from 11 optional parameters on Vertex AI, and from 13 elsewhere. It fails
    // at 16 unions, and no smaller limit is known, so that unions get the same one.
    budget: Budget::PerRequest { tools: 20, optional: 24, unions: 16, each_schema: 10 },
    ..ANTHROPIC
};

/// The model's own rules hold on Bedrock, and Anthropic's are the narrowest that are known.
const BEDROCK: Table =
    Table { name: "bedrock", apis: &[Api::Bedrock], tool_names: Some(SHORT_NAME), ..ANTHROPIC };

const GEMINI: Table = Table {
    name: "gemini",
    apis: &[Api::Gemini, Api::GeminiInteractions],
    refused_at_root: &["anyOf", "oneOf", "allOf"],
    tool_names: Some(NameRule { marks: "_.:-", length: 128, starts_like_identifier: true }),
    keywords: Some(&["title", "format", "prefixItems", "minItems", "maxItems", "minimum", "maximum"]),
    references: References::Bare,
    recursion: Recursion::Escapable,
    most_tools: 512,
    ..TOOL
};

const GEMINI_OPENAPI: Table = Table {
    name: "gemini-openapi",
    apis: &[Api::Gemini],
    parameter_names: Some(NameRule { marks: "_", length: 64, starts_like_identifier: true }),
    any_value: AnyValue::JsonText,
    objects: Objects::Listed,
    keywords: Some(&[
        "title",
        "default",
        "example",
        "format",
        "pattern",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
    ]),
    formats: Some(&["date-time"]),
    arrays_need_items: true,
    literals: Literals::Strings,
    null: Null::Nullable,
    references: References::None,
    recursion: Recursion::None,
    ..GEMINI
};

/// What llama.cpp, xgrammar and llguidance all enforce exactly, within the limits of `fit::grammar`.
const VLLM: Table = Table {
    name: "vllm",
    apis: &[Api::OpenAiChat, Api::OpenAiResponses, Api::Anthropic],
    // Without it, many of vLLM's parsers hold a tool's arguments to no grammar.
    is_strict: true,
    any_value: AnyValue::Description,
    // There are no lengths, under which xgrammar blocks every escape.
    keywords: Some(&[
        "const",
        "title",
        "default",
        "pattern",
        "format",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "minItems",
        "maxItems",
    ]),
    // The engines' dates with a time block valid ones: llama.cpp takes only three decimals or none.
    formats: Some(&["date", "uuid"]),
    patterns: Patterns::Grammar,
    builds_grammar: true,
    literals: Literals::ShortScalars,
    ..OPENAI
};

const LLAMA_CPP: Table = Table {
    name: "llama-cpp",
    is_strict: false,
    names_rules_after_tools: true,
    long_numbers: LongNumbers::Cut,
    blocks_some_other_keys: true,
    keywords: Some(&[
        "const",
        "title",
        "default",
        "pattern",
        "format",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "minItems",
        "maxItems",
        "minLength",
        "maxLength",
    ]),
    ..VLLM
};

/// Ollama reads a tool into a fixed structure, and gives an output format to llama.cpp's grammar builder.
const OLLAMA: Table = Table {
    name: "ollama",
    apis: &[Api::OpenAiChat, Api::OpenAiResponses, Api::Anthropic, Api::Ollama],
    names_rules_after_tools: false,
    any_value: AnyValue::EveryType,
    objects: Objects::FreeInWords,
    keywords: Some(&[
        "pattern",
        "format",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "minItems",
        "maxItems",
        "minLength",
        "maxLength",
    ]),
    long_numbers: LongNumbers::CutOrRounded,
    drops_keywords_of_tools: true,
    drops_root_description: true,
    references: References::None,
    recursion: Recursion::None,
    ..LLAMA_CPP
};

impl Target {
    pub(in crate::wire) fn table(self) -> &'static Table {
        match self {
            Self::Llm => &LLM,
            Self::Mcp => &MCP,
            Self::OpenAi => &OPENAI,
            Self::OpenAiStrict => &OPENAI_STRICT,
            Self::Anthropic => &ANTHROPIC,
            Self::AnthropicStrict => &ANTHROPIC_STRICT,
            Self::Gemini => &GEMINI,
            Self::GeminiOpenApi => &GEMINI_OPENAPI,
            Self::Bedrock => &BEDROCK,
            Self::Prompt => &PROMPT,
            Self::LlamaCpp => &LLAMA_CPP,
            Self::Ollama => &OLLAMA,
            Self::Vllm => &VLLM,
        }
    }
}
