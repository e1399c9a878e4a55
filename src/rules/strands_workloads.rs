use super::Rule;
use crate::model::{Action, Category};

/// This rule is about a Node, so `what_if::node_edit` checks it and no review of a workload does.
pub static RULE: Rule = Rule {
    id: "strands-workloads",
    default: Action::Warn,
    category: Category::Lint,
    summary: "A change to a Node's labels or taints leaves running workloads without a node for their next pod.",
    explanation: "Running pods keep their node when it loses a label or gains a NoSchedule taint, so nothing shows \
        until one is replaced, perhaps weeks later. The webhook reports this on `kubectl label` and `kubectl \
        taint`, and `placement-guard what-if` beforehand. It never denies, whatever a policy sets. It is silent \
        where a known node group could add a node, and for edits by kubelets, ServiceAccounts and other system \
        users.",
    example: "nodeSelector: {team: docs}   # and then: kubectl label node worker-1 team-",
    corrected: "nodeSelector: {team: docs}   # and first: kubectl label node worker-2 team=docs",
    check: |_| Ok(Vec::new()),
};
