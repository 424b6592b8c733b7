//! Judging the stored calls of plain tools with a new list of tools.
//!
//! The list's guard finds each call's tool and parses its text, as it would for a model's call. To compare values and
//! to treat masks, the tool then stands in as a contract with one version, so that those rules are a contract's.

use std::collections::HashMap;
use std::convert::Infallible;

use callpact::guard::{Guard, GuardedTool, Sent};
use callpact::mask::holds_mask;
use callpact::{ParseOptions, Schema, Value, object};
use callpact_contract::contract::{Contract, Failure, Loader};

use super::batches::batches_of;
use super::compare::Comparison;
use super::{Change, Difference, Parsed, Replay, ReplayOptions, Report};
use crate::filter::Condition;
use crate::guard_recorder::UNKNOWN_TOOL;
use crate::pages::Pages;
use crate::parallel::{Threads, in_order};
use crate::premises::{self, PremiseCheck};
use crate::reader::{Reader, Sealed};
use crate::store::{Row, row};
use crate::tool_parser::{ToolsByServer, ToolsByTarget};
use crate::{Filter, Ledger, Record, Records, Result};

/// The number of the only version of a tool's stand-in contract.
const VERSION: u32 = 1;

/// `schema` as a contract. If it `hides_all`, every value is sensitive.
fn contract_of(schema: &Schema, hides_all: bool) -> Option<Contract> {
    let terms = object! {
        "contract" => "callpact-plain-tool",
        "sensitive" => hides_all.then_some("").into_iter().collect::<Value>(),
        "versions" => object! { &VERSION.to_string() => object! {} },
    };
    Loader::new().schema(VERSION, schema.clone()).value(&terms).ok()
}

/// Notes in a masked `record` which rules of `contract` its masked values have passed.
fn note_premises(contract: &Contract, record: &mut Record) {
    let masked = record.accepted().map(|(value, _)| value.clone());
    if let Some(Ok(blind)) = masked.map(|value| contract.judge_masked(value, Some(VERSION))) {
        record.judged_by = Some(premises::to_json(&premises::of(record, &blind, None)));
    }
}

fn has_masks(record: &Record) -> bool {
    record.masked && record.accepted().is_some_and(|(value, _)| holds_mask(value))
}

impl Ledger {
    /// The records of plain tools that `filter` chooses, the oldest first, for a [`ToolReplay`].
    pub fn tool_records(&self, filter: &Filter) -> Result<impl Iterator<Item = Result<Record>> + use<>> {
        let records = Records::new(
            self,
            filter,
            of_plain_tools(filter)?,
            Reader::new(self, None, Sealed::KeepForReplay),
        )?;
        let (ledger, mut recorded_under) = (self.clone(), RecordedUnder::new());
        Ok(records.map(move |record| ledger.with_premises(record?, &mut recorded_under)))
    }

    /// Runs `replay` on the calls of plain tools that `filter` chooses. `progress` hears of each call read.
    ///
    /// It uses all cores, unless a tool may have functions of the program. Those are called in the calls' order.
    pub fn replay_tools(
        &self,
        replay: &ToolReplay,
        filter: &Filter,
        mut progress: impl FnMut(),
    ) -> Result<Report> {
        let pages = Pages::new(self, filter, of_plain_tools(filter)?, &row::columns_to_judge())?;
        let new_state =
            || (Reader::new(self, None, Sealed::KeepForReplay), RecordedUnder::new(), StandIns::new());
        let check_page = |(reader, recorded_under, stand_ins): &mut (Reader, _, _), page: Vec<Row>| {
            let read = |cells| self.with_premises(reader.read(row::decode(cells)?)?, recorded_under);
            replay.check_all(page.into_iter().map(read), stand_ins)
        };
        let mut report = Report::default();
        in_order(replay.threads(), pages, new_state, check_page, |later| {
            let later = later?;
            for _ in 0..later.total().calls() {
                progress();
            }
            report.merge(later, replay.options.most_changes);
            Ok(())
        })?;
        Ok(report)
    }

    /// `record`, which notes the rules that its masked values have passed, if it has any.
    fn with_premises(&self, mut record: Record, recorded_under: &mut RecordedUnder) -> Result<Record> {
        if let Some(fingerprint) = record.fingerprint.clone().filter(|_| has_masks(&record)) {
            let key = (record.name.clone(), fingerprint);
            if !recorded_under.contains_key(&key) {
                let schema = self.stored_schema(&key.0, &key.1)?.map(|it| it.schema(&key.0)).transpose()?;
                recorded_under.insert(key.clone(), schema.and_then(|schema| contract_of(&schema, false)));
            }
            if let Some(contract) = &recorded_under[&key] {
                note_premises(contract, &mut record);
            }
        }
        Ok(record)
    }
}

/// The schemas that calls were recorded under, as contracts, by the tool's name and fingerprint.
type RecordedUnder = HashMap<(String, String), Option<Contract>>;

fn of_plain_tools(filter: &Filter) -> Result<Condition> {
    Ok(filter.condition()?.and("fingerprint IS NOT NULL"))
}

/// Judges the stored calls of plain tools with today's tools. It writes nothing.
///
/// A call whose tool is gone, and has left no alias, is a regression.
pub struct ToolReplay {
    tools: ToolsByServer,
    options: ReplayOptions,
}

/// The replay of each tool's stand-in contract, by the tool's address and whether its report must show no value.
type StandIns = HashMap<(usize, bool), Option<Replay>>;

impl ToolReplay {
    /// A replay with the tools of `guard`, whose policy says how text is parsed.
    pub fn new(guard: Guard, options: &ReplayOptions) -> Self {
        Self { tools: ToolsByServer::new(ToolsByTarget::new(guard)), options: options.clone() }
    }

