//! The seam between the ledger's SQL and a database.

use crate::Result;

/// A parameter, or one column of a row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Cell {
    #[default]
    Null,
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

pub(crate) type Row = Vec<Cell>;

/// The few words in which the databases' SQL differs.
pub(crate) struct Dialect {
    /// The definition of a key that counts up.
    pub(crate) serial: &'static str,
    /// The type of text that is compared byte by byte.
    pub(crate) bytewise: &'static str,
    /// The type of bytes that are not text.
    pub(crate) bytes: &'static str,
    /// Starts a transaction that will write.
    pub(crate) begin: &'static str,
    /// Keeps others from creating or upgrading the tables until the transaction ends.
    pub(crate) lock_format: &'static str,
    /// Ends a `SELECT` whose rows the transaction will change.
    pub(crate) for_update: &'static str,
    /// Lists the tables that must be a ledger's, if there are any.
    pub(crate) tables: &'static str,
    /// Makes the table of counts of format 3, and the triggers that keep it.
    pub(crate) counts: &'static str,
}

/// One connection. Parameters are written `?`.
pub(crate) trait Driver: Send {
    fn dialect(&self) -> &'static Dialect;

    /// Whether the connection still leads to the ledger. It is never asked inside a transaction.
    fn is_usable(&self) -> bool;

    /// Sets the database up for durable commits. It is called before the first write, on a ledger or an empty database.
    fn prepare_to_write(&mut self) -> Result<()> {
        Ok(())
    }

    /// Runs statements that take no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// Runs one statement, and gives its rows.
    fn query(&mut self, sql: &str, parameters: &[Cell]) -> Result<Vec<Row>>;

    /// Adds rows of [`COLUMNS`](super::row::COLUMNS) with distinct request ids, numbered in their
    /// order, and says of each whether its id was free. A row that goes on with
    /// [`COUNTED_BY`](super::row::COUNTED_BY) is counted.
    fn insert_calls(&mut self, rows: &[&[Cell]]) -> Result<Vec<bool>>;

    /// Clears deleted rows out of the database's files.
    fn erase_deleted(&mut self) -> Result<()>;
}

impl Cell {
    pub(crate) fn integer(&self) -> Option<i64> {
        if let Self::Integer(integer) = self { Some(*integer) } else { None }
    }

    pub(crate) fn count(&self) -> u64 {
        self.integer().map_or(0, i64::unsigned_abs)
    }

    pub(crate) fn version(&self) -> Option<u32> {
        self.integer()?.try_into().ok()
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub(crate) fn into_bytes(self) -> Option<Vec<u8>> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub(crate) fn into_text(self) -> Option<String> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

/// About how many bytes a row holds.
pub(crate) fn weight(row: &[Cell]) -> usize {
    row.iter().map(|cell| cell.text().map(str::as_bytes).or(cell.bytes()).map_or(8, <[u8]>::len)).sum()
}

impl From<i64> for Cell {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<u32> for Cell {
    fn from(integer: u32) -> Self {
        Self::Integer(integer.into())
    }
}

impl From<crate::Time> for Cell {
    fn from(time: crate::Time) -> Self {
        Self::Integer(time.unix_millis())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&[u8]> for Cell {
    fn from(bytes: &[u8]) -> Self {
        Self::Bytes(bytes.into())
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(cell: Option<T>) -> Self {
        cell.map_or(Self::Null, Into::into)
    }
}
