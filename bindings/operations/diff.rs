//! Comparing schemas and lists of tools.

use std::sync::Arc;

use callpact::Value;
use callpact_host::diff::Age;
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::tape;
use callpact_operation::operation;

use crate::Handle;
use crate::fault::Result;
use crate::held::Held;
use crate::options::optional;
use crate::server::Server;
use crate::text::Json;

/// The function that is `served` gets `[isNew, tape]`, and says whether that schema takes the value.
#[operation]
pub fn diff(
    old: &Handle,
    new: &Handle,
    options: Option<Json>,
    server: &Held<Arc<Server>>,
    served: u32,
) -> Result<String> {
    let takes = |age, value: &Value| {
        let value = tape::of_value(value.clone(), BigNumbers::Refuse).ok()?;
        server.call(served, format_args!("[{},{value}]", age == Age::New))?["value"].as_bool()
    };
    Ok(tape::report(callpact_host::diff::schemas(old, new, optional(options), takes)?))
}

#[operation]
pub fn diff_tools(old: Json, new: Json, options: Option<Json>) -> Result<String> {
    Ok(tape::report(callpact_host::diff::tools(&old.0, &new.0, optional(options))?))
}

#[operation]
pub fn snapshot(list: Json) -> Result<String> {
    Ok(callpact_host::diff::snapshot(&list.0)?)
}
