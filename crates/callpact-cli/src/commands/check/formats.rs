//! The gate's report as Markdown and as annotations for GitHub.

use std::path::Path;

use callpact_contract::gate::Finding;
use callpact_contract::gate::project::{Checked, ProjectReport, shown};

use crate::github::{Annotation, Severity};
use crate::output::Output;
use crate::report_format::literal;

const RETIRE: &str = "once no value of it is stored, retire it with `callpact check --update`";

pub(super) fn print_markdown(all: &ProjectReport, out: &mut Output) {
    out.line(format_args!("### Contracts: {}\n", if all.passes() { "ok" } else { "failed" }));
    for Checked { source, report, lines, .. } in &all.contracts {
        let verdict = if report.passes() { "ok" } else { "**failed**" };
        out.line(format_args!("**{}** in {}: {verdict}\n", literal(&report.contract), literal(source)));
        for it in &report.migrations {
            let (from, to, back) = (it.from, it.to, literal(&it.back.to_string()));
            out.line(format_args!("- {from} to {to}: {}; {to} to {from}: {back}", it.totality.as_str()));
        }
        for (finding, line) in report.findings.iter().zip(lines) {
            let place = line.map(|line| format!(", line {line}")).unwrap_or_default();
            out.line(format_args!("- **{}**{place}: {}", finding.level.as_str(), literal(&finding.message)));
            for (label, text) in details(finding) {
                out.line(format_args!("  - {label}: {}", literal(&text)));
            }
        }
        out.line("");
    }
    for (name, lock) in &all.missing {
        let (name, lock) = (literal(name), literal(&shown(lock)));
        out.line(format_args!("- **error**: {name} is released in {lock}, and its file is gone; {RETIRE}"));
    }
}

pub(super) fn print_annotations(all: &ProjectReport, out: &mut Output) {
    for Checked { source, report, lines, .. } in &all.contracts {
        for (finding, &line) in report.findings.iter().zip(lines) {
            let severity = match finding.level.as_str() {
                "error" => Severity::Error,
                "warning" => Severity::Warning,
                _ => Severity::Notice,
            };
            let mut message = finding.message.clone();
            message.extend(details(finding).map(|(label, text)| format!("\n{label}: {text}")));
            let title = &format!("{}: {}", report.contract, finding.code);
            out.line(Annotation { severity, file: Some(Path::new(source)), line, title, message: &message });
        }
    }
    for (name, lock) in &all.missing {
        let message = &format!("{name} is released, and its file is gone\nhelp: {RETIRE}");
        out.line(Annotation {
            severity: Severity::Error,
            file: Some(lock),
            line: Some(1),
            title: name,
            message,
        });
    }
}

fn details(finding: &Finding) -> impl Iterator<Item = (&'static str, String)> {
    let example = finding.witness.as_ref().map(|witness| ("for example", witness.to_string()));
    example.into_iter().chain(finding.hint.clone().map(|hint| ("help", hint)))
}
