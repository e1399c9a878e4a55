//! Why no node has the labels that are asked for, and what was probably meant.

use super::Wording;
use crate::cluster::karpenter;
use crate::cluster::kinds::node_pool::NodePool;
use crate::model::labels::nearest_key;
use crate::model::misspelling::{departure, meant};
use crate::model::text::{count, list, nearest};
use crate::model::well_known::{NODE_NAME_FIELD, is_set_by_machine};
use crate::model::{Departure, NodeTerm, Operator, Requirement, Str};

/// Enough to find a typo, without comparing every value of a long list with every hostname.
const MAX_VALUES_TRIED: usize = 4;
const MAX_EXPRESSIONS_TRIED: usize = 64;

/// A zone or a machine type that is gone looks much like those that are left, and is no typo.
fn meant_value<'a>(key: &str, value: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    meant(value, known).filter(|meant| !is_set_by_machine(key) || departure(value, meant) == Departure::Correction)
}

impl<'a> Wording<'a> {
    pub fn may_suggest(&self, key: &str, value: Option<&str>) -> bool {
        !self.redacts_nodes && self.policies.iter().all(|policy| policy.permits_label(key, value))
    }

    /// A key that nodes have, for one that they do not.
    pub fn nearest_key(&self, key: &str) -> Option<&'a str> {
        self.nearest_of(self.task.cluster.nodes.label_keys(), key)
    }

    /// A key that a declared group can give, for one that none can.
    pub fn nearest_key_of_groups(&self, key: &str) -> Option<&'a str> {
        let shapes = || self.task.cluster.node_groups().map(|(_, shape)| shape);
        if shapes().any(|shape| shape.labels.iter().any(|known| known.key == key) || shape.leaves_open(key)) {
            return None;
        }
        let declared = shapes().flat_map(|shape| &shape.labels).filter(|known| !known.is_exclusion());
        let well_known = shapes().flat_map(|shape| &shape.other_labels).filter(|pattern| !pattern.contains('*'));
        self.nearest_of(declared.map(|known| &known.key).chain(well_known), key)
    }

    fn nearest_of(&self, keys: impl Iterator<Item = &'a Str>, key: &str) -> Option<&'a str> {
        nearest_key(key, keys.map(Str::as_str).filter(|known| self.may_suggest(known, None)))
    }

    pub fn key_hint(&self, key: &str) -> Option<String> {
        let guess = self.nearest_key(key).or_else(|| self.nearest_key_of_groups(key))?;
        Some(format!("Did you mean {guess}?"))
    }

    pub fn node_hint(&self, name: &str) -> Option<String> {
        if self.redacts_nodes {
            return None;
        }
        let nodes = &self.task.cluster.nodes;
        meant(name, nodes.all.ones().map(|id| nodes.name(id))).map(|guess| format!("Did you mean {guess}?"))
    }

    pub fn requirement_hint(&self, requirement: &Requirement) -> Option<String> {
        self.hint_from_node_groups(requirement)
            .or_else(|| self.hint_from_karpenter(requirement))
            .or_else(|| self.hint_from_keys_of_groups(&requirement.key))
            .or_else(|| self.hint_from_nodes(requirement))
    }

    /// A hint for a selector that is left over from before Karpenter.
    fn hint_from_karpenter(&self, requirement: &Requirement) -> Option<String> {
        let cluster = self.task.cluster;
        let key = &requirement.key;
        let own_key = karpenter::counterpart(key).filter(|own_key| self.may_suggest(own_key, None))?;
        let pools = cluster.objects.sorted_in::<NodePool>("");
        let values = cluster.nodes.label_values(key).map(|(value, _)| value.as_str());
        let is_typo = requirement.values.first().is_some_and(|value| nearest(value, values).is_some());
        if pools.is_empty() || is_typo {
            return None;
        }
        let advice = format!("Karpenter does not give its nodes {key}. Use {own_key}");
        let names = pools.iter().map(|(name, _)| name.as_str()).filter(|name| self.may_suggest(own_key, Some(name)));
        let choices = if own_key == karpenter::NODE_POOL_LABEL { list(names) } else { "on-demand or spot".into() };
        Some(if choices.is_empty() { format!("{advice}.") } else { format!("{advice}, set to {choices}.") })
    }

    /// Where the nodes have the key that was meant, their hint says more.
    fn hint_from_keys_of_groups(&self, key: &str) -> Option<String> {
        let nodes = &self.task.cluster.nodes;
        let guess = self.nearest_key_of_groups(key)?;
        let distance = |known: &str| strsim::osa_distance(known, key);
        let is_nearest = self.nearest_key(key).is_none_or(|of_nodes| distance(guess) < distance(of_nodes));
        (is_nearest && nodes.value_count(key) == 0).then(|| format!("Did you mean {guess}?"))
    }

    fn hint_from_node_groups(&self, requirement: &Requirement) -> Option<String> {
        if requirement.operator != Operator::In {
            return None;
        }
        let key = &requirement.key;
        let declared = self.task.cluster.node_groups().flat_map(|(_, shape)| &shape.labels);
        let lists = declared.filter(|known| known.key == *key && known.operator == Operator::In);
        let values = lists.flat_map(|known| &known.values).map(Str::as_str);
        let values = values.filter(|value| self.may_suggest(key, Some(value)));
        let guess = meant_value(key, requirement.values.first()?, values)?;
        if self.task.cluster.nodes.has_value(key, guess) {
            None
        } else if requirement.accepts(Some(&guess.into())) {
            Some("A node group can add that label, but not together with the rest of what it asks for.".into())
        } else {
            Some(format!("Did you mean {key}={guess}, which a node group can add?"))
        }
    }

    fn did_you_mean(&self, guess: &Requirement) -> Option<String> {
        let matching = self.task.cluster.nodes.matching(guess).count_ones(..);
        (matching > 0).then(|| format!("Did you mean {guess} ({})?", count(matching, "node")))
    }

    fn hint_from_nodes(&self, requirement: &Requirement) -> Option<String> {
        let nodes = &self.task.cluster.nodes;
        let is_known = nodes.value_count(&requirement.key) > 0;
        let key = if is_known { &requirement.key } else { self.nearest_key(&requirement.key)? };
        if key != requirement.key
            && requirement.values.iter().all(|value| self.may_suggest(key, Some(value)))
            && let Some(hint) = self.did_you_mean(&Requirement { key: key.into(), ..requirement.clone() })
        {
            return Some(hint);
        }

        let values = self.values_of(key);
        let mut wanted = requirement.values.iter().take(MAX_VALUES_TRIED);
        if requirement.operator == Operator::In
            && let Some(guess) = wanted.find_map(|value| meant_value(key, value, values.iter().copied()))
        {
            return self.did_you_mean(&Requirement::equals(key, guess));
        }
        self.values_in_words(key)
    }

    fn values_of(&self, key: &str) -> Vec<&'a str> {
        let values = self.task.cluster.nodes.label_values(key).map(|(value, _)| value.as_str());
        values.filter(|value| self.may_suggest(key, Some(value))).collect()
    }

    /// What can be done on the nodes about the pod's selector and affinity.
    pub fn cure_by_labels(&self) -> String {
        let nodes = &self.task.cluster.nodes;
        let mut required = self.task.pod.nodes.required_requirements().take(MAX_EXPRESSIONS_TRIED);
        let Some(unmet) = required.find(|requirement| nodes.matching(requirement).is_clear()) else {
            return "Or label a node to match.".into();
        };
        let cure = if is_set_by_machine(&unmet.key) { "Or add such a node." } else { "Or label a node to match." };
        let nearest = self.nearest_label(unmet).map(|label| format!("The nearest label is {label}."));
        format!("{cure} {}", nearest.or_else(|| self.values_in_words(&unmet.key)).unwrap_or_default())
    }

    fn nearest_label(&self, unmet: &Requirement) -> Option<Requirement> {
        let keys = [Some(unmet.key.as_str()), self.nearest_key(&unmet.key), self.nearest_key_of_groups(&unmet.key)];
        let value = unmet.values.first().filter(|_| unmet.operator == Operator::In)?;
        let with_key = |key| Some(Requirement::equals(key, meant_value(key, value, self.known_values(key))?));
        keys.into_iter().flatten().find_map(with_key).filter(|label| label != unmet)
    }

    /// The values that nodes have, or that a declared group can give.
    pub fn known_values(&self, key: &str) -> Vec<&'a str> {
        let declared = self.task.cluster.node_groups().flat_map(|(_, shape)| &shape.labels);
        let lists = declared.filter(|known| known.key == key && known.operator == Operator::In);
        let of_groups = lists.flat_map(|list| &list.values).map(Str::as_str);
        self.values_of(key).into_iter().chain(of_groups.filter(|value| self.may_suggest(key, Some(value)))).collect()
    }

    fn values_in_words(&self, key: &str) -> Option<String> {
        let mut values = self.values_of(key);
        if values.is_empty() {
            return None;
        }
        values.sort_unstable();
        let shown = values.into_iter().map(|value| if value.is_empty() { "\"\"" } else { value });
        Some(format!("Nodes have {key} set to {}.", list(shown)))
    }

    /// `team=doc`, with its source if the author did not write it.
    pub fn attributed(&self, requirement: &Requirement) -> String {
        match self.additions.source_of(requirement) {
            Some(source) => format!("{requirement}, added by {source}"),
            None => requirement.to_string(),
        }
    }

    /// The cause and perhaps a hint, for a term that no node meets.
    pub fn unmet_term(&self, term: &NodeTerm) -> (String, Option<String>) {
        let nodes = &self.task.cluster.nodes;
        let mut expressions = term.expressions.iter().take(MAX_EXPRESSIONS_TRIED);
        if let Some(unmet) = expressions.find(|requirement| nodes.matching(requirement).is_clear()) {
            return (format!("no node has {}", self.attributed(unmet)), self.requirement_hint(unmet));
        }
        let unmet_field =
            term.fields.iter().find(|field| field.key == NODE_NAME_FIELD && nodes.named(field).is_clear());
        if let Some(name) = unmet_field.and_then(|field| field.values.first()) {
            return (format!("there is no node named {name}"), self.node_hint(name));
        }
        if term.is_empty() {
            return ("an empty term matches no node".into(), None);
        }
        let requirements = term.requirements().map(|requirement| self.attributed(requirement));
        (format!("no node has all of {}", list(requirements)), None)
    }
}
