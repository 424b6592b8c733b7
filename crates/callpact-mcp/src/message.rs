//! JSON-RPC messages: their envelopes, and the few that are written here.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use callpact::guard::Judged;
use callpact::json::Span;
use callpact::{Value, object};

use crate::{MESSAGE_LIMIT, Outline};

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;
pub(crate) const HEADER_MISMATCH: i32 = -32020;
/// The errors that MCP itself defines. They are for the client's program, which acts on them, and not for a model.
pub(crate) const PROTOCOL_ERRORS: RangeInclusive<i32> = -32099..=-32020;

/// From revision 2026-07-28 on, each request says under this prefix of `_meta` how it is to be read.
pub(crate) const META_PREFIX: &str = "io.modelcontextprotocol/";

/// One request, notification or response.
pub(crate) struct Message<'a> {
    /// Opened as far as the members of `params` and `result`.
    pub(crate) span: Span<'a>,
    pub(crate) id: Option<Value>,
    pub(crate) method: Option<String>,
}

impl<'a> Message<'a> {
    /// `None` unless it is an object that every reader takes for the same message.
    fn read(span: Span<'a>) -> Option<Self> {
        span.as_object()?;
        if ["id", "method", "params"].iter().any(|key| span[key].is_repeated()) {
            return None;
        }
        Some(Self { id: span["id"].to_value(), method: span["method"].as_str().map(String::from), span })
    }

    pub(crate) fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// The id, if this is a request.
    pub(crate) fn request_id(&self) -> Option<&Value> {
        self.id.as_ref().filter(|id| self.method.is_some() && !id.is_null())
    }

    /// The id of the request that this answers, if it is a response that names one.
    pub(crate) fn response_id(&self) -> Option<&Value> {
        self.id.as_ref().filter(|id| self.method.is_none() && !id.is_null())
    }

    /// Whether it is a request, a notification or a response, so that its sender knows what to expect.
    pub(crate) fn is_well_formed(&self) -> bool {
        let has_no_id = self.span["id"].is_absent();
        match self.method {
            Some(_) => has_no_id || self.id.as_ref().is_some_and(is_id),
            None => !self.span["result"].is_absent() || self.span.has("error"),
        }
    }

    pub(crate) fn error_code(&self) -> Option<i32> {
        self.span["error"].as_object()?.get("code")?.to_value()?.as_integer()
    }

    /// The revision that this names in its `_meta`, as requests do from 2026-07-28 on.
    pub(crate) fn protocol_version(&self) -> Option<Cow<'a, str>> {
        self.params()["_meta"].opened(1)[&format!("{META_PREFIX}protocolVersion")].as_str()
    }

    pub(crate) fn params(&self) -> &Span<'a> {
        &self.span["params"]
    }

    /// The name that a server gives itself in this answer, if it does.
    pub(crate) fn server_name(&self) -> Option<String> {
        let result = &self.span["result"];
        let meta = result["_meta"].opened(1);
        let about = result["serverInfo"].or(&meta[&format!("{META_PREFIX}serverInfo")]).opened(1);
        about["name"].as_str().map(String::from)
    }

    /// The members of `_meta` that a 2026 server needs on every request; none before that revision.
    pub(crate) fn protocol_meta(&self) -> Option<Value> {
        let mut meta = self.params()["_meta"].to_value()?;
        meta.get(&format!("{META_PREFIX}protocolVersion"))?;
        let general = ["protocolVersion", "clientInfo", "clientCapabilities"];
        meta.as_object_mut()?
            .retain(|key, _| key.strip_prefix(META_PREFIX).is_some_and(|it| general.contains(&it)));
        Some(meta)
    }
}

/// The messages of one line.
pub(crate) struct Batch<'a> {
    pub(crate) messages: Vec<Message<'a>>,
    /// Whether they stand in an array, as revision 2025-03-26 allows.
    pub(crate) bracketed: bool,
}

impl<'a> Batch<'a> {
    pub(crate) fn read(line: &'a [u8]) -> Option<Self> {
        let span = Span::read(line, 2).ok()?;
        let bracketed = span.as_array().is_some();
        let messages = match span.as_array() {
            Some(items) => items.iter().map(|item| Message::read(item.opened(2))).collect::<Option<_>>()?,
            None => vec![Message::read(span)?],
        };
        Some(Self { messages, bracketed })
    }

