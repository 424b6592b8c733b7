//! The list of calls.

use askama::Template;
use callpact_ledger::{CallPage, Cause, CauseKind, Order, Paging, Record, Selection, State};

use super::filters::{self, FilterBar};
use super::{Answer, CALLS, Page, PageError, Visit};
use crate::params::Params;
use crate::text::shortened;
use crate::words;

const PAGE_SIZE: usize = 50;

/// Some calls, each of which leads to its page.
#[derive(Template)]
#[template(path = "call_table.html")]
pub(super) struct CallTable {
    pub(super) records: Vec<Record>,
    /// The filters that a call's page keeps, so that its next call is from the same group.
    pub(super) context: Params,
}

impl CallTable {
    /// What the call waits for, its first fault or its first repair; the details of that; and how many others it has.
    fn summary(&self, record: &Record) -> (String, String, usize) {
        match (record.errors.first(), record.repairs.first()) {
            _ if record.state == State::ManualReview && record.accepted().is_some() => {
                (words::cause_words(&Cause::unfinished()), String::new(), 0)
            }
            (Some(error), _) => {
                let (sentence, details) = words::fault_words(error);
                (sentence, shortened(&details, 120), record.errors.len() - 1)
            }
            (None, Some(repair)) => (words::repair_words(repair), String::new(), record.repairs.len() - 1),
            (None, None) => Default::default(),
        }
    }
}

#[derive(Template)]
#[template(path = "calls.html")]
struct CallsPage {
    bar: FilterBar,
    filters: Params,
    total: u64,
    table: CallTable,
    is_first: bool,
    older: Option<String>,
    /// The group in review that has the cause which the list is filtered by.
    group: Option<String>,
}

pub(super) fn show(visit: &Visit) -> Result<Answer, PageError> {
    let (ledger, filters) = (&visit.site.ledger, filters::all(&visit.query));
    let paging =
        Paging { order: Order::NewestFirst, after: filters::parsed(&visit.query, "after")?, size: PAGE_SIZE };
    let selection = filters::selection(&visit.query)?;
    let CallPage { records, total, next, .. } = ledger.calls(&selection, &paging)?;
    let has_group =
        selection.filter.name.is_some() && selection.cause.is_some_and(|it| it.kind != CauseKind::Repair);
    let page = CallsPage {
        bar: FilterBar::new("calls", &visit.query, &ledger.overview(&Selection::default())?.choices),
        table: CallTable { records, context: filters::shared(&filters) },
        is_first: paging.after.is_none(),
        older: next.map(|cursor| filters.with("after", cursor).link("calls")),
        group: has_group.then(|| filters.without("state").link("group")),
        total,
        filters,
    };
    Ok(Answer::Page(Page::new(CALLS, "Calls", &page)?))
}
