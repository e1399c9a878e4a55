//! A file, as a cluster and then as manifests and policies to judge on it: YAML, quantities and every object reader.
#![no_main]

use placement_guard::internals::Engine;

libfuzzer_sys::fuzz_target!(
    init: {
        // The YAML library panics on malformed tags. The product catches that and reports bad input.
        let abort = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !panic.location().is_some_and(|location| location.file().contains("libyaml-safer")) {
                abort(panic);
            }
        }));
    },
    |text: &str| {
        if let Ok(engine) = Engine::load(text.into()).or_else(|_| Engine::load("kind: List".into())) {
            engine.check(text.into());
        }
    }
);
