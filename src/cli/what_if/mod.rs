//! `placement-guard what-if`: what a drain, a loss or an edit of nodes would do to the workloads.

mod json;
mod scenarios;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};

use self::scenarios::{NamedScenario, ScenarioArgs};
use super::input::Input;
use super::load::ViewArgs;
use super::output::TextOrJson;
use super::{Status, tell};
use crate::apply;
use crate::cluster::Cluster;
use crate::cluster::kinds::{node, pod, pod_disruption_budget, resource_quota};
use crate::model::text::list;
use crate::model::{Kind, Str, Workload, WorkloadObject, syntax};
use crate::request::{Origin, Request};
use crate::rules::invalid_syntax;
use crate::scheduler::steps::{OutOfSteps, Steps};
use crate::source::inventory::{Inventory, object_key, workload_key};
use crate::source::listing::Scope;
use crate::source::loaded::Loaded;
use crate::source::manifests::{Manifest, Manifests};
use crate::view::{View, unlisted};
use crate::what_if::results::Outcome;
use crate::what_if::scenario::{Change, Scenario};
use crate::what_if::staging::{self, Staging};
use crate::what_if::{STEPS, ScenarioResult, Study, new_nodes};

/// Twice as many nodes as Kubernetes supports.
const MAX_NEW_NODES: u64 = 10_000;

/// Preview a drain, a lost zone, or a change to labels or taints
///
/// It changes nothing, and needs to list pods and workloads in every namespace. The evictions and the scheduler are
/// simulated in up to 16 orders, and the worst is reported.
///
/// A replacement pod comes from its workload's template, with today's LimitRanges, ResourceQuotas, policy defaults and
/// any sidecar that the existing pods have. During a rollout, or without a known template, it is a copy of the old pod.
/// Replacements are placed in order of priority, with preemption. Where a ResourceQuota has room for only some of them,
/// all their workloads wait. A workload in the middle of a rollout is not called stranded, unless it is a StatefulSet
/// whose pod would get the new template. A CronJob or a workload without replicas is reported if it loses its last
/// node.
///
/// A disrupted pod counts as a failure of its Job, with exit code 137 or 143. The Job is `lost` if that exceeds its
/// `backoffLimit` or `backoffLimitPerIndex`, or if its `podFailurePolicy` fails it.
///
/// A PodDisruptionBudget `blocks` a drain only if nothing lifts it by itself. That is so behind a pod that waits to be
/// restarted or has been restarted three times, behind another workload that holds the room, and behind a rollout that
/// has passed its `progressDeadlineSeconds`. The drain only `waits` behind a pod that is starting or will finish, a
/// rollout that is progressing, or a PodDisruptionBudget that an operator manages.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  placement-guard what-if drain worker-1 --cluster examples/cluster.yaml
  placement-guard what-if drain -l pool=old --add new-pool=3 --apply manifests/
  placement-guard what-if lose --each topology.kubernetes.io/zone
  placement-guard what-if label worker-3 disk-
  placement-guard what-if taint -l pool=db dedicated=db:NoSchedule

Exit status: 1 if anything blocks or is stranded, 2 if it could not run, and otherwise 0.")]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// First add this many nodes of a NodeTemplate
    ///
    /// The template has to give their cpu and memory. Without a zone, they take the cluster's zones in turn. DaemonSets
    /// and Pending pods are placed on them first, and a drain by selector spares them. An autoscaler can still add
    /// more, up to the template's `maxNodes`.
    #[arg(long, value_name = "NODETEMPLATE=COUNT", value_parser = addition)]
    add: Vec<(Str, u64)>,
    /// First apply these manifests
    ///
    /// A workload counts as fully rolled out; `check` tells whether it would be. An applied DaemonSet waits on a node
    /// without room, and its preemptions are not simulated.
    #[arg(long, value_name = "FILE|DIR|-")]
    apply: Vec<PathBuf>,
    /// The namespace of applied objects that name none
    #[arg(short, long)]
    namespace: Option<String>,
    /// The format of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
    /// Exit with 1 if anything waits or is lost, too
    #[arg(long, visible_alias = "strict")]
    fail_on_warning: bool,
    /// Exit with 1 if anything was not judged
    ///
    /// That includes a drain on output of `kubectl get` without any PodDisruptionBudget, since they may have been left
    /// out.
    #[arg(long)]
    fail_on_unknown: bool,
    #[command(flatten)]
    view: ViewArgs,
}

