//! The queue of calls that wait for a person.

use callpact::mask::{MASK, holds_mask, masked_paths};
use callpact::{Code, ParseOptions, Refusal, Unknown, Value};
use callpact_contract::contract::{Contract, RuleKind};

use crate::catalog::unusable_schema;
use crate::changes::{Effect, Step};
use crate::conceal::{Conceal, SchemaMask, further_paths, has_mask_near};
use crate::finding::{self, Findings, is_of_undeclared_key, path_of};
use crate::judge::{ContractJudge, Unread};
use crate::reader::{Reader, Sealed};
use crate::record::Unmasked;
use crate::{Call, Error, ErrorKind, Filter, Ledger, Record, Records, Result, Reviewer, State, correction};

/// What a reviewer puts in a refused text's place.
#[derive(Clone, Debug, Default)]
pub struct Correction {
    /// The value as JSON. A mask may stay in it where the original had no fault.
    pub text: String,
    /// The version that it is in, if that is not the original's.
    pub version: Option<u32>,
    /// Why, for the history. It is stored as it is.
    pub reason: Option<String>,
    /// Who makes the correction.
    pub by: Option<String>,
    /// The [`Record::revision`] that the reviewer saw. If the record has changed since, the correction is refused.
    pub revision: Option<usize>,
}

impl Correction {
    fn reviewer(&self) -> Reviewer {
        Reviewer { name: self.by.clone(), reason: self.reason.clone() }
    }
}

/// A person's mistyped key must not be dropped as a model's is.
fn strictly() -> ParseOptions {
    ParseOptions { unknown: Unknown::Reject, ..ParseOptions::default() }
}

impl Ledger {
    /// The calls in review that `filter` chooses, the oldest first. Claims that have outlived their
    /// lease are sent there first.
    pub fn review(&self, filter: &Filter) -> Result<Records> {
        self.expire_claims()?;
        self.records(&Filter { state: filter.state.or(Some(State::ManualReview)), ..filter.clone() })
    }

    /// [`review`](Self::review) for the calls under `contract`, masked by it.
    pub fn review_under(&self, contract: &Contract, filter: &Filter) -> Result<Records> {
        self.expire_claims()?;
        let filter = Filter { state: filter.state.or(Some(State::ManualReview)), ..filter.clone() };
        Records::new(
            self,
            &filter,
            filter.under(contract.name())?,
            Reader::new(self, Some(contract), Sealed::Open),
        )
    }

    /// Closes a call in review without acting on it.
    pub fn dismiss(&self, request_id: &str, reason: &str) -> Result<Record> {
        self.expire_claims()?;
        let step = Step { request_id: request_id.into(), revision: None, effect: Effect::Dismiss };
        self.shown(self.write_step(step, &Reviewer { name: None, reason: Some(reason.into()) })?, None)
    }

    /// Validates a correction of a call in review and stores it beside the original. The call becomes
    /// `migrated`. A plain tool's call needs no `contract`.
    pub fn fix(
        &self,
        request_id: &str,
        correction: &Correction,
        contract: Option<&Contract>,
    ) -> Result<Record> {
        let original = self.fixable(request_id, correction)?;
        let contract = contract.or(self.contract_of(&original));
        self.store_correction(self.judge_fix(&original, correction, contract)?, correction, contract)
    }

    /// What [`fix`](Self::fix) would give, under the contract that the ledger [was given](Self::with_contracts).
    /// It writes nothing.
    pub fn check(&self, request_id: &str, correction: &Correction) -> Result<Record> {
        let mut record = self.fixable(request_id, correction)?;
        let fixed = self.judge_fix(&record, correction, self.contract_of(&record))?;
        record.take_correction(&fixed, &correction.reviewer())?;
        self.without_keys().shown(record, None)
    }

