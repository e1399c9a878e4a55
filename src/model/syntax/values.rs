//! The API server's rules for the values of placement fields.

use std::collections::HashSet;

use serde_json::Value;

use super::{Checker, Path, ProblemKind};
use crate::model::json::Json;
use crate::model::taint::{EFFECTS, NO_EXECUTE, canonical_integer};
use crate::model::text::{self, quoted};
use crate::model::well_known::{HOSTNAME, NODE_NAME_FIELD, PREFERRED, REQUIRED};
use crate::model::{Departure, Edit, FieldPath, misspelling, names};

const LABEL_OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist"];
const NODE_OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
/// What people write for an operator, from other languages and from Kubernetes' other selectors.
const SYNONYMS: [(&str, &[&str]); 4] = [
    ("In", &["Equal", "Equals", "eq", "=", "=="]),
    ("NotIn", &["NotEqual", "NotEquals", "ne", "nin", "!="]),
    ("DoesNotExist", &["NotExist", "NotExists"]),
    ("Equal", &["In", "eq", "=", "=="]),
];
const NAME_SYNTAX: &str = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";

impl Checker {
    pub(super) fn pod_spec(&mut self, path: &Path, spec: &Value) {
        if !spec["nodeName"].text().is_empty() {
            self.node_name(&path.field("nodeName"), &spec["nodeName"]);
        }
        self.labels(&path.field("nodeSelector"), &spec["nodeSelector"]);
        let affinity = path.field("affinity");
        self.node_affinity(&affinity.field("nodeAffinity"), &spec["affinity"]["nodeAffinity"]);
        for kind in ["podAffinity", "podAntiAffinity"] {
            self.each(&affinity.field(kind), &spec["affinity"][kind], REQUIRED, Self::pod_term);
            self.each(&affinity.field(kind), &spec["affinity"][kind], PREFERRED, |checker, path, preference| {
                checker.weight(path, preference);
                checker.pod_term(&path.field("podAffinityTerm"), &preference["podAffinityTerm"]);
            });
        }
        self.each(path, spec, "tolerations", Self::toleration);
        let mut seen = HashSet::new();
        self.each(path, spec, "topologySpreadConstraints", |checker, path, spread| {
            checker.spread(path, spread);
            if !seen.insert((spread["topologyKey"].string(), spread["whenUnsatisfiable"].string())) {
                let fault = "repeats the topologyKey and whenUnsatisfiable of an earlier constraint";
                checker.invalid(path, "repeated", fault, "Keep one of them.").remove();
            }
        });
    }

    /// Checks each item of the list `parent[field]`.
    pub fn each(&mut self, path: &Path, parent: &Value, field: &str, mut check: impl FnMut(&mut Self, &Path, &Value)) {
        for (index, item) in parent[field].items().iter().enumerate() {
            if !self.is_full() {
                check(self, &path.field(field).index(index), item);
            }
        }
    }

    fn one_of(&mut self, path: &Path, value: &Value, allowed: &[&str]) {
        let word = value.text();
        let choices = || format!("Use one of {}.", allowed.join(", "));
        if word.is_empty() {
            self.invalid(path, "required", "is required", choices())
                .proposing(Departure::Guess, |path| Some(Edit::set(path, *allowed.first()?)));
        } else if !allowed.contains(&word) {
            let is_near = text::nearest(word, allowed.iter().copied()).is_some();
            let kind = if is_near { ProblemKind::MistakenValue } else { ProblemKind::UnknownValue };
            let is_synonym = |(meant, others): &&(&str, &[&str])| {
                allowed.contains(meant) && others.iter().any(|other| other.eq_ignore_ascii_case(word))
            };
            let synonym = SYNONYMS.iter().find(is_synonym).map(|(meant, _)| *meant);
            let guess = synonym.or_else(|| misspelling::meant(word, allowed.iter().copied()));
            let departure = match guess {
                Some(guess) if synonym.is_none() => misspelling::departure(word, guess),
                _ => Departure::Correction,
            };
            let fix = guess.map(|guess| format!("Did you mean {guess}? ")).unwrap_or_default() + &choices();
            self.report(kind, path, &format!("choice {word}"), format!("cannot be {}", quoted(word)), fix)
                .proposing(departure, |path| Some(Edit::set(path, guess?)));
        }
    }

