use super::context::Context;
use super::{Draft, MAX_DRAFTS, Rule, pods_rejected, remedy};
use crate::cluster::kinds::resource_quota::display;
use crate::dry_run::quota::{Shortage, Trouble};
use crate::model::quantity::{display_thousandths, name_amount};
use crate::model::resources::is_extended;
use crate::model::sizing::{LIMITS, REQUESTS};
use crate::model::text::count;
use crate::model::{
    Action, Category, Departure, Edit, Ending, FieldPath, Kind, Proposal, Sizing, Softening, Strategy, Verdict,
};
use crate::next_pod::Refuser;
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "quota",
    default: Action::Deny,
    category: Category::Rejected,
    summary: "A ResourceQuota will refuse some of its pods or PVCs.",
    explanation: "The quota cannot hold the replicas even with nothing else in the namespace, or it limits cpu or \
        memory that a container does not set and no LimitRange supplies. The finding gives the amount that is \
        needed. It covers requests, limits, huge pages, extended resources, the number of pods, PVCs by \
        StorageClass, every scope, and the ReplicaSet, ControllerRevision or Job that has to be created first. It \
        also applies to the pods of other schedulers.\n\n\
        A workload that already exceeds a lowered quota is denied only an update that needs a new pod. A missing \
        value only warns where another mutating webhook or policy may supply it. A quota that Capsule, the \
        hierarchical namespace controller, Rancher or any other controller manages never denies, since it may be \
        raised a moment later. A quota that other workloads use up is reported by `pending`, and one that leaves \
        no room for a surge by `rollout-deadlock`.",
    example: "containers:\n- resources: {limits: {nvidia.com/gpu: 1}}   # under a quota of requests.nvidia.com/gpu: 0",
    corrected: "\
containers:
- resources: {requests: {cpu: 1}}   # or have the quota raised",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let mut drafts = pods_rejected::refused_by(context, Refuser::Quota);
    for shortage in context.quota.shortages.iter().take(MAX_DRAFTS) {
        let problem = match (shortage.trouble, shortage.most) {
            (Trouble::NextPod, _) => "runs now, but not all of its pods could be replaced".into(),
            (Trouble::TooSmall, 0) => "can never start a new pod".into(),
            (Trouble::TooSmall, most) => {
                format!("can never have more than {most} of its {} replicas", context.replicas)
            }
            _ => continue,
        };
        let help = format!("Raise {}{}.", higher_quota(context, shortage), or_fewer_replicas(context, shortage));
        drafts.push(draft(context, shortage, &problem, help).only_warning_if(shortage.trouble == Trouble::NextPod));
    }
    Ok(drafts)
}

/// The draft of the rule `pending` for pods that wait for quota.
pub fn waits(context: &Context) -> Option<Draft> {
    let shortage = context.quota.shortages.first()?;
    let higher = higher_quota(context, shortage);
    let (problem, help) = match shortage.trouble {
        Trouble::UsedUp if shortage.most == 0 => ("will wait for quota".into(), free(shortage, &higher)),
        Trouble::UsedUp => {
            let waiting = context.replicas.saturating_sub(shortage.most);
            (format!("will have {waiting} of {} replicas waiting for quota", context.replicas), free(shortage, &higher))
        }
        Trouble::Turns => (
            format!("will run its pods in turns, {} at a time", shortage.most),
            format!("Raise {higher}{}.", or_fewer_replicas(context, shortage)),
        ),
        Trouble::FinishedPods => (
            "will stop before its last completion, since finished pods count until they are deleted".into(),
            format!("Raise {higher}."),
        ),
        Trouble::FinishedJobs => (
            "will stop running, since the finished Jobs that it keeps count too".into(),
            format!(
                "Raise {higher}, and further for the failed Jobs that it keeps. Or lower successfulJobsHistoryLimit, or give its Jobs a ttlSecondsAfterFinished that ends before the next run."
            ),
        ),
        Trouble::RolloutWaits => {
            let spec = &context.workload().spec;
            let scales_old_pods = matches!(spec.strategy, Strategy::Rolling { .. })
                && context.request.stored().is_some_and(|stored| stored.spec.replicas < spec.replicas);
            let once = if scales_old_pods { ", once its controller has scaled up the old ReplicaSet" } else { "" };
            (format!("has a rollout that will wait for quota{once}"), change_strategy(context, &higher))
        }
        _ => return None,
    };
    // The first Jobs do run.
    Some(draft(context, shortage, &problem, help).only_warning_if(shortage.trouble == Trouble::FinishedJobs))
}