fn addition(text: &str) -> Result<(Str, u64), String> {
    match text.split_once('=').map(|(name, count)| (name, count.parse())) {
        Some((name, Ok(count))) if count <= MAX_NEW_NODES => Ok((name.into(), count)),
        _ => Err(format!("write it like new-pool=3, with at most {MAX_NEW_NODES}")),
    }
}

struct WhatIfResult<'a> {
    answers: Vec<(&'a NamedScenario, ScenarioResult)>,
    /// What the answers leave out, each as a clause.
    not_judged: Vec<String>,
    /// When the snapshot was taken, in RFC 3339. `None` for a live cluster.
    taken_at: Option<String>,
}

fn worst(answer: &ScenarioResult) -> Outcome {
    answer.results.first().map_or(Outcome::Moves, |result| result.outcome)
}

pub fn run(args: &Args) -> Result<Status> {
    let wish = args.scenario.read()?;
    let manifests = Manifests::read(&args.apply)?;
    let loader = args.view.open(args.namespace.as_deref())?;
    ensure!(!loader.settings.redacts_nodes, "what-if is about named nodes, so it cannot take --redact-nodes");
    let input = Input::whole(&manifests, &loader)?;
    let is_empty = input.workloads.is_empty() && input.others.is_empty();
    ensure!(args.apply.is_empty() || !is_empty, "--apply has no object that bears on placement");

    let scope = Scope { kinds: None, namespaces: &[&loader.namespace], has_all_namespaces: true };
    let mut loaded = loader.load(scope, &makes_pods)?;
    check_view(&loaded)?;
    if let Some(note) = apply::put_in_view(&mut loaded, &input.others) {
        tell("note", &note);
    }
    let applied: Vec<_> =
        input.workloads.into_iter().map(|(manifest, object)| (manifest, apply::merged(&loaded, object))).collect();
    let view = loaded.view();

    let mut not_judged = Vec::new();
    let versions = read_applied(&loaded, &applied, &mut not_judged)?;
    let replaced: BTreeSet<_> = versions.iter().map(|(new, _)| new.identity()).collect();
    let stored = loaded.inventory.workloads.values().flat_map(WorkloadObject::workloads).map(Workload::read);
    let mut workloads: Vec<Workload> = stored.filter(|one| !replaced.contains(&one.identity())).collect();
    workloads.extend(versions.iter().map(|(new, _)| Workload::read(new.raw)));

    let mut stage =
        Staging { applied: versions.iter().map(|(new, old)| (new, old.as_ref())).collect(), ..Staging::default() };
    for (template, count) in totals(&args.add) {
        let nodes = new_nodes::of_template(view.cluster, template, count).map_err(|error| anyhow!(error))?;
        stage.new_nodes.extend(nodes.into_iter().map(|node| (template.clone(), node)));
    }
    let staged = staging::stage(&view, &workloads, &stage).map_err(too_large)?;
    let view = View { cluster: &staged.cluster, ..view };
    let scenarios = wish.scenarios(view.cluster)?;
    let study = Study::new(&view, &workloads, staged.aftermath).map_err(too_large)?;

    not_judged.extend(gaps(&view, &loaded.inventory, &wish.change));
    not_judged.extend(scenarios.iter().filter_map(|named| unreachable_nodes(view.cluster, &named.scenario)));
    let taken_at = if args.view.cluster.cluster.is_some() { loaded.inventory.taken_at } else { None };
    let taken_at = taken_at.map(|time| humantime::format_rfc3339_seconds(time).to_string());
    let mut report = WhatIfResult { answers: Vec::new(), not_judged, taken_at };
    for named in &scenarios {
        report.answers.push((named, study.run(&named.scenario, &Steps::new(STEPS)).map_err(too_large)?));
    }
    args.output.show(&report, text::render, json::render)?;
    for note in wish.notes(view.cluster, &scenarios) {
        tell("note", &note);
    }
    Ok(status(args, &report))
}

fn too_large(_: OutOfSteps) -> anyhow::Error {
    anyhow!("the simulation ran past its work limit; try fewer nodes at once")
}

/// A Deployment's ReplicaSets say no more than the Deployment and its pods do.
fn makes_pods(stored: &WorkloadObject) -> bool {
    let is_revision =
        stored.kind == Kind::ReplicaSet && stored.controller().is_some_and(|owner| owner.kind == "Deployment");
    stored.kind != Kind::Pod && !is_revision
}

