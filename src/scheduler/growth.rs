//! Whether every node that may be added is known. If one is not, nothing that a new node could cure is denied.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Assumptions, Elastic};
use crate::cluster::Cluster;
use crate::cluster::elasticity::{self, AutoscalerSign};
use crate::cluster::group_names::stem_of_group;
use crate::cluster::kinds::autoscaler_status::{AutoscalerReport, AutoscalerStatus, NodeGroup};
use crate::cluster::kinds::node_template::TemplateShape;
use crate::cluster::signs::{self, Effect};
use crate::model::Str;
use crate::model::autoscaler_flags::STATUS_NAME;
use crate::model::text::list;
use crate::model::well_known::GKE_NODE_POOL;

/// cluster-autoscaler writes its status every ten seconds, and a loop of a large cluster can take a minute or two.
const MAX_STATUS_AGE: Duration = Duration::from_secs(300);
/// Where cluster-autoscaler writes its status unless it is told otherwise, wherever it runs.
const USUAL_NAMESPACE: &str = "kube-system";

/// Why any node at all may be added. Its names are those in metrics and in JSON, and its doc comments are the text of
/// docs/reference/reasons.md.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[cfg_attr(test, derive(strum::EnumIter, strum::EnumMessage))]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Doubt {
    /// `--elastic=true` is set.
    Elastic,
    /// An autoscaler that does not describe its nodes may add any. Write a NodeTemplate for every group, and set
    /// `elastic: false`.
    #[strum(serialize = "other_autoscaler")]
    Undescribed(&'static str),
    /// The cluster has only tainted control-plane nodes, so any node may be about to join.
    NoWorkers,
    /// cluster-autoscaler writes no status ConfigMap, or one with another name. Write a NodeTemplate for every group,
    /// and set `elastic: false`.
    NoStatus,
    /// The status has no node groups in the format of cluster-autoscaler 1.30 or later. Upgrade it, or do as for
    /// `no_status`.
    UnreadableStatus,
    /// cluster-autoscaler is starting. Wait.
    InitializingStatus,
    /// cluster-autoscaler has not counted the nodes for five minutes. Check that it is running.
    OldStatus,
    /// cluster-autoscaler counts nodes that the cache lacks, so one of the two is behind. Wait.
    UnseenNodes,
    /// This is GKE, where node auto-provisioning cannot be detected until it is used. If it is off, set
    /// `noAutoProvisioning`.
    AutoProvisioning,
    /// A node group has no ready node, and nothing describes it. Write a NodeTemplate for it.
    UnknownGroups(Vec<Str>),
}

impl Doubt {
    /// The doubt as a clause, which names no group if `redacts`.
    pub fn cause(&self, redacts: bool) -> String {
        let of_status = |what: &str| format!("cluster-autoscaler may add any node, as its status {what}");
        match self {
            Self::Elastic => "placement-guard is told that an autoscaler may add any node".into(),
            Self::Undescribed(autoscaler) => format!("{autoscaler} may add any node"),
            Self::NoWorkers => "the cluster has only its control plane, and any node may be about to join".into(),
            Self::NoStatus => of_status("ConfigMap is missing, or has another name"),
            Self::UnreadableStatus => of_status("shows no node groups in the format of 1.30 or later"),
            Self::InitializingStatus => of_status("says that it is still starting"),
            Self::OldStatus => of_status("is not from the last five minutes"),
            Self::UnseenNodes => of_status("counts nodes that we do not see"),
            Self::AutoProvisioning => "GKE may add any node if node auto-provisioning is on".into(),
            Self::UnknownGroups(_) if redacts => {
                "a node group is empty, and nothing says what its nodes are like".into()
            }
            Self::UnknownGroups(names) => match names.as_slice() {
                [name] => format!("the node group {name} is empty, and nothing says what its nodes are like"),
                _ => format!("the node groups {} are empty, and nothing says what their nodes are like", list(names)),
            },
        }
    }