    /// Judges and masks a correction of the stored record `original`, as a call of its own.
    pub(crate) fn judge_fix(
        &self,
        original: &Record,
        correction: &Correction,
        contract: Option<&Contract>,
    ) -> Result<Record> {
        match (&original.fingerprint, contract) {
            (Some(_), _) => self.judge_tool_correction(original, correction, None),
            (None, Some(contract)) if contract.name() == original.name => {
                let judge = ContractJudge::new(contract, &strictly());
                let wider = self.wider_mask(contract, original)?;
                let concealer = wider.as_ref().map_or(&judge as &dyn Conceal, |mask| mask);
                let (original, mut fixed) = self.draft(concealer, original, correction)?;
                let findings = judge_correction(&judge, &original, &mut fixed, correction.version)?;
                self.concealed_correction(concealer, &original, fixed, findings)
            }
            (None, _) => Err(needs_contract(original)),
        }
    }

    /// [`fix`](Self::fix) for a plain tool whose program has checks of its own, such as Pydantic's
    /// validators. `verdict` is what they say of the correction, which can then keep no mask.
    pub fn fix_tool(
        &self,
        request_id: &str,
        correction: &Correction,
        verdict: Result<(), Refusal>,
    ) -> Result<Record> {
        let original = self.fixable(request_id, correction)?;
        self.store_correction(
            self.judge_tool_correction(&original, correction, Some(verdict))?,
            correction,
            None,
        )
    }

    /// The mask for a correction of `original`, if that was masked by paths that `contract` lacks, such as a guard's.
    fn wider_mask(&self, contract: &Contract, original: &Record) -> Result<Option<SchemaMask>> {
        let Some(version) = original.schema_version.filter(|_| original.masked) else { return Ok(None) };
        let stored = self.stored_schema(contract.name(), &version.to_string())?;
        let paths = stored.map(|it| it.paths).unwrap_or_default();
        let further: Vec<_> = further_paths(contract, version, &paths).collect();
        Ok(SchemaMask::wider_than(contract, contract.name(), &further))
    }

    /// The stored record of a call that `correction` may be applied to.
    fn fixable(&self, request_id: &str, correction: &Correction) -> Result<Record> {
        let original = self.stored(request_id)?;
        original.check_revision(correction.revision)?;
        check_fixable(&original).map(|()| original)
    }

    /// The original as the reviewer was shown it, and the correction as a call of its own, to be judged
    /// and masked as one. Where the ledger can read the original's text, that fills the correction's masks.
    fn draft(
        &self,
        concealer: &dyn Conceal,
        stored: &Record,
        correction: &Correction,
    ) -> Result<(Record, Record)> {
        let original = concealer.conceal_stored(stored).unwrap_or_else(|| stored.clone());
        let given =
            correction.text.parse::<Value>().ok().filter(|given| original.masked && holds_mask(given));
        let real = self.keys.unseal(stored)?;
        let real = real.as_ref().or(Some(stored).filter(|stored| !stored.masked));
        let mut filled = None;
        if let Some(given) =
            given.filter(|given| correction::is_traceable(&original, given, &masked_paths(given)))
            && let Some(text) = real.and_then(|real| real.text.as_deref())
        {
            filled = correction::filled(concealer, &original, text, &given);
        }
        let text = filled.map_or_else(|| correction.text.clone(), |value| value.to_string());
        let schema_version = correction.version.or(original.schema_version);
        let call = Call { schema_version, ..Call::new(&original.request_id, text) };
        let unmasked = Unmasked(real.cloned().map(Box::new));
        Ok((Record { unmasked, ..original }, Record::received(&stored.name, call)))
    }

