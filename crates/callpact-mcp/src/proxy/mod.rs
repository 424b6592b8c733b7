//! What happens to each message. Nothing here reads, writes or waits.

mod aliases;
mod call;
mod caller;
mod catalog;
mod exchange;
mod from_client;
mod from_server;
mod offered;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use caller::{Caller, Common};
use callpact::guard::{Judged, Policy};
use callpact::{Value, object};
use callpact_analysis::snapshot::Snapshot;
use callpact_contract::contract::Contract;
use catalog::Round;
pub(crate) use exchange::Notices;

use crate::listing::{Listing, NoList};
use crate::message::{self, Batch, INTERNAL_ERROR, Message};
use crate::mirror::Mirroring;

/// How a [`Proxy`] treats calls.
#[derive(Clone, Debug)]
pub struct Options {
    /// How calls are judged, and in which form the tools are served: [`Policy::proxy`] by default. A name
    /// or a sensitive path in it that no tool has is logged.
    pub policy: Policy,
    /// Contracts for the tools of the same names. The client is offered the version that a contract writes,
    /// and the server gets the newest.
    pub contracts: Vec<Contract>,
    /// Report what would be repaired or refused, and change nothing.
    pub observe: bool,
    /// Hide and refuse every tool that is not as this has it.
    pub snapshot: Option<Snapshot>,
    /// Whether to give an [`Action::Record`] for each judged call.
    pub record: bool,
    /// How long a server may take to list its tools, and to answer once the client has finished.
    pub patience: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            policy: Policy::proxy(),
            contracts: Vec::new(),
            observe: false,
            snapshot: None,
            record: false,
            patience: Duration::from_secs(30),
        }
    }
}

/// Something for the transport to do, in order.
#[derive(Debug)]
pub enum Action {
    /// Send this to the server.
    ToServer(Vec<u8>),
    /// Send this to the client.
    ToClient(Vec<u8>),
    /// Tell the operator. It holds no argument's value.
    Log(String),
    /// Store this call.
    Record(Box<Judged<'static>>),
}

/// The state of one connection between a client and a server.
///
/// Give it each message as it was received, line end included, and carry out the actions.
pub struct Proxy {
    caller: Arc<Caller>,
    mirroring: Mirroring,
    /// The client's requests that the server has not answered.
    pending: HashMap<Value, Awaited>,
    /// While the proxy waits for the list of tools that it asked for.
    hold: Option<Hold>,
    /// The start of the ids of the proxy's own requests, which no client will think of.
    own_prefix: String,
    own_requests: u64,
    split_batches: Vec<SplitBatch>,
    actions: Vec<Action>,
}

/// What to do with the answer to a request.
enum Awaited {
    Nothing,
    Learn(Round),
    AddNotice(String),
    /// None is owed: the request is a subscription, which may simply end with the connection.
    NoAnswer,
}

/// A batch of which the server got only a part. The client expects one answer to all of it.
struct SplitBatch {
    /// The requests that the server got.
    ids: Vec<Value>,
    /// The proxy's answers to the others.
    answers: Vec<Vec<u8>>,
    bytes: usize,
}

/// The proxy's own request for the list, and the client's requests that wait for it.
struct Hold {
    listing: Listing,
    round: Round,
    request_id: Value,
    since: Instant,
    /// The client's requests since, which keep their order.
    lines: Vec<Vec<u8>>,
    bytes: usize,
    /// The ids of those requests, less the cancelled ones.
    ids: HashSet<Value>,
}

/// What becomes of one message.
enum Fate {
    Forward,
    Replace(Vec<u8>),
    /// It goes no further, and its sender gets this answer, if any.
    Stop(Option<Value>),
}

/// What the other side gets of one line.
enum Forward {
    Unchanged,
    Rewritten(Vec<u8>),
    Nothing,
}

impl Forward {
    fn line(self, original: Vec<u8>) -> Option<Vec<u8>> {
        match self {
            Self::Unchanged => Some(original),
            Self::Rewritten(line) => Some(line),
            Self::Nothing => None,
        }
    }
}

/// What becomes of the messages of one line.
struct Routed {
    forward: Forward,
    /// The answers to those that go no further.
    answers: Vec<Vec<u8>>,
}

impl Proxy {
    /// A proxy that has seen no message yet.
    pub fn new(options: Options) -> Self {
        Self::of_caller(Caller::new(&Common::new(options, None), false), Mirroring::Nobody)
    }

