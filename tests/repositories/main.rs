//! Repositories as people have them, and the pipelines that check them.
#![cfg(test)]

#[path = "../common/mod.rs"]
mod common;
mod config;
mod duplicates;
mod folders;
mod pull_requests;
mod silent_passes;

use std::fs;

use common::Run;
use common::repository::{Repository, deployment};

const CHART: &str = "{apiVersion: v2, name: shop, version: 0.1.0}";

/// Such as `web=deny`, for each workload.
fn outline(done: &Run) -> String {
    let of_result = |result: &serde_json::Value| {
        format!("{}={}", result["name"].as_str().unwrap(), result["findings"][0]["action"].as_str().unwrap_or("clean"))
    };
    common::items(&done.json()["results"]).iter().map(of_result).collect::<Vec<_>>().join(" ")
}
