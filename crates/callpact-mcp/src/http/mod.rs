//! MCP's Streamable HTTP transport, on either side of the proxy or on both.
//!
//! Each part answers HTTP requests, and they are put together in a row. The [`Server`] at the end is a
//! [`Remote`] one, or [`Local`] processes that are made to look like one. Before it stands the judge, which gives
//! each request to a [`Proxy`](crate::Proxy). Before that, [`listen`] takes requests from HTTP clients, or
//! [`bridge`] makes them from the lines of a client on standard input.

mod answers;
mod bridge;
mod client;
mod events;
mod exchange;
mod judge;
mod listener;
mod local;
mod messages;
mod recent;
mod remote;
mod reply;
mod stdio_client;

use std::pin::Pin;
use std::sync::Arc;

use callpact_http::http::{self, HeaderMap, HeaderName};
use callpact_http::{Bytes, Error, Response};
pub use judge::Setup;
pub use listener::{Server, listen};
pub use local::{Local, LocalLimits};
pub use remote::Remote;
pub use stdio_client::{bridge, list_tools};

use crate::message::Message;
use crate::mirror;

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const LAST_EVENT: HeaderName = HeaderName::from_static("last-event-id");
const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";

/// A request whose body has been read.
type Request = http::Request<Bytes>;
type Answering = Pin<Box<dyn Future<Output = Result<Response, Error>> + Send>>;

/// What answers the requests to one MCP address. Dropping the future, or the response's body, disconnects.
trait Endpoint: Send + Sync {
    fn send(self: Arc<Self>, request: Request) -> Answering;
}

/// The revision that the headers name. Revisions are dates, so later ones sort later.
fn revision(headers: &HeaderMap) -> &[u8] {
    headers.get(mirror::VERSION).map_or(b"", |version| version.as_bytes())
}

/// Whether a request is of a revision without sessions: 2026-07-28 or later.
fn is_stateless(headers: &HeaderMap, message: Option<&Message>) -> bool {
    revision(headers) >= b"2026".as_slice() || message.is_some_and(|it| it.protocol_version().is_some())
}

/// A task that ends when this is dropped.
struct OwnedTask(tokio::task::JoinHandle<()>);

impl OwnedTask {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }
}

impl Drop for OwnedTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}