/// The draft of the rule `rollout-deadlock` for a rollout that a quota stops.
pub fn hangs(context: &Context) -> Option<Draft> {
    let shortage = context.quota.shortages.first()?;
    let runs =
        context.next_pod.refusals.is_empty() && context.dry_run.is_none_or(|run| run.outcome.verdict == Verdict::Fits);
    let problem = match (shortage.trouble, shortage.most) {
        (Trouble::Deadlock, 0) => "has a rollout that hangs".into(),
        (Trouble::Deadlock, most) => format!("has a rollout that hangs after {}", count(most, "pod")),
        (Trouble::NextUpdate, _) if runs => "will hang on its next update".into(),
        _ => return None,
    };
    let help = change_strategy(context, &higher_quota(context, shortage));
    Some(draft(context, shortage, &problem, help).only_warning_if(shortage.trouble == Trouble::NextUpdate))
}

fn draft(context: &Context, shortage: &Shortage, problem: &str, mut help: String) -> Draft {
    let Shortage { quota, resource, trouble, .. } = shortage;
    if context.wants_proposals() {
        help = format!("Or raise {}.", higher_quota(context, shortage));
    }
    let show = |amount: i128| display(resource, amount);
    let is_rollout = matches!(trouble, Trouble::NextUpdate | Trouble::RolloutWaits | Trouble::Deadlock);
    let subject = if is_rollout { "with old pods beside new ones it" } else { "it" };
    let needed = name_amount(resource, &show(shortage.needed));
    let mut cause = format!("{subject} needs {needed}, and ResourceQuota {quota} allows {}", show(shortage.hard));
    if let Some(kind) = counted_revisions(shortage).filter(|_| *trouble == Trouble::UsedUp) {
        let (hard, existing) = (show(shortage.hard), shortage.used_by_others + shortage.needed - 1000);
        cause = format!(
            "it needs a new {kind}, and ResourceQuota {quota} allows {hard} ({resource}), of which {} exist, old revisions included",
            show(existing)
        );
    } else if shortage.used_by_others > 0
        && !matches!(trouble, Trouble::NextPod | Trouble::Deadlock | Trouble::TooSmall)
    {
        cause += &format!(", of which others use {}", show(shortage.used_by_others));
    }
    if shortage.is_for_best_effort {
        help += " The quota covers only pods that request neither cpu nor memory, so a request would do too.";
    }
    if let Some(manager) = shortage.manager {
        help += &format!(" The quota is set by {manager}, so the change has to be made there.");
    }
    let path = path(context, shortage, is_rollout);
    let draft = context.draft(format!("{quota} {resource}"), path, &format!("{problem}: {cause}"), help);
    let mut draft = draft.proposing(context, || proposals(context, shortage)).resting_on(context.quota.rests_on.iter());
    draft.ending = (*trouble == Trouble::Turns).then_some(Ending::Turns);
    match &context.quota.supplier {
        Some(supplier) => {
            draft.excused(Action::Warn, Softening::MayBeSupplied, format!("{supplier} may add a request"))
        }
        None => draft,
    }
}

fn path(context: &Context, shortage: &Shortage, is_rollout: bool) -> FieldPath {
    let workload = context.workload();
    let is_for_claims =
        shortage.resource.ends_with("persistentvolumeclaims") || shortage.resource.ends_with("requests.storage");
    match workload.raw.replicas_field() {
        _ if is_rollout && workload.kind == Kind::Deployment => "spec.strategy".into(),
        _ if is_rollout => "spec.updateStrategy".into(),
        _ if is_for_claims && !workload.spec.claim_templates.is_empty() => workload.raw.claim_templates_path(),
        _ if is_for_claims => context.path("volumes"),
        _ if shortage.each_replica == 0 => "spec".into(),
        Some(path) if shortage.most > 0 => path,
        _ => context.path("containers"),
    }
}

