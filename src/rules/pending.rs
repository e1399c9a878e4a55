use super::context::Context;
use super::{Draft, ONLY, Rule, quota, remedy};
use crate::cluster::Cluster;
use crate::cluster::kinds::priority_class::{self, PriorityClass};
use crate::cluster::kinds::runtime_class::{self, RuntimeClass};
use crate::dry_run::{DryRun, Rollout};
use crate::model::misspelling::corrections;
use crate::model::text::count;
use crate::model::{Action, Category, Departure, Edit, Ending, Proposal, Verdict};
use crate::next_pod::MissingObject;
use crate::scheduler::new_nodes::{self, Provider};
use crate::scheduler::reason::Rejection;
use crate::scheduler::rollout::RolloutProgress;
use crate::scheduler::simulation::passing_obstacle;
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::verdict::{Cause, Relief};
use crate::scheduler::wording::{Explanation, Wording};

pub static RULE: Rule = Rule {
    id: "pending",
    default: Action::Warn,
    category: Category::Pending,
    summary: "Some replicas do not fit now, and may fit later.",
    explanation: "Other pods hold the room, repel them or use up a ResourceQuota. Or a node is cordoned or has a \
        temporary taint, preemption or an autoscaler may help, or a PVC, a StorageClass or the target of a pod \
        affinity is not applied yet. The commands also report a missing ServiceAccount. The webhook does not, \
        because tools send one moments before its workload.\n\n\
        It also covers a Job whose pods must take turns, replicas that fit only if the scheduler places them in a \
        certain order, and a rollout that finishes only in some orders. A CronJob gets it if a quota has no room \
        for the next Job beside the finished ones: with the default history, it needs a `count/jobs.batch` of 4, \
        and 5 once a Job has failed.",
    example: "\
volumes:
- {name: data, persistentVolumeClaim: {claimName: not-applied-yet}}",
    corrected: "\
volumes:
- {name: data, persistentVolumeClaim: {claimName: files}}   # a PVC that exists",
    check,
};

/// A better cause or cure is not worth the loss of the verdict, so the search for one may be given up.
const STEPS: u32 = 1_000_000;

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    Ok(quota::waits(context).into_iter().chain(on_nodes(context)?).collect())
}

fn on_nodes(context: &Context) -> WithinSteps<Option<Draft>> {
    let Some(run) = context.dry_run.filter(|run| run.outcome.verdict == Verdict::Pending) else {
        return Ok(None);
    };
    let Some((problem, why)) = describe(context, run)? else { return Ok(None) };
    let mut draft = context.draft(ONLY, why.path, &format!("{problem}: {}", why.cause), why.fix);
    if context.wants_proposals() {
        propose(context, run, &mut draft)?;
    }
    let may_fit = match &run.rollout {
        Some(Rollout::Started { progress: RolloutProgress::Waits(stall, _), .. }) if run.outcome.cause.is_none() => {
            stall.depends_on_order || stall.has_more_old_pods
        }
        _ => matches!(run.outcome.cause, Some(Cause::Order(_))),
    };
    Ok(Some(draft.resting_on(run.evidence.for_denial.iter()).only_warning_if(run.is_about_next_pod || may_fit)))
}

