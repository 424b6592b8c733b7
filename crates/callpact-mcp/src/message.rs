//! JSON-RPC messages: their envelopes, and the few that are written here.

use callpact::{Value, object};

use crate::spans::{Members, Span};

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;

/// From revision 2026-07-28 on, each request says under this prefix of `_meta` how it is to be read.
pub(crate) const META_PREFIX: &str = "io.modelcontextprotocol/";

/// One request, notification or response.
pub(crate) struct Message<'a> {
    pub(crate) span: Span<'a>,
    pub(crate) id: Option<Value>,
    pub(crate) method: Option<String>,
    pub(crate) members: Members<'a>,
}

impl<'a> Message<'a> {
    /// `None` unless it is an object that every reader takes for the same message.
    fn read(span: Span<'a>) -> Option<Self> {
        let members = span.members()?;
        members.only("params").ok()?;
        let id = members.only("id").ok()?.and_then(Span::value);
        let method = members.only("method").ok()?.and_then(Span::text);
        Some(Self { span, id, method, members })
    }

    pub(crate) fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// The id, if this is a request.
    pub(crate) fn request_id(&self) -> Option<&Value> {
        self.id.as_ref().filter(|_| self.method.is_some())
    }

    pub(crate) fn param(&self, key: &str) -> Option<Span<'a>> {
        self.members.get("params")?.get(key)
    }

    /// The members of `_meta` that a 2026 server needs on every request; none before that revision.
    pub(crate) fn protocol_meta(&self) -> Option<Value> {
        let mut meta = self.param("_meta")?.value()?;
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
        let span = Span::of(line)?;
        let items = span.items();
        let bracketed = items.is_some();
        let messages =
            items.unwrap_or_else(|| vec![span]).into_iter().map(Message::read).collect::<Option<_>>()?;
        Some(Self { messages, bracketed })
    }

    /// A line that holds `messages` in the manner of this one, if there are any.
    pub(crate) fn line_of(&self, messages: &[impl std::borrow::Borrow<[u8]>]) -> Option<Vec<u8>> {
        let first = messages.first()?;
        let mut line = if self.bracketed { crate::spans::array(messages) } else { first.borrow().to_vec() };
        line.push(b'\n');
        Some(line)
    }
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
    // A client that asked for a task cannot read a tool's result.
    if call.param("task").is_some_and(|task| task.bytes() != b"null") {
        return Some(error(id, INVALID_PARAMS, feedback));
    }
    let mut answer = object! { "content" => vec![text_block(feedback)], "isError" => true };
    answer.as_object_mut()?.extend(call.protocol_meta().map(|_| ("resultType", "complete".into())));
    Some(result(id, answer))
}
