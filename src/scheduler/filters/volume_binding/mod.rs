//! A pod goes where its bound volumes are, and where its unbound claims can get one. Includes VolumeZone.

mod reasons;
mod stock;

use self::reasons::{ClaimFault, ClaimProblem};
use self::stock::Stock;
use super::node_affinity::matching_any;
use super::{CheckedBy, Filter, Plugin, PreFiltered};
use crate::cluster::evidence::Evidence;
use crate::cluster::free_volumes::Claimant;
use crate::cluster::kinds::persistent_volume::{self, Volume};
use crate::cluster::kinds::persistent_volume_claim::{self, Claim};
use crate::cluster::kinds::storage_class::{self, class_of};
use crate::cluster::reservations::Reservation;
use crate::cluster::{NodeId, NodeSet};
use crate::model::well_known::{REGION, ZONE, successor};
use crate::model::{ClaimSpec, NodeTerm, Operator, Requirement, Str};
use crate::scheduler::new_nodes::NewNode;
use crate::scheduler::reason::Rejection;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin = Plugin { checked_by: CheckedBy::Scheduler, pre_filter, on_new_node, add_evidence };

const ZONE_LABELS: [&str; 4] =
    ["failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region", ZONE, REGION];

struct VolumeBinding<'a> {
    task: Task<'a>,
    world: World,
    stock: Stock<'a>,
    /// Some replica has a claim of its own already, which may tie it to other nodes than the rest.
    replicas_differ: bool,

    rejections: Vec<Rejection>,
}

fn has_claims(task: &Task) -> bool {
    !task.pod.footprint.claims.is_empty() || !task.pod.claim_templates.is_empty()
}

fn add_evidence(task: &Task, evidence: &mut Evidence) {
    if has_claims(task) {
        for kind in [&persistent_volume_claim::KIND, &persistent_volume::KIND, &storage_class::KIND] {
            evidence.insert_for_both(kind);
        }
    }
}

fn pre_filter<'a>(task: &Task<'a>, world: World) -> PreFiltered<'a> {
    if !has_claims(task) {
        return Ok(None);
    }
    let mut filter =
        VolumeBinding { task: *task, world, stock: Stock::new(task), replicas_differ: false, rejections: Vec::new() };
    filter.filter_by_shared_claims()?;
    Ok(Some(Box::new(filter)))
}

/// A new node has to reach each bound volume that all replicas share.
fn on_new_node<'a>(task: &Task<'a>, node: &mut NewNode<'a>) -> WithinSteps<()> {
    let objects = &task.cluster.objects;
    let pod = &task.pod.footprint;
    for name in &pod.claims {
        if let Some(claim) = objects.get_in::<Claim>(&pod.namespace, name)
            && claim.is_bound
            && !claim.is_unusable
            && let Some(volume) = objects.get::<Volume>(&claim.spec.volume)
            && let Some(terms) = &volume.node_terms
        {
            node.required_terms.push(terms);
        }
    }
    Ok(())
}

fn nodes_reaching(task: &Task, terms: Option<&[NodeTerm]>) -> WithinSteps<NodeSet> {
    match terms {
        Some(terms) => matching_any(task, terms),
        None => Ok(task.cluster.nodes.all.clone()),
    }
}

impl<'a> VolumeBinding<'a> {
    fn reject(&mut self, claim: &Str, problem: ClaimFault, nodes: NodeSet) {
        self.rejections.push(Rejection::new(ClaimProblem { claim: claim.clone(), problem }, nodes));
    }

    fn allow_only(&mut self, claim: &Str, problem: ClaimFault, nodes: &NodeSet) {
        self.reject(claim, problem, self.task.cluster.nodes.all_but(nodes));
    }

    /// Refuses every node for now. What is awaited may yet be applied, so it proves nothing.
    fn wait(&mut self, claim: &Str, problem: ClaimFault) {
        if self.world == World::Now {
            self.allow_only(claim, problem, &NodeSet::new());
        }
    }

    fn filter_by_shared_claims(&mut self) -> WithinSteps<()> {
        self.rejections.clear();
        self.stock.forget_choices();
        let task = self.task;
        let pod = &task.pod.footprint;
        task.steps.charge(pod.claims.len() * cost::constraint(task.cluster))?;
        for name in &pod.claims {
            match task.cluster.objects.get_in::<Claim>(&pod.namespace, name) {
                Some(claim) => self.filter_by_claim(name, claim)?,
                None => self.wait(name, ClaimFault::NotFound),
            }
        }
        Ok(())
    }

