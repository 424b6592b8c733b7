//! Versioned contracts: schemas, the migrations between them, invariants and decisions.
//!
//! ```
//! use callpact_contract::contract::Contract;
//!
//! let contract = Contract::from_text(
//!     "contract: ticket
//! versions:
//!   1: {schema: {type: object, properties: {subject: {type: string}}}}
//!   2:
//!     schema: {type: object, properties: {title: {type: string}}}
//!     migrate: [move: {from: /subject, to: /title}]",
//! )?;
//! let ticket = contract.migrate(r#"{"subject":"No sound"}"#.parse()?, Some(1), 2)?;
//! assert_eq!(ticket.to_string(), r#"{"title":"No sound"}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod analysed;
mod apply;
mod convert;
mod expression;
mod failure;
mod hole;
mod keyless;
mod load;
mod mask;
mod migrate;
mod offer;
mod premise;
mod rules;
mod settled;
mod shape;
mod step;
mod version;
mod writing;

use std::sync::{Arc, OnceLock};

use callpact::Value;
use callpact::mask::Mask;
pub use callpact::mask::{MASK, Part, Pointer};

pub(crate) use convert::{Conversion, Scalar};
pub(crate) use expression::Expression;
pub(crate) use failure::excerpt;
pub use failure::{Failure, FailureKind};
pub(crate) use hole::Hole;
pub use load::{ContractError, Environment, Loader, Mistake};
pub use migrate::Reading;
#[doc(hidden)]
pub use premise::{Premise, Subject, digest_of};
pub(crate) use rules::{Body, Rule};
pub use rules::{Judgement, RuleKind, Unjudged};
pub(crate) use settled::{conversion_keywords, settled};
pub(crate) use shape::{Others, SchemaEditor, matching, narrowed};
pub use step::HostFunction;
pub(crate) use step::{Action, DataFlow, Pairs, Route, Step};
pub(crate) use version::Migration;
pub use version::Version;
pub use writing::{FOLLOW_INTERVAL, FileEdit, UnknownVersion};

/// What `accept` calls the claim that the result of a version's steps fits its schema.
pub(crate) const RESULT: &str = "result";
/// What `accept` calls the claim that a program's validators in a version pass every migrated value.
pub(crate) const VALIDATORS: &str = "validators";

/// A schema in all its versions, with the ways between them. Clones share one copy.
#[derive(Clone, Debug)]
pub struct Contract(Arc<ContractData>);

#[derive(Debug)]
struct ContractData {
    name: String,
    version_key: Option<String>,
    writing: writing::Writing,
    destructive: bool,
    /// Oldest first; there is at least one.
    versions: Vec<Version>,
    invariants: Vec<Rule>,
    decisions: Vec<Rule>,
    mask: Mask,
    source: load::Source,
    analysed: OnceLock<Option<Contract>>,
}

impl Contract {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The key in each value that holds its version.
    pub fn version_key(&self) -> Option<&str> {
        self.0.version_key.as_deref()
    }

    /// The file that it was read from, if any.
    pub fn file(&self) -> Option<&std::path::Path> {
        self.0.source.file()
    }

    /// The line of a place in it, if it was read from text.
    pub fn line_of(&self, place: &callpact::Path) -> Option<usize> {
        self.0.source.line_of(place)
    }

    /// The number of the newest version.
    pub fn newest(&self) -> u32 {
        self.newest_version().number
    }

    pub(crate) fn newest_version(&self) -> &Version {
        self.0.versions.last().expect("a contract has a version")
    }

    /// Whether its values lead to actions that cannot be undone, so that `parse` repairs less.
    pub fn destructive(&self) -> bool {
        self.0.destructive
    }

    /// Every version, oldest first.
    pub fn versions(&self) -> &[Version] {
        &self.0.versions
    }

    /// The version with this number.
    pub fn version(&self, number: u32) -> Option<&Version> {
        self.versions().iter().find(|version| version.number == number)
    }

    /// The names of its invariants.
    pub fn invariants(&self) -> impl Iterator<Item = &str> {
        self.0.invariants.iter().map(|rule| rule.name.as_str())
    }

    /// The names of its decisions.
    pub fn decisions(&self) -> impl Iterator<Item = &str> {
        self.0.decisions.iter().map(|rule| rule.name.as_str())
    }

    /// Whether any version has a sensitive place.
    pub fn has_sensitive(&self) -> bool {
        self.0.mask.applies()
    }

    /// The sensitive paths of a version, traced back from the newest through every step, with those
    /// that its schema marks. All that an expression reads to make a sensitive value is sensitive too.
    /// For a version that the contract lacks there are none.
    pub fn sensitive(&self, version: u32) -> &[Pointer] {
        self.version(version).map_or(&[], |version| &version.sensitive)
    }

    /// Whether a function of the program is among the steps to the newest version.
    #[doc(hidden)]
    pub fn migrates_by_function(&self) -> bool {
        let mut steps = self.versions().iter().flat_map(|it| &it.migration).flat_map(|it| &it.up.steps);
        steps.any(|step| matches!(step.action, Action::Call(_)))
    }

    /// Whether any of its steps, rules or schemas has a function of the program.
    #[doc(hidden)]
    pub fn calls_the_program(&self) -> bool {
        let migrations = self.versions().iter().flat_map(|it| &it.migration);
        let mut steps = migrations.flat_map(|it| it.up.steps.iter().chain(&it.down.steps));
        steps.any(|step| matches!(step.action, Action::Call(_)))
            || self.rules().any(|rule| matches!(rule.body, Body::Call(_)))
            || self.versions().iter().any(|it| it.schema().graph().calls_the_program())
    }

    /// What is sensitive in its calls, in all versions.
    pub fn masks(&self) -> &Mask {
        &self.0.mask
    }

    /// Masks a value of `version`.
    pub fn mask(&self, value: &mut Value, version: u32) {
        *value = self.masks().value(std::mem::take(value), Some(version));
    }
}

/// The environment variable that overrides `write` for the contract called `name`:
/// `CALLPACT_WRITE_SUPPORT_TICKET` for `support-ticket`.
pub fn write_variable(name: &str) -> String {
    let name = name.to_uppercase().replace(|letter: char| !letter.is_alphanumeric(), "_");
    format!("CALLPACT_WRITE_{name}")
}
