//! Keyword arguments that several functions share.

use std::fmt::Display;
use std::str::FromStr;

use callpact::ParseOptions;
use callpact::json_schema::Import;
use callpact::wire::{Api, Target};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::fault::misuse;
use crate::input;

pub(crate) type Keywords<'a, 'py> = Option<&'a Bound<'py, PyDict>>;

pub(crate) fn named<T: FromStr<Err: Display>>(option: &str, name: &str) -> PyResult<T> {
    name.parse().map_err(|error| misuse(format!("`{option}`: {error}")))
}

/// Gives `take` each keyword that is not `None`. One that it does not know is an error.
pub(crate) fn each<'py>(
    keywords: Keywords<'_, 'py>,
    mut take: impl FnMut(&str, &Bound<'py, PyAny>) -> PyResult<bool>,
) -> PyResult<()> {
    for (key, value) in keywords.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        let key = key.extract::<&str>()?;
        if !take(key, &value)? {
            return Err(PyTypeError::new_err(format!("unexpected keyword argument '{key}'")));
        }
    }
    Ok(())
}

#[inline]
pub(crate) fn parse(keywords: Keywords<'_, '_>) -> PyResult<ParseOptions> {
    let mut options = ParseOptions::default();
    each(keywords, |key, value| {
        match key {
            "unknown" => options.unknown = named(key, value.extract()?)?,
            "destructive" => options.destructive = value.extract()?,
            "defaults" => options.defaults = value.extract()?,
            "stop" => options.stop = Some(value.extract()?),
            "tool" => options.tool = Some(value.extract()?),
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    Ok(options)
}

pub(crate) fn import(draft: Option<&str>, formats: bool, documents: Keywords<'_, '_>) -> PyResult<Import> {
    let mut import = Import::new().draft(draft.map(|it| named("draft", it)).transpose()?).formats(formats);
    for (uri, document) in documents.into_iter().flatten() {
        import = import.document(uri.extract::<&str>()?, input::document(&document, None)?);
    }
    Ok(import)
}

/// The request shape that `name` asks for, or else the target's usual one.
pub(crate) fn api(target: Target, name: Option<&str>) -> PyResult<Api> {
    let api = name.map_or(Ok(target.api()), |name| named("api", name))?;
    if !target.apis().contains(&api) {
        let apis = callpact::check::list(target.apis().iter().map(|api| api.as_str()));
        return Err(misuse(format!("the target {target} goes with the API {apis}, not {api}")));
    }
    Ok(api)
}
