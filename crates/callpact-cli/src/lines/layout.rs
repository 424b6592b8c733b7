//! Telling JSON Lines from the other ways in which records are saved.

use std::io::{self, Cursor, Read};

use callpact::Schema;
use callpact::schema::Types;

/// The most bytes that are read to tell the layout.
const HEAD_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 64 << 10;

/// How the records of an input are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// One a line.
    Lines,
    /// One after another, each over any number of lines, as `jq` prints them.
    Indented,
    /// As the items of an array.
    Array,
}

/// What an array at the top of an input is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TopArray {
    OneRecord,
    ListOfRecords,
}

impl TopArray {
    /// What it is where records have this schema.
    pub(crate) fn under(schema: &Schema) -> Self {
        let kinds = schema.graph().kinds(schema.graph().root());
        // A JSON Schema with `properties` and no `type` lets every array pass, but it describes objects.
        let describes_objects = || kinds.contains(Types::JSON) && schema.view().root().declares_keys;
        if kinds.overlaps(Types::ARRAY) && !describes_objects() {
            Self::OneRecord
        } else {
            Self::ListOfRecords
        }
    }
}

/// The layout of an input, and a reader of the whole input.
///
/// It reads no more than it must, so that a slow pipe of good lines is never kept waiting.
pub(super) fn detect(
    mut reader: Box<dyn Read + Send>,
    top_array: TopArray,
) -> io::Result<(Layout, Box<dyn Read + Send>)> {
    let (mut head, mut buffer) = (Vec::new(), vec![0; READ_BYTES]);
    loop {
        let length = match reader.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read?,
        };
        head.extend_from_slice(&buffer[..length]);
        if let Some(layout) = layout_of(&head, length == 0 || head.len() >= HEAD_BYTES, top_array) {
            // A terminal would wait for a second end.
            let rest = if length == 0 { Box::new(io::empty()) } else { reader };
            return Ok((layout, Box::new(Cursor::new(head).chain(rest))));
        }
    }
}

/// The layout that the first two lines show, or `None` if more must be read, which it cannot be if `head` `is_all`.
///
/// The first line of JSON Lines may be cut off, or be a model's prose. So another layout is taken only where the
/// second line goes on with the first, or where an array of objects is the only line.
fn layout_of(head: &[u8], is_all: bool, top_array: TopArray) -> Option<Layout> {
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    let line_end = |text: &[u8]| memchr::memchr(b'\n', text).or(is_all.then_some(text.len()));
    let end = line_end(text)?;
    let (first, rest) = (text[..end].trim_ascii_end(), &text[end..]);
    let is_open = matches!(first.last(), Some(b'{' | b'[' | b','));
    let may_be_list = top_array == TopArray::ListOfRecords
        && first
            .strip_prefix(b"[")
            .is_some_and(|items| matches!(items.trim_ascii_start(), [] | [b']'] | [b'{', ..]));
    let may_be_indented = is_open && matches!(first.first(), Some(b'{' | b'['));
    if !may_be_list && !may_be_indented {
        return Some(Layout::Lines);
    }
    let after = rest.trim_ascii_start();
    let is_indented = matches!(rest[..rest.len() - after.len()].last(), Some(b' ' | b'\t'));
    Some(match after.first() {
        None if !is_all => return None,
        None if may_be_list && (first.ends_with(b"]") || head.len() >= HEAD_BYTES) => Layout::Array,
        // After `[{...},` this is either the next item, or the next record after one that was cut off.
        Some(b'{') if may_be_list && first.ends_with(b",") && !is_indented => {
            let second = after[..line_end(after)?].trim_ascii_end();
            if second.ends_with(b"}") { Layout::Lines } else { Layout::Array }
        }
        Some(next) if may_be_list && (is_open || matches!(next, b',' | b']')) => Layout::Array,
        Some(b'"' | b'}') if may_be_indented => Layout::Indented,
        Some(_) if first.ends_with(b"[") && is_indented => Layout::Indented,
        _ => Layout::Lines,
    })
}