    fn key_text(&mut self, path: &Path, key: &str) {
        if key.is_empty() {
            self.invalid(path, "required", "is required", "Give a label key, such as kubernetes.io/hostname.")
                .proposing(Departure::Guess, |path| {
                    (path.split_last()?.1.name()? == "topologyKey").then(|| Edit::set(path, HOSTNAME))
                });
        } else if !names::is_label_key(key) {
            let fix = format!("Use {NAME_SYNTAX}, after an optional prefix such as example.com/.");
            self.invalid(path, &format!("key {key}"), format!("has the invalid label key {}", quoted(key)), fix);
        }
    }

    pub fn key(&mut self, path: &Path, key: &Value) {
        self.key_text(path, key.text());
    }

    pub fn value(&mut self, path: &Path, value: &Value) {
        if !names::is_label_value(value.text()) {
            let fix = if value.text().contains(',') {
                "Give each value as an item of its own.".into()
            } else {
                format!("Use {NAME_SYNTAX}.")
            };
            let fault = format!("has the invalid label value {}", quoted(value.text()));
            self.invalid(path, &format!("value {}", value.text()), fault, fix)
                .proposing_all(Departure::Correction, |item| as_separate_items(item, value.text()));
        }
    }

    fn node_name(&mut self, path: &Path, name: &Value) {
        if !names::is_dns_subdomain(name.text()) {
            let fault = format!("has the invalid node name {}", quoted(name.text()));
            self.invalid(path, &format!("name {}", name.text()), fault, "Use lower-case letters, digits, '-' and '.'.");
        }
    }

    pub fn labels(&mut self, path: &Path, labels: &Value) {
        for (key, value) in labels.entries() {
            self.key_text(&path.field(key), key);
            self.value(&path.field(key), value);
        }
    }

    pub fn weight(&mut self, path: &Path, preference: &Value) {
        let weight = preference["weight"].integer().unwrap_or_default();
        if !(1..=100).contains(&weight) {
            let fault = format!("must be from 1 to 100, not {weight}");
            self.invalid(&path.field("weight"), &format!("range {weight}"), fault, "Give a weight in that range.")
                .set(Departure::Guess, weight.clamp(1, 100));
        }
    }

    fn requirement(&mut self, path: &Path, requirement: &Value, operators: &[&str], checks_values: bool) {
        self.key(&path.field("key"), &requirement["key"]);
        self.one_of(&path.field("operator"), &requirement["operator"], operators);
        let operator = requirement["operator"].text();
        let count = requirement["values"].items().len();
        let mistake = match operator {
            "In" | "NotIn" if count == 0 => Some(("at least one value", "Add a value, or use Exists or DoesNotExist.")),
            "Exists" | "DoesNotExist" if count > 0 => Some(("no values", "Remove them, or use In or NotIn.")),
            "Gt" | "Lt" if count != 1 && operators.contains(&operator) => {
                Some(("exactly one value", "Give one integer, in quotes."))
            }
            _ => None,
        };
        if let Some((wanted, fix)) = mistake {
            let fault = format!("must have {wanted} for the operator {operator}");
            let suiting = match operator {
                "In" => Some("Exists"),
                "NotIn" => Some("DoesNotExist"),
                "Exists" => Some("In"),
                "DoesNotExist" => Some("NotIn"),
                _ => None,
            };
            self.invalid(&path.field("values"), &format!("count {operator}"), fault, fix)
                .proposing(Departure::Guess, |values| Some(Edit::set(values.sibling("operator"), suiting?)));
        }
        if checks_values {
            self.each(path, requirement, "values", Self::value);
        }
    }

    pub fn selector(&mut self, path: &Path, selector: &Value) {
        self.labels(&path.field("matchLabels"), &selector["matchLabels"]);
        self.each(path, selector, "matchExpressions", |checker, path, item| {
            checker.requirement(path, item, LABEL_OPERATORS, true)
        });
    }

