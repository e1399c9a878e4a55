//! Puts in place what comes before a scenario: new nodes with their daemons, and changed manifests, fully rolled out.

use foldhash::HashSet;
use smol_str::format_smolstr;

use super::cohort::Controller;
use super::play::{Fate, Hold, Play};
use super::quota_ledger::QuotaLedger;
use super::roster::{PodId, Roster};
use super::{STEPS, Study};
use crate::cluster::kinds::node::Node;
use crate::cluster::kinds::pod::{self, Readiness};
use crate::cluster::pod_index::Member;
use crate::cluster::store::Store;
use crate::cluster::{Cluster, NodeSet};
use crate::compare::{TemplateChange, compare};
use crate::model::Str;
use crate::model::pod::{Footprint, Owner};
use crate::model::stored_spec::StoredSpec;
use crate::model::well_known::{POD_INDEX, POD_NAME};
use crate::model::workload::{Kind, Workload};
use crate::prepare::{Prepared, Reading, own_pods::OwnPods};
use crate::request::{Origin, Request};
use crate::scheduler::budget::{Budget, Budgeted, cost};
use crate::scheduler::neighbours::Neighbours;
use crate::scheduler::simulation::Simulation;
use crate::scheduler::{Pattern, Task, World};
use crate::view::View;

/// A namespace and a name.
pub type PodName = (Str, Str);

/// Of one manifest. It is far more than a cluster can run.
const MAX_REPLICAS: u64 = 200_000;

#[derive(Default)]
pub struct Stage<'a> {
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
pub fn stage<'a>(view: &'a View<'a>, workloads: &'a [Workload<'a>], stage: &Stage) -> Budgeted<Staged> {
    let budget = Budget::new(STEPS);
    let mut stager = Stager {
        view,
        store: Store::over(view.cluster),
        quotas: QuotaLedger::new(view.cluster, &budget),
        made: HashSet::default(),
        budget: &budget,
    };
    stager.drop_terminating_pods()?;
    if stage.new_nodes.is_empty() && stage.applied.is_empty() {
        return Ok(stager.finish());
    }

    let mut new_nodes = NodeSet::new();
    for (template, node) in &stage.new_nodes {
        stager.store.replace_node(node.clone());
        let id = stager.store.cluster().nodes.id(&node.name);
        stager.store.preview_mut().added_nodes.entry(template.clone()).or_default().extend(id);
        new_nodes.extend(id);
    }
    let roster = Roster::of(view.cluster, workloads);
    for (workload, stored) in &stage.applied {
        stager.roll_out(&roster, &Request::new(workload, *stored, Origin::Manifest))?;
    }
    let is_applied = |workload: &Workload| stage.applied.iter().any(|(one, _)| one.identity() == workload.identity());
    for daemon in workloads.iter().filter(|workload| workload.kind == Kind::DaemonSet && !is_applied(workload)) {
        let next = next_pod(view, &Request::new(daemon, Some(daemon), Origin::Cluster), &budget)?;
        stager.start_daemon(daemon, &next, new_nodes.clone())?;
    }
    let staged = stager.finish();
    schedule_waiting_pods(&View { cluster: &staged.cluster, ..*view }, workloads, staged.owed, &budget)
}

struct Stager<'s> {
    view: &'s View<'s>,
    store: Store,
    quotas: QuotaLedger<'s>,
    made: HashSet<PodName>,
    budget: &'s Budget<'s>,
}

