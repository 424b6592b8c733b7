//! Regular expressions.

use std::sync::Arc;

/// An ECMAScript regular expression, which may match anywhere in a string.
#[derive(Clone, Debug)]
pub struct Pattern(Arc<fancy_regex::Regex>);

/// Why text is not a pattern.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct PatternError(String);

/// A pattern that needs backtracking used up its steps without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OverBudget;

impl Pattern {
    /// Reads a pattern.
    pub fn new(source: &str) -> Result<Self, PatternError> {
        fancy_regex::Regex::new(source)
            .map(|regex| Self(Arc::new(regex)))
            .map_err(|e| PatternError(e.to_string()))
    }

    /// The pattern as it was written.
    pub fn source(&self) -> &str {
        self.0.as_str()
    }

    /// Whether it matches anywhere in `text`.
    pub fn is_match(&self, text: &str) -> Result<bool, OverBudget> {
        self.0.is_match(text).map_err(|_| OverBudget)
    }
}
