//! Working on batches on all cores, with the results in the batches' order.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::{Arc, Mutex};
use std::{panic, thread};

use crate::store::lock;

/// As much as a program's main thread has, so that deep values and expressions seldom need a stack of their own.
const WORKER_STACK: usize = 8 << 20;

/// Where batches are worked on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Threads {
    /// On the calling thread, one after another.
    Caller,
    /// On all cores.
    All,
}

impl Threads {
    /// A program's own functions may keep state, and their language may have only one thread.
    pub(crate) fn for_work(calls_the_program: bool) -> Self {
        if calls_the_program { Self::Caller } else { Self::All }
    }
}

/// Runs `work` on each of `batches`, and hands the results to `collect` in the same order. The first error ends it.
///
/// `batches` and `collect` run on the calling thread. Each batch gets a thread of its own, which costs little beside
/// a batch's work, and only a few are under way at once, which bounds the memory. A state from `new_state` serves one
/// batch at a time and is then used again, so it can hold caches.
pub(crate) fn in_order<Batch: Send, State: Send, Done: Send, E>(
    threads: Threads,
    batches: impl Iterator<Item = Result<Batch, E>>,
    new_state: impl Fn() -> State,
    work: impl Fn(&mut State, Batch) -> Done + Sync,
    mut collect: impl FnMut(Done) -> Result<(), E>,
) -> Result<(), E> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    if threads == Threads::Caller || cores == 1 {
        let mut state = new_state();
        for batch in batches {
            collect(work(&mut state, batch?))?;
        }
        return Ok(());
    }
    thread::scope(|scope| {
        let mut under_way = VecDeque::new();
        let mut finish = |(state, done): (State, Done)| collect(done).map(|()| state);
        let mut outcome = Ok(());
        for batch in batches {
            let batch = match batch {
                Ok(batch) => batch,
                // An earlier batch may have an error too, which comes first.
                Err(error) => {
                    outcome = Err(error);
                    break;
                }
            };
            // With one batch more than there are cores, none is idle while the oldest is waited for.
            let oldest = if under_way.len() > cores { under_way.pop_front() } else { None };
            let state = oldest.map(join).map(&mut finish).transpose()?.unwrap_or_else(&new_state);
            // The batch is shared, so that it is still here if the system refuses another thread.
            let (waiting, work) = (Arc::new(Mutex::new(Some((state, batch)))), &work);
            let run = move || {
                let (mut state, batch) = lock(&waiting).take().expect("a batch is run once");
                let done = work(&mut state, batch);
                (state, done)
            };
            match thread::Builder::new().stack_size(WORKER_STACK).spawn_scoped(scope, run.clone()) {
                Ok(worker) => under_way.push_back(worker),
                Err(_) => {
                    for worker in under_way.drain(..) {
                        finish(join(worker))?;
                    }
                    finish(run())?;
                }
            }
        }
        for worker in under_way {
            finish(join(worker))?;
        }
        outcome
    })
}

fn join<T>(worker: thread::ScopedJoinHandle<'_, T>) -> T {
    worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn results_and_errors_come_in_the_order_of_the_batches() {
        for threads in [Threads::Caller, Threads::All] {
            let run = |unreadable: u64, refused: u64| {
                let mut seen = Vec::new();
                let batches =
                    (0..20).map(|number| if number == unreadable { Err(number) } else { Ok(number) });
                // Of two neighbours, the later one is done first.
                let work = |(): &mut (), number: u64| {
                    thread::sleep(Duration::from_millis(1 - number % 2));
                    number
                };
                let collect = |number| {
                    seen.push(number);
                    if number == refused { Err(number) } else { Ok(()) }
                };
                (in_order(threads, batches, || (), work, collect), seen)
            };
            assert_eq!(run(99, 99), (Ok(()), (0..20).collect()));
            assert_eq!(run(7, 99), (Err(7), (0..7).collect()));
            assert_eq!(run(7, 6), (Err(6), (0..7).collect()));
        }
    }
}
