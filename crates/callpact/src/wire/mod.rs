//! One schema for every provider, and the way back.
//!
//! [`Schema::wire`] gives a schema in the form that a [`Target`] accepts. What the target lacks is
//! encoded reversibly or moved into a description, and [`Wire::parse`] decodes a model's output and
//! checks it against the original, so that nothing goes unenforced.
//!
//! ```
//! use callpact::{ParseOptions, Schema, wire::Target};
//!
//! let schema = Schema::from_json_schema(&r#"{
//!     "type": "object",
//!     "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
//!     "required": ["city"]
//! }"#.parse()?)?;
//! let wire = schema.wire(Target::OpenAiStrict);
//! assert_eq!(wire.schema()["required"].to_string(), r#"["city","days"]"#);
//!
//! let call = wire.parse(r#"{"city": "Oslo", "days": null}"#, &ParseOptions::default())?;
//! assert_eq!(call.value().to_string(), r#"{"city":"Oslo"}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod budget;
mod codec;
mod fit;
mod long_numbers;
mod loss;
mod names;
mod neutral;
mod patterns;
mod prompt;
mod table;
mod target;
mod tools;
mod write;

use std::sync::Arc;

pub use api::Api;
pub(crate) use codec::{Inside, Unfinished, WirePlace};
pub use loss::{Loss, LossKind};
pub use target::Target;
pub(crate) use tools::WireEntry;
pub use tools::{ToolSpec, WireTool, WireTools};

use crate::json::{Path, Text, Value};
use crate::{Accepted, Outcome, ParseOptions, Refusal, Schema};
use budget::Spent;
use codec::Codec;
use fit::SchemaUse;
use long_numbers::LongNumbers;
use table::Form;

/// A schema in one target's form, with the way back from values of that form. Clones share one copy.
#[derive(Clone, Debug)]
pub struct Wire(Arc<WireData>);

#[derive(Debug)]
struct WireData {
    target: Target,
    strict: bool,
    original: Schema,
    /// JSON Schema, for the prompt's form too.
    schema: Value,
    signature: Option<Value>,
    losses: Vec<Loss>,
    codec: Codec,
}

impl Schema {
    /// This schema in the form that `target` accepts, in time linear in its size.
    pub fn wire(&self, target: Target) -> Wire {
        Wire(Arc::new(WireData::new(self, target, SchemaUse::Value, &mut Spent::default())))
    }
}

impl WireData {
    fn new(original: &Schema, target: Target, schema_use: SchemaUse, spent: &mut Spent) -> Self {
        let neutral = neutral::neutral(original, target.table().form);
        let mut build = |form: Target| {
            let table = form.table();
            let fitted = fit::fit(&neutral, table, schema_use);
            let codec = Codec::new(neutral.schema.clone(), fitted.builder, fitted.root);
            let written = write::write(&codec, table);
            let refusal = fitted.impossible.or_else(|| spent.admit(table.budget, &written).err());
            let signature =
                (table.form == Form::Signature).then(|| prompt::signature(&written.schema).into());
            let (strict, original) = (table.is_strict, original.clone());
            (
                Self {
                    target,
                    strict,
                    original,
                    schema: written.schema,
                    signature,
                    losses: fitted.losses,
                    codec,
                },
                refusal,
            )
        };
        match (build(target), target.fallback()) {
            ((_, Some(reason)), Some(fallback)) => {
                let (mut parts, _) = build(fallback);
                let how = format!("sent as {fallback}, without strict: {reason}");
                parts.losses.insert(0, Loss::new(Path::root(), "strict", LossKind::Fallback, how));
                parts
            }
            ((parts, _), _) => parts,
        }
    }

    /// The description to send for a tool that has this form. Where the target drops the description of
    /// the root, what that says is added.
    fn tool_description(&self, own: Option<&str>) -> Option<Text> {
        match self.schema["description"].as_str().filter(|_| self.target.table().drops_root_description) {
            Some(root) => Some(neutral::join(own.unwrap_or_default(), &format!("Arguments: {root}"))),
            None => own.map(Text::new),
        }
    }
}

impl Wire {
    /// The target that was asked for.
    pub fn target(&self) -> Target {
        self.0.target
    }

