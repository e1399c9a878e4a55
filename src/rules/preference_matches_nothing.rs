use super::context::Context;
use super::{Draft, MAX_DRAFTS, Rule, never_matches};
use crate::cluster::kinds::{node, node_pool, node_template};
use crate::model::node_selector::preference_path;
use crate::model::{Action, Category, Place};
use crate::scheduler::filters::node_affinity::matching;
use crate::scheduler::new_nodes::node_group_can_meet;
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "preference-matches-nothing",
    default: Action::Warn,
    category: Category::Lint,
    summary: "A preferred node term that no node meets.",
    explanation: "A preference blocks nothing, so a mistake in it goes unnoticed while the pods land anywhere. A term that a \
        NodePool or NodeTemplate could meet is not reported.",
    example: "affinity:\n  nodeAffinity:\n    preferredDuringSchedulingIgnoredDuringExecution:\n    - weight: 100\n      \
        preference:\n        matchExpressions: [{key: team, operator: In, values: [doc]}]",
    corrected: "\
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      preference:
        matchExpressions: [{key: team, operator: In, values: [docs]}]",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let Some(run) = context.dry_run else { return Ok(Vec::new()) };
    let task = &run.task;
    let mut drafts = Vec::new();
    for (index, (_, term)) in context.written().nodes.preferred.iter().enumerate() {
        if drafts.len() == MAX_DRAFTS {
            break;
        }
        let is_met = !matching(task, term)?.is_clear();
        if is_met || never_matches::is_unsatisfiable(term) || node_group_can_meet(task, term)? {
            continue;
        }
        let path = context.path(preference_path(index));
        let (cause, hint) = context.wording(run).unmet_term(term);
        let fix = hint.unwrap_or_else(|| "Correct the preference, or remove it.".into());
        let draft = context.draft(term.key(), path, &format!("has a preference with no effect: {cause}"), fix);
        let draft = draft.resting_on([&node::KIND, &node_pool::KIND, &node_template::KIND]);
        let mut expressions = term.expressions.iter().enumerate();
        let unmet = expressions.find(|(_, requirement)| task.cluster.nodes.matching(requirement).is_clear());
        let proposals = match unmet.filter(|_| context.wants_proposals()) {
            Some((at, unmet)) => context.wording(run).corrections_of(Place::Preferred(index, at), unmet)?,
            None => Vec::new(),
        };
        drafts.push(Draft { missing_label: unmet.map(|(_, requirement)| requirement.key.clone()), proposals, ..draft });
    }
    Ok(drafts)
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_node_template_can_meet_it() {
        let workload = deployment(1, super::RULE.example);
        assert_eq!(Scene::new().check(&workload).finding(super::RULE.id).help, "Did you mean team=docs (1 node)?");
        let scene = Scene::new().with("{apiVersion: placement-guard.io/v1alpha1, kind: NodeTemplate, metadata: {name: t}, spec: {labels: {team: doc}}}");
        assert_eq!(scene.check(&workload).outline(), "fits:");
    }
}
