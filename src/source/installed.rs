//! Finds the webhook that the chart has installed, and reads how it is set up.

use anyhow::Result;
use serde_json::Value;

use super::api::{Api, Collection};
use super::refusal::{if_allowed, optional};
use super::text_file::TextFile;
use crate::cluster::kinds::mutating_webhook_configuration::KIND;
use crate::model::metadata::WHOLE;
use crate::model::names::is_dns_label;
use crate::model::{Json, Selector, Str};

const CHART_LABEL: &str = "app.kubernetes.io/name=placement-guard";
const KINDS_KEY: &str = "kinds.json";

pub struct Installed {
    pub namespace: String,
    name: String,
    /// The webhook is called for a namespace that any of these selectors matches.
    pub namespace_selectors: Vec<Selector>,
    /// The arguments of the webhook's container. `None` if the user may not read them.
    pub arguments: Option<Vec<Str>>,
}

/// The objects with the chart's label. There are none for a user who may not list the kind.
async fn list(api: &Api, collection: Collection) -> Result<Vec<Value>> {
    let labelled = Collection { labels: CHART_LABEL.into(), ..collection };
    let mut objects = Vec::new();
    let listed = if_allowed(api.for_each(&labelled, WHOLE, |one| objects.push(one)).await)?;
    Ok(if listed.is_some() { objects } else { Vec::new() })
}

impl Installed {
    /// Any tenant could label a Deployment as ours, so the way to it starts from the webhook's configuration.
    pub async fn find(api: &Api) -> Result<Option<Self>> {
        let configurations = list(api, Collection::new(KIND.api_version, KIND.plural)).await?;
        let [configuration] = configurations.as_slice() else { return Ok(None) };
        let service = &configuration["webhooks"][0]["clientConfig"]["service"];
        let (namespace, name) = (service["namespace"].text(), service["name"].text());
        if !is_dns_label(namespace) || !is_dns_label(name) {
            return Ok(None);
        }
        let deployments = list(api, Collection::new("apps/v1", "deployments").within(namespace)).await?;
        let deployment = deployments.iter().find(|one| one["metadata"]["name"] == name);
        let containers = deployment.map_or(&[][..], |one| one.at("spec.template.spec.containers").items());
        let arguments = containers.iter().find(|one| one["args"][0] == "serve").map(|one| one["args"].strings());
        let selector_of = |webhook: &Value| Selector::read(&webhook["namespaceSelector"]).unwrap_or_default();
        let namespace_selectors = configuration["webhooks"].items().iter().map(selector_of).collect();
        Ok(Some(Self { namespace: namespace.into(), name: name.into(), namespace_selectors, arguments }))
    }

    /// The workload kinds that the chart keeps in a ConfigMap. `None` if the user may not read it.
    pub async fn kinds_file(&self, api: &Api) -> Result<Option<TextFile>> {
        let collection = Collection::new("v1", "configmaps").within(&self.namespace);
        let found = if_allowed(optional(api.get(&collection, &self.name, WHOLE).await))?.flatten();
        let name = format!("the ConfigMap {}/{}", self.namespace, self.name);
        Ok(found.and_then(|map| Some(TextFile::new(&name, map["data"][KINDS_KEY].as_str()?.into()))))
    }
}
