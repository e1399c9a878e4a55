//! How an operator sees whether denials are on.
#![cfg(test)]

mod common;

use common::server::Server;
use common::{read, run};

const EMPTY_GROUP: &str = "tests/corpus/autoscalers/an-empty-group-is-unknown/cluster.yaml";
const LIVE_GROUPS: &str = "tests/corpus/autoscalers/every-group-has-nodes-typo/cluster.yaml";

#[test]
fn audit_and_the_metrics_give_the_same_reason() {
    let folder = tempfile::tempdir().unwrap();
    let edited = |name: &str, text: String| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let template = "- {apiVersion: placement-guard.io/v1alpha1, kind: NodeTemplate, metadata: {name: any}, \
        spec: {nodeGroup: gpus, otherLabels: ['*']}}";
    let any_label = edited("any-label", read(EMPTY_GROUP) + template);
    let unlisted = edited("unlisted", read(LIVE_GROUPS).replace("format: 1", "format: 1\n  unlisted: [nodepools]"));
    let starting = edited("starting", read(LIVE_GROUPS).replace("Running", "Initializing"));
    for (flags, reason, said) in [
        (LIVE_GROUPS, None, "Scheduling denials are on"),
        (&format!("{EMPTY_GROUP} --elastic=false"), None, "Scheduling denials are on"),
        (EMPTY_GROUP, Some("unknown_groups"), "Scheduling denials are off: the node group gpus is empty"),
        (&format!("{LIVE_GROUPS} --elastic=true"), Some("elastic"), "is told that an autoscaler may add any node"),
        (&any_label, Some("unknown_labels"), "a new node of any may have any label"),
        (&unlisted, Some("incomplete_view"), "nodepools could not be listed"),
        (&starting, Some("initializing_status"), "still starting"),
    ] {
        let text = run(&format!("audit -A --cluster {flags}"), "").stdout;
        assert!(text.contains(said), "{text}");
        let json = run(&format!("audit -A -o json --cluster {flags}"), "").json();
        assert_eq!(json["denialsOn"], reason.is_none(), "{flags}");
        assert_eq!(json["denialsOff"][0]["reason"].as_str(), reason);

        let server = Server::start(&format!("--cluster {flags}"));
        assert_eq!(server.metric("denials_on", ""), f64::from(reason.is_none()), "{flags}");
        assert_eq!(server.metric("denials_off", reason.unwrap_or_default()), f64::from(reason.is_some()), "{flags}");
    }
}

#[test]
fn a_server_that_only_warns_says_so() {
    let server = Server::start(&format!("--mode warn --cluster {LIVE_GROUPS}"));
    assert_eq!((server.metric("denials_on", ""), server.metric("denials_off", "mode")), (0.0, 1.0));
}
