//! Whether the API server lets a pod be made, and what is used of each ResourceQuota while pods go and come.

use super::{Edit, Sandbox};
use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::cluster::kinds::resource_quota::{Quota, Used};
use crate::cluster::reservations::Reservation;
use crate::dry_run::quota;
use crate::model::{ClaimSpec, Footprint, Json, Str};
use crate::next_pod::NextPod;
use crate::scheduler::steps::{Steps, WithinSteps, cost};
use crate::scheduler::wording::Explanation;

#[derive(Clone, Debug)]
pub enum Refused {
    /// By admission or by a policy, or for lack of an object.
    AnyPod(Explanation),
    Quota(QuotaState),
}

/// One resource of one quota, in thousandths.
#[derive(Clone, Debug)]
pub struct QuotaState {
    pub quota: Str,
    pub resource: Str,
    pub hard: i128,
    pub used: i128,
    /// Whether that is from the quota's status.
    is_counted: bool,
}

impl Sandbox {
    /// Charges the quotas for the replica of this ordinal and for its new claims, unless something refuses it.
    pub fn admit(&mut self, next: &NextPod, ordinal: u64, steps: &Steps) -> WithinSteps<Result<(), Refused>> {
        if let Some(why) = next.why_refused() {
            return Ok(Err(Refused::AnyPod(why)));
        }
        let pod = next.scheduled();
        let namespace = &pod.footprint.namespace;
        let cluster = self.cluster();
        let mut claims = Vec::new();
        let mut lasting = Vec::new();
        for template in &pod.claim_templates {
            let name = template.claim_name(ordinal);
            let exists = cluster.objects.get_in::<Claim>(namespace, &name).is_some()
                || cluster.reservations.has_claim(namespace, &name);
            if !template.outlives_pod || !exists {
                claims.push(template.spec.clone());
                lasting.extend(template.outlives_pod.then_some(name));
            }
        }
        let charges = self.charges(&pod.footprint, &claims, steps)?;
        if let Some(short) = first_exceeded(&charges) {
            return Ok(Err(Refused::Quota(short)));
        }
        self.charge(namespace, charges, 1);
        for name in lasting {
            self.edit(Edit::Reserved {
                reservation: Reservation::Claim { namespace: namespace.clone(), name },
                is_held: true,
            });
        }
        Ok(Ok(()))
    }

    /// The quota that has no room for one more pod like this one.
    pub fn quota_that_refuses(&self, pod: &Footprint, steps: &Steps) -> WithinSteps<Option<QuotaState>> {
        Ok(first_exceeded(&self.charges(pod, &ephemeral_claims(pod), steps)?))
    }

    /// `sign` is 1 for a pod that comes and -1 for one that goes, either with its ephemeral claims.
    pub(super) fn charge_for_pod(&mut self, pod: &Footprint, sign: i128, steps: &Steps) -> WithinSteps<()> {
        if self.cluster().objects.all_in::<Quota>(&pod.namespace).next().is_some() {
            let charges = self.charges(pod, &ephemeral_claims(pod), steps)?;
            self.charge(&pod.namespace, charges, sign);
        }
        Ok(())
    }

    /// Each resource of a quota that the pod and the claims count against, with how much they add.
    fn charges(&self, pod: &Footprint, claims: &[ClaimSpec], steps: &Steps) -> WithinSteps<Vec<(QuotaState, i128)>> {
        let cluster = self.cluster();
        let mut charges = Vec::new();
        for (name, quota) in cluster.objects.sorted_in::<Quota>(&pod.namespace) {
            steps.charge(quota.hard.len() * cost::MATCH)?;
            for resource in quota.hard.keys() {
                let of_claims: i128 = claims.iter().map(|claim| quota.claim_usage(cluster, resource, claim)).sum();
                let added = quota.pod_usage(resource, pod) + of_claims;
                if added > 0 {
                    charges.push((self.state(&pod.namespace, name, quota, resource, steps)?, added));
                }
            }
        }
        Ok(charges)
    }

    fn charge(&mut self, namespace: &Str, charges: Vec<(QuotaState, i128)>, sign: i128) {
        for (state, added) in charges {
            self.add_used(namespace, state, sign * added);
        }
    }

    /// For what a whole workload uses, its claims and other objects included.
    pub fn set_used(&mut self, namespace: &Str, usage: &[Used], steps: &Steps) -> WithinSteps<()> {
        for Used { quota: name, resource, amount } in usage {
            let Some(quota) = self.cluster().objects.get_in::<Quota>(namespace, name) else { continue };
            let state = self.state(namespace, name, quota, resource, steps)?;
            let added = amount - state.used;
            self.add_used(namespace, state, added);
        }
        Ok(())
    }

    fn state(
        &self,
        namespace: &str,
        name: &Str,
        quota: &Quota,
        resource: &Str,
        steps: &Steps,
    ) -> WithinSteps<QuotaState> {
        Ok(QuotaState {
            quota: name.clone(),
            resource: resource.clone(),
            hard: quota.hard.get(resource).copied().unwrap_or_default(),
            used: quota::used(self.cluster(), steps, namespace, quota, resource)?,
            is_counted: quota.used.contains_key(resource),
        })
    }

    fn add_used(&mut self, namespace: &Str, state: QuotaState, added: i128) {
        let QuotaState { quota, resource, used, is_counted, .. } = state;
        // The count that a quota's controller has yet to make is no edit, and no undo takes it back.
        if !is_counted {
            self.store.add_quota_used(namespace, &quota, &resource, used);
        }
        self.edit(Edit::QuotaUsed { namespace: namespace.clone(), quota, resource, added });
    }
}

fn first_exceeded(charges: &[(QuotaState, i128)]) -> Option<QuotaState> {
    charges.iter().find(|(quota, added)| quota.used + added > quota.hard).map(|(quota, _)| quota.clone())
}

fn ephemeral_claims(pod: &Footprint) -> Vec<ClaimSpec> {
    if !pod.spec.may_mention("ephemeral") {
        return Vec::new();
    }
    let spec = pod.spec.parse();
    let templates = spec["volumes"].items().iter().map(|volume| &volume["ephemeral"]["volumeClaimTemplate"]);
    templates.filter(|template| template.is_object()).map(ClaimSpec::read).collect()
}
