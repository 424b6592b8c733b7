//! Recording calls, under a contract or of a plain tool.

use std::num::NonZero;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex};

use callpact::{Outcome, ParseOptions, Refusal, Schema, Value};
use callpact_analysis::canonical::Fingerprint;
use callpact_contract::contract::{Contract, Failure, Judgement, Pointer};

use crate::call::check_name;
use crate::catalog::Catalog;
use crate::conceal::{Conceal, SchemaMask};
use crate::finding::Findings;
use crate::judge::{ContractJudge, conclude};
use crate::tool_parser::ToolParser;
use crate::{Call, Error, ErrorKind, Ledger, Pending, Receipt, Record, Recording, Result, correction};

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
pub(crate) struct Intake {
    pub(crate) ledger: Ledger,
    name: Arc<str>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) keeps_requests: bool,
}

impl Intake {
    pub(crate) fn receive(&self, mut call: Call) -> Result<Record> {
        call.check()?;
        call.request.take_if(|_| !self.keeps_requests);
        let digest = self.ledger.store.digest(&call.text);
        Ok(Record { digest, ..Record::received(&self.name, call) })
    }
}

/// Records calls under one contract.
#[derive(Clone)]
pub struct Recorder {
    pub(crate) intake: Intake,
    pub(crate) judge: Arc<ContractJudge>,
}

/// Records calls of one plain tool, keyed by its name and the fingerprint of its schema.
#[derive(Clone)]
pub struct ToolRecorder {
    intake: Intake,
    fingerprint: String,
    parser: Arc<ToolParser>,
    masks: Arc<SchemaMask>,
}

impl Ledger {
    /// A recorder for calls under `contract`.
    pub fn recorder(&self, contract: &Contract, options: &RecordOptions) -> Result<Recorder> {
        check_name("a contract's name", contract.name())?;
        let (catalog, judge) = (Catalog::of_contract(contract), ContractJudge::new(contract, &options.parse));
        let keeps_requests = options.keep_requests || !contract.has_sensitive();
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
        let catalog = Catalog::of_tool(name, &fingerprint, schema, sensitive);
        let masks = Arc::new(SchemaMask::of_tool(name, schema, sensitive));
        let keeps_requests = options.keep_requests || !masks.mask().applies();
        Ok(ToolRecorder {
            intake: Intake { ledger: self.clone(), name: name.into(), catalog, keeps_requests },
            fingerprint,
            parser: Arc::new(ToolParser::new(name, schema, &options.parse)),
            masks,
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
        usable: impl Fn(&Value) -> Result<(), Refusal> + Send,
    ) -> Result<Receipt> {
        self.begin(call, usable)?.commit()
    }

    /// The part of [`record_if_usable`](Self::record_if_usable) that comes before the commit.
    #[doc(hidden)]
    pub fn begin<'a>(
        &self,
        call: Call,
        usable: impl Fn(&Value) -> Result<(), Refusal> + Send + 'a,
    ) -> Result<Recording<'a>> {
        let (recorder, text) = (self.clone(), call.text.clone());
        let (pending, verdict) = self.judge(call, &usable)?;
        let complete = move |receipt| {
            recorder.with_correction(Receipt { verdict: Some(Box::new(verdict)), ..receipt }, &text, usable)
        };
        Ok(Recording { ledger: self.intake.ledger.clone(), pending, complete: Box::new(complete) })
    }

    /// `receipt`, which is for a call with `text`, with the verdict on its correction if it has one.
    fn with_correction(
        &self,
        mut receipt: Receipt,
        text: &str,
        usable: impl Fn(&Value) -> Result<(), Refusal>,
    ) -> Result<Receipt> {
        let Some((version, value)) =
            correction::redelivered(&self.intake.ledger, &*self.judge, &mut receipt, text)?
        else {
            return Ok(receipt);
        };
        let refused = |refusal| Failure::invalid(version, refusal);
        let judgement = value.map_err(refused).and_then(|value| self.judge.judge(value, version, false));
        let verdict = judgement.and_then(|it| usable(&it.value).map_err(refused).map(|()| it));
        Ok(Receipt { verdict: Some(Box::new(verdict)), ..receipt })
    }

