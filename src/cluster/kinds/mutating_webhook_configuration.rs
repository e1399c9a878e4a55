//! The mutating webhooks that may change a pod's resources.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::METADATA;
use crate::model::well_known::matches_pattern;
use crate::model::workload::{BUILT_IN, group_of};
use crate::model::{BuiltIn, Fields, Json, Kind, Selector};

pub static KIND: ObjectKind = ObjectKind {
    name: "MutatingWebhookConfiguration",
    api_version: "admissionregistration.k8s.io/v1",
    plural: "mutatingwebhookconfigurations",
    mask: MASK,
    storage: Storage::table_of::<MutatingWebhooks>(),
    is_auxiliary: true,
    ..USUAL
};

pub const SELECTORS: Fields = &[("namespaceSelector", All), ("objectSelector", All)];
const MASK: Mask = Only(&[METADATA, ("webhooks", Joined(&[&[("name", All), ("rules", All)], SELECTORS]))]);

/// Patterns of the names of webhooks that add no container, and set no request or limit of cpu or memory.
const HARMLESS: [&str; 4] =
    ["*.placement-guard.io", "iam-for-pods.amazonaws.com", "mpod.vpc.k8s.aws", "mpod.elbv2.k8s.aws"];

#[derive(Debug, PartialEq)]
pub struct MutatingWebhooks(pub Vec<Mutator>);

impl Object for MutatingWebhooks {
    fn read(configuration: &Value) -> Self {
        let mut mutators = Vec::new();
        for webhook in configuration["webhooks"].items() {
            if !HARMLESS.iter().any(|pattern| matches_pattern(pattern, webhook["name"].text())) {
                mutators.extend(Mutator::read(&webhook["rules"], webhook));
            }
        }
        Self(mutators)
    }
}

/// The pods that a webhook or a policy sees.
#[derive(Debug, PartialEq)]
pub struct Mutator {
    pub namespaces: Selector,
    pub pods: Selector,
}

impl Mutator {
    /// `None` if the rules cover neither pods nor their templates.
    pub fn read(rules: &Value, selectors: &Value) -> Option<Self> {
        let sees = |known: &BuiltIn| rules.items().iter().any(|rule| covers(rule, known));
        let sees_templates = BUILT_IN.iter().any(|known| known.kind != Kind::Pod && sees(known));
        if !BUILT_IN.iter().any(sees) {
            return None;
        }
        let selector = |field: &str| Selector::read(&selectors[field]).unwrap_or_default();
        // A workload's own labels need not be those of its pods.
        let pods = if sees_templates { Selector::default() } else { selector("objectSelector") };
        Some(Self { namespaces: selector("namespaceSelector"), pods })
    }
}

fn covers(rule: &Value, known: &BuiltIn) -> bool {
    let lists = |field: &str, wanted: &str| {
        rule[field].items().iter().any(|listed| listed == wanted || listed == "*" || listed == "*/*")
    };
    lists("operations", "CREATE") && lists("apiGroups", group_of(known.api_version)) && lists("resources", known.plural)
}
