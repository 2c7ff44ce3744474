#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    sdkpack::fuzz_archive(bytes);
});
