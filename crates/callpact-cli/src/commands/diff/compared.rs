//! One comparison, and its report in each form.

use std::path::Path;

use callpact::document::Tool;
use callpact::{Value, object};
use callpact_analysis::diff::{Change, Diff, ToolsDiff, Verdict};

use super::locate::line_of;
use crate::github::{Annotation, Severity};
use crate::load::Source;
use crate::output::Output;
use crate::report_format::Format;

pub(crate) enum Compared {
    /// The diff, and where the new schema stands in its file.
    Schemas(Diff, callpact::Path),
    /// The diff, and the tools of the new file.
    Tools(ToolsDiff, Vec<Tool>),
    /// The file is new since the revision of this name.
    New(String),
}

impl Compared {
    pub(crate) fn is_breaking(&self) -> bool {
        match self {
            Self::Schemas(diff, _) => diff.is_breaking(),
            Self::Tools(diff, _) => diff.is_breaking(),
            Self::New(_) => false,
        }
    }

    pub(super) fn changes(&self) -> Vec<&Change> {
        match self {
            Self::Schemas(diff, _) => diff.changes.iter().collect(),
            Self::Tools(diff, _) => diff.changes().collect(),
            Self::New(_) => Vec::new(),
        }
    }

    pub(super) fn set_unmatched(&mut self, ids: Vec<String>) {
        match self {
            Self::Schemas(diff, _) => diff.unmatched = ids,
            Self::Tools(diff, _) => diff.unmatched = ids,
            Self::New(_) => {}
        }
    }

    pub(super) fn to_json(&self) -> Value {
        match self {
            Self::Schemas(diff, _) => diff.to_json(),
            Self::Tools(diff, _) => diff.to_json(),
            Self::New(_) => object! {
                "backward" => Verdict::Yes.to_json(),
                "forward" => Verdict::Unknown { reason: "the file is new".into() }.to_json(),
                "changes" => Vec::<Value>::new(),
                "breaking" => false,
                "new" => true,
            },
        }
    }

    /// Prints the report. `source` is the new side, in which annotations have their lines.
    pub(crate) fn print(&self, format: Format, source: &Source, out: &mut Output) {
        match (format, self) {
            (Format::Json, _) => out.json(&self.to_json()),
            (Format::Github, _) => self.annotate(source, out),
            (Format::Text, Self::Schemas(diff, _)) => out.line(diff),
            (Format::Text, Self::Tools(diff, _)) => out.line(diff),
            (Format::Text, Self::New(revision)) => {
                out.line(format_args!("result:   new since {revision}, so nothing can break"))
            }
            (Format::Markdown, Self::Schemas(diff, _)) => out.line(diff.to_markdown()),
            (Format::Markdown, Self::Tools(diff, _)) => out.line(diff.to_markdown()),
            (Format::Markdown, Self::New(_)) => out.line("### New file"),
        }
    }

    /// GitHub shows only ten annotations of a kind, so a safe change gets none.
    fn annotate(&self, source: &Source, out: &mut Output) {
        let (file, mut has_error) = (Some(Path::new(&source.name)), false);
        let mut annotate = |change: &Change, place: String, start: &callpact::Path| {
            let (severity, level) = match change {
                _ if change.fails() => (Severity::Error, "Breaking change"),
                _ if change.breaking => (Severity::Notice, "Accepted change"),
                _ if change.needs_review() => (Severity::Warning, "Change to review"),
                _ => return,
            };
            has_error |= change.fails();
            let mut message =
                [place.as_str(), if place.is_empty() { "" } else { ": " }, &change.message].concat();
            if change.fails() {
                message += &format!("\nIf this is meant, accept the id {}.", change.id);
            }
            let line = Some(line_of(&source.document, start, &change.path));
            out.line(Annotation { severity, file, line, title: level, message: &message });
        };
        let backward = match self {
            Self::Schemas(diff, start) => {
                for change in &diff.changes {
                    annotate(change, change.place_in(""), start);
                }
                diff.backward.clone()
            }
            Self::Tools(diff, listed) => {
                for tool in &diff.tools {
                    let now = listed.iter().find(|it| it.names().any(|name| name == tool.name));
                    for (part, change) in tool.all_changes() {
                        let start = now.map(|it| start_of(it, part)).unwrap_or_default();
                        let place = if part == "tool" {
                            String::new()
                        } else {
                            format!(": {}", change.place_in(part))
                        };
                        annotate(change, format!("{}{place}", tool.name), &start);
                    }
                }
                diff.backward()
            }
            Self::New(_) => return,
        };
        if let (true, false, Verdict::Unknown { reason }) = (self.is_breaking(), has_error, &backward) {
            let title = "Not proved compatible";
            out.line(Annotation { severity: Severity::Error, file, line: Some(1), title, message: reason });
        }
    }
}

/// Where a `part` of `tool` stands in its file.
fn start_of(tool: &Tool, part: &str) -> callpact::Path {
    let mut entry = tool.output_path.clone();
    if tool.output_schema.is_some() {
        entry.pop();
    }
    match part {
        "input" => tool.input_path.clone(),
        "output" => tool.output_path.clone(),
        _ => entry.join("name"),
    }
}
