//! What a stored pod asked of its node. Held against its template, it shows whether admission changed the pod.

use super::Str;
use super::node_selector::{NodeRules, NodeTerm};
use super::pod::has_default_scheduler;
use super::pod_terms::Spread;
use super::selector::Selector;
use super::stored_spec::StoredSpec;
use super::taint::Toleration;
use super::well_known::CONDITION_TAINTS;

pub struct NodeDemands {
    pub selector: Selector,
    /// `None` also for a DaemonSet's pod, whose terms the controller has replaced with the name of one node.
    pub required_terms: Option<Vec<NodeTerm>>,
    pub tolerations: Vec<Toleration>,
    /// The keys of the pod's hard spread constraints.
    pub topology_keys: Vec<Str>,
    pub has_other_scheduler: bool,
}

impl NodeDemands {
    pub fn of(stored: &StoredSpec) -> Self {
        let spec = stored.parse();
        let rules = NodeRules::read(&spec);
        let mut tolerations = Toleration::read_all(&spec["tolerations"]);
        // Nearly every pod tolerates some condition taints, and those never keep a pod off a node for good.
        tolerations.retain(|toleration| !CONDITION_TAINTS.contains(&toleration.key.as_str()));
        let hard_spread = Spread::read_all(&spec).into_iter().filter(|spread| spread.is_hard);
        Self {
            selector: rules.selector,
            required_terms: rules.required,
            tolerations,
            topology_keys: hard_spread.map(|spread| spread.topology_key).collect(),
            has_other_scheduler: !has_default_scheduler(&spec),
        }
    }
}
