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

#[derive(clap::Args)]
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
