//! A key that a map has twice. kubectl and Helm take the later value without a word.

use crate::model::Str;
use crate::model::text::quoted;
use crate::source::input_error::InputError;
use crate::source::text_file::TextFile;

const PLACEMENT_FIELDS: [&str; 5] =
    ["nodeName", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints"];
/// The keys whose second value replaces all the placement fields in the first.
const HOLDERS: [&str; 3] = ["spec", "template", "jobTemplate"];

#[derive(Clone, Debug, PartialEq)]
pub struct Duplicate {
    pub key: String,
    pub offset: usize,
    /// The keys above the duplicate, from the top.
    pub parents: Vec<Str>,
}

impl Duplicate {
    /// Whether two objects have run together, so that one of them is lost.
    pub fn lacks_separator(&self) -> bool {
        self.parents.is_empty() && self.key == "kind"
    }

    /// Whether the value that is lost says where the pods go. Charts repeat labels, in selectors too, and to no effect.
    pub fn loses_placement(&self) -> bool {
        let parent = self.parents.last().map_or("", Str::as_str);
        let mut path = self.parents.iter().map(Str::as_str).chain([self.key.as_str()]);
        !["labels", "matchLabels", "annotations"].contains(&parent)
            && (HOLDERS.contains(&self.key.as_str()) || path.any(|key| PLACEMENT_FIELDS.contains(&key)))
    }

    /// For a file in which any lost value could matter.
    pub fn ensure_none(duplicates: &[Self], file: &TextFile) -> Result<(), InputError> {
        duplicates.first().map_or(Ok(()), |duplicate| Err(duplicate.as_error(file)))
    }

    pub fn as_error(&self, file: &TextFile) -> InputError {
        let advice = "the later value would silently replace the earlier. Keep one, or put --- between two objects";
        file.error_at(self.offset, format!("duplicate key {}: {advice}", quoted(&self.key)))
    }

    pub fn as_warning(&self, file: &TextFile) -> InputError {
        let advice = "the last value is used, as kubectl does. Remove one";
        file.error_at(self.offset, format!("duplicate key {}: {advice}", quoted(&self.key)))
    }
}
