//! Fuzzes [`callpact_fuzz::import`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| callpact_fuzz::import(input));
