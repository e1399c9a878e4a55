//! A Kubernetes admission webhook that refuses workloads whose pods can never be scheduled.
//!
//! The supported interface is the `placement-guard` command. See the README.

mod apply;
mod audit;
mod audit_controller;
mod cli;
mod cluster;
mod compare;
mod dry_run;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
#[cfg(test)]
mod manual;
mod metrics;
mod model;
mod next_pod;
mod policy;
mod request;
mod review;
mod rules;
mod sandbox;
mod scheduler;
mod settings;
mod source;
#[cfg(test)]
mod testing;
mod view;
mod webhook;
mod what_if;

pub use cli::run;

/// A review makes many small, short-lived allocations, and glibc keeps much of what a relist frees.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
