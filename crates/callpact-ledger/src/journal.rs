//! Recording calls in a ledger on a thread of its own, so that no call waits for a commit and none is dropped.
//!
//! A call stays in the queue until it is on disk. While the ledger fails, calls go to a spill file, which is a
//! SQLite ledger of its own and is masked and sealed alike. They are moved on when the ledger works again, by this
//! run or by the next. While the ledger is only slow the queue grows, and once that is full the caller waits.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use callpact::guard::Judged;

use crate::store::Store;
use crate::{Call, Error, Filter, GuardRecorder, Ledger, Time};

/// How much may wait in memory before the caller waits too.
const QUEUE_BYTES: usize = 32 << 20;
/// About what a call takes beside its text.
const CALL_BYTES: usize = 512;
const BATCH_CALLS: usize = 512;
/// The least time between two tries of a ledger that has failed.
const RETRY: Duration = Duration::from_secs(1);
/// Clients kill a proxy a few seconds after they hang up, so by then the queue must be on some disk.
const SPILL_AT_EXIT_AFTER: Duration = Duration::from_secs(1);

/// A queue of calls on their way into a ledger.
pub struct Journal(Arc<Shared>);

struct Shared {
    location: PathBuf,
    spill_location: Option<PathBuf>,
    public_key: Option<String>,
    log: fn(&str),
    /// The start of each request id, since a client's own ids begin anew on each connection.
    run: String,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    calls: VecDeque<Arc<QueuedCall>>,
    bytes: usize,
    /// How many calls have ever been queued.
    numbered: u64,
    /// How many have left the queue without being stored, because no ledger can hold them.
    refused: usize,
    closing: bool,
    writer_ended: bool,
}

impl Queue {
    fn is_full(&self) -> bool {
        self.bytes > QUEUE_BYTES && !self.writer_ended
    }
}

struct QueuedCall {
    judged: Box<Judged<'static>>,
    number: u64,
    time: Time,
}

impl QueuedCall {
    fn bytes(&self) -> usize {
        CALL_BYTES + self.judged.bytes().len()
    }
}

impl Journal {
    /// Refuses a `location` or a `CALLPACT_HASH_KEY` that is malformed. No waiting would mend either, so calls that were
    /// kept until the ledger works would never reach it.
    pub fn check_settings(location: &Path) -> Result<(), Error> {
        Store::check_settings(location)
    }

    /// Starts recording into the ledger at `location`. Masked calls are sealed to `public_key`, if there is one.
    ///
    /// Each request id starts with `front_end`, such as `mcp`.
    pub fn start(front_end: &str, location: PathBuf, public_key: Option<String>, log: fn(&str)) -> Self {
        let shared = Arc::new(Shared {
            spill_location: Ledger::spill_location(&location),
            location,
            public_key,
            log,
            run: format!("{front_end}-{:016x}", RandomState::new().hash_one(0)),
            queue: Mutex::default(),
            changed: Condvar::new(),
        });
        let mut writer = JournalWriter::new(&shared);
        std::thread::spawn(move || writer.run());
        Self(shared)
    }

    /// Queues a call, without waiting.
    pub fn record(&self, judged: Box<Judged<'static>>) {
        let mut queue = self.0.queue();
        queue.numbered += 1;
        let call = QueuedCall { judged, number: queue.numbered, time: Time::now() };
        queue.bytes += call.bytes();
        queue.calls.push_back(Arc::new(call));
        self.0.changed.notify_all();
    }

    /// Whether [`wait_for_room`](Self::wait_for_room) would wait. An event loop asks this, and must not call that.
    pub fn is_full(&self) -> bool {
        self.0.queue().is_full()
    }

    /// Waits while the queue is full.
    pub fn wait_for_room(&self) {
        drop(self.0.wait(Duration::MAX, |queue| !queue.is_full()));
    }

