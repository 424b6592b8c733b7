//! Proposing the steps to a contract's newest version, and writing them into its file.
//!
//! ```
//! use callpact_contract::{contract::Contract, draft::draft};
//!
//! let contract = Contract::from_text(
//!     "contract: search
//! versions:
//!   1: {def: {perPage: number, min_price: number}}
//!   2: {def: {per_page: number, max_price?: number}}",
//! )?;
//! let draft = draft(&contract)?;
//! assert_eq!(draft.steps[0].to_string(), r#"{"move":{"from":"/perPage","to":"/per_page"}}"#);
//! assert_eq!(draft.steps[1]["hole"]["at"].as_str(), Some("/min_price"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Drafting goes in rounds. Each compares what the steps so far give with the newest version, and adds the
//! steps that are certain. So a key is renamed in one round and converted in the next, and the author's own
//! steps are only an earlier round. When a round finds no more, what still differs becomes holes. The gate
//! has the last word: a draft that it fails gets a hole, even where the comparison saw no cause.

mod adopt;
mod compare;
mod edit;
mod holders;
mod keys;
mod names;
mod proposal;
mod render;
mod side;
mod trial;
mod values;

use std::fmt;

use callpact::document::Document;
use callpact::{Value, object};

use crate::contract::{Contract, ContractError, Hole, Migration, Pointer, Version, excerpt};
use crate::gate::{self, Finding, Level, Totality, place_of};
pub use adopt::{Adoption, KeyToAdopt, adopt};
#[doc(hidden)]
pub use holders::holders;
use proposal::{Proposal, ProposalKind};

/// A few rounds for each level that is compared.
const MOST_ROUNDS: usize = 4 * compare::DEEPEST;

/// What a contract's newest version lacks in its `migrate`.
///
/// It displays as a list in YAML.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draft {
    /// The contract's name.
    pub contract: String,
    /// The version before the newest.
    pub from: u32,
    /// The newest version.
    pub to: u32,
    /// What goes at the end of `migrate`, as a contract writes it: steps, and then holes.
    pub steps: Vec<Value>,
    /// The names of all holes that the migration has with them, such as `hole /note`.
    pub holes: Vec<String>,
    /// The gate's verdict on the way up with them.
    pub totality: Totality,
    /// The gate's errors about the author's own steps and validators. They are listed once no hole is left.
    pub findings: Vec<Finding>,
}

/// Why nothing can be drafted or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DraftError {
    /// There is no version to migrate from.
    #[error("the contract has only one version: add the next one, and then draft the steps to it")]
    OneVersion,
    /// The file cannot take the addition without some other change to its meaning.
    #[error(
        "line {line} cannot be added to without changing something else, as where YAML shares it by an anchor \
         or an alias"
    )]
    NotEditable {
        /// The line of what was to be added to, from 1.
        line: usize,
    },
    /// The newest version is not written in a form that can be copied.
    #[error("version {0} cannot be copied from the contract's file: write the next one where that one is")]
    NotCopyable(u32),
    /// The contract, or what would be made of it, has mistakes.
    #[error("{0}")]
    Contract(#[from] ContractError),
}

