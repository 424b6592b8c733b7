//! What each target accepts. The rewrites read these tables and never ask which target they serve.

mod entries;

use super::names::NameRule;
use super::neutral::bare_union;
use super::patterns::Patterns;
use super::{Api, Target};
use crate::json::Value;
use crate::schema::{Graph, NodeId, Pattern};

/// What one target accepts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Table {
    pub(super) name: &'static str,
    pub(super) apis: &'static [Api],
    pub(super) fallback: Option<Target>,
    /// Whether a request asks for the form to be enforced.
    pub(super) is_strict: bool,
    pub(super) form: Form,
    /// Whether the root must say `type: object`.
    pub(super) object_root: bool,
    pub(super) refused_at_root: &'static [&'static str],
    pub(super) tool_names: Option<NameRule>,
    /// Whether a tool's name becomes that of a rule in a grammar, where fewer names are distinct.
    pub(super) names_rules_after_tools: bool,
    /// The rule for the root's keys.
    pub(super) parameter_names: Option<NameRule>,
    pub(super) any_value: AnyValue,
    pub(super) objects: Objects,
    /// The keywords that it takes beside types, literals, keys, items and `anyOf`; `None` for all.
    pub(super) keywords: Option<&'static [&'static str]>,
    /// The formats that it takes; `None` for all.
    pub(super) formats: Option<&'static [&'static str]>,
    pub(super) patterns: Patterns,
    /// Whether `anyOf` may stand beside `type` or other rules, below the root.
    pub(super) takes_union_beside_rules: bool,
    /// Whether the server makes a grammar of the form, with one set of definitions for all the tools.
    pub(super) builds_grammar: bool,
    /// Whether the model is shown the root of a tool's arguments without its description.
    pub(super) drops_root_description: bool,
    /// What the server does to a number of more than 16 digits.
    pub(super) long_numbers: super::LongNumbers,
    /// Whether an open object blocks some undeclared keys, such as `name` beside a declared `namespace`.
    pub(super) blocks_some_other_keys: bool,
    /// Whether the keywords serve only an output format's grammar. A tool loses them, so words say them as well.
    pub(super) drops_keywords_of_tools: bool,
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
    /// A schema with only a description. Any other schema needs a type, or the server infers one.
    Description,
    /// The same with a list of every type, since Ollama makes no grammar of a lone description.
    EveryType,
    /// Every schema needs a type, so that the value goes as JSON text.
    JsonText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Objects {
    /// Open or closed.
    Free,
    /// Open or closed, but the model is not shown `additionalProperties`, so that words say it as well.
    FreeInWords,
    /// Only `additionalProperties: false`.
    Closed,
    /// Closed, and with every key required.
    ClosedAndRequired,
    /// Only declared keys, with no keyword to say so.
    Listed,
}

/// What `enum` may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Literals {
    Any,
    Scalars,
    /// Scalars, but no number that changes when it is read as a 64-bit float.
    ShortScalars,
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
    PerSchema {
        levels: usize,
        properties: usize,
        enum_values: usize,
        text: usize,
        long_enum: LongEnum,
    },
    /// One schema may use only `each_schema` of the optional parameters, and as many of the unions.
    PerRequest {
        tools: usize,
        optional: usize,
        unions: usize,
        each_schema: usize,
    },
}

/// An enum of more than `values` values may hold at most `text` characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LongEnum {
    pub(super) values: usize,
    pub(super) text: usize,
}

pub(super) const SHORT_NAME: NameRule = NameRule { marks: "_-", length: 64, starts_like_identifier: false };

/// From 2^53 on, several integers share one float.
const LEAST_INEXACT_INTEGER: f64 = 9_007_199_254_740_992.0;

/// The keywords that hold no condition. Leaving one of them out only ever lets more values through.
const UNCONDITIONAL_KEYWORDS: &[&str] = &[
    "const",
    "title",
    "default",
    "examples",
    "deprecated",
    "pattern",
    "format",
    "minLength",
    "maxLength",
    "multipleOf",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "prefixItems",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];

impl Table {
    /// Whether it knows `keyword`.
    pub(super) fn knows(&self, keyword: &str) -> bool {
        self.keywords.is_none_or(|known| known.contains(&keyword))
    }

    /// The value to send for `keyword`, if it takes that keyword with this meaning.
    pub(super) fn spell(&self, keyword: &str, value: &Value) -> Option<Value> {
        let text = value.as_str().unwrap_or_default();
        let is_taken = match keyword {
            _ if !self.knows(keyword) => false,
            "pattern" => return self.patterns.spell(text).map(|spelled| Value::from(&*spelled)),
            "format" => self.formats.is_none_or(|formats| formats.contains(&text)),
            "minItems" => value.as_integer().is_some_and(|count: u64| count <= self.most_min_items),
            _ => true,
        };
        is_taken.then(|| value.clone())
    }

    /// The table to fit `graph` by.
    ///
    /// A target that knows every keyword may still refuse one use of a keyword. Under `not` or `if`,
    /// leaving that use out would block valid values. So such a schema keeps only the keywords that
    /// hold no condition, and its conditions move into descriptions.
    pub(super) fn for_schema(&self, graph: &Graph) -> Self {
        let root = graph.resolve(graph.root());
        let is_refused = |id: NodeId| {
            let node = &graph[id];
            let has_union = node.logic.as_ref().is_some_and(|logic| logic.any_of.is_some());
            let mut patterns = node.string.iter().flat_map(|rules| {
                rules
                    .patterns
                    .iter()
                    .map(Pattern::source)
                    .chain(rules.formats.iter().filter_map(|it| it.pattern))
            });
            has_union && !self.takes_union_beside_rules && id != root && bare_union(node).is_none()
                || patterns.any(|source| self.patterns.spell(source).as_deref() != Some(source))
        };
        if self.keywords.is_none() && graph.ids().any(is_refused) {
            return Self { keywords: Some(UNCONDITIONAL_KEYWORDS), ..*self };
        }
        *self
    }
}

impl AnyValue {
    /// Whether the server infers one type from the rules of a schema that names none.
    pub(super) fn needs_type_beside_rules(self) -> bool {
        matches!(self, Self::Description | Self::EveryType)
    }
}

impl Objects {
    /// Whether an object can take keys that it does not declare.
    pub(super) fn can_be_open(self) -> bool {
        matches!(self, Self::Free | Self::FreeInWords)
    }
}

impl Literals {
    pub(super) fn take(self, value: &Value) -> bool {
        match value {
            Value::String(_) | Value::Null => true,
            Value::Number(number) if self == Self::ShortScalars => {
                number.to_f64().to_string().parse().is_ok_and(|read: Value| read == *value)
                    && number.to_f64().abs() < LEAST_INEXACT_INTEGER
            }
            Value::Bool(_) | Value::Number(_) => self != Self::Strings,
            Value::Array(_) | Value::Object(_) => self == Self::Any,
        }
    }
}
