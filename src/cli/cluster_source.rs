//! The flags that choose a cluster, and what the user is told while it is read.

use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::kubectl::Kubectl;
use super::tell;
use crate::source::api::Api;
use crate::source::snapshot;
use crate::source::text_file::TextFile;
use crate::view::Gaps;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct KubeconfigArgs {
    /// The kubeconfig file, instead of $KUBECONFIG, ~/.kube/config or the pod's ServiceAccount
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context, instead of the current one
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl KubeconfigArgs {
    /// kubectl, for the cluster that these flags choose.
    pub fn kubectl(&self) -> Kubectl {
        let kubeconfig = self.kubeconfig.iter().map(|path| format!("--kubeconfig={}", path.display()));
        Kubectl::with_flags(kubeconfig.chain(self.context.iter().map(|name| format!("--context={name}"))))
    }

    pub async fn connect(&self) -> Result<Api> {
        let connecting = Api::connect(self.kubeconfig.as_deref(), self.context.as_deref());
        connecting.await.context("no cluster is configured (give --kubeconfig or --cluster, or for check --no-cluster)")
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// Use a snapshot, or the output of `kubectl get -o yaml` or `-o json`, instead of a live cluster
    ///
    /// A file without any Namespace is treated as partial, and the checks that need the missing kinds are skipped. A
    /// file with Namespaces is treated as complete, so include `resourcequotas`, and for rollbacks `replicasets` and
    /// `controllerrevisions`. It may have 2 GiB.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["kubeconfig", "context"])]
    pub cluster: Option<PathBuf>,
    #[command(flatten)]
    pub live: KubeconfigArgs,
}

pub enum ClusterSource {
    /// The file is read once, since it may be a pipe.
    File(TextFile),
    Live(Api),
}

impl ClusterArgs {
    pub async fn open(&self) -> Result<ClusterSource> {
        Ok(match &self.cluster {
            Some(path) => ClusterSource::File(TextFile::read(path, snapshot::MAX_MEBIBYTES)?),
            None => ClusterSource::Live(self.live.connect().await?),
        })
    }
}

/// A count of the objects that have been read, which is shown only on a terminal.
pub fn progress() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} Reading the cluster: {human_pos} objects, {elapsed}");
    ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_finish(ProgressFinish::AndClear)
}

pub fn tell_gaps(unlisted: &[String]) {
    let auxiliaries = Gaps::of_unlisted(unlisted).unlisted_auxiliaries();
    let others: Vec<&str> =
        unlisted.iter().map(String::as_str).filter(|plural| !auxiliaries.contains(plural)).collect();
    if !others.is_empty() {
        let advice = "Whatever depends on these is not judged, and not denied.";
        tell("note", &format!("not allowed to list {} across the cluster. {advice}", others.join(", ")));
    }
    if !auxiliaries.is_empty() {
        let advice = "To turn them on, use a role that may list them, and make any snapshot again with it.";
        tell("note", &format!("the checks that need {} are off. {advice}", auxiliaries.join(", ")));
    }
}
