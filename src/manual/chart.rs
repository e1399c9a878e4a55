//! The chart's README, from the comments in its values.yaml. A comment describes the key under it, and all inside that key.

use serde_json::Value;

use super::{assert_page_is_current, code, table};
use crate::model::Json;
use crate::testing::yaml;

/// The value as YAML in flow style, whose spaces let a long one wrap.
fn flow_style(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{key}: {}", flow_style(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow_style)).join(", ")),
        Value::String(text) if !text.is_empty() => text.clone(),
        other => other.to_string(),
    }
}

fn value_rows(text: &str) -> Vec<[String; 3]> {
    let values = yaml(text);
    let mut rows = Vec::new();
    let mut comment = Vec::new();
    let mut keys = Vec::new();
    let mut described = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty()) {
        if let Some(sentence) = line.trim_start().strip_prefix("# ") {
            comment.push(sentence);
            continue;
        }
        let (key, value) = line.split_once(':').unwrap();
        let depth = (key.len() - key.trim_start().len()) / 2;
        keys.truncate(depth);
        keys.push(key.trim_start());
        if comment.is_empty() {
            let is_described = !described.is_empty() && keys.starts_with(&described);
            assert!(is_described || value.is_empty(), "{} needs a comment", keys.join("."));
        } else {
            let path = keys.join(".");
            rows.push([code(&path), code(flow_style(values.at(&path))), comment.join(" ")]);
            described.clone_from(&keys);
            comment.clear();
        }
    }
    rows
}

#[test]
fn the_readme_of_the_chart_is_current() {
    let mut body = String::from(
        "placement-guard is an admission webhook that denies workloads whose pods can never be scheduled, and enforces\n\
        placement policy. [Install](../../docs/install.md) has the steps.\n\n\
        ```sh\n\
        helm install placement-guard charts/placement-guard -n placement-guard --create-namespace \\\n  \
        --set image.repository=REGISTRY/placement-guard --set mode=warn\n\
        ```\n\n\
        ## Values\n\n",
    );
    let values = std::fs::read_to_string("charts/placement-guard/values.yaml").unwrap();
    body += &table(["Value", "Default", "Meaning"], value_rows(&values));
    let source = "the comments in `values.yaml`";
    assert_page_is_current("charts/placement-guard/README.md", "The placement-guard chart", source, &body);
}
