//! Why the API server would refuse each pod of a workload.

use std::cell::LazyCell;

use super::NextPod;
use crate::cluster::kinds::ObjectKind;
use crate::cluster::{Cluster, mutator};
use crate::model::{Departure, Edit, FieldPath, Footprint, Proposal, Str, Workload};

/// The most refusals from one check, since nobody reads more.
pub(super) const MAX_REFUSALS: usize = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Refusal {
    /// The check that fails, with the names of the container and the resource that fail it.
    pub key: String,
    /// The field at fault, in the workload.
    pub path: FieldPath,
    pub cause: String,
    pub fix: String,
    pub proposal: Option<Proposal>,
    /// The kinds of the other objects that are involved.
    pub rests_on: Vec<&'static ObjectKind>,
    pub by: Refuser,
    /// A value that the pod lacks, in a quota's words, such as `limits.cpu`. Another webhook could supply it.
    pub lacks: Option<Str>,
    /// The kind and name of a mutator that may supply what the pod lacks.
    pub supplier: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Refuser {
    /// Validation, or an admission plugin other than ResourceQuota.
    #[default]
    ApiServer,
    Quota,
    /// Our own webhook, for a PlacementPolicy.
    Policy,
}

impl Refusal {
    /// `field` is under the pod spec.
    pub fn new(
        workload: &Workload,
        key: &str,
        field: impl Into<FieldPath>,
        cause: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        let path = workload.raw.spec_path(field);
        Self { key: key.into(), path, cause: cause.into(), fix: fix.into(), ..Self::default() }
    }

    /// For a field that the pod would do without.
    pub fn cured_by_removing(self, field: impl Into<FieldPath>) -> Self {
        self.cured_by(Departure::Removal, [Edit::Remove(field.into())])
    }

    /// The edits are under the pod spec.
    pub fn cured_by(self, departure: Departure, edits: impl Into<Vec<Edit>>) -> Self {
        Self { proposal: Some(Proposal::in_pod_spec(departure, edits)), ..self }
    }

    pub fn resting_on(mut self, kind: &'static ObjectKind) -> Self {
        self.rests_on.push(kind);
        self
    }
}

/// Once admission has run on a template: what the pod lacks is in doubt if a mutator that we do not know sees it.
pub(super) fn name_suppliers(cluster: &Cluster, workload: &Workload, next_pod: &mut NextPod) {
    let supplier = LazyCell::new(|| supplier(cluster, workload, &next_pod.pod.footprint));
    for refusal in next_pod.refusals.iter_mut().filter(|refusal| refusal.lacks.is_some()) {
        refusal.supplier = supplier.clone();
        refusal.rests_on.extend(mutator::EVIDENCE);
    }
}

/// What may give the pod a request or a limit that its template lacks.
pub fn supplier(cluster: &Cluster, workload: &Workload, pod: &Footprint) -> Option<String> {
    match workload.raw.operated_group() {
        Some(_) => Some("its operator".into()),
        None => mutator::find(cluster, pod),
    }
}
