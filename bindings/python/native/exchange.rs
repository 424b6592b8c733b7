//! The core's exchange. `_trip.py` moves its bytes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use callpact::check::Quotes;
use callpact::exchange::{self, Begin, BodyEnd, Failure, HeaderEdits, Next, ToolSettings};
use callpact::guard::{GuardedTool, HostCheck, Purpose};
use callpact::{Code, Error, Path, Value, object};
use callpact_host::Options;
use callpact_host::exchange::{failure_json, settings_of_listed};
use callpact_host::guard::check_sensitive_paths;
use pyo3::exceptions::{PyBaseException, PyException};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::callback::{LONG_TEXT, forgiving, recorded};
use crate::checked::{Checked, ValueMaker};
use crate::fault::{bad_schema, misuse, raise};
use crate::guard::{Entry, Setup, note_raised};
use crate::options;
use crate::output::report;
use crate::reply::Reply;

/// The names of the headers to remove, and the headers to set.
type Edits = (Vec<&'static str>, Vec<(&'static str, String)>);
/// A status, and the changes to the upstream's headers.
type Head = (u16, Edits);

fn edits(edits: HeaderEdits) -> Edits {
    (edits.remove, edits.set)
}

fn head(head: exchange::Head) -> Head {
    (head.status, edits(head.headers))
}

struct Shared {
    core: exchange::Exchange,
    /// The makers of the tools that the program has a schema for, by name.
    makers: HashMap<String, ValueMaker>,
    answer_maker: Option<ValueMaker>,
    has_ledger: bool,
    on_event: Option<Py<PyAny>>,
}

impl Shared {
    fn maker(&self, tool: &GuardedTool) -> Option<&ValueMaker> {
        let of_answer = self.answer_maker.as_ref().filter(|_| tool.offer().purpose == Purpose::Answer);
        of_answer.or_else(|| self.makers.get(tool.name()))
    }
}

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Exchange(Arc<Shared>);

#[pymethods]
impl Exchange {
    /// `listed` are what the program says of tools that requests list. `added` are put into each request.
    #[new]
    fn new(
        py: Python<'_>,
        listed: Vec<Entry<'_>>,
        added: Vec<Entry<'_>>,
        setup: Setup<'_>,
    ) -> PyResult<Self> {
        let options = options::read(Some(&setup.policy), Options::exchange)?;
        let mut core = exchange::Exchange::new(options).map_err(bad_schema)?;
        let (mut makers, mut answer_maker) = (HashMap::new(), None);
        for (position, entry) in listed.iter().chain(&added).enumerate() {
            let (offer, mut maker) = (entry.offer()?, entry.maker(py)?);
            if let Some(maker) = &mut maker {
                check_sensitive_paths(&offer).map_err(raise)?;
                maker.validates = entry.has_schema_and_contract() && maker.has_model();
            }
            let settings = match position < listed.len() {
                true => settings_of_listed(offer, maker.is_some()),
                false => ToolSettings::from(offer),
            };
            if entry.is_answer {
                (core, answer_maker) = (core.with_answer(&entry.name, settings), maker);
            } else {
                core = core.with_tool(&entry.name, settings);
                makers.extend(maker.map(|maker| (entry.name.clone(), maker)));
            }
        }
        let recorder = setup.recorder(makers.values().chain(&answer_maker).any(ValueMaker::has_model));
        let has_ledger = recorder.is_some();
        if let Some(recorder) = recorder {
            core = core.with_recorder(recorder);
        }
        Ok(Self(Arc::new(Shared { core, makers, answer_maker, has_ledger, on_event: setup.on_event })))
    }

    fn route(&self, method: &str, url: &str) -> Option<Route> {
        self.0.core.route(method, url).map(|core| Route { core, shared: self.0.clone() })
    }
}

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Route {
    core: exchange::Route,
    shared: Arc<Shared>,
}

/// Runs the core on `length` bytes. A schema's callbacks may run meanwhile, and the core records their failure.
fn working<T: Send>(py: Python<'_>, length: usize, work: impl Send + FnOnce() -> T) -> PyResult<T> {
    if length < LONG_TEXT { forgiving(py, work()) } else { recorded(py, work) }
}