    /// Does all of [`record`](Self::record) that needs no database, on any thread.
    pub fn prepare(&self, call: Call) -> Result<Pending> {
        self.judge(call, |_| Ok(())).map(|(pending, _)| pending)
    }

    /// [`prepare`](Self::prepare), unless the reply around the call has a `fault`, for which it is then refused.
    pub(crate) fn prepare_unless(&self, call: Call, fault: Option<&Refusal>) -> Result<Pending> {
        let Some(fault) = fault else { return self.prepare(call) };
        let (mut record, mut findings) = (self.intake.receive(call)?, Findings::default());
        findings.note_errors(&mut record, fault.errors());
        conclude(&*self.judge, &mut record, findings, &self.intake.ledger.keys)?;
        Ok(Pending::new(&record, &self.intake.catalog))
    }

    fn judge(
        &self,
        call: Call,
        usable: impl FnOnce(&Value) -> Result<(), Refusal>,
    ) -> Result<(Pending, Result<Judgement, Failure>)> {
        let mut record = self.intake.receive(call)?;
        let verdict = self.judge.receive(&mut record, &self.intake.ledger.keys, usable)?;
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
            for (pending, order) in batches.into_iter().map_while(|batch| batch.recv().ok()) {
                let mut receipts = self.intake.ledger.commit(&pending)?.into_iter();
                for answer in order.into_iter().filter_map(|fault| fault.map(Err).or_else(|| receipts.next()))
                {
                    acknowledge(answer);
                }
            }
            Ok(())
        })
    }

    fn prepare_batch(&self, calls: Vec<Call>) -> Batch {
        let (mut pending, mut order) = (Vec::with_capacity(calls.len()), Vec::with_capacity(calls.len()));
        for call in calls {
            match self.prepare(call) {
                Ok(call) => {
                    pending.push(call);
                    order.push(None);
                }
                Err(fault) => order.push(Some(fault)),
            }
        }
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
        self.begin(call, outcome)?.commit()
    }

    /// The part of [`record_parsed`](Self::record_parsed) that comes before the commit.
    #[doc(hidden)]
    pub fn begin(&self, call: Call, outcome: &Outcome) -> Result<Recording<'static>> {
        let (recorder, text) = (self.clone(), call.text.clone());
        let complete = Box::new(move |receipt| recorder.with_correction(receipt, &text));
        Ok(Recording { ledger: self.intake.ledger.clone(), pending: self.prepare(call, outcome)?, complete })
    }

    /// `receipt`, which is for a call with `text`, with its correction if it has one.
    fn with_correction(&self, mut receipt: Receipt, text: &str) -> Result<Receipt> {
        let correction = correction::redelivered(&self.intake.ledger, &*self.masks, &mut receipt, text)?;
        Ok(Receipt { correction: correction.map(|(_, value)| Box::new(value)), ..receipt })
    }

    /// What is sensitive in the tool's calls.
    pub fn mask(&self) -> &callpact::mask::Mask {
        self.masks.mask()
    }

    /// The same recorder, for a tool whose calls the program checks further than its schema does.
    ///
    /// A correction of one of its calls is then taken only by [`Ledger::fix_tool`].
    #[must_use]
    pub fn with_own_checks(mut self) -> Self {
        self.intake.catalog = self.intake.catalog.with_host_checks();
        self
    }

    /// Does all of [`record_parsed`](Self::record_parsed) that needs no database, on any thread.
    pub fn prepare(&self, call: Call, outcome: &Outcome) -> Result<Pending> {
        let mut record = self.intake.receive(Call { schema_version: None, ..call })?;
        record.fingerprint = Some(self.fingerprint.clone());
        let mut findings = Findings::default();
        match outcome {
            Ok(accepted) => {
                record.value = Some(accepted.value().clone());
                findings.note_repairs(&mut record, accepted.repairs().to_vec());
            }
            Err(refusal) => findings.note_errors(&mut record, refusal.errors()),
        }
        conclude(&*self.masks, &mut record, findings, &self.intake.ledger.keys)?;
        Ok(Pending::new(&record, &self.intake.catalog))
    }
}
