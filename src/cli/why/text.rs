//! `why`, for a person.

use strum::EnumMessage;

use super::WhyResult;
use crate::model::Kind;
use crate::model::text::{count, list, printable};
use crate::review::why::{Counts, Diagnosis, Hold, StuckWorkload};

pub fn render(why: &WhyResult) -> String {
    let block = |explanation| lines(why, explanation).iter().map(|line| format!("{}\n", printable(line))).collect();
    let blocks: Vec<String> = why.explanations.iter().map(block).collect();
    blocks.join("\n\n") + &why.examined.map(|examined| tally(why, examined)).unwrap_or_default()
}

/// What follows the explanations of a whole namespace.
fn tally(why: &WhyResult, examined: usize) -> String {
    let (namespace, stuck) = (why.namespace, why.explanations.len());
    let total = count(examined, "workload");
    let mut text = match (stuck, examined) {
        (_, 0) => format!("Found no workload in the namespace {namespace}.\n"),
        (0, _) => format!("Of {total} in the namespace {namespace}, none lacks a ready pod.\n"),
        (1, _) => format!("\n\nOf {total} in the namespace {namespace}, 1 is stuck.\n"),
        _ => format!("\n\nOf {total} in the namespace {namespace}, {stuck} are stuck.\n"),
    };
    if let Some(reason) = &why.unseen {
        text += &format!("There may be more, since {reason}.\n");
    }
    text
}

fn lines(why: &WhyResult, explanation: &StuckWorkload) -> Vec<String> {
    let StuckWorkload { holds, state, injected, findings, not_judged, nodes, .. } = explanation;
    let mut lines = vec![heading(explanation)];
    lines.extend(state.map(Into::into));
    for hold in holds {
        lines.extend([String::new(), sentence(hold)]);
        lines.extend(hold.reported.iter().map(|message| format!("The cluster says: {message}")));
    }
    if !injected.is_empty() {
        let names = list(injected);
        lines.extend([String::new(), format!("Admission has added {names} to the pod, and that is counted.")]);
    }
    for finding in findings {
        lines.extend([String::new(), finding.message.clone()]);
        for (position, fix) in finding.fixes.iter().enumerate() {
            lines.push(format!("{}: {}", if position == 0 { "Smallest change" } else { "Or else" }, fix.title));
            lines.extend(why.kubectl.patch(&explanation.workload, fix).map(|command| format!("  {command}")));
        }
        if finding.fixes.is_empty() {
            lines.push(format!("Smallest change: {}", finding.help));
        } else if !finding.help.is_empty() {
            lines.push(finding.help.clone());
        }
    }
    if let Some(reason) = not_judged {
        lines.extend([String::new(), format!("Its placement is not judged: {reason}.")]);
    }
    if let Some(diagnosis) = nodes {
        lines.extend(node_lines(diagnosis));
    }
    if holds.is_empty() && state.is_none() && findings.is_empty() && not_judged.is_none() {
        lines.extend([String::new(), "It has every pod that it wants. Nothing waits for the scheduler.".into()]);
    }
    lines
}

fn heading(explanation: &StuckWorkload) -> String {
    let Counts { desired, existing, scheduled, ready } = explanation.counts;
    let workload = &explanation.workload;
    let mut text = workload.to_string();
    if let Some(owner) = workload.controller().filter(|owner| owner.kind == "CronJob").or(workload.custom_owner()) {
        text += &format!(", of {} {}", owner.kind, owner.name);
    }
    if workload.kind == Kind::CronJob && existing == 0 {
        return text + ": no Job is running.";
    }
    text += &format!(": {ready} of {desired} ready; ");
    text += &match scheduled {
        Some(scheduled) => format!("{} scheduled, {} waiting", count(scheduled, "pod"), existing - scheduled),
        None => format!("{} by its status", count(existing, "pod")),
    };
    if existing < desired {
        text += &format!(", {} missing", desired - existing);
    }
    text + if explanation.is_rolling_out { ", in the middle of a rollout." } else { "." }
}

fn sentence(hold: &Hold) -> String {
    let pods = if hold.pods.is_empty() { String::new() } else { format!(" ({})", list(&hold.pods)) };
    // A cause may end in a question, which takes no full stop.
    let stop = if hold.cause.ends_with('?') { "" } else { "." };
    format!("{}{pods}: {}{stop}", hold.gate.get_message().unwrap_or_default(), hold.cause)
}

fn node_lines(diagnosis: &Diagnosis) -> Vec<String> {
    let pod = &diagnosis.pod;
    let mut lines = vec![String::new(), format!("Nodes, for the pod {pod}:")];
    for (reason, nodes) in &diagnosis.groups {
        lines.push(format!("  {:>4} {reason}: {}", nodes.len(), list(nodes)));
    }
    if !diagnosis.feasible.is_empty() {
        lines.push(format!("  {:>4} node(s) could take it: {}", diagnosis.feasible.len(), list(&diagnosis.feasible)));
    } else if !diagnosis.near_misses.is_empty() {
        lines.extend([String::new(), "Nearest misses:".into()]);
        lines.extend(diagnosis.near_misses.iter().map(|(node, details)| format!("  {node}: {}", details.join("; "))));
    }
    if !diagnosis.nominated.is_empty() {
        let pods = list(&diagnosis.nominated);
        let kept = format!("The scheduler also keeps room, which is not counted above, for the nominated pod {pods}.");
        lines.extend([String::new(), kept]);
    } else if !diagnosis.feasible.is_empty() {
        let doubt = "If it goes on waiting, the scheduler sees something that we do not, such as pods that a file leaves out, or it is down.";
        lines.extend([String::new(), doubt.into()]);
    }
    lines
}
