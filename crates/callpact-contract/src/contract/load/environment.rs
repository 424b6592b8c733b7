//! Where a contract's files and variables come from.

use std::io;
use std::path::{Path, PathBuf};

/// The files and environment variables that reading a contract may need.
///
/// Nothing else in this crate touches either. A program without a file system, or one that keeps its
/// contracts elsewhere, gives its own to [`Loader::within`](super::Loader::within).
pub trait Environment: Send + Sync {
    /// The content of the contract file that the caller has named.
    fn contract_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.schema_file(path)
    }

    /// The content of a schema file that a contract or a schema names.
    fn schema_file(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// A path that will still name the file at `path` once the working folder has changed.
    fn lasting_path(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    /// The value of a variable such as `CALLPACT_WRITE_SUPPORT_TICKET`, if it is set.
    fn variable(&self, name: &str) -> Option<String>;
}
