//! What a workload's controller does once the workload is applied: its old pods go, and its new ones come.

use std::sync::Arc;

use smol_str::format_smolstr;

use super::{NewPod, Sandbox};
use crate::cluster::NodeId;
use crate::cluster::kinds::pod::Readiness;
use crate::dry_run::Succession;
use crate::model::well_known::{POD_INDEX, POD_NAME};
use crate::model::{Footprint, Kind, Owner, StoredSpec, Str, Workload};
use crate::scheduler::steps::{Steps, WithinSteps};

impl Sandbox {
    /// Takes the workload's old pods away. Its new ones land on `nodes`, or without those all wait for the scheduler.
    ///
    /// `name` tells the workload from every other of its kind. Returns the names of the new pods.
    pub fn apply(
        &mut self,
        workload: &Workload,
        name: &str,
        succession: &Succession,
        nodes: Option<&[NodeId]>,
        steps: &Steps,
    ) -> WithinSteps<Vec<Str>> {
        let pod = &succession.pod;
        self.retire(succession, steps)?;
        let ordinals: Vec<u64> = succession.missing_ordinals().take(nodes.map_or(usize::MAX, <[_]>::len)).collect();
        self.reserve(pod, &ordinals, nodes.unwrap_or_default(), steps)?;
        let like = Arc::new(as_stored(workload, name, succession));
        let mut names = Vec::new();
        for (position, &ordinal) in ordinals.iter().enumerate() {
            let node = nodes.and_then(|nodes| nodes.get(position)).copied();
            let mut new = NewPod {
                name: format_smolstr!("{name} (new pod {} of the {})", ordinal + 1, workload.kind_name),
                footprint: like.clone(),
                readiness: if node.is_some() { Readiness::Ready } else { Readiness::Pending },
            };
            if workload.kind == Kind::StatefulSet {
                new.name = format_smolstr!("{name}-{ordinal}");
                let labels = &mut Arc::make_mut(&mut new.footprint).labels;
                labels.set(POD_NAME, &new.name);
                labels.set(POD_INDEX, &ordinal.to_string());
            }
            names.push(new.name.clone());
            self.add(new, node, steps)?;
        }
        Ok(names)
    }

    /// The first half of `apply`, for a caller that chooses the nodes in between.
    pub fn retire(&mut self, succession: &Succession, steps: &Steps) -> WithinSteps<()> {
        let namespace = &succession.pod.footprint.namespace;
        succession.leaving.iter().try_for_each(|(group, name)| self.remove(namespace, *group, name, steps))
    }
}

fn as_stored(workload: &Workload, name: &str, succession: &Succession) -> Footprint {
    let pod = succession.pod.footprint.clone();
    // The new pods of a revision that has some already are one of a kind with those.
    if let Some(sibling) = &succession.sibling {
        let Footprint { owner, spec, containers, .. } = Footprint::clone(sibling);
        return Footprint { owner, spec, containers, ..pod };
    }
    let makes_replica_sets =
        matches!(workload.kind, Kind::Deployment | Kind::Custom) && workload.raw.operated_group().is_none();
    let owner = match pod.revision() {
        Some(hash) if makes_replica_sets => Owner { kind: "ReplicaSet".into(), name: format_smolstr!("{name}-{hash}") },
        _ => Owner { kind: workload.kind_name.into(), name: name.into() },
    };
    Footprint { spec: StoredSpec::read(workload.raw.pod_spec(), Some(&owner)), owner: Some(owner), ..pod }
}
