//! Reviews a workload again with one thing changed. The answers are compared by the ids of their findings.

use super::question::{Depth, Question};
use crate::cluster::kinds::{namespace, node_pool, node_template, placement_policy};
use crate::cluster::{Cluster, scaler};
use crate::compare::{Changes, TemplateChange};
use crate::model::{Behaviour, Softening, Str};
use crate::next_pod::{Doubts, Reading, Size};
use crate::request::Request;
use crate::scheduler::Elastic;
use crate::view::View;

#[derive(Clone, Debug, PartialEq)]
pub enum Variant {
    /// The object that an update replaces, as an update that changes nothing.
    Stored,
    /// Another version of Kubernetes, which we cannot tell from the cluster's.
    OnVersion(Behaviour),
    /// The fewest replicas that the workload's autoscaler goes down to.
    AtAutoscalerMinimum,
    /// The cluster once the rest of the workload's Helm, Flux or Argo CD release has been applied.
    AfterItsRelease,
    WithoutPolicies(Vec<Str>),
    /// The update also edits an environment value or the like, which a snapshot cannot show.
    WithEditedFreeText,
    /// The next pod gets the containers that were injected into the existing ones.
    WithSidecars,
    /// The next pod gets the node selector of its namespace.
    WithNamespaceSelector,
    /// The next pod requests as much as the existing ones, as it does under a vertical autoscaler.
    AsLargeAsItsPods,
    WithHighestDefaults,
    /// A pod that our mutating webhook has missed gets its defaults after all.
    WithOurDefaults,
    WithoutDevices,
    /// Nothing counts that an operator or a vertical autoscaler may set otherwise than we predict.
    OnlyWhatIsSure,
}

impl Variant {
    /// Puts the changed question to `answer`. `None` where there is nothing to change.
    pub fn ask<T>(&self, question: &Question, answer: impl FnOnce(&Question) -> T) -> Option<T> {
        let Question { view, request, changes, reading, .. } = *question;
        let read = |reading: Reading| Question { reading, ..*question };
        match self {
            Self::Stored => {
                let real_pod = if changes.template == TemplateChange::Changed { None } else { request.real_pod };
                let request = &Request { workload: request.previous?, real_pod, ..*request };
                Some(answer(&Question { request, changes: Changes::default(), ..*question }))
            }
            Self::OnVersion(behaviour) => {
                let cluster = &Cluster { behaviour: *behaviour, ..view.cluster.clone() };
                Some(answer(&Question { view: &View { cluster, ..*view }, ..*question }))
            }
            Self::AtAutoscalerMinimum => {
                let floor = scaler::of(view.cluster, request.workload)?.scaler.floor();
                let workload =
                    &(floor < request.workload.spec.replicas).then(|| request.workload.with_replicas(floor))?;
                Some(answer(&Question { request: &Request { workload, ..*request }, ..*question }))
            }
            Self::AfterItsRelease => after_its_release(question, answer),
            Self::WithoutPolicies(names) => {
                let mut policies = view.policies.clone();
                for name in names {
                    policies.remove(name);
                }
                Some(answer(&Question { view: &View { policies: &policies, ..*view }, ..*question }))
            }
            Self::WithEditedFreeText => {
                let changes = Changes { template: TemplateChange::Uncertain, may_edit_free_text: false, ..changes };
                Some(answer(&Question { changes, ..*question }))
            }
            Self::WithSidecars => {
                let reading = Reading { has_sidecars: true, ..reading };
                let only_warns = question.only_warns.or(Some(Softening::Injected));
                Some(answer(&Question { reading, only_warns, ..*question }))
            }
            Self::WithNamespaceSelector => {
                let is_news = !reading.has_namespace_selector
                    && namespace::has_node_selector(view.cluster, request.workload.namespace);
                let reading = Reading { has_namespace_selector: true, ..reading };
                let only_warns = question.only_warns.or(Some(Softening::NamespaceSelector));
                is_news.then(|| answer(&Question { reading, only_warns, ..*question }))
            }
            Self::WithOurDefaults => {
                let reading = Reading { has_missed_our_defaults: true, ..reading };
                Some(answer(&Question { reading, depth: Depth::PolicyAndSyntax, ..*question }))
            }
            Self::AsLargeAsItsPods => Some(answer(&read(Reading { size: Size::Largest, ..reading }))),
            Self::WithHighestDefaults => Some(answer(&read(Reading { takes_highest_defaults: true, ..reading }))),
            Self::WithoutDevices => Some(answer(&read(Reading { lacks_devices: true, ..reading }))),
            Self::OnlyWhatIsSure => Some(only_what_is_sure(question, answer)),
        }
    }
}

fn only_what_is_sure<T>(question: &Question, answer: impl FnOnce(&Question) -> T) -> T {
    let Question { view, request, reading, .. } = *question;
    let predicted = request.workload;
    let most_replicas = if Doubts::of(view, predicted, true).leave_count_open() { 1 } else { u64::MAX };
    let mut workload = predicted.with_replicas(predicted.spec.replicas.min(most_replicas));
    if let Some(template) = predicted.raw.group.and_then(|group| group.template_without_guesses.as_ref()) {
        workload = workload.with_template(template);
    }
    let reading = Reading { is_only_what_is_sure: true, ..reading };
    answer(&Question { request: &Request { workload: &workload, ..*request }, reading, ..*question })
}

/// A tool sends a release's custom resources, and deletes what it has dropped, after its workloads.
fn after_its_release<T>(question: &Question, answer: impl FnOnce(&Question) -> T) -> Option<T> {
    let Question { view, request, .. } = *question;
    let objects = view.cluster.objects_of(request.release()?, request.workload.namespace);
    if objects.is_empty() && !request.workload.template.placement.has_hard_spread() {
        return None;
    }
    let mut policies = view.policies.clone();
    let mut settings = view.settings.clone();
    settings.assumptions.expects_other_workloads = true;
    for object in &objects {
        if *object.kind == placement_policy::KIND {
            policies.remove(object.name);
        } else if [&node_pool::KIND, &node_template::KIND].contains(&object.kind) {
            settings.assumptions.elastic = Elastic::Yes;
        }
    }
    let cluster = view.cluster.with_emptied(&objects);
    let view = &View { cluster: &cluster, policies: &policies, settings: &settings, ..*view };
    Some(answer(&Question { view, ..*question }))
}