/// The client's head and body, and the failure in the form of [`failure_json`].
fn turned_away<'py>(py: Python<'py>, failure: &Failure) -> PyResult<Bound<'py, PyAny>> {
    let json = object! {
        "code" => failure.kind().as_str(), "message" => failure.to_string(), "tries" => Vec::<Value>::new(),
    };
    let parts = (head(failure.head()), PyBytes::new(py, &failure.body()), report(py, &json)?);
    Ok(parts.into_pyobject(py)?.into_any())
}

#[pymethods]
impl Route {
    /// The relay of a request, or [what its client gets](turned_away) if its calls could not be checked.
    fn open<'py>(&self, py: Python<'py>, body: PyBackedBytes) -> PyResult<Bound<'py, PyAny>> {
        let core = match working(py, body.len(), || self.shared.core.open(&self.core, body))? {
            Ok(core) => Mutex::new(core),
            Err(failure) => return turned_away(py, &failure),
        };
        let relay = Relay { core, shared: self.shared.clone(), pushed: 0, checked: HashMap::new(), told: 0 };
        Ok(Bound::new(py, relay)?.into_any())
    }
}

#[pyclass(module = "callpact._native")]
pub(crate) struct Relay {
    /// It is never locked. The mutex only lets a class hold what threads cannot share.
    core: Mutex<exchange::Relay>,
    shared: Arc<Shared>,
    /// How many bytes the current try has brought.
    pushed: usize,
    /// What the Python half made of the latest try's calls and answers, by position.
    checked: HashMap<usize, Checked>,
    /// How many tries the event hook has heard of.
    told: usize,
}

fn inner(core: &mut Mutex<exchange::Relay>) -> &mut exchange::Relay {
    core.get_mut().unwrap_or_else(PoisonError::into_inner)
}

/// The verdict on a call that was never checked, because its client went away first.
fn abandoned() -> HostCheck {
    let error =
        Error::new(Code::Withheld, Path::root(), "in a reply that is read", "in one that was abandoned");
    HostCheck::Refused(error.quoting(Quotes::Nothing).into())
}

