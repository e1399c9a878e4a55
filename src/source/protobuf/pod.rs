//! The messages of a pod, as far as its mask reaches.

use std::collections::BTreeMap;

use super::meta::{Named, ObjectMeta, Quantity, ResourceRequirements};
use super::placement::{Affinity, Toleration, TopologySpreadConstraint};
use super::volume::Volume;

messages! {
    pub struct Pod {
        #[prost(message, required, tag = "1")] pub metadata: ObjectMeta,
        #[prost(message, required, tag = "2")] pub spec: PodSpec,
        #[prost(message, optional, tag = "3")] status: Option<PodStatus>,
    }

    pub struct PodSpec {
        #[prost(message, repeated, tag = "1")] pub volumes: Vec<Volume>,
        #[prost(message, repeated, tag = "2")] containers: Vec<Container>,
        #[prost(string, tag = "3")] restart_policy: String,
        #[prost(int64, optional, tag = "5")] active_deadline_seconds: Option<i64>,
        #[prost(btree_map = "string, string", tag = "7")] node_selector: BTreeMap<String, String>,
        #[prost(string, tag = "8")] service_account_name: String,
        #[prost(string, tag = "9")] service_account: String,
        #[prost(string, tag = "10")] pub node_name: String,
        #[prost(bool, tag = "11")] host_network: bool,
        #[prost(message, optional, tag = "18")] affinity: Option<Affinity>,
        #[prost(string, tag = "19")] scheduler_name: String,
        #[prost(message, repeated, tag = "20")] init_containers: Vec<Container>,
        #[prost(message, repeated, tag = "22")] tolerations: Vec<Toleration>,
        #[prost(string, tag = "24")] priority_class_name: String,
        #[prost(int32, optional, tag = "25")] priority: Option<i32>,
        #[prost(string, optional, tag = "29")] runtime_class_name: Option<String>,
        #[prost(string, optional, tag = "31")] preemption_policy: Option<String>,
        #[prost(btree_map = "string, message", tag = "32")] overhead: BTreeMap<String, Quantity>,
        #[prost(message, repeated, tag = "33")] topology_spread_constraints: Vec<TopologySpreadConstraint>,
        #[prost(message, optional, tag = "36")] os: Option<Named>,
        #[prost(bool, optional, tag = "37")] host_users: Option<bool>,
        #[prost(message, repeated, tag = "38")] scheduling_gates: Vec<Named>,
        #[prost(message, repeated, tag = "39")] resource_claims: Vec<PodResourceClaim>,
        #[prost(message, optional, tag = "40")] resources: Option<ResourceRequirements>,
        #[prost(message, optional, tag = "42")] workload_ref: Option<WorkloadReference>,
        #[prost(message, optional, tag = "43")] scheduling_group: Option<SchedulingGroup>,
    }

    pub struct Container {
        #[prost(string, tag = "1")] name: String,
        #[prost(string, repeated, tag = "3")] command: Vec<String>,
        #[prost(string, repeated, tag = "4")] args: Vec<String>,
        #[prost(message, repeated, tag = "6")] ports: Vec<ContainerPort>,
        #[prost(message, optional, tag = "8")] resources: Option<ResourceRequirements>,
        #[prost(string, optional, tag = "24")] restart_policy: Option<String>,
        #[prost(message, repeated, tag = "25")] restart_policy_rules: Vec<RestartRule>,
    }

    pub struct ContainerPort {
        #[prost(int32, tag = "2")] host_port: i32,
        #[prost(int32, tag = "3")] container_port: i32,
        #[prost(string, tag = "4")] protocol: String,
        #[prost(string, tag = "5")] #[serde(rename = "hostIP")] host_ip: String,
    }

    pub struct RestartRule {
        #[prost(string, tag = "1")] action: String,
    }

    pub struct PodResourceClaim {
        #[prost(string, tag = "1")] name: String,
        #[prost(string, optional, tag = "3")] resource_claim_name: Option<String>,
        #[prost(string, optional, tag = "4")] resource_claim_template_name: Option<String>,
    }

    pub struct WorkloadReference {
        #[prost(string, tag = "1")] name: String,
        #[prost(string, tag = "2")] pod_group: String,
        #[prost(string, tag = "3")] pod_group_replica_key: String,
    }

    pub struct SchedulingGroup {
        #[prost(string, optional, tag = "1")] pod_group_name: Option<String>,
    }

    pub struct PodStatus {
        #[prost(string, tag = "1")] phase: String,
        #[prost(message, repeated, tag = "2")] conditions: Vec<PodCondition>,
        #[prost(message, repeated, tag = "8")] container_statuses: Vec<ContainerStatus>,
        #[prost(message, repeated, tag = "10")] init_container_statuses: Vec<ContainerStatus>,
        #[prost(string, tag = "11")] nominated_node_name: String,
        #[prost(btree_map = "string, message", tag = "19")] allocated_resources: BTreeMap<String, Quantity>,
        #[prost(message, optional, tag = "20")] resources: Option<ResourceRequirements>,
    }

    pub struct PodCondition {
        #[prost(string, tag = "1")] #[serde(rename = "type")] condition_type: String,
        #[prost(string, tag = "2")] status: String,
        #[prost(string, tag = "5")] reason: String,
    }

    pub struct ContainerStatus {
        #[prost(string, tag = "1")] name: String,
        #[prost(message, optional, tag = "2")] state: Option<ContainerState>,
        #[prost(int32, optional, tag = "5")] restart_count: Option<i32>,
        #[prost(btree_map = "string, message", tag = "10")] allocated_resources: BTreeMap<String, Quantity>,
        #[prost(message, optional, tag = "11")] resources: Option<ResourceRequirements>,
    }

    pub struct ContainerState {
        #[prost(message, optional, tag = "1")] waiting: Option<Waiting>,
    }

    pub struct Waiting {
        #[prost(string, tag = "1")] reason: String,
    }
}
