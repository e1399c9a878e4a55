use serde_json::{Value, json};

use super::*;
use crate::model::FieldPath;

fn documents(text: &str) -> Vec<Result<Document, String>> {
    let file = TextFile::new("f", text.into());
    let mut documents = Vec::new();
    read(&file, None, |document| documents.push(document.map_err(|error| error.to_string())));
    documents
}

fn values(text: &str) -> Vec<Value> {
    documents(text).into_iter().map(|document| document.unwrap().value).collect()
}

fn error(text: &str) -> String {
    documents(text).into_iter().find_map(Result::err).unwrap()
}

#[test]
fn takes_what_kubectl_takes() {
    assert_eq!(
        values("a:\n  args: [\n    x,\n  ]\n  text: |\n    end"),
        [json!({"a": {"args": ["x"], "text": "end\n"}})]
    );
    assert_eq!(
        values("# note\n---\n---\r\na: 1\r\n--- # next\nb: !!str 2\n...\n"),
        [json!(null), json!({"a": 1}), json!({"b": "2"})]
    );
    assert_eq!(values("{\n\t\"a\": \"\\ud83d\\ude00\"}\n{\"b\": \"no\"}"), [json!({"a": "😀"}), json!({"b": "no"})]);
    assert_eq!(values("[\"\\ud83d\\ude00\"]"), [json!(["😀"])]);
}

#[test]
fn merges_in_the_order_written() {
    let text = "one: &one {a: 1, b: 1}\ntwo: &two {a: 2, c: 2}\nout:\n  b: 0\n  <<: [*one, *two]\n  c: 3\n";
    assert_eq!(values(text)[0]["out"], json!({"a": 1, "b": 1, "c": 3}));
    assert!(documents(text)[0].as_ref().unwrap().duplicates.is_empty());
}

#[test]
fn finds_the_place_of_a_path() {
    let text = "# é\n---\nspec:\n  list:\n  - a: é\n  - k.io/x: 1\n";
    let spans = documents(text).pop().unwrap().unwrap().spans;
    assert_eq!(&text[spans.find(&FieldPath::of("spec.list").index(1).key("k.io/x"))], "k.io/x: 1");
    assert_eq!(&text[spans.find(&FieldPath::of("spec.list").index(0).field("missing"))], "a: é");
}

#[test]
fn names_the_cause_and_the_line() {
    assert_eq!(error("a: 1\n---\nb:\n\tc: 1\n"), "f:4:1: a tab cannot indent YAML. Use spaces");
    for template in ["a: 1\nb: {{ .Values.b }}\n", "a: 1\n{{- if .Values.b }}\nb: 1\n{{- end }}\n"] {
        let message = error(template);
        assert!(message.starts_with("f:2:") && message.contains("Helm template"), "{message}");
    }
    assert_eq!(documents("a: 1\nb: 2\na: 3\n")[0].as_ref().unwrap().duplicates[0].offset, 10);
    for (text, cause) in
        [("```yaml\na: 1\n```\n", "code fence"), ("a:\u{a0}1\nb: 2\n", "no-break"), ("// a\n{\"a\": 1}", "comments")]
    {
        assert!(error(text).starts_with("f:1:") && error(text).contains(cause), "{}", error(text));
    }
    assert!(error("[!x,y]").contains("malformed tag"));
}

#[test]
fn refuses_bombs() {
    let doubling: String = (1..64).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert!(error(&format!("a0: &a0 x\n{doubling}")).contains("expand past the limit"));
    let deepening: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert!(error(&format!("a0: &a0 x\n{deepening}")).contains("nested deeper"));
    assert!(error(&"[".repeat(100_000)).contains("nested deeper"));
}
