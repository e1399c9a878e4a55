//! What a policy names and the cluster does not have, with the nearest match.

use std::slice;

use super::vocabulary::Vocabulary;
use crate::cluster::kinds::namespace::{self, Namespace};
use crate::cluster::kinds::priority_class::{self, PriorityClass};
use crate::cluster::kinds::runtime_class::{self, RuntimeClass};
use crate::model::text::nearest;
use crate::model::well_known::NAMESPACE_NAME;
use crate::model::workload::BUILT_IN;
use crate::model::{Operator, Requirement, Str, taint};
use crate::policy::Policy;
use crate::view::View;

/// Each search for a near match may go through the name of every node.
const MAX_SEARCHES: usize = 32;

/// Each typo is the rest of a sentence that starts with the policy's name.
pub fn find(view: &View, policy: &Policy) -> Vec<String> {
    let mut typos = Typos { view, policy, found: Vec::new(), searches: 0 };
    if view.cluster.objects.has_any::<Namespace>() && !view.gaps.lacks(&namespace::KIND) {
        typos.in_namespaces();
    }
    if view.gaps.has_nodes_and_pods() && !view.cluster.nodes.all.is_clear() {
        typos.in_pod_selector();
        typos.in_node_labels();
        typos.in_taints();
    }
    typos.in_classes();
    typos.in_kinds();
    typos.found
}

struct Typos<'a> {
    view: &'a View<'a>,
    policy: &'a Policy,
    found: Vec<String>,
    searches: usize,
}

/// Something that a policy names: a key, and perhaps values for it.
#[derive(Clone, Copy)]
struct Mention<'a> {
    field: &'a str,
    /// `label` or `taint`.
    noun: &'a str,
    key: &'a str,
    values: &'a [Str],
    /// An exclusion often matches nothing, so only one that looks misspelt is reported.
    is_exclusion: bool,
}

impl<'a> Mention<'a> {
    fn of_label(field: &'a str, requirement: &'a Requirement) -> Self {
        let has_values = matches!(requirement.operator, Operator::In | Operator::NotIn);
        let values = if has_values { requirement.values.as_slice() } else { &[] };
        Self { values, is_exclusion: requirement.is_exclusion(), ..Self::of_key(field, &requirement.key) }
    }

    fn of_key(field: &'a str, key: &'a str) -> Self {
        Self { field, noun: "label", key, values: &[], is_exclusion: false }
    }
}