    /// A proxy for one more connection of `caller`.
    pub(crate) fn of_caller(caller: Arc<Caller>, mirroring: Mirroring) -> Self {
        Self {
            caller,
            mirroring,
            pending: HashMap::new(),
            hold: None,
            own_prefix: format!("callpact-{:x}-", RandomState::new().hash_one(0)),
            own_requests: 0,
            split_batches: Vec::new(),
            actions: Vec::new(),
        }
    }

    /// Whether it changes nothing.
    pub fn observes(&self) -> bool {
        self.options().observe
    }

    /// Whether some of the client's requests have yet to be sent on.
    pub fn is_holding(&self) -> bool {
        self.hold.is_some()
    }

    /// Whether the client is owed an answer.
    pub fn is_busy(&self) -> bool {
        self.is_holding() || self.pending.values().any(|awaited| !matches!(awaited, Awaited::NoAnswer))
    }

    /// Lets time pass. Call it a few times a second.
    pub fn tick(&mut self, now: Instant) -> Vec<Action> {
        if self.hold.as_ref().is_some_and(|hold| now.duration_since(hold.since) > self.options().patience) {
            self.release(Err(NoList::Late), now);
        }
        if !self.observes() && self.caller.catalog().has_new_versions() {
            let changed = object! { "jsonrpc" => "2.0", "method" => "notifications/tools/list_changed" };
            self.actions.push(Action::ToClient(message::line(&changed)));
        }
        std::mem::take(&mut self.actions)
    }

    /// Answers every open request with an error, as the server has ended in the way that `how` says.
    pub fn server_ended(&mut self, how: &str) -> Vec<Action> {
        self.pending.retain(|_, awaited| !matches!(awaited, Awaited::NoAnswer));
        let sent =
            self.pending.drain().map(|(id, _)| (id, "before it answered; the request may have taken effect"));
        let held = self
            .hold
            .take()
            .into_iter()
            .flat_map(|hold| hold.ids)
            .map(|id| (id, "before it got this request"));
        let answer =
            |(id, when)| message::error(&id, INTERNAL_ERROR, &format!("the server ended ({how}) {when}"));
        let mut actions: Vec<_> =
            sent.chain(held).map(|it| Action::ToClient(message::line(&answer(it)))).collect();
        if !actions.is_empty() {
            actions.push(Action::Log(format!(
                "the server ended ({how}) with {} request(s) open",
                actions.len()
            )));
        }
        self.answer_abandoned_batches();
        actions.append(&mut self.actions);
        actions
    }

    /// Gives the proxy's answers to each batch of which the server will answer nothing.
    fn answer_abandoned_batches(&mut self) {
        let is_abandoned = |batch: &mut SplitBatch| !batch.ids.iter().any(|id| self.pending.contains_key(id));
        for batch in self.split_batches.extract_if(.., is_abandoned) {
            self.actions.push(Action::ToClient(message::array_line(&batch.answers)));
        }
    }

    fn options(&self) -> &Options {
        &self.caller.common.options
    }

    fn log(&mut self, text: impl Into<String>) {
        self.actions.push(Action::Log(text.into()));
    }

    /// Decides each message's fate.
    fn route(&mut self, batch: &Batch, mut decide: impl FnMut(&mut Self, &Message) -> Fate) -> Routed {
        let (mut onward, mut answers, mut changed) = (Vec::new(), Vec::new(), false);
        for message in &batch.messages {
            let fate = decide(self, message);
            changed |= !matches!(fate, Fate::Forward);
            match fate {
                Fate::Forward => onward.push(Cow::Borrowed(message.span.bytes())),
                Fate::Replace(bytes) => onward.push(Cow::Owned(bytes)),
                Fate::Stop(answer) => answers.extend(answer.map(|answer| answer.to_string().into_bytes())),
            }
        }
        let forward = match changed {
            true => batch.line_of(&onward).map_or(Forward::Nothing, Forward::Rewritten),
            false => Forward::Unchanged,
        };
        Routed { forward, answers }
    }
}
