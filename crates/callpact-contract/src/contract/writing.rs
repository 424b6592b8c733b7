//! The version that the model is asked for, which may change while a process runs.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Contract, write_variable};

/// How often [`Contract::follow`] looks at the file.
pub const FOLLOW_INTERVAL: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Writing {
    current: AtomicU32,
    /// Every version that has been current, the first one first.
    written: Mutex<Vec<u32>>,
    seen: Mutex<Seen>,
}

/// The file as it was when it was last looked at.
#[derive(Debug)]
struct Seen {
    /// Its bytes, or why it could not be read.
    content: Option<Result<Vec<u8>, String>>,
    /// The version that it said to write. Only a change of this overrides [`Contract::set_write`].
    write: u32,
}

impl Writing {
    pub(super) fn new(version: u32) -> Self {
        let seen = Seen { content: None, write: version };
        Self { current: version.into(), written: vec![version].into(), seen: seen.into() }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A version that a contract does not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the contract has no version {0}")]
pub struct UnknownVersion(pub u32);

/// What came of an edit of a contract's file. It displays as a line for a log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileEdit {
    /// The contract's name.
    pub contract: String,
    /// The version that is written from now on.
    pub write: u32,
    /// Whether that is another than before.
    pub has_switched: bool,
    /// Why the edit, or a part of it, has not taken effect.
    pub problem: Option<String>,
}

impl std::fmt::Display for FileEdit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let when = if self.has_switched { "now" } else { "still" };
        write!(f, "{}: {when} asking for version {}", self.contract, self.write)?;
        self.problem.as_ref().map_or(Ok(()), |problem| write!(f, "; {problem}"))
    }
}

impl Contract {
    /// The version that the model is asked for: what [`write_variable`] held when the contract was read, or else
    /// its `write`, or else the newest. [`set_write`](Self::set_write) and [`refresh`](Self::refresh) change it.
    pub fn write(&self) -> u32 {
        self.0.writing.current.load(Ordering::Acquire)
    }

    /// Every version that it has written since it was read. A call may have been asked for in any of them.
    pub fn written(&self) -> Vec<u32> {
        lock(&self.0.writing.written).clone()
    }

    /// Asks for `version` from now on, in this contract and all its clones.
    ///
    /// An exchange takes that up with its next request, and reads each reply in the version that its request asked
    /// for. A guard keeps the version that it was made with, since its tools may have been sent already.
    pub fn set_write(&self, version: u32) -> Result<(), UnknownVersion> {
        self.version(version).ok_or(UnknownVersion(version))?;
        let mut written = lock(&self.0.writing.written);
        if !written.contains(&version) {
            written.push(version);
        }
        self.0.writing.current.store(version, Ordering::Release);
        Ok(())
    }

    /// Looks at the contract's file, and takes up a change of `write`. Nothing else that is edited takes effect.
    ///
    /// It reports each edit once, unless that changes only comments or layout. A file that is broken or gone
    /// leaves the contract as it is. For a contract that has no file it does nothing.
    pub fn refresh(&self) -> Option<FileEdit> {
        // Held to the end, so that an older content cannot be taken up after a newer one.
        let mut seen = lock(&self.0.writing.seen);
        let content = self.0.source.content()?;
        if seen.content.as_ref() == Some(&content) {
            return None;
        }
        let difference = content.clone().and_then(|bytes| self.0.source.difference_in(&bytes));
        seen.content = Some(content);
        let before = self.write();
        let problem = match difference {
            Err(why) => Some(why),
            Ok(difference) if self.0.source.overrides_write(self.name()) => {
                (!difference.is_empty).then(|| format!("{} overrides the file", write_variable(self.name())))
            }
            Ok(difference) => {
                let stated = difference.write.unwrap_or(self.newest());
                if stated != seen.write && self.set_write(stated).is_ok() {
                    seen.write = stated;
                }
                difference.has_others.then(|| "the file's other changes take effect on a restart".into())
            }
        };
        let (write, contract) = (self.write(), self.name().to_owned());
        (write != before || problem.is_some()).then_some(FileEdit {
            contract,
            write,
            has_switched: write != before,
            problem,
        })
    }

    /// Calls [`refresh`](Self::refresh) every second on a thread of its own, until the contract's last clone is
    /// dropped. `report` hears of each edit.
    #[cfg(feature = "system")]
    pub fn follow(&self, report: impl Fn(FileEdit) + Send + 'static) -> std::io::Result<()> {
        let weak = std::sync::Arc::downgrade(&self.0);
        let watch = move || {
            while let Some(contract) = weak.upgrade().map(Self) {
                if let Some(edit) = contract.refresh() {
                    report(edit);
                }
                drop(contract);
                std::thread::sleep(FOLLOW_INTERVAL);
            }
        };
        std::thread::Builder::new().name("callpact-follow".into()).spawn(watch).map(drop)
    }
}
