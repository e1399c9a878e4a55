//! Puts in place what comes before a scenario: new nodes with their daemons, and changed manifests, fully rolled out.

use foldhash::HashSet;

use super::cohort::{Controller, Subject};
use super::play::{Fate, HeldAt, Play, as_stored};
use super::roster::PodId;
use super::{STEPS, Study};
use crate::cluster::kinds::node::Node;
use crate::cluster::kinds::pod::Readiness;
use crate::cluster::scaler;
use crate::cluster::{Cluster, Map, NodeSet};
use crate::compare::compare;
use crate::dry_run::quota::Trouble;
use crate::dry_run::{NotJudged, Replicas, Succession};
use crate::model::{Kind, Str, Verdict, Workload};
use crate::next_pod::own_pods::{OwnPods, is_stuck_terminating};
use crate::next_pod::{Differences, NextPod, Reading, Size};
use crate::request::{Origin, Request};
use crate::review::Report;
use crate::review::batch::review_together;
use crate::sandbox::{NewPod, Sandbox};
use crate::scheduler::neighbours::Neighbours;
use crate::scheduler::simulation::Simulation;
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::scheduler::{Pattern, Task, World};
use crate::settings::Settings;
use crate::view::View;

/// A namespace and a name.
pub type PodName = (Str, Str);

/// Of one manifest. It is far more than a cluster can run.
const MAX_REPLICAS: u64 = 200_000;

#[derive(Default)]
pub struct Staging<'a> {
    /// Each with the name of its NodeTemplate.
    pub new_nodes: Vec<(Str, Node)>,
    /// Each with the stored workload that it replaces.
    pub applied: Vec<(&'a Workload<'a>, Option<&'a Workload<'a>>)>,
}

pub struct Staged<'a> {
    pub cluster: Cluster,
    pub aftermath: Aftermath<'a>,
}

/// What an apply has done that the staged cluster does not show.
#[derive(Default)]
pub struct Aftermath<'a> {
    /// The pods that it has left without a node.
    pub owed: HashSet<PodName>,
    /// The workloads whose earlier pods differed in size from their template, as their next ones may too.
    pub resized: Map<Subject, NotJudged>,
    /// What `check` says of each workload that has trouble which no play shows: a DaemonSet that lacks room, or a
    /// quota on claims and other objects.
    pub reports: Vec<(&'a Workload<'a>, Report)>,
}

/// Whether applying it makes pods in a way that we know.
pub fn can_be_applied(workload: &Workload) -> bool {
    workload.kind != Kind::Pod && workload.raw.operated_group().is_none() && workload.spec.replicas <= MAX_REPLICAS
}

/// `workloads` has the applied ones in place of the stored ones.
pub fn stage<'a>(view: &'a View<'a>, workloads: &'a [Workload<'a>], stage: &Staging<'a>) -> WithinSteps<Staged<'a>> {
    let steps = Steps::new(STEPS);
    let mut sandbox = Sandbox::over(view.cluster);
    drop_terminating_pods(&mut sandbox, view.cluster, &steps)?;
    let mut aftermath = Aftermath::default();
    if stage.new_nodes.is_empty() && stage.applied.is_empty() {
        return Ok(Staged { cluster: sandbox.cluster().clone(), aftermath });
    }

    let mut new_nodes = NodeSet::new();
    let mut preview = view.cluster.preview.clone();
    for (template, node) in &stage.new_nodes {
        sandbox.set_node(node.clone());
        let id = sandbox.cluster().nodes.id(&node.name);
        preview.added_nodes.entry(template.clone()).or_default().extend(id);
        new_nodes.extend(id);
    }
    sandbox.set_preview(preview);

    let applied: HashSet<_> = stage.applied.iter().map(|(workload, _)| workload.identity()).collect();
    let mut requests: Vec<_> =
        stage.applied.iter().map(|(new, old)| Request::new(new, *old, Origin::Manifest)).collect();
    // A DaemonSet's pods are placed at once, so the old pods of the others have to be gone.
    requests.sort_by_key(|request| request.workload.kind == Kind::DaemonSet);
    let reports = review_applied(&View { cluster: sandbox.cluster(), ..*view }, &requests);
    for (request, report) in requests.iter().zip(reports) {
        let lacks_quota = matches!(report.quota_trouble, Some(Trouble::UsedUp | Trouble::TooSmall));
        if lacks_quota || request.workload.kind == Kind::DaemonSet && report.verdict != Verdict::Fits {
            aftermath.reports.push((request.workload, report));
        }
        roll_out(&mut sandbox, view, request, &mut aftermath, &steps)?;
    }
    for daemon in workloads.iter().filter(|one| one.kind == Kind::DaemonSet && !applied.contains(&one.identity())) {
        let (mut succession, _) =
            succession(&sandbox, view, &Request::new(daemon, Some(daemon), Origin::Cluster), &steps)?;
        succession.leaving.clear();
        start_daemon(&mut sandbox, view, daemon, &succession, new_nodes.clone(), &steps)?;
    }
    let cluster =
        schedule_waiting_pods(&View { cluster: sandbox.cluster(), ..*view }, workloads, &mut aftermath.owed, &steps)?;
    Ok(Staged { cluster, aftermath })
}

