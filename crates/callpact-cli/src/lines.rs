//! JSON Lines: streamed, in order, on all cores and in bounded memory.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::num::NonZero;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use callpact::json::{SyntaxErrorKind, utf8};
use callpact::{Limits, Refusal};

use crate::failure::Failure;
use crate::input::Input;
use crate::progress;

/// A batch is the whole lines of one read, so that a slow pipe is answered line by line.
const READ_BYTES: usize = 256 << 10;
/// Short lines can have long results.
const BATCH_LINES: usize = 1024;
/// Room for a byte order mark and a carriage return, which do not count towards the limit.
const LINE_MARGIN: usize = 4;
/// As much as the main thread has, since checking recurses.
const WORKER_STACK: usize = 8 << 20;

/// One line that is not blank.
pub(crate) struct Line<'a> {
    /// Its number in the input, from 1. Blank lines count.
    pub(crate) number: u64,
    /// Its text without a byte order mark or line end, unless it is too long or not UTF-8.
    pub(crate) text: Result<&'a str, Refusal>,
    /// The same as bytes, whatever they are. There are none if the line was too long to keep.
    pub(crate) bytes: &'a [u8],
}

/// Runs `work` on each line of `input`, and hands the results to `sink` in the input's order.
///
/// Lines go in batches. `work` runs on all cores and adds its result to the batch's `B`, which may be
/// a plain `Vec`. `sink` runs on the calling thread, should flush what it prints, and can end the run.
pub(crate) fn each_line<B: Default + Send + 'static>(
    input: Input,
    limits: Limits,
    work: impl Fn(Line<'_>, &mut B) + Sync,
    mut sink: impl FnMut(B) -> Result<ControlFlow<()>, Failure>,
) -> Result<(), Failure> {
    let Input { name, length, reader } = input;
    let workers = thread::available_parallelism().map_or(1, NonZero::get);
    let no_thread = |error: io::Error| Failure::usage(format_args!("cannot start a thread: {error}"));
    let (report, events) = mpsc::channel();
    let (release, released) = mpsc::channel();
    let (assign, assigned) = mpsc::channel::<(u64, LineBatch)>();
    let assigned = Mutex::new(assigned);

    // Not scoped: a run that ends early must not wait for a pipe that has nothing more to say.
    let (batches, from_reader) = (Batches::new(reader, limits), report.clone());
    let read = move || feed(batches, (workers * 2 + 2) * READ_BYTES, &from_reader, &released);
    thread::Builder::new().spawn(read).map_err(no_thread)?;

    thread::scope(|scope| {
        // Owned here, so that every way out stops the workers.
        let assign = assign;
        for _ in 0..workers {
            let worker = || {
                while let Some((place, batch)) = assigned.lock().ok().and_then(|queue| queue.recv().ok()) {
                    let result = panic::catch_unwind(AssertUnwindSafe(|| batch.run(limits, &work)));
                    let (consumed, weight) = (batch.consumed, batch.weight());
                    drop(batch);
                    _ = report.send(Event::Worked(place, Done { result, consumed, weight }));
                }
            };
            thread::Builder::new().stack_size(WORKER_STACK).spawn_scoped(scope, worker).map_err(no_thread)?;
        }
        let bar = progress::bytes(length);
        let (mut read, mut sunk, mut waiting, mut ended) = (0, 0, BTreeMap::new(), None);
        for event in &events {
            match event {
                Event::Read(batch) if let Some(cause) = batch.why_not_lines() => {
                    return Err(Failure::refused(format_args!("{name}: {cause}")));
                }
                Event::Read(batch) => {
                    _ = assign.send((read, batch));
                    read += 1;
                }
                Event::Worked(place, done) => _ = waiting.insert(place, done),
                Event::Ended(result) => ended = Some(result),
            }
            while let Some(done) = waiting.remove(&sunk) {
                let results = done.result.unwrap_or_else(|payload| panic::resume_unwind(payload));
                if bar.suspend(|| sink(results))?.is_break() {
                    return Ok(());
                }
                bar.inc(done.consumed);
                _ = release.send(done.weight);
                sunk += 1;
            }
            if ended.is_some() && sunk == read {
                break;
            }
        }
        ended.unwrap_or(Ok(())).map_err(|error| Failure::io("read", &name, &error))
    })
}

