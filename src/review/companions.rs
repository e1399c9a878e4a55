//! What a disruption budget or an autoscaler does to the workloads that were there before it.

use serde_json::Value;

use super::question::Question;
use super::{Report, answer};
use crate::cluster::kinds::pod_disruption_budget::DisruptionBudget;
use crate::cluster::kinds::{Object, ObjectKind, horizontal_pod_autoscaler, pod_disruption_budget, scaled_object};
use crate::cluster::scaler::Scaler;
use crate::cluster::store::key_of;
use crate::model::json::set_at;
use crate::model::{Kind, Labels, Owner, RawWorkload, Softening, Workload};
use crate::request::{Origin, Request};
use crate::rules::awaited::Awaited;
use crate::scheduler::steps::Steps;
use crate::view::View;

/// The built-in kinds that one is usually for.
pub const WORKLOAD_KINDS: [&str; 2] = ["Deployment", "StatefulSet"];

pub struct Companion<'a> {
    kind: &'static ObjectKind,
    pub namespace: &'a str,
    object: &'a Value,
    reach: CompanionSpec,
}

enum CompanionSpec {
    Budget(DisruptionBudget),
    Scaler(Scaler),
}

pub fn is_companion(kind: &ObjectKind) -> bool {
    [&pod_disruption_budget::KIND, &horizontal_pod_autoscaler::KIND, &scaled_object::KIND].contains(&kind)
}

impl<'a> Companion<'a> {
    /// `None` for any other kind, and for one that a controller makes, since nobody would read the warning.
    pub fn read(kind: &'static ObjectKind, namespace: &'a str, object: &'a Value) -> Option<Self> {
        if !is_companion(kind) || Owner::controller_of(object).is_some() {
            return None;
        }
        let reach = if *kind == pod_disruption_budget::KIND {
            CompanionSpec::Budget(DisruptionBudget::read(object))
        } else {
            CompanionSpec::Scaler(Scaler::read(object))
        };
        Some(Self { kind, namespace, object, reach })
    }

    /// The kind and name of its workload, if it has just one.
    pub fn target(&self) -> Option<(&str, &str)> {
        match &self.reach {
            CompanionSpec::Budget(_) => None,
            CompanionSpec::Scaler(scaler) => Some(scaler.target()),
        }
    }

    pub fn bears_on(&self, workload: &RawWorkload) -> bool {
        let is_reached = || match &self.reach {
            // The webhook would have to list every operator's kind for each budget.
            CompanionSpec::Budget(_) if workload.operated_group().is_some() => false,
            CompanionSpec::Budget(budget) => budget.covers(&Labels::read(&workload.template["metadata"]["labels"])),
            CompanionSpec::Scaler(scaler) => scaler.target() == (workload.kind_name, workload.name()),
        };
        workload.namespace == self.namespace
            && workload.kind != Kind::Pod
            && workload.controller().is_none()
            && is_reached()
    }

    /// The stored workload's report, with just the findings that this object brings about. `None` if there are none.
    ///
    /// None of them denies, since it is not the workload that is being applied.
    pub fn review(
        &self,
        view: &View,
        workload: &Workload,
        origin: Origin,
        awaited: &Awaited,
        steps: &Steps,
    ) -> Option<Report> {
        let mut applied = self.object.clone();
        // The object is news, even if an earlier version is stored.
        set_at(&mut applied, "metadata.creationTimestamp", Value::Null);
        let unchanged = Request::new(workload, Some(workload), origin);
        let judge = |object: Option<&Value>| {
            let cluster = view.cluster.with_object(self.kind, self.namespace, key_of(self.kind, self.object).1, object);
            let view = View { cluster: &cluster, ..*view };
            let question = Question::new(&view, &unchanged, steps);
            answer(&Question { awaited: Some(awaited), only_warns: Some(Softening::Companion), ..question })
        };
        let without = judge(None).findings;
        let mut report = judge(Some(&applied));
        report.findings.retain(|finding| finding.is_news_beside(without.iter()));
        (!report.findings.is_empty()).then_some(report)
    }
}
