//! Showing a fault at its place in a file.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::ops::Range;

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents,
};

use crate::escape::{one_line, printable};

/// The most characters shown of the fault, and on each side of it: a line can be 64 MiB long.
const WINDOW: usize = 40;

/// A place in a file, with an excerpt of its line that is safe to print.
#[derive(Debug)]
pub(crate) struct Place {
    file: String,
    line: usize,
    column: usize,
    excerpt: String,
    marked: Range<usize>,
}

impl Place {
    /// Its line counts from 1.
    pub(crate) fn file_and_line(&self) -> (&str, usize) {
        (&self.file, self.line + 1)
    }

    /// The bytes `span` of `text`, which is the content of `file`.
    pub(crate) fn new(file: &str, text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        // A fault at the very end belongs to the last line that has text.
        let start = if start == text.len() { text.trim_end().len() } else { start };
        let (before, rest) = text.split_at(start);
        let line = memchr::memchr_iter(b'\n', before.as_bytes()).count();
        let before = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        let rest = rest.lines().next().unwrap_or_default();
        let (fault, after) = rest.split_at(rest.floor_char_boundary(span.end.saturating_sub(start)));

        let shown = |text: &str| one_line(&text.replace('\t', " ")).into_owned();
        let column = before.chars().count();
        let mut excerpt = match before.char_indices().rev().nth(WINDOW) {
            Some((cut, _)) => format!("…{}", shown(&before[cut..])),
            None => shown(before),
        };
        let from = excerpt.len();
        excerpt += &shown(&shortened(fault, WINDOW));
        let marked = from..excerpt.len();
        if fault.chars().nth(WINDOW).is_none() {
            excerpt += &shown(&shortened(after, WINDOW));
        }
        Self { file: one_line(file).into_owned(), line, column, excerpt, marked }
    }
}

/// The first `most` characters of `text`, and an ellipsis if there are more.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(cut, _)| format!("{}…", &text[..cut]))
}

impl SourceCode for Place {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (name, bytes) = (self.file.clone(), self.excerpt.as_bytes());
        let whole = (0..bytes.len()).into();
        Ok(Box::new(MietteSpanContents::new_named(name, bytes, whole, self.line, self.column, 1)))
    }
}

#[derive(Debug)]
struct PlacedMessage<'a> {
    message: &'a str,
    hint: Option<&'a str>,
    place: Option<&'a Place>,
}

impl Display for PlacedMessage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(self.message))
    }
}

impl std::error::Error for PlacedMessage<'_> {}

impl Diagnostic for PlacedMessage<'_> {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(printable(self.hint?)))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.place?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(LabeledSpan::underline(self.place?.marked.clone()))))
    }
}

/// Prints a fault on standard error, in colour on a terminal.
pub(crate) fn show(message: &str, hint: Option<&str>, place: Option<&Place>) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let place = place.filter(|place| !place.excerpt.is_empty());
    let mut text = String::new();
    // Unwrapped, so that a message can be searched for.
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    if handler.render_report(&mut text, &PlacedMessage { message, hint, place }).is_err() {
        text = format!("{}\n", printable(message));
    }
    _ = io::stderr().write_all(text.as_bytes());
}
