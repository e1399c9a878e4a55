use super::{Draft, ONLY, Rule};
use crate::model::well_known::IGNORE_ANNOTATION;
use crate::model::{Action, Category, Finding, Workload};

pub static RULE: Rule = Rule {
    id: "apply-order",
    default: Action::Warn,
    category: Category::Lint,
    summary: "A workload that is denied unless another object of its input is applied first.",
    explanation: "`check` sees its input as a whole, and the webhook sees one object at a time. kubectl sends \
        objects in the order in which they are written. Helm sends custom resources after workloads, and Flux \
        dry-runs a whole stage before it applies any of it. So a chart whose workload needs the chart's own \
        PlacementPolicy, NodeTemplate or NodePool never installs. The same goes for a workload whose spread needs \
        the pods of another. Only `check` reports this.\n\n\
        Send the other object first: earlier in the file, in a chart or Kustomization of its own, as a Helm hook, \
        or with a lower `argocd.argoproj.io/sync-wave`. Helm does not delete a hook when it uninstalls the release.",
    example: "\
kind: NodeTemplate   # in the same chart as a workload that selects pool: gpu
metadata: {name: gpu}
spec: {labels: {pool: gpu}}",
    corrected: "\
kind: NodeTemplate
metadata:
  name: gpu
  annotations: {helm.sh/hook: \"pre-install,pre-upgrade\"}
spec: {labels: {pool: gpu}}",
    // The rule is about two reviews of one input, and so sees nothing in one.
    check: |_| Ok(Vec::new()),
};

pub const APPLY_FIRST: &str = "Helm sends custom resources after workloads, and Flux dry-runs them together, so apply that first: \
    in a chart or Kustomization of its own, or with the annotation helm.sh/hook: pre-install,pre-upgrade.";

const WRITE_FIRST: &str =
    "kubectl sends objects in the order in which they are written, so put that before the workload.";

/// A denial that other manifests of the same input would lift.
pub struct EarlyDenial {
    pub finding: Finding,
    /// The manifests that would lift the denial, in words.
    pub needs: String,
    /// Moving those manifests up in the input is enough.
    pub is_about_position: bool,
}

pub fn draft(workload: &Workload, denial: &EarlyDenial) -> Draft {
    let EarlyDenial { finding, needs, is_about_position } = denial;
    let message = format!("{workload} is denied if it is sent before {needs}: {}", finding.message);
    let mut help = String::from(if *is_about_position { WRITE_FIRST } else { APPLY_FIRST });
    if finding.category != Category::Policy {
        let rule = finding.rule;
        help += &format!(" If the order cannot be changed, annotate the workload with {IGNORE_ANNOTATION}: {rule}.");
    }
    Draft::new(ONLY, finding.path.clone(), message, help)
}
