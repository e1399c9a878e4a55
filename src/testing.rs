//! Helpers for the unit tests: a small cluster, and workloads written as YAML.

use std::time::SystemTime;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::cluster::kinds::{self, ObjectKind};
use crate::cluster::store::Store;
use crate::compare::FreeText;
use crate::compare::revisions::{CONTROLLER_REVISION, REPLICA_SET};
use crate::model::well_known::{HOSTNAME, PREFERRED, REQUIRED};
use crate::model::workload::{BUILT_IN, TEMPLATE, WORKLOAD, group_of};
use crate::model::{Audience, Finding, Json, Kind, Owner, Pod, RawWorkload, Version, Workload, WorkloadObject};
use crate::next_pod::{Admitted, NextPod, Reading, Recipe};
use crate::policy::{Policies, Policy};
use crate::request::{Ancestors, History, Origin, Request, Revision};
use crate::review::fix::{Subject, Wanted, add_fixes};
use crate::review::trial::add_trials;
use crate::review::{REVIEW_STEPS, Report, review};
use crate::scheduler::steps::Steps;
use crate::settings::{Settings, User};
use crate::source::text_file::TextFile;
use crate::view::{Gaps, View};

pub const ONE_PER_NODE: &str = "{affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}";
pub const HOST_PORT: &str = "{containers: [{ports: [{containerPort: 80, hostPort: 80}]}]}";
pub const WORKERS: &[&str] = &["worker-1", "worker-2"];
pub const NOON: &str = "2026-01-01T12:00:00Z";
pub const WEBHOOK: Origin = Origin::Admission { is_live: true };

/// A configuration that gives the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// `REQUIRED` and `PREFERRED` stand for the two long field names.
pub fn yaml(text: &str) -> Value {
    let file = TextFile::new("test", text.replace("REQUIRED", REQUIRED).replace("PREFERRED", PREFERRED));
    let mut value = Value::Null;
    crate::source::yaml::read(&file, None, |document| value = document.unwrap().value);
    value
}

/// The object with the fields of `patch`, which is a JSON merge patch written as YAML.
pub fn patched(mut object: Value, patch: &str) -> Value {
    json_patch::merge(&mut object, &yaml(patch));
    object
}

/// An object of a kind that the view keeps, in `shop` if the kind has a namespace. `rest` is what follows its metadata.
pub fn manifest(kind: &str, name: &str, rest: &str) -> String {
    let known = kinds::KINDS.iter().find(|known| known.name == kind).unwrap();
    let namespace = if known.is_namespaced { ", namespace: shop" } else { "" };
    format!("{{apiVersion: {}, kind: {kind}, metadata: {{name: {name}{namespace}}}, {rest}}}", known.api_version)
}

pub fn required_terms(terms: &str) -> String {
    format!("{{affinity: {{nodeAffinity: {{REQUIRED: {{nodeSelectorTerms: {terms}}}}}}}}}")
}

/// A node with four cores.
pub fn node(name: &str, labels: &str, taints: &str) -> Value {
    let mut labels = yaml(labels);
    labels[HOSTNAME] = name.into();
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"taints": yaml(taints)},
        "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"}}})
}

/// `shop/web`, whose pods have the label `app: web`.
pub fn workload(kind: &str, replicas: u32, spec: &str) -> Value {
    let api_version =
        BUILT_IN.iter().find(|known| known.name == kind).map_or("example.com/v1", |known| known.api_version);
    let count = if kind == "Job" { "parallelism" } else { "replicas" };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "namespace": "shop"}, "spec": {
        count: replicas, "selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}}, "spec": yaml(spec)}}})
}

pub fn deployment(replicas: u32, spec: &str) -> Value {
    workload("Deployment", replicas, spec)
}

/// Each replica claims 1Gi.
pub fn stateful_set(replicas: u32, spec: &str) -> Value {
    let mut set = workload("StatefulSet", replicas, spec);
    set["spec"]["volumeClaimTemplates"] =
        yaml("[{metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}}}]");
    set
}

/// A pod spec with one container that has these resources.
pub fn sized(resources: &str) -> String {
    format!("{{containers: [{{name: app, resources: {resources}}}]}}")
}

