//! Reading and writing the server-sent events that carry messages.

use std::collections::VecDeque;
use std::time::Duration;

use callpact::reply::{Frame, Frames};
use callpact_http::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use callpact_http::http::{HeaderMap, HeaderValue};
use callpact_http::{Body, Error, ErrorKind, Response, has_media_type};

use super::EVENT_STREAM;
use crate::message;

/// A comment, which keeps clients and what stands before them from taking a silent stream for dead.
pub(super) const KEEP_ALIVE: &[u8] = b":\n\n";
pub(super) const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);

/// One event, or a comment that stands alone.
pub(super) struct Event {
    raw: Vec<u8>,
    pub(super) id: Option<Vec<u8>>,
    pub(super) data: Vec<u8>,
}

impl Event {
    fn frame(&self) -> Frame<'_> {
        Frame { raw: &self.raw }
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.frame().field("event").filter(|it| !it.is_empty()).unwrap_or(b"message") == name.as_bytes()
    }

    pub(super) fn is_message(&self) -> bool {
        self.is_named("message") && !self.data.trim_ascii().is_empty()
    }

    /// How long the server wants a client to wait before it resumes the stream.
    pub(super) fn retry(&self) -> Option<Duration> {
        str::from_utf8(self.frame().field("retry")?).ok()?.parse().ok().map(Duration::from_millis)
    }

    /// Puts `json` in place of its data. Its bytes stay as they came if that is the same.
    pub(super) fn set_data(&mut self, json: Vec<u8>) {
        if json == self.data {
            return;
        }
        let mut raw = Vec::new();
        for name in ["event", "retry"] {
            if let Some(value) = self.frame().field(name) {
                raw.extend([name.as_bytes(), b": ", value, b"\n"].concat());
            }
        }
        raw.extend(write(self.id.as_deref(), &json));
        (self.raw, self.data) = (raw, json);
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.raw
    }
}

/// Takes whole events out of a body. Half an event at its end is dropped, as a client would drop it.
pub(super) struct EventReader {
    body: Body,
    frames: Frames,
    ready: VecDeque<Vec<u8>>,
    limit: usize,
}

impl EventReader {
    /// No event may have more than `limit` bytes.
    pub(super) fn new(body: Body, limit: usize) -> Self {
        Self { body, frames: Frames::default(), ready: VecDeque::new(), limit }
    }

    pub(super) async fn next(&mut self) -> Result<Option<Event>, Error> {
        loop {
            if self.ready.front().map_or(self.frames.waiting(), Vec::len) > self.limit {
                return Err(ErrorKind::UpstreamTooLarge.error(format_args!(
                    "an event of the server's has more than {} bytes, which is the limit of --max-body",
                    self.limit
                )));
            }
            if let Some(raw) = self.ready.pop_front() {
                let frame = Frame { raw: &raw };
                let (id, data) =
                    (frame.field("id").map(Vec::from), frame.data().unwrap_or_default().into_owned());
                return Ok(Some(Event { raw, id, data }));
            }
            let Some(chunk) = self.body.chunk().await.transpose()? else { return Ok(None) };
            self.frames.push(&chunk, |frame| self.ready.push_back(frame.raw.to_vec()));
        }
    }
}

/// The event that carries `json`.
pub(super) fn write(id: Option<&[u8]>, json: &[u8]) -> Vec<u8> {
    let id_line = id.map(|id| [b"id: ", id, b"\n"].concat()).unwrap_or_default();
    [&id_line[..], b"data: ", &message::one_line(json), b"\n"].concat()
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    response.status().is_success() && has_media_type(response.headers(), EVENT_STREAM)
}

/// A response that is a stream of events, with `headers` beside those that such a response needs.
pub(super) fn response(mut headers: HeaderMap, body: Body) -> Response {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    let mut response = Response::new(body);
    *response.headers_mut() = headers;
    response
}
