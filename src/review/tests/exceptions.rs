//! Whom a policy's exception covers, and the ways in which someone else might get under it.

use serde_json::{Value, json};

use super::*;
use crate::model::{Action, Owner, Softening};
use crate::request::Origin;
use crate::review::{Report, review_unreadable};
use crate::testing::*;

const BREAKS: &str = "{tolerations: [{key: reserved, operator: Exists}]}";
const OPERATOR: &str = "system:serviceaccount:operators:database";
const POD_MAKER: &str = "system:serviceaccount:kube-system:replicaset-controller";

/// The exception is for the namespace `shop`, with these further fields.
fn excepting(fields: &str) -> Scene {
    Scene::new().with_policy(&format!(
        "{{denyControllerPods: true, require: {{forbiddenTaints: [{{key: reserved}}], forbiddenFields: [nodeName]}},
        exceptions: [{{namespaces: [shop], reason: Collects metrics., {fields}}}]}}"
    ))
}

fn sent_by(user: &'static str, scene: &Scene) -> Scene {
    Scene { user, ..scene.clone() }
}

fn pod_of(api_version: &str, kind: &str, name: &str) -> Value {
    with_metadata(owned(pod(BREAKS), api_version, kind, name), "{name: one, labels: {pod-template-hash: 7d9f}}")
}

fn action(report: &Report) -> Action {
    report.finding("policy").action
}

#[test]
fn every_listed_field_has_to_match() {
    for (fields, expected) in [
        ("", Action::Audit),
        ("kinds: [Job, Deployment], names: [web], requirements: [forbiddenTaints]", Action::Audit),
        ("kinds: [DaemonSet], names: [web]", Action::Deny),
        ("names: [we, web-2]", Action::Deny),
        ("requirements: [forbiddenFields]", Action::Deny),
    ] {
        assert_eq!(action(&excepting(fields).admit(&deployment(1, BREAKS))), expected, "{fields}");
    }
    let elsewhere = with_metadata(deployment(1, BREAKS), "{namespace: shop-2}");
    assert!(!excepting("").admit(&elsewhere).is_allowed());
}

#[test]
fn it_excuses_from_nothing_but_its_own_policys_requirements() {
    let scene = excepting("");
    assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), DENIED);
    let with_another = scene.with_object("PlacementPolicy", "other", "spec: {require: {allowedTolerations: []}}");
    assert_eq!(with_another.admit(&deployment(1, BREAKS)).outline(), "fits: policy=deny policy=audit");
}

#[test]
fn it_warns_before_it_expires_and_the_denial_says_that_it_has() {
    let until = |time: &str| excepting(&format!("expires: '{time}'")).admit(&deployment(1, BREAKS));
    let lasting = until("2026-01-15T12:00:01Z");
    assert_eq!((action(&lasting), lasting.findings[0].spared_by()), (Action::Audit, Some(Softening::Exception)));
    let expiring = until("2026-01-01T12:00:01Z");
    assert_eq!(action(&expiring), Action::Warn);
    let sentence = expiring.findings[0].sentence();
    assert!(sentence.contains("(Collects metrics), which expires soon, at 2026-01-01T12:00:01Z"));
    for time in ["2026-01-01T12:00:00Z", "2026-01-01T12:59:00+01:00", "0000-01-01T00:00:00+23:59"] {
        let expired = until(time);
        assert_eq!(action(&expired), Action::Deny);
        assert!(expired.findings[0].message.ends_with(&format!("Its exception (Collects metrics) expired at {time}.")));
    }
    assert_eq!(action(&until("9999-12-31T23:59:59.999999999-23:59")), Action::Audit);
}

#[test]
fn a_renewal_counts_whichever_comes_first() {
    let old = "{namespaces: [shop], reason: Old, expires: '2020-01-01T00:00:00Z'}";
    let new = "{namespaces: [shop], reason: New, expires: '2030-01-01T00:00:00Z'}";
    for list in [[old, new], [new, old]] {
        let policy = format!("{{require: {{allowedTolerations: []}}, exceptions: [{}]}}", list.join(","));
        assert_eq!(Scene::new().with_policy(&policy).admit(&deployment(1, BREAKS)).outline(), "fits: policy=audit");
    }
}

#[test]
fn what_it_let_in_is_tolerated_after_it_expires_as_any_stored_violation_is() {
    let stored = deployment(1, BREAKS);
    let report = excepting("expires: '2020-01-01T00:00:00Z'").update(&stored, &stored);
    assert_eq!(report.findings[0].spared_by(), Some(Softening::NoWorse));
}

