//! Results, as Python sees them. `Refused` and `Repair` are in `_results.py`.

use std::sync::{Mutex, PoisonError};

use callpact::json::MAX_DEPTH;
use callpact::mask::Mask;
use callpact::schema::Complaint;
use callpact::{Code, Error, Path, Refusal, Repair, Value};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit, intern};

use crate::dataclass::Dataclass;
use crate::fault::{exception, misuse};
use crate::input;
use crate::output::report;

/// A value that satisfies its schema, with every change that was made to get it.
#[pyclass(frozen, generic, module = "callpact")]
pub(crate) struct Accepted {
    /// The value.
    #[pyo3(get)]
    value: Py<PyAny>,
    repairs: Option<Py<PyAny>>,
    /// One line that tells the model which keys were dropped, to send with the tool's result.
    #[pyo3(get)]
    notice: Option<String>,
    /// What `repr` shows of the value, if something in it is sensitive.
    masked: Mutex<Option<String>>,
}

#[pymethods]
impl Accepted {
    #[new]
    #[pyo3(signature = (value, repairs = None, notice = None))]
    fn new(value: Py<PyAny>, repairs: Option<Py<PyTuple>>, notice: Option<String>) -> Self {
        Self { value, repairs: repairs.map(Py::into_any), notice, masked: Mutex::default() }
    }

    /// For `pickle` and `copy`.
    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (&Py<PyAny>, Bound<'py, PyAny>, Option<&str>) {
        (&self.value, self.repairs(py), self.notice.as_deref())
    }

    #[classattr]
    fn ok() -> bool {
        true
    }

    #[classattr]
    fn __match_args__() -> (&'static str, &'static str) {
        ("value", "repairs")
    }

    /// Every change that was made, in order.
    #[getter]
    fn repairs<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        self.repairs.as_ref().map_or_else(|| PyTuple::empty(py).into_any(), |it| it.bind(py).clone())
    }

    /// The value. On a refusal, this raises `RefusedError`.
    fn unwrap(&self, py: Python<'_>) -> Py<PyAny> {
        self.value.clone_ref(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let masked = self.masked.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let value = masked.map_or_else(|| self.value.bind(py).repr().map(|it| it.to_string()), Ok)?;
        Ok(format!("Accepted(value={value}, repairs={})", self.repairs(py).repr()?))
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        Ok(self.value.bind(py).eq(&other.value)? && self.repairs(py).eq(other.repairs(py))?)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.value)?;
        visit.call(&self.repairs)
    }
}

static ERROR: Dataclass = Dataclass::new(RESULTS, "Error");
static REPAIR: Dataclass = Dataclass::new(RESULTS, "Repair");
static REFUSED: Dataclass = Dataclass::new(RESULTS, "Refused");
static CONTRACT_REFUSED: Dataclass = Dataclass::new(RESULTS, "ContractRefused");

const RESULTS: &str = "callpact._results";
/// Python's levels of logging.
const DEBUG: u8 = 10;
const INFO: u8 = 20;

/// Logs each code and path, with only those keys that `schema` declares.
fn log<'a>(
    py: Python<'_>,
    (level, event): (u8, &str),
    schema: Option<&callpact::Schema>,
    events: impl Iterator<Item = (&'a str, &'a Path)>,
) -> PyResult<()> {
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if !LOGGER
        .import(py, RESULTS, "logger")?
        .call_method1(intern!(py, "isEnabledFor"), (level,))?
        .is_truthy()?
    {
        return Ok(());
    }
    let path = |path: &Path| schema.map_or_else(|| "/*".repeat(path.len()), |it| it.loggable_path(path));
    let places: Vec<_> = events.map(|(code, at)| (code, path(at))).collect();
    py.import(RESULTS)?.call_method1("log", (level, event, places)).map(drop)
}

/// A member of a result's JSON, most of which are strings.
fn member<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    value.as_str().map_or_else(|| report(py, value), |text| text.into_bound_py_any(py))
}

