//! A policy's requirements, judged by what a pod can do rather than by how it is written.

use std::fmt::Display;

use super::schema::LabelKey;
use super::spec::{Field, RequiredSpread, RequirementName as Name, TaintPattern};
use super::subject::{OwnToleration, PolicySubject};
use super::{Policy, fixes};
use crate::cluster::kinds::priority_class::PriorityClass;
use crate::model::node_selector::{required_path, term_path};
use crate::model::taint::{EFFECTS, NO_EXECUTE};
use crate::model::text::list;
use crate::model::well_known::*;
use crate::model::{
    Conjunction, FieldPath, NodeTerm, Operator, Place, PodTemplate, PodTerm, Polarity, Proposal, Requirement, Selector,
    Spread, Str, Taint, Toleration,
};

/// The most violations that are listed for each requirement. An update that keeps more is treated as adding some.
const MAX_VIOLATIONS: usize = 20;
const DEFAULT_SPREAD_FROM: i32 = 2;

pub struct Violation {
    /// The path of the field at fault, under the pod spec.
    pub path: FieldPath,
    pub requirement: Name,
    /// The requirement and the value that breaks it, without a position so that an update which only moves it keeps it.
    pub key: String,
    pub fault: String,
    pub fix: String,
    /// The edits of which `fix` is the sentence, where only one way mends the violation.
    pub proposal: Option<Proposal>,
    /// The key, the class or the resource at fault.
    pub culprit: Str,
    /// There may be more violations that are not listed, so this one cannot be excused as old.
    pub is_overflow: bool,
    /// The violation depends on the number of replicas, so a single pod of the workload would not have it.
    pub takes_replicas: bool,
}

impl Violation {
    fn due_to(self, culprit: &str) -> Self {
        Self { culprit: culprit.into(), ..self }
    }

    fn mended_by(self, proposal: Proposal) -> Self {
        Self { fix: fixes::in_words(&proposal), proposal: Some(proposal), ..self }
    }

    /// Whether a default could mend the violation.
    pub fn is_a_lack(&self) -> bool {
        matches!(self.requirement, Name::Nodes | Name::Spread)
    }
}

pub fn violation(
    requirement: Name,
    value: impl Display,
    path: impl Into<FieldPath>,
    fault: String,
    fix: impl Into<String>,
) -> Violation {
    let key = format!("{} {value}", requirement.into_str());
    let (path, fix, culprit) = (path.into(), fix.into(), Str::default());
    Violation { requirement, key, path, fault, fix, proposal: None, culprit, is_overflow: false, takes_replicas: false }
}

fn keep(found: &mut Vec<Violation>, violations: impl Iterator<Item = Violation>) {
    let numbered = violations.take(MAX_VIOLATIONS + 1).enumerate();
    found.extend(numbered.map(|(index, violation)| Violation { is_overflow: index == MAX_VIOLATIONS, ..violation }));
}

fn lists(keys: &[LabelKey], key: &str) -> bool {
    keys.iter().any(|listed| listed.0 == key)
}

fn choices<T: Display>(allowed: impl ExactSizeIterator<Item = T>) -> String {
    if allowed.len() == 0 {
        "Remove it: the policy allows none.".into()
    } else {
        format!("The policy allows {}.", list(allowed))
    }
}

impl TaintPattern {
    fn effects(&self) -> impl Iterator<Item = &'static str> {
        let only = self.effect.map(|effect| EFFECTS[effect as usize]);
        EFFECTS.into_iter().filter(move |effect| only.is_none_or(|only| only == *effect))
    }

    fn is_tolerated_by(&self, toleration: &Toleration) -> bool {
        self.effects().any(|effect| toleration.reaches(&self.key.0, effect))
            && self.value.as_ref().is_none_or(|value| toleration.accepts_value(&value.0))
    }
}

impl RequiredSpread {
    fn least_replicas(&self) -> i32 {
        self.from_replicas.unwrap_or(DEFAULT_SPREAD_FROM)
    }

