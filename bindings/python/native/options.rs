//! Keyword arguments, which `callpact_host` reads as JSON.

use std::fmt::Display;
use std::str::FromStr;

use callpact::{ParseOptions, Value};
use callpact_host::{Language, Options};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::fault::{misuse, raise};
use crate::input;

pub(crate) type Keywords<'a, 'py> = Option<&'a Bound<'py, PyDict>>;

pub(crate) fn named<T: FromStr<Err: Display>>(option: &str, name: &str) -> PyResult<T> {
    name.parse().map_err(|error| misuse(format!("`{option}`: {error}")))
}

pub(crate) fn json(source: &Bound<'_, PyAny>) -> PyResult<Value> {
    input::value(source, input::widest())
        .map_err(|error| PyTypeError::new_err(format!("an option is not JSON data: {error}")))
}

pub(crate) fn of(json: Value) -> Options {
    Options::new(json, Language::Python)
}

pub(crate) fn given(keywords: Keywords<'_, '_>) -> PyResult<Options> {
    Ok(of(keywords.filter(|it| !it.is_empty()).map(|it| json(it)).transpose()?.unwrap_or_default()))
}

/// What `read` makes of `keywords`. One that it does not ask for is an error.
pub(crate) fn read<T>(
    keywords: Keywords<'_, '_>,
    read: impl FnOnce(&Options) -> callpact_host::Result<T>,
) -> PyResult<T> {
    given(keywords)?.read_all(read).map_err(raise)
}

#[inline]
pub(crate) fn parse(keywords: Keywords<'_, '_>) -> PyResult<ParseOptions> {
    match keywords.filter(|it| !it.is_empty()) {
        None => Ok(ParseOptions::default()),
        keywords => read(keywords, Options::parse),
    }
}
