//! What about a request keeps a finding from denying it.

use std::cell::OnceCell;

use super::alternatives;
use super::assess::{Assessment, assess};
use crate::compare::revisions::{RevisionKind, may_be_rollback};
use crate::compare::{Changes, TemplateChange};
use crate::model::finding::{Category, Softening};
use crate::model::syntax;
use crate::model::workload::Kind;
use crate::prepare::{Admitted, prepare};
use crate::request::{Ancestors, History, Request};
use crate::rules;
use crate::rules::context::Context;
use crate::rules::{Draft, Rule};
use crate::scheduler::budget::Budget;
use crate::simulate::NotJudged;
use crate::simulate::quota::QuotaRun;
use crate::view::View;

pub struct Excuses<'a> {
    view: &'a View<'a>,
    request: &'a Request<'a>,
    changes: &'a Changes,
    assessment: &'a Assessment,
    budget: &'a Budget<'a>,
    /// These are made only if a denial hangs on them.
    before: OnceCell<Assessment>,
    with_defaults: OnceCell<Vec<Draft>>,
    may_be_rollback: OnceCell<bool>,
    on_other_versions: OnceCell<Vec<Assessment>>,
    after_its_release: OnceCell<Option<Assessment>>,
    at_its_minimum: OnceCell<Option<Assessment>>,
}

impl<'a> Excuses<'a> {
    pub fn new(
        view: &'a View,
        request: &'a Request,
        changes: &'a Changes,
        assessment: &'a Assessment,
        budget: &'a Budget,
    ) -> Self {
        Self {
            view,
            request,
            changes,
            assessment,
            budget,
            before: OnceCell::new(),
            with_defaults: OnceCell::new(),
            may_be_rollback: OnceCell::new(),
            on_other_versions: OnceCell::new(),
            after_its_release: OnceCell::new(),
            at_its_minimum: OnceCell::new(),
        }
    }

    pub fn find(&self, rule: &Rule, draft: &Draft) -> Option<Softening> {
        self.made_by_operator(rule)
            .or_else(|| self.by_category(rule, draft))
            .or_else(|| self.scaled_by_autoscaler())
            .or_else(|| self.rollback(rule))
    }

    /// A denial would reach only the operator's log, and could stop it in the middle of a failover.
    fn made_by_operator(&self, rule: &Rule) -> Option<Softening> {
        let workload = self.request.workload;
        let is_refused_anyway = rule.category == Category::Syntax && workload.kind != Kind::Custom;
        (workload.raw.custom_owner().is_some() && rule.category != Category::Policy && !is_refused_anyway)
            .then_some(Softening::Operator)
    }

    fn by_category(&self, rule: &Rule, draft: &Draft) -> Option<Softening> {
        match rule.category {
            Category::Policy => self
                .already_stored(rule, draft)
                .or_else(|| self.sent_by_controller(draft))
                .or_else(|| self.may_have_exception(draft)),
            // For a built-in kind the API server refuses bad syntax whatever we say, unless the stored object had it.
            Category::Syntax if self.request.workload.kind != Kind::Custom => self.already_stored(rule, draft),
            Category::Syntax => self.makes_no_pods().or_else(|| self.already_stored(rule, draft)),
            // What was let in for having no pods is no excuse for the first ones.
            Category::Lint => self.makes_no_pods().or_else(|| {
                self.already_stored(rule, draft).filter(|_| self.before().is_some_and(|before| !before.is_idle))
            }),
            Category::Deadlock => self
                .being_deleted()
                .or_else(|| self.mid_rollout())
                .or_else(|| self.may_be_unchanged())
                .or_else(|| self.may_run(rule, draft)),
            Category::Contradiction | Category::Rejected | Category::Unschedulable | Category::Pending => self
                .makes_no_pods()
                .or_else(|| self.mid_rollout())
                .or_else(|| self.may_be_unchanged())
                .or_else(|| self.no_more_replicas_affected(rule.category))
                .or_else(|| self.may_run(rule, draft)),
        }
    }

    /// The same sender may do the same through the `scale` subresource.
    fn scaled_by_autoscaler(&self) -> Option<Softening> {
        let old = &self.request.previous?.spec;
        let new = &self.request.workload.spec;
        let is_woken = new.replicas > old.replicas || old.is_suspended && !new.is_suspended;
        let keeps_pods = !self.changes.may_start_rollout() && !self.changes.pod;
        (is_woken && keeps_pods && self.view.settings.may_be_autoscaler(self.request.user))
            .then_some(Softening::Autoscaler)
    }

    fn being_deleted(&self) -> Option<Softening> {
        self.request.workload.metadata.is_being_deleted.then_some(Softening::BeingDeleted)
    }

    fn makes_no_pods(&self) -> Option<Softening> {
        if self.assessment.is_idle { Some(Softening::NoReplicas) } else { self.being_deleted() }
    }

    fn mid_rollout(&self) -> Option<Softening> {
        let previous = self.request.previous?;
        // A pause leaves old pods without any rollout. Changing the template once more may then be taking a change back.
        let is_unfinished = previous.has_unfinished_rollout()
            && (!previous.spec.is_paused || self.changes.template != TemplateChange::Unchanged);
        (is_unfinished || self.assessment.has_several_revisions).then_some(Softening::MidRollout)
    }

