//! The pods of the workloads that are applied together. They hold no room yet, but a selector that matches them is no mistake.

use crate::cluster::label_index::ByLabel;
use crate::model::{Labels, Selector, Workload};
use crate::next_pod::{pod_labels, unused_revision};

pub struct AwaitedPods<'a> {
    pub workload: &'a Workload<'a>,
    pub labels: Labels,
}

pub struct Awaited<'a> {
    all: Vec<AwaitedPods<'a>>,
    positions: ByLabel<usize, 1>,
}

impl<'a> Awaited<'a> {
    pub fn of(workloads: impl IntoIterator<Item = &'a Workload<'a>>) -> Self {
        let mut awaited = Self { all: Vec::new(), positions: ByLabel::default() };
        for workload in workloads {
            let labels = pod_labels(workload, &unused_revision(workload));
            for (key, value) in labels.iter() {
                awaited.positions.set(key, value, awaited.all.len(), true);
            }
            awaited.all.push(AwaitedPods { workload, labels });
        }
        awaited
    }

    /// The pods that the selector matches, and perhaps others.
    pub fn candidates(&self, selector: &Selector) -> Vec<&AwaitedPods<'a>> {
        match self.positions.candidates(selector, |_| true) {
            Some(positions) => positions.map(|position| &self.all[*position]).collect(),
            None => self.all.iter().collect(),
        }
    }
}
