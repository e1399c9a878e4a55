//! A module imports only from those below it in the table of CONTRIBUTING.md.
#![cfg(test)]

use std::fs;
use std::path::{Path, PathBuf};

/// From the top of the table down.
fn layers() -> Vec<&'static str> {
    let page = include_str!("../CONTRIBUTING.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("| Module")).take_while(|line| !line.is_empty());
    rows.filter_map(|row| row.split('`').nth(1)).collect()
}

fn source_files(path: &Path) -> Vec<PathBuf> {
    if path.file_stem().is_some_and(|name| name == "tests" || name == "snapshots") {
        Vec::new()
    } else if path.is_dir() {
        fs::read_dir(path).unwrap().flat_map(|entry| source_files(&entry.unwrap().path())).collect()
    } else {
        vec![path.to_owned()]
    }
}

#[test]
fn imports_point_down() {
    let layers = layers();
    assert_eq!((layers.first(), layers.last()), (Some(&"cli"), Some(&"model")));
    for (position, layer) in layers.iter().enumerate() {
        let folder = Path::new("src").join(layer);
        for file in source_files(&if folder.is_dir() { folder } else { folder.with_extension("rs") }) {
            let text = fs::read_to_string(&file).unwrap();
            let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            for path in product.split("crate::").skip(1) {
                let module = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                assert!(layers[position..].contains(&module), "{} imports {module}", file.display());
            }
        }
    }
}

#[test]
fn only_decide_sets_an_action() {
    for file in source_files(Path::new("src")).iter().filter(|file| !file.starts_with("src/review/decide")) {
        let text = fs::read_to_string(file).unwrap();
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for setter in ["finding.action = ", "Finding::new(", "Finding { action", "Finding::default()"] {
            assert!(!product.contains(setter), "{} has {setter}", file.display());
        }
    }
}
