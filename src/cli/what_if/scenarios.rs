//! Reads the part of the command line that looks like kubectl's, and finds its nodes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use crate::cli::did_you_mean;
use crate::cluster::{Cluster, NodeSet};
use crate::model::names::{is_label_key, is_label_value};
use crate::model::taint::EFFECTS;
use crate::model::text::{count, list, nearest, quoted};
use crate::model::{Selector, Str, Taint, selector_syntax};
use crate::what_if::scenario::{Change, NodeEdit, Scenario, is_zone_key};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Verb {
    /// Cordon all the nodes, then evict their pods as PodDisruptionBudgets allow. Mirror pods and the pods of
    /// DaemonSets stay
    Drain,
    /// The nodes become unreachable. Their pods stay Terminating, so a StatefulSet or an attached volume waits. No
    /// autoscaler adds nodes to a lost zone or region
    Lose,
    /// Set a label with `KEY=VALUE`, or remove it with `KEY-`. Each pod is checked as if it were replaced
    Label,
    /// Add a taint with `KEY[=VALUE]:EFFECT`, or remove it with `KEY[:EFFECT]-`. NoExecute evicts pods at once
    Taint,
}

#[derive(clap::Args)]
pub struct ScenarioArgs {
    /// What happens to the nodes
    verb: Verb,
    /// The nodes by name, then for label and taint the changes
    #[arg(value_name = "NODE|CHANGE")]
    words: Vec<String>,
    /// The nodes with these labels, such as pool=old
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = selector_syntax::parse)]
    selector: Option<Selector>,
    /// One scenario for each value of this label
    #[arg(long, value_name = "LABEL_KEY")]
    each: Option<String>,
    /// Every node
    #[arg(long, conflicts_with = "selector")]
    all: bool,
    /// Delete the drained or lost nodes in the end. Until then, they still count for topology spread
    #[arg(long)]
    delete: bool,
    #[command(flatten)]
    _of_kubectl: KubectlArgs,
}

/// So that a kubectl command line can be pasted. The preview is always as if they were given.
#[derive(clap::Args)]
struct KubectlArgs {
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, value_parser = ["true"])]
    ignore_daemonsets: Option<Option<String>>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, value_parser = ["true"])]
    delete_emptydir_data: Option<Option<String>>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, value_parser = ["true"])]
    force: Option<Option<String>>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, value_parser = ["true"])]
    overwrite: Option<Option<String>>,
    #[arg(long, hide = true)]
    timeout: Option<String>,
    #[arg(long, hide = true, allow_negative_numbers = true)]
    grace_period: Option<String>,
}

/// A command line that has been read, and has yet to meet the cluster.
pub struct Wish<'a> {
    args: &'a ScenarioArgs,
    verb: String,
    names: Vec<&'a str>,
    edits: Vec<&'a str>,
    pub change: Change,
}

pub struct NamedScenario {
    /// The command line for this scenario alone, such as `drain -l pool=old`.
    pub name: String,
    /// The value of the label, with `--each`.
    pub value: Option<Str>,
    pub scenario: Scenario,
}

impl ScenarioArgs {
    pub fn read(&self) -> Result<Wish<'_>> {
        let verb = self.verb.to_possible_value().unwrap_or_default().get_name().to_owned();
        let is_edit = |word: &&str| word.contains(['=', ':']) || word.ends_with('-');
        let (edits, names): (Vec<&str>, Vec<&str>) = self.words.iter().map(String::as_str).partition(is_edit);
        let change = match self.verb {
            Verb::Drain | Verb::Lose if !edits.is_empty() => {
                bail!("{} is no node; select by label with -l", quoted(edits[0]))
            }
            Verb::Drain => Change::Drain,
            Verb::Lose => {
                let selected = self.selector.iter().flat_map(|selector| &selector.0).map(|one| one.key.as_str());
                Change::Lose { takes_zone: selected.chain(self.each.as_deref()).any(is_zone_key) }
            }
            Verb::Label | Verb::Taint if self.delete => bail!("--delete is for drain and lose"),
            Verb::Label if edits.is_empty() => bail!("say what to change, such as disk=ssd or disk-"),
            Verb::Taint if edits.is_empty() => {
                bail!("say what to change, such as dedicated=db:NoSchedule or dedicated-")
            }
            Verb::Label => Change::Edit(edits.iter().map(|word| label_edit(word)).collect::<Result<_>>()?),
            Verb::Taint => Change::Edit(edits.iter().map(|word| taint_edit(word)).collect::<Result<_>>()?),
        };
        ensure!(
            !names.is_empty() || self.selects_nodes(),
            "say which nodes to {verb}: by name, with -l SELECTOR, or with --each LABEL_KEY"
        );
        Ok(Wish { args: self, verb, names, edits, change })
    }

    fn selects_nodes(&self) -> bool {
        self.selector.is_some() || self.each.is_some() || self.all
    }
}

fn label_edit(word: &str) -> Result<NodeEdit> {
    match (word.split_once('='), word.strip_suffix('-')) {
        (Some((key, value)), _) if is_label_key(key) && is_label_value(value) => {
            Ok(NodeEdit::SetLabel(key.into(), value.into()))
        }
        (None, Some(key)) if is_label_key(key) => Ok(NodeEdit::RemoveLabel(key.into())),
        _ => bail!("{} is no change to a label; write it like disk=ssd, or disk- to remove it", quoted(word)),
    }
}

