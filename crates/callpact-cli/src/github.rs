//! Annotations for GitHub Actions, which are workflow commands on standard output.
//!
//! The runner also finds commands in the middle of other lines. So in this form, a user's text is only ever printed
//! inside a command.

use std::fmt;
use std::path::Path;

use crate::escape::printable;
use crate::failure::{Exit, Failure};
use crate::output::Output;

#[derive(Clone, Copy)]
pub(crate) enum Severity {
    Error,
    Warning,
    Notice,
}

pub(crate) struct Annotation<'a> {
    pub(crate) severity: Severity,
    pub(crate) file: Option<&'a Path>,
    pub(crate) line: Option<usize>,
    pub(crate) title: &'a str,
    pub(crate) message: &'a str,
}

impl fmt::Display for Annotation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.severity {
            Severity::Error => "::error ",
            Severity::Warning => "::warning ",
            Severity::Notice => "::notice ",
        })?;
        if let Some(file) = self.file.filter(|file| file.is_file()) {
            write!(f, "file={},", escaped_property(&in_repository(file)))?;
            if let Some(line) = self.line {
                write!(f, "line={line},")?;
            }
        }
        write!(f, "title={}::{}", escaped_property(self.title), escaped_message(self.message))
    }
}

fn escaped_message(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}

fn escaped_property(text: &str) -> String {
    escaped_message(text).replace(':', "%3A").replace(',', "%2C")
}

/// GitHub finds a file only by its path from the top of the repository.
fn in_repository(file: &Path) -> String {
    let real = file.canonicalize().unwrap_or_else(|_| file.into());
    let top = real.ancestors().find(|folder| folder.join(".git").exists());
    let path = top.and_then(|top| real.strip_prefix(top).ok()).unwrap_or(file);
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Prints `failure` as an annotation, and gives its exit status.
pub(crate) fn report(failure: &Failure, out: &mut Output) -> Exit {
    let (file, line) = failure.file_and_line().unzip();
    let message = &failure.message_with_hint();
    out.line(Annotation {
        severity: Severity::Error,
        file: file.map(Path::new),
        line,
        title: "callpact",
        message,
    });
    failure.exit()
}
