//! One request, from its bytes to the end of the client's response.

mod ending;
mod progress;
mod whole;

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::prepared::Prepared;
use super::streams::{ClientStream, Framing};
use super::tries::{ProvisionalTry, misshapen};
use super::{
    Begin, BodyEnd, Event, Exchange, ExchangeOptions, Failure, Head, HeaderEdits, Next, RequestBody, Route,
    Try, request,
};
use crate::guard::{Guard, HostCheck, Judged};
use crate::json::{Span, Value};
use crate::reply::{ReadOptions, Toolset};
use crate::wire::Api;
use ending::unchecked;
use progress::Progress;
use whole::{examine_whole, upstream_error};

/// The most calls in one choice of a reply. Each costs far more to judge and record than its bytes.
const MOST_CALLS: usize = 1024;
/// How much of an error's body is read, for its message.
const ERROR_BYTES: usize = 64 << 10;

/// One request on its way through an [`Exchange`]. It borrows nothing, and can move between threads.
///
/// For each try a transport sends [`request`](Self::request), gives the head of the response to
/// [`begin`](Self::begin) and its body to [`push`](Self::push), and does what [`finish`](Self::finish) says.
/// A host with checks of its own calls [`examine`](Self::examine) and [`conclude`](Self::conclude) in place
/// of `finish`. If the client goes away, finishing with [`BodyEnd::Broken`] still records what came.
#[derive(Debug)]
pub struct Relay {
    exchange: Exchange,
    route: Route,
    task: Task,
    request: RequestBody,
    is_request_changed: bool,
    wants_stream: bool,
    reading: ReadOptions,
    /// The client's stream, once its head has been given.
    stream: Option<Box<ClientStream>>,
    response: Response,
    examined: Option<ProvisionalTry>,
    tries: Vec<Try>,
    /// The sum of the refused tries' usage, in the provider's shape.
    earlier_usage: Value,
    failure: Option<Failure>,
    events: Vec<Event>,
    /// Whether the client's response is complete.
    is_done: bool,
    /// The ids of the first choice's calls, once they have been handed on.
    handed_ids: Vec<Option<String>>,
    /// The text of that choice, if it was not handed on as the model wrote it.
    handed_text: Option<String>,
    progress: Progress,
}

/// What is done with the reply.
#[derive(Debug)]
enum Task {
    Judge {
        prepared: Arc<Prepared>,
        tools: Toolset,
    },
    /// The request offers nothing to judge a reply by.
    Pass,
    /// The request could not be read, for this reason. The upstream may word the error, but a reply would go unchecked.
    RefuseSuccess(String),
}

/// The response to the current try.
#[derive(Debug, Default)]
struct Response {
    /// Its status, once its head has come.
    status: Option<u16>,
    /// Whether its body goes to the client's stream. Any other is gathered in `body`.
    is_streamed: bool,
    body: Vec<u8>,
    is_too_long: bool,
    /// The status for the client and the reason, if the body did not come to its end.
    breakage: Option<(u16, String)>,
}

impl Response {
    fn is_success(&self) -> bool {
        self.status.is_some_and(|status| (200..300).contains(&status))
    }
}

impl Relay {
    /// `read` is what [`request::read`] makes of `body`.
    pub(super) fn open(
        exchange: &Exchange,
        route: &Route,
        body: &RequestBody,
        read: Result<Span, String>,
    ) -> Result<Self, Failure> {
        let mut relay = Self {
            exchange: exchange.clone(),
            route: route.clone(),
            task: Task::Pass,
            request: body.clone(),
            is_request_changed: false,
            wants_stream: false,
            reading: ReadOptions {
                text_calls: exchange.options().text_calls,
                max_calls: NonZeroUsize::new(MOST_CALLS),
                ..ReadOptions::default()
            },
            stream: None,
            response: Response::default(),
            examined: None,
            tries: Vec::new(),
            earlier_usage: Value::Null,
            failure: None,
            events: Vec::new(),
            is_done: false,
            handed_ids: Vec::new(),
            handed_text: None,
            progress: Progress::default(),
        };
        let is_observed = exchange.options().observe;
        let request = match read {
            Ok(request) => request,
            Err(reason) => {
                if !is_observed && (!route.is_guess || request::may_hold_json_object(body.as_ref())) {
                    relay.task = Task::RefuseSuccess(reason);
                }
                return Ok(relay);
            }
        };
        if let Err(reason) = relay.take_request(&request) {
            let failure = unchecked(route.api(), &reason);
            if !is_observed {
                return Err(failure);
            }
            relay.events.push(Event::warning(&failure.to_string().replace(char::is_control, "\u{fffd}")));
        }
        Ok(relay)
    }

