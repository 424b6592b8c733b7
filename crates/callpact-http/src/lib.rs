//! The HTTP listener and client that callpact's servers share.
//!
//! A [`Server`] refuses what no handler should see: a foreign `Host` or `Origin`, a body that is too large, one
//! connection too many, and a client that stalls. An [`Upstream`] sends requests to one named server and nowhere else.
//! Both speak HTTP/1.1, and both give a [`Body`] that enforces the [`Limits`] while it is read.

mod access;
mod body;
mod error;
mod headers;
mod limits;
mod server;
mod slow_work;
mod socket;
mod upstream;

pub use bytes::Bytes;
pub use hyper::http;

pub use self::access::Access;
pub use self::body::{Body, BodySender};
pub use self::error::{Error, ErrorKind};
pub use self::headers::{has_media_type, response};
pub use self::limits::Limits;
pub use self::server::{Handler, ListenAddress, Server, block_on, block_on_threads};
pub use self::slow_work::SlowWork;
pub use self::upstream::Upstream;

/// A request, from a client or to the upstream.
pub type Request = http::Request<Body>;
/// A response, from the upstream or to a client.
pub type Response = http::Response<Body>;
