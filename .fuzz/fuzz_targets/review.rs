//! A request body, through the envelope, both routes and every rule.
#![no_main]

use std::sync::LazyLock;

use placement_guard::internals::Engine;

const CLUSTER: [&str; 5] = [
    include_str!("../../tests/fixtures/cluster.yaml"),
    include_str!("../../examples/node-template.yaml"),
    include_str!("../../examples/policies/keep-off-control-plane.yaml"),
    include_str!("../../examples/policies/replicas-apart.yaml"),
    include_str!("../../examples/policies/spot-tolerations.yaml"),
];
static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::load(CLUSTER.join("---\n")).unwrap());

libfuzzer_sys::fuzz_target!(|body: &[u8]| assert_eq!(ENGINE.admit(body).1, 0));
