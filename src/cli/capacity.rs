//! `placement-guard capacity`: how many replicas of a workload can run, now and ever.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::cluster_source::ClusterArgs;
use super::config::ConfigArgs;
use super::input::Input;
use super::load::Loader;
use super::output::TextOrJson;
use super::output::text::{GREEN, RED, YELLOW};
use super::settings::JudgingArgs;
use super::{Status, apply, print, target};
use crate::model::names::is_dns_label;
use crate::model::text::{count, nearest, printable, printable_json};
use crate::model::workload::{RawWorkload, Workload, WorkloadObject};
use crate::request::{Origin, Request};
use crate::source::inventory::object_key;
use crate::source::listing::Scope;
use crate::source::manifests::Manifests;
use crate::what_if::capacity::{self, Capacity, Figure, Figures};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 whenever it could answer, and otherwise 2.")]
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
    cluster: ClusterArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    _config: ConfigArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    let loader = Loader::open(Some(&args.cluster), &args.judging, args.namespace.as_deref())?;
    ensure!(is_dns_label(&loader.namespace), "{} is not the name of a namespace", loader.namespace);
    let is_file = |word: &String| word == "-" || Path::new(word).exists();
    let answers = if args.target.iter().all(is_file) { of_files(args, &loader)? } else { of_stored(args, &loader)? };
    print(&match args.output {
        TextOrJson::Text => answers.iter().map(|(text, _)| text.as_str()).collect::<Vec<_>>().join("\n"),
        TextOrJson::Json => {
            let results = Value::from_iter(answers.into_iter().map(|(_, json)| json));
            printable_json(&format!("{:#}\n", json!({"results": results}))).into_owned()
        }
    })?;
    Ok(Status::Allowed)
}

/// As text and as JSON.
type Answer = (String, Value);

fn of_stored(args: &Args, loader: &Loader) -> Result<Vec<Answer>> {
    let namespace = loader.namespace.as_str();
    let is_named = args.target.len() > 1 || args.target.iter().any(|word| word.contains('/'));
    let named = target::read(&args.target).ok().flatten().filter(|_| is_named).and_then(|(word, name)| {
        let known = loader.settings.custom_kinds.iter().map(|custom| custom.kind.as_str());
        Some((target::built_in_kind(word).or_else(|| target::custom_kind(word, known))?, name))
    });
    let (kind, name) = named
        .with_context(|| format!("{} is neither a file nor a workload such as deploy/web", args.target.join(" ")))?;
    let scope = Scope { kinds: Some(&[kind]), namespaces: &[namespace], has_all_namespaces: false };
    let loaded = loader.load(scope, &|stored| stored.namespace == namespace && stored.kind_name == kind)?;
    loaded.warn_if_outdated();
    let stored = &loaded.inventory.workloads;
    let Some(object) = stored.get(&(namespace.into(), kind.into(), name.into())) else {
        let hint = match loaded.view().gaps.of_stored_workloads() {
            Some(gap) => format!(", but {gap}"),
            None => nearest(name, stored.values().map(WorkloadObject::name))
                .map(|guess| format!("; did you mean {guess}?"))
                .unwrap_or_default(),
        };
        bail!("found no {kind} {name} in the namespace {namespace}{hint}");
    };
    let mut answers = Vec::new();
    for raw in object.workloads() {
        let workload = Workload::read(raw);
        let request = Request::for_stored(&workload, loaded.inventory.history(&raw));
        answers.push(answer(&raw, &capacity::of(&loaded.view(), &request)));
    }
    ensure!(!answers.is_empty(), "found no pods of {object}");
    Ok(answers)
}

/// Each workload alone, with the input's other objects in place.
fn of_files(args: &Args, loader: &Loader) -> Result<Vec<Answer>> {
    let manifests = Manifests::read(&Vec::from_iter(args.target.iter().map(PathBuf::from)))?;
    let input = Input::whole(&manifests, loader)?;
    let keys: BTreeSet<_> = input.workloads.iter().map(|(_, object)| object_key(object)).collect();
    let kinds: Vec<&str> = keys.iter().map(|(_, kind, _)| kind.as_str()).collect();
    let namespaces: BTreeSet<&str> = keys.iter().map(|(namespace, ..)| namespace.as_str()).collect();
    let namespaces: Vec<&str> = namespaces.into_iter().filter(|name| is_dns_label(name)).collect();
    let scope = Scope { kinds: Some(&kinds), namespaces: &namespaces, has_all_namespaces: false };
    let mut loaded = loader.load(scope, &|stored| keys.contains(&object_key(stored)))?;
    loaded.warn_if_outdated();
    if let Some(note) = loaded.take_absent_kinds_for_left_out() {
        super::tell("note", &note);
    }
    apply::put_in_view(&mut loaded, &input.others);

    let mut answers = Vec::new();
    for (_, written) in input.workloads {
        let object = apply::merged(&loaded, written);
        let stored = loaded.inventory.workloads.get(&object_key(&object));
        for raw in object.workloads() {
            let workload = Workload::read(raw);
            let previous = stored.and_then(|stored| stored.counterpart(&raw)).map(Workload::read);
            let request = Request::new(&workload, previous.as_ref(), Origin::Manifest);
            let request = Request { history: loaded.inventory.history(&raw), ..request };
            answers.push(answer(&raw, &capacity::of(&loaded.view(), &request)));
        }
    }
    ensure!(!answers.is_empty(), "the input has no workloads");
    Ok(answers)
}

fn answer(workload: &RawWorkload, capacity: &Capacity) -> Answer {
    (text(workload, capacity), json(workload, capacity))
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

fn json(workload: &RawWorkload, capacity: &Capacity) -> Value {
    let mut value = json!({
        "kind": workload.kind_name, "namespace": workload.namespace, "name": workload.name(), "replicas": capacity.replicas,
    });
    if let Some(group) = workload.group_name() {
        value["group"] = group.into();
    }
    match &capacity.figures {
        Ok(Figures { now, ever }) => {
            value["now"] = now.replicas.into();
            value["ever"] = ever.replicas.into();
            value["limitedBy"] = json!({"now": now.limited_by, "ever": ever.limited_by});
        }
        Err(reason) => value["unknownBecause"] = reason.to_string().into(),
    }
    if let Some((kind, name, max)) = &capacity.autoscaler {
        value["autoscaler"] = json!({"kind": kind, "name": name, "maxReplicas": max});
    }
    value
}
