//! The advice for a rollout that stalls, whether on the nodes or on a quota.

use serde_json::{Value, json};

use crate::dry_run::{Afresh, Remedy};
use crate::model::{Departure, Edit, Proposal, Strategy};

pub fn proposals(strategy: Strategy, remedy: Remedy) -> Vec<Proposal> {
    let setting =
        |departure, path: &'static str, value: Value| Proposal::in_object(departure, [Edit::set(path, value)]);
    match strategy {
        Strategy::Rolling { .. } => {
            let field = "spec.strategy.rollingUpdate.maxUnavailable";
            let rolling = remedy.max_unavailable.map(|value| setting(Departure::Addition, field, value.into()));
            let recreate = setting(Departure::Reduction, "spec.strategy", json!({"type": "Recreate"}));
            rolling.into_iter().chain([recreate]).collect()
        }
        Strategy::NodeSurge => {
            let one_by_one = json!({"maxSurge": 0, "maxUnavailable": 1});
            vec![setting(Departure::Addition, "spec.updateStrategy.rollingUpdate", one_by_one)]
        }
        Strategy::NodeByNode(_) => {
            let value = remedy.max_unavailable.map_or("100%".into(), Value::from);
            vec![setting(Departure::Reduction, "spec.updateStrategy.rollingUpdate.maxUnavailable", value)]
        }
        Strategy::Ordered { .. } | Strategy::Unhindered => Vec::new(),
    }
}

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