/// Proposes the steps to the newest version of `contract`, after those that it has.
///
/// A step is proposed only if it loses nothing and the two schemas leave no doubt about it. All else is left
/// as a hole. A draft without holes is put to the gate, which calls the contract's host functions on samples.
pub fn draft(contract: &Contract) -> Result<Draft, DraftError> {
    let [.., older, newer @ Version { migration: Some(migration), .. }] = contract.analysed().versions()
    else {
        return Err(DraftError::OneVersion);
    };
    let written = migration.written_up.as_array().unwrap_or_default();
    let mut steps: Vec<_> = written.iter().filter(|it| it.get("hole").is_none()).cloned().collect();
    let own_steps = steps.len();
    let is_undecided = |at: &Pointer| migration.holes.iter().any(|hole| at.starts_with(&hole.at));

    let mut trial = trial::of_versions(contract, older, newer, &steps)?;
    let mut holes = vec![compare::past_limit(&trial, "too many rounds of steps")];
    let most_steps = older.most_steps_to(newer);
    for _ in 0..MOST_ROUNDS {
        let mut found = compare::proposals(&trial);
        found.retain(|it| !is_undecided(&it.at) && !it.target.as_ref().is_some_and(is_undecided));
        let (certain, open): (Vec<_>, _) = found.into_iter().partition(|it| it.kind == ProposalKind::Step);
        // A step that comes again has not helped, and the gate will say why.
        let fresh: Vec<_> = certain.iter().map(Proposal::written).filter(|it| !steps.contains(it)).collect();
        if fresh.is_empty() {
            holes = open;
            break;
        }
        if steps.len() + fresh.len() > most_steps {
            holes = vec![compare::past_limit(&trial, &format!("more than {most_steps} steps"))];
            break;
        }
        steps.extend(fresh);
        trial = trial::of_versions(contract, older, newer, &steps)?;
    }

    holes.retain(|hole| !is_undecided(&hole.at));
    let (from, to) = (older.number(), newer.number());
    if holes.is_empty() || !trial::fails_by_result(&trial) {
        // An error about one of the author's steps is for the author to mend, and no cause for a hole.
        let own_places: Vec<_> =
            (0..own_steps).map(|index| place_of(to).join("migrate").join(index)).collect();
        match errors_on_the_way_up(&trial).1.iter().find(|error| !own_places.contains(&error.path)) {
            // What the holes ask about is proved after all, or is declared to go to review.
            None => holes.retain(|hole| hole.kind == ProposalKind::HoleUnseenByGate),
            Some(error) if holes.is_empty() && migration.holes.is_empty() => holes.push(unexplained(error)),
            Some(_) => {}
        }
    }

    let hole_names = hole_names(migration, &holes);
    let (totality, findings) = if hole_names.is_empty() {
        errors_on_the_way_up(&contract.with_steps(to, &steps)?)
    } else {
        (Totality::Unknown { unproved: hole_names.clone() }, Vec::new())
    };
    let steps = steps.into_iter().skip(own_steps).chain(holes.iter().map(Proposal::written)).collect();
    Ok(Draft { contract: contract.name().to_owned(), from, to, steps, holes: hole_names, totality, findings })
}

/// The gate's verdict on the way to the newest version, and its errors.
fn errors_on_the_way_up(contract: &Contract) -> (Totality, Vec<Finding>) {
    let (totality, mut findings) = gate::way_up(contract, contract.versions().len() - 2);
    findings.retain(|finding| finding.level == Level::Error);
    (totality, findings)
}

fn hole_names(migration: &Migration, drafted: &[Proposal]) -> Vec<String> {
    let written = migration.holes.iter().map(|hole| hole.name.clone());
    written.chain(drafted.iter().map(|hole| Hole::default_name(&hole.at))).collect()
}

/// The hole for an error of the gate that the comparison did not trace to a place.
fn unexplained(finding: &Finding) -> Proposal {
    let example = finding.witness.as_ref().map(|it| format!(", for example for {}", excerpt(it)));
    let decide = format!(
        "{}{}: write the steps for such values, or give the version `otherwise: review`",
        finding.message,
        example.unwrap_or_default()
    );
    Proposal::hole(&Pointer::default(), &decide, [])
}

callpact::serialize_as_json!(Draft);

impl Draft {
    /// Whether the gate passes the way up once the steps are added.
    pub fn passes(&self) -> bool {
        self.holes.is_empty() && self.findings.is_empty()
    }

    /// The text of `document`, which is the contract's file, with the steps added.
    ///
    /// Its comments, layout and line endings stay. The new text has been read again, and differs in its
    /// value by the steps alone.
    pub fn written_into(&self, document: &Document) -> Result<String, DraftError> {
        if self.steps.is_empty() {
            return Ok(document.text().to_owned());
        }
        Ok(edit::add_items(document, &place_of(self.to), "migrate", &self.steps)?.text().to_owned())
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "ok" => self.passes(),
            "contract" => self.contract.clone(),
            "from" => self.from,
            "to" => self.to,
            "steps" => self.steps.clone(),
            "holes" => self.holes.clone(),
            "up" => self.totality.to_json(),
            "findings" => self.findings.iter().map(Finding::to_json).collect::<Value>(),
        }
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render::BlockYaml { unit: "  " }.items(&self.steps, "").join("\n"))
    }
}
