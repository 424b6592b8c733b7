//! The ledger. It works without the GIL, since it may wait for a lock or a server.
//!
//! Only the judging of a call that is being recorded keeps the GIL. That uses the locks of a schema's caches, and
//! with the GIL held no other thread can fork and leave a child with one of them locked.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use callpact::wire::Target;
use callpact::{Accepted, Value};
use callpact_contract::contract::Pointer;
use callpact_ledger::{
    self as store, Action, Call, Correction, DEFAULT_LEASE, DriftOptions, Filter, InReview, RecordOptions,
    Replay, ReplayOptions, Settlement,
};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::callback::{attempt, raising, recorded, released, returned};
use crate::contract::Contract;
use crate::fault::bad_ledger;
use crate::input;
use crate::options::{self, named};
use crate::outcome::{accepted, conceal, refused};
use crate::output::{exact, max_int_digits, report};
use crate::schema::Schema;

type Answer<'py> = PyResult<Bound<'py, PyAny>>;

fn run<T: Send>(py: Python<'_>, work: impl Send + FnOnce() -> store::Result<T>) -> PyResult<T> {
    recorded(py, work)?.map_err(bad_ledger)
}

fn answer<'py>(py: Python<'py>, work: impl Send + FnOnce() -> store::Result<Value>) -> Answer<'py> {
    report(py, &run(py, work)?)
}

fn read_filter(keywords: &Bound<'_, PyDict>) -> PyResult<Filter> {
    options::read(Some(keywords), callpact_host::Options::filter)
}

fn replay_options(parse: &Bound<'_, PyDict>, accept: Vec<String>) -> PyResult<ReplayOptions> {
    Ok(ReplayOptions { parse: options::parse(Some(parse))?, accept, ..ReplayOptions::default() })
}

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Ledger(pub(crate) store::Ledger);