    /// Waits until every call is on disk or has been tried once more, and gives how many are stored nowhere.
    pub fn finish(&self) -> usize {
        let shared = &*self.0;
        let late: Vec<_> =
            shared.wait(SPILL_AT_EXIT_AFTER, |queue| queue.calls.is_empty()).calls.iter().cloned().collect();
        if !late.is_empty() {
            // The writer goes on with them, and reports what fails. A call that both store is kept once.
            _ = Destination::default().store(shared, shared.spill_location.as_ref(), &late);
        }
        shared.queue().closing = true;
        shared.changed.notify_all();
        let queue = shared.wait(Duration::MAX, |queue| queue.writer_ended);
        queue.refused + queue.calls.len()
    }
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait(&self, limit: Duration, until: impl Fn(&Queue) -> bool) -> MutexGuard<'_, Queue> {
        let waited = self.changed.wait_timeout_while(self.queue(), limit, |queue| !until(queue));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

/// A ledger that is opened when it is needed, and again after each failure.
#[derive(Default)]
struct Destination(Option<GuardRecorder>);

impl Destination {
    fn with<T>(
        &mut self,
        shared: &Shared,
        location: Option<&PathBuf>,
        work: impl FnOnce(&GuardRecorder) -> Result<T, Error>,
    ) -> Result<T, String> {
        let location = location.ok_or("there is no home folder")?;
        let open = || {
            Ledger::open(location)
                .and_then(|ledger| ledger.with_keys(shared.public_key.as_deref(), None))
                .map(|ledger| ledger.guard_recorder(|_| {}))
        };
        let recorder = self.0.take().map_or_else(open, Ok).map_err(|error| error.to_string())?;
        let outcome = work(&recorder).map_err(|error| error.to_string())?;
        self.0 = Some(recorder);
        Ok(outcome)
    }

    /// Stores `calls` in one transaction, and gives the reason for each that no ledger can hold.
    fn store(
        &mut self,
        shared: &Shared,
        location: Option<&PathBuf>,
        calls: &[Arc<QueuedCall>],
    ) -> Result<Vec<Error>, String> {
        self.with(shared, location, |recorder| {
            let (mut pending, mut refusals) = (Vec::new(), Vec::new());
            for QueuedCall { judged, number, time } in calls.iter().map(|call| &**call) {
                let request_id = format!("{}-{number}", shared.run);
                let call =
                    Call::from_judged(judged).map(|call| Call { request_id, time: Some(*time), ..call });
                match call.and_then(|call| recorder.prepare(judged, call)) {
                    Ok(call) => pending.push(call),
                    Err(error) => refusals.push(error),
                }
            }
            // An id is taken only by this very call, which has come by way of the spill file.
            recorder.ledger().commit(&pending).map(|_| refusals)
        })
    }
}

struct JournalWriter {
    shared: Arc<Shared>,
    ledger: Destination,
    spill: Destination,
    /// When to try the ledger again, while it fails.
    retry_at: Option<Instant>,
    /// The complaints since the ledger last worked, so that each is logged once.
    complaints: Vec<String>,
}

impl JournalWriter {
    fn new(shared: &Arc<Shared>) -> Self {
        Self {
            shared: shared.clone(),
            ledger: Destination::default(),
            spill: Destination::default(),
            retry_at: None,
            complaints: Vec::new(),
        }
    }

    fn run(&mut self) {
        let shared = self.shared.clone();
        // This reports at once a ledger that cannot be opened, and moves on what an earlier run has spilled.
        self.try_ledger(&[], true);
        loop {
            let limit =
                self.retry_at.map_or(Duration::MAX, |time| time.saturating_duration_since(Instant::now()));
            let queue = shared.wait(limit, |queue| queue.closing || !queue.calls.is_empty());
            let (batch, closing): (Vec<_>, _) =
                (queue.calls.iter().take(BATCH_CALLS).cloned().collect(), queue.closing);
            drop(queue);
            if closing && batch.is_empty() {
                break;
            }
            match self.store(&batch) {
                Some(refusals) => self.dequeue(batch.len(), &refusals),
                None if closing => break,
                None => drop(shared.wait(RETRY, |queue| queue.closing)),
            }
        }
        self.end();
    }

