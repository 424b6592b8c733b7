//! What happens to each message. Nothing here reads, writes or waits.

mod call;
mod catalog;
mod from_client;
mod from_server;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

pub use call::JudgedCall;
use callpact::Value;
use callpact::wire::Target;
use callpact_analysis::snapshot::Snapshot;
use callpact_contract::contract::Pointer;
pub(crate) use catalog::Rules;
use catalog::{Catalog, Edition};

use crate::listing::{Listing, NoList};
use crate::message::{self, Batch, INTERNAL_ERROR, Message};

/// How a [`Proxy`] treats calls.
#[derive(Clone, Debug)]
pub struct Options {
    /// Serve the tools in this form, and decode their calls.
    pub target: Option<Target>,
    /// Report what would be repaired or refused, and change nothing.
    pub observe: bool,
    /// Hide and refuse every tool that is not as this has it.
    pub snapshot: Option<Snapshot>,
    /// Whether to give an [`Action::Record`] for each judged call.
    pub record: bool,
    /// The paths that are masked in those records. One that no tool has is logged, as it masks nothing.
    pub sensitive: Vec<Pointer>,
    /// How long a server may take to list its tools, and to answer once the client has finished.
    pub patience: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: None,
            observe: false,
            snapshot: None,
            record: false,
            sensitive: Vec::new(),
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
    Record(Box<JudgedCall>),
}

/// The state of one connection between a client and a server.
///
/// Give it each message as it was received, line end included, and carry out the actions.
pub struct Proxy {
    options: Options,
    catalog: Catalog,
    /// The client's requests that the server has not answered.
    pending: HashMap<Value, Awaited>,
    /// While the proxy waits for the list of tools that it asked for.
    hold: Option<Hold>,
    /// The start of the ids of the proxy's own requests, which no client will think of.
    own_prefix: String,
    own_requests: u64,
    warned_of_rubbish: bool,
    actions: Vec<Action>,
}

/// What to do with the answer to a request.
enum Awaited {
    Nothing,
    Learn(Edition),
    AddNotice(String),
}

struct Hold {
    listing: Listing,
    edition: Edition,
    request_id: Value,
    since: Instant,
    listed: HashSet<String>,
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

/// What goes on of a line, unless it is the line itself, and what goes back.
struct Sorted {
    changed: Option<Option<Vec<u8>>>,
    answers: Option<Vec<u8>>,
}

impl Proxy {
    /// A proxy that has seen no message yet.
    pub fn new(options: Options) -> Self {
        Self {
            catalog: Catalog::new(options.target.filter(|_| !options.observe), options.snapshot.clone()),
            options,
            pending: HashMap::new(),
            hold: None,
            own_prefix: format!("callpact-{:x}-", RandomState::new().hash_one(0)),
            own_requests: 0,
            warned_of_rubbish: false,
            actions: Vec::new(),
        }
    }

    /// Whether it changes nothing.
    pub fn observes(&self) -> bool {
        self.options.observe
    }

    /// Whether some of the client's requests have yet to be sent on.
    pub fn is_holding(&self) -> bool {
        self.hold.is_some()
    }

    /// Whether the client is owed an answer.
    pub fn is_busy(&self) -> bool {
        self.is_holding() || !self.pending.is_empty()
    }

    /// Lets time pass. Call it a few times a second.
    pub fn tick(&mut self, now: Instant) -> Vec<Action> {
        if self.hold.as_ref().is_some_and(|hold| now.duration_since(hold.since) > self.options.patience) {
            self.release(Err(NoList::Late));
        }
        std::mem::take(&mut self.actions)
    }

    /// Answers every open request with an error, as the server has ended in the way that `how` says.
    pub fn server_ended(&mut self, how: &str) -> Vec<Action> {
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
        actions
    }

    fn log(&mut self, text: impl Into<String>) {
        self.actions.push(Action::Log(text.into()));
    }

    /// Decides each message's fate.
    fn sort(&mut self, batch: &Batch, mut decide: impl FnMut(&mut Self, &Message) -> Fate) -> Sorted {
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
        Sorted { changed: changed.then(|| batch.line_of(&onward)), answers: batch.line_of(&answers) }
    }
}
