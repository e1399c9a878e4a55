//! The objects whose exception covers a workload: the workload itself, and those that it is known to be made for.

use crate::model::pod::controller_reference;
use crate::model::well_known::{POD_TEMPLATE_HASH, ROLLOUTS_POD_TEMPLATE_HASH};
use crate::model::{Kind, Owner, Workload};
use crate::request::{Ancestors, Origin, Request};
use crate::settings::{Settings, is_built_in_controller};

pub struct Lineage {
    /// The workload, and its controller if the reference is to be believed.
    pub known: Vec<Owner>,
    /// The owners above the controller. Unless they were looked up, they are a guess from the controller's name.
    pub ancestors: Vec<Owner>,
    /// The ancestors were not looked up, so a lookup could say more.
    pub is_guessed: bool,
}

impl Lineage {
    pub fn of(settings: &Settings, request: &Request) -> Self {
        let workload = request.workload;
        // The name that the API server will make up is in no list.
        let name = if workload.metadata.is_unnamed { "" } else { workload.name };
        let mut known = vec![Owner { kind: workload.kind_name.into(), name: name.into() }];
        let controller = match &workload.metadata.controller {
            Some(controller) if is_vouched_for(settings, request) => controller,
            _ => return Self { known, ancestors: Vec::new(), is_guessed: false },
        };
        known.push(controller.clone());
        let ancestors = match request.ancestors {
            Ancestors::Known(ancestors) => ancestors.to_vec(),
            Ancestors::NotFetched | Ancestors::Unavailable => Vec::from_iter(guess_from_name(workload, controller)),
        };
        Self { known, ancestors, is_guessed: !matches!(request.ancestors, Ancestors::Known(_)) }
    }

    pub fn all(&self) -> impl Iterator<Item = &Owner> {
        self.known.iter().chain(&self.ancestors)
    }
}

/// Anyone can write an owner reference, so it counts only from a user who makes objects for owners of that sort.
fn is_vouched_for(settings: &Settings, request: &Request) -> bool {
    let workload = request.workload;
    let is_same_pod = |stored: &Workload| {
        workload.kind == Kind::Pod
            && stored.metadata.controller == workload.metadata.controller
            && stored.template.placement == workload.template.placement
    };
    match request.origin {
        Origin::Manifest => false,
        Origin::Cluster | Origin::Successor => controller_reference(workload.raw.object)
            .is_some_and(|owner| settings.believes_owner(owner, workload.kind_name)),
        Origin::Admission { .. } if request.previous.is_some_and(is_same_pod) => true,
        Origin::Admission { .. } if workload.raw.is_derived() => is_built_in_controller(request.user),
        Origin::Admission { .. } => {
            workload.raw.custom_owner().is_some() && settings.is_listed_controller(request.user)
        }
    }
}

/// A Deployment or a Rollout names its ReplicaSets after their templates, and a CronJob its Jobs after their minute.
fn guess_from_name(pod: &Workload, controller: &Owner) -> Option<Owner> {
    let (name, suffix) = controller.name.rsplit_once('-')?;
    let is_hash = |label: &str| pod.template.labels.get(label).is_some_and(|hash| hash == suffix);
    let kind = match controller.kind.as_str() {
        "ReplicaSet" if is_hash(POD_TEMPLATE_HASH) => "Deployment",
        "ReplicaSet" if is_hash(ROLLOUTS_POD_TEMPLATE_HASH) => "Rollout",
        "Job" if suffix.len() >= 8 && suffix.bytes().all(|byte| byte.is_ascii_digit()) => "CronJob",
        _ => return None,
    };
    Some(Owner { kind: kind.into(), name: name.into() })
}
