//! The vocabulary of placement: selectors and their algebra, taints, quantities, pods, workloads, findings.

pub mod additions;
pub mod algebra;
pub mod attachment;
pub mod audience;
pub mod claim;
pub mod custom;
pub mod field_path;
pub mod finding;
pub mod json;
pub mod labels;
pub mod mask;
pub mod metadata;
pub mod names;
pub mod node_demands;
pub mod node_selector;
pub mod placement;
pub mod pod;
pub mod pod_terms;
pub mod quantity;
pub mod quota_usage;
pub mod release;
pub mod resize;
pub mod resources;
pub mod selector;
pub mod selector_syntax;
pub mod snippet;
mod softening;
pub mod stored_spec;
pub mod strategy;
pub mod syntax;
pub mod taint;
pub mod text;
pub mod version;
pub mod well_known;
pub mod workload;

/// Short strings are stored inline and long ones are shared, so a clone never allocates.
pub type Str = smol_str::SmolStr;
