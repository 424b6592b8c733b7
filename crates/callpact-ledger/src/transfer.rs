//! Moving calls from a ledger that stood in for another to that other one.

use crate::catalog::with_stored_paths;
use crate::store::row;
use crate::{Ledger, Result};

/// Few, since one call may take many megabytes.
const MOVED_AT_ONCE: usize = 32;

impl Ledger {
    /// Moves every call to `other` with the schemas that it needs, and gives how many. Claims are not moved.
    ///
    /// A call is deleted here only once it is on disk there, so after a failure this can be run again. One whose id
    /// `other` has already is taken to be that call. The hash of a call stays keyed for this ledger.
    #[doc(hidden)]
    pub fn move_calls_to(&self, other: &Self) -> Result<usize> {
        const SCHEMA_COLUMNS: &str = "name, edition, json_schema, sensitive, host_checks";
        let first =
            format!("SELECT {} FROM callpact_calls ORDER BY seq LIMIT {MOVED_AT_ONCE}", row::column_list());
        let add_schema = format!(
            "INSERT INTO callpact_schemas ({SCHEMA_COLUMNS}) VALUES (?, ?, ?, ?, ?) \
             ON CONFLICT (name, edition) DO UPDATE SET sensitive = excluded.sensitive"
        );
        let mut moved = 0;
        loop {
            let calls = self.store.query(&first, &[])?;
            if calls.is_empty() {
                break;
            }
            let schemas = self.store.query(
                &format!("SELECT {SCHEMA_COLUMNS} FROM callpact_schemas ORDER BY name, edition"),
                &[],
            )?;
            other.store.write(|driver| {
                for schema in &schemas {
                    let schema = with_stored_paths(driver, schema)?;
                    driver.query(&add_schema, &schema)?;
                }
                driver.insert_calls(&calls.iter().map(Vec::as_slice).collect::<Vec<_>>())
            })?;
            self.store.write(|driver| {
                for call in &calls {
                    driver.query("DELETE FROM callpact_calls WHERE request_id = ?", &call[..1])?;
                }
                Ok(())
            })?;
            moved += calls.len();
        }
        if moved > 0 {
            self.store.with(|driver| driver.erase_deleted())?;
        }
        Ok(moved)
    }

    /// The file that keeps calls while the ledger at `location` cannot take them, if the user has a folder for it.
    ///
    /// Its name depends on all that decides which ledger `location` is, so that no call is moved to another.
    pub(crate) fn spill_location(location: &std::path::Path) -> Option<std::path::PathBuf> {
        use sha2::{Digest, Sha256};

        let folder = crate::outside_key::state_folder()?;
        let mut hash = Sha256::new();
        if location.to_string_lossy().contains("://") {
            hash.update(location.as_os_str().as_encoded_bytes());
            for variable in ["PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGOPTIONS"] {
                hash.update([0]);
                hash.update(std::env::var_os(variable).unwrap_or_default().as_encoded_bytes());
            }
        } else {
            hash.update(std::path::absolute(location).ok()?.as_os_str().as_encoded_bytes());
        }
        Some(folder.join(format!("waiting-{}.db", crate::store::hex(&hash.finalize()[..8]))))
    }
}