fn check_view(loaded: &Loaded) -> Result<()> {
    let view = loaded.view();
    if let Some(kind) = [&node::KIND, &pod::KIND].into_iter().find(|kind| view.gaps.lacks(kind)) {
        bail!("{}, so nothing can be previewed", unlisted(kind.plural));
    }
    ensure!(!view.cluster.nodes.all.is_clear(), "the cluster has no nodes");
    let has_pods = view.cluster.pods.namespaces().next().is_some();
    ensure!(
        has_pods || !loaded.inventory.is_hand_picked,
        "the file has no pods, so it would seem that nothing is displaced; make it with `placement-guard snapshot`"
    );
    Ok(())
}

/// The nodes to add for each template, which `--add` may name twice.
fn totals(additions: &[(Str, u64)]) -> BTreeMap<&Str, u64> {
    let mut totals = BTreeMap::new();
    for (template, count) in additions {
        *totals.entry(template).or_default() += count;
    }
    totals
}

/// Each workload that can be applied, with its stored version. Of two copies, the later stays.
fn read_applied<'a>(
    loaded: &'a Loaded,
    applied: &'a [(&Manifest, WorkloadObject)],
    not_judged: &mut Vec<String>,
) -> Result<Vec<(Workload<'a>, Option<Workload<'a>>)>> {
    let mut versions = BTreeMap::new();
    for (manifest, object) in applied {
        let stored = loaded.inventory.workloads.get(&object_key(object));
        for raw in object.workloads() {
            let workload = Workload::read(raw);
            let request = Request::new(&workload, None, Origin::Manifest);
            let is_understood = |problem| invalid_syntax::is_understood(problem, &request, loaded.view().cluster);
            if !syntax::check(&raw, true).iter().all(is_understood) {
                let problem = "has fields or values that we do not understand; `placement-guard check` says which";
                bail!(manifest.error_at("", format!("{raw} {problem}")));
            }
            if staging::can_be_applied(&workload) {
                let previous = stored.and_then(|stored| stored.counterpart(&raw)).map(Workload::read);
                versions.insert(workload_key(&raw), (workload, previous));
            } else {
                not_judged
                    .push(format!("{raw} was left as it is, since --apply cannot tell which pods would come of it"));
            }
        }
    }
    Ok(versions.into_values().collect())
}

fn gaps(view: &View, inventory: &Inventory, change: &Change) -> Vec<String> {
    let mut gaps = Vec::from_iter(inventory.why_outdated(view.now));
    let budgets = &pod_disruption_budget::KIND;
    if *change == Change::Drain && view.gaps.lacks(budgets) {
        gaps.push("we do not see the PodDisruptionBudgets, so any of them may block the drain".into());
    } else if *change == Change::Drain && inventory.is_hand_picked && inventory.store.count(budgets) == 0 {
        let doubt = "the file has no PodDisruptionBudgets, and any that it leaves out may block the drain";
        gaps.push(format!("{doubt}; `placement-guard snapshot` also records that there are none"));
    }
    if view.gaps.lacks(&resource_quota::KIND) {
        gaps.push("we do not see the ResourceQuotas, so one of them may refuse a replacement".into());
    }
    if view.gaps.lacks_disruption_fields {
        let lacked = "which pods have emptyDir data, a PodDisruptionBudget's unhealthyPodEvictionPolicy, or a Job's backoffLimit";
        gaps.push(format!("this snapshot is from an earlier version, and does not tell {lacked}"));
    }
    gaps
}

/// An unreachable node's pods may all be Terminating already, and then no workload's result says that the drain hangs.
fn unreachable_nodes(cluster: &Cluster, scenario: &Scenario) -> Option<String> {
    let unreachable = cluster.nodes.among(&scenario.nodes).filter(|node| node.is_unreachable());
    let names = list(unreachable.map(|node| &node.name));
    (scenario.change == Change::Drain && !names.is_empty()).then(|| {
        format!("pods stay Terminating on the unreachable {names}, so a drain ends only once that Node is deleted")
    })
}

fn status(args: &Args, report: &WhatIfResult) -> Status {
    let results = || report.answers.iter().flat_map(|(_, answer)| &answer.results);
    let has_warning = results().any(|result| !result.findings.is_empty());
    let is_all_judged = report.not_judged.is_empty()
        && results().all(|result| result.unknown_because.is_none() && result.outcome != Outcome::Unknown);
    let fails = results().any(|result| result.outcome >= Outcome::Stranded)
        || args.fail_on_warning && has_warning
        || args.fail_on_unknown && !is_all_judged;
    if fails { Status::Denied } else { Status::Allowed }
}
