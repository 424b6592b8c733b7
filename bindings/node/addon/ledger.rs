//! The ledger. Each has a thread of its own, which does what it is asked in order.
//!
//! Calls that are recorded while it is busy share its next commit.
//!
//! Node's pool is not used: a job may wait for a contract's JavaScript, or for a lock in the database,
//! and would hold up the program's file and DNS work meanwhile.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use callpact::guard::Recorder as _;
use callpact::{Schema, Value, object};
use callpact_contract::contract::{Contract, Pointer};
use callpact_host::contract::{check_as_doubles, failure_json};
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::parse::unsettled;
use callpact_host::js::tape;
use callpact_host::{Options, faults};
use callpact_ledger::{
    Action, Call, Correction, DEFAULT_LEASE, DriftOptions, Filter, GuardRecorder, InReview, Ledger, Receipt,
    RecordOptions, Recorder, Recording, Records, Replay, ReplayOptions, Settlement, ToolRecorder,
};
use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;

use crate::Handle;
use crate::fault::{Result, Thrown, fault, misuse};
use crate::guard::Recordable;
use crate::held::Held;
use crate::operations::contracts::ContractCode;
use crate::options::options;
use crate::server::Server;
use crate::text::Json;

/// The most calls that share a commit, so that the first of them is not kept waiting.
const CALLS_PER_COMMIT: usize = 256;
/// Recorders are costly to make, so this many of each kind are kept.
const RECORDERS_KEPT: usize = 256;

type Respond = Box<dyn FnOnce(Result<Value>) + Send>;
type Job = Box<dyn FnOnce(&mut LedgerWorker) + Send>;

/// One request, with its arguments by name.
struct Request {
    method: String,
    arguments: Options,
    contract: Option<Contract>,
    schema: Option<Schema>,
    judged: Option<Recordable>,
    server: Option<Arc<Server>>,
}

/// What the thread keeps between requests.
#[derive(Default)]
pub struct LedgerWorker {
    ledger: Option<Ledger>,
    /// The recorders, by the request's `recorder`, which says what each was made of.
    recorders: HashMap<String, Recorder>,
    tool_recorders: HashMap<String, ToolRecorder>,
    guard_recorders: HashMap<String, GuardRecorder>,
    /// The calls that have been judged and wait for the next commit.
    uncommitted: Vec<(Recording<'static>, Respond)>,
}

impl From<callpact_ledger::Error> for Thrown {
    fn from(error: callpact_ledger::Error) -> Self {
        let details = object! { "code" => error.kind().as_str(), "errors" => error.faults().to_vec() };
        fault("LedgerError", &error, details)
    }
}

/// Starts a ledger's thread, which ends when the handle is collected or the ledger is closed.
#[napi(catch_unwind)]
pub fn ledger() -> Result<Held<RefCell<Option<mpsc::Sender<Job>>>>> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let work = move || {
        let mut worker = LedgerWorker::default();
        for first in &jobs {
            for job in std::iter::once(first).chain(jobs.try_iter()).take(CALLS_PER_COMMIT) {
                job(&mut worker);
            }
            worker.commit();
        }
    };
    std::thread::Builder::new()
        .name("callpact-ledger".into())
        .stack_size(8 << 20)
        .spawn(work)
        .map_err(napi::Error::from)?;
    Ok(Held::new(RefCell::new(Some(sender))))
}