#[test]
fn it_covers_what_the_controllers_make_and_nothing_that_merely_claims_the_owner() {
    let of_rollout = pod_of("apps/v1", "ReplicaSet", "agent-5c");
    let cases = [
        ("Deployment", owned(workload("ReplicaSet", 1, BREAKS), "apps/v1", "Deployment", "agent")),
        ("Deployment", pod_of("apps/v1", "ReplicaSet", "agent-7d9f")),
        ("Rollout", with_metadata(of_rollout, "{labels: {rollouts-pod-template-hash: 5c}}")),
        ("DaemonSet", pod_of("apps/v1", "DaemonSet", "agent")),
        ("StatefulSet", pod_of("apps/v1", "StatefulSet", "agent")),
        ("CronJob", owned(workload("Job", 1, BREAKS), "batch/v1", "CronJob", "agent")),
        ("CronJob", pod_of("batch/v1", "Job", "agent-29453760")),
    ];
    for (kind, object) in cases {
        let mut scene = excepting(&format!("kinds: [{kind}], names: [agent]"));
        scene.settings.controller_users.push(OPERATOR.into());
        assert_eq!(action(&sent_by(POD_MAKER, &scene).admit(&object)), Action::Audit, "{object}");
        for forger in ["alice", "system:serviceaccount:shop:replicaset-controller", "system:node:worker-1", OPERATOR] {
            assert_eq!(action(&sent_by(forger, &scene).admit(&object)), Action::Deny, "{forger}: {object}");
        }
        assert_eq!(action(&scene.check(&object)), Action::Deny, "{object}");
    }
}

#[test]
fn a_name_that_only_starts_like_the_excepted_one_is_not_covered() {
    let scene = sent_by(POD_MAKER, &excepting("names: [agent]"));
    for (api_version, kind, name) in [
        ("apps/v1", "ReplicaSet", "agent-two-7d9f"),
        ("apps/v1", "ReplicaSet", "agent-two"),
        ("apps/v1", "StatefulSet", "agent-7d9f"),
        ("batch/v1", "Job", "agent-1"),
    ] {
        assert!(!scene.admit(&pod_of(api_version, kind, name)).is_allowed(), "{kind} {name}");
    }
    let mut unnamed = pod(BREAKS);
    unnamed["metadata"] = json!({"generateName": "agent"});
    assert!(!scene.check(&unnamed).is_allowed());
}

#[test]
fn the_real_owners_count_over_a_guess_from_the_name() {
    let mut scene = sent_by(POD_MAKER, &excepting("names: [agent]"));
    let lookalike = pod_of("apps/v1", "ReplicaSet", "agent-7d9f");
    let of_operator = pod_of("apps/v1", "StatefulSet", "prometheus-agent");
    assert!(scene.admit(&lookalike).rests_on_ancestors && scene.admit(&of_operator).rests_on_ancestors);
    assert!(!scene.admit(&pod_of("apps/v1", "DaemonSet", "agent")).rests_on_ancestors);

    scene.ancestors = Some(Vec::new());
    assert!(!scene.admit(&lookalike).is_allowed());
    scene.ancestors = Some(vec![Owner { kind: "Prometheus".into(), name: "agent".into() }]);
    assert!(scene.admit(&of_operator).is_allowed());
    assert!(!sent_by("alice", &scene).admit(&of_operator).is_allowed());
}

#[test]
fn an_operator_vouches_for_its_own_resource_once_it_is_listed() {
    let mut scene = sent_by(OPERATOR, &excepting("kinds: [Cluster], names: [db]"));
    let instance = pod_of("postgresql.cnpg.io/v1", "Cluster", "db");
    assert!(!scene.admit(&instance).is_allowed());
    scene.settings.controller_users.push(OPERATOR.into());
    assert!(scene.admit(&instance).is_allowed());
    assert_eq!(action(&sent_by("alice", &scene).review(None, &instance, Origin::Cluster)), Action::Audit);
}

#[test]
fn a_stored_workload_cannot_be_moved_under_it() {
    let scene = excepting("kinds: [Prometheus], names: [agent]");
    let claiming = |object: Value| owned(object, "monitoring.coreos.com/v1", "Prometheus", "agent");
    let stored = workload("StatefulSet", 1, BREAKS);
    assert!(scene.update(&stored, &stored).is_allowed());
    assert!(!scene.update(&stored, &claiming(stored.clone())).is_allowed());
    // The claim is planted while there is nothing to deny, and used later.
    assert!(!scene.update(&claiming(workload("StatefulSet", 1, "{}")), &claiming(stored)).is_allowed());
    assert!(!scene.update(&claiming(pod("{}")), &claiming(pod(BREAKS))).is_allowed());
}

