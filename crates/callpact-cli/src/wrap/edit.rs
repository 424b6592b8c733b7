//! Changes to a configuration file that touch no other byte of it.
//!
//! Each way of adding has a way of removing that gives the old bytes back.

use std::ops::Range;

use callpact::Value;

use super::tree::{Member, Node, Table};

/// Gathers the changes to one text. They must not overlap.
pub(super) struct Editor<'a> {
    text: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

/// `word` as a string of JSON, which is one of TOML too.
pub(super) fn quoted(word: &str) -> String {
    Value::from(word).to_string()
}

/// A list on one line of values that are written out already.
pub(super) fn list_of(items: &[String]) -> String {
    format!("[{}]", items.join(", "))
}

impl<'a> Editor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, changes: Vec::new() }
    }

    /// The value as the file has it.
    pub(super) fn written(&self, node: &Node) -> String {
        self.text[node.span.clone()].into()
    }

    pub(super) fn replace(&mut self, node: &Node, written: String) {
        self.changes.push((node.span.clone(), written));
    }

    /// Replaces a key or a string by `word`, which needs no escapes, in the same quotes.
    pub(super) fn rename(&mut self, span: &Range<usize>, word: &str) {
        self.changes.push((span.clone(), self.in_quotes_of(span, word)));
    }

    fn in_quotes_of(&self, span: &Range<usize>, word: &str) -> String {
        match self.text[span.clone()].chars().next() {
            Some(quote @ ('"' | '\'')) => format!("{quote}{word}{quote}"),
            _ => word.into(),
        }
    }

    /// The line end before `offset` and the text from there on, if it comes after `earliest`.
    fn line_start(&self, earliest: usize, offset: usize) -> Option<&'a str> {
        let before = &self.text[earliest..offset];
        let feed = before.rfind('\n')?;
        Some(&before[feed - usize::from(before[..feed].ends_with('\r'))..])
    }

    /// What parts two items or members that stand as the one at `offset` does.
    fn comma_before(&self, earliest: usize, offset: usize) -> String {
        let indentation = self.line_start(earliest, offset).filter(|start| start.trim().is_empty());
        format!(",{}", indentation.unwrap_or(" "))
    }

    /// Adds a member after `neighbour`, laid out as that is.
    pub(super) fn add_member(&mut self, table: &Table, neighbour: &Member, key: &str, written: &str) {
        let start = neighbour.key_span.start;
        let separator = match self.line_start(0, start) {
            _ if table.has_commas => self.comma_before(0, start),
            // It has the indentation, and any dotted name of the table.
            Some(line_start) => line_start.into(),
            None => format!("\n{}", self.text[..start].trim_start_matches('\u{feff}')),
        };
        let key = self.in_quotes_of(&neighbour.key_span, key);
        let colon = &self.text[neighbour.key_span.end..neighbour.value.span.start];
        let end = neighbour.value.span.end;
        self.changes.push((end..end, format!("{separator}{key}{colon}{written}")));
    }

    pub(super) fn remove_member(&mut self, table: &Table, member: &Member) {
        let (start, end) = (member.key_span.start, member.value.span.end);
        let previous = table.members.iter().map(|other| other.value.span.end).filter(|&at| at <= start).max();
        let span = match previous {
            _ if !table.has_commas => start - self.line_start(0, start).map_or(start, str::len)..end,
            Some(previous) if self.text[previous..start].trim() == "," => previous..end,
            _ => start..self.after_comma(end),
        };
        self.changes.push((span, String::new()));
    }

    /// The offset after the comma that follows `end`, or `end` if none does.
    fn after_comma(&self, end: usize) -> usize {
        self.text[end..].trim_start().strip_prefix(',').map_or(end, |rest| self.text.len() - rest.len())
    }

    /// Puts values that are written out already at the start of a list, laid out as its first item is.
    pub(super) fn prepend(&mut self, list: &Node, written: &[String]) {
        let (at, text) = match list.as_list().and_then(<[Node]>::first) {
            Some(first) => {
                let comma = self.comma_before(list.span.start, first.span.start);
                (first.span.start, written.join(&comma) + &comma)
            }
            None => (list.span.start + 1, written.join(", ")),
        };
        self.changes.push((at..at, text));
    }

    /// Removes the first `count` of a list's items, which is one or more.
    pub(super) fn remove_first(&mut self, items: &[Node], count: usize) {
        let last_end = self.after_comma(items[count - 1].span.end);
        // A comment before the next item is about that item.
        let end = match items.get(count) {
            Some(_) => self.text.len() - self.text[last_end..].trim_start().len(),
            None => last_end,
        };
        self.changes.push((items[0].span.start..end, String::new()));
    }

    /// The text with every change.
    pub(super) fn finish(mut self) -> String {
        self.changes.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut edited, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (span, written) in &self.changes {
            edited.extend([&self.text[copied..span.start.max(copied)], written]);
            copied = span.end;
        }
        edited + &self.text[copied..]
    }
}