/// A promise of the answer's tape.
#[napi(catch_unwind)]
#[allow(clippy::too_many_arguments)]
pub fn ledger_run<'env>(
    env: &'env Env,
    ledger: &Held<RefCell<Option<mpsc::Sender<Job>>>>,
    method: String,
    arguments: Json,
    contract: Option<&Held<Contract>>,
    schema: Option<&Handle>,
    judged: Option<&Held<Recordable>>,
    server: Option<&Held<Arc<Server>>>,
) -> Result<Object<'env>> {
    let sender = if method == "close" { ledger.take() } else { ledger.borrow().clone() };
    let sender = sender.ok_or_else(closed)?;
    let (contract, schema) = (contract.map(|it| Contract::clone(it)), schema.map(|it| Schema::clone(it)));
    let (judged, server) = (judged.map(|it| Recordable::clone(it)), server.map(|it| Arc::clone(it)));
    let request = Request { method, arguments: options(arguments.0), contract, schema, judged, server };
    let (deferred, promise) = env.create_deferred()?;
    let respond: Respond = Box::new(move |answer| {
        let answer = caught(|| answer.map(tape::report)).map_err(napi::Error::from);
        deferred.resolve(move |_| answer);
    });
    let job = move |worker: &mut LedgerWorker| worker.take(&request, respond);
    sender.send(Box::new(job)).map_err(|_| closed())?;
    Ok(promise)
}

fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(internal_fault()))
}

fn internal_fault() -> Thrown {
    Thrown("the ledger failed on an internal fault".into())
}

/// What `cache` has for the request's `recorder`, which `make` gives if it has nothing.
fn cached<'a, T>(
    cache: &'a mut HashMap<String, T>,
    request: &Request,
    make: impl FnOnce() -> Result<T>,
) -> Result<&'a T> {
    let key = request.arguments.get("recorder").to_string();
    if !cache.contains_key(&key) {
        if cache.len() >= RECORDERS_KEPT {
            cache.clear();
        }
        cache.insert(key.clone(), make()?);
    }
    Ok(&cache[&key])
}

fn closed() -> Thrown {
    misuse("the ledger is closed")
}

impl Request {
    fn contract(&self) -> Result<&Contract> {
        self.contract.as_ref().ok_or_else(|| misuse(format!("`{}` needs a contract", self.method)))
    }

    fn filter(&self) -> Result<Filter> {
        Ok(self.arguments.inner("filter").read_all(Options::filter)?)
    }

    fn record_options(&self) -> Result<RecordOptions> {
        Ok(RecordOptions {
            parse: self.arguments.parse()?,
            keep_requests: self.arguments.is_set("keepRequests")?,
        })
    }

    fn call(&self) -> Result<Call> {
        Ok(Call::from_json(self.arguments.get("call").clone())?)
    }

    fn list(&self, records: Records) -> Result<Value> {
        let records = records.take(self.arguments.count("limit")?.unwrap_or(usize::MAX));
        records.map(|record| Ok(record?.to_json())).collect()
    }
}

fn receipt_json(receipt: Receipt) -> Value {
    let json = receipt.to_json();
    let verdict = receipt.verdict.map(|verdict| match *verdict {
        Ok(it) => unsettled(object! { "ok" => true, "value" => it.value, "decisions" => it.decisions }),
        Err(failure) => failure_json(&failure),
    });
    let correction = receipt.correction.map(|correction| match *correction {
        Ok(value) => unsettled(object! { "ok" => true, "value" => value, "repairs" => Vec::<Value>::new() }),
        Err(refusal) => refusal.to_json(),
    });
    object! { "receipt" => json, "verdict" => verdict, "correction" => correction }
}

impl LedgerWorker {
    fn take(&mut self, request: &Request, respond: Respond) {
        let recording = match request.method.as_str() {
            "record" => caught(|| self.begin_call(request)),
            "recordTool" => caught(|| self.begin_tool_call(request)),
            "recordJudged" => caught(|| self.begin_judged_call(request)),
            _ => {
                // A request sees all that was asked before it.
                self.commit();
                return respond(caught(|| self.answer(request)));
            }
        };
        match recording {
            Ok(recording) => self.uncommitted.push((recording, respond)),
            Err(error) => respond(Err(error)),
        }
    }

    fn commit(&mut self) {
        let (recordings, waiting): (Vec<_>, Vec<_>) = self.uncommitted.drain(..).unzip();
        let mut receipts = caught(|| Ok(Recording::commit_all(recordings))).unwrap_or_default().into_iter();
        for respond in waiting {
            respond(
                receipts.next().ok_or_else(internal_fault).and_then(|receipt| Ok(receipt_json(receipt?))),
            );
        }
    }