pub fn pod(spec: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop", "labels": {"app": "web"}}, "spec": yaml(spec)})
}

/// A copy of the workload, with a template that differs in nothing that bears on placement.
pub fn with_new_image(workload: &Value) -> Value {
    let mut changed = workload.clone();
    changed["spec"]["template"]["metadata"]["annotations"] = json!({"image": "new"});
    changed
}

#[derive(Clone)]
pub struct Scene {
    pub store: Store,
    pub policies: Policies,
    pub settings: Settings,
    pub user: &'static str,
    pub gaps: Gaps,
    pub now: SystemTime,
    /// `None` if the workload's revisions cannot be listed.
    pub revisions: Option<Vec<Revision>>,
    pub ancestors: Option<Vec<Owner>>,
}

impl Scene {
    /// A tainted control plane and two workers.
    pub fn new() -> Self {
        let role = "node-role.kubernetes.io/control-plane";
        let docs =
            "{team: docs, topology.kubernetes.io/zone: a, kubernetes.io/os: linux, beta.kubernetes.io/os: linux}";
        Self::of(&[
            node("control", &format!("{{{role}: ''}}"), &format!("[{{key: {role}, effect: NoSchedule}}]")),
            node("worker-1", docs, "[]"),
            node("worker-2", "{team: ops, topology.kubernetes.io/zone: b, kubernetes.io/os: linux}", "[]"),
        ])
    }

    pub fn of(nodes: &[Value]) -> Self {
        let mut store = Store::default();
        store.set_version(Some(Version { minor: 34, patch: Some(3) }));
        for node in nodes {
            store.apply(&kinds::node::KIND, node);
        }
        Self {
            store,
            policies: Policies::default(),
            settings: Settings::default(),
            user: "alice",
            gaps: Gaps::default(),
            now: humantime::parse_rfc3339(NOON).unwrap(),
            revisions: Some(Vec::new()),
            ancestors: None,
        }
    }

    pub fn on(mut self, minor: u32) -> Self {
        self.store.set_version(Some(Version::of_minor(minor)));
        self
    }

    pub fn with(mut self, object: &str) -> Self {
        let object = yaml(object);
        let kind = ObjectKind::find(object["apiVersion"].text(), object["kind"].text()).unwrap();
        if kind.name == "PlacementPolicy" {
            self.policies.insert(Policy::read(&object).unwrap());
        }
        self.store.apply(kind, &kind.mask.apply(&object));
        self
    }

    pub fn with_object(self, kind: &str, name: &str, rest: &str) -> Self {
        self.with(&manifest(kind, name, rest))
    }

    pub fn with_node(self, name: &str, labels: &str, taints: &str) -> Self {
        self.with(&node(name, labels, taints).to_string())
    }

    /// The scene in which this resource, and no other, could not be listed.
    pub fn without(self, plural: &str) -> Self {
        Self { gaps: Gaps::of_unlisted(&[plural.into()]), ..self }
    }

    /// The quota is named `team`. `rest` is what follows its metadata.
    pub fn with_quota(self, rest: &str) -> Self {
        self.with_object("ResourceQuota", "team", rest)
    }

    pub fn with_limit_range(self, name: &str, limits: &str) -> Self {
        self.with_object("LimitRange", name, &format!("spec: {{limits: [{limits}]}}"))
    }

    /// The policy is named `tenants`.
    pub fn with_policy(mut self, spec: &str) -> Self {
        self.policies.insert(Policy::read(&json!({"metadata": {"name": "tenants"}, "spec": yaml(spec)})).unwrap());
        self
    }

    pub fn with_pod(mut self, metadata: &str, node: &str, spec: &str) -> Self {
        let mut pod = json!({"metadata": yaml(metadata), "spec": yaml(spec), "status": {"phase": "Running"}});
        pod["metadata"].as_object_mut().unwrap().entry("namespace").or_insert("shop".into());
        pod["spec"]["nodeName"] = node.into();
        self.store.apply(&kinds::pod::KIND, &pod);
        self
    }

