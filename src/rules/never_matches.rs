use super::context::Context;
use super::{Draft, MAX_DRAFTS, Rule};
use crate::model::node_selector::{preference_path, term_path};
use crate::model::snippet::ADD_LABEL_SELECTOR;
use crate::model::text::{list, quoted};
use crate::model::{
    Action, Category, Conjunction, Departure, Edit, FieldPath, Kind, NodeRules, NodeTerm, Operator, Place, Polarity,
    Proposal, Requirement, Verdict, names,
};
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "never-matches",
    default: Action::Deny,
    category: Category::Contradiction,
    summary: "A rule that the API server accepts and no cluster could satisfy.",
    explanation: "That is node affinity whose terms are all empty or contradictory, a `nodeSelector` that \
        contradicts it, a `Gt` or `Lt` that is not an integer, a required pod affinity without a selector, or a \
        hard spread over a key that no label can have. Such a `Gt` or `Lt` is denied in a preference too: scoring \
        then fails, and the pod stays Pending unless exactly one node is feasible. An impossible term beside a \
        possible one only warns, and so does any other impossible preference.",
    example: "affinity:\n  nodeAffinity:\n    requiredDuringSchedulingIgnoredDuringExecution:\n      nodeSelectorTerms:\n      \
        - matchExpressions: [{key: cuda, operator: Gt, values: [\"11.5\"]}]",
    corrected: "\
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
      - matchExpressions: [{key: cuda, operator: Gt, values: [\"11\"]}]",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let mut drafts = required_terms(context);
    drafts.extend(preferences(context));
    drafts.extend(rules_about_pods(context));
    Ok(drafts)
}

/// Why a rule can never hold.
struct Contradiction {
    cause: String,
    fix: &'static str,
}

impl Contradiction {
    fn new(cause: impl Into<String>, fix: &'static str) -> Self {
        Self { cause: cause.into(), fix }
    }

    fn draft(self, context: &Context, key: String, field: FieldPath, is_fatal: bool) -> Draft {
        let effect = if is_fatal { "can never be scheduled" } else { "has a rule with no effect" };
        let problem = format!("{effect}: {}", self.cause);
        context.draft(key, context.path(field), &problem, self.fix).only_warning_if(!is_fatal)
    }
}

/// `selector` is the conjunction of `selector_entries`, which all terms share.
fn contradiction(term: &NodeTerm, selector: &Conjunction, selector_entries: &[Requirement]) -> Option<Contradiction> {
    if term.is_empty() {
        return Some(Contradiction::new("an empty term matches no node", "Give it a requirement, or remove it."));
    }
    if let Some(index) = term.unparsable() {
        return Some(unparsable(&term.expressions[index]));
    }
    let labels = selector.and(&term.expressions);
    let names = Conjunction::of(&term.fields);
    let key = labels.contradiction().or(names.contradiction())?;
    let mut clashing = Vec::new();
    if let Ok(index) = selector_entries.binary_search_by(|entry| entry.key.cmp(key)) {
        clashing.push(format!("the nodeSelector's {}", selector_entries[index]));
    }
    clashing.extend(term.requirements().filter(|requirement| requirement.key == *key).map(ToString::to_string));
    let fix = "Requirements in one term, and the nodeSelector, must all hold. For alternatives, list the values in one In, or use separate terms.";
    Some(Contradiction::new(format!("no node can meet all of: {}", list(clashing)), fix))
}

fn unparsable(expression: &Requirement) -> Contradiction {
    let Requirement { operator, values, .. } = expression;
    let invalid = values.iter().find(|value| !names::is_label_value(value)).or(values.first());
    let invalid = invalid.map(|value| quoted(value)).unwrap_or_default();
    if matches!(operator, Operator::Gt | Operator::Lt) {
        let cause = format!("{operator:?} needs a whole number, not {invalid}");
        return Contradiction::new(cause, "Compare integers, or list the values with In.");
    }
    Contradiction::new(format!("{invalid} is not a label value"), "Correct the value.")
}

pub fn is_unsatisfiable(term: &NodeTerm) -> bool {
    contradiction(term, &Conjunction::default(), &[]).is_some()
}

/// Another scheduler has its own way with preferences and other pods.
fn is_scheduled_by_default(context: &Context) -> bool {
    context.workload().template.has_default_scheduler && !context.written().skips_scheduler()
}

fn required_terms(context: &Context) -> Vec<Draft> {
    let rules = &context.written().nodes;
    let terms = rules.terms();
    if terms.is_empty() {
        return Vec::new();
    }
    let entries = if context.next_pod.doubts.leave_nodes_open() { &[] } else { &rules.selector.0[..] };
    let selector = Conjunction::of(entries);
    let mut found = Vec::new();
    for (index, term) in terms.iter().enumerate() {
        found.extend(contradiction(term, &selector, entries).map(|contradiction| (index, contradiction)));
    }
    // A gate's owner may yet fill in a term.
    let is_fatal = found.len() == terms.len() && !context.workload().template.has_scheduling_gates;
    let mut drafts = Vec::new();
    for (index, contradiction) in found.into_iter().take(MAX_DRAFTS) {
        let field = match terms[index].unparsable() {
            Some(expression) => Place::Required(index, expression).path(),
            None => term_path(index),
        };
        let draft = contradiction.draft(context, format!("required {}", terms[index].key()), field, is_fatal);
        drafts.push(draft.proposing(context, || for_required_term(context, index)));
    }
    drafts
}

fn for_required_term(context: &Context, index: usize) -> Vec<Proposal> {
    let rules = &context.workload().template.placement.nodes;
    let Some(term) = rules.terms().get(index) else { return Vec::new() };
    if let Some(at) = term.unparsable() {
        return for_unparsable(rules, Place::Required(index, at), &term.expressions[at]);
    }
    let labels = Conjunction::of(rules.selector.0.iter().chain(&term.expressions));
    let Some(key) = labels.contradiction() else { return vec![Proposal::removing(term_path(index))] };
    let is_clashing = |(place, own): &(Place, &Requirement)| {
        own.key == *key && (*place == Place::Selector || matches!(place, Place::Required(term, _) if *term == index))
    };
    let clashing = Vec::from_iter(rules.label_requirements().filter(is_clashing).take(MAX_DRAFTS));
    let mut proposals = Vec::from_iter(clashing.iter().rev().map(|(place, _)| rules.without(*place, key)));
    // Two lists in one term are most often meant as alternatives.
    if let [(first @ Place::Required(..), one), (second, other)] = clashing.as_slice()
        && [one.operator, other.operator] == [Operator::In; 2]
    {
        let values = other.values.iter().map(|value| Edit::Append(first.path().field("values"), value.as_str().into()));
        let edits = Vec::from_iter(values.chain([Edit::Remove(second.path())]));
        proposals.push(Proposal::in_pod_spec(Departure::Guess, edits));
    }
    proposals
}

/// The whole numbers that are beyond a fraction are those beyond its floor, and likewise below its ceiling.
fn for_unparsable(rules: &NodeRules, place: Place, expression: &Requirement) -> Vec<Proposal> {
    let fraction = expression.values.first().and_then(|value| value.parse::<f64>().ok());
    let whole = match expression.operator {
        Operator::Gt => fraction.map(f64::floor),
        Operator::Lt => fraction.map(f64::ceil),
        _ => None,
    };
    let rounded = whole.map(|whole| Edit::set(place.path().field("values").index(0), (whole as i64).to_string()));
    let rounded = rounded.map(|edit| Proposal::in_pod_spec(Departure::Guess, [edit]));
    rounded.into_iter().chain([rules.without(place, &expression.key)]).collect()
}

fn preferences(context: &Context) -> Vec<Draft> {
    let runs_anyway = context.workload().kind == Kind::DaemonSet
        || context.dry_run.is_some_and(|run| matches!(run.outcome.verdict, Verdict::Fits | Verdict::Pending));
    let mut drafts = Vec::new();
    for (index, (_, term)) in context.written().nodes.preferred.iter().enumerate() {
        if drafts.len() == MAX_DRAFTS {
            break;
        }
        let Some(mut contradiction) = contradiction(term, &Conjunction::default(), &[]) else { continue };
        let key = format!("preferred {}", term.key());
        if let Some(expression) = term.unparsable() {
            contradiction.cause += ", and the scheduler fails on that wherever it has a choice of nodes";
            let is_fatal = is_scheduled_by_default(context) && !runs_anyway;
            let place = Place::Preferred(index, expression);
            let proposals = || for_unparsable(&context.written().nodes, place, &term.expressions[expression]);
            drafts.push(contradiction.draft(context, key, place.path(), is_fatal).proposing(context, proposals));
        } else {
            drafts.push(contradiction.draft(context, key, preference_path(index), false));
        }
    }
    drafts
}

fn rules_about_pods(context: &Context) -> Vec<Draft> {
    let pod = context.written();
    let is_enforced = is_scheduled_by_default(context);
    let mut drafts = Vec::new();
    let without_selector = pod.footprint.required_terms(Polarity::Attract).filter(|term| term.selector.is_none());
    for term in without_selector.take(MAX_DRAFTS) {
        let found =
            Contradiction::new("a pod affinity term without a labelSelector matches no pod", ADD_LABEL_SELECTOR);
        let draft = found.draft(context, format!("affinity {}", term.topology_key), term.path(), is_enforced);
        drafts.push(draft.proposing(context, || [term.removed()]));
    }
    for spread in pod.spread.iter().filter(|spread| !names::is_label_key(&spread.topology_key)).take(MAX_DRAFTS) {
        let key = &spread.topology_key;
        let found =
            Contradiction::new(format!("no node can have a label with the key {}", quoted(key)), "Correct the key.");
        let field = spread.path().field("topologyKey");
        let draft = found.draft(context, format!("spread {key}"), field, is_enforced && spread.is_hard);
        drafts.push(draft.proposing(context, || [Proposal::removing(spread.path())]));
    }
    drafts
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const DOCS: &str = "{key: team, operator: In, values: [docs]}";
    const OPS: &str = "{key: team, operator: In, values: [ops]}";

    #[test]
    fn only_dead_terms_deny_and_one_beside_a_live_term_warns() {
        let dead = format!("{{matchExpressions: [{DOCS}, {OPS}]}}");
        let outline = |terms: String| Scene::new().check(&deployment(1, &required_terms(&terms))).outline();
        assert_eq!(outline(format!("[{dead}]")), "unschedulable: never-matches=deny");
        assert_eq!(outline(format!("[{dead}, {{matchExpressions: [{DOCS}]}}]")), "fits: never-matches=warn");
    }

    #[test]
    fn the_selector_counts_in_each_term() {
        let mut workload = deployment(1, &required_terms(&format!("[{{matchExpressions: [{OPS}]}}]")));
        workload["spec"]["template"]["spec"]["nodeSelector"] = yaml("{team: docs}");
        let report = Scene::new().check(&workload);
        assert!(report.finding("never-matches").message.contains("the nodeSelector's team=docs, team=ops"));
    }

    #[test]
    fn a_broken_preference_runs_where_one_node_is_feasible() {
        let preference = "affinity: {nodeAffinity: {PREFERRED: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Gt, values: ['2.5']}]}}]}}";
        let outline = |more: &str| Scene::new().check(&deployment(1, &format!("{{{preference}, {more}}}"))).outline();
        assert_eq!(outline(""), "unschedulable: never-matches=deny");
        assert_eq!(outline("nodeSelector: {team: docs}"), "fits: never-matches=warn");
    }
}
