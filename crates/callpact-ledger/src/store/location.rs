//! Where a ledger is.

use std::path::{Path, PathBuf};

#[cfg(feature = "postgres")]
use super::postgres::{Address, Postgres};
use super::sqlite::Sqlite;
use super::{Absent, Driver};
use crate::{ErrorKind, Result};

pub(super) enum Location {
    /// The path is absolute, so that it means the same after the process has changed its directory.
    File(PathBuf),
    Memory,
    #[cfg(feature = "postgres")]
    Postgres(Address),
}

impl Location {
    /// Reads what a user gave. The name that comes with it has no user or password, and is for messages.
    pub(super) fn parse(place: &Path) -> Result<(Self, String)> {
        let text = place.to_string_lossy();
        // As a file's name, a mistyped address would be shown with its password.
        let is_address = ["postgres:", "postgresql:", "file:"].iter().any(|scheme| text.starts_with(scheme))
            || text.contains("password=");
        match text.trim().split_once("://") {
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => {
                let address = Address::parse(text.trim())?;
                let name = address.name.clone();
                Ok((Self::Postgres(address), name))
            }
            #[cfg(not(feature = "postgres"))]
            Some(("postgres" | "postgresql", _)) => Err(ErrorKind::Invalid
                .error("this build has no PostgreSQL: it needs the cargo feature `postgres`")),
            None if text == ":memory:" => Ok((Self::Memory, text.into())),
            None if !is_address && !text.is_empty() => match std::path::absolute(place) {
                Ok(path) => Ok((Self::File(path), text.into())),
                Err(error) => Err(ErrorKind::Store.error(format!("cannot open the ledger {text}: {error}"))),
            },
            _ => Err(ErrorKind::Invalid.error("a ledger is a file's path, a postgres:// URL or :memory:")),
        }
    }

    pub(super) fn connect(&self, name: &str, absent: Absent) -> Result<Box<dyn Driver>> {
        Ok(match self {
            Self::File(path) => Box::new(Sqlite::open(path, name, absent)?),
            Self::Memory => Box::new(Sqlite::in_memory(name)),
            #[cfg(feature = "postgres")]
            Self::Postgres(address) => Box::new(Postgres::connect(address)?),
        })
    }
}
