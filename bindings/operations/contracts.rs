//! Contracts, whose functions and schemas may be JavaScript.

use std::sync::Arc;

use callpact::mask::Mask;
use callpact::schema::{Complaint, Fill, Host, HostAnswer};
use callpact::{Path, Schema, Value, object};
use callpact_contract::contract::{Contract, Failure};
use callpact_host::contract::{self as operations, Route};
use callpact_host::faults::complaint;
use callpact_host::js::callback::Callback;
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::parse::{read_value, unsettled};
use callpact_host::js::tape;
use callpact_host::stored::OwnSchemas;
use callpact_host::{HostError, Language};
use callpact_operation::operation;

use crate::Handle;
use crate::fault::{Result, misuse};
use crate::held::Held;
use crate::options::{for_parse, optional, options};
use crate::server::{self, Server};
use crate::text::{Bytes, Json};

/// The JavaScript of one contract, which is `#serve` in `contract.ts`, or the `business` of one replay.
#[derive(Clone)]
pub(crate) struct ContractCode {
    pub(crate) server: Arc<Server>,
    pub(crate) number: u32,
}

impl ContractCode {
    pub(crate) fn call(&self, name: &Value, value: &Value, big: BigNumbers) -> Result<Value, String> {
        let value = tape::of_value(value.clone(), big).map_err(|refusal| refusal.to_string())?;
        let answer = self.server.call(self.number, format_args!("[{name},{value}]")).unwrap_or_default();
        let why = || answer["error"].as_str().unwrap_or("JavaScript gave no answer").to_owned();
        answer.get("value").cloned().ok_or_else(why)
    }

    /// Runs the JavaScript in the schema of `version`.
    fn check(&self, version: u32, value: &Value) -> HostAnswer<Value> {
        // As text, so that JavaScript treats its numbers as those of any other output.
        match self.call(&version.into(), &value.to_string().into(), BigNumbers::Refuse) {
            Ok(Value::Array(faults)) => HostAnswer::Reject(faults.iter().map(complaint).collect()),
            Ok(answer) => answer.get("output").cloned().map_or(HostAnswer::Pass, HostAnswer::Convert),
            Err(why) => aborted("a value on which the schema does not throw", why),
        }
    }

    /// `schema` with factories that a ledger's thread can call, unlike a schema's own callbacks.
    fn with_served_factories(&self, schema: &Schema, version: u32) -> Schema {
        schema.map_nodes(|id, builder| {
            for default in builder[id].defaults_mut() {
                if let Some(Fill::Factory(host)) = default
                    && let Some(callback) = Callback::of(&**host)
                {
                    let name = vec![version.into(), callback.key.clone()].into();
                    *host = Arc::new(Factory { code: self.clone(), name });
                }
            }
        })
    }
}

fn aborted(expected: &str, why: String) -> HostAnswer<Value> {
    let mut complaint = Complaint::must_be(expected);
    complaint.wording.actual = Some(why.into());
    HostAnswer::Abort(complaint)
}

/// A function that makes a default.
struct Factory {
    code: ContractCode,
    /// The version, and the function's number in its schema.
    name: Value,
}

impl std::fmt::Debug for Factory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Factory").field(&self.name).finish()
    }
}

impl Host for Factory {
    fn converts(&self) -> bool {
        true
    }

    fn call(&self, value: &Value, _path: &Path) -> HostAnswer<Value> {
        match self.code.call(&self.name, value, BigNumbers::Refuse) {
            Ok(made) => HostAnswer::Convert(made),
            Err(why) => aborted("given, as its default cannot be made as JSON", why),
        }
    }
}

