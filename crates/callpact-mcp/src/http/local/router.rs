//! Sorting the one output of a process into the streams of its clients.
//!
//! An answer goes by its id, and progress by its token. Clients that share a process choose the same ids and
//! tokens, so there the process gets the number of the request's stream for both, and each client its own back.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use callpact::json::Span;
use callpact::{Value, object};

use super::stream::{Reading, Stream};
use crate::MESSAGE_LIMIT;
use crate::message::{self, Batch, INTERNAL_ERROR, META_PREFIX, METHOD_NOT_FOUND, Message};

/// The number of the stream of the messages that belong to no request.
const STANDING: u64 = 0;
const MOST_REQUESTS: usize = 4096;
/// How many bytes may wait for the process to read them, and how many for its clients.
const MOST_WAITING_BYTES: usize = 2 * MESSAGE_LIMIT;
/// How much a session keeps for a client that resumes: bytes that were sent, streams that have their answers, and
/// messages that belong to no request.
const MOST_SENT_BYTES: usize = 4 << 20;
const MOST_ANSWERED_STREAMS: usize = 64;
const MOST_STANDING_MESSAGES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    OneSession,
    AllClients,
}

/// Why a process cannot take a request.
#[derive(Debug, thiserror::Error)]
pub(super) enum Busy {
    #[error("a request with this id is still open")]
    IdInUse,
    #[error("the request was not sent, because the server is too far behind")]
    Behind,
    #[error("the request was not sent, because the server has ended")]
    Ended,
}

pub(super) struct Router {
    sharing: Sharing,
    /// `None` once the process takes no more.
    input: Option<Sender<Vec<u8>>>,
    unwritten_bytes: usize,
    /// By the id that the process knows.
    requests: HashMap<Value, OpenRequest>,
    streams: BTreeMap<u64, Stream>,
    last_stream: u64,
    last_use: Instant,
    /// How the process has ended, once it has.
    ending: Option<String>,
}

struct OpenRequest {
    stream: u64,
    id: Value,
    progress_token: Option<Value>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Subscription,
    /// It may be the proxy's own, whose stream is no place for what a client should see.
    List,
    /// It names a level for log messages, without which a shared process sends it none.
    Logged,
    Other,
}

