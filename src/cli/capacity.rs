//! `placement-guard capacity`: how many replicas of a workload can run, now and ever.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::input::{self, Input};
use super::load::{Loader, ViewArgs};
use super::output::TextOrJson;
use super::output::json::{Identity, with_present};
use super::output::text::{GREEN, RED, YELLOW};
use super::{Status, target};
use crate::apply;
use crate::model::names::is_dns_label;
use crate::model::text::{count, did_you_mean, printable};
use crate::model::{RawWorkload, Workload, WorkloadObject};
use crate::request::{Origin, Request};
use crate::source::inventory::object_key;
use crate::source::listing::Scope;
use crate::source::loaded::Loaded;
use crate::source::manifests::Manifests;
use crate::what_if::capacity::{self, Capacity, Figure, Figures};

/// Show how many replicas of a workload can run, now and ever
///
/// `now` is beside the other pods, without preemption. `ever` is an upper bound: the other workloads are gone, and
/// every node that an autoscaler can add is there, in any zone and whatever a NodePool's limits. ResourceQuotas count
/// in both. Each workload of a file is counted alone.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  placement-guard capacity deploy/web -n shop --cluster examples/cluster.yaml
  placement-guard capacity web.yaml

Exit status: 0 whenever it could answer, and otherwise 2.")]
pub struct Args {
    /// Such as deploy/web or "deploy web", or a file or folder of manifests, or - for standard input
    #[arg(required = true, value_name = "KIND/NAME | FILE", num_args = 1..=2)]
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

/// Each workload that was asked about, with its capacity.
type CapacityResult<'a> = Vec<(RawWorkload<'a>, Capacity)>;

pub fn run(args: &Args) -> Result<Status> {
    let loader = args.view.open(args.namespace.as_deref())?;
    ensure!(is_dns_label(&loader.namespace), "{} is not the name of a namespace", loader.namespace);
    let is_from_files = args.target.iter().all(|word| word == "-" || Path::new(word).exists());
    let (loaded, objects) = if is_from_files { load_files(args, &loader)? } else { load_stored(args, &loader)? };
    let mut result = CapacityResult::new();
    for object in &objects {
        let stored = loaded.inventory.workloads.get(&object_key(object));
        for raw in object.workloads() {
            let workload = Workload::read(raw);
            let previous = stored.and_then(|stored| stored.counterpart(&raw)).map(Workload::read);
            let history = loaded.inventory.history(&raw);
            let request = if is_from_files {
                Request { history, ..Request::new(&workload, previous.as_ref(), Origin::Manifest) }
            } else {
                Request::for_stored(&workload, history)
            };
            result.push((raw, capacity::of(&loaded.view(), &request)));
        }
    }
    ensure!(!result.is_empty(), "the input has no workloads");
    args.output.show(&result, as_text, as_json)?;
    Ok(Status::Allowed)
}

fn load_stored<'a>(args: &Args, loader: &'a Loader) -> Result<(Loaded<'a>, Vec<WorkloadObject>)> {
    let namespace = loader.namespace.as_str();
    let is_named = args.target.len() > 1 || args.target.iter().any(|word| word.contains('/'));
    let words = if is_named { target::read(&args.target).ok().flatten() } else { None };
    let named = words.and_then(|(word, name)| {
        let known = loader.settings.custom_kinds.iter().map(|custom| custom.kind.as_str());
        Some((target::built_in_kind(word).or_else(|| target::custom_kind(word, known))?, name))
    });
    let (kind, name) = named
        .with_context(|| format!("{} is neither a file nor a workload such as deploy/web", args.target.join(" ")))?;
    let scope = Scope { kinds: Some(&[kind]), namespaces: &[namespace], has_all_namespaces: false };
    let loaded = loader.load(scope, &|stored| stored.namespace == namespace && stored.kind_name == kind)?;
    super::load::warn_if_outdated(&loaded);
    let stored = &loaded.inventory.workloads;
    let Some(object) = stored.get(&(namespace.into(), kind.into(), name.into())).cloned() else {
        let hint = match loaded.view().gaps.of_stored_workloads() {
            Some(gap) => format!(", but {gap}"),
            None => did_you_mean(name, stored.values().map(WorkloadObject::name)),
        };
        bail!("found no {kind} {name} in the namespace {namespace}{hint}");
    };
    ensure!(object.workloads().next().is_some(), "found no pods of {object}");
    Ok((loaded, vec![object]))
}

/// The workloads as they are after an apply, and a view with the input's other objects in place.
fn load_files<'a>(args: &Args, loader: &'a Loader) -> Result<(Loaded<'a>, Vec<WorkloadObject>)> {
    let manifests = Manifests::read(&Vec::from_iter(args.target.iter().map(PathBuf::from)))?;
    let input = Input::whole(&manifests, loader)?;
    let mut loaded = input::load_counterparts(loader, std::slice::from_ref(&input), &[])?;
    super::load::warn_if_outdated(&loaded);
    let left_out = loaded.take_absent_kinds_for_left_out();
    for note in left_out.into_iter().chain(apply::put_in_view(&mut loaded, &input.others)) {
        super::tell("note", &note);
    }
    let objects = input.workloads.into_iter().map(|(_, written)| apply::merged(&loaded, written)).collect();
    Ok((loaded, objects))
}

fn as_text(result: &CapacityResult) -> String {
    Vec::from_iter(result.iter().map(|(workload, capacity)| text(workload, capacity))).join("\n")
}

fn text(workload: &RawWorkload, capacity: &Capacity) -> String {
    let mut out = format!("{} has {}\n", printable(&workload.to_string()), count(capacity.replicas, "replica"));
    let Figures { now, ever } = match &capacity.figures {
        Ok(figures) => figures,
        Err(reason) => return out + &format!("  {YELLOW}not judged{YELLOW:#}: {}\n", printable(&reason.to_string())),
    };
    let number = |figure: &Figure| figure.replicas.map_or("no bound".into(), |replicas| replicas.to_string());
    let width = number(now).len().max(number(ever).len());
    for (label, figure) in [("now: ", now), ("ever:", ever)] {
        out += &format!("  {label} {:>width$}  {}\n", number(figure), printable(&figure.limited_by));
    }
    if let Some((kind, name, Some(max))) = &capacity.autoscaler {
        let (style, verdict) = match (now.replicas, ever.replicas) {
            (_, Some(ever)) if ever < *max => (RED, format!("{} more than can ever run", max - ever)),
            (Some(now), _) if now < *max => (YELLOW, format!("{} more than can run now", max - now)),
            _ => (GREEN, "which can all run now".into()),
        };
        out += &format!("  {kind} {} may ask for {max}, {style}{verdict}{style:#}.\n", printable(name));
    }
    out
}

fn as_json(result: &CapacityResult) -> Value {
    json!({"results": Value::from_iter(result.iter().map(|(workload, capacity)| json(workload, capacity)))})
}

fn json(workload: &RawWorkload, capacity: &Capacity) -> Value {
    let figures = match &capacity.figures {
        Ok(Figures { now, ever }) => {
            json!({"now": now.replicas, "ever": ever.replicas, "limitedBy": {"now": now.limited_by, "ever": ever.limited_by}})
        }
        Err(reason) => json!({"unknownBecause": reason.to_string()}),
    };
    let autoscaler =
        capacity.autoscaler.as_ref().map(|(kind, name, max)| json!({"kind": kind, "name": name, "maxReplicas": max}));
    let fields = with_present(figures, json!({"replicas": capacity.replicas, "autoscaler": autoscaler}));
    Identity { owner: None, ..Identity::of(workload) }.with(fields)
}
