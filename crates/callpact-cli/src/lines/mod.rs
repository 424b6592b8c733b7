//! Files of records: streamed, in order, on all cores and in bounded memory.
//!
//! They are JSON Lines, a JSON array or indented records. Commands see each record as a [`Line`].

mod batch;
mod layout;
mod records;

use std::collections::BTreeMap;
use std::io;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use callpact::{Limits, Refusal};

use self::batch::{Batch, Batches, InputFault, READ_BYTES};
pub(crate) use self::layout::{Layout, TopArray};
use crate::failure::Failure;
use crate::input::Input;
use crate::progress;

/// As much as the main thread has, since checking recurses.
const WORKER_STACK: usize = 8 << 20;

/// One record, which in JSON Lines is a line that is not blank.
pub(crate) struct Line<'a> {
    /// The number of the line on which it starts, from 1. Blank lines count.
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
/// The result is the input's layout.
pub(crate) fn each_line<B: Default + Send + 'static>(
    input: Input,
    limits: Limits,
    top_array: TopArray,
    work: impl Fn(Line<'_>, &mut B) + Sync,
    mut sink: impl FnMut(B) -> Result<ControlFlow<()>, Failure>,
) -> Result<Layout, Failure> {
    let Input { name, length, reader } = input;
    let (layout, reader) =
        layout::detect(reader, top_array).map_err(|error| Failure::io("read", &name, &error))?;
    let workers = thread::available_parallelism().map_or(1, NonZero::get);
    let no_thread = |error: io::Error| Failure::usage(format_args!("cannot start a thread: {error}"));
    let (report, events) = mpsc::channel();
    let (release, released) = mpsc::channel();
    let (assign, assigned) = mpsc::channel::<(u64, Batch)>();
    let assigned = Mutex::new(assigned);

    // Not scoped: a run that ends early must not wait for a pipe that has nothing more to say.
    let (batches, from_reader) = (Batches::new(reader, layout, limits), report.clone());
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
                    return Ok(layout);
                }
                bar.inc(done.consumed);
                _ = release.send(done.weight);
                sunk += 1;
            }
            if ended.is_some() && sunk == read {
                break;
            }
        }
        match ended {
            Some(Err(InputFault::Io(error))) => Err(Failure::io("read", &name, &error)),
            Some(Err(InputFault::Content(cause))) => Err(Failure::refused(format_args!("{name}: {cause}"))),
            _ => Ok(layout),
        }
    })
}

enum Event<B> {
    Read(Batch),
    Worked(u64, Done<B>),
    Ended(Result<(), InputFault>),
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
