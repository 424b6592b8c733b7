//! One call: what the model wrote, what became of it, and what a reviewer can do.

use askama::Template;
use callpact::mask::{read_error, read_repair};
use callpact::{Code, Value};
use callpact_http::http::StatusCode;
use callpact_ledger::{
    Action, CallChange, Filter, Ledger, Order, Paging, Plan, Progress, Record, Resolution, Scope, Settlement,
    State,
};

use super::changes::Receipt;
use super::editor::{Editing, Editor, revision_in};
use super::{Answer, CALLS, Page, PageError, REVIEW, Visit, filters, signature};
use crate::marks::{self, Stretch};
use crate::params::Params;
use crate::text::{is_web_address, shortened};
use crate::words;

/// A page shows no more of a text or a value than this. `callpact review show` prints all of it.
const MOST_CHARACTERS: usize = 100_000;
const MOST_REPAIRS: usize = 200;

/// What a button does to the call.
enum Deed {
    Resolve(Resolution),
    Undo,
}

struct Finding {
    class: &'static str,
    sentence: String,
    details: String,
    is_marked: bool,
}

/// Why a submitted change was not made.
struct Setback {
    error: PageError,
    /// The reviewer's correction, if the page has no form left to show it in.
    unsaved: Option<String>,
}

#[derive(Template)]
#[template(path = "call.html")]
struct CallPage<'a> {
    visit: &'a Visit<'a>,
    record: &'a Record,
    /// The revision that the form's changes are made on.
    revision: usize,
    retries: u64,
    /// The filters of the list that the reviewer came from.
    context: Params,
    receipt: Option<Receipt>,
    setback: Option<Setback>,
    reason: &'a str,
    stretches: Vec<Stretch>,
    findings: Vec<Finding>,
    editor: Option<Editor>,
    actions: Vec<Action>,
    changes: Vec<CallChange>,
    next: Option<String>,
}

pub(super) fn show(visit: &Visit) -> Result<Answer, PageError> {
    let record = visit.site.ledger.get(visit.query.text("id"))?;
    page(visit, &record, None, None, "")
}

pub(super) fn submit(visit: &Visit, form: &Params) -> Result<Answer, PageError> {
    let ledger = &visit.site.ledger;
    let record = ledger.get(visit.query.text("id"))?;
    let has_value = form.sent("draft").or(form.sent("json")).is_some();
    let mut editing = has_value.then(|| Editing::submitted(ledger, &record, form)).transpose()?;
    let settle =
        |found, action: &str| Deed::Resolve(Resolution::Settle { action: Some(action.into()), found });
    let deed = match (form.text("do").split_once(' ').unwrap_or((form.text("do"), "")), &editing) {
        (("save", _), Some(editing)) if editing.can_be_saved() => Deed::Resolve(editing.resolution()),
        (("dismiss", _), _) => Deed::Resolve(Resolution::Dismiss),
        (("ran", action), _) => settle(Settlement::Ran, action),
        (("did-not-run", action), _) => settle(Settlement::DidNotRun, action),
        (("undo", _), _) => Deed::Undo,
        (_, Some(editing)) if form.get("part").is_some() => {
            return Ok(Answer::Part(editing.editor()?.render()?));
        }
        _ => return page(visit, &record, editing, None, form.text("reason")),
    };
    let seen = revision_in(form)?;
    let mut error = match carry_out(ledger, &record, seen, deed, form) {
        Ok(change) => {
            let here = filters::all(&visit.query).with("id", &record.request_id);
            return Ok(Answer::Redirect(
                change.map(|id| here.with("change", id)).unwrap_or(here).link("call"),
            ));
        }
        Err(error) => error,
    };
    let current = ledger.get(&record.request_id)?;
    if current.revision() != seen {
        error = conflict(&current);
    }
    let unsaved = editing.as_ref().filter(|_| !is_correctable(&current)).map(Editing::text);
    // The reviewer is now shown the call as it is, and may send the same again.
    if let Some(editing) = &mut editing {
        editing.revision = current.revision();
    }
    page(visit, &current, editing, Some(Setback { error, unsaved }), form.text("reason"))
}

