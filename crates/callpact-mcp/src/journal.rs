//! Recording calls in a ledger, on a thread of its own, so that a slow or broken ledger stops no call.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use callpact::guard::{GuardedTool, Judged};
use callpact_ledger::{Call, Ledger, RecordOptions, ToolRecorder};

/// How much may wait for the ledger. A call that finds this much ahead of it is not recorded.
const BACKLOG_BYTES: usize = 8 << 20;
/// About what a call takes beside its text.
const CALL_BYTES: usize = 512;
const BATCH: usize = 512;
const LAST_WAIT: Duration = Duration::from_secs(5);

/// A queue of calls on their way into a ledger.
pub struct Journal {
    queue: Sender<Order>,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    waiting_bytes: AtomicUsize,
    /// Calls that have been given to the journal and are not on disk.
    unrecorded: AtomicUsize,
}

enum Order {
    Record(Box<Judged<'static>>),
    Confirm(Sender<()>),
}

fn weight(call: &Judged<'static>) -> usize {
    CALL_BYTES + call.bytes().len()
}

impl Journal {
    /// Starts recording into the ledger at `location`.
    pub fn start(location: PathBuf, log: fn(&str)) -> Self {
        let ((queue, orders), counts) = (channel(), Arc::<Counts>::default());
        let run = format!("mcp-{:016x}", RandomState::new().hash_one(0));
        let (ledger, recorders) = (None, HashMap::new());
        let scribe = Scribe { location, log, run, calls: 0, ledger, recorders, complaint: None };
        let shared = Arc::clone(&counts);
        std::thread::spawn(move || scribe.work(&orders, &shared));
        Self { queue, counts }
    }

    /// Queues a call, without waiting.
    pub fn record(&self, call: Box<Judged<'static>>) {
        self.counts.unrecorded.fetch_add(1, Ordering::Relaxed);
        if self.counts.waiting_bytes.load(Ordering::Relaxed) < BACKLOG_BYTES {
            self.counts.waiting_bytes.fetch_add(weight(&call), Ordering::Relaxed);
            _ = self.queue.send(Order::Record(call));
        }
    }

    /// Waits a few seconds at most for the queue to empty, and gives how many calls are not recorded.
    pub fn finish(&self) -> usize {
        let (confirm, confirmed) = channel();
        _ = self.queue.send(Order::Confirm(confirm));
        _ = confirmed.recv_timeout(LAST_WAIT);
        self.counts.unrecorded.load(Ordering::Relaxed)
    }
}

struct Scribe {
    location: PathBuf,
    log: fn(&str),
    /// The start of each request id, since a client's own ids begin anew on each connection.
    run: String,
    calls: u64,
    ledger: Option<Ledger>,
    recorders: HashMap<String, (Weak<GuardedTool>, ToolRecorder)>,
    complaint: Option<String>,
}

impl Scribe {
    fn work(mut self, orders: &Receiver<Order>, counts: &Counts) {
        // A ledger that cannot be opened is reported at once, and tried again with each batch.
        self.store(Vec::new());
        while let Ok(first) = orders.recv() {
            let (mut calls, mut confirmations) = (Vec::new(), Vec::new());
            for order in std::iter::once(first).chain(orders.try_iter().take(BATCH)) {
                match order {
                    Order::Record(call) => calls.push(*call),
                    Order::Confirm(confirm) => confirmations.push(confirm),
                }
            }
            let bytes = calls.iter().map(weight).sum();
            counts.unrecorded.fetch_sub(self.store(calls), Ordering::Relaxed);
            counts.waiting_bytes.fetch_sub(bytes, Ordering::Relaxed);
            confirmations.into_iter().for_each(|confirm| _ = confirm.send(()));
        }
    }

    /// Gives how many were stored.
    fn store(&mut self, calls: Vec<Judged<'static>>) -> usize {
        let opened = self.ledger.take().map_or_else(|| Ledger::open(&self.location), Ok);
        let stored = opened.and_then(|ledger| {
            let mut pending = Vec::new();
            for call in calls {
                let prepared = self.prepare(&ledger, call);
                pending.extend(prepared.inspect_err(|error| self.complain(error)));
            }
            let receipts = ledger.commit(&pending)?;
            self.ledger = Some(ledger);
            Ok(receipts.iter().flatten().count())
        });
        stored.unwrap_or_else(|error| {
            self.recorders.clear();
            self.complain(&error);
            0
        })
    }

    fn prepare(
        &mut self,
        ledger: &Ledger,
        call: Judged<'static>,
    ) -> callpact_ledger::Result<callpact_ledger::Pending> {
        let tool = call.tool().expect("the proxy judges only calls of listed tools");
        let current =
            self.recorders.get(tool.name()).is_some_and(|(known, _)| known.as_ptr() == Arc::as_ptr(tool));
        if !current {
            let options = RecordOptions { parse: tool.options().clone(), ..RecordOptions::default() };
            let recorder =
                ledger.tool_recorder_among_others(tool.name(), tool.schema(), tool.sensitive(), &options)?;
            self.recorders.insert(tool.name().into(), (Arc::downgrade(tool), recorder));
        }
        self.calls += 1;
        let text = call.decoded_text().unwrap_or("(arguments that could not be decoded)".into());
        let outcome = call.outcome().and_then(|_| call.parsed().clone());
        let stored = Call {
            server: call.labels().server.clone(),
            ..Call::new(format!("{}-{}", self.run, self.calls), text)
        };
        self.recorders[tool.name()].1.prepare(stored, &outcome)
    }

    fn complain(&mut self, error: &callpact_ledger::Error) {
        let complaint = format!("calls go on, but are not recorded: {error}");
        if self.complaint.as_ref() != Some(&complaint) {
            (self.log)(&complaint);
            self.complaint = Some(complaint);
        }
    }
}
