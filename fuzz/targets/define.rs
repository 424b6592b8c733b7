//! Fuzzes [`callpact_fuzz::define`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| callpact_fuzz::define(input));
