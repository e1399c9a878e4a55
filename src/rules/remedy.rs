//! The advice for a rollout that stalls, whether on the nodes or on a quota.

use crate::dry_run::{Afresh, Remedy};
use crate::model::Strategy;

/// The strategy with which a stalled rollout finishes.
pub fn advice(strategy: Strategy, remedy: Remedy) -> String {
    let rolling = |value: u64| format!("spec.strategy.rollingUpdate.maxUnavailable: {value}");
    let change = match (strategy, remedy.max_unavailable) {
        (Strategy::Rolling { .. }, Some(value)) if remedy.afresh == Afresh::Fit => {
            format!("{}, or spec.strategy.type: Recreate", rolling(value))
        }
        (Strategy::Rolling { .. }, Some(value)) => rolling(value),
        (Strategy::Rolling { .. }, None) => "spec.strategy.type: Recreate".into(),
        (Strategy::NodeSurge, _) => "spec.updateStrategy.rollingUpdate to {maxSurge: 0, maxUnavailable: 1}".into(),
        (Strategy::NodeByNode(_), value) => {
            let value = value.map_or("100%".into(), |value| value.to_string());
            format!("spec.updateStrategy.rollingUpdate.maxUnavailable: {value}")
        }
        _ => "spec.updateStrategy.type: OnDelete and delete the old pods together, or scale to zero first".into(),
    };
    match remedy.afresh {
        Afresh::LackRoom => {
            format!("Make room first, since the new pods would wait even with the old ones gone. Then set {change}.")
        }
        Afresh::MayStrand if remedy.max_unavailable.is_none() && strategy != Strategy::NodeSurge => {
            "Add a node for the new pods. With all the old ones gone first, they could start where they do not all fit."
                .into()
        }
        Afresh::Fit | Afresh::MayStrand => format!("Set {change}."),
    }
}