    /// Stores `batch` in the ledger or else in the spill file, and gives the refusals unless both fail.
    fn store(&mut self, batch: &[Arc<QueuedCall>]) -> Option<Vec<Error>> {
        let is_due = self.retry_at.is_none_or(|time| time <= Instant::now());
        if is_due && let Some(refusals) = self.try_ledger(batch, self.retry_at.is_some()) {
            return Some(refusals);
        }
        if batch.is_empty() {
            return Some(Vec::new());
        }
        let spilled = self.spill.store(&self.shared, self.shared.spill_location.as_ref(), batch);
        spilled
            .map_err(|why| {
                self.complain(format!("calls wait in memory, as they cannot be kept on disk either: {why}"))
            })
            .ok()
    }

    /// Stores `batch` in the ledger, after the spilled calls if `with_spilled`, and gives the refusals unless it fails.
    fn try_ledger(&mut self, batch: &[Arc<QueuedCall>], with_spilled: bool) -> Option<Vec<Error>> {
        let (shared, started) = (self.shared.clone(), Instant::now());
        if with_spilled {
            self.move_spilled();
        }
        match self.ledger.store(&shared, Some(&shared.location), batch) {
            Ok(refusals) => {
                // Opening says nothing about writing, so with calls still spilled it has yet to be seen to work.
                let has_spilled = with_spilled && self.spilled() > 0;
                self.retry_at = has_spilled.then(|| Instant::now() + RETRY.max(started.elapsed() * 4));
                if !has_spilled {
                    self.complaints.clear();
                }
                Some(refusals)
            }
            Err(why) => {
                // A failure that takes long to show must not take up most of the writer's time.
                self.retry_at = Some(Instant::now() + RETRY.max(started.elapsed() * 4));
                self.complain(format!("calls go on, and are kept until the ledger works: {why}"));
                None
            }
        }
    }

    /// The spill file, if one has been made.
    fn spill_file(&self) -> Option<PathBuf> {
        self.shared.spill_location.clone().filter(|path| path.exists())
    }

    fn spilled(&mut self) -> u64 {
        let (file, all) = (self.spill_file(), Filter::default());
        self.spill.with(&self.shared, file.as_ref(), |spill| spill.ledger().count(&all)).unwrap_or_default()
    }

    fn move_spilled(&mut self) {
        if self.spilled() == 0 {
            return;
        }
        let (shared, Some(spill)) = (self.shared.clone(), &self.spill.0) else { return };
        match self
            .ledger
            .with(&shared, Some(&shared.location), |own| spill.ledger().move_calls_to(own.ledger()))
        {
            Ok(moved) => {
                (shared.log)(&format!("{moved} call(s) that were kept for the ledger are now in it"))
            }
            Err(why) => self.complain(format!("calls go on, and are kept until the ledger works: {why}")),
        }
    }

    fn dequeue(&mut self, count: usize, refusals: &[Error]) {
        for refusal in refusals {
            self.complain(format!("a call cannot be recorded: {refusal}"));
        }
        let mut queue = self.shared.queue();
        queue.bytes -= queue.calls.drain(..count).map(|call| call.bytes()).sum::<usize>();
        queue.refused += refusals.len();
        self.shared.changed.notify_all();
    }

    fn end(&mut self) {
        self.move_spilled();
        if let (count @ 1.., Some(file)) = (self.spilled(), self.spill_file()) {
            let file = file.display();
            (self.shared.log)(&format!(
                "{count} call(s) are kept in {file}; the next proxy or gateway with this ledger moves them into it"
            ));
        }
    }

    fn complain(&mut self, complaint: String) {
        if !self.complaints.contains(&complaint) {
            (self.shared.log)(&complaint);
            self.complaints.push(complaint);
        }
    }
}

/// Says that the writer has ended, also by a panic, so that nobody waits for it.
impl Drop for JournalWriter {
    fn drop(&mut self) {
        (self.ledger, self.spill) = Default::default();
        self.shared.queue().writer_ended = true;
        self.shared.changed.notify_all();
    }
}
