//! Contracts, whose functions and schemas may be JavaScript.

use std::sync::{Arc, mpsc};
use std::thread::{self, ThreadId};

use callpact::json::MAX_DEPTH;
use callpact::schema::{Complaint, Fill, Host, Reply};
use callpact::{Path, Schema, Value, object};
use callpact_contract::contract::{Contract, Failure, Loader};
use callpact_host::contract::{self as operations, Route};
use callpact_host::faults::complaint;
use callpact_host::js::callback::Callback;
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::parse::{read_value, unsettled};
use callpact_host::js::{Request, Session, tape};
use callpact_host::{HostError, Language};
use napi::Status;
use napi::bindgen_prelude::{External, Function};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;

use crate::Handle;
use crate::bridge::Bridge;
use crate::fault::{Result, misuse};
use crate::options::{for_parse, optional, options};
use crate::text::{Bytes, Json};

/// The `serve` function of `contract.ts`. It does not keep the process alive.
struct Server {
    serve: ThreadsafeFunction<String, String, String, Status, false, true>,
    home: ThreadId,
}

impl Server {
    /// Runs the function `name` on the JavaScript thread, from there or from a ledger's.
    fn call(&self, name: &Value, value: &Value, big: BigNumbers) -> Result<Value, String> {
        let value = tape::of_value(value.clone(), big).map_err(|refusal| refusal.to_string())?;
        let request = format!(r#"["serve",{name},{value}]"#);
        let answer = Session::with(|session| session.ask(Request::Json(request.clone())));
        let answer = answer.unwrap_or_else(|| {
            // The JavaScript thread would wait for itself.
            if thread::current().id() == self.home {
                return None;
            }
            let (sender, receiver) = mpsc::channel();
            self.serve.call_with_return_value(
                request,
                ThreadsafeFunctionCallMode::Blocking,
                move |answer, _| {
                    _ = sender.send(answer.ok());
                    Ok(())
                },
            );
            Value::read(&receiver.recv().ok()??, MAX_DEPTH).ok()
        });
        let answer = answer.unwrap_or_default();
        let why = || answer["error"].as_str().unwrap_or("JavaScript gave no answer").to_owned();
        answer.get("value").cloned().ok_or_else(why)
    }
}

/// The JavaScript in one version's schema. It only judges, because a contract's values stay JSON.
struct Judge {
    server: Arc<Server>,
    version: u32,
}

impl std::fmt::Debug for Judge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Judge").field(&self.version).finish()
    }
}

impl Host for Judge {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, value: &Value, _path: &Path) -> Reply<Value> {
        // As text, so that JavaScript treats its numbers as those of any other output.
        match self.server.call(&self.version.into(), &value.to_string().into(), BigNumbers::Refuse) {
            Ok(Value::Array(faults)) => Reply::Reject(faults.iter().map(complaint).collect()),
            Ok(_) => Reply::Pass,
            Err(why) => {
                let mut complaint = Complaint::must_be("a value on which the schema does not throw");
                complaint.wording.actual = Some(why.into());
                Reply::Abort(complaint)
            }
        }
    }
}

/// A function that makes a default. Unlike a schema's own callback, a ledger's thread can call it.
struct Factory {
    server: Arc<Server>,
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

    fn call(&self, value: &Value, _path: &Path) -> Reply<Value> {
        match self.server.call(&self.name, value, BigNumbers::Refuse) {
            Ok(made) => Reply::Convert(made),
            Err(why) => {
                let mut complaint = Complaint::must_be("given, as its default cannot be made as JSON");
                complaint.wording.actual = Some(why.into());
                Reply::Abort(complaint)
            }
        }
    }
}

fn with_served_factories(schema: &Schema, server: &Arc<Server>, version: u32) -> Schema {
    schema.map_nodes(|id, builder| {
        for default in builder[id].defaults_mut() {
            if let Some(Fill::Factory(host)) = default
                && let Some(callback) = Callback::of(&**host)
            {
                let name = vec![version.into(), callback.key.clone()].into();
                *host = Arc::new(Factory { server: Arc::clone(server), name });
            }
        }
    })
}

/// `setup` has one of `file`, `text` and `value`, the names of the `functions`, and for each of `schemas`
/// its version and whether JavaScript must judge it too.
#[napi(catch_unwind)]
pub fn contract(
    setup: Json,
    schemas: Vec<&Handle>,
    serve: Function<String, String>,
    bridge: Bridge,
) -> Result<(External<Contract>, String)> {
    let setup = options(setup.0);
    let server = Arc::new(Server {
        serve: serve.build_threadsafe_function().weak::<true>().build()?,
        home: thread::current().id(),
    });
    let big = BigNumbers::from_option(setup.is_set("bigint")?);
    let mut loader = Loader::new();
    for name in setup.list("functions")? {
        let (server, key) = (Arc::clone(&server), name.clone());
        loader =
            loader.function(name.as_str().unwrap_or_default(), move |value| server.call(&key, value, big));
    }
    for (about, schema) in setup.list("versions")?.iter().zip(schemas) {
        let version = about[0].as_integer().ok_or_else(|| misuse("a version must be a whole number"))?;
        let schema = match about[1] {
            Value::Bool(true) => with_served_factories(schema, &server, version)
                .with_step(Arc::new(Judge { server: Arc::clone(&server), version })),
            _ => Schema::clone(schema),
        };
        loader = loader.schema(version, schema);
    }
    let (file, text) = (setup.text("file")?, setup.text("text")?);
    let contract = Session::new(&bridge).run(|| match (file, text) {
        (Some(file), _) => loader.open(file),
        (_, Some(text)) => loader.text(&text),
        _ => loader.value(setup.get("value")),
    });
    let contract = contract.map_err(HostError::from)?;
    let about = operations::summary(&contract);
    Ok((External::new(contract), about.to_string()))
}

#[napi(catch_unwind)]
pub fn contract_schema(contract: &External<Contract>, version: u32) -> Result<Handle> {
    Ok(External::new(operations::version(contract, version)?.schema().clone()))
}

/// Runs `parse` on a model's text, or `migrate` or `judge` on a stored value, and gives the outcome's tape.
#[napi(catch_unwind)]
pub fn contract_run(
    contract: &External<Contract>,
    method: String,
    input: Bytes,
    options: Option<Json>,
    bridge: Bridge,
) -> Result<String> {
    let options = optional(options);
    let route = Route::read(contract, &options)?;
    let parse = if method == "parse" { Some(for_parse(&options)?.0) } else { None };
    options.finish()?;
    let outcome = Session::new(&bridge).run(|| {
        if let Some(parse) = parse {
            return route.parse(&input.0, &parse).map(|reading| reading.to_json());
        }
        let value = read_value(&input.0).map_err(|refusal| Failure::invalid(route.from, refusal))?;
        if method == "migrate" {
            return Ok(object! { "ok" => true, "value" => route.migrate(value)? });
        }
        let judgement = route.judge(value)?;
        Ok(object! { "ok" => true, "value" => judgement.value, "decisions" => judgement.decisions })
    });
    let failed = |failure| operations::route_failure_json(&failure, Language::JavaScript);
    Ok(tape::report(outcome.map_or_else(failed, unsettled)))
}
