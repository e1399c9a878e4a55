//! The gates between a workload and a ready pod, and what holds pods at one.

use crate::model::Str;
use crate::model::text::{printable, truncated};

const MAX_QUOTED_CHARS: usize = 1000;

/// The gates, in the order in which a pod meets them. The message of each is its heading in text, and its doc
/// comment the text of docs/reference/reasons.md.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumMessage)]
#[cfg_attr(test, derive(strum::EnumIter))]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Gate {
    /// The controller waits for an earlier pod to be ready, or is paused.
    #[strum(message = "Held back by its controller")]
    Controller,
    /// A deleted pod is still Terminating.
    #[strum(message = "Waiting for a pod to go")]
    Terminating,
    /// The API server refuses the pod, for example because of a ResourceQuota.
    #[strum(message = "Refused at creation")]
    Creation,
    /// No node has taken the pod.
    #[strum(message = "Waiting for the scheduler")]
    Scheduling,
    /// The pod is nominated to a node, and waits for a preempted pod to terminate.
    #[strum(message = "Nominated to a node")]
    Preemption,
    /// A provisioner has yet to create its volume.
    #[strum(message = "Waiting for a provisioner")]
    Provisioning,
    /// The pod has a node, and its volume does not attach.
    #[strum(message = "Waiting for a volume to attach")]
    Attachment,
    /// The pod has a node and is not ready, for example because of its image or a probe.
    #[strum(message = "Scheduled and not starting, for a reason outside placement")]
    Starting,
    /// The pod or the Job has failed.
    #[strum(message = "Failed")]
    Failed,
    /// Nothing says why.
    #[strum(message = "Not explained")]
    Unknown,
}

#[derive(Debug)]
pub struct Hold {
    pub gate: Gate,
    /// Empty where the pods do not exist.
    pub pods: Vec<Str>,
    /// A clause.
    pub cause: String,
    /// What the cluster itself says, in conditions and events.
    pub reported: Vec<String>,
}

impl Hold {
    pub fn new(gate: Gate, cause: impl Into<String>) -> Self {
        Self { gate, pods: Vec::new(), cause: printable(&cause.into()).into_owned(), reported: Vec::new() }
    }

    pub fn reporting<'a>(mut self, messages: impl IntoIterator<Item = &'a str>) -> Self {
        for message in messages.into_iter().map(str::trim).filter(|message| !message.is_empty()) {
            self.reported.push(printable(&truncated(message, MAX_QUOTED_CHARS)).into_owned());
        }
        self
    }
}
