//! Fuzzes [`callpact_fuzz::scanner`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| callpact_fuzz::scanner(input));
