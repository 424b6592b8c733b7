//! The messages for one response of a local server, which a client in a session may come back for.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Instant;

use callpact_http::http::HeaderMap;
use callpact_http::{Body, Bytes, Error, ErrorKind, Response};
use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::process::Process;
use super::router::Sharing;
use crate::http::answers;
use crate::http::events::{self, KEEP_ALIVE, KEEP_ALIVE_INTERVAL};
use crate::message::{self, Batch};

/// About what a message takes beside its text.
const BYTES_PER_MESSAGE: usize = 64;
/// Tells a client how many milliseconds to wait before it resumes a stream that has broken off.
const RETRY_FIELD: &[u8] = b"retry: 1000\n";

/// Messages in order. Each has a position, which begins at 1.
pub(super) struct Stream {
    sent: Queue,
    waiting: Queue,
    /// The position of the last message that does not wait.
    position: u64,
    open_requests: usize,
    takes_events: bool,
    /// How many readers it has had. Only the latest gets messages.
    readers: u64,
    is_read: bool,
    waker: Option<Waker>,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<Bytes>,
    bytes: usize,
}

impl Queue {
    fn push_back(&mut self, message: Bytes) {
        self.bytes += message.len() + BYTES_PER_MESSAGE;
        self.messages.push_back(message);
    }

    fn pop_front(&mut self) -> Option<Bytes> {
        self.messages.pop_front().inspect(|message| self.bytes -= message.len() + BYTES_PER_MESSAGE)
    }

    fn move_back_to_front_of(&mut self, other: &mut Self) -> bool {
        let Some(message) = self.messages.pop_back() else { return false };
        self.bytes -= message.len() + BYTES_PER_MESSAGE;
        other.bytes += message.len() + BYTES_PER_MESSAGE;
        other.messages.push_front(message);
        true
    }
}

/// One client's turn at reading a stream.
pub(super) struct Reading {
    pub(super) stream: u64,
    reader: u64,
    is_resumable: bool,
}

impl Stream {
    pub(super) fn new(open_requests: usize, takes_events: bool) -> Self {
        let (sent, waiting) = Default::default();
        Self {
            sent,
            waiting,
            position: 0,
            open_requests,
            takes_events,
            readers: 0,
            is_read: false,
            waker: None,
        }
    }

    pub(super) fn is_read(&self) -> bool {
        self.is_read
    }

    pub(super) fn is_answered(&self) -> bool {
        self.open_requests == 0
    }

    pub(super) fn takes_events(&self) -> bool {
        self.takes_events
    }

    pub(super) fn sent_bytes(&self) -> usize {
        self.sent.bytes
    }

    pub(super) fn waiting_bytes(&self) -> usize {
        self.waiting.bytes
    }

    fn wake(&mut self) {
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }

    pub(super) fn push(&mut self, json: Vec<u8>) {
        self.waiting.push_back(json.into());
        self.wake();
    }

    pub(super) fn finish_request(&mut self, answer: Option<Vec<u8>>) {
        self.open_requests -= 1;
        if let Some(answer) = answer {
            self.push(answer);
        }
        self.wake();
    }

    /// Gives the stream to a new reader, and ends it for an earlier one.
    pub(super) fn attach(&mut self, number: u64, sharing: Sharing) -> Reading {
        (self.readers, self.is_read) = (self.readers + 1, true);
        self.wake();
        Reading { stream: number, reader: self.readers, is_resumable: sharing == Sharing::OneSession }
    }

    pub(super) fn detach(&mut self, reading: &Reading) {
        self.is_read &= reading.reader != self.readers;
    }

    /// Has the messages after `position` wait again, as far as they are kept.
    pub(super) fn rewind_to(&mut self, position: u64) {
        while self.position > position && self.sent.move_back_to_front_of(&mut self.waiting) {
            self.position -= 1;
        }
    }

    /// Forgets the oldest messages that were sent, until at least `bytes` are gone or none is left. It gives how many.
    pub(super) fn forget_sent(&mut self, bytes: usize) -> usize {
        let before = self.sent.bytes;
        while before - self.sent.bytes < bytes && self.sent.pop_front().is_some() {}
        before - self.sent.bytes
    }

