//! The claims that a workload has, and those that it has yet to get.

use std::collections::{BTreeSet, HashSet};

use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::model::{ClaimSpec, ClaimTemplate, Str, VolumeSource};
use crate::next_pod::own_pods::OwnPods;
use crate::request::Request;
use crate::scheduler::Task;
use crate::scheduler::steps::{WithinSteps, cost};
#[derive(Default)]
pub struct Claims<'a> {
    pub existing: Vec<&'a ClaimSpec>,
    /// The claims that are applied with the workload.
    pub unmade: Vec<&'a ClaimSpec>,
    /// A StatefulSet's templates, each with the number of ordinals that lack its claim.
    pub wanted: Vec<(&'a ClaimSpec, u64)>,
    /// Each pod has these for as long as it exists.
    pub ephemeral: Vec<&'a ClaimSpec>,
    /// The ephemeral claims of the stored template's pods.
    pub old_ephemeral: Vec<&'a ClaimSpec>,
}

impl<'a> Claims<'a> {
    pub fn of(request: &Request<'a>, task: &Task<'a>, own: &OwnPods) -> WithinSteps<Self> {
        let mut claims = Self::default();
        let pod = task.pod;
        let names: BTreeSet<&Str> = pod.footprint.claims.iter().collect();
        for claim in
            names.into_iter().filter_map(|name| task.cluster.objects.get_in::<Claim>(&pod.footprint.namespace, name))
        {
            claims.add(claim);
        }
        for template in &pod.claim_templates {
            if template.outlives_pod {
                claims.add_of_ordinals(task, own, template)?;
            } else {
                claims.ephemeral.push(&template.spec);
            }
        }
        for (_, source) in request.stored().iter().flat_map(|stored| &stored.template.volumes) {
            if let VolumeSource::Ephemeral(spec) = source {
                claims.old_ephemeral.push(spec);
            }
        }
        Ok(claims)
    }

    fn add(&mut self, claim: &'a Claim) {
        if claim.is_unmade { self.unmade.push(&claim.spec) } else { self.existing.push(&claim.spec) }
    }

    fn add_of_ordinals(&mut self, task: &Task<'a>, own: &OwnPods, template: &'a ClaimTemplate) -> WithinSteps<()> {
        let ordinals = task.first_ordinal..task.first_ordinal + task.replicas;
        task.steps.charge(own.bound.len() * cost::VISIT)?;
        let mut served: HashSet<u64> =
            own.bound.iter().filter_map(|pod| pod.ordinal).filter(|ordinal| ordinals.contains(ordinal)).collect();
        for (name, claim) in task.cluster.objects.all_in::<Claim>(&task.pod.footprint.namespace) {
            task.steps.charge(cost::MATCH)?;
            if let Some((prefix, ordinal)) = name.rsplit_once('-')
                && prefix == template.name_prefix
                && let Some(ordinal) = ordinal.parse().ok().filter(|ordinal| ordinals.contains(ordinal))
            {
                self.add(claim);
                served.insert(ordinal);
            }
        }
        self.wanted.push((&template.spec, task.replicas.saturating_sub(served.len() as u64)));
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.existing.len() + self.unmade.len() + self.wanted.len() + self.ephemeral.len() + self.old_ephemeral.len()
    }
}