    /// `own_checks` is the verdict of the program's own checks, if they have been run.
    fn judge_tool_correction(
        &self,
        original: &Record,
        correction: &Correction,
        own_checks: Option<Result<(), Refusal>>,
    ) -> Result<Record> {
        let name = &original.name;
        let fingerprint = original.fingerprint.as_deref().ok_or_else(|| needs_contract(original))?;
        let editions = self.stored_editions(name)?;
        let stored =
            editions.iter().find(|it| it.edition == fingerprint).ok_or_else(|| unusable_schema(name))?;
        let failed_own_checks =
            original.errors.iter().any(|it| it["code"].as_str() == Some(Code::Predicate.as_str()));
        if stored.host_checks || failed_own_checks {
            if own_checks.is_none() {
                let message = format!(
                    "{name} has validators that only its program can run; correct the call there, with the tool's schema"
                );
                return Err(ErrorKind::Refused.error(message));
            } else if correction.text.parse().is_ok_and(|given: Value| holds_mask(&given)) {
                return Err(needs_value("the tool's validators"));
            }
        }
        let schema = stored.schema(name)?;
        let paths: Vec<_> = editions.iter().flat_map(|it| it.paths.clone()).collect();
        let masks = SchemaMask::of_tool(name, &schema, &paths);
        let (original, mut fixed) = self.draft(&masks, original, correction)?;
        let (original, mut findings) = (&original, Findings::default());
        let text = fixed.text.clone().unwrap_or_default();
        match schema.parse_with(&text, &strictly()).and_then(|it| own_checks.unwrap_or(Ok(())).map(|()| it)) {
            Ok(accepted) => fixed.value = Some(accepted.into_value()),
            Err(refusal) => findings.note_errors(&mut fixed, refusal.errors()),
        }
        check_masks(original, fixed.value.as_ref())?;
        self.concealed_correction(&masks, original, fixed, findings)
    }

    /// Seals and masks a correction that has been judged, and refuses it if it is not valid.
    fn concealed_correction(
        &self,
        concealer: &dyn Conceal,
        original: &Record,
        mut fixed: Record,
        findings: Findings,
    ) -> Result<Record> {
        let given = fixed.value.clone().filter(|_| concealer.mask().applies() || original.masked);
        if given.is_some() {
            fixed.sealed = self.keys.seal(&fixed)?.filter(|_| original.sealed.is_some());
        }
        concealer.conceal(&mut fixed, findings);
        if let Some(given) = &given {
            fixed.correction_check = Some(correction::check_for(self, concealer, original, &fixed, given));
        }
        if !fixed.errors.is_empty() {
            return Err(Error::refused("the correction is not valid", fixed.errors));
        }
        if original.sealed.is_some() && fixed.sealed.is_none() && given.is_some() && given != fixed.value {
            let message = format!(
                "call {:?} is sealed, and so must its correction be; give the public key",
                original.request_id
            );
            return Err(ErrorKind::Invalid.error(message));
        }
        Ok(fixed)
    }

    fn store_correction(
        &self,
        fixed: Record,
        correction: &Correction,
        contract: Option<&Contract>,
    ) -> Result<Record> {
        let request_id = fixed.request_id.clone();
        let step = Step { request_id, revision: correction.revision, effect: Effect::Correct(fixed.into()) };
        self.without_keys().shown(self.write_step(step, &correction.reviewer())?, contract)
    }

    /// A call's accepted value in any version of its contract, newer or older than its own.
    ///
    /// A value with a mask in it is refused, so that nothing can run on it. A sealed call has none if the
    /// ledger has the private key. [`Record::value_as`] gives the masked value, to look at.
    /// A correction that this has given can no longer be undone.
    pub fn value_as(&self, request_id: &str, contract: &Contract, version: u32) -> Result<Value> {
        let record = self.get_under(request_id, contract)?;
        let value = record.value_as(contract, version)?;
        if record.masked && holds_mask(&value) {
            return Err(ErrorKind::Refused.error(format!(
                "the stored value of call {request_id:?} has {MASK} in it; run the value that recording the \
                 call gives, open the ledger with the private key, or ask for the masked value to look at it"
            )));
        }
        if self.hand_over(&record)? { Ok(value) } else { self.value_as(request_id, contract, version) }
    }
}

