//! Between HTTP's failures and JSON-RPC's.

use std::time::Duration;

use callpact::Value;
use callpact_http::http::{StatusCode, header};
use callpact_http::{Body, Error, ErrorKind, Response, response};

use super::JSON;
use crate::message::{self, Batch, INTERNAL_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, Message};
use crate::message::{PARSE_ERROR, PROTOCOL_ERRORS};

/// A response with no body.
pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = status;
    response
}

/// A failure with a JSON-RPC error as its body. `id` is `null` if it concerns no one request.
pub(super) fn failure(status: StatusCode, id: &Value, code: i32, text: &str) -> Response {
    let mut response = response(status, JSON, message::error(id, code, text).to_string());
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(header::RETRY_AFTER, 1.into());
    }
    response
}

/// The failure of a server that owes an answer, and has said nothing for `patience`.
pub(super) fn silence(patience: Duration) -> Error {
    let text = format!("the server was silent for {patience:?}, which is the limit of --upstream-timeout");
    ErrorKind::UpstreamTimeout.error(text)
}

/// The status with which `answer` is sent, by the rules of the revisions without sessions.
pub(super) fn status_of(answer: &[u8]) -> StatusCode {
    let batch = Batch::read(answer);
    match batch.as_ref().and_then(Batch::single).and_then(Message::error_code) {
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(PARSE_ERROR | INVALID_REQUEST) => StatusCode::BAD_REQUEST,
        Some(code) if PROTOCOL_ERRORS.contains(&code) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

/// The JSON-RPC error in a response's body, whichever request it names.
pub(super) fn error_in(body: &[u8]) -> Option<Value> {
    let batch = Batch::read(body)?;
    let error = batch.single()?.span["error"].to_value()?;
    (error["code"].as_integer::<i64>().is_some() && error["message"].as_str().is_some()).then_some(error)
}

/// The error for the request `id`, for a client that cannot be shown the HTTP response that it got.
pub(super) fn error_for(id: &Value, status: StatusCode, body: &[u8]) -> Value {
    let text = match (status, error_in(body)) {
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, None) => {
            format!("the server answered {status}; to give it a credential, start callpact with --header")
        }
        (StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED, None) => {
            format!("the server answered {status}; check that the URL is one for Streamable HTTP")
        }
        // A load balancer answers so when it gives up on a server that is still at work.
        (_, None) if status.is_server_error() => {
            format!("the server answered {status}; the request may have taken effect")
        }
        (_, None) => format!("the server answered {status}, with no answer to the request"),
        (_, Some(error)) => return message::failure(id, error),
    };
    message::error(id, INTERNAL_ERROR, &text)
}