fn describe(context: &Context, run: &DryRun) -> WithinSteps<Option<(String, Explanation)>> {
    let wording = context.wording(run);
    let waits = if run.is_about_next_pod { "runs now, but its next pod will wait" } else { "will wait" };
    if let Some(class) = context.next_pod.missing_objects.first() {
        let cause = format!("the {} {} does not exist", class.kind.name, class.name);
        let fix = "Apply it, or correct the name. Until then, its pods are refused.";
        return Ok(Some((waits.into(), wording.explanation(class.field, cause, fix))));
    }
    let replicas = run.task.replicas;
    let placed = run.outcome.placements.len() as u64;
    let waiting = format!("{} of {}", replicas.saturating_sub(placed), count(replicas, "replica"));
    let shortfall =
        if placed == 0 || run.is_about_next_pod { waits.into() } else { format!("will have {waiting} waiting") };
    Ok(match (&run.outcome.cause, &run.rollout) {
        (Some(Cause::Waits(obstacle)), _) => {
            let beside_replicas = if placed > 0 { obstacle_now(run)? } else { None };
            let obstacle = beside_replicas.as_ref().or(obstacle.as_ref());
            let mut why = wording.wait(obstacle)?;
            match provider_for_wait(&wording, obstacle)? {
                Some(provider) if wording.will_add_node(&provider) => why = wording.with_provider(why, &provider),
                Some(provider) => why.fix = format!("{} {}", wording.new_node_from(&provider), why.fix),
                None => {}
            }
            Some((shortfall, why))
        }
        (Some(Cause::Order(obstacle)), _) => {
            let problem = format!("may have {waiting} waiting, depending on where the scheduler puts the first");
            let fix =
                "They all fit in another order. Select only nodes where they all fit, or make a rule a preference.";
            Some((problem, Explanation { fix: fix.into(), ..wording.wait(obstacle.as_ref())? }))
        }
        (Some(Cause::Limited { most, limit, relief: Some(relief) }), _) => {
            let mut why = wording.limit(limit.as_ref())?;
            let obstacle = if placed < *most { obstacle_now(run)? } else { None };
            if obstacle.is_some() {
                let now = wording.wait(obstacle.as_ref())?;
                why.cause =
                    format!("{}, and the existing nodes can never run more than {most}, as {}", now.cause, why.cause);
                if matches!(relief, Relief::Turns) {
                    why.fix = now.fix;
                }
            }
            let is_daemon = context.workload().is_daemon();
            match relief {
                Relief::Turns if obstacle.is_some() => Some((format!("{shortfall}, and run its pods in turns"), why)),
                Relief::Turns => Some((format!("will run its pods in turns, {most} at a time"), why)),
                // A DaemonSet has no pod until its node comes, and brings no node about.
                Relief::NewNodes(Provider::NodePool(_) | Provider::NodeTemplate(_) | Provider::Machines(_))
                    if is_daemon =>
                {
                    None
                }
                Relief::NewNodes(_) if is_daemon => Some(("matches no node yet".into(), why)),
                Relief::NewNodes(provider) => {
                    Some((format!("{shortfall} for a new node"), wording.with_provider(why, provider)))
                }
            }
        }
        (None, Some(Rollout::Started { progress: RolloutProgress::Waits(stall, provider), remedy })) => {
            let mut why = wording.wait(stall.obstacle.as_ref())?;
            why.fix = format!("{} Or make room.", remedy::advice(context.workload().spec.strategy, *remedy));
            if let Some(provider) = provider {
                why = wording.with_provider(why, provider);
            }
            if stall.has_more_old_pods {
                why.cause += ", after its controller has started more pods of the old template";
            }
            let problem = if stall.depends_on_order {
                "has a rollout that may wait for room, depending on which pods go and come first"
            } else {
                "has a rollout that will wait for room"
            };
            Some((problem.into(), why))
        }
        _ => None,
    })
}

/// What could add a node for a replica that other pods keep waiting.
fn provider_for_wait(wording: &Wording, obstacle: Option<&Rejection>) -> WithinSteps<Option<Provider>> {
    let Some(Rejection { reason, nodes }) = obstacle else { return Ok(None) };
    if !reason.is_due_to_other_pods() || reason.passes_as_replicas_land() {
        return Ok(None);
    }
    let Some(provider) = wording.task.attempt(STEPS, new_nodes::provider)?.flatten() else { return Ok(None) };
    // That a node has left spares a denial, and is no sign that room will come.
    if matches!(provider, Provider::Departed(_)) {
        return Ok(None);
    }
    // A new node gets the same daemons.
    Ok(wording.daemons_in_the_way(nodes)?.is_none().then_some(provider))
}

/// Nothing is proposed for a wait that ends by itself.
fn propose(context: &Context, run: &DryRun, draft: &mut Draft) -> WithinSteps<()> {
    let wording = context.wording(run);
    if let Some(missing) = context.next_pod.missing_objects.first() {
        draft.proposals = corrections_of(context.view.cluster, missing);
        draft.help = format!("Or apply that {}.", missing.kind.name);
        return Ok(());
    }
    let placed = run.outcome.placements.len() as u64;
    let (provider, proposals) = match (&run.outcome.cause, &run.rollout) {
        (Some(Cause::Waits(obstacle) | Cause::Order(obstacle)), _) => {
            let beside_replicas = if placed > 0 { obstacle_now(run)? } else { None };
            let obstacle = beside_replicas.as_ref().or(obstacle.as_ref());
            if let Some(obstacle) = obstacle.filter(|obstacle| obstacle.reason.is_due_to_other_pods()) {
                let advice = wording.instead_of_waiting(&obstacle.nodes, None)?;
                draft.help = advice.unwrap_or("Or wait for other pods to leave, or add a node.".into());
            }
            (provider_for_wait(&wording, obstacle)?, wording.proposals_for_wait(obstacle, placed)?)
        }
        (Some(Cause::Limited { most, limit, relief: Some(Relief::NewNodes(provider)) }), _) => {
            // A node that we cannot see may have the very label, so even a plain slip is only a guess.
            let slips = wording.proposals_for_limit(limit.as_ref(), *most)?.into_iter();
            let slips = slips.filter(|proposal| proposal.departure == Departure::Correction);
            draft.help.clear();
            (Some(provider.clone()), slips.map(|slip| Proposal { departure: Departure::Guess, ..slip }).collect())
        }
        (Some(Cause::Limited { .. }), _) => {
            draft.ending = (placed > 0).then_some(Ending::Turns);
            return Ok(());
        }
        (None, Some(Rollout::Started { progress: RolloutProgress::Waits(_, provider), remedy })) => {
            draft.help = "Or make room.".into();
            (provider.clone(), remedy::proposals(context.workload().spec.strategy, *remedy))
        }
        _ => return Ok(()),
    };
    if provider.as_ref().is_some_and(|provider| wording.will_add_node(provider)) {
        draft.ending = Some(Ending::NewNode);
    } else {
        draft.proposals = proposals;
    }
    if let Some(provider) = provider {
        draft.help = format!("{} {}", draft.help, wording.new_node_from(&provider));
    }
    Ok(())
}

