//! A command that speaks over standard input and output, made to look like a Streamable HTTP server.
//!
//! Up to revision 2025-11-25 a server keeps state for its client, so each session has a process. From 2026-07-28
//! on it keeps none, and all requests share one.

mod process;
mod router;
mod stream;

use std::collections::HashMap;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use callpact::Value;
use callpact_http::http::header::{ACCEPT, ALLOW};
use callpact_http::http::{HeaderValue, Method, StatusCode};
use callpact_http::{Error, Limits, Response, response};
use process::{Process, Processes};
use router::{Busy, Sharing};

use super::answers::{self, failure};
use super::{Answering, EVENT_STREAM, Endpoint, JSON, LAST_EVENT, Request, SESSION, is_stateless, revision};
use crate::message::{self, Batch, HEADER_MISMATCH, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST};
use crate::message::{META_PREFIX, Message, PARSE_ERROR, PROTOCOL_ERRORS};
use crate::{lock, mirror};

/// Many clients never end their sessions. When all places are taken, one that has been idle this long gives way.
const GIVES_WAY_AFTER: Duration = Duration::from_secs(60);
/// How long a response waits for its first message, which decides its status, before it becomes a stream.
const STATUS_PATIENCE: Duration = Duration::from_secs(15);
/// The first revision whose clients expect an event with no data.
const WITH_PRIMING: &[u8] = b"2025-11-25";
const REVISIONS_WITH_SESSIONS: [&[u8]; 4] = [b"2024-11-05", b"2025-03-26", b"2025-06-18", WITH_PRIMING];

/// The limits on the processes of a [`Local`] server.
#[derive(Clone, Copy, Debug)]
pub struct LocalLimits {
    /// The most sessions at one time.
    pub max_sessions: usize,
    /// How long a process lives on with no request and no open stream.
    pub session_timeout: Duration,
    /// The limits on a message's size and on a process's silence.
    pub http: Limits,
}

/// A server that is started by a command when it is needed.
pub struct Local {
    command: Box<dyn Fn() -> Command + Send + Sync>,
    processes: Arc<Processes>,
    sessions: Mutex<HashMap<HeaderValue, Arc<Process>>>,
    shared: Mutex<Option<Arc<Process>>>,
}

/// A request that is answered without asking the server.
struct Refusal(StatusCode, i32, String);

impl Refusal {
    fn bad_request(code: i32, text: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, code, text.into())
    }

    fn unavailable(text: impl Into<String>) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, INTERNAL_ERROR, text.into())
    }
}

impl From<Busy> for Refusal {
    fn from(busy: Busy) -> Self {
        match busy {
            Busy::IdInUse => Self::bad_request(INVALID_REQUEST, busy.to_string()),
            Busy::Behind | Busy::Ended => Self::unavailable(busy.to_string()),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error.kind().status(), INTERNAL_ERROR, format!("{error}; the request may have taken effect"))
    }
}

impl Local {
    /// A server whose processes are started by what `command` makes.
    pub fn new(
        command: impl Fn() -> Command + Send + Sync + 'static,
        limits: LocalLimits,
        log: fn(&str),
    ) -> Self {
        let processes = Processes { limits, log, changes: OnceLock::new(), running: Default::default() };
        Self {
            command: Box::new(command),
            processes: Arc::new(processes),
            sessions: Mutex::default(),
            shared: Mutex::default(),
        }
    }