enum Event<B> {
    Read(LineBatch),
    Worked(u64, Done<B>),
    Ended(io::Result<()>),
}

struct Done<B> {
    result: thread::Result<B>,
    consumed: u64,
    weight: usize,
}

/// Reads on only while the batches that are under way weigh less than `budget`.
fn feed<B>(mut batches: Batches, budget: usize, report: &Sender<Event<B>>, released: &Receiver<usize>) {
    let mut under_way = 0;
    let result = loop {
        match batches.next() {
            Ok(Some(batch)) => {
                under_way += batch.weight();
                _ = report.send(Event::Read(batch));
            }
            end => break end.map(drop),
        }
        while under_way >= budget {
            let Ok(weight) = released.recv() else { return };
            under_way -= weight;
        }
    };
    _ = report.send(Event::Ended(result));
}

/// Whole lines, or the mark of one line that was too long to keep.
struct LineBatch {
    first_line: u64,
    bytes: Vec<u8>,
    overlong: bool,
    consumed: u64,
}

impl LineBatch {
    fn weight(&self) -> usize {
        self.bytes.len().max(READ_BYTES)
    }

    /// What is wrong with the whole input, which would otherwise be blamed on its lines.
    fn why_not_lines(&self) -> Option<String> {
        if self.first_line > 1 {
            return None;
        }
        let (start, text) = (&self.bytes[..self.bytes.len().min(2)], self.bytes.trim_ascii());
        if utf8(start).is_err_and(|error| error.kind == SyntaxErrorKind::Utf16) {
            return Some(SyntaxErrorKind::Utf16.to_string());
        }
        (!self.bytes.contains(&b'\n') && text.contains(&b'\r'))
            .then(|| "its lines end in a carriage return alone; save it with LF or CRLF".into())
    }

    fn run<B: Default>(&self, limits: Limits, work: impl Fn(Line<'_>, &mut B)) -> B {
        let mut results = B::default();
        if self.overlong {
            work(
                Line { number: self.first_line, text: limits.admit(usize::MAX).map(|()| ""), bytes: &[] },
                &mut results,
            );
        }
        let ends = memchr::memchr_iter(b'\n', &self.bytes).chain([self.bytes.len()]);
        let mut start = 0;
        for (number, end) in (self.first_line..).zip(ends) {
            let line = &self.bytes[start..end];
            start = end + 1;
            // On any line, because files get joined.
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if !line.iter().all(u8::is_ascii_whitespace) {
                let text = limits.admit(line.len()).and_then(|()| Ok(utf8(line)?));
                work(Line { number, text, bytes: line }, &mut results);
            }
        }
        results
    }
}

struct Batches {
    reader: BufReader<Box<dyn Read + Send>>,
    longest_line: usize,
    next_line: u64,
    ended: bool,
}

impl Batches {
    fn new(reader: Box<dyn Read + Send>, limits: Limits) -> Self {
        let longest_line = limits.input_bytes.saturating_add(LINE_MARGIN);
        Self {
            reader: BufReader::with_capacity(READ_BYTES, reader),
            longest_line,
            next_line: 1,
            ended: false,
        }
    }

    fn next(&mut self) -> io::Result<Option<LineBatch>> {
        let mut batch =
            LineBatch { first_line: self.next_line, bytes: Vec::new(), overlong: false, consumed: 0 };
        while !self.ended && self.next_line == batch.first_line {
            let available = match self.reader.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read?,
            };
            self.ended = available.is_empty();
            let last = memchr::memchr_iter(b'\n', available).take(BATCH_LINES).enumerate().last();
            let (lines, taken) = last.map_or((0, available.len()), |(index, end)| (index + 1, end + 1));
            batch.bytes.extend_from_slice(&available[..taken]);
            batch.consumed += taken as u64;
            self.reader.consume(taken);
            self.next_line += lines as u64;
            if lines == 0 && batch.bytes.len() > self.longest_line {
                (batch.bytes, batch.overlong) = (Vec::new(), true);
                batch.consumed += self.reader.skip_until(b'\n')? as u64;
                self.next_line += 1;
            }
        }
        Ok((batch.consumed > 0).then_some(batch))
    }
}
