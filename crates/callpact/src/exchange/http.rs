//! What a relay and its transport say to each other.

use std::fmt;
use std::sync::Arc;

/// After this many seconds in which nothing was written to an open stream, a transport writes
/// [`Relay::keep_alive`](super::Relay::keep_alive).
pub const KEEP_ALIVE_SECONDS: u64 = 5;

/// The bytes of a request. Clones share them, and a request that needs no change is never copied.
#[derive(Clone)]
pub struct RequestBody(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl RequestBody {
    pub(super) fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(bytes))
    }
}

impl AsRef<[u8]> for RequestBody {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

/// It shows only the length, since a request holds the user's words.
impl fmt::Debug for RequestBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RequestBody({} bytes)", self.as_ref().len())
    }
}

/// Changes to a message's headers, whose names are in lower case here. The exchange is never given a
/// request's headers, so it cannot log or store a key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HeaderEdits {
    /// The headers to remove. Where `content-length` is one, the transport gives the new body's own.
    pub remove: Vec<&'static str>,
    /// The headers to set, in place of any of the same name.
    pub set: Vec<(&'static str, String)>,
}

/// The headers that describe a body's exact bytes.
const OF_BYTES: [&str; 4] = ["content-length", "content-md5", "content-digest", "digest"];

impl HeaderEdits {
    /// For a request whose reply will be read, which must therefore not be compressed.
    pub(super) fn reading_the_reply(mut self) -> Self {
        self.set.push(("accept-encoding", "identity".into()));
        self
    }

    pub(super) fn changing_the_request(mut self) -> Self {
        self.remove.extend(OF_BYTES);
        self
    }

    /// A provider would answer a repeated idempotency key with the refused reply, or with an error.
    pub(super) fn asking_again(mut self) -> Self {
        self.remove.extend(["idempotency-key", "x-idempotency-key"]);
        self
    }
}

/// The status and headers for the client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// The status.
    pub status: u16,
    /// The changes to the headers of the latest response from upstream, or to none if there was none.
    pub headers: HeaderEdits,
}

impl Head {
    /// The head of a body that the exchange writes.
    pub(super) fn of_new_body(status: u16) -> Self {
        let remove = OF_BYTES.into_iter().chain(["content-encoding", "transfer-encoding", "etag"]).collect();
        Self { status, headers: HeaderEdits { remove, set: Vec::new() } }
    }

    pub(super) fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.set.push((name, value.to_string()));
        self
    }
}

/// What a transport does when the head of a response has come from upstream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Begin {
    /// Give the client this response as it is. The relay has no more to do.
    Pass,
    /// Push the body into the relay. The client's head is not known yet, or has been sent already.
    Read,
    /// Give the client this head now, and push the body into the relay.
    Stream(Head),
}

/// How the body of a response from upstream ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyEnd<'a> {
    /// It came to its end, or the relay [wanted no more](super::Relay::wants_more) of it.
    Complete,
    /// The connection could not be made or it broke, or the client went away. The client is shown this
    /// reason, so it must hold no key and no URL.
    Broken(&'a str),
    /// The upstream was silent for too long.
    TimedOut,
}

/// What a transport does when a try is over.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Next {
    /// Send [the relay's request](super::Relay::request), which is a new one, to the same URL.
    Again {
        /// What to write first to the client's stream. There is nothing unless one is open.
        bytes: Vec<u8>,
    },
    /// End the client's response.
    Done {
        /// The head to give first, unless [`Begin::Stream`] gave one.
        head: Option<Head>,
        /// The rest of the body.
        bytes: Vec<u8>,
    },
    /// Break the client's connection as the upstream's broke. Only an exchange that observes says this.
    Abort,
}