    /// What turns denials on, as a sentence for an administrator. The sentence is empty where there is only waiting, or the choice has been made.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Elastic | Self::NoWorkers | Self::InitializingStatus | Self::UnseenNodes => "",
            Self::Undescribed(_) | Self::NoStatus | Self::UnreadableStatus => {
                "To get denials, an administrator declares a NodeTemplate for every group and sets --elastic=false."
            }
            Self::OldStatus => "An administrator should check that it is running.",
            Self::AutoProvisioning => "If it is off, an administrator gets denials with --no-auto-provisioning.",
            Self::UnknownGroups(_) => {
                "To get denials, an administrator declares each empty group in a NodeTemplate, with its name in \
                spec.nodeGroup; `placement-guard templates` writes them."
            }
        }
    }

    /// The remedy for the author of a workload, who can set no flag of the server.
    pub fn remedy_for_author(&self) -> &'static str {
        match self {
            Self::Undescribed(_) | Self::NoStatus | Self::UnreadableStatus | Self::AutoProvisioning => {
                "`placement-guard audit` tells an administrator how to get denials."
            }
            _ => self.remedy(),
        }
    }
}

#[derive(Default)]
pub struct Growth<'a> {
    /// The groups of cluster-autoscaler that may have a node, where its status can be relied on.
    pub groups: Vec<&'a NodeGroup>,
    pub doubt: Option<Doubt>,
    pub has_cluster_autoscaler: bool,
    /// cluster-autoscaler's status counts more nodes than there are now.
    pub may_count_departed_nodes: bool,
}

impl<'a> Growth<'a> {
    pub fn of(cluster: &'a Cluster, assumptions: &Assumptions) -> Self {
        match assumptions.elastic {
            Elastic::Auto => Self::detected(cluster, assumptions),
            Elastic::Yes => Self { doubt: Some(Doubt::Elastic), ..Self::default() },
            Elastic::No => Self::default(),
        }
    }

    fn detected(cluster: &'a Cluster, assumptions: &Assumptions) -> Self {
        let mut signs = elasticity::trusted_signs(cluster, &assumptions.autoscaler_namespaces);
        let mut growth = Self::default();
        let other_autoscaler = |sign: &AutoscalerSign| match sign {
            AutoscalerSign::OfPlatform(sign) if !matches!(sign.effect, Effect::GrowsNodeGroups) => Some(sign.name),
            _ => None,
        };
        growth.doubt = signs.iter().find_map(other_autoscaler).map(Doubt::Undescribed);
        if signs::in_cluster(cluster, |effect| matches!(effect, Effect::AwaitsWorkers)).next().is_some() {
            growth.doubt.get_or_insert(Doubt::NoWorkers);
        }
        signs.retain(|sign| other_autoscaler(sign).is_none());
        if signs.is_empty() {
            return growth;
        }
        growth.has_cluster_autoscaler = true;
        let doubt = match reports(cluster, &signs) {
            Ok(reports) => {
                growth.may_count_departed_nodes =
                    reports.iter().any(|report| report.nodes > cluster.nodes.count() as u64);
                let groups = reports.into_iter().flat_map(|report| &report.groups);
                growth.groups = groups.filter(|group| group.max_size > 0).collect();
                growth.doubt_about_groups(cluster, assumptions)
            }
            Err(doubt) => Some(doubt),
        };
        growth.doubt = growth.doubt.or(doubt);
        growth
    }

    fn doubt_about_groups(&self, cluster: &Cluster, assumptions: &Assumptions) -> Option<Doubt> {
        if cluster.nodes.value_count(GKE_NODE_POOL) > 0 && !assumptions.rules_out_auto_provisioning {
            return Some(Doubt::AutoProvisioning);
        }
        let flags: Vec<_> = elasticity::trusted_flags(cluster, &assumptions.autoscaler_namespaces).collect();
        if flags.iter().any(|flags| flags.hides_status) {
            return Some(Doubt::NoStatus);
        }
        // The status lists a new group a minute or so after the autoscaler has been started with it.
        let listed: BTreeSet<&str> = self.groups.iter().map(|group| stem_of_group(&group.name)).collect();
        let named = flags.iter().flat_map(|flags| &flags.node_groups);
        let unlisted = named.filter(|name| !listed.contains(stem_of_group(name)));
        let machine_groups = cluster.machine_groups();
        let is_declared = |name: &Str| {
            has_template(cluster, name)
                || machine_groups.iter().any(|machines| machines.is_described && machines.name == *name)
        };
        let empty = self.empty_groups().map(|group| &group.name).chain(unlisted);
        let names: BTreeSet<&Str> = empty.filter(|name| !is_declared(name)).collect();
        (!names.is_empty()).then(|| Doubt::UnknownGroups(names.into_iter().cloned().collect()))
    }

