#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = sdkpack::fuzz_library(bytes));
