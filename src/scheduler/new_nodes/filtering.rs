//! Runs the filters on a node that does not exist yet.

use super::node_pools::has_given_label;
use crate::cluster::NodeSet;
use crate::cluster::node_shape::{NodeShape, ShapeOrigin};
use crate::model::well_known::{HOSTNAME, NODE_NAME_FIELD, ZONE};
use crate::model::{Allowed, Conjunction, NodeTerm, Polarity, Requirement, Str};
use crate::scheduler::reason::Reason;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::{Task, filters};

/// What the filters ask of a node of one shape, and how far they limit it.
pub struct NewNode<'a> {
    pub shape: &'a NodeShape,
    /// The existing nodes that could take a replica.
    pub eligible: &'a NodeSet,
    pub required_labels: Vec<Requirement>,
    pub required_names: Vec<Requirement>,
    /// The node has to meet a term of each list.
    pub required_terms: Vec<&'a [NodeTerm]>,
    pub(super) refusal: Option<Box<dyn Reason>>,
    replicas_on_each: u64,
    replicas_on_all: u64,
}

impl<'a> NewNode<'a> {
    pub(super) fn filtered(task: &Task<'a>, shape: &'a NodeShape, eligible: &'a NodeSet) -> WithinSteps<Self> {
        let mut node = Self {
            shape,
            eligible,
            required_labels: task.cluster.preview.new_node_labels.clone(),
            required_names: Vec::new(),
            required_terms: Vec::new(),
            refusal: None,
            replicas_on_each: u64::MAX,
            replicas_on_all: u64::MAX,
        };
        for plugin in filters::plugins_for(task.pod) {
            (plugin.on_new_node)(task, &mut node)?;
        }
        Ok(node)
    }

    /// The first reason is the one that is reported.
    pub fn refuse(&mut self, reason: impl Reason + 'static) {
        self.refusal.get_or_insert(Box::new(reason));
    }

    pub fn limit_each_node(&mut self, replicas: u64) {
        self.replicas_on_each = self.replicas_on_each.min(replicas);
    }

    pub fn limit_all_nodes(&mut self, replicas: u64) {
        self.replicas_on_all = self.replicas_on_all.min(replicas);
    }

    pub(super) fn replicas(&self, task: &Task) -> WithinSteps<u64> {
        let each = self.replicas_on_each(task)?.unwrap_or_default();
        Ok(each.saturating_mul(self.shape.max_nodes.unwrap_or(u64::MAX)).min(self.replicas_on_all))
    }

    /// How many replicas one such node can take. `None` if the node would refuse the pod.
    pub(super) fn replicas_on_each(&self, task: &Task) -> WithinSteps<Option<u64>> {
        Ok((self.refusal.is_none() && self.can_have_labels(task)?).then_some(self.replicas_on_each))
    }

    /// Whether two nodes of this shape may differ in what the pod makes of them.
    pub(super) fn depends_on_open_labels(&self, task: &Task) -> bool {
        let terms = self.required_terms.iter().flat_map(|terms| terms.iter());
        let mut requirements = self.required_labels.iter().chain(terms.flat_map(|term| &term.expressions));
        // Whatever divides nodes into domains may divide a group too.
        let repelling = task.pod.footprint.required_terms(Polarity::Repel).map(|term| &term.topology_key);
        let mut topology_keys = repelling.chain(task.pod.hard_spread().map(|spread| &spread.topology_key));
        requirements.any(|requirement| self.shape.leaves_open(&requirement.key))
            || topology_keys.any(|key| key != HOSTNAME)
    }

    pub(super) fn can_have_labels(&self, task: &Task) -> WithinSteps<bool> {
        task.steps.charge((self.shape.labels.len() + self.required_labels.len()) * cost::REQUIREMENT)?;
        let labels = Conjunction::of(self.shape.labels.iter().chain(&self.required_labels));
        if !self.can_meet(task, &labels, &self.required_names) {
            return Ok(false);
        }
        match self.required_terms.split_first() {
            Some((first, others)) => self.can_meet_a_term(task, &labels, first, others),
            None => Ok(true),
        }
    }

    /// The requirements that every node for the pod has to meet: those that such a node can, and those that it cannot.
    pub(super) fn met_and_unmet(&self, task: &Task) -> WithinSteps<(Vec<Requirement>, Vec<Requirement>)> {
        let only_terms = self.required_terms.iter().filter(|terms| terms.len() == 1).flat_map(|terms| terms.iter());
        let required: Vec<_> =
            self.required_labels.iter().chain(only_terms.flat_map(|term| &term.expressions)).collect();
        let values: usize = required.iter().map(|requirement| requirement.values.len()).sum();
        task.steps.charge((self.shape.labels.len() + required.len()) * cost::REQUIREMENT + values * cost::MATCH)?;
        let labels = Conjunction::of(&self.shape.labels);
        Ok(required.into_iter().cloned().partition(|requirement| self.can_meet(task, &labels.and([requirement]), &[])))
    }

    /// Each of the `others` is tried beside the term, but not beside the rest of them, which would multiply.
    fn can_meet_a_term(
        &self,
        task: &Task,
        labels: &Conjunction,
        terms: &[NodeTerm],
        others: &[&[NodeTerm]],
    ) -> WithinSteps<bool> {
        'terms: for term in terms {
            let cost_of = |required: &Requirement| cost::REQUIREMENT + required.values.len() * cost::MATCH;
            task.steps.charge(term.requirements().map(cost_of).sum())?;
            let labels = labels.and(&term.expressions);
            if term.is_void() || !self.can_meet(task, &labels, &term.fields) {
                continue;
            }
            for other in others {
                if !self.can_meet_a_term(task, &labels, other, &[])? {
                    continue 'terms;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn can_meet(&self, task: &Task, labels: &Conjunction, names: &[Requirement]) -> bool {
        let nodes = &task.cluster.nodes;
        labels.contradiction().is_none()
            && labels.own_keys().all(|(key, allowed)| allowed.allows_absence() || self.may_have(task, key, allowed))
            && self.can_be_in_zone(labels.allowed(ZONE))
            && self.can_be_named(labels, HOSTNAME, |name| nodes.has_value(HOSTNAME, name))
            && self.can_be_named(&Conjunction::of(names), NODE_NAME_FIELD, |name| nodes.id(name).is_some())
    }

    fn can_be_in_zone(&self, allowed: &Allowed) -> bool {
        let is_in_region = |zone: &Str| zone.starts_with(self.shape.zone_prefix.as_str());
        allowed.allows_absence() || allowed.finite().is_none_or(|zones| zones.iter().any(is_in_region))
    }

    fn may_have(&self, task: &Task, key: &str, allowed: &Allowed) -> bool {
        self.shape.may_have(key)
            || self.shape.origin == ShapeOrigin::NodePool && has_given_label(task, self.shape, key, allowed)
    }

    /// Only an autoscaler that we know nothing of could give a node a name that the pod asks for.
    fn can_be_named(&self, required: &Conjunction, key: &str, is_taken: impl Fn(&Str) -> bool) -> bool {
        let Some(names) = required.allowed(key).finite() else { return true };
        if let Some(name) = &self.shape.name
            && key == NODE_NAME_FIELD
        {
            return names.contains(name);
        }
        let is_declared = self.shape.labels.iter().any(|known| known.key == key);
        is_declared || self.shape.origin == ShapeOrigin::Unknown && !names.iter().all(is_taken)
    }
}
