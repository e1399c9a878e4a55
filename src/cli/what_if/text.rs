//! `what-if` for a person: what gets worse, and how full the remaining nodes get.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use annotate_snippets::renderer::Style;

use super::scenarios::NamedScenario;
use super::{WhatIfResult, worst};
use crate::cli::output::text::{GREEN, RED, YELLOW, not_judged};
use crate::model::text::{count, list, printable};
use crate::what_if::ScenarioResult;
use crate::what_if::results::{Outcome, WorkloadResult};
use crate::what_if::scenario::Change;
use crate::what_if::usage::{Fill, Usage};

/// The most workloads of one outcome, or rows of a table, that are shown. JSON has them all.
const MAX_SHOWN: usize = 30;
const BAR_WIDTH: usize = 20;

pub fn render(report: &WhatIfResult) -> String {
    let out = match report.answers.as_slice() {
        [(named, answer)] if named.value.is_none() => details(report) + &moves(answer) + &bars(named, &answer.usage),
        _ => table(report) + &details(report),
    };
    out + &not_judged(&report.not_judged) + &summary(report)
}

fn style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Blocks | Outcome::Stranded => RED,
        Outcome::Waits | Outcome::Lost | Outcome::Unknown => YELLOW,
        Outcome::Moves => GREEN,
    }
}

/// A workload that fares alike in several scenarios is shown once, as it is in the first.
fn details(report: &WhatIfResult) -> String {
    let mut troubled = BTreeMap::new();
    for (named, answer) in &report.answers {
        for result in answer.results.iter().filter(|one| one.outcome != Outcome::Moves || !one.findings.is_empty()) {
            let (_, values) =
                troubled.entry((Reverse(result.outcome), &result.subject)).or_insert((result, Vec::new()));
            values.extend(named.value.as_ref());
        }
    }
    let troubled = Vec::from_iter(troubled.into_values());
    let mut out = String::new();
    for same_outcome in troubled.chunk_by(|(one, _), (other, _)| one.outcome == other.outcome) {
        for (result, values) in same_outcome.iter().take(MAX_SHOWN) {
            let scope =
                if values.is_empty() { count(result.pods.len(), "pod") } else { format!("with {}", list(values)) };
            out += &workload(result, if result.pods.is_empty() && values.is_empty() { "no pod there" } else { &scope });
        }
        if let Some((result, _)) = same_outcome.get(MAX_SHOWN) {
            let more = count(same_outcome.len() - MAX_SHOWN, "more workload");
            out += &format!("{}: {more}, which -o json lists\n\n", result.outcome.into_str());
        }
    }
    out
}

fn workload(result: &WorkloadResult, scope: &str) -> String {
    let style = style(result.outcome);
    let group = result.subject.group.as_ref().map(|group| format!(", group {group}")).unwrap_or_default();
    let title = format!("{}{group} ({scope})", result.subject);
    let mut out = format!("{style}{}{style:#}: {}\n", result.outcome.into_str(), printable(&title));
    if let Some(reason) = &result.unknown_because {
        out += &format!("  Not judged, because {reason}.\n");
    }
    for (effect, finding) in &result.findings {
        out += &format!("  It {} [{}]\n    help: {}\n", effect.predicate, finding.rule, finding.help);
    }
    out + "\n"
}

fn moves(answer: &ScenarioResult) -> String {
    let moving = answer.results.iter().filter(|result| result.outcome == Outcome::Moves && result.findings.is_empty());
    let names = list(moving.map(|result| &result.subject));
    if names.is_empty() { names } else { format!("{GREEN}moves{GREEN:#}: {}\n\n", printable(&names)) }
}

/// What was requested before is solid, and what arrives is shaded.
fn bar(fill: Fill) -> String {
    let cells = |amount: i128| (fill.percent(amount).clamp(0, 100) as usize * BAR_WIDTH).div_ceil(100);
    let after = cells(fill.after);
    let before = cells(fill.before).min(after);
    let cells = ["█".repeat(before), "▒".repeat(after - before), "·".repeat(BAR_WIDTH - after)].concat();
    format!("{cells} {:>3}% → {:>3}%", fill.percent(fill.before), fill.percent(fill.after))
}

