//! What happens to one request to a model, for every transport.
//!
//! An [`Exchange`] stands between a client and a provider, and works on their own bytes. It writes the
//! request's tools in the provider's form, judges every call and structured answer of the reply, and asks the
//! model again after a refusal. It does no I/O and keeps no state between requests: a transport moves the
//! bytes, and a [`Relay`] tells it what to do with them.
//!
//! ```
//! use callpact::exchange::Exchange;
//!
//! let request = r#"{"model": "gpt-5", "messages": [], "tools": [{"type": "function", "function":
//!     {"name": "pay", "parameters": {"type": "object", "properties": {"cents": {"type": "integer"}}}}}]}"#;
//! let reply = r#"{"choices": [{"finish_reason": "tool_calls", "message":
//!     {"tool_calls": [{"id": "a", "function": {"name": "pay", "arguments": "{cents: 5}"}}]}}]}"#;
//!
//! let exchange = Exchange::default();
//! let route = exchange.route("POST", "https://api.openai.com/v1/chat/completions").expect("a model's URL");
//! let mut relay = exchange.open(&route, request)?;
//! // The closure stands in for an HTTP client, and is called once for each try.
//! let (status, body) = relay.run(|_body, _headers| Ok::<_, std::io::Error>((200, reply.into())))?;
//!
//! assert_eq!(status, 200);
//! assert!(String::from_utf8(body)?.contains(r#""arguments":"{\"cents\":5}""#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Relay::run`] blocks. A transport that is asynchronous or streams takes the steps that [`Relay`] describes.

mod apis;
mod cache;
mod events;
mod failure;
mod handover;
mod history;
mod http;
mod items;
mod messages;
mod options;
mod prepared;
mod relay;
mod request;
mod route;
mod streams;
mod tries;
mod usage;
mod values;

use std::borrow::Cow;
use std::sync::Arc;

#[doc(hidden)]
pub use apis::SERVED;
pub use events::{Event, EventKind};
pub use failure::{Failure, FailureKind};
pub use http::{Begin, BodyEnd, Head, HeaderEdits, KEEP_ALIVE_SECONDS, Next, RequestBody};
pub use items::ListItem;
pub use messages::{assistant_messages, assistant_messages_of, result_messages};
pub use options::{ExchangeOptions, ToolSettings};

#[doc(inline)]
pub use crate::reply::PartialChange;
pub use relay::Relay;
pub use route::Route;
pub use tries::{Try, TryOutcome};

use crate::SchemaError;
use crate::guard::{Guard, Judged, Recorder};
use options::Settings;

type EventHook = dyn Fn(&Judged<'_>) + Send + Sync;

/// The choices that hold for every request. It is cheap to make and to clone: what is costly to build from
/// a request's tools is kept for the whole process, and found again by their exact bytes.
#[derive(Clone, Default)]
pub struct Exchange {
    settings: Arc<Settings>,
    recorder: Option<Arc<dyn Recorder>>,
    on_event: Option<Arc<EventHook>>,
}

impl Exchange {
    /// An exchange with `options`. An API or a target that it cannot serve is an error.
    pub fn new(options: ExchangeOptions) -> Result<Self, SchemaError> {
        options.check()?;
        Ok(Self { settings: Arc::new(Settings { options, ..Settings::default() }), ..Self::default() })
    }

    /// The same exchange, with `settings` for the tool `name`, and for an output format of that name.
    #[must_use]
    pub fn with_tool(mut self, name: impl Into<String>, settings: impl Into<ToolSettings>) -> Self {
        let (name, tools) = (name.into(), &mut Arc::make_mut(&mut self.settings).tools);
        tools.retain(|(other, _)| *other != name);
        tools.push((name, settings.into()));
        self
    }

    /// The same exchange, with `settings` for the structured answer, whatever a request names its format.
    /// `name` is what logs and the ledger call it.
    #[must_use]
    pub fn with_answer(mut self, name: impl Into<String>, settings: impl Into<ToolSettings>) -> Self {
        Arc::make_mut(&mut self.settings).answer = Some((name.into(), settings.into()));
        self
    }

    /// The same exchange, which gives every call and answer of every try to `recorder`.
    #[must_use]
    pub fn with_recorder(self, recorder: Arc<dyn Recorder>) -> Self {
        Self { recorder: Some(recorder), ..self }
    }

    /// The same exchange, which tells `hook` of each repaired or refused call once that is recorded.
    #[must_use]
    pub fn on_event(self, hook: impl Fn(&Judged<'_>) + Send + Sync + 'static) -> Self {
        Self { on_event: Some(Arc::new(hook)), ..self }
    }

    /// The options.
    pub fn options(&self) -> &ExchangeOptions {
        &self.settings.options
    }

    /// What a request is, if it asks a model for a reply. Any other must be passed on untouched, and its
    /// body need not be read. `url` is the upstream's, and may be a path alone.
    pub fn route(&self, method: &str, url: &str) -> Option<Route> {
        Route::of(method, url, self.options().api)
    }

    /// Reads and encodes a request. The error is the response for the client, where the request is one whose
    /// calls could not be checked. Nothing must then be sent upstream.
    pub fn open(
        &self,
        route: &Route,
        body: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Relay, Failure> {
        let body = RequestBody::new(body);
        Relay::open(&self.current(), route, &body, request::read(route.api(), body.as_ref()))
    }

    /// As [`open`](Self::open), unless the request's tools or output format have yet to be prepared. That takes
    /// far longer, so an event loop tries this first, and calls `open` on another thread.
    pub fn open_if_prepared(
        &self,
        route: &Route,
        body: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Option<Result<Relay, Failure>> {
        let body = RequestBody::new(body);
        let read = request::read(route.api(), body.as_ref());
        let current = self.current();
        let is_new =
            read.as_ref().is_ok_and(|request| !request::is_prepared(&current.settings, route, request));
        (!is_new).then(|| Relay::open(&current, route, &body, read))
    }

    /// The exchange for a request that is made now. Its relay keeps these versions, whatever is written later.
    fn current(&self) -> Cow<'_, Self> {
        match self.settings.successor() {
            Some(settings) => Cow::Owned(Self { settings: Arc::new(settings), ..self.clone() }),
            None => Cow::Borrowed(self),
        }
    }

    /// `guard` with this exchange's recorder and hook.
    fn listening_to(&self, mut guard: Guard) -> Result<Guard, SchemaError> {
        if let Some(hook) = self.on_event.clone() {
            guard = guard.on_event(move |call| hook(call));
        }
        match self.recorder.clone() {
            Some(recorder) => guard.with_recorder(recorder),
            None => Ok(guard),
        }
    }
}

impl std::fmt::Debug for Exchange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Exchange").field("settings", &self.settings).finish_non_exhaustive()
    }
}
