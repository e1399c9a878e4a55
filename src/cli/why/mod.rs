//! `placement-guard why`: explains workloads that have fewer ready pods than they want.

mod json;
mod text;

use anyhow::{Context, Result, ensure};

use super::load::ViewArgs;
use super::output::TextOrJson;
use super::output::kubectl::Kubectl;
use super::{Status, did_you_mean, target, tell};
use crate::cluster::kinds::namespace::Namespace;
use crate::model::names::is_dns_label;
use crate::model::workload::BUILT_IN;
use crate::model::{Owner, RawWorkload};
use crate::review::why::{Inquiry, Records, StuckWorkload, ownership};
use crate::settings::Settings;
use crate::source::listing::Scope;
use crate::view::unlisted;

/// Explain why a workload has fewer ready pods than it wants
///
/// It counts the pods that are desired, created, scheduled and ready, names the stage at which the rest are held, and
/// quotes the conditions and Events that say so. A Pending pod is checked as it exists, with any sidecar. A custom
/// resource of any kind is followed to what it owns. A CronJob is followed to its running Jobs, or to the last one if
/// that failed.
///
/// With only a Role in the namespace, it still gives the counts, the stage and the scheduler's own message. A snapshot
/// has no Events, messages or finished pods, so a live cluster says more.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  placement-guard why deploy/search -n shop --cluster examples/cluster.yaml
  placement-guard why prometheus/main
  placement-guard why -n shop

Exit status: 0 whenever it could answer, and otherwise 2.")]
pub struct Args {
    /// Such as deploy/web, "deploy web", prometheus/main, or a pod's name. Without one: everything that is stuck in the namespace
    #[arg(value_name = "KIND/NAME | KIND NAME | POD", num_args = 0..=2)]
    target: Vec<String>,
    /// The namespace, instead of the context's
    #[arg(short, long)]
    namespace: Option<String>,
    /// The format of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
    #[command(flatten)]
    view: ViewArgs,
}

struct WhyResult<'a> {
    namespace: &'a str,
    explanations: Vec<StuckWorkload<'a>>,
    /// How many workloads the namespace has, stuck or not. `None` if one workload was asked about.
    examined: Option<usize>,
    /// Why the namespace may have more workloads than were examined.
    unseen: Option<String>,
    kubectl: Kubectl,
}

/// Any kind that we know, or that owns something in the namespace.
fn custom_kind<'a>(word: &str, settings: &'a Settings, records: &'a Records) -> Option<&'a str> {
    let known = settings.custom_kinds.iter().map(|custom| custom.kind.as_str());
    target::custom_kind(word, known.chain(records.owner_kinds.iter().map(|(_, kind)| kind.as_str())))
}

pub fn run(args: &Args) -> Result<Status> {
    let target = target::read(&args.target)?;
    let built_in = target.and_then(|(word, _)| target::built_in_kind(word));
    let loader = args.view.open(args.namespace.as_deref())?;
    ensure!(!loader.settings.redacts_nodes, "why explains node by node, so it cannot take --redact-nodes");
    let namespace = loader.namespace.as_str();
    ensure!(is_dns_label(namespace), "{namespace} is not the name of a namespace");

    // Of the stored workloads, the view needs only a StatefulSet's revisions.
    let with_revisions: &[&str] =
        if built_in.is_none_or(|kind| kind == "StatefulSet") { &["StatefulSet"] } else { &[] };
    let mut loaded = loader
        .load(Scope { kinds: Some(with_revisions), namespaces: &[namespace], has_all_namespaces: false }, &|_| false)?;
    super::load::warn_if_outdated(&loaded);
    let kinds = match built_in {
        Some("CronJob") => Some(vec!["CronJob", "Job"]),
        // A name without a kind may be meant for a workload, which the error then says.
        Some("Pod") | None => None,
        Some(kind) => Some(vec![kind]),
    };
    let mut records = loader.records(kinds.as_deref())?;
    if args.view.cluster.cluster.is_some() {
        records.unlisted = loaded.view().gaps.unlisted_workloads_and_pods();
    }
    if records.are_from_snapshot {
        tell("note", "a snapshot has no events, messages or ended pods. A live cluster may say more.");
    } else if args.view.cluster.cluster.is_some() {
        loaded.take_lack_of_nodes_for_gap();
    }

    let view = loaded.view();
    let history = |workload: &RawWorkload| loaded.inventory.history(workload);
    let inquiry = Inquiry::new(&view, &records, &history);
    let workloads = match target {
        Some((word, name)) => {
            let kind = built_in.or_else(|| custom_kind(word, &loader.settings, &records)).with_context(|| {
                format!("{word} is not a workload kind, and none owns a workload in the namespace {namespace}")
            })?;
            let found = ownership::named(&records, &Owner { kind: kind.into(), name: name.into() });
            ensure!(!found.is_empty(), not_found(&records, namespace, kind, name));
            found
        }
        None => ownership::top_level(&records),
    };
    let mut explanations: Vec<StuckWorkload> =
        workloads.into_iter().flat_map(|workload| inquiry.explain(workload)).collect();
    let examined = explanations.len();
    let namespaces = &view.cluster.objects;
    let is_absent = namespaces.has_any::<Namespace>() && namespaces.get::<Namespace>(namespace).is_none();
    ensure!(examined > 0 || !is_absent, "there is no namespace {namespace}");
    explanations.retain(|explanation| target.is_some() || !explanation.holds.is_empty());
    if records.lacks("events") {
        tell("note", "not allowed to list events, which often say more.");
    }
    let unseen: Vec<&str> =
        records.unlisted.iter().map(String::as_str).filter(|plural| target.is_none() && *plural != "events").collect();
    let result = WhyResult {
        namespace,
        explanations,
        examined: target.is_none().then_some(examined),
        unseen: (!unseen.is_empty()).then(|| unlisted(&unseen.join(", "))),
        kubectl: args.view.cluster.live.kubectl(),
    };
    args.output.show(&result, text::render, json::render)?;
    Ok(Status::Allowed)
}

fn not_found(records: &Records, namespace: &str, kind: &str, name: &str) -> String {
    if let Some(shortfall) = records.shortfall_of(kind, name) {
        return format!("found no pods of {shortfall}");
    }
    let plural = BUILT_IN.iter().find(|known| known.name == kind).map(|known| known.plural);
    let is_its_own = |unlisted: &&String| plural.map_or(*unlisted != "events", |plural| *unlisted == plural);
    if let Some(plural) = records.unlisted.iter().find(is_its_own) {
        return format!("found no {kind} {name} in the namespace {namespace}, but {}", unlisted(plural));
    }
    let other = ownership::top_level(records).into_iter().find(|workload| workload.name() == name);
    let hint = did_you_mean(other.map(|workload| format!("{}/{name}", workload.kind_name.to_lowercase())));
    let or_idle = if plural.is_none() { ", or it has made no workload or pod" } else { "" };
    format!("there is no {kind} {name} in the namespace {namespace}{or_idle}{hint}")
}