    pub fn holds_for(&self, replicas: u64) -> bool {
        replicas as i64 >= self.least_replicas().into()
    }
}

impl<'a> PolicySubject<'a> {
    /// The pod's violations of all the policies that select it.
    pub fn violations(&self) -> Vec<(&'a Policy, Violation)> {
        let tolerations = self.tolerations();
        let mut found = Vec::new();
        for &policy in self.policies.iter().filter(|policy| policy.has_requirements) {
            found.extend(policy.violations(self, &tolerations).into_iter().map(|violation| (policy, violation)));
        }
        found
    }
}

impl Policy {
    fn violations(&self, subject: &PolicySubject, tolerations: &[OwnToleration]) -> Vec<Violation> {
        let mut found = Vec::new();
        self.check_nodes(subject, &mut found);
        self.check_tolerations(subject, tolerations, &mut found);
        for field in self.require.forbidden_fields.iter().flatten() {
            check_field(*field, subject, &mut found);
        }
        self.check_keys(subject, &mut found);
        self.check_classes(subject, &mut found);
        self.check_spread(subject, &mut found);
        found
    }

    /// Whether adding this toleration is advice that the policy would let a workload take.
    pub fn permits_toleration(&self, toleration: &Toleration) -> bool {
        self.allowed_tolerations.as_ref().is_none_or(|allowed| allowed.iter().any(|wide| wide.covers(toleration)))
            && !self.require.forbidden_taints.iter().flatten().any(|pattern| pattern.is_tolerated_by(toleration))
    }

    /// Whether selecting nodes by this label is advice that the policy would let a workload take.
    pub fn permits_label(&self, key: &str, value: Option<&str>) -> bool {
        let accepts_value = |required: &Requirement| value.is_none_or(|value| required.accepts(Some(&value.into())));
        self.require.allowed_node_label_keys.as_ref().is_none_or(|keys| lists(keys, key))
            && self.nodes.0.iter().filter(|required| required.key == key).all(accepts_value)
    }

    fn check_nodes(&self, subject: &PolicySubject, found: &mut Vec<Violation>) {
        if self.nodes.0.is_empty() {
            return;
        }
        let rules = &subject.pod.nodes;
        let nodes = &subject.cluster.nodes;
        let selector = Conjunction::of(&rules.selector.0);
        let pinned_to = subject.pinned_node();
        for required in &self.nodes.0 {
            let broken_at = |path: FieldPath| {
                let fault = format!("it must keep to nodes with {required}");
                violation(Name::Nodes, required, path, fault, "").mended_by(fixes::for_nodes(required, subject))
            };
            let lets_out = |term: &NodeTerm| {
                let labels = selector.and(&term.expressions);
                !term.is_void() && labels.contradiction().is_none() && !labels.implies(required)
            };
            if selector.implies(required) || pinned_to.is_some_and(|node| required.matches(&node.labels)) {
                continue;
            }
            if rules.required.is_none() {
                found.push(broken_at("nodeSelector".into()));
            } else if let Some(term) = rules.terms().iter().position(lets_out) {
                found.push(broken_at(term_path(term)));
            }
        }
        if let Some(node) = subject.named_node().and_then(|name| nodes.find(name))
            && !self.nodes.matches(&node.labels)
        {
            let fault = format!("it names the node {}, which is not among those with {}", node.name, self.nodes);
            let value = format!("nodeName {}", node.name);
            found.push(violation(Name::Nodes, value, "nodeName", fault, "Remove nodeName."));
        }
    }

