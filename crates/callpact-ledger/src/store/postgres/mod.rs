//! The driver for PostgreSQL.
//!
//! Nothing here outlasts a transaction: statements are unnamed and settings are local. A pooler such as PgBouncer
//! may therefore hand each transaction to another server connection.

mod address;
mod passfile;
mod settings;
mod trust;

use std::collections::HashSet;
use std::error::Error as _;
use std::fmt::Write;
use std::sync::mpsc;

use pollster::block_on;
use tokio::task::JoinHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config};

pub(super) use self::address::Address;
use super::row::{Kind, inserted_cell, inserted_columns};
use super::{Cell, Dialect, Driver, Row};
use crate::{Error, ErrorKind, Result};

/// Claims rely on seeing what a rival has just committed, whatever the server's default is. A commit is acknowledged
/// only when it is on disk. A process that dies while a forked child still has its socket is not seen to
/// disconnect, so the server is told to end a transaction that falls silent.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; \
    SET LOCAL idle_in_transaction_session_timeout = '60s'; \
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

static DIALECT: Dialect = Dialect {
    serial: "BIGSERIAL PRIMARY KEY",
    bytewise: r#"TEXT COLLATE "C""#,
    bytes: "BYTEA",
    begin: BEGIN,
    // The number spells "callpact".
    lock_format: "SELECT pg_advisory_xact_lock(7161124095493497716)",
    for_update: " FOR UPDATE",
    tables: "SELECT CAST(tablename AS TEXT) FROM pg_tables \
             WHERE schemaname = current_schema() AND starts_with(tablename, 'callpact_')",
    counts: include_str!("counts-3.sql"),
};

/// Replaces the rows of each count that has lost calls by one row, or by none if no call is left. It passes over rows
/// that a writer holds, and its own slot is no writer's, so it waits for nobody.
const MERGE_COUNTS: &str = "WITH taken AS (DELETE FROM callpact_counts WHERE ctid = ANY (ARRAY( \
        SELECT ctid FROM callpact_counts WHERE (label, state, day, profile, corrected) IN \
        (SELECT label, state, day, profile, corrected FROM callpact_counts WHERE calls <= 0) \
        FOR UPDATE SKIP LOCKED)) RETURNING *) \
    INSERT INTO callpact_counts \
    SELECT label, state, day, profile, corrected, -txid_current(), SUM(calls), MIN(earliest), MAX(latest) \
    FROM taken GROUP BY 1, 2, 3, 4, 5 HAVING SUM(calls) <> 0";

type Parameter<'a> = (Box<dyn ToSql + Sync + 'a>, Type);

pub(super) struct Postgres {
    name: String,
    client: Client,
    insert: String,
}

impl Postgres {
    pub(super) fn connect(address: &Address) -> Result<Self> {
        let arrays = inserted_columns().map(|(_, kind)| match kind {
            Kind::Integer => "?::BIGINT[]",
            Kind::Text => "?::TEXT[]",
            Kind::Bytes => "?::BYTEA[]",
        });
        let columns: Vec<_> = inserted_columns().map(|(name, _)| name).collect();
        let (columns, arrays) = (columns.join(", "), arrays.collect::<Vec<_>>().join(", "));
        // Rows are numbered in their own order but inserted in that of their ids, so that writers
        // with the same ids never wait for each other in a ring.
        let insert = format!(
            "INSERT INTO callpact_calls (seq, {columns}) \
             SELECT * FROM (SELECT nextval('callpact_calls_seq_seq'), * FROM unnest({arrays}) AS given ({columns})) \
             AS numbered ORDER BY request_id COLLATE \"C\" \
             ON CONFLICT (request_id) DO NOTHING RETURNING request_id"
        );
        Ok(Self { name: address.name.clone(), client: dial(address)?, insert })
    }

    fn run(&self, sql: &str, parameters: &[Parameter]) -> Result<Vec<Row>> {
        let mut numbered = String::new();
        for (number, piece) in sql.split('?').enumerate() {
            _ = if number == 0 { write!(numbered, "{piece}") } else { write!(numbered, "${number}{piece}") };
        }
        let parameters: Vec<_> = parameters.iter().map(|(value, kind)| (&**value, kind.clone())).collect();
        let cells = |row: &tokio_postgres::Row| {
            let cell = |(index, column): (usize, &tokio_postgres::Column)| match *column.type_() {
                Type::INT8 => row.try_get::<_, Option<i64>>(index).map(Cell::from),
                Type::BYTEA => row.try_get::<_, Option<&[u8]>>(index).map(Cell::from),
                _ => row.try_get::<_, Option<String>>(index).map(Cell::from),
            };
            row.columns().iter().enumerate().map(cell).collect()
        };
        let rows = block_on(self.client.query_typed(&numbered, &parameters));
        rows.and_then(|rows| rows.iter().map(cells).collect()).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &tokio_postgres::Error) -> Error {
        let (name, cause) = (&self.name, cause(error));
        let state = error.code().map(SqlState::code);
        let broken = error.is_closed() || error.source().is_some_and(|source| source.is::<std::io::Error>());
        if error.code() == Some(&SqlState::DISK_FULL) {
            super::disk_full(name)
        } else if matches!(
            error.code(),
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION | &SqlState::INSUFFICIENT_PRIVILEGE)
        ) {
            super::read_only(name, cause)
        } else if broken || state.is_some_and(|state| state.starts_with("08") || state.starts_with("57P")) {
            ErrorKind::Connection.error(format!("lost the connection to the ledger {name}: {cause}"))
        } else {
            ErrorKind::Store.error(format!("cannot use the ledger {name}: {cause}"))
        }
    }
}

