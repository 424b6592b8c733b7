//! The messages of one response, as a client reads them.

use std::sync::Arc;
use std::time::Duration;

use callpact_http::http::header::{ACCEPT, CONTENT_TYPE};
use callpact_http::http::{HeaderValue, Method, StatusCode};
use callpact_http::{Body, Bytes, Error, ErrorKind, Limits, Response};
use tokio::time::{Instant, sleep, timeout};

use super::events::{EventReader, is_event_stream};
use super::{EVENT_STREAM, Endpoint, LAST_EVENT, Request, answers, is_stateless};

/// How long to wait before resuming a stream, unless the server says.
const USUAL_RETRY: Duration = Duration::from_secs(1);
const LEAST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// How many tries in a row may fail before a request's stream is given up.
const MOST_FAILURES: u32 = 3;
/// How long the end of a stream may lag behind its last answer before its connection is given up.
const LINGER: Duration = Duration::from_secs(1);

/// Reads a body of JSON or of events. A stream that breaks off is resumed, if the server has numbered its events.
pub(super) struct Messages {
    endpoint: Arc<dyn Endpoint>,
    /// The GET request that resumes the stream, which it can once it has the id of an event.
    resumption: Request,
    source: Source,
    /// Whether this is the stream of what the server says unasked, which is opened anew whenever it ends.
    is_standing: bool,
    retry: Duration,
    limits: Limits,
}

enum Source {
    Json(Body),
    Events(EventReader),
    /// A stream that is yet to be opened or resumed, after this time.
    Interrupted(Duration),
    Ended,
}

impl Messages {
    /// The messages of the `response` to `request`.
    pub(super) fn new(
        endpoint: Arc<dyn Endpoint>,
        request: Request,
        response: Response,
        limits: Limits,
    ) -> Self {
        let source = match is_event_stream(&response) {
            true => Source::Events(EventReader::new(response.into_body(), limits.max_body)),
            false => Source::Json(response.into_body()),
        };
        Self { source, is_standing: false, ..Self::standing(endpoint, request, limits) }
    }

    /// What the server says unasked in the session that `request` names.
    pub(super) fn standing(endpoint: Arc<dyn Endpoint>, request: Request, limits: Limits) -> Self {
        let mut resumption = request.map(|_| Bytes::new());
        *resumption.method_mut() = Method::GET;
        resumption.headers_mut().remove(CONTENT_TYPE);
        resumption.headers_mut().remove(LAST_EVENT);
        resumption.headers_mut().insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        let source = Source::Interrupted(Duration::ZERO);
        Self { endpoint, resumption, source, is_standing: true, retry: USUAL_RETRY, limits }
    }

    /// The next message or batch, or `None` if no more can come.
    pub(super) async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let mut heard_at = Instant::now();
        loop {
            let patience = self.patience(heard_at);
            match std::mem::replace(&mut self.source, Source::Ended) {
                Source::Ended => return Ok(None),
                Source::Json(body) => return Ok(Some(body.read_all().await?.into())),
                Source::Interrupted(wait) => self.source = within(patience, self.resume(wait)).await?,
                Source::Events(mut events) => match within(patience, events.next()).await {
                    Ok(Some(event)) => {
                        heard_at = Instant::now();
                        self.source = Source::Events(events);
                        self.retry = event.retry().map_or(self.retry, |retry| retry.max(LEAST_RETRY));
                        if let Some(id) = event.id.as_ref().and_then(|id| HeaderValue::from_bytes(id).ok()) {
                            self.resumption.headers_mut().insert(LAST_EVENT, id);
                        }
                        if event.is_message() {
                            return Ok(Some(event.data));
                        }
                    }
                    Err(error) if error.kind() != ErrorKind::UpstreamBroken || !self.can_resume() => {
                        return Err(error);
                    }
                    _ if self.can_resume() => self.source = Source::Interrupted(self.retry),
                    _ => {}
                },
            }
        }
    }

    /// The limit on the server's silence and its start, if this stream must keep it.
    ///
    /// A resumed stream comes by GET, on which nothing else limits silence. The time runs on from one connection to
    /// the next, as a server may end each of them with no event.
    fn patience(&self, heard_at: Instant) -> Option<(Duration, Instant)> {
        (!self.is_standing && self.can_resume()).then_some((self.limits.upstream_timeout, heard_at))
    }

    fn can_resume(&self) -> bool {
        let headers = self.resumption.headers();
        self.is_standing
            || headers.get(LAST_EVENT).is_some_and(|id| !id.is_empty()) && !is_stateless(headers, None)
    }

    async fn resume(&mut self, mut wait: Duration) -> Result<Source, Error> {
        let mut failures = 0;
        loop {
            sleep(wait).await;
            let error = match self.endpoint.clone().send(self.resumption.clone()).await {
                Ok(response) if is_event_stream(&response) => {
                    return Ok(Source::Events(EventReader::new(response.into_body(), self.limits.max_body)));
                }
                Ok(response) if !may_pass(response.status()) => {
                    // The server may have forgotten the event, and still give a stream of what is new.
                    if self.is_standing && self.resumption.headers_mut().remove(LAST_EVENT).is_some() {
                        continue;
                    }
                    return Ok(Source::Ended);
                }
                Ok(response) => ErrorKind::UpstreamBroken.error(format_args!(
                    "the server's stream broke off, and resuming it gave {}",
                    response.status()
                )),
                Err(error) => error,
            };
            failures += 1;
            if failures >= MOST_FAILURES && !self.is_standing {
                return Err(error);
            }
            wait = wait.max(self.retry).saturating_mul(2).min(LONGEST_BACKOFF);
        }
    }

    /// Lets the stream end by itself, so that its connection can serve another request.
    pub(super) fn finish(self) {
        if let Source::Events(mut events) = self.source {
            tokio::spawn(timeout(LINGER, async move { while let Ok(Some(_)) = events.next().await {} }));
        }
    }
}

/// Whether the same request may succeed later. A conflict is a stream whose end the server has yet to notice.
fn may_pass(status: StatusCode) -> bool {
    status.is_server_error() || [StatusCode::CONFLICT, StatusCode::TOO_MANY_REQUESTS].contains(&status)
}

/// What `step` gives, unless the server's silence passes its limit first.
async fn within<T>(
    patience: Option<(Duration, Instant)>,
    step: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let Some((limit, heard_at)) = patience else { return step.await };
    timeout(limit.saturating_sub(heard_at.elapsed()), step).await.map_err(|_| answers::silence(limit))?
}
