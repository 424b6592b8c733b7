//! Cutting an array, or indented records, into records as the bytes come.
//!
//! A record's end is found by its quotes and brackets alone, and whoever gets the record checks the rest. Where those
//! are broken, nobody can tell where the next record starts, and an object inside the broken one could pass for a
//! record. So the input ends there, with a fault.

use std::mem;

use super::layout::Layout;

/// A record, and the line on which it starts.
pub(super) struct Record {
    pub(super) line: u64,
    /// There are none if the record was too long to keep.
    pub(super) bytes: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    BetweenRecords,
    InBrackets,
    InString,
    AfterBackslash,
    /// In a number, `true`, `false` or `null` that is an item of the array.
    InWord,
}

pub(super) struct RecordSplitter {
    layout: Layout,
    longest_record: usize,
    line: u64,
    /// The line on which the array of records starts, while it is open.
    open_array: Option<u64>,
    position: Position,
    depth: usize,
    record: Record,
}

impl RecordSplitter {
    pub(super) fn new(layout: Layout, longest_record: usize) -> Self {
        let (position, record) = (Position::BetweenRecords, Record { line: 1, bytes: None });
        Self { layout, longest_record, line: 1, open_array: None, position, depth: 0, record }
    }

    /// Takes the next byte, and gives the record that it ends.
    #[inline]
    pub(super) fn push(&mut self, byte: u8) -> Result<Option<Record>, String> {
        let ended = match (self.position, byte) {
            (Position::InWord, _) if !is_in_word(byte) => {
                let record = self.end_record();
                self.between_records(byte)?;
                Some(record)
            }
            (Position::BetweenRecords, _) => self.between_records(byte).map(|()| None)?,
            (Position::InString | Position::AfterBackslash, b'\n') => {
                return Err(format!("line {}: a string has no closing quote", self.line));
            }
            _ => self.in_record(byte),
        };
        self.line += u64::from(byte == b'\n');
        Ok(ended)
    }

    /// Refuses an input that ends too soon.
    pub(super) fn finish(&self) -> Result<(), String> {
        match (self.position, self.open_array) {
            (Position::BetweenRecords, None) => Ok(()),
            (Position::BetweenRecords, Some(line)) => {
                Err(format!("line {line}: the array that starts here is never closed"))
            }
            _ => Err(format!("line {}: the record that starts here is never closed", self.record.line)),
        }
    }

    fn between_records(&mut self, byte: u8) -> Result<(), String> {
        let in_array = self.open_array.is_some();
        match byte {
            // The last three are those of a byte order mark, which joined files have anywhere.
            b' ' | b'\t' | b'\r' | b'\n' | b',' | 0xef | 0xbb | 0xbf => {}
            b'[' if self.layout == Layout::Array && !in_array => self.open_array = Some(self.line),
            b']' if in_array => self.open_array = None,
            b'{' | b'[' => self.start_record(byte, Position::InBrackets),
            b'"' if in_array => self.start_record(byte, Position::InString),
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' if in_array => self.start_record(byte, Position::InWord),
            _ => return Err(format!("line {}: expected the start of a record", self.line)),
        }
        Ok(())
    }

    fn start_record(&mut self, byte: u8, position: Position) {
        self.record = Record { line: self.line, bytes: Some(vec![byte]) };
        self.depth = usize::from(position == Position::InBrackets);
        self.position = position;
    }

    #[inline]
    fn in_record(&mut self, byte: u8) -> Option<Record> {
        match &mut self.record.bytes {
            Some(bytes) if bytes.len() < self.longest_record => bytes.push(byte),
            bytes => *bytes = None,
        }
        match (self.position, byte) {
            (Position::InString, b'\\') => self.position = Position::AfterBackslash,
            (Position::InString, b'"') => self.position = Position::InBrackets,
            (Position::AfterBackslash, _) | (Position::InBrackets, b'"') => {
                self.position = Position::InString
            }
            (Position::InBrackets, b'{' | b'[') => self.depth += 1,
            (Position::InBrackets, b'}' | b']') => self.depth -= 1,
            _ => {}
        }
        (self.position == Position::InBrackets && self.depth == 0).then(|| self.end_record())
    }

    fn end_record(&mut self) -> Record {
        self.position = Position::BetweenRecords;
        Record { line: self.record.line, bytes: mem::take(&mut self.record.bytes) }
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.')
}
