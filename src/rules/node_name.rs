use super::context::Context;
use super::{Draft, Rule};
use crate::model::{Action, Category, Kind};
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "node-name",
    default: Action::Warn,
    category: Category::Lint,
    summary: "nodeName in a pod template.",
    explanation: "Such pods skip the scheduler, so cordons, NoSchedule taints, pod affinity and spread do not \
        apply, and the workload stops when that node is replaced. When the node is full, the kubelet fails each \
        pod and the controller creates another, without end. These pods get only the kubelet's own checks.",
    example: "nodeName: worker-1",
    corrected: "nodeSelector: {team: docs}",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let name = &context.written().node_name;
    if name.is_empty() || context.workload().kind == Kind::Pod {
        return Ok(Vec::new());
    }
    let problem = format!("bypasses the scheduler, and stops when the node {name} goes");
    Ok(vec![context.draft(name.as_str(), context.path("nodeName"), &problem, "Select the node by a label instead.")])
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_kubelet_checks_only_no_execute() {
        let outline = |effect: &str| {
            let scene = Scene::of(&[node("a", "{}", &format!("[{{key: k, effect: {effect}}}]"))]);
            scene.check(&pod("{nodeName: a}")).outline()
        };
        assert_eq!(outline("NoSchedule"), "fits:");
        assert_eq!(outline("NoExecute"), "unschedulable: unschedulable=deny");
    }
}
