//! `placement-guard audit`: every stored workload against the rules and policies.

use std::collections::BTreeMap;

use anyhow::Result;

use super::cluster_source::ClusterArgs;
use super::load::Loader;
use super::output::{Checked, OutputArgs, Results, text};
use super::settings::JudgingArgs;
use super::{Status, print, tell};
use crate::cluster::kinds::pod::has_ended;
use crate::model::finding::{Category, Verdict};
use crate::model::pod::Owner;
use crate::model::workload::{Kind, Workload, WorkloadObject};
use crate::request::Request;
use crate::review::batch::review_groups;
use crate::review::{Report, STEP_BUDGET, denials, policy_advice};
use crate::scheduler::budget::Budget;
use crate::source::inventory::{WorkloadKey, workload_key};
use crate::source::listing::Scope;

#[derive(clap::Args)]
pub struct Args {
    /// The namespace, instead of the context's
    #[arg(short, long)]
    namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    judging: JudgingArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    let loader = Loader::open(Some(&args.cluster), &args.judging, args.namespace.as_deref())?;
    let namespace = &loader.namespace;
    let scope = Scope { kinds: None, namespaces: &[namespace], has_all_namespaces: args.all_namespaces };
    let keeps = |stored: &WorkloadObject| (args.all_namespaces || stored.namespace == *namespace) && is_audited(stored);
    let loaded = loader.load(scope, &keeps)?;
    let view = loaded.view();

    let mut checked = Vec::new();
    let mut unchecked = Vec::from_iter(view.gaps.of_stored_workloads());
    for stored in loaded.inventory.workloads.values() {
        let workloads: Vec<_> = stored.workloads().map(Workload::read).collect();
        let requests: Vec<_> =
            workloads.iter().map(|one| Request::for_stored(one, loaded.inventory.history(&one.raw))).collect();
        for (workload, report) in stored.workloads().zip(review_groups(&view, &requests, &Budget::new(STEP_BUDGET))) {
            checked.push(Checked::new(&view, workload, report, None));
        }
        unchecked.extend(stored.shortfalls());
    }
    leave_out_repeats(&mut checked);
    let results = Results {
        cluster: view.cluster,
        has_cluster: true,
        unlisted: view.gaps.unlisted_auxiliaries(),
        checked,
        unchecked,
        denials_off: Some(denials::why_off(&view)),
        errors: &[],
    };
    print(&args.output.render(&results, text::by_namespace_and_rule))?;
    for advice in view.policies.all().flat_map(|policy| policy_advice::about(&view, policy)) {
        tell("note", &advice);
    }
    if results.checked.is_empty() && results.unchecked.is_empty() && !args.all_namespaces {
        tell("note", &format!("the namespace {namespace} has no workloads. Choose another with -n, or all with -A."));
    }
    Ok(args.output.status(&results))
}

fn is_audited(stored: &WorkloadObject) -> bool {
    let is_mirror_pod = stored.controller().is_some_and(|owner| owner.kind == "Node");
    !stored.workloads().any(|workload| workload.is_derived()) && !is_mirror_pod && !has_ended(&stored.object)
}

/// Where a custom resource is judged itself, its revisions say no more, and nor does what it made unless that fares worse.
fn leave_out_repeats(checked: &mut Vec<Checked>) {
    let mut worst = BTreeMap::<WorkloadKey, Fault>::new();
    for one in checked.iter().filter(|one| one.workload.kind == Kind::Custom) {
        let known = worst.entry(workload_key(&one.workload)).or_insert(Fault::None);
        *known = Fault::of(&one.report).max(*known);
    }
    checked.retain(|Checked { workload, report, .. }| {
        let Some(Owner { kind, name }) = workload.custom_owner() else { return true };
        let Some(&of_owner) = worst.get(&(workload.namespace.into(), kind, name)) else { return true };
        let breaks_policy = report.findings.iter().any(|finding| finding.category == Category::Policy);
        let says_more = of_owner == Fault::None || Fault::of(report) > of_owner;
        breaks_policy || says_more && workload.kind != Kind::ReplicaSet
    });
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    None,
    Waits,
    NeverRuns,
}

impl Fault {
    fn of(report: &Report) -> Self {
        if !report.findings.iter().any(|finding| finding.category.keeps_pods_from_running()) {
            Self::None
        } else if report.verdict == Verdict::Unschedulable {
            Self::NeverRuns
        } else {
            Self::Waits
        }
    }
}