fn bars(named: &NamedScenario, usage: &Usage) -> String {
    let is_unchanged = usage.fullest.iter().all(|(_, fills)| fills.iter().all(|fill| fill.before == fill.after));
    if usage.nodes == 0 || is_unchanged && named.scenario.out_of_service().is_clear() {
        return String::new();
    }
    let mut rows: Vec<(String, [Fill; 2])> =
        usage.fullest.iter().map(|(name, fills)| (printable(name).into(), *fills)).collect();
    let title = if usage.nodes > rows.len() { "FULLEST NODES" } else { "REMAINING NODES" };
    if usage.nodes > 1 {
        rows.push((format!("all {} nodes", usage.nodes), usage.total));
    }
    let width = rows.iter().map(|(name, _)| name.len().min(64)).chain([title.len()]).max().unwrap_or_default();
    let mut out = String::new();
    if matches!(named.scenario.change, Change::Edit(_)) {
        // An edit moves no running pod, unless it adds a NoExecute taint.
        out += "Once the affected pods have been replaced:\n";
    }
    out += &format!("{title:<width$}  {:<32}  MEMORY REQUESTED\n", "CPU REQUESTED");
    for (name, [cpu, memory]) in rows {
        out += &format!("{name:<width$}  {}  {}\n", bar(cpu), bar(memory));
    }
    out + "\n"
}

/// One row for each scenario, the worst first.
fn table(report: &WhatIfResult) -> String {
    let mut answers = Vec::from_iter(&report.answers);
    answers.sort_by_key(|(_, answer)| Reverse(worst(answer)));
    let hidden = answers.split_off(answers.len().min(MAX_SHOWN));
    let value = |named: &NamedScenario| printable(named.value.as_deref().unwrap_or_default()).into_owned();
    let width =
        answers.iter().map(|(named, _)| value(named).len().min(64)).chain(["VALUE".len()]).max().unwrap_or_default();
    let mut out = format!("{:<width$}  OUTCOME   NODES   PODS", "VALUE");
    out.extend(Outcome::WORST_FIRST.map(|outcome| format!("  {}", outcome.into_str().to_uppercase())));
    out += "   CPU  MEMORY\n";
    for (named, answer) in answers {
        let style = style(worst(answer));
        let pods: usize = answer.results.iter().map(|result| result.pods.len()).sum();
        let nodes = named.scenario.nodes.count_ones(..);
        out += &format!(
            "{:<width$}  {style}{:<8}{style:#}  {nodes:>5}  {pods:>5}",
            value(named),
            worst(answer).into_str()
        );
        for outcome in Outcome::WORST_FIRST {
            let workloads = answer.results.iter().filter(|result| result.outcome == outcome).count();
            out += &format!("  {workloads:>0$}", outcome.into_str().len());
        }
        let [cpu, memory] = answer.usage.total.map(|fill| fill.percent(fill.after));
        out += &format!("  {cpu:>3}%  {memory:>5}%\n");
    }
    if !hidden.is_empty() {
        out += &format!("and {} more: {}\n", hidden.len(), tally(hidden.iter().map(|(_, answer)| worst(answer))));
    }
    out + "\n"
}

/// Such as `1 blocks, 2 moves`.
fn tally(outcomes: impl Iterator<Item = Outcome>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for outcome in outcomes {
        *counts.entry(Reverse(outcome)).or_default() += 1;
    }
    list(counts.into_iter().map(|(Reverse(outcome), number)| format!("{} {number}", outcome.into_str())))
}

fn summary(report: &WhatIfResult) -> String {
    let outcome = report.answers.iter().map(|(_, answer)| worst(answer)).max().unwrap_or(Outcome::Moves);
    let style = if report.not_judged.is_empty() { style(outcome) } else { style(outcome.max(Outcome::Unknown)) };
    let mut line = match report.answers.as_slice() {
        [(named, answer)] if named.value.is_none() => {
            let nodes = count(named.scenario.nodes.count_ones(..), "node");
            match answer.results.len() {
                0 => format!("On {nodes}, no workload is displaced or gets worse."),
                workloads => {
                    let outcomes = tally(answer.results.iter().map(|result| result.outcome));
                    format!("On {nodes}, it affects {}: {outcomes}.", count(workloads, "workload"))
                }
            }
        }
        answers => {
            let outcomes = tally(answers.iter().map(|(_, answer)| worst(answer)));
            format!("{}, each by its worst outcome: {outcomes}.", count(answers.len(), "scenario"))
        }
    };
    if let Some(time) = &report.taken_at {
        line += &format!(" The snapshot is from {time}.");
    }
    format!("{style}{line}{style:#}\n")
}
