//! Fuzzes [`callpact_fuzz::tiers`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| callpact_fuzz::tiers(input));
