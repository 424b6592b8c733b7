//! Streams whose every chunk holds all the arguments so far, and not only the next piece.
//!
//! Nothing announces such a stream, and `{"a":` followed by `{"a":1}` may also be the start of a nested
//! object. So a call counts as cumulative only as long as each chunk starts with the one before it. Only the
//! latest is kept, with the lengths of the others. If a chunk breaks the run, the earlier ones were pieces
//! after all. Each is a prefix of the latest, so they can be joined then.

/// The lengths of a call's earlier chunks, each of which the next has repeated.
#[derive(Clone, Debug, Default)]
pub(super) struct RepeatedChunks(Vec<usize>);

impl RepeatedChunks {
    /// What `chunk` adds to the `latest` one, if it repeats that.
    pub(super) fn take<'c>(&mut self, latest: &str, chunk: &'c str) -> Option<&'c str> {
        if latest.is_empty() {
            return Some(chunk);
        }
        let added = chunk.strip_prefix(latest)?;
        // The same text twice, and no more, may be two calls that the server has run together.
        if added.is_empty() && self.0.is_empty() {
            return None;
        }
        self.0.push(latest.len());
        Some(added)
    }

    /// How many chunks have been repeated.
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// The length of the earlier chunks together.
    pub(super) fn bytes(&self) -> usize {
        self.0.iter().sum()
    }

    /// All the chunks up to the `latest`, read as pieces.
    pub(super) fn joined(&self, latest: &str) -> String {
        self.0.iter().map(|&length| &latest[..length]).chain([latest]).collect()
    }
}
