//! The ceiling against brute force, on clusters small enough to try every order of placement.
//!
//! The brute force shares no code with the filters. It may also remove any other workload's pod at any moment.

use std::collections::HashSet;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::replicas::{Choice, place};
use super::steps::Steps;
use super::{Assumptions, OwnPod, Task, ceiling};
use crate::model::well_known::{HOSTNAME, REQUIRED, ZONE};
use crate::testing::{Scene, deployment, node, seeded};

#[derive(Clone, Debug)]
struct SmallNode {
    cpu: u32,
    zone: Option<u32>,
    is_tainted: bool,
    is_selected: bool,
    /// The workload's pods that are there already, and stay.
    kept: u32,
    /// Pods of another workload that the spread constraints count. They take no room.
    others: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    Hostname,
    Zone,
}

impl Level {
    fn key(self) -> &'static str {
        if self == Self::Zone { ZONE } else { HOSTNAME }
    }
}

#[derive(Clone, Debug)]
struct SmallSpread {
    topology: Level,
    max_skew: u32,
    min_domains: usize,
    honors_affinity: bool,
    honors_taints: bool,
}

#[derive(Clone, Debug)]
struct Generated {
    nodes: Vec<SmallNode>,
    cpu: u32,
    has_host_port: bool,
    anti_affinity: Option<Level>,
    affinity: Option<Level>,
    spread: Vec<SmallSpread>,
}

/// By node: the workload's own pods, and those of the other workload.
#[derive(Clone, PartialEq, Eq, Hash)]
struct PodCounts {
    own: Vec<u32>,
    others: Vec<u32>,
}

impl Generated {
    fn domain(&self, topology: Level, node: usize) -> Option<u32> {
        if topology == Level::Zone { self.nodes[node].zone } else { Some(node as u32) }
    }

    fn own_pods_beside(&self, state: &PodCounts, topology: Level, node: usize) -> u32 {
        let domain = self.domain(topology, node);
        let together =
            (0..self.nodes.len()).filter(|other| domain.is_some() && self.domain(topology, *other) == domain);
        together.map(|other| state.own[other]).sum()
    }

    fn keeps_skew(&self, state: &PodCounts, spread: &SmallSpread, node: usize) -> bool {
        let mut pods_by_domain = std::collections::BTreeMap::new();
        for (index, counted) in self.nodes.iter().enumerate() {
            let has_keys = self.spread.iter().all(|spread| self.domain(spread.topology, index).is_some());
            let is_left_out =
                spread.honors_affinity && !counted.is_selected || spread.honors_taints && counted.is_tainted;
            if has_keys && !is_left_out {
                *pods_by_domain.entry(self.domain(spread.topology, index)).or_insert(0) +=
                    state.own[index] + state.others[index];
            }
        }
        let Some(here) = pods_by_domain.get(&self.domain(spread.topology, node)) else { return false };
        let fewest =
            if pods_by_domain.len() < spread.min_domains { 0 } else { *pods_by_domain.values().min().unwrap() };
        here + 1 - fewest <= spread.max_skew
    }

    fn is_feasible(&self, state: &PodCounts, index: usize) -> bool {
        let node = &self.nodes[index];
        let is_attracted = |topology: Level| {
            let is_first = (0..self.nodes.len()).all(|other| self.own_pods_beside(state, topology, other) == 0);
            self.domain(topology, index).is_some() && (is_first || self.own_pods_beside(state, topology, index) > 0)
        };
        node.is_selected
            && !node.is_tainted
            && (state.own[index] + 1) * self.cpu <= node.cpu
            && !(self.has_host_port && state.own[index] > 0)
            && self.anti_affinity.is_none_or(|topology| self.own_pods_beside(state, topology, index) == 0)
            && self.affinity.is_none_or(is_attracted)
            && self.spread.iter().all(|spread| self.keeps_skew(state, spread, index))
    }

    fn start(&self) -> PodCounts {
        PodCounts {
            own: self.nodes.iter().map(|node| node.kept).collect(),
            others: self.nodes.iter().map(|node| node.others).collect(),
        }
    }

    /// The number of replicas in each state that can be reached and has no feasible node left.
    fn final_counts(&self, start: PodCounts, others_may_leave: bool) -> Vec<u64> {
        let mut counts = Vec::new();
        let mut seen = HashSet::new();
        let mut waiting = vec![start];
        while let Some(state) = waiting.pop() {
            if !seen.insert(state.clone()) {
                continue;
            }
            let mut is_final = true;
            for node in 0..self.nodes.len() {
                if self.is_feasible(&state, node) {
                    is_final = false;
                    let mut next = state.clone();
                    next.own[node] += 1;
                    waiting.push(next);
                }
                if others_may_leave && state.others[node] > 0 {
                    let mut next = state.clone();
                    next.others[node] -= 1;
                    waiting.push(next);
                }
            }
            if is_final {
                counts.push(state.own.iter().sum::<u32>().into());
            }
        }
        counts
    }

    /// The kept pods may stay, or all be replaced.
    fn most_replicas_ever(&self) -> u64 {
        let afresh = PodCounts { own: vec![0; self.nodes.len()], ..self.start() };
        [self.start(), afresh].into_iter().flat_map(|start| self.final_counts(start, true)).max().unwrap()
    }

