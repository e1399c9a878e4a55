//! Whether a workload that no node could run is denied at present, and if not, why not.

use serde::Serialize;

use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::node_pool::NodePool;
use crate::cluster::kinds::{node, pod};
use crate::cluster::signs;
use crate::dry_run::NotJudged;
use crate::model::text::list;
use crate::scheduler::growth::Growth;
use crate::scheduler::new_nodes;
use crate::settings::Mode;
use crate::view::View;

/// The reasons besides a `Doubt` of the scheduler's. The doc comments are the text of docs/reference/reasons.md.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::EnumIter, strum::EnumMessage))]
#[strum(serialize_all = "snake_case")]
pub enum OffReason {
    /// The webhook's mode is `warn` or `audit`.
    Mode,
    /// The nodes, the pods or an autoscaler's objects could not be listed, or are stale. Check the role and the log.
    IncompleteView,
    /// The nodes are the placeholders of a vcluster.
    PlaceholderNodes,
    /// A new node may have any label, because its NodeTemplate says so or Cluster API creates it. List the group's labels
    /// in a NodeTemplate, without a `*` in `otherLabels`.
    UnknownLabels,
}

#[derive(Debug, Serialize)]
pub struct DenialsOff {
    /// A word from a fixed list, as it is a metric's label.
    pub reason: &'static str,
    /// A clause.
    pub cause: String,
    /// A sentence, or empty if there is nothing to do.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub remedy: &'static str,
}

/// The reasons that denials are off. Empty while they are on.
pub fn why_off(view: &View) -> Vec<DenialsOff> {
    let assumptions = &view.settings.assumptions;
    let mut reasons = Vec::new();
    if view.settings.mode != Mode::Enforce {
        reasons.push(DenialsOff {
            reason: OffReason::Mode.into(),
            cause: "the mode is not enforce".into(),
            remedy: "",
        });
    }
    let mut kinds = Kinds::from_iter([&node::KIND, &pod::KIND]);
    kinds.extend(new_nodes::kinds_that_add_nodes(view.cluster, assumptions));
    if let Some(cause) = view.gaps.among(&kinds) {
        reasons.push(DenialsOff { reason: OffReason::IncompleteView.into(), cause, remedy: "" });
    }
    if let Some(sign) = signs::hiding_nodes(view.cluster) {
        let cause = NotJudged::PlaceholderNodes(sign.name).to_string();
        reasons.push(DenialsOff { reason: OffReason::PlaceholderNodes.into(), cause, remedy: "" });
    }
    let growth = Growth::of(view.cluster, assumptions);
    if let Some(doubt) = &growth.doubt {
        let cause = doubt.cause(view.settings.redacts_nodes);
        reasons.push(DenialsOff { reason: doubt.into_str(), cause, remedy: doubt.remedy() });
    }
    let open = growth.groups_with_any_label(view.cluster);
    if !open.is_empty() {
        let names = if view.settings.redacts_nodes { "a node group".into() } else { list(open) };
        let cause = format!("a new node of {names} may have any label");
        let remedy = "An administrator should list its labels in a NodeTemplate that has no * in otherLabels.";
        reasons.push(DenialsOff { reason: OffReason::UnknownLabels.into(), cause, remedy });
    }
    let pools = view.cluster.objects.sorted_in::<NodePool>("");
    let open: Vec<_> = pools.iter().filter(|(_, pool)| pool.shape.may_have_any_label()).map(|(name, _)| name).collect();
    if !open.is_empty() {
        let names = if view.settings.redacts_nodes { "a NodePool".into() } else { list(open) };
        let cause = format!("a new node of {names} may have any label that its MachineDeployment has");
        reasons.push(DenialsOff { reason: OffReason::UnknownLabels.into(), cause, remedy: "" });
    }
    reasons
}
