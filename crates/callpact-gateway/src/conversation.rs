//! One client's request to a model, through all its tries.
//!
//! The exchange's [`Relay`] says what to send and what to give the client. A [`Conversation`] does that one
//! [`Step`] at a time, and only when the client's connection asks for the next. So a client that reads slowly slows
//! the upstream down, and one that goes away drops the conversation, which cancels the upstream's request.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use callpact::exchange::{Begin, BodyEnd, Head, KEEP_ALIVE_SECONDS, Next, Relay, Route};
use callpact_http::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE};
use callpact_http::http::request::Parts;
use callpact_http::http::{HeaderMap, HeaderValue};
use callpact_http::{Body, Bytes, Error, ErrorKind, Request, Response};

use crate::budget::Share;
use crate::metrics::OpenRequest;
use crate::{Gateway, head};

/// Reading a longer request or event may take long enough to delay the other connections of the same thread.
const SLOW_READ_BYTES: usize = 512 << 10;
/// The same for judging a reply, which costs far more for each byte.
const SLOW_JUDGEMENT_BYTES: usize = 16 << 10;

pub(crate) struct Conversation {
    gateway: Arc<Gateway>,
    relay: Relay,
    /// The client's method, path and headers.
    request: Parts,
    /// Counts the relay's copy of the request's body for as long as that is kept.
    _share: Share,
    state: State,
    /// The headers of the upstream's latest response, until the client gets them.
    response_headers: HeaderMap,
    /// How many bytes the upstream has sent in this try.
    received: usize,
    /// How many of them have come since the last chunk that had a line's end.
    unended: usize,
    /// Why the transport failed, if it did.
    error: Option<Error>,
}

/// Where the current try stands.
enum State {
    Sending(Pin<Box<dyn Future<Output = Result<Response, Error>> + Send>>),
    Reading(Body),
    Over,
}

/// What the client gets next.
enum Step {
    /// The upstream's own response.
    Pass(Response),
    /// The head of a stream.
    Head(Head),
    /// More of that stream.
    Bytes(Vec<u8>),
    /// The rest of the response, with its head unless that has been given.
    Done(Option<Head>, Vec<u8>),
    /// A broken connection.
    Abort(Error),
}

impl Conversation {
    /// Talks to the upstream until the head of the client's response is known. A stream's body does the rest.
    pub(crate) async fn answer(
        gateway: Arc<Gateway>,
        route: &Route,
        request: Parts,
        body: Bytes,
        share: Share,
        mut open: OpenRequest,
    ) -> Response {
        let exchange = &gateway.exchange;
        let opened =
            match compute(body.len() > SLOW_READ_BYTES, || exchange.open_if_prepared(route, body.clone())) {
                Some(opened) => opened,
                None => gateway.slow_work.run(|| exchange.open(route, body.clone())).await,
            };
        // The relay may have written another body to send, and keeps only that.
        drop(body);
        let relay = match opened {
            Ok(relay) => relay,
            Err(failure) => {
                return open.answered_with(head::response(
                    &failure.head(),
                    HeaderMap::new(),
                    failure.body().into(),
                ));
            }
        };
        let (response_headers, state) = (HeaderMap::new(), State::Over);
        let mut this = Box::new(Self {
            gateway,
            relay,
            request,
            _share: share,
            state,
            response_headers,
            received: 0,
            unended: 0,
            error: None,
        });
        head::copy_out_of_buffer(&mut this.request);
        this.log_events();
        this.send();

        let step = this.step().await;
        let headers = std::mem::take(&mut this.response_headers);
        match step {
            Step::Pass(response) => this.gateway.clone().pass_on(response, open),
            Step::Done(Some(head), bytes) => {
                let response = open.answered_with(head::response(&head, headers, bytes.into()));
                match this.relay.failure().and(this.error.as_ref()) {
                    Some(error) => head::with_error_code(response, error.kind()),
                    None => response,
                }
            }
            Step::Head(head) => {
                let mut response = head::response(&head, headers, Body::empty());
                // This tells an nginx in front of the gateway not to hold the stream back.
                response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
                open.set_status(response.status());
                response.map(|_| this.into_body(open))
            }
            Step::Bytes(_) | Step::Done(None, _) | Step::Abort(_) => {
                unreachable!("a relay gives a head first")
            }
        }
    }

    fn into_body(self: Box<Self>, open: OpenRequest) -> Body {
        Body::stream(futures_util::stream::unfold((self, open), |(mut this, open)| async move {
            let bytes = this.next_of_stream().await?;
            Some((bytes.map(Bytes::from), (this, open)))
        }))
    }

    async fn next_of_stream(&mut self) -> Option<Result<Vec<u8>, Error>> {
        while !matches!(self.state, State::Over) {
            let bytes = match tokio::time::timeout(Duration::from_secs(KEEP_ALIVE_SECONDS), self.step()).await
            {
                Ok(Step::Bytes(bytes) | Step::Done(_, bytes)) => bytes,
                Ok(Step::Abort(error)) => return Some(Err(error)),
                Ok(Step::Pass(_) | Step::Head(_)) => unreachable!("a relay gives one head"),
                Err(_) => self.relay.keep_alive().to_vec(),
            };
            if !bytes.is_empty() {
                return Some(Ok(bytes));
            }
        }
        None
    }