    /// The same, which judges the calls that name a server by `guard`, as the proxy did.
    #[must_use]
    pub fn with_proxy(self, guard: Guard) -> Self {
        Self { tools: self.tools.with_proxy(guard), ..self }
    }

    /// Judges each record again, from [`Ledger::tool_records`] or [`Record::from_fixture`].
    pub fn run<E>(&self, records: impl IntoIterator<Item = Result<Record, E>>) -> Result<Report, E> {
        let check_batch = |stand_ins: &mut StandIns, batch: Vec<Record>| {
            self.check_all(batch.into_iter().map(Ok::<_, Infallible>), stand_ins)
        };
        let mut report = Report::default();
        in_order(self.threads(), batches_of(records), StandIns::new, check_batch, |Ok(later)| {
            report.merge(later, self.options.most_changes);
            Ok(())
        })?;
        Ok(report)
    }

    fn threads(&self) -> Threads {
        Threads::for_work(self.tools.calls_the_program())
    }

    fn check_all<E>(
        &self,
        records: impl Iterator<Item = Result<Record, E>>,
        stand_ins: &mut StandIns,
    ) -> Result<Report, E> {
        let mut report = Report::default();
        for record in records {
            let record = record?;
            let mut own = self.check(&record, stand_ins);
            let tally = own.total();
            own.versions = [(None, tally)].into();
            own.tools = [(record.name, tally)].into();
            report.merge(own, self.options.most_changes);
        }
        Ok(report)
    }

    /// The report on one call.
    fn check(&self, shown: &Record, stand_ins: &mut StandIns) -> Report {
        let mut report = Report::default();
        let tools = self.tools.of(shown.server.as_deref());
        let namespace = shown.labels.get("namespace").map(String::as_str);
        let Some(tool) = tools.get(None).tool_in(namespace, &shown.name) else {
            self.without_tool(shown, &mut report);
            return report;
        };
        // The list may not know what was masked, so real values behind a mask are never shown.
        let hides_all = shown.unmasked.0.is_some();
        let replay = stand_ins.entry((std::sync::Arc::as_ptr(tool).addr(), hides_all)).or_insert_with(|| {
            let options = ReplayOptions { parse: tool.options().clone(), ..ReplayOptions::default() };
            contract_of(tool.schema(), hides_all).map(|contract| Replay::new(&contract, &options))
        });
        let Some(replay) = replay else {
            report.skip(None, "its tool's schema cannot be used");
            return report;
        };
        let mut record = Record { schema_version: Some(VERSION), ..shown.real().clone() };
        if let Some(correction) = &mut record.correction {
            correction.version = Some(VERSION);
        }
        let mut found = Comparison::new(&record);
        let parsed = match record.text.as_deref().filter(|_| !record.masked && record.correction.is_none()) {
            Some(text) => parse(tools, &record, text),
            None => replay.parse(&mut found),
        };
        replay.check_parsed(found, parsed, None, &mut PremiseCheck::new(&replay.judge.contract), &mut report);
        self.name_masked_rules(tool, &mut report);
        report
    }

    fn without_tool(&self, record: &Record, report: &mut Report) {
        if record.name == UNKNOWN_TOOL {
            return report.skip(None, "it named a tool that was not offered");
        }
        report.versions.entry(None).or_default().refused += 1;
        if record.accepted().is_some() {
            let (before, after) = ("accepted".into(), format!("no tool is named {}", record.name).into());
            let request_id = record.request_id.clone();
            let change = Change {
                request_id,
                difference: Difference::Refused,
                before: Some(before),
                after: Some(after),
            };
            report.add(vec![change], self.options.most_changes);
        }
    }

    /// A stand-in contract has one rule that masks can keep from being judged, which is its schema.
    fn name_masked_rules(&self, tool: &GuardedTool, report: &mut Report) {
        for change in &mut report.changes {
            if let Difference::Value(_, version) = &mut change.difference {
                *version = None;
            }
        }
        let name = format!("the schema of {}", tool.name());
        for rule in std::mem::take(&mut report.unproved).into_keys() {
            report.unjudged.remove(&rule);
            report.unjudged.insert(name.clone(), 1);
            if !self.options.accept.contains(&name) {
                report.unproved.insert(name.clone(), 1);
            }
        }
    }
}

/// What the guard makes of the unmasked `text` of `record`.
fn parse(tools: &ToolsByTarget, record: &Record, text: &str) -> Parsed {
    let namespace = record.labels.get("namespace").map(String::as_str);
    // The members of a provider's toolset are stored under the toolset's name.
    let name = record.labels.get("tool").filter(|_| namespace.is_some()).unwrap_or(&record.name);
    let judge = |target, text: &str| {
        let sent = Sent::text(name, text).in_namespace(namespace).stopped(record.stop.as_deref());
        // The call is only examined, since the guard's recorder and hook would take it for a new one.
        let judged = tools.get(target).examine(sent, Some(&ParseOptions::default()));
        judged.outcome().map(|accepted| accepted.value().clone())
    };
    let mut outcome = judge(record.wire_target(), text);
    // The text is in the old schema's wire form, which the new one's need not read. Its decoded value was stored.
    if let Some((stored, _)) = record.accepted().filter(|_| record.target.is_some())
        && outcome.as_ref() != Ok(stored)
    {
        outcome = judge(None, &stored.to_string());
    }
    match outcome {
        Ok(value) => Parsed::Value(value, Some(VERSION)),
        Err(refusal) => Parsed::Refused(Failure::invalid(Some(VERSION), refusal)),
    }
}
