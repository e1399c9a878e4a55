//! Repositories as people have them, and the pipelines that check them.
#![cfg(test)]

#[path = "../common/mod.rs"]
mod common;
mod config;
mod duplicates;
mod folders;
mod pull_requests;
mod silent_passes;

use std::fs;

use common::Run;
use tempfile::TempDir;

const CHART: &str = "{apiVersion: v2, name: shop, version: 0.1.0}";

/// A folder with these files, and with the example cluster in a hidden one that no walk finds.
struct Repository(TempDir);

impl Repository {
    fn with(files: &[(&str, &str)]) -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        repository.write(".cluster.yaml", common::read("tests/fixtures/cluster.yaml"));
        for (name, text) in files {
            repository.write(name, text);
        }
        repository
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn run(&self, arguments: &str, stdin: &str) -> Run {
        common::run_in(self.0.path(), arguments, stdin)
    }

    fn check(&self, arguments: &str) -> Run {
        self.run(&format!("check --cluster .cluster.yaml {arguments}"), "")
    }
}

/// The example cluster has a node for the team `docs`.
fn deployment(name: &str, team: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
spec:
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata:
      labels: {{app: web}}
    spec:
      containers: [{{name: app, image: app}}]
      nodeSelector: {{team: {team}}}
"
    )
}

/// Such as `web=deny`, for each workload.
fn outline(done: &Run) -> String {
    let of_result = |result: &serde_json::Value| {
        format!("{}={}", result["name"].as_str().unwrap(), result["findings"][0]["action"].as_str().unwrap_or("clean"))
    };
    common::items(&done.json()["results"]).iter().map(of_result).collect::<Vec<_>>().join(" ")
}
