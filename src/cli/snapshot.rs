//! `placement-guard snapshot`.

use std::io::BufWriter;

use anyhow::Result;

use super::cluster_source::{KubeconfigArgs, progress, tell_gaps};
use super::config::ConfigArgs;
use super::installed::WebhookSettings;
use super::settings::KindArgs;
use super::{Status, block_on};
use crate::settings::Settings;
use crate::source::listing::{Scope, list_all};
use crate::source::snapshot::SnapshotWriter;

/// Write what the checks need from a cluster to standard output
///
/// A snapshot is a Kubernetes List in JSON, with one object on each line. It has names, labels, the fields that affect
/// placement, a few annotations, and seven flags of cluster-autoscaler. It has no Secrets, images, environment values
/// or other arguments. Of a custom resource it keeps the groups of pods, so give it your own kinds too.
///
/// To tell whether a file changes a workload, it keeps a SHA-256 digest of each template and revision. The digests
/// leave out the text that may hold a password: environment values, commands, arguments, annotations, HTTP probes and
/// volume options. An edit of only such text cannot be seen, so where its rollout would hang, `check` warns and the
/// verdict is `unknown`. Pod names and labels still hold Kubernetes' own 32-bit hash of the whole template, so keep
/// passwords in Secrets.
///
/// The field `placementGuard` has the `format`, which is 2, the server's version, `takenAt`, `hasDisruptionFields`, the
/// `resources` that were looked for, and those that were `unlisted` for lack of permission. Format 1 opens too.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  placement-guard snapshot > ci/cluster.json")]
pub struct Args {
    #[command(flatten)]
    kinds: KindArgs,
    #[command(flatten)]
    cluster: KubeconfigArgs,
    #[command(flatten)]
    _config: ConfigArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    let mut writer = SnapshotWriter::new(BufWriter::new(std::io::stdout().lock()));
    let progress = progress();
    let header = block_on(async {
        let api = args.cluster.connect().await?;
        let kinds = args.kinds.or(&WebhookSettings::read(&api).await?.judging.kinds);
        let settings = Settings { custom_kinds: kinds.read()?, ..Settings::default() };
        let scope = Scope { kinds: None, namespaces: &[api.default_namespace()], has_all_namespaces: true };
        list_all(&api, &settings, scope, &mut writer, &|| progress.inc(1)).await
    })?;
    drop(progress);
    tell_gaps(&header.unlisted);
    writer.finish(header).map(|()| Status::Allowed)
}