    fn pod_spec(&self) -> Value {
        let terms = |topology: Option<Level>| -> Value {
            let term = |topology: Level| json!({"topologyKey": topology.key(), "labelSelector": {"matchLabels": {"app": "web"}}});
            topology.into_iter().map(term).collect()
        };
        let policy = |honors: bool| if honors { "Honor" } else { "Ignore" };
        let constraint = |spread: &SmallSpread| {
            json!({"topologyKey": spread.topology.key(), "maxSkew": spread.max_skew, "minDomains": spread.min_domains,
                "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]},
                "nodeAffinityPolicy": policy(spread.honors_affinity), "nodeTaintsPolicy": policy(spread.honors_taints)})
        };
        json!({
            "nodeSelector": {"selected": "true"},
            "containers": [{"resources": {"requests": {"cpu": self.cpu}}, "ports": [{"hostPort": if self.has_host_port { 80 } else { 0 }}]}],
            "affinity": {"podAntiAffinity": {REQUIRED: terms(self.anti_affinity)}, "podAffinity": {REQUIRED: terms(self.affinity)}},
            "topologySpreadConstraints": self.spread.iter().map(constraint).collect::<Value>(),
        })
    }

    fn scene(&self, workload: &Value) -> Scene {
        let mut nodes = Vec::new();
        let mut kept_on = Vec::new();
        for (index, small) in self.nodes.iter().enumerate() {
            let zone = small.zone.map(|zone| format!("{ZONE}: z{zone}")).unwrap_or_default();
            let taints = if small.is_tainted { "[{key: reserved, effect: NoSchedule}]" } else { "[]" };
            let name = format!("n{index}");
            let mut object = node(&name, &format!("{{selected: '{}', {zone}}}", small.is_selected), taints);
            object["status"]["allocatable"]["cpu"] = small.cpu.into();
            nodes.push(object);
            kept_on.extend(vec![name; small.kept as usize]);
        }
        let mut scene = Scene::of(&nodes).running(workload, &kept_on.iter().map(String::as_str).collect::<Vec<_>>());
        for (index, small) in self.nodes.iter().enumerate() {
            for other in 0..small.others {
                let metadata = format!("{{name: other-{index}-{other}, labels: {{app: other}}}}");
                scene = scene.with_pod(&metadata, &format!("n{index}"), "{}");
            }
        }
        scene
    }

    fn with_task<T>(&self, replicas: u64, test: impl FnOnce(&Task) -> T) -> T {
        let workload = deployment(1, &self.pod_spec().to_string());
        let scene = self.scene(&workload);
        let cluster = scene.store.cluster();
        let mut kept = Vec::new();
        for group in cluster.pods.namespace("shop").into_iter().flat_map(|pods| pods.groups()) {
            if group.footprint.owner.is_some() {
                let own = |node| OwnPod { footprint: &group.footprint, node, ordinal: None, is_ready: true };
                kept.extend(group.nodes().map(own));
            }
        }
        let pod = scene.prepared_pod(&workload);
        let steps = Steps::new(1_000_000);
        test(&Task { replicas, kept: &kept, ..Task::for_one(&pod, cluster, &Assumptions::default(), &steps) })
    }

    /// More replicas than any of these clusters holds, so that the ceiling is what limits them.
    fn ceiling(&self) -> u64 {
        self.with_task(100, |task| ceiling::of(task).unwrap().replicas)
    }
}

fn small_node() -> impl Strategy<Value = SmallNode> {
    let mostly_none = || prop::sample::select(vec![0, 0, 0, 0, 1, 2]);
    let flags = (prop::bool::weighted(0.15), prop::bool::weighted(0.85));
    (1..5_u32, prop::option::weighted(0.9, 0..3_u32), flags, mostly_none(), mostly_none()).prop_map(
        |(cpu, zone, (is_tainted, is_selected), kept, others)| SmallNode {
            cpu,
            zone,
            is_tainted,
            is_selected,
            kept,
            others,
        },
    )
}

fn small_spread(topology: Level) -> impl Strategy<Value = Option<SmallSpread>> {
    let min_domains = prop::sample::select(vec![1, 1, 1, 3]);
    let spread = (1..3_u32, min_domains, any::<bool>(), any::<bool>()).prop_map(
        move |(max_skew, min_domains, honors_affinity, honors_taints)| SmallSpread {
            topology,
            max_skew,
            min_domains,
            honors_affinity,
            honors_taints,
        },
    );
    prop::option::weighted(0.45, spread)
}

fn case() -> impl Strategy<Value = Generated> {
    let topology = |odds| prop::option::weighted(odds, prop::sample::select(vec![Level::Hostname, Level::Zone]));
    let nodes = prop::collection::vec(small_node(), 1..5);
    let spread = [small_spread(Level::Zone), small_spread(Level::Hostname)];
    (nodes, 1..3_u32, prop::bool::weighted(0.15), topology(0.35), topology(0.15), spread).prop_map(
        |(nodes, cpu, has_host_port, anti_affinity, affinity, spread)| Generated {
            nodes,
            cpu,
            has_host_port,
            anti_affinity,
            affinity,
            spread: spread.into_iter().flatten().collect(),
        },
    )
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn no_order_of_placement_gets_above_the_ceiling(case in case()) {
        prop_assert!(case.ceiling() >= case.most_replicas_ever());
    }

    #[test]
    fn where_order_is_said_not_to_matter_every_order_places_as_many(case in case()) {
        let (placed, order_matters) = case.with_task(100, |task| {
            let run = place(task, Choice::FirstFeasible).unwrap();
            (run.total(), run.simulation.order_matters())
        });
        let counts = case.final_counts(case.start(), false);
        prop_assert!(counts.contains(&placed));
        prop_assert!(order_matters || counts.iter().all(|count| *count == placed));
    }

    #[test]
    fn with_one_rule_between_replicas_the_ceiling_is_reached(mut case in case()) {
        case.affinity = None;
        case.spread.truncate(usize::from(case.anti_affinity.is_none()));
        for node in &mut case.nodes {
            node.kept = 0;
            node.others = 0;
        }
        prop_assert_eq!(case.ceiling(), case.most_replicas_ever());
    }
}