    /// Drops the oldest messages that wait, until no more than so many are left.
    pub(super) fn keep_last(&mut self, messages: usize, bytes: usize) {
        while self.waiting.messages.len() > messages || self.waiting.bytes > bytes {
            self.waiting.pop_front();
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.wake();
    }
}

fn event_id(stream: u64, position: u64) -> String {
    format!("{stream}-{position}")
}

pub(super) fn read_event_id(id: &[u8]) -> Option<(u64, u64)> {
    let (stream, position) = str::from_utf8(id).ok()?.split_once('-')?;
    stream.parse().ok().zip(position.parse().ok())
}

/// Takes messages out of a stream. Dropping it is the client's disconnection.
pub(super) struct StreamReader {
    process: Arc<Process>,
    reading: Reading,
    last_message: Instant,
}

enum Next {
    Message(u64, Bytes),
    /// Nothing has come for a while.
    Silence,
    End,
}

impl StreamReader {
    pub(super) fn new(process: Arc<Process>, reading: Reading) -> Self {
        Self { process, reading, last_message: Instant::now() }
    }

    /// Waits until the stream has a message or has ended, and then gives it to `look`, unless it was dropped.
    async fn when_ready<T>(&self, mut look: impl FnMut(&mut Stream) -> T) -> Option<T> {
        poll_fn(|context| match self.process.router().stream(self.reading.stream) {
            Some(stream)
                if stream.readers == self.reading.reader
                    && stream.waiting.bytes == 0
                    && !stream.is_answered() =>
            {
                stream.waker = Some(context.waker().clone());
                Poll::Pending
            }
            stream => Poll::Ready(stream.map(&mut look)),
        })
        .await
    }

    pub(super) fn has_ended(&self) -> bool {
        let mut router = self.process.router();
        router
            .stream(self.reading.stream)
            .is_none_or(|stream| stream.is_answered() && stream.waiting.bytes == 0)
    }

    /// The first message, if it is also the last.
    pub(super) async fn lone_answer(&mut self) -> Option<Bytes> {
        let take = |stream: &mut Stream| {
            let is_answer = |json: &Bytes| !message::id_in(json).is_null();
            let is_alone = stream.is_answered() && stream.waiting.messages.front().is_some_and(is_answer);
            if is_alone { stream.waiting.pop_front() } else { None }
        };
        self.when_ready(take).await.flatten()
    }

    async fn next(&mut self) -> Result<Next, Error> {
        let take = |stream: &mut Stream| {
            let message =
                if stream.readers == self.reading.reader { stream.waiting.pop_front() } else { None };
            let Some(message) = message else { return Next::End };
            stream.position += 1;
            if self.reading.is_resumable && stream.takes_events {
                stream.sent.push_back(message.clone());
            }
            Next::Message(stream.position, message)
        };
        let patience = self.process.all.limits.http.upstream_timeout;
        if let Ok(next) = timeout(patience.min(KEEP_ALIVE_INTERVAL), self.when_ready(take)).await {
            self.last_message = Instant::now();
            return next.ok_or_else(|| {
                ErrorKind::UpstreamTooLarge.error("the client fell too far behind the server")
            });
        }
        let mut router = self.process.router();
        if self.last_message.elapsed() < patience || !router.owes_answer_on(self.reading.stream) {
            return Ok(Next::Silence);
        }
        router.abandon(self.reading.stream);
        Err(answers::silence(patience))
    }

    /// The answers to `batch` as one body, from a stream that takes no other messages.
    pub(super) async fn all_answers(mut self, batch: &Batch<'_>) -> Result<Vec<u8>, Error> {
        let mut answers: Vec<Vec<u8>> = Vec::new();
        loop {
            match self.next().await? {
                Next::Message(_, answer) => answers.push(answer.into()),
                Next::Silence => {}
                Next::End => break,
            }
        }
        batch
            .line_of(&answers)
            .ok_or_else(|| ErrorKind::UpstreamBroken.error("the request ended with no answer"))
    }

    /// An event with no message, from which a client can resume before the first message has come.
    pub(super) fn priming_event(&self) -> Vec<u8> {
        [RETRY_FIELD, &events::write(Some(event_id(self.reading.stream, 0).as_bytes()), b"")].concat()
    }

    /// A response that sends `first`, and then each message as an event.
    pub(super) fn into_response(self, first: Option<Vec<u8>>) -> Response {
        let rest = stream::unfold(self, |mut reader| async {
            let event = match reader.next().await {
                Ok(Next::Message(position, json)) => {
                    let id = reader.reading.is_resumable.then(|| event_id(reader.reading.stream, position));
                    Ok(events::write(id.as_ref().map(String::as_bytes), &json).into())
                }
                Ok(Next::Silence) => Ok(Bytes::from_static(KEEP_ALIVE)),
                Ok(Next::End) => return None,
                Err(error) => Err(error),
            };
            Some((event, reader))
        });
        let first = stream::iter(first.map(|event| Ok(event.into())));
        events::response(HeaderMap::new(), Body::stream(first.chain(rest)))
    }
}

impl Drop for StreamReader {
    fn drop(&mut self) {
        self.process.router().detach(&self.reading);
    }
}
