use super::context::Context;
use super::{Draft, Rule};
use crate::dry_run::shared_volume::{SharedVolume, Sharer};
use crate::model::well_known::{HOSTNAME, REQUIRED};
use crate::model::{Action, Category, Kind, snippet};
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "single-node-volume",
    default: Action::Warn,
    category: Category::Lint,
    summary: "Pods that may be on different nodes at once share a volume that attaches to one.",
    explanation: "The scheduler ignores ReadWriteOnce. A second replica, the new pod of a rolling update or the \
        pod of another workload may land on another node, and then stays in ContainerCreating with a Multi-Attach \
        error. A volume attaches if it is a cloud disk, iSCSI or Fibre Channel, or if its CSI driver does not say \
        `attachRequired: false`. Pods that a selector, the volume's node affinity or a pod affinity holds to one \
        node are not reported.",
    example: "volumes:\n- {name: data, persistentVolumeClaim: {claimName: disk}}   # ReadWriteOnce",
    corrected: "\
nodeSelector: {kubernetes.io/hostname: worker-1}   # or use the strategy Recreate
volumes:
- {name: data, persistentVolumeClaim: {claimName: disk}}",
    check,
};

const CLAIM_FOR_EACH: &str =
    "Give each replica a PVC of its own, as a StatefulSet's volumeClaimTemplates do, or use a ReadWriteMany volume.";

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let Some(SharedVolume { claim, sharer, .. }) = context.dry_run.and_then(|run| run.shared_volume.as_ref()) else {
        return Ok(Vec::new());
    };
    let following = match sharer {
        Sharer::Pod(_, Some(selector)) => format!(
            "Use a ReadWriteMany volume, or set affinity: {{podAffinity: {{{REQUIRED}: [{{topologyKey: {HOSTNAME}, labelSelector: {}}}]}}}}.",
            snippet::flow(&snippet::label_selector(selector))
        ),
        _ => "Use a ReadWriteMany volume, or give that pod a label to which a pod affinity can refer.".into(),
    };
    let volumes = context.path("volumes");
    let (cause, path, help) = match sharer {
        Sharer::LaterReplicas => ("its autoscaler may add replicas".into(), volumes, CLAIM_FOR_EACH),
        Sharer::Replicas | Sharer::Surge if context.workload().kind == Kind::DaemonSet => {
            ("its nodes share it".into(), volumes, "Use a hostPath or a ReadWriteMany volume.")
        }
        Sharer::Replicas => (format!("its {} replicas share it", context.replicas), volumes, CLAIM_FOR_EACH),
        Sharer::Surge => {
            let cause = "a rolling update starts the new pod while the old one has it";
            (cause.into(), "spec.strategy".into(), "Set spec.strategy.type: Recreate.")
        }
        Sharer::Pod(name, _) => (format!("the pod {name} has it"), volumes, following.as_str()),
    };
    let problem =
        format!("may get a pod that never starts (Multi-Attach): the PVC {claim} attaches to one node, and {cause}");
    Ok(vec![context.draft(claim.as_str(), path, &problem, help)])
}