    fn begin_call(&mut self, request: &Request) -> Result<Recording<'static>> {
        let (ledger, contract) = (self.ledger.as_ref().ok_or_else(closed)?, request.contract()?.clone());
        let recorder = cached(&mut self.recorders, request, || {
            Ok(ledger.recorder(&contract, &request.record_options()?)?)
        })?;
        let big = BigNumbers::from_option(request.arguments.is_set("bigint")?);
        let can_be_held = move |value: &Value| {
            tape::of_value(value.clone(), big)?;
            check_as_doubles(&contract, contract.newest(), value)
        };
        Ok(recorder.begin(request.call()?, can_be_held)?)
    }

    /// The request's `faults` count where only JavaScript finds any.
    fn begin_tool_call(&mut self, request: &Request) -> Result<Recording<'static>> {
        let ledger = self.ledger.as_ref().ok_or_else(closed)?;
        let recorder = cached(&mut self.tool_recorders, request, || tool_recorder(ledger, request))?;
        let call = request.call()?;
        let outcome = match (recorder.parse(&call), faults::refusal(request.arguments.list("faults")?)) {
            (Ok(_), Some(refusal)) => Err(refusal),
            (outcome, _) => outcome,
        };
        Ok(recorder.begin(call, &outcome)?)
    }

    fn begin_judged_call(&mut self, request: &Request) -> Result<Recording<'static>> {
        let ledger = self.ledger.as_ref().ok_or_else(closed)?;
        let Recordable { guard, call } =
            request.judged.as_ref().ok_or_else(|| misuse("no call was given"))?;
        let recorder = cached(&mut self.guard_recorders, request, || {
            let recorder = ledger.guard_recorder(|_| {});
            for tool in guard.tools().chain(guard.offered_answer()) {
                // This shows the recorder what is sensitive. A name that it objects to is stored shortened.
                _ = recorder.admit(tool);
            }
            Ok(if request.arguments.is_set("hasOwnChecks")? { recorder.with_own_checks() } else { recorder })
        })?;
        let request_id = request.arguments.required("requestId")?;
        Ok(recorder.begin(call, Call { request_id, ..Call::from_judged(call)? })?)
    }

    fn answer(&mut self, request: &Request) -> Result<Value> {
        let arguments = &request.arguments;
        match request.method.as_str() {
            "open" => {
                let location = arguments.text("location")?.map_or_else(Ledger::default_location, Into::into);
                let open = if arguments.is_set("mustExist")? { Ledger::open_existing } else { Ledger::open };
                let (public, private) = (arguments.text("publicKey")?, arguments.text("privateKey")?);
                self.ledger = Some(open(location)?.with_keys(public.as_deref(), private.as_deref())?);
            }
            "close" => *self = Self::default(),
            _ => return stateless(self.ledger.as_ref().ok_or_else(closed)?, request),
        }
        Ok(Value::Null)
    }
}

