//! Proposals for a request that is too large: the largest that fits.

use crate::cluster::NodeSet;
use crate::cluster::kinds::node_pool::NodePool;
use crate::model::misspelling::corrections;
use crate::model::quantity::{amount, as_thousandths};
use crate::model::resources::is_extended;
use crate::model::sizing::{REQUESTS, largest_passing, unit};
use crate::model::{Proposal, Sizing};
use crate::scheduler::ceiling::Surroundings;
use crate::scheduler::replicas::{self, Choice};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::wording::{Wording, daemon_sets};
use crate::scheduler::{OwnPod, Task, World, bound};

/// A NodePool says how large its machines are, and the kubelet keeps about one part in this many for itself.
const KUBELET_SHARE: i64 = 10;

impl Wording<'_> {
    /// `nodes` have too little of the resource. A node group that lacks it too has `offered` on each node.
    pub fn proposals_for_request(
        &self,
        resource: &str,
        nodes: &NodeSet,
        offered: Option<i64>,
        world: World,
    ) -> WithinSteps<Vec<Proposal>> {
        let sizing = Sizing::new(self.workload.pod_spec(), resource);
        let requested = self.task.pod.footprint.demand.requests.amount(resource);
        let lowered_to = |most: i64| sizing.lowered_by(REQUESTS, as_thousandths(resource, requested - most));
        let fits_now =
            self.largest_request(resource, |task| Ok(replicas::place(task, Choice::FirstFeasible)?.is_complete()))?;
        if world == World::Now {
            return Ok(Vec::from_iter(fits_now.and_then(lowered_to)));
        }

        let capacity = &self.task.cluster.capacity;
        let healthy = &capacity.column(resource).healthy;
        let largest_node = nodes.ones().map(|node| healthy.get(node)).max().max(offered);
        // Where no size is enough by itself, another fault is next, and the nodes' sizes are all that there is to go by.
        let fits_in_time =
            self.largest_request(resource, can_ever_run)?.or(largest_node.filter(|size| *size < requested));
        let reserved = self.reserved_on_a_node(resource, fits_in_time.unwrap_or_default())?;
        let largest = fits_now.max(fits_in_time.map(|size| if size > reserved { size - reserved } else { size }));

        let mut proposals = Vec::from_iter(sizing.with_smaller_unit());
        if healthy.at_least(1).is_clear() {
            let guesses = corrections(resource, capacity.resources());
            proposals.extend(guesses.into_iter().map(|(meant, departure)| sizing.renamed(meant, departure)));
        }
        match largest.filter(|size| *size > 0) {
            Some(size) => proposals.extend(lowered_to(size)),
            None => proposals.push(sizing.removed()),
        }
        Ok(proposals)
    }

    /// Below the present request. An edit of the template replaces every pod.
    fn largest_request(&self, resource: &str, fits: fn(&Task) -> WithinSteps<bool>) -> WithinSteps<Option<i64>> {
        let task = &self.task;
        let leaving: Vec<OwnPod> = task.kept.iter().chain(task.leaving).copied().collect();
        let requested = task.pod.footprint.demand.requests.amount(resource);
        let step = amount(resource, unit(resource));
        let mut pod = task.pod.clone();
        let units = largest_passing(((requested - 1) / step).into(), |units| {
            task.steps.charge(cost::POD * (1 + leaving.len()))?;
            let requests = &mut pod.footprint.demand.requests;
            requests.add(resource, units as i64 * step - requests.amount(resource));
            fits(&Task { pod: &pod, kept: &[], leaving: &leaving, ..*task })
        })?;
        Ok(units.map(|units| units as i64 * step))
    }

    /// What even a new node of this size does not have for the pod.
    fn reserved_on_a_node(&self, resource: &str, size: i64) -> WithinSteps<i64> {
        let daemons = if self.is_daemon { Default::default() } else { daemon_sets(&self.task)? };
        let pods = daemons.values().filter_map(|groups| groups.first());
        let of_daemons = pods.map(|pod| pod.footprint.demand.requests.amount(resource)).fold(0, i64::saturating_add);
        let is_machine_size = self.task.cluster.objects.has_any::<NodePool>() && !is_extended(resource);
        Ok(of_daemons.saturating_add(if is_machine_size { size / KUBELET_SHARE } else { 0 }))
    }
}

fn can_ever_run(task: &Task) -> WithinSteps<bool> {
    Ok(bound::of_all(task, Surroundings::default())?.is_none_or(|bound| bound.most >= task.places_needed()))
}
