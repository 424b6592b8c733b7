//! Fuzzes [`callpact_fuzz::streams`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| callpact_fuzz::streams(input));
