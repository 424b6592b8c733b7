//! The driver for PostgreSQL.

use std::collections::{HashMap, HashSet};
use std::error::Error as _;
use std::fmt::Write;
use std::sync::mpsc;

use pollster::block_on;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Statement};

use super::address::Address;
use super::row::{COLUMNS, Kind, column_list};
use super::{Cell, Dialect, Driver, Row};
use crate::{Error, ErrorKind, Result};

static DIALECT: Dialect = Dialect {
    serial: "BIGSERIAL PRIMARY KEY",
    bytewise: r#"TEXT COLLATE "C""#,
    bytes: "BYTEA",
    // Claims rely on seeing what a rival has just committed, whatever the server's default is.
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED",
    // The number spells "callpact".
    lock_format: "SELECT pg_advisory_xact_lock(7161124095493497716)",
    for_update: " FOR UPDATE",
    tables: "SELECT CAST(tablename AS TEXT) FROM pg_tables \
             WHERE schemaname = current_schema() AND starts_with(tablename, 'callpact_')",
};

/// A commit is acknowledged only when it is on disk.
const DURABLE: &str = "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

type Parameter<'a> = Box<dyn ToSql + Sync + 'a>;

pub(super) struct Postgres {
    address: Address,
    client: Client,
    statements: HashMap<String, Statement>,
    insert: String,
}

impl Postgres {
    pub(super) fn connect(address: Address) -> Result<Self> {
        let arrays = COLUMNS.map(|(_, kind)| match kind {
            Kind::Integer => "?::BIGINT[]",
            Kind::Text => "?::TEXT[]",
            Kind::Bytes => "?::BYTEA[]",
        });
        let (columns, arrays) = (column_list(), arrays.join(", "));
        // Rows are numbered in their own order but inserted in that of their ids, so that writers
        // with the same ids never wait for each other in a ring.
        let insert = format!(
            "INSERT INTO callpact_calls (seq, {columns}) \
             SELECT * FROM (SELECT nextval('callpact_calls_seq_seq'), * FROM unnest({arrays}) AS given ({columns})) \
             AS numbered ORDER BY request_id COLLATE \"C\" \
             ON CONFLICT (request_id) DO NOTHING RETURNING request_id"
        );
        Ok(Self { client: dial(&address)?, address, statements: HashMap::new(), insert })
    }

    fn statement(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let mut numbered = String::new();
        for (number, piece) in sql.split('?').enumerate() {
            _ = if number == 0 { write!(numbered, "{piece}") } else { write!(numbered, "${number}{piece}") };
        }
        let statement = block_on(self.client.prepare(&numbered)).map_err(|error| self.explain(&error))?;
        self.statements.insert(sql.into(), statement.clone());
        Ok(statement)
    }

    fn run(&self, statement: &Statement, parameters: &[Parameter]) -> Result<Vec<Row>> {
        let parameters: Vec<_> = parameters.iter().map(|parameter| &**parameter).collect();
        let cells = |row: &tokio_postgres::Row| {
            let cell = |(index, column): (usize, &tokio_postgres::Column)| match *column.type_() {
                Type::INT8 => row.try_get::<_, Option<i64>>(index).map(Cell::from),
                Type::BYTEA => row.try_get::<_, Option<&[u8]>>(index).map(Cell::from),
                _ => row.try_get::<_, Option<String>>(index).map(Cell::from),
            };
            row.columns().iter().enumerate().map(cell).collect()
        };
        let rows = block_on(self.client.query(statement, &parameters));
        rows.and_then(|rows| rows.iter().map(cells).collect()).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &tokio_postgres::Error) -> Error {
        let (name, cause) = (&self.address.name, cause(error));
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
    let (config, tls) = (address.config.clone(), address.tls.clone());
    let (sender, receiver) = mpsc::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build();
    let patience = address.patience();
    let started = runtime.and_then(|runtime| {
        std::thread::Builder::new().name("callpact-postgres".into()).spawn(move || {
            runtime.block_on(async {
                // The driver's own time-out ends once the socket is open, before the server has answered.
                match tokio::time::timeout(patience, config.connect(tls)).await {
                    Ok(Ok((client, connection))) => {
                        _ = sender.send(Ok(client));
                        _ = connection.await;
                    }
                    Ok(Err(error)) => _ = sender.send(Err(cause(&error))),
                    Err(_) => _ = sender.send(Err("the server did not answer in time".into())),
                }
            });
        })
    });
    let client = started.map_err(|error| error.to_string()).and_then(|_| {
        let client: Client = receiver.recv().map_err(|error| error.to_string())??;
        block_on(client.batch_execute(DURABLE)).map(|()| client).map_err(|error| cause(&error))
    });
    client.map_err(|why| {
        ErrorKind::Connection.error(format!("cannot connect to the ledger {}: {why}", address.name))
    })
}

impl Driver for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn revive(&mut self) -> Result<()> {
        if self.client.is_closed() {
            self.client = dial(&self.address)?;
            self.statements.clear();
        }
        Ok(())
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        block_on(self.client.batch_execute(sql)).map_err(|error| self.explain(&error))
    }

    fn query(&mut self, sql: &str, parameters: &[Cell]) -> Result<Vec<Row>> {
        fn bind<'a>((cell, kind): (&'a Cell, &Type)) -> Parameter<'a> {
            match *kind {
                Type::INT8 => Box::new(cell.integer()),
                Type::BYTEA => Box::new(cell.bytes()),
                _ => Box::new(cell.text()),
            }
        }
        let statement = self.statement(sql)?;
        self.run(&statement, &parameters.iter().zip(statement.params()).map(bind).collect::<Vec<_>>())
    }

    fn insert_calls(&mut self, rows: &[&[Cell]]) -> Result<Vec<bool>> {
        let statement = self.statement(&self.insert.clone())?;
        let array = |(index, (_, kind)): (usize, &(&str, Kind))| -> Parameter {
            let cells = rows.iter().map(|row| &row[index]);
            match kind {
                Kind::Integer => Box::new(cells.map(Cell::integer).collect::<Vec<_>>()),
                Kind::Bytes => Box::new(cells.map(Cell::bytes).collect::<Vec<_>>()),
                Kind::Text => Box::new(cells.map(Cell::text).collect::<Vec<_>>()),
            }
        };
        let added = self.run(&statement, &COLUMNS.iter().enumerate().map(array).collect::<Vec<_>>())?;
        if added.len() == rows.len() {
            return Ok(vec![true; rows.len()]);
        }
        let added: HashSet<_> = added.iter().map(|row| row[0].text()).collect();
        Ok(rows.iter().map(|row| added.contains(&row[0].text())).collect())
    }

    fn erase_deleted(&mut self) -> Result<()> {
        self.script("VACUUM callpact_calls, callpact_claims")
    }
}
