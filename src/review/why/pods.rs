//! The gate at which a pod that exists is held.

use std::collections::BTreeSet;

use super::Inquiry;
use super::hold::{Gate, Hold};
use super::pod_record::PodRecord;
use super::records::Event;
use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::cluster::kinds::storage_class::class_of;
use crate::cluster::kinds::{node, pod, storage_class};
use crate::dry_run::shared_volume::attaches_to_one_node;
use crate::model::pod::has_default_scheduler;
use crate::model::text::list;
use crate::model::well_known::DEFAULT_TOLERATED;
use crate::model::{Json, Str};

const PROVISIONING_REASONS: [&str; 3] = ["ExternalProvisioning", "Provisioning", "ProvisioningFailed"];
/// The reasons of cluster-autoscaler's and Karpenter's events.
const AUTOSCALER_REASONS: [&str; 4] = ["TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp", "Nominated"];

impl Inquiry<'_> {
    /// What holds an active pod that is not ready.
    pub(super) fn hold(&self, pod: &PodRecord) -> Hold {
        let hold = if pod.node_name.is_empty() {
            self.provisioning(pod).or_else(|| self.preemption(pod)).unwrap_or_else(|| self.scheduling(pod))
        } else {
            self.attachment(pod).unwrap_or_else(|| self.starting(pod))
        };
        Hold { pods: vec![pod.name.into()], ..hold }
    }

    fn last_message(&self, pod: &PodRecord, is_wanted: impl Fn(&Event) -> bool) -> Option<&str> {
        self.records.last_event_of(pod.object, is_wanted).map(|event| event.message.as_str())
    }

    fn scheduling(&self, pod: &PodRecord) -> Hold {
        let spec = &pod.object["spec"];
        let gates: Vec<&str> = spec["schedulingGates"].items().iter().map(|gate| gate["name"].text()).collect();
        let condition =
            pod.object["status"]["conditions"].items().iter().find(|condition| condition["type"] == "PodScheduled");
        let cause = match condition {
            _ if !gates.is_empty() => format!("nothing has removed the scheduling gate {}", list(gates)),
            None if !has_default_scheduler(spec) => {
                format!("{} has not said anything of it; is it running?", spec["schedulerName"].text())
            }
            _ => "no node has taken it".into(),
        };
        let of_condition = condition.and_then(|condition| condition["message"].as_str());
        let of_scheduler = of_condition.or_else(|| self.last_message(pod, |event| event.reason == "FailedScheduling"));
        let of_autoscaler = self.last_message(pod, |event| AUTOSCALER_REASONS.contains(&event.reason.as_str()));
        Hold::new(Gate::Scheduling, cause).reporting(of_scheduler).reporting(of_autoscaler)
    }

    fn provisioning(&self, pod: &PodRecord) -> Option<Hold> {
        let cluster = self.view.cluster;
        pod.claim_names().into_iter().find_map(|name| {
            let claim =
                cluster.objects.get_in::<Claim>(&pod.footprint.namespace, &name).filter(|claim| !claim.is_bound)?;
            let (class_name, class) = class_of(cluster, &claim.spec);
            let is_about_provisioning = |event: &Event| PROVISIONING_REASONS.contains(&event.reason.as_str());
            let last = |is_wanted: &dyn Fn(&Event) -> bool| {
                self.records.last_event("PersistentVolumeClaim", &name, "", is_wanted)
            };
            // The reminder that it waits is repeated, and would hide the provisioner's own error.
            let event = last(&|event| is_about_provisioning(event) && event.is_warning)
                .or_else(|| last(&is_about_provisioning));
            let is_asked = match class {
                Some(class) => {
                    class.can_provision
                        && (!class.binds_late || !claim.selected_node.is_empty())
                        && claim.spec.volume.is_empty()
                }
                None => {
                    let is_handed_over = last(&|event| is_about_provisioning(event) && !event.is_warning).is_some();
                    !claim.selected_node.is_empty() || is_handed_over && self.view.gaps.lacks(&storage_class::KIND)
                }
            };
            let cause =
                format!("the provisioner of StorageClass {class_name} has yet to create the volume of the PVC {name}");
            is_asked.then(|| Hold::new(Gate::Provisioning, cause).reporting(event.map(|event| event.message.as_str())))
        })
    }

    fn preemption(&self, pod: &PodRecord) -> Option<Hold> {
        let name = pod.footprint.nominated_node.as_deref()?;
        let cluster = self.view.cluster;
        let node = cluster.nodes.id(name);
        let mut victims = BTreeSet::new();
        for group in cluster.pods.namespaces().flat_map(|(_, pods)| pods.groups()) {
            let other = &group.footprint;
            if other.is_terminating && other.priority < pod.footprint.priority {
                let on_node = group.members.iter().filter(|member| node.is_some() && member.node() == node);
                victims.extend(on_node.map(|member| format!("{}/{}", other.namespace, member.name)));
            }
        }
        if !victims.is_empty() {
            return Some(Hold::new(Gate::Preemption, format!("on {name} it waits for {} to terminate", list(victims))));
        }
        // With every pod in view and no victim among them, the nomination is out of date.
        let is_blind = self.view.gaps.lacks(&pod::KIND) || self.view.gaps.lacks(&node::KIND);
        is_blind.then(|| {
            Hold::new(Gate::Preemption, format!("it waits for room on {name}, whose pods could not be listed"))
        })
    }

    fn attachment(&self, pod: &PodRecord) -> Option<Hold> {
        if pod.has_got_past_volumes() {
            return None;
        }
        let last = self.records.last_event_of(pod.object, |event| event.reason.ends_with("AttachVolume"));
        if last.is_some_and(|event| !event.is_warning) {
            return None;
        }
        let cause = match self.holder(pod) {
            Some((claim, holder)) => format!(
                "the PVC {claim} attaches to one node, and the pod {} has it on {}",
                holder.name, holder.node_name
            ),
            None => last.map(|_| format!("a volume could not be attached to {}", pod.node_name))?,
        };
        Some(Hold::new(Gate::Attachment, cause).reporting(last.map(|event| event.message.as_str())))
    }

    /// One of the pod's claims, and a pod that runs with that claim on another node.
    fn holder<'s>(&'s self, pod: &'s PodRecord) -> Option<(&'s Str, &'s PodRecord<'s>)> {
        let mut claims =
            pod.footprint.claims.iter().filter(|name| attaches_to_one_node(self.view, &pod.footprint.namespace, name));
        claims.find_map(|claim| {
            let mut others = self
                .pods
                .iter()
                .filter(|other| other.node_name != pod.node_name && other.footprint.claims.contains(claim));
            Some((claim, others.find(|other| other.object["status"]["phase"] == "Running")?))
        })
    }

    fn starting(&self, pod: &PodRecord) -> Hold {
        let trouble = pod.container_trouble();
        let mut cause = if let Some(trouble) = self.trouble_of_node(pod.node_name) {
            format!("its node {} {trouble}", pod.node_name)
        } else if let Some(trouble) = &trouble {
            trouble.cause.clone()
        } else {
            pod.how_far_it_got()
        };
        if trouble.is_none() && self.view.gaps.lacks(&node::KIND) {
            cause += ", and the state of its node is not known";
        }
        let of_event = || self.last_message(pod, |event| event.is_warning && event.reason != "FailedScheduling");
        Hold::new(Gate::Starting, cause).reporting(trouble.and_then(|trouble| trouble.message).or_else(of_event))
    }

    /// What holds a pod that has been deleted and is still there.
    pub(super) fn terminating(&self, pod: &PodRecord) -> Hold {
        let finalizers = pod.object["metadata"]["finalizers"].strings();
        let cause = match self.trouble_of_node(pod.node_name) {
            Some(trouble) if !pod.node_name.is_empty() => {
                format!("it cannot finish terminating while its node {} {trouble}", pod.node_name)
            }
            _ if !finalizers.is_empty() => format!("it is terminating, and has the finalizer {}", list(finalizers)),
            _ => "it is still terminating".into(),
        };
        Hold { pods: vec![pod.name.into()], ..Hold::new(Gate::Terminating, cause) }
    }

    fn trouble_of_node(&self, name: &str) -> Option<&'static str> {
        let nodes = &self.view.cluster.nodes;
        let Some(node) = nodes.find(name) else { return (!nodes.all.is_clear()).then_some("is gone") };
        node.taints.iter().any(|taint| DEFAULT_TOLERATED.contains(&taint.key.as_str())).then_some("is not ready")
    }
}