    /// Gives the workload a ready pod on each of the nodes, or a Pending one for the empty name.
    pub fn running(self, workload: &Value, nodes: &[&str]) -> Self {
        let with_pod = |scene: Self, (index, node): (usize, &&str)| {
            scene.with_own_pod(
                workload,
                index,
                node,
                if node.is_empty() { "{phase: Pending}" } else { "{phase: Running}" },
            )
        };
        nodes.iter().enumerate().fold(self, with_pod)
    }

    /// Puts a pod that has started and is not ready in the place of the workload's pod with this number.
    pub fn with_unready_pod(self, workload: &Value, index: usize, node: &str) -> Self {
        self.with_own_pod(workload, index, node, "{phase: Running, conditions: [{type: Ready, status: 'False'}]}")
    }

    fn with_own_pod(mut self, workload: &Value, index: usize, node: &str, status: &str) -> Self {
        let (kind, owner, label) = match workload["kind"].text() {
            "Deployment" => ("ReplicaSet", "web-v1", "pod-template-hash"),
            kind => (kind, "web", "controller-revision-hash"),
        };
        let metadata = json!({"name": format!("web-{index}"), "namespace": "shop", "labels": {"app": "web", label: "v1"},
            "ownerReferences": [{"kind": kind, "name": owner, "controller": true}]});
        let mut pod =
            json!({"metadata": metadata, "spec": workload["spec"]["template"]["spec"], "status": yaml(status)});
        pod["spec"]["nodeName"] = node.into();
        self.store.apply(&kinds::pod::KIND, &pod);
        self
    }

    /// Keeps the workload's template as its controller would, and then as a snapshot would.
    pub fn with_revision(mut self, name: &str, workload: &Value) -> Self {
        let mut object = json!({"metadata": {"name": name, "ownerReferences": [{"kind": workload["kind"], "name": "web", "controller": true}]}});
        let mut template = workload["spec"]["template"].clone();
        let kind = if workload["kind"] == "Deployment" {
            template["metadata"]["labels"]["pod-template-hash"] = name.into();
            object["spec"]["template"] = template;
            REPLICA_SET
        } else {
            template["$patch"] = "replace".into();
            object["data"]["spec"]["template"] = template;
            CONTROLLER_REVISION
        };
        let (_, revision) = kind.read(&kind.reduce(&object, FreeText::LeftOut).unwrap(), FreeText::Digested).unwrap();
        self.revisions.get_or_insert_default().push(revision);
        self
    }