impl Typos<'_> {
    fn report(&mut self, what: &str, field: &str, lack: &str, guess: Option<String>) {
        let guess = guess.map(|guess| format!(" Did you mean {guess}?")).unwrap_or_default();
        self.found.push(format!("names {what} ({field}), {lack}.{guess}"));
    }

    fn may_search(&mut self, known: &Vocabulary) -> bool {
        self.searches += 1;
        self.searches <= MAX_SEARCHES && !(self.view.settings.redacts_nodes && known.holder == "node")
    }

    fn check(&mut self, known: &Vocabulary, mention: Mention) {
        let Mention { field, noun, key, values, is_exclusion } = mention;
        let lack = format!("which no {} has", known.holder);
        if !known.has_key(key) {
            let guess = self.may_search(known).then(|| known.nearest_key(key)).flatten();
            if guess.is_some() || !is_exclusion {
                self.report(&format!("the {noun} {key}"), field, &lack, guess.map(Into::into));
            }
            return;
        }
        for value in values.iter().filter(|value| !known.has_value(key, value)) {
            let is_listed = |other: &str| values.iter().any(|listed| listed == other);
            let guess = self.may_search(known).then(|| known.nearest_value(key, value, is_listed)).flatten();
            if guess.is_some() || !is_exclusion {
                let guess = guess.map(|guess| format!("{key}={guess}"));
                self.report(&format!("the {noun} {key}={value}"), field, &lack, guess);
            }
        }
    }

    fn check_name<'n>(&mut self, noun: &str, field: &str, name: &str, known: impl Iterator<Item = &'n Str>) {
        self.searches += 1;
        let known = known.map(Str::as_str);
        let guess = (self.searches <= MAX_SEARCHES).then(|| nearest(name, known)).flatten();
        self.report(&format!("the {noun} {name}"), field, "which does not exist", guess.map(Into::into));
    }

    fn in_namespaces(&mut self) {
        let Self { view, policy, .. } = *self;
        let field = "spec.match.namespaceSelector";
        let known = Vocabulary::of_namespaces(view.cluster);
        for requirement in &policy.namespace_selector.0 {
            self.check(&known, Mention::of_label(field, requirement));
        }
        let namespaces = || view.cluster.objects.all::<Namespace>();
        if self.found.is_empty() && !namespaces().any(|(_, one)| policy.namespace_selector.matches(&one.labels)) {
            self.found.push(format!("selects no namespace: none has {} ({field}).", policy.namespace_selector));
        }
        for exception in &policy.exceptions {
            let field = format!("spec.exceptions[{}].namespaces", exception.index);
            for name in exception.namespaces.iter().filter(|name| !known.has_value(NAMESPACE_NAME, name)) {
                self.check_name("namespace", &field, name, namespaces().map(|(name, _)| name));
            }
        }
    }

    fn in_pod_selector(&mut self) {
        let Self { view, policy, .. } = *self;
        if policy.pod_selector.0.is_empty() {
            return;
        }
        let known = Vocabulary::of_pods(view.cluster, &policy.namespace_selector);
        if known.is_empty() {
            return;
        }
        for requirement in &policy.pod_selector.0 {
            self.check(&known, Mention::of_label("spec.match.podSelector", requirement));
        }
    }

    fn in_node_labels(&mut self) {
        let Self { view, policy, .. } = *self;
        let Policy { defaults, require, .. } = policy;
        let mut mentions = Vec::new();
        mentions.extend(defaults.nodes.label_requirements().map(|(_, one)| Mention::of_label("spec.defaults", one)));
        for (field, keys) in [
            ("spec.defaults.antiAffinity", &defaults.anti_affinity),
            ("spec.defaults.topologySpread", &defaults.spread),
        ] {
            mentions.extend(keys.iter().map(|(key, _)| Mention::of_key(field, key)));
        }
        mentions.extend(policy.nodes.0.iter().map(|one| Mention::of_label("spec.require.nodes", one)));
        for (field, keys) in [
            ("spec.require.allowedNodeLabelKeys", &require.allowed_node_label_keys),
            ("spec.require.allowedTopologyKeys", &require.allowed_topology_keys),
        ] {
            mentions.extend(keys.iter().flatten().map(|key| Mention::of_key(field, &key.0)));
        }
        let spread = require.spread.iter().flatten();
        mentions.extend(spread.map(|one| Mention::of_key("spec.require.spread", &one.topology_key.0)));

        let known = Vocabulary::of_node_labels(view.cluster);
        let may_have_any_value = |key: &str| {
            view.cluster.node_groups().any(|(_, shape)| {
                let is_fixed = shape.labels.iter().any(|label| label.key == key && label.operator == Operator::In);
                let is_open = shape.leaves_open(key) && !shape.may_have_any_label();
                !is_fixed && (is_open || shape.may_have(key) && known.has_key(key))
            })
        };
        for mention in mentions.into_iter().filter(|mention| !may_have_any_value(mention.key)) {
            self.check(&known, mention);
        }
    }

    fn in_taints(&mut self) {
        let Self { view, policy, .. } = *self;
        let known = Vocabulary::of_taints(view.cluster);
        let allowed = policy.allowed_tolerations.as_deref().unwrap_or_default();
        for (field, tolerations) in
            [("spec.defaults.tolerations", &*policy.defaults.tolerations), ("spec.require.allowedTolerations", allowed)]
        {
            for one in tolerations.iter().filter(|one| !one.key.is_empty()) {
                let values =
                    if one.operator == taint::TolerationOperator::Equal { slice::from_ref(&one.value) } else { &[] };
                self.check(&known, Mention { noun: "taint", values, ..Mention::of_key(field, &one.key) });
            }
        }
        for pattern in policy.require.forbidden_taints.iter().flatten() {
            let values = Vec::from_iter(pattern.value.iter().map(|value| Str::new(&value.0)));
            let mention = Mention::of_key("spec.require.forbiddenTaints", &pattern.key.0);
            self.check(&known, Mention { noun: "taint", values: &values, ..mention });
        }
    }

    fn in_classes(&mut self) {
        let Self { view, policy, .. } = *self;
        let objects = &view.cluster.objects;
        let priorities: Vec<&Str> = objects.all::<PriorityClass>().map(|(name, _)| name).collect();
        let runtimes: Vec<&Str> = objects.all::<RuntimeClass>().map(|(name, _)| name).collect();
        // Every cluster has priority classes, so a view without any class is a file that leaves them out.
        if priorities.is_empty() && runtimes.is_empty() {
            return;
        }
        let require = &policy.require;
        for (kind, field, names, known) in [
            (&priority_class::KIND, "allowedPriorityClasses", &require.allowed_priority_classes, priorities),
            (&runtime_class::KIND, "allowedRuntimeClasses", &require.allowed_runtime_classes, runtimes),
        ] {
            let is_missing = |name: &&String| !view.gaps.lacks(kind) && known.iter().all(|known| known != name);
            for name in names.iter().flatten().filter(is_missing) {
                self.check_name(kind.name, &format!("spec.require.{field}"), name, known.iter().copied());
            }
        }
    }

    /// An operator's object of any kind may own pods, so only a kind that looks misspelt is reported.
    fn in_kinds(&mut self) {
        let Self { view, policy, .. } = *self;
        let custom = view.settings.custom_kinds.iter().map(|custom| custom.kind.as_str());
        let known: Vec<&str> = BUILT_IN.iter().map(|known| known.name).chain(custom).collect();
        for exception in &policy.exceptions {
            let unknown = exception.kinds().iter().filter(|kind| !known.contains(&kind.as_str()));
            for kind in unknown.take(MAX_SEARCHES) {
                if let Some(guess) = nearest(kind, known.iter().copied()) {
                    let field = format!("spec.exceptions[{}].kinds", exception.index);
                    self.report(&format!("the kind {kind}"), &field, "which is no workload", Some(guess.into()));
                }
            }
        }
    }
}
