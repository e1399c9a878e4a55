//! A file, as a cluster and then as manifests and policies to judge on it: YAML, quantities, every object reader and the editor.
#![no_main]

mod common;

use placement_guard::internals::Engine;

libfuzzer_sys::fuzz_target!(init: common::allow_panics_of_yaml_library(), |text: &str| {
    if let Ok(engine) = Engine::load(text.into()).or_else(|_| Engine::load("kind: List".into())) {
        engine.check(text.into());
    }
});