    /// Goes on until there is something for the client. All that it waits for is kept in `self`, so its future can be
    /// dropped, to keep the client's stream alive, with nothing lost.
    async fn step(&mut self) -> Step {
        loop {
            let step = match &mut self.state {
                State::Sending(response) => match response.await {
                    Ok(response) => self.begin(response),
                    Err(error) => self.end_try(Some(error)),
                },
                State::Reading(body) if self.relay.wants_more() => match body.chunk().await {
                    Some(Ok(chunk)) => self.push(&chunk),
                    ended => self.end_try(ended.and_then(Result::err)),
                },
                State::Reading(_) => self.end_try(None),
                State::Over => unreachable!("no step follows the last"),
            };
            if let Some(step) = step {
                return step;
            }
        }
    }

    /// Starts a try.
    fn send(&mut self) {
        let mut request = Request::new(Bytes::from_owner(self.relay.request().clone()).into());
        *request.method_mut() = self.request.method.clone();
        *request.uri_mut() = self.request.uri.clone();
        *request.headers_mut() = head::edited(self.request.headers.clone(), &self.relay.request_headers());
        let gateway = self.gateway.clone();
        (self.received, self.unended, self.response_headers) = (0, 0, HeaderMap::new());
        self.state = State::Sending(Box::pin(async move {
            let wants_identity =
                request.headers().get(ACCEPT_ENCODING).is_some_and(|value| value == "identity");
            let response = gateway.upstream.send(request).await?;
            if !gateway.exchange.options().observe {
                check_readable(&response, wants_identity)?;
            }
            Ok(response)
        }));
    }

    fn begin(&mut self, response: Response) -> Option<Step> {
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let step = match self.relay.begin(response.status().as_u16(), content_type) {
            Begin::Pass => {
                self.state = State::Over;
                return Some(Step::Pass(response));
            }
            Begin::Stream(head) => Some(Step::Head(head)),
            Begin::Read => None,
        };
        let (parts, body) = response.into_parts();
        (self.response_headers, self.state) = (parts.headers, State::Reading(body));
        step
    }

    fn push(&mut self, chunk: &[u8]) -> Option<Step> {
        self.received = self.received.saturating_add(chunk.len());
        self.unended = self.unended.saturating_add(chunk.len());
        // An event is read once its line has ended, so a small chunk can start much work.
        let ended = if chunk.contains(&b'\n') { std::mem::take(&mut self.unended) } else { 0 };
        stream_bytes(compute(ended > SLOW_READ_BYTES, || self.relay.push(chunk)))
    }

    fn end_try(&mut self, error: Option<Error>) -> Option<Step> {
        let reason = error.as_ref().map(Error::to_string);
        let end = match (&error, &reason) {
            (Some(error), _) if error.kind() == ErrorKind::UpstreamTimeout => BodyEnd::TimedOut,
            (_, Some(reason)) => BodyEnd::Broken(reason),
            (_, None) => BodyEnd::Complete,
        };
        if let Some(error) = &error {
            self.gateway.note(error);
        }
        self.error = error;
        match self.finish(end) {
            Next::Again { bytes } => {
                self.error = None;
                self.send();
                stream_bytes(bytes)
            }
            Next::Done { head, bytes } => Some(Step::Done(head, bytes)),
            Next::Abort => Some(Step::Abort(
                self.error.take().unwrap_or_else(|| ErrorKind::UpstreamBroken.error("it broke off")),
            )),
        }
    }

    /// Lets go of the upstream's response, has the try judged, and records, counts and logs it.
    fn finish(&mut self, end: BodyEnd) -> Next {
        self.state = State::Over;
        let earlier = self.relay.tries().len();
        let next = compute(self.received > SLOW_JUDGEMENT_BYTES, || self.relay.finish(end));
        for attempt in &self.relay.tries()[earlier..] {
            self.gateway.metrics.count_try(attempt);
            if let Some(journal) = &self.gateway.journal {
                for judged in attempt.judged() {
                    journal.record(Box::new(judged.clone()));
                }
            }
        }
        self.log_events();
        next
    }

    fn log_events(&mut self) {
        for line in self.relay.take_events().into_iter().filter_map(|event| event.line) {
            self.gateway.log.write(line);
        }
    }
}

/// The calls that had come when the client went away are recorded too.
impl Drop for Conversation {
    fn drop(&mut self) {
        if matches!(self.state, State::Over) || std::thread::panicking() {
            return;
        }
        let error = ErrorKind::ClientGone.error(
            "a request was cancelled: its client went away, stopped reading, or was cut off at shutdown",
        );
        self.gateway.note(&error);
        if matches!(self.state, State::Reading(_)) {
            _ = self.finish(BodyEnd::Broken("the client went away"));
        }
    }
}

fn stream_bytes(bytes: Vec<u8>) -> Option<Step> {
    (!bytes.is_empty()).then_some(Step::Bytes(bytes))
}

/// Refuses a response that would keep a model's reply from the exchange.
fn check_readable(response: &Response, wants_identity: bool) -> Result<(), Error> {
    let status = response.status();
    // A client would follow a redirect by itself, with its key, and get calls that nobody has checked.
    if status.is_redirection() {
        return Err(ErrorKind::UpstreamRedirected.error(format_args!(
            "the upstream answered with a redirect ({}), which is not followed; name its final URL in --upstream",
            status.as_u16()
        )));
    }
    let is_compressed = response.headers().get_all(CONTENT_ENCODING).iter().any(|value| value != "identity");
    if status.is_success() && wants_identity && is_compressed {
        return Err(
            ErrorKind::UpstreamBroken.error("the upstream compressed its reply, though it was asked not to")
        );
    }
    Ok(())
}

/// Does `work`. If it may be slow, the thread's other connections move to another thread meanwhile.
fn compute<T>(may_be_slow: bool, work: impl FnOnce() -> T) -> T {
    if may_be_slow { tokio::task::block_in_place(work) } else { work() }
}
