//! The patch that gives a new pod its defaults.

use json_patch::Patch;
use serde_json::Value;

use crate::model::labels::Labels;
use crate::model::pod::Owner;
use crate::policy::defaults;
use crate::policy::patcher::Patcher;
use crate::view::View;

/// Whether any pod could get a patch, which is known before one is parsed.
pub fn has_defaults(view: &View) -> bool {
    view.policies.in_force().any(|policy| !policy.defaults.is_empty())
}

pub fn patch(view: &View, namespace: &str, mut pod: Value) -> Patch {
    let policies = view
        .policies
        .matching(&view.cluster.namespace_labels(namespace), Some(&Labels::read(&pod["metadata"]["labels"])));
    let is_daemon = Owner::controller_of(&pod).is_some_and(|owner| owner.kind == "DaemonSet");
    let mut patcher = Patcher::new(&mut pod);
    defaults::apply(&mut patcher, &policies, is_daemon);
    Patch(patcher.finish())
}
