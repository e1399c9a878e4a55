//! `placement-guard audit`: every stored workload against the rules and policies.

use std::rc::Rc;

use anyhow::Result;

use super::Status;
use super::load::ViewArgs;
use super::output::audit::{self as text, AuditSummary};
use super::output::{CheckResult, Checked, Note, OutputArgs};
use super::settings::WebhookArgs;
use crate::audit::{Audit, CustomOwners, is_audited};
use crate::model::Workload;
use crate::review::fix::add_patches;
use crate::review::policy_advice;
use crate::source::listing::Scope;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grouping {
    Namespace,
    Policy,
}

/// Show which existing workloads would be denied, or could not replace a pod
///
/// Each workload is checked by the next pod that it would create. One that would be denied as a new workload is either
/// grandfathered or stranded. A grandfathered workload still gets its pods, and an update that is no worse is allowed.
/// A stranded workload needs a pod, now or as a replacement, that can never run: no node could take it, or the API
/// server or a policy would refuse it.
///
/// After the findings come the totals of each policy, the exceptions that are expired, expiring or unused, the
/// operators to add to `controllerUsers`, and whether scheduling denials are on. To find an operator's user, it looks
/// for ServiceAccounts that may both create workloads and write the status of the operator's resource. That needs a
/// live cluster, and permission to list roles and their bindings.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  placement-guard audit -A --cluster examples/cluster.yaml
  placement-guard audit -A --policy policies/ --by policy --exclude-namespace kube-system

Exit status: 1 if a workload would be denied or is stranded, 2 if it could not run, and otherwise 0.")]
pub struct Args {
    /// The namespace, instead of the context's
    #[arg(short, long)]
    namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// What the findings and their table are grouped by, in text
    #[arg(long, value_name = "WHAT", default_value = "namespace")]
    by: Grouping,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    webhook: WebhookArgs,
    #[command(flatten)]
    view: ViewArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    let mut loader = args.view.open(args.namespace.as_deref())?;
    if !args.webhook.controller_users.is_empty() {
        loader.settings.controller_users.clone_from(&args.webhook.controller_users);
    }
    let namespace = &loader.namespace;
    let is_in_scope = |name: &str| args.all_namespaces || name == namespace;
    let scope = Scope { kinds: None, namespaces: &[namespace], has_all_namespaces: args.all_namespaces };
    let mut loaded = loader.load(scope, &|stored| is_in_scope(&stored.namespace) && is_audited(stored))?;
    let mut notes = Vec::from_iter(loaded.take_absent_kinds_for_left_out());
    let view = loaded.view();
    let coverage = args.webhook.coverage();

    let stored = &loaded.inventory.workloads;
    let covered = Vec::from_iter(stored.values().filter(|object| coverage.has(view.cluster, object)));
    let mut unchecked = Vec::from_iter(view.gaps.of_stored_workloads());
    let sees_every_kind = unchecked.is_empty();
    unchecked.extend(covered.iter().flat_map(|object| object.shortfalls()));

    let mut owners = CustomOwners::default();
    for object in stored.values() {
        owners.add(object);
    }
    let mut audit = Audit::new(&view, &loaded.inventory, &owners);
    let mut audited = covered.into_iter().flat_map(|object| audit.review(object)).collect();
    loader.find_users(&mut audit.operators)?;
    audit.settle(&mut audited);

    for (workload, report) in audited.iter_mut().filter(|(_, report)| !report.findings.is_empty()) {
        add_patches(&view, &Workload::read(*workload), loaded.inventory.history(workload), report);
    }

    let cluster = Rc::new(view.cluster.clone());
    let checked = audited.into_iter().map(|(workload, report)| Checked::new(&view, &cluster, workload, report));
    let is_covered = |name: &str| is_in_scope(name) && coverage.has_namespace(view.cluster, name);
    notes.extend(view.policies.all().flat_map(|policy| policy_advice::about_mistakes(&view, policy)));
    if stored.is_empty() && unchecked.is_empty() && !args.all_namespaces {
        notes.push(format!("the namespace {namespace} has no workloads. Choose another with -n, or all with -A."));
    }
    let results = CheckResult {
        has_cluster: true,
        kubectl: Some(args.view.cluster.live.kubectl()),
        unlisted: view.gaps.unlisted_auxiliaries(),
        checked: checked.collect(),
        outdated: loaded.inventory.why_outdated(view.now),
        unchecked: unchecked.into_iter().map(Into::into).collect(),
        notes: notes.into_iter().map(Note::General).collect(),
        audit: Some(AuditSummary::new(&view, &audit, &is_covered, sees_every_kind)),
        ..CheckResult::default()
    };
    let as_text = match args.by {
        Grouping::Namespace => text::by_namespace,
        Grouping::Policy => text::by_policy,
    };
    args.output.show(&results, as_text)?;
    Ok(args.output.status(&results))
}
