//! Reading a response that is not a stream.

use super::Response;
use crate::check::{Code, Error, quoted};
use crate::exchange::apis;
use crate::exchange::tries::{ProvisionalTry, misshapen};
use crate::exchange::values::{Members, lossy_json};
use crate::json::{Path, Span};
use crate::reply::{CLOSED_KEYS, ReadOptions, Toolset};
use crate::wire::Api;

/// The fault that the upstream gave no response, or one with an error's status.
pub(super) fn upstream_error(response: &Response, has_secrets: bool) -> Error {
    let body = lossy_json(&response.body);
    let error = if body.as_array().is_some() { &body[0]["error"] } else { &body["error"] };
    let words = error["message"].as_str().or(error.as_str()).unwrap_or(body["message"].text());
    let actual = match response.status {
        // An error about a key may quote it, and one about a further request may quote the refused call.
        Some(status) if words.is_empty() || has_secrets || matches!(status, 401 | 403) => {
            format!("the status {status}")
        }
        Some(status) => format!("the status {status}: {}", quoted(words)),
        None => "no response".into(),
    };
    Error::new(Code::Response, Path::root(), "a reply", actual)
}

/// Adds each choice of a whole `response` to `examined`.
pub(super) fn examine_whole(
    api: Api,
    tools: &Toolset,
    options: &ReadOptions,
    response: &Response,
    examined: &mut ProvisionalTry,
) {
    if response.is_too_long {
        examined.fault = tools.limits().admit(usize::MAX).err();
        return;
    }
    let choices = match Span::read_with(&response.body, 3, &CLOSED_KEYS, |_, _| None) {
        Ok(whole) if whole.as_object().is_some() => apis::choice_indices(api, &whole),
        Ok(_) => Err(misshapen("a JSON object", "another value")),
        Err(error) => Err(error.into()),
    };
    let mut indices = choices.unwrap_or_else(|fault| {
        examined.fault = Some(fault);
        Vec::new()
    });
    indices.sort_unstable();
    indices.dedup();
    let choices: Vec<_> =
        if indices.is_empty() { vec![None] } else { indices.into_iter().map(Some).collect() };
    for choice in choices {
        let options = ReadOptions { choice, ..options.clone() };
        let reply = tools.examine_reply(&response.body, &options);
        let is_closed = reply.stop().is_some();
        examined.add(tools, choice.unwrap_or(0), reply, is_closed);
    }
}
