//! JSON-RPC messages: their envelopes, and the few that are written here.

use callpact::guard::Judged;
use callpact::json::Span;
use callpact::{Value, object};

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;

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
        self.id.as_ref().filter(|_| self.method.is_some())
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

pub(crate) fn line(message: &Value) -> Vec<u8> {
    format!("{message}\n").into_bytes()
}

pub(crate) fn request(id: Value, method: &str, params: Value) -> Value {
    object! { "jsonrpc" => "2.0", "id" => id, "method" => method, "params" => params }
}

pub(crate) fn result(id: &Value, result: Value) -> Value {
    object! { "jsonrpc" => "2.0", "id" => id.clone(), "result" => result }
}

pub(crate) fn error(id: &Value, code: i32, message: &str) -> Value {
    object! { "jsonrpc" => "2.0", "id" => id.clone(), "error" => object! { "code" => code, "message" => message } }
}

pub(crate) fn text_block(text: &str) -> Value {
    object! { "type" => "text", "text" => text }
}

/// The answer that tells a model why its call was not run, if the call has an id.
pub(crate) fn refusal(call: &Message, feedback: &str) -> Option<Value> {
    let id = call.id.as_ref()?;
    match Judged::mcp_refusal(feedback, call.params().has("task")) {
        Ok(mut answer) => {
            answer.as_object_mut()?.extend(call.protocol_meta().map(|_| ("resultType", "complete".into())));
            Some(result(id, answer))
        }
        Err(error) => Some(object! { "jsonrpc" => "2.0", "id" => id.clone(), "error" => error }),
    }
}
