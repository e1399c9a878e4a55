//! `placement-guard audit`: every stored workload against the rules and policies.

use anyhow::Result;

use super::cluster_source::ClusterArgs;
use super::load::Loader;
use super::output::{Checked, OutputArgs, Results, text};
use super::settings::JudgingArgs;
use super::{Status, print, tell};
use crate::audit::{Repeats, is_audited};
use crate::model::workload::{Workload, WorkloadObject};
use crate::request::Request;
use crate::review::batch::review_groups;
use crate::review::{STEP_BUDGET, denials, policy_advice};
use crate::scheduler::budget::Budget;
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
    let mut repeats = Repeats::default();
    for one in &checked {
        repeats.add(&one.workload, &one.report);
    }
    checked.retain(|one| !repeats.is_repeat(&one.workload, &one.report));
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
