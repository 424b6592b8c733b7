//! Writing JSON Schema.

use std::sync::Arc;

use callpact::json_schema::Export;
use callpact::schema::Host;
use callpact::{Schema, Value, object};

use crate::js::callback::Callback;
use crate::js::session::{Bridge, Session, request};
use crate::js::{sides, tape};
use crate::{Options, Result};

/// What a function gives, as far as JSON Schema can say it.
fn result_of(host: &dyn Host) -> Option<Value> {
    let text = |format: &str| object! { "type" => "string", "format" => format };
    match Callback::of(host)?.key.as_str()? {
        "parse.bigint" => Some(object! { "type" => "integer" }),
        "string.url.parse" | "parse.url" => Some(text("uri")),
        word if word == "parse.date" || word.starts_with("string.date.") => Some(text("date-time")),
        _ => None,
    }
}

/// The tape of a schema's JSON Schema. With the option `fallback`, JavaScript is asked about each part that
/// JSON Schema cannot say.
pub fn to_json_schema(schema: &Schema, options: &Options, bridge: &dyn Bridge) -> Result<String> {
    let asks = options.is_set("fallback")?;
    let fallback = move |host: &dyn Host, base: &Value| {
        let base = result_of(host).unwrap_or_else(|| base.clone());
        let instead = asks.then(|| request(vec!["fallback".into(), base.clone()])).flatten();
        Some(instead.filter(|it| !it.is_null()).unwrap_or(base))
    };
    let export = Export { fallback: Some(Arc::new(fallback)), ..options.read_all(Options::export)? };
    Ok(tape::report(Session::new(bridge).run(|| sides::exportable(schema).to_json_schema(&export))?))
}
