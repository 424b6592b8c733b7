//! The defaults to fill and the keys to strip, as edits to text that has passed.
//!
//! The pass only notes where each edit goes. The edited text and the paths of the defaults are worked out when
//! someone asks for them, so that a caller who wants neither pays for neither.

use std::sync::Arc;

use super::defaults::KeyDefault;
use crate::json::{Path, Scanner, Segment, Value, token};

/// One change to the text.
#[derive(Clone, Copy, Debug)]
pub(super) enum Edit {
    /// The default at this position of the program's table goes before the brace at `close`.
    Fill { close: usize, default: usize },
    /// The member from the start of its key to the end of its value is left out.
    Strip { start: usize, end: usize },
}

/// The edits to one text, in the order of their offsets.
#[derive(Clone, Debug)]
pub(crate) struct Edits {
    pub(super) list: Vec<Edit>,
    pub(super) defaults: Arc<[KeyDefault]>,
}

impl Edits {
    /// Each default, with the offset of the brace that closes its object.
    fn fills(&self) -> impl Iterator<Item = (usize, &KeyDefault)> {
        self.list.iter().filter_map(|edit| match *edit {
            Edit::Fill { close, default } => Some((close, &self.defaults[default])),
            Edit::Strip { .. } => None,
        })
    }

    /// The key and the value of each default.
    pub(crate) fn defaults(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.fills().map(|(_, default)| (default.key.as_str(), &default.value))
    }

    pub(crate) fn strips_a_key(&self) -> bool {
        self.list.iter().any(|edit| matches!(edit, Edit::Strip { .. }))
    }

    /// `text` with the edits made.
    pub(crate) fn apply(&self, text: &str) -> String {
        let added: usize = self.fills().map(|(_, default)| default.member.len() + 1).sum();
        let mut out = String::with_capacity(text.len() + added);
        let mut copied = 0;
        for edit in &self.list {
            match *edit {
                Edit::Fill { close, default } => {
                    out.push_str(&text[copied..close]);
                    if !out.trim_ascii_end().ends_with('{') {
                        out.push(',');
                    }
                    out.push_str(&self.defaults[default].member);
                    copied = close;
                }
                Edit::Strip { start, end } => {
                    out.push_str(&text[copied..start]);
                    out.truncate(out.trim_ascii_end().len());
                    copied = token::skip_space(text.as_bytes(), end);
                    // A member takes the comma before it along, and the first one the comma after it.
                    if out.ends_with(',') {
                        out.pop();
                    } else if text[copied..].starts_with(',') {
                        copied += 1;
                    }
                }
            }
        }
        out.push_str(&text[copied..]);
        out
    }

    /// The path of each default in `text`.
    pub(crate) fn default_paths(&self, text: &str) -> Vec<Path> {
        let mut paths = Vec::with_capacity(self.list.len());
        let root_close = text.trim_ascii_end().len() - 1;
        let mut scanner = Scanner::new(text);
        // The last step of `path` is the member or item that is being read in the innermost open container.
        let mut path = Path::root();
        for (close, default) in self.fills() {
            if close == root_close {
                path = Path::root();
            } else {
                read_up_to(close, &mut scanner, &mut path);
            }
            let outer = &path[..path.len().saturating_sub(1)];
            paths.push(outer.iter().cloned().chain([Segment::Key(default.key.clone())]).collect());
        }
        paths
    }
}

/// Moves `scanner` through valid JSON to the brace at `close`, and keeps one step in `path` for each open container.
fn read_up_to(close: usize, scanner: &mut Scanner<'_>, path: &mut Path) {
    while let Some(byte) = scanner.peek().filter(|_| scanner.offset() < close) {
        if !matches!(byte, b'[' | b'{' | b',' | b']' | b'}') {
            if scanner.skip(0).is_err() {
                return;
            }
            continue;
        }
        scanner.pass_byte();
        let step = match (byte, matches!(byte, b',' | b']' | b'}').then(|| path.pop()).flatten()) {
            (b']' | b'}', _) => continue,
            (b'[', _) => Segment::Index(0),
            (_, Some(Segment::Index(index))) => Segment::Index(index + 1),
            // An empty object has no key, and its step is never shown.
            _ => Segment::Key(scanner.key().unwrap_or_default().into()),
        };
        path.push(step);
    }
}
