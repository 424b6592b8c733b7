//! The filters in a page's address, and the bar that sets them.

use std::fmt::Display;
use std::str::FromStr;

use askama::Template;
use callpact_ledger::{CallOutcome, Cause, Choices, Filter, Selection, State, Time};

use super::PageError;
use crate::chart::DAY_MILLIS;
use crate::params::Params;
use crate::words::{capitalized, cause_words, day, state_words};

/// Each filter's name in an address, and on a page. The first [`SHARED`] hold from one section to the next.
const FILTERS: [(&str, &str); 13] = [
    ("name", "Tool"),
    ("model", "Model"),
    ("prompt", "Prompt"),
    ("version", "Version"),
    ("server", "Server"),
    ("target", "Wire form"),
    ("from", "From"),
    ("to", "To"),
    ("label", "Label"),
    ("outcome", "Outcome"),
    ("state", "State"),
    ("cause", "Cause"),
    ("retry_of", "Retry of"),
];
const SHARED: usize = 9;

/// The filters among `query`.
pub(super) fn all(query: &Params) -> Params {
    query.only(|name| FILTERS.iter().any(|(known, _)| *known == name))
}

pub(super) fn shared(query: &Params) -> Params {
    query.only(|name| FILTERS[..SHARED].iter().any(|(known, _)| *known == name))
}

pub(super) fn parsed<T: FromStr>(params: &Params, name: &str) -> Result<Option<T>, PageError> {
    let value = params.get(name).map(|text| text.parse());
    value
        .transpose()
        .map_err(|_| PageError::bad_request(format!("“{}” is not a valid {name}.", params.text(name))))
}

pub(super) fn selection(query: &Params) -> Result<Selection, PageError> {
    let text = |name: &str| query.get(name).map(String::from);
    let date = |name: &str| {
        parsed::<Time>(query, name).map_err(|_| PageError::bad_request("Write a date as 2026-05-31."))
    };
    let label = query.get("label").map(|label| {
        label
            .split_once('=')
            .ok_or_else(|| PageError::bad_request("Write a label as name=value, such as tenant=acme."))
    });
    let filter = Filter {
        name: text("name"),
        since: date("from")?.map(Time::start_of_day),
        until: date("to")?.map(|last| last.start_of_day().next_day()),
        model: text("model"),
        prompt_version: text("prompt"),
        schema_version: parsed(query, "version")?,
        state: parsed(query, "state")?,
        target: text("target"),
        server: text("server"),
        labels: label.transpose()?.map(|(name, value)| (name.into(), value.into())).into_iter().collect(),
        retry_of: text("retry_of"),
    };
    Ok(Selection { filter, cause: parsed(query, "cause")?, outcome: parsed(query, "outcome")? })
}

struct Menu {
    name: &'static str,
    label: &'static str,
    /// Each value, its words, and whether it is chosen.
    options: Vec<(String, String, bool)>,
}

#[derive(Template)]
#[template(path = "filters.html")]
pub(super) struct FilterBar {
    page: &'static str,
    filters: Params,
    menus: Vec<Menu>,
}

impl FilterBar {
    pub(super) fn new(page: &'static str, query: &Params, choices: &Choices) -> Self {
        fn texts(values: impl IntoIterator<Item = impl Display>) -> Vec<String> {
            values.into_iter().map(|value| value.to_string()).collect()
        }
        let filters = all(query);
        let menu = |(name, label): (&'static str, &'static str)| {
            let mut values = match name {
                "name" => texts(&choices.names),
                "model" => texts(&choices.models),
                "prompt" => texts(&choices.prompts),
                "version" => texts(&choices.versions),
                "server" => texts(&choices.servers),
                "target" => texts(&choices.targets),
                "outcome" if page == "calls" => texts(CallOutcome::ALL.iter().map(|it| it.as_str())),
                "state" if page == "calls" => {
                    texts([State::ManualReview, State::Migrated, State::Processed, State::Dismissed])
                }
                _ => return None,
            };
            let chosen = filters.get(name);
            values.extend(chosen.filter(|chosen| !values.iter().any(|it| it == chosen)).map(String::from));
            let option = |value: &String| (value.clone(), value_words(name, value), chosen == Some(value));
            (!values.is_empty()).then(|| Menu { name, label, options: values.iter().map(option).collect() })
        };
        Self { page, menus: FILTERS.into_iter().filter_map(menu).collect(), filters }
    }

    /// The filters that are set and have no control, which the form carries along.
    fn carried(&self) -> Vec<(&str, &str)> {
        let has_control = |name: &str| {
            ["from", "to", "label"].contains(&name) || self.menus.iter().any(|it| it.name == name)
        };
        self.filters.iter().filter(|(name, _)| !has_control(name)).collect()
    }

    /// Each filter that is set in words, with the link that takes it off.
    fn chips(&self) -> Vec<(String, String)> {
        in_words(&self.filters)
            .into_iter()
            .map(|(name, words)| (words, self.filters.without(name).link(self.page)))
            .collect()
    }

    /// Each period's name and link, and whether it is the one that is set.
    fn periods(&self) -> [(&'static str, String, bool); 4] {
        let (today, unbounded) = (Time::now().unix_millis(), self.filters.without("from").without("to"));
        [("7 days", 7), ("30 days", 30), ("90 days", 90), ("All time", 0)].map(|(name, days)| {
            let from = Time::from_unix_millis(today - (days - 1) * DAY_MILLIS).date();
            let link = if days == 0 {
                unbounded.link(self.page)
            } else {
                unbounded.with("from", from).link(self.page)
            };
            (name, link.clone(), link == self.filters.link(self.page))
        })
    }
}

/// The name of each of `filters`, and what it says.
pub(super) fn in_words(filters: &Params) -> Vec<(&'static str, String)> {
    let words = |(name, label)| Some((name, format!("{label}: {}", value_words(name, filters.get(name)?))));
    FILTERS.into_iter().filter_map(words).collect()
}

fn value_words(name: &str, value: &str) -> String {
    let words = match name {
        "from" | "to" => value.parse().ok().map(day),
        "state" => value.parse().ok().map(|state| state_words(state).into()),
        "cause" => value.parse::<Cause>().ok().map(|cause| cause_words(&cause)),
        "outcome" => Some(capitalized(value)),
        _ => None,
    };
    words.unwrap_or_else(|| value.into())
}
