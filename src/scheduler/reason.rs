//! Why a node is refused. Each filter has its own reasons, and their wording.

use std::borrow::Cow;
use std::fmt::Debug;
use std::rc::Rc;

use super::World;
use super::steps::WithinSteps;
use super::wording::{Explanation, Wording};
use crate::cluster::node_shape::NodeShape;
use crate::cluster::{NodeId, NodeSet};
use crate::model::Proposal;

/// How willing an author is to change what a reason rests on, most willing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    /// Something stands in the pod's way.
    Obstacle,
    /// Someone keeps pods off the node on purpose.
    Taint,
    /// The author chose other nodes.
    Selection,
}

/// How a reason enters the scheduler's summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reporting {
    /// The reason is counted for a node that nothing earlier has refused.
    First,
    /// The reason is counted beside the other such reasons of its filter.
    WithOthers,
    /// The reason replaces all the counts. Of several, the lowest precedence wins.
    Alone { precedence: u8 },
    /// PreFilter left the node out. A later filter refuses it too, and says more.
    Skipped,
}

pub trait Reason: Debug {
    /// The scheduler's own words.
    fn scheduler_text(&self) -> Cow<'static, str>;

    fn reporting(&self) -> Reporting {
        Reporting::First
    }

    fn nature(&self) -> Nature {
        Nature::Obstacle
    }

    /// No new node could be free of this reason.
    fn holds_on_any_node(&self) -> bool {
        false
    }

    /// Placing more replicas elsewhere can lift this reason, so it rules no node out for good.
    fn passes_as_replicas_land(&self) -> bool {
        false
    }

    /// Pods cause this reason, so fewer replicas or an empty node could lift it.
    fn is_due_to_other_pods(&self) -> bool {
        false
    }

    /// The resource that the node has too little of.
    fn lacking_resource(&self) -> Option<&str> {
        None
    }

    /// Why this reason keeps further replicas off these nodes for good.
    fn explain_limit(&self, wording: &Wording, _nodes: &NodeSet) -> WithinSteps<Explanation> {
        let fix = format!("Lower the {}.", wording.count_field);
        Ok(wording.explanation("", "its own pods leave no node for another", fix))
    }

    /// Why this reason keeps a replica off these nodes for now.
    fn explain_wait(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        self.explain_limit(wording, nodes)
    }

    /// The one of these nodes that the advice is about: that of `explain_wait` now, and of `explain_limit` when emptied.
    fn nearest_node(&self, _wording: &Wording, _nodes: &NodeSet, _world: World) -> Option<NodeId> {
        None
    }

    /// A clause about one node.
    fn explain_node(&self, wording: &Wording, node: NodeId) -> WithinSteps<String> {
        Ok(self.explain_wait(wording, &NodeSet::from_iter([node]))?.cause)
    }

    /// A clause on what the old pods of a rollout deny to a new one.
    fn explain_old_pods(&self, _wording: &Wording) -> Option<String> {
        None
    }

    /// Why a node that does not exist yet would be refused too.
    fn explain_new_node(&self, _wording: &Wording, _shape: &NodeShape) -> Option<Explanation> {
        None
    }

    /// The edits that may open these nodes in this world.
    fn propose(&self, _wording: &Wording, _nodes: &NodeSet, _world: World) -> WithinSteps<Vec<Proposal>> {
        Ok(Vec::new())
    }

    fn propose_for_new_node(&self, wording: &Wording, _shape: &NodeShape) -> WithinSteps<Vec<Proposal>> {
        self.propose(wording, &NodeSet::new(), World::Emptied)
    }

    /// The cure of a limit that no edit of the workload brings. It follows the fixes.
    fn cure_elsewhere(&self, _wording: &Wording, _nodes: &NodeSet) -> String {
        if self.holds_on_any_node() { String::new() } else { "Or add nodes that suit it.".into() }
    }
}

/// Some nodes, and a reason that concerns them.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub reason: Rc<dyn Reason>,
    pub nodes: NodeSet,
}

impl Rejection {
    pub fn new(reason: impl Reason + 'static, nodes: NodeSet) -> Self {
        Self { reason: Rc::new(reason), nodes }
    }

    pub fn with_nodes(&self, nodes: NodeSet) -> Self {
        Self { reason: self.reason.clone(), nodes }
    }
}