#[pymethods]
impl Ledger {
    #[new]
    fn new(
        py: Python<'_>,
        location: Option<PathBuf>,
        must_exist: bool,
        public_key: Option<&str>,
        private_key: Option<&str>,
    ) -> PyResult<Self> {
        let location = location.unwrap_or_else(store::Ledger::default_location);
        let open = if must_exist { store::Ledger::open_existing } else { store::Ledger::open };
        run(py, || open(location)?.with_keys(public_key, private_key)).map(Self)
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.0.close());
    }

    fn recorder(
        &self,
        contract: Py<Contract>,
        target: Option<&str>,
        keep_requests: bool,
        parse: &Bound<'_, PyDict>,
    ) -> PyResult<Recorder> {
        let options = RecordOptions { parse: options::parse(Some(parse))?, keep_requests };
        let recorder = run(parse.py(), || self.0.recorder(&contract.get().core, &options))?;
        Recorder::new(Subject::Contract(recorder.into(), contract), target)
    }

    fn tool_recorder(
        &self,
        name: &str,
        schema: Py<Schema>,
        target: Option<&str>,
        sensitive: Vec<String>,
        keep_requests: bool,
        parse: &Bound<'_, PyDict>,
    ) -> PyResult<Recorder> {
        let sensitive =
            sensitive.iter().map(|it| named("sensitive", it)).collect::<PyResult<Vec<Pointer>>>()?;
        let options = RecordOptions { parse: options::parse(Some(parse))?, keep_requests };
        let recorder =
            run(parse.py(), || self.0.tool_recorder(name, &schema.get().core, &sensitive, &options))?;
        let recorder =
            if schema.get().has_validators(parse.py())? { recorder.with_own_checks() } else { recorder };
        Recorder::new(Subject::Tool(recorder.into(), schema), target)
    }

    fn get<'py>(&self, py: Python<'py>, id: &str) -> Answer<'py> {
        answer(py, || Ok(self.0.get(id)?.to_json()))
    }

    fn records(&self, in_review: bool, filter: &Bound<'_, PyDict>) -> PyResult<Records> {
        let (py, filter) = (filter.py(), read_filter(filter)?);
        let records = run(py, || if in_review { self.0.review(&filter) } else { self.0.records(&filter) })?;
        Ok(Records(Mutex::new(records)))
    }

    fn count<'py>(&self, filter: &Bound<'py, PyDict>) -> Answer<'py> {
        let (py, filter) = (filter.py(), read_filter(filter)?);
        answer(py, || Ok(self.0.count(&filter)?.into()))
    }

    fn claim(
        &self,
        py: Python<'_>,
        id: &str,
        action: &str,
        lease: Option<Duration>,
    ) -> PyResult<&'static str> {
        run(py, || Ok(self.0.claim(id, action, lease.unwrap_or(DEFAULT_LEASE))?.as_str()))
    }

    fn finish(&self, py: Python<'_>, id: &str, action: &str) -> PyResult<()> {
        run(py, || self.0.finish(id, action))
    }

    fn abandon(&self, py: Python<'_>, id: &str, action: &str, reason: &str) -> PyResult<()> {
        run(py, || self.0.abandon(id, action, reason))
    }

    fn actions<'py>(&self, py: Python<'py>, id: &str) -> Answer<'py> {
        answer(py, || Ok(self.0.actions(id)?.iter().map(Action::to_json).collect()))
    }

    fn mark_processed(&self, py: Python<'_>, id: &str) -> PyResult<()> {
        run(py, || self.0.mark_processed(id))
    }

    fn settle<'py>(&self, py: Python<'py>, id: &str, action: &str, ran: bool) -> Answer<'py> {
        let found = if ran { Settlement::Ran } else { Settlement::DidNotRun };
        answer(py, || Ok(self.0.settle(id, action, found)?.to_json()))
    }

    fn dismiss<'py>(&self, py: Python<'py>, id: &str, reason: &str) -> Answer<'py> {
        answer(py, || Ok(self.0.dismiss(id, reason)?.to_json()))
    }

    fn fix<'py>(
        &self,
        id: &str,
        value: &Bound<'py, PyAny>,
        contract: Option<&Contract>,
        version: Option<u32>,
        reason: Option<String>,
        by: Option<String>,
    ) -> Answer<'py> {
        let correction = Correction {
            text: input::argument(value)?.to_string(),
            version,
            reason,
            by,
            ..Correction::default()
        };
        answer(value.py(), || Ok(self.0.fix(id, &correction, contract.map(|it| &it.core))?.to_json()))
    }

    /// [`fix`](Self::fix) for a plain tool's call, whose correction must also pass the validators of `schema`.
    fn fix_tool<'py>(
        &self,
        id: &str,
        value: &Bound<'py, PyAny>,
        schema: &Schema,
        reason: Option<String>,
        by: Option<String>,
    ) -> Answer<'py> {
        let (py, text) = (value.py(), input::argument(value)?.to_string());
        let verdict = match released(py, || schema.core.parse(&text).map(Accepted::into_owned))? {
            Ok(parsed) => schema.instance(py, &parsed)?.map(drop),
            Err(refusal) => Err(refusal),
        };
        let correction = Correction { text, reason, by, ..Correction::default() };
        answer(py, || Ok(self.0.fix_tool(id, &correction, verdict)?.to_json()))
    }

    fn value_as<'py>(&self, py: Python<'py>, id: &str, contract: &Contract, version: u32) -> Answer<'py> {
        exact(py, &run(py, || self.0.value_as(id, &contract.core, version))?)
    }

    fn masked_value_as<'py>(
        &self,
        py: Python<'py>,
        id: &str,
        contract: &Contract,
        version: u32,
    ) -> Answer<'py> {
        exact(py, &run(py, || self.0.get_under(id, &contract.core)?.value_as(&contract.core, version))?)
    }

    fn replay<'py>(
        &self,
        contract: &Contract,
        business: Option<Py<PyAny>>,
        filter: &Bound<'py, PyDict>,
        parse: &Bound<'py, PyDict>,
        accept: Vec<String>,
    ) -> Answer<'py> {
        let (filter, options) = (read_filter(filter)?, replay_options(parse, accept)?);
        let mut unusable = None;
        let report = answer(parse.py(), || {
            let Some(business) = &business else {
                return Ok(self.0.replay_with(&contract.core, &filter, &options, || {})?.to_json());
            };
            let records = self.0.records_under(&contract.core, &filter)?;
            let report = Replay::new(&contract.core, &options).run_with(records, |value, version| {
                attempt(|py| {
                    let outcome = business.bind(py).call1((exact(py, value)?, version))?;
                    returned(&outcome).inspect_err(|error| unusable = Some(error.clone_ref(py)))
                })
            })?;
            Ok(report.to_json())
        })?;
        // Two outcomes that cannot be read would compare as the same one.
        unusable.map_or(Ok(report), Err)
    }

    fn status<'py>(
        &self,
        contract: &Contract,
        filter: &Bound<'py, PyDict>,
        parse: &Bound<'py, PyDict>,
        accept: Vec<String>,
    ) -> Answer<'py> {
        let (filter, options) = (read_filter(filter)?, replay_options(parse, accept)?);
        answer(parse.py(), || Ok(self.0.status(&contract.core, &filter, &options, || {})?.to_json()))
    }

    fn drift<'py>(&self, contract: Option<&Contract>, filter: &Bound<'py, PyDict>) -> Answer<'py> {
        let (py, filter, contract) = (filter.py(), read_filter(filter)?, contract.map(|it| &it.core));
        answer(py, || Ok(self.0.drift(contract, &filter, DriftOptions::default(), || {})?.to_json()))
    }

    fn prune<'py>(&self, before: &str, in_review: bool, filter: &Bound<'py, PyDict>) -> Answer<'py> {
        let (py, before, filter) = (filter.py(), named("before", before)?, read_filter(filter)?);
        let in_review = if in_review { InReview::Delete } else { InReview::Keep };
        answer(py, || Ok(self.0.prune(before, &filter, in_review, |_| {})?.to_json()))
    }
}

