//! Fixes as users get them: in their files, in each output format and from the webhook.
#![cfg(test)]

#[path = "../common/mod.rs"]
mod common;

mod corpora;
mod files;
mod formats;

use common::repository::{Repository, deployment};
use common::{Run, items};
use serde_json::{Value, json};

/// The example cluster has `team=docs`.
fn typo() -> String {
    deployment("web", "doc")
}

fn corrected() -> String {
    deployment("web", "docs")
}
