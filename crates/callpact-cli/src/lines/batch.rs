//! Reading an input as batches of records.

use std::io::{self, BufRead, BufReader, Read};

use callpact::Limits;
use callpact::json::{SyntaxErrorKind, utf8};

use super::Line;
use super::layout::Layout;
use super::records::{Record, RecordSplitter};

/// A batch is the whole records of one read, so that a slow pipe is answered record by record.
pub(super) const READ_BYTES: usize = 256 << 10;
/// Short records can have long results.
const BATCH_RECORDS: usize = 1024;
/// Room for a byte order mark and a carriage return, which do not count towards the limit.
const LINE_MARGIN: usize = 4;

/// Why an input cannot be read to its end.
pub(super) enum InputFault {
    Io(io::Error),
    /// What is wrong with the whole input, which would otherwise be blamed on its records.
    Content(String),
}

impl From<io::Error> for InputFault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(super) struct Batch {
    content: Content,
    /// How many bytes of the input it stands for.
    pub(super) consumed: u64,
}

enum Content {
    /// Whole lines, which the workers cut apart, and the number of the first.
    Lines(u64, Vec<u8>),
    Records(Vec<Record>),
}

impl Batch {
    pub(super) fn weight(&self) -> usize {
        let bytes = match &self.content {
            Content::Lines(_, bytes) => bytes.len(),
            Content::Records(records) => records.iter().flat_map(|record| &record.bytes).map(Vec::len).sum(),
        };
        bytes.max(READ_BYTES)
    }

    pub(super) fn run<B: Default>(&self, limits: Limits, work: impl Fn(Line<'_>, &mut B)) -> B {
        let mut results = B::default();
        let mut hand_on = |number, bytes: Option<&[u8]>| {
            let (length, bytes) = (bytes.map_or(usize::MAX, <[u8]>::len), bytes.unwrap_or_default());
            let text = limits.admit(length).and_then(|()| Ok(utf8(bytes)?));
            work(Line { number, text, bytes }, &mut results);
        };
        match &self.content {
            Content::Records(records) => {
                for record in records {
                    hand_on(record.line, record.bytes.as_deref());
                }
            }
            Content::Lines(first, bytes) => {
                let ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
                let mut start = 0;
                for (number, end) in (*first..).zip(ends) {
                    let line = &bytes[start..end];
                    start = end + 1;
                    // On any line, because files get joined.
                    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
                    let line = line.strip_suffix(b"\r").unwrap_or(line);
                    if !line.iter().all(u8::is_ascii_whitespace) {
                        hand_on(number, Some(line));
                    }
                }
            }
        }
        results
    }
}

type Reader = BufReader<Box<dyn Read + Send>>;

pub(super) struct Batches {
    reader: Reader,
    /// JSON Lines needs none.
    splitter: Option<RecordSplitter>,
    longest_line: usize,
    next_line: u64,
    ended: bool,
    /// It is reported after the records that came before it.
    fault: Option<String>,
}

impl Batches {
    pub(super) fn new(reader: Box<dyn Read + Send>, layout: Layout, limits: Limits) -> Self {
        let longest_line = limits.input_bytes.saturating_add(LINE_MARGIN);
        Self {
            reader: BufReader::with_capacity(READ_BYTES, reader),
            splitter: (layout != Layout::Lines).then(|| RecordSplitter::new(layout, longest_line)),
            longest_line,
            next_line: 1,
            ended: false,
            fault: None,
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<Batch>, InputFault> {
        let Some(splitter) = &mut self.splitter else { return self.next_lines() };
        let (mut records, mut consumed) = (Vec::new(), 0);
        while !self.ended && self.fault.is_none() && records.is_empty() {
            let available = fill(&mut self.reader)?;
            if available.is_empty() {
                self.ended = true;
                self.fault = splitter.finish().err();
            }
            let mut taken = 0;
            while taken < available.len() && records.len() < BATCH_RECORDS && self.fault.is_none() {
                match splitter.push(available[taken]) {
                    Ok(None) => {}
                    Ok(Some(record)) => records.push(record),
                    Err(fault) => self.fault = Some(format!("{fault}, so the rest was not read")),
                }
                taken += 1;
            }
            self.reader.consume(taken);
            consumed += taken as u64;
        }
        if records.is_empty() {
            return self.fault.take().map_or(Ok(None), |fault| Err(InputFault::Content(fault)));
        }
        Ok(Some(Batch { content: Content::Records(records), consumed }))
    }

    fn next_lines(&mut self) -> Result<Option<Batch>, InputFault> {
        let (first_line, mut bytes, mut consumed) = (self.next_line, Vec::new(), 0);
        while !self.ended && self.next_line == first_line {
            let available = fill(&mut self.reader)?;
            self.ended = available.is_empty();
            let last = memchr::memchr_iter(b'\n', available).take(BATCH_RECORDS).enumerate().last();
            let (lines, taken) = last.map_or((0, available.len()), |(index, end)| (index + 1, end + 1));
            bytes.extend_from_slice(&available[..taken]);
            consumed += taken as u64;
            self.reader.consume(taken);
            self.next_line += lines as u64;
            if lines == 0 && bytes.len() > self.longest_line {
                drop(bytes);
                consumed += self.reader.skip_until(b'\n')? as u64;
                self.next_line += 1;
                let content = Content::Records(vec![Record { line: first_line, bytes: None }]);
                return Ok(Some(Batch { content, consumed }));
            }
        }
        if first_line == 1
            && let Some(cause) = why_not_lines(&bytes)
        {
            return Err(InputFault::Content(cause));
        }
        Ok((consumed > 0).then_some(Batch { content: Content::Lines(first_line, bytes), consumed }))
    }
}

/// The bytes that have come, of which there are none at the end.
fn fill(reader: &mut Reader) -> io::Result<&[u8]> {
    loop {
        match reader.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
            Ok(_) => return Ok(reader.buffer()),
        }
    }
}

fn why_not_lines(first_lines: &[u8]) -> Option<String> {
    let start = &first_lines[..first_lines.len().min(2)];
    if utf8(start).is_err_and(|error| error.kind == SyntaxErrorKind::Utf16) {
        return Some(SyntaxErrorKind::Utf16.to_string());
    }
    (!first_lines.contains(&b'\n') && first_lines.trim_ascii().contains(&b'\r'))
        .then(|| "its lines end in a carriage return alone; save it with LF or CRLF".into())
}
