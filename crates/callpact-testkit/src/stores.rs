//! Empty places for a ledger, in SQLite and in PostgreSQL.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::say_skipped;

/// An empty place for a ledger, which is removed when this is dropped.
pub struct Place {
    /// What `--ledger` takes.
    pub location: String,
    /// The name of its PostgreSQL schema, and of the connections to it.
    pub name: String,
    /// The server's URL, for a place in PostgreSQL.
    server: Option<String>,
    /// Whether it is a database of its own, reached through PgBouncer.
    pooled: bool,
    folder: PathBuf,
}

/// Runs `test` on an empty place in SQLite, and then on one in PostgreSQL if there is a server.
pub fn on_both_stores(test: impl Fn(&Place)) {
    test(&Place::sqlite());
    if let Some(place) = Place::postgres() {
        test(&place);
    }
}

/// The same, and then on a place behind PgBouncer if there is one.
pub fn on_both_stores_and_pooled(test: impl Fn(&Place)) {
    on_both_stores(&test);
    if let Some(place) = Place::pooled() {
        test(&place);
    }
}

impl Place {
    /// A file that is not there yet, in a folder of its own.
    pub fn sqlite() -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("callpact_test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let folder = std::env::temp_dir().join(&name);
        _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).expect("a temporary folder");
        Self {
            location: folder.join("ledger.db").display().to_string(),
            name,
            server: None,
            pooled: false,
            folder,
        }
    }

    /// A new schema on the server at `CALLPACT_TEST_POSTGRES`. Without one, this says that PostgreSQL is left out.
    pub fn postgres() -> Option<Self> {
        let Ok(server) = std::env::var("CALLPACT_TEST_POSTGRES") else {
            say_skipped("PostgreSQL was left out; `.ci/postgres cargo test` includes it");
            return None;
        };
        let mut place = Self::sqlite();
        let (name, joint) = (&place.name, if server.contains('?') { '&' } else { '?' });
        place.location = format!("{server}{joint}application_name={name}&options=-csearch_path%3D{name}");
        place.server = Some(server);
        place.psql(&format!("CREATE SCHEMA {name}"));
        Some(place)
    }

    /// A new database behind the PgBouncer at `CALLPACT_TEST_PGBOUNCER`, which passes no search path on.
    pub fn pooled() -> Option<Self> {
        let (Ok(server), Ok(pooler)) =
            (std::env::var("CALLPACT_TEST_POSTGRES"), std::env::var("CALLPACT_TEST_PGBOUNCER"))
        else {
            say_skipped("PgBouncer was left out; `.ci/postgres cargo test` includes it");
            return None;
        };
        let mut place = Self::sqlite();
        let name = place.name.clone();
        place.server = Some(server.clone());
        place.psql(&format!("CREATE DATABASE {name}"));
        let in_database = |url: &str| url.replace("/postgres?", &format!("/{name}?"));
        (place.location, place.server, place.pooled) =
            (in_database(&pooler), Some(in_database(&server)), true);
        place.psql(&format!("CREATE SCHEMA {name}; ALTER DATABASE {name} SET search_path = {name}"));
        Some(place)
    }

    /// Whether it is in PostgreSQL.
    pub fn is_postgres(&self) -> bool {
        self.server.is_some()
    }

    /// Runs SQL in a PostgreSQL place, and gives what `psql` prints.
    pub fn psql(&self, sql: &str) -> String {
        let mut psql = Command::new("psql");
        psql.args([self.server.as_deref().expect("a place in PostgreSQL"), "-XAtqc", sql]);
        let output = psql.env("PGOPTIONS", format!("-csearch_path={}", self.name)).output().expect("psql");
        assert!(output.status.success(), "{sql}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    /// Every byte of the ledger's files: SQLite's database and log, or PostgreSQL's tables and indexes.
    pub fn bytes(&self) -> Vec<u8> {
        if !self.is_postgres() {
            // In another process, since closing a file here would release this one's locks on it.
            let files =
                fs::read_dir(&self.folder).expect("its folder").map(|file| file.expect("a file").path());
            return Command::new("cat").args(files).output().expect("cat").stdout;
        }
        self.psql("CHECKPOINT");
        let hex = self.psql(
            "WITH own AS (SELECT oid, reltoastrelid FROM pg_class WHERE relnamespace = current_schema()::regnamespace) \
             SELECT encode(pg_read_binary_file(pg_relation_filepath(oid)), 'hex') FROM pg_class \
             WHERE oid IN (SELECT oid FROM own UNION SELECT reltoastrelid FROM own)",
        );
        let digits: Vec<_> = hex.chars().filter_map(|digit| digit.to_digit(16)).collect();
        digits.chunks(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.folder);
        if std::thread::panicking() {
            return;
        }
        if self.pooled {
            self.server = std::env::var("CALLPACT_TEST_POSTGRES").ok();
            self.psql(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
        } else if self.is_postgres() {
            self.psql(&format!("DROP SCHEMA {} CASCADE", self.name));
        }
    }
}
