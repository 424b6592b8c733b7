//! The `callpact` command, which `_command` lets load the program's own code.

use std::ffi::OsString;

use callpact::guard::Policy;
use callpact::{Value, object};
use callpact_cli::code::{CodeLanguage, Exported, OwnSchema, OwnTerms, Package, Reference};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::callback::check_stored;
use crate::contract::Contract;
use crate::schema::Schema;
use crate::{input, options};

/// Runs the command, and gives its exit status. `program` is the script that starts it.
///
/// `load(module, is_file, name)` gives the description of an `Exported`, its terms, and the options of its guard.
#[pyfunction]
pub(crate) fn run_command(
    py: Python<'_>,
    arguments: Vec<OsString>,
    program: Option<String>,
    load: Py<PyAny>,
) -> u8 {
    let load = move |reference: &Reference<'_>| {
        Python::attach(|py| exported(load.bind(py), reference))
            .unwrap_or_else(|error| Exported::from(object! { "error" => error.to_string() }))
    };
    let package = Package { language: CodeLanguage::Python, program, script: None, load: Box::new(load) };
    py.detach(|| callpact_cli::run_in(package, arguments))
}

fn exported(load: &Bound<'_, PyAny>, reference: &Reference<'_>) -> PyResult<Exported> {
    let (description, terms, policy): (Bound<'_, PyAny>, Vec<Bound<'_, PyAny>>, Bound<'_, PyDict>) =
        load.call1((reference.module, reference.is_file, reference.name))?.extract()?;
    Ok(Exported {
        description: input::document(&description, None)?,
        terms: terms.iter().map(own_terms).collect::<PyResult<_>>()?,
        policy: options::read(Some(&policy), |it| it.policy(Policy::default()))?,
    })
}

fn own_terms(terms: &Bound<'_, PyAny>) -> PyResult<OwnTerms> {
    if let Ok(contract) = terms.cast::<Contract>() {
        return Ok(OwnTerms::Contract(contract.get().core.clone()));
    }
    let shown = terms.cast::<Schema>()?.get().core.clone();
    let model = terms.getattr("_model")?;
    if model.is_none() {
        return Ok(OwnTerms::Schema(OwnSchema::new(shown.clone(), shown)));
    }
    let compared = model.call_method0("compared")?.cast::<Schema>()?.get().core.clone();
    let model = model.unbind();
    let check = move |value: &Value| check_stored(&model, None, value);
    Ok(OwnTerms::Schema(OwnSchema::new(shown, compared).checked_by(check)))
}