fn stateless(ledger: &Ledger, request: &Request) -> Result<Value> {
    let arguments = &request.arguments;
    let (id, action) = (|| arguments.required("requestId"), || arguments.required("action"));
    let replay = || {
        let accept = arguments.texts("accept")?;
        Ok::<_, Thrown>(ReplayOptions { parse: arguments.parse()?, accept, ..ReplayOptions::default() })
    };
    let done = |()| Value::Null;
    Ok(match request.method.as_str() {
        "get" => ledger.get(&id()?)?.to_json(),
        "records" => request.list(ledger.records(&request.filter()?)?)?,
        "review" => request.list(ledger.review(&request.filter()?)?)?,
        "count" => ledger.count(&request.filter()?)?.into(),
        "claim" => {
            let lease = arguments.count("leaseMs")?.map_or(DEFAULT_LEASE, Duration::from_millis);
            ledger.claim(&id()?, &action()?, lease)?.as_str().into()
        }
        "finish" => done(ledger.finish(&id()?, &action()?)?),
        "abandon" => done(ledger.abandon(&id()?, &action()?, &arguments.required("reason")?)?),
        "actions" => ledger.actions(&id()?)?.iter().map(Action::to_json).collect(),
        "markProcessed" => done(ledger.mark_processed(&id()?)?),
        "settle" => {
            let ran = arguments.flag("ran")?.ok_or_else(|| misuse("`ran` is required"))?;
            let found = if ran { Settlement::Ran } else { Settlement::DidNotRun };
            ledger.settle(&id()?, &action()?, found)?.to_json()
        }
        "dismiss" => ledger.dismiss(&id()?, &arguments.required("reason")?)?.to_json(),
        "fix" => {
            let (version, reason) = (arguments.count("version")?, arguments.text("reason")?);
            let correction = Correction {
                text: arguments.get("value").to_string(),
                version,
                reason,
                by: arguments.text("by")?,
                ..Correction::default()
            };
            if arguments.is_set("checked")? {
                let verdict = faults::refusal(arguments.list("faults")?).map_or(Ok(()), Err);
                ledger.fix_tool(&id()?, &correction, verdict)?.to_json()
            } else {
                ledger.fix(&id()?, &correction, request.contract.as_ref())?.to_json()
            }
        }
        "valueAs" => {
            let contract = request.contract()?;
            let version = arguments.count("version")?.unwrap_or(contract.newest());
            let value = match arguments.is_set("masked")? {
                true => ledger.get_under(&id()?, contract)?.value_as(contract, version)?,
                false => ledger.value_as(&id()?, contract, version)?,
            };
            value.to_string().into()
        }
        "replay" => {
            let (contract, filter, options) = (request.contract()?, request.filter()?, replay()?);
            let Some((server, number)) = request.server.clone().zip(arguments.count("business")?) else {
                return Ok(ledger.replay_with(contract, &filter, &options, || {})?.to_json());
            };
            // No number is refused here, since a refusal before and after would compare as the same outcome.
            let big = if arguments.is_set("bigint")? { BigNumbers::Exact } else { BigNumbers::Report };
            let business = ContractCode { server, number };
            let (replay, records) =
                (Replay::new(contract, &options), ledger.records_under(contract, &filter)?);
            replay.run_with(records, |value, version| business.call(&version.into(), value, big))?.to_json()
        }
        "status" => ledger.status(request.contract()?, &request.filter()?, &replay()?, || {})?.to_json(),
        "drift" => ledger
            .drift(request.contract.as_ref(), &request.filter()?, DriftOptions::default(), || {})?
            .to_json(),
        "prune" => {
            let before = arguments.named("before")?.ok_or_else(|| misuse("`before` is required"))?;
            let in_review =
                arguments.choice("inReview", &[("keep", InReview::Keep), ("delete", InReview::Delete)])?;
            ledger.prune(before, &request.filter()?, in_review, |_| {})?.to_json()
        }
        method => return Err(misuse(format!("a ledger has no method `{method}`"))),
    })
}

fn tool_recorder(ledger: &Ledger, request: &Request) -> Result<ToolRecorder> {
    let arguments = &request.arguments;
    let schema = request.schema.as_ref().ok_or_else(|| misuse("a tool needs a schema"))?;
    let pointer = |it: &Value| it.as_str().unwrap_or("?").parse::<Pointer>().map_err(misuse);
    let sensitive = arguments.list("sensitive")?.iter().map(pointer);
    let (sensitive, options) = (sensitive.collect::<Result<Vec<_>>>()?, request.record_options()?);
    let recorder = ledger.tool_recorder(&arguments.required("name")?, schema, &sensitive, &options)?;
    Ok(if arguments.is_set("hasOwnChecks")? { recorder.with_own_checks() } else { recorder })
}
