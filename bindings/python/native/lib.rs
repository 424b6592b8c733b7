//! The native module of the Python package. It is private to `../src/callpact`, whose `_native.pyi` declares it.

mod build;
mod cache;
mod callback;
mod checked;
mod command;
mod contract;
mod dataclass;
mod diff;
mod direct;
mod exchange;
mod fault;
mod guard;
mod input;
mod interned;
mod ledger;
mod options;
mod outcome;
mod output;
mod partial;
mod reply;
mod schema;
mod shortcuts;
mod testing;
mod token_text;
mod tokens;
mod toolset;
mod wire;

use pyo3::prelude::*;

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<contract::Contract>()?;
    module.add_class::<direct::Direct>()?;
    module.add_class::<exchange::Exchange>()?;
    module.add_class::<exchange::Relay>()?;
    module.add_class::<exchange::Route>()?;
    module.add_class::<ledger::Ledger>()?;
    module.add_class::<ledger::Recorder>()?;
    module.add_class::<ledger::Records>()?;
    module.add_class::<outcome::Accepted>()?;
    module.add_class::<reply::Reply>()?;
    module.add_class::<schema::Schema>()?;
    module.add_class::<toolset::ReplyStream>()?;
    module.add_class::<toolset::Toolset>()?;
    module.add_class::<wire::TextStream>()?;
    module.add_class::<wire::Wire>()?;
    module.add_function(wrap_pyfunction!(build::define, module)?)?;
    module.add_function(wrap_pyfunction!(build::import_json_schema, module)?)?;
    module.add_function(wrap_pyfunction!(build::read_document, module)?)?;
    module.add_function(wrap_pyfunction!(build::schema_in, module)?)?;
    module.add_function(wrap_pyfunction!(build::with_converters, module)?)?;
    module.add_function(wrap_pyfunction!(build::with_defaults, module)?)?;
    module.add_function(wrap_pyfunction!(cache::remembered, module)?)?;
    module.add_function(wrap_pyfunction!(cache::resolve, module)?)?;
    module.add_function(wrap_pyfunction!(shortcuts::parse, module)?)?;
    module.add_function(wrap_pyfunction!(shortcuts::parse_value, module)?)?;
    module.add_function(wrap_pyfunction!(shortcuts::validate, module)?)?;
    module.add_function(wrap_pyfunction!(shortcuts::validate_json, module)?)?;
    module.add_function(wrap_pyfunction!(token_text::plain_json, module)?)?;
    module.add_function(wrap_pyfunction!(diff::diff, module)?)?;
    module.add_function(wrap_pyfunction!(testing::check, module)?)?;
    module.add_function(wrap_pyfunction!(testing::check_wire, module)?)?;
    module.add_function(wrap_pyfunction!(testing::replay, module)?)?;
    module.add_function(wrap_pyfunction!(testing::samples, module)?)?;
    module.add_function(wrap_pyfunction!(diff::diff_tools, module)?)?;
    module.add_function(wrap_pyfunction!(diff::snapshot, module)?)?;
    module.add_function(wrap_pyfunction!(command::run_command, module)?)
}
