//! How pod affinity refuses a node, in the scheduler's words and in ours. A number is a position among the pod's terms.

use std::borrow::Cow;

use crate::cluster::NodeSet;
use crate::cluster::pod_index::Group;
use crate::model::snippet::ADD_LABEL_SELECTOR;
use crate::model::text::{count, list};
use crate::model::well_known::PREFERRED;
use crate::model::{Polarity, Proposal, Step, Str};
use crate::scheduler::World;
use crate::scheduler::reason::Reason;
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::wording::{Explanation, Wording};

const MAX_TERMS_SOFTENED: usize = 2;
const AFFINITY_TEXT: &str = "node(s) didn't match pod affinity rules";
const OLD_PODS_REPEL: &str = "its anti-affinity keeps a new pod away from the old ones, which leaves it no node";

#[derive(Debug)]
pub struct MissingAffinityKey(pub usize);

impl Reason for MissingAffinityKey {
    fn scheduler_text(&self) -> Cow<'static, str> {
        AFFINITY_TEXT.into()
    }

    fn explain_limit(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let term = &wording.task.pod.footprint.terms[self.0];
        Ok(wording.missing_topology_key(&term.path(), &term.topology_key))
    }

    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        let term = &wording.task.pod.footprint.terms[self.0];
        let mut proposals = wording.corrections_of_topology_key(&term.path(), &term.topology_key)?;
        proposals.push(term.as_preference(wording.workload.pod_spec()));
        Ok(proposals)
    }

    fn cure_elsewhere(&self, _: &Wording, _: &NodeSet) -> String {
        "Or give the nodes that label.".into()
    }
}

#[derive(Debug)]
pub struct NoSelector(pub usize);

impl Reason for NoSelector {
    fn scheduler_text(&self) -> Cow<'static, str> {
        AFFINITY_TEXT.into()
    }

    fn holds_on_any_node(&self) -> bool {
        true
    }

    fn explain_limit(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let path = wording.task.pod.footprint.terms[self.0].path();
        Ok(wording.explanation(path, "a pod affinity term without a labelSelector matches no pod", ADD_LABEL_SELECTOR))
    }
}

#[derive(Debug)]
pub struct UnmetAffinity;

impl Reason for UnmetAffinity {
    fn scheduler_text(&self) -> Cow<'static, str> {
        AFFINITY_TEXT.into()
    }

    fn explain_wait(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let pod = &wording.task.pod.footprint;
        let wanted = list(pod.required_terms(Polarity::Attract).flat_map(|term| &term.selector));
        if awaits_another_workload(wording)? {
            let cause = format!("it must run beside a pod with {wanted}, and none is running");
            let fix = if wording.task.cluster.preview.out_of_service.is_clear() {
                "Apply that workload, or correct the selector."
            } else {
                "Give that workload a node, or make the rule a preference."
            };
            return Ok(wording.explanation("affinity.podAffinity", cause, fix));
        }
        let cause = format!("there is no room beside a pod with {wanted}");
        Ok(wording.explanation("affinity.podAffinity", cause, "Make room there, or make the rule a preference."))
    }

    /// A workload that is yet to be applied is no reason to soften the rule.
    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        if awaits_another_workload(wording)? {
            return Ok(Vec::new());
        }
        let terms = wording.task.pod.footprint.required_terms(Polarity::Attract);
        Ok(terms.take(MAX_TERMS_SOFTENED).map(|term| term.as_preference(wording.workload.pod_spec())).collect())
    }
}

