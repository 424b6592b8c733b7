//! The core's guard, built from what a program gives a toolset or a framework integration.

use std::collections::HashMap;
use std::sync::Arc;

use callpact::guard::{GuardedTool, Judged, Offer, Policy, Purpose, Recorder, Sent};
use callpact::reply::Toolset;
use callpact::{Outcome, ParseOptions, object};
use callpact_host::guard::{self, Arguments, offered_wire};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::callback::{raising, released, released_for};
use crate::checked::{Checked, ValueMaker};
use crate::contract::Contract;
use crate::fault::{bad_schema, raise};
use crate::ledger::Ledger;
use crate::output::report;
use crate::schema::Schema;
use crate::{input, options};

/// `_guard.Entry`: one tool, or the structured answer.
#[derive(FromPyObject)]
pub(crate) struct Entry<'py> {
    pub(crate) name: String,
    pub(crate) is_answer: bool,
    schema: Option<Py<Schema>>,
    contract: Option<Py<Contract>>,
    /// The tool as a framework lists it.
    listed: Option<Bound<'py, PyAny>>,
    marks: Bound<'py, PyDict>,
}

/// `_guard.Setup`: what holds for all the tools.
#[derive(FromPyObject)]
pub(crate) struct Setup<'py> {
    pub(crate) policy: Bound<'py, PyDict>,
    for_framework: bool,
    /// Whether the entries are only some of the tools that the policy names.
    is_partial: bool,
    ledger: Option<Py<Ledger>>,
    pub(crate) on_event: Option<Py<PyAny>>,
}

pub(crate) struct Guard {
    pub(crate) tools: Toolset,
    /// By the address of each tool, which `tools` keeps alive.
    makers: HashMap<usize, ValueMaker>,
    has_ledger: bool,
    on_event: Option<Py<PyAny>>,
}

fn address(tool: &GuardedTool) -> usize {
    std::ptr::from_ref(tool).addr()
}

impl Entry<'_> {
    pub(crate) fn offer(&self) -> PyResult<Offer> {
        let arguments = match (&self.contract, self.schema.as_ref().map(|it| it.get().core.clone())) {
            (Some(contract), _) => Arguments::Own(contract.get().terms()),
            (None, schema) => schema.map_or(Arguments::Listed, Arguments::ListedAs),
        };
        let listed = self.listed.as_ref().map(|listed| input::document(listed, None)).transpose()?;
        let purpose = if self.is_answer { Purpose::Answer } else { Purpose::Tool };
        let mut offer = options::read(Some(&self.marks), |it| {
            it.offer(&self.name, purpose, &listed.unwrap_or_default(), arguments)
        })?;
        if let (Some(_), Some(schema)) = (&self.contract, &self.schema) {
            // The contract takes the schema's place, but what the schema marks as secret stays so.
            offer.sensitive.extend(callpact::mask::marked_paths(&schema.get().core));
        }
        Ok(offer)
    }

    pub(crate) fn has_schema_and_contract(&self) -> bool {
        self.schema.is_some() && self.contract.is_some()
    }

    pub(crate) fn maker(&self, py: Python<'_>) -> PyResult<Option<ValueMaker>> {
        let contract = self.contract.as_ref().map(Py::get);
        let schema = match (&self.schema, contract) {
            (Some(schema), _) => schema,
            (None, Some(contract)) => contract.schema_of(contract.core.newest())?,
            (None, None) => return Ok(None),
        };
        let version_key = contract.and_then(|it| it.core.version_key());
        let version_key = version_key.filter(|_| schema.get().finish.is_some()).map(String::from);
        Ok(Some(ValueMaker { schema: schema.clone_ref(py), version_key, validates: false }))
    }
}

impl Setup<'_> {
    pub(crate) fn policy(&self) -> PyResult<Policy> {
        options::read(Some(&self.policy), |options| match self.for_framework {
            true => options.framework_policy(None),
            false => options.policy(Policy::default()),
        })
    }

    /// What records calls, if there is a ledger. `has_own_checks` says that a model's validators judge them too.
    pub(crate) fn recorder(&self, has_own_checks: bool) -> Option<Arc<dyn Recorder>> {
        let recorder = self.ledger.as_ref()?.get().0.guard_recorder(|error| {
            Python::attach(|py| warn(py, &format!("a call was not recorded: {error}")));
        });
        Some(Arc::new(if has_own_checks { recorder.with_own_checks() } else { recorder }))
    }
}

