//! Objects that the workload's own release may be about to change or delete.

use serde_json::Value;

use super::*;
use crate::model::Softening;
use crate::request::Origin;
use crate::testing::*;

const HELM: &str = "annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: shop}";
const LIMIT_RANGE: &str = "apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: 1}}]}";
const TWO_CORES: &str = "{containers: [{resources: {limits: {cpu: 2}}}]}";

fn scene_with(object: &str, marks: &str) -> Scene {
    Scene::new().with(&format!("{{{object}, metadata: {{name: own, namespace: shop, {marks}}}}}"))
}

fn marked(spec: &str, marks: &str) -> Value {
    with_metadata(deployment(1, spec), &format!("{{{marks}}}"))
}

#[test]
fn an_object_of_the_same_release_only_warns() {
    let class = "apiVersion: node.k8s.io/v1, kind: RuntimeClass, scheduling: {nodeSelector: {team: doc}}";
    let template = "apiVersion: placement-guard.io/v1alpha1, kind: NodeTemplate, spec: {labels: {pool: a}}";
    let policy =
        "apiVersion: placement-guard.io/v1alpha1, kind: PlacementPolicy, spec: {defaults: {nodeSelector: {team: doc}}}";
    let other_release = HELM.replace("name: shop", "name: other");
    for (object, spec) in [
        (LIMIT_RANGE, TWO_CORES),
        (class, "{runtimeClassName: own}"),
        (template, "{nodeSelector: {pool: b}}"),
        ("apiVersion: karpenter.sh/v1, kind: NodePool", "{nodeSelector: {pool: b}}"),
        (policy, "{}"),
    ] {
        let report = scene_with(object, HELM).admit(&marked(spec, HELM));
        assert_eq!(report.findings[0].softened, Some(Softening::SameRelease), "{object}");
        assert!(report.is_allowed(), "{object}");
        assert!(!scene_with(object, HELM).admit(&marked(spec, &other_release)).is_allowed());
        assert!(!scene_with(object, "").admit(&marked(spec, "")).is_allowed(), "{object}");
    }
}

#[test]
fn each_tool_marks_its_releases_in_its_own_way() {
    let flux = "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}";
    let apply_set = "labels: {applyset.kubernetes.io/part-of: applyset-1-v1}";
    let argo = |object: &str| format!("annotations: {{argocd.argoproj.io/tracking-id: 'shop:{object}'}}");
    for (of_range, of_workload) in
        [(flux, flux), (apply_set, apply_set), (&argo("/LimitRange:shop/own"), &argo("apps/Deployment:shop/web"))]
    {
        assert!(scene_with(LIMIT_RANGE, of_range).admit(&marked(TWO_CORES, of_workload)).is_allowed(), "{of_range}");
    }
}

#[test]
fn a_rendered_chart_is_of_the_stored_workloads_release() {
    let scene = scene_with(LIMIT_RANGE, HELM);
    assert!(scene.review(Some(&marked("{}", HELM)), &marked(TWO_CORES, ""), Origin::Manifest).is_allowed());
}

#[test]
fn a_release_excuses_neither_what_holds_without_it_nor_a_broken_policy() {
    let report = scene_with(LIMIT_RANGE, HELM).admit(&marked(TYPO, HELM));
    assert_eq!(report.outline(), DENIED);
    assert!(report.may_be_out_of_order);
    let with_class = marked("{runtimeClassName: own, nodeSelector: {team: doc}}", HELM);
    assert_eq!(scene_with("apiVersion: node.k8s.io/v1, kind: RuntimeClass", HELM).admit(&with_class).outline(), DENIED);
    let policy = "apiVersion: placement-guard.io/v1alpha1, kind: PlacementPolicy, spec: {require: {forbiddenFields: [nodeSelector]}}";
    let report = scene_with(policy, HELM).admit(&marked("{nodeSelector: {team: docs}}", HELM));
    assert_eq!(report.outline(), "fits: policy=deny");
}

#[test]
fn another_workload_of_the_release_may_fill_the_domains_of_a_shared_spread() {
    let outline = |labels: &str, marks: &str| {
        let spec = format!("{{{}}}", HOST_SPREAD.replace("{app: web}", labels));
        let in_front = "{spec: {replicas: 3, template: {metadata: {labels: {tier: front}}}}}";
        Scene::new().admit(&patched(marked(&spec, marks), in_front)).outline()
    };
    assert_eq!(outline("{tier: front}", HELM), SOFTENED);
    assert_eq!(outline("{tier: front}", ""), DENIED);
    assert_eq!(outline("{app: web}", HELM), DENIED);
}