/// The server's message without its detail, which may quote a row.
fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(error), _) => error.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

/// Connects on a thread of its own, so that the caller may be inside any async runtime or none.
/// The thread ends when the client is dropped.
fn dial(address: &Address) -> Result<Client> {
    let (own, (sender, receiver)) = (address.clone(), mpsc::channel());
    let serve = async move {
        match first_fitting_server(&own).await {
            Ok((client, connection)) => {
                _ = sender.send(Ok(client));
                _ = connection.await;
            }
            Err(why) => _ = sender.send(Err(why)),
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build();
    let thread = std::thread::Builder::new().name("callpact-postgres".into());
    let client = match runtime.and_then(|runtime| thread.spawn(move || runtime.block_on(serve))) {
        Ok(_) => receiver.recv().unwrap_or_else(|error| Err(error.to_string())),
        Err(error) => Err(error.to_string()),
    };
    client.map_err(|why| {
        ErrorKind::Connection.error(format!("cannot connect to the ledger {}: {why}", address.name))
    })
}

/// A client, and the task that carries its messages.
type Connected = (Client, JoinHandle<Result<(), tokio_postgres::Error>>);

async fn first_fitting_server(address: &Address) -> Result<Connected, String> {
    let mut failures = Vec::new();
    for test in address.tests {
        for server in &address.servers {
            // The driver's own time-out ends once the socket is open, before the server has answered.
            let limit = server.get_connect_timeout().copied().unwrap_or_default();
            failures.push(match tokio::time::timeout(limit, connect_if(server, address, test)).await {
                Ok(Ok(Some(connected))) => return Ok(connected),
                Ok(Ok(None)) => "the server is not of the kind that target_session_attrs asks for".into(),
                Ok(Err(error)) => cause(&error),
                Err(_) => "the server did not answer in time".into(),
            });
        }
    }
    failures.dedup();
    Err(failures.join("; "))
}

/// Connects to `server`, and keeps the connection if the SQL condition `test` holds there.
async fn connect_if(
    server: &Config,
    address: &Address,
    test: &str,
) -> Result<Option<Connected>, tokio_postgres::Error> {
    let (client, connection) = server.connect(address.tls.clone()).await?;
    let connection = tokio::spawn(connection);
    let fits = !client.query_typed(&format!("SELECT 1 WHERE {test}"), &[]).await?.is_empty();
    Ok(fits.then_some((client, connection)))
}

impl Driver for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn is_usable(&self) -> bool {
        !self.client.is_closed()
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        block_on(self.client.batch_execute(sql)).map_err(|error| self.explain(&error))
    }

    fn query(&mut self, sql: &str, parameters: &[Cell]) -> Result<Vec<Row>> {
        fn bind(cell: &Cell) -> Parameter<'_> {
            match cell {
                // The server works out the type from the statement.
                Cell::Null => (Box::new(None::<&str>), Type::UNKNOWN),
                Cell::Integer(integer) => (Box::new(integer), Type::INT8),
                Cell::Text(text) => (Box::new(text), Type::TEXT),
                Cell::Bytes(bytes) => (Box::new(bytes), Type::BYTEA),
            }
        }
        self.run(sql, &parameters.iter().map(bind).collect::<Vec<_>>())
    }

    fn insert_calls(&mut self, rows: &[&[Cell]]) -> Result<Vec<bool>> {
        let array = |(index, (_, kind)): (usize, (&str, Kind))| -> Parameter {
            let cells = rows.iter().map(|row| inserted_cell(row, index));
            match kind {
                Kind::Integer => (Box::new(cells.map(Cell::integer).collect::<Vec<_>>()), Type::INT8_ARRAY),
                Kind::Text => (Box::new(cells.map(Cell::text).collect::<Vec<_>>()), Type::TEXT_ARRAY),
                Kind::Bytes => (Box::new(cells.map(Cell::bytes).collect::<Vec<_>>()), Type::BYTEA_ARRAY),
            }
        };
        let added = self.run(&self.insert, &inserted_columns().enumerate().map(array).collect::<Vec<_>>())?;
        if added.len() == rows.len() {
            return Ok(vec![true; rows.len()]);
        }
        let added: HashSet<_> = added.iter().map(|row| row[0].text()).collect();
        Ok(rows.iter().map(|row| added.contains(&row[0].text())).collect())
    }

    fn erase_deleted(&mut self) -> Result<()> {
        super::transaction(self, |driver| driver.script(MERGE_COUNTS))?;
        self.script("VACUUM callpact_calls, callpact_claims, callpact_counts, callpact_changes, callpact_changed_calls")
    }
}
