//! Recording calls, under a contract or of a plain tool.

use std::num::NonZero;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex};

use callpact::{Outcome, ParseOptions, Refusal, Schema, Value};
use callpact_analysis::canonical::Fingerprint;
use callpact_contract::contract::{Contract, Failure, Judgement, Pointer, Version};

use crate::call::check_name;
use crate::commit::Catalog;
use crate::guard::ToolParser;
use crate::judge::{Judge, write_history};
use crate::mask::Privacy;
use crate::{Call, Error, ErrorKind, Ledger, Pending, Receipt, Record, Result, finding};

/// One transaction of bulk recording takes this many calls, or about [`BATCH_BYTES`].
const BATCH_CALLS: usize = 1000;
const BATCH_BYTES: usize = 2 << 20;
/// More threads than this judge faster than one connection can write.
const MOST_WORKERS: usize = 4;

/// How calls are recorded.
#[derive(Clone, Debug, Default)]
pub struct RecordOptions {
    /// How their text is parsed. Each call's own `stop` applies, and so does a contract's `destructive`.
    pub parse: ParseOptions,
    /// Whether `request` is stored even under sensitive paths. It is then stored as it is, unmasked.
    pub keep_requests: bool,
}

/// What both kinds of recorder do to a call.
#[derive(Clone)]
struct Intake {
    ledger: Ledger,
    name: Arc<str>,
    catalog: Arc<Catalog>,
    keeps_requests: bool,
}

impl Intake {
    fn receive(&self, mut call: Call) -> Result<Record> {
        call.check()?;
        call.request.take_if(|_| !self.keeps_requests);
        let digest = self.ledger.store.digest(&call.text);
        Ok(Record { digest, ..Record::received(&self.name, call) })
    }
}

/// Records calls under one contract.
#[derive(Clone)]
pub struct Recorder {
    intake: Intake,
    judge: Arc<Judge>,
}

/// Records calls of one plain tool, keyed by its name and the fingerprint of its schema.
#[derive(Clone)]
pub struct ToolRecorder {
    intake: Intake,
    fingerprint: String,
    parser: Arc<ToolParser>,
    privacy: Arc<Privacy>,
}

impl Ledger {
    /// A recorder for calls under `contract`.
    pub fn recorder(&self, contract: &Contract, options: &RecordOptions) -> Result<Recorder> {
        check_name("a contract's name", contract.name())?;
        let sensitive = |version: &Version| contract.sensitive(version.number());
        let editions =
            contract.versions().iter().map(|it| (it.number().to_string(), it.schema(), sensitive(it)));
        let (catalog, judge) =
            (Catalog::new(contract.name(), editions), Judge::new(contract, &options.parse));
        let keeps_requests = options.keep_requests || !judge.privacy.applies();
        let intake = Intake { ledger: self.clone(), name: contract.name().into(), catalog, keeps_requests };
        Ok(Recorder { intake, judge: Arc::new(judge) })
    }

    /// A recorder for calls of a tool that has no contract. Making one does not touch the database.
    ///
    /// A sensitive path that the schema does not have is an error, since it would mask nothing.
    pub fn tool_recorder(
        &self,
        name: &str,
        schema: &Schema,
        sensitive: &[Pointer],
        options: &RecordOptions,
    ) -> Result<ToolRecorder> {
        if let Some(path) = sensitive.iter().find(|path| !path.may_be_in(schema)) {
            return Err(ErrorKind::Invalid.error(format!("{name} has nothing at the sensitive path {path}")));
        }
        self.tool_recorder_among_others(name, schema, sensitive, options)
    }

    /// The same where many tools share one list of sensitive paths, so that this one may lack some.
    pub fn tool_recorder_among_others(
        &self,
        name: &str,
        schema: &Schema,
        sensitive: &[Pointer],
        options: &RecordOptions,
    ) -> Result<ToolRecorder> {
        check_name("a tool's name", name)?;
        let fingerprint = Fingerprint::of(schema).shape;
        let catalog = Catalog::new(name, std::iter::once((fingerprint.clone(), schema, sensitive)));
        let keeps_requests = options.keep_requests || sensitive.is_empty();
        Ok(ToolRecorder {
            intake: Intake { ledger: self.clone(), name: name.into(), catalog, keeps_requests },
            fingerprint,
            parser: Arc::new(ToolParser::new(name, schema, &options.parse)),
            privacy: Arc::new(Privacy::of_tool(name, schema, sensitive)),
        })
    }
}

impl Recorder {
    /// Parses, migrates, judges, masks and stores one call. A refused text is stored too, for review.
    pub fn record(&self, call: Call) -> Result<Receipt> {
        self.record_if_usable(call, |_| Ok(()))
    }

    /// The same for a caller that cannot take every valid value. One that `usable` refuses, in the
    /// newest version, is stored for review.
    pub fn record_if_usable(
        &self,
        call: Call,
        usable: impl FnOnce(&Value) -> Result<(), Refusal>,
    ) -> Result<Receipt> {
        let (pending, verdict) = self.judge(call, usable)?;
        Ok(Receipt { verdict: Some(Box::new(verdict)), ..self.intake.ledger.commit_one(pending)? })
    }

