//! Assesses each variant of one question once at most, and only when an answer hangs on it.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Assessment, assess};
use crate::model::{Behaviour, PodLevel, Workload};
use crate::request::Request;
use crate::review::question::Question;
use crate::review::variant::Variant;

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
        let request = &Request { wants_proposals: false, ..*self.question.request };
        let assessment = variant.ask(&Question { request, ..self.question }, assess).map(Rc::new);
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
