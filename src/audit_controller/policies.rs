//! The policies as the API server stores them, so that a status is about the very generation that was audited.

use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::cluster::kinds::placement_policy;
use crate::model::metadata::WHOLE;
use crate::policy::{Policies, Policy};
use crate::source::api::{Api, Collection};
use crate::source::listing::locate;

pub struct StoredPolicies {
    /// `None` without the CRD.
    pub collection: Option<Collection>,
    pub objects: Vec<Value>,
    pub listed_at: SystemTime,
}

impl StoredPolicies {
    pub async fn list(api: &Api) -> Result<Self> {
        let collection = locate(api, &placement_policy::KIND).await?;
        let mut objects = Vec::new();
        if let Some(collection) = &collection {
            api.for_each(collection, WHOLE, |object| objects.push(object)).await.context("cannot list the policies")?;
        }
        Ok(Self { collection, objects, listed_at: SystemTime::now() })
    }

    pub fn usable(&self) -> Policies {
        let mut policies = Policies::default();
        for policy in self.objects.iter().filter_map(|object| Policy::read(object).ok()) {
            policies.insert(policy);
        }
        policies
    }

    pub fn has_specs_of(&self, other: &Self) -> bool {
        fn identity(object: &Value) -> [&Value; 2] {
            [&object["metadata"]["uid"], &object["metadata"]["generation"]]
        }
        self.objects.iter().map(identity).eq(other.objects.iter().map(identity))
    }

    /// The first expiry among the exceptions that were valid when they were listed.
    pub fn next_expiry(&self) -> Option<SystemTime> {
        let policies = self.usable();
        let ends = policies.all().flat_map(|policy| &policy.exceptions).filter_map(|one| Some(one.expiry.as_ref()?.at));
        ends.filter(|end| *end > self.listed_at).min().map(SystemTime::from)
    }
}