impl Stager<'_> {
    fn finish(mut self) -> Staged {
        self.quotas.write_to(&mut self.store);
        Staged { cluster: self.store.cluster().clone(), owed: self.made }
    }

    /// They are gone long before a drain is through, unless their node is unreachable.
    fn drop_terminating_pods(&mut self) -> Budgeted<()> {
        for (namespace, pods) in self.view.cluster.pods.namespaces() {
            for (id, group) in pods.groups_with_ids().filter(|(_, group)| group.footprint.is_terminating) {
                let node_of = |member: &Member| self.view.cluster.nodes.get(member.node()?);
                for member in group.members.iter().filter(|member| !node_of(member).is_some_and(Node::is_unreachable)) {
                    self.store.adopt_pod(namespace, id, &member.name);
                    self.store.remove(&pod::KIND, namespace, &member.name);
                    self.quotas.count(&group.footprint, -1)?;
                }
            }
        }
        Ok(())
    }

    /// Its old pods go, and its new ones wait for the scheduler.
    fn roll_out(&mut self, roster: &Roster, request: &Request) -> Budgeted<()> {
        let workload = request.workload;
        let next = next_pod(self.view, request, self.budget)?;
        let has_ended = request.previous.is_some_and(|stored| stored.status.has_finished);
        let replicas = if workload.spec.is_suspended || has_ended || workload.kind == Kind::CronJob {
            0
        } else {
            workload.spec.replicas
        };
        let ordinals = workload.spec.first_ordinal..workload.spec.first_ordinal + replicas;
        let mut kept = Vec::new();
        for pod in roster.in_workload(workload.namespace, workload.kind_name, workload.name) {
            let is_wanted = workload.kind == Kind::DaemonSet
                || roster.ordinal(pod).map_or((kept.len() as u64) < replicas, |ordinal| ordinals.contains(&ordinal));
            if is_wanted && !next.replaces_pods {
                kept.push(pod);
                continue;
            }
            let old = &roster.pods[pod];
            self.store.adopt_pod(workload.namespace, old.group, old.name);
            self.store.remove(&pod::KIND, workload.namespace, old.name);
            self.quotas.count(old.footprint, -1)?;
        }
        if workload.kind == Kind::DaemonSet {
            let served: NodeSet = kept.iter().filter_map(|pod| roster.pods[*pod].node).collect();
            return self.start_daemon(workload, &next, self.store.cluster().nodes.all_but(&served));
        }

        let like = kept.first().map_or_else(|| as_stored(workload, &next), |pod| roster.pods[*pod].footprint.clone());
        let taken: HashSet<u64> = kept.iter().filter_map(|pod| roster.ordinal(*pod)).collect();
        for ordinal in ordinals.filter(|ordinal| !taken.contains(ordinal)).take(replicas as usize - kept.len()) {
            let mut pod = like.clone();
            let mut name = format_smolstr!("{} (new pod {})", workload.name, ordinal + 1);
            if workload.kind == Kind::StatefulSet {
                name = format_smolstr!("{}-{ordinal}", workload.name);
                pod.labels.set(POD_NAME, &name);
                pod.labels.set(POD_INDEX, &ordinal.to_string());
                pod.claims.clone_from(&next.prepared.pod.footprint.claims);
            }
            self.made.insert((pod.namespace.clone(), name.clone()));
            self.add_pod(&name, pod, "", Readiness::Pending)?;
        }
        Ok(())
    }

    fn start_daemon(&mut self, daemon: &Workload, next: &NextPod, mut nodes: NodeSet) -> Budgeted<()> {
        let cluster = self.store.cluster().clone();
        let task = Task::for_one(next.prepared.scheduled(), &cluster, &self.view.settings.assumptions, self.budget);
        nodes.intersect_with(&Simulation::new(&Task { pattern: Pattern::OnePerNode, ..task }, World::Now)?.feasible()?);
        for node in nodes.ones().map(|node| cluster.nodes.name(node)) {
            let name = format_smolstr!("{} (new pod on {node})", daemon.name);
            self.add_pod(&name, as_stored(daemon, next), node, Readiness::Ready)?;
        }
        Ok(())
    }

    fn add_pod(&mut self, name: &str, pod: Footprint, node: &str, readiness: Readiness) -> Budgeted<()> {
        self.budget.charge(cost::POD)?;
        self.quotas.count(&pod, 1)?;
        self.store.apply_pod(name, &pod, node, readiness);
        Ok(())
    }
}

fn as_stored(workload: &Workload, next: &NextPod) -> Footprint {
    let pod = &next.prepared.scheduled().footprint;
    let owner = match (workload.kind, pod.revision()) {
        (Kind::Deployment | Kind::Custom, Some(hash)) => {
            Owner { kind: "ReplicaSet".into(), name: format_smolstr!("{}-{hash}", workload.name) }
        }
        _ => Owner { kind: workload.kind_name.into(), name: workload.name.into() },
    };
    Footprint { spec: StoredSpec::read(workload.raw.pod_spec(), Some(&owner)), owner: Some(owner), ..pod.clone() }
}

/// Pods that were waiting before take their share of the new room too.
fn schedule_waiting_pods<'a>(
    view: &'a View<'a>,
    workloads: &'a [Workload<'a>],
    mut owed: HashSet<PodName>,
    budget: &Budget,
) -> Budgeted<Staged> {
    let study = Study::new(view, workloads, &HashSet::default())?;
    let roster = &study.roster;
    let nothing = NodeSet::new();
    let mut play = Play::new(&study, view.cluster, &nothing, 1, budget);
    for pod in (0..roster.pods.len()).filter(|pod| roster.pods[*pod].node.is_none()) {
        let controller = roster.cohort_of(pod).controller;
        if controller != Controller::None && !controller.belongs_to_node() {
            play.remove(pod)?;
        }
    }
    play.run(Vec::new())?;

    let is_held = |(pod, fate): (&PodId, &Fate)| match fate {
        Fate::Held(hold) => Some((*pod, matches!(hold, Hold::NoNode))),
        _ => None,
    };
    for (pod, is_admitted) in play.fates.iter().filter_map(is_held).collect::<Vec<_>>() {
        let footprint = play.footprint(pod);
        play.put_in_view(pod, footprint, None, Readiness::Pending);
        // A scenario takes each such pod out of its quota, and admits it again.
        if !is_admitted {
            play.quotas.count(footprint, 1)?;
        }
        if play.preempted.contains_key(&pod) {
            owed.insert((footprint.namespace.clone(), roster.pods[pod].name.clone()));
        }
    }
    play.quotas.write_to(&mut play.store);
    Ok(Staged { cluster: play.store.cluster().clone(), owed })
}

struct NextPod<'a> {
    prepared: Prepared<'a>,
    replaces_pods: bool,
}

fn next_pod<'a>(view: &View<'a>, request: &Request, budget: &Budget) -> Budgeted<NextPod<'a>> {
    let changes = compare(request);
    let own = OwnPods::find(Neighbours { cluster: view.cluster, budget }, request, &changes)?;
    let prepared =
        Prepared::of(view, request, &changes, Some(&own), Reading { has_sidecars: true, ..Reading::default() });
    Ok(NextPod { prepared, replaces_pods: changes.template != TemplateChange::Unchanged })
}
