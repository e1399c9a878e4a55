//! How many replicas of a workload can run now and ever, and what limits each figure.

use crate::cluster::capacity::PODS;
use crate::cluster::kinds::namespace;
use crate::cluster::{NodeId, scaler};
use crate::compare::{TemplateChange, compare};
use crate::dry_run::premises::Conclusion;
use crate::dry_run::quota::QuotaLimit;
use crate::dry_run::shared_volume::attaches_to_one_node;
use crate::dry_run::{self, NotJudged, Replicas, quota};
use crate::model::well_known::NODE_NAME_FIELD;
use crate::model::{Kind, Placement, Pod, Requirement, Verdict};
use crate::next_pod::own_pods::OwnPods;
use crate::next_pod::{Differences, NextPod, Reading, Size};
use crate::request::Request;
use crate::review::{self, Report};
use crate::scheduler::bound::Bound;
use crate::scheduler::bound::Premise;
use crate::scheduler::neighbours::Neighbours;
use crate::scheduler::new_nodes::Provider;
use crate::scheduler::simulation::{passing_obstacle, possible_nodes};
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::scheduler::wording::Wording;
use crate::scheduler::{Pattern, Task, ceiling, replicas};
use crate::view::View;

const STEPS: u32 = 1_000_000_000;
/// The most that a workload can ask for. Room for that many is no bound.
const MAX_REPLICAS: u64 = i32::MAX as u64;

#[derive(Clone, Debug)]
pub struct Figure {
    /// `None` if there is no bound.
    pub replicas: Option<u64>,
    /// A clause.
    pub limited_by: String,
}

pub struct Figures {
    pub now: Figure,
    pub ever: Figure,
}

