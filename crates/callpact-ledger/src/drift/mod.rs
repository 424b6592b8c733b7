//! Where models and schemas have come apart.

mod patch;
mod report;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use callpact::json::Segment;
use callpact::{Path, Value};
use callpact_contract::contract::{Contract, Part, Pointer};

pub use self::report::{Drift, InventedKey, Pattern, Proposal, Source, Traffic};
use crate::catalog::export;
use crate::filter::Condition;
use crate::finding::path_of;
use crate::reader::{Reader, Sealed};
use crate::store::Cell;
use crate::{Filter, Ledger, MASK, Record, Records, Result};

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

struct Survey<'a> {
    ledger: &'a Ledger,
    contract: Option<&'a Contract>,
    /// By source, whether it is a refusal, code and path.
    patterns: BTreeMap<(Source, bool, String, String), u64>,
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
        let mut survey = Survey {
            ledger: self,
            contract,
            patterns: BTreeMap::new(),
            editions: BTreeMap::new(),
            left_out: 0,
        };
        let reader = Reader::new(&self.without_keys(), contract, Sealed::KeepForReplay);
        for record in
            Records::new(self, filter, condition.and("(repairs IS NOT NULL OR errors IS NOT NULL)"), reader)?
        {
            survey.add(&record?)?;
            progress();
        }
        let pattern = |((source, refusal, code, path), calls)| Pattern { source, refusal, code, path, calls };
        let mut patterns: Vec<_> = survey.patterns.into_iter().map(pattern).collect();
        patterns.sort_by_key(|pattern| Reverse(pattern.calls));
        let proposals =
            survey.editions.into_iter().filter_map(|(key, edition)| propose(key, edition, options)).collect();
        Ok(Drift { traffic, patterns, proposals, left_out: survey.left_out })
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

/// The path with `*` for each index.
fn pattern_of(path: &Path) -> Pointer {
    let part = |segment: &Segment| match segment {
        Segment::Key(key) => Part::Key(key.clone()),
        Segment::Index(_) => Part::Every,
    };
    path.iter().map(part).collect()
}

impl Survey<'_> {
    fn add(&mut self, record: &Record) -> Result<()> {
        let source = Source {
            name: record.name.clone(),
            model: record.model.clone(),
            prompt_version: record.prompt_version.clone(),
        };
        let findings =
            record.repairs.iter().map(|it| (false, it)).chain(record.errors.iter().map(|it| (true, it)));
        let group = |(refusal, finding): (bool, &Value)| {
            let code = finding.get("stage").unwrap_or(&finding["code"]).as_str().unwrap_or_default();
            (source.clone(), refusal, code.to_owned(), pattern_of(&path_of(finding)).to_string())
        };
        for group in findings.map(group).collect::<BTreeSet<_>>() {
            if self.patterns.len() < MOST_GROUPS || self.patterns.contains_key(&group) {
                *self.patterns.entry(group).or_default() += 1;
            } else {
                self.left_out += 1;
            }
        }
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