    /// Does all of [`record`](Self::record) that needs no database, on any thread.
    pub fn prepare(&self, call: Call) -> Result<Pending> {
        self.judge(call, |_| Ok(())).map(|(pending, _)| pending)
    }

    fn judge(
        &self,
        call: Call,
        usable: impl FnOnce(&Value) -> Result<(), Refusal>,
    ) -> Result<(Pending, Result<Judgement, Failure>)> {
        let mut record = self.intake.receive(call)?;
        let verdict = self.judge.receive(&mut record, usable)?;
        Ok((Pending::new(&record, &self.intake.catalog), verdict))
    }

    /// Records many calls, judging batches on other threads while earlier ones are written.
    ///
    /// `acknowledge` hears of each call in order, once its batch is on disk. An error here means that
    /// the store failed; recording the same calls again then completes the work.
    pub fn record_all(
        &self,
        calls: impl IntoIterator<Item = Call, IntoIter: Send>,
        mut acknowledge: impl FnMut(Result<Receipt>),
    ) -> Result<()> {
        let workers = std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST_WORKERS);
        let (sender, batches) = mpsc::sync_channel(workers);
        let source = Arc::new(Mutex::new((calls.into_iter().fuse(), sender)));
        std::thread::scope(|scope| {
            for source in std::iter::repeat_n(source, workers) {
                scope.spawn(move || {
                    while let Some((calls, done)) = take_batch(&source) {
                        _ = done.send(self.prepare_batch(calls));
                    }
                });
            }
            // A batch never comes only if its worker panicked, which the scope passes on.
            batches.into_iter().map_while(|batch| batch.recv().ok()).try_for_each(|(pending, order)| {
                let mut receipts = self.intake.ledger.commit(&pending)?.into_iter();
                let answers =
                    order.into_iter().filter_map(|fault| fault.map(Err).or_else(|| receipts.next()));
                answers.for_each(&mut acknowledge);
                Ok(())
            })
        })
    }

    fn prepare_batch(&self, calls: Vec<Call>) -> Batch {
        let mut pending = Vec::with_capacity(calls.len());
        let order =
            calls.into_iter().map(|call| self.prepare(call).map(|call| pending.push(call)).err()).collect();
        (pending, order)
    }
}

/// The calls that can be stored, and for every call its fault if it cannot.
type Batch = (Vec<Pending>, Vec<Option<Error>>);

/// The next calls, and where to send them once judged. Their place in the writer's queue is taken
/// under the same lock, which keeps the order.
fn take_batch(
    source: &Mutex<(impl Iterator<Item = Call>, SyncSender<Receiver<Batch>>)>,
) -> Option<(Vec<Call>, Sender<Batch>)> {
    let (rest, queue) = &mut *source.lock().ok()?;
    let (mut calls, mut bytes) = (Vec::new(), 0);
    while calls.len() < BATCH_CALLS
        && bytes < BATCH_BYTES
        && let Some(call) = rest.next()
    {
        bytes += call.text.len() + call.request.as_ref().map_or(0, |request| request.to_string().len());
        calls.push(call);
    }
    let (done, batch) = mpsc::channel();
    (!calls.is_empty() && queue.send(batch).is_ok()).then_some((calls, done))
}

impl ToolRecorder {
    /// The fingerprint of the tool's schema.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Parses, masks and stores one call.
    pub fn record(&self, call: Call) -> Result<Receipt> {
        let outcome = self.parse(&call);
        self.record_parsed(call, &outcome)
    }

    /// Decodes and parses a call as [`record`](Self::record) does, for a caller who has checks of its own.
    pub fn parse(&self, call: &Call) -> Outcome<'static> {
        self.parser.parse(call)
    }

    /// Masks and stores one call whose text the caller has parsed already.
    pub fn record_parsed(&self, call: Call, outcome: &Outcome) -> Result<Receipt> {
        self.intake.ledger.commit_one(self.prepare(call, outcome)?)
    }

    /// Does all of [`record_parsed`](Self::record_parsed) that needs no database, on any thread.
    pub fn prepare(&self, call: Call, outcome: &Outcome) -> Result<Pending> {
        let mut record = self.intake.receive(Call { schema_version: None, ..call })?;
        record.fingerprint = Some(self.fingerprint.clone());
        match outcome {
            Ok(accepted) => {
                record.value = Some(accepted.value().clone());
                record.repairs = finding::repairs(accepted.repairs());
            }
            Err(refusal) => {
                record.errors = finding::errors(refusal.errors(), record.text.as_deref().unwrap_or_default())
            }
        }
        if self.privacy.applies() {
            self.privacy.mask(&mut record);
        }
        write_history(&mut record)?;
        Ok(Pending::new(&record, &self.intake.catalog))
    }
}