impl Guard {
    pub(crate) fn new(py: Python<'_>, entries: &[Entry<'_>], setup: Setup<'_>) -> PyResult<Self> {
        let (policy, is_partial) = (setup.policy()?, setup.is_partial);
        let offers = entries.iter().map(Entry::offer).collect::<PyResult<_>>()?;
        let build = || match is_partial {
            true => guard::of_some_tools(offers, &policy),
            false => guard::of_all_tools(offers, policy),
        };
        let core = released(py, build)?.map_err(raise)?;
        let mut makers = HashMap::new();
        let mut tools = core.tools();
        for entry in entries {
            let tool = if entry.is_answer { core.offered_answer() } else { tools.next() };
            makers.extend(tool.map(|it| address(it)).zip(entry.maker(py)?));
        }
        drop(tools);
        Self::finish(py, core, makers, setup)
    }

    pub(crate) fn from_list(list: &Bound<'_, PyAny>, setup: Setup<'_>) -> PyResult<Self> {
        let (py, list, policy) = (list.py(), input::document(list, None)?, setup.policy()?);
        let core = released(py, || guard::of_list(&list, policy))?.map_err(raise)?;
        for line in core.warnings() {
            warn(py, &line);
        }
        Self::finish(py, core, HashMap::new(), setup)
    }

    fn finish(
        py: Python<'_>,
        mut core: callpact::guard::Guard,
        mut makers: HashMap<usize, ValueMaker>,
        setup: Setup<'_>,
    ) -> PyResult<Self> {
        for tool in core.tools().chain(core.built_in_tools()).chain(core.offered_answer()) {
            if let std::collections::hash_map::Entry::Vacant(place) = makers.entry(address(tool)) {
                place.insert(ValueMaker::of_listed(py, tool)?);
            }
        }
        if let Some(recorder) = setup.recorder(makers.values().any(ValueMaker::has_model)) {
            core = core.with_recorder(recorder).map_err(bad_schema)?;
        }
        Ok(Self { tools: core.into(), makers, has_ledger: setup.ledger.is_some(), on_event: setup.on_event })
    }

    /// Runs work that may wait for the ledger, letting other threads run meanwhile.
    pub(crate) fn recording<T: Send>(&self, py: Python<'_>, work: impl Send + FnOnce() -> T) -> T {
        if self.has_ledger { py.detach(work) } else { work() }
    }

    /// [`ValueMaker::check`] by the maker of the call's tool.
    pub(crate) fn check(
        &self,
        py: Python<'_>,
        call: &Judged<'_>,
        exact: impl for<'a> FnOnce(Outcome<'a>) -> Outcome<'a>,
    ) -> Checked {
        call.tool().map_or(Checked::SKIPPED, |tool| self.makers[&address(tool)].check(py, call, exact))
    }

    /// The `Accepted` or `Refused` of a concluded call. The event hook hears of it here.
    pub(crate) fn result<'py>(
        &self,
        py: Python<'py>,
        call: &Judged<'_>,
        checked: &Checked,
    ) -> PyResult<Bound<'py, PyAny>> {
        checked.result(py, call, self.on_event.as_ref())
    }

    /// The `Accepted` of a [clean call](callpact::guard::Guard::clean_call) that no validator has to see.
    #[inline]
    pub(crate) fn clean_result<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        text: &[u8],
        options: &ParseOptions,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(tool) = self.tools.tool(name) else { return Ok(None) };
        let schema = self.makers[&address(tool)].schema.get();
        if schema.finish.is_some() || !tool.sensitive().is_empty() {
            return Ok(None);
        }
        let Some((_, clean)) = released_for(py, text, || self.tools.clean_call(name, text, options))? else {
            return Ok(None);
        };
        // A number that Python cannot hold refuses the call, and the event hook must hear of that.
        let result = schema.conclude(py, &Ok(clean), true)?;
        Ok(result.is_instance_of::<crate::outcome::Accepted>().then_some(result))
    }

    /// Takes one call through every stage. What the program's own code raised is raised once it is recorded.
    pub(crate) fn judge<'a, 'py>(
        &self,
        py: Python<'py>,
        sent: Sent<'a>,
        options: &ParseOptions,
        is_long: bool,
        exact: impl for<'b> FnOnce(Outcome<'b>) -> Outcome<'b>,
    ) -> PyResult<(Judged<'a>, Bound<'py, PyAny>)> {
        let examine = || self.tools.examine(sent, Some(options));
        let call = if is_long { py.detach(examine) } else { examine() };
        let raised_earlier = raising(());
        let mut checked = self.check(py, &call, exact);
        let call = self.recording(py, || self.tools.conclude(call, checked.verdict.clone()));
        let result = self.result(py, &call, &checked)?;
        raised_earlier?;
        checked.raised.take().map_or(Ok((call, result)), Err)
    }
}

/// Logs an exception that refused one call of a reply. Ctrl-C and the like are raised instead.
pub(crate) fn note_raised(py: Python<'_>, error: PyErr) -> PyResult<()> {
    if !error.is_instance_of::<PyException>(py) {
        return Err(error);
    }
    // Its message is left out, since it may quote a sensitive value.
    warn(py, &format!("a call was refused, as checking it raised {}", error.get_type(py).name()?));
    Ok(())
}

fn warn(py: Python<'_>, line: &str) {
    let logger = py.import("logging").and_then(|logging| logging.call_method1("getLogger", ("callpact",)));
    if let Err(error) = logger.and_then(|logger| logger.call_method1("warning", ("%s", line))) {
        error.write_unraisable(py, None);
    }
}

/// What a framework needs to offer a tool: its schema as the model is shown it, and whether that is strict.
pub(crate) fn shown<'py>(py: Python<'py>, tool: &GuardedTool) -> PyResult<Bound<'py, PyAny>> {
    let schema = offered_wire(tool).map(|wire| wire.schema().clone());
    report(py, &object! { "schema" => schema, "strict" => tool.wire().is_some_and(|wire| wire.strict()) })
}
