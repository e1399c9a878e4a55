use super::awaited::AwaitedPods;
use super::context::Context;
use super::{Draft, MAX_DRAFTS, Rule};
use crate::cluster::kinds;
use crate::dry_run::DryRun;
use crate::model::{
    Action, Category, Departure, Edit, FieldPath, PodTerm, Polarity, Proposal, Requirement, Selector, snippet,
};
use crate::scheduler::steps::{WithinSteps, cost};

pub static RULE: Rule = Rule {
    id: "selector-matches-nothing",
    default: Action::Warn,
    category: Category::Lint,
    summary: "Anti-affinity or spread that selects no pod, or an anti-affinity key that no node has.",
    explanation: "Such a rule is always satisfied, so replicas that were meant to be apart can share one node. The selector \
        usually should match the pod's own labels. A preference to keep away from other workloads is not reported for \
        a single replica, or when another term keeps the replicas apart.",
    example: "affinity:\n  podAntiAffinity:\n    requiredDuringSchedulingIgnoredDuringExecution:\n    - topologyKey: kubernetes.io/hostname\n      \
        labelSelector: {matchLabels: {app: frontend}}   # the pod has app: web",
    corrected: "\
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
    - topologyKey: kubernetes.io/hostname
      labelSelector: {matchLabels: {app: web}}",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let Some(run) = context.dry_run else { return Ok(Vec::new()) };
    let mut drafts = anti_affinity(context, run)?;
    drafts.extend(spread(context, run)?);
    drafts.truncate(MAX_DRAFTS);
    Ok(drafts)
}

fn anti_affinity(context: &Context, run: &DryRun) -> WithinSteps<Vec<Draft>> {
    let pod = &context.written().footprint;
    let selects_itself = |term: &PodTerm| term.polarity == Polarity::Repel && run.task.neighbours().selects(term, pod);
    let keeps_replicas_apart = run.task.replicas == 1 || pod.terms.iter().any(selects_itself);
    let mut drafts = Vec::new();
    for (term, unmerged) in pod.terms.iter().zip(&context.workload().template.placement.terms) {
        if term.polarity != Polarity::Repel || drafts.len() == MAX_DRAFTS {
            continue;
        }
        // An exclusion selects other revisions or other tenants on purpose, which need not exist yet.
        let has_exclusion = term.selector.iter().flat_map(|selector| &selector.0).any(Requirement::is_exclusion);
        let is_excused = has_exclusion
            || term.selector.is_some() && cannot_see_pods(context)
            || has_unknown_label(context, term.selector.as_ref())
            || term.weight.is_some() && keeps_replicas_apart;
        if !is_excused && !selects_itself(term) && !selects_another_pod(context, run, term)? {
            let cause = nothing_selected(term.selector.as_ref());
            drafts.push(wrong_selector(context, &term_key(term), &term.path(), unmerged.selector.as_ref(), &cause));
        } else if context.view.cluster.nodes.value_count(&term.topology_key) == 0 {
            run.task.steps.charge(context.view.cluster.nodes.label_keys().count() * cost::MATCH)?;
            drafts.extend(wrong_key(context, run, term));
        }
    }
    Ok(drafts)
}

fn selects_another_pod(context: &Context, run: &DryRun, term: &PodTerm) -> WithinSteps<bool> {
    let neighbours = run.task.neighbours();
    let is_awaited = || {
        term.selector.iter().flat_map(|selector| context.awaited(selector)).any(|pods| {
            term.selects_labels(&pods.labels) && neighbours.looks_into(term, &pods.workload.namespace.into())
        })
    };
    Ok(!neighbours.selected_by(term)?.is_empty() || is_awaited())
}

fn spread(context: &Context, run: &DryRun) -> WithinSteps<Vec<Draft>> {
    let pod = context.written();
    let namespace = &pod.footprint.namespace;
    let mut drafts = Vec::new();
    for (spread, unmerged) in pod.spread.iter().zip(&context.workload().template.placement.spread) {
        let may_count_itself =
            spread.counts(&pod.footprint.labels) || has_unknown_label(context, spread.selector.as_ref());
        if may_count_itself || drafts.len() == MAX_DRAFTS {
            continue;
        }
        let cause = match &spread.selector {
            None => nothing_selected(None),
            Some(selector) if selector.0.is_empty() => "in a spread constraint, an empty selector counts no pod".into(),
            Some(selector) => {
                let is_counted =
                    |pods: &&AwaitedPods| pods.workload.namespace == *namespace && selector.matches(&pods.labels);
                let may_count_others = context.awaited(selector).iter().any(is_counted) || cannot_see_pods(context);
                if may_count_others || !run.task.neighbours().in_namespace(namespace, selector)?.is_empty() {
                    continue;
                }
                nothing_selected(Some(selector))
            }
        };
        let rule_key = format!("{} spread {}", hardness(spread.is_hard), spread.topology_key);
        drafts.push(wrong_selector(context, &rule_key, &spread.path(), unmerged.selector.as_ref(), &cause));
    }
    Ok(drafts)
}

fn cannot_see_pods(context: &Context) -> bool {
    context.view.gaps.left_out.contains(&kinds::pod::KIND)
}

