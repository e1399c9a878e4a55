//! The pages of PlacementPolicy and NodeTemplate fields, from the schemas of their CRDs.

use kube::CustomResourceExt;
use serde_json::{Value, json};

use super::{assert_page_is_current, code, table};
use crate::cluster::kinds::node_template::NodeTemplate;
use crate::model::Json;
use crate::policy::spec::PlacementPolicy;

/// Kubernetes' own types, which its documentation describes, by a field that only they have.
const KUBERNETES_TYPES: [(&str, &str); 4] = [
    ("matchLabels", "LabelSelector"),
    ("tolerationSeconds", "Toleration"),
    ("requiredDuringSchedulingIgnoredDuringExecution", "NodeAffinity"),
    ("lastTransitionTime", "Condition"),
];

fn kubernetes_type(schema: &Value) -> Option<&'static str> {
    KUBERNETES_TYPES.into_iter().find(|(field, _)| schema["properties"].get(field).is_some()).map(|(_, name)| name)
}

fn type_of(schema: &Value) -> String {
    if let Some(name) = kubernetes_type(schema) {
        name.into()
    } else if schema["enum"].is_array() {
        Vec::from_iter(schema["enum"].items().iter().filter_map(Value::as_str).map(code)).join(", ")
    } else if schema["type"] == "array" {
        let most = schema["maxItems"].as_u64().map(|most| format!(", at most {most}")).unwrap_or_default();
        format!("list of {}{most}", type_of(&schema["items"]))
    } else if schema["additionalProperties"].is_object() {
        format!("map of {}", type_of(&schema["additionalProperties"]))
    } else if let Some(most) = schema["maxLength"].as_u64() {
        format!("string ({most} characters)")
    } else {
        schema["type"].as_str().unwrap_or("quantity").into()
    }
}

/// A row for each field of `object`, followed by the rows of that field's own fields.
fn field_rows(prefix: &str, object: &Value) -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    for (name, field) in object["properties"].entries() {
        let description = field["description"].as_str().expect("each field needs a doc comment");
        let required = if object["required"].items().contains(&json!(name)) { "Required. " } else { "" };
        rows.push([code(format!("{prefix}{name}")), type_of(field), format!("{required}{description}")]);

        let (inner, separator) = if field["type"] == "array" { (&field["items"], "[].") } else { (field, ".") };
        if kubernetes_type(inner).is_none() {
            rows.extend(field_rows(&format!("{prefix}{name}{separator}"), inner));
        }
    }
    rows
}

fn assert_fields_are_current<Resource: CustomResourceExt>(path: &str, example_path: &str, guide: &str) {
    let crd = json!(Resource::crd());
    let kind = crd["spec"]["names"]["kind"].text();
    let example = std::fs::read_to_string(example_path).unwrap();
    let mut body = format!("```yaml\n{example}```\n\nIt is cluster-scoped. See {guide} for how to use it.\n\n");
    for part in ["spec", "status"] {
        if let Some(schema) = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"].get(part) {
            body += &format!("## {part}\n\n{}\n\n", schema["description"].text());
            body += &table(["Field", "Type", "Meaning"], field_rows("", schema));
        }
    }
    assert_page_is_current(path, kind, "the schema of the CRD", &body);
}

#[test]
fn the_page_of_policy_fields_is_current() {
    let (page, example) = ("docs/reference/placement-policy.md", "examples/policies/tenant-pool.yaml");
    assert_fields_are_current::<PlacementPolicy>(page, example, "[Write policies](../policy.md)");
}

#[test]
fn the_page_of_node_template_fields_is_current() {
    let (page, example) = ("docs/reference/node-template.md", "examples/node-template.yaml");
    assert_fields_are_current::<NodeTemplate>(page, example, "[Autoscalers](../autoscalers.md)");
}