    /// Whether every group that the template describes has a ready node, which shows what the template leaves open.
    pub fn has_live_nodes_of(&self, template: &TemplateShape) -> bool {
        let is_described = |group: &NodeGroup| template.describes(&group.name);
        self.live_groups().any(is_described) && !self.empty_groups().any(is_described)
    }

    /// The names of what declares a group and lets its nodes have any label.
    pub fn groups_with_any_label(&self, cluster: &Cluster) -> Vec<Str> {
        let mut names = Vec::new();
        for (name, template) in cluster.objects.sorted_in::<TemplateShape>("") {
            if template.shape.may_have_any_label() && !self.has_live_nodes_of(template) {
                names.push(name.clone());
            }
        }
        for machines in cluster.machine_groups() {
            let is_empty = self.empty_groups().any(|group| group.name == machines.name);
            let may_add_node = is_empty && machines.is_described || machines.brings_nodes_to(cluster);
            if may_add_node && machines.shape.may_have_any_label() && !has_template(cluster, &machines.name) {
                names.push(machines.name.clone());
            }
        }
        names
    }

    pub fn empty_groups(&self) -> impl Iterator<Item = &'a NodeGroup> {
        self.groups.iter().copied().filter(|group| group.ready == 0)
    }

    /// The groups whose next node is like a live one.
    pub fn live_groups(&self) -> impl Iterator<Item = &'a NodeGroup> {
        self.groups.iter().copied().filter(|group| group.ready > 0)
    }
}

/// Whether a NodeTemplate describes the node group of this name.
pub fn has_template(cluster: &Cluster, group: &str) -> bool {
    cluster.objects.all::<TemplateShape>().any(|(_, template)| template.describes(group))
}

/// The status of each cluster-autoscaler that has left a sign.
fn reports<'a>(cluster: &'a Cluster, signs: &BTreeSet<AutoscalerSign>) -> Result<Vec<&'a AutoscalerReport>, Doubt> {
    let has_status = |namespace: &str| signs.contains(&AutoscalerSign::Status(namespace.into()));
    let mut reports = Vec::new();
    for sign in signs {
        match sign {
            AutoscalerSign::Status(namespace) => reports.push(report_in(cluster, namespace)?),
            AutoscalerSign::Pod(namespace) if !has_status(namespace) && !has_status(USUAL_NAMESPACE) => {
                return Err(Doubt::NoStatus);
            }
            AutoscalerSign::Pod(_) | AutoscalerSign::OfPlatform(_) => {}
        }
    }
    if reports.is_empty() { Err(Doubt::NoStatus) } else { Ok(reports) }
}

fn report_in<'a>(cluster: &'a Cluster, namespace: &str) -> Result<&'a AutoscalerReport, Doubt> {
    let status = cluster.objects.get_in::<AutoscalerStatus>(namespace, STATUS_NAME).ok_or(Doubt::NoStatus)?;
    let report = status.report.as_ref().ok_or(Doubt::UnreadableStatus)?;
    if !report.is_running {
        return Err(Doubt::InitializingStatus);
    }
    // A provider that fails to list its groups may answer with none.
    if report.groups.is_empty() {
        return Err(Doubt::UnreadableStatus);
    }
    if let Some(now) = cluster.clock {
        let age = report.time.map(|time| now.duration_since(time).unwrap_or_else(|ahead| ahead.duration()));
        if age.is_none_or(|age| age > MAX_STATUS_AGE) {
            return Err(Doubt::OldStatus);
        }
    }
    let seen = cluster.nodes.count() + cluster.recent.departed_nodes().count();
    if report.nodes > seen as u64 { Err(Doubt::UnseenNodes) } else { Ok(report) }
}
