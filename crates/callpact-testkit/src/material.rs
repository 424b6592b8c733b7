//! Finding the case files and the public data.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The path of `relative` in the repository.
pub fn repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative)
}

/// The text of a file that must exist.
pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The lines of the file `name` under `cases/`.
pub fn case_lines(name: &str) -> Vec<String> {
    read(repository("cases").join(name)).lines().map(String::from).collect()
}

/// The path in an environment variable. A test that calls this is marked `#[needs(VARIABLE)]`.
pub fn named_by(variable: &str) -> PathBuf {
    let path = PathBuf::from(std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")));
    assert!(path.exists(), "{variable} names {}, which does not exist", path.display());
    path
}

/// The path of `relative` in the third-party data, which is not part of the repository.
/// A test that calls this is marked `#[needs(CALLPACT_DATA)]`.
pub fn public_data(relative: &str) -> PathBuf {
    named_by("CALLPACT_DATA").join(relative)
}

/// Whether a benchmark can use the third-party data. If it cannot, this says so.
pub fn has_public_data() -> bool {
    let is_named = std::env::var_os("CALLPACT_DATA").is_some();
    if !is_named {
        say_skipped("the public data is left out, as CALLPACT_DATA is not set");
    }
    is_named
}

/// Says that a part of the running test or benchmark is left out, and why.
pub fn say_skipped(reason: &str) {
    let thread = std::thread::current();
    // Not `eprintln!`, whose output the test runner hides for a passing test.
    _ = writeln!(std::io::stderr(), "skipped {}: {reason}", thread.name().unwrap_or("a test"));
}