/// Does `deed` to the revision `seen` of a call, and gives the id of the change if it can be undone.
fn carry_out(
    ledger: &Ledger,
    record: &Record,
    seen: usize,
    deed: Deed,
    form: &Params,
) -> Result<Option<String>, PageError> {
    let (reviewer, request_id) = (signature(form)?, record.request_id.clone());
    match deed {
        Deed::Resolve(resolution) => {
            let plan = Plan { scope: Scope::Call { request_id, revision: Some(seen) }, resolution };
            match ledger.apply(&plan, None, &reviewer) {
                Ok(applied) => Ok(applied.change),
                Err(error) if error.faults().is_empty() => Err(error.into()),
                Err(error) => Err(PageError {
                    message: "The correction still has faults, which the form shows.".into(),
                    ..error.into()
                }),
            }
        }
        Deed::Undo => Ok(ledger.undo_call(&request_id, Some(seen), &reviewer).map(|_| None)?),
    }
}

fn conflict(current: &Record) -> PageError {
    let who = current.history.last().and_then(|it| it.by.as_deref()).unwrap_or("Someone else");
    let message = format!("{who} changed this call while you had it open. The page now shows it as it is.");
    PageError { status: StatusCode::CONFLICT, message }
}

/// A tool that the model made up has no value that could be right.
fn is_of_unknown_tool(record: &Record) -> bool {
    record.errors.iter().any(|error| read_error(error).code == Code::UnknownTool)
}

fn is_correctable(record: &Record) -> bool {
    record.state == State::ManualReview && record.accepted().is_none()
}

fn page(
    visit: &Visit,
    record: &Record,
    editing: Option<Editing>,
    setback: Option<Setback>,
    reason: &str,
) -> Result<Answer, PageError> {
    let ledger = &visit.site.ledger;
    let has_schema = match record.fingerprint {
        _ if is_of_unknown_tool(record) => false,
        Some(_) => ledger.schema_of(record, None).is_ok(),
        None => ledger.contract(&record.name).is_some(),
    };
    let revision = editing.as_ref().map_or(record.revision(), |it| it.revision);
    let retries = Filter { retry_of: Some(record.request_id.clone()), ..Filter::default() };
    let editor = match editing {
        _ if !is_correctable(record) || !has_schema => None,
        Some(editing) => Some(editing.editor()?),
        None => Some(Editing::start(ledger, record)?.editor()?),
    };
    let (stretches, findings) = marked_text(record);
    let status = setback.as_ref().map_or(StatusCode::OK, |it| it.error.status);
    let is_reviewing = record.state == State::ManualReview || visit.query.get("change").is_some();
    let page = CallPage {
        context: filters::all(&visit.query),
        receipt: Receipt::asked_for(visit)?,
        actions: ledger.actions(&record.request_id)?,
        changes: ledger.changes_of(&record.request_id)?,
        next: if is_reviewing { next_waiting(visit, record)? } else { None },
        retries: ledger.count(&retries)?,
        visit,
        record,
        revision,
        setback,
        reason,
        stretches,
        findings,
        editor,
    };
    let title = format!("Call {}", record.request_id);
    Ok(Answer::Page(Page { status, ..Page::new(if is_reviewing { REVIEW } else { CALLS }, title, &page)? }))
}

/// The waiting call after `record` among those that the reviewer came from, or else the oldest.
fn next_waiting(visit: &Visit, record: &Record) -> Result<Option<String>, PageError> {
    let mut waiting = filters::selection(&visit.query)?;
    waiting.filter.state = Some(State::ManualReview);
    let ledger = &visit.site.ledger;
    let first_after = |after| ledger.calls(&waiting, &Paging { order: Order::OldestFirst, after, size: 1 });
    let mut page = first_after(Some(ledger.cursor_at(&record.request_id)?))?;
    if page.records.is_empty() && page.total > 0 {
        page = first_after(None)?;
    }
    let next = page.records.first().filter(|it| it.request_id != record.request_id);
    Ok(next.map(|it| filters::all(&visit.query).with("id", &it.request_id).link("call")))
}

