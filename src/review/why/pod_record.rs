//! What a pod's own status says of it.

use serde_json::Value;
use smol_str::format_smolstr;

use super::hold::{Gate, Hold};
use crate::cluster::kinds::pod;
use crate::model::metadata::namespace_or;
use crate::model::{Footprint, Json, Str};

/// What a container waits for on its way up, which says nothing of what is wrong.
const STARTING_REASONS: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

pub struct ContainerTrouble<'a> {
    pub cause: String,
    pub message: Option<&'a str>,
}

pub struct PodRecord<'a> {
    pub object: &'a Value,
    pub name: &'a str,
    pub node_name: &'a str,
    pub footprint: Footprint,
    pub is_ready: bool,
    pub has_ended: bool,
}

impl<'a> PodRecord<'a> {
    pub fn read(object: &'a Value) -> Self {
        Self {
            object,
            name: object["metadata"]["name"].text(),
            node_name: object["spec"]["nodeName"].text(),
            footprint: Footprint::read(object, namespace_or(object, "default").into()),
            is_ready: pod::is_ready(object),
            has_ended: pod::has_ended(object),
        }
    }

    pub fn is_active(&self) -> bool {
        !self.has_ended && !self.footprint.is_terminating
    }

    pub fn has_failed(&self) -> bool {
        self.object["status"]["phase"] == "Failed"
    }

    pub fn created_at(&self) -> &'a str {
        self.object["metadata"]["creationTimestamp"].text()
    }

    /// The statuses of the pod's containers, init containers first.
    fn container_statuses(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        let status = &self.object["status"];
        status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items())
    }

    /// The pod's claims, with those of its ephemeral volumes.
    pub fn claim_names(&self) -> Vec<Str> {
        let ephemeral = self.object["spec"]["volumes"].items().iter().filter(|volume| volume["ephemeral"].is_object());
        let ephemeral = ephemeral.map(|volume| format_smolstr!("{}-{}", self.name, volume["name"].text()));
        self.footprint.claims.iter().cloned().chain(ephemeral).collect()
    }

    /// The kubelet starts no container until every volume is attached.
    pub fn has_got_past_volumes(&self) -> bool {
        let has_begun = |container: &Value| {
            let state = &container["state"];
            !STARTING_REASONS.contains(&state["waiting"]["reason"].text())
                || state["running"].is_object()
                || state["terminated"].is_object()
        };
        self.object["status"]["phase"] == "Running" || self.container_statuses().any(has_begun)
    }

    /// A container that keeps crashing is by turns waiting, running and terminated.
    pub fn container_trouble(&self) -> Option<ContainerTrouble<'a>> {
        self.container_statuses().filter(|container| !container["ready"].is_true()).find_map(|container| {
            let waiting = &container["state"]["waiting"];
            let reason = Some(waiting["reason"].text()).filter(|reason| !STARTING_REASONS.contains(reason));
            let exit = failed_exit(&container["state"]).or_else(|| failed_exit(&container["lastState"]));
            let trouble = match (reason, exit) {
                (Some(reason), Some(exit)) => format!("is in {reason}, and last {exit}"),
                (Some(reason), None) => format!("is in {reason}"),
                (None, Some(exit)) => format!("last {exit}"),
                (None, None) => return None,
            };
            let cause = format!("the container {} {trouble}", container["name"].text());
            Some(ContainerTrouble { cause, message: waiting["message"].as_str() })
        })
    }

    /// The progress of a pod that is on a node, is not ready, and has no container in trouble.
    pub fn how_far_it_got(&self) -> String {
        let status = &self.object["status"];
        let is_at_work =
            |container: &&Value| container["state"]["running"].is_object() && !container["ready"].is_true();
        if status["phase"] == "Running" {
            "it runs and is not ready, as when a readiness probe or gate has not passed".into()
        } else if let Some(container) = status["initContainerStatuses"].items().iter().find(is_at_work) {
            format!("the init container {} is still at work", container["name"].text())
        } else {
            "no container has started".into()
        }
    }

    /// Why a failed pod ended.
    pub fn failure(&self) -> Hold {
        let status = &self.object["status"];
        let exited = self
            .container_statuses()
            .find_map(|container| Some((container["name"].text(), failed_exit(&container["state"])?)));
        let cause = match (status["reason"].text(), exited) {
            ("", Some((container, exit))) => format!("the container {container} {exit}"),
            ("", None) => "it has failed".into(),
            (reason, _) => format!("it was ended with {reason}"),
        };
        Hold { pods: vec![self.name.into()], ..Hold::new(Gate::Failed, cause).reporting(status["message"].as_str()) }
    }
}

/// How a container failed, such as `exited with 137 (OOMKilled)`. `None` for a state that is no failure.
fn failed_exit(state: &Value) -> Option<String> {
    let terminated = &state["terminated"];
    let code = terminated["exitCode"].integer().filter(|code| *code != 0)?;
    Some(match terminated["reason"].text() {
        "" | "Error" => format!("exited with {code}"),
        reason => format!("exited with {code} ({reason})"),
    })
}