impl Router {
    pub(super) fn new(sharing: Sharing, input: Sender<Vec<u8>>) -> Self {
        Self {
            sharing,
            input: Some(input),
            unwritten_bytes: 0,
            requests: HashMap::new(),
            streams: BTreeMap::from([(STANDING, Stream::new(1, true))]),
            last_stream: STANDING,
            last_use: Instant::now(),
            ending: None,
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.input.is_some()
    }

    pub(super) fn close(&mut self) {
        self.input = None;
    }

    /// How long no client has been connected.
    pub(super) fn idle_time(&self) -> Duration {
        if self.streams.values().any(Stream::is_read) { Duration::ZERO } else { self.last_use.elapsed() }
    }

    pub(super) fn note_written(&mut self, bytes: usize) {
        self.unwritten_bytes -= bytes;
    }

    fn write(&mut self, json: &[u8]) {
        if let Some(input) = self.input.as_ref().filter(|_| self.unwritten_bytes <= MOST_WAITING_BYTES) {
            let line = message::one_line(json);
            self.unwritten_bytes += line.len();
            _ = input.send(line);
        }
    }

    /// Writes each message of `batch` on a line of its own, as few servers read a batch.
    pub(super) fn send(&mut self, batch: &Batch, takes_events: bool) -> Result<Option<Reading>, Busy> {
        let ids = batch.request_ids();
        let bytes: usize = batch.messages.iter().map(|message| message.span.bytes().len() + 1).sum();
        let mut seen = HashSet::new();
        if self.sharing == Sharing::OneSession
            && ids.iter().any(|id| self.requests.contains_key(id) || !seen.insert(id))
        {
            return Err(Busy::IdInUse);
        } else if self.requests.len() + ids.len() > MOST_REQUESTS
            || self.unwritten_bytes + bytes > MOST_WAITING_BYTES
        {
            return Err(Busy::Behind);
        } else if !self.is_open() && ids.is_empty() {
            return Err(Busy::Ended);
        }
        self.last_use = Instant::now();
        let reading = (!ids.is_empty()).then(|| {
            self.last_stream += 1;
            let stream = self.streams.entry(self.last_stream).or_insert(Stream::new(ids.len(), takes_events));
            stream.attach(self.last_stream, self.sharing)
        });
        for message in &batch.messages {
            match (message.request_id(), message.is("notifications/cancelled"), self.sharing) {
                (Some(id), ..) => self.send_request(message, id),
                // The id could be that of another client's request. A client cancels its own by disconnecting.
                (None, true, Sharing::AllClients) => {}
                (None, is_cancellation, _) => {
                    self.write(message.span.bytes());
                    if let Some(id) = message.params()["requestId"].to_value().filter(|_| is_cancellation) {
                        self.finish(&id, None);
                    }
                }
            }
        }
        if let Some(how) = self.ending.clone() {
            self.end(how);
        }
        Ok(reading)
    }

    fn send_request(&mut self, request: &Message, id: &Value) {
        let (stream, meta) = (self.last_stream, request.params()["_meta"].opened(1));
        let progress_token = meta["progressToken"].to_value();
        let kind = match request.method.as_deref() {
            Some("subscriptions/listen") => Kind::Subscription,
            Some("tools/list") => Kind::List,
            _ if meta.has(&format!("{META_PREFIX}logLevel")) => Kind::Logged,
            _ => Kind::Other,
        };
        let known_as = match self.sharing {
            Sharing::OneSession => {
                self.write(request.span.bytes());
                id.clone()
            }
            Sharing::AllClients => {
                let places = [&request.span["id"], &meta["progressToken"]];
                self.write(&replaced(&request.span, places, &stream.into()));
                stream.into()
            }
        };
        self.requests.insert(known_as, OpenRequest { stream, id: id.clone(), progress_token, kind });
    }

    /// Takes one message from the process.
    pub(super) fn deliver(&mut self, message: &Message) {
        match (message.response_id(), self.sharing) {
            (Some(id), Sharing::OneSession) => self.finish(id, Some(message.span.bytes().to_vec())),
            (Some(id), Sharing::AllClients) => {
                let Some(request) = self.requests.get(id) else { return };
                let meta = message.span["result"]["_meta"].opened(1);
                let answer =
                    replaced(&message.span, [&message.span["id"], subscription_id(&meta)], &request.id);
                self.finish(id, Some(answer));
            }
            (None, _) if message.method.is_none() => {}
            (None, Sharing::OneSession) => self.push(self.stream_for(message), message.span.bytes().to_vec()),
            (None, Sharing::AllClients) => self.deliver_shared(message),
        }
        self.trim();
    }

    /// The stream for a request or a notification in a session. The process does not say which request caused it.
    fn stream_for(&self, message: &Message) -> u64 {
        let newest = |fits: &dyn Fn(&OpenRequest) -> bool| {
            let is_usable =
                |it: &&OpenRequest| self.streams.get(&it.stream).is_some_and(Stream::takes_events);
            self.requests.values().filter(is_usable).filter(|it| fits(it)).map(|it| it.stream).max()
        };
        let is_read = |stream| self.streams.get(&stream).is_some_and(Stream::is_read);
        let found = if message.is("notifications/progress") {
            let token = message.params()["progressToken"].to_value();
            newest(&|request| request.progress_token == token)
        } else if message.id.is_some()
            || message.is("notifications/message")
            || message.is("notifications/cancelled")
        {
            // The process may wait for the answer to its request, so any open stream is better than none.
            let is_urgent = message.id.is_some() && !is_read(STANDING);
            newest(&|request| request.kind != Kind::List && is_read(request.stream))
                .or_else(|| newest(&|_| is_urgent))
        } else {
            None
        };
        found.unwrap_or(STANDING)
    }

    fn deliver_shared(&mut self, message: &Message) {
        if let Some(id) = &message.id {
            let error = message::error(id, METHOD_NOT_FOUND, "this revision has no requests from a server");
            return self.write(&message::line(&error));
        }
        let (params, meta) = (message.params(), message.params()["_meta"].opened(1));
        let place = match message.method.as_deref() {
            Some("notifications/progress") => &params["progressToken"],
            Some("notifications/cancelled") => &params["requestId"],
            _ => subscription_id(&meta),
        };
        let Some(known_as) = place.to_value() else {
            // A log message names no request, and must not reach a client that it is not about.
            let mut askers = self.requests.values().filter(|request| request.kind == Kind::Logged);
            if let (true, Some(only), None) =
                (message.is("notifications/message"), askers.next(), askers.next())
            {
                self.push(only.stream, message.span.bytes().to_vec());
            }
            return;
        };
        let Some(request) = self.requests.get(&known_as) else { return };
        let json = match &request.progress_token {
            Some(token) if message.is("notifications/progress") => replaced(&message.span, [place], token),
            None if message.is("notifications/progress") => return,
            _ if message.is("notifications/cancelled") => {
                replaced(&message.span, [place, subscription_id(&meta)], &request.id)
            }
            _ => replaced(&message.span, [place], &request.id),
        };
        self.push(request.stream, json);
        if message.is("notifications/cancelled") {
            self.finish(&known_as, None);
        }
    }

    fn push(&mut self, number: u64, json: Vec<u8>) {
        if let Some(stream) = self.streams.get_mut(&number).filter(|stream| stream.takes_events()) {
            stream.push(json);
        }
    }

    /// Ends the request that the process knows by `id`, with or without an answer.
    fn finish(&mut self, id: &Value, answer: Option<Vec<u8>>) {
        if let Some(stream) =
            self.requests.remove(id).and_then(|request| self.streams.get_mut(&request.stream))
        {
            stream.finish_request(answer);
        }
    }

    /// Answers every open request with an error, as the process has ended in the way that `how` says.
    pub(super) fn end(&mut self, how: String) {
        self.close();
        let text = format!("{how}; it did not answer, and the request may have taken effect");
        for (_, request) in self.requests.drain() {
            let error = message::line(&message::error(&request.id, INTERNAL_ERROR, &text));
            if let Some(stream) = self.streams.get_mut(&request.stream) {
                stream.finish_request(Some(error).filter(|_| request.kind != Kind::Subscription));
            }
        }
        if let (None, Some(standing)) = (self.ending.replace(how), self.streams.get_mut(&STANDING)) {
            standing.finish_request(None);
        }
    }

    /// Drops a stream with all that it holds, and cancels its requests.
    pub(super) fn abandon(&mut self, number: u64) {
        self.streams.remove(&number);
        let ids: Vec<_> =
            self.requests.extract_if(|_, request| request.stream == number).map(|(id, _)| id).collect();
        for id in ids {
            let params = object! { "requestId" => id };
            let notice =
                object! { "jsonrpc" => "2.0", "method" => "notifications/cancelled", "params" => params };
            self.write(&message::line(&notice));
        }
    }

    /// Keeps what the streams hold within the limits.
    fn trim(&mut self) {
        if let Some(standing) = self.streams.get_mut(&STANDING).filter(|stream| !stream.is_read()) {
            standing.keep_last(MOST_STANDING_MESSAGES, MOST_SENT_BYTES);
        }
        let mut sent: usize = self.streams.values().map(Stream::sent_bytes).sum();
        for stream in self.streams.values_mut() {
            sent -= stream.forget_sent(sent.saturating_sub(MOST_SENT_BYTES));
        }
        let answered = || self.streams.iter().filter(|(_, stream)| stream.is_answered() && !stream.is_read());
        if answered().count() > MOST_ANSWERED_STREAMS
            && let Some((&oldest, _)) = answered().min_by_key(|(_, stream)| stream.waiting_bytes() > 0)
        {
            self.streams.remove(&oldest);
        }
        // Waiting for a slow client would stop every other, so the one that is furthest behind loses its stream.
        if self.streams.values().map(Stream::waiting_bytes).sum::<usize>() > MOST_WAITING_BYTES
            && let Some((&slowest, stream)) =
                self.streams.iter_mut().max_by_key(|(_, stream)| stream.waiting_bytes())
        {
            if slowest == STANDING { stream.keep_last(0, 0) } else { self.abandon(slowest) }
        }
    }

    pub(super) fn reopen(&mut self, last_event: Option<&[u8]>) -> Option<Reading> {
        let (number, position) = match last_event {
            Some(id) => {
                super::stream::read_event_id(id).map(|(number, position)| (number, Some(position)))?
            }
            None => (STANDING, None),
        };
        let stream = self.streams.get_mut(&number)?;
        if let Some(position) = position {
            stream.rewind_to(position);
        }
        Some(stream.attach(number, self.sharing))
    }

    pub(super) fn stream(&mut self, number: u64) -> Option<&mut Stream> {
        self.streams.get_mut(&number)
    }

    /// Whether the stream is for a request that is owed an answer, so that the process must not stay silent.
    pub(super) fn owes_answer_on(&self, number: u64) -> bool {
        self.requests.values().any(|request| request.stream == number && request.kind != Kind::Subscription)
    }

    /// Notes that a client has disconnected. That cancels its request, except in a session.
    pub(super) fn detach(&mut self, reading: &Reading) {
        self.last_use = Instant::now();
        match (self.sharing, self.streams.get_mut(&reading.stream)) {
            (Sharing::OneSession, Some(stream)) => stream.detach(reading),
            (Sharing::OneSession, None) => {}
            (Sharing::AllClients, _) => self.abandon(reading.stream),
        }
        self.trim();
    }
}

fn subscription_id<'m, 'a>(meta: &'m Span<'a>) -> &'m Span<'a> {
    &meta[&format!("{META_PREFIX}subscriptionId")]
}

/// `message` with `value` in each of `places` that it has.
fn replaced<'a, const N: usize>(message: &Span<'a>, places: [&Span<'a>; N], value: &Value) -> Vec<u8> {
    let present = places.into_iter().filter(|place| place.is_set() && !place.bytes().is_empty());
    message.edited(present.map(|place| place.replacing(value.to_string())).collect())
}
