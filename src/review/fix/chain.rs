//! Proposals that are made one after the other, each for the fault that those before it leave.

use crate::model::{Departure, Edit, Proposal, Safety, Step};

#[derive(Clone, Default)]
pub struct Chain {
    steps: Vec<Proposal>,
    pub edits: Vec<Edit>,
    /// The sum of the departures.
    pub distance: usize,
}

fn set_same_field(one: &Edit, other: &Edit) -> bool {
    matches!((one, other), (Edit::Set(path, _), Edit::Set(same, _)) if path == same)
}

impl Chain {
    /// A second value for one field takes the place of the first, as when a request has to be lower still.
    pub fn then(mut self, proposal: &Proposal) -> Self {
        let known = self.edits.len();
        for edit in &proposal.edits {
            match self.edits.iter_mut().find(|earlier| set_same_field(earlier, edit)) {
                Some(earlier) => *earlier = edit.clone(),
                None => self.edits.push(edit.clone()),
            }
        }
        let departure = proposal.departure as usize;
        self.distance = if self.edits.len() > known { self.distance + departure } else { self.distance.max(departure) };
        self.steps.push(proposal.clone());
        self
    }

    pub fn safety(&self) -> Safety {
        if self.distance == Departure::Correction as usize { Safety::Safe } else { Safety::Unsafe }
    }

    /// Whether it makes every edit of the other, or gives the same field another size.
    pub fn includes(&self, other: &Self) -> bool {
        let is_reduction = self.distance.min(other.distance) >= Departure::Reduction as usize;
        let is_made =
            |edit: &Edit| self.edits.iter().any(|own| own == edit || is_reduction && set_same_field(own, edit));
        other.edits.iter().all(is_made)
    }

    /// The positions of the steps that may turn out to be needless, from the last to the first.
    ///
    /// The last step is known to be needed. The removal of an item shifts the others, so later paths depend on it.
    pub fn optional_steps(&self) -> Vec<usize> {
        let shifts = |edit: &Edit| matches!(edit, Edit::Remove(path) if matches!(path.steps(), [.., Step::Index(_)]));
        let is_undone = |edit: &Edit| {
            self.edits
                .iter()
                .any(|other| other != edit && matches!(other, Edit::Remove(path) if edit.path().below(path).is_some()))
        };
        let is_optional = |step: &Proposal| {
            (step.departure != Departure::Correction || step.edits.iter().all(is_undone))
                && !step.edits.iter().any(shifts)
        };
        (0..self.steps.len().saturating_sub(1)).rev().filter(|position| is_optional(&self.steps[*position])).collect()
    }

    pub fn without(&self, position: usize) -> Self {
        let others = self.steps.iter().enumerate().filter(|(at, _)| *at != position);
        others.fold(Self::default(), |chain, (_, step)| chain.then(step))
    }
}
