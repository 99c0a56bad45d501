#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| context_ledger::fuzzing::settings(
    &String::from_utf8_lossy(bytes)
));
