//! The results of OpenAI's and Anthropic's batch APIs.

use callpact::json::Span;

use super::{Found, FoundReply};
use crate::Result;
use crate::call::must_be;

pub(super) const FAILED: &str = "the request failed, so the model wrote nothing";

/// The reply in one line of a batch's results.
pub(super) fn result<'a>(line: &Span<'a>) -> Result<Found<'a>> {
    let (response, result) = (line["response"].opened(1), line["result"].opened(1));
    let has_failed = line.has("error")
        || (response.has("status_code") && !response["status_code"].is("200"))
        || (result.has("type") && !result["type"].is(r#""succeeded""#));
    if has_failed {
        return Ok(Found::Nothing(FAILED));
    }
    let body = response["body"].or(&result["message"]).json().ok().flatten();
    let body = body.ok_or_else(|| {
        must_be(
            "a line with a custom_id",
            "a batch's result, with `response` or `result`, and not its request",
        )
    })?;
    let name = line["custom_id"].as_str().ok_or_else(|| must_be("custom_id", "a string"))?.into_owned();
    let labels = [("custom_id".into(), name.clone())].into();
    Ok(Found::Reply(FoundReply { body: body.into(), name: Some(name), time: None, labels }))
}
