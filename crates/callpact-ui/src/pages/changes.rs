//! What reviewers have changed, and undoing it.

use askama::Template;
use callpact_http::http::StatusCode;
use callpact_ledger::{ChangeKind, ErrorKind, ReviewChange};

use super::{Answer, CHANGES, Page, PageError, Visit, signature};
use crate::params::Params;
use crate::words;

const MOST_CHANGES: usize = 100;

/// The note at the top of a page that says what has just been done.
#[derive(Template)]
#[template(path = "receipt.html")]
pub(super) struct Receipt {
    change: ReviewChange,
    /// The calls of the group that the change did not fit.
    left: u64,
    reviewer: String,
}

impl Receipt {
    /// The receipt for the change that the address names, if it names one.
    pub(super) fn asked_for(visit: &Visit) -> Result<Option<Self>, PageError> {
        let Some(id) = visit.query.get("change") else { return Ok(None) };
        let left = super::filters::parsed(&visit.query, "left")?.unwrap_or(0);
        Self::new(visit, id, left).map(Some)
    }

    pub(super) fn new(visit: &Visit, change_id: &str, left: u64) -> Result<Self, PageError> {
        let change = visit.site.ledger.review_change(change_id)?;
        Ok(Self { change, left, reviewer: visit.reviewer.clone() })
    }
}

/// `200 calls corrected`.
pub(super) fn change_words(change: &ReviewChange) -> String {
    let verb = match change.kind {
        ChangeKind::Correction => "corrected",
        ChangeKind::Dismissal => "dismissed",
        ChangeKind::Settlement => "settled",
    };
    format!("{} {verb}", words::counted(change.calls, "call"))
}

#[derive(Template)]
#[template(path = "changes.html")]
struct ChangesPage<'a> {
    receipt: Option<Receipt>,
    changes: Vec<ReviewChange>,
    reviewer: &'a str,
}

pub(super) fn show(visit: &Visit) -> Result<Answer, PageError> {
    let changes = visit.site.ledger.changes(MOST_CHANGES)?;
    let page = ChangesPage { receipt: Receipt::asked_for(visit)?, changes, reviewer: &visit.reviewer };
    Ok(Answer::Page(Page::new(CHANGES, "Changes", &page)?))
}

pub(super) fn undo(visit: &Visit, form: &Params) -> Result<Answer, PageError> {
    let id = form.text("change");
    match visit.site.ledger.undo(id, &signature(form)?) {
        Ok(_) => Ok(Answer::Redirect(Params::default().with("change", id).link("changes"))),
        Err(error) if error.kind() == ErrorKind::State => Err(PageError {
            status: StatusCode::CONFLICT,
            message:
                "This can no longer be undone: its calls have been acted on, changed again or undone already."
                    .into(),
        }),
        Err(error) => Err(error.into()),
    }
}
