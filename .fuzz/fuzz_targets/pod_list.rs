//! The body of a list of pods, as the API server streams it.
#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    placement_guard::internals::read_pod_list(body);
});
