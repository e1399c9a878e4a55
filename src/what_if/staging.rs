//! Puts in place what comes before a scenario: new nodes with their daemons, and changed manifests, fully rolled out.

use foldhash::HashSet;

use super::cohort::Controller;
use super::play::{Fate, HeldAt, Play, as_stored};
use super::roster::PodId;
use super::{STEPS, Study};
use crate::cluster::kinds::node::Node;
use crate::cluster::kinds::pod::Readiness;
use crate::cluster::pod_index::Member;
use crate::cluster::scaler;
use crate::cluster::{Cluster, NodeSet};
use crate::compare::compare;
use crate::dry_run::{Replicas, Succession};
use crate::model::Str;
use crate::model::workload::{Kind, Workload};
use crate::next_pod::{NextPod, Reading, own_pods::OwnPods};
use crate::request::{Origin, Request};
use crate::sandbox::{NewPod, Sandbox};
use crate::scheduler::neighbours::Neighbours;
use crate::scheduler::simulation::Simulation;
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::scheduler::{Pattern, Task, World};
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

pub struct Staged {
    pub cluster: Cluster,
    /// The pods that it has left without a node.
    pub owed: HashSet<PodName>,
}

/// Whether applying it makes pods in a way that we know.
pub fn can_be_applied(workload: &Workload) -> bool {
    workload.kind != Kind::Pod && workload.raw.operated_group().is_none() && workload.spec.replicas <= MAX_REPLICAS
}

/// `workloads` has the applied ones in place of the stored ones.
pub fn stage<'a>(view: &'a View<'a>, workloads: &'a [Workload<'a>], stage: &Staging) -> WithinSteps<Staged> {
    let steps = Steps::new(STEPS);
    let mut sandbox = Sandbox::over(view.cluster);
    drop_terminating_pods(&mut sandbox, view.cluster, &steps)?;
    let mut owed = HashSet::default();
    if stage.new_nodes.is_empty() && stage.applied.is_empty() {
        return Ok(Staged { cluster: sandbox.cluster().clone(), owed });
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
    for (workload, stored) in &stage.applied {
        let made = roll_out(&mut sandbox, view, &Request::new(workload, *stored, Origin::Manifest), &steps)?;
        owed.extend(made.into_iter().map(|name| (workload.namespace.into(), name)));
    }
    for daemon in workloads.iter().filter(|one| one.kind == Kind::DaemonSet && !applied.contains(&one.identity())) {
        let mut succession = succession(&sandbox, view, &Request::new(daemon, Some(daemon), Origin::Cluster), &steps)?;
        succession.leaving.clear();
        start_daemon(&mut sandbox, view, daemon, &succession, new_nodes.clone(), &steps)?;
    }
    schedule_waiting_pods(&View { cluster: sandbox.cluster(), ..*view }, workloads, owed, &steps)
}

/// Terminating pods are gone long before a drain is through, unless their node is unreachable.
fn drop_terminating_pods(sandbox: &mut Sandbox, cluster: &Cluster, steps: &Steps) -> WithinSteps<()> {
    let is_stuck =
        |member: &Member| member.node().and_then(|node| cluster.nodes.get(node)).is_some_and(Node::is_unreachable);
    for group in cluster.pods.namespaces().flat_map(|(_, pods)| pods.groups()) {
        for member in group.members.iter().filter(|member| group.footprint.is_terminating && !is_stuck(member)) {
            sandbox.remove(&group.footprint.namespace, group.id, &member.name, steps)?;
        }
    }
    Ok(())
}

/// The workload's old pods go, and its new ones wait for the scheduler. Returns the names of those.
fn roll_out(sandbox: &mut Sandbox, view: &View, request: &Request, steps: &Steps) -> WithinSteps<Vec<Str>> {
    let written = request.workload;
    let has_ended = request.previous.is_some_and(|stored| stored.status.has_finished);
    let replicas = match scaler::of(view.cluster, written) {
        _ if written.spec.is_suspended || has_ended || written.kind == Kind::CronJob => 0,
        Some(found) => found.scaler.bound(written.spec.replicas).min(MAX_REPLICAS),
        None => written.spec.replicas,
    };
    let workload = &written.with_replicas(replicas);
    let succession = succession(sandbox, view, &Request { workload, ..*request }, steps)?;
    if workload.kind != Kind::DaemonSet {
        return sandbox.apply(workload, workload.name, &succession, None, steps);
    }
    let unserved = sandbox.cluster().nodes.all_but(&succession.kept_nodes.iter().copied().collect());
    start_daemon(sandbox, view, workload, &succession, unserved, steps)?;
    Ok(Vec::new())
}

fn succession(sandbox: &Sandbox, view: &View, request: &Request, steps: &Steps) -> WithinSteps<Succession> {
    let view = &View { cluster: sandbox.cluster(), ..*view };
    let changes = compare(request);
    let own = OwnPods::find(Neighbours { cluster: view.cluster, steps }, request, &changes)?;
    let next = NextPod::of(view, request, &changes, Some(&own), Reading { has_sidecars: true, ..Reading::default() });
    Ok(Replicas::new(view, request.workload, next.scheduled(), own, steps)?.succession(request))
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
    mut owed: HashSet<PodName>,
    steps: &Steps,
) -> WithinSteps<Staged> {
    let study = Study::new(view, workloads, &HashSet::default())?;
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
    Ok(Staged { cluster: play.sandbox.cluster().clone(), owed })
}
