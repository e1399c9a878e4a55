//! What has come or gone in the last few minutes, and so is not settled yet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::elasticity::AutoscalerSign;
use super::kinds::node::Node;
use crate::model::Str;

#[derive(Clone)]
struct DepartedNode {
    node: Arc<Node>,
    /// When the node left, which is `None` until the clock next moves.
    left_at: Option<SystemTime>,
}

#[derive(Clone, Default)]
pub struct Recent {
    /// When the grace period began. `None` where there is none, or no clock.
    since: Option<SystemTime>,
    departed_nodes: Arc<BTreeMap<Str, DepartedNode>>,
    /// When each sign of an autoscaler went, or `None` while it is there.
    signs: Arc<BTreeMap<AutoscalerSign, Option<SystemTime>>>,
}

impl Recent {
    pub fn is_new(&self, node: &Node) -> bool {
        self.is_within_grace(node.created_at)
    }

    pub fn is_within_grace(&self, time: Option<SystemTime>) -> bool {
        self.since.is_some_and(|since| time.is_some_and(|time| time > since))
    }

    pub fn departed_nodes(&self) -> impl Iterator<Item = &Node> {
        self.departed_nodes.values().map(|departure| departure.node.as_ref())
    }

    pub fn signs(&self) -> impl Iterator<Item = AutoscalerSign> {
        self.signs.keys().cloned()
    }

    pub(super) fn note_departure(&mut self, node: Arc<Node>) {
        if self.since.is_some() {
            Arc::make_mut(&mut self.departed_nodes).insert(node.name.clone(), DepartedNode { node, left_at: None });
        }
    }

    pub(super) fn note_arrival(&mut self, name: &str) {
        if self.departed_nodes.contains_key(name) {
            Arc::make_mut(&mut self.departed_nodes).remove(name);
        }
    }

    /// Dates what has gone since the last call, and forgets what went before the grace period.
    pub(super) fn advance(&mut self, now: SystemTime, grace: Duration, present: &BTreeSet<AutoscalerSign>) {
        if grace.is_zero() {
            return;
        }
        let since = now.checked_sub(grace).unwrap_or(SystemTime::UNIX_EPOCH);
        self.since = Some(since);
        if self.departed_nodes.values().any(|departure| departure.left_at.is_none_or(|left_at| left_at <= since)) {
            Arc::make_mut(&mut self.departed_nodes)
                .retain(|_, departure| *departure.left_at.get_or_insert(now) > since);
        }
        let mut signs: BTreeMap<_, _> = present.iter().map(|sign| (sign.clone(), None)).collect();
        for (sign, went_at) in self.signs.iter() {
            let went_at = went_at.unwrap_or(now);
            if went_at > since {
                signs.entry(sign.clone()).or_insert(Some(went_at));
            }
        }
        self.signs = Arc::new(signs);
    }
}
