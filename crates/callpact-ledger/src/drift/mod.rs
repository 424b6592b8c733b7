//! Where models and schemas have come apart.

mod limits;
mod patch;
mod report;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use callpact::json::Segment;
use callpact::{Path, Value};
use callpact_contract::contract::{Contract, Pointer};

pub use self::limits::{Rate, RateLimits};
pub use self::report::{Drift, InventedKey, Pattern, Proposal, Source, Traffic};
use crate::catalog::export;
use crate::cause::pattern_of;
use crate::filter::Condition;
use crate::finding::path_of;
use crate::reader::{Reader, Sealed};
use crate::store::Cell;
use crate::{Cause, Filter, Ledger, MASK, Record, Records, Result};

/// The most patterns and keys that are told apart, since a model can invent any number.
const MOST_GROUPS: usize = 10_000;

/// What [`Ledger::drift`] proposes.
#[derive(Clone, Copy, Debug)]
pub struct DriftOptions {
    /// In how many calls a key must occur to be proposed: 3 by default.
    pub fewest_calls: u64,
}

impl Default for DriftOptions {
    fn default() -> Self {
        Self { fewest_calls: 3 }
    }
}

#[derive(Default)]
struct Sightings {
    calls: u64,
    /// The first place at which the key was seen.
    path: Pointer,
    types: BTreeSet<String>,
}

/// One version of a contract, or one schema of a tool.
struct Edition {
    schema: Option<Value>,
    /// By the key's name, and the subschemas that would declare it.
    keys: BTreeMap<(String, Vec<Path>), Sightings>,
}

type EditionKey = (String, Option<u32>, Option<String>);

/// The causes and the invented keys of the calls that it is shown.
pub(crate) struct Survey<'a> {
    ledger: &'a Ledger,
    contract: Option<&'a Contract>,
    patterns: BTreeMap<(Source, Cause), u64>,
    editions: BTreeMap<EditionKey, Edition>,
    left_out: u64,
}

impl Ledger {
    /// Counts repairs and refusals, and proposes to adopt the keys that models keep inventing.
    ///
    /// With a `contract` it looks at that one's calls and patches its schemas as they are today; without,
    /// at all calls and the schemas that they were last recorded with. `progress` hears of each call read.
    pub fn drift(
        &self,
        contract: Option<&Contract>,
        filter: &Filter,
        options: DriftOptions,
        mut progress: impl FnMut(),
    ) -> Result<Drift> {
        let condition =
            contract.map_or_else(|| filter.condition(), |contract| filter.under(contract.name()))?;
        let traffic = self.traffic(&condition)?;
        let mut survey = Survey::new(self, contract);
        let reader = Reader::new(&self.without_keys(), contract, Sealed::KeepForReplay);
        for record in
            Records::new(self, filter, condition.and("(repairs IS NOT NULL OR errors IS NOT NULL)"), reader)?
        {
            survey.add(&record?)?;
            progress();
        }
        let mut patterns: Vec<_> =
            std::mem::take(&mut survey.patterns).into_iter().map(Pattern::new).collect();
        patterns.sort_by_key(|pattern| Reverse(pattern.calls));
        Ok(Drift { traffic, patterns, left_out: survey.left_out, proposals: survey.proposals(options) })
    }

    fn traffic(&self, condition: &Condition) -> Result<Vec<Traffic>> {
        let sql = format!(
            "SELECT name, model, prompt_version, COUNT(*), COUNT(repairs), COUNT(errors) FROM callpact_calls \
             WHERE {} GROUP BY name, model, prompt_version",
            condition.sql
        );
        let label = |cell: &Cell| cell.text().map(String::from);
        let rows = self.store.query(&sql, &condition.cells)?;
        let traffic = rows.iter().map(|row| Traffic {
            source: Source {
                name: label(&row[0]).unwrap_or_default(),
                model: label(&row[1]),
                prompt_version: label(&row[2]),
            },
            calls: row[3].count(),
            repaired: row[4].count(),
            refused: row[5].count(),
        });
        let mut traffic: Vec<_> = traffic.collect();
        traffic.sort_by(|a, b| a.source.cmp(&b.source));
        Ok(traffic)
    }
}

