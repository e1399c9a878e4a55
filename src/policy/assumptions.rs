//! What other webhooks are said to do to pods: by the `--assume-*` flags to all, or by a policy to those that it matches.

use serde_json::Value;

use crate::model::{Json, Resources, Toleration};

#[derive(Clone, Debug, Default)]
pub struct Assumed {
    /// The requests that other webhooks add, as with a sidecar.
    pub requests: Resources,
    pub tolerations: Vec<Toleration>,
    /// Patterns of the resources that pods get although no node lists them.
    pub resources: Vec<String>,
}

impl Assumed {
    pub fn read(assume: &Value) -> Self {
        Self {
            requests: Resources::read(&assume["requests"]),
            tolerations: Toleration::read_all(&assume["tolerations"]),
            resources: assume["resources"].items().iter().map(|pattern| pattern.text().into()).collect(),
        }
    }
}
