//! Requirements as sets of label values. One algebra answers three questions whatever nodes exist:
//! does a term contradict itself, does it imply a policy's selector, and could a node pool meet it?

use std::collections::{BTreeMap, BTreeSet};

use super::Str;
use super::selector::{Operator, Requirement};

/// The states that one label may be in.
#[derive(Clone, Debug, PartialEq)]
pub struct Allowed {
    absent: bool,
    present: Values,
}

#[derive(Clone, Debug, PartialEq)]
enum Values {
    Only(BTreeSet<Str>),
    /// Any other value; or, given an inclusive range, any other spelling of an integer in it.
    /// Leading zeros give each integer many spellings, so exceptions never empty a range.
    Except(BTreeSet<Str>, Option<(i64, i64)>),
}

static ANYTHING: Allowed = Allowed { absent: true, present: Values::Except(BTreeSet::new(), None) };

impl Allowed {
    fn narrow(&mut self, requirement: &Requirement) {
        self.absent &= requirement.accepts(None);
        let (excluded, range) = match (&mut self.present, requirement.operator) {
            (_, Operator::Exists) => return,
            (Values::Only(values), Operator::NotIn) => {
                for value in &requirement.values {
                    values.remove(value);
                }
                return;
            }
            (Values::Only(values), _) => return values.retain(|value| requirement.accepts(Some(value))),
            (Values::Except(excluded, range), _) => (excluded, range),
        };
        // A label value cannot start with a minus sign.
        let (low, high) = range.unwrap_or((0, i64::MAX));
        let between = match (requirement.operator, requirement.bound()) {
            (Operator::NotIn, _) => return excluded.extend(requirement.values.iter().cloned()),
            (Operator::Gt, Some(bound)) => bound.checked_add(1).map(|least| (low.max(least), high)),
            (Operator::Lt, Some(bound)) => bound.checked_sub(1).map(|most| (low, high.min(most))),
            _ => None,
        };
        match between.filter(|(low, high)| low <= high) {
            Some(between) => *range = Some(between),
            None => {
                let listed: &[Str] = if requirement.operator == Operator::In { &requirement.values } else { &[] };
                self.present = Values::Only(listed.iter().filter(|value| self.allows(value)).cloned().collect());
            }
        }
    }

    pub fn allows(&self, value: &Str) -> bool {
        match &self.present {
            Values::Only(values) => values.contains(value),
            Values::Except(excluded, range) => {
                !excluded.contains(value)
                    && range.is_none_or(|(low, high)| value.parse::<i64>().is_ok_and(|n| (low..=high).contains(&n)))
            }
        }
    }

    pub fn allows_absence(&self) -> bool {
        self.absent
    }

    /// The allowed values, where they can be listed.
    pub fn finite(&self) -> Option<&BTreeSet<Str>> {
        match &self.present {
            Values::Only(values) => Some(values),
            Values::Except(..) => None,
        }
    }

    /// The highest integer that is allowed. `None` if there is no such bound, or a value is no number.
    pub fn highest_number(&self) -> Option<i64> {
        match &self.present {
            Values::Only(values) => {
                let numbers: Option<Vec<i64>> = values.iter().map(|value| value.parse().ok()).collect();
                numbers?.into_iter().max()
            }
            Values::Except(_, range) => range.map(|(_, high)| high).filter(|high| *high < i64::MAX),
        }
    }

    fn implies(&self, requirement: &Requirement) -> bool {
        let when_present = match &self.present {
            Values::Only(values) => values.iter().all(|value| requirement.accepts(Some(value))),
            Values::Except(_, range) => match (requirement.operator, range.zip(requirement.bound())) {
                (Operator::Exists, _) => true,
                (Operator::NotIn, _) => !requirement.values.iter().any(|value| self.allows(value)),
                (Operator::Gt, Some(((low, _), bound))) => low > bound,
                (Operator::Lt, Some(((_, high), bound))) => high < bound,
                _ => false,
            },
        };
        when_present && (!self.absent || requirement.accepts(None))
    }
}

/// Requirements that hold together, reduced key by key. A conjunction may extend another without copying it,
/// since every term of an affinity extends the same nodeSelector.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conjunction<'a> {
    base: Option<&'a Conjunction<'a>>,
    keys: BTreeMap<Str, Allowed>,
}

impl<'a> Conjunction<'a> {
    pub fn of<'r>(requirements: impl IntoIterator<Item = &'r Requirement>) -> Self {
        Self::extending(None, requirements)
    }

    pub fn and<'r>(&'a self, requirements: impl IntoIterator<Item = &'r Requirement>) -> Self {
        Self::extending(Some(self), requirements)
    }

    fn extending<'r>(base: Option<&'a Self>, requirements: impl IntoIterator<Item = &'r Requirement>) -> Self {
        let mut keys = BTreeMap::new();
        // Lists go last. Each of many bounds would otherwise be tested against each of many values.
        let (lists, others): (Vec<_>, Vec<_>) = requirements.into_iter().partition(|r| r.operator == Operator::In);
        for requirement in others.into_iter().chain(lists) {
            let inherited = base.map_or(&ANYTHING, |base| base.allowed(&requirement.key));
            keys.entry(requirement.key.clone()).or_insert_with(|| inherited.clone()).narrow(requirement);
        }
        Self { base, keys }
    }

    pub fn allowed(&self, key: &str) -> &Allowed {
        self.keys.get(key).unwrap_or_else(|| self.base.map_or(&ANYTHING, |base| base.allowed(key)))
    }

    /// The keys that this conjunction, and not just its base, constrains.
    pub fn own_keys(&self) -> impl Iterator<Item = (&Str, &Allowed)> {
        self.keys.iter()
    }

    /// One of the conjunction's own keys that no node could satisfy.
    pub fn contradiction(&self) -> Option<&Str> {
        let is_impossible = |allowed: &Allowed| !allowed.absent && allowed.finite().is_some_and(BTreeSet::is_empty);
        self.own_keys().find(|(_, allowed)| is_impossible(allowed)).map(|(key, _)| key)
    }

    /// Whether every node that meets this also meets `requirement`.
    pub fn implies(&self, requirement: &Requirement) -> bool {
        self.allowed(&requirement.key).implies(requirement)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn requirement() -> impl Strategy<Value = Requirement> {
        use Operator::*;
        let operators = prop::sample::select(vec![In, NotIn, Exists, DoesNotExist, Gt, Lt]);
        (operators, prop::sample::subsequence(vec!["0", "1", "2", "3", "a"], 1..3)).prop_map(|(operator, values)| {
            let count = match operator {
                Gt | Lt => 1,
                In | NotIn => 2,
                _ => 0,
            };
            Requirement { key: "k".into(), operator, values: values.into_iter().take(count).map(Str::new).collect() }
        })
    }

    proptest! {
        #![proptest_config(seeded(2000))]
        #[test]
        fn agrees_with_trying_every_value(given in prop::collection::vec(requirement(), 0..4), goal in requirement()) {
            let values = ["0", "1", "2", "3", "4", "00", "01", "02", "03", "a", "b"].map(|value| Some(Str::new(value)));
            let states: Vec<_> = values.into_iter().chain([None]).collect();
            let meeting: Vec<_> = states.iter().filter(|state| given.iter().all(|r| r.accepts(state.as_ref()))).collect();
            let conjunction = Conjunction::of(&given);
            prop_assert_eq!(conjunction.contradiction().is_some(), meeting.is_empty());
            prop_assert_eq!(conjunction.implies(&goal), meeting.iter().all(|state| goal.accepts(state.as_ref())));
        }
    }
}
