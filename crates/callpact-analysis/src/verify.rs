//! A differential check of a wire schema.
//!
//! The values tried are samples that reach every part of the original, and each sample changed in one
//! place: a wrong type, a null, a missing key or an unknown key. A value counts as valid if the
//! original takes it and `parse` keeps all its keys. [`Target::Mcp`] is open, so there the keys do not matter.
//!
//! Both schemas are judged as written JSON Schema, read afresh as a provider would read them, so that
//! the verdicts owe nothing to the nodes that the wire form was made from.

use std::collections::HashSet;
use std::fmt;

use callpact::json_schema::{Export, Import};
use callpact::schema::Types;
use callpact::schema::pool_intersections;
use callpact::wire::{Loss, LossKind, Target, Wire};
use callpact::{Code, ParseOptions, Path, RepairCode, Schema, Unknown, Value, object};

use crate::sample::{MutationKind, mutations, samples, samples_up_to};

/// The most faults that one verification keeps.
const FAULTS: usize = 20;

/// Checks `wire` against its original. To check one schema for several targets, keep a [`Verifier`].
///
/// ```
/// use callpact::{Schema, wire::Target};
///
/// let schema = Schema::from_json_schema(&r#"{"properties": {"tags": {"type": "object"}}}"#.parse()?)?;
/// assert!(callpact_analysis::verify::verify(&schema.wire(Target::OpenAiStrict))?.passed());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify(wire: &Wire) -> Result<Verification, Unjudgeable> {
    Verifier::new(wire.original())?.verify(wire)
}

/// Gives the first fault in a value, if it has one.
#[doc(hidden)]
pub type Validator = Box<dyn Fn(&Value) -> Option<String>>;

/// Reads JSON Schema, and asserts its formats if the flag is set. Tests pass an independent one.
#[doc(hidden)]
pub type ReadSchema = fn(&Value, bool) -> Result<Validator, String>;

fn own_validator(schema: &Value, formats: bool) -> Result<Validator, String> {
    let schema = Schema::from_json_schema_with(schema, &Import::new().formats(formats));
    let schema = schema.map_err(|error| error.to_string())?;
    Ok(Box::new(move |value| schema.check(value).err().map(|refusal| refusal.to_string())))
}

/// Why the judge could give no verdicts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the judge cannot read the {which} schema: {reason}")]
pub struct Unjudgeable {
    which: &'static str,
    reason: String,
}

/// What a check found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// How many valid values were encoded, accepted by the wire schema and decoded to themselves.
    pub round_trips: usize,
    /// How many invalid values the wire schema refused too.
    pub refused: usize,
    /// How many invalid values the wire schema takes, as its losses explain.
    pub left_to_parse: usize,
    /// How many valid values have no wire form, as its losses explain.
    pub narrowed: usize,
    /// The first 20 faults.
    pub faults: Vec<Fault>,
}

/// A value on which a wire schema and its original differ with no loss to explain it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The value, in the original's form.
    pub value: Value,
    /// What went wrong with it.
    pub problem: String,
}

callpact::serialize_as_json!(Verification);

impl Verification {
    /// Whether a valid value was found to try, and there is no fault.
    pub fn passed(&self) -> bool {
        self.faults.is_empty() && self.round_trips + self.narrowed > 0
    }

    /// How many values were tried without a fault.
    pub fn values(&self) -> usize {
        self.round_trips + self.refused + self.left_to_parse + self.narrowed
    }

    /// The report for people: a line for each fault, and one with the verdict.
    pub fn lines(&self) -> Vec<String> {
        let counts = [
            (self.round_trips, "valid values came back unchanged"),
            (self.refused, "invalid ones were refused"),
            (self.left_to_parse, "invalid ones are left to parse"),
            (self.narrowed, "valid ones have no wire form"),
        ];
        let shown = counts.iter().enumerate().filter(|&(at, &(count, _))| at == 0 || count > 0);
        let shown: Vec<_> = shown.map(|(_, (count, what))| format!("{count} {what}")).collect();
        let verdict = match (self.passed(), self.faults.is_empty()) {
            (true, _) => "ok",
            (false, true) => "not verified, as no valid value was found",
            (false, false) => "failed",
        };
        let faults = self.faults.iter().map(|fault| format!("fault: {fault}"));
        faults.chain([format!("{verdict}: {}", shown.join(", "))]).collect()
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let fault = |it: &Fault| object! { "value" => it.value.clone(), "problem" => it.problem.as_str() };
        object! {
            "ok" => self.passed(),
            "round_trips" => self.round_trips,
            "refused" => self.refused,
            "left_to_parse" => self.left_to_parse,
            "narrowed" => self.narrowed,
            "faults" => self.faults.iter().map(fault).collect::<Value>(),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.problem, self.value)
    }
}