    fn rollback(&self, rule: &Rule) -> Option<Softening> {
        if !self.could_be_rollback(rule) || !*self.may_be_rollback.get_or_init(|| may_be_rollback(self.request)) {
            return None;
        }
        Some(if matches!(self.request.history, History::Known(_)) {
            Softening::Rollback
        } else {
            Softening::MayBeRollback
        })
    }

    /// Whether the workload's history could excuse a finding of this rule.
    pub fn could_be_rollback(&self, rule: &Rule) -> bool {
        // A tenant can forge a revision, so none excuses what only a policy forbids.
        !matches!(rule.category, Category::Policy | Category::Lint)
            && self.changes.may_start_rollout()
            && RevisionKind::of_workload(&self.request.workload.raw).is_some()
    }

    fn may_be_unchanged(&self) -> Option<Softening> {
        (self.changes.template == TemplateChange::Uncertain).then_some(Softening::MayBeUnchanged)
    }

    /// Whether the pods run after all on a cluster that this one may turn out to be.
    fn may_run(&self, rule: &Rule, draft: &Draft) -> Option<Softening> {
        let Self { view, request, changes, budget, .. } = self;
        let readings =
            self.on_other_versions.get_or_init(|| alternatives::on_other_versions(view, request, changes, budget));
        if !readings.iter().all(|reading| reading.agrees_with(rule, draft)) {
            return Some(Softening::UnknownVersion);
        }
        let smallest = self.at_its_minimum.get_or_init(|| alternatives::at_its_minimum(view, request, changes, budget));
        if smallest.as_ref().is_some_and(|smallest| !smallest.agrees_with(rule, draft)) {
            return Some(Softening::MayScaleDown);
        }
        let afterwards =
            self.after_its_release.get_or_init(|| alternatives::after_its_release(view, request, changes, budget));
        (!afterwards.as_ref()?.agrees_with(rule, draft)).then_some(Softening::SameRelease)
    }

    /// The stored object, judged as an update that changes nothing.
    fn before(&self) -> Option<&Assessment> {
        let real_pod = self.request.real_pod.filter(|_| self.changes.template != TemplateChange::Changed);
        let unchanged = Request { workload: self.request.previous?, if_sent_first: None, real_pod, ..*self.request };
        Some(
            self.before
                .get_or_init(|| assess(self.view, &unchanged, &Changes::default(), self.assessment.depth, self.budget)),
        )
    }

    fn already_stored(&self, rule: &Rule, draft: &Draft) -> Option<Softening> {
        if draft.may_hide_others && self.changes.pod || draft.hangs_on_owners && self.claims_new_owner() {
            return None;
        }
        let needed = if rule.category == Category::Syntax { self.assessment.count_like(rule, draft) } else { 1 };
        (self.before()?.count_like(rule, draft) >= needed).then_some(Softening::NoWorse)
    }

    /// Its pods would be taken for those of that owner, and get past the policy on the owner's exception.
    fn claims_new_owner(&self) -> bool {
        let owner = &self.request.workload.metadata.controller;
        owner.is_some()
            && self.request.previous.is_some_and(|stored| stored.metadata.controller != *owner)
            && !self.view.settings.is_controller(self.request.user)
    }

    fn no_more_replicas_affected(&self, category: Category) -> Option<Softening> {
        let before = self.before()?;
        // If the stored object could not be simulated, it may have been just as bad.
        let is_no_worse = matches!(before.not_judged, Some(NotJudged::OutOfSteps | NotJudged::TwoTemplates))
            || self.assessment.affected_replicas(category) <= before.affected_replicas(category);
        is_no_worse.then_some(Softening::NoWorse)
    }

    fn sent_by_controller(&self, draft: &Draft) -> Option<Softening> {
        let is_excused = self.view.settings.is_controller(self.request.user)
            && !draft.binds_controllers
            && !self.merely_missed_defaults(draft);
        is_excused.then_some(Softening::Controller)
    }

    /// Only a controller's word for an owner is followed up, and a slow API server must not cost it its pods.
    fn may_have_exception(&self, draft: &Draft) -> Option<Softening> {
        (draft.rests_on_ancestors && matches!(self.request.ancestors, Ancestors::Unavailable))
            .then_some(Softening::MayHaveException)
    }

    /// Such a pod is denied even to a controller, which then tries again and gets them.
    fn merely_missed_defaults(&self, draft: &Draft) -> bool {
        let request = self.request;
        if request.stored().is_some() || Admitted::of(request, self.view) != Admitted::Fully {
            return false;
        }
        let remaining = self.with_defaults.get_or_init(|| {
            let prepared = prepare(self.view, request.workload, "", Admitted::ExceptOurDefaults);
            let problems = syntax::check(&request.workload.raw, false);
            rules::policy::violations(&Context {
                view: self.view,
                request,
                problems: &problems,
                prepared: &prepared,
                dry_run: None,
                quota: &QuotaRun::default(),
                replicas: 1,
                budget: self.budget,
            })
        });
        remaining.iter().all(|violation| violation.key != draft.key)
    }
}
