//! Recording what a guard has judged.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use callpact::guard::{self, GuardedTool, Judged};
use callpact::mask::Pointer;
use callpact::{Accepted, Schema};
use callpact_contract::contract::{Contract, Failure};

use crate::call::{check_name, fitted};
use crate::catalog::Catalog;
use crate::conceal::{Conceal, SchemaMask, further_paths};
use crate::finding::Findings;
use crate::judge::conclude;
use crate::store::{PerProcess, lock};
use crate::{
    Call, Error, ErrorKind, Labels, Ledger, Pending, Receipt, RecordOptions, Recorder, Recording, Result,
    ToolRecorder,
};

/// The name under which the calls of tools that were not offered are stored. Their own names are a model's words.
pub(crate) const UNKNOWN_TOOL: &str = "(unknown tool)";

type FailureHook = dyn Fn(&Error) + Send + Sync;

/// Stores each call of a [`Guard`](guard::Guard) as that judged it, before the guard answers.
///
/// A call under a contract is stored under the contract's name, where `replay` and `status` find it.
///
/// ```
/// use std::sync::Arc;
///
/// use callpact::guard::{Guard, Offer, Policy, Sent};
/// use callpact_ledger::Ledger;
///
/// let ledger = Ledger::open(":memory:")?;
/// let recorder = ledger.guard_recorder(|error| eprintln!("a call was not recorded: {error}"));
/// let search = Offer::new("search", callpact::def!({ "query": "string" })?);
/// let guard = Guard::new([search], Policy::default())?.with_recorder(Arc::new(recorder))?;
///
/// guard.judge(Sent::text("search", "{}").with_request_id(Some("r1")));
/// assert_eq!(ledger.get("r1")?.state.as_str(), "manual_review");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct GuardRecorder {
    ledger: Ledger,
    labels: Labels,
    has_own_checks: bool,
    on_failure: Box<FailureHook>,
    /// Whether a guard has shown this its tools, and whether any of them has something sensitive.
    knows_tools: AtomicBool,
    knows_secrets: AtomicBool,
    recorders: PerProcess<Mutex<RecorderCache>>,
}

/// The recorder of each tool that has been called, by the tool's address. The weak reference keeps that address
/// from being used again.
type RecorderCache = HashMap<usize, (Weak<GuardedTool>, Arc<RecorderOfTool>)>;

enum RecorderOfTool {
    Plain(ToolRecorder),
    Contract {
        recorder: Recorder,
        version: u32,
        /// What masks its calls, if the guard names sensitive paths beside the contract's own.
        wider_mask: Option<SchemaMask>,
    },
}

impl Ledger {
    /// A recorder for [`Guard::with_recorder`](guard::Guard::with_recorder).
    ///
    /// A call that cannot be stored is judged all the same, and `on_failure` hears why.
    pub fn guard_recorder(&self, on_failure: impl Fn(&Error) + Send + Sync + 'static) -> GuardRecorder {
        GuardRecorder {
            ledger: self.clone(),
            labels: Labels::new(),
            has_own_checks: false,
            on_failure: Box::new(on_failure),
            knows_tools: AtomicBool::new(false),
            knows_secrets: AtomicBool::new(false),
            recorders: PerProcess::default(),
        }
    }
}

impl Call {
    /// What a guard knows of a call. If it has no request id, it gets a random one.
    pub fn from_judged(judged: &Judged<'_>) -> Result<Self> {
        let labels = judged.labels();
        Ok(Self {
            model: labels.model.as_deref().map(fitted),
            server: labels.server.as_deref().map(fitted),
            stop: labels.stop.as_deref().map(fitted),
            target: judged.form(),
            ..Self::new(labels.request_id.clone().map_or_else(Self::random_id, Ok)?, judged.text())
        })
    }

