//! Storing judged calls, each once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use callpact::{Refusal, Value, object};
use callpact_contract::contract::{Failure, Judgement};

use crate::catalog::Catalog;
use crate::counts::{Profile, label_ids};
use crate::outside_key::{self, OutsideKey};
use crate::repeat::shown_texts_differ;
use crate::store::{Cell, Driver, Row, row};
use crate::{ErrorKind, Ledger, Record, Result, State};

/// How many ids one statement looks up.
const LOOKED_UP_AT_ONCE: usize = 64;

/// What recording a call came to. It exists only once the call is on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Receipt {
    /// What identifies the call.
    pub request_id: String,
    /// False if the ledger had this call already, so that nothing changed.
    pub is_new: bool,
    /// Where the stored call stands.
    pub state: State,
    /// From [`Recorder::record`](crate::Recorder::record) only: the value in the newest version with its
    /// decisions, or why the text was refused. This is not masked, and is not in [`to_json`](Self::to_json).
    ///
    /// For a call that a reviewer has corrected, it is the correction, with its real values.
    pub verdict: Option<Box<Result<Judgement, Failure>>>,
    /// For a plain tool's call that was recorded before and has been corrected since: the correction with
    /// its real values, to be run in the text's place, or why they cannot be had.
    pub correction: Option<Box<Result<Value, Refusal>>>,
}

impl Receipt {
    /// The unmasked value and its decisions, if [`verdict`](Self::verdict) accepts the text.
    pub fn accepted(&self) -> Option<&Judgement> {
        self.verdict.as_deref()?.as_ref().ok()
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let (request_id, state) = (self.request_id.as_str(), self.state.as_str());
        object! { "ok" => true, "request_id" => request_id, "new" => self.is_new, "state" => state }
    }
}

/// A call that has been judged and masked, and waits for [`Ledger::commit`].
#[must_use = "nothing is stored until it is committed"]
pub struct Pending {
    row: Row,
    /// The text's hash under the ledger's own key, which the row of a masked call must not hold.
    hash: String,
    state: State,
    catalog: Arc<Catalog>,
}

impl std::fmt::Debug for Pending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pending").field("row", &self.row).finish_non_exhaustive()
    }
}

impl Pending {
    pub(crate) fn new(record: &Record, catalog: &Arc<Catalog>) -> Self {
        let (mut row, hash) = (row::encode(record), record.digest.clone());
        if record.masked {
            row[row::DIGEST] = Cell::Text(OutsideKey::get().protect(&hash));
        }
        row.extend([Profile::of(record).id(&catalog.sensitive).into(), label_ids(&record.labels)]);
        Self { row, hash, state: record.state, catalog: catalog.clone() }
    }

    /// What identifies the call.
    pub fn request_id(&self) -> &str {
        self.row[0].text().unwrap_or_default()
    }

    /// Whether this call's text is that of a stored one, which has this digest, length and masked text.
    fn repeats(&self, digest: &Cell, text_bytes: &Cell, masked_text: &Cell) -> bool {
        outside_key::matches(digest.text().unwrap_or_default(), &self.hash).unwrap_or_else(|| {
            *text_bytes == self.row[row::TEXT_BYTES] && !shown_texts_differ(masked_text, &self.row[row::TEXT])
        })
    }

    /// `stored` is what [`look_up`] gives for the call that has this one's id.
    fn receipt(&self, stored: Option<&Row>) -> Result<Receipt> {
        let request_id = self.request_id();
        let receipt = |is_new, state| {
            Ok(Receipt { request_id: request_id.into(), is_new, state, verdict: None, correction: None })
        };
        let conflict = |how: String| {
            Err(ErrorKind::Conflict.error(format!("request id {request_id:?} is already recorded {how}")))
        };
        match stored.map(Vec::as_slice) {
            None => receipt(true, self.state),
            Some([_, name, ..]) if *name != self.row[row::NAME] => {
                conflict(format!("for {}", name.text().unwrap_or_default()))
            }
            Some([_, _, state, digest, text_bytes, text]) if self.repeats(digest, text_bytes, text) => {
                receipt(false, state.text().unwrap_or_default().parse()?)
            }
            Some(_) => conflict("with other text".into()),
        }
    }
}

