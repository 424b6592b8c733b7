//! The code blocks of the README and docs, as tests.
//!
//! This crate's doctests are the `rust` blocks. The command line's tests run the `console` blocks.

mod page;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use page::{Block, pages, pages_with};
use tempfile::TempDir;

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/doctests.rs"));

/// The repository's root.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A temporary folder that holds `examples/` and `cases/` as the repository's root does.
pub fn copy_of_examples() -> TempDir {
    let folder = TempDir::new().expect("a temporary folder");
    for name in ["examples", "cases"] {
        copy(&repository().join(name), &folder.path().join(name)).expect("a copy of the examples");
    }
    folder
}

/// The folder in which a page's commands run. A guide's is empty, since its reader has no checkout.
pub fn folder_for(page: &str) -> TempDir {
    if page.starts_with("docs/guides/") {
        TempDir::new().expect("a temporary folder")
    } else {
        copy_of_examples()
    }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let installed = name == "node_modules" || name == ".venv" || name == "target";
        if !installed {
            copy(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}
