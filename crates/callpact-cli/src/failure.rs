//! How a command ends.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::place::{self, Place};

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Exit {
    /// Accepted, or nothing wrong.
    Ok,
    /// Refused, or a check failed.
    Refused,
    /// Bad usage, a bad schema, or a file that cannot be read or written.
    Usage,
    /// As the server behind the proxy exited.
    Server(u8),
}

impl Exit {
    pub(crate) fn code(self) -> u8 {
        match self {
            Self::Ok => 0,
            Self::Refused => 1,
            Self::Usage => 2,
            Self::Server(code) => code,
        }
    }

    /// `Ok` if `passed`, else `Refused`.
    pub(crate) fn from_verdict(passed: bool) -> Self {
        if passed { Self::Ok } else { Self::Refused }
    }
}

/// Why a command stops early. It is printed on standard error.
#[derive(Debug)]
pub(crate) struct Failure {
    exit: Exit,
    message: String,
    hint: Option<String>,
    place: Option<Box<Place>>,
}

impl Failure {
    /// Bad usage or a bad schema: exit status 2.
    pub(crate) fn usage(message: impl Display) -> Self {
        Self { exit: Exit::Usage, message: message.to_string(), hint: None, place: None }
    }

    /// Refused input or a failed check: exit status 1.
    pub(crate) fn refused(message: impl Display) -> Self {
        Self { exit: Exit::Refused, ..Self::usage(message) }
    }

    /// "cannot `verb` `path`": exit status 2.
    pub(crate) fn io(verb: &str, path: impl AsRef<Path>, error: &io::Error) -> Self {
        Self::usage(format_args!("cannot {verb} {}: {error}", path.as_ref().display()))
    }

    /// The same failure, with what to do about it.
    #[must_use]
    pub(crate) fn with_hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// The same failure, said of `subject`.
    #[must_use]
    pub(crate) fn about(self, subject: &str) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// The same failure, showing where in a file it is.
    #[must_use]
    pub(crate) fn at(self, place: Place) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }

    pub(crate) fn into_message(self) -> String {
        self.message
    }

    pub(crate) fn exit(&self) -> Exit {
        self.exit
    }

    pub(crate) fn message_with_hint(&self) -> String {
        self.hint.iter().fold(self.message.clone(), |message, hint| format!("{message}; {hint}"))
    }

    pub(crate) fn file_and_line(&self) -> Option<(&str, usize)> {
        self.place.as_deref().map(Place::file_and_line)
    }

    /// Prints the failure, and gives its exit status.
    pub(crate) fn report(&self) -> Exit {
        place::show(&self.message, self.hint.as_deref(), self.place.as_deref());
        self.exit
    }
}
