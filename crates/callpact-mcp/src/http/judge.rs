//! The endpoint that has a proxy decide about each request to another.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use callpact_http::http::{HeaderName, Method};
use callpact_http::{Body, ErrorKind, Limits};
use tokio::sync::{oneshot, watch};

use super::events::is_event_stream;
use super::exchange::Exchange;
use super::recent::{Key, Recent};
use super::{Answering, Endpoint, OwnedTask, Request, SESSION};
use crate::mirror::PARAM_PREFIX;
use crate::proxy::{Caller, Common, Notices};
use crate::{Journal, Options, lock};

/// How much text of callers' lists is remembered, and the least that one counts for. Any other is asked for again.
const LIST_BYTES: usize = 32 << 20;
const BYTES_PER_CALLER: usize = 32 << 10;
/// How much is kept of the notices that a resumed stream may need, and about what one takes beside its text.
const NOTICE_BYTES: usize = 16 << 20;
const BYTES_PER_NOTICE: usize = 256;

/// Headers that differ between the requests of one caller, and that no server chooses tools by.
const INCIDENTAL_HEADERS: [&str; 14] = [
    "accept",
    "accept-encoding",
    "baggage",
    "cache-control",
    "connection",
    "content-length",
    "content-type",
    "last-event-id",
    "mcp-method",
    "mcp-name",
    "traceparent",
    "tracestate",
    "transfer-encoding",
    "x-request-id",
];

/// What a proxy over HTTP needs beside its client and its server.
pub struct Setup {
    /// How calls are treated.
    pub options: Options,
    /// The limits on a message's size and on a server's silence.
    pub limits: Limits,
    /// Where calls are recorded. The caller finishes it.
    pub journal: Option<Arc<Journal>>,
    /// Tells the operator.
    pub log: fn(&str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClientTransport {
    Http,
    Stdio,
}

pub(super) struct Judge {
    pub(super) server: Arc<dyn Endpoint>,
    pub(super) client: ClientTransport,
    pub(super) common: Arc<Common>,
    pub(super) journal: Option<Arc<Journal>>,
    pub(super) log: fn(&str),
    pub(super) limits: Limits,
    /// Becomes true when streams that would never end by themselves are to end.
    pub(super) stopping: watch::Sender<bool>,
    callers: Mutex<Recent<Arc<Caller>>>,
    /// The notices that are due on a stream, by each event from which it may be resumed.
    notices: Mutex<Recent<Notices>>,
    hashers: [RandomState; 2],
}

impl Judge {
    /// `server` is made from what the judge's proxies have in common.
    pub(super) fn new(
        setup: Setup,
        client: ClientTransport,
        server: impl FnOnce(&Common) -> Arc<dyn Endpoint>,
    ) -> Arc<Self> {
        let Setup { options, limits, journal, log } = setup;
        // Over HTTP the server tells of a change only those who listen, so no list holds longer than it says.
        let common = Common::new(Options { record: journal.is_some(), ..options }, Some(Duration::ZERO));
        Arc::new(Self {
            server: server(&common),
            client,
            common,
            journal,
            log,
            limits,
            stopping: watch::Sender::new(false),
            callers: Mutex::new(Recent::new(LIST_BYTES)),
            notices: Mutex::new(Recent::new(NOTICE_BYTES)),
            hashers: Default::default(),
        })
    }

    fn key(&self, of: impl Hash) -> Key {
        self.hashers.each_ref().map(|hasher| hasher.hash_one(&of))
    }

    /// A credential can stand in any header and in the query, so requests share a list only if all of those agree.
    fn caller_key(&self, request: &Request) -> Key {
        let counts = |name: &HeaderName| {
            !INCIDENTAL_HEADERS.contains(&name.as_str()) && !name.as_str().starts_with(PARAM_PREFIX)
        };
        let mut headers: Vec<_> = request.headers().iter().filter(|(name, _)| counts(name)).collect();
        headers.sort_by_key(|(name, _)| name.as_str());
        self.key((request.uri().query(), headers))
    }

    pub(super) fn caller(&self, request: &Request) -> Arc<Caller> {
        let (key, mut callers) = (self.caller_key(request), lock(&self.callers));
        let caller = callers.get(key).unwrap_or_else(|| {
            let caller = Caller::new(&self.common, request.headers().contains_key(SESSION));
            callers.insert(key, caller.clone(), BYTES_PER_CALLER);
            caller
        });
        if request.method() == Method::DELETE {
            callers.remove(key);
        }
        caller
    }

    /// Counts what the caller of `request` has learnt by now against the limit.
    pub(super) fn weigh_caller(&self, request: &Request) {
        let key = self.caller_key(request);
        let Some(caller) = lock(&self.callers).get(key) else { return };
        let bytes = caller.bytes();
        if bytes > BYTES_PER_CALLER {
            lock(&self.callers).insert(key, caller, bytes);
        }
    }

    /// An event's id is unique within its session, in which a client may renew its token before it resumes.
    fn event_key(&self, request: &Request, event_id: &[u8]) -> Key {
        match request.headers().get(SESSION) {
            Some(session) => self.key((0, session, event_id)),
            None => self.key((1, self.caller_key(request), event_id)),
        }
    }

    pub(super) fn keep_notices(&self, request: &Request, event_id: &[u8], notices: &Notices) {
        let key = self.event_key(request, event_id);
        lock(&self.notices).insert(key, notices.clone(), BYTES_PER_NOTICE + notices.bytes());
    }

    pub(super) fn notices_after(&self, request: &Request, event_id: &[u8]) -> Option<Notices> {
        lock(&self.notices).get(self.event_key(request, event_id))
    }
}

impl Endpoint for Judge {
    fn send(self: Arc<Self>, request: Request) -> Answering {
        Box::pin(async move {
            let (head, response) = oneshot::channel();
            let task = OwnedTask::spawn(Exchange::run(self, request, head));
            let response =
                response.await.map_err(|_| ErrorKind::UpstreamBroken.error("the proxy gave no answer"))?;
            if !is_event_stream(&response) {
                return Ok(response);
            }
            // The body owns the task, so a client that goes away ends the request to the server.
            Ok(response.map(|body| {
                Body::stream(futures_util::stream::unfold((body, task), |(mut body, task)| async {
                    Some((body.chunk().await?, (body, task)))
                }))
            }))
        })
    }
}