/// Scoring is most of the work of a review, and the play places the pods anew. Where the review has put them matters only
/// to a DaemonSet that does not fit at once, because that is reviewed again beside them.
fn review_applied(view: &View, requests: &[Request]) -> Vec<Report> {
    let daemons: Vec<_> = requests.iter().copied().filter(|request| request.workload.kind == Kind::DaemonSet).collect();
    let skips_scoring = review_together(view, &daemons).iter().all(|report| report.verdict == Verdict::Fits);
    review_together(&View { settings: &Settings { skips_scoring, ..view.settings.clone() }, ..*view }, requests)
}

/// Terminating pods are gone long before a drain is through, unless their node is unreachable.
fn drop_terminating_pods(sandbox: &mut Sandbox, cluster: &Cluster, steps: &Steps) -> WithinSteps<()> {
    for group in cluster.pods.namespaces().flat_map(|(_, pods)| pods.groups()) {
        let pod = &group.footprint;
        for member in group.members.iter().filter(|one| pod.is_terminating && !is_stuck_terminating(cluster, pod, one))
        {
            sandbox.remove(&group.footprint.namespace, group.id, &member.name, steps)?;
        }
    }
    Ok(())
}

/// The workload's old pods go, and its new ones wait for the scheduler.
fn roll_out(
    sandbox: &mut Sandbox,
    view: &View,
    request: &Request,
    aftermath: &mut Aftermath,
    steps: &Steps,
) -> WithinSteps<()> {
    let written = request.workload;
    let has_ended = request.previous.is_some_and(|stored| stored.status.has_finished);
    let replicas = match scaler::of(view.cluster, written) {
        _ if written.spec.is_suspended || has_ended || written.kind == Kind::CronJob => 0,
        Some(found) => found.scaler.bound(written.spec.replicas).min(MAX_REPLICAS),
        None => written.spec.replicas,
    };
    let workload = &written.with_replicas(replicas);
    let (succession, differences) = succession(sandbox, view, &Request { workload, ..*request }, steps)?;
    if differences.has_larger_pod {
        aftermath.resized.insert(Subject::of(written), NotJudged::RequestsAreRaised);
    } else if differences.has_smaller_pod {
        aftermath.resized.insert(Subject::of(written), NotJudged::RequestsAreLowered);
    }
    if workload.kind == Kind::DaemonSet {
        let unserved = sandbox.cluster().nodes.all_but(&succession.kept_nodes.iter().copied().collect());
        return start_daemon(sandbox, view, workload, &succession, unserved, steps);
    }
    let made = sandbox.apply(workload, workload.name, &succession, None, steps)?;
    aftermath.owed.extend(made.into_iter().map(|name| (workload.namespace.into(), name)));
    Ok(())
}

fn succession(
    sandbox: &Sandbox,
    view: &View,
    request: &Request,
    steps: &Steps,
) -> WithinSteps<(Succession, Differences)> {
    let view = &View { cluster: sandbox.cluster(), ..*view };
    let own = OwnPods::find(Neighbours { cluster: view.cluster, steps }, request, &compare(request))?;
    let next = NextPod::of(view, request, Some(&own), Reading::with_sidecars(Size::Largest));
    Ok((Replicas::new(view, request.workload, next.scheduled(), own, steps)?.succession(request), next.differences))
}

/// Gives the DaemonSet a pod on each of the nodes that takes one, once its old pods have gone.
fn start_daemon(
    sandbox: &mut Sandbox,
    view: &View,
    daemon: &Workload,
    succession: &Succession,
    mut nodes: NodeSet,
    steps: &Steps,
) -> WithinSteps<()> {
    sandbox.retire(succession, steps)?;
    let task = Task::for_one(&succession.pod, sandbox.cluster(), &view.settings.assumptions, steps);
    nodes.intersect_with(&Simulation::new(&Task { pattern: Pattern::OnePerNode, ..task }, World::Now)?.feasible()?);
    sandbox.apply(daemon, daemon.name, succession, Some(&Vec::from_iter(nodes.ones())), steps).map(drop)
}

/// Pods that were waiting before take their share of the new room too.
fn schedule_waiting_pods<'a>(
    view: &'a View<'a>,
    workloads: &'a [Workload<'a>],
    owed: &mut HashSet<PodName>,
    steps: &Steps,
) -> WithinSteps<Cluster> {
    let study = Study::new(view, workloads, Aftermath::default())?;
    let roster = &study.roster;
    let nothing = NodeSet::new();
    let mut play = Play::new(&study, view.cluster, &nothing, 1, steps);
    for pod in (0..roster.pods.len()).filter(|pod| roster.pods[*pod].node.is_none()) {
        let controller = roster.cohort_of(pod).controller;
        if controller != Controller::None && !controller.belongs_to_node() {
            play.remove(pod)?;
        }
    }
    play.run(Vec::new())?;

    let is_held = |(pod, fate): (&PodId, &Fate)| match fate {
        Fate::Held(hold) => Some((*pod, matches!(hold, HeldAt::NoNode))),
        _ => None,
    };
    for (pod, is_admitted) in play.fates.iter().filter_map(is_held).collect::<Vec<_>>() {
        let waiting = NewPod { readiness: Readiness::Pending, ..as_stored(&study, pod, play.footprint(pod)) };
        if play.preempted.contains_key(&pod) {
            owed.insert((waiting.footprint.namespace.clone(), waiting.name.clone()));
        }
        // A scenario takes each such pod out of its quota, and admits it again.
        if is_admitted {
            play.sandbox.add_admitted(waiting, None);
        } else {
            play.sandbox.add(waiting, None, steps)?;
        }
    }
    Ok(play.sandbox.cluster().clone())
}
