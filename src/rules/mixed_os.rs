use super::context::Context;
use super::{Draft, ONLY, Rule};
use crate::model::text::list;
use crate::model::well_known::{OS, successor};
use crate::model::{Action, Category, Departure, Edit, Operator, Place, Proposal};
use crate::scheduler::simulation::possible_nodes;
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "mixed-os",
    default: Action::Warn,
    category: Category::Lint,
    summary: "Nothing keeps the pod off nodes of another operating system.",
    explanation: "The scheduler looks at neither the image nor `spec.os`, so a Linux pod may land on a Windows node that has \
        no taint, and never start. Select the operating system by its label. A pod that runs on both can say so, with a \
        required node affinity that lists both.",
    example: "os: {name: linux}   # on a cluster that also has Windows nodes",
    corrected: "\
os: {name: linux}
nodeSelector: {kubernetes.io/os: linux}",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let Some(run) = context.dry_run else { return Ok(Vec::new()) };
    let nodes = &context.view.cluster.nodes;
    let own = context.workload().template.os;
    if nodes.value_count(OS) < 2 && own.is_empty() {
        return Ok(Vec::new());
    }
    let possible = possible_nodes(&run.task)?;
    let mut systems: Vec<&str> =
        nodes.label_values(OS).filter(|(_, members)| members.meets(&possible)).map(|(os, _)| os.as_str()).collect();
    systems.sort_unstable();
    let is_about_os = |key: &str| successor(key).unwrap_or(key) == OS;
    let mut required = run.task.pod.nodes.required_requirements();
    let lists_systems =
        required.any(|own| is_about_os(&own.key) && own.operator == Operator::In && own.values.len() > 1);
    let problem = if !own.is_empty() && systems.iter().any(|os| *os != own) {
        format!("is for {own}, and may land on a node that runs {}", list(systems.iter().filter(|os| **os != own)))
    } else if own.is_empty() && systems.len() > 1 && !lists_systems {
        format!("may land on a node that runs {}", systems.join(" or "))
    } else {
        return Ok(Vec::new());
    };
    let problem = problem + ", and cannot start on the wrong one";
    let help = format!("Add {OS}: {} to its nodeSelector.", if own.is_empty() { "linux (or windows)" } else { own });
    let selecting = || Proposal::in_pod_spec(Departure::Addition, [Edit::set(Place::Selector.path().key(OS), own)]);
    let draft = context.draft(ONLY, context.path("nodeSelector"), &problem, help);
    Ok(vec![
        draft.proposing(context, || (!own.is_empty()).then(selecting)).with_help_beside_fixes(context, String::new),
    ])
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn with_windows(taints: &str) -> Scene {
        Scene::new().with(&node("win", "{kubernetes.io/os: windows}", taints).to_string())
    }

    #[test]
    fn only_a_pod_that_may_land_on_either_is_reported() {
        let both =
            required_terms("[{matchExpressions: [{key: kubernetes.io/os, operator: In, values: [linux, windows]}]}]");
        for (spec, outline) in [
            ("{}", "fits: mixed-os=warn"),
            ("{os: {name: linux}}", "fits: mixed-os=warn"),
            ("{nodeSelector: {kubernetes.io/os: windows}}", "fits:"),
            ("{nodeSelector: {team: docs}}", "fits:"),
            (&both, "fits:"),
        ] {
            assert_eq!(with_windows("[]").check(&deployment(1, spec)).outline(), outline, "{spec}");
        }
        assert_eq!(with_windows("[{key: os, effect: NoSchedule}]").check(&deployment(1, "{}")).outline(), "fits:");
    }
}
