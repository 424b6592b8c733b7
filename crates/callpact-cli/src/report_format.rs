//! The forms of the reports of `diff`, `snapshot --check` and `check`.

use callpact_analysis::diff::code_span;

use crate::escape::one_line;
use crate::failure::{Exit, Failure};
use crate::github;
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct FormatOption {
    /// The form of the report; markdown suits a pull request, and github gives annotations in GitHub Actions
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Markdown,
    Json,
    Github,
}

impl FormatOption {
    pub(crate) fn chosen(&self, out: &Output) -> Format {
        if out.wants_json() { Format::Json } else { self.format }
    }
}

impl Format {
    /// Shows a failure, also where the reader of a report in this form looks, and gives its exit status.
    pub(crate) fn report(self, failure: &Failure, out: &mut Output) -> Exit {
        match self {
            Self::Github => return github::report(failure, out),
            Self::Markdown => {
                out.line(format_args!("### Not checked\n\n{}\n", literal(&failure.message_with_hint())))
            }
            Self::Text | Self::Json => {}
        }
        out.flush();
        failure.report()
    }
}

/// Any text as Markdown that shows just that text.
pub(crate) fn literal(text: &str) -> String {
    code_span(&one_line(text))
}
