//! Takes one version of a workload through its next pod, its dry run and the rules.

mod doubts;
mod partition;
mod variants;

use std::collections::{BTreeMap, BTreeSet};

pub use self::variants::Variants;
use super::question::{Depth, Question};
use super::variant::Variant;
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::node;
use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::cluster::kinds::resource_quota::Used;
use crate::cluster::scaler::{self, NamedScaler};
use crate::compare::Changes;
use crate::dry_run::quota::{QuotaRun, Trouble};
use crate::dry_run::{NotJudged, Replicas, Rollout, Succession, check_policies_are_known, quota, simulate};
use crate::model::syntax::{self, Problem};
use crate::model::{Action, Category, Footprint, GroupDoubt, Kind, Str, Verdict, Workload};
use crate::next_pod::own_pods::OwnPods;
use crate::next_pod::{Differences, NextPod};
use crate::policy::Policy;
use crate::request::{Origin, RealPod, Request};
use crate::rules::context::Context;
use crate::rules::{self, Draft, Rule, invalid_syntax};
use crate::scheduler::neighbours::Neighbours;
use crate::scheduler::steps::Steps;
use crate::scheduler::verdict::{self, Judgement};
use crate::view::View;

/// What the steps found, without anything that they borrowed from each other.
#[derive(Default)]
pub struct Assessment {
    pub drafts: Vec<(&'static Rule, Draft)>,
    /// The strictest that the policies set for each rule, and the policy that sets it.
    pub rule_actions: BTreeMap<String, (Action, Str)>,
    /// The policies whose defaults or assumed requests narrow the nodes of its pods.
    pub narrowing_policies: BTreeSet<Str>,
    pub outcome: Judgement,
    pub not_judged: Option<NotJudged>,
    pub verdict_rests_on: Kinds,
    pub replicas: u64,
    /// No pod would wait, whatever is wrong.
    pub is_idle: bool,
    /// The workload is a group of a custom resource that wants pods, and has some.
    pub is_group_with_pods: bool,
    pub has_several_revisions: bool,
    /// The workload's controller has pods to make.
    pub lacks_pods: bool,
    pub is_held_at_creation: bool,
    pub has_uncertain_defaults: bool,
    lacks_pod_below_partition: bool,
    /// Why its pods may differ from the predicted ones, as a clause.
    doubt: Option<String>,
    pub differences: Differences,
    pub footprint: Footprint,
    /// Only for a workload that is applied with others.
    pub succession: Option<Box<Succession>>,
    pub quota_usage: Vec<Used>,
    pub quota_trouble: Option<Trouble>,
}

pub fn assess(question: &Question) -> Assessment {
    let Question { view, request, .. } = *question;
    let scaler = scaler::of(view.cluster, request.workload);
    let workload = as_it_will_run(question, scaler.as_ref());
    let previous = request.previous.zip(scaler.as_ref()).map(|(previous, found)| scaled(previous, found));
    let running = Request {
        workload: workload.as_ref().unwrap_or(request.workload),
        previous: previous.as_ref().or(request.previous),
        ..*request
    };
    let running = Question { request: &running, ..*question };

    let mut assessment = doubts::settle(&running, assess_as_it_runs(&running), assess_as_it_runs);
    // A device can only narrow the nodes, so what never runs without it never runs.
    if assessment.not_judged.as_ref().is_some_and(NotJudged::is_about_extended_resource)
        && !question.reading.lacks_devices
        && let Some(without_devices) = Variant::WithoutDevices.ask(question, assess)
        && without_devices.outcome.verdict == Verdict::Unschedulable
    {
        return without_devices;
    }
    if let Some(found) = &scaler {
        assessment.name_autoscaler(found, request.workload.spec.replicas);
    }
    assessment
}

fn assess_as_it_runs(question: &Question) -> Assessment {
    let whole = run_steps(question);
    if whole.lacks_pod_below_partition { partition::join_both_sides(question, whole, run_steps) } else { whole }
}

/// The workload as its autoscaler or its operator will run it. `None` if that is as it is written.
fn as_it_will_run<'a>(question: &Question<'a>, scaler: Option<&NamedScaler>) -> Option<Workload<'a>> {
    let written = question.request.workload;
    let drops_claims = written.raw.group.is_some()
        && !written.spec.claim_templates.is_empty()
        && may_have_unseen_claims(question.view, question.request);
    // An operator may run a finished resource again once its pods are changed.
    let runs_again =
        written.kind == Kind::Custom && written.status.has_finished && question.changes.may_start_rollout();
    let mut workload = match scaler {
        Some(found) => scaled(written, found),
        None if drops_claims || runs_again => written.with_replicas(written.spec.replicas),
        None => return None,
    };
    if drops_claims {
        workload.spec.claim_templates.clear();
    }
    workload.status.has_finished &= !runs_again;
    Some(workload)
}

