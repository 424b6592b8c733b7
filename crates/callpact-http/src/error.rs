//! Why a request was refused or failed.

use std::fmt::Display;

use hyper::StatusCode;

/// Why a request was refused or failed. Its message never holds a URL's path or query, or a key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    /// An address, URL, host or origin that the user gave cannot be used.
    BadOption,
    /// The request's path or body is malformed, or its body broke off.
    BadRequest,
    /// The `Host` header is missing, or names another server.
    HostNotAllowed,
    /// The request comes from a web page that was not allowed.
    OriginNotAllowed,
    /// The request's body is larger than the limit.
    RequestTooLarge,
    /// The client sent its body too slowly.
    RequestTimeout,
    /// Too many connections are open.
    TooManyConnections,
    /// The server is too far behind with other work.
    Overloaded,
    /// The client went away, or stopped reading, before its response had ended.
    ClientGone,
    /// No connection to the upstream was made, so the request certainly did not run.
    UpstreamUnreachable,
    /// The upstream was silent for too long.
    UpstreamTimeout,
    /// The upstream broke off, or sent something that is not HTTP. The request may have run.
    UpstreamBroken,
    /// The upstream answered with a redirect that can be neither followed nor passed on.
    UpstreamRedirected,
    /// The upstream's response is larger than the limit.
    UpstreamTooLarge,
}

impl ErrorKind {
    /// An error of this kind.
    pub fn error(self, message: impl Display) -> Error {
        Error { kind: self, message: message.to_string() }
    }

    /// The stable name that clients and metrics see.
    pub fn code(self) -> &'static str {
        match self {
            Self::BadOption => "bad_option",
            Self::BadRequest => "bad_request",
            Self::HostNotAllowed => "host_not_allowed",
            Self::OriginNotAllowed => "origin_not_allowed",
            Self::RequestTooLarge => "request_too_large",
            Self::RequestTimeout => "request_timeout",
            Self::TooManyConnections => "too_many_connections",
            Self::Overloaded => "overloaded",
            Self::ClientGone => "client_gone",
            Self::UpstreamRedirected => "upstream_redirected",
            Self::UpstreamUnreachable => "upstream_unreachable",
            Self::UpstreamTimeout => "upstream_timeout",
            Self::UpstreamBroken => "upstream_broken",
            Self::UpstreamTooLarge => "upstream_too_large",
        }
    }

    /// The status with which a client is told.
    pub fn status(self) -> StatusCode {
        match self {
            Self::BadOption => StatusCode::INTERNAL_SERVER_ERROR,
            Self::BadRequest | Self::ClientGone => StatusCode::BAD_REQUEST,
            Self::HostNotAllowed | Self::OriginNotAllowed => StatusCode::FORBIDDEN,
            Self::RequestTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::RequestTimeout => StatusCode::REQUEST_TIMEOUT,
            Self::TooManyConnections | Self::Overloaded => StatusCode::SERVICE_UNAVAILABLE,
            Self::UpstreamTimeout => StatusCode::GATEWAY_TIMEOUT,
            Self::UpstreamUnreachable
            | Self::UpstreamBroken
            | Self::UpstreamRedirected
            | Self::UpstreamTooLarge => StatusCode::BAD_GATEWAY,
        }
    }
}

impl Error {
    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// `error`, its cause, that one's cause, and so on.
pub(crate) fn causes<'e>(
    error: &'e (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'e (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| match error.downcast_ref::<std::io::Error>() {
        // An I/O error's `source` skips the error that it wraps.
        Some(error) => error.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    })
}

/// The innermost cause, which is the one that says what happened, such as "connection refused".
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}
