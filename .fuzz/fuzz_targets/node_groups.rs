//! What a cloud's command line prints, through `templates` and back in as a cluster.
#![no_main]

mod common;

use placement_guard::internals::{Engine, node_templates};

libfuzzer_sys::fuzz_target!(init: common::allow_panics_of_yaml_library(), |text: &str| {
    let list = serde_json::json!({"kind": "List", "items": node_templates(text)});
    Engine::load(list.to_string()).unwrap();
});
