//! The flags that choose a cluster, and loading it once.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::tell;
use crate::model::text::list;
use crate::review::why::Records;
use crate::settings::Settings;
use crate::source::api::Api;
use crate::source::intake::{Intake, Keeps};
use crate::source::inventory::Inventory;
use crate::source::listing::{Scope, list_all};
use crate::source::text_file::TextFile;
use crate::source::{records, snapshot};
use crate::view::Gaps;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct KubeconfigArgs {
    /// The kubeconfig file, instead of $KUBECONFIG, ~/.kube/config or the pod's service account
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context, instead of the current one
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl KubeconfigArgs {
    pub async fn connect(&self) -> Result<Api> {
        let connecting = Api::connect(self.kubeconfig.as_deref(), self.context.as_deref());
        connecting.await.context("no cluster is configured (give --kubeconfig or --cluster, or for check --no-cluster)")
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// Use a snapshot, or the output of `kubectl get -o yaml`, instead of a live cluster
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

/// Shown only on a terminal.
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
        let advice = "Whatever rests on these is not judged, and not denied.";
        tell("note", &format!("not allowed to list {} across the cluster. {advice}", others.join(", ")));
    }
    if !auxiliaries.is_empty() {
        let advice = "To turn them on, use a role that may list them, and make any snapshot again with it.";
        tell("note", &format!("the checks that need {} are off. {advice}", auxiliaries.join(", ")));
    }
}

impl ClusterSource {
    pub fn default_namespace(&self) -> &str {
        match self {
            Self::File(_) => "default",
            Self::Live(api) => api.default_namespace(),
        }
    }

    /// `kinds` are the workload kinds that are wanted, or `None` for all.
    pub async fn records(&self, namespace: &str, kinds: Option<&[&str]>, settings: &Settings) -> Result<Records> {
        match self {
            Self::File(file) => records::read(file, namespace, settings),
            Self::Live(api) => records::list(api, namespace, kinds, settings).await,
        }
    }

    pub async fn load(&self, settings: &Settings, scope: Scope<'_>, keeps: Keeps<'_>) -> Result<Inventory> {
        let progress = progress();
        let inventory = match self {
            Self::File(file) => snapshot::read(file, settings, keeps, &|| progress.inc(1))?,
            Self::Live(api) => {
                let mut intake = Intake::new(settings, keeps);
                let header = list_all(api, settings, scope, &mut intake, &|| progress.inc(1)).await?;
                let mut inventory = intake.inventory;
                inventory.describe(header, settings);
                inventory.store.set_clock(SystemTime::now());
                inventory
            }
        };
        drop(progress);
        tell_gaps(&inventory.unlisted);
        if !inventory.invalid_policies.is_empty() {
            let policies = inventory.invalid_policies.iter().map(|(name, invalid)| format!("{name} ({invalid})"));
            tell(
                "note",
                &format!("these policies of the cluster cannot be used, and are left out: {}", list(policies)),
            );
        }
        Ok(inventory)
    }
}
