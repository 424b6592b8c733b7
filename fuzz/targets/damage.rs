//! Fuzzes [`callpact_fuzz::damage`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| callpact_fuzz::damage(input));
