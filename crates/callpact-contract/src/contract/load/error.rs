//! Why a contract cannot be read.

use std::fmt;
use std::path::PathBuf;

use callpact::document::Document;
use callpact::{Path, SchemaError};

/// One mistake in a contract.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mistake {
    /// What is wrong, and where in the contract's value.
    pub error: SchemaError,
    /// Its line, from 1, if the contract was read from text.
    pub line: Option<usize>,
}

/// The mistakes in a contract. It displays as one a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContractError {
    /// The file that the contract was read from.
    pub file: Option<PathBuf>,
    /// The mistakes; there is at least one.
    pub mistakes: Vec<Mistake>,
}

impl ContractError {
    pub(super) fn new(errors: Vec<SchemaError>) -> Self {
        Self { file: None, mistakes: errors.into_iter().map(|error| Mistake { error, line: None }).collect() }
    }

    /// A file or text that holds no value.
    pub(super) fn unreadable(message: impl Into<String>, line: Option<usize>) -> Self {
        Self { file: None, mistakes: vec![Mistake { error: SchemaError::new(Path::root(), message), line }] }
    }

    pub(super) fn located(mut self, document: &Document) -> Self {
        for mistake in &mut self.mistakes {
            mistake.line = Some(document.line_of(document.locate_error(&mistake.error).start));
        }
        self.mistakes.sort_by_key(|mistake| mistake.line);
        self
    }
}

impl fmt::Display for ContractError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Mistake { error, line }) in self.mistakes.iter().enumerate() {
            f.write_str(if position > 0 { "\n" } else { "" })?;
            if let Some(file) = &self.file {
                write!(f, "{}: ", file.display())?;
            }
            if let Some(line) = line {
                write!(f, "line {line}: ")?;
            }
            write!(f, "{error}")?;
        }
        Ok(())
    }
}

impl std::error::Error for ContractError {}
