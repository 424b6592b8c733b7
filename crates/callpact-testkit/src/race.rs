//! Timing rivals against each other.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Short enough that most rounds run without being interrupted on a busy machine.
const ROUND: Duration = Duration::from_micros(400);
const TOTAL_PER_ENTRANT: Duration = Duration::from_millis(250);
const FEWEST_ROUNDS: usize = 5;

type TimedRuns<'a> = Box<dyn FnMut(u32) -> Duration + 'a>;

/// Times entrants in interleaved rounds, so that all meet the same machine, and keeps each one's best.
#[derive(Default)]
pub struct Race<'a> {
    entrants: Vec<(&'static str, TimedRuns<'a>)>,
}

/// Each entrant's best time for one run.
pub struct Times(Vec<(&'static str, f64)>);

impl<'a> Race<'a> {
    /// Adds an entrant. Dropping its result is part of its time.
    #[must_use]
    pub fn enter<T>(mut self, name: &'static str, mut run: impl FnMut() -> T + 'a) -> Self {
        let batch = move |runs| {
            let start = Instant::now();
            for _ in 0..runs {
                drop(black_box(run()));
            }
            start.elapsed()
        };
        self.entrants.push((name, Box::new(batch)));
        self
    }

    /// Runs the race and prints one line of times under `title`.
    pub fn run(mut self, title: &str) -> Times {
        let sizes: Vec<u32> = self.entrants.iter_mut().map(|(_, batch)| runs_per_round(batch)).collect();
        let mut best: Vec<_> = self.entrants.iter().map(|(name, _)| (*name, f64::INFINITY)).collect();
        let deadline = Instant::now() + TOTAL_PER_ENTRANT * sizes.len() as u32;
        let mut rounds = 0;
        while rounds < FEWEST_ROUNDS || Instant::now() < deadline {
            for (((_, batch), &runs), (_, best)) in self.entrants.iter_mut().zip(&sizes).zip(&mut best) {
                *best = best.min(batch(runs).as_secs_f64() * 1e6 / f64::from(runs));
            }
            rounds += 1;
        }
        let cells: Vec<_> = best.iter().map(|(name, time)| format!("{name} {time:.3}")).collect();
        println!("{title} (µs): {}", cells.join(" | "));
        Times(best)
    }
}

fn runs_per_round(batch: &mut TimedRuns<'_>) -> u32 {
    let mut runs = 1;
    while batch(runs).min(batch(runs)) < ROUND / 2 {
        runs *= 2;
    }
    runs
}

impl Times {
    /// The microseconds that `name` took.
    pub fn of(&self, name: &str) -> f64 {
        self.0.iter().find(|(entrant, _)| *entrant == name).expect("an entrant of that name").1
    }

    /// The time of `name` as a multiple of the time of `other`.
    pub fn ratio(&self, name: &str, other: &str) -> f64 {
        self.of(name) / self.of(other)
    }
}
