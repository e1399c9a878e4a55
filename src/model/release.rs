//! The Helm release, Flux Kustomization, Argo CD application or ApplySet that an object is applied with.

use serde_json::Value;

use super::Str;
use super::json::Json;
use super::mask::Mask::{All, Joined, Only};
use super::mask::{Fields, Mask};
use super::metadata::IDENTITY;

const HELM_NAME: &str = "meta.helm.sh/release-name";
const HELM_NAMESPACE: &str = "meta.helm.sh/release-namespace";
const ARGO_TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

pub const ANNOTATIONS: Fields = &[(HELM_NAME, All), (HELM_NAMESPACE, All), (ARGO_TRACKING_ID, All)];
/// The metadata of a kind that reads no annotation besides those of its release.
pub const METADATA: (&str, Mask) = ("metadata", Joined(&[IDENTITY, &[("annotations", Only(ANNOTATIONS))]]));

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    tool: &'static str,
    namespace: Str,
    name: Str,
}

impl Release {
    pub fn read(object: &Value) -> Option<Self> {
        let annotation = |key: &str| object["metadata"]["annotations"][key].text();
        let label = |key: &str| object["metadata"]["labels"][key].text();
        let marks = [
            ("Helm", annotation(HELM_NAMESPACE), annotation(HELM_NAME)),
            ("Flux", label("kustomize.toolkit.fluxcd.io/namespace"), label("kustomize.toolkit.fluxcd.io/name")),
            ("Argo CD", "", annotation(ARGO_TRACKING_ID).split(':').next().unwrap_or_default()),
            ("Argo CD", "", label("argocd.argoproj.io/instance")),
            ("kubectl", "", label("applyset.kubernetes.io/part-of")),
        ];
        let (tool, namespace, name) = marks.into_iter().find(|(.., name)| !name.is_empty())?;
        Some(Self { tool, namespace: namespace.into(), name: name.into() })
    }
}

/// When a tool sends an object. The tool waits for one stage before it starts the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SyncStage {
    /// Each stage holds the object's hook weight or sync wave.
    Before(i64),
    Main(i64),
    After(i64),
}

impl SyncStage {
    pub fn of(object: &Value) -> Self {
        let annotation = |key: &str| object["metadata"]["annotations"][key].text();
        let hooks = [annotation("helm.sh/hook"), annotation("argocd.argoproj.io/hook")].join(",");
        let has_hook = |names: [&str; 2]| hooks.split(',').any(|hook| names.contains(&hook.trim()));
        let weights = ["helm.sh/hook-weight", "argocd.argoproj.io/sync-wave"].map(annotation);
        let weight = weights.iter().find_map(|weight| weight.parse().ok()).unwrap_or_default();
        if has_hook(["pre-install", "PreSync"]) {
            Self::Before(weight)
        } else if has_hook(["post-install", "PostSync"]) {
            Self::After(weight)
        } else {
            Self::Main(weight)
        }
    }
}
