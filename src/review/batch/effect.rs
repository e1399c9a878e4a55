//! What one workload of an apply does to the view, in a form that can be taken back.

use std::sync::Arc;

use smol_str::format_smolstr;

use crate::cluster::kinds::pod::Readiness;
use crate::cluster::kinds::resource_quota::{Quota, Used};
use crate::cluster::store::Store;
use crate::cluster::{Cluster, kinds};
use crate::model::Str;
use crate::model::finding::Verdict;
use crate::model::pod::{Footprint, Owner};
use crate::model::workload::Kind;
use crate::prepare::own_pods::members;
use crate::request::Request;
use crate::review::Report;
use crate::scheduler::budget::Budget;
use crate::scheduler::neighbours::Neighbours;

struct PlacedPod {
    name: Str,
    footprint: Arc<Footprint>,
    node: Str,
    readiness: Readiness,
}

pub struct Effect {
    namespace: Str,
    old_pods: Vec<PlacedPod>,
    new_pods: Vec<PlacedPod>,
    quota_usage: Vec<Used>,
}

impl Effect {
    /// The pods of its dry run take the place of those that it has. `index` is its position in the input.
    pub fn of(cluster: &Cluster, index: usize, request: &Request, report: &Report, budget: &Budget) -> Self {
        let workload = request.workload;
        let namespace = workload.namespace.into();
        let mut effect =
            Self { namespace, old_pods: Vec::new(), new_pods: Vec::new(), quota_usage: report.quota_usage.clone() };
        let is_new_pod = workload.kind == Kind::Pod && request.stored().is_none();
        let own = if is_new_pod { Ok(Vec::new()) } else { members(Neighbours { cluster, budget }, workload) };
        // Wherever the pods of a workload that was not judged go, they use quota.
        let Some(mut own) = own.ok().filter(|_| report.verdict != Verdict::Unknown) else { return effect };
        // An operator's own autoscaler may run more pods than the resource asks for, and those stay.
        if let Some(stored) = request.stored().filter(|_| workload.raw.operated_group().is_some()) {
            own.sort_by_key(|(group, member)| group.footprint.is_terminating || member.node().is_none());
            own.truncate(stored.spec.replicas.max(workload.spec.replicas) as usize);
        }
        for (group, member) in own {
            effect.old_pods.push(PlacedPod {
                name: member.name.clone(),
                footprint: group.footprint.clone(),
                node: member.node().map_or("", |node| cluster.nodes.name(node)).into(),
                readiness: member.readiness,
            });
        }
        // Workloads that share a generateName are still not each other's, and nor are the groups of one object.
        let name = if workload.metadata.is_unnamed {
            format_smolstr!("{}{index}", workload.name)
        } else if let Some(group) = workload.raw.operated_group() {
            format_smolstr!("{} {}", workload.name, group.name)
        } else {
            workload.name.into()
        };
        let owner = Owner { kind: workload.kind_name.into(), name };
        let footprint = Arc::new(Footprint { owner: Some(owner.clone()), ..report.footprint.clone() });
        for (replica, node) in report.placements.iter().enumerate() {
            effect.new_pods.push(PlacedPod {
                name: format_smolstr!("{replica} of {} {}", owner.kind, owner.name),
                footprint: footprint.clone(),
                node: cluster.nodes.name(*node).into(),
                readiness: Readiness::Ready,
            });
        }
        effect
    }

    pub fn apply(&self, store: &mut Store) {
        store.set_quota_used(&self.namespace, &self.quota_usage);
        self.swap(store, &self.old_pods, &self.new_pods);
    }

    /// Runs `look` on the view as it is with every other effect and without this one.
    pub fn without<T>(&self, store: &mut Store, look: impl FnOnce(&Cluster) -> T) -> T {
        self.shift_quota_used(store, -1);
        self.swap(store, &self.new_pods, &self.old_pods);
        let seen = look(store.cluster());
        self.shift_quota_used(store, 1);
        self.swap(store, &self.old_pods, &self.new_pods);
        seen
    }

    fn shift_quota_used(&self, store: &mut Store, sign: i128) {
        let shifted = |used: &Used| {
            let now =
                store.cluster().objects.get_in::<Quota>(&self.namespace, &used.quota)?.used.get(&used.resource)?;
            Some(Used { amount: now + sign * used.added, ..used.clone() })
        };
        let usage: Vec<Used> = self.quota_usage.iter().filter_map(shifted).collect();
        store.set_quota_used(&self.namespace, &usage);
    }

    fn swap(&self, store: &mut Store, leaving: &[PlacedPod], arriving: &[PlacedPod]) {
        // A group's last member is found soonest.
        for pod in leaving.iter().rev() {
            store.remove(&kinds::pod::KIND, &self.namespace, &pod.name);
        }
        for pod in arriving {
            store.apply_pod(&pod.name, &pod.footprint, &pod.node, pod.readiness);
        }
    }
}
