//! Where each part of a document stands in its file.

use std::ops::Range;

use crate::model::{FieldPath, Step, Str};

#[derive(Clone, Debug, Default)]
pub struct Spans {
    /// In bytes. For the value of a map, from the start of its key.
    pub range: Range<usize>,
    /// The items of a list have no names.
    pub children: Vec<(Str, Spans)>,
}

impl Spans {
    /// Of several with the name, which merges can bring, the last is the one in force.
    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().rfind(|(known, _)| known == name).map(|(_, spans)| spans)
    }

    /// The place of a field, or of as much of its path as the document has.
    pub fn find(&self, path: &FieldPath) -> Range<usize> {
        let mut spans = self;
        for step in path.steps() {
            let child = match step {
                Step::Field(name) | Step::Key(name) => spans.child(name),
                Step::Index(index) => {
                    spans.children.get(*index).filter(|(name, _)| name.is_empty()).map(|(_, item)| item)
                }
                Step::Named(_) | Step::Each => None,
            };
            let Some(child) = child else { break };
            spans = child;
        }
        spans.range.clone()
    }
}
