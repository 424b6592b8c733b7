//! How the events of a stream are set apart, in the upstream's body and in the client's.

use crate::exchange::Route;
use crate::json::{Span, Value};
use crate::reply::{Frame, Frames};
use crate::wire::Api;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::exchange) enum Framing {
    ServerSentEvents,
    /// One JSON value on each line, as Ollama writes.
    Lines,
    /// One JSON array, as Gemini writes without `alt=sse`.
    Array,
}

impl Framing {
    /// The framing of a response, unless it is a whole one. A server may ignore the request's wish for a
    /// stream, and may give no `content-type`.
    pub(in crate::exchange) fn of(
        route: &Route,
        wants_stream: bool,
        content_type: Option<&str>,
    ) -> Option<Self> {
        let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
        if content_type.contains("event-stream") {
            Some(Self::ServerSentEvents)
        } else if route.api() == Api::Ollama {
            wants_stream.then_some(Self::Lines)
        } else if route.is_array {
            Some(Self::Array)
        } else {
            (wants_stream && !content_type.contains("json")).then_some(Self::ServerSentEvents)
        }
    }
}

pub(super) enum Piece<'a> {
    Data(&'a [u8]),
    Comment(&'a [u8]),
}

/// What the framing alone shows of a body's end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// It ends inside an event or inside its array.
    Cut,
    /// It ends after a whole event, where more could have followed.
    BetweenEvents,
    /// Its array has been closed.
    Closed,
}

/// Splits the upstream's body into events.
pub(super) struct Splitter {
    framing: Framing,
    frames: Frames,
    /// The unfinished line, or the unfinished item of the array.
    waiting: Vec<u8>,
    /// How many braces of that item are open, and where in a string it ends.
    open_braces: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// How the body ends, going by the array's brackets so far.
    array_ending: Ending,
}

impl Splitter {
    pub(super) fn new(framing: Framing) -> Self {
        let (frames, waiting) = (Frames::default(), Vec::new());
        Self {
            framing,
            frames,
            waiting,
            open_braces: 0,
            is_in_string: false,
            is_escaped: false,
            array_ending: Ending::BetweenEvents,
        }
    }

    /// This splitter, leaving an empty one in its place.
    pub(super) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.framing))
    }

    pub(super) fn waiting(&self) -> usize {
        self.frames.waiting() + self.waiting.len()
    }

    pub(super) fn push(&mut self, mut chunk: &[u8], mut piece: impl FnMut(Piece)) {
        if self.framing == Framing::ServerSentEvents {
            return self.frames.push(chunk, |frame| split_frame(frame, &mut piece));
        }
        if self.framing == Framing::Array {
            return self.push_array(chunk, piece);
        }
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            self.waiting.extend_from_slice(&chunk[..end]);
            piece(Piece::Data(&self.waiting));
            self.waiting.clear();
            chunk = &chunk[end + 1..];
        }
        self.waiting.extend_from_slice(chunk);
    }

    /// Hands on each item as its last brace closes. Only the braces outside strings are counted here, and the
    /// reader of the event finds any other fault, such as bytes between the items.
    fn push_array(&mut self, chunk: &[u8], mut piece: impl FnMut(Piece)) {
        for &byte in chunk {
            if self.waiting.is_empty() && (byte.is_ascii_whitespace() || b"[,]".contains(&byte)) {
                match byte {
                    b'[' | b',' => self.array_ending = Ending::Cut,
                    b']' => self.array_ending = Ending::Closed,
                    _ => {}
                }
                continue;
            }
            self.waiting.push(byte);
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => self.is_escaped = byte == b'\\',
                b'{' => self.open_braces += 1,
                b'}' if self.open_braces > 1 => self.open_braces -= 1,
                b'}' => {
                    piece(Piece::Data(&self.waiting));
                    self.waiting.clear();
                    self.open_braces = 0;
                }
                _ => {}
            }
        }
    }

    /// Hands on what is left, unless it is half an event, and says how the body ends.
    pub(super) fn finish(self, mut piece: impl FnMut(Piece)) -> Ending {
        let rest = self.frames.rest();
        let last = rest.data().unwrap_or(self.waiting[..].into());
        if Span::read(&last, 1).is_ok() || last.trim_ascii() == b"[DONE]" {
            piece(Piece::Data(&last));
        } else if !self.waiting.trim_ascii().is_empty() || has_more_than_comments(rest) {
            return Ending::Cut;
        }
        self.array_ending
    }
}

