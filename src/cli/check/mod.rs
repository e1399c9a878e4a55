//! `placement-guard check`: judges manifests as one `kubectl apply`.

mod batches;
mod fixing;
mod sharing;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};

use self::batches::{Batch, Batches};
use self::fixing::{FixArgs, Fixer};
use super::Status;
use super::config::EXCLUDE_BY_CONFIG;
use super::input::{self, Input};
use super::load::{Loader, ViewArgs};
use super::output::{CheckResult, Checked, Note, OutputArgs};
use super::skipped::Skipped;
use crate::apply;
use crate::cluster::kinds;
use crate::model::RawWorkload;
use crate::model::text::{count, list};
use crate::policy::Policy;
use crate::request::Rewriters;
use crate::review::policy_advice;
use crate::settings::Mode;
use crate::source::folder::Exclusions;
use crate::source::folder::render::Rendering;
use crate::source::loaded::Loaded;
use crate::source::manifests::Manifest;
use crate::source::server_dry_run::ServerAnswer;

/// Each pass of `--fix` ends the denials of each object, or the warnings of one rule.
const MAX_PASSES: usize = 16;

/// Check manifests before they are applied
///
/// The input counts as one `kubectl apply`. A workload that the cluster already has is checked as an update. The
/// objects of the input see each other in any order: workloads, PVCs, StorageClasses, ResourceQuotas,
/// PodDisruptionBudgets, autoscalers, ServiceAccounts, Namespaces, policies and NodeTemplates. A Node changes the
/// labels and taints of the node with its name, and never adds one.
///
/// YAML is read as kubectl reads it, so an unquoted `yes` or `6` is not a string. Files are UTF-8, or UTF-16 with a
/// byte order mark. A document with a syntax error is reported with its line, and the others are still checked. A
/// duplicate key is a warning, and its last value is used. It is an error in a placement field, in a PlacementPolicy,
/// for a whole `spec` or `template`, and where a missing `---` has joined two objects. A file may have 32 MiB and 128
/// levels of nesting, and its aliases may expand to 64 MiB.
///
/// A file that you name is always read. In a folder, `check` reads the `.yaml`, `.yml` and `.json` files that are not
/// hidden and are manifests. A manifest has `apiVersion` and `kind`, or any three of `apiVersion`, `kind`, `metadata`,
/// `spec` and `items`. These count as not judged: a file that is too large, a manifest with Helm's placeholders outside
/// a chart's templates, a link that leaves the repository, and an incomplete workload under a kustomization that does
/// not list it, which is usually an unused patch.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  placement-guard check examples/workloads.yaml --cluster examples/cluster.yaml
  placement-guard check examples/checkout.yaml --cluster examples/cluster.yaml --diff
  placement-guard check . --render -o github
  helm template shop charts/shop | placement-guard check - -n shop

Exit status: 0 if all is allowed, 1 if something is denied, 2 if it could not run or could not read a document.")]
pub struct Args {
    /// YAML or JSON files, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long)]
    namespace: Option<String>,
    /// Render the charts and kustomizations in folders, and check the output
    ///
    /// This needs kubectl and Helm 3.16 or later. A chart is rendered with its own values, which are not validated
    /// against its schema, since a schema can refer to any file or address. A kustomization is rendered unless another
    /// one includes it. Each may print 32 MiB.
    ///
    /// These count as not judged: a chart that lacks its dependencies or has a link out of the repository, a chart at
    /// the root whose `.helmignore` lacks `.git/`, and a kustomization with a base that is remote or outside the
    /// repository.
    ///
    /// The plain manifests are checked together, and each rendered result by itself. A result also sees the policies,
    /// ResourceQuotas and other such objects of the rest. It does not see those of a result that has the same workload,
    /// as two overlays of one base do, nor an object that two results define differently.
    #[arg(long)]
    render: bool,
    /// How long each chart or kustomization may take to render
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    render_timeout: Duration,
    /// A file or folder to leave out of the folders
    #[arg(long, value_name = "FILE|DIR")]
    exclude: Vec<PathBuf>,
    #[arg(long = EXCLUDE_BY_CONFIG, hide = true)]
    exclude_by_config: Vec<PathBuf>,
    /// Check every workload alone, without the pods of the others
    #[arg(long)]
    each: bool,
    /// Check only what needs no cluster: syntax, contradictions and policy
    #[arg(long, conflicts_with_all = ["cluster", "kubeconfig", "context"])]
    no_cluster: bool,
    /// Have the API server admit one pod of each workload as a dry run, and check the pod that comes back
    ///
    /// This shows Pod Security, and the refusals and sidecars of other webhooks. A refusal is a `pods-rejected` denial.
    /// You need permission to create pods in the namespace.
    ///
    /// The workload is checked as without the flag, and counts as not judged, where the answer says nothing about its
    /// template. That is when you may not create pods, a webhook fails or refuses dry runs, a ResourceQuota is full,
    /// the namespace or a PriorityClass or RuntimeClass does not exist yet, an operator completes the template, or the
    /// input changes the namespace's labels, LimitRanges or ResourceQuotas. A missing ServiceAccount is replaced by the
    /// default one.
    ///
    /// The request comes from you and not from a controller, the pod has a made-up name, and the API server does not
    /// see the rest of the input. A webhook that depends on any of these may refuse a pod that it would admit later.
    #[arg(long, conflicts_with_all = ["cluster", "no_cluster"])]
    server_dry_run: bool,
    /// Act on findings as a webhook in this mode does
    #[arg(long, default_value = "enforce")]
    mode: Mode,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    fixes: FixArgs,
    #[command(flatten)]
    view: ViewArgs,
}

