//! What outlasts one connection.
//!
//! Over standard input there is one connection and one caller. Over HTTP each request is a connection of its
//! own, since ids repeat across clients, and the requests of one caller share what is known of the tools.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use callpact::Value;

use super::Options;
use super::catalog::Catalog;
use crate::lock;

const MOST_CANCELLATIONS: usize = 256;

/// What holds for every caller of one server.
pub(crate) struct Common {
    pub(crate) options: Options,
    /// How many times the server has said, to anyone, that its tools changed.
    pub(crate) changes: Arc<AtomicU64>,
    /// How long a list holds if it does not say. `None` is until the server says that it has changed.
    pub(super) usual_lifetime: Option<Duration>,
    /// What the server calls itself, once it has said.
    pub(super) server_name: OnceLock<String>,
    pub(super) has_checked_options: AtomicBool,
    pub(super) has_warned_of_other_output: AtomicBool,
}

impl Common {
    pub(crate) fn new(options: Options, usual_lifetime: Option<Duration>) -> Arc<Self> {
        Arc::new(Self {
            options,
            changes: Arc::default(),
            usual_lifetime,
            server_name: OnceLock::new(),
            has_checked_options: AtomicBool::new(false),
            has_warned_of_other_output: AtomicBool::new(false),
        })
    }
}

/// One authorization in one session, to which the server may list tools that it lists to no other.
pub(crate) struct Caller {
    pub(super) common: Arc<Common>,
    catalog: Mutex<Catalog>,
    /// The latest requests that were cancelled. `None` unless an id means the same on all its connections.
    cancellations: Option<Mutex<VecDeque<(Value, Instant)>>>,
}

impl Caller {
    /// `has_session` says that all its connections are those of one client.
    pub(crate) fn new(common: &Arc<Common>, has_session: bool) -> Arc<Self> {
        let catalog = Mutex::new(Catalog::new(common.clone(), has_session));
        Arc::new(Self { common: common.clone(), catalog, cancellations: has_session.then(Mutex::default) })
    }

    /// The length of the text of the tools that it knows.
    pub(crate) fn bytes(&self) -> usize {
        self.catalog().bytes()
    }

    pub(super) fn catalog(&self) -> MutexGuard<'_, Catalog> {
        lock(&self.catalog)
    }

    pub(super) fn note_cancellation(&self, id: Value, now: Instant) {
        if let Some(mut latest) = self.cancellations.as_ref().map(lock) {
            latest.truncate(MOST_CANCELLATIONS - 1);
            latest.push_front((id, now));
        }
    }

    pub(super) fn has_cancelled(&self, id: &Value, since: Instant) -> bool {
        let has = |latest: MutexGuard<VecDeque<_>>| latest.iter().any(|(it, at)| it == id && *at >= since);
        self.cancellations.as_ref().map(lock).is_some_and(has)
    }
}
