//! The preview of a change to a whole group, and making it.

use std::num::NonZeroUsize;

use askama::Template;
use callpact::Value;
use callpact::mask::Pointer;
use callpact_http::http::StatusCode;
use callpact_ledger::{
    Edit, ErrorKind, LeftCall, Paging, Plan, PlannedChange, Preview, Resolution, Scope, Selection, Settlement,
};

use super::changes::Receipt;
use super::difference::Differences;
use super::{Answer, Page, PageError, REVIEW, Visit, filters, group, sentence, signature};
use crate::params::Params;
use crate::words;

const LISTED_CALLS: usize = 20;
/// A preview checks every call that it is for, so a page takes no more than this unless it is asked to.
const BATCH: NonZeroUsize = NonZeroUsize::new(500).unwrap();

#[derive(Template)]
#[template(path = "preview.html")]
struct PreviewPage<'a> {
    filters: Params,
    cause: String,
    /// What will be done, as a verb and as a sentence.
    deed: (&'static str, &'static str),
    is_correction: bool,
    /// The group's form, which the confirmation sends again.
    fields: Params,
    /// How many calls the whole group has.
    waiting: u64,
    /// What was done to the batch before.
    receipt: Option<Receipt>,
    preview: Preview,
    setback: Option<PageError>,
    reviewer: &'a str,
    reason: &'a str,
}

/// The calls of `group` that `form` is for: one batch, unless the reviewer has asked for all of them.
fn plan_of(group: &Selection, form: &Params) -> Result<Plan, PageError> {
    let selection = group.clone();
    let scope = match form.get("all") {
        Some(_) => Scope::Group(selection),
        None => Scope::Batch { selection, after: filters::parsed(form, "after")?, size: BATCH },
    };
    Ok(Plan { scope, resolution: resolution(form)? })
}

/// Shows what `form` would change. Sent again with the preview's token, it makes the change, and shows the next batch.
pub(super) fn submit(visit: &Visit, form: &Params) -> Result<Answer, PageError> {
    let (ledger, (selection, cause)) = (&visit.site.ledger, group::chosen(&visit.query)?);
    let mut fields = form.only(|name| !["previewed", "next", "by", "reason"].contains(&name));
    let mut plan = plan_of(&selection, &fields)?;
    let (mut receipt, mut setback) = (None, None);
    if let Some(token) = form.get("previewed") {
        let conflict = || {
            let message = "Someone else changed some of these calls after your preview. This is a new one.";
            Some(PageError { status: StatusCode::CONFLICT, message: message.into() })
        };
        match signature(form).map(|reviewer| ledger.apply(&plan, Some(token), &reviewer)) {
            // Only a preview that changes something can be confirmed, so another reviewer came first to every call.
            Ok(Ok(applied)) if applied.change.is_none() => setback = conflict(),
            Ok(Ok(applied)) => {
                let Some(next) = form.get("next") else {
                    let queue = filters::shared(&visit.query).without("name");
                    let receipt =
                        applied.change.map(|id| queue.with("change", id).with("left", applied.left));
                    return Ok(Answer::Redirect(receipt.unwrap_or(queue).link("review")));
                };
                receipt = applied.change.map(|id| Receipt::new(visit, &id, applied.left)).transpose()?;
                fields = fields.with("after", next);
                plan = plan_of(&selection, &fields)?;
            }
            Ok(Err(error)) if error.kind() == ErrorKind::Conflict => setback = conflict(),
            Ok(Err(error)) => setback = Some(error.into()),
            Err(unsigned) => setback = Some(unsigned),
        }
    }
    let status = setback.as_ref().map_or(StatusCode::OK, |error| error.status);
    let page = PreviewPage {
        filters: filters::all(&visit.query),
        cause: words::cause_words(&cause),
        deed: match plan.resolution {
            Resolution::Dismiss => ("Dismiss", "They will be closed, and nothing will act on them."),
            Resolution::Settle { found: Settlement::Ran, .. } => {
                ("Settle", "Their action will count as done, and will not run again.")
            }
            Resolution::Settle { .. } => {
                ("Settle", "Their action will count as not done, so the program may run it again.")
            }
            _ => {
                ("Correct", "Each has been checked, and will be ready to use. What the model wrote is kept.")
            }
        },
        is_correction: matches!(plan.resolution, Resolution::Edit { .. }),
        waiting: ledger.calls(&selection, &Paging { size: 1, ..Paging::default() })?.total,
        fields,
        receipt,
        preview: ledger.preview(&plan, LISTED_CALLS)?,
        setback,
        reviewer: &visit.reviewer,
        reason: form.text("reason"),
    };
    Ok(Answer::Page(Page { status, ..Page::new(REVIEW, "Preview", &page)? }))
}

fn resolution(form: &Params) -> Result<Resolution, PageError> {
    let at =
        || filters::parsed::<Pointer>(form, "at")?.ok_or_else(|| PageError::bad_request("Choose a field."));
    let value =
        |text: &str| if form.text("as") == "text" { Value::from(text) } else { Edit::read_value(text) };
    let no_value = || PageError::bad_request("Give a new value.");
    let settle = |found| -> Result<Resolution, PageError> {
        let action = form.get("settled").ok_or_else(|| PageError::bad_request("Choose an action."))?;
        Ok(Resolution::Settle { action: Some(action.into()), found })
    };
    let edit = match form.text("do") {
        "dismiss" => return Ok(Resolution::Dismiss),
        "ran" => return settle(Settlement::Ran),
        "did-not-run" => return settle(Settlement::DidNotRun),
        "recheck" => None,
        "remove" => Some(Edit::Remove { at: at()? }),
        "rename" => Some(Edit::Rename { at: at()?, to: form.get("to").ok_or_else(no_value)?.into() }),
        "set" => Some(Edit::Set { at: at()?, value: value(form.get("value").ok_or_else(no_value)?) }),
        "replace" => {
            let pair = |(name, old): (&str, &str)| {
                let new = form.get(&format!("new-{}", name.strip_prefix("old-")?))?;
                Some((old.parse().ok()?, value(new)))
            };
            let pairs: Vec<_> = form.iter().filter_map(pair).collect();
            if pairs.is_empty() {
                return Err(no_value());
            }
            Some(Edit::Map { at: at()?, pairs })
        }
        _ => return Err(PageError::bad_request("Choose what to do with the group.")),
    };
    Ok(Resolution::Edit { edits: edit.into_iter().collect(), version: None })
}

impl PreviewPage<'_> {
    fn differences(&self, change: &PlannedChange) -> Differences {
        Differences::between(change.before.as_ref(), change.after.as_ref())
    }

    /// A sentence, and its details.
    fn why_left(&self, left: &LeftCall) -> (String, String) {
        left.error.faults().first().map_or_else(|| (sentence(&left.error), String::new()), words::fault_words)
    }

    fn call_link(&self, request_id: &str) -> String {
        self.filters.with("id", request_id).link("call")
    }
}
