//! The digests by which a template is recognised without being kept.
//!
//! People commit snapshots, and a digest lets anyone who knows the rest of a template guess a weak password in it. So
//! a snapshot's digests leave out the text that a password is written in, and cannot show an edit of that text.

use serde_json::Value;

use super::normal_form::{NormalForm, digest};

pub(super) const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// Fields under which all text is free text, wherever they stand. An annotation is often a Secret's checksum.
const FREE_TEXT_FIELDS: [&str; 9] = [
    "annotations",
    "args",
    "command",
    "gitRepo",
    "gmsaCredentialSpec",
    "httpGet",
    "options",
    "userAnnotations",
    "volumeAttributes",
];

/// Fields that a snapshot holds whole as placement reads them, even where a label is named like a field above.
const PLACEMENT_FIELDS: [&str; 4] = ["labels", "matchLabels", "nodeSelector", "volumeClaimTemplate"];

/// Whether environment values, arguments and the like go into a digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FreeText {
    /// Free text is included, for a digest that stays in memory.
    Digested,
    LeftOut,
}

impl NormalForm {
    /// A template that has no free text gets the same digest either way.
    pub fn digest(&self, free_text: FreeText) -> String {
        match free_text {
            FreeText::Digested => digest(&self.0),
            FreeText::LeftOut => {
                let mut blanked = self.0.clone();
                blank(&mut blanked, "", false);
                digest(&blanked)
            }
        }
    }

    pub fn has_free_text(&self) -> bool {
        self.digest(FreeText::Digested) != self.digest(FreeText::LeftOut)
    }

    /// Both digests of the template, one of which is what a cluster or a snapshot has for it.
    pub fn digests(&self) -> [String; 2] {
        [FreeText::Digested, FreeText::LeftOut].map(|free_text| self.digest(free_text))
    }
}

/// Turns the free text in `value`, which `field` holds, into nulls. No normal form has a null to confuse with them.
fn blank(value: &mut Value, field: &str, is_free_text: bool) {
    match value {
        Value::String(_) if is_free_text && field != RESTARTED_AT => *value = Value::Null,
        Value::Array(items) => items.iter_mut().for_each(|item| blank(item, field, is_free_text)),
        Value::Object(fields) if is_free_text || !PLACEMENT_FIELDS.contains(&field) => {
            for (name, inner) in fields {
                let holds_free_text = FREE_TEXT_FIELDS.contains(&name.as_str()) || (field, &**name) == ("env", "value");
                blank(inner, name, is_free_text || holds_free_text);
            }
        }
        _ => {}
    }
}