/// One schema's trial values, with the judge's verdicts on them.
#[derive(Clone, Debug)]
pub struct Verifier {
    cases: Vec<Case>,
    judge: SchemaReader,
}

#[derive(Clone, Copy, Debug)]
struct SchemaReader {
    read: ReadSchema,
    asserts_formats: bool,
}

#[derive(Clone, Debug)]
struct Case {
    value: Value,
    /// Whether it is valid with objects closed, and as written. `None` where only code refuses it.
    closed: Option<bool>,
    open: Option<bool>,
}

impl Verifier {
    /// Generates and judges the values for `schema`.
    pub fn new(schema: &Schema) -> Result<Self, Unjudgeable> {
        Self::with_judge(schema, samples(schema), own_validator)
    }

    /// The same from only the first `limit` samples.
    pub fn with_sample_limit(schema: &Schema, limit: usize) -> Result<Self, Unjudgeable> {
        Self::with_judge(schema, samples_up_to(schema, limit), own_validator)
    }

    /// The same from the given samples, with another validator as the judge.
    #[doc(hidden)]
    pub fn with_judge(schema: &Schema, samples: Vec<Value>, read: ReadSchema) -> Result<Self, Unjudgeable> {
        // Samples need not keep a format that is only a remark, and written JSON Schema does not tell it apart.
        let graph = schema.graph();
        let remarks_on_format = |id| {
            graph.kinds(id).overlaps(Types::STRING)
                && graph[id].notes.as_ref().is_some_and(|notes| notes.extra.contains_key("format"))
        };
        let judge = SchemaReader { read, asserts_formats: !graph.ids().any(remarks_on_format) };
        let open = Reference::new(pool_intersections(graph).into_owned().into(), judge)?;
        let case = |value: Value| {
            let open = open.verdict(&value);
            let closed = if open == Some(true) { keeps_every_key(schema, &value) } else { open };
            Case { value, closed, open }
        };
        Ok(Self { cases: with_mutations(samples).into_iter().map(case).collect(), judge })
    }

    /// Checks `wire`, which must be a form of the same schema.
    pub fn verify(&self, wire: &Wire) -> Result<Verification, Unjudgeable> {
        match wire.target() {
            // A signature is the `llm` form in other words.
            Target::Prompt => self.verify_as(wire, wire.original().wire(Target::Llm).schema()),
            _ => self.verify_as(wire, wire.schema()),
        }
    }

    /// Checks `sent` in place of `wire`'s own schema, as when it has been stored or edited since.
    pub fn verify_as(&self, wire: &Wire, sent: &Value) -> Result<Verification, Unjudgeable> {
        let mut sent = sent.clone();
        if wire.target() == Target::GeminiOpenApi {
            spell_out_nullable(&mut sent);
        }
        let fault_in = self.judge.validator(&sent, "wire")?;
        let (of_keys, others): (Vec<_>, Vec<_>) =
            wire.losses().iter().partition(|loss| loss.keyword == Loss::UNDECLARED);
        let has = |kinds: &[LossKind]| others.iter().any(|loss| kinds.contains(&loss.kind));
        let (narrows, loosens) =
            (has(&[LossKind::Narrowed]), has(&[LossKind::Described, LossKind::Unsaid, LossKind::Encoded]));
        let mut found = Verification::default();
        for case in &self.cases {
            let Some(valid) = (if wire.target() == Target::Mcp { case.open } else { case.closed }) else {
                continue;
            };
            let value = &case.value;
            let count = match (valid, wire.encode(value)) {
                (true, Ok(encoded)) => {
                    round_trip(wire, &fault_in, value, encoded).map(|()| &mut found.round_trips)
                }
                (true, Err(_)) if narrows => Ok(&mut found.narrowed),
                (true, Err(refusal)) => Err(format!("it is valid and has no wire form ({refusal})")),
                (false, encoded) => {
                    // With no wire form it is tried as it is, where that stands for itself.
                    let taken = match encoded {
                        Ok(encoded) => fault_in(&encoded).is_none(),
                        Err(_) => {
                            fault_in(value).is_none()
                                && wire.decode(value.clone()).is_ok_and(|it| it == *value)
                        }
                    };
                    match (taken, loosens || (!of_keys.is_empty() && case.open == Some(true))) {
                        (false, _) => Ok(&mut found.refused),
                        (true, true) => Ok(&mut found.left_to_parse),
                        (true, false) => Err("it is invalid, and the wire schema takes it".into()),
                    }
                }
            };
            match count {
                Ok(count) => *count += 1,
                Err(problem) => found.faults.push(Fault { value: value.clone(), problem }),
            }
            if found.faults.len() == FAULTS {
                break;
            }
        }
        Ok(found)
    }
}