fn corrections_of(cluster: &Cluster, missing: &MissingObject) -> Vec<Proposal> {
    let names: Vec<&str> = if *missing.kind == priority_class::KIND {
        cluster.objects.all::<PriorityClass>().map(|(name, _)| name.as_str()).collect()
    } else if *missing.kind == runtime_class::KIND {
        cluster.objects.all::<RuntimeClass>().map(|(name, _)| name.as_str()).collect()
    } else {
        // Another ServiceAccount would have other rights.
        Vec::new()
    };
    let naming = |(meant, departure)| Proposal::in_pod_spec(departure, [Edit::set(missing.field, meant)]);
    corrections(&missing.name, names).into_iter().map(naming).collect()
}

/// What holds back the first replica that has no node.
fn obstacle_now(run: &DryRun) -> WithinSteps<Option<Rejection>> {
    if run.is_about_next_pod {
        return Ok(None);
    }
    Ok(run.task.attempt(STEPS, |task| passing_obstacle(task, &run.outcome.placements))?.flatten())
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const REPELS_ALL: &str = "{affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: kubernetes.io/os, labelSelector: {}, namespaceSelector: {}}]}}}";

    #[test]
    fn the_webhook_names_only_pods_of_the_same_namespace() {
        let message = |namespace: &str| {
            let scene =
                Scene::new().with_pod(&format!("{{name: loner, namespace: {namespace}}}"), "worker-1", REPELS_ALL);
            scene.admit(&deployment(1, "{}")).finding("pending").sentence()
        };
        assert!(message("shop").contains("the pod loner"));
        assert!(!message("secret").contains("loner") && !message("secret").contains("secret"));
    }

    #[test]
    fn mentions_preemption_when_lower_priority_pods_hold_the_room() {
        let spec = "{priorityClassName: system-cluster-critical, nodeSelector: {team: docs}, containers: [{resources: {requests: {cpu: 1}}}]}";
        assert!(half_full().check(&deployment(1, spec)).finding("pending").help.contains("preempt"));
    }

    /// Another pod takes all the cpu of worker-1.
    fn half_full() -> Scene {
        Scene::new().with_pod("{name: other}", "worker-1", &sized("{requests: {cpu: 4}}"))
    }

    const PORT_AND_CORE: &str = "{containers: [{ports: [{hostPort: 80}], resources: {requests: {cpu: 1}}}]}";

    #[test]
    fn a_rule_that_only_its_own_replicas_trip_is_not_the_cause() {
        let message = half_full().check(&deployment(2, PORT_AND_CORE)).finding("pending").message.clone();
        assert!(message.contains("1 of 2 replicas waiting: no node that suits it has 1 cpu free"), "{message}");
    }

    #[test]
    fn a_lasting_limit_comes_with_what_holds_back_the_replicas_below_it() {
        let template =
            "{apiVersion: placement-guard.io/v1alpha1, kind: NodeTemplate, metadata: {name: more}, spec: {}}";
        for kind in ["Deployment", "Job"] {
            let message = |scene: Scene| {
                scene.with(template).check(&workload(kind, 3, PORT_AND_CORE)).finding("pending").message.clone()
            };
            let both = message(half_full());
            let expected = "has 1 cpu free, and the existing nodes can never run more than 2, as each";
            assert!(both.contains(expected), "{both}");
            let only_the_limit = message(Scene::new());
            assert!(only_the_limit.contains("host port 80") && !only_the_limit.contains("cpu"), "{only_the_limit}");
        }
    }

    #[test]
    fn a_job_is_told_to_lower_its_parallelism() {
        let mut job = workload("Job", 1, HOST_PORT);
        job["spec"]["parallelism"] = 3.into();
        assert!(Scene::new().check(&job).finding("pending").help.starts_with("Lower the parallelism"));
    }

    #[test]
    fn a_class_may_be_the_next_thing_applied() {
        for spec in
            ["{priorityClassName: later}", "{runtimeClassName: later, nodeSelector: {kubernetes.io/hostname: control}}"]
        {
            assert_eq!(Scene::new().check(&deployment(1, spec)).outline(), "pending: pending=warn");
        }
    }
}