    /// Stops every process, and waits until they have ended.
    pub fn stop(&self) {
        for process in lock(&self.sessions).values().chain(&*lock(&self.shared)) {
            process.stop();
        }
        while self.processes.running.load(Ordering::Acquire) > 0 {
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Has `changes` count each time that a process says its tools have changed, also when no client listens.
    pub(super) fn count_changes_in(&self, changes: Arc<AtomicU64>) {
        _ = self.processes.changes.set(changes);
    }

    async fn answer(&self, request: &Request) -> Result<Response, Refusal> {
        let has_session = request.headers().contains_key(SESSION) && !is_stateless(request.headers(), None);
        match *request.method() {
            Method::POST => self.post(request).await,
            Method::GET if has_session => {
                let last_event = request.headers().get(LAST_EVENT).map(HeaderValue::as_bytes);
                let unknown =
                    || Refusal::bad_request(INVALID_REQUEST, "the stream of that event is no longer kept");
                let reader = self.session(request)?.reopen(last_event).ok_or_else(unknown)?;
                // This status tells a client not to try again.
                Ok(if reader.has_ended() {
                    answers::empty(StatusCode::NO_CONTENT)
                } else {
                    reader.into_response(None)
                })
            }
            Method::DELETE if has_session => {
                self.session(request)?.stop();
                Ok(answers::empty(StatusCode::OK))
            }
            _ => {
                let mut response = answers::empty(StatusCode::METHOD_NOT_ALLOWED);
                response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
                Ok(response)
            }
        }
    }

    async fn post(&self, request: &Request) -> Result<Response, Refusal> {
        let batch = Batch::read(request.body()).filter(|batch| !batch.messages.is_empty());
        let batch =
            batch.ok_or_else(|| Refusal::bad_request(PARSE_ERROR, "not one whole JSON-RPC message"))?;
        if !batch.messages.iter().all(Message::is_well_formed) {
            return Err(Refusal::bad_request(
                INVALID_REQUEST,
                "not a JSON-RPC request, notification or response",
            ));
        }
        let mut accepted = request.headers().get_all(ACCEPT).iter().filter_map(|it| it.to_str().ok());
        let takes_events = accepted.any(|types| types.to_ascii_lowercase().contains(EVENT_STREAM));
        if is_stateless(request.headers(), batch.single()) {
            return self.post_stateless(request, &batch, takes_events).await;
        }
        if batch.single().is_some_and(|message| message.is("initialize") && message.request_id().is_some()) {
            return self.open_session(&batch).await;
        }
        match self.session(request)?.send(&batch, takes_events)? {
            None => Ok(answers::empty(StatusCode::ACCEPTED)),
            Some(reader) if takes_events => {
                let priming = (revision(request.headers()) >= WITH_PRIMING).then(|| reader.priming_event());
                Ok(reader.into_response(priming))
            }
            Some(reader) => Ok(response(StatusCode::OK, JSON, reader.all_answers(&batch).await?)),
        }
    }

    async fn post_stateless(
        &self,
        request: &Request,
        batch: &Batch<'_>,
        takes_events: bool,
    ) -> Result<Response, Refusal> {
        let message = batch.single().filter(|message| message.method.is_some());
        let message = message.ok_or_else(|| {
            Refusal::bad_request(INVALID_REQUEST, "this revision takes one request or notification")
        })?;
        let meta = message.params()["_meta"].opened(1);
        let is_described =
            message.protocol_version().is_some() && meta.has(&format!("{META_PREFIX}clientCapabilities"));
        if message.request_id().is_some() && !is_described {
            return Err(Refusal::bad_request(
                INVALID_PARAMS,
                "_meta must give the protocol version and the client's capabilities",
            ));
        }
        mirror::check_standard(request.headers(), message)
            .map_err(|it| Refusal::bad_request(HEADER_MISMATCH, it.to_string()))?;
        let Some(mut reader) = self.shared_process()?.send(batch, takes_events)? else {
            return Ok(answers::empty(StatusCode::ACCEPTED));
        };
        let answer = if takes_events {
            match tokio::time::timeout(STATUS_PATIENCE, reader.lone_answer()).await {
                Ok(Some(answer)) => answer.into(),
                _ => return Ok(reader.into_response(None)),
            }
        } else {
            reader.all_answers(batch).await?
        };
        let code = answers::error_in(&answer).and_then(|error| error["code"].as_integer());
        // The process is of an older revision. This status, with such an error, has a client try `initialize`.
        let is_older =
            message.is("server/discover") && code.is_some_and(|code| !PROTOCOL_ERRORS.contains(&code));
        Ok(response(
            if is_older { StatusCode::BAD_REQUEST } else { answers::status_of(&answer) },
            JSON,
            answer,
        ))
    }

    fn start(&self, sharing: Sharing) -> Result<Arc<Process>, Refusal> {
        // A process whose session has ended takes a few seconds at most to follow.
        if self.processes.running.load(Ordering::Acquire)
            > self.processes.limits.max_sessions.saturating_mul(2)
        {
            return Err(Refusal::unavailable("too many of the server's processes are still ending"));
        }
        Ok(Process::start((self.command)(), sharing, &self.processes))
    }

    fn shared_process(&self) -> Result<Arc<Process>, Refusal> {
        let mut shared = lock(&self.shared);
        match shared.as_ref().filter(|process| process.is_open()) {
            Some(process) => Ok(process.clone()),
            None => Ok(shared.insert(self.start(Sharing::AllClients)?).clone()),
        }
    }

    fn session(&self, request: &Request) -> Result<Arc<Process>, Refusal> {
        let missing =
            || Refusal::bad_request(INVALID_REQUEST, "the request names no session; send initialize first");
        let id = request.headers().get(SESSION).ok_or_else(missing)?;
        let revision = revision(request.headers());
        if !revision.is_empty() && !REVISIONS_WITH_SESSIONS.contains(&revision) {
            return Err(Refusal::bad_request(
                INVALID_REQUEST,
                "the protocol version in the header is not known",
            ));
        }
        let process = lock(&self.sessions).get(id).filter(|process| process.is_open()).cloned();
        process.ok_or_else(|| {
            Refusal(
                StatusCode::NOT_FOUND,
                INVALID_REQUEST,
                "the session has ended; send initialize again".into(),
            )
        })
    }

    async fn open_session(&self, opening: &Batch<'_>) -> Result<Response, Refusal> {
        let (id, process) = self.add_session()?;
        // Nobody else knows the id, so the session ends here unless the client is about to get it.
        let mut unclaimed = Unclaimed(Some(process.clone()));
        let reader = process.send(opening, false)?;
        let answer = reader.ok_or(Busy::Ended)?.all_answers(opening).await?;
        let has_begun = answers::error_in(&answer).is_none();
        let mut response = response(StatusCode::OK, JSON, answer);
        if has_begun {
            unclaimed.0 = None;
            response.headers_mut().insert(SESSION, id);
        }
        Ok(response)
    }

    fn add_session(&self) -> Result<(HeaderValue, Arc<Process>), Refusal> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| Refusal::unavailable(error.to_string()))?;
        let id = HeaderValue::try_from(format!("{:032x}", u128::from_le_bytes(random)))
            .expect("digits are a valid header value");
        let (mut sessions, most) = (lock(&self.sessions), self.processes.limits.max_sessions);
        sessions.retain(|_, process| process.is_open());
        if sessions.len() >= most {
            let idlest = sessions.values().max_by_key(|process| process.idle_time());
            let full = || {
                Refusal::unavailable(format!(
                    "{most} sessions are open, which is the limit of --max-sessions"
                ))
            };
            idlest.filter(|process| process.idle_time() >= GIVES_WAY_AFTER).ok_or_else(full)?.stop();
        }
        let process = self.start(Sharing::OneSession)?;
        sessions.insert(id.clone(), process.clone());
        Ok((id, process))
    }
}

/// Stops a session's process when it is dropped.
struct Unclaimed(Option<Arc<Process>>);

impl Drop for Unclaimed {
    fn drop(&mut self) {
        if let Some(process) = &self.0 {
            process.stop();
        }
    }
}

impl Endpoint for Local {
    fn send(self: Arc<Self>, request: Request) -> Answering {
        Box::pin(async move {
            Ok(self.answer(&request).await.unwrap_or_else(|Refusal(status, code, text)| {
                let id = Some(message::id_in(request.body())).filter(message::is_id);
                failure(status, &id.unwrap_or(Value::Null), code, &text)
            }))
        })
    }
}
