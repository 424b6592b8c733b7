//! The commands of the ledger, and the options that they share.

mod adopt;
mod basis;
pub(super) mod drift;
pub(super) mod fixtures;
mod group;
pub(super) mod keygen;
pub(super) mod prune;
pub(super) mod record;
pub(super) mod replay;
pub(super) mod review;
pub(super) mod status;
pub(super) mod ui;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use callpact::wire::Target;
use callpact::{ParseOptions, Unknown};
use callpact_contract::contract::Contract;
use callpact_ledger::{Error, ErrorKind, Filter, Ledger, State, Time};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::ProgressBar;

use crate::failure::Failure;
use crate::load::SchemaOptions;
use crate::progress;

/// The most characters of a model's text in one cell of a table.
const CELL_WIDTH: usize = 72;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct Location {
    /// The ledger: a SQLite file or a postgres:// URL [default: $CALLPACT_LEDGER, or .callpact/ledger.db]
    #[arg(long, global = true, value_name = "FILE|URL")]
    ledger: Option<PathBuf>,
}

impl Location {
    fn path(&self) -> PathBuf {
        self.ledger.clone().unwrap_or_else(Ledger::default_location)
    }

    /// Only `record` makes a ledger, so that a mistyped name is not taken for an empty one.
    fn open(&self) -> Result<Ledger, Failure> {
        Ok(Ledger::open_existing(self.path())?)
    }
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct Filters {
    /// Only calls from this time on: 2026-05-01, 2026-05-01T09:30:00Z, or an age such as 7d
    #[arg(long, help_heading = "Filters", value_name = "TIME")]
    since: Option<Time>,
    /// Only calls before this time
    #[arg(long, help_heading = "Filters", value_name = "TIME")]
    until: Option<Time>,
    /// Only calls of this model
    #[arg(long, help_heading = "Filters", value_name = "NAME")]
    model: Option<String>,
    /// Only calls of this prompt
    #[arg(long, help_heading = "Filters", value_name = "LABEL", alias = "prompt")]
    prompt_version: Option<String>,
    /// Only calls in this version of their contract
    #[arg(long, help_heading = "Filters", value_name = "N")]
    schema_version: Option<u32>,
    /// Only calls in this state
    #[arg(long, help_heading = "Filters")]
    #[arg(value_parser = PossibleValuesParser::new(State::ALL.map(State::as_str)).try_map(|name| name.parse::<State>()))]
    state: Option<State>,
    /// Only calls in this wire form
    #[arg(long, help_heading = "Filters", value_name = "TARGET", alias = "for")]
    target: Option<Target>,
    /// Only calls of this server's tools
    #[arg(long, help_heading = "Filters", value_name = "NAME")]
    server: Option<String>,
    /// Only calls with this label; repeat it for several
    #[arg(long = "label", help_heading = "Filters", value_name = "NAME=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// Only the retries of the call with this request id
    #[arg(long, help_heading = "Filters", value_name = "ID")]
    retry_of: Option<String>,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

impl Filters {
    fn into_filter(self, name: Option<&str>) -> Filter {
        Filter {
            name: name.map(String::from),
            since: self.since,
            until: self.until,
            model: self.model,
            prompt_version: self.prompt_version,
            schema_version: self.schema_version,
            state: self.state,
            target: self.target.map(|target| target.as_str().into()),
            server: self.server,
            labels: self.labels.into_iter().collect(),
            retry_of: self.retry_of,
        }
    }
}

/// The calls of one contract or tool, or of all.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct Subject {
    /// Only calls under the contract in this file
    contract: Option<PathBuf>,
    /// Only calls of the tool or contract with this name
    #[arg(long, value_name = "NAME", conflicts_with = "contract")]
    tool: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

impl Subject {
    fn resolve(self) -> Result<(Option<Contract>, Filter), Failure> {
        let contract = self.contract.as_deref().map(load_contract).transpose()?;
        let filter = self.filters.into_filter(contract.as_ref().map(Contract::name).or(self.tool.as_deref()));
        Ok((contract, filter))
    }
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct Parsing {
    /// What to do with undeclared keys
    #[arg(long, value_name = "POLICY", default_value = "strip")]
    #[arg(value_parser = crate::policy::unknown_parser())]
    unknown: Unknown,
    /// Give absent keys their JSON Schema defaults
    #[arg(long)]
    defaults: bool,
}

impl Parsing {
    fn options(&self) -> ParseOptions {
        ParseOptions { unknown: self.unknown, defaults: self.defaults, ..ParseOptions::default() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Conflict | ErrorKind::NotFound | ErrorKind::State | ErrorKind::Refused => {
                Self::refused(error)
            }
            _ => Self::usage(error),
        }
    }
}

fn load_contract(path: &Path) -> Result<Contract, Failure> {
    SchemaOptions::default().open(path)?.contract()
}

/// A bar that counts calls. The total costs a query, which is made only if the bar can be seen.
fn calls_bar(ledger: &Ledger, filter: &Filter) -> Result<ProgressBar, Failure> {
    let bar = progress::bar(None, "{wide_bar} {human_pos}/{human_len} calls, {eta} left");
    if !bar.is_hidden() {
        bar.set_length(ledger.count(filter)?);
    }
    Ok(bar)
}

fn calls_spinner() -> ProgressBar {
    progress::bar(None, "{spinner} {human_pos} calls")
}

/// `count` and `noun`, in the plural where needed.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn or_dash(label: Option<impl Display>) -> String {
    label.map_or_else(|| "-".into(), |label| label.to_string())
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(CELL_WIDTH).map_or_else(|| text.into(), |(cut, _)| format!("{}…", &text[..cut]))
}
