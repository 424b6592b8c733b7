//! The exchange's statuses and headers, as HTTP's.

use callpact::exchange::{Head, HeaderEdits};
use callpact_http::http::header::RETRY_AFTER;
use callpact_http::http::request::Parts;
use callpact_http::http::{HeaderMap, HeaderValue, StatusCode};
use callpact_http::{Body, ErrorKind, Response};

pub(crate) fn edited(mut headers: HeaderMap, edits: &HeaderEdits) -> HeaderMap {
    for name in &edits.remove {
        headers.remove(*name);
    }
    for (name, value) in &edits.set {
        headers.insert(
            *name,
            HeaderValue::from_str(value).expect("the exchange sets only numbers and fixed words"),
        );
    }
    headers
}

/// Copies the path and the headers, which would keep the whole buffer that they were read into from being used again.
pub(crate) fn copy_out_of_buffer(request: &mut Parts) {
    if let Ok(uri) = request.uri.to_string().parse() {
        request.uri = uri;
    }
    for value in request.headers.values_mut() {
        if let Ok(copy) = HeaderValue::from_bytes(value.as_bytes()) {
            *value = copy;
        }
    }
}

/// The response that `head` makes of the upstream's `headers`.
pub(crate) fn response(head: &Head, headers: HeaderMap, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(head.status).unwrap_or(StatusCode::BAD_GATEWAY);
    *response.headers_mut() = edited(headers, &head.headers);
    response
}

/// Says in a header what failed, since each API has its own shape of error and some have no place for a code.
pub(crate) fn with_error_code(mut response: Response, kind: ErrorKind) -> Response {
    response.headers_mut().insert("callpact-error", HeaderValue::from_static(kind.code()));
    if kind == ErrorKind::Overloaded {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(1));
    }
    response
}