/// Whether `parse` keeps every key of a valid value. `None` if it has some other objection.
fn keeps_every_key(schema: &Schema, value: &Value) -> Option<bool> {
    let options = ParseOptions { unknown: Unknown::Drop, ..ParseOptions::default() };
    match schema.parse_value(value.clone(), &options) {
        Ok(parsed) if parsed.repairs().iter().all(|it| it.code == RepairCode::Default) => Some(true),
        Ok(parsed) => parsed.repairs().iter().any(|it| it.code == RepairCode::DroppedKey).then_some(false),
        Err(refusal) => refusal.errors().iter().any(|it| it.code == Code::Undeclared).then_some(false),
    }
}

fn round_trip(wire: &Wire, fault_in: &Validator, value: &Value, encoded: Value) -> Result<(), String> {
    if let Some(error) = fault_in(&encoded) {
        return Err(format!("it is valid, and the wire schema refuses its wire form {encoded} ({error})"));
    }
    match wire.decode(encoded) {
        Ok(decoded) if decoded == *value => Ok(()),
        Ok(decoded) => Err(format!("it comes back as {decoded}")),
        Err(refusal) => Err(format!("its wire form cannot be decoded ({refusal})")),
    }
}

/// The samples, and each change once for each kind of object or array that it is made in.
fn with_mutations(samples: Vec<Value>) -> Vec<Value> {
    let mut seen = HashSet::<(MutationKind, Path, Option<Value>)>::new();
    let mut changed = Vec::new();
    for sample in &samples {
        for mutation in mutations(sample) {
            let mut around = mutation.path.clone();
            let context = around.pop().and_then(|_| sample.at(&around)).map(shallow);
            if seen.insert((mutation.kind, mutation.path, context)) {
                changed.push(mutation.value);
            }
        }
    }
    samples.into_iter().chain(changed).collect()
}

/// An object's keys and scalars, which are what tells one branch of a union from another.
fn shallow(value: &Value) -> Value {
    let scalar = |it: &Value| {
        if it.as_object().is_some() || it.as_array().is_some() { Value::Null } else { it.clone() }
    };
    value
        .as_object()
        .map_or(Value::Null, |it| Value::Object(it.iter().map(|(key, it)| (key, scalar(it))).collect()))
}

struct Reference {
    schema: Schema,
    fault_in: Validator,
}

impl Reference {
    fn new(schema: Schema, judge: SchemaReader) -> Result<Self, Unjudgeable> {
        let exported = schema.to_json_schema(&Export::default());
        let exported =
            exported.map_err(|error| Unjudgeable { which: "original", reason: error.to_string() })?;
        Ok(Self { fault_in: judge.validator(&exported, "original")?, schema })
    }

    /// The judge's verdict, unless callpact's differs: a predicate or a format is then what decides,
    /// and the wire schema has no part in that.
    fn verdict(&self, value: &Value) -> Option<bool> {
        Some((self.fault_in)(value).is_none()).filter(|&valid| valid == self.schema.allows(value))
    }
}

impl SchemaReader {
    fn validator(self, schema: &Value, which: &'static str) -> Result<Validator, Unjudgeable> {
        (self.read)(schema, self.asserts_formats).map_err(|reason| Unjudgeable { which, reason })
    }
}

/// Turns OpenAPI's `nullable` into JSON Schema.
fn spell_out_nullable(schema: &mut Value) {
    let Some(members) = schema.as_object_mut() else { return };
    for (keyword, value) in members.iter_mut() {
        match (keyword, value) {
            ("properties", Value::Object(inner)) => {
                for (_, property) in inner.iter_mut() {
                    spell_out_nullable(property);
                }
            }
            ("anyOf", Value::Array(branches)) => {
                for branch in branches {
                    spell_out_nullable(branch);
                }
            }
            ("items", items) => spell_out_nullable(items),
            _ => {}
        }
    }
    if members.remove("nullable") == Some(true.into()) {
        *schema = object! { "anyOf" => vec![std::mem::take(schema), object! { "type" => "null" }] };
    }
}