    /// A new request id, in the form of a version 4 UUID.
    fn random_id() -> Result<String> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|error| ErrorKind::Store.error(format!("cannot make a request id: {error}")))?;
        (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
        let hex = format!("{:032x}", u128::from_be_bytes(bytes));
        Ok([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
    }
}

impl GuardRecorder {
    /// The same recorder, which gives these labels to every call.
    pub fn with_labels(self, labels: Labels) -> Result<Self> {
        crate::call::check_own_labels(&labels)?;
        Ok(Self { labels, ..self })
    }

    /// The same recorder, for tools that the program checks further than their schemas do. See
    /// [`ToolRecorder::with_own_checks`].
    #[must_use]
    pub fn with_own_checks(self) -> Self {
        Self { has_own_checks: true, ..self }
    }

    /// The ledger that it records to.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Masks and stores one judged call. `call` starts from [`Call::from_judged`], and may have further labels.
    pub fn store(&self, judged: &Judged<'_>, call: Call) -> Result<Receipt> {
        self.begin(judged, call)?.commit()
    }

    /// The part of [`store`](Self::store) that comes before the commit.
    #[doc(hidden)]
    pub fn begin(&self, judged: &Judged<'_>, call: Call) -> Result<Recording<'static>> {
        Ok(Recording {
            ledger: self.ledger.clone(),
            pending: self.prepare(judged, call)?,
            complete: Box::new(Ok),
        })
    }

    /// Does all of [`store`](Self::store) that needs no database, on any thread.
    pub fn prepare(&self, judged: &Judged<'_>, mut call: Call) -> Result<Pending> {
        let mut label =
            |name: &str, value: &str| _ = call.labels.entry(name.into()).or_insert_with(|| value.into());
        for (name, value) in &self.labels {
            label(name, value);
        }
        let Some(tool) = judged.tool() else {
            return self.of_unknown_tools()?.prepare(call, judged.parsed());
        };
        if let Some(namespace) = tool.namespace() {
            label("namespace", &fitted(namespace));
        }
        if Contract::of(tool.offer()).is_some_and(|contract| contract.name() != tool.name()) {
            label("tool", &fitted(tool.name()));
        } else if judged.name() != tool.name() {
            // The members of a provider's toolset are all stored under the toolset's name.
            label("tool", &fitted(judged.name()));
        }
        match &*self.recorder_of(tool)? {
            RecorderOfTool::Plain(recorder) => recorder.prepare(call, &judged.outcome().cloned()),
            RecorderOfTool::Contract { recorder, version, wider_mask } => {
                let call = Call { schema_version: Some(*version), ..call };
                prepare_under_contract(recorder, wider_mask.as_ref(), judged, call)
            }
        }
    }

    /// Whether any tool that this has been shown has something sensitive.
    pub(crate) fn knows_secrets(&self) -> bool {
        self.knows_secrets.load(Ordering::Relaxed)
    }

    fn recorder_of(&self, tool: &Arc<GuardedTool>) -> Result<Arc<RecorderOfTool>> {
        let address = Arc::as_ptr(tool).addr();
        if let Some((_, recorder)) = lock(self.recorders.get()).get(&address) {
            return Ok(recorder.clone());
        }
        let recorder = Arc::new(self.new_recorder(tool)?);
        let mut cache = lock(self.recorders.get());
        // Frameworks make their tools anew for each request. Sweeping only before the map grows keeps this linear.
        if cache.len() == cache.capacity() {
            cache.retain(|_, (tool, _)| tool.strong_count() > 0);
        }
        cache.insert(address, (Arc::downgrade(tool), recorder.clone()));
        Ok(recorder)
    }

    fn new_recorder(&self, tool: &GuardedTool) -> Result<RecorderOfTool> {
        let options = RecordOptions { parse: tool.options().clone(), ..RecordOptions::default() };
        if let (Some(contract), Some(terms)) = (Contract::of(tool.offer()), &tool.offer().contract) {
            let (mut recorder, version) = (self.ledger.recorder(contract, &options)?, terms.version());
            let further: Vec<_> = further_paths(contract, version, tool.sensitive()).collect();
            recorder.intake.catalog = Catalog::of_contract_with(contract, &further);
            recorder.intake.keeps_requests &= further.is_empty();
            let wider_mask = SchemaMask::wider_than(contract, tool.name(), &further);
            return Ok(RecorderOfTool::Contract { recorder, version, wider_mask });
        }
        let name = if tool.name().is_empty() { "(unnamed)".into() } else { fitted(tool.name()) };
        let recorder =
            self.ledger.tool_recorder_among_others(&name, tool.schema(), tool.sensitive(), &options)?;
        Ok(RecorderOfTool::Plain(if self.has_own_checks { recorder.with_own_checks() } else { recorder }))
    }

    /// No schema says which of such a call's arguments are sensitive, so all are unless no tool has any that is.
    fn of_unknown_tools(&self) -> Result<ToolRecorder> {
        let is_open = self.knows_tools.load(Ordering::Relaxed) && !self.knows_secrets();
        let schema = Schema::from_json_schema(&false.into()).expect("a valid schema");
        let whole = [Pointer::default()];
        let sensitive = if is_open { &[] } else { &whole[..] };
        self.ledger.tool_recorder_among_others(UNKNOWN_TOOL, &schema, sensitive, &RecordOptions::default())
    }
}

/// Fills a record from the guard's verdict. Judging the text again would run the contract's functions twice, and
/// would not know of a stream that broke off or of the host's checks.
fn prepare_under_contract(
    recorder: &Recorder,
    wider_mask: Option<&SchemaMask>,
    judged: &Judged<'_>,
    call: Call,
) -> Result<Pending> {
    let (judge, version) = (&*recorder.judge, call.schema_version.unwrap_or_default());
    let (mut record, mut findings) = (recorder.intake.receive(call)?, Findings::default());
    let breach = judged.breach().and_then(|breach| breach.cause.downcast_ref::<Failure>());
    if let (Ok(parsed), true) = (judged.parsed(), judged.is_ok() || breach.is_some()) {
        record.value = Some(judge.contract.with_version_key(parsed.value().clone(), version));
        findings.note_repairs(&mut record, parsed.repairs().to_vec());
    }
    match (judged.outcome().map(Accepted::value), breach) {
        (Ok(value), _) => {
            judge.note(&mut record, value, &judged.decisions().cloned().unwrap_or_default());
        }
        (Err(_), Some(failure)) => findings.note_failure(&mut record, failure),
        (Err(refusal), None) => findings.note_errors(&mut record, refusal.errors()),
    }
    let concealer = wider_mask.map_or(judge as &dyn Conceal, |mask| mask);
    conclude(concealer, &mut record, findings, &recorder.intake.ledger.keys)?;
    Ok(Pending::new(&record, &recorder.intake.catalog))
}

impl guard::Recorder for GuardRecorder {
    fn admit(&self, tool: &GuardedTool) -> Result<(), String> {
        let by_contract = Contract::of(tool.offer()).is_some_and(Contract::has_sensitive);
        self.knows_secrets.fetch_or(by_contract || tool.mask().applies(), Ordering::Relaxed);
        self.knows_tools.store(true, Ordering::Relaxed);
        check_name("a tool's name", tool.name()).map_err(|error| error.to_string())
    }

    fn record(&self, judged: &Judged<'_>) -> String {
        let mut request_id = String::new();
        let stored = Call::from_judged(judged).and_then(|call| {
            request_id.clone_from(&call.request_id);
            self.store(judged, call)
        });
        if let Err(error) = stored {
            (self.on_failure)(&error);
        }
        request_id
    }
}