fn awaits_another_workload(wording: &Wording) -> WithinSteps<bool> {
    let (pod, neighbours) = (&wording.task.pod.footprint, wording.task.neighbours());
    for term in pod.required_terms(Polarity::Attract) {
        let is_running = neighbours.selected_by(term)?.iter().any(|group| group.nodes().next().is_some());
        if !is_running && !neighbours.selects(term, pod) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[derive(Debug)]
pub struct OwnAntiAffinity(pub usize);

impl Reason for OwnAntiAffinity {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) didn't match pod anti-affinity rules".into()
    }

    fn explain_limit(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let term = &wording.task.pod.footprint.terms[self.0];
        let key = &term.topology_key;
        let domains = count(wording.task.cluster.nodes.topology(key).domains_meeting(nodes), "such value");
        let cause = format!("its anti-affinity allows one replica for each {key}, and its usable nodes have {domains}");
        // A custom resource may set the rule by a field of its own.
        let is_written_out = !matches!(wording.workload.spec_path(term.path()).steps(), [] | [.., Step::Field(_)]);
        let softer = if is_written_out { PREFERRED } else { "a preference" };
        let fix = format!("Lower the {}, or make the rule {softer}.", wording.count_field);
        Ok(wording.explanation(term.path(), cause, fix))
    }

    fn explain_wait(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let term = &wording.task.pod.footprint.terms[self.0];
        let selected = wording.task.neighbours().selected_by(term)?;
        let other = pod_in_the_way(wording, &selected, &term.topology_key, nodes);
        let cause = format!("its anti-affinity keeps it away from {other}");
        Ok(wording.explanation(term.path(), cause, wording.wait_or(nodes, Some("make the rule a preference"))?))
    }

    fn explain_old_pods(&self, _: &Wording) -> Option<String> {
        Some(OLD_PODS_REPEL.into())
    }

    fn is_due_to_other_pods(&self) -> bool {
        true
    }

    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        let term = &wording.task.pod.footprint.terms[self.0];
        Ok(vec![term.as_preference(wording.workload.pod_spec())])
    }
}

/// Another pod's anti-affinity over this topology key.
#[derive(Debug)]
pub struct ExistingAntiAffinity(pub Str);

impl Reason for ExistingAntiAffinity {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) didn't satisfy existing pods anti-affinity rules".into()
    }

    fn explain_wait(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let key = &self.0;
        let pod = &wording.task.pod.footprint;
        let neighbours = wording.task.neighbours();
        let mut repelling = neighbours.with_terms_towards(pod)?;
        repelling.retain(|group| {
            let mut terms = group.footprint.required_terms(Polarity::Repel);
            terms.any(|term| term.topology_key == *key && neighbours.is_selected_by(pod, term))
        });
        let cause = format!("the anti-affinity of {} repels it", pod_in_the_way(wording, &repelling, key, nodes));
        Ok(wording.explanation("", cause, wording.wait_or(nodes, Some("let it use other nodes"))?))
    }

    fn explain_old_pods(&self, _: &Wording) -> Option<String> {
        Some(OLD_PODS_REPEL.into())
    }

    fn is_due_to_other_pods(&self) -> bool {
        true
    }

    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        // The other pod may be an earlier replica.
        let mut terms = wording.task.pod.footprint.required_terms(Polarity::Repel);
        let own = terms.find(|term| term.topology_key == self.0);
        Ok(Vec::from_iter(own.map(|term| term.as_preference(wording.workload.pod_spec()))))
    }
}

/// Names a pod of these groups that shares a domain of `key` with one of `closed`.
fn pod_in_the_way(wording: &Wording, groups: &[&Group], key: &str, closed: &NodeSet) -> String {
    let topology = wording.task.cluster.nodes.topology(key);
    let mut pods = Vec::new();
    for group in groups {
        let namespace = &group.footprint.namespace;
        let is_foreign = *namespace != wording.task.pod.footprint.namespace;
        for pod in &group.members {
            let domain = pod.node().and_then(|node| topology.domain_of(node));
            if domain.is_some_and(|domain| topology.domains[domain].meets(closed)) {
                pods.push((is_foreign, namespace, &pod.name));
            }
        }
    }
    let Some((is_foreign, namespace, name)) = pods.into_iter().min() else { return "its own replicas".into() };
    let shown = if is_foreign { wording.visible_name(namespace, name) } else { Some(name.to_string()) };
    shown.map_or("a pod in another namespace".into(), |name| format!("the pod {name}"))
}
