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

#[derive(clap::Args)]
#[command(after_help = "\
It reads the output of any of these:
  aws autoscaling describe-auto-scaling-groups
  aws eks describe-nodegroup
  gcloud container node-pools list --format=json
  az aks nodepool list -o json
  kubectl get node NAME -o json")]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// For a live node, the name of its group in cluster-autoscaler's status
    #[arg(long, value_name = "NAME")]
    node_group: Option<String>,
    /// A taint that is removed once a node has started, and so is left out. It may start or end with *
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
