//! `placement-guard check`: judges manifests as one `kubectl apply`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::cluster_source::ClusterArgs;
use super::input::{Input, is_auxiliary};
use super::load::{Loaded, Loader};
use super::output::{Checked, OutputArgs, Results};
use super::settings::{JudgingArgs, ModeArg};
use super::skipped::Skipped;
use super::{Status, apply, print, tell};
use crate::cluster::kinds;
use crate::model::names::is_dns_label;
use crate::model::text::{count, list};
use crate::model::workload::RawWorkload;
use crate::policy::{Policies, Policy};
use crate::review::companions::WORKLOAD_KINDS;
use crate::review::policy_advice;
use crate::source::inventory::{WorkloadKey, object_key};
use crate::source::listing::Scope;
use crate::source::manifests::{Manifest, Manifests};
use crate::view::View;

#[derive(clap::Args)]
pub struct Args {
    /// YAML or JSON files, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long)]
    namespace: Option<String>,
    /// Judge every workload alone, rather than beside the others
    #[arg(long)]
    each: bool,
    /// Check only what needs no cluster: syntax, contradictions and policy
    #[arg(long, conflicts_with_all = ["cluster", "kubeconfig", "context"])]
    no_cluster: bool,
    /// Have the API server dry-run one pod of each workload, and judge the pod that comes back
    #[arg(long, conflicts_with_all = ["cluster", "no_cluster"])]
    server_dry_run: bool,
    /// Act on findings as a webhook in this mode does
    #[arg(long, default_value = "enforce")]
    mode: ModeArg,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    judging: JudgingArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    let Manifests { objects, mut errors } = Manifests::read(&args.paths)?;
    let cluster = if args.no_cluster { None } else { Some(&args.cluster) };
    let mut loader = Loader::open(cluster, &args.judging, args.namespace.as_deref())?;
    loader.settings.mode = args.mode.into();

    let Input { workloads: written, others, skipped } = Input::sort(&objects, &loader, &mut errors);
    let mut loaded = load(&loader, &objects, written.iter().map(|(_, object)| object_key(object)).collect())?;
    let left_out = loaded.take_absent_kinds_for_left_out().filter(|_| !args.no_cluster);
    let applied: Vec<_> =
        written.into_iter().map(|(manifest, object)| (manifest, apply::merged(&loaded, object))).collect();
    let mut workloads = Vec::new();
    for (manifest, object) in &applied {
        workloads.extend(object.workloads().map(|workload| (*manifest, workload)));
    }
    let options = apply::Options { each_alone: args.each, asks_server: args.server_dry_run };
    let judged = apply::judge(&mut loaded, &workloads, &others, options);

    let view = loaded.view();
    let mut checked = Vec::new();
    for (&(manifest, workload), judged) in workloads.iter().zip(judged) {
        let mut one = Checked::new(&view, workload, judged.report, Some(manifest));
        if let Some(reason) = judged.inconclusive.filter(|_| one.report.is_allowed()) {
            one.not_judged.get_or_insert(format!("the API server's dry run shows nothing, because {reason}"));
            one.is_in_doubt_only_on_trial = false;
        }
        checked.push(one);
    }
    checked.extend(apply::judge_companions(&loaded, &workloads, &others));
    let skipped = Skipped::among(skipped);
    let results = Results {
        cluster: view.cluster,
        has_cluster: !args.no_cluster,
        unlisted: view.gaps.unlisted_auxiliaries(),
        checked,
        unchecked: applied.iter().flat_map(|(_, object)| object.shortfalls()).chain(skipped.tally()).collect(),
        audit: None,
        errors: &errors,
    };
    print(&args.output.render(&results, super::output::text::diagnostics))?;
    let unseen = unseen_namespaces(&view, &workloads);
    for note in notes(&view, &loader.file_policies, &objects, &workloads, &skipped, &unseen).into_iter().chain(left_out)
    {
        tell("note", &note);
    }
    for error in &errors {
        tell("error", error);
    }
    let is_inconclusive = workloads.is_empty() || !unseen.is_empty();

