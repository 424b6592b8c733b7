//! Adding to a list or a mapping of a JSON or YAML file, and leaving its other bytes as they are.
//!
//! The reader gives the bytes of the collection and of its entries. New entries go after the last one, laid
//! out as the collection is: as lines of a block, or after a comma between brackets. YAML has more ways to
//! write a value than are foreseen here, so the new text is read again, and is refused unless its value is
//! the old one with just that addition.

use std::ops::Range;

use callpact::document::{Document, Syntax};
use callpact::{Path, Value, object};

use super::DraftError;
use super::render::{BlockYaml, Flow, WIDTH, deeper};

const LINE_ENDS: [char; 2] = ['\r', '\n'];
const BLANKS: [char; 2] = [' ', '\t'];

/// The bytes to replace, and their replacement, whose lines end in `\n`.
type Splice = (Range<usize>, String);

/// `document` with `items` at the end of the list `key` of the mapping at `holder`. The list is made if needed.
pub(super) fn add_items(
    document: &Document,
    holder: &Path,
    key: &str,
    items: &[Value],
) -> Result<Document, DraftError> {
    let (editor, path) = (FileEditor::new(document), holder.join(key));
    let Some(list) = document.value().at(&path) else {
        return add_member(document, holder, key, items.to_vec().into());
    };
    let (known, added) = (list.as_array().unwrap_or_default(), Value::from(items.to_vec()));
    let splices = if list.is_null() || &document.text()[document.locate(&path)] == "[]" {
        editor.fill(holder, &path, &added)
    } else {
        editor.append(&path, &added)
    };
    editor.finish(splices, &path, [known, items].concat().into())
}

/// `document` with one more member in the mapping at `holder`. Its `value` has items or members.
pub(super) fn add_member(
    document: &Document,
    holder: &Path,
    key: &str,
    value: Value,
) -> Result<Document, DraftError> {
    let editor = FileEditor::new(document);
    let mut members = document.value().at(holder).and_then(Value::as_object).cloned().unwrap_or_default();
    members.insert(key, value.clone());
    editor.finish(editor.append(holder, &object! { key => value }), holder, members.into())
}

struct FileEditor<'d> {
    document: &'d Document,
    text: &'d str,
    flow: Flow,
}

/// How a list or a mapping is written.
enum Layout<'d> {
    /// As lines with `indent`, which is `unit` deeper than the key above them.
    Block { indent: &'d str, unit: &'d str },
    /// Between brackets, of which the first is at `open`.
    Brackets { open: usize },
}

impl<'d> FileEditor<'d> {
    fn new(document: &'d Document) -> Self {
        let text = document.text();
        let flow = if Document::read(text, Syntax::Json).is_ok() { Flow::Json } else { Flow::Yaml };
        Self { document, text, flow }
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind(LINE_ENDS).map_or(0, |end| end + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find(LINE_ENDS).map_or(self.text.len(), |length| offset + length)
    }

    fn indent_at(&self, offset: usize) -> &'d str {
        let line = &self.text[self.line_start(offset)..];
        &line[..line.len() - line.trim_start_matches(BLANKS).len()]
    }

    /// The first byte that is not white space on a later line than `offset`.
    fn next_line(&self, offset: usize) -> Option<usize> {
        let rest = self.text[self.line_end(offset)..].trim_start_matches([' ', '\t', '\r', '\n']);
        (!rest.is_empty()).then(|| self.text.len() - rest.len())
    }

