//! Finds the webhook that the chart has installed, and reads how it is set up.

use anyhow::Result;
use serde_json::Value;

use super::api::{Api, Collection};
use super::refusal::{optional, status_of};
use super::text_file::TextFile;
use crate::cluster::kinds::mutating_webhook_configuration::KIND;
use crate::model::Str;
use crate::model::json::Json;
use crate::model::metadata::WHOLE;
use crate::model::names::is_dns_label;
use crate::model::selector::Selector;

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

/// The objects with the chart's label, or `None` if the user may not list the kind.
async fn list(api: &Api, collection: Collection) -> Result<Option<Vec<Value>>> {
    let mut objects = Vec::new();
    match api.for_each(&Collection { labels: CHART_LABEL.into(), ..collection }, WHOLE, |one| objects.push(one)).await {
        Err(error) if status_of(&error) == Some(403) => Ok(None),
        listed => listed.map(|()| Some(objects)),
    }
}

impl Installed {
    /// Any tenant could label a Deployment as ours, so the way to it starts from the webhook's configuration.
    pub async fn find(api: &Api) -> Result<Option<Self>> {
        let configurations = list(api, Collection::new(KIND.api_version, KIND.plural)).await?.unwrap_or_default();
        let [configuration] = configurations.as_slice() else { return Ok(None) };
        let webhooks = configuration["webhooks"].items();
        let service = &configuration["webhooks"][0]["clientConfig"]["service"];
        let (namespace, name) = (service["namespace"].text(), service["name"].text());
        if !is_dns_label(namespace) || !is_dns_label(name) {
            return Ok(None);
        }
        let deployments = list(api, Collection::new("apps/v1", "deployments").within(namespace)).await?;
        let deployment = deployments.iter().flatten().find(|one| one["metadata"]["name"] == name);
        let containers = deployment.map_or(&[][..], |one| one.at("spec.template.spec.containers").items());
        Ok(Some(Self {
            namespace: namespace.into(),
            name: name.into(),
            namespace_selectors: webhooks
                .iter()
                .map(|one| Selector::read(&one["namespaceSelector"]).unwrap_or_default())
                .collect(),
            arguments: containers.iter().find(|one| one["args"][0] == "serve").map(|one| one["args"].strings()),
        }))
    }

    /// The workload kinds that the chart keeps in a ConfigMap. `None` if the user may not read it.
    pub async fn kinds_file(&self, api: &Api) -> Result<Option<TextFile>> {
        let collection = Collection::new("v1", "configmaps").within(&self.namespace);
        let found = match optional(api.get(&collection, &self.name, WHOLE).await) {
            Err(error) if status_of(&error) == Some(403) => None,
            found => found?,
        };
        let name = format!("the ConfigMap {}/{}", self.namespace, self.name);
        Ok(found.and_then(|map| Some(TextFile::new(&name, map["data"][KINDS_KEY].as_str()?.into()))))
    }
}