fn marked_text(record: &Record) -> (Vec<Stretch>, Vec<Finding>) {
    let stored = record.text.as_deref().unwrap_or_default();
    // A masked text has lost the model's own layout, so it may as well have one that is easy to read.
    let laid_out =
        stored.parse::<Value>().ok().filter(|_| is_masked(record)).map(|value| format!("{value:#}"));
    let text = laid_out.as_deref().unwrap_or(stored);
    let stored_repairs = &record.repairs[..record.repairs.len().min(MOST_REPAIRS)];
    let errors: Vec<_> = record.errors.iter().map(read_error).collect();
    let repairs: Vec<_> = stored_repairs.iter().map(read_repair).collect();
    let shown = &text[..text.char_indices().nth(MOST_CHARACTERS).map_or(text.len(), |(cut, _)| cut)];
    let mut places = marks::places(shown, &errors, &repairs);
    for (index, place) in places.iter_mut().enumerate() {
        // The path of a fault in a later stage is one in the migrated value, which the text is not.
        let is_migrated = record.errors.get(index).is_some_and(|it| it["stage"].as_str() == Some("result"));
        let is_at_cut = shown.len() < text.len() && errors.get(index).is_some_and(|it| it.path.is_empty());
        place.take_if(|_| record.text.is_none() || is_migrated || is_at_cut);
    }
    let faults = record.errors.iter().map(|error| ("fault", words::fault_words(error)));
    let repaired =
        stored_repairs.iter().map(|repair| ("repair", (words::repair_words(repair), String::new())));
    let findings = faults.chain(repaired).zip(&places).map(|((class, (sentence, details)), place)| Finding {
        class,
        sentence,
        details,
        is_marked: place.is_some(),
    });
    (marks::stretches(shown, &places, errors.len()), findings.collect())
}

/// Whether `"[masked]"` in what `record` shows stands for a sensitive value.
fn is_masked(record: &Record) -> bool {
    record.masked && !record.unsealed
}

impl CallPage<'_> {
    /// Each fact's name and value, and the calls that share it.
    fn facts(&self) -> Vec<(&'static str, String, Option<String>)> {
        let record = self.record;
        let facts = [
            (
                if record.fingerprint.is_some() { "Tool" } else { "Contract" },
                Some(record.name.clone()),
                "name",
            ),
            ("Version", record.schema_version.map(|it| it.to_string()), ""),
            ("Model", record.model.clone(), "model"),
            ("Prompt", record.prompt_version.clone(), "prompt"),
            ("Program", record.code_version.clone(), ""),
            ("Stop reason", record.stop.clone(), ""),
            ("Server", record.server.clone(), "server"),
            ("Wire form", record.target.clone(), "target"),
            ("Retry of", record.retry_of.clone(), "id"),
        ];
        let link = |filter: &str, value: &String| match filter {
            "" => None,
            _ => Some(Params::default().with(filter, value).link(if filter == "id" {
                "call"
            } else {
                "calls"
            })),
        };
        let fact = |(name, value, filter): (_, Option<String>, _)| {
            value.map(|value| (name, value.clone(), link(filter, &value)))
        };
        facts.into_iter().filter_map(fact).collect()
    }

    fn label_link(&self, name: &str, value: &str) -> String {
        Params::default().with("label", format_args!("{name}={value}")).link("calls")
    }

    fn indented(&self, value: &Value) -> String {
        shortened(&format!("{value:#}"), MOST_CHARACTERS)
    }

    /// The request, if the ledger lets it be shown.
    fn request(&self) -> Option<String> {
        self.record.to_json().get("request").map(|request| self.indented(request))
    }

    fn is_text_cut(&self) -> bool {
        self.record.text.as_ref().is_some_and(|text| text.chars().nth(MOST_CHARACTERS).is_some())
    }

    /// Whether the reason of this entry of the history says more than its state and the entry before it.
    fn has_new_reason(&self, index: usize) -> bool {
        let history = &self.record.history;
        index > 0 && history[index].reason != history[index - 1].reason
    }

    fn is_waiting(&self) -> bool {
        self.record.state == State::ManualReview
    }

    fn unfinished(&self) -> Vec<&Action> {
        self.actions.iter().filter(|it| it.progress == Progress::Unfinished).collect()
    }

    fn progress_words(&self, action: &Action) -> &'static str {
        match action.progress {
            Progress::Running => "is running",
            Progress::Done => "has run",
            Progress::Unfinished => "was left unfinished",
        }
    }
}
