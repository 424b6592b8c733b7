//! The `callpact` command, which `../src/command` lets load the program's own code.
//!
//! It runs on a thread of its own, so that Node's thread is free to import modules and to run their validators.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, mpsc};

use callpact::guard::Policy;
use callpact::schema::HostAnswer;
use callpact::{Schema, Value, object};
use callpact_cli::code::{CodeLanguage, Exported, OwnSchema, OwnTerms, Package, Reference, no_verdict};
use callpact_contract::contract::Contract;
use callpact_host::faults::complaint;
use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;

use crate::Handle;
use crate::fault::Result;
use crate::held::Held;
use crate::options::optional;
use crate::server::Server;
use crate::text::Json;

/// The exit status of a Rust program that panics.
const PANICKED: u8 = 101;

/// Where the command waits for the reference that JavaScript is loading.
static WAITING: Mutex<Option<mpsc::Sender<Exported>>> = Mutex::new(None);

/// A promise of the exit status. `node` and `script` start this command.
///
/// The function `served` gets a module's file and a name in it, and must later call [`command_loaded`].
#[napi(catch_unwind)]
pub fn command_run<'env>(
    env: &'env Env,
    arguments: Vec<String>,
    node: String,
    script: String,
    server: &Held<Arc<Server>>,
    served: u32,
) -> Result<Object<'env>> {
    let server = Arc::clone(server);
    let load = move |reference: &Reference<'_>| {
        let (sender, receiver) = mpsc::channel();
        *WAITING.lock().expect("nothing panics under this lock") = Some(sender);
        server.call(served, Value::from(vec![reference.module, reference.name]));
        receiver.recv().unwrap_or_else(|_| object! { "error" => "Node has ended" }.into())
    };
    let (language, program, script) = (CodeLanguage::JavaScript, Some(node), Some(script));
    let package = Package { language, program, script, load: Box::new(load) };
    let (deferred, promise) = env.create_deferred()?;
    let run = move || {
        let status = catch_unwind(AssertUnwindSafe(|| callpact_cli::run_in(package, arguments)));
        deferred.resolve(move |_| Ok(u32::from(status.unwrap_or(PANICKED))));
    };
    std::thread::Builder::new()
        .name("callpact".into())
        .stack_size(8 << 20)
        .spawn(run)
        .map_err(napi::Error::from)?;
    Ok(promise)
}

/// Gives the waiting command the parts of an [`Exported`].
#[napi(catch_unwind)]
pub fn command_loaded(description: Json, terms: Vec<&Held<OwnTerms>>, policy: Option<Json>) -> Result<()> {
    let policy = optional(policy).read_all(|it| it.policy(Policy::default()))?;
    let terms = terms.into_iter().map(|it| OwnTerms::clone(it)).collect();
    if let Some(waiting) = WAITING.lock().expect("nothing panics under this lock").take() {
        _ = waiting.send(Exported { description: description.0, terms, policy });
    }
    Ok(())
}

/// A schema for the command. The function `served`, if there is one, gives its own faults with a value's JSON.
#[napi(catch_unwind)]
pub fn command_schema(
    shown: &Handle,
    compared: &Handle,
    server: &Held<Arc<Server>>,
    served: Option<u32>,
) -> Held<OwnTerms> {
    let (schema, server) =
        (OwnSchema::new(Schema::clone(shown), Schema::clone(compared)), Arc::clone(server));
    let Some(served) = served else { return Held::new(OwnTerms::Schema(schema)) };
    Held::new(OwnTerms::Schema(schema.checked_by(move |value| {
        // As text, so that JavaScript treats its numbers as those of any other output.
        let answer = server.call(served, Value::from(value.to_string())).unwrap_or_default();
        match answer["value"].as_array() {
            Some([]) => HostAnswer::Pass,
            Some(faults) => HostAnswer::Reject(faults.iter().map(complaint).collect()),
            None => no_verdict(answer["error"].as_str().unwrap_or("JavaScript gave no answer")),
        }
    })))
}

#[napi(catch_unwind)]
pub fn command_contract(contract: &Held<Contract>) -> Held<OwnTerms> {
    Held::new(OwnTerms::Contract(Contract::clone(contract)))
}
