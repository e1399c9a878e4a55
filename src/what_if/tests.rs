//! The commands and the webhook are tested in tests/changing_nodes.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::cohort;
use super::scenario::{Change, Changed, NodeEdit, Scenario};
use super::shortage::{self, Reach};
use crate::cluster::NodeSet;
use crate::model::Taint;
use crate::model::well_known::{HOSTNAME, REQUIRED, ZONE};
use crate::scheduler::steps::Steps;
use crate::testing::*;

/// A zone, a disk, and whether it is tainted.
fn nodes() -> impl Strategy<Value = Vec<(&'static str, &'static str, bool)>> {
    prop::collection::vec((select(&["a", "b", "c"][..]), select(&["ssd", "hdd"][..]), prop::bool::weighted(0.2)), 1..9)
}

fn rules() -> impl Strategy<Value = String> {
    let term = |key: &str| json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": "web"}}});
    let mut parts = vec![json!({}), json!({"nodeSelector": {"disk": "ssd"}}), yaml(&sized("{requests: {cpu: 3}}"))];
    for key in [HOSTNAME, ZONE] {
        parts.push(json!({"affinity": {"podAntiAffinity": {REQUIRED: [term(key)]}}}));
        for (policy, min_domains) in [("Ignore", 1), ("Honor", 1), ("Honor", 3)] {
            let mut spread = term(key);
            json_patch::merge(
                &mut spread,
                &json!({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": policy, "minDomains": min_domains}),
            );
            parts.push(json!({"topologySpreadConstraints": [spread]}));
        }
    }
    (select(parts.clone()), select(parts)).prop_map(|(mut spec, more)| {
        json_patch::merge(&mut spec, &more);
        spec.to_string()
    })
}

fn edit() -> impl Strategy<Value = NodeEdit> {
    select(vec![
        NodeEdit::RemoveLabel("disk".into()),
        NodeEdit::RemoveLabel(ZONE.into()),
        NodeEdit::SetLabel("disk".into(), "ssd".into()),
        NodeEdit::SetLabel(ZONE.into(), "a".into()),
        NodeEdit::SetLabel(ZONE.into(), "d".into()),
        NodeEdit::SetTaint(Taint::parse("db:NoSchedule").unwrap()),
        NodeEdit::RemoveTaint("old".into(), None),
    ])
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_shortcut_hides_a_workload_that_an_edit_strands(nodes in nodes(), spec in rules(), replicas in 1..5usize, edit in edit()) {
        let nodes: Vec<_> = nodes.iter().enumerate().map(|(number, (zone, disk, is_tainted))| {
            let taints = if *is_tainted { "[{key: old, effect: NoSchedule}]" } else { "[]" };
            node(&format!("n{number}"), &format!("{{{ZONE}: {zone}, disk: {disk}}}"), taints)
        }).collect();
        let scene = Scene::of(&nodes).running(&deployment(replicas as u32, &spec), &vec!["n0"; replicas]);
        let view = scene.view();
        let scenario = Scenario { change: Change::Edit(vec![edit]), nodes: NodeSet::from_iter([0]), deletes_nodes: false };
        let changed = Changed::new(&view, &scenario);
        let cohorts = cohort::all_of(view.cluster, &[]);
        let steps = Steps::new(u32::MAX);
        let reach = Reach::of(&changed);
        let is_found = reach.may_bear_on(&changed, &cohorts[0]) && shortage::find(&changed, &reach, &cohorts[0], &steps).unwrap().is_some();
        prop_assert_eq!(is_found, shortage::find_by_bounds(&changed, &cohorts[0], &steps).unwrap().is_some());
    }
}