    fn take_request(&mut self, request: &Span) -> Result<(), String> {
        let encoded = request::encode(&self.exchange.settings, &self.route, request)?;
        if let Some(prepared) = encoded.prepared {
            let (mut guard, settings) = (prepared.guard.clone(), &self.exchange.settings);
            if encoded.has_unlisted_tools {
                guard = guard.with_unlisted_tools(settings.unlisted_offers(), &settings.options.policy);
            }
            let guard = self.exchange.listening_to(guard).map_err(|error| error.to_string())?;
            self.task = Task::Judge { prepared, tools: guard.into() };
        }
        if let Some(bytes) = encoded.bytes {
            (self.request, self.is_request_changed) = (RequestBody::new(bytes), true);
        }
        // Text that looks like a call is only text where there is no name to know a call by.
        self.reading.text_calls &= encoded.lists_anything;
        self.reading.max_tokens = encoded.max_tokens;
        (self.wants_stream, self.events) = (encoded.is_streamed, encoded.events);
        Ok(())
    }

    fn options(&self) -> &ExchangeOptions {
        self.exchange.options()
    }

    /// The request's API.
    pub fn api(&self) -> Api {
        self.route.api()
    }

    /// What judges the reply: the request's tools and answer, with this exchange's recorder. There is none if
    /// the request offers neither.
    pub fn guard(&self) -> Option<&Guard> {
        if let Task::Judge { tools, .. } = &self.task { Some(tools) } else { None }
    }

    /// The body to send upstream for the next try.
    pub fn request(&self) -> &RequestBody {
        &self.request
    }

    /// Whether that body differs from the client's. If not, a transport can send the one that it holds.
    pub fn is_request_changed(&self) -> bool {
        self.is_request_changed
    }

    /// The changes to the client's headers for the next try.
    pub fn request_headers(&self) -> HeaderEdits {
        let mut edits = HeaderEdits::default();
        if matches!(self.task, Task::Judge { .. }) {
            edits = edits.reading_the_reply();
        }
        if self.is_request_changed {
            edits = edits.changing_the_request();
        }
        if self.tries.is_empty() { edits } else { edits.asking_again() }
    }

    /// Takes the status and the `content-type` of the upstream's response.
    pub fn begin(&mut self, status: u16, content_type: Option<&str>) -> Begin {
        self.response = Response { status: Some(status), ..Response::default() };
        let is_answered = self.stream.is_some();
        let tools = match &self.task {
            Task::Judge { tools, .. } if self.response.is_success() => tools,
            Task::RefuseSuccess(_) if self.response.is_success() => return Begin::Read,
            // The client could make nothing of an error about a request that it did not write.
            _ if is_answered || (!self.tries.is_empty() && is_about_request(status)) => return Begin::Read,
            _ => {
                self.is_done = true;
                return Begin::Pass;
            }
        };
        let framing = Framing::of(&self.route, self.wants_stream, content_type);
        self.response.is_streamed = framing.is_some();
        if let (Some(framing), false) = (framing, is_answered) {
            self.stream =
                Some(Box::new(ClientStream::new(self.api(), framing, tools.clone(), self.reading.clone())));
        }
        if self.options().observe {
            Begin::Stream(Head { status, headers: HeaderEdits::default() })
        } else if framing.is_some() && !is_answered {
            Begin::Stream(Head::of_new_body(status))
        } else {
            Begin::Read
        }
    }