    /// The message, unless this is an array.
    pub(crate) fn single(&self) -> Option<&Message<'a>> {
        self.messages.first().filter(|_| !self.bracketed)
    }

    pub(crate) fn request_ids(&self) -> Vec<Value> {
        self.messages.iter().filter_map(Message::request_id).cloned().collect()
    }

    /// A line that holds `messages` in the manner of this one, if there are any.
    pub(crate) fn line_of(&self, messages: &[impl std::borrow::Borrow<[u8]>]) -> Option<Vec<u8>> {
        let first = messages.first()?;
        let mut line = if self.bracketed { array(messages) } else { first.borrow().to_vec() };
        line.push(b'\n');
        Some(line)
    }
}

/// A JSON array of `items`.
pub(crate) fn array(items: &[impl std::borrow::Borrow<[u8]>]) -> Vec<u8> {
    [b"[", &items.join(&b',')[..], b"]"].concat()
}

pub(crate) fn array_line(items: &[Vec<u8>]) -> Vec<u8> {
    [&array(items)[..], b"\n"].concat()
}

pub(crate) fn line(message: &Value) -> Vec<u8> {
    format!("{message}\n").into_bytes()
}

/// `json`, which may be spread over lines, as one line with its end.
pub(crate) fn one_line(json: &[u8]) -> Vec<u8> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json).trim_ascii();
    if memchr::memchr2(b'\n', b'\r', json).is_none() {
        return [json, b"\n"].concat();
    }
    let (mut line, mut is_in_string, mut is_escaped) = (Vec::with_capacity(json.len() + 1), false, false);
    for &byte in json {
        match byte {
            // A string may not hold these, and leaving them out would change what it says.
            b'\n' if is_in_string => line.extend_from_slice(b"\\n"),
            b'\r' if is_in_string => line.extend_from_slice(b"\\r"),
            b'\n' | b'\r' => line.push(b' '),
            _ => line.push(byte),
        }
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
    }
    line.push(b'\n');
    line
}

/// Whether MCP allows `value` as the id of a request.
pub(crate) fn is_id(value: &Value) -> bool {
    matches!(value, Value::String(_) | Value::Number(_))
}

/// The answer to a message of the client's that is past [`MESSAGE_LIMIT`], and what to log.
pub(crate) fn too_long(outline: &Outline) -> (Vec<u8>, String) {
    let complaint = format!("a message over {} MiB was not sent to the server", MESSAGE_LIMIT >> 20);
    (line(&error(&id_in(&outline.json()), INVALID_REQUEST, &complaint)), complaint)
}

pub(crate) fn request(id: Value, method: &str, params: Value) -> Value {
    object! { "jsonrpc" => "2.0", "id" => id, "method" => method, "params" => params }
}

pub(crate) fn result(id: &Value, result: Value) -> Value {
    object! { "jsonrpc" => "2.0", "id" => id.clone(), "result" => result }
}

pub(crate) fn error(id: &Value, code: i32, message: &str) -> Value {
    failure(id, object! { "code" => code, "message" => message })
}

/// The response that carries `error`. MCP allows no `null` for an id that is not known, so that is left out.
pub(crate) fn failure(id: &Value, error: Value) -> Value {
    match id {
        Value::Null => object! { "jsonrpc" => "2.0", "error" => error },
        id => object! { "jsonrpc" => "2.0", "id" => id.clone(), "error" => error },
    }
}

/// The id of a message that may be faulty in other ways, or `null`.
pub(crate) fn id_in(message: &[u8]) -> Value {
    Span::read(message, 1).ok().and_then(|span| span["id"].to_value()).unwrap_or_default()
}

pub(crate) fn text_block(text: &str) -> Value {
    object! { "type" => "text", "text" => text }
}

/// The answer that tells a model why its call was not run, if the call has an id.
pub(crate) fn refusal(call: &Message, feedback: &str) -> Option<Value> {
    let id = call.id.as_ref()?;
    if id.is_null() {
        return Some(error(id, INVALID_REQUEST, feedback));
    }
    match Judged::mcp_refusal(feedback, call.params().has("task")) {
        Ok(mut answer) => {
            answer.as_object_mut()?.extend(call.protocol_meta().map(|_| ("resultType", "complete".into())));
            Some(result(id, answer))
        }
        Err(error) => Some(failure(id, error)),
    }
}
