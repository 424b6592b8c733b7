//! Writing JSON Schema.

use std::sync::Arc;

use callpact::json_schema::{Cycles, Export, Io, Reused};
use callpact::schema::Host;
use callpact::{Value, object};
use napi_derive::napi;

use crate::fault::{Result, bad_schema};
use crate::host::Callback;
use crate::options::Options;
use crate::session::{Bridge, Session, request};
use crate::text::Json;
use crate::{Handle, sides, tape};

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

#[napi(catch_unwind)]
pub fn to_json_schema(schema: &Handle, options: Option<Json>, bridge: Bridge) -> Result<String> {
    let options = Options::from(options);
    let asks = options.is_set("fallback")?;
    let fallback = move |host: &dyn Host, base: &Value| {
        let base = result_of(host).unwrap_or_else(|| base.clone());
        let instead = asks.then(|| request(vec!["fallback".into(), base.clone()])).flatten();
        Some(instead.filter(|it| !it.is_null()).unwrap_or(base))
    };
    let export = Export {
        target: options.named("target")?,
        io: options.choice("io", &[("input", Io::Input), ("output", Io::Output)])?,
        reused: options.choice(
            "reused",
            &[("named", Reused::Named), ("inline", Reused::Inline), ("ref", Reused::Ref)],
        )?,
        cycles: options.choice("cycles", &[("ref", Cycles::Ref), ("throw", Cycles::Throw)])?,
        fallback: Some(Arc::new(fallback)),
    };
    let json = Session::new(&bridge).run(|| sides::exportable(schema).to_json_schema(&export));
    json.map(tape::report).map_err(bad_schema)
}
