//! The limits on what a client or an upstream may cost.

use std::time::Duration;

/// The limits on what a client or an upstream may cost.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most bytes in a request's body, and in a response's body that is read whole.
    pub max_body: usize,
    /// The most connections that clients may have open.
    pub max_connections: usize,
    /// How long a client may take to send its headers or the next 4 KiB of its body, or to read more of a response.
    pub client_timeout: Duration,
    /// How long the upstream may be silent.
    pub upstream_timeout: Duration,
    /// How long open requests may go on after a signal to stop.
    pub shutdown_timeout: Duration,
}

impl Limits {
    /// What holds unless the user says otherwise.
    pub const DEFAULT: Self = Self {
        max_body: 32 << 20,
        max_connections: 2048,
        client_timeout: Duration::from_secs(30),
        // A model that reasons may say nothing for minutes, and this is how long the providers' SDKs wait for it.
        upstream_timeout: Duration::from_secs(600),
        shutdown_timeout: Duration::from_secs(120),
    };
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// The most bytes in the headers of a request or a response.
pub(crate) const MAX_HEADER_BYTES: usize = 64 << 10;
/// The most bytes that wait in memory for one direction of one connection.
pub(crate) const MAX_BUFFER_BYTES: usize = 128 << 10;
