use super::*;

fn check(text: &str, flags: &str) -> Run {
    Repository::with(&[("web.yaml", text)]).check(&format!("web.yaml -o json{flags}"))
}

#[test]
fn a_repeated_label_gets_a_warning_and_the_later_value_counts() {
    let term = "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: x, app: web}}}";
    let together =
        format!("      affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}\n");
    let text = deployment("web", "docs").replace("labels: {app: web}", "labels: {app: x, app: web}") + &together;
    let done = check(&text, "");
    assert_eq!((done.status, outline(&done).as_str()), (Some(0), "web=clean"));
    assert!(done.stderr.starts_with("warning: web.yaml:9:24: duplicate key \"app\""), "{}", done.stderr);
    assert_eq!(common::items(&done.json()["warnings"]).len(), 1);
    assert_eq!(check(&text, " --fail-on-warning").status, Some(1));
}

#[test]
fn a_lost_placement_field_or_object_is_an_error_behind_any_harmless_duplicate() {
    let web = deployment("web", "docs").replace("labels: {app: web}", "labels: {app: web, app: web}");
    for text in [
        web.clone() + "      nodeSelector: {team: ops}\n",
        web.replace("{team: docs}", "{team: docs, team: ops}"),
        web.clone() + "    spec: {}\n",
        web.clone() + &web,
        web.clone() + "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Service}]\n",
        web.clone() + "apiVersion: v1\nkind: Service\n",
    ] {
        let done = check(&text, "");
        assert_eq!((done.status, done.stderr.contains("silently replace")), (Some(2), true), "{text}");
    }
}
