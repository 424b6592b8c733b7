//! Calling Python from the core, and running the core without the GIL.

use std::cell::RefCell;
use std::sync::Arc;

use callpact::schema::{Complaint, Host, HostAnswer};
use callpact::{Error, Path, Value};
use callpact_host::converters;
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::marker::Ungil;
use pyo3::prelude::*;
use pyo3::types::PyBool;

use crate::direct::Direct;
use crate::outcome::complaints;
use crate::{input, output};

/// Below this size, giving up the GIL and waiting to get it back costs more than the work.
pub(crate) const LONG_TEXT: usize = 32 << 10;

thread_local! {
    /// What a callback raised, until the core has returned.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs `work` without the GIL, and raises what a callback raised meanwhile.
pub(crate) fn released<T: Ungil>(py: Python<'_>, work: impl Ungil + FnOnce() -> T) -> PyResult<T> {
    raising(py.detach(work))
}

/// [`released`] where the text that `work` reads is long.
#[inline]
pub(crate) fn released_for<T: Ungil>(
    py: Python<'_>,
    text: &[u8],
    work: impl Ungil + FnOnce() -> T,
) -> PyResult<T> {
    if text.len() < LONG_TEXT { raising(work()) } else { released(py, work) }
}

/// [`released`] for work that records a callback's failure. Only the likes of Ctrl-C are raised.
pub(crate) fn recorded<T: Ungil>(py: Python<'_>, work: impl Ungil + FnOnce() -> T) -> PyResult<T> {
    forgiving(py, py.detach(work))
}

/// `done`, unless a callback raised the likes of Ctrl-C meanwhile.
pub(crate) fn forgiving<T>(py: Python<'_>, done: T) -> PyResult<T> {
    RAISED.take().filter(|error| !error.is_instance_of::<PyException>(py)).map_or(Ok(done), Err)
}

/// `done`, unless a callback raised while it was worked out.
#[inline]
pub(crate) fn raising<T>(done: T) -> PyResult<T> {
    RAISED.take().map_or(Ok(done), Err)
}

/// Runs Python code for the core, which learns of an exception only as text.
pub(crate) fn attempt<T>(run: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, String> {
    Python::attach(|py| {
        let is_ordinary = |error: &PyErr| error.is_instance_of::<PyException>(py);
        // The code may use callpact itself, which must not see an earlier exception.
        let earlier = RAISED.take();
        let result = match &earlier {
            Some(error) if !is_ordinary(error) => Err(error.clone_ref(py)),
            _ => run(py),
        };
        let (result, raised) = match result {
            Ok(output) => (Ok(output), earlier),
            Err(error) => (Err(error.to_string()), earlier.filter(|_| is_ordinary(&error)).or(Some(error))),
        };
        RAISED.set(raised);
        result
    })
}

/// What a function gave, unless its body has yet to run: such an object is true whatever that would say.
fn settled<'a, 'py>(output: &'a Bound<'py, PyAny>) -> PyResult<&'a Bound<'py, PyAny>> {
    if output.is_exact_instance_of::<PyBool>() {
        return Ok(output);
    }
    for mark in ["__await__", "__anext__", "gi_frame"] {
        if output.hasattr(mark)? {
            // Else a coroutine also warns that it was never awaited.
            _ = output.call_method0("close");
            return Err(PyTypeError::new_err(
                "a function gave an awaitable or a generator, which callpact cannot run; use a plain `def`",
            ));
        }
    }
    Ok(output)
}

/// What a function gave, as JSON.
pub(crate) fn returned(output: &Bound<'_, PyAny>) -> PyResult<Value> {
    let not_json = |error| crate::fault::misuse(format!("a function's result is not JSON data: {error}"));
    input::value(settled(output)?, input::widest()).map_err(not_json)
}

/// What a function in a schema does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallbackRole {
    /// It says whether a value is valid.
    Narrow,
    /// It gives the output.
    Morph,
    /// It gives a default.
    Factory,
    /// It says where a model's own validator finds fault with a value as it was sent.
    Converter,
}

#[derive(Debug)]
struct Callback {
    function: Py<PyAny>,
    role: CallbackRole,
}

pub(crate) fn callback(function: &Bound<'_, PyAny>, role: CallbackRole) -> Arc<dyn Host> {
    Arc::new(Callback { function: function.clone().unbind(), role })
}

impl Callback {
    fn run(&self, py: Python<'_>, value: &Value) -> PyResult<HostAnswer<Value>> {
        let function = self.function.bind(py);
        let output = match self.role {
            CallbackRole::Factory => function.call0()?,
            _ => match argument(py, &value.to_string())? {
                Ok(value) => function.call1((value,))?,
                Err(complaint) => return Ok(HostAnswer::Abort(complaint)),
            },
        };
        Ok(match self.role {
            CallbackRole::Converter => converters::reply(&returned(&output)?),
            CallbackRole::Morph | CallbackRole::Factory => HostAnswer::Convert(returned(&output)?),
            CallbackRole::Narrow if !settled(&output)?.is_truthy()? => {
                let name = function.getattr("__name__").map_or("a predicate".into(), |it| it.to_string());
                HostAnswer::Reject(vec![Complaint::must_be(&format!("valid according to {name}"))])
            }
            CallbackRole::Narrow => HostAnswer::Pass,
        })
    }
}

impl Host for Callback {
    fn converts(&self) -> bool {
        matches!(self.role, CallbackRole::Morph | CallbackRole::Factory)
    }

    fn call(&self, value: &Value, _path: &Path) -> HostAnswer<Value> {
        replying(|py| self.run(py, value))
    }
}

/// The Python value of `json`, or the complaint about a number that Python cannot hold.
fn argument<'py>(py: Python<'py>, json: &str) -> PyResult<Result<Bound<'py, PyAny>, Complaint>> {
    match output::from_text(py, json, None) {
        Ok(value) => Ok(Ok(value)),
        Err(why) => Ok(Err(complaint_about(why.into_error()?))),
    }
}

