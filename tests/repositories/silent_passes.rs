//! Ways in which a workload could be in a repository without being looked at.

use super::*;

/// A repository whose one plain manifest is clean.
fn beside_a_clean_one(files: &[(&str, &str)]) -> Repository {
    let repository = Repository::with(files);
    repository.write("ok.yaml", deployment("ok", "docs"));
    repository
}

fn assert_not_judged(done: &Run, what: &str, count: usize) {
    assert!(done.status == Some(1) && done.stdout.contains(what), "{}{}", done.stdout, done.stderr);
    assert!(
        done.stdout.trim_end().ends_with(&format!("1 clean. Besides that, {count} not judged.")),
        "{}",
        done.stdout
    );
}

#[test]
fn what_deploys_pods_without_describing_them_is_counted() {
    for (api_version, kind, spec) in [
        ("argoproj.io/v1alpha1", "Application", "{source: {path: web}}"),
        ("argoproj.io/v1alpha1", "ApplicationSet", "{generators: []}"),
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease", "{chartRef: {name: cache}}"),
        ("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "{path: apps}"),
        ("serving.kserve.io/v1beta1", "InferenceService", "{predictor: {model: {}}}"),
        ("tekton.dev/v1", "TaskRun", "{taskRef: {name: build}}"),
        ("example.com/v1", "Addon", "{chart: cache}"),
        ("example.com/v1", "Model", "{resources: {limits: {nvidia.com/gpu: 1}}}"),
    ] {
        let object = format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}\nspec: {spec}\n");
        let repository = beside_a_clean_one(&[("a.yaml", &object), ("b.yaml", &object)]);
        assert_not_judged(&repository.check(". --fail-on-unknown"), &format!("of the kind {kind}"), 2);
    }
    let certificate = "{apiVersion: cert-manager.io/v1, kind: Certificate, spec: {secretName: a}}";
    assert_eq!(beside_a_clean_one(&[("a.yaml", certificate)]).check(". --fail-on-unknown").status, Some(0));
}

#[test]
fn braces_beside_a_chart_hide_no_manifest() {
    let library = ("Chart.yaml", "{name: helpers, type: library}");
    let with_note = |note: &str| {
        deployment("web", "doc").replace("name: web\n", &format!("name: web\n  annotations: {{a: {note}}}\n"))
    };
    for name in ["deploy/web.yaml", "values-api/web.yaml", "values-api.yaml"] {
        let vault = with_note(r#"'{{ with secret "db" }}{{ .Data.url }}{{ end }}'"#);
        let repository = beside_a_clean_one(&[library, (name, &vault)]);
        assert!(outline(&repository.check(". -o json")).contains("web=deny"));
    }
    let values = ("values-prod.yaml", "apiVersion: apps/v1\nkind: Deployment\nreplicas: 2");
    assert_eq!(beside_a_clean_one(&[library, values]).check(". --fail-on-unknown").status, Some(0));
    for note in ["'{{ .Values.note }}'", "{{ if x }} {{ end"] {
        let repository = beside_a_clean_one(&[library, ("files/web.yaml", &with_note(note))]);
        assert_not_judged(&repository.check(". --fail-on-unknown"), "files/web.yaml: a manifest with placeholders", 1);
    }
}

#[test]
fn only_a_real_snapshot_is_skipped_and_a_note_says_so() {
    let pod = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"},
        "spec": {"containers": [{"name": "a", "image": "a"}], "nodeSelector": {"team": "doc"}}}"#;
    for text in [
        deployment("web", "doc") + "# \"placementGuard\":\n",
        format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{pod}], "placementGuard": {{"format": 2}}}}"#),
    ] {
        assert_eq!(outline(&Repository::with(&[("web.yaml", &text)]).check(". -o json")), "web=deny");
    }
    let snapshot: serde_json::Value =
        serde_json::from_str(&common::read("tests/corpus/format-2/snapshot.json")).unwrap();
    let done = beside_a_clean_one(&[("ci/old.json", &format!("{snapshot:#}"))]).check(". --fail-on-unknown");
    assert!(
        done.status == Some(0) && done.stderr.contains("1 file that is a snapshot: ci/old.json"),
        "{}",
        done.stderr
    );
}

#[test]
fn what_the_config_file_excludes_is_not_judged_and_what_a_flag_excludes_is_not_mentioned() {
    let web = deployment("web", "doc");
    let config = (".placement-guard.yaml", "exclude: [web.yaml, hack, gone]");
    let repository = beside_a_clean_one(&[config, ("web.yaml", &web), ("hack/web.yaml", &web)]);
    assert_not_judged(&repository.check(". --fail-on-unknown"), "hack, web.yaml: left out by `exclude`", 2);
    assert!(repository.check(". -o markdown").stdout.contains("### Not judged\n\n- hack, web.yaml"));
    assert_eq!(repository.check(". --fail-on-unknown --exclude web.yaml --exclude hack").status, Some(0));
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_once_and_only_within_the_repository() {
    let link = |repository: &Repository, name: &str, target: &str| {
        std::os::unix::fs::symlink(target, repository.0.path().join(name)).unwrap();
    };
    let repository = Repository::with(&[
        ("repo/.git/config.yaml", &deployment("token", "doc")),
        ("repo/prod/ok.yaml", &deployment("ok", "docs")),
        ("repo/services/web.yaml", &deployment("web", "doc")),
        ("outside/secret.yaml", &deployment("secret", "doc")),
    ]);
    link(&repository, "repo/prod/common", "../services");
    link(&repository, "repo/services/loop", "..");
    for folder in ["repo", "repo/prod"] {
        assert_eq!(outline(&repository.check(&format!("{folder} -o json"))), "ok=clean web=deny");
    }
    fs::remove_dir_all(repository.0.path().join("repo/services")).unwrap();
    link(&repository, "repo/a", "../outside");
    link(&repository, "repo/b.yaml", "../outside/secret.yaml");
    link(&repository, "repo/c", ".git");
    let done = repository.check("repo --fail-on-unknown");
    assert_not_judged(
        &done,
        "repo/a, repo/b.yaml, repo/c, repo/prod/common: a link that leads out of the repository",
        4,
    );
    for named in ["repo/a", "repo/b.yaml"] {
        assert!(repository.check(named).stderr.contains("leads out of its repository"));
    }
    link(&repository, "repo/prod/policy.yaml", "../../outside/secret.yaml");
    for config in ["cluster: ../.cluster.yaml", "policy: [prod]", "workload-kinds-file: b.yaml"] {
        repository.write("repo/.placement-guard.yaml", config);
        let done = common::run_in(&repository.0.path().join("repo"), "check prod/ok.yaml", "");
        assert!(done.status == Some(2) && done.stderr.contains("has to be on the command line"), "{}", done.stderr);
    }
    assert!(
        repository.run("capacity repo --cluster .cluster.yaml", "").stderr.contains("repo/a is a link to a folder")
    );
}