    fn node_term(&mut self, path: &Path, term: &Value, checks_values: bool) {
        self.each(path, term, "matchExpressions", |checker, path, item| {
            checker.requirement(path, item, NODE_OPERATORS, checks_values)
        });
        self.each(path, term, "matchFields", |checker, path, field| {
            checker.one_of(&path.field("key"), &field["key"], &[NODE_NAME_FIELD]);
            checker.one_of(&path.field("operator"), &field["operator"], &["In", "NotIn"]);
            if field["values"].items().len() != 1 {
                let fault = "must have exactly one node name";
                checker.invalid(&path.field("values"), "count", fault, "Give each node a term of its own.");
            }
            checker.each(path, field, "values", Self::node_name);
        });
    }

    pub fn node_affinity(&mut self, path: &Path, affinity: &Value) {
        let required = &affinity[REQUIRED];
        let path_of_required = path.field(REQUIRED);
        if required.is_object() && required["nodeSelectorTerms"].items().is_empty() {
            let fix = "Add a term, or remove the requirement.";
            self.invalid(&path_of_required.field("nodeSelectorTerms"), "count", "must have at least one term", fix)
                .proposing(Departure::Removal, |terms| Some(Edit::Remove(terms.split_last()?.0)));
        }
        self.each(&path_of_required, required, "nodeSelectorTerms", |checker, path, term| {
            checker.node_term(path, term, true)
        });
        self.each(path, affinity, PREFERRED, |checker, path, preference| {
            checker.weight(path, preference);
            checker.node_term(&path.field("preference"), &preference["preference"], false);
        });
    }

    fn pod_term(&mut self, path: &Path, term: &Value) {
        self.key(&path.field("topologyKey"), &term["topologyKey"]);
        self.selector(&path.field("labelSelector"), &term["labelSelector"]);
        self.selector(&path.field("namespaceSelector"), &term["namespaceSelector"]);
        self.each(path, term, "namespaces", |checker, path, name| {
            if !names::is_dns_label(name.text()) {
                let fix = "Use lower-case letters, digits and '-'. For every namespace, use namespaceSelector: {}.";
                let fault = format!("has the invalid namespace name {}", quoted(name.text()));
                checker.invalid(path, &format!("name {}", name.text()), fault, fix);
            }
        });
        self.label_keys(path, term, "mismatchLabelKeys");
        self.label_keys(path, term, "matchLabelKeys");
        let mismatched: HashSet<&str> = term["mismatchLabelKeys"].items().iter().map(Json::text).collect();
        self.each(path, term, "matchLabelKeys", |checker, path, key| {
            if mismatched.contains(key.text()) {
                let fault = format!("has {}, which is also in mismatchLabelKeys", quoted(key.text()));
                checker
                    .invalid(path, &format!("mismatchLabelKeys {}", key.text()), fault, "Keep it in one list.")
                    .remove();
            }
        });
    }

    fn label_keys(&mut self, path: &Path, term: &Value, field: &str) {
        let selector = &term["labelSelector"];
        if term[field].items().is_empty() {
            return;
        }
        if selector.is_null() {
            let fix = "Add one. It may be empty: labelSelector: {}.";
            self.invalid(&path.field(field), "labelSelector", "needs a labelSelector", fix);
        }
        let mut seen: HashSet<&str> = selector["matchLabels"].entries().map(|(key, _)| key.as_str()).collect();
        let keys = selector["matchExpressions"].items().iter().map(|expression| expression["key"].text());
        let repeated: HashSet<&str> = keys.filter(|key| !seen.insert(key)).collect();
        self.each(path, term, field, |checker, path, key| {
            checker.key(path, key);
            if field == "matchLabelKeys" && repeated.contains(key.text()) {
                let fault = format!("has {}, which is also in the labelSelector", quoted(key.text()));
                checker
                    .invalid(path, &format!("labelSelector {}", key.text()), fault, "Keep it in one place.")
                    .remove();
            }
        });
    }

