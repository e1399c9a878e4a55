//! A folder of manifests, and commands that run in it.

use std::fs;

use tempfile::TempDir;

use super::{Run, read, run_in};

/// A folder with these files, and with the example cluster in a hidden one that no walk finds.
pub struct Repository(pub TempDir);

impl Repository {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        repository.write(".cluster.yaml", read("tests/fixtures/cluster.yaml"));
        for (name, text) in files {
            repository.write(name, text);
        }
        repository
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn run(&self, arguments: &str, stdin: &str) -> Run {
        run_in(self.0.path(), arguments, stdin)
    }

    pub fn check(&self, arguments: &str) -> Run {
        self.run(&format!("check --cluster .cluster.yaml {arguments}"), "")
    }
}

/// The example cluster has a node for the team `docs`.
pub fn deployment(name: &str, team: &str) -> String {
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
