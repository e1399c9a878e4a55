use super::{Rule, invalid_syntax};
use crate::model::{Action, Category};

pub static RULE: Rule = Rule {
    id: "unknown-field",
    default: Action::Deny,
    category: Category::Syntax,
    summary: "A misspelt or misplaced placement field.",
    explanation: "Without strict validation the API server drops such a field, and the pod runs without the rule \
        that it was meant to have. It is reported for files and custom resources, with the same allowance for \
        newer versions as `invalid-syntax`. In the webhook, an unknown field of a built-in kind means a newer \
        Kubernetes, and the verdict is `unknown`.",
    example: "affinity:\n  nodeAfinity: {}",
    corrected: "\
affinity:
  nodeAffinity: {}",
    check: |context| Ok(invalid_syntax::report(context, invalid_syntax::is_unknown_field)),
};

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn names_the_right_field_or_place() {
        for (spec, help) in [
            ("{affinity: {nodeAfinity: {}}}", "Did you mean nodeAffinity?"),
            ("{toleration: []}", "Did you mean tolerations?"),
            ("{containers: [{resources: {request: {}}}]}", "Did you mean requests?"),
            ("{podAntiAffinity: {}}", "It belongs at spec.template.spec.affinity.podAntiAffinity."),
            ("{containers: [{nodeSelector: {}}]}", "It belongs at spec.template.spec.nodeSelector."),
            ("{topologySpreadConstraints: [{matchLabels: {}}]}", "It belongs under labelSelector."),
        ] {
            assert_eq!(Scene::new().check(&deployment(1, spec)).finding("unknown-field").help, help);
        }
    }

    #[test]
    fn a_newer_field_in_a_review_is_not_an_empty_term() {
        let workload = deployment(1, &required_terms("[{matchCEL: ['true']}]"));
        assert_eq!(Scene::new().admit(&workload).outline(), "unknown:");
    }
}