    pub fn toleration(&mut self, path: &Path, toleration: &Value) {
        let [key, operator, value, effect] = ["key", "operator", "value", "effect"].map(|field| &toleration[field]);
        // The API server reports a bad value under the operator.
        let at_operator = path.field("operator");
        let at_effect = path.field("effect");
        if !key.text().is_empty() {
            self.key(&path.field("key"), key);
        } else if operator != "Exists" && (key.is_null() || key.is_string()) {
            let fix = "Add the key of the taint to tolerate.";
            self.invalid(&at_operator, "key", "must be Exists when there is no key", fix);
        }
        match operator.text() {
            "" | "Equal" => self.value(&at_operator, value),
            "Exists" if value.text().is_empty() => {}
            "Exists" => {
                let fix = "Remove the value, or use Equal.";
                self.invalid(&at_operator, "Exists", "is Exists, which takes no value", fix)
                    .set(Departure::Guess, "Equal");
            }
            comparison @ ("Gt" | "Lt") => {
                let is_integer = canonical_integer(value.text()).is_some();
                let kind = if is_integer { ProblemKind::GatedValue } else { ProblemKind::UnknownValue };
                let fix = "Use Equal or Exists. Gt and Lt take an integer, and need Kubernetes 1.35 with the feature gate TaintTolerationComparisonOperators.";
                self.report(kind, &at_operator, comparison, format!("cannot be {}", quoted(comparison)), fix);
            }
            _ => self.one_of(&at_operator, operator, &["Equal", "Exists"]),
        }
        if !effect.text().is_empty() {
            self.one_of(&at_effect, effect, &EFFECTS);
        }
        if !toleration["tolerationSeconds"].is_null() && effect != NO_EXECUTE {
            let fault = "must be NoExecute when tolerationSeconds is set";
            self.invalid(&at_effect, "tolerationSeconds", fault, "Remove tolerationSeconds, or use NoExecute.")
                .proposing(Departure::Removal, |effect| Some(Edit::Remove(effect.sibling("tolerationSeconds"))));
        }
    }

    pub fn positive(&mut self, path: &Path, number: &Value) {
        if number.integer().unwrap_or_default() <= 0 {
            self.invalid(path, "range", "must be at least 1", "Give a number of 1 or more.").set(Departure::Guess, 1);
        }
    }

    fn spread(&mut self, path: &Path, spread: &Value) {
        self.positive(&path.field("maxSkew"), &spread["maxSkew"]);
        // Here the API server does not check the key's syntax.
        if spread["topologyKey"].text().is_empty() {
            self.key_text(&path.field("topologyKey"), "");
        }
        let hardness = &spread["whenUnsatisfiable"];
        self.one_of(&path.field("whenUnsatisfiable"), hardness, &["DoNotSchedule", "ScheduleAnyway"]);
        if !spread["minDomains"].is_null() {
            self.positive(&path.field("minDomains"), &spread["minDomains"]);
            if hardness != "DoNotSchedule" {
                let fault = "needs whenUnsatisfiable: DoNotSchedule";
                let fix = "Remove it, or make the constraint hard.";
                self.invalid(&path.field("minDomains"), "whenUnsatisfiable", fault, fix).remove();
            }
        }
        for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"].into_iter().filter(|policy| !spread[policy].is_null())
        {
            self.one_of(&path.field(policy), &spread[policy], &["Honor", "Ignore"]);
        }
        self.selector(&path.field("labelSelector"), &spread["labelSelector"]);
        self.label_keys(path, spread, "matchLabelKeys");
    }
}

/// For an item of `values` that lists several with commas.
fn as_separate_items(item: FieldPath, text: &str) -> Option<Vec<Edit>> {
    let (list, _) = item.split_last().filter(|(_, last)| last.name().is_none())?;
    let (first, others) = text.split_once(',')?;
    let appended = others.split(',').map(|other| Edit::Append(list.clone(), other.trim().into()));
    text.split(',')
        .all(|part| !part.trim().is_empty())
        .then(|| [Edit::set(item, first.trim())].into_iter().chain(appended).collect())
}