    fn filter_by_claim(&mut self, name: &Str, claim: &'a Claim) -> WithinSteps<()> {
        let cluster = self.task.cluster;
        let (_, class) = class_of(cluster, &claim.spec);
        let binds_late = class.is_some_and(|class| class.binds_late) && claim.spec.volume.is_empty();
        if claim.is_unusable {
            self.wait(name, ClaimFault::Unusable);
        } else if claim.is_bound {
            match cluster.objects.get::<Volume>(&claim.spec.volume) {
                Some(volume) => self.filter_by_volume(name, volume)?,
                None => self.wait(name, ClaimFault::VolumeMissing),
            }
        } else if let Some(volume) = self.reserved_volume(name) {
            self.filter_by_volume(name, volume)?;
        } else if !binds_late {
            self.wait(name, ClaimFault::Unbound);
        } else if !claim.selected_node.is_empty() && self.world == World::Now {
            let chosen = cluster.nodes.id(&claim.selected_node).into_iter().collect();
            self.allow_only(name, ClaimFault::NoVolumeToBind, &chosen);
        } else {
            self.filter_by_unbound_claim(name, &claim.spec)?;
        }
        Ok(())
    }

    /// Another order of placement could have bound another volume, so a reservation proves nothing.
    fn reserved_volume(&self, claim: &Str) -> Option<&'a Volume> {
        let cluster = self.task.cluster;
        let name = cluster.reservations.volume_of(&self.task.pod.footprint.namespace, claim)?;
        if self.world == World::Now { cluster.objects.get(name) } else { None }
    }

    fn filter_by_volume(&mut self, claim: &Str, volume: &Volume) -> WithinSteps<()> {
        let reaching = nodes_reaching(&self.task, volume.node_terms.as_deref())?;
        self.allow_only(claim, ClaimFault::NodeAffinityConflict, &reaching);
        let nodes = &self.task.cluster.nodes;
        let having = |key: &str| nodes.matching(&Requirement::exists(key));
        for (key, zones) in ZONE_LABELS.into_iter().filter_map(|key| Some((key, volume.labels.get(key)?))) {
            let values = zones.split("__").map(|zone| Str::new(zone.trim())).collect();
            let inside = Requirement { key: key.into(), operator: Operator::In, values };
            // The scheduler passes over a label that it cannot parse.
            if inside.values.iter().any(|zone| zone.is_empty()) {
                continue;
            }
            let by_new_name = Requirement { key: successor(key).unwrap_or(key).into(), ..inside.clone() };
            // A node with none of the zone labels passes, and one without the old label is read by the new.
            let mut outside = ZONE_LABELS.into_iter().fold(nodes.none(), |zoned, key| &zoned | &having(key));
            outside.difference_with(&nodes.matching(&inside));
            outside.difference_with(&nodes.matching(&by_new_name).difference(&having(key)).collect());
            self.reject(claim, ClaimFault::ZoneConflict, outside);
        }
        Ok(())
    }

    fn filter_by_unbound_claim(&mut self, name: &Str, claim: &'a ClaimSpec) -> WithinSteps<()> {
        if let Some(volume) = self.reserved_volume(name) {
            return self.filter_by_volume(name, volume);
        }
        let task = self.task;
        let (class_name, class) = class_of(task.cluster, claim);
        let provisioner = class.filter(|class| class.can_provision);
        if self.world == World::Emptied && provisioner.is_none_or(|class| !class.binds_late) {
            return Ok(());
        }
        let nodes = if let Some(nodes) = self.stock.nodes_of_volume_bound_to(name) {
            nodes
        } else {
            let namespace = &task.pod.footprint.namespace;
            // Another order of placement could have left a reserved volume free, so a proof counts those too.
            let volumes = match self.world {
                World::Now => task.cluster.unreserved_volumes(),
                World::Emptied => task.cluster.free_volumes(),
            };
            let mut nodes = self
                .stock
                .choose(volumes, Claimant { namespace, name: name.clone(), class: class_name, spec: claim })?;
            if let Some(class) = provisioner {
                nodes.union_with(&nodes_reaching(&task, class.topologies.as_deref())?);
            }
            nodes
        };
        if nodes.is_clear() && class.is_none_or(|class| !class.binds_late) {
            self.wait(name, ClaimFault::Unbound);
        } else {
            self.allow_only(name, ClaimFault::NoVolumeToBind, &nodes);
        }
        Ok(())
    }
}

impl Filter for VolumeBinding<'_> {
    fn rejections(&self) -> &[Rejection] {
        &self.rejections
    }

    fn start_replica(&mut self, ordinal: u64) -> WithinSteps<()> {
        self.filter_by_shared_claims()?;
        let task = self.task;
        task.steps.charge(task.pod.claim_templates.len() * cost::constraint(task.cluster))?;
        for template in &task.pod.claim_templates {
            let name = template.claim_name(ordinal);
            match task.cluster.objects.get_in::<Claim>(&task.pod.footprint.namespace, &name) {
                Some(claim) if template.outlives_pod => {
                    self.replicas_differ = true;
                    self.filter_by_claim(&name, claim)?;
                }
                _ => self.filter_by_unbound_claim(&name, &template.spec)?,
            }
        }
        Ok(())
    }

    fn order_matters(&self) -> bool {
        self.replicas_differ || self.stock.has_bound_any()
    }

    fn reserve(&mut self, node: NodeId) {
        // In the emptied world more volumes may be made, so none is used up.
        if self.world == World::Now {
            self.stock.bind(node);
        }
    }

    fn reservations(&self) -> Vec<Reservation> {
        self.stock.reservations()
    }

    fn unreserve(&mut self) {
        self.stock.unbind();
    }
}
