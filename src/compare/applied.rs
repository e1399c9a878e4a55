//! What `kubectl apply` of a manifest does to a stored workload.
//!
//! A snapshot may not hold a template's environment or arguments, so it holds digests of its normal form.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::digests::{FreeText, RESTARTED_AT};
use super::normal_form::NormalForm;
use super::{TemplateChange, first_digest};
use crate::model::json::set_at;
use crate::model::well_known::APPLIED_ANNOTATION;
use crate::model::{CustomKinds, Json, Kind, RawWorkload, WorkloadObject};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const STRATEGY_FIELDS: [&str; 2] = ["strategy", "updateStrategy"];

/// What must be known of a stored workload to predict what applying a file does to it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Applied {
    /// Digests of the templates whose apply leaves the stored one as it is. Our first version wrote none.
    unchanged: Vec<String>,
    /// The digest of the template last applied, if something has changed the stored one since.
    #[serde(skip_serializing_if = "Option::is_none")]
    overridden: Option<String>,
    /// Our first version's digests of the stored template and of the one last applied. Only its snapshots have them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    templates: Vec<String>,
    /// If the last applied file set the strategy, a file without one resets it.
    sets_strategy: bool,
    /// The template has free text that the digests leave out, so they match an edit of it too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) omits_free_text: bool,
}

impl Applied {
    /// The record that a snapshot's object has in place of its whole template.
    pub(super) fn recorded_in(stored: &RawWorkload) -> Option<Self> {
        serde_json::from_str(stored.object["metadata"]["annotations"][APPLIED_ANNOTATION].text()).ok()
    }

    pub fn of(stored: &RawWorkload, free_text: FreeText) -> Self {
        if let Some(recorded) = Self::recorded_in(stored) {
            return recorded;
        }
        let annotations = &stored.object["metadata"]["annotations"];
        let last: Value = serde_json::from_str(annotations[LAST_APPLIED].text()).unwrap_or_default();
        let mut applied = Self {
            sets_strategy: STRATEGY_FIELDS.iter().any(|field| !last["spec"][field].is_null()),
            ..Self::default()
        };
        let normal = NormalForm::of(stored.template);
        applied.unchanged.push(normal.digest(free_text));
        applied.omits_free_text = free_text == FreeText::LeftOut && normal.has_free_text();
        if let Some(template) = without_restart(stored.template) {
            applied.unchanged.push(NormalForm::of(&template).digest(free_text));
        }

        let last_template = stored.template_field().find(&last);
        if !last_template.is_null() {
            let last_normal = NormalForm::of(last_template);
            if last_normal.is_part_of(&normal) && !normal.is_reset_by(last_template) {
                applied.unchanged.push(last_normal.digest(free_text));
            } else {
                applied.overridden = Some(last_normal.digest(free_text));
            }
        }
        applied.unchanged.dedup();
        applied
    }

    /// What applying `new` does to the `stored` template, which may be reduced as in a snapshot.
    pub fn compare(&self, stored: &Value, new: &Value) -> TemplateChange {
        if stored == new {
            return TemplateChange::Unchanged;
        }
        if self.unchanged.is_empty() {
            return first_digest::compare(&self.templates, stored, new);
        }
        let digests = NormalForm::of(new).digests();
        if self.is_unchanged_by(&digests) {
            TemplateChange::Unchanged
        } else if self.overridden.as_ref().is_some_and(|overridden| digests.contains(overridden)) {
            TemplateChange::Uncertain
        } else {
            TemplateChange::Changed
        }
    }

    pub(super) fn is_unchanged_by(&self, digests: &[String]) -> bool {
        self.unchanged.iter().any(|known| digests.contains(known))
    }

    /// The manifest, with the stored values of the fields that an apply leaves alone.
    pub fn merge(&self, manifest: &RawWorkload, stored: &RawWorkload) -> Value {
        let mut kept_fields = vec!["replicas", "paused", "suspend"];
        if !self.sets_strategy {
            kept_fields.extend(STRATEGY_FIELDS);
        }
        let mut merged = manifest.object.clone();
        for field in kept_fields {
            if merged["spec"][field].is_null() && !stored.object["spec"][field].is_null() {
                set_at(&mut merged, &format!("spec.{field}"), stored.object["spec"][field].clone());
            }
        }
        let is_copied = manifest.kind != Kind::Pod && manifest.operated_group().is_none();
        if is_copied && self.leaves_additions(manifest.template, stored.template) {
            manifest.template_field().set(&mut merged, stored.template.clone());
        }
        merged
    }

    /// Whether the template stays as it is stored, with something that bears on placement and that the manifest lacks.
    fn leaves_additions(&self, manifest: &Value, stored: &Value) -> bool {
        self.compare(stored, manifest) == TemplateChange::Unchanged
            && NormalForm::of_placement(manifest) != NormalForm::of_placement(stored)
    }
}

/// The object as it is after an apply, which leaves some fields alone. `stored` is one workload of the stored object.
pub fn applied_over(written: WorkloadObject, stored: &RawWorkload, kinds: &CustomKinds) -> WorkloadObject {
    let merged = written.counterpart(stored).and_then(|manifest| {
        WorkloadObject::like(&manifest, Applied::of(stored, FreeText::Digested).merge(&manifest, stored), kinds)
    });
    merged.unwrap_or(written)
}

/// The template without the annotation that `kubectl rollout restart` adds and an apply leaves, if it has that.
pub(super) fn without_restart(template: &Value) -> Option<Value> {
    template["metadata"]["annotations"].get(RESTARTED_AT)?;
    let mut template = template.clone();
    template["metadata"]["annotations"].as_object_mut()?.remove(RESTARTED_AT);
    Some(template)
}
