//! `placement-guard canary`: checks an installed webhook from end to end.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::cluster_source::KubeconfigArgs;
use super::{Status, block_on, print};
use crate::model::text::printable;
use crate::model::well_known::REQUIRED;
use crate::rules::never_matches;
use crate::settings::Mode;
use crate::source::api::Collection;

/// Check that an installed webhook answers
///
/// It sends a pod that can never run as a dry run, and expects the answer of the mode. `helm test` runs it.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  placement-guard canary -n default --mode warn")]
pub struct Args {
    /// A namespace that the webhook covers, instead of the context's
    #[arg(short, long)]
    namespace: Option<String>,
    /// The mode that the webhook should be in
    #[arg(long, default_value = "enforce")]
    mode: Mode,
    #[command(flatten)]
    cluster: KubeconfigArgs,
}

/// A pod that no autoscaler and no stale view can excuse, and that passes restricted Pod Security and most quotas.
fn impossible_pod() -> Value {
    let amounts = json!({"cpu": "100m", "memory": "64Mi"});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "placement-guard-canary-"}, "spec": {
        "affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{}]}}},
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{
            "name": "canary",
            "image": "never-pulled",
            "resources": {"requests": amounts, "limits": amounts},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        }],
    }})
}

pub fn run(args: &Args) -> Result<Status> {
    let reply = block_on(async {
        let api = args.cluster.connect().await?;
        let pods = Collection::new("v1", "pods").within(args.namespace.as_deref().unwrap_or(api.default_namespace()));
        api.dry_run_create(&pods, &impossible_pod()).await
    })?;
    let is_ours = |text: &String| text.contains(&format!("[{}]", never_matches::RULE.id));
    let answer = match &reply.refusal {
        Some(refusal) if is_ours(refusal) => "denied",
        Some(refusal) => bail!("something else refused the pod: {refusal}"),
        None if reply.warnings.iter().any(is_ours) => "allowed with a warning",
        None => "allowed",
    };
    let expected = match args.mode {
        Mode::Enforce => "denied",
        Mode::Warn => "allowed with a warning",
        Mode::Audit => "allowed",
    };
    let doubt = "Is the webhook up, and does it cover this namespace?";
    ensure!(answer == expected, "an impossible pod was {answer}, and should have been {expected}. {doubt}");
    let refusal = reply.refusal.unwrap_or_default();
    print(&format!("An impossible pod was {answer}, as it should be. {}\n", printable(&refusal)))?;
    Ok(Status::Allowed)
}
