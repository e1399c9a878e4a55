//! The messages that objects of every kind have.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

messages! {
    pub struct ListMeta {
        #[prost(string, tag = "2")] pub resource_version: String,
        #[prost(string, tag = "3")] pub continue_token: String,
    }

    pub struct ObjectMeta {
        #[prost(string, tag = "1")] pub name: String,
        #[prost(string, tag = "2")] generate_name: String,
        #[prost(string, tag = "3")] namespace: String,
        #[prost(string, tag = "6")] pub resource_version: String,
        #[prost(message, required, tag = "8")] pub creation_timestamp: Time,
        #[prost(message, optional, tag = "9")] deletion_timestamp: Option<Time>,
        #[prost(btree_map = "string, string", tag = "11")] labels: BTreeMap<String, String>,
        #[prost(btree_map = "string, string", tag = "12")] pub annotations: BTreeMap<String, String>,
        #[prost(message, repeated, tag = "13")] owner_references: Vec<OwnerReference>,
    }

    pub struct OwnerReference {
        #[prost(string, tag = "1")] kind: String,
        #[prost(string, tag = "3")] name: String,
        #[prost(string, tag = "5")] api_version: String,
        #[prost(bool, optional, tag = "6")] controller: Option<bool>,
    }

    pub struct LabelSelector {
        #[prost(btree_map = "string, string", tag = "1")] match_labels: BTreeMap<String, String>,
        #[prost(message, repeated, tag = "2")] match_expressions: Vec<Requirement>,
    }

    /// Of a label selector, or of a node selector.
    pub struct Requirement {
        #[prost(string, tag = "1")] key: String,
        #[prost(string, tag = "2")] operator: String,
        #[prost(string, repeated, tag = "3")] values: Vec<String>,
    }

    /// Any message whose first field is its name, and whose others we do not read.
    pub struct Named {
        #[prost(string, tag = "1")] name: String,
    }

    pub struct ResourceRequirements {
        #[prost(btree_map = "string, message", tag = "1")] limits: BTreeMap<String, Quantity>,
        #[prost(btree_map = "string, message", tag = "2")] requests: BTreeMap<String, Quantity>,
        #[prost(message, repeated, tag = "3")] claims: Vec<ResourceClaim>,
    }

    pub struct ResourceClaim {
        #[prost(string, tag = "1")] name: String,
        #[prost(string, tag = "2")] request: String,
    }
}

#[derive(Clone, PartialEq, prost::Message, Serialize)]
#[serde(transparent)]
pub struct Quantity {
    #[prost(string, tag = "1")]
    text: String,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Time {
    #[prost(int64, tag = "1")]
    seconds: i64,
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let time = OffsetDateTime::from_unix_timestamp(self.seconds).map_err(serde::ser::Error::custom)?;
        serializer.serialize_str(&time.format(&Rfc3339).map_err(serde::ser::Error::custom)?)
    }
}