fn taint_edit(word: &str) -> Result<NodeEdit> {
    let edit = match word.strip_suffix('-') {
        Some(key) if is_label_key(key) => Some(NodeEdit::RemoveTaint(key.into(), None)),
        Some(taint) => Taint::parse(taint).map(|taint| NodeEdit::RemoveTaint(taint.key, Some(taint.effect))),
        None => Taint::parse(word).map(NodeEdit::SetTaint),
    };
    edit.with_context(|| {
        format!("{} is no taint; write it like dedicated=db:NoSchedule, with one of {}", quoted(word), list(EFFECTS))
    })
}

impl Wish<'_> {
    pub fn scenarios(&self, cluster: &Cluster) -> Result<Vec<NamedScenario>> {
        let nodes = self.nodes(cluster)?;
        let mut selectors = Vec::from_iter(self.args.selector.iter().flat_map(|one| &one.0).map(ToString::to_string));
        let Some(key) = &self.args.each else {
            let names = nodes.ones().map(|node| cluster.nodes.name(node));
            let which = match &self.args.selector {
                Some(_) => format!("-l {}", selectors.join(",")),
                None if self.args.all => "--all".into(),
                None => Vec::from_iter(BTreeSet::from_iter(names)).join(" "),
            };
            return Ok(vec![self.named(&which, None, nodes)]);
        };
        let mut by_value = BTreeMap::<&Str, NodeSet>::new();
        for node in nodes.ones() {
            if let Some(value) = cluster.nodes.get(node).and_then(|node| node.labels.get(key)) {
                by_value.entry(value).or_default().extend([node]);
            }
        }
        ensure!(!by_value.is_empty(), "no such node has the label {key}{}", key_hint(cluster, key));
        let mut scenarios = Vec::new();
        for (value, nodes) in by_value {
            selectors.push(format!("{key}={value}"));
            scenarios.push(self.named(&format!("-l {}", selectors.join(",")), Some(value.clone()), nodes));
            selectors.pop();
        }
        Ok(scenarios)
    }

    fn named(&self, which: &str, value: Option<Str>, nodes: NodeSet) -> NamedScenario {
        let words = [self.verb.as_str(), which].into_iter().chain(self.edits.iter().copied());
        let name = Vec::from_iter(words.chain(self.args.delete.then_some("--delete"))).join(" ");
        let scenario = Scenario { change: self.change.clone(), nodes, deletes_nodes: self.args.delete };
        NamedScenario { name, value, scenario }
    }

    fn nodes(&self, cluster: &Cluster) -> Result<NodeSet> {
        let nodes = &cluster.nodes;
        let is_resource = |word: &str| matches!(word, "node" | "nodes" | "no");
        let mut named = nodes.none();
        for (position, word) in self.names.iter().enumerate() {
            let name = word.split_once('/').filter(|(kind, _)| is_resource(kind)).map_or(*word, |(_, name)| name);
            match nodes.id(name) {
                Some(node) => named.insert(node),
                None if position == 0 && is_resource(name) => {}
                None => {
                    let guess = nearest(name, nodes.all.ones().map(|node| nodes.name(node)));
                    bail!("there is no node {name}{}", did_you_mean(guess));
                }
            }
        }
        if !self.args.selects_nodes() {
            ensure!(!named.is_clear(), "say which nodes, by name");
            return Ok(named);
        }
        ensure!(named.is_clear(), "give either the names of nodes, or -l, --each or --all");
        let mut selected = nodes.all.clone();
        // Nobody adds nodes in order to drain them with the old ones.
        if self.change == Change::Drain && self.args.each.is_none() {
            for added in cluster.preview.added_nodes.values() {
                selected.difference_with(added);
            }
        }
        for requirement in self.args.selector.iter().flat_map(|selector| &selector.0) {
            selected.intersect_with(&nodes.matching(requirement));
            let values = BTreeSet::from_iter(nodes.label_values(&requirement.key).map(|(value, _)| value));
            let hint = match values.is_empty() {
                true => key_hint(cluster, &requirement.key),
                false => format!("; the nodes have {} set to {}", requirement.key, list(values)),
            };
            ensure!(!selected.is_clear(), "no node matches the selector, as none is left with {requirement}{hint}");
        }
        Ok(selected)
    }

    /// What would make a clean answer mean less than it seems to.
    pub fn notes(&self, cluster: &Cluster, scenarios: &[NamedScenario]) -> Vec<String> {
        let nodes = || scenarios.iter().flat_map(|named| cluster.nodes.among(&named.scenario.nodes));
        let mut notes = Vec::new();
        if let Change::Edit(edits) = &self.change {
            for (word, _) in self.edits.iter().zip(edits).filter(|(_, edit)| !nodes().any(|node| edit.changes(node))) {
                notes.push(format!("{word} changes none of these nodes."));
            }
        }
        if let (Some(key), Ok(selected)) = (&self.args.each, self.nodes(cluster)) {
            let without = selected.count_ones(..) - nodes().count();
            if without > 0 {
                notes.push(format!("no scenario has the {} without {key}.", count(without, "node")));
            }
        }
        notes
    }
}

fn key_hint(cluster: &Cluster, key: &str) -> String {
    let keys = || cluster.nodes.label_keys().map(Str::as_str);
    let with_prefix = keys().filter(|known| known.rsplit('/').next() == Some(key)).max();
    did_you_mean(with_prefix.or_else(|| nearest(key, keys())))
}
