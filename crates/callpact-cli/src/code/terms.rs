//! A program's schemas and contracts, in the form for each use.

use std::sync::Arc;

use callpact::guard::Terms;
use callpact::schema::{Complaint, Host, HostAnswer, Node, Step};
use callpact::{Path, Schema, Value};
use callpact_analysis::diff::HOST_CHECKS;
use callpact_contract::contract::Contract;

/// A program's schema or contract.
#[derive(Clone)]
pub enum OwnTerms {
    /// One schema.
    Schema(OwnSchema),
    /// A contract, with the schemas and functions that the program gave it.
    Contract(Contract),
}

/// A program's schema, in a form for each use.
#[derive(Clone)]
pub struct OwnSchema {
    /// The JSON that it takes, as a model is shown it.
    shown: Schema,
    /// That, followed by the program's validators.
    checked: Schema,
    /// The form for `diff`, which names each check that JSON Schema cannot say.
    compared: Schema,
}

impl OwnSchema {
    /// A schema that is all in the core.
    pub fn new(shown: Schema, compared: Schema) -> Self {
        Self { checked: shown.clone(), shown, compared }
    }

    /// The same schema with the program's validators. The command prints JSON, so their output is not used.
    #[must_use]
    pub fn checked_by(self, run: impl Fn(&Value) -> HostAnswer<Value> + Send + Sync + 'static) -> Self {
        Self { checked: self.shown.with_step(Arc::new(Validators(Box::new(run)))), ..self }
    }
}

/// The answer of a program's validators where they failed, and gave no verdict.
pub fn no_verdict(why: &str) -> HostAnswer<Value> {
    let mut complaint = Complaint::must_be("a value that the schema's own code can check");
    complaint.wording.actual = Some(why.into());
    HostAnswer::Abort(complaint)
}

type Run = Box<dyn Fn(&Value) -> HostAnswer<Value> + Send + Sync>;

struct Validators(Run);

impl std::fmt::Debug for Validators {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Validators")
    }
}

impl Host for Validators {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, value: &Value, _path: &Path) -> HostAnswer<Value> {
        match (self.0)(value) {
            HostAnswer::Convert(_) => HostAnswer::Pass,
            other => other,
        }
    }
}

impl OwnTerms {
    /// The schema that a model is shown.
    pub(crate) fn shown(&self) -> &Schema {
        match self {
            Self::Schema(schema) => &schema.shown,
            Self::Contract(contract) => written_schema(contract),
        }
    }

    /// The schema that judges a value.
    pub(crate) fn checked(&self) -> &Schema {
        match self {
            Self::Schema(schema) => &schema.checked,
            Self::Contract(contract) => written_schema(contract),
        }
    }

    /// The schema that `diff` compares.
    pub(crate) fn compared(&self) -> &Schema {
        match self {
            Self::Schema(schema) => &schema.compared,
            Self::Contract(contract) => compared_form(written_schema(contract)),
        }
    }

    pub(super) fn for_guard(&self) -> Terms {
        match self {
            Self::Schema(schema) => schema.checked.clone().into(),
            Self::Contract(contract) => contract.clone().into(),
        }
    }
}

/// The schema of a contract's version, with names in place of the program's validators.
pub(crate) fn compared_form(schema: &Schema) -> &Schema {
    let graph = schema.graph();
    hosts(&graph[graph.root()]).find_map(Host::stands_for).unwrap_or(schema)
}

/// Whether a schema in the form for `diff` has a check that only the program can run.
pub(crate) fn has_own_checks(compared: &Schema) -> bool {
    let is_named = |node: &Node| {
        let names = node.notes.as_ref().and_then(|notes| notes.extra.get(HOST_CHECKS)?.as_array());
        names.is_some_and(|names| !names.is_empty())
    };
    let graph = compared.graph();
    graph.ids().any(|id| is_named(&graph[id]) || hosts(&graph[id]).next().is_some())
}

fn hosts(node: &Node) -> impl Iterator<Item = &dyn Host> {
    node.steps.iter().filter_map(|step| if let Step::Host(host) = step { Some(&**host) } else { None })
}

fn written_schema(contract: &Contract) -> &Schema {
    contract.version(contract.write()).expect("a contract has the version that it writes").schema()
}
