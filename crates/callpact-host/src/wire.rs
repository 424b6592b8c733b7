//! Wire forms, as the providers' SDKs take them.

use callpact::Value;
use callpact::guard::Guard;
use callpact::wire::{Api, Wire};

use crate::{HostError, Options, Result};

/// The `target`, the `tools` and the `request` of a guard, for the `api` that the options name.
pub fn tools(guard: &Guard, options: &Options) -> Result<Value> {
    let wire = guard.wire().ok_or_else(|| HostError::value("a toolset needs a `target` to be sent"))?;
    Ok(wire.to_json(options.api(wire.target())?))
}

/// The arguments of an SDK's request that ask for structured output in this form.
///
/// They are members of the HTTP request, except for Gemini. Its SDKs take the content of `generationConfig`
/// in their `config`, and the one for JavaScript ignores any other key there.
pub fn output_format(wire: &Wire, name: &str, options: &Options) -> Result<Value> {
    let api = options.read_all(|it| it.api(wire.target()))?;
    let members = wire.output_format(api, name);
    Ok(if api == Api::Gemini { members["generationConfig"].clone() } else { members })
}
