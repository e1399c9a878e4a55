//! Finds the service account of an operator, by the roles that let it report on its custom resources.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::api::{Api, Collection};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::workload::{BUILT_IN, group_of};
use crate::model::{Json, Str};

const API_VERSION: &str = "rbac.authorization.k8s.io/v1";
const MASK: Mask = Only(&[
    ("metadata", Only(&[("name", All), ("namespace", All)])),
    ("rules", All),
    ("roleRef", All),
    ("subjects", All),
]);
/// Operators add their rules to these roles, and people and pipelines are bound to them.
const USER_FACING_ROLES: [&str; 4] = ["cluster-admin", "admin", "edit", "view"];

#[derive(Default)]
pub struct Rbac {
    /// By namespace, which is empty for a ClusterRole, and name.
    roles: BTreeMap<(Str, Str), Value>,
    bindings: Vec<Value>,
}

/// What a binding gives one service account.
struct Grant<'a> {
    user: String,
    /// Empty for a grant across the cluster.
    namespace: &'a str,
    rules: &'a [Value],
}

impl Rbac {
    pub async fn list(api: &Api) -> Result<Self> {
        let mut rbac = Self::default();
        for plural in ["clusterroles", "roles", "clusterrolebindings", "rolebindings"] {
            api.for_each(&Collection::new(API_VERSION, plural), MASK, |object| rbac.add(object)).await?;
        }
        Ok(rbac)
    }

    fn add(&mut self, object: Value) {
        if object["roleRef"].is_object() {
            self.bindings.push(object);
        } else {
            self.roles.insert((object["metadata"]["namespace"].string(), object["metadata"]["name"].string()), object);
        }
    }

    /// The users that may write the status of the resource and make workloads, in one of `namespaces`. The likeliest sort wins:
    /// a rule that names the resource over one with `*`, and a grant across the cluster over one that a tenant could make.
    pub fn users_for(&self, group: &str, plural: &str, namespaces: &BTreeSet<Str>) -> Vec<String> {
        let grants: Vec<Grant> =
            self.grants().filter(|grant| grant.namespace.is_empty() || namespaces.contains(grant.namespace)).collect();
        let makes_workloads =
            |user: &String| grants.iter().any(|grant| grant.user == *user && grant.rules.iter().any(creates_workloads));
        let named = [format!("{plural}/status"), format!("{plural}/finalizers")];
        for resources in [named, ["*".into(), "*/status".into()]] {
            for is_cluster_wide in [true, false] {
                let holders = grants.iter().filter(|grant| {
                    grant.namespace.is_empty() == is_cluster_wide
                        && grant.rules.iter().any(|rule| writes(rule, group, &resources))
                });
                let users: BTreeSet<String> = holders.map(|grant| grant.user.clone()).filter(makes_workloads).collect();
                if !users.is_empty() {
                    return users.into_iter().collect();
                }
            }
        }
        Vec::new()
    }

    fn grants(&self) -> impl Iterator<Item = Grant<'_>> {
        self.bindings.iter().flat_map(|binding| {
            let namespace = binding["metadata"]["namespace"].text();
            let name = binding["roleRef"]["name"].text();
            let is_cluster_role = binding["roleRef"]["kind"] == "ClusterRole";
            let role = self.roles.get(&(if is_cluster_role { "" } else { namespace }.into(), name.into()));
            let role = if is_cluster_role && USER_FACING_ROLES.contains(&name) { None } else { role };
            let accounts = binding["subjects"].items().iter().filter(|subject| subject["kind"] == "ServiceAccount");
            accounts.map(move |account| {
                let home = account["namespace"].as_str().unwrap_or(namespace);
                let user = format!("system:serviceaccount:{home}:{}", account["name"].text());
                Grant { user, namespace, rules: role.map_or(&[], |role| role["rules"].items()) }
            })
        })
    }
}

fn lists(rule: &Value, field: &str, wanted: &[&str]) -> bool {
    rule[field].items().iter().any(|item| wanted.contains(&item.text()))
}

/// A rule for one object by name is that of the operator's own pods, which report on their resource.
fn writes(rule: &Value, group: &str, resources: &[String; 2]) -> bool {
    lists(rule, "apiGroups", &[group])
        && lists(rule, "resources", &[&resources[0], &resources[1]])
        && lists(rule, "verbs", &["update", "patch", "*"])
        && rule["resourceNames"].items().is_empty()
}

fn creates_workloads(rule: &Value) -> bool {
    lists(rule, "verbs", &["create", "*"])
        && BUILT_IN.iter().any(|known| {
            lists(rule, "apiGroups", &[group_of(known.api_version), "*"])
                && lists(rule, "resources", &[known.plural, "*"])
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    const PODS: &str = "{apiGroups: [''], resources: [pods], verbs: [create]}";
    const STATUS: &str = "{apiGroups: [db.io], resources: [clusters/status], verbs: [patch]}";
    const WHOLE_GROUP: &str = "{apiGroups: [db.io], resources: ['*'], verbs: ['*']}";

    /// Each holder has a ClusterRole of its own name, bound in a namespace or, without one, across the cluster.
    fn found(holders: &[(&str, &str, &[&str])]) -> String {
        let mut rbac = Rbac::default();
        for (name, namespace, rules) in holders {
            rbac.add(yaml(&format!("{{metadata: {{name: {name}}}, rules: [{}]}}", rules.join(","))));
            rbac.add(yaml(&format!(
                "{{metadata: {{namespace: '{namespace}'}}, roleRef: {{kind: ClusterRole, name: {name}}},
                subjects: [{{kind: ServiceAccount, namespace: ops, name: {name}}}, {{kind: User, name: alice}}]}}"
            )));
        }
        rbac.users_for("db.io", "clusters", &["shop".into()].into()).join(" ").replace("system:serviceaccount:ops:", "")
    }

    #[test]
    fn the_operator_is_told_from_others_who_may_do_as_much() {
        let for_one = "{apiGroups: [db.io], resources: [clusters/status], resourceNames: [a], verbs: [patch]}";
        let everything = "{apiGroups: ['*'], resources: ['*'], verbs: ['*']}";
        let others: [(&str, &str, &[&str]); 5] = [
            ("instance", "shop", &[PODS, for_one]),
            ("gitops", "", &[everything]),
            ("edit", "shop", &[PODS, STATUS]),
            ("reporter", "", &[STATUS]),
            ("elsewhere", "lab", &[PODS, STATUS]),
        ];
        let beside_them = |more: &[(&str, &str, &[&str])]| found(&[&others, more].concat());
        assert_eq!(beside_them(&[]), "");
        assert_eq!(beside_them(&[("broad", "", &[PODS, WHOLE_GROUP])]), "broad");
        assert_eq!(beside_them(&[("local", "shop", &[PODS, STATUS]), ("broad", "", &[PODS, WHOLE_GROUP])]), "local");
        assert_eq!(beside_them(&[("local", "shop", &[PODS, STATUS]), ("operator", "", &[PODS, STATUS])]), "operator");
    }
}
