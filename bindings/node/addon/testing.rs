//! What `callpact/testing` runs. `callpact_host` says what each function does.

use std::path::Path;
use std::sync::Arc;

use callpact::Value;
use callpact_contract::contract::Contract;
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::tape;
use callpact_host::testing;
use callpact_host::wire_checks::Forms;
use napi_derive::napi;

use crate::Handle;
use crate::fault::{Result, misuse};
use crate::guard::Tools;
use crate::held::Held;
use crate::operations::contracts::ContractCode;
use crate::options::optional;
use crate::server::Server;
use crate::text::Json;

#[napi(catch_unwind)]
pub fn testing_check(contracts: Vec<&Held<Contract>>, options: Option<Json>) -> Result<String> {
    let contracts: Vec<_> = contracts.into_iter().map(|it| Contract::clone(it)).collect();
    Ok(tape::report(testing::check(&contracts, &optional(options))?))
}

#[napi(catch_unwind)]
pub fn testing_replay(
    contract: &Held<Contract>,
    fixtures: String,
    options: Option<Json>,
    server: &Held<Arc<Server>>,
    business: Option<u32>,
) -> Result<String> {
    let options = optional(options);
    // No number is refused here, since a refusal before and after would compare as the same outcome.
    let big = if options.is_set("bigint")? { BigNumbers::Exact } else { BigNumbers::Report };
    let mut run = business.map(|number| {
        let code = ContractCode { server: Arc::clone(server), number };
        move |value: &Value, version: u32| code.call(&version.into(), value, big)
    });
    Ok(tape::report(testing::replay(
        contract,
        Path::new(&fixtures),
        &options,
        run.as_mut().map(|it| it as _),
    )?))
}

#[napi(catch_unwind)]
pub fn testing_samples(schema: &Handle) -> String {
    tape::report(callpact_analysis::sample::samples(schema).into())
}

/// The forms of `tools`, of a `schema` that may have been `written` as JSON Schema, or of a `written` list of tools.
#[napi(catch_unwind)]
pub fn testing_forms(
    tools: Option<&Tools>,
    schema: Option<&Handle>,
    written: Option<Json>,
    options: Option<Json>,
) -> Result<Held<Forms>> {
    let (target, written) = (optional(options).target()?, written.map(|Json(value)| value));
    Ok(Held::new(match (tools, schema, target) {
        (Some(tools), _, None) => Forms::of_guard(tools.tools())?,
        (Some(_), _, Some(_)) => return Err(misuse("a toolset has its own `target`")),
        (None, _, None) => return Err(misuse("a target is required")),
        (None, Some(schema), Some(target)) => Forms::of_schema(schema, written, target),
        (None, None, Some(target)) => Forms::of_list(&written.unwrap_or_default(), target)?,
    }))
}

#[napi(catch_unwind)]
pub fn testing_verify(forms: &Held<Forms>) -> Result<String> {
    Ok(tape::report(forms.verify()?))
}

#[napi(catch_unwind)]
pub fn testing_stats(forms: &Held<Forms>) -> Result<String> {
    Ok(tape::report(forms.stats()?))
}