#[test]
fn anyone_may_relabel_a_pod_that_it_covers_without_a_warning() {
    let stored = pod_of("apps/v1", "DaemonSet", "agent");
    assert_eq!(action(&excepting("names: [agent]").update(&stored, &stored)), Action::Audit);
}

#[test]
fn only_an_exception_from_everything_covers_what_cannot_be_read() {
    let action_under =
        |fields| action(&excepting(fields).with_request(None, &deployment(1, "{}"), WEBHOOK, review_unreadable));
    assert_eq!(action_under(""), Action::Audit);
    assert_eq!(action_under("requirements: [forbiddenTaints]"), Action::Deny);
}

#[test]
fn the_message_follows_whatever_is_owed_to_the_policy() {
    let help = |spec: &str, pod_spec: &str| {
        let scene = Scene::new().with_policy(&format!("{{message: \"Ask\\n us.\\n\", {spec}}}"));
        scene.admit(&deployment(1, pod_spec)).findings[0].help.clone()
    };
    assert!(help("require: {allowedTolerations: []}", BREAKS).ends_with(". Ask us."));
    assert!(help("defaults: {nodeSelector: {team: doc}}", "{}").ends_with(" Ask us."));
    assert!(help("rules: {pending: Deny}", "{priorityClassName: later}").ends_with(" Ask us."));
    assert!(!help("defaults: {nodeSelector: {kubernetes.io/os: linux}}", TYPO).contains("Ask"));
}

#[test]
fn a_stored_claim_to_an_owner_counts_only_where_it_could_be_true() {
    let mut scene = excepting("names: [agent]");
    let stored = |scene: &Scene, api_version: &str, kind: &str| {
        action(&scene.review(None, &owned(deployment(1, BREAKS), api_version, kind, "agent"), Origin::Cluster))
    };
    assert_eq!(stored(&scene, "example.com/v1", "Database"), Action::Deny);
    scene.settings.controller_users.push(OPERATOR.into());
    assert_eq!(stored(&scene, "example.com/v1", "Database"), Action::Audit);
    assert_eq!(stored(&scene, "example.com/v1", "DaemonSet"), Action::Deny);
    assert_eq!(stored(&scene, "apps/v1", "DaemonSet"), Action::Deny);
}

#[test]
fn a_claim_cannot_be_planted_before_the_policy_denies_controllers() {
    let policy = "{require: {allowedTolerations: []}, exceptions: [{namespaces: [shop], names: [agent], reason: r}]}";
    let scene = Scene::new().with_policy(policy);
    let stored = deployment(1, BREAKS);
    let report = scene.update(&stored, &owned(stored.clone(), "example.com/v1", "Database", "agent"));
    assert!(!report.is_allowed());
    let message = &report.findings[0].message;
    assert!(message.contains("The exception for the Database agent covers only what its controller makes"));
}

#[test]
fn one_for_the_kinds_that_a_workload_makes_keeps_its_pods_coming() {
    let refuses_pods = |kinds: &str| {
        let report = excepting(&format!("kinds: [{kinds}]")).review(None, &deployment(1, BREAKS), Origin::Cluster);
        report.findings[0].policy.as_ref().unwrap().refuses_pods
    };
    assert_eq!(["Pod", "ReplicaSet", "Job"].map(refuses_pods), [false, false, true]);
}

#[test]
fn a_finding_is_owed_to_each_policy_that_has_a_hand_in_it() {
    let culprits = |specs: &[&str]| {
        let policy = |(index, spec)| manifest("PlacementPolicy", &format!("p{index}"), &format!("spec: {spec}"));
        let scene = specs.iter().enumerate().map(policy).fold(Scene::new(), |scene, policy| scene.with(&policy));
        let link = scene.admit(&deployment(1, "{}")).findings[0].policy.clone().unwrap();
        [vec![link.name], link.shared_with].concat().join(" ")
    };
    let selecting = |labels: &str| format!("{{defaults: {{nodeSelector: {labels}}}}}");
    let harmless = selecting("{kubernetes.io/os: linux}");
    assert_eq!(culprits(&[&harmless, &selecting("{pool: x}")]), "p1");
    assert_eq!(culprits(&[&selecting("{pool: x}"), &harmless, &selecting("{disk: y1}")]), "p0 p2");
    assert_eq!(culprits(&[&selecting("{team: docs}"), &selecting("{topology.kubernetes.io/zone: b}")]), "p0 p1");
    assert_eq!(culprits(&["{assume: {requests: {cpu: 100}}}"]), "p0");
}
