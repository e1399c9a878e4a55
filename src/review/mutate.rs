//! The patch that gives a new pod its defaults, and the one that lets it keep them.

use json_patch::Patch;
use serde_json::Value;

use crate::model::workload::is_derived;
use crate::model::{Labels, Owner};
use crate::policy::patcher::Patcher;
use crate::policy::{defaults, reapply};
use crate::view::View;

/// Whether any pod could get a patch, which is known before one is parsed.
pub fn has_defaults(view: &View) -> bool {
    view.policies.in_force().any(|policy| !policy.defaults.is_empty())
}

pub fn patch(view: &View, namespace: &str, mut pod: Value) -> Patch {
    // Nobody applies the pods of a built-in controller, and they are nearly all that a cluster has.
    let written = (!is_derived(&pod)).then(|| pod.clone());
    let mut patcher = Patcher::new(&mut pod);
    give_defaults(view, namespace, &mut patcher);
    if let Some(written) = written.filter(|_| patcher.operation_count() > 0) {
        reapply::record(&written, &mut patcher);
    }
    Patch(patcher.finish())
}

pub fn patch_update(view: &View, namespace: &str, updated: Value, stored: &Value) -> Patch {
    if !reapply::was_given_defaults(stored) {
        return Patch::default();
    }
    let mut afresh = updated.clone();
    give_defaults(view, namespace, &mut Patcher::new(&mut afresh));
    Patch(reapply::restore(updated, &afresh, stored))
}

fn give_defaults(view: &View, namespace: &str, patcher: &mut Patcher) {
    let labels = Labels::read(&patcher.pod()["metadata"]["labels"]);
    let policies = view.policies.matching(&view.cluster.namespace_labels(namespace), Some(&labels));
    let is_daemon = Owner::controller_of(patcher.pod()).is_some_and(|owner| owner.kind == "DaemonSet");
    defaults::apply(patcher, &policies, is_daemon);
}
