//! Noticing that another program writes to a file that is about to be replaced.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A file as it was when reading it began.
pub(crate) struct WatchedFile {
    path: PathBuf,
    state: Option<(u64, SystemTime)>,
}

impl WatchedFile {
    pub(crate) fn new(path: &Path) -> Self {
        Self { path: path.into(), state: length_and_time(path) }
    }

    /// Whether replacing the file would lose what another program has written, or is about to write.
    pub(crate) fn has_other_writer(&self) -> bool {
        is_open_for_writing(&self.path) || length_and_time(&self.path) != self.state
    }
}

fn length_and_time(path: &Path) -> Option<(u64, SystemTime)> {
    let about = path.metadata().ok()?;
    Some((about.len(), about.modified().ok()?))
}

/// A logger keeps its file open, and would go on writing to the old file after it was replaced.
/// Linux refuses a read lease on a file that anyone has open for writing, which reveals such a program.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn is_open_for_writing(path: &Path) -> bool {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    let Ok(file) = std::fs::File::open(path) else { return false };
    // SAFETY: both calls take only integers, and `file` stays open until they return. Closing it ends the lease.
    let lease = unsafe {
        // A lease's holder gets a signal when a writer arrives. Unlike the usual one, this one is harmless.
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG);
        libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK)
    };
    lease == -1 && std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
}

#[cfg(not(target_os = "linux"))]
fn is_open_for_writing(_: &Path) -> bool {
    false
}