    pub fn view(&self) -> View<'_> {
        View::new(self.store.cluster(), &self.policies, &self.settings, &self.gaps, Audience::ClusterReader, self.now)
    }

    pub fn with_request<T>(
        &self,
        old: Option<&Value>,
        new: &Value,
        origin: Origin,
        test: impl FnOnce(&View, &Request) -> T,
    ) -> T {
        let kinds = &self.settings.custom_kinds;
        let new = WorkloadObject::of(new.clone(), "shop", kinds).unwrap();
        let group = group_of(new.object["apiVersion"].text());
        let old = old.and_then(|old| WorkloadObject::locate(group, &new.kind_name, &new.namespace, old.clone(), kinds));
        let raw = new.workloads().next().unwrap();
        let previous = old.as_ref().map(|old| read_checking_masks(old.counterpart(&raw).unwrap()));
        let user = User { name: self.user, groups: &[] };
        let workload = read_checking_masks(raw);
        let history = self.revisions.as_deref().map_or(History::Unavailable, History::Known);
        let ancestors = self.ancestors.as_deref().map_or(Ancestors::NotFetched, Ancestors::Known);
        let audience = if origin == WEBHOOK { Audience::Tenant } else { Audience::ClusterReader };
        test(
            &View { audience, ..self.view() },
            &Request { user, history, ancestors, ..Request::new(&workload, previous.as_ref(), origin) },
        )
    }

    pub fn review(&self, old: Option<&Value>, new: &Value, origin: Origin) -> Report {
        self.with_request(old, new, origin, |view, request| {
            let review = |view: &View| vec![review(view, request, &Steps::new(REVIEW_STEPS))];
            let mut reports = review(view);
            add_trials(view, &[*request], &mut reports, review);
            reports.remove(0)
        })
    }

    /// The review of a manifest, with all its fixes.
    pub fn with_fixes(&self, old: Option<&Value>, new: &Value) -> Report {
        self.with_request(old, new, Origin::Manifest, |view, request| {
            let steps = Steps::new(REVIEW_STEPS);
            let mut reports = [review(view, request, &steps)];
            add_fixes(&Subject::new(view, &[*request], new), &mut reports, Wanted::All, &steps);
            reports[0].clone()
        })
    }

    pub fn prepared_pod(&self, object: &Value) -> Pod {
        self.with_request(None, object, WEBHOOK, |view, request| {
            let recipe =
                Recipe { workload: request.workload, revision: "v1", admitted: Admitted::NotYet, existing: None };
            NextPod::new(view, recipe, Reading::default()).pod
        })
    }

    pub fn check(&self, object: &Value) -> Report {
        self.review(None, object, Origin::Manifest)
    }

    /// Each item of `input` is a stored version, if there is one, and a manifest.
    pub fn outlines_together(&self, input: &[(Option<&Value>, &Value)]) -> Vec<String> {
        let read = |object| Workload::read(RawWorkload::built_in(object, "shop").unwrap());
        let versions: Vec<_> = input.iter().map(|(old, new)| (old.map(read), read(new))).collect();
        let requests: Vec<_> =
            versions.iter().map(|(old, new)| Request::new(new, old.as_ref(), Origin::Manifest)).collect();
        crate::review::batch::review_together(&self.view(), &requests).iter().map(Report::outline).collect()
    }

    pub fn admit(&self, object: &Value) -> Report {
        self.review(None, object, WEBHOOK)
    }

    pub fn update(&self, old: &Value, new: &Value) -> Report {
        self.review(Some(old), new, WEBHOOK)
    }

    /// The review of an update that changes nothing but the workload's image.
    pub fn roll_out(&self, stored: &Value) -> Report {
        self.update(stored, &with_new_image(stored))
    }
}

/// The webhook and snapshots read through masks, so every test also shows that they drop no field that is read.
fn read_checking_masks(raw: RawWorkload) -> Workload {
    let whole = Workload::read(raw);
    let masked = match raw.kind {
        Kind::Custom => return whole,
        Kind::Pod => TEMPLATE.apply(raw.object),
        _ => WORKLOAD.apply(raw.object),
    };
    let masked = Workload::read(RawWorkload { object: &masked, template: masked.at(raw.template_path), ..raw });
    assert_eq!(masked.metadata, whole.metadata);
    assert_eq!(masked.spec, whole.spec);
    assert_eq!(masked.template, whole.template);
    assert_eq!(masked.status, whole.status);
    whole
}

impl Report {
    /// Such as `pending: pending=warn`.
    pub fn outline(&self) -> String {
        let findings = self.findings.iter().map(|finding| format!(" {}={}", finding.rule, finding.action.into_str()));
        format!("{}:{}", self.verdict.into_str(), findings.collect::<String>())
    }

    pub fn finding(&self, rule: &str) -> &Finding {
        self.findings
            .iter()
            .find(|finding| finding.rule == rule)
            .unwrap_or_else(|| panic!("no {rule} in {:#?}", self.findings))
    }
}

/// cluster-autoscaler's ConfigMap, as of noon on the first of January 2026. A group is a name, its ready nodes and its maximum.
pub fn autoscaler_status(groups: &[(&str, u32, u32)]) -> Value {
    let health = |ready: u32| json!({"nodeCounts": {"registered": {"total": ready, "ready": ready}}});
    let group = |(name, ready, max_size): &(&str, u32, u32)| {
        let mut health = health(*ready);
        health["maxSize"] = (*max_size).into();
        json!({"name": name, "health": health})
    };
    let status = json!({"time": "2026-01-01 13:00:00.5 +0100 CET", "autoscalerStatus": "Running",
        "clusterWide": {"health": health(groups.iter().map(|(_, ready, _)| ready).sum())},
        "nodeGroups": groups.iter().map(group).collect::<Value>()});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"},
        "data": {"status": serde_saphyr::to_string(&status).unwrap()}})
}
