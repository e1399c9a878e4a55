use super::context::Context;
use super::{Draft, Rule};
use crate::dry_run::stuck_pods::{Stuck, StuckPods};
use crate::model::names::is_dns_subdomain;
use crate::model::text::list;
use crate::model::{Action, Category, Str};
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "stuck-pod",
    default: Action::Warn,
    category: Category::Pending,
    summary: "An update will not reach a pod until someone deletes it.",
    explanation: "A StatefulSet whose `podManagementPolicy` is `OrderedReady`, the default, does nothing while one \
        of its pods is not ready. It does not replace even that pod, so a corrected template or a rollback has no \
        effect until the pod is deleted. The same goes for an unready pod under `OnDelete`, and for a parallel \
        StatefulSet on Kubernetes 1.35.0 to 1.35.3.\n\n\
        An old pod on an unreachable node stays Terminating, and holds up a StatefulSet, a DaemonSet, or a \
        Deployment with `Recreate`. A rollback waits for a crashing pod of the revision that it returns to. The \
        finding names the pods. It never denies, since the update has to be applied first.",
    example: "nodeSelector: {disk: ssd}   # applied while db-0 is Pending with disk: sdd",
    corrected: "nodeSelector: {disk: ssd}   # and then: kubectl delete pod db-0",
    check,
};

/// The most pods that a command names.
const MAX_NAMED: usize = 10;

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    Ok(context.dry_run.iter().flat_map(|run| &run.stuck_pods).map(|pods| draft(context, pods)).collect())
}

fn draft(context: &Context, StuckPods { reason, names }: &StuckPods) -> Draft {
    let workload = context.workload();
    let (is, it) = if names.len() == 1 { ("is", "it") } else { ("are", "them") };
    let pods = list(names);
    let delete = delete_command(workload.namespace, names);
    let (path, problem, help) = match reason {
        Stuck::OnUnreachableNode => (
            "spec",
            format!("will wait for {pods}, which cannot finish terminating on an unreachable node"),
            format!("Make sure that the node is off. Then delete the Node, or run `{delete} --force`."),
        ),
        Stuck::Outdated => {
            let first = if workload.spec.lacks_rolling_update {
                "Set spec.updateStrategy.rollingUpdate.partition: 0, or a deleted pod may come back as it was. "
            } else {
                ""
            };
            (
                "spec.podManagementPolicy",
                format!(
                    "will not be updated while {pods} {is} not ready, and its controller never replaces such a pod"
                ),
                format!("{first}Once this is applied, run `{delete}`."),
            )
        }
        Stuck::Unready => (
            "spec",
            format!("will not finish its update while {pods} {is} not ready"),
            format!("Wait for {it}, or get {it} ready. If a fresh start helps, run `{delete}`."),
        ),
    };
    context.draft(<&str>::from(reason), path.into(), &problem, help).only_warning_if(true)
}

/// A name from a file may hold anything, and must not reach a shell.
fn delete_command(namespace: &str, names: &[Str]) -> String {
    let word = |name: &str, stand_in: &str| if is_dns_subdomain(name) { name } else { stand_in }.to_owned();
    let pods: Vec<String> = names.iter().take(MAX_NAMED).map(|name| word(name, "POD")).collect();
    format!("kubectl -n {} delete pod {}", word(namespace, "NAMESPACE"), pods.join(" "))
}
