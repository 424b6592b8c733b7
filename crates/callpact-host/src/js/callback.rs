//! JavaScript functions as steps of a schema.

use std::any::Any;
use std::sync::Arc;

use callpact::check::Input;
use callpact::json::MAX_DEPTH;
use callpact::schema::{Complaint, Host, HostAnswer, NodeId, Step};
use callpact::{Path, Refusal, Schema, Value};

use crate::faults::complaint;
use crate::js::input::JsValue;
use crate::js::numbers::BigNumbers;
use crate::js::session::{Request, Session, request};
use crate::js::{keywords, symbols, tape};

/// The conversion that makes a `bigint` of a JSON integer.
pub(crate) const REVIVE_BIGINT: &str = "revive.bigint";

/// What a function may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallbackRole {
    /// It says only whether a value is of a kind, and can be asked any number of times.
    Test,
    /// It is the user's, and checks.
    Narrow,
    /// It gives the output.
    Morph,
}

/// A function in a schema.
#[derive(Debug)]
pub struct Callback {
    /// A user's function by its number, or one of `js-keywords.ts` by its word.
    pub key: Value,
    pub(crate) role: CallbackRole,
    /// What tells a user's function, class or value from others, which its key does not: each use has its own key.
    identity: Option<u32>,
    /// For the test of a class or of one object: the class or object, and then each class that it inherits from. A
    /// built-in class is its keyword, and any other a number. It is empty where that is not known.
    lineage: Vec<Value>,
    /// What a definition calls a user's class or value.
    name: Option<String>,
}

impl Callback {
    pub(crate) fn host(key: impl Into<Value>, role: CallbackRole) -> Arc<dyn Host> {
        Arc::new(Self { key: key.into(), role, identity: None, lineage: Vec::new(), name: None })
    }

    /// The user's function `number`, of which `about` is `{identity, lineage, name}`.
    pub(crate) fn of_user(number: u32, role: CallbackRole, about: &Value) -> Arc<dyn Host> {
        Arc::new(Self {
            key: number.into(),
            role,
            identity: about["identity"].as_integer(),
            lineage: about["lineage"].as_array().map(<[Value]>::to_vec).unwrap_or_default(),
            name: about["name"].as_str().map(String::from),
        })
    }

    fn lineage(&self) -> Vec<Value> {
        self.kind().map_or_else(|| self.lineage.clone(), |kind| vec![kind.into()])
    }

    /// `host`, if it is a function of JavaScript's.
    pub fn of(host: &dyn Host) -> Option<&Self> {
        (host as &dyn Any).downcast_ref()
    }

    /// The step's function, if it tests for a kind of value.
    pub(crate) fn test_in(step: &Step) -> Option<&Self> {
        let Step::Host(host) = step else { return None };
        Self::of(&**host).filter(|callback| callback.role == CallbackRole::Test)
    }
}

impl Host for Callback {
    fn converts(&self) -> bool {
        self.role == CallbackRole::Morph
    }

    fn kind(&self) -> Option<&str> {
        let word = self.key.as_str().filter(|_| self.role == CallbackRole::Test)?;
        Some(if word.starts_with(char::is_alphabetic) { word.split(' ').next()? } else { "bigint" })
    }

    fn name(&self) -> Option<String> {
        self.key.as_str().map(keywords::as_written).or_else(|| self.name.clone())
    }

    fn is_same_as(&self, other: &dyn Host) -> bool {
        Self::of(other).is_some_and(|other| {
            let is_same_user = self.identity.is_some() && self.identity == other.identity;
            self.role == other.role && (is_same_user || self.key == other.key)
        })
    }

    /// An object has one chain of prototypes, so two classes share no instance unless one inherits from the other.
    fn excludes(&self, other: &dyn Host) -> bool {
        let (own, other) = (self.lineage(), Self::of(other).map(Self::lineage).unwrap_or_default());
        own.first()
            .zip(other.first())
            .is_some_and(|(first, second)| !other.contains(first) && !own.contains(second))
    }

    fn refusal_of_default(&self, schema: &Schema, node: NodeId) -> Option<Refusal> {
        let slot = request(vec!["sample".into(), self.key.clone()])?.as_integer()?;
        // What is left out of a sample, such as its symbol keys, is checked when the default is used.
        (!symbols::occur_in(schema.graph()))
            .then(|| schema.check_node(node, &JsValue::in_slot(slot)).err())?
    }

    /// The core calls this while it builds a schema, to check defaults and literals.
    fn call(&self, value: &Value, path: &Path) -> HostAnswer<Value> {
        match call(self, &JsValue::from_value(value.clone()), path) {
            HostAnswer::Convert(output) => match output.to_value(MAX_DEPTH) {
                Some(json) => HostAnswer::Convert(json.into_owned()),
                None => HostAnswer::Abort(Complaint::must_be(Complaint::NOT_JSON)),
            },
            HostAnswer::Pass => HostAnswer::Pass,
            HostAnswer::Reject(complaints) => HostAnswer::Reject(complaints),
            HostAnswer::Abort(complaint) => HostAnswer::Abort(complaint),
        }
    }
}

/// Runs `host` in JavaScript. It answers `true`, the slot of its output, its complaints, or `null` if it threw.
pub(crate) fn call(host: &dyn Host, value: &JsValue, path: &Path) -> HostAnswer<JsValue> {
    let answer = Session::with(|session| {
        let key = &Callback::of(host)?.key;
        let big = if key.as_str() == Some(REVIVE_BIGINT) { BigNumbers::Exact } else { session.big };
        let value = tape::of(value, big, path).map_err(|refusal| session.refuse(refusal)).ok()?;
        session.ask(Request::Json(format!(r#"["call",{key},{value},{}]"#, path.to_json())))
    });
    let answer = answer.flatten().unwrap_or_default();
    match (&answer, answer.as_integer()) {
        (Value::Bool(true), _) => HostAnswer::Pass,
        (Value::Array(complaints), _) => HostAnswer::Reject(complaints.iter().map(complaint).collect()),
        (_, Some(slot)) => HostAnswer::Convert(JsValue::in_slot(slot)),
        _ => HostAnswer::Abort(Complaint::must_be("a value on which the callback does not throw")),
    }
}
