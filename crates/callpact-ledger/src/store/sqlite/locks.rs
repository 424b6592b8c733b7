//! File locks that nothing else in the process can release.
//!
//! SQLite takes POSIX locks, which belong to the process: closing any descriptor of a file releases them all. So
//! when the host copies the ledger, or a second copy of SQLite such as Python's looks at it, the next process takes
//! itself for the last user and removes the log that this one goes on writing to.
//!
//! Linux also has locks that belong to one open file description. They conflict with POSIX locks, even those of the
//! same process, so every other SQLite still sees them. Four of SQLite's system calls are replaced to use them:
//!
//! - `fcntl` takes that kind of lock.
//! - `fstat` gives each descriptor a device of its own. SQLite would otherwise let the connections to one file share
//!   their locks, and release through one descriptor a lock that was taken through another.
//! - `close` keeps the descriptor while anyone has a lock on the file, since closing it would release the POSIX locks
//!   of that second copy of SQLite.
//! - `open` uses such a descriptor again, so that they do not pile up.
//!
//! A Rust host may use this same copy of SQLite for its own databases. The replacements therefore act only on a
//! thread that is inside [`with_own_locks`], and otherwise pass the call on unchanged.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fs::{self, File};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, Once};

use rusqlite::ffi;

use crate::store::lock;

/// With these locks a connection may keep its lock between transactions, as a write-ahead log needs.
pub(super) const JOURNAL_MODE: &str = "WAL";

thread_local! {
    static IN_LEDGER: Cell<bool> = const { Cell::new(false) };
}

/// The descriptors that SQLite has closed and that are still open. None holds a lock.
static KEPT: Mutex<Vec<File>> = Mutex::new(Vec::new());

/// Runs `work`, in which SQLite takes locks of the open file description. Every use of a ledger's connection, from
/// opening it to dropping it, must be inside this.
pub(super) fn with_own_locks<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IN_LEDGER.set(self.0);
        }
    }
    static REPLACED: Once = Once::new();
    REPLACED.call_once(replace_system_calls);
    let _restore = Restore(IN_LEDGER.replace(true));
    work()
}

/// Closes the kept descriptors in a forked child, which would otherwise share the locks that its parent takes next.
pub(super) fn close_inherited() {
    lock(&KEPT).clear();
}

fn replace_system_calls() {
    let replacements = [
        (c"fcntl", fcntl as *const ()),
        (c"fstat", fstat as *const ()),
        (c"close", close as *const ()),
        (c"open", open as *const ()),
    ];
    for (name, function) in replacements {
        // SAFETY: the built-in "unix" VFS is static. It casts each pointer back to the type of the call that is
        // named, which is the type that each replacement has.
        let outcome = unsafe {
            let vfs = ffi::sqlite3_vfs_find(c"unix".as_ptr());
            let set = vfs.as_ref().and_then(|vfs| vfs.xSetSystemCall);
            let function = std::mem::transmute::<*const (), ffi::sqlite3_syscall_ptr>(function);
            set.map(|set| set(vfs, name.as_ptr(), function))
        };
        assert_eq!(outcome, Some(ffi::SQLITE_OK), "the bundled SQLite lets {name:?} be replaced");
    }
}

/// SQLite calls this as a variadic function. On the processors that this file is built for, the third argument
/// arrives in the same register either way.
unsafe extern "C" fn fcntl(descriptor: c_int, command: c_int, argument: *mut libc::flock) -> c_int {
    let own = match command {
        libc::F_SETLK if IN_LEDGER.get() => libc::F_OFD_SETLK,
        libc::F_SETLKW if IN_LEDGER.get() => libc::F_OFD_SETLKW,
        libc::F_GETLK if IN_LEDGER.get() => libc::F_OFD_GETLK,
        // SAFETY: this is the call that SQLite meant to make.
        _ => return unsafe { libc::fcntl(descriptor, command, argument) },
    };
    // SAFETY: with these commands SQLite passes its own `flock`. The kernel wants a process id of 0 there.
    unsafe {
        (&raw mut (*argument).l_pid).write(0);
        libc::fcntl(descriptor, own, argument)
    }
}

unsafe extern "C" fn fstat(descriptor: c_int, about: *mut libc::stat) -> c_int {
    // SAFETY: SQLite passes its own `stat`, which a successful call has filled.
    unsafe {
        let outcome = libc::fstat(descriptor, about);
        if outcome == 0 && IN_LEDGER.get() {
            (*about).st_dev = u64::MAX - u64::from(descriptor.unsigned_abs());
        }
        outcome
    }
}

unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    // SQLite closes a standard stream's descriptor in order to get a higher one, and must not be given it again.
    if !IN_LEDGER.get() || descriptor <= libc::STDERR_FILENO {
        // SAFETY: this is the call that SQLite meant to make.
        return unsafe { libc::close(descriptor) };
    }
    // SAFETY: SQLite owns the descriptor, and gives it up here.
    let file = unsafe { File::from_raw_fd(descriptor) };
    let unlocked = on_whole_file(&file, libc::F_OFD_SETLK, libc::F_UNLCK).is_some();
    let mut kept = lock(&KEPT);
    if unlocked {
        kept.push(file);
    }
    kept.retain(|file| {
        on_whole_file(file, libc::F_OFD_GETLK, libc::F_WRLCK).is_some_and(|it| it != libc::F_UNLCK)
    });
    0
}

unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    if IN_LEDGER.get() && flags & (libc::O_EXCL | libc::O_TRUNC) == 0 {
        // SAFETY: SQLite passes a string that ends in a NUL.
        let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
        if let Some(file) = take_kept(path, flags & libc::O_ACCMODE) {
            return file.into_raw_fd();
        }
    }
    // SAFETY: this is the call that SQLite meant to make.
    unsafe { libc::open(path, flags, mode) }
}

fn take_kept(path: &OsStr, access: c_int) -> Option<File> {
    let wanted = fs::metadata(path).ok()?;
    let mut kept = lock(&KEPT);
    let position = kept.iter().position(|file| {
        // SAFETY: the descriptor is open, and this command takes no argument.
        let flags = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) };
        flags & libc::O_ACCMODE == access
            && file.metadata().is_ok_and(|about| (about.dev(), about.ino()) == (wanted.dev(), wanted.ino()))
    })?;
    Some(kept.swap_remove(position))
}

/// Runs a lock command over all of `file`, and gives the kind of lock that the kernel answered with.
fn on_whole_file(file: &File, command: c_int, kind: c_int) -> Option<c_int> {
    let mut range =
        libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 };
    // SAFETY: the descriptor is open, and the lock commands take a pointer to a `flock`.
    let outcome = unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut range) };
    (outcome == 0).then_some(range.l_type.into())
}
