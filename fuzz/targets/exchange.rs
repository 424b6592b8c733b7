//! Fuzzes [`callpact_fuzz::exchange`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| callpact_fuzz::exchange(input));
