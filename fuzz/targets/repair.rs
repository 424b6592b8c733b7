//! Fuzzes [`callpact_fuzz::repair`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| callpact_fuzz::repair(input));