/// Whether the selector uses a label that the operator may add, with a value that we cannot tell.
fn has_unknown_label(context: &Context, selector: Option<&Selector>) -> bool {
    let Some(group) = context.workload().raw.group else { return false };
    let mut keys = selector.into_iter().flat_map(|selector| &selector.0).map(|requirement| &requirement.key);
    keys.any(|key| group.may_add_label(key) && !context.written().footprint.labels.has(key))
}

fn hardness(is_required: bool) -> &'static str {
    if is_required { "required" } else { "preferred" }
}

fn term_key(term: &PodTerm) -> String {
    format!("{} anti-affinity {}", hardness(term.weight.is_none()), term.topology_key)
}

fn nothing_selected(selector: Option<&Selector>) -> String {
    match selector {
        Some(selector) => format!("no pod has {selector}"),
        None => "without a labelSelector it selects no pod".into(),
    }
}

/// The draft's key has the `written` selector, since merged label keys differ from one revision to the next.
fn wrong_selector(context: &Context, rule: &str, path: &FieldPath, written: Option<&Selector>, cause: &str) -> Draft {
    let requirements = written.iter().flat_map(|selector| &selector.0);
    let key = format!("{rule} labelSelector {}", Requirement::key_of_all(requirements));
    let own = context.workload().raw.own_selector().map(|own| snippet::label_selector(&own));
    let fix = match &own {
        Some(own) => format!("To keep its replicas apart, set labelSelector: {}.", snippet::flow(own)),
        None => "To keep its replicas apart, give its pods a label and select that.".into(),
    };
    let field = path.field("labelSelector");
    draft(context, key, field.clone(), cause, fix)
        .proposing(context, || own.map(|own| Proposal::in_pod_spec(Departure::Guess, [Edit::Set(field, own)])))
        .with_help_beside_fixes(context, String::new)
}

fn wrong_key(context: &Context, run: &DryRun, term: &PodTerm) -> Option<Draft> {
    let key = &term.topology_key;
    let fix = match context.wording(run).key_hint(key) {
        Some(hint) => hint,
        // Portable manifests prefer zones that small clusters lack, and their authors know it.
        None if term.weight.is_some() => return None,
        None => "Use a key that the nodes have, such as kubernetes.io/hostname.".into(),
    };
    let field = term.path().field("topologyKey");
    let draft = draft(context, term_key(term), field, &format!("no node has the label {key}"), fix);
    let corrections = || context.wording(run).corrections_of_topology_key(&term.path(), key).unwrap_or_default();
    Some(Draft { missing_label: Some(key.clone()), ..draft.proposing(context, corrections) })
}

fn draft(context: &Context, key: String, field: FieldPath, cause: &str, fix: String) -> Draft {
    let draft = context.draft(key, context.path(field), &format!("has a rule with no effect: {cause}"), fix);
    draft.resting_on([&kinds::node::KIND, &kinds::pod::KIND, &kinds::namespace::KIND])
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn any_pod_that_it_selects_is_enough() {
        let scene = Scene::new().with_pod("{name: other, labels: {app: frontend}}", "worker-1", "{}");
        assert_eq!(scene.check(&deployment(1, super::RULE.example)).outline(), "fits:");
    }

    #[test]
    fn a_preference_against_absent_pods_matters_only_with_replicas_to_keep_apart() {
        let spec = "{affinity: {podAntiAffinity: {PREFERRED: [{weight: 5, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: other}}}}]}}}";
        let outlines = [1, 2].map(|replicas| Scene::new().check(&deployment(replicas, spec)).outline());
        assert_eq!(outlines, ["fits:", "fits: selector-matches-nothing=warn"]);
    }

    #[test]
    fn a_missing_key_matters_if_required_or_misspelt() {
        let term = |key: &str| format!("{{topologyKey: {key}, labelSelector: {{matchLabels: {{app: web}}}}}}");
        let outline = |rules: String| {
            Scene::new().check(&deployment(1, &format!("{{affinity: {{podAntiAffinity: {{{rules}}}}}}}"))).outline()
        };
        let preferred = |key: &str| format!("PREFERRED: [{{weight: 1, podAffinityTerm: {}}}]", term(key));
        assert_eq!(outline(format!("REQUIRED: [{}]", term("rack"))), "fits: selector-matches-nothing=warn");
        assert_eq!(outline(preferred("kubernetes.io/hostnme")), "fits: selector-matches-nothing=warn");
        assert_eq!(outline(preferred("rack")), "fits:");
    }

    #[test]
    fn an_old_mistake_does_not_excuse_the_same_selector_in_another_rule() {
        let term = "topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: frontend}}";
        let spread = format!("topologySpreadConstraints: [{{{term}, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}}]");
        let old = deployment(1, &format!("{{{spread}}}"));
        let new = deployment(1, &format!("{{{spread}, affinity: {{podAntiAffinity: {{REQUIRED: [{{{term}}}]}}}}}}"));
        let scene = Scene::new().with_policy("{rules: {selector-matches-nothing: Deny}}");
        assert!(scene.update(&old, &with_new_image(&old)).is_allowed());
        assert!(!scene.update(&old, &new).is_allowed());
    }
}
