//! The compare step: what an update changes, by meaning.

mod applied;
mod digests;
mod first_digest;
mod normal_form;
pub mod revisions;

pub use self::applied::{Applied, applied_over};
pub use self::digests::FreeText;
use self::normal_form::NormalForm;
use crate::model::{Kind, RawWorkload};
use crate::request::{Origin, Request};

/// Whether the controller will see a new revision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TemplateChange {
    #[default]
    Unchanged,
    /// Something else has had a hand in the stored template. If that was a webhook, it will do the same again.
    Uncertain,
    Changed,
}

/// What an update changes. The default is no change, which is also what a new or a stored object has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub template: TemplateChange,
    /// The labels or the spec of the workload's pods differ, in any way at all.
    pub pod: bool,
    /// Resuming starts the rollout of whatever was changed during the pause.
    pub resumes_rollout: bool,
    /// The template counts as unchanged, but the stored one is from a snapshot that has left out its free text.
    pub may_edit_free_text: bool,
}

impl Changes {
    pub fn may_start_rollout(&self) -> bool {
        self.template != TemplateChange::Unchanged || self.resumes_rollout
    }
}

pub fn compare(request: &Request) -> Changes {
    let Some(stored) = request.previous else { return Changes::default() };
    let new = request.workload;
    let template = compare_templates(&stored.raw, &new.raw, request.origin);
    let may_differ = template != TemplateChange::Unchanged || new.kind == Kind::Pod;
    Changes {
        template,
        pod: may_differ
            && (stored.raw.pod_spec() != new.raw.pod_spec() || stored.template.labels != new.template.labels),
        resumes_rollout: stored.spec.is_paused && !new.spec.is_paused && stored.status.has_old_pods,
        may_edit_free_text: template == TemplateChange::Unchanged
            && request.origin == Origin::Manifest
            && Applied::recorded_in(&stored.raw).is_some_and(|applied| applied.omits_free_text),
    }
}

fn compare_templates(stored: &RawWorkload, new: &RawWorkload, origin: Origin) -> TemplateChange {
    let is_same = if new.kind == Kind::Pod {
        true
    } else if new.operated_group().is_some() {
        // Only the operator knows what else makes it replace pods, so they are taken to stay.
        NormalForm::of_placement(stored.template) == NormalForm::of_placement(new.template)
    } else if origin == Origin::Manifest {
        // A manifest has yet to be merged into what is stored. In an AdmissionReview, that has been done.
        return Applied::of(stored, FreeText::Digested).compare(stored.template, new.template);
    } else {
        stored.template == new.template || NormalForm::of(stored.template) == NormalForm::of(new.template)
    };
    if is_same { TemplateChange::Unchanged } else { TemplateChange::Changed }
}

#[cfg(test)]
mod tests;
