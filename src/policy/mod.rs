//! PlacementPolicy: which pods it is for, the defaults that they get, and what is required of them.

pub mod assumptions;
pub mod defaults;
pub mod exceptions;
pub mod fixes;
pub mod patcher;
pub mod reapply;
pub mod requirements;
pub mod schema;
mod set;
pub mod spec;
pub mod status;
pub mod subject;

use std::collections::BTreeMap;
use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;

use self::assumptions::Assumed;
use self::defaults::PodDefaults;
use self::exceptions::Exception;
pub use self::set::Policies;
use self::spec::{ExceptionSpec, MAX_LISTED, MAX_TEXT_CHARS, PlacementPolicySpec, PolicyAction, Require};
use crate::model::finding::ADJUSTABLE_RULES;
use crate::model::syntax::{Checker, Path};
use crate::model::well_known::{NAMESPACE_NAME, PRUNED_ANNOTATION};
use crate::model::{Action, FieldPath, Json, Labels, Requirement, Selector, Step, Str, Toleration, text};

/// Why one of our own resources cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub struct Invalid {
    pub path: FieldPath,
    pub message: String,
}

impl Invalid {
    fn new(path: impl Into<FieldPath>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into() }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// Reads the `spec` of one of our own resources, refusing any field that is not known.
pub fn read_strictly<T: DeserializeOwned + Default>(object: &Value) -> Result<T, Invalid> {
    let known = ["apiVersion", "kind", "metadata", "spec", "status"];
    if let Some((stray, _)) = object.entries().find(|(field, _)| !known.contains(&field.as_str())) {
        return Err(Invalid::new(FieldPath::default().field(stray), "unknown field; the settings belong under `spec`"));
    }
    if object["metadata"]["name"].text().is_empty() {
        return Err(Invalid::new("metadata.name", "a name is required"));
    }
    serde_path_to_error::deserialize::<_, Option<T>>(&object["spec"]).map(Option::unwrap_or_default).map_err(|error| {
        let needs_quotes = error.inner().to_string().ends_with("expected a string");
        let message = format!("{}{}", error.inner(), if needs_quotes { "; put it in quotes" } else { "" });
        Invalid::new(FieldPath::of("spec").join(FieldPath::from(error.path()).steps()), message)
    })
}

/// Joins the lines that a block of YAML brings, because a finding has no line breaks.
fn one_line(text: &str) -> Result<String, String> {
    if text.chars().count() > MAX_TEXT_CHARS {
        return Err(format!("it may have at most {MAX_TEXT_CHARS} characters"));
    }
    Ok(text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn read_exceptions(specs: Vec<ExceptionSpec>) -> Result<Vec<Exception>, Invalid> {
    if specs.len() > MAX_LISTED {
        return Err(Invalid::new("spec.exceptions", format!("at most {MAX_LISTED} may be listed")));
    }
    specs.into_iter().enumerate().map(|(index, spec)| Exception::read(index, spec)).collect()
}

#[derive(Debug)]
pub struct Policy {
    pub name: Str,
    pub namespace_selector: Selector,
    pub pod_selector: Selector,
    pub action: Action,
    pub is_on_trial: bool,
    /// The text that is added to the policy's findings, on one line and perhaps empty.
    pub message: String,
    pub exceptions: Vec<Exception>,
    pub denies_controller_pods: bool,
    pub rule_actions: BTreeMap<String, Action>,
    pub defaults: PodDefaults,
    pub assumed: Assumed,
    pub has_requirements: bool,
    /// The policy has no defaults, assumptions or actions for rules.
    pub only_requires: bool,
    pub nodes: Selector,
    pub allowed_tolerations: Option<Vec<Toleration>>,
    pub require: Require,
}

impl Policy {
    pub fn read(object: &Value) -> Result<Self, Invalid> {
        // Without its trial, its exceptions or its selector, a policy would deny what its author allowed.
        if let Some(field) = object["metadata"]["annotations"][PRUNED_ANNOTATION].as_str() {
            let message = "the cluster's CRD lacks this field and hides it; apply `placement-guard crds`";
            return Err(Invalid::new(FieldPath::of(field), message));
        }
        let typed: PlacementPolicySpec = read_strictly(object)?;
        let spec = &object["spec"];
        let selector = |raw: &Value| Selector::read(raw).unwrap_or_default();
        let allowed_tolerations = &spec["require"]["allowedTolerations"];
        let policy = Self {
            name: object["metadata"]["name"].string(),
            namespace_selector: selector(&spec["match"]["namespaceSelector"]),
            pod_selector: selector(&spec["match"]["podSelector"]),
            action: match typed.action {
                None | Some(PolicyAction::Deny) => Action::Deny,
                Some(PolicyAction::Warn) => Action::Warn,
                Some(PolicyAction::Audit) => Action::Audit,
            },
            is_on_trial: typed.trial.unwrap_or_default(),
            message: one_line(&typed.message.unwrap_or_default()).map_err(|why| Invalid::new("spec.message", why))?,
            exceptions: read_exceptions(typed.exceptions.unwrap_or_default())?,
            denies_controller_pods: typed.deny_controller_pods.unwrap_or_default(),
            rule_actions: typed.rules.unwrap_or_default(),
            defaults: PodDefaults::read(&spec["defaults"]),
            assumed: Assumed::read(&spec["assume"]),
            has_requirements: spec["require"].entries().any(|(_, value)| !value.is_null()),
            only_requires: ["defaults", "assume", "rules"].iter().all(|part| spec[part].entries().next().is_none()),
            nodes: selector(&spec["require"]["nodes"]),
            allowed_tolerations: allowed_tolerations.is_array().then(|| Toleration::read_all(allowed_tolerations)),
            require: typed.require.unwrap_or_default(),
        };
        policy.first_mistake(spec).map_or(Ok(policy), Err)
    }

    /// Whether the policy selects namespaces by more than their names.
    pub fn depends_on_namespace_labels(&self) -> bool {
        self.namespace_selector.0.iter().any(|requirement| requirement.key != NAMESPACE_NAME)
    }

    /// A label that the pod lacks and may yet get, if that is all that decides whether the policy selects the pod.
    pub fn undecided_by(&self, labels: &Labels, may_be_added: impl Fn(&str) -> bool) -> Option<&Str> {
        let is_open = |requirement: &&Requirement| !labels.has(&requirement.key) && may_be_added(&requirement.key);
        let (open, known): (Vec<_>, Vec<_>) = self.pod_selector.0.iter().partition(is_open);
        if known.iter().all(|known| known.matches(labels)) { open.first().map(|open| &open.key) } else { None }
    }

    /// The first mistake that the CRD's validation would refuse, for policies that never pass through an API server.
    fn first_mistake(&self, spec: &Value) -> Option<Invalid> {
        if let Some(id) = self.rule_actions.keys().find(|id| !ADJUSTABLE_RULES.contains(&id.as_str())) {
            let message = format!("not a rule whose action can be set{}", text::did_you_mean(id, ADJUSTABLE_RULES));
            return Some(Invalid::new(FieldPath::of("spec.rules").join(&[Step::Key(id.into())]), message));
        }
        if let Some((name, _)) = spec["assume"]["requests"].entries().find(|(name, _)| !schema::is_resource_name(name))
        {
            let message = format!("must be {}", schema::RESOURCE_NAMES);
            return Some(Invalid::new(FieldPath::of("spec.assume.requests").join(&[Step::Key(name.into())]), message));
        }
        let mut checker = Checker::default();
        for path in ["spec.match.namespaceSelector", "spec.match.podSelector", "spec.require.nodes"] {
            checker.selector(&Path::Root(path), spec.at(&path["spec".len()..]));
        }
        let topology_key = |checker: &mut Checker, path: &Path, item: &Value| {
            checker.key(&path.field("topologyKey"), &item["topologyKey"])
        };
        let path = Path::Root("spec.defaults");
        let defaults = &spec["defaults"];
        checker.each(&path, defaults, "tolerations", Checker::toleration);
        checker.labels(&path.field("nodeSelector"), &defaults["nodeSelector"]);
        checker.node_affinity(&path.field("nodeAffinity"), &defaults["nodeAffinity"]);
        checker.each(&path, defaults, "antiAffinity", |checker, path, item| {
            topology_key(checker, path, item);
            if !item["weight"].is_null() {
                checker.weight(path, item);
            }
        });
        checker.each(&path, defaults, "topologySpread", |checker, path, item| {
            topology_key(checker, path, item);
            if !item["maxSkew"].is_null() {
                checker.positive(&path.field("maxSkew"), &item["maxSkew"]);
            }
        });
        checker.each(&Path::Root("spec.assume"), &spec["assume"], "tolerations", Checker::toleration);
        let path = Path::Root("spec.require");
        let require = &spec["require"];
        checker.each(&path, require, "allowedTolerations", Checker::toleration);
        checker.each(&path, require, "forbiddenTaints", |checker, path, taint| {
            checker.key(&path.field("key"), &taint["key"]);
            checker.value(&path.field("value"), &taint["value"]);
        });
        checker.each(&path, require, "allowedNodeLabelKeys", Checker::key);
        checker.each(&path, require, "allowedTopologyKeys", Checker::key);
        checker.each(&path, require, "spread", topology_key);
        if let Some(problem) = checker.problems.into_iter().next() {
            return Some(Invalid::new(problem.path, format!("{}. {}", problem.fault, problem.fix)));
        }
        let rules = &self.defaults.nodes;
        let has_void_term =
            rules.terms().iter().chain(rules.preferred.iter().map(|(_, term)| term)).any(|term| term.is_void());
        let message = "has a term that is empty, or that the scheduler cannot parse: Gt and Lt take one integer";
        has_void_term.then(|| Invalid::new("spec.defaults.nodeAffinity", message))
    }
}

#[cfg(test)]
mod tests;
