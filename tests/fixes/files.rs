//! `check --fix` and `--diff`.

use std::fs;

use super::*;

/// The bytes of a file after `--fix`, which has to succeed.
#[track_caller]
fn fixed(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let repository = Repository::with(&[]);
    repository.write("web.yaml", bytes);
    let done = repository.check("web.yaml --fix");
    assert_eq!(done.status, Some(0), "{}{}", done.stdout, done.stderr);
    repository.bytes("web.yaml")
}

#[test]
fn a_file_keeps_its_encoding_and_its_line_ends() {
    let encodings: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.chars().map(|latin_1| latin_1 as u8).collect(),
    ];
    for encode in encodings {
        assert_eq!(fixed(encode(&format!("# Zoë's\n{}", typo()))), encode(&format!("# Zoë's\n{}", corrected())));
    }
}

#[test]
fn each_object_of_a_list_is_fixed_in_json_as_it_is_laid_out() {
    let list = |team: &str| {
        let selecting =
            |name| common::cluster::workload("Deployment", name, 1, json!({"nodeSelector": {"team": team}}));
        json!({"apiVersion": "v1", "kind": "List", "items": [selecting("web"), selecting("api")]})
    };
    assert_eq!(fixed(list("doc").to_string()), list("docs").to_string().as_bytes());
    assert_eq!(fixed(format!("{:#}", list("doc"))), format!("{:#}", list("docs")).as_bytes());
}

#[test]
fn a_value_that_yaml_misreads_is_quoted_as_it_is_spelt() {
    for word in ["yes", "1.10", "0755"] {
        let repository = Repository::with(&[("web.yaml", &deployment("web", word))]);
        assert_eq!(repository.run("check web.yaml --no-cluster --fix", "").status, Some(0));
        assert_eq!(repository.text("web.yaml"), deployment("web", &format!("\"{word}\"")));
    }
}

#[test]
fn a_value_keeps_its_spelling_when_another_edit_moves_it() {
    let field = "      nodeSelector: {team: doc}\n";
    for written in [
        "      nodeSelecter: {team: 1.10}\n",
        "      nodeSelector: [{team: 1.10}]\n",
        "    nodeSelector: {team: 1.10}\n",
    ] {
        let repository = Repository::with(&[("web.yaml", &typo().replace(field, written))]);
        assert_eq!(repository.run("check web.yaml --no-cluster --fix", "").status, Some(0), "{written}");
        assert_eq!(repository.text("web.yaml"), deployment("web", "\"1.10\""));
    }
}

#[test]
fn a_choice_is_made_only_with_unsafe_fixes() {
    let text = deployment("web", "nobody");
    let repository = Repository::with(&[("web.yaml", &text)]);
    let done = repository.check("web.yaml --fix");
    assert_eq!((done.status, repository.text("web.yaml")), (Some(1), text));
    assert!(done.stderr.contains("--unsafe-fixes would also fix 1 workload"), "{}", done.stderr);
    assert_eq!(repository.check("web.yaml --fix --unsafe-fixes").status, Some(0));
    assert!(!repository.text("web.yaml").contains("nodeSelector"));
}

#[test]
fn a_diff_is_what_fix_would_do_and_has_the_status_of_the_files_as_they_are() {
    let repository = Repository::with(&[("apps/web.yaml", &typo())]);
    let done = repository.check(". --diff");
    assert_eq!((done.status, repository.text("apps/web.yaml")), (Some(1), typo()));
    insta::assert_snapshot!(done.stdout);
    assert_eq!(repository.check("apps/../apps/web.yaml --diff").stdout, done.stdout);
}

#[test]
fn what_has_no_text_of_its_own_is_left_alone_with_the_reason() {
    let shared = typo().replace("{team: doc}", "&pool {team: doc}") + "      other: *pool\n";
    let patched = "resources: [web.yaml]\npatches: [{path: patch.yaml, target: {kind: Deployment}}]";
    for (text, kustomization, reason) in [
        (shared, None, "shared through a YAML anchor"),
        (format!("---\n# Source: shop/templates/web.yaml\n{}", typo()), None, "it is rendered"),
        (typo(), Some(patched), "a kustomization may change it"),
    ] {
        let mut files = vec![("web.yaml", text.as_str())];
        files.extend(kustomization.map(|text| ("kustomization.yaml", text)));
        let repository = Repository::with(&files);
        let done = repository.check(". --fix --unsafe-fixes");
        assert!(done.stderr.contains(reason), "no {reason:?} in {}{}", done.stdout, done.stderr);
        assert_eq!(repository.text("web.yaml"), text);
    }
    let piped = Repository::with(&[]).run("check - --cluster .cluster.yaml --fix", &typo());
    assert!(piped.status == Some(1) && piped.stderr.contains("it is piped in"), "{}", piped.stderr);
}

#[test]
fn a_file_that_cannot_be_written_is_an_error_and_no_all_clear() {
    let repository = Repository::with(&[("web.yaml", &typo())]);
    let path = repository.0.path().join("web.yaml");
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(path, permissions).unwrap();
    let done = repository.check("web.yaml --fix");
    assert_eq!((done.status, done.stdout.as_str(), repository.text("web.yaml")), (Some(2), "", typo()));
    assert!(done.stderr.contains("cannot write web.yaml, which is left as it was: it is read-only"), "{}", done.stderr);
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_a_file_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let repository = Repository::with(&[("base/web.yaml", &typo())]);
    let (file, link) = (repository.0.path().join("base/web.yaml"), repository.0.path().join("link.yaml"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("base/web.yaml", &link).unwrap();
    assert_eq!(repository.check("link.yaml --fix").status, Some(0));
    assert!(link.is_symlink());
    assert_eq!(
        (repository.text("base/web.yaml"), file.metadata().unwrap().permissions().mode() & 0o777),
        (corrected(), 0o640)
    );
    assert_eq!(fs::read_dir(file.parent().unwrap()).unwrap().count(), 1);
}
