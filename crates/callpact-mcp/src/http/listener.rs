//! Taking requests from HTTP clients.

use std::sync::Arc;

use callpact::Value;
use callpact_http::http::header::{self, HeaderMap, HeaderValue};
use callpact_http::http::request::Parts;
use callpact_http::http::{Method, StatusCode};
use callpact_http::{Error, ErrorKind, Handler, Response};

use super::judge::{ClientTransport, Judge};
use super::remote::is_for_login;
use super::{Endpoint, Local, Remote, Request, Setup, answers};
use crate::message::{self, INTERNAL_ERROR, INVALID_REQUEST};

const METHODS: HeaderValue = HeaderValue::from_static("GET, POST, DELETE");

/// The server behind a proxy that listens.
#[derive(Clone)]
pub enum Server {
    /// One at a URL.
    Remote(Arc<Remote>),
    /// A command that speaks over standard input and output.
    Local(Arc<Local>),
}

struct Listener {
    judge: Arc<Judge>,
    server: Server,
}

/// What answers Streamable HTTP clients on behalf of `server`. Every path but those of a login is the MCP address.
pub fn listen(server: Server, setup: Setup) -> Arc<impl Handler> {
    let judge = Judge::new(setup, ClientTransport::Http, |common| match &server {
        Server::Remote(remote) => remote.clone(),
        Server::Local(local) => {
            local.count_changes_in(common.changes.clone());
            local.clone()
        }
    });
    Arc::new(Listener { judge, server })
}

impl Listener {
    async fn answer(&self, request: callpact_http::Request) -> Result<Response, Error> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, body.read_all().await?);
        match &self.server {
            Server::Remote(remote) if is_for_login(&request) => remote.log_in(request).await,
            Server::Local(_) if is_for_login(&request) => Ok(answers::empty(StatusCode::NOT_FOUND)),
            // The URL's query may limit what the proxy's key can do, and a server may let a later parameter win.
            Server::Remote(remote) if request.uri().query().is_some() && remote.has_query() => {
                Err(ErrorKind::BadRequest.error("the server's URL has a query already; leave yours out"))
            }
            // Another method would reach the server with the proxy's keys, and TRACE would echo them.
            _ if ![Method::GET, Method::POST, Method::DELETE].contains(request.method()) => {
                let mut response = answers::empty(StatusCode::METHOD_NOT_ALLOWED);
                response.headers_mut().insert(header::ALLOW, METHODS);
                Ok(response)
            }
            _ if request.method() == Method::POST && request.body().trim_ascii().is_empty() => {
                let text = "the body is empty";
                Ok(answers::failure(StatusCode::BAD_REQUEST, &Value::Null, message::PARSE_ERROR, text))
            }
            _ => self.judge.clone().send(request).await,
        }
    }
}

impl Handler for Listener {
    async fn handle(self: Arc<Self>, mut request: callpact_http::Request) -> Response {
        // The origin has been allowed here, and the server does not know the proxy's address or its options.
        let origin = request.headers_mut().remove(header::ORIGIN);
        let mut response = match origin {
            Some(_) if request.method() == Method::OPTIONS => preflight(request.headers()),
            _ => self.answer(request).await.unwrap_or_else(|error| refusal(&error)),
        };
        if let Some(origin) = origin {
            let (headers, exposed) = (response.headers_mut(), "mcp-session-id, www-authenticate");
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(exposed));
            headers.append(header::VARY, header::ORIGIN.into());
        }
        response
    }

    fn refuse(&self, _: &Parts, error: &Error) -> Response {
        refusal(error)
    }

    fn stopping(&self) {
        self.judge.stopping.send_replace(true);
    }
}

fn refusal(error: &Error) -> Response {
    let status = error.kind().status();
    let code = if status.is_client_error() { INVALID_REQUEST } else { INTERNAL_ERROR };
    answers::failure(status, &Value::Null, code, &error.to_string())
}

/// Tells a browser that a page may send the request that it asks about.
fn preflight(asked: &HeaderMap) -> Response {
    let mut response = answers::empty(StatusCode::NO_CONTENT);
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, METHODS);
    if let Some(names) = asked.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone());
    }
    response
}
