//! The one body type of requests and responses, in both directions.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use hyper::body::{Body as _, Frame, Incoming, SizeHint};
use tokio::sync::mpsc;

use crate::error::root_cause;
use crate::socket::StallTimer;
use crate::{Error, ErrorKind, Limits};

/// How much of its body a client must send within its timeout. Were it one byte, a client could stay for ever.
const CLIENT_PROGRESS_BYTES: usize = 4 << 10;

/// A body: bytes in memory, bytes that arrive from a peer, or bytes that are yet to be made.
///
/// Dropping a body that arrives from the upstream cancels its request.
pub struct Body(Source);

enum Source {
    Whole(Bytes),
    Peer(Box<PeerBody>),
    Stream(Pin<Box<dyn Stream<Item = Result<Bytes, Error>> + Send>>),
    Watched(Box<WatchedBody>),
}

type EndHook = dyn FnOnce(Option<&Error>) + Send;

struct WatchedBody {
    body: Body,
    error: Option<Error>,
    on_end: Option<Box<EndHook>>,
}

impl Drop for WatchedBody {
    fn drop(&mut self) {
        if let Some(on_end) = self.on_end.take() {
            on_end(self.error.as_ref());
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Peer {
    Client,
    Upstream,
}

struct PeerBody {
    incoming: Incoming,
    peer: Peer,
    max_body: usize,
    received: usize,
    /// What `received` was when the timer was last cleared.
    received_at_progress: usize,
    timer: Option<StallTimer>,
}

impl Body {
    /// A body with no bytes.
    pub fn empty() -> Self {
        Bytes::new().into()
    }

    /// A body that sends each item as soon as it is made. An error breaks the connection off, so that the receiver
    /// cannot take the body for whole. The stream is dropped when the receiver goes away.
    pub fn stream(stream: impl Stream<Item = Result<Bytes, Error>> + Send + 'static) -> Self {
        Self(Source::Stream(Box::pin(stream)))
    }

    /// A body that another task writes. It ends when the last sender is dropped.
    pub fn channel() -> (BodySender, Self) {
        let (sender, mut receiver) = mpsc::channel(4);
        (
            BodySender(sender),
            Self::stream(futures_util::stream::poll_fn(move |context| receiver.poll_recv(context))),
        )
    }

    pub(crate) fn from_peer(incoming: Incoming, peer: Peer, limits: &Limits) -> Self {
        let timeout = if peer == Peer::Client { limits.client_timeout } else { limits.upstream_timeout };
        Self(Source::Peer(Box::new(PeerBody {
            incoming,
            peer,
            max_body: limits.max_body,
            received: 0,
            received_at_progress: 0,
            timer: Some(StallTimer::new(timeout)),
        })))
    }

    /// The same body, whose sender may be silent for any time, as on a stream of notifications.
    #[must_use]
    pub fn without_timeout(mut self) -> Self {
        if let Source::Peer(body) = &mut self.0 {
            body.timer = None;
        }
        self
    }

    /// The same body, which calls `hook` when it is dropped, with the error at which it broke off if there was one.
    #[must_use]
    pub fn on_end(self, hook: impl FnOnce(Option<&Error>) + Send + 'static) -> Self {
        Self(Source::Watched(Box::new(WatchedBody { body: self, error: None, on_end: Some(Box::new(hook)) })))
    }

    /// The next bytes, or `None` at the end. Dropping the future loses nothing, so it may stand in a `select!`.
    ///
    /// An upstream's body has no limit on its size here, so the caller must limit what it keeps.
    pub async fn chunk(&mut self) -> Option<Result<Bytes, Error>> {
        poll_fn(|context| self.poll_chunk(context)).await
    }

    /// All the bytes, unless a peer sends more than [`Limits::max_body`].
    pub async fn read_all(self) -> Result<Bytes, Error> {
        self.read_all_if(|_| Ok(())).await
    }

    /// As [`read_all`](Self::read_all), but `admit` is told the length of each piece that comes, and may refuse it.
    pub async fn read_all_if(
        mut self,
        mut admit: impl FnMut(usize) -> Result<(), Error>,
    ) -> Result<Bytes, Error> {
        self.check_size()?;
        let mut all = Vec::new();
        while let Some(chunk) = self.chunk().await.transpose()? {
            self.check_size()?;
            admit(chunk.len())?;
            if all.is_empty() {
                let to_come = usize::try_from(self.size_hint().lower()).unwrap_or_default();
                // A declared length costs a peer nothing, so it earns only so much memory in advance.
                all.reserve(chunk.len() + to_come.min(1 << 20));
            }
            all.extend_from_slice(&chunk);
        }
        all.shrink_to_fit();
        Ok(all.into())
    }

    /// Fails if a peer has sent, or has said that it will send, more than [`Limits::max_body`].
    pub(crate) fn check_size(&self) -> Result<(), Error> {
        match &self.0 {
            Source::Peer(body) => body.check_size(),
            Source::Watched(watched) => watched.body.check_size(),
            Source::Whole(_) | Source::Stream(_) => Ok(()),
        }
    }

    fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Bytes, Error>>> {
        match &mut self.0 {
            Source::Whole(bytes) if bytes.is_empty() => Poll::Ready(None),
            Source::Whole(bytes) => Poll::Ready(Some(Ok(std::mem::take(bytes)))),
            Source::Peer(body) => body.poll_chunk(context),
            Source::Watched(watched) => {
                let item = ready!(watched.body.poll_chunk(context));
                if let Some(Err(error)) = &item {
                    watched.error = Some(error.clone());
                }
                Poll::Ready(item)
            }
            Source::Stream(stream) => {
                let item = ready!(stream.as_mut().poll_next(context));
                if item.is_none() {
                    // A stream may panic if it is polled after its end.
                    *self = Self::empty();
                }
                Poll::Ready(item)
            }
        }
    }
}

impl PeerBody {
    fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Bytes, Error>>> {
        loop {
            let Poll::Ready(frame) = Pin::new(&mut self.incoming).poll_frame(context) else {
                let Some(timer) = &mut self.timer else { return Poll::Pending };
                let waited = ready!(timer.poll_expired(context));
                return Poll::Ready(Some(Err(self.peer.stalled(waited))));
            };
            match frame.map(|frame| frame.map(Frame::into_data)) {
                None => return Poll::Ready(None),
                Some(Err(error)) => return Poll::Ready(Some(Err(self.peer.broke_off(&error)))),
                Some(Ok(Ok(bytes))) => return Poll::Ready(Some(self.count(bytes))),
                // Trailers are dropped.
                Some(Ok(Err(_))) => {}
            }
        }
    }

    fn count(&mut self, bytes: Bytes) -> Result<Bytes, Error> {
        self.received = self.received.saturating_add(bytes.len());
        if self.peer == Peer::Client {
            self.check_size()?;
        }
        let has_progressed =
            self.peer == Peer::Upstream || self.received - self.received_at_progress >= CLIENT_PROGRESS_BYTES;
        if has_progressed && let Some(timer) = &mut self.timer {
            timer.clear();
            self.received_at_progress = self.received;
        }
        Ok(bytes)
    }

    fn check_size(&self) -> Result<(), Error> {
        if self.incoming.size_hint().lower().saturating_add(self.received as u64) <= self.max_body as u64 {
            return Ok(());
        }
        let (kind, what) = match self.peer {
            Peer::Client => (ErrorKind::RequestTooLarge, "the request"),
            Peer::Upstream => (ErrorKind::UpstreamTooLarge, "the upstream's response"),
        };
        Err(kind.error(format_args!(
            "{what} has more than {} bytes, which is the limit of --max-body",
            self.max_body
        )))
    }
}

impl Peer {
    pub(crate) fn stalled(self, waited: Duration) -> Error {
        match self {
            Self::Client => ErrorKind::RequestTimeout.error(format_args!(
                "the request's body stalled for {waited:?}, which is the limit of --client-timeout"
            )),
            Self::Upstream => ErrorKind::UpstreamTimeout.error(format_args!(
                "the upstream was silent for {waited:?}, which is the limit of --upstream-timeout"
            )),
        }
    }

    fn broke_off(self, error: &hyper::Error) -> Error {
        let cause = root_cause(error);
        match self {
            Self::Client => {
                ErrorKind::BadRequest.error(format_args!("the request's body broke off: {cause}"))
            }
            Self::Upstream => {
                ErrorKind::UpstreamBroken.error(format_args!("the upstream's response broke off: {cause}"))
            }
        }
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        self.get_mut().poll_chunk(context).map_ok(Frame::data)
    }

    fn is_end_stream(&self) -> bool {
        match &self.0 {
            Source::Whole(bytes) => bytes.is_empty(),
            Source::Peer(body) => body.incoming.is_end_stream(),
            Source::Watched(watched) => watched.body.is_end_stream(),
            Source::Stream(_) => false,
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Source::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Source::Peer(body) => body.incoming.size_hint(),
            Source::Watched(watched) => watched.body.size_hint(),
            Source::Stream(_) => SizeHint::default(),
        }
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Self {
        Self(Source::Whole(bytes.into()))
    }
}

/// Writes the body that [`Body::channel`] made.
#[derive(Clone)]
pub struct BodySender(mpsc::Sender<Result<Bytes, Error>>);

impl BodySender {
    /// Sends `bytes`, waiting while the receiver is behind. Gives `false` if the receiver has gone away.
    pub async fn send(&self, bytes: impl Into<Bytes>) -> bool {
        self.0.send(Ok(bytes.into())).await.is_ok()
    }

    /// Breaks the connection off, so that the receiver cannot take the body for whole.
    pub async fn abort(self, error: Error) {
        _ = self.0.send(Err(error)).await;
    }
}