/// A tuple of what `make` gives for each of `items`.
fn tuple_of<'py, T>(
    py: Python<'py>,
    items: &[T],
    make: impl Fn(&T) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    Ok(PyTuple::new(py, items.iter().map(make).collect::<PyResult<Vec<_>>>()?)?.into_any())
}

fn path<'py>(py: Python<'py>, json: &Value) -> PyResult<Bound<'py, PyAny>> {
    tuple_of(py, json.as_array().unwrap_or_default(), |step| member(py, step))
}

fn repair<'py>(py: Python<'py>, repair: &Repair) -> PyResult<Bound<'py, PyAny>> {
    let code = repair.code.as_str().into_bound_py_any(py)?;
    REPAIR.make(py, &[code, path(py, &repair.path.to_json())?, member(py, &repair.was)?])
}

fn error<'py>(py: Python<'py>, json: &Value) -> PyResult<Bound<'py, PyAny>> {
    let text = |key: &str| member(py, &json[key]);
    let path = path(py, &json["path"])?;
    ERROR.make(
        py,
        &[text("code")?, path, text("expected")?, text("actual")?, text("problem")?, text("message")?],
    )
}

/// The `Accepted` of a value that needed no repair, and in which nothing is sensitive.
#[inline]
pub(crate) fn unrepaired(value: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    Ok(Bound::new(value.py(), Accepted::new(value.unbind(), None, None))?.into_any())
}

/// `result` with `original` in the place of its value, if that value is an exact copy of `original`.
pub(crate) fn with_original<'py>(
    result: Bound<'py, PyAny>,
    original: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = result.py();
    let Ok(copied) = result.cast::<Accepted>().map(Bound::get) else { return Ok(result) };
    if !is_exact_copy(copied.value.bind(py), original, MAX_DEPTH) {
        return Ok(result);
    }
    let accepted = Accepted {
        value: original.clone().unbind(),
        repairs: copied.repairs.as_ref().map(|it| it.clone_ref(py)),
        notice: copied.notice.clone(),
        masked: Mutex::new(copied.masked.lock().unwrap_or_else(PoisonError::into_inner).clone()),
    };
    Ok(Bound::new(py, accepted)?.into_any())
}

/// Whether both are the same plain JSON data, in every type and in the order of keys. It runs no Python code.
fn is_exact_copy(copy: &Bound<'_, PyAny>, original: &Bound<'_, PyAny>, depth: usize) -> bool {
    let same = |copy, original| depth > 0 && is_exact_copy(&copy, &original, depth - 1);
    if copy.get_type_ptr() != original.get_type_ptr() {
        false
    } else if let (Ok(copy), Ok(original)) = (copy.cast_exact::<PyDict>(), original.cast::<PyDict>()) {
        copy.len() == original.len()
            && copy.iter().zip(original).all(|(new, old)| same(new.0, old.0) && same(new.1, old.1))
    } else if let (Ok(copy), Ok(original)) = (copy.cast_exact::<PyList>(), original.cast::<PyList>()) {
        copy.len() == original.len() && copy.iter().zip(original).all(|(new, old)| same(new, old))
    } else if let (Ok(copy), Ok(original)) = (copy.cast_exact::<PyFloat>(), original.cast::<PyFloat>()) {
        copy.value().to_bits() == original.value().to_bits()
    } else if copy.is_exact_instance_of::<PyString>() || copy.is_exact_instance_of::<PyInt>() {
        copy.eq(original).unwrap_or(false)
    } else {
        copy.is(original)
    }
}

#[inline]
pub(crate) fn accepted<'py>(
    value: Bound<'py, PyAny>,
    from: &callpact::Accepted<'_>,
    schema: &callpact::Schema,
) -> PyResult<Bound<'py, PyAny>> {
    let py = value.py();
    let mut accepted = Accepted::new(value.unbind(), None, None);
    if from.has_repairs() {
        let events = from.repairs().iter().map(|it| (it.code.as_str(), &it.path));
        log(py, (DEBUG, "repaired"), Some(schema), events)?;
        accepted.repairs = Some(tuple_of(py, from.repairs(), |it| repair(py, it))?.unbind());
        accepted.notice = from.notice();
    }
    let result = Bound::new(py, accepted)?.into_any();
    match schema.mask() {
        Some(mask) => conceal(result, mask, None, &from.to_json()),
        None => Ok(result),
    }
}