    fn check_tolerations(&self, subject: &PolicySubject, tolerations: &[OwnToleration], found: &mut Vec<Violation>) {
        if let Some(allowed) = &self.allowed_tolerations {
            let wider = tolerations.iter().filter(|own| !allowed.iter().any(|wide| wide.covers(&own.toleration)));
            let violations = wider.map(|own| {
                let fault = format!("it may not have the toleration {}", own.describe());
                let fix = own.advice().map_or_else(|| choices(allowed.iter()), Into::into);
                violation(Name::AllowedTolerations, &own.toleration, own.path(), fault, fix).due_to(&own.toleration.key)
            });
            keep(found, violations);
        }
        for pattern in self.require.forbidden_taints.iter().flatten() {
            let key = &pattern.key.0;
            let violations = tolerations.iter().filter(|own| pattern.is_tolerated_by(&own.toleration)).map(|own| {
                let fault = format!("its toleration {} tolerates the forbidden taint {key}", own.describe());
                let fix = own.advice().unwrap_or("Remove it, or narrow it to the taints that the pod needs.");
                violation(Name::ForbiddenTaints, format!("{key} {}", own.toleration), own.path(), fault, fix)
                    .due_to(&own.toleration.key)
            });
            keep(found, violations);
            // The kubelet ignores NoSchedule, so a named node needs no toleration.
            let has_taint = |taints: &[Taint]| {
                taints.iter().any(|taint| taint.key == key && pattern.is_tolerated_by(&taint.toleration()))
            };
            let may_have_taint = |name| subject.cluster.nodes.find(name).is_none_or(|node| has_taint(&node.taints));
            if subject.named_node().is_some_and(may_have_taint) && pattern.effects().any(|effect| effect != NO_EXECUTE)
            {
                let fault = format!("naming its node gets it past the forbidden taint {key}");
                let fix = "Remove nodeName, and let the scheduler choose.";
                found.push(violation(Name::ForbiddenTaints, format!("{key} nodeName"), "nodeName", fault, fix));
            }
        }
    }

    fn check_keys(&self, subject: &PolicySubject, found: &mut Vec<Violation>) {
        let pod = subject.pod;
        let fix = |keys: &[LabelKey]| choices(keys.iter().map(|key| &key.0));
        if let Some(keys) = &self.require.allowed_node_label_keys {
            let labels = subject.own_labels().filter(|(_, requirement)| !lists(keys, &requirement.key));
            let mut own: Vec<_> =
                labels.take(MAX_VIOLATIONS + 1).map(|(place, requirement)| (place.path(), requirement)).collect();
            if !lists(keys, HOSTNAME) {
                own.extend(subject.own_fields().map(|(field, _)| ("affinity.nodeAffinity".into(), field)));
            }
            let violations = own.into_iter().map(|(path, Requirement { key, .. })| {
                let fault = format!("it may not select nodes by {key}");
                violation(Name::AllowedNodeLabelKeys, key, path, fault, fix(keys)).due_to(key)
            });
            keep(found, violations);
        }
        if let Some(keys) = &self.require.allowed_topology_keys {
            let forbidden = |path: FieldPath, key: &str| {
                let fault = format!("it may not use the topology key {key}");
                violation(Name::AllowedTopologyKeys, key, path.field("topologyKey"), fault, fix(keys)).due_to(key)
            };
            let terms = pod.footprint.terms.iter().filter(|term| !lists(keys, &term.topology_key));
            let terms = terms.filter(|term| !subject.is_default_term(term));
            let spread = pod.spread.iter().filter(|spread| !lists(keys, &spread.topology_key));
            let spread = spread.filter(|spread| !subject.is_default_spread(spread));
            let in_terms = terms.map(|term| forbidden(term.path(), &term.topology_key));
            keep(found, in_terms.chain(spread.map(|spread| forbidden(spread.path(), &spread.topology_key))));
        }
    }

    fn check_classes(&self, subject: &PolicySubject, found: &mut Vec<Violation>) {
        let mut check = |requirement: Name, kind: &str, field: &str, name: &str, allowed: &Option<Vec<String>>| {
            if let Some(allowed) = allowed
                && !name.is_empty()
                && !allowed.iter().any(|class| class == name)
            {
                let fault = format!("it may not use the {kind} {name}");
                found.push(
                    violation(requirement, name, FieldPath::of(field), fault, choices(allowed.iter())).due_to(name),
                );
            }
        };
        let PodTemplate { priority_class, runtime_class, .. } = subject.workload.template;
        // Admission writes the default class into a pod that named none.
        if !subject.cluster.objects.get::<PriorityClass>(priority_class).is_some_and(|class| class.is_default) {
            let allowed = &self.require.allowed_priority_classes;
            check(Name::AllowedPriorityClasses, "PriorityClass", "priorityClassName", priority_class, allowed);
        }
        let allowed = &self.require.allowed_runtime_classes;
        check(Name::AllowedRuntimeClasses, "RuntimeClass", "runtimeClassName", runtime_class, allowed);
    }

