//! Choosing calls.

use crate::call::{check_label, check_own_labels};
use crate::store::{Cell, row};
use crate::{Labels, Record, Result, State, Time};

/// Which calls a report looks at. The default chooses all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Those of the contract or tool with this name.
    pub name: Option<String>,
    /// Those made at this time or later.
    pub since: Option<Time>,
    /// Those made before this time.
    pub until: Option<Time>,
    /// Those of this model.
    pub model: Option<String>,
    /// Those of this prompt.
    pub prompt_version: Option<String>,
    /// Those in this version of their contract.
    pub schema_version: Option<u32>,
    /// Those in this state. Since a call only passes through `received`, `validated` and `rejected`,
    /// these choose the calls that have done so.
    pub state: Option<State>,
    /// Those in the wire form with this name.
    pub target: Option<String>,
    /// Those of this server's tools.
    pub server: Option<String>,
    /// Those that have all of these labels.
    pub labels: Labels,
    /// Those that try again the call with this request id.
    pub retry_of: Option<String>,
}

/// A `WHERE` clause and its parameters.
#[derive(Clone)]
pub(crate) struct Condition {
    pub(crate) sql: String,
    pub(crate) cells: Vec<Cell>,
}

impl Condition {
    pub(crate) fn and(mut self, sql: &str) -> Self {
        self.sql.extend([" AND ", sql]);
        self
    }

    /// Looks for the label's own bytes in the stored JSON, since the databases share no JSON function.
    ///
    /// With the opening brace turned into a comma, every member starts with `,"`. Elsewhere those two
    /// bytes can only end a string, and what follows a string cannot start a label's name.
    fn and_label(self, name: &str, value: &str) -> Self {
        let mut member = String::from(",");
        row::write_label(name, value, &mut member);
        self.and_given("LENGTH(REPLACE(',' || SUBSTR(labels, 2), ?, '')) < LENGTH(labels)", member)
    }

    pub(crate) fn and_given(mut self, sql: &str, cell: impl Into<Cell>) -> Self {
        match cell.into() {
            Cell::Null => self,
            cell => {
                self.cells.push(cell);
                self.and(sql)
            }
        }
    }
}

impl Filter {
    /// Whether it chooses `record`.
    pub fn matches(&self, record: &Record) -> bool {
        let has = |wanted: &Option<String>, label: &Option<String>| wanted.is_none() || wanted == label;
        self.name.as_ref().is_none_or(|name| *name == record.name)
            && self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time < until)
            && has(&self.model, &record.model)
            && has(&self.prompt_version, &record.prompt_version)
            && self.schema_version.is_none_or(|version| record.schema_version == Some(version))
            && has(&self.target, &record.target)
            && has(&self.server, &record.server)
            && has(&self.retry_of, &record.retry_of)
            && self.labels.iter().all(|(name, value)| record.labels.get(name) == Some(value))
            && self.takes_state(record.state, record.value.is_some(), !record.errors.is_empty())
    }

    /// Whether its state chooses a call that is in `state` now.
    pub(crate) fn takes_state(&self, state: State, has_value: bool, was_refused: bool) -> bool {
        match self.state {
            None | Some(State::Received) => true,
            Some(State::Validated) => has_value,
            Some(State::Rejected) => was_refused,
            Some(wanted) => wanted == state,
        }
    }

    /// The part of it that neither a call's profile nor its state answers, between these times.
    pub(crate) fn beyond_profile(&self, since: Option<Time>, until: Option<Time>) -> Self {
        Self { since, until, labels: self.labels.clone(), retry_of: self.retry_of.clone(), ..Self::default() }
    }

    pub(crate) fn condition(&self) -> Result<Condition> {
        let texts =
            [&self.name, &self.model, &self.prompt_version, &self.target, &self.server, &self.retry_of];
        for text in texts.into_iter().flatten() {
            check_label("a filter", text)?;
        }
        check_own_labels(&self.labels)?;
        // The state is spelled out, or the index of the calls in review would not be used.
        let sql = match self.state {
            None | Some(State::Received) => "TRUE".into(),
            Some(State::Validated) => "value IS NOT NULL".into(),
            Some(State::Rejected) => "errors IS NOT NULL".into(),
            Some(state) => format!("state = '{state}'"),
        };
        let condition = Condition { sql, cells: Vec::new() }
            .and_given("name = ?", self.name.as_deref())
            .and_given("recorded_at >= ?", self.since)
            .and_given("recorded_at < ?", self.until)
            .and_given("model = ?", self.model.as_deref())
            .and_given("prompt_version = ?", self.prompt_version.as_deref())
            .and_given("schema_version = ?", self.schema_version)
            .and_given("target = ?", self.target.as_deref())
            .and_given("server = ?", self.server.as_deref())
            .and_given("retry_of = ?", self.retry_of.as_deref());
        Ok(self.labels.iter().fold(condition, |condition, (name, value)| condition.and_label(name, value)))
    }

    /// The condition for the calls under one contract, whatever name the filter has.
    pub(crate) fn under(&self, contract: &str) -> Result<Condition> {
        Ok(Self { name: Some(contract.into()), ..self.clone() }.condition()?.and("fingerprint IS NULL"))
    }
}
