//! Keeps a certificate in a Secret that all replicas share, and its CA in the webhook configurations.
//!
//! There is no leader. Every write names the resource version that it was based on, so of two replicas
//! that race, one wins and the other adopts its result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::rotation::{Material, Situation, advance, pem_blocks};
use super::{Pair, Serving, issue};
use crate::model::Json;
use crate::model::metadata::WHOLE;
use crate::source::api::{Api, Collection};
use crate::source::refusal::{optional, status_of};

const ROTATE_ANNOTATION: &str = "placement-guard.io/rotate";
const POLL: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Rotator {
    pub api: Api,
    pub serving: Arc<Serving>,
    pub namespace: String,
    pub secret: String,
    /// The name of both the validating and the mutating configuration.
    pub configuration: String,
    pub names: Vec<String>,
    pub lifetime: Duration,
    pub overlap: Duration,
}

fn decode(value: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(value.text()).unwrap_or_default()).unwrap_or_default()
}

fn read_material(secret: &Value) -> Option<Material> {
    let field = |key: &str| decode(&secret["data"][key]);
    let pair = |name: &str| Pair::parse(&field(&format!("{name}.crt")), &field(&format!("{name}.key"))).ok();
    Some(Material { serving: pair("tls")?, next: pair("next"), bundle: pem_blocks(&field("ca.crt")) })
}

fn write_material(material: &Material) -> Value {
    let encode = |text: &String| BASE64_STANDARD.encode(text);
    let next = material.next.as_ref();
    json!({
        "tls.crt": encode(&material.serving.chain_pem),
        "tls.key": encode(&material.serving.key_pem),
        "next.crt": next.map(|pair| encode(&pair.chain_pem)),
        "next.key": next.map(|pair| encode(&pair.key_pem)),
        "ca.crt": encode(&material.bundle.concat()),
    })
}

impl Rotator {
    pub async fn run(self) {
        let mut published = None;
        let mut last_error = None;
        loop {
            let reconciled = tokio::time::timeout(PATIENCE, self.reconcile(&mut published)).await;
            match reconciled.context("the API server did not answer").flatten() {
                // Another replica was first.
                Err(error) if status_of(&error) == Some(409) => {}
                result => self.serving.report(result, &mut last_error),
            }
            tokio::time::sleep(if self.serving.current().is_some() { POLL } else { POLL / 8 }).await;
        }
    }

    /// `published` is the serving certificate and bundle last seen in place, and since when.
    async fn reconcile(&self, published: &mut Option<((String, Vec<String>), Instant)>) -> Result<()> {
        // The configurations are read first. Otherwise a slow replica could write an older bundle over a newer one.
        let mut configurations = Vec::new();
        for plural in ["validatingwebhookconfigurations", "mutatingwebhookconfigurations"] {
            let collection = Collection::new("admissionregistration.k8s.io/v1", plural);
            if let Some(found) = optional(self.api.get(&collection, &self.configuration, WHOLE).await)? {
                configurations.push((collection, found));
            }
        }
        let secrets = Collection::new("v1", "secrets").within(&self.namespace);
        let secret = self.api.get(&secrets, &self.secret, WHOLE).await.context("cannot read the certificate Secret")?;
        let stored = read_material(&secret);

        let webhooks = configurations.iter().flat_map(|(_, configuration)| configuration["webhooks"].items());
        let bundles: Vec<_> =
            webhooks.map(|webhook| pem_blocks(&decode(&webhook["clientConfig"]["caBundle"]))).collect();
        let in_place = stored.as_ref().filter(|stored| bundles.iter().all(|bundle| *bundle == stored.bundle));
        let state = in_place.map(|stored| (stored.serving.chain_pem.clone(), stored.bundle.clone()));
        *published =
            state.map(|state| published.take().filter(|(known, _)| *known == state).unwrap_or((state, Instant::now())));

        let in_use = self.serving.current();
        let situation = Situation {
            now: issue::now(),
            names: &self.names,
            lifetime_seconds: self.lifetime.as_secs().try_into()?,
            is_settled: published.as_ref().is_some_and(|(_, since)| since.elapsed() >= self.overlap),
            is_rotation_requested: !secret["metadata"]["annotations"][ROTATE_ANNOTATION].is_null(),
            in_use: in_use.as_deref(),
            trusted: &bundles.concat(),
        };
        let advanced = advance(stored.as_ref(), &situation)?;
        if let Some(material) = &advanced {
            let mut metadata = json!({"resourceVersion": secret["metadata"]["resourceVersion"]});
            if material.next.is_some() && situation.is_rotation_requested {
                metadata["annotations"] = json!({ROTATE_ANNOTATION: null});
            }
            let patch = json!({"metadata": metadata, "data": write_material(material)});
            self.api.patch(&secrets, &self.secret, &patch).await?;
            let is_staged = material.next.is_some();
            tracing::info!(authorities = material.bundle.len(), is_staged, "updated the certificate Secret");
        }
        let material = advanced.or(stored).context("the Secret holds no certificate")?;
        for (collection, configuration) in &configurations {
            self.publish(collection, configuration, &material.bundle).await?;
        }
        self.serving.set(material.serving);
        Ok(())
    }

    /// Touches nothing but `caBundle`, and only where it differs, so that it never fights Helm or a cloud's own controller.
    async fn publish(&self, collection: &Collection, configuration: &Value, bundle: &[String]) -> Result<()> {
        let encoded = BASE64_STANDARD.encode(bundle.concat());
        let outdated =
            configuration["webhooks"].items().iter().filter(|webhook| webhook["clientConfig"]["caBundle"] != encoded);
        let webhooks: Vec<_> =
            outdated.map(|webhook| json!({"name": webhook["name"], "clientConfig": {"caBundle": encoded}})).collect();
        if webhooks.is_empty() {
            return Ok(());
        }
        let patch = json!({"metadata": {"resourceVersion": configuration["metadata"]["resourceVersion"]}, "webhooks": webhooks});
        self.api.patch(collection, &self.configuration, &patch).await.context("cannot publish the CA")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Installed clusters hold Secrets with exactly these keys.
    #[test]
    fn the_secret_keeps_its_format() {
        let [serving, next] = [(); 2].map(|()| issue::for_loopback().unwrap());
        let encode = |text: &str| BASE64_STANDARD.encode(text);
        let bundle = serving.chain_pem.clone();
        let data = json!({
            "tls.crt": encode(&serving.chain_pem), "tls.key": encode(&serving.key_pem),
            "next.crt": encode(&next.chain_pem), "next.key": encode(&next.key_pem),
            "ca.crt": encode(&pem_blocks(&bundle).concat()),
        });
        assert_eq!(write_material(&read_material(&json!({"data": data})).unwrap()), data);
    }
}
