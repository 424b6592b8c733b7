//! One tool, as its owner describes it.

use std::sync::{Arc, LazyLock};

use super::ToolContract;
use crate::document::Tool;
use crate::json::{Object, Value};
use crate::json_schema::Import;
use crate::mask::Pointer;
use crate::{Mark, Schema, SchemaError, object};

/// What a model's output must meet: a schema, or a contract. Both convert into this.
#[derive(Clone, Debug)]
pub enum Terms {
    /// One schema.
    Schema(Schema),
    /// A schema in several versions, with rules.
    Contract(Arc<dyn ToolContract>),
}

impl From<Schema> for Terms {
    fn from(schema: Schema) -> Self {
        Self::Schema(schema)
    }
}

/// What a schema is offered for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The arguments of a tool.
    Tool,
    /// A structured answer, which is data unless it is marked destructive.
    Answer,
}

/// One tool of a [`Guard`](super::Guard), or its structured answer.
///
/// ```
/// # let schema = callpact::Schema::from_json_schema(&true.into())?;
/// use callpact::guard::Offer;
///
/// let search = Offer { mark: callpact::Mark::ReadOnly, ..Offer::new("search", schema) };
/// # Ok::<(), callpact::SchemaError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Offer {
    /// Its own name.
    pub name: String,
    /// The names that it had before. A call by one of them reaches it, and none of them is offered.
    pub aliases: Vec<String>,
    /// The namespace that a call must name with it, as in OpenAI's Responses API.
    pub namespace: Option<String>,
    /// What it does.
    pub description: Option<String>,
    /// The schema of its arguments. Under a contract, that of the version that the model is asked for.
    pub schema: Schema,
    /// The contract that its arguments must meet.
    pub contract: Option<Arc<dyn ToolContract>>,
    /// Whether it is a tool or an answer.
    pub purpose: Purpose,
    /// What is known of its effects, which decides how much is repaired. Unmarked, its name decides.
    pub mark: Mark,
    /// Whether to send it in the strict form of the policy's target, or in the loose one. `None` sends it
    /// in the target as that is.
    pub strict: Option<bool>,
    /// The paths that a recorder must mask, beside those of the policy and of the contract.
    pub sensitive: Vec<Pointer>,
    /// Set where its schema cannot be used: the reason, and the schema as it was listed.
    pub unchecked: Option<(String, Value)>,
    /// Set where its schema cannot be read and no one else checks its calls. It is then left out of the
    /// request, and its calls are refused.
    pub unusable: Option<SchemaError>,
    /// The listed members that set how a provider treats it, such as `cache_control`. A request has those
    /// that its API knows.
    pub settings: Object,
    /// Whether its listed schema is an empty `properties` and no more. JSON Schema reads that as any
    /// object, but it is how every provider writes a tool with no arguments.
    pub lists_no_arguments: bool,
}

impl Offer {
    /// A tool with no description and no marks, whose arguments meet a schema or a contract.
    pub fn new(name: impl Into<String>, terms: impl Into<Terms>) -> Self {
        let (schema, contract) = match terms.into() {
            Terms::Schema(schema) => (schema, None),
            Terms::Contract(contract) => (contract.schema().clone(), Some(contract)),
        };
        Self {
            name: name.into(),
            aliases: Vec::new(),
            namespace: None,
            description: None,
            schema,
            contract,
            purpose: Purpose::Tool,
            mark: Mark::Unmarked,
            strict: None,
            sensitive: Vec::new(),
            unchecked: None,
            unusable: None,
            settings: Object::new(),
            lists_no_arguments: false,
        }
    }

    /// A structured answer. `name` is what logs and the ledger call it.
    pub fn answer(name: impl Into<String>, terms: impl Into<Terms>) -> Self {
        Self { purpose: Purpose::Answer, ..Self::new(name, terms) }
    }

    /// A tool from a list in any provider's shape, with its marks.
    pub fn from_tool(tool: &Tool, import: &Import) -> Result<Self, SchemaError> {
        let lists_no_arguments = lists_no_arguments(&tool.input_schema);
        let schema = tool.schema(&import.clone().with_optional_marks())?;
        Ok(Self { lists_no_arguments, ..Self::described_by(tool, schema) })
    }

    /// A listed tool whose arguments meet `terms` in place of its listed schema, as when the host holds
    /// the Zod schema or the contract behind it.
    pub fn described_by(tool: &Tool, terms: impl Into<Terms>) -> Self {
        Self {
            aliases: tool.aliases.iter().map(|alias| alias.to_string()).collect(),
            namespace: tool.namespace.as_deref().map(String::from),
            description: tool.description.as_deref().map(String::from),
            mark: tool.mark(),
            settings: tool.settings(),
            ..Self::new(tool.name.as_str(), terms)
        }
    }

    /// A listed tool whose schema cannot be used, for the `reason` given. It is offered as it was listed.
    /// A call must still be one whole JSON object from a reply that ended well, and no value is changed.
    pub fn unchecked(tool: &Tool, reason: impl Into<String>) -> Self {
        static ANY_OBJECT: LazyLock<Schema> = LazyLock::new(|| {
            let any = object! { "type" => "object", "additionalProperties" => true };
            Schema::from_json_schema(&any).expect("a valid schema")
        });
        let unchecked = Some((reason.into(), tool.input_schema.clone()));
        Self { unchecked, ..Self::described_by(tool, ANY_OBJECT.clone()) }
    }

    /// A listed tool whose schema cannot be read, so that it alone fails.
    pub fn unusable(tool: &Tool, error: SchemaError) -> Self {
        let nothing = Schema::from_json_schema(&false.into()).expect("a valid schema");
        Self { unusable: Some(error), ..Self::described_by(tool, nothing) }
    }

    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    /// The line for the log, if its calls are not checked, or are all refused.
    pub fn warning(&self) -> Option<String> {
        if let Some(error) = &self.unusable {
            let line = format!(
                "{}: left out and its calls refused, as its schema cannot be read: {error}",
                self.name
            );
            return Some(super::judged::printable(&line));
        }
        let (reason, _) = self.unchecked.as_ref()?;
        Some(super::judged::printable(&format!(
            "{}: its calls are passed on unchecked, as {reason}",
            self.name
        )))
    }

    /// Its own sensitive paths that neither its schema nor its contract's newest version has. They mask
    /// nothing, and are probably misspelt.
    pub fn unused_sensitive_paths(&self) -> impl Iterator<Item = &Pointer> {
        self.sensitive.iter().filter(|path| !self.schemas_for_paths().any(|schema| path.may_be_in(schema)))
    }

    /// The schemas in which a sensitive path may name a place: the one that the model writes, and the one
    /// that the program gets.
    pub(super) fn schemas_for_paths(&self) -> impl Iterator<Item = &Schema> {
        [&self.schema].into_iter().chain(self.contract.as_ref().map(|contract| contract.newest_schema()))
    }
}

fn lists_no_arguments(schema: &Value) -> bool {
    let says_nothing = |(key, value): (&str, &Value)| match key {
        "$schema" | "type" | "properties" | "title" | "description" => true,
        "required" => value.as_array().is_some_and(<[_]>::is_empty),
        _ => false,
    };
    schema["properties"].as_object().is_some_and(|properties| properties.is_empty())
        && schema.as_object().is_some_and(|members| members.iter().all(says_nothing))
}
