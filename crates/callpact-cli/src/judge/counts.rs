//! The counts that end a run over many lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use callpact::{Accepted, Refusal, Value, object};

use super::Verdict;
use crate::table::Table;

type ByCode = BTreeMap<&'static str, u64>;

/// Lines by verdict, and repairs and errors by code.
#[derive(Default)]
pub(super) struct Counts {
    accepted: u64,
    repaired: u64,
    refused: u64,
    repairs: ByCode,
    errors: ByCode,
}

impl Counts {
    pub(super) fn count(&mut self, verdict: &Verdict) {
        let repaired = match verdict {
            Verdict::Value(outcome, _) => self.count_codes(outcome.as_ref()),
            Verdict::Reply(reply) => match reply.calls() {
                Ok(calls) => {
                    calls.iter().filter(|call| self.count_codes(call.outcome().as_ref().copied())).count() > 0
                }
                Err(refusal) => self.count_codes(Err(&refusal)),
            },
        };
        if verdict.is_ok() {
            self.accepted += 1;
            self.repaired += u64::from(repaired);
        } else {
            self.refused += 1;
        }
    }

    /// Gives whether there is a repair.
    fn count_codes(&mut self, outcome: Result<&Accepted, &Refusal>) -> bool {
        let repairs = outcome.map(Accepted::repairs).unwrap_or_default();
        for repair in repairs {
            *self.repairs.entry(repair.code.as_str()).or_default() += 1;
        }
        for error in outcome.err().map(Refusal::errors).unwrap_or_default() {
            *self.errors.entry(error.code.as_str()).or_default() += 1;
        }
        !repairs.is_empty()
    }

    pub(super) fn add(&mut self, other: Self) {
        self.accepted += other.accepted;
        self.repaired += other.repaired;
        self.refused += other.refused;
        for (sums, more) in [(&mut self.repairs, other.repairs), (&mut self.errors, other.errors)] {
            for (code, count) in more {
                *sums.entry(code).or_default() += count;
            }
        }
    }

    pub(super) fn all_accepted(&self) -> bool {
        self.refused == 0
    }

    pub(super) fn to_json(&self) -> Value {
        let by_code =
            |counts| Value::Object(commonest_first(counts).map(|(code, n)| (code, n.into())).collect());
        object! {
            "ok" => self.all_accepted(),
            "lines" => self.accepted + self.refused,
            "accepted" => self.accepted,
            "repaired" => self.repaired,
            "refused" => self.refused,
            "repairs" => by_code(&self.repairs),
            "errors" => by_code(&self.errors),
        }
    }
}

fn commonest_first(counts: &ByCode) -> impl Iterator<Item = (&'static str, u64)> {
    let mut counts: Vec<_> = counts.iter().map(|(code, count)| (*code, *count)).collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.into_iter()
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.accepted + self.refused;
        write!(f, "{lines} line{}: {} accepted", if lines == 1 { "" } else { "s" }, self.accepted)?;
        if self.repaired > 0 {
            write!(f, " ({} repaired)", self.repaired)?;
        }
        write!(f, ", {} refused", self.refused)?;
        let mut table = Table::default();
        for (kind, counts) in [("repair", &self.repairs), ("error", &self.errors)] {
            for (code, count) in commonest_first(counts) {
                table.row([kind, code, &count.to_string()]);
            }
        }
        for row in table.to_string().lines() {
            write!(f, "\n  {row}")?;
        }
        Ok(())
    }
}