/// What to raise, and to what it takes beside the others, and with room for a rollout that needs it.
fn higher_quota(context: &Context, shortage: &Shortage) -> String {
    let show = |amount: i128| display(&shortage.resource, amount);
    let enough = shortage.used_by_others + shortage.needed;
    let mut advice = format!("{} in ResourceQuota {} to {}", shortage.resource, shortage.quota, show(enough));
    let is_about_replicas = matches!(shortage.trouble, Trouble::NextPod | Trouble::UsedUp | Trouble::TooSmall);
    if is_about_replicas && shortage.each_replica > 0 && context.workload().spec.strategy.needs_spare_pod() {
        advice += &format!(" ({} with room for a rolling update)", show(enough + shortage.each_replica));
    }
    advice
}

fn or_fewer_replicas(context: &Context, shortage: &Shortage) -> String {
    let has_count = context.workload().raw.replicas_path.is_some() && context.replicas > 1;
    if has_count && shortage.most > 0 { format!(", or lower the {}", context.count_field()) } else { String::new() }
}

/// The kind, if the resource counts the revisions that a controller keeps.
fn counted_revisions(shortage: &Shortage) -> Option<&'static str> {
    match shortage.resource.as_str() {
        "count/replicasets.apps" => Some("ReplicaSet"),
        "count/controllerrevisions.apps" => Some("ControllerRevision"),
        _ => None,
    }
}

fn free(shortage: &Shortage, higher: &str) -> String {
    match (counted_revisions(shortage), shortage.resource.as_str()) {
        (Some(kind), _) => format!(
            "Raise {higher}, or delete an old {kind} that has no pods. A lower revisionHistoryLimit frees nothing until a rollout has finished."
        ),
        (_, "count/pods" | "count/jobs.batch") => {
            format!("Raise {higher}, or delete what has finished, which counts too.")
        }
        _ => format!("Raise {higher}, or wait for other workloads to free it."),
    }
}

fn proposals(context: &Context, shortage: &Shortage) -> Vec<Proposal> {
    let workload = context.workload();
    match shortage.trouble {
        Trouble::NextUpdate | Trouble::RolloutWaits | Trouble::Deadlock => {
            context.quota.remedy.map(|remedy| remedy::proposals(workload.spec.strategy, remedy)).unwrap_or_default()
        }
        Trouble::TooSmall | Trouble::NextPod | Trouble::UsedUp => {
            let fewer = workload.raw.with_fewer_replicas(shortage.most);
            fewer.into_iter().chain(smaller_replicas(context, shortage)).collect()
        }
        Trouble::Turns | Trouble::FinishedPods | Trouble::FinishedJobs => Vec::new(),
    }
}

fn smaller_replicas(context: &Context, shortage: &Shortage) -> Vec<Proposal> {
    let workload = context.workload();
    if shortage.resource.ends_with("requests.storage") {
        let field = FieldPath::of("spec.volumeClaimTemplates")
            .index(0)
            .join(FieldPath::of("spec.resources.requests.storage").steps());
        let size = Edit::set(field, display_thousandths("storage", shortage.affordable));
        let is_possible = shortage.affordable > 0 && workload.spec.claim_templates.len() == 1;
        return Vec::from_iter(is_possible.then(|| Proposal::in_object(Departure::Reduction, [size])));
    }
    let (side, resource) = match shortage.resource.split_once('.') {
        Some((side @ (REQUESTS | LIMITS), resource)) => (side, resource),
        _ => (REQUESTS, shortage.resource.as_str()),
    };
    let sizing = Sizing::new(workload.raw.pod_spec(), resource);
    let smaller = match shortage.affordable {
        0 => is_extended(resource).then(|| sizing.removed()),
        each => sizing.lowered_by(side, shortage.each_replica - each),
    };
    sizing.with_smaller_unit().into_iter().chain(smaller).collect()
}

fn change_strategy(context: &Context, higher: &str) -> String {
    let strategy = context.workload().spec.strategy;
    match context.quota.remedy {
        Some(remedy) => format!("{} Or raise {higher}.", remedy::advice(strategy, remedy)),
        None => format!("Raise {higher}."),
    }
}