fn has_more_than_comments(frame: Frame) -> bool {
    let mut lines = frame.raw.split(|byte| matches!(byte, b'\n' | b'\r'));
    lines.any(|line| !line.starts_with(b":") && !line.trim_ascii().is_empty())
}

fn split_frame(frame: Frame, piece: &mut impl FnMut(Piece)) {
    match (frame.data(), frame.field("")) {
        (Some(data), _) => piece(Piece::Data(&data)),
        (None, Some(comment)) => piece(Piece::Comment(comment)),
        (None, None) => {}
    }
}

/// Adds `json` to `bytes` with nothing in it that a client could take for the end of a line.
fn push_as_one_line(mut json: &[u8], bytes: &mut Vec<u8>) {
    while let Some(at) = json.iter().position(|byte| matches!(byte, b'\n' | b'\r' | 0xc2 | 0xe2)) {
        bytes.extend_from_slice(&json[..at]);
        let (written, length): (&[u8], _) = match &json[at..] {
            // In JSON these are white space.
            [b'\n' | b'\r', ..] => (b" ", 1),
            // These stand in strings, and Ollama's Python SDK splits lines at them too.
            [0xc2, 0x85, ..] => (br"\u0085", 2),
            [0xe2, 0x80, 0xa8, ..] => (br"\u2028", 3),
            [0xe2, 0x80, 0xa9, ..] => (br"\u2029", 3),
            other => (&other[..1], 1),
        };
        bytes.extend_from_slice(written);
        json = &json[at + length..];
    }
    bytes.extend_from_slice(json);
}

/// What waits to be written to the client.
pub(super) struct Output {
    framing: Framing,
    /// Google's Python SDK reads a comment as JSON, and fails.
    takes_comments: bool,
    has_event: bool,
    bytes: Vec<u8>,
}

impl Output {
    pub(super) fn new(api: Api, framing: Framing) -> Self {
        let takes_comments = framing == Framing::ServerSentEvents && api != Api::Gemini;
        Self { framing, takes_comments, has_event: false, bytes: Vec::new() }
    }

    /// Writes one event, with its `name` if that is not empty and the framing has a place for it.
    pub(super) fn event(&mut self, name: &str, json: &[u8]) {
        let (lead, end): (&[u8], &[u8]) = match self.framing {
            Framing::ServerSentEvents => (b"data: ", b"\n\n"),
            Framing::Lines => (b"", b"\n"),
            Framing::Array => (if self.has_event { b",\n" } else { b"[" }, b""),
        };
        if self.framing == Framing::ServerSentEvents && !name.is_empty() && !name.contains(char::is_control) {
            self.bytes.extend_from_slice(b"event: ");
            self.bytes.extend_from_slice(name.as_bytes());
            self.bytes.push(b'\n');
        }
        self.bytes.extend_from_slice(lead);
        push_as_one_line(json, &mut self.bytes);
        self.bytes.extend_from_slice(end);
        self.has_event = true;
    }

    /// Writes an event that is named for its `type`, if it has one.
    pub(super) fn value(&mut self, event: &Value) {
        self.event(event["type"].as_str().unwrap_or_default(), event.to_string().as_bytes());
    }

    pub(super) fn comment(&mut self, text: &[u8]) {
        if self.takes_comments {
            self.bytes.extend([b": ", text, b"\n\n"].concat());
        }
    }

    pub(super) fn keep_alive(&self) -> &'static [u8] {
        match self.framing {
            Framing::ServerSentEvents if self.takes_comments => b": keep-alive\n\n",
            Framing::ServerSentEvents => b"\n\n",
            // Ollama's SDKs refuse an empty line. A space only indents the next one.
            Framing::Lines | Framing::Array => b" ",
        }
    }

    pub(super) fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }

    /// The last bytes of the body.
    pub(super) fn close(&mut self) -> Vec<u8> {
        if self.framing == Framing::Array {
            self.bytes.extend_from_slice(if self.has_event { b"]" } else { b"[]" });
        }
        self.take()
    }
}