impl Record {
    /// The accepted value in any version of its contract. What that contract masks stays masked, unless
    /// the record is [`unsealed`](Self::unsealed).
    pub fn value_as(&self, contract: &Contract, version: u32) -> Result<Value> {
        let id = &self.request_id;
        if self.name != contract.name() || self.fingerprint.is_some() {
            return Err(needs_contract(self));
        }
        let judge = ContractJudge::new(contract, &ParseOptions::default());
        let concealed = judge.conceal_stored(self).filter(|_| !self.unsealed);
        let record = concealed.as_ref().unwrap_or(self);
        let (value, from) = record.accepted().ok_or_else(|| {
            ErrorKind::State
                .error(format!("call {id:?} was refused and not corrected, so that it has no value"))
        })?;
        // Once its own version is retired, the value is read from the one that it was migrated to.
        let listed = from.is_some_and(|from| contract.version(from).is_some());
        let (value, from) = record.latest().filter(|_| !listed).unwrap_or((value, from));
        let what = format!("call {id:?} cannot be read as version {version}");
        judge.migrate(value.clone(), from, version, record.masked).map_err(|mut failure| {
            // An error ends up in logs, where the real values of an unsealed call must not.
            if record.unsealed {
                failure = contract.masked_failure(&failure, &value.to_string(), from);
            }
            Error::refused(&what, finding::staged(&failure))
        })
    }
}

fn needs_contract(record: &Record) -> Error {
    let kind = if record.fingerprint.is_some() { "the plain tool" } else { "the contract" };
    ErrorKind::Invalid.error(format!("call {:?} belongs to {kind} {}", record.request_id, record.name))
}

pub(crate) fn check_fixable(record: &Record) -> Result<()> {
    let id = &record.request_id;
    match record.state {
        State::ManualReview if record.accepted().is_none() => Ok(()),
        State::ManualReview => {
            Err(ErrorKind::State.error(format!("call {id:?} waits for an action to be settled")))
        }
        state => Err(ErrorKind::State.error(format!("call {id:?} is {state}, and not in review"))),
    }
}

/// A mask passes for valid only where the original was not at fault.
fn check_masks(original: &Record, corrected: Option<&Value>) -> Result<()> {
    let Some(corrected) = corrected.filter(|value| original.masked && holds_mask(value)) else {
        return Ok(());
    };
    let faults = original.errors.iter().filter(|error| !is_of_undeclared_key(error)).map(path_of);
    match faults.filter(|path| !path.is_empty()).find(|path| has_mask_near(corrected, path)) {
        Some(path) => Err(needs_value(&path.to_string())),
        None => Ok(()),
    }
}

fn needs_value(what: &str) -> Error {
    ErrorKind::Refused
        .error(format!("{what} cannot be checked with {MASK} in the correction; give the real value"))
}

/// Judges `fixed`, the draft of a correction. `version` is the one that the reviewer named.
fn judge_correction(
    judge: &ContractJudge,
    original: &Record,
    fixed: &mut Record,
    version: Option<u32>,
) -> Result<Findings> {
    let given = fixed.text.as_deref().and_then(|text| text.parse::<Value>().ok());
    let own =
        given.as_ref().zip(judge.contract.version_key()).and_then(|(value, key)| value[key].as_integer());
    fixed.schema_version = version.or(own).or(fixed.schema_version);
    let Some(given) = given.filter(|given| original.masked && holds_mask(given)) else {
        return Ok(judge.assess(fixed, |_| Ok(())).1);
    };
    check_masks(original, Some(&given))?;
    let verdict = match judge.read_masked(&given.to_string(), fixed.schema_version, None) {
        Err(Unread::Masked) => return Err(needs_value("the schema")),
        Err(Unread::Refused(failure)) => Err(failure),
        Ok(reading) => {
            (fixed.schema_version, fixed.value) = (Some(reading.version), Some(reading.value.clone()));
            judge.judge(reading.value, fixed.schema_version, true)
        }
    };
    let mut findings = Findings::default();
    match verdict {
        Ok(judgement) => {
            // A rule that passed on the original's values may fail on the corrected ones.
            if let Some(rule) = judgement.unjudged.iter().find(|rule| rule.kind == RuleKind::Invariant) {
                return Err(needs_value(&rule.to_string()));
            }
            let failed =
                |name: &str| original.errors.iter().any(|error| error["step"].as_str() == Some(name));
            if judgement.unjudged.iter().any(|rule| failed(&rule.name)) {
                return Err(needs_value("the rule that failed"));
            }
            judge.note(fixed, &judgement.value, &judgement.decisions);
        }
        Err(failure) => findings.note_failure(fixed, &failure),
    }
    Ok(findings)
}