    /// The schema that it was made from.
    pub fn original(&self) -> &Schema {
        &self.0.original
    }

    /// The schema of the types that the model is to send, without the constraints on their values.
    pub(crate) fn shape(&self) -> &Schema {
        &self.0.codec.wire
    }

    /// What to send: JSON Schema in the target's dialect, or a string for [`Target::Prompt`].
    pub fn schema(&self) -> &Value {
        self.0.signature.as_ref().unwrap_or(&self.0.schema)
    }

    /// Whether to ask the provider to enforce it. Where a strict target had to fall back this is false,
    /// and the first loss says why.
    pub fn strict(&self) -> bool {
        self.0.strict
    }

    /// What the original says and this form does not.
    pub fn losses(&self) -> &[Loss] {
        &self.0.losses
    }

    /// The members of a request to `api`, one of [`Target::apis`], that ask for structured output in
    /// this form. `name` is made legal, for the APIs that take one.
    pub fn output_format(&self, api: Api, name: &str) -> Value {
        api.output_format(self, name)
    }

    /// The wire value that stands for `value`, as for an example in a prompt or a call in the history.
    ///
    /// A value that the original refuses once its objects are closed has none.
    pub fn encode(&self, value: &Value) -> Result<Value, Refusal> {
        self.0.codec.encode(value)
    }

    /// The value that a wire value stands for, not yet checked.
    ///
    /// It refuses what has no single reading, such as broken JSON text or a map that repeats a key.
    pub fn decode(&self, value: Value) -> Result<Value, Refusal> {
        self.0.codec.decode(value)
    }

    /// Reads a model's output in this form: decodes it, then repairs and checks it against the original.
    pub fn parse<'a>(&self, text: &'a (impl AsRef<[u8]> + ?Sized), options: &ParseOptions) -> Outcome<'a> {
        let WireData { original, codec, .. } = &*self.0;
        if codec.is_identity() {
            return self.with_trusted_numbers(original.parse_with(text, options)?, options);
        }
        self.decoding(options, |decode| original.parse_decoded(text.as_ref(), options, decode))
    }

    /// [`parse`](Self::parse) for arguments that arrive already as JSON.
    pub fn parse_value(&self, value: Value, options: &ParseOptions) -> Outcome<'static> {
        self.decoding(options, |decode| self.0.original.parse_value_decoded(value, options, decode))
    }

    /// Whether every wire value stands for itself.
    pub(crate) fn is_identity(&self) -> bool {
        self.0.codec.is_identity()
    }

    /// Whether [`parse`](Self::parse) does to `text` just what the original schema does.
    pub(crate) fn parses_as_original(&self, text: &[u8]) -> bool {
        let keeps_numbers = self.target().table().long_numbers == LongNumbers::Kept;
        self.is_identity() && (keeps_numbers || !long_numbers::has_long_number(text))
    }

    /// Whether every output parses in this form as it does against the original.
    #[doc(hidden)]
    pub fn always_parses_as_original(&self) -> bool {
        self.is_identity() && self.target().table().long_numbers == LongNumbers::Kept
    }

    fn with_trusted_numbers<'a>(&self, accepted: Accepted<'a>, options: &ParseOptions) -> Outcome<'a> {
        long_numbers::check(self, &accepted).map(|()| accepted).map_err(|why| options.addressed(why))
    }

    /// Runs `parse` with the decoder. A value that cannot be decoded refuses the whole output.
    fn decoding(
        &self,
        options: &ParseOptions,
        parse: impl FnOnce(&dyn Fn(Value) -> Value) -> Outcome<'static>,
    ) -> Outcome<'static> {
        let refusal = std::cell::OnceCell::new();
        let outcome = parse(&|value| {
            let decoded = self.0.codec.decode_for(&self.0.original, value, options);
            decoded.map_err(|why| refusal.set(why)).unwrap_or_default()
        });
        match refusal.into_inner() {
            Some(refusal) => Err(options.addressed(refusal)),
            None => self.with_trusted_numbers(outcome?, options),
        }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        crate::object! {
            "target" => self.target().as_str(),
            "strict" => self.strict(),
            "schema" => self.schema().clone(),
            "losses" => self.losses().iter().map(Loss::to_json).collect::<Value>(),
        }
    }
}

crate::serialize_as_json!(Wire);
