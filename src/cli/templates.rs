//! `placement-guard templates`.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::Result;

use super::{Status, print, tell};
use crate::model::text::printable_json;
use crate::scheduler::Assumptions;
use crate::source::manifests::MAX_MEBIBYTES;
use crate::source::templates;
use crate::source::text_file::TextFile;

/// Write NodeTemplates from a cloud tool's list of node groups, or from a live node
///
/// Read its notes and its output before you apply them, and run it again when a group changes. The output for several
/// EKS groups may be joined into one input. A cloud's list names an instance type and not its size, so add `cpu` and
/// `memory` under `allocatable` to have oversized pods denied while the group is empty.
///
/// An EKS managed group with a launch template may have any label, until you list its labels in place of the `*`. An
/// Auto Scaling group is read from its `k8s.io/cluster-autoscaler/node-template/` tags, so add any label that only the
/// user data sets. Its count of GPUs is left out, since time slicing multiplies it. A GKE pool gets a template for each
/// zone, and an AKS pool of virtual machines one for each autoscaled size.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  aws eks describe-nodegroup --cluster-name CLUSTER --nodegroup-name GROUP --output json | placement-guard templates -
  aws autoscaling describe-auto-scaling-groups --filters Name=tag-key,Values=k8s.io/cluster-autoscaler/CLUSTER --output json | placement-guard templates -
  gcloud container node-pools list --cluster CLUSTER --location LOCATION --format=json | placement-guard templates -
  az aks nodepool list --resource-group GROUP --cluster-name CLUSTER -o json | placement-guard templates -
  kubectl get node NODE -o json | placement-guard templates - --node-group GROUP")]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// For a live node, the name of its group in cluster-autoscaler's status
    #[arg(long, value_name = "NAME")]
    node_group: Option<String>,
    /// A taint that is removed once a node has started, and so is left out. It may start or end with `*`
    #[arg(long = "transient-taint", value_name = "KEY")]
    transient_taints: Vec<String>,
}

pub fn run(args: &Args) -> Result<Status> {
    let assumptions = Assumptions { transient_taints: args.transient_taints.clone(), ..Assumptions::default() };
    let file = TextFile::read(&args.file, MAX_MEBIBYTES)?;
    let written = templates::write(file, args.node_group.as_deref(), &assumptions)?;
    for manifest in &written.manifests {
        // The YAML writer leaves a character that reorders a terminal's text as it is. JSON is YAML too, and has escapes.
        let text = match printable_json(&format!("{manifest:#}\n")) {
            Cow::Owned(escaped) => escaped,
            Cow::Borrowed(_) => serde_saphyr::to_string(manifest)?,
        };
        print(&format!("---\n{text}"))?;
    }
    for note in &written.notes {
        tell("note", note);
    }
    Ok(Status::Allowed)
}
