//! What can be wrong with a claim, in the scheduler's words and in ours.

use std::borrow::Cow;

use crate::cluster::NodeSet;
use crate::cluster::free_volumes::Claimant;
use crate::cluster::kinds::persistent_volume::Volume;
use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::cluster::kinds::storage_class::{StorageClass, class_of};
use crate::model::fix::Base;
use crate::model::misspelling::corrections;
use crate::model::quantity::display;
use crate::model::text::{list, nearest};
use crate::model::{ClaimSpec, Edit, FieldPath, Json, Proposal, Str};
use crate::scheduler::World;
use crate::scheduler::reason::{Reason, Reporting};
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::wording::{Explanation, Wording};

const APPLY_IT: &str = "Apply it, or correct the name.";

#[derive(Clone, Copy, Debug)]
pub enum ClaimFault {
    NotFound,
    /// The claim is being deleted, or its volume is lost.
    Unusable,
    Unbound,
    VolumeMissing,
    NoVolumeToBind,
    NodeAffinityConflict,
    ZoneConflict,
}

#[derive(Debug)]
pub struct ClaimProblem {
    pub claim: Str,
    pub problem: ClaimFault,
}

impl Reason for ClaimProblem {
    fn scheduler_text(&self) -> Cow<'static, str> {
        let claim = &self.claim;
        match self.problem {
            ClaimFault::NotFound => format!("persistentvolumeclaim \"{claim}\" not found").into(),
            ClaimFault::Unusable => format!("persistentvolumeclaim \"{claim}\" is being deleted").into(),
            ClaimFault::Unbound => "pod has unbound immediate PersistentVolumeClaims".into(),
            ClaimFault::VolumeMissing => {
                "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)".into()
            }
            ClaimFault::NoVolumeToBind => "node(s) didn't find available persistent volumes to bind".into(),
            ClaimFault::NodeAffinityConflict => "node(s) didn't match PersistentVolume's node affinity".into(),
            ClaimFault::ZoneConflict => "node(s) had no available volume zone".into(),
        }
    }

    fn reporting(&self) -> Reporting {
        match self.problem {
            ClaimFault::NotFound => Reporting::Alone { precedence: 0 },
            ClaimFault::Unusable => Reporting::Alone { precedence: 1 },
            ClaimFault::Unbound => Reporting::Alone { precedence: 2 },
            ClaimFault::VolumeMissing | ClaimFault::NoVolumeToBind | ClaimFault::NodeAffinityConflict => {
                Reporting::WithOthers
            }
            ClaimFault::ZoneConflict => Reporting::First,
        }
    }

    fn explain_limit(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let ClaimFault::NoVolumeToBind = self.problem else { return self.explain_wait(wording, nodes) };
        let cause =
            format!("the StorageClass of the PVC {} cannot provision on any node that the pod may use", self.claim);
        let fix = "Let the pod run within the StorageClass's allowedTopologies, or use another one.";
        Ok(wording.explanation("volumes", cause, fix))
    }

    fn explain_wait(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let claim = &self.claim;
        Ok(match self.problem {
            ClaimFault::NotFound => wording.explanation("volumes", format!("the PVC {claim} does not exist"), APPLY_IT),
            ClaimFault::Unusable => {
                let cause = format!("the PVC {claim} is being deleted, or has lost its volume");
                wording.explanation("volumes", cause, "Create it again.")
            }
            ClaimFault::Unbound | ClaimFault::VolumeMissing | ClaimFault::NoVolumeToBind => {
                self.explain_no_volume(wording)
            }
            ClaimFault::NodeAffinityConflict | ClaimFault::ZoneConflict => self.explain_unreachable_volume(wording),
        })
    }

    /// Only the class of a claim that the workload itself describes.
    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        let objects = &wording.task.cluster.objects;
        let mut proposals = Vec::new();
        for (position, template) in wording.task.pod.claim_templates.iter().enumerate() {
            let class = template.spec.class.as_deref().unwrap_or_default();
            if class.is_empty() || objects.get::<StorageClass>(class).is_some() {
                continue;
            }
            let mut volumes = wording.workload.pod_spec()["volumes"].items().iter();
            let (base, claim) = match volumes.position(|volume| volume["name"] == *template.volume) {
                Some(index) if !template.outlives_pod => (
                    Base::PodSpec,
                    FieldPath::of("volumes").index(index).field("ephemeral").field("volumeClaimTemplate"),
                ),
                _ => (Base::Object, FieldPath::of("spec.volumeClaimTemplates").index(position)),
            };
            for (meant, departure) in corrections(class, objects.all::<StorageClass>().map(|(name, _)| name.as_str())) {
                let edits = vec![Edit::set(claim.field("spec").field("storageClassName"), meant)];
                proposals.push(Proposal { departure, base, edits });
            }
        }
        Ok(proposals)
    }
}