#[pymethods]
impl Relay {
    /// The body of the next try, unless it is the client's own, and the changes to the client's headers.
    fn request<'py>(&mut self, py: Python<'py>) -> (Option<Bound<'py, PyBytes>>, Edits) {
        let core = inner(&mut self.core);
        let body = core.is_request_changed().then(|| PyBytes::new(py, core.request().as_ref()));
        (body, edits(core.request_headers()))
    }

    /// Whether the response passes as it is, and the head of the client's stream if that starts now.
    fn begin(&mut self, status: u16, content_type: Option<&str>) -> (bool, Option<Head>) {
        match inner(&mut self.core).begin(status, content_type) {
            Begin::Pass => (true, None),
            Begin::Read => (false, None),
            Begin::Stream(own) => (false, Some(head(own))),
        }
    }

    fn push<'py>(&mut self, py: Python<'py>, chunk: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        let core = inner(&mut self.core);
        self.pushed += chunk.len();
        Ok(PyBytes::new(py, &working(py, chunk.len(), || core.push(chunk))?))
    }

    fn wants_more(&mut self) -> bool {
        inner(&mut self.core).wants_more()
    }

    /// `breakage` says why the body did not come to its end, if it did not.
    fn examine(&mut self, py: Python<'_>, breakage: Option<&str>, has_timed_out: bool) -> PyResult<()> {
        let end = if has_timed_out {
            BodyEnd::TimedOut
        } else {
            breakage.map_or(BodyEnd::Complete, BodyEnd::Broken)
        };
        let core = inner(&mut self.core);
        self.checked.clear();
        working(py, std::mem::take(&mut self.pushed), || core.examine(end))
    }

    /// Runs the program's validators, and gives the first exception that was no complaint about a value.
    fn check(&mut self, py: Python<'_>) -> PyResult<Option<Py<PyBaseException>>> {
        let mut first = None;
        for (position, call) in inner(&mut self.core).to_check() {
            let Some(tool) = call.tool() else { continue };
            let mut checked = match self.shared.maker(tool) {
                Some(maker) => maker.check(py, call, |it| it),
                None => ValueMaker::of_listed(py, tool)?.check(py, call, |it| it),
            };
            if let Some(error) = checked.raised.take() {
                if error.is_instance_of::<PyException>(py) {
                    first.get_or_insert_with(|| error.clone_ref(py).into_value(py));
                }
                note_raised(py, error)?;
            }
            self.checked.insert(position, checked);
        }
        Ok(first)
    }

    /// Takes back the verdicts of [`check`](Self::check), for a client that has gone away meanwhile.
    fn forget_checks(&mut self) {
        self.checked.clear();
    }

    /// Records the try, and gives `"again"`, `"done"` or `"abort"`, with the client's head and bytes.
    fn conclude<'py>(&mut self, py: Python<'py>) -> (&'static str, Option<Head>, Bound<'py, PyBytes>) {
        let (core, checked) = (inner(&mut self.core), &self.checked);
        let mut conclude = || {
            core.conclude(|position, _| {
                checked.get(&position).map_or_else(abandoned, |it| it.verdict.clone())
            })
        };
        match if self.shared.has_ledger { py.detach(conclude) } else { conclude() } {
            Next::Again { bytes } => ("again", None, PyBytes::new(py, &bytes)),
            Next::Done { head: own, bytes } => ("done", own.map(head), PyBytes::new(py, &bytes)),
            Next::Abort => ("abort", None, PyBytes::new(py, b"")),
        }
    }

    /// What has happened since this was last called. The event hook hears of the latest try's calls here.
    fn take_events<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let core = inner(&mut self.core);
        let is_new = std::mem::replace(&mut self.told, core.tries().len()) < core.tries().len();
        if let (Some(hook), Some(attempt), true) = (&self.shared.on_event, core.tries().last(), is_new) {
            for (position, call) in attempt.judged().enumerate().filter(|(_, call)| call.log_line().is_some())
            {
                self.checked.get(&position).unwrap_or(&Checked::SKIPPED).result(py, call, Some(hook))?;
            }
        }
        report(py, &core.take_events().iter().map(|event| event.to_json()).collect())
    }

    /// Whether the client got an error from the exchange.
    fn has_failed(&mut self) -> bool {
        inner(&mut self.core).failure().is_some()
    }

    fn failure<'py>(&mut self, py: Python<'py>, wants_answer: bool) -> PyResult<Bound<'py, PyAny>> {
        report(py, &failure_json(inner(&mut self.core), wants_answer).into())
    }

    fn tries<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &inner(&mut self.core).tries().iter().map(callpact_host::exchange::try_json).collect())
    }

    /// The value of the accepted answer, which is the first that was checked where the model called no tool.
    fn answer(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let value = self.checked.get(&0).and_then(|checked| checked.value.as_ref());
        value.map(|value| value.clone_ref(py)).ok_or_else(|| misuse("no answer was accepted"))
    }

    /// The first choice of the reply that was handed on. It can be taken once.
    fn take_reply(&mut self) -> PyResult<Reply> {
        let core = inner(&mut self.core);
        let reply = core.tries().last().and_then(|attempt| attempt.replies().next());
        let calls = core.calls();
        let checked =
            (0..calls.len()).map(|position| self.checked.remove(&position).unwrap_or(Checked::SKIPPED));
        let checked = checked.collect();
        Ok(Reply::handed_on(
            reply.ok_or_else(|| misuse("no reply came"))?.clone(),
            core.text().into(),
            calls,
            checked,
        ))
    }

    fn take_partial_changes<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(
            py,
            &inner(&mut self.core).take_paced_partial_changes().iter().map(|it| it.to_json()).collect(),
        )
    }

    /// The index and the JSON of each item that has become whole and valid.
    fn take_items(&mut self, py: Python<'_>) -> PyResult<Vec<(usize, String)>> {
        let items = forgiving(py, inner(&mut self.core).take_items())?;
        Ok(items.into_iter().map(|item| (item.index, item.value.to_string())).collect())
    }
}