/// A call that has been judged, with all that its receipt will need. A host chooses where it waits for the commit.
#[doc(hidden)]
#[must_use = "nothing is stored until it is committed"]
pub struct Recording<'a> {
    pub(crate) ledger: Ledger,
    pub(crate) pending: Pending,
    pub(crate) complete: Box<dyn FnOnce(Receipt) -> Result<Receipt> + Send + 'a>,
}

impl Recording<'_> {
    /// Stores the call, together with those that other threads are storing.
    pub fn commit(self) -> Result<Receipt> {
        self.ledger.commit_one(self.pending).and_then(self.complete)
    }

    /// Stores calls that are all for one ledger in one transaction, and answers for each in order.
    pub fn commit_all(recordings: Vec<Self>) -> Vec<Result<Receipt>> {
        let Some(ledger) = recordings.first().map(|first| first.ledger.clone()) else { return Vec::new() };
        let (calls, completions): (Vec<_>, Vec<_>) =
            recordings.into_iter().map(|it| (it.pending, it.complete)).unzip();
        let receipts = ledger.commit(&calls).unwrap_or_else(|error| vec![Err(error); calls.len()]);
        receipts.into_iter().zip(completions).map(|(receipt, complete)| receipt.and_then(complete)).collect()
    }
}

impl Ledger {
    /// Stores calls in one transaction, and answers for each in order.
    ///
    /// A call that is there already changes nothing. One whose id is taken by other text is an
    /// [`ErrorKind::Conflict`], which does not stop the rest.
    pub fn commit(&self, calls: &[Pending]) -> Result<Vec<Result<Receipt>>> {
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        for call in calls {
            self.store_catalog(&call.catalog)?;
        }
        let mut seen = HashSet::with_capacity(calls.len());
        let mut new: Vec<bool> = calls.iter().map(|call| seen.insert(call.request_id())).collect();
        let rows: Vec<_> =
            calls.iter().zip(&new).filter(|(_, new)| **new).map(|(call, _)| &call.row[..]).collect();
        let stored = self.store.write(|driver| {
            let added = driver.insert_calls(&rows)?;
            for (new, added) in new.iter_mut().filter(|new| **new).zip(added) {
                *new = added;
            }
            let taken: Vec<_> = calls
                .iter()
                .zip(&new)
                .filter(|(_, new)| !**new)
                .map(|(call, _)| call.row[0].clone())
                .collect();
            look_up(driver, &taken)
        })?;
        let stored: HashMap<_, _> =
            stored.iter().map(|row| (row[0].text().unwrap_or_default(), row)).collect();
        let answer = |(call, new): (&Pending, bool)| match stored.get(call.request_id()) {
            _ if new => call.receipt(None),
            Some(stored) => call.receipt(Some(stored)),
            None => Err(ErrorKind::Conflict
                .error("a call with this request id was pruned meanwhile; record it again")),
        };
        Ok(calls.iter().zip(new).map(answer).collect())
    }

    /// Stores one call, in the same transaction as those that other threads are storing just now.
    pub(crate) fn commit_one(&self, call: Pending) -> Result<Receipt> {
        self.store.commits.get().submit(call, |calls| self.commit(calls))
    }
}

fn look_up(driver: &mut dyn Driver, ids: &[Cell]) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for ids in ids.chunks(LOOKED_UP_AT_ONCE) {
        // Padding keeps the sizes of statement few, since SQLite keeps each one prepared.
        let mut ids = ids.to_vec();
        ids.resize(ids.len().next_power_of_two(), Cell::Null);
        let marks = vec!["?"; ids.len()].join(", ");
        let sql = format!(
            "SELECT request_id, name, state, digest, text_bytes, CASE WHEN masked <> 0 THEN text END \
             FROM callpact_calls WHERE request_id IN ({marks})"
        );
        rows.extend(driver.query(&sql, &ids)?);
    }
    Ok(rows)
}

callpact::serialize_as_json!(Receipt);
