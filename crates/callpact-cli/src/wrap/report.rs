//! What is shown of a change. It holds no server's arguments, headers or environment, as any may be a secret.

use callpact::{Value, object};

use crate::escape::one_line;
use crate::output::Output;

/// How a server is reached before and after its entry is edited.
pub(super) struct Change {
    pub(super) before: String,
    pub(super) after: String,
}

pub(super) struct ServerReport {
    pub(super) name: String,
    pub(super) project: Option<String>,
    pub(super) line: usize,
    /// The change, or why the entry is left as it is.
    pub(super) result: Result<Change, String>,
}

impl ServerReport {
    pub(super) fn print(&self, out: &mut Output) {
        let project = self.project.as_ref().map(|folder| format!(" in {folder}")).unwrap_or_default();
        let heading = format!("line {}: {}{project}", self.line, self.name);
        match &self.result {
            Ok(Change { before, after }) => {
                out.line(format_args!(
                    "{}\n  - {}\n  + {}",
                    one_line(&heading),
                    one_line(before),
                    one_line(after)
                ));
            }
            Err(reason) => out.line(one_line(&format!("{heading} is left as it is: {reason}"))),
        }
    }

    pub(super) fn to_json(&self) -> Value {
        let change = self.result.as_ref().ok();
        object! {
            "name" => self.name.as_str(),
            "project" => self.project.as_deref(),
            "line" => self.line,
            "changed" => change.is_some(),
            "before" => change.map(|change| change.before.as_str()),
            "after" => change.map(|change| change.after.as_str()),
            "reason" => self.result.as_ref().err().map(String::as_str),
        }
    }
}
