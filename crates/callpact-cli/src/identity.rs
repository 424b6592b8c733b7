//! Telling when two names, or a name and a standard stream, stand for one file.

use std::fs::{File, Metadata};
use std::path::Path;

/// Whether two paths lead to one regular file, which need not exist yet.
pub(crate) fn same_file(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| match path.canonicalize() {
        Ok(real) => real.is_file().then_some(real),
        Err(_) => {
            Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?))
        }
    };
    resolved(a).is_some_and(|a| Some(a) == resolved(b))
}

/// Standard output or standard error, if it goes to this regular file.
#[cfg(unix)]
pub(crate) fn stream_into(file: &Metadata) -> Option<File> {
    use std::os::fd::AsFd;
    use std::os::unix::fs::MetadataExt;

    let is_same = |other: Metadata| file.is_file() && (other.dev(), other.ino()) == (file.dev(), file.ino());
    let (stdout, stderr) = (std::io::stdout(), std::io::stderr());
    let copies = [stdout.as_fd(), stderr.as_fd()].map(|stream| stream.try_clone_to_owned());
    copies.into_iter().flatten().map(File::from).find(|stream| stream.metadata().is_ok_and(is_same))
}

#[cfg(not(unix))]
pub(crate) fn stream_into(_: &Metadata) -> Option<File> {
    None
}
