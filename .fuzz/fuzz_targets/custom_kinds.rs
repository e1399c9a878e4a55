//! The description of a custom kind, as a file or a flag, then a line of `===`, then resources to judge by it.
#![no_main]

mod common;

use std::sync::LazyLock;

use placement_guard::internals::Engine;

static ENGINE: LazyLock<Engine> =
    LazyLock::new(|| Engine::load(include_str!("../../tests/fixtures/cluster.yaml").into()).unwrap());

libfuzzer_sys::fuzz_target!(init: common::allow_panics_of_yaml_library(), |text: &str| {
    let (kinds, resources) = text.split_once("\n===\n").unwrap_or(("", text));
    ENGINE.check_custom(kinds, resources);
});