fn complaint_about(error: Error) -> Complaint {
    Complaint { path: error.path, ..Complaint::must_be(&error.expected) }
}

/// Runs a contract's step or rule. A number that Python cannot hold fails it, and raises nothing.
pub(crate) fn call_with(function: &Py<PyAny>, value: &Value) -> Result<Value, String> {
    attempt(|py| match output::from_text(py, &value.to_string(), None) {
        Ok(value) => returned(&function.bind(py).call1((value,))?).map(Ok),
        Err(why) => Ok(Err(why.into_error()?.to_string())),
    })?
}

fn replying(run: impl FnOnce(Python<'_>) -> PyResult<HostAnswer<Value>>) -> HostAnswer<Value> {
    attempt(run).unwrap_or_else(|why| {
        let mut complaint = Complaint::must_be("a value on which the callback does not raise");
        complaint.wording.actual = Some(why.into());
        HostAnswer::Abort(complaint)
    })
}

/// Runs `Model.check` for a contract, which keeps JSON. `direct` is given only for a model that changes no value.
pub(crate) fn check_stored(model: &Py<PyAny>, direct: Option<&Direct>, value: &Value) -> HostAnswer<Value> {
    replying(|py| {
        let json = value.to_string();
        match direct.and_then(|direct| direct.instance(py, &json, false)) {
            Some(Ok(_)) => return Ok(HostAnswer::Pass),
            Some(Err(error)) if !error.is_instance_of::<PyException>(py) => return Err(error),
            _ => {}
        }
        let value = match argument(py, &json)? {
            Ok(value) => value,
            Err(complaint) => return Ok(HostAnswer::Abort(complaint)),
        };
        Ok(match model.bind(py).call_method1("check", (&value, json)) {
            Ok(output) if output.is(&value) => HostAnswer::Pass,
            Ok(output) => match input::value(&output, input::widest()) {
                Ok(output) => HostAnswer::Convert(output),
                // What a validator makes depends on the input, so this is no mistake of the program.
                Err(error) => HostAnswer::Abort(complaint_about(*error)),
            },
            Err(error) => HostAnswer::Reject(complaints(py, error)?),
        })
    })
}
