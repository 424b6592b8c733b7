//! Fuzzes [`callpact_fuzz::text_calls`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| callpact_fuzz::text_calls(input));
