use super::context::Context;
use super::{Draft, ONLY, Rule};
use crate::cluster::scaler;
use crate::model::{Action, Category};
use crate::scheduler::Task;
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::verdict::{self, Cause};

pub static RULE: Rule = Rule {
    id: "autoscaler-maximum",
    default: Action::Warn,
    category: Category::Lint,
    summary: "Its autoscaler's maximum can never fit.",
    explanation: "The maximum of its HorizontalPodAutoscaler or KEDA ScaledObject is more than the nodes or a \
        quota can ever hold, so the last replicas will be missing just when the load needs them. It is reported \
        when the workload or its autoscaler is applied, and again only if its resources or its placement change. \
        KEDA's pause annotations and `idleReplicaCount` are honoured.",
    example: "containers:\n- resources: {requests: {cpu: 1}}   # with maxReplicas: 100, on a few nodes",
    corrected: "\
containers:
- resources: {requests: {cpu: 50m}}   # or lower maxReplicas",
    check,
};

/// The share of the search for the nodes' limit. If it runs out, nothing is said of the nodes.
const STEPS: u32 = 1_000_000;

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let workload = context.workload();
    let Some(found) = scaler::of(context.view.cluster, workload) else { return Ok(Vec::new()) };
    let Some(max) = found.scaler.max.filter(|max| *max > context.replicas) else { return Ok(Vec::new()) };
    let was_told = context.request.previous.is_some_and(|previous| {
        previous.template.containers == workload.template.containers
            && previous.template.placement == workload.template.placement
    });
    if was_told && !found.scaler.is_being_applied {
        return Ok(Vec::new());
    }
    let by_quota = context.quota.ceiling.as_ref().map(|ceiling| {
        (ceiling.replicas, format!("more would exceed {} in ResourceQuota {}", ceiling.resource, ceiling.quota))
    });
    // Another rule has said more where not even the present replicas fit.
    let lowest = by_quota.into_iter().chain(on_nodes(context, max)?).min();
    let Some((most, cause)) = lowest.filter(|(most, _)| (context.replicas..max).contains(most)) else {
        return Ok(Vec::new());
    };
    let path = workload.raw.replicas_field().unwrap_or_default();
    let message =
        format!("{workload} can never run more than {most} of the {max} replicas that {found} may ask for: {cause}.");
    Ok(vec![Draft::new(ONLY, path, message, format!("Lower the maximum to {most}, or make room for more."))])
}

fn on_nodes(context: &Context, replicas: u64) -> WithinSteps<Option<(u64, String)>> {
    let Some(run) = context.dry_run else { return Ok(None) };
    let judgement = run.task.attempt(STEPS, |task| verdict::of_replacements(&Task { replicas, ..*task }))?;
    match judgement.flatten().and_then(|judgement| judgement.cause) {
        Some(Cause::Limited { most, limit, relief: None }) => {
            Ok(Some((most, context.wording(run).limit(limit.as_ref())?.cause)))
        }
        _ => Ok(None),
    }
}
