//! What `what-if` takes, and what it prints.

use serde_json::json;

use crate::cluster::*;
use crate::common::{read, run};

fn shop() -> Cluster {
    Cluster::of("a1 a2 b1 c1")
        .deployment("web", "a1 b1 c1", merged(cores(1), &apart("web", ZONE)))
        .deployment("api", "a1 a2", cores(1))
        .deployment("ledger", "a2", cores(1))
        .with(budget("ledger", json!({"minAvailable": 1})))
        .running("Pod", "debug", "a1", json!({}))
}

#[test]
fn as_text() {
    insta::assert_snapshot!(
        shop().run("what-if drain a1 a2").stdout + &shop().run("what-if drain --each kubernetes.io/hostname").stdout
    );
}

#[test]
fn as_json() {
    insta::assert_snapshot!(shop().run("what-if drain a2 -o json").stdout);
}

#[test]
fn a_kubectl_command_line_can_be_pasted() {
    let expected = shop().outcomes("drain a1");
    for scenario in [
        "drain node/a1",
        "drain a1 a1 --ignore-daemonsets --delete-emptydir-data --force=true --timeout=5m --grace-period -1",
        "drain --selector=kubernetes.io/hostname==a1",
    ] {
        assert_eq!(shop().outcomes(scenario), expected);
    }
    assert_eq!(shop().outcomes("taint nodes c1 db=only:NoSchedule --overwrite"), "web: stranded");
}

#[test]
fn a_mistake_is_an_error_and_never_an_all_clear() {
    for (scenario, said) in [
        ("drain", "say which nodes to drain"),
        ("drain a11", "there is no node a11; did you mean a1?"),
        ("drain pool=old", "select by label with -l"),
        ("drain a1 -l pool=old", "either the names of nodes"),
        ("drain -l topology.kubernetes.io/zone=d", "set to a, b, c"),
        ("drain -l a=b=c", "cannot read"),
        ("lose --each zone", "did you mean topology.kubernetes.io/zone?"),
        ("label a1", "say what to change"),
        ("label nodes disk-", "say which nodes"),
        ("label a1 disk=s/d", "no change to a label"),
        ("label a1 disk- --delete", "--delete is for drain and lose"),
        ("taint a1 db=only", "is no taint"),
        ("taint a1 db:Noschedule", "NoSchedule"),
    ] {
        let done = shop().run(&format!("what-if {scenario}"));
        assert!(done.status == Some(2) && done.stderr.contains(said), "{scenario}: {}", done.stderr);
    }
    assert!(shop().run("what-if label a1 dsik-").stderr.contains("dsik- changes none of these nodes"));
    assert!(Cluster::of("a1").run("what-if drain a1").stderr.contains("the file has no pods"));
}

#[test]
fn a_name_stays_text() {
    let cluster = Cluster::of("a1 b\u{1b}[2J").running("Pod", "de\u{1b}[2Jbug", "a1", json!({}));
    for format in ["text", "json"] {
        let done = cluster.run(&format!("what-if drain a1 -o {format}"));
        assert!(done.stdout.contains("[2Jbug") && !done.stdout.contains('\u{1b}'), "{}", done.stdout);
    }
}

#[test]
fn a_snapshot_of_the_first_release_opens_and_what_it_cannot_tell_is_said() {
    let snapshot = read("tests/corpus/format-1/snapshot.json");
    let done = run("what-if drain --each kubernetes.io/hostname --cluster - -o json", &snapshot);
    let json = done.json();
    assert_eq!(json["results"][0]["outcome"], "stranded");
    let not_judged = json["notJudged"].to_string();
    assert!(not_judged.contains("PodDisruptionBudgets") && not_judged.contains("emptyDir"), "{not_judged}");
}

#[test]
fn an_older_snapshot_proves_no_block_by_an_unready_pod() {
    let cluster = Cluster::of("a1 b1").deployment("web", "a1 b1", json!({})).unready("web-");
    let items = cluster.with(budget("web", json!({"minAvailable": 1}))).0;
    for (has_fields, outcome) in [(false, "unknown"), (true, "blocks")] {
        let header = json!({"format": 1, "takenAt": "2026-01-01T00:00:00Z", "hasDisruptionFields": has_fields});
        let snapshot = json!({"kind": "List", "items": items, "placementGuard": header});
        let json = run("what-if drain a1 --cluster - -o json", snapshot.to_string()).json();
        assert_eq!((&json["results"][0]["outcome"], &json["takenAt"]), (&json!(outcome), &header["takenAt"]));
    }
}

#[test]
fn a_drain_on_a_dump_without_budgets_is_no_all_clear() {
    let drain = |case: &str, more: &str| {
        run(&format!("what-if {more} --each kubernetes.io/hostname --cluster tests/corpus/what-if/{case}/cluster.yaml -o json"), "")
            .json()["notJudged"]
            .to_string()
    };
    assert!(drain("drain-no-room-now", "drain").contains("the file has no PodDisruptionBudgets"));
    assert_eq!([drain("drain-no-room-now", "lose"), drain("drain-budget-allows-none", "drain")], ["null", "null"]);
}