fn scaled<'a>(workload: &Workload<'a>, found: &NamedScaler) -> Workload<'a> {
    workload.with_replicas(found.scaler.bound(workload.spec.replicas))
}

/// An operator names its claims as it likes, so those of a stored group, or of an earlier one of its name, would be taken
/// for missing.
fn may_have_unseen_claims(view: &View, request: &Request) -> bool {
    let workload = request.workload;
    let is_named_after_it = |claim: &str| format!("-{claim}-").contains(&format!("-{}-", workload.name));
    request.stored().is_some()
        || view.gaps.may_omit_storage
        || view.cluster.objects.all_in::<Claim>(workload.namespace).any(|(name, _)| is_named_after_it(name))
}

/// Takes every pod that is made from now on to have the request's template.
fn run_steps(question: &Question) -> Assessment {
    let Question { view, request, ref changes, depth, reading, awaited, steps, .. } = *question;
    // The syntax is that of what the author wrote.
    let problems = syntax::check(&request.workload.raw, !request.is_decoded());
    let admitted = match request.real_pod {
        Some(RealPod::Admitted(pod)) => Some(request.workload.with_template(pod)),
        _ => None,
    };
    let written = &request.workload.template;
    let workload = admitted.as_ref().unwrap_or(request.workload);
    let request = &Request { workload, ..*request };
    let judged = check_can_be_judged(view, request, &problems, depth);
    let own_pods = judged.clone().and_then(|()| find_own_pods(view, request, changes, steps));
    let mut next_pod = NextPod::of(view, request, own_pods.as_ref().ok(), reading);
    if admitted.is_some() {
        next_pod.compare_with_template(&workload.template, written);
    }
    // A dry run may have borrowed another account.
    if admitted.is_some() && request.origin == Origin::Manifest {
        next_pod.check_service_account(view, written.service_account);
    }
    let judged = judged.and_then(|()| check_policies_are_known(&next_pod));
    let own_pods = judged.clone().and(own_pods);
    let replicas = own_pods.and_then(|own| Ok(Replicas::new(view, workload, next_pod.scheduled(), own, steps)?));
    let dry_run =
        replicas.as_ref().map_err(Clone::clone).and_then(|replicas| simulate(view, request, &next_pod, replicas));

    let quota = replicas
        .as_ref()
        .map_or(Ok(QuotaRun::default()), |replicas| quota::judge(view, request, changes, &next_pod, replicas));
    let (quota, quota_not_judged) = quota.map_or_else(|reason| (QuotaRun::default(), Some(reason)), |run| (run, None));

    let mut assessment = Assessment::new(workload, replicas.as_ref().ok());
    let context = Context {
        view,
        request,
        problems: &problems,
        next_pod: &next_pod,
        dry_run: dry_run.as_ref().ok(),
        awaited,
        steps,
        quota: &quota,
        replicas: assessment.replicas.max(1),
    };
    assessment.run_rules(&context, if judged.is_ok() { depth } else { Depth::PolicyAndSyntax });
    match dry_run {
        Ok(mut run) => {
            let is_shown = !request.is_admission() && !request.wants_proposals && !view.settings.skips_scoring;
            if is_shown && !matches!(run.rollout, Some(Rollout::Started { .. })) {
                view.with_scoring_steps(|steps| verdict::show_scored(&run.task, steps, &mut run.outcome));
            }
            if let Some(shared) = &run.shared_volume {
                shared.limit(&mut run.outcome);
            }
            assessment.verdict_rests_on = run.verdict_rests_on().clone();
            assessment.outcome = run.outcome;
        }
        Err(reason) => {
            if reason == NotJudged::NoNodes {
                assessment.verdict_rests_on.insert(&node::KIND);
            }
            assessment.not_judged = Some(reason);
        }
    }
    assessment.is_held_at_creation = !next_pod.refusals.is_empty()
        || next_pod.missing_objects.iter().any(|object| !view.gaps.lacks(object.kind))
        || quota.trouble() >= Some(Trouble::RolloutWaits);
    assessment.take_quota(quota, quota_not_judged);
    if let (Some(_), Ok(replicas)) = (awaited, &replicas) {
        assessment.succession = Some(Box::new(replicas.succession(request)));
    }
    assessment.differences = next_pod.differences;
    assessment.doubt = next_pod.doubts.cause();
    assessment.rule_actions = rule_actions(&next_pod.policies);
    assessment.narrowing_policies = next_pod.additions.narrowing_policies().cloned().collect();
    assessment.has_uncertain_defaults = next_pod.has_uncertain_defaults;
    assessment.footprint = next_pod.pod.footprint;
    assessment
}

