//! Why a node is refused.

use std::borrow::Cow;

use crate::cluster::NodeSet;
use crate::cluster::capacity::PODS;
use crate::model::Str;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Not among the nodes that `matchFields` names.
    NotNamed,
    Cordoned,
    NodeName,
    Taint,
    /// An entry of the nodeSelector, by position.
    Selector(usize),
    NodeAffinity,
    /// A preference that does not parse, by position.
    BrokenPreference(usize),
    Ports,
    Insufficient(Str),
    /// The claim or class keeps the pod from every node.
    ClaimWaits(Str, ClaimWait),
    ClaimInUse(Str),
    VolumeAffinity(Str),
    VolumeMissing(Str),
    NoVolumeToBind(Str),
    VolumeZone(Str),
    /// A spread constraint, by its position in the pod's list.
    SpreadKey(usize),
    Skew(usize),
    /// A required affinity term, by its position among the pod's terms, whose key the node lacks.
    AffinityKey(usize),
    /// A required affinity term that no pod could ever satisfy.
    HopelessAffinity(usize),
    Affinity,
    AntiAffinity(usize),
    /// Another pod's anti-affinity over this topology key.
    Repelled(Str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimWait {
    Absent,
    Unusable,
    Unbound,
}

impl Reason {
    /// The scheduler's own words.
    pub fn text(&self) -> Cow<'static, str> {
        match self {
            Self::NotNamed => "node(s) didn't satisfy plugin(s) [NodeAffinity]",
            Self::Cordoned => "node(s) were unschedulable",
            Self::NodeName => "node(s) didn't match the requested node name",
            Self::Taint => "node(s) had untolerated taint(s)",
            Self::Selector(_) | Self::NodeAffinity => "node(s) didn't match Pod's node affinity/selector",
            Self::BrokenPreference(_) => "running PreScore plugin \"NodeAffinity\": a preferred term is invalid",
            Self::Ports => "node(s) didn't have free ports for the requested pod ports",
            Self::Insufficient(resource) if resource == PODS => "Too many pods",
            Self::Insufficient(resource) => return format!("Insufficient {resource}").into(),
            Self::ClaimWaits(claim, ClaimWait::Absent) => return format!("persistentvolumeclaim \"{claim}\" not found").into(),
            Self::ClaimWaits(claim, ClaimWait::Unusable) => return format!("persistentvolumeclaim \"{claim}\" is being deleted").into(),
            Self::ClaimWaits(_, ClaimWait::Unbound) => "pod has unbound immediate PersistentVolumeClaims",
            Self::ClaimInUse(_) => {
                "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
            }
            Self::VolumeAffinity(_) => "node(s) didn't match PersistentVolume's node affinity",
            Self::VolumeMissing(_) => "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
            Self::NoVolumeToBind(_) => "node(s) didn't find available persistent volumes to bind",
            Self::VolumeZone(_) => "node(s) had no available volume zone",
            Self::SpreadKey(_) => "node(s) didn't match pod topology spread constraints (missing required label)",
            Self::Skew(_) => "node(s) didn't match pod topology spread constraints",
            Self::AffinityKey(_) | Self::HopelessAffinity(_) | Self::Affinity => "node(s) didn't match pod affinity rules",
            Self::AntiAffinity(_) => "node(s) didn't match pod anti-affinity rules",
            Self::Repelled(_) => "node(s) didn't satisfy existing pods anti-affinity rules",
        }
        .into()
    }

    /// The scheduler reports these beside others of their filter, and stops at the first of the rest.
    pub fn is_reported_with_others(&self) -> bool {
        matches!(
            self,
            Self::Insufficient(_) | Self::VolumeAffinity(_) | Self::VolumeMissing(_) | Self::NoVolumeToBind(_)
        )
    }

    /// Whether it states where the author wants the pod, rather than what stands in its way there.
    pub fn is_intent(&self) -> bool {
        matches!(self, Self::NotNamed | Self::NodeName | Self::Selector(_) | Self::NodeAffinity)
    }
}

/// Some nodes, and a reason that concerns them.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub reason: Reason,
    pub nodes: NodeSet,
}

impl Rejection {
    pub fn new(reason: Reason, nodes: NodeSet) -> Self {
        Self { reason, nodes }
    }
}
