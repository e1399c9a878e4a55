use std::collections::HashSet;

use super::context::Context;
use super::{Draft, MAX_DRAFTS, Rule};
use crate::model::well_known::successor;
use crate::model::{Action, Category, Departure, Edit, FieldPath, Place, Proposal};
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "deprecated-label",
    default: Action::Warn,
    category: Category::Lint,
    summary: "A retired well-known label or taint key.",
    explanation: "Nodes lose these keys as clusters are upgraded, and the workload then stops fitting. The message gives the \
        successor. A manifest that uses the old key beside the new one, to suit old and new clusters, is not reported.",
    example: "nodeSelector: {beta.kubernetes.io/os: linux}",
    corrected: "nodeSelector: {kubernetes.io/os: linux}",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let pod = context.written();
    let labels = || pod.nodes.label_requirements().map(|(place, requirement)| (requirement.key.as_str(), place));
    let taints = || pod.tolerations.iter().enumerate().map(|(index, toleration)| (toleration.key.as_str(), index));
    let terms = || pod.footprint.terms.iter().map(|term| (term.topology_key.as_str(), term));
    let spread = || pod.spread.iter().map(|spread| (spread.topology_key.as_str(), spread));

    let mut drafts = retired(context, labels, Place::path, Place::rekeyed);
    // The current key of a taint would let the pod onto nodes that it does not use now, such as the control plane.
    let of_taints = in_field(context, taints, |index| FieldPath::of("tolerations").index(index).field("key"));
    drafts.extend(of_taints.into_iter().map(|draft| Draft { proposals: Vec::new(), ..draft }));
    drafts.extend(in_field(context, terms, |term| term.path().field("topologyKey")));
    drafts.extend(in_field(context, spread, |spread| spread.path().field("topologyKey")));
    let mut seen = HashSet::new();
    drafts.retain(|draft| seen.insert(draft.key.clone()));
    Ok(drafts)
}

/// For keys that are the value of the field at `path`.
fn in_field<'a, T: Copy, I: Iterator<Item = (&'a str, T)>>(
    context: &Context,
    uses: impl Fn() -> I,
    path: impl Fn(T) -> FieldPath,
) -> Vec<Draft> {
    retired(context, uses, &path, |place, _, successor| Edit::set(path(place), successor))
}

fn retired<'a, T: Copy, I: Iterator<Item = (&'a str, T)>>(
    context: &Context,
    uses: impl Fn() -> I,
    path: impl Fn(T) -> FieldPath,
    rekeyed: impl Fn(T, &str, &str) -> Edit,
) -> Vec<Draft> {
    let old = uses().filter_map(|(key, place)| Some((key, successor(key)?, place))).take(MAX_DRAFTS);
    let mut drafts = Vec::new();
    for (key, successor, place) in old {
        if !uses().any(|(other, _)| other == successor) {
            let problem = format!("uses the retired key {key}");
            let draft = context.draft(key, context.path(path(place)), &problem, format!("Use {successor}."));
            let everywhere = || {
                let edits = uses().filter(|(other, _)| *other == key).map(|(_, place)| rekeyed(place, key, successor));
                [Proposal::in_pod_spec(Departure::Correction, Vec::from_iter(edits))]
            };
            drafts.push(draft.proposing(context, everywhere).with_help_beside_fixes(context, String::new));
        }
    }
    drafts
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn one_retired_key_gets_one_warning() {
        let preferring =
            |key: &str| format!("{{weight: 1, preference: {{matchExpressions: [{{key: {key}, operator: Exists}}]}}}}");
        let rules = |key: &str, times: usize| {
            let spec =
                format!("{{affinity: {{nodeAffinity: {{PREFERRED: [{}]}}}}}}", vec![preferring(key); times].join(","));
            Scene::new().check(&deployment(1, &spec)).outline()
        };
        assert_eq!(rules("beta.kubernetes.io/os", 2), "fits: deprecated-label=warn");
        assert_eq!(rules("failure-domain.beta.kubernetes.io/zone", 1), "fits: deprecated-label=warn");
        assert_eq!(rules("beta.kubernetes.io/instance-type", 1), "fits: deprecated-label=warn");
    }

    #[test]
    fn the_old_key_beside_the_new_is_deliberate() {
        let old = "{key: node-role.kubernetes.io/master}";
        let new = "{key: node-role.kubernetes.io/control-plane}";
        let outline = |tolerations: String| {
            Scene::new().check(&deployment(1, &format!("{{tolerations: [{tolerations}]}}"))).outline()
        };
        assert_eq!(outline(old.into()), "fits: deprecated-label=warn");
        assert_eq!(outline(format!("{old}, {new}")), "fits:");
    }
}
