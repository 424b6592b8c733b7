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

/// The path of `relative` in the third-party data, which is not part of the repository.
///
/// That is the folder `CALLPACT_DATA`, or else `../shared/data`. Where it is absent this says that
/// the caller is skipped, and gives `None`.
pub fn public_data(relative: &str) -> Option<PathBuf> {
    let root = std::env::var_os("CALLPACT_DATA").map_or_else(|| repository("../shared/data"), PathBuf::from);
    if !root.is_dir() {
        say_skipped(&format!("the public data ({relative}) is not present"));
        return None;
    }
    Some(root.join(relative))
}

/// Says that the running test is left out, and why.
pub fn say_skipped(reason: &str) {
    let thread = std::thread::current();
    // Not `eprintln!`, whose output the test runner hides for a passing test.
    _ = writeln!(std::io::stderr(), "skipped {}: {reason}", thread.name().unwrap_or("a test"));
}
