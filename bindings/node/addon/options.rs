//! Options, which JavaScript passes as JSON.

use callpact::{ParseOptions, Value};
use callpact_host::js::numbers::BigNumbers;
use callpact_host::{Language, Options};
use napi_derive::napi;

use crate::fault::Result;
use crate::text::Json;

pub(crate) fn options(json: Value) -> Options {
    Options::new(json, Language::JavaScript)
}

pub(crate) fn optional(json: Option<Json>) -> Options {
    options(json.map_or(Value::Null, |Json(value)| value))
}

/// The options of `parse`. Any key that has not been read by now is refused.
pub(crate) fn for_parse(options: &Options) -> Result<(ParseOptions, BigNumbers)> {
    Ok(options.read_all(|it| Ok((it.parse()?, BigNumbers::from_option(it.is_set("bigint")?))))?)
}

/// The keys of the options of `parse`, for where TypeScript takes them among options of its own.
#[napi(catch_unwind)]
pub fn parse_option_keys() -> Result<Vec<String>> {
    let none = optional(None);
    for_parse(&none)?;
    Ok(none.keys_asked())
}
