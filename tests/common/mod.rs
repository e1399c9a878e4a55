//! Runs the binary as a user would.
#![allow(dead_code, reason = "each test program uses its own part")]

pub mod cluster;
pub mod repository;
pub mod server;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// `arguments` are split at spaces.
pub fn run(arguments: &str, stdin: impl AsRef<[u8]>) -> Run {
    run_in(Path::new("."), arguments, stdin)
}

pub fn run_in(folder: &Path, arguments: &str, stdin: impl AsRef<[u8]>) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_placement-guard"));
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .env_remove("CLICOLOR_FORCE")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may refuse the input before it has read all of it.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    Run {
        status: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Run {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("exit {:?}: {}", self.status, self.stderr))
    }
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(path).unwrap()
}

pub fn items(list: &serde_json::Value) -> &[serde_json::Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The folders of one suite of tests/corpus.
pub fn corpus_folders(suite: &str) -> Vec<String> {
    let entries = std::fs::read_dir(format!("tests/corpus/{suite}")).unwrap();
    let folders: Vec<_> = entries.map(|entry| entry.unwrap().path().display().to_string()).collect();
    assert!(!folders.is_empty());
    folders
}
