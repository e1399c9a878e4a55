//! The fields that the API server does not let an update change.

use crate::model::{Edit, FieldPath, Kind, Workload};

/// Whether an update of the stored workload may make this edit.
pub fn allows(stored: &Workload, edit: &Edit) -> bool {
    let is_under = |parent: FieldPath| edit.path().below(&parent).is_some();
    match stored.kind {
        Kind::Pod => matches!(edit, Edit::Append(..)) && is_under("spec.tolerations".into()),
        Kind::Job => is_under("spec.parallelism".into()),
        _ => {
            // An operator hands its claim templates on to a StatefulSet.
            let is_of_claims = !stored.spec.claim_templates.is_empty() && is_under(stored.raw.claim_templates_path());
            !is_of_claims && !is_under("spec.selector".into())
        }
    }
}
