//! The preview of a change to a whole group, and making it.

use askama::Template;
use callpact::Value;
use callpact::mask::Pointer;
use callpact_http::http::StatusCode;
use callpact_ledger::{
    Edit, ErrorKind, LeftCall, Plan, PlannedChange, Preview, Resolution, Scope, Settlement,
};

use super::difference::Differences;
use super::{Answer, Page, PageError, REVIEW, Visit, filters, group, sentence, signature};
use crate::params::Params;
use crate::words;

const LISTED_CALLS: usize = 20;

#[derive(Template)]
#[template(path = "preview.html")]
struct PreviewPage<'a> {
    filters: Params,
    cause: String,
    /// What will be done, as a verb and as a sentence.
    deed: (&'static str, &'static str),
    is_correction: bool,
    /// The group's form, which the confirmation sends again.
    plan: Vec<(&'a str, &'a str)>,
    preview: Preview,
    setback: Option<PageError>,
    reviewer: &'a str,
    reason: &'a str,
}

/// Shows what `form` would change. Sent again with the preview's token, it makes the change.
pub(super) fn submit(visit: &Visit, form: &Params) -> Result<Answer, PageError> {
    let (ledger, (selection, cause)) = (&visit.site.ledger, group::chosen(&visit.query)?);
    let plan = Plan { scope: Scope::Group(selection), resolution: resolution(form)? };
    let mut setback = None;
    if let Some(token) = form.get("previewed") {
        setback = Some(match signature(form).map(|reviewer| ledger.apply(&plan, Some(token), &reviewer)) {
            Ok(Ok(applied)) => {
                let queue = filters::shared(&visit.query).without("name");
                let receipt = applied.change.map(|id| queue.with("change", id).with("left", applied.left));
                return Ok(Answer::Redirect(receipt.unwrap_or(queue).link("review")));
            }
            Ok(Err(error)) if error.kind() == ErrorKind::Conflict => PageError {
                status: StatusCode::CONFLICT,
                message: "Someone else changed some of these calls after your preview. This is a new one."
                    .into(),
            },
            Ok(Err(error)) => error.into(),
            Err(unsigned) => unsigned,
        });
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
        plan: form.iter().filter(|(name, _)| !["previewed", "by", "reason"].contains(name)).collect(),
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
    let settle = |found| Resolution::Settle { action: None, found };
    let edit = match form.text("do") {
        "dismiss" => return Ok(Resolution::Dismiss),
        "ran" => return Ok(settle(Settlement::Ran)),
        "did-not-run" => return Ok(settle(Settlement::DidNotRun)),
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

    fn why_left(&self, left: &LeftCall) -> String {
        left.error.faults().first().map_or_else(|| sentence(&left.error), |fault| words::fault_words(fault).0)
    }

    fn call_link(&self, request_id: &str) -> String {
        self.filters.with("id", request_id).link("call")
    }
}
