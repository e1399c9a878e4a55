//! The gates between a workload and a ready pod, and what holds pods at one.

use crate::model::Str;
use crate::model::text::{printable, truncated};

const MAX_QUOTED_CHARS: usize = 1000;

/// The gates, in the order in which a pod meets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    Controller,
    Terminating,
    Creation,
    Scheduling,
    Preemption,
    Provisioning,
    Attachment,
    Starting,
    Failed,
    Unknown,
}

impl Gate {
    /// The gate's name in JSON, and its heading in text.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Controller => ("controller", "Held back by its controller"),
            Self::Terminating => ("terminating", "Waiting for a pod to go"),
            Self::Creation => ("creation", "Refused at creation"),
            Self::Scheduling => ("scheduling", "Waiting for the scheduler"),
            Self::Preemption => ("preemption", "Nominated to a node"),
            Self::Provisioning => ("provisioning", "Waiting for a provisioner"),
            Self::Attachment => ("attachment", "Waiting for a volume to attach"),
            Self::Starting => ("starting", "Scheduled and not starting, for a reason outside placement"),
            Self::Failed => ("failed", "Failed"),
            Self::Unknown => ("unknown", "Not explained"),
        }
    }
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
