//! What a pod has that its author did not write, and where each part comes from.

use std::fmt;

use super::Str;
use super::selector::Requirement;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AddedBy {
    LimitRange(Str),
    RuntimeClass(Str),
    Policy(Str),
    /// The PodNodeSelector plugin.
    Namespace,
    /// A container that another webhook has added.
    Sidecar(Str),
    VerticalAutoscaler(Str),
    /// The administrator says that another webhook adds it.
    Assumption,
    /// A policy says so.
    PolicyAssumption(Str),
    /// The workload's existing pods have it, and their template does not.
    ExistingPods,
}

impl fmt::Display for AddedBy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LimitRange(name) => write!(f, "LimitRange {name}"),
            Self::RuntimeClass(name) => write!(f, "RuntimeClass {name}"),
            Self::Policy(name) => write!(f, "PlacementPolicy {name}"),
            Self::Namespace => f.write_str("the node-selector annotation of its namespace"),
            Self::Sidecar(name) => write!(f, "the injected container {name}"),
            Self::VerticalAutoscaler(name) => write!(f, "the recommendation of VerticalPodAutoscaler {name}"),
            Self::Assumption => f.write_str("what placement-guard assumes of every pod"),
            Self::PolicyAssumption(name) => write!(f, "what PlacementPolicy {name} assumes"),
            Self::ExistingPods => f.write_str("what was added to its existing pods"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Additions {
    pub node_requirements: Vec<(Requirement, AddedBy)>,
    /// The resources whose request was raised.
    pub requests: Vec<(Str, AddedBy)>,
}

impl Additions {
    pub fn narrowing_policies(&self) -> impl Iterator<Item = &Str> {
        let of_requests = self.requests.iter().map(|(_, source)| source);
        self.node_requirements.iter().map(|(_, source)| source).chain(of_requests).filter_map(|source| match source {
            AddedBy::Policy(name) | AddedBy::PolicyAssumption(name) => Some(name),
            _ => None,
        })
    }

    /// Whether something other than a sidecar has raised the request.
    pub fn has_request(&self, resource: &str) -> bool {
        self.requests.iter().any(|(raised, source)| raised == resource && *source != AddedBy::ExistingPods)
    }

    pub fn source_of(&self, requirement: &Requirement) -> Option<&AddedBy> {
        self.node_requirements.iter().find(|(added, _)| added == requirement).map(|(_, source)| source)
    }
}
