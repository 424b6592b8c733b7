//! The fast tier: a flat program that checks JSON text in one pass, with no tree.
//!
//! It answers "clean", "clean after these edits" or "ask the interpreter". An edit strips a key or fills a default
//! that the interpreter has worked out, so errors and outputs have one source.

mod compile;
mod defaults;
mod edits;
mod failure_tree;
mod guide;
mod logic;
mod object;
mod pass;
mod program;
mod scalar;
mod short_numbers;
#[cfg(test)]
mod tests;
mod values;
mod word;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

pub(crate) use edits::Edits;
pub(crate) use guide::{Guide, PartCheck};
pub(crate) use program::Program;

use crate::schema::Graph;

/// A schema that is used only once or twice never pays for compiling.
const INTERPRETED_RUNS: u8 = 2;
/// From this size on, compiling costs less than building one tree.
const LARGE_INPUT: usize = 16 << 10;

/// What the single pass must show about text to call it clean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clean {
    /// It is valid, and the output is the input with the edits.
    Valid,
    /// It is that, and has no undeclared key that `parse` might act on.
    Fitting,
    /// It is that, and the edits fill each JSON Schema `default` too.
    FittingWithDefaults,
}

/// One schema's programs, each compiled when it is first worth it.
#[derive(Debug, Default)]
pub(crate) struct Programs {
    compiled: [OnceLock<Program>; 3],
    runs: AtomicU8,
}

impl Programs {
    /// Counts a run on `bytes` bytes, and gives the program unless it is too early for one.
    #[inline]
    pub(crate) fn for_run(&self, graph: &Graph, clean: Clean, bytes: usize) -> Option<&Program> {
        self.ready(clean).or_else(|| self.warm_up(graph, clean, bytes))
    }

    /// The program, if it has been compiled.
    #[inline]
    pub(crate) fn ready(&self, clean: Clean) -> Option<&Program> {
        self.compiled[clean as usize].get()
    }

    #[cold]
    fn warm_up(&self, graph: &Graph, clean: Clean, bytes: usize) -> Option<&Program> {
        if bytes < LARGE_INPUT && self.runs.load(Ordering::Relaxed) < INTERPRETED_RUNS {
            self.runs.fetch_add(1, Ordering::Relaxed);
            return None;
        }
        Some(self.compiled[clean as usize].get_or_init(|| compile::compile(graph, clean)))
    }
}
