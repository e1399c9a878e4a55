//! `placement-guard rules` and `crds`: the text of the rule reference and of the chart's CRDs.

use anyhow::{Result, bail};
use kube::CustomResourceExt;
use serde_json::Value;

use super::{Status, print};
use crate::cluster::kinds::node_template::NodeTemplate;
use crate::model::Category;
use crate::model::text::did_you_mean;
use crate::policy::spec::PlacementPolicy;
use crate::rules::{self, Rule};

const PAGE_INTRODUCTION: &str = "\
# Rules

This page is generated from `src/rules` by `scripts/update-docs`. `placement-guard rules RULE` prints one rule.

To silence rules for a workload, give it or its pod template the annotation `placement-guard.io/ignore: rule,rule`. That has no
effect on `policy`, or on a rule whose action a [policy](../policy.md) sets. A denial may be
[downgraded to a warning](reasons.md#why-a-denial-is-downgraded-to-a-warning). An example without a `kind` is part of a pod spec.
";

/// List the rules, or explain one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  placement-guard rules
  placement-guard rules rollout-deadlock")]
pub struct RulesArgs {
    /// The rule to explain
    rule: Option<String>,
    /// Print the whole reference as Markdown
    #[arg(long, conflicts_with = "rule")]
    markdown: bool,
}

fn default_action(rule: &Rule) -> &'static str {
    if rule.category == Category::Policy { "the policy's" } else { rule.default.into_str() }
}

fn section(rule: &Rule) -> String {
    let Rule { id, summary, explanation, example, corrected, .. } = rule;
    let heading = format!("## {id}\n\n{summary} Action: {}.", default_action(rule));
    format!("{heading}\n\n```yaml\n{example}\n```\n\nCorrected:\n\n```yaml\n{corrected}\n```\n\n{explanation}\n")
}

fn rows(row: fn(&Rule) -> String) -> String {
    rules::ALL.iter().copied().map(row).collect()
}

fn rules_page() -> String {
    let table = rows(|rule| format!("| [`{0}`](#{0}) | {1} | {2} |\n", rule.id, default_action(rule), rule.summary));
    let sections = rows(|rule| format!("\n{}", section(rule)));
    format!("{PAGE_INTRODUCTION}\n| Rule | Action | Finds |\n|---|---|---|\n{table}{sections}")
}

pub fn rules(args: &RulesArgs) -> Result<Status> {
    let text = match &args.rule {
        Some(id) => match rules::ALL.iter().find(|rule| rule.id == id) {
            Some(rule) => section(rule),
            None => bail!("there is no rule {id}{}", did_you_mean(id, rules::ALL.iter().map(|rule| rule.id))),
        },
        None if args.markdown => rules_page(),
        None => {
            rows(|rule| format!("{:<27} {:<13} {}\n", rule.id, default_action(rule), rule.summary))
                + "\n`placement-guard rules RULE` explains one.\n"
        }
    };
    print(&text).map(|()| Status::Allowed)
}

/// Prints the CRDs as JSON documents, which are YAML too.
pub fn crds() -> Result<Status> {
    for crd in [PlacementPolicy::crd(), NodeTemplate::crd()] {
        let crd: Value = serde_json::to_value(crd)?;
        print(&format!("---\n{crd:#}\n"))?;
    }
    Ok(Status::Allowed)
}