/// A batch, with its objects by what they are. Its workloads are as they are after the apply.
struct Sorted<'a> {
    batch: &'a Batch,
    input: Input<'a>,
}

pub fn run(args: &Args) -> Result<Status> {
    let cluster = if args.no_cluster { None } else { Some(&args.view.cluster) };
    let mut loader = Loader::open(cluster, &args.view.judging, args.namespace.as_deref())?;
    loader.settings.mode = args.mode;
    let by_flag = args.exclude.iter().chain(&args.view.cluster.cluster).cloned().collect();
    let exclusions = Exclusions { by_flag, by_config: args.exclude_by_config.clone() };
    let rendering = args.render.then_some(Rendering { namespace: &loader.namespace, timeout: args.render_timeout });
    let mut batches = Batches::read(&args.paths, &exclusions, rendering)?;
    let mut loaded = load(&loader, &batches)?;
    batches.notes.extend(loaded.take_absent_kinds_for_left_out());
    let checker = Checker { args, loader: &loader, loaded: &loaded };
    let as_text = super::output::text::diagnostics;
    if !args.fixes.fix && !args.fixes.diff {
        return checker.check(&batches, |results, status| args.output.show(results, as_text).map(|()| status));
    }

    let mut fixer = Fixer::new(&args.fixes);
    let mut status = Status::Allowed;
    for pass in 0..=MAX_PASSES {
        let changes = checker.check(&batches, |results, of_pass| -> Result<_> {
            let changes = fixer.plan(results, batches.plain());
            let is_last = changes.is_empty() || pass == MAX_PASSES;
            if args.fixes.diff && pass == 0 {
                args.output.show_beside_diff(results)?;
                status = of_pass;
            } else if args.fixes.fix && is_last {
                // The results are those of the edited text, so they would be an all-clear for a file that lacks it.
                ensure!(fixer.save(), "not every fix could be saved");
                args.output.show(results, as_text)?;
                status = of_pass;
            }
            Ok(if is_last { Vec::new() } else { changes })
        })?;
        if changes.is_empty() {
            break;
        }
        fixer.make(changes, batches.plain_mut());
    }
    if args.fixes.diff {
        args.output.show_diff(&fixer.diff())?;
    }
    fixer.tell_what_is_left();
    Ok(status)
}

/// The cluster, with the stored version of each workload of the input.
fn load<'a>(loader: &'a Loader, batches: &Batches) -> Result<Loaded<'a>> {
    let objects = batches.all.iter().flat_map(|batch| &batch.manifests.objects);
    let companions: Vec<_> = objects.filter_map(|manifest| apply::companion(manifest, &loader.namespace)).collect();
    input::load_counterparts(loader, &sort(loader, batches), &companions)
}

fn sort<'a>(loader: &Loader, batches: &'a Batches) -> Vec<Input<'a>> {
    batches.all.iter().map(|batch| Input::sort(&batch.manifests.objects, loader)).collect()
}

struct Checker<'a> {
    args: &'a Args,
    loader: &'a Loader,
    loaded: &'a Loaded<'a>,
}

impl Checker<'_> {
    /// Checks the batches, and gives `then` the results and their exit status.
    fn check<T>(&self, all: &Batches, then: impl FnOnce(&CheckResult, Status) -> T) -> T {
        let Self { args, loader, loaded } = *self;
        loaded.allowances.renew();
        let (batches, inputs) = (&all.all, sort(loader, all));
        let unread = batches.iter().flat_map(|batch| &batch.manifests.errors);
        let mut results = CheckResult {
            has_cluster: !args.no_cluster,
            unlisted: loaded.view().gaps.unlisted_auxiliaries(),
            outdated: loaded.inventory.why_outdated(SystemTime::now()),
            unchecked: all.unchecked.clone(),
            notes: all.notes.iter().cloned().map(Note::General).collect(),
            errors: unread.chain(inputs.iter().flat_map(|input| &input.errors)).cloned().collect(),
            ..CheckResult::default()
        };
        let mut sorted = Vec::new();
        for (batch, input) in batches.iter().zip(inputs) {
            let merged =
                input.workloads.into_iter().map(|(manifest, object)| (manifest, apply::merged(loaded, object)));
            sorted.push(Sorted { batch, input: Input { workloads: merged.collect(), ..input } });
        }
        let mut skipped = Vec::new();
        let mut unseen = BTreeSet::new();
        for one in sorted.iter().filter(|one| !one.batch.manifests.objects.is_empty()) {
            skipped.extend(&one.input.skipped);
            unseen.extend(judge(args, loader, loaded, one, &sorted, &mut results));
        }
        let has_workloads = !results.checked.is_empty();
        add_remarks(&mut results, loader, &Skipped::among(skipped), &unseen);

        let status = if !results.errors.is_empty() {
            Status::CouldNotRun
        } else if args.output.fail_on_warning && (!has_workloads || !unseen.is_empty()) {
            Status::Denied
        } else {
            args.output.status(&results)
        };
        then(&results, status)
    }
}

