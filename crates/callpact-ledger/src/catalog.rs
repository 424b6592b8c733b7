//! The schemas that the ledger keeps beside its calls, for those who read it with no contract at hand.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use callpact::json_schema::Export;
use callpact::mask::{Pointer, marked_paths};
use callpact::schema::Step;
use callpact::{Schema, Value};
use callpact_contract::contract::Contract;

use crate::call::STORED_DEPTH;
use crate::store::{Cell, Driver, Row};
use crate::{Error, ErrorKind, Ledger, Result};

/// The schemas of one contract or tool, which are stored with its first call.
#[derive(Debug)]
pub(crate) struct Catalog {
    rows: Vec<Row>,
    /// Every path by which its calls are masked.
    pub(crate) sensitive: BTreeSet<String>,
    stored: AtomicBool,
}

impl Catalog {
    pub(crate) fn of_contract(contract: &Contract) -> Arc<Self> {
        Self::of_contract_with(contract, &[])
    }

    /// The same with `further` sensitive paths, such as a guard's.
    pub(crate) fn of_contract_with(contract: &Contract, further: &[Pointer]) -> Arc<Self> {
        let (mut rows, mut sensitive) = (Vec::new(), BTreeSet::new());
        for version in contract.versions() {
            let paths = [contract.sensitive(version.number()), further].concat();
            rows.extend(row(contract.name(), &version.number().to_string(), version.schema(), &paths));
            sensitive.extend(sensitive_in(version.schema(), &paths));
        }
        Arc::new(Self { rows, sensitive, stored: AtomicBool::new(false) })
    }

    pub(crate) fn of_tool(name: &str, fingerprint: &str, schema: &Schema, paths: &[Pointer]) -> Arc<Self> {
        let rows = row(name, fingerprint, schema, paths).into_iter().collect();
        Arc::new(Self { rows, sensitive: sensitive_in(schema, paths), stored: AtomicBool::new(false) })
    }

    /// The same schemas, for a program that checks more than they do.
    pub(crate) fn with_host_checks(&self) -> Arc<Self> {
        let marked = |row: &Row| [&row[..row.len() - 1], &[1_i64.into()]].concat();
        let (rows, sensitive) = (self.rows.iter().map(marked).collect(), self.sensitive.clone());
        Arc::new(Self { rows, sensitive, stored: AtomicBool::new(false) })
    }
}

/// `paths`, and those that `schema` itself marks as sensitive.
pub(crate) fn sensitive_in(schema: &Schema, paths: &[Pointer]) -> BTreeSet<String> {
    paths.iter().chain(&marked_paths(schema)).map(Pointer::to_string).collect()
}

fn row(name: &str, edition: &str, schema: &Schema, paths: &[Pointer]) -> Option<Row> {
    let graph = schema.graph();
    let has_callback = graph.ids().flat_map(|id| &graph[id].steps).any(|step| matches!(step, Step::Host(_)));
    let paths: Value = paths.iter().map(Pointer::to_string).collect();
    let (schema, host_checks) = (export(schema)?.to_string(), i64::from(has_callback));
    Some(vec![name.into(), edition.into(), schema.into(), paths.to_string().into(), host_checks.into()])
}

/// `row` with the sensitive paths that the ledger has for its schema too. Otherwise a worker that still runs the
/// release before would uncover the calls that were stored in the clear.
pub(crate) fn with_stored_paths(driver: &mut dyn Driver, row: &Row) -> Result<Row> {
    const PATHS: usize = 3;
    let lock = driver.dialect().for_update;
    let sql = format!("SELECT sensitive FROM callpact_schemas WHERE name = ? AND edition = ?{lock}");
    let mut paths = Vec::new();
    for cell in driver.query(&sql, &row[..2])?.iter().flatten().chain([&row[PATHS]]) {
        let list = cell.text().and_then(|text| text.parse::<Value>().ok()).unwrap_or_default();
        for path in list.as_array().unwrap_or_default() {
            if !paths.contains(path) {
                paths.push(path.clone());
            }
        }
    }
    let mut row = row.clone();
    row[PATHS] = Value::from(paths).to_string().into();
    Ok(row)
}

pub(crate) fn export(schema: &Schema) -> Option<Value> {
    schema.to_json_schema(&Export::default()).ok()
}

/// The schema with which the calls of a contract's version, or of a tool, were last recorded.
pub(crate) struct StoredEdition {
    /// The version's number, or the tool's fingerprint.
    pub(crate) edition: String,
    pub(crate) json_schema: Value,
    pub(crate) paths: Vec<Pointer>,
    /// Whether the program has checks of its own, which JSON Schema cannot hold.
    pub(crate) host_checks: bool,
}

impl StoredEdition {
    fn read(row: &Row) -> Option<Self> {
        let json = |cell: &Cell| Value::read(cell.text()?, STORED_DEPTH).ok();
        let paths =
            json(&row[2])?.as_array()?.iter().map(|it| it.as_str()?.parse().ok()).collect::<Option<_>>()?;
        Some(Self {
            edition: row[0].text()?.into(),
            json_schema: json(&row[1])?,
            paths,
            host_checks: row[3].count() > 0,
        })
    }

    /// `name` is that of its contract or tool.
    pub(crate) fn schema(&self, name: &str) -> Result<Schema> {
        Schema::from_json_schema(&self.json_schema).map_err(|_| unusable_schema(name))
    }
}

pub(crate) fn unusable_schema(name: &str) -> Error {
    ErrorKind::Store.error(format!("the ledger has no usable schema for {name}"))
}

impl Ledger {
    pub(crate) fn store_catalog(&self, Catalog { rows, stored, .. }: &Catalog) -> Result<()> {
        let sql = "INSERT INTO callpact_schemas (name, edition, json_schema, sensitive, host_checks) VALUES (?, ?, ?, ?, ?) \
                   ON CONFLICT (name, edition) DO UPDATE SET json_schema = excluded.json_schema, \
                   sensitive = excluded.sensitive, host_checks = excluded.host_checks \
                   WHERE callpact_schemas.json_schema <> excluded.json_schema \
                   OR callpact_schemas.sensitive <> excluded.sensitive \
                   OR COALESCE(callpact_schemas.host_checks, 0) <> excluded.host_checks";
        if !stored.load(Ordering::Relaxed) {
            self.store.write(|driver| {
                for row in rows {
                    let row = with_stored_paths(driver, row)?;
                    driver.query(sql, &row)?;
                }
                Ok(())
            })?;
            stored.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Every stored schema of the contract or tool called `name`.
    pub(crate) fn stored_editions(&self, name: &str) -> Result<Vec<StoredEdition>> {
        let sql = "SELECT edition, json_schema, sensitive, host_checks FROM callpact_schemas WHERE name = ?";
        let editions: Option<_> =
            self.store.query(sql, &[name.into()])?.iter().map(StoredEdition::read).collect();
        editions.ok_or_else(|| unusable_schema(name))
    }

    pub(crate) fn stored_schema(&self, name: &str, edition: &str) -> Result<Option<StoredEdition>> {
        Ok(self.stored_editions(name)?.into_iter().find(|stored| stored.edition == edition))
    }
}
