//! Keyword arguments, which `callpact_host` reads as JSON.

use std::fmt::Display;
use std::str::FromStr;

use callpact::reply::ReadOptions;
use callpact::{ParseOptions, Value};
use callpact_host::{Language, Options};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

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

/// How a model's output is read.
#[inline]
pub(crate) fn parse(keywords: Keywords<'_, '_>) -> PyResult<ParseOptions> {
    let mut options = ParseOptions::default();
    let mut given = keywords.into_iter().flatten();
    let is_set = given.all(|(key, value)| {
        let key = key.cast::<PyString>().ok().and_then(|key| key.to_str().ok());
        key.and_then(|key| set_plain(&mut options, key, &value)).is_some()
    });
    if is_set { Ok(options) } else { read(keywords, Options::parse) }
}

/// [`parse`] for a function that has a parameter for each option.
#[inline]
pub(crate) fn parse_spelt_out(keywords: [(&str, Option<&Bound<'_, PyAny>>); 8]) -> PyResult<ParseOptions> {
    let mut options = ParseOptions::default();
    let given = || keywords.iter().filter_map(|&(key, value)| Some((key, value?)));
    if given().all(|(key, value)| set_plain(&mut options, key, value).is_some()) {
        return Ok(options);
    }
    let members = given().map(|(key, value)| Ok((key, json(value)?))).collect::<PyResult<_>>()?;
    of(Value::Object(members)).read_all(Options::parse).map_err(raise)
}

/// How a provider's reply is read.
pub(crate) fn reply(keywords: &Bound<'_, PyDict>) -> PyResult<ReadOptions> {
    if keywords.is_empty() { Ok(ReadOptions::default()) } else { read(Some(keywords), Options::reply) }
}

/// Sets an option that is a string or a flag, with no JSON between. It gives `None` for any other option and for any
/// mistake, which [`Options::parse`] then reads or words.
fn set_plain(options: &mut ParseOptions, key: &str, value: &Bound<'_, PyAny>) -> Option<()> {
    let text = || value.cast::<PyString>().ok()?.to_str().ok();
    let flag = || Some(value.cast::<PyBool>().ok()?.is_true());
    match key {
        "stop" => options.stop = Some(text()?.into()),
        "tool" => options.tool = Some(text()?.into()),
        "unknown" => options.unknown = text()?.parse().ok()?,
        "destructive" => options.destructive = flag()?,
        "read_only" => options.read_only = flag()?,
        "not_destructive" => options.not_destructive = flag()?,
        "defaults" => options.defaults = flag()?,
        _ => return None,
    }
    Some(())
}
