//! What each target accepts. The rewrites read these tables and never ask which target they serve.
//!
//! The entries come from providers' documents, SDKs and bug reports as of 2026-12-31.

use super::names::NameRule;
use super::{Api, Target};
use crate::json::Value;

/// What one target accepts.
#[derive(Debug)]
pub(super) struct Table {
    pub(super) name: &'static str,
    pub(super) apis: &'static [Api],
    pub(super) fallback: Option<Target>,
    pub(super) form: Form,
    /// Whether the root must say `type: object`.
    pub(super) object_root: bool,
    pub(super) refused_at_root: &'static [&'static str],
    pub(super) tool_names: Option<NameRule>,
    /// The rule for the root's keys.
    pub(super) parameter_names: Option<NameRule>,
    pub(super) any_value: AnyValue,
    pub(super) objects: Objects,
    /// The keywords that it takes beside types, literals, keys, items and `anyOf`; `None` for all.
    pub(super) keywords: Option<&'static [&'static str]>,
    /// The formats that it takes; `None` for all.
    pub(super) formats: Option<&'static [&'static str]>,
    pub(super) patterns: Patterns,
    pub(super) most_min_items: u64,
    pub(super) arrays_need_items: bool,
    pub(super) literals: Literals,
    pub(super) null: Null,
    pub(super) references: References,
    pub(super) recursion: Recursion,
    pub(super) budget: Budget,
    /// The most tools in one request, strict or not.
    pub(super) most_tools: usize,
}

/// The neutral form that a target starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// The author's schema, open where that is open.
    Faithful,
    /// Merged, closed and compact.
    Compact,
    /// The compact form, written as a signature.
    Signature,
}

/// How to say "any value".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AnyValue {
    True,
    EmptySchema,
    /// Every schema needs a type, so that the value goes as JSON text.
    JsonText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Objects {
    /// Open or closed.
    Free,
    /// Only `additionalProperties: false`.
    Closed,
    /// Closed, and with every key required.
    ClosedAndRequired,
    /// Only declared keys, with no keyword to say so.
    Listed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Patterns {
    Any,
    /// No lookaround or backreference.
    Regular,
    /// Nor a word boundary or a large count.
    Simple,
}

/// What `enum` may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Literals {
    Any,
    Scalars,
    Strings,
}

/// How to say "or null".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Null {
    TypeList,
    Nullable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum References {
    /// Other keywords may stand beside `$ref`.
    Annotated,
    Bare,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Recursion {
    Any,
    /// Each cycle must pass an optional key, a map or an array that may be empty.
    Escapable,
    None,
}

/// The limits of a strict target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Budget {
    None,
    PerSchema { levels: usize, properties: usize, enum_values: usize, text: usize, long_enum: LongEnum },
    PerRequest { tools: usize, optional: usize, unions: usize },
}

/// An enum of more than `values` values may hold at most `text` characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LongEnum {
    pub(super) values: usize,
    pub(super) text: usize,
}

const LLM: Table = Table {
    name: "llm",
    apis: &[Api::Mcp],
    fallback: None,
    form: Form::Compact,
    object_root: false,
    refused_at_root: &[],
    tool_names: None,
    parameter_names: None,
    any_value: AnyValue::True,
    objects: Objects::Free,
    keywords: None,
    formats: None,
    patterns: Patterns::Any,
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
const TOOL: Table = Table { object_root: true, any_value: AnyValue::EmptySchema, ..LLM };

const MCP: Table = Table {
    name: "mcp",
    form: Form::Faithful,
    tool_names: Some(NameRule { marks: "_.-", length: 128, starts_like_identifier: false }),
    ..TOOL
};

pub(super) const SHORT_NAME: NameRule = NameRule { marks: "_-", length: 64, starts_like_identifier: false };

const OPENAI: Table = Table {
    name: "openai",
    apis: &[Api::OpenAiChat, Api::OpenAiResponses],
    refused_at_root: &["anyOf", "oneOf", "allOf", "enum", "not"],
    tool_names: Some(SHORT_NAME),
    arrays_need_items: true,
    ..TOOL
};

const OPENAI_STRICT: Table = Table {
    name: "openai-strict",
    fallback: Some(Target::OpenAi),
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
    budget: Budget::PerRequest { tools: 20, optional: 24, unions: 16 },
    ..ANTHROPIC
};

/// The model's own rules hold on Bedrock, and Anthropic's are the narrowest that are known.
const BEDROCK: Table =
    Table { name: "bedrock", apis: &[Api::Bedrock], tool_names: Some(SHORT_NAME), ..ANTHROPIC };

const GEMINI: Table = Table {
    name: "gemini",
    apis: &[Api::Gemini],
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

/// What the servers that people run themselves have in common.
const LOCAL: Table = Table {
    apis: &[Api::OpenAiChat, Api::OpenAiResponses, Api::Anthropic],
    keywords: Some(&["title", "minItems"]),
    ..OPENAI
};

const LLAMA_CPP: Table = Table { name: "llama-cpp", ..LOCAL };

const OLLAMA: Table = Table {
    name: "ollama",
    keywords: Some(&[]),
    references: References::None,
    recursion: Recursion::None,
    ..LOCAL
};

const VLLM: Table = Table { name: "vllm", ..LOCAL };

impl Target {
    pub(super) fn table(self) -> &'static Table {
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

impl Table {
    /// Whether it knows `keyword`.
    pub(super) fn knows(&self, keyword: &str) -> bool {
        self.keywords.is_none_or(|known| known.contains(&keyword))
    }

    /// Whether it takes `keyword` with this value.
    pub(super) fn takes(&self, keyword: &str, value: &Value) -> bool {
        let text = value.as_str().unwrap_or_default();
        self.knows(keyword)
            && match keyword {
                "format" => self.formats.is_none_or(|formats| formats.contains(&text)),
                "pattern" => self.patterns.take(text),
                "minItems" => value.as_integer().is_some_and(|count: u64| count <= self.most_min_items),
                _ => true,
            }
    }
}

impl Literals {
    pub(super) fn take(self, value: &Value) -> bool {
        match value {
            Value::String(_) | Value::Null => true,
            Value::Bool(_) | Value::Number(_) => self != Self::Strings,
            Value::Array(_) | Value::Object(_) => self == Self::Any,
        }
    }
}

impl Patterns {
    /// Anthropic refuses "large" counts and names no figure.
    const LARGE_COUNT: u64 = 100;

    fn take(self, pattern: &str) -> bool {
        let (mut rest, mut in_class) = (pattern.chars(), false);
        while let Some(next) = rest.next().filter(|_| self != Self::Any) {
            let after = rest.as_str();
            let refused = match next {
                '\\' => match rest.next() {
                    Some('1'..='9' | 'k') => !in_class,
                    Some('b' | 'B') => !in_class && self == Self::Simple,
                    _ => false,
                },
                '[' | ']' => {
                    in_class = next == '[';
                    false
                }
                '(' if !in_class => ["?=", "?!", "?<=", "?<!"].iter().any(|opener| after.starts_with(opener)),
                '{' if !in_class && self == Self::Simple => {
                    let counts = after.split(|c: char| !c.is_ascii_digit() && c != ',').next();
                    let mut counts = counts.unwrap_or_default().split(',');
                    counts.any(|count| count.parse().is_ok_and(|count: u64| count > Self::LARGE_COUNT))
                }
                _ => false,
            };
            if refused {
                return false;
            }
        }
        true
    }
}
