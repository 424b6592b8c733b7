//! The review queue, grouped by cause.

use askama::Template;
use callpact_ledger::{Queue, Selection};

use super::changes::Receipt;
use super::filters::{self, FilterBar};
use super::{Answer, Page, PageError, REVIEW, Visit};
use crate::params::Params;
use crate::words;

const MOST_GROUPS: usize = 50;

#[derive(Template)]
#[template(path = "review.html")]
struct ReviewPage {
    receipt: Option<Receipt>,
    bar: FilterBar,
    filters: Params,
    queue: Queue,
}

pub(super) fn show(visit: &Visit) -> Result<Answer, PageError> {
    let ledger = &visit.site.ledger;
    let page = ReviewPage {
        receipt: Receipt::asked_for(visit)?,
        queue: ledger.queue(&filters::selection(&visit.query)?, MOST_GROUPS)?,
        bar: FilterBar::new("review", &visit.query, &ledger.overview(&Selection::default())?.choices),
        filters: filters::all(&visit.query),
    };
    Ok(Answer::Page(Page::new(REVIEW, "Review", &page)?))
}
