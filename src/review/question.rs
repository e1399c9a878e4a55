//! All that one review is asked. A variant of a review is a copy of its question with one field changed.

use crate::compare::{Changes, compare};
use crate::model::{Category, Kind, Softening};
use crate::next_pod::Reading;
use crate::request::{Origin, Request};
use crate::rules::awaited::Awaited;
use crate::rules::{Rule, single_node_volume};
use crate::scheduler::steps::Steps;
use crate::view::View;

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub view: &'a View<'a>,
    pub request: &'a Request<'a>,
    pub changes: Changes,
    pub depth: Depth,
    pub reading: Reading,
    /// The workloads that are applied together with this one.
    pub awaited: Option<&'a Awaited<'a>>,
    /// Why the answer may deny nothing, where the question supposes more than is sure.
    pub only_warns: Option<Softening>,
    pub steps: &'a Steps<'a>,
}

impl<'a> Question<'a> {
    pub fn new(view: &'a View<'a>, request: &'a Request<'a>, steps: &'a Steps<'a>) -> Self {
        Self {
            view,
            request,
            changes: compare(request),
            depth: Depth::of(request),
            reading: Reading::default(),
            awaited: None,
            only_warns: None,
            steps,
        }
    }
}

/// Which rules a review runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    EveryRule,
    /// For what an operator makes, whose user could neither mend nor silence a matter of style.
    WithoutLints,
    PolicyAndSyntax,
}

impl Depth {
    /// Pending pods are what autoscalers act on, and a replacement pod must always be creatable.
    pub fn of(request: &Request) -> Self {
        let workload = request.workload;
        let is_pod_update = workload.kind == Kind::Pod && request.previous.is_some();
        if workload.raw.custom_owner().is_some() {
            match workload.kind {
                Kind::Pod if request.is_admission() => Self::PolicyAndSyntax,
                // A ReplicaSet is one revision of its owner, at whatever size a rollout has reached.
                Kind::ReplicaSet | Kind::ReplicationController if request.origin != Origin::Manifest => {
                    Self::PolicyAndSyntax
                }
                _ => Self::WithoutLints,
            }
        } else if request.is_admission() && (is_pod_update || workload.metadata.controller.is_some()) {
            Self::PolicyAndSyntax
        } else {
            Self::EveryRule
        }
    }

    pub fn includes(self, rule: &Rule) -> bool {
        match self {
            Self::EveryRule => true,
            Self::WithoutLints => rule.category != Category::Lint || rule.id == single_node_volume::RULE.id,
            Self::PolicyAndSyntax => matches!(rule.category, Category::Policy | Category::Syntax),
        }
    }
}
