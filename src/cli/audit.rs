//! `placement-guard audit`: every stored workload against the rules and policies.

use std::rc::Rc;

use anyhow::Result;

use super::Status;
use super::load::{Loaded, ViewArgs};
use super::output::audit::{self as text, Summary};
use super::output::{CheckResult, Checked, Note, OutputArgs};
use super::settings::WebhookArgs;
use crate::audit::operators::Operators;
use crate::audit::tally::Tally;
use crate::audit::{self, Coverage, Owners, Repeats, is_audited, standing};
use crate::model::workload::WorkloadObject;
use crate::review::policy_advice;
use crate::source::listing::Scope;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grouping {
    Namespace,
    Policy,
}

#[derive(clap::Args)]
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

    let mut unchecked = Vec::from_iter(view.gaps.of_stored_workloads());
    let sees_every_kind = unchecked.is_empty();
    unchecked.extend(covered(&loaded, &coverage).flat_map(WorkloadObject::shortfalls));
    let mut checked = judge(&loaded, &coverage);
    let mut operators = Operators::default();
    for one in &checked {
        operators.add(&one.workload, &one.report);
    }
    loader.find_users(&mut operators)?;
    let mut tally = Tally::default();
    for one in &mut checked {
        standing::mark(&view, &operators, &one.workload, &mut one.report);
        tally.add(&view, &one.workload, &one.report);
    }
    let is_covered = |name: &str| is_in_scope(name) && coverage.has_namespace(view.cluster, name);
    notes.extend(view.policies.all().flat_map(|policy| policy_advice::about_mistakes(&view, policy)));
    if loaded.inventory.workloads.is_empty() && unchecked.is_empty() && !args.all_namespaces {
        notes.push(format!("the namespace {namespace} has no workloads. Choose another with -n, or all with -A."));
    }
    let results = CheckResult {
        has_cluster: true,
        unlisted: view.gaps.unlisted_auxiliaries(),
        checked,
        outdated: loaded.inventory.why_outdated(view.now),
        unchecked: unchecked.into_iter().map(Into::into).collect(),
        notes: notes.into_iter().map(Note::General).collect(),
        audit: Some(Summary::new(&view, &tally, &operators, &is_covered, sees_every_kind)),
        ..CheckResult::default()
    };
    let as_text = match args.by {
        Grouping::Namespace => text::by_namespace,
        Grouping::Policy => text::by_policy,
    };
    args.output.show(&results, as_text)?;
    Ok(args.output.status(&results))
}

fn covered<'a>(loaded: &'a Loaded, coverage: &Coverage) -> impl Iterator<Item = &'a WorkloadObject> {
    loaded.inventory.workloads.values().filter(|stored| coverage.has(loaded.inventory.store.cluster(), stored))
}

fn judge<'a>(loaded: &'a Loaded, coverage: &Coverage) -> Vec<Checked<'a>> {
    let view = loaded.view();
    let cluster = Rc::new(view.cluster.clone());
    let mut owners = Owners::default();
    for stored in loaded.inventory.workloads.values() {
        owners.add(stored);
    }
    let mut repeats = Repeats::default();
    let mut checked = Vec::new();
    for stored in covered(loaded, coverage) {
        for (workload, report) in stored.workloads().zip(audit::judge(&view, stored, &loaded.inventory, &owners)) {
            repeats.add(&workload, &report);
            checked.push(Checked::new(&view, &cluster, workload, report, None));
        }
    }
    checked.retain(|one| !repeats.is_repeat(&one.workload, &one.report));
    checked
}