/// Applies the batch to a copy of the cluster. Returns the namespaces for which it cannot be told which policies apply.
fn judge<'a>(
    args: &Args,
    loader: &Loader,
    before: &'a Loaded,
    sorted: &'a Sorted,
    all: &[Sorted],
    results: &mut CheckResult<'a>,
) -> Vec<&'a str> {
    let Sorted { batch, input } = sorted;
    let mut loaded = before.without_workloads();
    apply::put_in_view(&mut loaded, &sharing::shared_with(sorted, all));
    let without_others = loaded.without_workloads();
    results.notes.extend(apply::put_in_view(&mut loaded, &input.others).map(Note::General));
    let mut workloads = Vec::new();
    for (manifest, object) in &input.workloads {
        workloads.extend(object.workloads().map(|workload| (*manifest, workload)));
        results.unchecked.extend(object.shortfalls().map(Into::into));
    }
    let dry_run = |workload: &RawWorkload| loader.dry_run(workload);
    let rewriters = Rewriters { kustomization: batch.is_kustomized, flux: all.iter().any(has_flux_substitution) };
    let options =
        apply::Options { each_alone: args.each, rewriters, ask_server: args.server_dry_run.then_some(&dry_run) };
    let judged = apply::judge(without_others, &loaded, &before.inventory, &workloads, &input.others, options);

    let view = loaded.view();
    let cluster = Rc::new(view.cluster.clone());
    for (&(manifest, workload), (report, answer)) in workloads.iter().zip(judged) {
        let mut one = Checked { manifest: Some(manifest), ..Checked::new(&view, &cluster, workload, report) };
        if let Some(ServerAnswer::Inconclusive(reason)) = answer
            && one.report.is_allowed()
        {
            one.not_judged.get_or_insert(format!("the API server's dry run shows nothing, because {reason}"));
            one.is_in_doubt_only_on_trial = false;
        }
        results.checked.push(one);
    }
    for (manifest, workload, report) in apply::judge_companions(&loaded, &before.inventory, &workloads, &input.others) {
        results.checked.push(Checked { manifest: Some(manifest), ..Checked::new(&view, &cluster, workload, report) });
    }
    results.warnings.extend_from_slice(&input.warnings);
    results.notes.extend(input.notes.iter().cloned().map(Note::InFile));

    let applied_policies = input.others.iter().filter(|(kind, _)| **kind == kinds::placement_policy::KIND);
    let names: Vec<_> = applied_policies.map(|(_, manifest)| &manifest.object["metadata"]["name"]).collect();
    let is_given = |policy: &&Policy| {
        loaded.file_policies.get(&policy.name).is_some() || names.iter().any(|name| **name == *policy.name)
    };
    for advice in view.policies.all().filter(is_given).flat_map(|policy| policy_advice::about(&view, policy)) {
        let advice = Note::General(advice);
        if !results.notes.contains(&advice) {
            results.notes.push(advice);
        }
    }
    workloads.iter().map(|(_, workload)| workload.namespace).filter(|name| view.lacks_namespace(name)).collect()
}

fn has_flux_substitution(sorted: &Sorted) -> bool {
    let mut objects = sorted.batch.manifests.objects.iter().map(|manifest| &manifest.object);
    objects.any(|object| object["kind"] == "Kustomization" && object["spec"]["postBuild"].is_object())
}

/// What the user should know, and no workload's finding says.
fn add_remarks(results: &mut CheckResult, loader: &Loader, skipped: &Skipped, unseen: &BTreeSet<&str>) {
    results.unchecked.extend(skipped.tally());
    if results.checked.is_empty() {
        let kind_of =
            |manifest: &&Manifest| manifest.object["kind"].as_str().unwrap_or("documents without a kind").to_owned();
        let kinds: BTreeSet<_> = skipped.all.iter().map(kind_of).collect();
        let mut note = String::from("the input has no workloads.");
        if !kinds.is_empty() {
            note += &format!(" Skipped {}: {}.", count(skipped.all.len(), "object"), list(kinds));
        }
        results.notes.push(Note::General(note));
    }
    results.notes.extend(skipped.advice(&loader.settings.custom_kinds).into_iter().map(Note::InFile));
    if !unseen.is_empty() {
        let doubt = format!("a policy selects namespaces by label, and the labels of {} are not known", list(unseen));
        results.notes.push(Note::General(format!("{doubt}. Add the Namespace to the input.")));
    }
}