    /// Takes the next bytes of the upstream's body, split anywhere, and gives what to write to the client now.
    #[must_use]
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let limit =
            if self.response.is_success() { self.options().limits().input_bytes } else { ERROR_BYTES };
        let response = &mut self.response;
        let mut bytes = Vec::new();
        if let Some(stream) = self.stream.as_mut().filter(|_| response.is_streamed) {
            bytes = stream.push(chunk);
        } else if response.is_too_long || response.body.len().saturating_add(chunk.len()) > limit {
            (response.body, response.is_too_long) = (Vec::new(), true);
        } else {
            response.body.extend_from_slice(chunk);
        }
        if self.options().observe { chunk.to_vec() } else { bytes }
    }

    /// Whether more of the body could change anything. If not, a transport drops the upstream's connection
    /// and finishes with [`BodyEnd::Complete`].
    pub fn wants_more(&self) -> bool {
        let has_failed = self.response.is_too_long || self.stream.as_ref().is_some_and(|it| it.has_failed());
        self.options().observe || !(has_failed || matches!(self.task, Task::RefuseSuccess(_)))
    }

    /// Bytes that mean nothing to the client, to write whenever its stream has been idle for
    /// [a while](super::KEEP_ALIVE_SECONDS). There are none unless a stream is open.
    pub fn keep_alive(&self) -> &'static [u8] {
        self.stream.as_ref().filter(|_| !self.options().observe).map_or(&[], |stream| stream.keep_alive())
    }

    /// Ends the try, for a host that has no checks of its own.
    pub fn finish(&mut self, end: BodyEnd) -> Next {
        self.examine(end);
        self.conclude(|_, _| HostCheck::Passed)
    }

    /// The first half of [`finish`](Self::finish). Nothing is recorded or handed on until the second.
    pub fn examine(&mut self, end: BodyEnd) {
        if self.is_done || self.examined.is_some() {
            return;
        }
        self.response.breakage = match end {
            BodyEnd::Complete => None,
            BodyEnd::Broken(reason) => {
                Some((502, format!("the connection to the upstream failed: {reason}")))
            }
            BodyEnd::TimedOut => Some((504, "the upstream did not answer in time".into())),
        };
        let mut examined = ProvisionalTry::default();
        let (api, options) = (self.api(), &self.reading);
        match (&self.task, &mut self.stream) {
            (Task::Judge { .. }, Some(stream)) if self.response.is_streamed => {
                stream.examine(self.response.breakage.is_some(), &mut examined);
            }
            (Task::Judge { tools, .. }, None) if self.response.is_success() => {
                examine_whole(api, tools, options, &self.response, &mut examined);
            }
            _ if self.response.is_success() => {
                examined.fault = Some(misshapen("a stream", "a whole response"))
            }
            _ => {
                let has_secrets = self.guard().is_some_and(Guard::has_secrets);
                examined.fault = Some(upstream_error(&self.response, has_secrets).into());
            }
        }
        if examined.replies().any(|reply| reply.api().is_some_and(|read| read != api)) {
            examined
                .fault
                .get_or_insert_with(|| misshapen(&format!("a response of {api}"), "one of another API"));
        }
        self.examined = Some(examined);
    }

    /// The accepted calls and answers that wait for the host's checks, each with its position. A host whose
    /// checks are asynchronous awaits them all before it concludes.
    pub fn to_check(&self) -> impl Iterator<Item = (usize, &Judged<'static>)> {
        let examined = self.examined.iter().filter(|examined| examined.fault.is_none());
        examined.flat_map(ProvisionalTry::judged).enumerate().filter(|(_, judged)| judged.is_ok())
    }

    /// The second half: asks `check` for the host's verdict on each of [`to_check`](Self::to_check), records
    /// and reports the try, and says what comes next. A check that refuses makes the model try again.
    ///
    /// Once the client's response is complete, this does nothing.
    pub fn conclude(&mut self, check: impl FnMut(usize, &Judged<'static>) -> HostCheck) -> Next {
        if self.is_done {
            return Next::Done { head: None, bytes: Vec::new() };
        }
        let next = self.conclude_try(check);
        self.is_done = !matches!(next, Next::Again { .. });
        next
    }

    /// Runs every try, for a program that blocks and wants no stream, and gives the status and the body for the
    /// client. `send` takes a body and the changes to its headers, and gives the upstream's status and body.
    pub fn run<E>(
        &mut self,
        mut send: impl FnMut(&[u8], HeaderEdits) -> Result<(u16, Vec<u8>), E>,
    ) -> Result<(u16, Vec<u8>), E> {
        let mut written = Vec::new();
        loop {
            let (status, body) = send(self.request.as_ref(), self.request_headers())?;
            if self.begin(status, None) == Begin::Pass {
                return Ok((status, body));
            }
            written.extend(self.push(&body));
            match self.finish(BodyEnd::Complete) {
                Next::Again { bytes } => written.extend(bytes),
                Next::Done { head, bytes } => {
                    written.extend(bytes);
                    return Ok((head.map_or(status, |head| head.status), written));
                }
                Next::Abort => return Ok((status, written)),
            }
        }
    }

    /// Every try that has been concluded.
    pub fn tries(&self) -> &[Try] {
        &self.tries
    }

    /// The error that the client got, if the exchange gave it one.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    /// What has happened since this was last called, for logs, metrics and traces.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }
}

/// Whether `status` blames a request's body, and not its key, its rate or the server.
fn is_about_request(status: u16) -> bool {
    matches!(status, 400 | 404 | 413 | 422)
}
