//! The pages, one a file, and what they share.

mod call;
mod calls;
mod changes;
mod difference;
mod editor;
mod filters;
mod group;
mod overview;
mod preview;
mod review;
pub(crate) mod rollout;

use askama::Template;
use callpact_http::http::StatusCode;
use callpact_ledger::{ErrorKind, Reviewer};

use crate::Site;
use crate::params::Params;
use crate::words::capitalized;

/// One request for a page.
pub(crate) struct Visit<'a> {
    pub(crate) site: &'a Site,
    pub(crate) query: Params,
    /// The name that the reviewer has just given, or gave last time.
    pub(crate) reviewer: String,
}

pub(crate) enum Answer {
    Page(Page),
    /// A part of a page, for the script to put in its place.
    Part(String),
    /// Something has changed, and this page shows it. Reloading that one changes nothing again.
    Redirect(String),
}

pub(crate) fn answer(visit: &Visit, page: &str, form: Option<&Params>) -> Result<Answer, PageError> {
    match (page, form) {
        ("", None) => overview::show(visit),
        ("calls", None) => calls::show(visit),
        ("review", None) => review::show(visit),
        ("group", None) => group::show(visit),
        ("group", Some(form)) => preview::submit(visit, form),
        ("call", None) => call::show(visit),
        ("call", Some(form)) => call::submit(visit, form),
        ("changes", None) => changes::show(visit),
        ("changes", Some(form)) => changes::undo(visit, form),
        ("rollout", None) => rollout::show(visit),
        ("rollout", Some(form)) => rollout::replay_all(visit, form),
        _ => Err(PageError { status: StatusCode::NOT_FOUND, message: "There is no such page.".into() }),
    }
}

/// The address and the name of an entry in the navigation.
type Section = (&'static str, &'static str);

const OVERVIEW: Section = ("", "Overview");
const REVIEW: Section = ("review", "Review");
const CALLS: Section = ("calls", "Calls");
const CHANGES: Section = ("changes", "Changes");
const ROLLOUT: Section = ("rollout", "Rollout");

pub(crate) struct Page {
    pub(crate) status: StatusCode,
    section: Option<Section>,
    title: String,
    body: String,
    /// Whether the browser is to load it again in a moment.
    reloads: bool,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    page: &'a Page,
    site: &'a Site,
    /// Each link, its name, and whether it is the current one.
    navigation: [(String, &'static str, bool); 5],
}

impl Page {
    fn new(section: Section, title: impl Into<String>, body: &impl Template) -> Result<Self, PageError> {
        Ok(Self {
            status: StatusCode::OK,
            section: Some(section),
            title: title.into(),
            body: body.render()?,
            reloads: false,
        })
    }

    pub(crate) fn framed(&self, visit: &Visit) -> Result<String, PageError> {
        // A filter that was set on one page holds on the next.
        let shared = filters::shared(&visit.query);
        let entry = |section: Section| {
            let kept = if [CHANGES, ROLLOUT].contains(&section) { &Params::default() } else { &shared };
            (kept.link(section.0), section.1, self.section == Some(section))
        };
        let navigation = [OVERVIEW, REVIEW, CALLS, CHANGES, ROLLOUT].map(entry);
        Ok(Frame { page: self, site: visit.site, navigation }.render()?)
    }
}

/// Why a request cannot be done.
#[derive(Template)]
#[template(path = "error.html")]
pub(crate) struct PageError {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
}

impl PageError {
    fn bad_request(message: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, message: message.into() }
    }

    fn title(&self) -> &'static str {
        match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::CONFLICT => "Nothing was changed",
            status if status.is_server_error() => "The ledger did not answer",
            _ => "That cannot be done",
        }
    }

    pub(crate) fn page(&self) -> Result<Answer, PageError> {
        Ok(Answer::Page(Page {
            status: self.status,
            section: None,
            ..Page::new(OVERVIEW, self.title(), self)?
        }))
    }
}

impl From<callpact_ledger::Error> for PageError {
    fn from(error: callpact_ledger::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict | ErrorKind::State => StatusCode::CONFLICT,
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::Refused => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::ReadOnly => StatusCode::FORBIDDEN,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self { status, message: sentence(&error) }
    }
}

impl From<askama::Error> for PageError {
    fn from(error: askama::Error) -> Self {
        Self { status: StatusCode::INTERNAL_SERVER_ERROR, message: error.to_string() }
    }
}

fn sentence(error: &callpact_ledger::Error) -> String {
    format!("{}.", capitalized(&error.to_string()))
}

/// Who makes the change that `form` asks for, and why.
fn signature(form: &Params) -> Result<Reviewer, PageError> {
    let given = |name: &str| Some(form.text(name).trim().to_owned()).filter(|it| !it.is_empty());
    let name =
        given("by").ok_or_else(|| PageError::bad_request("Give your name, for the call’s history."))?;
    Ok(Reviewer { name: Some(name), reason: given("reason") })
}