    fn layout(&self, path: &Path) -> Option<Layout<'d>> {
        let start = self.document.locate(path).start;
        let opens = |offset: usize| self.text[offset..].starts_with(['[', '{']);
        if opens(start) {
            return Some(Layout::Brackets { open: start });
        }
        // The bytes of a collection that starts below its key begin at that key.
        let mut first = self.next_line(start).filter(|_| !self.text[start..].starts_with('*'))?;
        while self.text[first..].starts_with('#') {
            first = self.next_line(first)?;
        }
        let indent = self.indent_at(first);
        let unit = indent.get(self.indent_at(start).len()..).filter(|it| !it.is_empty()).unwrap_or("  ");
        Some(if opens(first) { Layout::Brackets { open: first } } else { Layout::Block { indent, unit } })
    }

    /// Puts the list `added` in place of the nothing, `null` or `[]` at `path`.
    fn fill(&self, holder: &Path, path: &Path, added: &Value) -> Option<Vec<Splice>> {
        let mut span = self.document.locate(path);
        // A value that is left out is located at the colon before it.
        let is_left_out = self.text[span.start..].starts_with(':');
        if is_left_out {
            span = span.start + 1..span.start + 1;
        }
        let Layout::Block { indent, unit } = self.layout(holder)? else {
            let list = match self.text[self.document.locate(holder)].contains(LINE_ENDS) {
                true => self.flow.lines(
                    added,
                    self.indent_at(span.start),
                    span.start - self.line_start(span.start),
                ),
                false => self.flow.line(added),
            };
            return Some(vec![(span, format!("{}{list}", if is_left_out { " " } else { "" }))]);
        };
        let lines = BlockYaml { unit }.items(added.as_array()?, &format!("{indent}{unit}"));
        let (start, end) = (self.text[..span.start].trim_end_matches(BLANKS).len(), self.line_end(span.end));
        Some(vec![(start..span.end, String::new()), (end..end, format!("\n{}", lines.join("\n")))])
    }

    /// Adds the items or members of `added` to the collection at `path`.
    fn append(&self, path: &Path, added: &Value) -> Option<Vec<Splice>> {
        let span = self.document.locate(path);
        let (indent, unit) = match self.layout(path)? {
            Layout::Block { indent, unit } => (indent, unit),
            Layout::Brackets { open } => return self.append_in_brackets(path, open..span.end, added),
        };
        let yaml = BlockYaml { unit };
        let lines = match added {
            Value::Object(members) => {
                members.iter().flat_map(|(key, value)| yaml.spread_member(key, value, indent)).collect()
            }
            _ => yaml.items(added.as_array()?, indent),
        };
        let mut end = self.line_end(self.text[..span.end].trim_end().len());
        // A comment that is indented further is about the last entry, and stays with it.
        while let Some(next) = self.next_line(end)
            && self.text[next..].starts_with('#')
            && self.indent_at(next).len() > indent.len()
        {
            end = self.line_end(next);
        }
        Some(vec![(end..end, format!("\n{}", lines.join("\n")))])
    }

    fn append_in_brackets(&self, path: &Path, span: Range<usize>, added: &Value) -> Option<Vec<Splice>> {
        let entries = |write: &dyn Fn(&Value, usize) -> String| -> Vec<String> {
            let key =
                |key: Option<&str>| key.map(|key| format!("{}: ", self.flow.key(key))).unwrap_or_default();
            let items = added.as_array().into_iter().flatten().map(|item| (key(None), item));
            let members =
                added.as_object().into_iter().flat_map(|it| it.iter()).map(|(k, v)| (key(Some(k)), v));
            items.chain(members).map(|(key, value)| format!("{key}{}", write(value, key.len()))).collect()
        };
        let known = callpact::mask::members(self.document.value().at(path)?);
        let last = known.last().map(|(segment, _)| self.document.locate(&path.join(segment)));
        let (mut end, comma) = last.as_ref().map_or((span.start + 1, ""), |last| (last.end, ","));
        end += usize::from(self.text[end..].starts_with(':'));

        let on_one_line = entries(&|value, _| self.flow.line(value)).join(", ");
        let is_spread = last.as_ref().is_some_and(|last| last.start > self.line_end(span.start));
        let may_break = self.flow == Flow::Yaml || self.text.trim().contains(LINE_ENDS);
        if !is_spread && (!may_break || end - self.line_start(end) + on_one_line.len() <= WIDTH) {
            let gap = if last.is_some() { ", " } else { "" };
            return Some(vec![(end..end, format!("{gap}{on_one_line}"))]);
        }

        let indent = match last.filter(|_| is_spread) {
            Some(last) => self.indent_at(last.start).to_owned(),
            None => deeper(self.indent_at(span.start)),
        };
        let lines = entries(&|value, taken| self.flow.lines(value, &indent, taken));
        let lines = format!("\n{indent}{}", lines.join(&format!(",\n{indent}")));
        // What follows the last entry on its line stays with it, if that is only a comma or a comment.
        let line_end = self.line_end(end);
        let rest = self.text[end..line_end].trim_start();
        let remark = rest.strip_prefix(',').unwrap_or(rest).trim_start();
        if !(remark.is_empty() || remark.starts_with('#') || remark.starts_with("//")) {
            return Some(vec![(end..end, format!("{comma}{lines}"))]);
        }
        Some(match rest.starts_with(',') {
            true => vec![(line_end..line_end, format!("{lines},"))],
            false => vec![(end..end, comma.to_owned()), (line_end..line_end, lines)],
        })
    }

    /// The document after `splices`, which are in order, if all that they change is `path` to `expected`.
    fn finish(
        &self,
        splices: Option<Vec<Splice>>,
        path: &Path,
        expected: Value,
    ) -> Result<Document, DraftError> {
        let refusal =
            || DraftError::NotEditable { line: self.document.line_of(self.document.locate(path).start) };
        let first_end = &self.text[self.line_end(0)..];
        let line_end = ["\r\n", "\r"].into_iter().find(|end| first_end.starts_with(end)).unwrap_or("\n");
        let mut text = self.text.to_owned();
        for (span, replacement) in splices.ok_or_else(refusal)?.into_iter().rev() {
            text.replace_range(span, &replacement.replace('\n', line_end));
        }

        let mut whole = self.document.value().clone();
        *whole.at_mut(path).ok_or_else(refusal)? = expected;
        let syntax = if self.flow == Flow::Json { Syntax::Json } else { Syntax::Yaml };
        Document::read(&text, syntax).ok().filter(|edited| *edited.value() == whole).ok_or_else(refusal)
    }
}
