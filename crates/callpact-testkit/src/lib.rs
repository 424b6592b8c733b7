//! Test material and a timing harness for callpact's own tests and benchmarks.

pub mod generate;
mod material;
mod policy;
mod race;
mod stores;

pub use callpact_test_needs::needs;
pub use material::{case_lines, has_public_data, named_by, public_data, read, repository, say_skipped};
pub use policy::{PolicyResult, run_policy_cases};
pub use race::{Race, Times};
pub use stores::{Place, on_both_stores, on_both_stores_and_pooled};

use proptest::test_runner::{Config, RngSeed};

/// A property-test configuration that tries the same `cases` inputs on every run.
///
/// Set `CALLPACT_SEED` to a number to try other inputs.
pub fn seeded(cases: u32) -> Config {
    let seed = std::env::var("CALLPACT_SEED").map_or(1, |seed| seed.parse().expect("a numeric seed"));
    Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() }
}