impl ClaimProblem {
    fn stored<'a>(&self, wording: &Wording<'a>) -> Option<&'a Claim> {
        wording.task.cluster.objects.get_in(&wording.task.pod.footprint.namespace, &self.claim)
    }

    fn explain_unreachable_volume(&self, wording: &Wording) -> Explanation {
        let mut cause =
            format!("the volume of the PVC {} cannot be reached from any node that the pod may use", self.claim);
        let volume =
            self.stored(wording).and_then(|claim| wording.task.cluster.objects.get::<Volume>(&claim.spec.volume));
        if !wording.redacts_nodes
            && let Some(term) = volume.and_then(|volume| volume.node_terms.as_ref()?.first())
        {
            cause += &format!(" (it needs {})", list(&term.expressions));
        }
        wording.explanation("volumes", cause, "Let the pod run where the volume is, or move the data to a new PVC.")
    }

    /// A cause and a fix. `None` where a volume is on its way.
    fn explain_static_volumes(&self, wording: &Wording, spec: &ClaimSpec) -> Option<(String, String)> {
        let claim = &self.claim;
        let cluster = wording.task.cluster;
        let (class_name, class) = class_of(cluster, spec);
        let namespace = &wording.task.pod.footprint.namespace;
        let claimant = Claimant { namespace, name: claim.clone(), class: class_name, spec };
        let piles: Vec<_> = cluster.free_volumes().piles_for(&claimant).map(|(_, pile)| pile).collect();
        let is_served = piles.iter().any(|pile| pile.smallest(&claimant, |_| false, &mut 0).is_some());
        if class.is_some_and(|class| class.can_provision) || is_served && matches!(self.problem, ClaimFault::Unbound) {
            return None;
        }
        let size = display("storage", spec.bytes);
        let mut fix = format!("Add a PersistentVolume of at least {size} that suits it");
        let shortage = match piles.iter().filter_map(|pile| pile.most_bytes()).max() {
            _ if is_served => "the free volumes that suit it are too few, or on nodes that the pod cannot use".into(),
            None => "no volume of its StorageClass is free".into(),
            Some(largest) if largest < spec.bytes => {
                let largest = display("storage", largest);
                fix += &format!(", or request at most {largest}");
                format!("the largest free volume of its StorageClass has {largest}")
            }
            Some(_) => "no free volume of that size matches its accessModes, volumeMode, selector and volumeAttributesClassName".into(),
        };
        Some((format!("nothing provisions the {size} of the PVC {claim}, and {shortage}"), fix + "."))
    }

    fn explain_no_volume(&self, wording: &Wording) -> Explanation {
        let claim = &self.claim;
        let objects = &wording.task.cluster.objects;
        let prefix = claim.rsplit_once('-').map(|(prefix, _)| prefix);
        let template = wording.task.pod.claim_templates.iter().find(|template| prefix == Some(&template.name_prefix));
        let spec = self.stored(wording).map(|claim| &claim.spec).or(template.map(|template| &template.spec));

        let (cause, fix) = match spec.map(|spec| spec.class.as_deref()) {
            _ if spec.is_some_and(|spec| !spec.volume.is_empty()) => (
                format!("the PVC {claim} is not bound to the volume that it names"),
                "It starts once that volume exists, matches the PVC and is bound.".into(),
            ),
            Some(Some(class)) if !class.is_empty() && objects.get::<StorageClass>(class).is_none() => {
                let guess = nearest(class, objects.all::<StorageClass>().map(|(name, _)| name.as_str()));
                let fix = guess.map_or(APPLY_IT.into(), |guess| format!("Did you mean {guess}?"));
                (format!("the StorageClass {class} of the PVC {claim} does not exist"), fix)
            }
            Some(None) if objects.all::<StorageClass>().all(|(_, class)| class.default_since.is_none()) => (
                format!("the PVC {claim} names no StorageClass, and none is the default"),
                "Set its storageClassName.".into(),
            ),
            _ => spec.and_then(|spec| self.explain_static_volumes(wording, spec)).unwrap_or_else(|| {
                (format!("the PVC {claim} has no volume yet"), "It starts when one is provisioned and bound.".into())
            }),
        };
        let mut explanation = wording.explanation("volumes", cause, fix);
        if template.is_some_and(|template| template.outlives_pod) {
            explanation.path = wording.workload.claim_templates_path();
        }
        explanation
    }
}
