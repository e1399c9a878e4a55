use super::context::Context;
use super::{Draft, ONLY, Rule};
use crate::model::taint::PREFER_NO_SCHEDULE;
use crate::model::{Action, Category, FieldPath, Toleration, TolerationOperator};
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "tolerates-everything",
    default: Action::Warn,
    category: Category::Lint,
    summary: "A toleration without a key, outside a DaemonSet.",
    explanation: "It tolerates every taint, those of cordoned, failed and reserved nodes included. A drained pod comes \
        straight back, and a pod on a dead node is never replaced. Tolerate the taints that the pod needs, by key.",
    example: "tolerations:\n- operator: Exists",
    corrected: "\
tolerations:
- {key: spot, operator: Exists}",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    if context.workload().is_daemon() {
        return Ok(Vec::new());
    }
    let Some(index) = context.written().tolerations.iter().position(is_blanket) else { return Ok(Vec::new()) };
    let path = context.path(FieldPath::of("tolerations").index(index));
    let problem = "tolerates taints of every key, so it can run on cordoned, failed or reserved nodes";
    Ok(vec![context.draft(ONLY, path, problem, "Tolerate only the taints that it needs, by key.")])
}

fn is_blanket(toleration: &Toleration) -> bool {
    toleration.key.is_empty()
        && toleration.operator == TolerationOperator::Exists
        && toleration.effect != PREFER_NO_SCHEDULE
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn is_normal_on_a_daemon_set_and_not_the_authors_fault_as_a_default() {
        assert_eq!(Scene::new().check(&workload("DaemonSet", 0, super::RULE.example)).outline(), "fits:");
        let scene = Scene::new().with_policy("{defaults: {tolerations: [{operator: Exists}]}}");
        assert_eq!(scene.check(&deployment(1, "{}")).outline(), "fits:");
    }
}
