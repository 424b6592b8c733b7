//! A server at a URL.

use std::sync::Arc;

use callpact::json::Span;
use callpact_http::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, LOCATION};
use callpact_http::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use callpact_http::{Body, Error, ErrorKind, Response, Upstream};

use super::{Answering, Endpoint, Request};

/// Where revision 2025-03-26 has a client log in when the server names no other addresses.
const LOGIN_PATHS: [&str; 4] = ["/authorize", "/token", "/register", "/revoke"];

/// A server that speaks Streamable HTTP.
pub struct Remote {
    upstream: Upstream,
    headers: HeaderMap,
}

impl Remote {
    /// The server at the upstream's URL. `headers` go with each MCP request, in place of a client's of those names.
    pub fn new(upstream: Upstream, headers: HeaderMap) -> Self {
        Self { upstream, headers }
    }

    /// Whether the server's URL has a query.
    pub(super) fn has_query(&self) -> bool {
        self.upstream.url_of(&Uri::from_static("/")).is_ok_and(|url| url.query().is_some())
    }

    /// Passes on a request that belongs to a login, with only the client's own headers.
    pub(super) async fn log_in(&self, request: Request) -> Result<Response, Error> {
        // A server that takes MCP on every path would run a call that was sent here, and nothing has judged it.
        let body = request.body();
        let is_form = body.iter().all(|byte| byte.is_ascii_graphic() && *byte != b'{');
        let is_registration = Span::read(body, 1).is_ok_and(|span| {
            span.as_object()
                .is_some_and(|members| members.keys().all(|key| !key.eq_ignore_ascii_case("method")))
        });
        if !(is_form || is_registration) || request.headers().contains_key(CONTENT_ENCODING) {
            return Err(ErrorKind::BadRequest.error("this path is for logging in, and takes no MCP messages"));
        }
        self.upstream.root().send(request.map(Body::from)).await
    }

    /// The path and query at which to send `request` again, if `response` asks only to add or remove a last slash.
    ///
    /// Web frameworks do that, and the official clients follow. The host that the response names is never used.
    fn with_other_slash(&self, request: &Request, response: &Response) -> Option<Uri> {
        let repeats = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT];
        let location = response.headers().get(LOCATION).filter(|_| repeats.contains(&response.status()))?;
        let (location, own) = (Uri::try_from(location.as_bytes()).ok()?, self.upstream.path());
        let path = own.strip_suffix('/').map_or_else(|| format!("{own}/"), String::from);
        if location.path() != path {
            return None;
        }
        let url = self.upstream.url_of(request.uri()).ok()?;
        url.query().map_or(path.clone(), |query| format!("{path}?{query}")).parse().ok()
    }
}

/// Whether a request is part of OAuth's discovery or login, and not for the MCP address.
pub(super) fn is_for_login(request: &Request) -> bool {
    let path = request.uri().path();
    LOGIN_PATHS.contains(&path) || path.starts_with("/.well-known/") && request.method() != Method::POST
}

impl Endpoint for Remote {
    fn send(self: Arc<Self>, mut request: Request) -> Answering {
        request.headers_mut().extend(self.headers.clone());
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Box::pin(async move {
            let mut response = self.upstream.send_to_base(request.clone().map(Body::from)).await?;
            if let Some(target) = self.with_other_slash(&request, &response) {
                *request.uri_mut() = target;
                response = self.upstream.root().send(request.map(Body::from)).await?;
            }
            let status = response.status();
            // A client that was shown the new address would go there with its calls, past the proxy.
            if status.is_redirection() {
                return Err(ErrorKind::UpstreamBroken
                    .error(format_args!("the server redirects ({status}); give --url its final address")));
            }
            if status.is_success()
                && response.headers().get(CONTENT_ENCODING).is_some_and(|it| it != "identity")
            {
                return Err(
                    ErrorKind::UpstreamBroken.error("the server compressed its answer, though asked not to")
                );
            }
            Ok(response)
        })
    }
}
