//! A program's own schema as a version of a contract.
//!
//! A contract keeps JSON, and checks it again whenever it is read. Its rules must see the value that
//! `parse` gives, so the schema's output takes the place of its input. That is sound only if checking the
//! output gives the output again, as it does after trimming or a change of case. Any other conversion
//! would run twice: a contract without rules keeps the input, and one with rules refuses the value.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use callpact::json::Object;
use callpact::schema::view::Policy;
use callpact::schema::{Complaint, Host, HostAnswer};
use callpact::{Path, Schema, SchemaError, Value};
use callpact_contract::contract::Contract;

use crate::Result;

/// Runs the program's schema, and answers with its output as JSON or with its complaints.
type Run = Box<dyn Fn(&Value) -> HostAnswer<Value> + Send + Sync>;

/// Makes the versions of one contract from a program's own schemas.
#[derive(Default)]
pub struct OwnSchemas {
    terms: Arc<OnceLock<ContractTerms>>,
    /// A version whose schema is known to give an output that it would not give back.
    transforming: Option<u32>,
}

/// What is known only once the contract has been read.
struct ContractTerms {
    has_rules: bool,
    version_key: Option<String>,
}

impl OwnSchemas {
    /// `schema`, which is the JSON that a version takes, followed by the program's own `run`.
    /// `compared` is the schema that names the checks of `run`, if the program can give one.
    pub fn version(
        &self,
        schema: &Schema,
        compared: Option<Schema>,
        run: impl Fn(&Value) -> HostAnswer<Value> + Send + Sync + 'static,
    ) -> Schema {
        let terms = Arc::clone(&self.terms);
        schema.with_step(Arc::new(OwnCheck { takes: schema.clone(), compared, run: Box::new(run), terms }))
    }

    /// Notes that the schema of `version` has a function that may give anything.
    pub fn note_transform(&mut self, version: u32) {
        self.transforming.get_or_insert(version);
    }

    /// Tells the versions about their contract, and refuses one whose rules would not see a transform.
    pub fn finish(self, contract: &Contract) -> Result<()> {
        let has_rules = contract.invariants().chain(contract.decisions()).next().is_some();
        self.terms.get_or_init(|| ContractTerms {
            has_rules,
            version_key: contract.version_key().map(String::from),
        });
        match self.transforming.filter(|_| has_rules) {
            Some(version) => {
                let path = Path::root().join("versions").join(version.to_string().as_str());
                let message =
                    "this schema transforms its input, which invariants and decisions would not see";
                let hint = "convert in the rule or in a migration, or use a conversion that keeps the type, \
                            such as trimming or Zod's `overwrite`";
                Err(SchemaError::new(path, message).with_hint(hint).into())
            }
            None => Ok(()),
        }
    }
}

struct OwnCheck {
    takes: Schema,
    compared: Option<Schema>,
    run: Run,
    terms: Arc<OnceLock<ContractTerms>>,
}

impl std::fmt::Debug for OwnCheck {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("OwnCheck")
    }
}

impl OwnCheck {
    /// The output for `value`, or `Pass` if that is `value` itself.
    fn output(&self, value: &Value) -> HostAnswer<Value> {
        match (self.run)(&unstamped(&self.takes, self.version_key(), value)) {
            HostAnswer::Convert(output) => {
                let output = restored(value, output, self.version_key());
                if output == *value { HostAnswer::Pass } else { HostAnswer::Convert(output) }
            }
            other => other,
        }
    }

    fn version_key(&self) -> Option<&str> {
        self.terms.get()?.version_key.as_deref()
    }

    fn is_stable(&self, output: &Value) -> bool {
        self.takes.allows(&*unstamped(&self.takes, self.version_key(), output))
            && matches!(self.output(output), HostAnswer::Pass)
    }
}

impl Host for OwnCheck {
    /// Its outputs are among its inputs, so the version still describes what is stored.
    fn converts(&self) -> bool {
        false
    }

    fn stands_for(&self) -> Option<&Schema> {
        self.compared.as_ref()
    }

    fn call(&self, value: &Value, _path: &Path) -> HostAnswer<Value> {
        match self.output(value) {
            HostAnswer::Convert(output) if !self.is_stable(&output) => {
                if !self.terms.get().is_some_and(|terms| terms.has_rules) {
                    return HostAnswer::Pass;
                }
                let mut complaint =
                    Complaint::must_be("a value whose converted form the schema gives back unchanged");
                complaint.wording.actual =
                    Some("converted in a way that the contract's rules cannot see".into());
                HostAnswer::Abort(complaint)
            }
            other => other,
        }
    }
}

/// `value` without the contract's `version_key`, if `schema` has no place for that.
pub fn unstamped<'a>(schema: &Schema, version_key: Option<&str>, value: &'a Value) -> Cow<'a, Value> {
    let mut value = Cow::Borrowed(value);
    let Some(key) = version_key.filter(|key| value.get(key).is_some()) else { return value };
    let view = schema.view();
    let shape = view.widen(view.root());
    let is_closed = view.objects(shape).any(|rules| Policy::stated(rules) >= Policy::Closed);
    if is_closed
        && !view.declares(shape, key)
        && let Some(members) = value.to_mut().as_object_mut()
    {
        members.remove(key);
    }
    value
}

/// `output` with what it lost only by passing through the program: the digits of numbers, the order of
/// keys, and keys that the program's schema does not read, such as the `version_key` of the whole value.
fn restored(sent: &Value, output: Value, version_key: Option<&str>) -> Value {
    match (sent, output) {
        (Value::Number(exact), Value::Number(number)) if exact.to_f64() == number.to_f64() => sent.clone(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).map(|(old, new)| restored(old, new, None)).collect()
        }
        (Value::Object(old), Value::Object(new)) => {
            // Beside a new key, one that is gone has been renamed.
            let has_new_key = new.keys().any(|key| !old.contains_key(key));
            let mut members = Object::with_capacity(old.len());
            for (key, member) in old.iter() {
                if !has_new_key || new.contains_key(key) || version_key == Some(key) {
                    members.insert(key, member.clone());
                }
            }
            for (key, member) in new {
                let member = restored(&sent[key.as_str()], member, None);
                members.insert(key, member);
            }
            Value::Object(members)
        }
        (_, output) => output,
    }
}

/// Whether `compared` names a function of the program among its `x-host-checks`. Such a name has a `#` in it.
pub fn names_a_function(compared: &Schema) -> bool {
    let graph = compared.graph();
    let checks =
        graph.ids().filter_map(|id| graph[id].notes.as_ref()?.extra.get("x-host-checks")?.as_array());
    checks.flatten().filter_map(Value::as_str).any(|name| name.contains('#'))
}