/// `result`, whose `repr` and `str` now show only what `mask` leaves of `outcome`, which is its JSON.
pub(crate) fn conceal<'py>(
    result: Bound<'py, PyAny>,
    mask: &Mask,
    version: Option<u32>,
    outcome: &Value,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, shown) = (result.py(), mask.outcome_json(outcome, version));
    if let Ok(accepted) = result.cast::<Accepted>() {
        let value = report(py, &shown["value"])?.repr()?.to_string();
        *accepted.get().masked.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
    }
    py.import(RESULTS)?.call_method1("conceal", (&result, report(py, &shown)?))?;
    Ok(result)
}

/// The `Refused` for `errors`, whose other members are those of `json`.
pub(crate) fn refused_as<'py>(
    py: Python<'py>,
    json: &Value,
    errors: &[Error],
    schema: Option<&callpact::Schema>,
) -> PyResult<Bound<'py, PyAny>> {
    log(py, (INFO, "refused"), schema, errors.iter().map(|it| (it.code.as_str(), &it.path)))?;
    let errors = tuple_of(py, json["errors"].as_array().unwrap_or_default(), |it| error(py, it))?;
    let of = |key: &str| member(py, &json[key]);
    let result = if json.get("reason").is_some() {
        CONTRACT_REFUSED
            .make(py, &[errors, of("feedback")?, of("code")?, of("version")?, of("step")?, of("reason")?])?
    } else {
        REFUSED.make(py, &[errors, of("feedback")?])?
    };
    match schema.and_then(callpact::Schema::mask) {
        Some(mask) => conceal(result, mask, None, json),
        None => Ok(result),
    }
}

pub(crate) fn refused<'py>(
    py: Python<'py>,
    refusal: &Refusal,
    schema: Option<&callpact::Schema>,
) -> PyResult<Bound<'py, PyAny>> {
    refused_as(py, &refusal.to_json(), refusal.errors(), schema)
}

/// The `RefusedError` for `refusal`.
pub(crate) fn raised(py: Python<'_>, refusal: &Refusal, schema: Option<&callpact::Schema>) -> PyErr {
    refused(py, refusal, schema).map_or_else(|error| error, |it| exception(py, "RefusedError", (it,)))
}

/// The result for a Python value that could not be read. One past a limit is an exception.
pub(crate) fn unread<'py>(
    py: Python<'py>,
    error: Error,
    schema: Option<&callpact::Schema>,
) -> PyResult<Bound<'py, PyAny>> {
    match error.code {
        Code::Limit => Err(raised(py, &error.into(), schema)),
        _ => refused(py, &error.into(), schema),
    }
}

/// What a model's own validators found, if `error` is a `ModelError`. Anything else is raised.
fn faults(py: Python<'_>, error: PyErr) -> PyResult<Vec<Value>> {
    if !error.is_instance(py, &py.import("callpact._errors")?.getattr("ModelError")?) {
        return Err(error);
    }
    let faults = input::argument(&error.value(py).getattr("faults")?)?;
    Ok(faults.as_array().unwrap_or_default().to_vec())
}

/// [`faults`] for the core.
pub(crate) fn complaints(py: Python<'_>, error: PyErr) -> PyResult<Vec<Complaint>> {
    // The core would otherwise show the whole value for a fault that has no `input`.
    let read = |fault| {
        let mut complaint = callpact_host::faults::complaint(fault);
        complaint.wording.actual.get_or_insert_default();
        complaint
    };
    Ok(faults(py, error)?.iter().map(read).collect())
}

/// [`faults`] as a refusal of at most `most` errors.
pub(crate) fn model_refusal(py: Python<'_>, error: PyErr, most: usize) -> PyResult<Refusal> {
    let mut faults = faults(py, error)?;
    faults.truncate(most.max(1));
    callpact_host::faults::refusal(&faults).ok_or_else(|| misuse("a refusal needs a fault"))
}
