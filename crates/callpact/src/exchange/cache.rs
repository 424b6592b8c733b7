//! The tools that were prepared last, for the whole process.
//!
//! Importing and encoding 50 tools takes a hundred times as long as the rest of a request, and an agent sends
//! the same tools every time. An entry is found by comparing bytes, with no hash: lists of different lengths
//! differ at once, and comparing equal ones is faster than hashing them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::options::Settings;
use super::prepared::{Prepared, Source};

/// The most entries that are kept.
const ENTRIES: usize = 256;
/// The most bytes of schemas that they may have been prepared from. The latest entry is kept in any case.
const BYTES: usize = 4 << 20;

struct Entry {
    /// The settings hold their schemas and contracts, so no other can come to have those addresses.
    settings: Arc<Settings>,
    source: Source<'static>,
    prepared: Arc<Prepared>,
}

/// The entry that was used last is the last.
static CACHE: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

fn entries() -> MutexGuard<'static, Vec<Entry>> {
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The length of the list of tools that `rest` starts with, if it has been seen. No JSON array is the start
/// of another, so the request's reader can step over it unread.
pub(super) fn known_length(key: &str, rest: &[u8]) -> Option<usize> {
    if key != "tools" || !rest.starts_with(b"[") {
        return None;
    }
    let entries = entries();
    let mut lists = entries.iter().rev().map(|entry| &entry.source.tools);
    lists.find(|tools| !tools.is_empty() && rest.starts_with(tools)).map(|tools| tools.len())
}

pub(super) fn find(settings: &Arc<Settings>, source: &Source) -> Option<Arc<Prepared>> {
    let mut entries = entries();
    let has_same_settings =
        |entry: &Entry| Arc::ptr_eq(&entry.settings, settings) || entry.settings == *settings;
    let position = entries.iter().rposition(|entry| entry.source == *source && has_same_settings(entry))?;
    entries[position..].rotate_left(1);
    entries.last().map(|entry| entry.prepared.clone())
}

pub(super) fn keep(settings: &Arc<Settings>, source: Source, prepared: &Arc<Prepared>) {
    let entry = Entry { settings: settings.clone(), source: source.into_owned(), prepared: prepared.clone() };
    let mut entries = entries();
    entries.push(entry);
    let mut bytes = 0;
    let fits = |entry: &&Entry| {
        bytes += entry.source.bytes();
        bytes <= BYTES
    };
    let kept = entries.iter().rev().take(ENTRIES).take_while(fits).count().max(1);
    let oldest = ..entries.len() - kept;
    let evicted: Vec<_> = entries.drain(oldest).collect();
    // Dropping a host's schema may run the host's code, which must not happen under the lock.
    drop(entries);
    drop(evicted);
}