fn check_can_be_judged(view: &View, request: &Request, problems: &[Problem], depth: Depth) -> Result<(), NotJudged> {
    if !problems.iter().all(|problem| invalid_syntax::is_understood(problem, request, view.cluster)) {
        Err(NotJudged::NotUnderstood)
    } else if depth == Depth::PolicyAndSyntax {
        Err(NotJudged::NotSimulated)
    } else if let Some((GroupDoubt::Changed, field)) = request.workload.raw.group.and_then(|group| group.doubt.as_ref())
    {
        Err(NotJudged::Operator(GroupDoubt::Changed, field.clone()))
    } else {
        Ok(())
    }
}

fn find_own_pods<'a>(
    view: &View<'a>,
    request: &Request,
    changes: &Changes,
    steps: &'a Steps<'a>,
) -> Result<OwnPods<'a>, NotJudged> {
    if !view.gaps.has_nodes_and_pods() {
        return Err(NotJudged::NoView);
    }
    Ok(OwnPods::find(Neighbours { cluster: view.cluster, steps }, request, changes)?)
}

pub fn rule_actions(policies: &[&Policy]) -> BTreeMap<String, (Action, Str)> {
    let mut strictest = BTreeMap::<String, (Action, Str)>::new();
    for policy in policies {
        for (rule, action) in &policy.rule_actions {
            if strictest.get(rule).is_none_or(|(known, _)| action > known) {
                strictest.insert(rule.clone(), (*action, policy.name.clone()));
            }
        }
    }
    strictest
}

impl Assessment {
    fn new(workload: &Workload, replicas: Option<&Replicas>) -> Self {
        let count = replicas.map_or(workload.spec.replicas, |replicas| replicas.count);
        Self {
            // Only a view can say how many pods a DaemonSet has.
            replicas: if workload.kind == Kind::DaemonSet && replicas.is_none() { 0 } else { count },
            is_idle: count == 0 || workload.spec.is_suspended,
            is_group_with_pods: workload.kind == Kind::Custom
                && count > 0
                && replicas.is_some_and(|replicas| replicas.own.exist()),
            has_several_revisions: replicas.is_some_and(|replicas| replicas.own.has_several_revisions()),
            lacks_pods: count > 0 && replicas.is_some_and(|replicas| replicas.task().missing_replicas() > 0),
            lacks_pod_below_partition: replicas.is_some_and(|replicas| replicas.lacks_pod_below_partition(workload)),
            ..Self::default()
        }
    }

