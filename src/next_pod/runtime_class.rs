//! What the RuntimeClass admission plugin refuses.

use super::{MissingObject, NextPod, Refusal};
use crate::cluster::Cluster;
use crate::cluster::kinds::runtime_class::{KIND, RuntimeClass};
use crate::model::{Place, Workload};

/// The class that the pod names, if the cluster has it.
pub fn find<'a>(cluster: &'a Cluster, workload: &Workload, next_pod: &mut NextPod) -> Option<&'a RuntimeClass> {
    let template = &workload.template;
    let name = template.runtime_class;
    if name.is_empty() {
        if !template.overhead.is_empty() {
            next_pod.refuse(wrong_overhead(workload));
        }
        return None;
    }
    next_pod.evidence.insert_for_both(&KIND);
    let Some(class) = cluster.objects.get::<RuntimeClass>(name) else {
        let missing = MissingObject { kind: &KIND, name: name.into(), field: "runtimeClassName" };
        next_pod.missing_objects.push(missing);
        return None;
    };
    if !template.overhead.is_empty() && template.overhead != class.overhead {
        next_pod.refuse(wrong_overhead(workload).resting_on(&KIND));
    }
    for own in &template.placement.nodes.selector.0 {
        if let Some(value) = class.node_selector.get(&own.key)
            && !own.accepts(Some(value))
        {
            let cause = format!("RuntimeClass {name} selects {}={value}, and the pod another value", own.key);
            let key = format!("nodeSelector {}", own.key);
            let refusal = Refusal::new(workload, &key, "nodeSelector", cause, "Remove that entry.");
            next_pod.refuse(refusal.cured_by_removing(Place::Selector.path().key(&own.key)).resting_on(&KIND));
        }
    }
    Some(class)
}

fn wrong_overhead(workload: &Workload) -> Refusal {
    let cause = "overhead must be exactly that of the pod's RuntimeClass";
    Refusal::new(workload, "overhead", "overhead", cause, "Remove it; admission fills it in.")
        .cured_by_removing("overhead")
}