impl<'a> Survey<'a> {
    pub(crate) fn new(ledger: &'a Ledger, contract: Option<&'a Contract>) -> Self {
        Self { ledger, contract, patterns: BTreeMap::new(), editions: BTreeMap::new(), left_out: 0 }
    }

    pub(crate) fn proposals(self, options: DriftOptions) -> Vec<Proposal> {
        self.editions.into_iter().filter_map(|(key, edition)| propose(key, edition, options)).collect()
    }

    fn add(&mut self, record: &Record) -> Result<()> {
        let source = Source {
            name: record.name.clone(),
            model: record.model.clone(),
            prompt_version: record.prompt_version.clone(),
        };
        for cause in record.causes_when_recorded() {
            let group = (source.clone(), cause);
            if self.patterns.len() < MOST_GROUPS || self.patterns.contains_key(&group) {
                *self.patterns.entry(group).or_default() += 1;
            } else {
                self.left_out += 1;
            }
        }
        self.add_keys(record)
    }

    /// Notes the undeclared keys of `record`, which must be masked.
    pub(crate) fn add_keys(&mut self, record: &Record) -> Result<()> {
        let mut counted = HashSet::new();
        for finding in record.repairs.iter().chain(&record.errors) {
            let path = path_of(finding);
            let (Some(kind), Some((Segment::Key(key), holder))) =
                (finding["type"].as_str(), path.split_last())
            else {
                continue;
            };
            let Edition { schema: Some(schema), keys } = self.edition(record)? else { break };
            let place = (key.to_string(), patch::holders(schema, holder, key));
            if key == MASK || place.1.is_empty() || (keys.len() >= MOST_GROUPS && !keys.contains_key(&place))
            {
                continue;
            }
            let first = counted.insert(place.clone());
            let seen = keys
                .entry(place)
                .or_insert_with(|| Sightings { path: pattern_of(&path), ..Sightings::default() });
            seen.calls += u64::from(first);
            seen.types.insert(kind.into());
        }
        Ok(())
    }

    fn edition(&mut self, record: &Record) -> Result<&mut Edition> {
        use std::collections::btree_map::Entry::{Occupied, Vacant};
        let vacant = match self.editions.entry((
            record.name.clone(),
            record.schema_version,
            record.fingerprint.clone(),
        )) {
            Occupied(known) => return Ok(known.into_mut()),
            Vacant(vacant) => vacant,
        };
        let edition = record.fingerprint.clone().or(record.schema_version.map(|version| version.to_string()));
        let schema = match (self.contract, edition) {
            (Some(contract), _) => {
                record.schema_version.and_then(|version| export(contract.version(version)?.schema()))
            }
            (None, Some(edition)) => {
                self.ledger.stored_schema(&record.name, &edition)?.map(|stored| stored.json_schema)
            }
            (None, None) => None,
        };
        Ok(vacant.insert(Edition { schema, keys: BTreeMap::new() }))
    }
}

fn propose(
    (name, version, fingerprint): EditionKey,
    edition: Edition,
    options: DriftOptions,
) -> Option<Proposal> {
    let mut proposal =
        Proposal { name, version, fingerprint, keys: Vec::new(), patch: Vec::new(), schema: edition.schema? };
    for ((key, holders), seen) in
        edition.keys.into_iter().filter(|(_, seen)| seen.calls >= options.fewest_calls)
    {
        let (definition, schema) = patch::infer(&seen.types);
        proposal.patch.extend(patch::adopt(&mut proposal.schema, &holders, &key, &schema));
        proposal.keys.push(InventedKey { key, path: seen.path.to_string(), calls: seen.calls, definition });
    }
    Some(proposal).filter(|proposal| !proposal.keys.is_empty())
}
