//! Options, which JavaScript passes as JSON.

use callpact::json::MAX_DEPTH;
use callpact::{ParseOptions, Value};
use callpact_host::js::numbers::BigNumbers;
use callpact_host::{Language, Options};
use callpact_operation::operation;

use crate::fault::{Result, misuse};
use crate::held::Held;
use crate::text::Json;

/// The value of an argument that is JSON text.
pub(crate) fn read_json(bytes: &[u8]) -> Result<Value> {
    let value = callpact::json::utf8(bytes).and_then(|text| Value::read(text, MAX_DEPTH));
    value.map_err(|error| misuse(format!("an argument is not JSON data: {}", error.kind)))
}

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

/// The options of `parse`, which JavaScript keeps so that they are read once.
pub(crate) type HeldOptions = Held<ParseOptions>;

/// About the bytes of options that are held.
pub(crate) const OPTIONS_WEIGHT: usize = 256;

/// What stands for no options.
pub(crate) static NO_OPTIONS: ParseOptions = ParseOptions::DEFAULT;

/// The options of `parse`, whether they let a value pass that fits its schema, and whether they fill JSON Schema's
/// defaults.
pub(crate) type OptionsParts = (HeldOptions, bool, bool);

pub(crate) fn options_parts(options: ParseOptions) -> OptionsParts {
    let (passes_fitting, stated_defaults) = (options.check_own_stop().is_ok(), options.defaults);
    (Held::weighing(options, OPTIONS_WEIGHT), passes_fitting, stated_defaults)
}

#[operation]
pub fn parse_options(options: Option<Json>) -> Result<OptionsParts> {
    Ok(options_parts(for_parse(&optional(options))?.0))
}

/// The keys of the options of `parse`, for where TypeScript takes them among options of its own.
#[operation]
pub fn parse_option_keys() -> Result<Vec<String>> {
    let none = optional(None);
    for_parse(&none)?;
    Ok(none.keys_asked())
}