    /// For drafts that come from outside the steps. `policies` are those that select the workload's pods.
    pub fn of_drafts(workload: &Workload, policies: &[&Policy], drafts: Vec<(&'static Rule, Draft)>) -> Self {
        Self { drafts, rule_actions: rule_actions(policies), ..Self::new(workload, None) }
    }

    /// Says so where it is the autoscaler, and not the `written` replicas, that asks for too many.
    fn name_autoscaler(&mut self, found: &NamedScaler, written: u64) {
        let replicas = found.scaler.bound(written);
        // Where not one pod has a place, their number is not what is wrong.
        let is_about_number =
            replicas == found.scaler.min && (1..replicas).contains(&(self.outcome.placements.len() as u64));
        for (_, draft) in self.drafts.iter_mut().filter(|(rule, _)| rule.category.keeps_pods_from_running()) {
            draft.rests_on.extend((replicas > written).then_some(found.kind));
            if is_about_number {
                draft.message += &format!(" {found} keeps at least {replicas} replicas.");
            }
        }
    }

    fn run_rules(&mut self, context: &Context, depth: Depth) {
        for &rule in rules::ALL.iter().filter(|rule| depth.includes(rule)) {
            match (rule.check)(context) {
                Ok(drafts) => self.drafts.extend(drafts.into_iter().map(|draft| (rule, draft))),
                Err(out_of_steps) => self.not_judged = Some(out_of_steps.into()),
            }
        }
    }

    /// What a quota proves holds whatever the scheduler does, and the other way round.
    fn take_quota(&mut self, quota: QuotaRun, not_judged: Option<NotJudged>) {
        let was_proven = self.outcome.verdict == Verdict::Unschedulable;
        self.quota_trouble = quota.trouble();
        let not_judged = not_judged.or(quota.supplier.as_ref().map(|_| NotJudged::MayBeSupplied));
        if quota.supplier.is_none() {
            quota.limit(&mut self.outcome, self.replicas.max(1));
        }
        if !was_proven && self.outcome.verdict == Verdict::Unschedulable {
            self.not_judged = None;
            self.verdict_rests_on = quota.rests_on;
        } else if !was_proven {
            self.not_judged = self.not_judged.take().or(not_judged);
        }
        self.quota_usage = quota.usage;
    }

    /// Two faults can share a key, as when one misspelling is made twice.
    pub fn count_like(&self, rule: &Rule, draft: &Draft) -> usize {
        self.drafts.iter().filter(|(own_rule, own)| own_rule.id == rule.id && own.key == draft.key).count()
    }

    /// Whether it has this finding too, and is as sure of it.
    pub fn agrees_with(&self, rule: &Rule, draft: &Draft) -> bool {
        self.agreeing_draft(rule, draft).is_some()
    }

    fn agreeing_draft(&self, rule: &Rule, draft: &Draft) -> Option<&Draft> {
        let agrees = |(own_rule, own): &&(&Rule, Draft)| {
            own_rule.id == rule.id && own.key == draft.key && own.at_most >= draft.at_most
        };
        self.drafts.iter().find(agrees).map(|(_, own)| own)
    }

    /// How many replicas a finding of this category is about.
    pub fn affected_replicas(&self, category: Category) -> u64 {
        let is_fatal = |(rule, draft): &(&Rule, Draft)| {
            matches!(rule.category, Category::Contradiction | Category::Rejected) && draft.at_most == Action::Deny
        };
        // An operator that is paused leaves its pods as they are, and those that wait go on waiting.
        if self.is_idle && !self.is_group_with_pods {
            0
        } else if self.not_judged.is_some() && self.drafts.iter().any(is_fatal) {
            self.replicas.max(1)
        } else if self.not_judged.is_none() && category == Category::Pending {
            self.replicas.saturating_sub(self.outcome.placements.len() as u64)
        } else {
            self.outcome.unplaceable
        }
    }
}
