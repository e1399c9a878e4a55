//! Which node group a node is in. The autoscaler's status does not say, but most providers name nodes after their group.

use super::kinds::node::Node;

const EKS_GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";
/// The dash and the UUID that EKS appends to the name of a managed group.
const EKS_SUFFIX_BYTES: usize = 37;
/// What Azure appends to the name of a scale set.
const INSTANCE_NUMBER_BYTES: usize = 6;

/// Guesses the part of its group's name that a node shows, which callers check against the group's size.
pub fn stem_of_node(node: &Node) -> &str {
    let name = node.name.as_str();
    if let Some(group) = node.labels.get(EKS_GROUP_LABEL) {
        return group;
    }
    match without_last(name, INSTANCE_NUMBER_BYTES) {
        Some(scale_set) if name.starts_with("aks") => scale_set,
        _ => name.rsplit_once('-').map_or("", |(stem, _)| stem),
    }
}

pub fn stem_of_group(group: &str) -> &str {
    // Google's groups are addresses, and those of Cluster API are paths.
    let name = group.rsplit('/').next().unwrap_or_default();
    let managed_by_eks = name.strip_prefix("eks-").and_then(|rest| without_last(rest, EKS_SUFFIX_BYTES));
    managed_by_eks.or(name.strip_suffix("-grp")).unwrap_or(name)
}

fn without_last(text: &str, bytes: usize) -> Option<&str> {
    text.get(..text.len().checked_sub(bytes)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::node;

    #[test]
    fn a_node_and_its_group_have_one_stem() {
        let amazon = "eks-gpu-large-1cc5a1b2-0f3e-77aa-9c1d-5e6f7a8b9c0d";
        let google =
            "https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/gke-shop-gpus-1a2b3c4d-grp";
        for (name, labels, group) in [
            ("ip-10-0-1-7.ec2.internal", "{eks.amazonaws.com/nodegroup: gpu-large}", amazon),
            ("gke-shop-gpus-1a2b3c4d-x9z1", "{}", google),
            ("aks-gpus-31718369-vmss00000a", "{}", "aks-gpus-31718369-vmss"),
            ("akswin000001", "{}", "akswin"),
            ("shop-worker-a-7k2xp", "{}", "MachineSet/openshift-machine-api/shop-worker-a"),
        ] {
            assert_eq!(stem_of_node(&Node::read(&node(name, labels, "[]"))), stem_of_group(group));
        }
    }
}