pub struct Capacity {
    pub replicas: u64,
    pub figures: Result<Figures, NotJudged>,
    /// The kind and name of its autoscaler, and the maximum of that.
    pub autoscaler: Option<(&'static str, String, Option<u64>)>,
}

impl Figure {
    fn new(replicas: u64, limited_by: impl Into<String>) -> Self {
        Self { replicas: Some(replicas), limited_by: limited_by.into() }
    }
}

pub fn of(view: &View, request: &Request) -> Capacity {
    let steps = Steps::new(STEPS);
    let Report { replicas, not_judged, verdict, .. } = review::review_fully(view, request, &steps);
    let figures = match not_judged {
        Some(reason) => Err(reason),
        None if verdict == Verdict::Unknown => Err(NotJudged::NotSimulated),
        None => figures(view, request, &steps),
    };
    let found = scaler::of(view.cluster, request.workload);
    let autoscaler = found.map(|found| (found.kind.name, found.name.to_string(), found.scaler.max));
    Capacity { replicas, figures, autoscaler }
}

/// Where the existing pods differ in size from their template, there are figures only if they hold for either size. The
/// same goes for the node selector of a namespace, unless the existing pods show that it is added.
fn figures(view: &View, request: &Request, steps: &Steps) -> Result<Figures, NotJudged> {
    let usual = Reading::with_sidecars(Size::OfTemplate);
    let (figures, differences) = figures_at(usual, view, request, steps)?;
    let has_selector = namespace::has_node_selector(view.cluster, request.workload.namespace);
    for (differs, reading, doubt) in [
        (differences.has_smaller_pod, Reading { size: Size::Smallest, ..usual }, NotJudged::RequestsAreLowered),
        (differences.are_all_larger, Reading { size: Size::Largest, ..usual }, NotJudged::RequestsAreRaised),
        (has_selector, Reading { has_namespace_selector: true, ..usual }, NotJudged::DependsOnNodeSelector),
    ] {
        let numbers = |figures: &Figures| (figures.now.replicas, figures.ever.replicas);
        if differs && numbers(&figures_at(reading, view, request, steps)?.0) != numbers(&figures) {
            return Err(doubt);
        }
    }
    Ok(figures)
}

fn figures_at(
    reading: Reading,
    view: &View,
    request: &Request,
    steps: &Steps,
) -> Result<(Figures, Differences), NotJudged> {
    let workload = request.workload;
    let changes = compare(request);
    let own = OwnPods::find(Neighbours { cluster: view.cluster, steps }, request, &changes)?;
    let mut next_pod = NextPod::of(view, request, Some(&own), reading);
    if changes.template == TemplateChange::Unchanged
        && !own.has_several_revisions()
        && let Some(existing) = own.running().next()
    {
        next_pod.inherit_rules(&Placement::read(&existing.footprint.spec.parse(), &existing.footprint.namespace));
    }
    review::hold_to_policies(view, workload, &mut next_pod)?;
    let next_pod = &next_pod;
    let replicas = Replicas::new(view, workload, next_pod.scheduled(), own, steps)?;
    let mut task = replicas.task();
    Conclusion::new(view, workload, next_pod, task).check(&[Premise::PodIsPlacedAsPredicted])?;
    if workload.kind != Kind::DaemonSet {
        // One more than all nodes have places for.
        let places = &view.cluster.capacity.column(PODS).allocatable;
        let total: u64 = view.cluster.nodes.all.ones().map(|node| places.get(node).max(0) as u64).sum();
        task.replicas = total.max(task.kept.len() as u64).min(MAX_REPLICAS) + 1;
        task.pattern = Pattern::Together;
    }
    let mut figures = match on_one_node(view, &task)? {
        Some((pod, cause)) => {
            let mut figures = on_nodes(view, request, next_pod, &Task { pod: &pod, ..task })?;
            figures.now.limited_by = format!("{cause}, and {}", figures.now.limited_by);
            figures.ever.limited_by = format!("{cause}, and {}", figures.ever.limited_by);
            figures
        }
        None => on_nodes(view, request, next_pod, &task)?,
    };

    let quota = quota::judge(view, request, &changes, next_pod, &replicas)?;
    let limits = [(&mut figures.now, quota.ceiling_now, "has left"), (&mut figures.ever, quota.ceiling, "allows")];
    for (figure, limit, share) in limits {
        if let Some(QuotaLimit { replicas, quota, resource }) = limit
            && figure.replicas.is_none_or(|so_far| replicas < so_far)
        {
            *figure = Figure::new(replicas, format!("that is all the {resource} that ResourceQuota {quota} {share}"));
        }
    }
    let running = task.kept.len() as u64;
    if let Some(why) = next_pod.why_refused() {
        figures.now = Figure::new(running, why.cause);
        if next_pod.certain_refusals().next().is_some() {
            figures.ever = figures.now.clone();
        }
    } else if !next_pod.refusals.is_empty() {
        return Err(NotJudged::MayBeSupplied);
    }
    // Pods that run may not be replaceable, and still count.
    figures.ever.replicas = figures.ever.replicas.map(|ever| ever.max(figures.now.replicas.unwrap_or_default()));
    Ok((figures, next_pod.differences))
}

fn on_nodes(view: &View, request: &Request, next_pod: &NextPod, task: &Task) -> WithinSteps<Figures> {
    // Preemption is no room that a workload can count on.
    let pod = Pod { may_preempt: false, ..task.pod.clone() };
    let task = &Task { pod: &pod, ..*task };
    let wording = dry_run::wording(view, request, next_pod, task);
    let run = replicas::place_until_full(task)?;
    if run.is_complete() {
        let every_node = Figure::new(run.total(), "it has one pod on each node that it selects");
        return Ok(Figures { now: every_node.clone(), ever: every_node });
    }
    let ceiling = ceiling::of(task)?;
    let mut scope = run.simulation.candidates.clone();
    scope.intersect_with(&ceiling.eligible);
    let Bound { on_existing_nodes, most, limit, provider, .. } =
        Bound::new(&Task { replicas: MAX_REPLICAS, ..*task }, ceiling, run.total(), u64::MAX)?;
    let mut ever = Figure::new(most, wording.limit(limit.as_ref())?.cause);
    let mut now = Figure::new(run.total(), ever.limited_by.clone());
    if run.total() < on_existing_nodes {
        let placements: Vec<NodeId> = task.kept.iter().map(|pod| pod.node).chain(run.placed.iter().copied()).collect();
        let obstacle = passing_obstacle(task, &placements)?.or_else(|| run.simulation.obstacle(&scope));
        now.limited_by = wording.wait(obstacle.as_ref())?.cause;
    }
    if let Some(provider) = provider {
        ever.replicas = (most < MAX_REPLICAS).then_some(most);
        ever.limited_by = with_new_nodes(&wording, most, &provider);
    }
    Ok(Figures { now, ever })
}

fn with_new_nodes(wording: &Wording, most: u64, provider: &Provider) -> String {
    match provider {
        _ if most < MAX_REPLICAS => {
            "that is the most that its nodes and those that an autoscaler can add could hold".into()
        }
        Provider::Unknown(doubt) => doubt.cause(wording.redacts_nodes),
        Provider::NodePool(name) => format!("NodePool {name} can add nodes for it, and its limits are not counted"),
        _ => "an autoscaler can add nodes for it, and we know of no limit to them".into(),
    }
}

/// Pods that share a volume which attaches to one node run only there. Returns the pod tied to that node, and why.
fn on_one_node(view: &View, task: &Task) -> WithinSteps<Option<(Pod, String)>> {
    let footprint = &task.pod.footprint;
    let Some(claim) = footprint.claims.iter().find(|claim| attaches_to_one_node(view, &footprint.namespace, claim))
    else {
        return Ok(None);
    };
    let holder: Option<NodeId> = task.kept.iter().max_by_key(|pod| pod.is_ready).map(|pod| pod.node);
    let Some(node) = holder.or(possible_nodes(task)?.minimum()) else { return Ok(None) };
    let mut pod = task.pod.clone();
    for term in pod.nodes.required.get_or_insert_with(|| vec![Default::default()]) {
        term.fields.push(Requirement::equals(NODE_NAME_FIELD, view.cluster.nodes.name(node)));
    }
    Ok(Some((pod, format!("the volume of the PVC {claim} attaches to one node"))))
}
