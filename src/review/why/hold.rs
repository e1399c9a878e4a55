//! The gates between a workload and a ready pod, and what holds pods at one.

use crate::model::Str;
use crate::model::text::{printable, truncated};

const MAX_QUOTED_CHARS: usize = 1000;

/// The gates, in the order in which a pod meets them. The message of each is its heading in text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumMessage)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Gate {
    #[strum(message = "Held back by its controller")]
    Controller,
    #[strum(message = "Waiting for a pod to go")]
    Terminating,
    #[strum(message = "Refused at creation")]
    Creation,
    #[strum(message = "Waiting for the scheduler")]
    Scheduling,
    #[strum(message = "Nominated to a node")]
    Preemption,
    #[strum(message = "Waiting for a provisioner")]
    Provisioning,
    #[strum(message = "Waiting for a volume to attach")]
    Attachment,
    #[strum(message = "Scheduled and not starting, for a reason outside placement")]
    Starting,
    #[strum(message = "Failed")]
    Failed,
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