    Ok(if !errors.is_empty() {
        Status::CouldNotRun
    } else if is_inconclusive && args.output.fail_on_warning {
        Status::Denied
    } else {
        args.output.status(&results)
    })
}

/// With the stored version of each workload of the input, and those that its budgets and autoscalers are for.
fn load<'a>(loader: &'a Loader, objects: &[Manifest], keys: BTreeSet<WorkloadKey>) -> Result<Loaded<'a>> {
    let companions: Vec<_> =
        objects.iter().filter_map(|manifest| apply::companion(manifest, &loader.namespace)).collect();
    let mut kinds: Vec<_> = keys.iter().map(|(_, kind, _)| kind.as_str()).collect();
    if !companions.is_empty() {
        kinds.extend(WORKLOAD_KINDS);
        kinds.extend(companions.iter().filter_map(|companion| Some(companion.target()?.0)));
        let under_budgets = loader.settings.custom_kinds.iter().filter(|custom| custom.makes_replica_sets);
        kinds.extend(under_budgets.map(|custom| custom.kind.as_str()));
    }
    let of_workloads = keys.iter().map(|(namespace, ..)| namespace.as_str());
    let namespaces: BTreeSet<_> = of_workloads.chain(companions.iter().map(|companion| companion.namespace)).collect();
    let namespaces: Vec<_> = namespaces.into_iter().filter(|name| is_dns_label(name)).collect();
    let scope = Scope { kinds: Some(&kinds), namespaces: &namespaces, has_all_namespaces: false };
    loader.load(scope, &|stored| {
        let has_companion = |workload: RawWorkload| companions.iter().any(|companion| companion.bears_on(&workload));
        keys.contains(&object_key(stored)) || stored.workloads().any(has_companion)
    })
}

/// What the user should know, and no workload's finding says.
fn notes(
    view: &View,
    from_flags: &Policies,
    objects: &[Manifest],
    workloads: &[(&Manifest, RawWorkload)],
    skipped: &Skipped,
    unseen: &BTreeSet<&str>,
) -> Vec<String> {
    let mut notes = Vec::new();
    let advice = skipped.advice(&view.settings.custom_kinds);
    let skipped = &skipped.all;
    let kinds: BTreeSet<_> =
        skipped.iter().map(|manifest| manifest.object["kind"].as_str().unwrap_or("documents without a kind")).collect();
    if workloads.is_empty() {
        let found = if kinds.is_empty() {
            String::new()
        } else {
            format!(" Skipped {}: {}.", count(skipped.len(), "object"), list(kinds))
        };
        notes.push(format!("the input has no workloads.{found}"));
    }
    for manifest in skipped.iter().copied().chain(objects.iter().filter(|manifest| is_auxiliary(manifest))) {
        notes.extend(manifest.duplicate.as_ref().map(|duplicate| duplicate.describe(&manifest.file)));
    }
    notes.extend(advice);
    let applied = objects.iter().filter(|manifest| manifest.kind() == Some(&kinds::placement_policy::KIND));
    let applied: Vec<_> = applied.filter_map(|manifest| manifest.policy().ok()).collect();
    let is_given =
        |policy: &&Policy| from_flags.get(&policy.name).is_some() || applied.iter().any(|one| one.name == policy.name);
    notes.extend(view.policies.all().filter(is_given).flat_map(|policy| policy_advice::about(view, policy)));
    if !unseen.is_empty() {
        notes.push(format!(
            "a policy selects namespaces by label, and the labels of {} are not known. Add the Namespace to the input.",
            list(unseen)
        ));
    }
    notes
}

/// Those for which it cannot be told which policies apply.
fn unseen_namespaces<'a>(view: &View, workloads: &[(&Manifest, RawWorkload<'a>)]) -> BTreeSet<&'a str> {
    workloads.iter().map(|(_, workload)| workload.namespace).filter(|name| view.lacks_namespace(name)).collect()
}
