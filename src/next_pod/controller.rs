//! The pod that a workload's controller sends to the API server.

use std::collections::HashSet;

use smol_str::format_smolstr;

use crate::cluster::Cluster;
use crate::model::well_known::*;
use crate::model::{ClaimSpec, ClaimTemplate, Kind, Labels, Pod, PodGroup, Str, VolumeSource, Workload};

/// The revision of a template that has no pods yet. No real hash has a space, so no existing pod has this one.
pub fn unused_revision(workload: &Workload) -> Str {
    format_smolstr!("new {}", workload.name)
}

pub fn make_pod(cluster: &Cluster, workload: &Workload, revision: &str) -> Pod {
    let template = &workload.template;
    let mut pod = Pod {
        node_name: template.node_name.into(),
        may_preempt: template.preemption_policy != "Never",
        ..Pod::default()
    };
    pod.footprint.namespace = workload.namespace.into();
    pod.footprint.labels = pod_labels(workload, revision);
    pod.footprint.priority = template.priority.unwrap_or_default();
    pod.footprint.quota_usage.priority_class = template.priority_class.into();
    pod.footprint.quota_usage.has_deadline = template.has_deadline;
    pod.footprint.ports = template.host_ports.iter().filter(|port| cluster.checks_host_port(port)).cloned().collect();
    pod.node_features = template.node_features.clone();
    pod.set_placement(template.placement.clone());
    for spread in &mut pod.spread {
        spread.counts_by_empty_selector = cluster.behaviour.spreads_by_empty_selector;
    }
    add_claims(workload, &mut pod);
    pod
}

/// The template's labels, and those that its controller adds.
pub fn pod_labels(workload: &Workload, revision: &str) -> Labels {
    let mut labels = workload.template.labels.clone();
    match workload.kind {
        Kind::Deployment => labels.set(POD_TEMPLATE_HASH, revision),
        Kind::Custom => {
            labels.set(POD_TEMPLATE_HASH, revision);
            labels.set(ROLLOUTS_POD_TEMPLATE_HASH, revision);
            if workload.raw.operated_group().is_some() {
                labels.set(CONTROLLER_REVISION_HASH, revision);
            }
            for (key, value) in workload.raw.group.map(PodGroup::labels).unwrap_or_default().iter() {
                labels.set(key, value);
            }
        }
        Kind::DaemonSet => {
            labels.set(CONTROLLER_REVISION_HASH, revision);
            labels.set(TEMPLATE_GENERATION, revision);
        }
        Kind::StatefulSet => {
            let ordinal = workload.spec.first_ordinal;
            labels.set(CONTROLLER_REVISION_HASH, revision);
            labels.set(POD_NAME, &format_smolstr!("{}-{ordinal}", workload.name));
            labels.set(POD_INDEX, &format_smolstr!("{ordinal}"));
        }
        Kind::Job | Kind::CronJob => add_job_labels(workload, revision, &mut labels),
        Kind::Pod | Kind::ReplicaSet | Kind::ReplicationController => {}
    }
    labels
}

fn add_job_labels(workload: &Workload, revision: &str, labels: &mut Labels) {
    let name = if workload.kind == Kind::Job { workload.name } else { revision };
    let mut added = vec![
        ("job-name", name),
        ("batch.kubernetes.io/job-name", name),
        ("controller-uid", revision),
        ("batch.kubernetes.io/controller-uid", revision),
    ];
    if workload.spec.is_indexed {
        added.push((COMPLETION_INDEX, "0"));
    }
    for (key, value) in added {
        if !labels.has(key) {
            labels.set(key, value);
        }
    }
}

fn add_claims(workload: &Workload, pod: &mut Pod) {
    let claim_template = |volume: &str, spec: &ClaimSpec, outlives_pod: bool| ClaimTemplate {
        volume: volume.into(),
        name_prefix: format_smolstr!("{volume}-{}", workload.name),
        outlives_pod,
        spec: spec.clone(),
    };
    let mut templated = HashSet::new();
    for (volume, spec) in &workload.spec.claim_templates {
        pod.claim_templates.push(claim_template(volume, spec, true));
        templated.insert(volume.as_str());
    }
    for (volume, source) in &workload.template.volumes {
        match source {
            // A StatefulSet's claim template takes the place of a volume of the same name.
            _ if templated.contains(volume) => {}
            VolumeSource::Claim(claim) => pod.footprint.claims.push(Str::new(claim)),
            VolumeSource::Ephemeral(spec) => pod.claim_templates.push(claim_template(volume, spec, false)),
        }
    }
}
