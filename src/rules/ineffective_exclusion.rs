use super::context::Context;
use super::{Draft, MAX_DRAFTS, ONLY, Rule};
use crate::model::node_selector::required_path;
use crate::model::{Action, Category, Conjunction, NodeTerm, Requirement, snippet};
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "ineffective-exclusion",
    default: Action::Warn,
    category: Category::Lint,
    summary: "Exclusions in separate node selector terms, which let in each other's nodes.",
    explanation: "Terms are ORed: a node need meet only one. When two terms consist only of NotIn and DoesNotExist, a node \
        that one excludes is let in by the other. Put the exclusions in one term, where they must all hold.",
    example: "affinity:\n  nodeAffinity:\n    requiredDuringSchedulingIgnoredDuringExecution:\n      nodeSelectorTerms:\n      \
        - matchExpressions: [{key: spot, operator: DoesNotExist}]\n      - matchExpressions: [{key: gpu, operator: DoesNotExist}]",
    corrected: "\
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
      - matchExpressions:
        - {key: spot, operator: DoesNotExist}
        - {key: gpu, operator: DoesNotExist}",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let only_excludes = |term: &&NodeTerm| !term.is_empty() && term.requirements().all(Requirement::is_exclusion);
    let terms: Vec<_> = context.written().nodes.terms().iter().filter(only_excludes).take(MAX_DRAFTS).collect();
    let undone = terms.iter().find_map(|lenient| {
        let admitted = Conjunction::of(lenient.requirements());
        terms.iter().flat_map(|term| term.requirements()).find(|exclusion| !admitted.implies(exclusion))
    });
    let Some(exclusion) = undone else { return Ok(Vec::new()) };
    let path = context.path(required_path().field("nodeSelectorTerms"));
    let problem = format!(
        "does not exclude what it means to: a node has to meet only one term, so one that fails {exclusion} is let in by another term"
    );
    let help = if terms.iter().all(|term| term.fields.is_empty()) {
        let joined = snippet::flow(&snippet::node_term(terms.iter().flat_map(|term| &term.expressions)));
        format!("Replace those terms with one: {joined}.")
    } else {
        "Move the matchExpressions and the matchFields of those terms into one.".into()
    };
    Ok(vec![context.draft(ONLY, path, &problem, help)])
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn terms_that_agree_or_select_are_fine() {
        let not_spot = "{key: spot, operator: DoesNotExist}";
        let docs = "{key: team, operator: In, values: [docs]}";
        for other in [not_spot, docs] {
            let terms = format!("[{{matchExpressions: [{not_spot}]}}, {{matchExpressions: [{other}]}}]");
            assert_eq!(Scene::new().check(&deployment(1, &required_terms(&terms))).outline(), "fits:");
        }
    }
}
