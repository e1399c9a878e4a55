//! `what-if`, `capacity` and the webhook's warning about nodes, as a user meets them.
#![cfg(test)]

#[path = "../common/mod.rs"]
mod common;

mod capacity;
mod command_line;
mod controllers;
mod drain;
mod edits;
mod lose;
mod premises;
mod replacements;
mod staging;

use common::cluster;
