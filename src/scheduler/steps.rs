//! Bounds the work of one review by counting steps, so that the same input always gets the same answer.

use std::cell::Cell;

/// The steps ran out before the work was done. No partial result comes with this error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfSteps;

pub type WithinSteps<T> = Result<T, OutOfSteps>;

/// What work costs, in steps of about ten nanoseconds.
pub mod cost {
    use crate::cluster::Cluster;
    use crate::model::{Footprint, Selector};

    /// Visiting one pod, node, port or label value.
    pub const VISIT: usize = 2;
    /// Testing one pod against a term, or a taint against a short list of tolerations.
    pub const MATCH: usize = 4;
    /// Making, adding or removing one pod, before its selectors are tested.
    pub const POD: usize = 10;
    /// Reducing one requirement in the label algebra.
    pub const REQUIREMENT: usize = 20;
    /// Entering one state of a rollout's search, before its pods are copied.
    pub const SEARCH_STATE: usize = 20;

    /// One operation on a whole set of nodes.
    pub fn node_set(cluster: &Cluster) -> usize {
        2 + cluster.nodes.all.len() / 2048
    }

    /// Setting up one constraint of a pod, with the node sets that it keeps.
    pub fn constraint(cluster: &Cluster) -> usize {
        16 * node_set(cluster)
    }

    /// One pass over an array that has an entry for each node.
    pub fn node_scan(cluster: &Cluster) -> usize {
        cluster.nodes.all.len()
    }

    /// Parsing what a stored pod keeps of its spec.
    pub fn stored_spec(pod: &Footprint) -> usize {
        POD + pod.spec.bytes()
    }

    /// Testing one set of labels.
    pub fn selector(selector: &Selector) -> usize {
        3 + VISIT * selector.0.len()
    }
}

#[derive(Debug)]
pub struct Steps<'parent> {
    /// The steps that are left, which are below zero once a charge has failed.
    remaining: Cell<i64>,
    limit: u32,
    parent: Option<&'parent Steps<'parent>>,
}

impl Steps<'_> {
    pub fn new(limit: u32) -> Self {
        Self { remaining: Cell::new(limit.into()), limit, parent: None }
    }

    /// A share of these steps, for work that may be given up. What the child spends is charged to its parent too.
    ///
    /// `limit` must not depend on what is left here. Then fewer steps give either the same answer or none.
    pub fn child(&self, limit: u32) -> Steps<'_> {
        Steps { remaining: Cell::new(limit.into()), limit, parent: Some(self) }
    }

    pub fn charge(&self, amount: usize) -> WithinSteps<()> {
        self.remaining.set(self.remaining.get().saturating_sub_unsigned(amount as u64));
        if self.is_spent() {
            return Err(OutOfSteps);
        }
        match self.parent {
            Some(parent) => parent.charge(amount),
            None => Ok(()),
        }
    }

    /// Turns the end of a child's own steps into `None`. The end of the parent's steps stays an error.
    pub fn unless_child_ran_out<T>(&self, result: WithinSteps<T>) -> WithinSteps<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(OutOfSteps) => self.charge(0).map(|()| None),
        }
    }

    pub fn limit(&self) -> u32 {
        self.limit
    }

    pub fn spent(&self) -> u64 {
        i64::from(self.limit).abs_diff(self.remaining.get())
    }

    pub fn is_spent(&self) -> bool {
        self.remaining.get() < 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_charges_its_parent() {
        let parent = Steps::new(10);
        assert_eq!(parent.child(8).charge(6), Ok(()));
        assert_eq!(parent.charge(4), Ok(()));
        assert_eq!(parent.charge(1), Err(OutOfSteps));
    }

    #[test]
    fn only_the_end_of_the_child_itself_can_be_survived() {
        let root = Steps::new(10);
        assert_eq!(root.unless_child_ran_out(root.child(5).charge(100)), Ok(None));
        assert!(!root.is_spent());
        let middle = root.child(100);
        assert_eq!(middle.unless_child_ran_out(middle.child(50).charge(20)), Err(OutOfSteps));
        assert!(root.is_spent());
    }
}
