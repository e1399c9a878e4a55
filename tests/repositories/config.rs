use super::*;

const NAME: &str = ".placement-guard.yaml";
const CONFIG: &str = "cluster: .cluster.yaml\nassume-request:\n- cpu=99\nfail-on-unknown: true\n";

fn configured(config: impl AsRef<[u8]>) -> Repository {
    let repository = Repository::with(&[("deploy/web.yaml", &deployment("web", "docs")), (".git/HEAD", "")]);
    repository.write(NAME, config);
    repository
}

#[test]
fn the_file_stands_for_its_flags_however_it_is_saved_or_spelt() {
    let expected = configured("").check("deploy -o json --assume-request cpu=99").stdout;
    assert!(expected.contains("it requests 99 cpus"));
    let windows = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"));
    let texts = [
        CONFIG,
        &windows,
        &format!("# Ours.\n---\n{}\n\n---\n", CONFIG.replace('\n', "  \n")),
        "cluster: ./.cluster.yaml\nassume-request: cpu=99\npolicy:\nelastic: false",
        r#"{"cluster": ".cluster.yaml", "assume-request": {"cpu": 99}, "no-cluster": false}"#,
    ];
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(Vec::from).into_iter().chain([utf16]) {
        assert_eq!(
            configured(&bytes).run("check deploy -o json", "").stdout,
            expected,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn it_is_found_from_anywhere_in_its_repository_and_serves_every_command() {
    let repository = configured(CONFIG);
    let below = repository.0.path().join("deploy");
    assert_eq!(outline(&common::run_in(&below, "check -o json -- web.yaml", "")), "web=deny");
    for arguments in ["audit -A", "why -n shop", "capacity deploy/web.yaml", "what-if drain worker-2"] {
        let done = repository.run(arguments, "");
        assert!(!done.stdout.is_empty() && done.status != Some(2), "{arguments}: {}", done.stderr);
    }
    std::fs::remove_dir_all(repository.0.path().join(".git")).unwrap();
    assert_eq!(common::run_in(&below, "check web.yaml --no-cluster", "").status, Some(0));
    assert_eq!(common::run_in(&below, &format!("check web.yaml --config ../{NAME}"), "").status, Some(1));
}

#[test]
fn the_command_line_wins_flag_by_flag() {
    let repository = configured(format!("{CONFIG}namespace: shop\n"));
    assert_eq!(outline(&repository.run("check deploy -o json --assume-request cpu=1m", "")), "web=clean");
    assert_eq!(repository.run("check deploy -o json --no-cluster", "").json()["results"][0]["verdict"], "unknown");
    assert_eq!(outline(&repository.check("deploy -o json --no-config")), "web=clean");
    assert_ne!(repository.run("audit -A", "").status, Some(2));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (config, said) in [
        ("elastic: auto\nassumeRequest: cpu=1", ":2:1: unknown key \"assumeRequest\"; did you mean assume-request?"),
        ("kubeconfig: theirs", ":1:1: kubeconfig has to be on the command line"),
        (
            "assume-request: [cpu]",
            ":1:1: invalid value 'cpu' for '--assume-request <NAME=QUANTITY>': write it like cpu=100m",
        ),
        ("namespace: no", ":1:1: namespace must be a string; put it in quotes"),
        ("fail-on-warning: 'no'", ":1:1: fail-on-warning must be true or false"),
        ("cluster: [a, b]", ":1:1: the argument '--cluster <FILE>' cannot be used multiple times"),
        ("cluster: a\nno-cluster: true", ":2:1: the argument '--cluster <FILE>' cannot be used with '--no-cluster'"),
        ("policy: a\npolicy: b", ":2:1: duplicate key"),
        ("--cluster a", ":1:1: expected lines such as"),
        ("policy: a\n---\npolicy: b", ":3:1: the file may have only one document"),
    ] {
        let done = configured(config).run("check deploy", "");
        assert!(done.status == Some(2) && done.stderr.contains(&format!("{NAME}{said}")), "{config}: {}", done.stderr);
    }
}
