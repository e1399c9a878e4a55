//! Why a budget holds a drain back, and what to do about it.

use super::Block;
use super::relief::Unblocking;
use crate::cluster::kinds::pod::Readiness;
use crate::model::text::{count, list};
use crate::scheduler::wording::Explanation;
use crate::what_if::disruption::{Counted, Fault};
use crate::what_if::results::because;
use crate::what_if::roster::Roster;

pub fn of_block(roster: &Roster, budget: &Counted, block: Block) -> Explanation {
    let named = format!("PodDisruptionBudget {} {}", budget.name, budget.spec.demand());
    let unready = || {
        let pods = budget.pods.iter().map(|pod| &roster.pods[*pod]);
        list(pods.filter(|pod| matches!(pod.readiness, Readiness::Unready | Readiness::WarmingUp)).map(|pod| pod.name))
    };
    let (healthy, desired) = (count(budget.healthy, "healthy pod"), budget.desired);
    match block {
        Block::Fault(Fault::NoBound) => {
            because(format!("{named}, and so allows no eviction"), "Give it maxUnavailable: 1.")
        }
        Block::Fault(Fault::OnlyBarePods | Fault::NoScale) => because(
            format!("{named}, and covers a pod that has no controller with a replica count, so it allows no eviction"),
            "Narrow its selector, or give it minAvailable as a whole number.",
        ),
        Block::AllowsNone => because(
            format!("{named} and covers {}, so it allows no eviction", count(budget.pods.len(), "pod")),
            match budget.pods.len() {
                1 => "Give the PodDisruptionBudget maxUnavailable: 1 instead, and the workload a replica to spare.",
                _ => "Give the PodDisruptionBudget maxUnavailable: 1 instead.",
            },
        ),
        Block::KeepsUnready => because(
            format!("{named}, and with {healthy} it does not let the unready {} be evicted", unready()),
            "Get its pods ready, or give the PodDisruptionBudget unhealthyPodEvictionPolicy: AlwaysAllow.",
        ),
        Block::SpentByUnready => because(
            format!("{named}, so it needs {desired} healthy and has none to spare without the unready {}", unready()),
            "Get its pods ready first.",
        ),
        Block::SpentByFailedRollout => because(
            format!(
                "{named}, so it needs {desired} healthy and has none to spare while its rollout has passed its deadline"
            ),
            "Fix the rollout, or undo it, first.",
        ),
        Block::Spent if budget.healthy > desired => because(
            format!("{named}, and is used up once an evicted pod has no replacement that runs"),
            "Make room for the replacements first.",
        ),
        Block::Spent => {
            because(format!("{named}, and is used up by pods that have no node"), "Make room for those pods first.")
        }
    }
}

pub fn of_wait(budget: &Counted, relief: Option<Unblocking>) -> Explanation {
    let named = format!("PodDisruptionBudget {} {}", budget.name, budget.spec.demand());
    let spent = format!("{named}, and allows no further eviction");
    match relief {
        Some(Unblocking::PodEnds) if budget.fault == Some(Fault::NoScale) => because(
            format!("{named}, which allows no eviction while it covers a pod of a Job, even a finished one"),
            "Narrow its selector, or give it minAvailable as a whole number.",
        ),
        Some(Unblocking::PodEnds) => {
            because(spent, "It covers pods that will end, as those of a Job do, so let them finish first.")
        }
        Some(Unblocking::Rollout) => {
            because(spent, "Its pods are being replaced or scaled down, so ask again once that is over.")
        }
        Some(Unblocking::Operator) => because(
            spent,
            "An operator may move the pod or loosen the PodDisruptionBudget once the node is cordoned. See that yours does.",
        ),
        None => because(format!("{spent} until more of its pods are ready"), "The drain goes on when they are."),
    }
}