/// `setup` has one of `file`, `text` and `value`, the names of the `functions`, and `versions`: for each of
/// `schemas` its `number`, whether it `hasJavascript` and whether that `transforms`. `described` has what the gate can
/// know of each of `schemas`.
#[operation]
pub fn contract(
    setup: Json,
    schemas: Vec<&Handle>,
    described: Vec<&Handle>,
    server: &Held<Arc<Server>>,
    served: u32,
) -> Result<(Held<Contract>, String)> {
    let setup = options(setup.0);
    let code = ContractCode { server: Arc::clone(server), number: served };
    let big = BigNumbers::from_option(setup.is_set("bigint")?);
    let (mut loader, mut own) = (server::loader(), OwnSchemas::default());
    for name in setup.texts("functions")? {
        let (code, key) = (code.clone(), Value::from(name.as_str()));
        loader = loader.function(&name, move |value| code.call(&key, value, big));
    }
    for ((about, schema), described) in setup.list("versions")?.iter().zip(schemas).zip(described) {
        let version =
            about["number"].as_integer().ok_or_else(|| misuse("a version must be a whole number"))?;
        let (about, mut schema) = (options(about.clone()), Schema::clone(schema));
        if about.is_set("has_javascript")? {
            let (served, code) = (code.with_served_factories(&schema, version), code.clone());
            schema = own.version(&served, None, move |value| code.check(version, value));
            loader = loader.described(version, Schema::clone(described));
        }
        if about.is_set("transforms")? {
            own.note_transform(version);
        }
        loader = loader.schema(version, schema);
    }
    let contract = match (setup.text("file")?, setup.text("text")?) {
        (Some(file), _) => loader.open(file),
        (_, Some(text)) => loader.text(&text),
        _ => loader.value(setup.get("value")),
    };
    let contract = contract.map_err(HostError::from)?;
    own.finish(&contract)?;
    let about = operations::summary(&contract);
    Ok((Held::new(contract), about.to_string()))
}

#[operation]
pub fn contract_schema(contract: &Held<Contract>, version: u32) -> Result<Handle> {
    Ok(Held::new(operations::version(contract, version)?.schema().clone()))
}

#[operation]
pub fn contract_write(contract: &Held<Contract>) -> u32 {
    contract.write()
}

#[operation]
pub fn contract_set_write(contract: &Held<Contract>, version: Json) -> Result<()> {
    let version = version.0.as_integer().ok_or_else(|| misuse("a version must be a whole number"))?;
    Ok(operations::set_write(contract, version)?)
}

#[operation]
pub fn contract_refresh(contract: &Held<Contract>) -> String {
    operations::refresh(contract).to_string()
}

/// The mask of a contract, if anything in it is sensitive.
#[operation]
pub fn contract_mask(contract: &Held<Contract>) -> Option<Held<Mask>> {
    contract.has_sensitive().then(|| Held::new(contract.masks().clone()))
}

/// Runs `parse` on a model's text, or `migrate` or `judge` on a stored value, and gives the outcome's tape.
/// An accepted outcome that needs no settling is given as its JSON, which is an object.
#[operation]
pub fn contract_run(
    contract: &Held<Contract>,
    method: String,
    input: Bytes,
    options: Option<Json>,
) -> Result<String> {
    let options = optional(options);
    let route = Route::read(contract, &options)?;
    let parse = if method == "parse" { Some((options.target()?, for_parse(&options)?.0)) } else { None };
    options.finish()?;
    let run = || {
        let stored = || read_value(&input.0).map_err(|refusal| Failure::invalid(route.from, refusal));
        let outcome = match (parse, method.as_str()) {
            (Some((target, parse)), _) => route.parse(&input.0, target, &parse)?.to_json(),
            (None, "migrate") => object! { "ok" => true, "value" => route.migrate(stored()?)? },
            (None, _) => {
                let judgement = route.judge(stored()?)?;
                object! { "ok" => true, "value" => judgement.value, "decisions" => judgement.decisions }
            }
        };
        let as_doubles = operations::check_as_doubles(contract, route.to, &outcome["value"]);
        as_doubles.map(|()| outcome).map_err(|refusal| Failure::invalid(Some(route.to), refusal))
    };
    let failed = |failure| operations::route_failure_json(&failure, Language::JavaScript);
    Ok(match run() {
        Ok(outcome) if BigNumbers::Exact.is_plain(&outcome) => outcome.to_string(),
        outcome => tape::report(outcome.map_or_else(failed, unsettled)),
    })
}
