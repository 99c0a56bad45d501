#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| context_ledger::fuzzing::sync_file(bytes));
