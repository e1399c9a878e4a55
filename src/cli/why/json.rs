//! `why -o json`: one result for each workload.

use serde_json::{Value, json};

use super::WhyResult;
use crate::cli::output::json::{FindingJson, Identity, with_present};
use crate::model::Str;
use crate::review::why::{Diagnosis, Hold, StuckWorkload};

pub fn render(why: &WhyResult) -> Value {
    let results = Value::from_iter(why.explanations.iter().map(|explanation| result(why, explanation)));
    with_present(json!({"results": results}), json!({"notJudged": why.unseen.as_ref().map(|reason| [reason])}))
}

fn result(why: &WhyResult, explanation: &StuckWorkload) -> Value {
    let StuckWorkload { workload, counts, .. } = explanation;
    let findings = explanation.findings.iter();
    let findings = findings.map(|finding| FindingJson::with_commands(finding, |fix| why.kubectl.patch(workload, fix)));
    let always = json!({
        "desired": counts.desired,
        "existing": counts.existing,
        "scheduled": counts.scheduled,
        "ready": counts.ready,
        "rollingOut": explanation.is_rolling_out,
        "stuck": !explanation.holds.is_empty(),
        "gates": Value::from_iter(explanation.holds.iter().map(gate)),
        "injectedContainers": names(&explanation.injected),
        "findings": Vec::from_iter(findings),
    });
    let optional = json!({
        "state": explanation.state,
        "unknownBecause": explanation.not_judged.as_ref().map(ToString::to_string),
        "nodes": explanation.nodes.as_ref().map(nodes),
    });
    Identity::of(workload).with(with_present(always, optional))
}

fn names(names: &[Str]) -> Value {
    names.iter().map(Str::as_str).collect()
}

fn gate(hold: &Hold) -> Value {
    json!({"gate": hold.gate.into_str(), "pods": names(&hold.pods), "message": hold.cause, "reported": hold.reported})
}

fn nodes(diagnosis: &Diagnosis) -> Value {
    let refused = diagnosis.groups.iter().map(|(reason, nodes)| json!({"reason": reason, "nodes": names(nodes)}));
    let misses = diagnosis.near_misses.iter().map(|(node, details)| json!({"node": node.as_str(), "reasons": details}));
    json!({
        "pod": diagnosis.pod.as_str(),
        "feasible": names(&diagnosis.feasible),
        "nominated": diagnosis.nominated,
        "refused": refused.collect::<Value>(),
        "nearestMisses": misses.collect::<Value>(),
    })
}