/// Stored calls, read a page at a time.
#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Records(Mutex<store::Records>);

#[pymethods]
impl Records {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let next = run(py, || self.0.lock().unwrap_or_else(PoisonError::into_inner).next().transpose())?;
        next.map(|record| report(py, &record.to_json())).transpose()
    }
}

enum Subject {
    Contract(Box<store::Recorder>, Py<Contract>),
    Tool(Box<store::ToolRecorder>, Py<Schema>),
}

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Recorder {
    subject: Subject,
    /// The wire form of a call that names none.
    target: Option<Target>,
}

impl Recorder {
    fn new(subject: Subject, target: Option<&str>) -> PyResult<Self> {
        Ok(Self { subject, target: target.map(|name| named("target", name)).transpose()? })
    }
}

/// Whether the call is new, its state, its result and its decisions.
type Receipt<'py> = (bool, &'static str, Option<Bound<'py, PyAny>>, Bound<'py, PyAny>);

#[pymethods]
impl Recorder {
    fn record<'py>(&self, call: &Bound<'py, PyAny>) -> PyResult<Receipt<'py>> {
        let (py, call) = (call.py(), Call::from_json(input::argument(call)?).map_err(bad_ledger)?);
        let call = Call { target: call.target.or(self.target), ..call };
        let mut decisions = callpact::object! {};
        let (receipt, result) = match &self.subject {
            Subject::Contract(recorder, contract) => {
                let max_digits = max_int_digits(py)?;
                let can_be_held = |value: &Value| contract.get().check_numbers(value, max_digits);
                let recording = recorder.begin(call, can_be_held);
                let mut receipt = run(py, || recording?.commit())?;
                let result = receipt.verdict.take().map(|verdict| {
                    let outcome = verdict.map(|judgement| {
                        decisions = Value::Object(judgement.decisions);
                        Accepted::new(judgement.value, Vec::new())
                    });
                    contract.get().conclude(py, contract.get().core.newest(), outcome)
                });
                (receipt, result.transpose()?)
            }
            Subject::Tool(recorder, schema) => {
                let (receipt, result) = record_tool(py, recorder, schema.get(), call)?;
                (receipt, Some(result))
            }
        };
        Ok((receipt.is_new, receipt.state.as_str(), result, report(py, &decisions)?))
    }
}

/// Records a call as the model's validators judge it. If one of them raises, the call is kept for review.
fn record_tool<'py>(
    py: Python<'py>,
    recorder: &store::ToolRecorder,
    schema: &Schema,
    call: Call,
) -> PyResult<(store::Receipt, Bound<'py, PyAny>)> {
    let parsed = raising(recorder.parse(&call));
    let judged = parsed.and_then(|outcome| match outcome {
        Ok(from) => Ok(schema.instance(py, &from)?.map(|value| (from, value))),
        Err(refusal) => Ok(Err(refusal)),
    });
    let (outcome, result) = match judged {
        Ok(Ok((from, value))) => {
            let result = accepted(value, &from, &schema.core);
            (Ok(from), result)
        }
        Ok(Err(refusal)) => {
            let result = refused(py, &refusal, Some(&schema.core));
            (Err(refusal), result)
        }
        Err(raised) => {
            let expected = "a value on which the schema does not raise";
            let error = callpact::Error::new(callpact::Code::Predicate, callpact::Path::root(), expected, "");
            (Err(error.into()), Err(raised))
        }
    };
    let recording = recorder.begin(call, &outcome);
    let mut receipt = run(py, || recording?.commit())?;
    let (outcome, result) = match receipt.correction.take() {
        Some(correction) => {
            let outcome = correction.map(|value| Accepted::new(value, Vec::new()));
            let result = schema.conclude(py, &outcome, true)?;
            (outcome, result)
        }
        None => (outcome, result?),
    };
    if !recorder.mask().applies() {
        return Ok((receipt, result));
    }
    let json = outcome.map_or_else(|refusal| refusal.to_json(), |accepted| accepted.to_json());
    Ok((receipt, conceal(result, recorder.mask(), None, &json)?))
}
