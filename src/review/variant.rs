//! Reviews a workload again with one thing changed. The answers are compared by the ids of their findings.

use std::cell::RefCell;
use std::rc::Rc;

use super::assess::{Assessment, assess};
use super::question::{Depth, Question};
use crate::cluster::kinds::{node_pool, node_template, placement_policy};
use crate::cluster::{Cluster, scaler};
use crate::compare::{Changes, TemplateChange};
use crate::model::Str;
use crate::model::finding::Softening;
use crate::model::resources::PodLevel;
use crate::model::version::Behaviour;
use crate::model::workload::Workload;
use crate::next_pod::{Reading, Size};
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
    /// The next pod requests as much as the existing ones, as it does under a vertical autoscaler.
    AsLargeAsItsPods,
    WithHighestDefaults,
    /// A pod that our mutating webhook has missed gets its defaults after all.
    WithOurDefaults,
    WithoutDevices,
}

impl Variant {
    /// Puts the changed question to `answer`. `None` where there is nothing to change.
    pub fn ask<T>(&self, question: &Question, answer: impl FnOnce(&Question) -> T) -> Option<T> {
        let Question { view, request, changes, reading, .. } = *question;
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
            Self::AsLargeAsItsPods => {
                Some(answer(&Question { reading: Reading { size: Size::Largest, ..reading }, ..*question }))
            }
            Self::WithHighestDefaults => {
                Some(answer(&Question { reading: Reading { takes_highest_defaults: true, ..reading }, ..*question }))
            }
            Self::WithOurDefaults => {
                let reading = Reading { has_missed_our_defaults: true, ..reading };
                Some(answer(&Question { reading, depth: Depth::PolicyAndSyntax, ..*question }))
            }
            Self::WithoutDevices => {
                Some(answer(&Question { reading: Reading { lacks_devices: true, ..reading }, ..*question }))
            }
        }
    }
}

/// The variants of one question. Each is assessed once at most, and only when an answer hangs on it.
pub struct Variants<'a> {
    pub question: Question<'a>,
    assessed: RefCell<Vec<(Variant, Option<Rc<Assessment>>)>>,
}

impl<'a> Variants<'a> {
    pub fn of(question: Question<'a>) -> Self {
        Self { question, assessed: RefCell::default() }
    }

    pub fn get(&self, variant: Variant) -> Option<Rc<Assessment>> {
        if let Some((_, known)) = self.assessed.borrow().iter().find(|(known, _)| *known == variant) {
            return known.clone();
        }
        let assessment = variant.ask(&self.question, assess).map(Rc::new);
        self.assessed.borrow_mut().push((variant, assessment.clone()));
        assessment
    }

    /// One assessment for each other way in which a cluster of this version may behave.
    pub fn on_other_versions(&self) -> Vec<Rc<Assessment>> {
        let Question { view, request, .. } = self.question;
        if !depends_on_version(request.workload) && !request.previous.is_some_and(depends_on_version) {
            return Vec::new();
        }
        let nodes = &view.cluster.nodes;
        let newest_kubelet = || nodes.among(&nodes.all).filter_map(|node| Some(node.kubelet_version?.minor)).max();
        let behaviours = Behaviour::other_readings(view.cluster.version, newest_kubelet);
        behaviours.into_iter().filter_map(|behaviour| self.get(Variant::OnVersion(behaviour))).collect()
    }
}

/// Whether the workload uses anything in which a difference between versions could decide a denial.
fn depends_on_version(workload: &Workload) -> bool {
    let template = &workload.template;
    template.pod_level != PodLevel::default()
        || template.host_ports.iter().any(|port| port.is_of_sidecar)
        || template.placement.terms.iter().any(|term| term.namespace_selector.is_some())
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
