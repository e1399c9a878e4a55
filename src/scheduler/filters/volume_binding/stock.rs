//! The free volumes as one dry run uses them up.

use std::collections::hash_map::Entry;

use super::nodes_reaching;
use crate::cluster::free_volumes::{Claimant, FreeVolumes, Pile};
use crate::cluster::reservations::Reservation;
use crate::cluster::{Map, NodeId, NodeSet};
use crate::model::Str;
use crate::scheduler::Task;
use crate::scheduler::steps::{WithinSteps, cost};

/// A claim of the next replica that could bind to one of the free volumes.
struct OpenClaim<'a> {
    claimant: Claimant<'a>,
    /// The piles that have a free volume for the claim, with their positions.
    piles: Vec<(usize, &'a Pile)>,
}

pub struct Stock<'a> {
    task: Task<'a>,
    /// The nodes that reach each pile that a claim has needed, by its position.
    nodes: Map<usize, NodeSet>,
    choices: Vec<OpenClaim<'a>>,
    /// The name of the volume and the position of its pile, for each claim of a placed replica that has bound one.
    bound: Map<Str, (&'a Str, usize)>,
    taken: foldhash::HashSet<&'a Str>,
    /// For each replica placed, the claims that it bound.
    by_replica: Vec<Vec<Str>>,
}

impl<'a> Stock<'a> {
    pub fn new(task: &Task<'a>) -> Self {
        let (nodes, choices, bound, taken, by_replica) = Default::default();
        Self { task: *task, nodes, choices, bound, taken, by_replica }
    }

    pub fn reservations(&self) -> Vec<Reservation> {
        let pod = self.task.pod;
        let is_ephemeral = |claim: &Str| {
            let prefix = claim.rsplit_once('-').map(|(prefix, _)| prefix);
            pod.claim_templates.iter().any(|template| !template.outlives_pod && prefix == Some(&template.name_prefix))
        };
        let reservation = |(claim, (volume, _)): (&Str, &(&Str, usize))| Reservation::Volume {
            name: Str::clone(volume),
            namespace: pod.footprint.namespace.clone(),
            claim: (!is_ephemeral(claim)).then(|| claim.clone()),
        };
        self.bound.iter().map(reservation).collect()
    }

    pub fn has_bound_any(&self) -> bool {
        !self.bound.is_empty()
    }

    pub fn nodes_of_volume_bound_to(&self, claim: &Str) -> Option<NodeSet> {
        self.nodes.get(&self.bound.get(claim)?.1).cloned()
    }

    pub fn forget_choices(&mut self) {
        self.choices.clear();
    }

    /// Notes the claim for the next replica, and returns the nodes that reach some volume for it.
    pub fn choose(&mut self, volumes: &'a FreeVolumes, claimant: Claimant<'a>) -> WithinSteps<NodeSet> {
        let task = self.task;
        let mut nodes = NodeSet::new();
        let mut piles = Vec::new();
        for (position, pile) in volumes.piles_for(&claimant) {
            let mut visits = 0;
            let has_one = pile.smallest(&claimant, |name| self.taken.contains(name), &mut visits).is_some();
            // Binding may search the pile once more.
            task.steps.charge(cost::node_set(task.cluster) + 2 * visits * cost::VISIT)?;
            if has_one {
                let reaching = match self.nodes.entry(position) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => unknown.insert(nodes_reaching(&task, pile.node_terms.as_deref())?),
                };
                nodes.union_with(reaching);
                piles.push((position, pile));
            }
        }
        self.choices.push(OpenClaim { claimant, piles });
        Ok(nodes)
    }

    /// Each claim of the next replica takes the smallest volume that the node reaches.
    pub fn bind(&mut self, node: NodeId) {
        let mut claims = Vec::new();
        for OpenClaim { claimant, piles } in &self.choices {
            let is_reached = |position: &usize| self.nodes.get(position).is_some_and(|nodes| nodes.contains(node));
            let smallest = piles.iter().filter(|(position, _)| is_reached(position)).filter_map(|(position, pile)| {
                Some((pile.smallest(claimant, |name| self.taken.contains(name), &mut 0)?, *position))
            });
            if !self.bound.contains_key(&claimant.name)
                && let Some((volume, position)) = smallest.min()
            {
                self.taken.insert(volume.name);
                self.bound.insert(claimant.name.clone(), (volume.name, position));
                claims.push(claimant.name.clone());
            }
        }
        self.by_replica.push(claims);
    }

    /// Frees what the last replica has bound.
    pub fn unbind(&mut self) {
        for claim in self.by_replica.pop().unwrap_or_default() {
            if let Some((volume, _)) = self.bound.remove(&claim) {
                self.taken.remove(volume);
            }
        }
    }
}