    fn check_spread(&self, subject: &PolicySubject, found: &mut Vec<Violation>) {
        let pod = subject.pod;
        // A selector that only the pod itself can match spreads nothing.
        let finds_siblings = |selector: &Option<Selector>| !selector.as_ref().is_some_and(Selector::names_one_pod);
        for required in self.require.spread.iter().flatten() {
            let key = &required.topology_key.0;
            let from = required.least_replicas();
            let by_constraint = |spread: &Spread| {
                spread.topology_key == key && spread.counts(&pod.footprint.labels) && finds_siblings(&spread.selector)
            };
            let by_term = |term: &PodTerm| {
                term.topology_key == key && subject.is_self_repelling(term) && finds_siblings(&term.selector)
            };
            // Pods that name their node skip the scheduler, and with it any rule that spreads them.
            let is_spread = subject.named_node().is_none()
                && (pod.spread.iter().any(by_constraint) || pod.footprint.terms.iter().any(by_term));
            // A DaemonSet spreads by nature.
            if !subject.workload.is_daemon() && required.holds_for(subject.workload.spec.replicas) && !is_spread {
                let fix = "Give its pods a label, so that a spread constraint can select them.";
                let fault = format!("from {from} replicas, it must spread them over {key}");
                let broken = violation(Name::Spread, format!("{key} {from}"), "topologySpreadConstraints", fault, fix);
                let broken = Violation { takes_replicas: from > 1, ..broken };
                found.push(match fixes::for_spread(key, subject) {
                    Some(proposal) => broken.mended_by(proposal),
                    None => broken,
                });
            }
        }
    }
}

fn check_field(field: Field, subject: &PolicySubject, found: &mut Vec<Violation>) {
    let pod = subject.pod;
    let own_labels = || subject.own_labels().map(|(place, _)| place);
    let own_term = |is_meant: &dyn Fn(&PodTerm) -> bool| {
        pod.footprint.terms.iter().find(|term| is_meant(term) && !subject.is_default_term(term)).map(PodTerm::path)
    };
    let (what, path) = match field {
        Field::NodeName => {
            let mut fields = subject.own_fields();
            let is_pinned = fields.any(|(field, is_preference)| field.operator == Operator::In && !is_preference);
            let path =
                if subject.named_node().is_some() { Some("nodeName".into()) } else { is_pinned.then(required_path) };
            ("name its node, by nodeName or matchFields", path)
        }
        Field::NodeSelector => {
            ("set a nodeSelector", own_labels().find(|place| *place == Place::Selector).map(Place::path))
        }
        Field::NodeAffinity => {
            let is_used = subject.own_fields().next().is_some() || own_labels().any(|place| place != Place::Selector);
            ("set a nodeAffinity", is_used.then(|| "affinity.nodeAffinity".into()))
        }
        Field::PodAffinity => ("set a podAffinity", own_term(&|term| term.polarity == Polarity::Attract)),
        Field::PodAntiAffinity => ("set a podAntiAffinity", own_term(&|term| term.polarity == Polarity::Repel)),
        Field::CrossNamespaceAffinity => {
            ("have an affinity to pods of other namespaces", own_term(&|term| term.leaves(&pod.footprint.namespace)))
        }
    };
    if let Some(path) = path {
        let fault = format!("it may not {what}");
        found.push(violation(Name::ForbiddenFields, format!("{field:?}"), path, fault, "Remove it."));
    }
}
