//! The waiting calls that share a cause, and what can be done to all of them.

use std::collections::BTreeSet;

use askama::Template;
use callpact::mask::{holds_mask, read_path};
use callpact::{Code, Path, Value};
use callpact_ledger::{
    Cause, CauseKind, FaultyValues, Ledger, Order, Paging, Progress, Record, Selection, State,
};

use super::calls::CallTable;
use super::{Answer, Page, PageError, REVIEW, Visit, filters};
use crate::form::{PlaceInput, ValueForm};
use crate::params::Params;
use crate::words;

const LISTED_CALLS: usize = 10;
/// With more faulty values than this, the rarest get no row of their own.
const MOST_VALUES: usize = 12;

/// The corrections that fit a group, as its oldest call shows them.
struct Corrections {
    /// The faulty place as a pointer with `*`, and how a value for it is given.
    place: Option<(String, PlaceInput)>,
    is_undeclared: bool,
    is_missing: bool,
    /// The declared keys beside the faulty place that are not given.
    new_names: Vec<String>,
    /// The pointer and the name of each field of the whole value.
    fields: Vec<(String, String)>,
    values: FaultyValues,
}

#[derive(Template)]
#[template(path = "group.html")]
struct GroupPage {
    filters: Params,
    cause: Cause,
    total: u64,
    table: CallTable,
    /// The details of one call's fault.
    example: String,
    corrections: Option<Corrections>,
    /// The names of the listed calls' unfinished actions. Each is settled by itself, since one may have run and another not.
    unfinished: BTreeSet<String>,
    lacks_contract: bool,
    /// Whether the ledger has the model's own text, and a contract to read it by again.
    can_reread: bool,
}

/// The waiting calls that the address chooses. It must name a cause, so that no link can stand for the whole queue.
pub(super) fn chosen(query: &Params) -> Result<(Selection, Cause), PageError> {
    let mut selection = filters::selection(query)?;
    selection.filter.state = Some(State::ManualReview);
    let cause = selection
        .cause
        .clone()
        .ok_or_else(|| PageError::bad_request("Choose a group on the review page."))?;
    Ok((selection, cause))
}

pub(super) fn show(visit: &Visit) -> Result<Answer, PageError> {
    let (ledger, (selection, cause)) = (&visit.site.ledger, chosen(&visit.query)?);
    let calls =
        ledger.calls(&selection, &Paging { order: Order::OldestFirst, after: None, size: LISTED_CALLS })?;
    let oldest = calls.records.first().filter(|_| cause.kind == CauseKind::Refusal);
    let fault = oldest.and_then(|record| record.errors.iter().find(|error| Cause::of_error(error) == cause));
    let lacks_contract =
        oldest.is_some_and(|it| it.fingerprint.is_none() && ledger.contract(&it.name).is_none());
    let corrections = match oldest.filter(|_| !lacks_contract) {
        Some(record) => corrections(ledger, &selection, &cause, record, fault)?,
        None => None,
    };
    let mut unfinished = BTreeSet::new();
    for record in calls.records.iter().filter(|_| cause.kind == CauseKind::Unfinished) {
        let actions = ledger.actions(&record.request_id)?.into_iter();
        unfinished.extend(actions.filter(|it| it.progress == Progress::Unfinished).map(|it| it.name));
    }
    let can_reread = oldest.is_some_and(|it| it.fingerprint.is_none() && (!it.masked || it.unsealed));
    let filters = filters::all(&visit.query);
    let page = GroupPage {
        example: fault.map(|fault| words::fault_words(fault).1).unwrap_or_default(),
        total: calls.total,
        table: CallTable { records: calls.records, context: filters.clone() },
        filters,
        corrections,
        lacks_contract,
        can_reread,
        unfinished,
        cause,
    };
    Ok(Answer::Page(Page::new(REVIEW, words::cause_words(&page.cause), &page)?))
}

/// There are none if the call has no value that an edit may start from, as when its text was cut off.
fn corrections(
    ledger: &Ledger,
    selection: &Selection,
    cause: &Cause,
    record: &Record,
    fault: Option<&Value>,
) -> Result<Option<Corrections>, PageError> {
    let sent = ledger.sent_value(record)?.filter(|_| !record.is_refused_as_a_whole());
    let (Some(value), Ok(schema)) = (sent, ledger.schema_of(record, None)) else {
        return Ok(None);
    };
    let form = ValueForm::of(&schema, record);
    let path = fault.map(|fault| read_path(&fault["path"])).unwrap_or_default();
    let (input, new_names) = form.input_at(&value, &path);
    let field = |key: String| (Path::root().join(key.as_str()).to_pointer(), words::field_name(&key));
    Ok(Some(Corrections {
        place: (!path.is_empty()).then(|| (cause.path.clone(), input)),
        is_undeclared: cause.code == Code::Undeclared.as_str(),
        is_missing: cause.code == Code::Required.as_str(),
        new_names,
        fields: form.keys(&value).into_iter().map(field).collect(),
        values: ledger.faulty_values(selection)?,
    }))
}

impl Corrections {
    /// The faulty values that can be told apart and so be replaced one by one, each with its calls.
    fn replaceable(&self) -> Vec<(&Value, u64)> {
        let present = self.values.values.iter().filter_map(|(value, calls)| Some((value.as_ref()?, *calls)));
        present.filter(|(value, _)| !holds_mask(value)).take(MOST_VALUES).collect()
    }
}
