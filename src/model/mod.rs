//! The vocabulary of placement: selectors and their algebra, taints, quantities, pods, workloads, findings.
//!
//! Other modules import the types from here, and the functions and constants from their files.

mod additions;
mod algebra;
pub mod attachment;
mod audience;
pub mod autoscaler_flags;
pub mod claim;
pub mod custom;
pub mod edit;
mod field_path;
pub mod finding;
pub mod fix;
pub mod job_failure;
pub mod json;
pub mod labels;
pub mod mask;
pub mod metadata;
pub mod misspelling;
pub mod names;
mod node_demands;
pub mod node_selector;
pub mod placement;
pub mod pod;
mod pod_terms;
pub mod quantity;
mod quota_usage;
pub mod release;
pub mod resize;
pub mod resources;
mod schedule;
mod selector;
pub mod selector_syntax;
pub mod sizing;
pub mod snippet;
mod softening;
mod stored_spec;
pub mod strategy;
pub mod syntax;
pub mod taint;
pub mod text;
mod version;
pub mod well_known;
pub mod workload;

pub use self::additions::{AddedBy, Additions};
pub use self::algebra::{Allowed, Conjunction};
pub use self::attachment::Attachment;
pub use self::audience::Audience;
pub use self::claim::{ClaimSpec, ClaimTemplate};
pub use self::custom::{Aspect, CustomKind, CustomKinds, GroupDoubt, PathPattern, PatternStep, PodGroup};
pub use self::edit::{Edit, Operation};
pub use self::field_path::{FieldPath, Step};
pub use self::finding::{Action, Category, Ending, Finding, PolicyLink, Softening, Standing, Verdict};
pub use self::fix::{Departure, Fix, Proposal, Safety};
pub use self::json::Json;
pub use self::labels::Labels;
pub use self::mask::{Fields, Mask};
pub use self::node_demands::NodeDemands;
pub use self::node_selector::{NodeRules, NodeTerm, Place};
pub use self::placement::Placement;
pub use self::pod::{Footprint, Owner, Pod};
pub use self::pod_terms::{PodTerm, Polarity, Spread};
pub use self::release::{Release, SyncStage};
pub use self::resources::{Container, Demand, HostPort, PodLevel, Quantities, Resources, Role};
pub use self::selector::{Operator, Requirement, Selector};
pub use self::sizing::Sizing;
pub use self::stored_spec::StoredSpec;
pub use self::strategy::Strategy;
pub use self::taint::{Taint, Toleration, TolerationOperator};
pub use self::version::{Behaviour, Version};
pub use self::workload::{BuiltIn, Kind, PodTemplate, RawWorkload, VolumeSource, Workload, WorkloadObject};

/// Short strings are stored inline and long ones are shared, so a clone never allocates.
pub type Str = smol_str::SmolStr;
